//! A value with a maximal interval, and the records behind it.

use serde::{Deserialize, Serialize};

use super::{Digest, Entity, Kind, Object, RecordIds, SourceKind, Time};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Belief {
    /// Unique in its space. It covers `about`, `key`, `value` and `from`, so those never change in place.
    pub id: Digest,
    /// With none, the subject.
    pub about: Option<Entity>,
    pub key: String,
    pub value: Object,
    pub from: Time,
    pub until: Option<Time>,
    pub kind: Kind,
    pub many: bool,
    /// Whether the ontology declares the key.
    pub declared: bool,
    /// An event's date, on the speaker's calendar.
    pub day: Option<String>,
    /// The first record behind it and the latest others.
    pub records: RecordIds,
    pub last_mention: Mention,
    /// Of the highest-ranked assertion.
    pub confidence: f64,
    /// Of the highest-ranked assertion, as a JSON object.
    pub properties: Option<String>,
    /// The rival that took over at `until`. That makes the two a contradiction.
    pub replaced_by: Option<Replacement>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Mention {
    pub time: Time,
    pub record: String,
    pub source: SourceKind,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Replacement {
    pub key: String,
    pub value: Object,
    pub record: String,
}

impl Belief {
    pub fn holds_at(&self, time: Time) -> bool {
        self.from <= time && !self.ended_by(time)
    }

    pub fn ended_by(&self, time: Time) -> bool {
        self.until.is_some_and(|until| until <= time)
    }
}
