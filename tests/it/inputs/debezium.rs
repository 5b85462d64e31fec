//! What a real Debezium sent from a real PostgreSQL. `tests/fixtures/debezium/capture` has the statements.

use serde_json::{Value, json};

use crate::support::{Model, Site, Topic, neo4j};

#[test]
fn changes_without_their_schema_and_chat_end_as_the_right_graph() {
    replay(include_str!("../../fixtures/debezium/plain.tsv"));
}

#[test]
fn changes_with_their_schema_and_chat_end_as_the_right_graph() {
    replay(include_str!("../../fixtures/debezium/wrapped.tsv"));
}

fn replay(captured: &str) {
    assert!(captured.contains("__debezium_unavailable_value") && captured.contains("hunter2"));
    let (changes, chat, model) = (Topic::new(3), Topic::new(2), Model::start());
    changes.send(captured.lines().map(|line| match line.split('\t').collect::<Vec<_>>()[..] {
        [_, key, ""] => changes.message().key(key),
        [_, key, value] => changes.message().key(key).payload(value.as_bytes()),
        _ => panic!("a line has a topic, a key and a value"),
    }));
    // Later than the rows of the snapshot, and earlier than the changes.
    let said = |subject, text| json!({"subject": subject, "time": "2025-06-01T12:00:00Z", "text": text});
    chat.produce(&[said("1", "I live in Graz."), said("2", "I live in Vienna."), said("3", "I live in Lisbon.")]);
    let topics = format!("{},{}", changes.name, chat.name);
    let site = Site::neo4j().with_model(&model).reading(&changes).set("kafka.topics", &topics);
    site.run(&["worker", "--exit-at-end"]).succeeded();
    assert_eq!(changes.committed(), changes.ends());

    let text = |value: &Value| value.as_str().unwrap().trim().to_owned();
    let sorted = |rows: Vec<Value>| {
        let mut lines: Vec<_> =
            rows.iter().map(|row| ["subject", "key", "value"].map(|it| text(&row[it])).join(" ")).collect();
        lines.sort();
        lines
    };
    let ended = site.history().into_iter().filter(|row| !row["until"].is_null()).collect();
    assert_eq!(
        sorted(site.rows(&["beliefs"])),
        [
            "1 birthday 1990-05-17",
            // The login did not assert Porto again.
            "1 lives_in Graz",
            "1 name Ada Falk",
            "1 works_at Veltrix",
            "2 lives_in Paris",
            "2 name Ben Roth",
            // Unavailable in both updates, so unchanged.
            "2 role Nurse",
            // The delete ends only what the row said.
            "3 lives_in Lisbon",
            "4 lives_in Berlin",
            "4 name Dan Weiss",
        ]
    );
    assert_eq!(
        sorted(ended),
        [
            "1 lives_in Porto",
            "2 lives_in Linz",
            "2 lives_in Vienna",
            "2 works_at Quorra",
            "3 lives_in Oslo",
            "3 name Cleo Marsh",
            "3 works_at Orbix",
        ]
    );
    let prefix = site.label_prefix.as_deref().unwrap();
    let homes = neo4j::cypher(&format!(
        "MATCH (:{prefix}Entity)-[r]->(city) WHERE type(r) ENDS WITH 'LIVES_IN' AND r.valid_to IS NULL
         RETURN city.name AS name ORDER BY name"
    ));
    assert_eq!(homes, ["Berlin", "Graz", "Lisbon", "Paris"].map(|name| json!({"name": name})));
    assert!(!site.run(&["export"]).succeeded().stdout.contains("hunter2"));
}
