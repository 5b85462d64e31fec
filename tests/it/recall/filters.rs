//! Nothing crosses a filter: not a record, a belief, a successor or an alias.

use beliefd::recall::{Filter, Query};
use serde_json::{Value, json};

use super::{Reader, moved, texts, told};
use crate::support::for_each_store_in_a_workspace;
use crate::support::story::with;

/// In the session of that name, and with it as the metadata's `agent`.
fn of(partition: &str, record: Value) -> Value {
    let mut record = with(record, "session", partition);
    record["metadata"] = json!({"agent": partition});
    record
}

#[test]
fn nothing_crosses_a_filter() {
    for_each_store_in_a_workspace(|site| {
        let job = |name: &str, properties: Value| json!([{"key": "works_at", "value": name, "properties": properties}]);
        let alias = json!([{"about": "Dr. Ines Secret", "about_type": "person", "key": "alias", "value": "Falk"}]);
        let tone = |tone: &str| json!([{"key": "tone", "value": tone}]);
        site.ingest(&[
            of("b", told("2019", "Secret job.", job("VELTRIX", json!({})))),
            of("a", told("2020", "My job.", job("Veltrix", json!({})))),
            of("b", told("2020-06", "Secret pay.", job("Veltrix", json!({"pay": "secret"})))),
            of("a", moved("2021", "Porto")),
            // An id may be used twice.
            of("b", with(moved("2022", "Secretville"), "id", "2021")),
            of("b", told("2023", "Secret alias.", alias)),
            of("a", told("2024", "Falk is a dentist.", json!([{"about": "Falk", "key": "role", "value": "dentist"}]))),
            of("a", told("2025", "Speak formally.", tone("formal"))),
            of("a", told("2025-06", "Loosen up.", tone("casual"))),
            told("2026", "A secret in no partition.", json!([{"key": "likes", "value": "secrets"}])),
        ]);
        let reader = Reader::of(&site);
        let by_session = Filter { session: Some(Some("a".into())), ..Filter::default() };
        let by_metadata = Filter { metadata: vec![("agent".into(), json!("a"))], ..Filter::default() };
        for filter in [by_session, by_metadata] {
            let query = |text| Query { filter: filter.clone(), ..reader.query(text) };
            let finds = |text| reader.texts(&query(text));
            assert_eq!(finds("secret"), [""; 0]);
            assert_eq!(finds("Where do I live?"), ["[superseded: lives_in: Porto] I live in Porto."]);
            assert_eq!(finds("employer"), ["works_at: Veltrix"]);
            assert_eq!(finds("dentist")[0], "Falk.role: dentist");
            assert_eq!(finds("speak")[0], "tone: casual");
        }

        assert_eq!(texts(&site, "Where do I live?", &["--session", "b"])[0], "lives_in: Secretville");
        let sessionless = Filter { session: Some(None), ..Filter::default() };
        let found = reader.texts(&Query { filter: sessionless, ..reader.query("secret") });
        assert_eq!(found, ["likes: secrets", "A secret in no partition."]);
        let nobody =
            Query { filter: Filter { session: Some(Some("c".into())), ..Filter::default() }, ..reader.query("live") };
        assert_eq!(reader.texts(&nobody), [""; 0]);
        site.ingest(&[of("c", moved("2026-06", "Enns"))]);
        assert_eq!(reader.texts(&nobody), ["lives_in: Enns", "I live in Enns."]);
    });
}
