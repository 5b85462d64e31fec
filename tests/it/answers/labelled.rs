//! The model-labelled questions of `evals/questions`, with no model.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use beliefd::answer::{Answer, Answerer, Request};
use beliefd::config::Settings;
use beliefd::domain::Graph;
use beliefd::extract::Extractor;
use beliefd::ontology::Ontology;
use beliefd::pipeline::ledger::Ledger;
use beliefd::recall::Recall;
use serde::Deserialize;

use crate::support::{Site, for_each_store, library};

#[derive(Deserialize)]
struct Case {
    question: String,
    subject: Option<String>,
    values: BTreeSet<String>,
    records: Vec<String>,
}

impl Case {
    fn is_met_by(&self, answer: &Answer) -> bool {
        self.values == answer.best().values.iter().cloned().collect()
            && self.records.iter().all(|id| answer.records.contains(id))
            && self.values.is_empty() == answer.answer.is_none()
    }
}

#[derive(Debug, Default)]
struct Score {
    asked: usize,
    right: usize,
    /// Answered, and not as labelled.
    wrong: usize,
}

/// Each set is a graph of its own.
fn score(site: &Site, sets: &[&str], repair_budget: usize) -> Score {
    let folder = |set: &str| Path::new(env!("CARGO_MANIFEST_DIR")).join("evals/questions").join(set);
    library::runtime().block_on(async {
        let (settings, ledger) = (Settings::default(), Ledger::new(library::open(site).await, Ontology::builtin()));
        let recall = Arc::new(Recall::new(Arc::new(ledger), &settings.recall));
        let answerer = Answerer::new(recall, Arc::new(Extractor::new(&settings, Arc::default()).unwrap()));
        let mut score = Score::default();
        for set in sets {
            for line in std::fs::read_to_string(folder(set).join("questions.jsonl")).unwrap().lines() {
                let case: Case = serde_json::from_str(line).unwrap();
                let space = Graph::new("default", set).space(case.subject.as_deref());
                let request = Request { repair_budget, ..Request::new(space, &case.question) };
                let answer = answerer.ask_unrecorded(&request).await.unwrap();
                score.asked += 1;
                if case.is_met_by(&answer) {
                    score.right += 1;
                } else {
                    score.wrong += usize::from(answer.answer.is_some());
                    eprintln!("{} wants {:?}: {} {:?}", case.question, case.values, answer.response, answer.records);
                }
            }
        }
        eprintln!("{sets:?} with {repair_budget} repairs: {score:?}");
        score
    })
}

fn ingest(site: &Site, set: &str) {
    let folder = format!("{}/evals/questions/{set}", env!("CARGO_MANIFEST_DIR"));
    let (ontology, records) = (format!("{folder}/ontology.yaml"), format!("{folder}/records.jsonl"));
    let named: &[&str] = if Path::new(&ontology).exists() { &["--ontology", &ontology] } else { &[] };
    site.run(&[&["ingest", &records, "--shared", "--graph", set], named].concat()).succeeded();
}

#[test]
fn at_least_ninety_of_the_hundred_are_right_and_none_is_invented() {
    let sets = ["personal", "company", "freight"];
    for_each_store(|site| {
        sets.iter().for_each(|set| ingest(&site, set));
        // Relaxing must not invent either. That does not depend on the store.
        for repairs in 0..=usize::from(site.label_prefix.is_none()) {
            let score = score(&site, &sets, repairs);
            assert!(score.asked == 100 && score.right >= 90 && score.wrong == 0, "{score:?}");
        }
    });
}

#[test]
fn so_are_most_of_the_forty_that_were_written_after_the_code() {
    let site = Site::sqlite();
    ingest(&site, "museum");
    let score = score(&site, &["museum"], 0);
    assert!(score.asked == 40 && score.right >= 36 && score.wrong == 0, "{score:?}");
}

/// Two of the campus's questions get an answer that the beliefs bear out, though not the labelled one.
#[test]
fn ontologies_with_no_aliases_are_read_by_their_names() {
    let site = Site::sqlite();
    for (set, least_right, most_wrong) in
        [("hospital", 60, 0), ("campus", 37, 2), ("lettings", 27, 0), ("windfarm", 27, 0)]
    {
        ingest(&site, set);
        let score = score(&site, &[set], 0);
        assert!(score.right >= least_right && score.wrong <= most_wrong, "{set}: {score:?}");
    }
}
