//! What an operator relies on: `doctor`, `dead-letters`, paused topics, stalls and the topic of changes.

mod changes;
mod dead_letters;
mod doctor;

use serde_json::{Value, json};

use crate::support::{Model, Site, Topic, oracle, wait_until, workload};
use crate::worker::{TO_THE_END, Watched, site};

/// Records whose subject is in a field that only a setting can name.
fn ownerless(count: usize) -> Vec<Value> {
    let record = |n| json!({"customer": "c1", "claims": [{"key": "likes", "value": format!("Dish {n}")}]});
    (0..count).map(record).collect()
}

#[test]
fn a_flood_pauses_its_topic_alone_and_a_restart_diverts_no_more() {
    let (flooded, sound, model, records) = (Topic::new(1), Topic::new(1), Model::start(), workload::records(40, 2, 1));
    let letters = flooded.dead_letters(&[]);
    // The first run is a stray one.
    flooded.produce(&[&ownerless(40), &records[..1], &ownerless(200)].concat());
    let site = site(&flooded, &model).set("kafka.topics", &format!("{},{}", flooded.name, sound.name));
    let (site, worker) = Watched::start(site.set("kafka.max_unreadable_run", "50"));
    worker.wait_until_stalled_on(&format!("{} is paused at offset 91", flooded.name));
    assert_eq!(worker.metric(&format!("beliefd_topic_paused{{topic=\"{}\"}}", flooded.name)), 1.0);

    flooded.produce(&records[1..2]);
    sound.produce(&records[2..]);
    wait_until("the other topic is stored", || worker.outcomes("stored") == 39);
    let log = worker.terminate();
    assert_eq!(log.matches("is paused").count(), 1, "{log}");
    assert_eq!((flooded.committed(), letters.ends()), (vec![91], vec![90]));

    site.run(TO_THE_END).failed_saying("kafka.max_unreadable_run");
    assert_eq!((flooded.committed(), letters.ends()), (vec![91], vec![90]));

    let site = site.set("input.subject_field", "customer,subject");
    site.run(TO_THE_END).succeeded();
    assert_eq!(site.rows(&["dead-letters", "retry"])[0]["stored"], 90);
    assert_eq!(site.rows(&["status"])[0]["stored"], 280);
}

#[test]
fn by_default_hundreds_of_bad_records_are_diverted_and_thousands_are_not() {
    let (topic, model) = (Topic::new(1), Model::start());
    let letters = topic.dead_letters(&[]);
    topic.produce(&[ownerless(600), workload::records(1, 1, 1), ownerless(3000)].concat());
    site(&topic, &model).run(TO_THE_END).failed_saying("is paused");
    assert_eq!((topic.committed(), letters.ends()), (vec![1601], vec![1600]));
}

#[test]
fn a_hanging_model_shows_as_a_stall_once_and_clears() {
    let (topic, model, records) = (Topic::new(1), Model::start(), workload::records(10, 2, 2));
    model.hold();
    topic.produce(&records);
    let (site, worker) = Watched::start(site(&topic, &model).set("metrics.stall_seconds", "2"));
    worker.wait_until_stalled_on("the model does not answer");
    assert_eq!(worker.metric("beliefd_stalled{component=\"pipeline\"}"), 1.0);
    wait_until("the stall has lasted", || worker.metric("beliefd_seconds_without_outcome") >= 3.0);

    model.release();
    topic.wait_until_committed();
    worker.wait_until_ready();
    assert_eq!(worker.terminate().matches("the model does not answer").count(), 1);
    oracle::assert_agrees(&site.history(), &records);
}

#[test]
fn a_store_that_is_locked_shows_as_a_stall_and_an_idle_worker_does_not() {
    let topic = Topic::new(1);
    let site = Site::sqlite().reading(&topic).set("llm.provider", "rules").set("metrics.stall_seconds", "1");
    let (site, worker) = Watched::start(site);
    std::thread::sleep(std::time::Duration::from_millis(1500));
    assert!(!worker.process.stderr().contains("no record has had"));

    let other_program = rusqlite::Connection::open(site.path(Site::SQLITE_FILE)).unwrap();
    other_program.execute_batch("BEGIN IMMEDIATE").unwrap();
    topic.produce(&workload::records(3, 1, 3));
    worker.wait_until_stalled_on("the store does not answer");
    drop(other_program);
    topic.wait_until_committed();
    worker.wait_until_ready();
}

#[test]
fn a_flood_that_is_spread_over_partitions_pauses_its_topic_too() {
    let (topic, model) = (Topic::new(6), Model::start());
    let letters = topic.dead_letters(&[]);
    let payloads: Vec<_> = ownerless(180).iter().map(Value::to_string).collect();
    topic.send(payloads.iter().zip(0..).map(|(it, n)| topic.message().payload(it.as_bytes()).partition(n % 6)));
    site(&topic, &model).set("kafka.max_unreadable_run", "50").run(TO_THE_END).failed_saying("is paused");
    assert_eq!(letters.ends(), [50]);
}

#[test]
fn messages_that_expired_unread_are_reported() {
    let (topic, model, records) = (Topic::new(1), Model::start(), workload::records(30, 2, 4));
    topic.produce(&records[..10]);
    let site = site(&topic, &model);
    assert!(!site.run(TO_THE_END).succeeded().stderr.contains("no longer has"));
    topic.produce(&records[10..]);
    topic.expire_before(25);

    let (_site, worker) = Watched::start(site);
    topic.wait_until_committed();
    assert_eq!((worker.metric("beliefd_kafka_offset_resets_total"), worker.outcomes("stored")), (1.0, 5));
    assert!(worker.terminate().contains("no longer has messages that were not read"));
}

#[test]
fn one_commit_that_keeps_failing_stays_in_sight_while_others_succeed() {
    let topic = Topic::new(1);
    let (site, worker) = Watched::start(Site::sqlite().reading(&topic).set("llm.provider", "rules"));
    let says = |subject, n| json!({"subject": subject, "claims": [{"key": "likes", "value": format!("Dish {n}")}]});
    topic.produce(&[says("damaged", 0)]);
    topic.wait_until_committed();
    let file = rusqlite::Connection::open(site.path(Site::SQLITE_FILE)).unwrap();
    let select = "SELECT number, data FROM keys JOIN items USING (number) WHERE substr(key, 13) = CAST('h' AS BLOB)";
    let (number, header): (i64, Vec<u8>) = file.query_row(select, [], |row| row.try_into()).unwrap();
    let set_header = |data: &[u8]| file.execute("UPDATE items SET data = ? WHERE number = ?", (data, number)).unwrap();
    set_header(b"");

    topic.produce(&[says("damaged", 1)]);
    worker.wait_until_stalled_on("store: ");
    topic.produce(&[says("sound", 0)]);
    worker.wait_until_stalled_on("transaction: ");
    topic.produce(&[says("sound", 1)]);
    wait_until("the others are stored", || worker.outcomes("stored") == 3);
    assert_eq!(worker.metric("beliefd_stalled{component=\"transaction\"}"), 1.0);

    set_header(&header);
    topic.wait_until_committed();
    worker.wait_until_ready();
}
