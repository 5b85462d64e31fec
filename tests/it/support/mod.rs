//! What the tests share. Everything here blocks, so a test is a plain `#[test]`.

pub mod kafka;
pub mod library;
pub mod model;
pub mod neo4j;
pub mod oracle;
mod process;
pub mod provider;
mod site;
pub mod story;
pub mod workload;

use std::sync::LazyLock;
use std::time::{Duration, Instant};

pub use kafka::Topic;
pub use model::{Model, Reply};
pub use process::{Finished, Process};
use serde_json::Value;
pub use site::{Site, for_each_store, for_each_store_in_a_workspace};
use tokio::runtime::Runtime;

/// How long anything may take on a busy machine before a test gives up.
pub const PATIENCE: Duration = Duration::from_secs(120);

pub static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| {
    // Neo4j's driver and the HTTP client both need one; it is an error only if one is there already.
    #[allow(deprecated, reason = "the Neo4j driver is built on ring")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    Runtime::new().unwrap()
});

/// A name that no other test uses, valid as a topic, a group and a label.
pub fn unique_name() -> String {
    format!("T{:012x}", rand::random::<u64>() >> 16)
}

#[track_caller]
pub fn wait_until(what: &str, condition: impl FnMut() -> bool) {
    wait_at_most(PATIENCE, what, condition);
}

#[track_caller]
pub fn wait_at_most(limit: Duration, what: &str, mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < limit, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

pub fn json_lines(values: &[Value]) -> String {
    values.iter().map(|value| format!("{value}\n")).collect()
}

/// The status and body of a GET.
pub fn http_get(url: &str) -> reqwest::Result<(u16, String)> {
    RUNTIME.block_on(async {
        let response = reqwest::Client::builder().no_proxy().timeout(PATIENCE).build()?.get(url).send().await?;
        Ok((response.status().as_u16(), response.text().await?))
    })
}

fn server_setting(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set: run scripts/test, which starts Kafka and Neo4j"))
}
