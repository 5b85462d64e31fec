//! A long outage of the model with a million records waiting. It needs a release build: `scripts/faults backlog`.

use std::time::{Duration, Instant};

use super::stack::Stack;
use super::until;
use crate::support::{Model, Process, Reply, Topic, kafka, unique_name, workload};

const RECORDS: usize = 1_000_000;
const RECORDS_AT_ONCE: usize = 20_000;
const MAX_POLL_INTERVAL: Duration = Duration::from_secs(30);
/// Several windows' worth, so the partitions must have been resumed.
const RECOVERED_AT: i64 = 150_000;
const MOST_MEGABYTES: usize = 200;

fn peak_megabytes(process: &Process) -> usize {
    let status = std::fs::read_to_string(format!("/proc/{}/status", process.id())).unwrap();
    let kibibytes = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.trim().strip_suffix(" kB"));
    kibibytes.unwrap().parse::<usize>().unwrap() * 1024 / 1_000_000
}

#[test]
#[ignore = "scripts/faults runs it"]
fn a_worker_stays_small_and_in_its_group_and_then_recovers() {
    let (stack, model) = (Stack::start(), Model::scripted(|_| Reply::status(503)));
    let brokers = stack.setting("KAFKA_BROKERS");
    let topic = Topic::create_with(kafka::client_config_for(brokers), &unique_name(), 6, &[]);
    for part in 0..RECORDS / RECORDS_AT_ONCE {
        let mut records = workload::records(RECORDS_AT_ONCE, 200, part as u64);
        records.iter_mut().for_each(|it| it["subject"] = format!("{}{part}", it["subject"].as_str().unwrap()).into());
        topic.produce(&records);
    }
    assert_eq!(topic.ends().iter().sum::<i64>(), RECORDS as i64);

    let site = (stack.site(stack.setting("NEO4J_URL")).with_model(&model))
        .set("kafka.brokers", brokers)
        .set("kafka.topics", &topic.name)
        .set("kafka.group", &topic.name)
        .set("kafka.properties.max_poll_interval_ms", &MAX_POLL_INTERVAL.as_millis().to_string());
    let worker = site.spawn(&["worker"]);
    until("the worker waits for the model", || worker.stderr().contains(r#""component":"model""#));
    std::thread::sleep(3 * MAX_POLL_INTERVAL);
    let (in_outage, committed) = (peak_megabytes(&worker), || topic.committed().iter().sum::<i64>());
    assert_eq!(committed(), 0);
    println!("\n{in_outage} MB at most in the outage, with {} calls", model.calls());

    let recovery = Instant::now();
    model.recover();
    until("the worker commits again", || committed() > 0);
    println!("first commit {:.1?} after the model came back", recovery.elapsed());
    until("the worker goes on committing", || committed() >= RECOVERED_AT);
    let peak = peak_megabytes(&worker);
    println!("{peak} MB at most by {} committed records, after {:.0?}", committed(), recovery.elapsed());
    assert!(!worker.stderr().contains("revoked"), "it left its group");
    assert!(peak < MOST_MEGABYTES);
}
