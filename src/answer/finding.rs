//! What is answered, and what it stands on.

use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Mode, OntologyContextMismatch};
use crate::domain::Time;
use crate::recall::Memory;

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Answer {
    /// `None` when there is nothing to stand on.
    pub answer: Option<String>,
    /// For a person, in the style that was asked for. With no answer, it says why.
    pub response: String,
    /// The ids of the records behind the answer.
    pub records: Vec<String>,
    pub mode: Mode,
    /// One for each graph that could be read, the best first. Never empty.
    pub findings: Vec<Finding>,
    /// Only a debate goes on without a graph.
    pub unavailable: Vec<Unavailable>,
    /// Only in a debate.
    pub comparison: Option<Comparison>,
    /// What chat or react recalled, the best first.
    pub memories: Vec<Recalled>,
    pub trace: Vec<Step>,
    pub worded_by_model: bool,
    pub ontology_context_mismatch: OntologyContextMismatch,
    pub run_id: String,
    pub time: Time,
    pub milliseconds: f64,
}

impl Answer {
    pub fn best(&self) -> &Finding {
        &self.findings[0]
    }
}

/// What one graph's beliefs say.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    pub graph: Arc<str>,
    pub status: Status,
    pub reason: Reason,
    /// Names or plain values, a count, a date, `yes` or `no`, or for a summary a sentence for each belief.
    pub values: Vec<String>,
    /// False if a limit was met, so that there may be more values.
    pub complete: bool,
    /// The lowest among its beliefs; 0 with none.
    pub confidence: f64,
    pub intent: Intent,
    /// Each slot of the intent with what fills it. One with nothing is missing.
    pub slots: IndexMap<String, Vec<String>>,
    /// The entities that the question names; with [`Reason::AmbiguousEntity`], those that it may mean.
    pub entities: Vec<EntityMatch>,
    pub plan: Vec<Hop>,
    pub triples: Vec<Triple>,
    /// Words of the question that nothing accounts for.
    pub unmatched: Vec<String>,
    pub attempts: Vec<Attempt>,
}

impl Finding {
    pub fn answer(&self) -> Option<String> {
        let separator =
            if self.values.iter().any(|value| value.contains(' ') && value.contains(',')) { "; " } else { ", " };
        (!self.values.is_empty()).then(|| self.values.join(separator))
    }

    pub fn records(&self) -> Vec<String> {
        distinct(self.triples.iter().flat_map(|triple| &triple.records))
    }

    pub fn grounded_slots(&self) -> Vec<String> {
        distinct(self.slots.iter().filter(|(_, fills)| !fills.is_empty()).map(|(name, _)| name))
    }

    pub fn missing_slots(&self) -> Vec<String> {
        distinct(self.slots.iter().filter(|(_, fills)| fills.is_empty()).map(|(name, _)| name))
    }

    /// The share of its slots that are filled.
    pub fn coverage(&self) -> f64 {
        self.grounded_slots().len() as f64 / self.slots.len().max(1) as f64
    }

    /// The keys of its triples.
    pub fn relations(&self) -> Vec<String> {
        distinct(self.triples.iter().map(|triple| &triple.relation))
    }
}

pub(super) fn distinct<'a>(items: impl IntoIterator<Item = &'a String>) -> Vec<String> {
    items.into_iter().collect::<IndexSet<_>>().into_iter().cloned().collect()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Supported,
    /// There are values, but a word in `unmatched` could not be checked against them.
    Partial,
    Unsupported,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "AnswerReason")]
pub enum Reason {
    Sufficient,
    PartialSlotFill,
    NoEntityMatch,
    AmbiguousEntity,
    MissingRelationPath,
    /// A plan was valid, and found nothing.
    EmptyResult,
    /// The model's plan did not fit the ontology or the question.
    ValidationFailed,
    ModelUnavailable,
}

/// The kinds of question that SEOCHO's clients tell apart. It names the slots, and has no say in the plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Intent {
    RelationshipLookup,
    ResponsibilityLookup,
    EngineeringTradeoffLookup,
    ExplanationLookup,
    EntitySummary,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct EntityMatch {
    /// As the question has it.
    pub phrase: String,
    pub name: String,
    pub labels: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Hop {
    pub key: String,
    /// From a belief's value to what it is about.
    pub backward: bool,
}

/// A belief as evidence.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Triple {
    pub source: String,
    pub source_label: Option<String>,
    pub relation: String,
    pub target: String,
    pub target_label: Option<String>,
    pub properties: Option<Value>,
    pub from: Time,
    pub until: Option<Time>,
    pub confidence: f64,
    /// The latest first.
    pub records: Vec<String>,
    /// Whether it is of the graph's shared space.
    pub shared: bool,
}

impl Triple {
    pub fn sentence(&self) -> String {
        format!("{} {} {}", self.source, self.relation, self.target)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Attempt {
    pub strategy: Strategy,
    pub status: Status,
    pub reason: Reason,
    /// Why a model's plan was of no use.
    pub note: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Strategy {
    Strict,
    OntologyRelaxed,
    ModelPlan,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Unavailable {
    pub graph: Arc<str>,
    pub reason: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, JsonSchema)]
pub struct Comparison {
    /// The values that every graph with an answer gives, if there are two or more such graphs.
    pub agreed: Vec<String>,
    /// Each other value, with the graphs that give it.
    pub differing: IndexMap<String, Vec<Arc<str>>>,
    /// The graphs with no answer.
    pub silent: Vec<Arc<str>>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
#[schemars(rename = "RecalledMemory")]
pub struct Recalled {
    pub graph: Arc<str>,
    #[serde(flatten)]
    pub memory: Memory,
}

/// One thing that was done on the way to an answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Step {
    /// `plan`, `recall`, `lookup`, `model` or `limit`.
    pub action: String,
    pub input: String,
    pub result: String,
}

impl Step {
    const CHARS: usize = 200;

    pub(super) fn new(action: &str, input: &str, result: &str) -> Self {
        let short = |text| crate::text::shorten(text, Self::CHARS);
        Self { action: action.to_owned(), input: short(input), result: short(result) }
    }
}
