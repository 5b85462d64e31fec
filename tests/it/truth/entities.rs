//! Names join only through an alias, keys are kept apart, and odd text stays text.

use serde_json::json;

use crate::support::story::{claimed, column, on_both_stores, said, with};

#[test]
fn names_that_look_alike_stay_separate_entities() {
    on_both_stores(|site, _| {
        let named = [("Oman", "place"), ("Romana", "person"), ("QX210", "flight"), ("QX211", "flight")];
        let claims = named.map(|(name, kind)| json!({"about": name, "about_type": kind, "key": "note", "value": kind}));
        site.ingest(&[claimed("2024", json!(claims))]);
        assert_eq!(column(&site.rows(&["beliefs"]), "about"), ["Oman", "QX210", "QX211", "Romana"]);
        assert_eq!(site.rows(&["passport", "u1"])[0]["entities"].as_array().unwrap().len(), 4);
    });
}

#[test]
fn an_alias_joins_what_was_said_before_and_after_it_in_any_order() {
    on_both_stores(|site, _| {
        let turns = [
            said("2021", "I. Falk is a dentist."),
            said("2022", "I. Falk is Dr. Ines Falk."),
            said("2023", "I. Falk lives in Graz."),
        ];
        // Each order has a subject, and each arrival a commit.
        let orders = [[0, 1, 2], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1], [2, 1, 0]];
        for arrival in 0..3 {
            site.ingest(&orders.map(|order| with(turns[order[arrival]].clone(), "subject", &format!("{order:?}"))));
        }
        let one = ["alias I. Falk 2022..", "lives_in Graz 2023..", "role dentist 2021.."];
        let expected = [one; 6].concat().iter().map(|belief| format!("Dr. Ines Falk.{belief}")).collect::<Vec<_>>();
        assert_eq!(site.timeline(), expected);
        assert_eq!(site.rows(&["rebuild"]), [json!({"rebuilt": 6})]);
        assert_eq!(site.timeline(), expected);
    });
}

#[test]
fn an_alias_that_two_people_share_joins_nobody() {
    on_both_stores(|site, _| {
        let person = |name, city| {
            json!([
                {"about": name, "about_type": "person", "key": "alias", "value": "Alex"},
                {"about": name, "key": "lives_in", "value": city},
            ])
        };
        let pilot = json!([{"about": "Alex", "key": "role", "value": "pilot"}]);
        site.ingest(&[claimed("2021", person("Alex Kim", "Porto")), claimed("2022", pilot)]);
        site.ingest(&[claimed("2023", person("Alex Chen", "Graz"))]);
        let expected = [
            "Alex.role pilot 2022..",
            "Alex Chen.alias Alex 2023..",
            "Alex Chen.lives_in Graz 2023..",
            "Alex Kim.alias Alex 2021..",
            "Alex Kim.lives_in Porto 2021..",
        ];
        assert_eq!(site.timeline(), expected);
    });
}

#[test]
fn nothing_of_one_subject_is_reachable_from_another() {
    on_both_stores(|site, model| {
        site.ingest(&[said("2021", "Zelvane is safe.")]);
        site.ingest(&[with(said("2022", "I like Zelvane."), "subject", "u2")]);
        assert_eq!(site.believed(&["--subject", "u1"]), ["Zelvane.safety safe 2021.."]);
        assert_eq!(site.believed(&["--subject", "u2"]), ["likes Zelvane 2022.."]);
        assert!(site.rows(&["why", "u2", "safety"]).is_empty());
        assert!(!site.rows(&["passport", "u2"])[0].to_string().contains("safe"));
        assert!(!model.requests().last().unwrap().prompt().contains("safety"));
        if let Some(prefix) = &site.label_prefix {
            let reached = crate::support::neo4j::cypher(&format!(
                "MATCH (:{prefix}Entity {{name: 'Zelvane', subject: 'u2'}})-[*1..3]-(n) RETURN DISTINCT n.subject AS s"
            ));
            assert_eq!(column(&reached, "s"), ["u2"]);
        }
    });
}

#[test]
fn keys_with_the_same_words_or_in_another_script_are_all_kept() {
    on_both_stores(|site, _| {
        let keys = ["flight_from_paris_to_rome", "flight_from_rome_to_paris", "居住地"];
        site.ingest(&[claimed("2024", json!(keys.map(|key| json!({"key": key, "value": "x"}))))]);
        assert_eq!(column(&site.rows(&["beliefs"]), "key"), keys);
    });
}

#[test]
fn odd_types_subjects_and_names_are_data_or_cost_only_their_claim() {
    on_both_stores(|site, _| {
        let subject = r#"a" OR *:*"#;
        let claims = json!([
            {"key": "uses", "value": "Gadget", "value_type": "X`) RETURN 1 //"},
            {"key": "knows", "value": "N".repeat(20_000)},
            {"key": "lives_in", "value": "Graz"},
        ]);
        site.ingest(&[with(claimed("2024", claims), "subject", subject), said("2021", "I live in Porto.")]);
        assert_eq!(site.believed(&["--subject", subject]), ["lives_in Graz 2024..", "uses Gadget 2024.."]);
        assert_eq!(site.believed(&["--subject", "u1"]), ["lives_in Porto 2021.."]);
        let status = site.rows(&["status", "--record", "2024"]).remove(0);
        assert_eq!(status["rejected"].as_array().unwrap().len(), 1);
        assert_eq!(status["rejected"][0]["claim"]["key"], "knows");
    });
}
