//! `--batch-api` through crashes, bad replies and erasure.

use serde_json::{Value, json};

use super::{FILE, assert_each_billed_once, long_document, prepared};
use crate::support::provider::Fate;
use crate::support::{Process, Site, for_each_store, json_lines, oracle, wait_until, workload};

const BATCHED: &[&str] = &["ingest", FILE, "--batch-api", "--json"];

fn waiting(site: &Site) -> Process {
    let process = site.spawn(BATCHED);
    wait_until("it waits", || process.stderr().contains("Waiting for the provider"));
    process
}

/// What the SQLite store keeps of batches.
fn notes(site: &Site) -> Vec<String> {
    let store = rusqlite::Connection::open(site.path(Site::SQLITE_FILE)).unwrap();
    let mut select = store.prepare("SELECT key || CAST(data AS TEXT) FROM cells WHERE key LIKE 'batch%'").unwrap();
    select.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
}

#[test]
fn a_kill_or_a_lost_reply_at_any_step_costs_nothing_twice_and_leaves_nothing_behind() {
    let records = workload::records(100, 5, 1);
    for (path, is_killed) in [("/v1/files", true), ("/v1/batches", true), ("/v1/files", false), ("/v1/batches", false)]
    {
        let (site, provider) = prepared(Site::sqlite(), &records);
        provider.books().batches.push(json!({"id": "of-another-tool", "status": "completed"}));
        if is_killed {
            provider.books().hangs_at = Some(path);
            let _killed = site.spawn(BATCHED);
            wait_until("the step has taken effect", || {
                let books = provider.books();
                if path == "/v1/files" { books.files.len() == 1 } else { books.batches.len() == 2 }
            });
            provider.books().hangs_at = None;
        } else {
            provider.books().fails_once_at = Some(path);
        }
        let process = waiting(&site);
        let kept = notes(&site).concat();
        assert!(kept.contains("batch-1") && !kept.contains("I live") && !kept.contains(&workload::name(0)), "{kept}");
        provider.end_batch(&[Fate::Answered]);
        process.wait().succeeded();

        oracle::assert_agrees(&site.history(), &records);
        assert_each_billed_once(&provider, &records);
        let books = provider.books();
        assert_eq!((books.batches.len(), books.files.len(), notes(&site).len()), (2, 0, 0));
    }
}

#[test]
fn a_bad_reply_is_asked_again_directly_and_is_never_no_facts() {
    let records = workload::records(200, 8, 2);
    let (site, provider) = prepared(Site::sqlite(), &records);
    site.write(FILE, json_lines(&[&records[..], &[json!({"text": "It has no subject."})]].concat()));
    let process = site.spawn(BATCHED);
    provider.end_batch(&[Fate::Answered, Fate::Garbled]);
    let report = process.wait().failed_saying("1 unreadable").rows().remove(0);
    oracle::assert_agrees(&site.history(), &records);
    assert_eq!((&report["stored"], &report["duplicate"], provider.books().direct_calls), (&json!(200), &json!(0), 4));
    assert_eq!(std::fs::read_to_string(site.path("beliefd.rejects.jsonl")).unwrap().lines().count(), 1);
}

#[test]
fn only_the_expired_parts_of_a_document_are_sent_again() {
    let records = [long_document(3)];
    let (direct, _provider) = prepared(Site::sqlite(), &records);
    direct.ingest(&records);

    let (site, provider) = prepared(Site::sqlite(), &records);
    let process = site.spawn(BATCHED);
    provider.end_batch(&[Fate::Answered, Fate::Expired]);
    provider.end_batch(&[Fate::Answered]);
    process.wait().succeeded();
    assert_eq!(site.history(), direct.history());
    assert!(provider.books().billed.concat().len() <= records[0]["text"].as_str().unwrap().len());
}

#[test]
fn a_backfill_larger_than_the_window_waits_once() {
    // Blanks fill the window, and cost nothing else.
    let records = workload::records(120, 6, 4);
    let (site, provider) = prepared(Site::sqlite(), &[]);
    let padded = |record: &Value| format!("{{{}{}\n", " ".repeat(500_000), &record.to_string()[1..]);
    site.write(FILE, records.iter().map(padded).collect::<String>());
    let process = waiting(&site);
    provider.end_batch(&[Fate::Answered]);
    process.wait().succeeded();
    oracle::assert_agrees(&site.history(), &records);
}

#[test]
fn a_subject_that_is_forgotten_during_the_wait_stays_forgotten() {
    let kept = workload::records(40, 2, 5);
    let dated = json!({"subject": "gone", "time": "2020-01-01T00:00:00Z", "text": "I live in Graz."});
    let undated = json!({"subject": "gone", "text": "I work at Veltrix."});
    for_each_store(|site| {
        let (site, provider) = prepared(site, &[&kept[..], &[dated.clone(), undated.clone()]].concat());
        let process = waiting(&site);
        site.run(&["forget", "--subject", "gone"]).succeeded();
        provider.end_batch(&[Fate::Answered]);
        assert_eq!(process.wait().succeeded().rows()[0]["erased"], 2);
        assert_eq!(site.rows(BATCHED.split_last().unwrap().1)[0]["erased"], 2);
        oracle::assert_agrees(&site.history(), &kept);
    });
}

#[test]
fn a_refused_batch_stops_the_run_with_the_providers_reason() {
    let (site, provider) = prepared(Site::sqlite(), &workload::records(10, 2, 6));
    let process = waiting(&site);
    provider.books().batches[0] =
        json!({"id": "batch-0", "status": "failed", "errors": {"data": [{"code": "model_not_found"}]}});
    process.wait().failed_saying("model_not_found");
    assert_eq!((provider.books().files.len(), notes(&site).len()), (0, 0));
}

#[test]
fn what_batches_cannot_do_is_refused_at_once() {
    let (site, _provider) = prepared(Site::sqlite(), &workload::records(1, 1, 7));
    site.run_with_input(&["ingest", "-", "--batch-api"], "").failed_saying("save it to a file");
    site.run(&["ingest", FILE, "--batch-api", "--max-tokens", "9"]).failed_saying("cannot be used with");
    site.set("llm.daily_token_budget", "9").run(BATCHED).failed_saying("llm.daily_token_budget");
}
