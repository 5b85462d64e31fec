use serde_json::json;

use super::*;
use crate::domain::{Change, Row};

const NOON: &str = "2026-02-21T12:00:00Z";
const NOON_MS: i64 = 1_771_675_200_000;

fn row(draft: &Draft) -> Row {
    draft.content.row.clone().unwrap()
}

fn debezium(op: &str, before: Value, after: Value) -> Value {
    let source = json!({"schema": "public", "table": "addresses", "ts_ms": NOON_MS});
    json!({"op": op, "before": before, "after": after, "source": source, "ts_ms": NOON_MS + 5000})
}

#[test]
fn a_row_is_named_by_its_key_and_keeps_all_its_data() {
    let fields = json!({"id": 7, "title": "A", "notes": "B", "updated_at": NOON, "birthday": "1990-01-02"});
    let mut whole = fields.clone();
    whole["user_id"] = "u1".into();
    let draft = one(json!({"table": "tasks", "row": whole}));
    assert_eq!((subject(&draft), draft.id.as_deref(), draft.name.as_deref()), (Some("u1"), None, Some("tasks/7")));
    assert_eq!((data(&draft), &*time(&draft)), (fields, NOON));
}

#[test]
fn every_source_gives_a_row_the_same_id() {
    let fields = json!({"id": 7, "user_id": "u1", "city": "Graz"});
    for json in [
        json!({"table": "addresses", "row": fields}),
        json!({"type": "DELETE", "schema": "public", "table": "addresses", "record": null, "old_record": {"id": "7"}}),
        json!({"eventType": "UPDATE", "table": "addresses", "new": fields, "old": {"id": 7}, "commit_timestamp": NOON}),
        debezium("c", json!(null), fields.clone()),
        json!({"subject": "u1", "row": {"table": "addresses", "key": 7}, "text": "Graz"}),
    ] {
        assert_eq!(row(&one(json)).id, Row::new("addresses", "7", Change::Write).id);
    }
}

#[test]
fn a_changed_row_is_never_dated_by_its_creation() {
    let fields = json!({"id": 1, "city": "Paris", "created_at": NOON, "last_login": "2020-01-01"});
    let current = one(json!({"table": "users", "row": fields}));
    assert_eq!((current.time, row(&current).created.unwrap().to_string()), (None, NOON.into()));
    assert_eq!(one(json!({"type": "UPDATE", "table": "users", "record": fields})).time, None);
    assert_eq!(time(&one(json!({"type": "INSERT", "table": "users", "record": fields}))), NOON);
    assert_eq!(one(json!({"subject": "u1", "row": 1, "text": "Hi", "created_at": NOON})).time, None);
}

#[test]
fn an_updated_at_that_an_update_left_alone_does_not_date_it() {
    let version = |city| json!({"id": 1, "city": city, "updated_at": NOON});
    let update = json!({"type": "UPDATE", "table": "users", "record": version("Linz"), "old_record": version("Graz")});
    assert_eq!(one(update).time, None);
}

#[test]
fn a_row_dated_only_by_an_unknown_column_needs_a_setting() {
    let ticket = json!({"table": "tickets", "row": {"id": 1, "user_id": "u1", "subject": "Help", "closed_at": NOON}});
    assert!(refusal(ticket.clone()).starts_with("`closed_at`"));
    let draft = coercer("[input.tables.tickets]\ntime_field = 'closed_at'").one(ticket);
    assert_eq!((subject(&draft), &*time(&draft)), (Some("u1"), NOON));
}

#[test]
fn only_in_a_table_of_people_is_the_key_the_subject() {
    assert_eq!(subject(&one(json!({"table": "profiles", "row": {"id": 1, "city": "Graz"}}))), Some("1"));
    assert_eq!(subject(&one(json!({"table": "profiles", "row": {"id": 1, "user_id": "u1", "a": 1}}))), Some("u1"));
    assert!(refusal(json!({"table": "orders", "row": {"id": 1, "city": "Graz"}})).contains("no subject"));
}

#[test]
fn a_delete_without_an_owner_keeps_nothing_personal() {
    let draft = one(debezium("d", json!({"id": 7, "user_id": 0, "city": ""}), json!(null)));
    assert_eq!((subject(&draft), draft.name.as_deref(), data(&draft)), (None, None, json!({})));
    assert_eq!((row(&draft).change, &*time(&draft)), (Change::Delete, NOON));
    let old = json!({"id": 7, "user_id": "u1", "updated_at": "2020-01-01"});
    let owned = one(json!({"type": "DELETE", "table": "addresses", "old_record": old}));
    assert_eq!((subject(&owned), owned.time), (Some("u1"), None));
}

#[test]
fn a_new_key_deletes_the_old_row() {
    let drafts = all(json!({"type": "UPDATE", "table": "users", "record": {"id": 2, "a": 1}, "old_record": {"id": 1}}));
    let expected = [Row::new("users", "1", Change::Delete), Row::new("users", "2", Change::Write)];
    assert_eq!(drafts.iter().map(row).collect::<Vec<_>>(), expected);
}

#[test]
fn a_table_s_settings_choose_key_owner_and_fields() {
    let reader = coercer("[input.tables.seats]\nkey='b, a'\nsubject_field='holder'\nkeep='a, city, pin, x'\ndrop='x'");
    let draft =
        reader.one(json!({"table": "seats", "row": {"a": 1, "b": 2, "holder": 9, "city": "Graz", "pin": 1, "x": 1}}));
    assert_eq!((subject(&draft), draft.name.as_deref()), (Some("9"), Some("seats/1,2")));
    assert_eq!(data(&draft), json!({"a": 1, "city": "Graz"}));
}

#[test]
fn an_assistant_s_row_says_who_spoke() {
    let draft = one(json!({"table": "messages", "row": {"id": 1, "user_id": 1, "role": "assistant", "content": "Hi"}}));
    assert_eq!(draft.content.speaker.as_deref(), Some("assistant"));
}

#[test]
fn a_snapshot_is_dated_by_the_row_or_yields() {
    let dated =
        one(debezium("r", json!(null), json!({"id": 1, "user_id": 1, "updated_at": 1_600_000_000_000_000_i64})));
    assert_eq!((row(&dated).change, &*time(&dated)), (Change::Write, "2020-09-13T12:26:40Z"));
    let undated = one(debezium("r", json!(null), json!({"id": 1, "user_id": 1, "created_at": "2020-01-01"})));
    assert_eq!((row(&undated).change, &*time(&undated)), (Change::Snapshot, NOON));
}

#[test]
fn an_unavailable_value_is_left_out_and_a_null_is_kept() {
    let after = json!({"id": 1, "user_id": 1, "bio": "__debezium_unavailable_value", "city": null});
    assert_eq!(data(&one(debezium("u", json!(null), after))), json!({"id": 1, "city": null}));
}

#[test]
fn the_schema_wrapper_explains_dates_and_decimals_and_the_kafka_key_names_the_row() {
    let columns = json!([{"field": "born", "name": "io.debezium.time.Date"},
        {"field": "fee", "name": "org.apache.kafka.connect.data.Decimal", "parameters": {"scale": "2"}}]);
    let payload = debezium("c", json!(null), json!({"no": 3, "user_id": 1, "born": 7305, "fee": "BNI="}));
    let event = json!({"schema": {"fields": [{"field": "after", "fields": columns}]}, "payload": payload});
    let key = r#"{"schema": {}, "payload": {"no": 3}}"#;
    let drafts = coercer("").try_bytes(Some(key), event.to_string().as_bytes()).unwrap();
    assert_eq!(drafts[0].name.as_deref(), Some("addresses/3"));
    assert_eq!(data(&drafts[0]), json!({"no": 3, "born": "1990-01-01", "fee": 12.34}));
}

#[test]
fn without_a_schema_only_a_column_named_like_a_date_holds_days() {
    let row = json!({"id": 1, "user_id": 1, "birthday": 7441, "due_date": 19_900_517, "year_to_date": 12, "age": 7441});
    let read = data(&one(debezium("c", json!(null), row.clone())));
    let changed: Vec<_> = read.as_object().unwrap().iter().filter(|(name, value)| row[name] != **value).collect();
    assert_eq!(changed, [(&"birthday".to_owned(), &json!("1990-05-17"))]);
    let typed = json!({"schema": {}, "payload": debezium("c", json!(null), row)});
    assert_eq!(data(&one(typed))["birthday"], 7441);
}

#[test]
fn flattened_changes_and_bookkeeping_are_understood() {
    let deleted = one(json!({"id": 7, "__deleted": "true", "__table": "addresses", "__source_ts_ms": NOON_MS}));
    assert_eq!((row(&deleted), &*time(&deleted)), (Row::new("addresses", "7", Change::Delete), NOON));
    assert_eq!(all(json!({"ts_ms": NOON_MS})), []);
    assert_eq!(all(json!({"status": "BEGIN", "id": "5:1", "event_count": null})), []);
    assert!(refusal(debezium("t", json!(null), json!(null))).contains("truncates"));
}

fn document(fields: Value) -> Value {
    json!({"name": "projects/p/databases/(default)/documents/users/u1", "fields": fields, "updateTime": NOON})
}

#[test]
fn firestore_s_typed_values_become_plain() {
    let draft = one(document(json!({"age": {"integerValue": "41"}, "gone": {"nullValue": null},
        "pets": {"arrayValue": {"values": [{"mapValue": {"fields": {"name": {"stringValue": "Rex"}}}}]}}})));
    assert_eq!((subject(&draft), draft.name.as_deref(), &*time(&draft)), (Some("u1"), Some("users/u1"), NOON));
    assert_eq!(data(&draft), json!({"age": 41, "gone": null, "pets": [{"name": "Rex"}]}));
}

#[test]
fn a_firestore_event_clears_removed_fields_and_deletes() {
    let old = document(json!({"city": {"stringValue": "Graz"}, "job": {"stringValue": "chef"}}));
    let update = one(json!({"oldValue": old, "value": document(json!({"city": {"stringValue": "Linz"}}))}));
    assert_eq!(data(&update), json!({"city": "Linz", "job": null}));
    let delete = one(json!({"oldValue": old, "value": {}}));
    assert_eq!((row(&delete), delete.time), (Row::with_id(row(&update).id, Change::Delete), None));
}

#[test]
fn documents_by_id_are_a_record_each() {
    let drafts = all(json!({"a": {"userId": "u1", "notes": "A"}, "b": {"userId": "u2", "text": "B"}}));
    let found: Vec<_> = drafts.iter().map(|draft| (draft.id.as_deref(), subject(draft))).collect();
    assert_eq!(found, [(Some("a"), Some("u1")), (Some("b"), Some("u2"))]);
}

#[test]
fn a_realtime_database_leaf_is_a_field_of_its_node() {
    let node = one(json!({"path": "/users/u1", "value": {"city": "Graz"}}));
    let leaf = one(json!({"path": "users/u1/city", "value": "Graz"}));
    assert_eq!((subject(&node), data(&node)), (Some("u1"), json!({"city": "Graz"})));
    assert_eq!(node, leaf);
    assert_eq!(row(&one(json!({"path": "/users/u1", "value": null}))).change, Change::Delete);
    assert_eq!(data(&all(json!({"path": "/users/u1/city", "value": null}))[1]), json!({"city": null}));
    assert_eq!(all(json!({"path": "/users/u1/password", "value": "X"})), []);
}

#[test]
fn in_a_realtime_database_event_delta_is_the_new_value() {
    let event = json!({"data": {"userId": "u1", "city": "Graz", "at": {"x": 1, "y": 1}}, "delta": {"city": "Linz", "at": {"y": 2}}});
    let draft = one(event);
    assert_eq!((subject(&draft), data(&draft)), (Some("u1"), json!({"city": "Linz", "at": {"x": 1, "y": 2}})));
}
