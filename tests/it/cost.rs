//! Dry runs, caps, batches and the daily budget, against a provider that keeps books.

mod batches;

use serde_json::{Value, json};

use crate::support::provider::{Fate, Provider};
use crate::support::{Site, Topic, for_each_store, json_lines, neo4j, oracle, wait_until, workload};

const FILE: &str = "records.jsonl";

fn prepared(site: Site, records: &[Value]) -> (Site, Provider) {
    let provider = Provider::start();
    site.write(FILE, json_lines(records));
    (provider.serving(site), provider)
}

fn tokens(report: &Value) -> u64 {
    report["input_tokens"].as_u64().unwrap() + report["output_tokens"].as_u64().unwrap()
}

#[track_caller]
fn assert_close(estimate: &Value, used: u64) {
    assert!(tokens(estimate).abs_diff(used) * 100 <= used * 15, "{estimate} is far from {used}");
}

#[track_caller]
fn assert_each_billed_once(provider: &Provider, records: &[Value]) {
    let mut texts: Vec<_> = records.iter().map(|record| record["text"].as_str().unwrap()).collect();
    let mut billed = provider.books().billed.clone();
    texts.sort_unstable();
    billed.sort_unstable();
    assert!(billed == texts, "{} records were billed, of {}", billed.len(), texts.len());
}

/// One record that takes several calls.
fn long_document(seed: u64) -> Value {
    let mut parts = workload::records(500, 1, seed);
    parts[0]["text"] = parts.iter().map(|part| part["text"].as_str().unwrap()).collect::<Vec<_>>().join(" ").into();
    parts.swap_remove(0)
}

#[test]
fn a_backfill_is_estimated_then_capped_then_finished_in_batches_and_pays_for_each_record_once() {
    let records = workload::records(900, 15, 1);
    for_each_store(|site| {
        let (site, provider) = prepared(site, &records);
        let estimate = site.rows(&["ingest", FILE, "--dry-run"]).remove(0);
        let cap = tokens(&estimate) / 3;
        site.run(&["ingest", FILE, "--max-tokens", &cap.to_string()]).failed_saying("same command again");
        assert!(provider.books().tokens <= cap);
        let direct_calls = provider.books().direct_calls;

        let waiting = site.spawn(&["ingest", FILE, "--batch-api"]);
        wait_until("it waits", || waiting.stderr().contains("Waiting for the provider"));
        drop(waiting);
        // Other packs would be formed now.
        let site = site.set("llm.context_tokens", "2048");
        let resumed = site.spawn(&["ingest", FILE, "--batch-api", "--json"]);
        provider.end_batch(&[Fate::Answered, Fate::Expired, Fate::Answered, Fate::Errored]);
        provider.end_batch(&[Fate::Answered]);
        let report = resumed.wait().succeeded().rows().remove(0);

        assert_eq!(report["stored"].as_u64().unwrap() + report["duplicate"].as_u64().unwrap(), 900);
        oracle::assert_agrees(&site.history(), &records);
        assert_each_billed_once(&provider, &records);
        let books = provider.books();
        assert_eq!((books.direct_calls, books.batches.len(), books.files.len()), (direct_calls, 2, 0));
    });
}

#[test]
fn a_dry_run_foresees_the_calls_and_tokens_and_changes_nothing() {
    let mut records = workload::records(600, 20, 2);
    records.extend(workload::with_claims(&workload::records(10, 2, 3)));
    records.extend([long_document(4), records[0].clone()]);
    for_each_store(|site| {
        let (site, provider) = prepared(site, &records);
        site.write("bad.jsonl", "{\"text\": \"It has no subject.\"}\n");
        let estimate = site.rows(&["ingest", FILE, "bad.jsonl", "--dry-run"]).remove(0);
        let counts = ["records", "for_model", "need_no_model", "already_stored", "unreadable"];
        assert_eq!(counts.map(|name| estimate[name].as_u64().unwrap()), [613, 601, 10, 1, 1]);
        assert_eq!((provider.books().direct_calls, std::fs::read_dir(site.path("")).unwrap().count()), (0, 2));
        if let Some(prefix) = &site.label_prefix {
            let ours = format!("SHOW CONSTRAINTS YIELD labelsOrTypes AS l WHERE l[0] STARTS WITH '{prefix}' RETURN l");
            assert_eq!(neo4j::cypher(&ours), [] as [Value; 0]);
        }

        let used = site.rows(&["ingest", FILE]).remove(0);
        assert_eq!((&used["calls"], tokens(&used)), (&estimate["calls"], provider.books().tokens));
        assert_close(&estimate, tokens(&used));
        let again = site.rows(&["ingest", FILE, "--dry-run"]).remove(0);
        assert_eq!((&again["already_stored"], &again["calls"]), (&json!(612), &json!(0)));
    });
}

#[test]
fn a_capped_run_uses_most_of_its_cap_and_later_runs_send_no_record_twice() {
    let records = workload::records(400, 10, 5);
    let (site, provider) = prepared(Site::sqlite(), &records);
    site.run(&["ingest", FILE, "--max-tokens", "100"]).failed_saying("too small");
    for cap in [5000, 12_000] {
        let before = provider.books().tokens;
        let run = site.run(&["ingest", FILE, "--json", "--max-tokens", &cap.to_string()]).failed_saying("--max-tokens");
        let used = provider.books().tokens - before;
        assert!((cap / 2..=cap).contains(&used), "{used} of {cap}");
        assert_eq!(tokens(&run.rows()[0]), used);
    }
    site.run(&["ingest", FILE, "--max-tokens", "1000000"]).succeeded();
    assert_each_billed_once(&provider, &records);
    oracle::assert_agrees(&site.history(), &records);
}

#[test]
fn a_cap_covers_retries_probes_and_replies_with_no_usage_and_fails_no_record() {
    for fates in [vec![Fate::Garbled], vec![Fate::Garbled, Fate::Garbled, Fate::Answered], vec![Fate::WithoutUsage]] {
        let (site, provider) = prepared(Site::sqlite(), &workload::records(600, 10, 6));
        provider.books().fates = fates;
        let run = site.run(&["ingest", FILE, "--json", "--max-tokens", "8000"]).failed_saying("--max-tokens");
        assert!((1..=8000).contains(&provider.books().tokens));
        assert_eq!(run.rows()[0]["failed"], 0);
    }
}

#[test]
fn a_document_that_the_cap_cannot_pay_for_is_not_begun_and_holds_up_no_other_record() {
    let short = workload::records(10, 1, 7);
    let (site, provider) = prepared(Site::sqlite(), &[&[long_document(8)], &short[..]].concat());
    site.run(&["ingest", FILE, "--max-tokens", "8000"]).failed_saying("--max-tokens");
    assert_each_billed_once(&provider, &short);
}

#[test]
fn reextract_is_estimated_capped_and_batched_alike() {
    let (site, records) = (Site::sqlite(), workload::records(300, 10, 9));
    site.ingest(&records);
    let (site, provider) = prepared(site, &records);
    let estimate = site.rows(&["reextract", "--dry-run"]).remove(0);
    assert_eq!((&estimate["for_model"], provider.books().tokens), (&json!(300), 0));
    site.run(&["reextract", "--max-tokens", "8000"]).failed_saying("--max-tokens");
    let batched = site.spawn(&["reextract", "--batch-api"]);
    provider.end_batch(&[Fate::Answered]);
    batched.wait().succeeded();
    assert_each_billed_once(&provider, &records);
    oracle::assert_agrees(&site.history(), &records);
    assert_eq!(site.rows(&["reextract", "--dry-run"])[0]["records"], 0);
}

#[test]
fn two_workers_share_a_budget_and_what_needs_no_model_still_flows() {
    const BUDGET: u64 = 30_000;
    let (provider, topics) = (Provider::start(), [Topic::new(1), Topic::new(1)]);
    let mut site = provider.serving(Site::neo4j()).set("llm.daily_token_budget", &BUDGET.to_string());
    let mut workers = Vec::new();
    for (topic, seed) in topics.iter().zip(10..) {
        topic.produce(&workload::records(400, 10, seed));
        site = site.reading(topic);
        workers.push(site.spawn(&["worker"]));
    }
    wait_until("both wait", || workers.iter().all(|worker| worker.stderr().contains("daily budget")));
    wait_until("most of the budget is used", || provider.books().tokens > BUDGET * 8 / 10);

    topics[0].produce(&[json!({"subject": "late", "claims": [{"key": "lives_in", "value": "Graz"}]})]);
    wait_until("a record with claims is stored", || !site.rows(&["beliefs", "--subject", "late"]).is_empty());
    assert!(provider.books().tokens <= BUDGET);
}

#[test]
fn runs_give_back_what_they_do_not_use_of_a_budget() {
    for_each_store(|site| {
        let provider = Provider::start();
        let site = provider.serving(site).set("llm.daily_token_budget", "7000");
        // Each run leases more than twice what it uses.
        for seed in 0..5 {
            site.ingest(&workload::records(1, 1, seed));
        }
        site.write(FILE, json_lines(&workload::records(100, 1, 5)));
        let waiting = site.spawn(&["ingest", FILE]);
        wait_until("it waits", || waiting.stderr().contains("renews at 00:00 UTC"));
        assert!(provider.books().tokens <= 7000);
    });
}
