//! Where a stored thing belongs.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Digest, Hasher};

/// A graph in a workspace. It has one governing ontology.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Graph {
    pub workspace: Arc<str>,
    pub graph: Arc<str>,
}

impl Graph {
    pub const DEFAULT_NAME: &str = "default";

    pub fn new(workspace: &str, graph: &str) -> Self {
        Self { workspace: workspace.into(), graph: graph.into() }
    }

    pub fn id(&self) -> Digest {
        Hasher::new("graph").text(&self.workspace).text(&self.graph).finish()
    }

    /// The space of a subject, or with `None` the graph's shared space.
    pub fn space(&self, subject: Option<&str>) -> Space {
        Space { workspace: self.workspace.clone(), graph: self.graph.clone(), subject: subject.map(Arc::from) }
    }
}

impl Default for Graph {
    fn default() -> Self {
        Self::new(Self::DEFAULT_NAME, Self::DEFAULT_NAME)
    }
}

impl fmt::Display for Graph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.workspace, self.graph)
    }
}

/// The unit of locking and of erasure. With no subject, it is its graph's shared space.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Space {
    pub workspace: Arc<str>,
    pub graph: Arc<str>,
    pub subject: Option<Arc<str>>,
}

impl Space {
    pub fn id(&self) -> Digest {
        Hasher::new("space").text(&self.workspace).text(&self.graph).optional(self.subject.as_deref()).finish()
    }

    pub fn graph(&self) -> Graph {
        Graph { workspace: self.workspace.clone(), graph: self.graph.clone() }
    }
}
