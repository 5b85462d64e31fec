//! What a caller tells the model about the records of one call.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Digest, Entity, Hasher};

/// It is stored with each reading that it governs, and shown beside no other record.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Guidance {
    /// An ontology in the YAML dialect, whose keys and types are offered beside the graph's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ontology: Option<Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub instructions: Vec<String>,
    /// Names that the records may refer to without spelling them out.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub entities: Vec<Entity>,
}

impl Guidance {
    /// Equal for equal guidance in one space.
    pub fn id_in(&self, space: Digest) -> Digest {
        Hasher::new("guidance").digest(space).json(&serde_json::to_value(self).unwrap_or_default()).finish()
    }
}
