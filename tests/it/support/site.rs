//! A place to run the built binary: an empty folder, a clean environment and a store of its own.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use serde_json::Value;
use tempfile::TempDir;

use super::{Finished, Model, Process, Topic, json_lines, kafka, neo4j, unique_name};

/// Runs a test on SQLite and then on Neo4j.
pub fn for_each_store(test: impl Fn(Site)) {
    for (store, site) in [("SQLite", Site::sqlite as fn() -> Site), ("Neo4j", Site::neo4j)] {
        eprintln!("on {store}");
        test(site());
    }
}

/// The same, but much quicker: on Neo4j the test has only a workspace to itself, under labels that it shares with
/// the tests that run beside it. Its commands get `--workspace`.
pub fn for_each_store_in_a_workspace(test: impl Fn(Site)) {
    static SHARED: Mutex<Weak<Labels>> = Mutex::new(Weak::new());
    let labels = {
        let mut shared = SHARED.lock();
        let labels = shared.upgrade().unwrap_or_else(|| Arc::new(Labels(unique_name())));
        *shared = Arc::downgrade(&labels);
        labels
    };
    for (store, mut site) in [("SQLite", Site::sqlite()), ("Neo4j", Site::under(labels))] {
        eprintln!("on {store}");
        site.workspace = Some(unique_name());
        test(site);
    }
}

/// A label prefix. What is under it is removed when it is dropped.
struct Labels(String);

pub struct Site {
    folder: TempDir,
    environment: BTreeMap<String, String>,
    /// What this site's Neo4j labels start with; `None` on SQLite.
    pub label_prefix: Option<String>,
    labels: Option<Arc<Labels>>,
    pub workspace: Option<String>,
}

impl Site {
    pub const SQLITE_FILE: &str = "beliefd.db";

    /// No setting at all, as after a fresh install.
    pub fn bare() -> Self {
        Self {
            folder: TempDir::new().unwrap(),
            environment: BTreeMap::new(),
            label_prefix: None,
            labels: None,
            workspace: None,
        }
    }

    pub fn sqlite() -> Self {
        Self::bare().set("store.url", Self::SQLITE_FILE)
    }

    pub fn neo4j() -> Self {
        Self::under(Arc::new(Labels(unique_name())))
    }

    fn under(labels: Arc<Labels>) -> Self {
        let [url, user, password] = neo4j::login();
        let prefix = labels.0.clone();
        let mut site = Self::bare().set("store.url", &url).set("store.user", &user).set("store.password", &password);
        (site.label_prefix, site.labels) = (Some(prefix.clone()), Some(labels));
        site.set("store.label_prefix", &prefix)
    }

    /// Gives a setting such as `llm.model` through the environment.
    pub fn set(mut self, setting: &str, value: &str) -> Self {
        self.environment.insert(format!("BELIEFD_{}", setting.replace('.', "__").to_uppercase()), value.to_owned());
        self
    }

    pub fn with_model(self, model: &Model) -> Self {
        self.set("llm.base_url", &model.base_url).set("llm.model", "scripted")
    }

    /// Workers here read the topic, in a group of the same name.
    pub fn reading(self, topic: &Topic) -> Self {
        self.set("kafka.brokers", &kafka::brokers()).set("kafka.topics", &topic.name).set("kafka.group", &topic.name)
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.path(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }

    pub fn spawn(&self, arguments: &[&str]) -> Process {
        Process::spawn(self.command(arguments), Vec::new())
    }

    /// Runs it in a shell, after these commands.
    pub fn spawn_after(&self, commands: &str, arguments: &[&str]) -> Process {
        let (inner, mut shell) = (self.command(arguments), Command::new("/bin/sh"));
        shell.args(["-c", &format!("{commands}; exec \"$0\" \"$@\"")]).arg(inner.get_program()).args(inner.get_args());
        shell.current_dir(&self.folder).env_clear().envs(&self.environment);
        Process::spawn(shell, Vec::new())
    }

    #[track_caller]
    pub fn run(&self, arguments: &[&str]) -> Finished {
        self.spawn(arguments).wait()
    }

    #[track_caller]
    pub fn run_with_input(&self, arguments: &[&str], input: impl Into<Vec<u8>>) -> Finished {
        Process::spawn(self.command(arguments), input.into()).wait()
    }

    /// Ingests records from a file, and asserts that it went well.
    #[track_caller]
    pub fn ingest(&self, records: &[Value]) -> Finished {
        self.write("records.jsonl", json_lines(records));
        self.run(&["ingest", "records.jsonl"]).succeeded()
    }

    /// What a command prints with `--json`.
    #[track_caller]
    pub fn rows(&self, arguments: &[&str]) -> Vec<Value> {
        self.run(&[arguments, &["--json"]].concat()).succeeded().rows()
    }

    #[track_caller]
    pub fn history(&self) -> Vec<Value> {
        self.rows(&["beliefs", "--history"])
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(std::env::var_os("BELIEFD").unwrap_or(env!("CARGO_BIN_EXE_beliefd").into()));
        command.args(arguments).current_dir(&self.folder).env_clear().envs(&self.environment);
        command.args(self.workspace.iter().flat_map(|workspace| ["--workspace", workspace]));
        command
    }
}

impl Drop for Labels {
    fn drop(&mut self) {
        if let Err(error) = neo4j::remove_prefixed(&self.0) {
            eprintln!("could not clean Neo4j: {error:#}");
        }
    }
}
