//! The portable summary of a subject, in SozoGraph's JSON format.
//!
//! SozoGraph refuses an unknown field inside an item, so anything of ours goes under `meta`.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use super::{JsonMap, Moment, Time};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Passport {
    pub version: String,
    pub updated_at: Ts,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub user_key: Option<String>,
    pub facts: Vec<Fact>,
    pub prefs: Vec<Fact>,
    pub entities: Vec<NamedEntity>,
    pub open_loops: Vec<OpenLoop>,
    pub contradictions: Vec<Contradiction>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub episodes: Vec<Episode>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub observations: Vec<Observation>,
    pub sources: Vec<Source>,
    #[serde(skip_serializing_if = "JsonMap::is_empty")]
    pub meta: JsonMap,
}

impl Passport {
    pub const VERSION: &str = "2.1";
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fact {
    pub key: String,
    pub value: Value,
    #[serde(default)]
    pub ts: Ts,
    #[serde(default = "default_confidence")]
    pub confidence: f64,
    pub source: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NamedEntity {
    pub name: String,
    #[serde(rename = "type", default = "other")]
    pub kind: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub aliases: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OpenLoop {
    pub item: String,
    #[serde(default)]
    pub ts: Ts,
    pub source: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Contradiction {
    pub key: String,
    pub old: Value,
    pub new: Value,
    pub ts_old: Ts,
    pub ts_new: Ts,
    pub source_old: String,
    pub source_new: String,
}

/// Only SozoGraph's own passports have these.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Episode {
    pub id: String,
    #[serde(default)]
    pub ts: Ts,
    pub summary: String,
    #[serde(default = "default_salience")]
    pub salience: f64,
    pub source: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Observation {
    pub text: String,
    #[serde(default)]
    pub ts: Ts,
    pub source: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub when: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Source {
    pub id: String,
    #[serde(default)]
    pub kind: super::SourceKind,
    #[serde(default)]
    pub ts: Ts,
}

fn default_confidence() -> f64 {
    0.7
}

fn default_salience() -> f64 {
    0.5
}

fn other() -> String {
    "other".into()
}

/// A time as Python writes it. One that a file leaves out is now.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ts(pub Time);

impl Default for Ts {
    fn default() -> Self {
        Self(Time::now())
    }
}

impl fmt::Display for Ts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let utc = Moment::from(self.0).local();
        if utc.subsec_nanosecond() == 0 { write!(f, "{utc}+00:00") } else { write!(f, "{utc:.6}+00:00") }
    }
}

impl Serialize for Ts {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Ts {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        match Value::deserialize(deserializer)? {
            Value::Number(number) => Moment::from_epoch(number.as_f64().unwrap_or(f64::NAN)),
            other => other.as_str().unwrap_or_default().parse(),
        }
        .map(|moment| Self(moment.time))
        .map_err(|error| serde::de::Error::custom(format_args!("a time {error}")))
    }
}
