//! Messages that hold no record.

use rdkafka::Message;
use rdkafka::message::{Header, Headers, OwnedHeaders, OwnedMessage};

use super::{TO_THE_END, Watched, site};
use crate::support::{Model, Topic, oracle, unique_name, wait_until, workload};

const OWNERLESS: &[u8] = br#"{"text": "I live in Graz."}"#;

fn header<'a>(letter: &'a OwnedMessage, name: &str) -> Option<&'a str> {
    std::str::from_utf8(letter.headers()?.iter().find(|header| header.key == name)?.value?).ok()
}

#[test]
fn an_unreadable_message_is_kept_whole_with_its_reason_and_origin() {
    let (topic, model, records) = (Topic::new(1), Model::start(), workload::records(20, 2, 1));
    let dead_letters = topic.dead_letters(&[]);
    topic.produce(&records[..10]);
    let headers = OwnedHeaders::new().insert(Header { key: "trace", value: Some("t-7") });
    topic.send([topic.message().key("k").payload(OWNERLESS).headers(headers).timestamp(1_700_000_000_000)]);
    topic.produce(&records[10..]);
    let site = site(&topic, &model);
    let log = site.run(TO_THE_END).succeeded().stderr;

    let [letter] = &dead_letters.read()[..] else { panic!("expected one dead letter") };
    assert_eq!((letter.key(), letter.payload()), (Some(&b"k"[..]), Some(OWNERLESS)));
    assert_eq!(
        ["trace", "beliefd.topic", "beliefd.partition", "beliefd.offset", "beliefd.timestamp"]
            .map(|it| header(letter, it)),
        ["t-7", &topic.name, "0", "10", "1700000000000"].map(Some)
    );
    assert!(header(letter, "beliefd.reason").unwrap().contains("subject"));
    assert!(!log.contains("Graz"), "{log}");
    assert_eq!(topic.committed(), [21]);
    oracle::assert_agrees(&site.history(), &records);
}

#[test]
fn a_letter_too_large_for_its_topic_is_truncated_and_its_neighbour_is_not() {
    let (topic, model) = (Topic::create(&unique_name(), 1, &[("max.message.bytes", "5000000")]), Model::start());
    let dead_letters = topic.dead_letters(&[("max.message.bytes", "100000")]);
    let large = format!(r#"{{"text": "{}"}}"#, "word ".repeat(400_000));
    topic.send([large.as_bytes(), OWNERLESS].map(|payload| topic.message().payload(payload)));
    site(&topic, &model).run(TO_THE_END).succeeded();

    let letters = dead_letters.read();
    let letter = |offset| letters.iter().find(|letter| header(letter, "beliefd.offset") == Some(offset)).unwrap();
    let start = letter("0").payload().unwrap();
    assert!(start.len() > 10_000 && large.as_bytes().starts_with(start));
    assert_eq!(header(letter("0"), "beliefd.truncated"), Some(&*large.len().to_string()));
    assert_eq!((letter("1").payload(), header(letter("1"), "beliefd.truncated")), (Some(OWNERLESS), None));
}

#[test]
fn the_offset_waits_for_a_missing_dead_letter_topic() {
    let (topic, model, records) = (Topic::new(1), Model::start(), workload::records(20, 2, 2));
    topic.produce(&records[..10]);
    topic.send([topic.message().payload(OWNERLESS)]);
    topic.produce(&records[10..]);
    let (_site, worker) =
        Watched::start(site(&topic, &model).set("kafka.properties.allow_auto_create_topics", "false"));
    worker.wait_until_stalled_on(".dead-letters");
    wait_until("the others are stored", || worker.outcomes("stored") == 20 && topic.committed() == [10]);
    assert_eq!(worker.outcomes("unreadable"), 0);

    let dead_letters = topic.dead_letters(&[]);
    topic.wait_until_committed();
    worker.wait_until_ready();
    assert_eq!((dead_letters.read().len(), worker.outcomes("unreadable")), (1, 1));
}

#[test]
fn a_tombstone_is_skipped_and_needs_no_dead_letter_topic() {
    let (topic, model) = (Topic::new(1), Model::start());
    topic.send([topic.message().key("gone")]);
    let (_site, worker) =
        Watched::start(site(&topic, &model).set("kafka.properties.allow_auto_create_topics", "false"));
    topic.wait_until_committed();
    assert_eq!((worker.outcomes("skipped"), model.calls(), worker.get("/readyz").0), (1, 0, 200));
}
