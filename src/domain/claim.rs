//! What a record says, in the one shape that producers, rules and the model share.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{JsonMap, Moment, Period, is_default};
use crate::text;

/// A claim as it was made. The ontology gives it meaning only when it is resolved.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Claim {
    /// The entity that it is about; with none, the subject.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub about: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub about_type: Option<String>,
    pub key: String,
    /// Null when there is none.
    #[serde(skip_serializing_if = "Value::is_null")]
    pub value: Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value_type: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub op: Op,
    /// Anything that [`Period::parse`] reads.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub from: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub until: Option<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub many: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub kind: Kind,
    #[serde(skip_serializing_if = "JsonMap::is_empty")]
    pub properties: JsonMap,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confidence: Option<f64>,
    /// The field of a database row that it was read from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub field: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Op {
    #[default]
    Assert,
    /// It started at `from`, with no word on later.
    Begin,
    /// It stopped; with no value, every value of the key did.
    End,
    /// It was never so.
    Retract,
}

impl Op {
    pub fn asserts(self) -> bool {
        matches!(self, Self::Assert | Self::Begin)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    #[default]
    Fact,
    Preference,
    Event,
    OpenLoop,
}

impl Kind {
    pub fn name(self) -> &'static str {
        match self {
            Self::Fact => "fact",
            Self::Preference => "preference",
            Self::Event => "event",
            Self::OpenLoop => "open_loop",
        }
    }
}

impl Claim {
    pub fn new(key: &str, value: impl Into<Value>) -> Self {
        Self { key: key.to_owned(), value: value.into(), ..Self::default() }
    }

    /// Reads a claim as a producer or a model writes it. A null or blank field counts as left out, and a
    /// field that claims do not have is an error. The message names the field and never quotes a value.
    pub fn from_json(json: Value, said: Moment) -> Result<Self, String> {
        let Value::Object(fields) = json else { return Err("a claim must be an object".into()) };
        let mut claim = Self::default();
        for (name, value) in fields {
            if !value.is_null() && value.as_str().is_none_or(|text| !text.trim().is_empty()) {
                claim
                    .set(&name.to_ascii_lowercase(), value, said)
                    .map_err(|problem| format!("`{}` {problem}", text::shorten(&name, 40)))?;
            }
        }
        if text::words(&claim.key).next().is_none() {
            return Err("`key` is missing, or has no letter or digit".into());
        }
        // A row's field that turned null is a claim with no value.
        if claim.op.asserts() && claim.value.is_null() && claim.field.is_none() {
            return Err("`value` is missing; to say that something stopped, use \"op\": \"end\"".into());
        }
        Ok(claim)
    }

    fn set(&mut self, name: &str, value: Value, said: Moment) -> Result<(), String> {
        let date = |value| {
            let text = scalar(value)?;
            Period::parse(&text, said).map(|_| Some(text)).map_err(|error| error.to_string())
        };
        match name {
            "about" => self.about = Some(scalar(value)?),
            "about_type" => self.about_type = Some(scalar(value)?),
            "key" => self.key = scalar(value)?,
            "value" => self.value = value,
            "value_type" => self.value_type = Some(scalar(value)?),
            "field" => self.field = Some(scalar(value)?),
            "from" => self.from = date(value)?,
            "until" => self.until = date(value)?,
            "op" => self.op = word(value).ok_or("must be assert, begin, end or retract")?,
            "kind" => self.kind = word(value).ok_or("must be fact, preference, event or open_loop")?,
            "many" => self.many = scalar(value)?.to_lowercase().parse().map_err(|_| "must be true or false")?,
            "confidence" => {
                let number = scalar(value)?.parse().ok().filter(|number| (0.0..=1.0).contains(number));
                self.confidence = Some(number.ok_or("must be a number from 0 to 1")?);
            }
            "properties" => match value {
                Value::Object(properties) => self.properties = properties,
                _ => return Err("must be an object".into()),
            },
            _ => return Err("is not a field of a claim".into()),
        }
        Ok(())
    }
}

fn scalar(value: Value) -> Result<String, String> {
    match value {
        Value::String(text) => Ok(text),
        Value::Array(_) | Value::Object(_) => Err("must not be a list or an object".into()),
        other => Ok(other.to_string()),
    }
}

fn word<T: serde::de::DeserializeOwned>(value: Value) -> Option<T> {
    serde_json::from_value(text::key(value.as_str()?).into()).ok()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::domain::Time;

    fn read(json: Value) -> Result<Claim, String> {
        Claim::from_json(json, Time::default().into())
    }

    #[test]
    fn nulls_and_other_spellings_are_accepted() {
        let claim = read(json!({"key": "role", "value": "chef", "op": "Begin", "from": 2019, "about": null}));
        assert_eq!(claim, Ok(Claim { op: Op::Begin, from: Some("2019".into()), ..Claim::new("role", "chef") }));
    }

    #[test]
    fn an_error_names_the_field() {
        assert!(read(json!({"txt": "likes tea"})).unwrap_err().starts_with("`txt` is not a field"));
        assert!(read(json!({"key": "likes"})).unwrap_err().starts_with("`value` is missing"));
        assert!(read(json!({"key": "a", "value": 1, "until": "x"})).unwrap_err().starts_with("`until` is not a date"));
    }
}
