use rdkafka::Message;
use serde_json::{Value, json};

use crate::support::{Model, Site, Topic};
use crate::worker::{TO_THE_END, site};

const MENDABLE: &str = r#"{"customer": "c1", "text": "I live in Graz."}"#;
const RETRY: &[&str] = &["dead-letters", "retry", "--json"];

fn naming_the_subject(site: Site, topic: &Topic) -> Site {
    site.write("beliefd.toml", format!("[input.topics.{}]\nsubject_field = 'customer'", topic.name));
    site
}

fn offsets(site: &Site) -> Vec<Value> {
    site.rows(&["dead-letters"]).iter().map(|row| row["offset"].clone()).collect()
}

#[test]
fn a_retried_letter_keeps_its_time_and_identity_and_an_unreadable_one_stays_listed_once() {
    let (topic, model) = (Topic::new(1), Model::start());
    let site = site(&topic, &model);
    assert!(site.rows(&["dead-letters", "--all"]).is_empty());
    let letters = topic.dead_letters(&[]);
    let payloads = [MENDABLE.as_bytes(), b"\xff\xfe{"];
    topic.send(payloads.map(|payload| topic.message().payload(payload).timestamp(1_700_000_000_000)));
    site.run(TO_THE_END).succeeded();
    // As after a crash, each letter is there twice.
    let sent = letters.read();
    letters.send(
        sent.iter().map(|it| letters.message().payload(it.payload().unwrap()).headers(it.headers().unwrap().clone())),
    );

    let listed = site.rows(&["dead-letters", "list"]);
    assert_eq!(
        (listed.len(), &listed[0]["topic"], &listed[0]["size"]),
        (2, &json!(topic.name), &json!(MENDABLE.len()))
    );
    assert!(listed[0]["reason"].as_str().unwrap().contains("subject") && !listed[0].to_string().contains("Graz"));
    let raw = site.rows(&["dead-letters", "list", "--raw"]);
    assert_eq!((&raw[0]["body"], &raw[1]["body_base64"]), (&json!(MENDABLE), &json!("//57")));

    let site = naming_the_subject(site, &topic);
    for stored in [1, 0] {
        let counts = site.run(RETRY).failed_saying("1 unreadable").rows().remove(0);
        assert_eq!((&counts["stored"], &counts["duplicate"]), (&json!(stored), &json!(0)));
        assert_eq!((offsets(&site), letters.ends()), (vec![json!(1)], vec![4]));
    }
    let history = site.history();
    assert_eq!((&history[0]["value"], &history[0]["from"]), (&json!("Graz"), &json!("2023-11-14T22:13:20Z")));

    // A replay of the topic finds the very same record.
    let site = site.set("kafka.group", &format!("{}-replay", topic.name)).set("kafka.dead_letter_topic", &letters.name);
    site.run(TO_THE_END).succeeded();
    assert_eq!((site.history(), model.calls()), (history, 1));
}

#[test]
fn a_truncated_letter_is_fetched_from_its_topic_while_that_has_it() {
    let (topic, model) = (Topic::new(1), Model::start());
    let _letters = topic.dead_letters(&[("max.message.bytes", "20000")]);
    let large = format!("{}{MENDABLE}", " ".repeat(100_000));
    topic.send([topic.message().payload(large.as_bytes())]);
    let site = site(&topic, &model);
    site.run(TO_THE_END).succeeded();
    assert_eq!(site.rows(&["dead-letters"])[0]["truncated"], true);
    let site = naming_the_subject(site, &topic);
    assert_eq!(site.run(RETRY).succeeded().rows()[0]["stored"], 1);
    assert!(offsets(&site).is_empty());

    let another_store = naming_the_subject(Site::sqlite().with_model(&model).reading(&topic), &topic);
    drop(topic);
    another_store.run(RETRY).failed_saying("holds only its start");
    assert_eq!(offsets(&another_store), [0]);
}
