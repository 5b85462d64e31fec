//! Repair, chat, react and debate, with a scripted model and with none.

use serde_json::{Value, json};

use super::{SEOUL, ask, said};
use crate::support::{Model, Reply, Site};

const IN_OTHER_WORDS: &str = "Whom do I ring about the Seoul retail account?";

fn site_with(model: Option<&Model>) -> Site {
    let site = Site::sqlite();
    site.ingest(&[
        said("m1", "u1", ["Alex", "manages", "Seoul retail account"]),
        said("m2", "u1", ["Alex", "works_at", "Quorra"]),
        json!({"id": "m3", "subject": "u1", "time": "2024-01-02", "text": "The spare key is under the fern.", "claims": []}),
    ]);
    model.into_iter().fold(site, Site::with_model)
}

/// It gives these replies in turn, and then the last again.
fn replying(replies: &[Value]) -> Model {
    let replies: Vec<_> =
        replies.iter().map(|reply| reply.as_str().map_or_else(|| reply.to_string(), String::from)).collect();
    Model::scripted(move |request| Reply::content(&replies[request.number.min(replies.len() - 1)]))
}

fn reasons(answer: &Value) -> Vec<&str> {
    answer["findings"][0]["attempts"].as_array().unwrap().iter().map(|it| it["reason"].as_str().unwrap()).collect()
}

#[test]
fn a_models_plan_runs_only_within_the_budget_and_only_if_it_is_valid() {
    let plan = |hops: Value| json!({"plan": {"start": 0, "hops": hops}});
    let hop = |key: &str, backward: bool| json!({"key": key, "backward": backward});
    let model = replying(&[
        plan(json!([hop("MATCH (n) DETACH DELETE n", false)])),
        plan(json!([hop("works_at", false), hop("lives_in", false)])),
        plan(json!([hop("manages", true)])),
    ]);
    let site = site_with(Some(&model));
    assert_eq!(ask(&site, SEOUL, &["--repair-budget", "5"])["answer"], "Alex");
    assert_eq!(ask(&site, IN_OTHER_WORDS, &["--repair-budget", "1"])["answer"], Value::Null);
    assert_eq!(model.calls(), 0);

    let answer = ask(&site, IN_OTHER_WORDS, &["--repair-budget", "4"]);
    assert_eq!(reasons(&answer)[2..], ["validation_failed", "validation_failed", "sufficient"]);
    assert_eq!((&answer["answer"], &answer["records"]), (&json!("Alex"), &json!(["m1"])));
    assert!(model.requests()[1].prompt().contains("a key that is not listed"));
}

#[test]
fn chat_is_worded_by_the_model_unless_it_fails_or_strays() {
    let model = replying(&[json!("Alex does."), json!("Sam does."), json!("Under the fern."), json!("UNKNOWN")]);
    let site = site_with(Some(&model));
    let chat = |question| {
        let mut answer = ask(&site, question, &["--mode", "chat"]);
        (answer["answer"].take(), answer["records"].take())
    };
    assert_eq!(chat(SEOUL), (json!("Alex does."), json!(["m1"])));
    assert_eq!(chat(SEOUL), (json!("Alex"), json!(["m1"])));
    assert_eq!(chat("Where is the spare key?").0, "Under the fern.");
    assert!(model.requests()[2].prompt().contains("The spare key is under the fern."));
    assert_eq!(chat("Who cut the spare key?"), (Value::Null, json!([])));
    assert_eq!((chat("Zzyzx?").0, model.calls()), (Value::Null, 4));
    model.script(|_| Reply::status(503));
    assert_eq!((chat(SEOUL).0, model.calls()), (json!("Alex"), 5));
}

#[test]
fn with_no_model_chat_and_react_offer_the_closest_memories_and_no_answer() {
    let site = site_with(None);
    for mode in ["chat", "react"] {
        assert_eq!(ask(&site, SEOUL, &["--mode", mode])["answer"], "Alex");
        let answer = ask(&site, "Where is the spare key?", &["--mode", mode]);
        assert_eq!(answer["answer"], Value::Null);
        assert!(answer["response"].as_str().unwrap().contains("The spare key is under the fern. (m3)"), "{answer}");
    }
}

#[test]
fn react_cites_only_what_its_tools_found_and_keeps_to_its_limits() {
    let step = |tool: &str, input: &str| json!({"step": {"tool": tool, "input": input, "records": ["m2", "m9"]}});
    let model = replying(&[
        step("ask", SEOUL),
        step("ask", "Where does Alex work?"),
        step("answer", "Ring Alex at Quorra."),
        step("answer", "Ring the mayor."),
        step("recall", "key"),
    ]);
    let site = site_with(Some(&model));
    let react = |flags: &[&str]| ask(&site, IN_OTHER_WORDS, &[&["--mode", "react"], flags].concat());
    let answer = react(&[]);
    assert_eq!((&answer["answer"], &answer["records"]), (&json!("Ring Alex at Quorra."), &json!(["m2"])));
    assert_eq!((&react(&[])["answer"], model.calls()), (&Value::Null, 4));

    let last_step = |answer: Value| answer["trace"].as_array().unwrap().last().unwrap()["result"].clone();
    assert_eq!((last_step(react(&["--tool-budget", "2"])), model.calls()), (json!("tool_budget"), 7));
    assert_eq!((last_step(react(&["--max-steps", "2"])), model.calls()), (json!("max_steps"), 9));
}

#[test]
fn a_debate_says_where_the_graphs_agree_and_differ() {
    let site = site_with(None);
    for (graph, manager) in [("crm", "Alex"), ("wiki", "Dana")] {
        site.write("more.jsonl", said(graph, "u1", [manager, "manages", "Seoul retail account"]).to_string());
        site.run(&["ingest", "more.jsonl", "--graph", graph]).succeeded();
    }
    let debate = |other| ask(&site, SEOUL, &["--mode", "debate", "--style", "concise", "--also-graph", other]);
    assert_eq!(debate("crm")["response"], "default: Alex\ncrm: Alex\nThe graphs agree: Alex.");
    assert_eq!(debate("wiki")["answer"], "The graphs differ: Alex (default); Dana (wiki).");
    assert_eq!(debate("wiki")["records"], json!(["m1", "wiki"]));
    assert_eq!(
        debate("none")["comparison"],
        json!({"agreed": [], "differing": {"Alex": ["default"]}, "silent": ["none"]})
    );
}
