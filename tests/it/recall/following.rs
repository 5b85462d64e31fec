//! An index in memory follows what other processes commit, and the indexes together stay within their limit.

use beliefd::config::RecallSettings;
use beliefd::recall::Query;
use serde_json::json;

use super::{Reader, moved, note};
use crate::support::story::with;
use crate::support::{RUNTIME, Site, for_each_store_in_a_workspace};

#[test]
fn it_sees_each_commit_and_each_erasure_of_another_process() {
    for_each_store_in_a_workspace(|site| {
        let reader = Reader::of(&site);
        assert!(reader.finds("live").is_empty());
        site.ingest(&[moved("2021", "Porto")]);
        assert_eq!(reader.finds("live")[0], "lives_in: Porto");
        site.ingest(&[moved("2023", "Graz")]);
        assert_eq!(reader.finds("live")[0], "lives_in: Graz");

        site.run(&["forget", "--subject", "u1", "--record", "2023"]).succeeded();
        assert_eq!(reader.finds("live Graz"), ["lives_in: Porto", "I live in Porto."]);
        RUNTIME.block_on(reader.recall.sweep()).unwrap();
        assert!(reader.recall.cached_bytes() > 0);

        site.ingest(&[note("n", "A note.")]);
        site.run(&["forget", "--subject", "u1", "--record", "2021"]).succeeded();
        RUNTIME.block_on(reader.recall.sweep()).unwrap();
        assert_eq!(reader.recall.cached_bytes(), 0, "the text goes though nobody reads the space");
        assert_eq!(reader.finds("note"), ["A note."]);

        site.run(&["forget", "--subject", "u1"]).succeeded();
        assert!(reader.finds("note").is_empty());
        assert_eq!(reader.recall.cached_bytes(), 0);
    });
}

#[test]
fn a_large_space_is_followed_through_its_journal_and_ranks_as_one_read_afresh() {
    for_each_store_in_a_workspace(|site| {
        let notes = |numbers: std::ops::Range<u32>| -> Vec<_> {
            numbers.map(|n| note(&format!("n{n}"), &format!("Parcel p{n} is on shelf s{}.", n % 97))).collect()
        };
        site.ingest(&notes(0..1001));
        let reader = Reader::of(&site);
        // A tail alone, then pages, then both.
        for (from, to) in [(1001, 1002), (1002, 1005), (1005, 1200), (1200, 1203)] {
            let seen = RUNTIME.block_on(reader.recall.ledger().header(&reader.space())).unwrap().unwrap();
            site.ingest(&notes(from..to));
            let now = RUNTIME.block_on(reader.recall.ledger().header(&reader.space())).unwrap().unwrap();
            let changes = RUNTIME.block_on(reader.recall.ledger().changes(&seen, &now)).unwrap();
            assert_eq!(changes.map(|uids| uids.len() as u32), Some(to - from));
            assert_eq!(reader.finds(&format!("p{from}")).len(), 1);
        }
        let all = Query { limit: 20, ..reader.query("s5") };
        assert_eq!(reader.texts(&all).len(), 13);
        assert_eq!(reader.texts(&all), Reader::of(&site).texts(&all));
    });
}

#[test]
fn memory_stays_bounded_however_many_spaces_are_read() {
    let (site, subjects) = (Site::sqlite(), || (0..150).map(|n| format!("s{n}")));
    let text = |subject: &str| format!("The code of {subject}. {}", "Padding. ".repeat(2000));
    site.ingest(&subjects().map(|it| with(note("n", &text(&it)), "subject", &it)).collect::<Vec<_>>());
    let reader = Reader::with(&site, &RecallSettings { cache_megabytes: 1.try_into().unwrap() });
    for subject in subjects().chain(subjects().take(1)) {
        let found = reader.texts(&Query::new(reader.graph.space(Some(&subject)), "code"));
        assert!(found[0].starts_with(&format!("The code of {subject}.")));
        assert!((1..=1 << 20).contains(&reader.recall.cached_bytes()));
    }
}

#[test]
fn a_space_too_large_to_keep_has_its_hits_read_from_the_store() {
    let site = Site::sqlite();
    let padded = |n| {
        let mut record = note(&format!("n{n}"), &format!("Parcel p{n}."));
        record["metadata"] = json!({"padding": "x".repeat(200_000)});
        record
    };
    site.ingest(&(0..140).map(padded).chain([moved("2021", "Porto")]).collect::<Vec<_>>());
    let reader = Reader::of(&site);
    for _ in 0..2 {
        assert_eq!(reader.finds("p7"), ["Parcel p7."]);
        assert_eq!(reader.finds("live"), ["lives_in: Porto", "I live in Porto."]);
        assert!(reader.recall.cached_bytes() < 1 << 20);
    }
    site.ingest(&[moved("2023", "Graz")]);
    assert_eq!(reader.finds("live")[0], "lives_in: Graz");
}
