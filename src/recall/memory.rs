//! What recall is asked, and what it answers.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Serialize, Serializer};
use serde_json::{Value, json};

use crate::domain::{Belief, Content, JsonMap, Object, Space, StoredRecord, Time};

/// A greater limit counts as this one.
pub const MOST_MEMORIES: usize = 1000;

#[derive(Clone, Debug)]
pub struct Query {
    pub space: Space,
    pub text: String,
    pub limit: usize,
    /// Gives the beliefs that held at this time, and only the records that had been said by then.
    pub as_of: Option<Time>,
    /// Whether the graph's shared space is read beside a subject's.
    pub shared: bool,
    pub filter: Filter,
}

impl Query {
    pub const DEFAULT_LIMIT: usize = 10;

    pub fn new(space: Space, text: &str) -> Self {
        let (text, limit) = (text.to_owned(), Self::DEFAULT_LIMIT);
        Self { space, text, limit, as_of: None, shared: true, filter: Filter::default() }
    }

    pub(super) fn spaces(&self) -> Vec<Space> {
        let shared = (self.shared && self.space.subject.is_some()).then(|| self.space.graph().space(None));
        std::iter::once(self.space.clone()).chain(shared).collect()
    }
}

/// Which records may be hits, in every space that is read. Beliefs are made of those records alone.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Filter {
    /// `Some(None)` admits only records that have no session.
    pub session: Option<Option<String>>,
    /// Fields of `metadata` that must have these values. Null also stands for an absent field.
    pub metadata: Vec<(String, Value)>,
}

impl Filter {
    pub fn admits_all(&self) -> bool {
        *self == Self::default()
    }

    pub fn admits(&self, content: &Content) -> bool {
        let agrees = |(name, value): &(String, Value)| content.metadata.get(name).unwrap_or(&Value::Null) == value;
        self.session.as_ref().is_none_or(|session| *session == content.session) && self.metadata.iter().all(agrees)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum MemoryKind {
    Record,
    Belief,
    Event,
}

#[derive(Clone, Debug)]
pub enum Source {
    Record(Arc<StoredRecord>),
    Belief(Arc<Belief>),
}

impl Source {
    fn is_record(&self) -> bool {
        matches!(self, Self::Record(_))
    }
}

/// Enough to ask `why` of a belief.
impl Serialize for Source {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let Self::Belief(belief) = self else { return serializer.serialize_none() };
        let about = belief.about.as_ref().map(|about| &about.name);
        let value = (belief.value != Object::Subject).then(|| belief.value.to_json(""));
        json!({"about": about, "key": belief.key, "value": value}).serialize(serializer)
    }
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct Memory {
    pub kind: MemoryKind,
    /// A record's words, or the best passage of them. If it is superseded or misdated, this starts by saying so.
    pub text: String,
    /// From 0 to 1. It compares only within one answer.
    pub score: f64,
    /// The record's id, or the ids of the latest records behind the belief.
    pub records: Vec<String>,
    /// When it was said, or for a belief since when it holds.
    pub time: Time,
    /// Whether the record asserts something that is no longer believed. A belief is found only while it holds.
    pub superseded: bool,
    /// Whether the record failed for being dated ahead of the clock, so that nothing of it is believed.
    #[serde(default, skip_serializing_if = "crate::domain::is_default")]
    pub misdated: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub speaker: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub session: Option<String>,
    /// Whether it is of the graph's shared space.
    pub shared: bool,
    /// Which signals found it.
    pub reasons: Vec<&'static str>,
    /// The entities of its claims that the query names.
    pub entities: Vec<String>,
    /// For a belief or an event: its `about`, `key` and `value`. Null stands for the subject.
    #[serde(rename = "belief", skip_serializing_if = "Source::is_record")]
    #[schemars(with = "Option<JsonMap>")]
    pub source: Source,
}

impl Memory {
    /// With its day and its speaker, for a prompt.
    pub fn line(&self) -> String {
        match &self.source {
            Source::Record(stored) => {
                let speaker = self.speaker.as_ref().map(|name| format!("{name}: ")).unwrap_or_default();
                format!("[{}] {speaker}{}", stored.record.time.local().date(), self.text)
            }
            Source::Belief(_) => self.text.clone(),
        }
    }
}
