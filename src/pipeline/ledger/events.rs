//! Changes of beliefs as other services see them. The JSON is a public contract.

use serde::Serialize;
use serde_json::Value;

use super::slots::difference;
use crate::domain::{Belief, Digest, Kind, RecordIds, Space, Time};
use crate::sinks::{self, BeliefChanges, Result};

pub enum Event {
    Added(Belief),
    /// A belief that keeps its id.
    Changed(Belief),
    Removed(Belief),
    Erased(Erased),
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Erased {
    Subject,
    Records,
}

#[derive(Serialize)]
struct Envelope<'a> {
    id: String,
    r#type: &'static str,
    #[serde(flatten)]
    space: &'a Space,
    sequence: u64,
    time: Time,
    #[serde(skip_serializing_if = "Option::is_none")]
    belief: Option<Shown<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    scope: Option<Erased>,
}

#[derive(Serialize)]
struct Shown<'a> {
    id: Digest,
    about: Option<&'a str>,
    key: &'a str,
    value: Value,
    kind: Kind,
    from: Time,
    until: Option<Time>,
    replaced_by: Option<Value>,
    records: &'a RecordIds,
}

impl Event {
    /// What goes comes before what takes its place.
    pub fn all_of(changes: &BeliefChanges) -> Vec<Self> {
        // A store replaces what is both removed and added, as every belief is under a new ontology.
        let mut net = difference(changes.removed.clone(), changes.added.clone());
        net.updated.extend_from_slice(&changes.updated);
        let in_order = |mut beliefs: Vec<Belief>, event: fn(Belief) -> Self| {
            beliefs.sort_by_key(|belief| (belief.from, belief.id));
            beliefs.into_iter().map(event)
        };
        let gone = in_order(net.removed, Self::Removed).chain(in_order(net.updated, Self::Changed));
        gone.chain(in_order(net.added, Self::Added)).collect()
    }

    pub fn to_json(&self, space: &Space, sequence: u64, time: Time) -> Result<String> {
        let (r#type, belief, scope) = match self {
            Self::Added(belief) => ("added", Some(belief), None),
            Self::Changed(belief) if belief.replaced_by.is_some() => ("replaced", Some(belief), None),
            Self::Changed(belief) if belief.until.is_some() => ("ended", Some(belief), None),
            Self::Changed(belief) => ("updated", Some(belief), None),
            Self::Removed(belief) => ("removed", Some(belief), None),
            Self::Erased(scope) => ("erased", None, Some(*scope)),
        };
        let subject = space.subject.as_deref().unwrap_or_default();
        let belief = belief.map(|belief| Shown {
            id: belief.id,
            about: belief.about.as_ref().map(|about| about.name.as_str()),
            key: &belief.key,
            value: belief.value.to_json(subject),
            kind: belief.kind,
            from: belief.from,
            until: belief.until,
            replaced_by: belief.replaced_by.as_ref().map(|rival| rival.value.to_json(subject)),
            records: &belief.records,
        });
        let id = format!("{}-{sequence}", space.id());
        sinks::to_json(&Envelope { id, r#type, space, sequence, time, belief, scope })
    }
}
