//! The semantic path.

use serde_json::{Value, json};

use super::{SEOUL, ask, said};
use crate::support::{Model, Reply, Site, for_each_store_in_a_workspace, json_lines};

#[test]
fn a_claim_is_found_in_whichever_shape_the_model_gave_it() {
    let account = "Seoul retail account";
    let shapes = [
        json!({"about": "Alex", "key": "manages", "value": account}),
        json!({"about": "Alex", "about_type": "Person", "key": "manages", "value": "the Seoul retail account", "value_type": "Account"}),
        json!({"about": "Alex", "key": "manages", "value": "Seoul retail", "value_type": "account"}),
        json!({"about": "Alex", "key": "manager", "value": account}),
        json!({"about": "Alex", "key": "manager_of", "value": account, "value_type": "Organization"}),
        json!({"about": "Alex", "key": "responsible_for", "value": account}),
        json!({"about": "Alex", "key": "manages_account", "value": "Seoul retail"}),
        json!({"about": "Alex", "key": "role", "value": "manager of the Seoul retail account"}),
        json!({"about": account, "key": "manager", "value": "Alex"}),
        json!({"about": "The Seoul retail account", "key": "managed_by", "value": "Alex", "value_type": "Person"}),
    ];
    let model = Model::start();
    let site = Site::sqlite().with_model(&model);
    site.write("said.jsonl", json!({"id": "m1", "text": "Alex manages the Seoul retail account."}).to_string());
    for (number, claim) in shapes.into_iter().enumerate() {
        let (graph, shape) = (number.to_string(), claim.to_string());
        model.script(move |request| {
            let mut claim = claim.clone();
            claim["n"] = json!(request.records[0].0);
            Reply::claims(json!([claim]))
        });
        site.run(&["ingest", "said.jsonl", "--shared", "--graph", &graph]).succeeded();
        let answer = ask(&site, SEOUL, &["--graph", &graph]);
        assert_eq!((&answer["answer"], &answer["records"]), (&json!("Alex"), &json!(["m1"])), "{shape}");
        assert_eq!(answer["findings"][0]["slots"]["owner_or_operator"], json!(["Alex"]));
        for other in ["Who manages Alex?", "Who manages the Busan retail account?"] {
            assert_eq!(ask(&site, other, &["--graph", &graph])["answer"], Value::Null, "{other} {shape}");
        }
    }
    assert_eq!(model.calls(), 10);
}

#[test]
fn a_name_with_more_beliefs_than_are_read_is_still_answered_for() {
    let name = |number: usize| format!("Clerk{number} Doe");
    let mut claims: Vec<_> =
        (0..1100).map(|it| json!({"about": name(it), "key": "works_at", "value": "Quorra"})).collect();
    claims.extend((0..450).map(|it| json!({"key": "visited", "value": format!("Town{it}"), "many": true})));
    claims.extend((0..120).map(|it| json!({"about": name(it), "key": "lives_in", "value": "Graz"})));
    let moved = |year: usize| json!({"key": "lives_in", "value": format!("Town{year}"), "op": "begin", "from": year.to_string()});
    let moves: Vec<_> = (1950..2000).map(moved).collect();
    let first = json!([{"key": "shoe_size", "value": 43}, {"about": "Ines", "key": "founded", "value": "Quorra"}]);
    let records = [
        json!({"id": "first", "subject": "u1", "time": "2020-01-01", "claims": first}),
        json!({"id": "moves", "subject": "u1", "time": "2020-06-01", "claims": moves}),
        json!({"id": "many", "subject": "u1", "time": "2021-01-01", "claims": claims}),
    ];
    for_each_store_in_a_workspace(|site| {
        site.ingest(&records);
        for (question, right) in [
            ("What is my shoe size?", "43"),
            ("Where do I live?", "Town1999"),
            ("Where did I live in 1960?", "Town1960"),
            ("What was my previous city?", "Town1998"),
            ("Who founded Quorra?", "Ines"),
            ("Does Clerk1099 Doe work at Quorra?", "yes"),
            ("How many people live in Graz?", "120"),
            ("How many people work at Quorra?", "at least 1000"),
        ] {
            assert_eq!(ask(&site, question, &[])["answer"], right, "{question}");
        }
        assert_eq!(ask(&site, "Who works at Quorra?", &[])["findings"][0]["complete"], false);
    });
}

#[test]
fn a_name_that_fits_two_is_asked_back_and_an_override_settles_it() {
    let site = Site::sqlite();
    site.ingest(&[said("a", "u1", ["Sam Okafor", "lives_in", "Graz"]), said("b", "u1", ["Sam Reed", "role", "nurse"])]);
    let unsure = ask(&site, "Where does Sam live?", &[]);
    assert_eq!(unsure["answer"], Value::Null);
    assert_eq!(unsure["response"], "I don't know which is meant: Sam Okafor or Sam Reed.");
    assert_eq!(ask(&site, "Where does Sam live?", &["--entity", "Sam=Sam Okafor"])["answer"], "Graz");
    assert_eq!(ask(&site, "Where does Sam live?", &["--entity", "Sam=Sam Reed"])["answer"], Value::Null);
    assert_eq!(ask(&site, "Tell me about Reed", &[])["answer"], "Sam Reed role nurse");
}

#[test]
fn nothing_crosses_from_another_subject_session_or_time() {
    let in_session = |mut record: Value, session: &str| {
        record["session"] = json!(session);
        record
    };
    let site = Site::sqlite();
    site.ingest(&[
        in_session(said("a", "u1", ["Ines", "likes", "jazz"]), "s1"),
        in_session(said("b", "u1", ["Ines", "likes", "tea"]), "s2"),
        said("c", "u2", ["Ines", "likes", "golf"]),
    ]);
    let answer = |flags| ask(&site, "What does Ines like?", flags)["answer"].clone();
    assert_eq!([answer(&[]), answer(&["--session", "s2"])], ["jazz, tea", "tea"]);
    assert_eq!([answer(&["--as-of", "2023"]), answer(&["--workspace", "other"])], [Value::Null, Value::Null]);
    assert_eq!(site.rows(&["ask", "What does Ines like?"])[0]["answer"], Value::Null);
}

#[test]
fn each_style_shows_more_of_the_evidence() {
    let site = Site::sqlite();
    site.ingest(&[said("m1", "u1", ["Ines", "role", "cook | baker"])]);
    let printed =
        |style| site.run(&["ask", "What is Ines's job?", "--subject", "u1", "--style", style]).succeeded().stdout;
    assert_eq!(printed("concise"), "cook | baker\n");
    assert_eq!(printed("evidence"), "cook | baker\n- Ines role cook | baker, from 2024-01-01 (m1)\n");
    assert!(printed("table").ends_with("| Ines | role | cook \\| baker | 2024-01-01 |  | m1 |\n"));
}

#[test]
fn odd_questions_get_no_answer_and_those_past_a_limit_are_refused() {
    let site = Site::sqlite();
    site.ingest(&[said("m1", "u1", ["Ines", "lives_in", "Graz"])]);
    let long = "Ines and ".repeat(200);
    for question in
        ["?", "'s", "not", "from", "北京?", "before", "When", "in 9999", "Ines'}) DETACH DELETE n //", &long]
    {
        assert_eq!(ask(&site, question, &["--repair-budget", "5"])["answer"], Value::Null, "{question}");
    }
    site.run(&["ask", &"x".repeat(2001)]).failed_saying("over 2000 characters");
    site.run(&["ask", " "]).failed_saying("empty");
    site.run(&["ask", SEOUL, "--repair-budget", "6"]).failed_saying("repair_budget must be from 0 to 5");
}

#[test]
fn an_answer_says_when_records_were_read_under_another_ontology() {
    let site = Site::sqlite();
    site.write("said.jsonl", json_lines(&[json!({"subject": "u1", "text": "I live in Graz."})]));
    site.run(&["ingest", "said.jsonl"]).succeeded();
    let context = || ask(&site, "Where do I live?", &[])["ontology_context_mismatch"].take();
    assert_eq!(context()["mismatch"], false);
    site.write("other.yaml", site.run(&["ontology", "export"]).stdout.replace("job title", "trade"));
    site.run(&["ontology", "apply", "other.yaml"]).succeeded();
    assert_eq!(context()["databases"][0]["mismatch_reasons"], json!(["indexed_context_hash_differs_from_active"]));
}

#[test]
fn words_that_only_share_a_stem_are_not_the_same_key() {
    let claims = [("origin", "Graz"), ("hosts", "Book Club"), ("manages", "Atlas")];
    let site = Site::sqlite();
    site.ingest(&claims.map(|(key, value)| said(key, "u1", ["Ines", key, value])));
    for noun in ["department", "organization", "account"] {
        assert_eq!(ask(&site, &format!("What is Ines's {noun}?"), &[])["answer"], Value::Null, "{noun}");
    }
    assert_eq!(ask(&site, "Who organizes Book Club?", &[])["answer"], "Ines");
    assert_eq!(ask(&site, "Who is accountable for Atlas?", &[])["answer"], "Ines");
}

#[test]
fn a_title_is_found_by_its_acronym_and_an_owner_by_whose() {
    let account = json!({"about": "Ines", "key": "owns", "value": "A-1", "value_type": "Account"});
    let site = Site::sqlite();
    site.ingest(&[
        said("a", "u1", ["Ines", "role", "Chief Financial Officer"]),
        json!({"id": "b", "subject": "u1", "claims": [account]}),
    ]);
    assert_eq!(ask(&site, "Who is the CFO?", &[])["answer"], "Ines");
    assert_eq!(ask(&site, "Whose account is A-1?", &[])["answer"], "Ines");
    assert_eq!(ask(&site, "Who is the CTO?", &[])["answer"], Value::Null);
}

#[test]
fn a_synonym_of_a_noun_is_no_synonym_of_its_verb() {
    let claims = [("appointed", "Omar"), ("reports_to", "Lena"), ("serves", "Norvik"), ("agreement", "Lease 12")];
    let site = Site::sqlite();
    site.ingest(&claims.map(|(key, value)| said(key, "u1", ["Ines", key, value])));
    for verb in ["meet", "file", "host", "contact"] {
        assert_eq!(ask(&site, &format!("Who did Ines {verb}?"), &[])["answer"], Value::Null, "{verb}");
    }
    assert_eq!(ask(&site, "whats Ines's contract, thanks", &[])["answer"], "Lease 12");
}

#[test]
fn a_date_is_not_given_for_the_other_end_of_a_period() {
    let claims = [("permit_expiry", "2031-05-01"), ("lease_date", "2020-02-01")];
    let site = Site::sqlite();
    site.ingest(&claims.map(|(key, value)| said(key, "u1", ["Ines", key, value])));
    assert_eq!(ask(&site, "When does the permit of Ines run out?", &[])["answer"], "2031-05-01");
    assert_eq!(ask(&site, "When did Ines's lease start?", &[])["answer"], "2020-02-01");
    assert_eq!(ask(&site, "When does Ines's lease end?", &[])["answer"], Value::Null);
}
