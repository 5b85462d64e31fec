//! A proposed version of a graph's ontology, on its way from draft to approved to deprecated.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Candidates;
use crate::domain::{Digest, Graph, JsonMap, Time};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Artifact {
    #[serde(flatten)]
    pub summary: Summary,
    #[serde(flatten)]
    pub content: Content,
}

/// All but the content, which may be large.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Summary {
    pub id: Digest,
    #[serde(flatten)]
    pub graph: Graph,
    pub name: String,
    pub created_at: Time,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub approval: Option<Decision>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deprecation: Option<Decision>,
}

/// It never changes.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Content {
    /// Whatever its author wants to say of where it came from.
    #[serde(default)]
    pub source_summary: JsonMap,
    #[serde(flatten)]
    pub candidates: Candidates,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Decision {
    pub at: Time,
    pub by: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
#[schemars(rename = "ArtifactStatus")]
pub enum Status {
    Draft,
    Approved,
    Deprecated,
}

impl Status {
    pub fn name(self) -> &'static str {
        match self {
            Self::Draft => "draft",
            Self::Approved => "approved",
            Self::Deprecated => "deprecated",
        }
    }
}

impl Summary {
    pub fn status(&self) -> Status {
        match (&self.approval, &self.deprecation) {
            (_, Some(_)) => Status::Deprecated,
            (Some(_), None) => Status::Approved,
            (None, None) => Status::Draft,
        }
    }

    pub fn approved_at(&self) -> Option<Time> {
        self.approval.as_ref().map(|approval| approval.at)
    }
}

impl Artifact {
    pub fn draft(graph: Graph, name: Option<&str>, content: Content) -> Self {
        let id = Digest::random();
        let name = name.filter(|name| !name.trim().is_empty()).map_or_else(|| id.to_string(), str::to_owned);
        let summary = Summary { id, graph, name, created_at: Time::now(), approval: None, deprecation: None };
        Self { summary, content }
    }
}
