//! The registry of runs.

use beliefd::domain::{Graph, Time};
use beliefd::ontology::Ontology;
use beliefd::pipeline::ledger::{KEPT_RUNS, Ledger, RunNote, run_id};

use super::{ask, said};
use crate::support::{Site, for_each_store_in_a_workspace, library};

#[test]
fn runs_are_listed_until_a_space_that_they_read_is_forgotten() {
    for_each_store_in_a_workspace(|site| {
        site.ingest(&[said("a", "u1", ["Ines", "lives_in", "Graz"]), said("b", "u2", ["Omar", "lives_in", "Linz"])]);
        let first = ask(&site, "Where does Ines live?", &[]);
        site.run(&["ask", "Where does Omar live?", "--subject", "u2"]).succeeded();
        let values = || Vec::from_iter(site.rows(&["runs"]).iter().map(|run| run["finding"]["values"][0].clone()));
        assert_eq!(values(), ["Linz", "Graz"]);
        assert_eq!(site.rows(&["runs", first["run_id"].as_str().unwrap()])[0]["question"], "Where does Ines live?");

        site.run(&["forget", "--subject", "u1", "--record", "a"]).succeeded();
        assert_eq!(values(), ["Linz"]);
        site.run(&["runs", first["run_id"].as_str().unwrap()]).failed_saying("no run");
        site.run(&["forget", "--shared"]).succeeded();
        assert!(values().is_empty());
    });
}

#[test]
fn the_registry_is_bounded_and_takes_no_run_that_was_under_way_at_an_erasure() {
    let (site, space) = (Site::sqlite(), Graph::default().space(Some("u1")));
    let note = |run: usize| {
        let began = Time::now();
        RunNote { id: run_id(began), began, spaces: vec![space.id()], run }
    };
    library::runtime().block_on(async {
        let ledger = Ledger::new(library::open(&site).await, Ontology::builtin());
        let kept = async |workspace| ledger.runs::<usize>(workspace, 10 * KEPT_RUNS).await.unwrap();
        for batch in 0..8 {
            ledger.keep_runs("default", &Vec::from_iter((batch * 400..(batch + 1) * 400).map(note))).await.unwrap();
        }
        let runs = kept("default").await;
        assert!(runs.len() <= KEPT_RUNS * 3 / 2 && runs[..KEPT_RUNS] == Vec::from_iter((2200..3200).rev()));
        assert!(kept("other").await.is_empty());

        let under_way = note(1);
        ledger.forget(&space, None).await.unwrap();
        ledger.keep_runs("default", &[under_way, note(2)]).await.unwrap();
        assert_eq!(kept("default").await, [2]);
    });
}
