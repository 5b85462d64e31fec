//! `beliefd eval`, with the rules and with a scripted model.

use serde_json::{Value, json};

use crate::support::{Model, Reply, Site, json_lines};

const SHIPPED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/evals/personal-memory.jsonl");

/// The row of each case, and the summary.
fn eval(site: &Site, cases: &[Value], flags: &[&str]) -> (Vec<Value>, Value) {
    site.write("cases.jsonl", json_lines(cases));
    let mut rows = site.rows(&[&["eval", "cases.jsonl"], flags].concat());
    let summary = rows.pop().unwrap();
    (rows, summary)
}

fn figures<const N: usize>(summary: &Value, names: [&str; N]) -> Value {
    names.iter().map(|name| summary[name].clone()).collect()
}

fn city(id: &str, records: Value, expected: &str) -> Value {
    json!({"id": id, "records": records, "expect": [{"key": "lives_in", "value": expected}]})
}

#[test]
fn a_model_is_scored_on_beliefs_and_each_miss_is_named() {
    let model = Model::start();
    let site = Site::bare().with_model(&model);
    let cases = [
        city("right", json!(["I live in Graz.", "I live in Linz."]), "Linz"),
        city("wrong", json!(["I live in Wels."]), "Enns"),
        city("silent", json!(["Home is Steyr."]), "Steyr"),
        json!({"id": "nothing", "records": ["Is it raining?"], "expect": []}),
    ];
    let (rows, summary) = eval(&site, &cases, &[]);
    let belief = |value| json!([{"about": null, "key": "lives_in", "value": value}]);
    let wrong =
        json!({"case": "wrong", "found": 0, "missing": belief("Enns"), "unexpected": belief("Wels"), "failed": []});
    assert_eq!(rows[1], wrong);
    assert_eq!(
        figures(&summary, ["reader", "exact", "precision", "recall"]),
        json!(["model:scripted", 2, 0.5, 1.0 / 3.0])
    );
    assert_eq!(figures(&summary, ["records", "calls", "input_tokens"]), json!([5, model.calls(), 400]));

    let text = site.run(&["eval", "cases.jsonl"]).succeeded().stdout;
    for line in ["wrong: unexpected lives_in = Wels", "silent: missing lives_in = Steyr", "50.0% (1 of 2 beliefs)"] {
        assert!(text.contains(line), "{line} is not in {text}");
    }
}

#[test]
fn spellings_aliases_optional_beliefs_and_times_are_honoured() {
    let said = |time: &str, claims: Value| json!({"time": time, "claims": claims});
    let records = json!([
        said("2020-01-01", json!([{"key": "lives_in", "value": "Wien"}, {"key": "children", "value": 2}])),
        said("2021-01-01", json!([{"about": "Mia", "key": "role", "value": "chef"}, {"key": "likes", "value": "tea"}])),
        said("2024-01-01", json!([{"key": "lives_in", "value": "Graz"}])),
    ]);
    let expect = |about: Value| {
        json!([
            {"key": "city", "value": ["Vienna", "WIEN"]},
            {"key": ["kids", "children"], "value": 2},
            {"about": about, "key": "role", "value": "chef"},
            {"key": "likes", "optional": true},
            {"key": "owns", "optional": true},
        ])
    };
    let cases = [
        json!({"id": "then", "records": records, "as_of": "2022", "expect": expect(json!("mia"))}),
        json!({"id": "now, and of the subject", "records": records, "expect": expect(Value::Null)}),
    ];
    let (rows, summary) = eval(&Site::bare(), &cases, &[]);
    assert_eq!(figures(&rows[0], ["found", "missing", "unexpected"]), json!([3, [], []]));
    assert_eq!(figures(&summary, ["found", "missing", "unexpected"]), json!([4, 2, 2]));
}

#[test]
fn cases_share_nothing_and_the_configured_store_is_not_touched() {
    let site = Site::sqlite();
    let said = |text| json!([{"subject": "u1", "graph": "g", "text": text}]);
    let cases = [city("a", said("I live in Graz."), "Graz"), city("b", said("I live in Linz."), "Linz")];
    assert_eq!(figures(&eval(&site, &cases, &[]).1, ["reader", "exact", "calls"]), json!(["rules", 2, 0]));
    assert!(!site.path(Site::SQLITE_FILE).exists());
}

#[test]
fn the_configured_ontology_reads_the_cases() {
    let site = Site::bare();
    site.write("o.yaml", "graph_type: t\nnodes: {Person: {properties: {size: {phrases: ['I wear {value}']}}}}");
    let case = json!({"id": "a", "records": ["I wear XL."], "expect": [{"key": "size", "value": "XL"}]});
    assert_eq!(eval(&site, &[case], &["--ontology", "o.yaml"]).1["exact"], 1);
}

#[test]
fn one_by_one_each_record_has_a_call_and_the_hints_of_those_before_it() {
    let model = Model::start();
    let case = city("a", json!(["I live in Graz.", "I live in Linz."]), "Linz");
    let (_, summary) = eval(&Site::bare().with_model(&model), &[case], &["--one-by-one"]);
    assert_eq!(figures(&summary, ["exact", "calls"]), json!([1, 2]));
    assert!(model.requests()[1].prompt().contains("Names: \"Graz\""));
}

#[test]
fn a_failed_record_is_counted_and_its_case_still_scored() {
    let model = Model::scripted(|request| match request.prompt().contains("Wels") {
        true => Reply::status(400),
        false => Reply::reading(request),
    });
    let cases = [city("a", json!(["I live in Graz."]), "Graz"), city("b", json!(["I live in Wels."]), "Wels")];
    let (rows, summary) = eval(&Site::bare().with_model(&model), &cases, &[]);
    assert_eq!(figures(&summary, ["failed", "recall"]), json!([1, 0.5]));
    assert!(rows[1]["failed"][0].as_str().unwrap().contains("400"));
}

#[test]
fn a_mistake_in_the_file_is_named_before_any_call() {
    let model = Model::start();
    let (site, good) = (Site::bare().with_model(&model), city("a", json!(["I live in Graz."]), "Graz"));
    for (bad, words) in [
        (good.clone(), "the same `id`"),
        (json!({"id": "b", "records": ["x"]}), "missing field `expect`"),
        (json!({"id": "b", "records": [], "expect": []}), "`records` is empty"),
        (json!({"id": "b", "records": ["x"], "expect": [{"key": "k", "values": []}]}), "unknown field `values`"),
        (json!({"id": "b", "records": ["x"], "as_of": "someday", "expect": []}), "`as_of`"),
        (json!({"id": "b", "records": ["x", {"text": "y", "time": "someday"}], "expect": []}), "record 2"),
    ] {
        site.write("cases.jsonl", json_lines(&[good.clone(), bad]));
        site.run(&["eval", "cases.jsonl"]).failed_saying("cases.jsonl:2").failed_saying(words);
    }
    assert_eq!(model.calls(), 0);
}

#[test]
fn on_the_shipped_cases_the_rules_prefer_silence_to_a_guess() {
    let mut rows = Site::bare().rows(&["eval", SHIPPED]);
    let summary = rows.pop().unwrap();
    assert!(rows.len() >= 100 && summary["failed"] == 0 && summary["found"].as_u64() > Some(30), "{summary}");
    for row in rows.iter().filter(|row| row["case"].as_str().unwrap().starts_with("nothing/")) {
        assert_eq!(row["unexpected"], json!([]), "{row}");
    }
}
