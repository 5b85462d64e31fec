//! The file that keeps unreadable records, so that none is lost.

use std::fs::{File, OpenOptions};
use std::io::Write;
use std::path::PathBuf;

use anyhow::Context;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::json;

use super::frames::Frame;

pub struct Rejects {
    path: PathBuf,
    file: Option<File>,
}

impl Rejects {
    pub fn new(path: PathBuf) -> Self {
        Self { path, file: None }
    }

    pub fn add(&mut self, file: &str, frame: &Frame, reason: &str) -> anyhow::Result<()> {
        let mut entry = json!({"file": file, "line": frame.line, "reason": reason});
        match str::from_utf8(&frame.bytes) {
            Ok(raw) => entry["raw"] = raw.into(),
            Err(_) => entry["raw_base64"] = BASE64_STANDARD.encode(&frame.bytes).into(),
        }
        self.append(format!("{entry}\n").as_bytes()).with_context(|| {
            format!("cannot write to {} that {file}:{} is unreadable ({reason})", self.path.display(), frame.line)
        })
    }

    fn append(&mut self, line: &[u8]) -> std::io::Result<()> {
        let file = match &mut self.file {
            Some(file) => file,
            unopened => {
                let mut options = OpenOptions::new();
                // Raw records still hold their secrets.
                #[cfg(unix)]
                std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
                unopened.insert(options.create(true).append(true).open(&self.path)?)
            }
        };
        file.write_all(line)
    }
}
