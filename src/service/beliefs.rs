//! What is believed, as sorted rows.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;
use serde_json::Value;

use crate::domain::{Belief, Space, Time};
use crate::pipeline::ledger::Ledger;
use crate::sinks::Result;

#[derive(Clone, Copy, Default)]
pub struct BeliefsQuery {
    /// With none, every belief over all time.
    pub at: Option<Time>,
    /// Use only the records that were stored by this time.
    pub known_at: Option<Time>,
}

#[derive(Serialize, JsonSchema)]
pub struct BeliefRow {
    /// Null in the shared space.
    pub subject: Option<Arc<str>>,
    /// Null for the subject itself.
    pub about: Option<String>,
    pub key: String,
    pub value: Value,
    pub from: Time,
    pub until: Option<Time>,
    /// The ids of the first record behind it and of the latest others.
    pub records: Vec<String>,
    #[serde(skip)]
    pub belief: Belief,
}

impl BeliefRow {
    pub fn new(space: &Space, belief: Belief) -> Self {
        Self {
            subject: space.subject.clone(),
            about: belief.about.as_ref().map(|about| about.name.clone()),
            key: belief.key.clone(),
            value: belief.value.to_json(space.subject.as_deref().unwrap_or_default()),
            from: belief.from,
            until: belief.until,
            records: belief.records.iter().map(String::from).collect(),
            belief,
        }
    }
}

/// The beliefs of each space, by entity, key and start.
pub async fn beliefs(ledger: &Ledger, spaces: &[Space], query: BeliefsQuery) -> Result<Vec<Vec<Belief>>> {
    let mut found = ledger.beliefs(spaces, query.known_at).await?;
    for beliefs in &mut found {
        beliefs.retain(|belief| query.at.is_none_or(|at| belief.holds_at(at)));
        beliefs.sort_by(|a, b| place(a).cmp(&place(b)));
    }
    Ok(found)
}

fn place(belief: &Belief) -> impl Ord {
    (belief.about.as_ref().map(|about| &about.name), &belief.key, belief.from, belief.value.text(""), belief.id)
}
