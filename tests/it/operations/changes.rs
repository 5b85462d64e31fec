use std::collections::BTreeMap;

use rdkafka::Message;
use serde_json::{Value, json};

use crate::support::{Model, Site, Topic, for_each_store, unique_name, workload};
use crate::worker::{TO_THE_END, Watched, site};

/// Every event once, after checking that each subject's come in order under its key.
fn events(topic: &Topic) -> Vec<Value> {
    let (mut last, mut events) = (BTreeMap::new(), Vec::<Value>::new());
    for message in topic.read() {
        let event: Value = serde_json::from_slice(message.payload().unwrap()).unwrap();
        let (subject, sequence) = (event["subject"].as_str().unwrap(), event["sequence"].as_u64().unwrap());
        assert_eq!(message.key(), Some(subject.as_bytes()));
        let last = last.entry(subject.to_owned()).or_insert(0);
        if sequence <= *last {
            assert!(events.contains(&event), "{event} is out of order");
        } else {
            *last = sequence;
            events.push(event);
        }
    }
    events
}

/// Asserts that a consumer who applies the events holds what the store does.
#[track_caller]
fn assert_mirrored(site: &Site, topic: &Topic) {
    let mut mirror = BTreeMap::new();
    for mut event in events(topic) {
        let id = (event["subject"].to_string(), event["belief"]["id"].to_string());
        event["belief"]["subject"] = event["subject"].clone();
        let was_known = match event["type"].as_str().unwrap() {
            "removed" => mirror.remove(&id).is_some(),
            _ => mirror.insert(id, event["belief"].clone()).is_some(),
        };
        assert_eq!(was_known, event["type"] != "added", "{event}");
    }
    let sorted = |beliefs: Vec<Value>| {
        let fields = ["subject", "about", "key", "value", "from", "until", "records"];
        let mut rows: Vec<_> = beliefs.iter().map(|it| fields.map(|field| it[field].to_string())).collect();
        rows.sort();
        rows
    };
    assert_eq!(sorted(mirror.into_values().collect()), sorted(site.history()));
}

fn said(id: &str, subject: &str, year: u32, claim: Value) -> Value {
    json!({"id": id, "subject": subject, "time": format!("{year}-01-01T00:00:00Z"), "claims": [claim]})
}

fn summary(events: &[Value]) -> Vec<String> {
    let text = |value: &Value| value.as_str().unwrap_or("-").to_owned();
    events.iter().map(|event| format!("{} {}", text(&event["type"]), text(&event["belief"]["value"]))).collect()
}

#[test]
fn changes_outlast_a_missing_topic_and_a_kill_and_two_workers_keep_their_order() {
    let (topic, model, name, records) = (Topic::new(4), Model::start(), unique_name(), workload::records(400, 8, 1));
    topic.produce(&records[200..]);
    let (site, worker) = Watched::start(site(&topic, &model).set("kafka.changes_topic", &name));
    worker.wait_until_stalled_on(&name);
    assert_eq!(worker.metric("beliefd_stalled{component=\"changes_topic\"}"), 1.0);
    topic.wait_until_committed();
    worker.process.signal("KILL");
    worker.process.wait();

    let changes = Topic::create(&name, 3, &[]);
    topic.produce(&records[..200]);
    let site = site.set("metrics.listen", "127.0.0.1:0");
    for worker in [site.spawn(TO_THE_END), site.spawn(TO_THE_END)] {
        worker.wait().succeeded();
    }
    assert_mirrored(&site, &changes);
    assert_eq!(events(&changes).len() as i64, changes.ends().iter().sum::<i64>(), "a delivered event was kept");
}

#[test]
fn commands_publish_only_what_they_change() {
    for_each_store(|site| {
        let (topic, changes) = (Topic::new(1), Topic::new(1));
        let site = site.reading(&topic).set("llm.provider", "rules").set("kafka.changes_topic", &changes.name);
        site.ingest(&[said("1", "u1", 2020, json!({"key": "lives_in", "value": "Porto"}))]);
        site.ingest(&[said("2", "u1", 2021, json!({"key": "lives_in", "value": "Graz"}))]);
        site.ingest(&[said("3", "u1", 2022, json!({"key": "lives_in", "op": "end"}))]);
        let run = site.ingest(&[said("4", "u2", 2020, json!({"key": "likes", "value": "Ramen"}))]).stdout;
        site.run(&["ingest", "--undo", run.split([' ', ':']).nth(1).unwrap()]).succeeded();
        site.run(&["rebuild"]).succeeded();
        site.run(TO_THE_END).succeeded();
        let mut published = events(&changes);
        published.sort_by_key(|event| event["subject"].to_string());
        let expected = ["added Porto", "replaced Porto", "added Graz", "ended Graz", "added Ramen", "removed Ramen"];
        assert_eq!(summary(&published), expected);
        assert_eq!(published[1]["belief"]["replaced_by"], "Graz");

        site.write("other.yaml", include_str!("../../../docs/ontologies/support.yaml"));
        site.run(&["ontology", "apply", "other.yaml", "--validation", "strict"]).succeeded();
        site.run(TO_THE_END).succeeded();
        assert!(events(&changes).len() > expected.len());
        assert_mirrored(&site, &changes);
    });
}

#[test]
fn forget_leaves_only_an_erasure_event_and_an_oversized_value_holds_up_nothing() {
    let (topic, changes) = (Topic::new(1), Topic::create(&unique_name(), 1, &[("max.message.bytes", "5000")]));
    let site = Site::neo4j().reading(&topic).set("llm.provider", "rules");
    site.ingest(&[said("0", "unpublished", 2020, json!({"key": "likes", "value": "Tea"}))]);
    let site = site.set("kafka.changes_topic", &changes.name);
    let secret = said("1", "u1", 2020, json!({"key": "lives_in", "value": "Graz"}));
    site.ingest(&[secret, said("2", "u2", 2020, json!({"key": "scores", "value": {"all": vec![123_456; 1000]}}))]);
    site.run(&["forget", "--subject", "u1"]).succeeded();
    site.run(TO_THE_END).succeeded();

    let mut published = events(&changes);
    published.sort_by_key(|event| event["subject"].to_string());
    let [erasure, oversized] = &published[..] else { panic!("{published:?}") };
    assert_eq!(
        (&erasure["type"], &erasure["scope"], erasure.get("belief")),
        (&json!("erased"), &json!("subject"), None)
    );
    assert_eq!(oversized["belief"]["truncated"], true);
}
