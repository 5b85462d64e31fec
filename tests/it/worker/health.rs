//! What the worker does and says while something that it needs is away.

use std::net::TcpListener;
use std::time::Duration;

use super::{Watched, site};
use crate::support::{Model, Reply, Site, Topic, oracle, unique_name, wait_until, workload};

#[test]
fn metrics_count_the_work_and_hold_no_text() {
    let (topic, model, records) = (Topic::new(2), Model::start(), workload::records(60, 6, 1));
    let (_site, worker) = Watched::start(site(&topic, &model));
    for _ in 0..2 {
        topic.produce(&records);
        topic.wait_until_committed();
    }
    assert_eq!((worker.outcomes("stored"), worker.outcomes("duplicate")), (60, 60));
    assert_eq!(worker.metric("beliefd_model_calls_total"), model.calls() as f64);
    assert!(worker.metric("beliefd_model_tokens_total") > 0.0 && worker.metric("beliefd_stage_seconds_count") > 0.0);
    assert_eq!(worker.metric("beliefd_in_flight"), 0.0);
    let no_lag = format!("beliefd_kafka_lag{{partition=\"1\",topic=\"{}\"}} 0", topic.name);
    wait_until("the lag is zero", || worker.get("/metrics").1.contains(&no_lag));
    assert_eq!([worker.get("/healthz").0, worker.get("/readyz").0], [200, 200]);

    let shown = worker.get("/metrics").1 + &worker.terminate();
    assert!(!shown.contains("I live in") && !shown.contains(&workload::name(0)), "{shown}");
}

#[test]
fn a_full_worker_stays_in_its_group_through_a_model_outage_and_recovers() {
    let (topic, model) = (Topic::new(2), Model::scripted(|_| Reply::status(503)));
    // Blanks make the backlog larger than the worker's window, and cost the pipeline nothing.
    let records = workload::records(120, 6, 2);
    let padded: Vec<_> = records.iter().map(|record| record.to_string() + &" ".repeat(600_000)).collect();
    topic.send(
        padded.iter().zip(0..).map(|(text, index)| topic.message().partition(index % 2).payload(text.as_bytes())),
    );
    let (site, worker) = Watched::start(site(&topic, &model).set("kafka.properties.max_poll_interval_ms", "6000"));
    worker.wait_until_stalled_on("model");
    std::thread::sleep(Duration::from_secs(9));
    assert!(worker.metric("beliefd_in_flight{what=\"records\"}") < 120.0, "it read without bound");
    assert_eq!((topic.committed(), worker.metric("beliefd_kafka_lag")), (vec![0, 0], 120.0));
    assert_eq!(worker.metric("beliefd_stalled{component=\"model\"}"), 1.0);

    model.recover();
    topic.wait_until_committed();
    worker.wait_until_ready();
    oracle::assert_agrees(&site.history(), &records);
    assert_eq!(worker.outcomes("stored"), 120);
    assert!(!worker.process.stderr().contains("revoked"), "it left its group");
}

#[test]
fn sigterm_during_a_model_outage_exits_and_commits_nothing() {
    let (topic, model) = (Topic::new(1), Model::scripted(|_| Reply::status(503)));
    topic.produce(&workload::records(20, 2, 3));
    let (_site, worker) = Watched::start(site(&topic, &model));
    worker.wait_until_stalled_on("model");
    assert!(!worker.terminate().contains("did not finish in time"), "it waited for the model");
    assert_eq!(topic.committed(), [0]);
}

#[test]
fn a_missing_topic_is_named_and_read_once_it_exists() {
    let (present, model, late_name) = (Topic::new(1), Model::start(), unique_name());
    let topics = format!("{},{late_name}", present.name);
    let (site, worker) = Watched::start(site(&present, &model).set("kafka.topics", &topics));
    worker.wait_until_stalled_on(&late_name);

    let (late, records) = (Topic::create(&late_name, 1, &[]), workload::records(20, 2, 4));
    late.produce(&records);
    wait_until("the late topic is stored", || worker.outcomes("stored") == 20);
    worker.wait_until_ready();
    oracle::assert_agrees(&site.history(), &records);
}

#[test]
fn a_silent_broker_fails_readiness_and_does_not_hold_up_the_exit() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let site = Site::sqlite().set("llm.provider", "rules").set("kafka.topics", "chat");
    let (_site, worker) = Watched::start(site.set("kafka.brokers", &silent.local_addr().unwrap().to_string()));
    worker.wait_until_stalled_on("no broker answers");
    worker.terminate();
}

#[test]
fn a_worker_without_a_store_a_model_or_a_topic_says_which() {
    let (topic, model) = (Topic::new(1), Model::start());
    Site::bare().with_model(&model).reading(&topic).run(&["worker"]).failed_saying("store.url");
    Site::sqlite().reading(&topic).run(&["worker"]).failed_saying("llm.");
    Site::sqlite()
        .with_model(&model)
        .reading(&topic)
        .set("kafka.topics", "")
        .run(&["worker"])
        .failed_saying("kafka.topics");
}
