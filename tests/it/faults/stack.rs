//! A Kafka and a Neo4j of the suite's own, in its own folder and on its own ports, so that it may restart them.

use std::collections::HashMap;
use std::net::TcpListener;
use std::process::Command;
use std::thread;

use parking_lot::RwLock;
use tempfile::TempDir;

use crate::support::Site;

/// Short sessions under both protocols, a prompt cleaner, and no topic unless it is asked for.
const KAFKA_SETTINGS: &str = "\
group.min.session.timeout.ms=4000
group.consumer.min.session.timeout.ms=4000
group.consumer.session.timeout.ms=4000
group.consumer.min.heartbeat.interval.ms=500
group.consumer.heartbeat.interval.ms=500
log.cleaner.backoff.ms=300
log.cleaner.dedupe.buffer.size=4000000
auto.create.topics.enable=false";
const SERVERS: [&str; 2] = ["kafka", "neo4j"];

pub struct Stack {
    folder: TempDir,
    kafka_port: u16,
    settings: HashMap<String, String>,
    /// The suite's own clients hold it for reading, since only the workers' are under test.
    pub kafka_is_up: RwLock<()>,
}

impl Stack {
    pub fn start() -> Self {
        // Below the range of outgoing connections, one of which could take a port during a restart.
        let is_free = |port| TcpListener::bind(("127.0.0.1", port)).is_ok();
        let mut ports = std::iter::repeat_with(|| rand::random_range(20_000..27_000));
        let kafka_port = ports.find(|first| (*first..first + 3).all(is_free)).unwrap();
        let mut stack = Self {
            folder: TempDir::new().unwrap(),
            kafka_port,
            settings: HashMap::new(),
            kafka_is_up: RwLock::new(()),
        };
        stack.on_both("up");
        let exports = stack.script(&["env"]);
        let settings = exports.split_whitespace().filter_map(|word| word.split_once('='));
        stack.settings = settings.map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
        stack
    }

    /// A line of `scripts/stack env`.
    pub fn setting(&self, name: &str) -> &str {
        &self.settings[name]
    }

    /// Its store is this Neo4j, at its own address or a proxy's.
    pub fn site(&self, bolt_url: &str) -> Site {
        let site = Site::bare().set("store.url", bolt_url).set("store.user", self.setting("NEO4J_USER"));
        site.set("store.password", self.setting("NEO4J_PASSWORD"))
    }

    pub fn restart(&self, server: &str, abruptly: bool) {
        if abruptly {
            self.kill(server);
        }
        self.script(&["down", server]);
        self.script(&["up", server]);
    }

    fn kill(&self, server: &str) {
        if self.command(&["running", server]).status().unwrap().success() {
            let id = std::fs::read_to_string(self.folder.path().join(format!("{server}.pid"))).unwrap();
            Command::new("sh").args(["-c", &format!("kill -s KILL {id}")]).status().unwrap();
        }
    }

    fn on_both(&self, action: &str) {
        thread::scope(|scope| {
            for server in SERVERS {
                scope.spawn(move || self.script(&[action, server]));
            }
        });
    }

    fn script(&self, arguments: &[&str]) -> String {
        let output = self.command(arguments).output().unwrap();
        assert!(output.status.success(), "scripts/stack {arguments:?}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/scripts/stack"));
        command.args(arguments).env("STACK_DIR", self.folder.path()).env("KAFKA_SETTINGS", KAFKA_SETTINGS);
        command.env("KAFKA_PORT", self.kafka_port.to_string()).env("BOLT_PORT", (self.kafka_port + 2).to_string());
        command.env_remove("KAFKA_TLS_PORT");
        // These servers do not live long enough to repay the optimising compiler.
        command.env("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1");
        command
    }
}

impl Drop for Stack {
    fn drop(&mut self) {
        SERVERS.into_iter().for_each(|server| self.kill(server));
    }
}
