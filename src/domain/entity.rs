//! What a belief is about, and what it holds.

use serde::{Deserialize, Serialize};
use serde_json::Value;

/// Within a space, two are the same when their types agree and their names fold alike.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Entity {
    /// The type as the ontology spells it, such as `Organization`. `None` is the type `other`.
    pub label: Option<String>,
    pub name: String,
}

/// The value of a claim or a belief.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Object {
    Entity(Entity),
    /// The space's subject, named by one of its aliases.
    Subject,
    Text(String),
    /// Any other JSON, written compactly with sorted fields.
    Json(String),
}

impl Object {
    /// A value that names no entity.
    pub fn plain(value: &Value) -> Self {
        match value {
            Value::String(text) => Self::Text(text.trim().to_owned()),
            other => {
                let mut sorted = other.clone();
                sorted.sort_all_objects();
                Self::Json(sorted.to_string())
            }
        }
    }

    pub fn label(&self) -> Option<&str> {
        match self {
            Self::Entity(entity) => entity.label.as_deref(),
            _ => None,
        }
    }

    pub fn text<'a>(&'a self, subject: &'a str) -> &'a str {
        match self {
            Self::Entity(Entity { name: text, .. }) | Self::Text(text) | Self::Json(text) => text,
            Self::Subject => subject,
        }
    }

    pub fn to_json(&self, subject: &str) -> Value {
        match self {
            Self::Json(json) => serde_json::from_str(json).unwrap_or_else(|_| json.as_str().into()),
            other => other.text(subject).into(),
        }
    }
}
