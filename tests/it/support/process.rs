//! A running or finished `beliefd`.

use std::io::Write;
use std::process::{Child, Command, ExitStatus, Stdio};

use serde_json::Value;
use tempfile::NamedTempFile;

use super::wait_until;

/// It is killed when dropped.
pub struct Process {
    child: Child,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

impl Process {
    pub(super) fn spawn(mut command: Command, input: Vec<u8>) -> Self {
        let (stdout, stderr) = (NamedTempFile::new().unwrap(), NamedTempFile::new().unwrap());
        command.stdin(Stdio::piped()).stdout(stdout.reopen().unwrap()).stderr(stderr.reopen().unwrap());
        let mut child = command.spawn().unwrap();
        let mut stdin = child.stdin.take().unwrap();
        // A process that refuses its input need not read all of it.
        std::thread::spawn(move || stdin.write_all(&input).ok());
        Self { child, stdout, stderr }
    }

    /// Sends a signal by its name: `TERM`, `KILL`, `STOP`.
    pub fn signal(&self, name: &str) {
        let kill = format!("kill -s {name} {}", self.child.id());
        assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn is_running(&mut self) -> bool {
        self.status().is_none()
    }

    /// `None` while it runs.
    pub fn status(&mut self) -> Option<ExitStatus> {
        self.child.try_wait().unwrap()
    }

    /// What it has logged so far.
    pub fn stderr(&self) -> String {
        text_of(&self.stderr)
    }

    #[track_caller]
    pub fn wait(mut self) -> Finished {
        wait_until("beliefd exits", || !self.is_running());
        Finished { status: self.child.wait().unwrap(), stdout: text_of(&self.stdout), stderr: self.stderr() }
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        if std::thread::panicking() {
            eprintln!("beliefd logged:\n{}", self.stderr());
        }
    }
}

fn text_of(file: &NamedTempFile) -> String {
    String::from_utf8_lossy(&std::fs::read(file).unwrap()).into_owned()
}

#[derive(Debug)]
pub struct Finished {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    #[track_caller]
    pub fn succeeded(self) -> Self {
        assert!(self.status.success(), "beliefd ended with {}:\n{}", self.status, self.stderr);
        self
    }

    /// Asserts a non-zero exit, with these words on standard error.
    #[track_caller]
    pub fn failed_saying(self, words: &str) -> Self {
        assert!(!self.status.success() && self.stderr.contains(words), "expected a failure with {words:?}: {self:#?}");
        self
    }

    /// Standard output as JSON Lines.
    #[track_caller]
    pub fn rows(&self) -> Vec<Value> {
        let parse = |line| serde_json::from_str(line).unwrap_or_else(|error| panic!("{error} in {line:?}"));
        self.stdout.lines().map(parse).collect()
    }
}
