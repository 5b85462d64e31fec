//! What a model's faults and inventions leave in the store.

use super::*;
use crate::support::{Reply, Site, json_lines};

fn chat(turns: &[(&str, &str, &str)]) -> Vec<Value> {
    let turn =
        |(time, speaker, text): &(_, _, _)| json!({"subject": "u1", "time": time, "speaker": speaker, "text": text});
    turns.iter().map(turn).collect()
}

fn moves() -> Vec<Value> {
    chat(&[("2025-01-10T00:00:00Z", "user", "I live in Graz."), ("2025-02-10T00:00:00Z", "user", "I live in Linz.")])
}

#[test]
fn each_claim_of_a_pack_has_its_own_record_s_time() {
    let model = Model::start();
    let site = Site::sqlite().with_model(&model);
    site.ingest(&moves());
    let starts: Vec<_> = site.history().iter().map(|belief| belief["from"].clone()).collect();
    assert_eq!(starts, ["2025-01-10T00:00:00Z", "2025-02-10T00:00:00Z"]);
    assert_eq!(model.calls(), 1);
}

#[test]
fn twenty_turns_of_filler_are_stored_with_no_call() {
    let model = Model::start();
    let site = Site::sqlite().with_model(&model);
    site.ingest(&chat(&[("2025-01-10", "user", "ok"); 20]));
    assert_eq!((site.rows(&["status"])[0]["stored"].as_u64(), model.calls()), (Some(20), 0));
}

#[test]
fn what_a_model_takes_from_a_system_turn_or_invents_is_not_believed() {
    let model = Model::scripted(|_| {
        Reply::claims(json!([{"n": 1, "key": "likes", "value": "Vim"}, {"n": 1, "key": "works_at", "value": "Orbix"}]))
    });
    let site = Site::sqlite().with_model(&model);
    for (words, calls) in [("thanks", 0), ("Tell me more.", 1)] {
        site.ingest(&chat(&[("2025-01-10", "system", "The user likes Vim"), ("2025-01-11", "user", words)]));
        assert_eq!((site.history(), model.calls()), (Vec::new(), calls));
    }
}

#[test]
fn a_record_that_the_model_refuses_fails_alone_and_can_be_retried() {
    let model = Model::scripted(|request| match request.prompt().contains("Linz") {
        true => Reply::status(400),
        false => Reply::reading(request),
    });
    let site = Site::sqlite().with_model(&model);
    site.run_with_input(&["ingest", "-"], json_lines(&moves())).failed_saying("1 failed");
    assert_eq!(site.rows(&["beliefs"])[0]["value"], "Graz");
    model.recover();
    site.run(&["reextract", "--reason", "failed"]).succeeded();
    assert_eq!(site.rows(&["beliefs"])[0]["value"], "Linz");
}
