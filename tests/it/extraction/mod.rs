//! The extractor against a scripted model.

mod failures;
mod reading;
mod whole_runs;

use std::sync::Arc;

use beliefd::config::Settings;
use beliefd::domain::{Hints, Reading, Record};
use beliefd::extract::{Extractor, Plan};
use beliefd::metrics::Health;
use beliefd::ontology::Ontology;
use serde_json::{Value, json};

use crate::support::{Model, PATIENCE};

/// An extractor and the model that it calls.
struct Bench {
    model: Model,
    extractor: Extractor,
    health: Arc<Health>,
}

impl Bench {
    fn new(model: Model) -> Self {
        Self::with(model, "")
    }

    /// `settings` continues the `[llm]` table.
    fn with(model: Model, settings: &str) -> Self {
        let toml = format!("[llm]\nbase_url = '{}'\nmodel = 'm'\n{settings}", model.base_url);
        let health = Arc::new(Health::default());
        let extractor = Extractor::new(&Settings::parse(&toml, []).unwrap(), health.clone()).unwrap();
        Self { model, extractor, health }
    }

    async fn read(&self, records: &[Record]) -> Vec<Reading> {
        self.read_hinted(records, &Hints::default()).await
    }

    async fn read_hinted(&self, records: &[Record], hints: &Hints) -> Vec<Reading> {
        let (pack, ontology) = (records.iter().collect::<Vec<_>>(), Ontology::builtin());
        tokio::time::timeout(PATIENCE, self.extractor.read(&pack, hints, &ontology)).await.unwrap()
    }

    /// The reading of a record that needs no model.
    fn done(&self, record: &Record) -> Reading {
        match self.extractor.plan(record, &Ontology::builtin()) {
            Plan::Done(reading) => reading,
            Plan::Model { .. } => panic!("{:?} would be sent to the model", record.content),
        }
    }

    /// The user message of a call.
    fn message(&self, call: usize) -> String {
        let request = &self.model.requests()[call];
        request.body["messages"].as_array().unwrap().last().unwrap()["content"].as_str().unwrap().to_owned()
    }
}

/// A record of the subject `u1`, with these fields as `export` writes them.
fn record(fields: Value) -> Record {
    let mut record = json!({
        "id": "r", "workspace": "default", "graph": "default", "subject": "u1",
        "time": "2026-04-22T22:30:00-04:00", "seq": 0, "uid": "0".repeat(24),
    });
    record.as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    serde_json::from_value(record).unwrap()
}

fn said(text: &str) -> Record {
    record(json!({"text": text}))
}

fn claims(reading: &Reading) -> Value {
    assert_eq!(reading.failure, None);
    serde_json::to_value(&reading.claims).unwrap()
}

fn lives_in(city: &str) -> Value {
    json!([{"key": "lives_in", "value": city}])
}
