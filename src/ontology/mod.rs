//! Ontologies: which keys and types exist, and what a claim means under them.

pub mod artifact;
mod candidates;
mod check;
mod descriptor;
mod diff;
mod export;
mod interpret;
mod keys;
mod merge;
mod names;
mod overlay;
mod parse;
mod schema;
mod shacl;
#[cfg(test)]
mod tests;
mod usage;
mod values;

use std::collections::HashSet;
use std::path::Path;
use std::sync::{Arc, LazyLock};

use serde_json::Value;

pub use self::candidates::{Candidates, OntologyCandidate, ShaclCandidate, VocabularyCandidate};
pub use self::check::{Report, Stats, check};
pub use self::descriptor::Descriptor;
pub use self::diff::{Bump, Changes, Diff, MetadataChanges, TypeChanges, diff};
pub use self::export::{Format, export};
pub use self::interpret::{Meaning, Rejection};
use self::keys::Keys;
pub use self::keys::{Key, Phrase, Range};
pub use self::merge::{Strategy, merge};
use self::names::Names;
pub use self::overlay::Overlaid;
use self::parse::Dialect;
use self::schema::Schema;
pub use self::values::Breach;
use crate::config::Validation;
use crate::domain::{Hasher, Stamp};

/// An ontology that has passed its check.
#[derive(Debug)]
pub struct Ontology {
    schema: Schema,
    stamp: Stamp,
    keys: Keys,
    labels: Names,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{origin}: {problem}")]
pub struct OntologyError {
    origin: String,
    problem: String,
}

impl OntologyError {
    fn new(origin: &str, problem: impl Into<String>) -> Self {
        Self { origin: origin.to_owned(), problem: problem.into() }
    }

    fn in_file(path: &Path, problem: String) -> Self {
        Self { origin: format!("ontology {}", path.display()), problem }
    }
}

impl Ontology {
    /// The ontology of personal memory that governs a graph unless another is given.
    pub fn builtin() -> Arc<Self> {
        static BUILTIN: LazyLock<Arc<Ontology>> = LazyLock::new(|| {
            let schema = parse::source(include_str!("builtin.yaml"), Dialect::Yaml).map(|parsed| parsed.schema);
            Arc::new(schema.and_then(Ontology::new).expect("the built-in ontology is valid"))
        });
        Arc::clone(&BUILTIN)
    }

    /// Reads the dialect that the file's extension names.
    pub fn load(path: &Path) -> Result<Self, OntologyError> {
        Self::new(parse::file(path)?.schema).map_err(|problem| OntologyError::in_file(path, problem))
    }

    /// Reads what [`Self::to_json`] wrote.
    pub fn from_json(json: Value) -> Result<Self, OntologyError> {
        let schema = parse::document(&json, Dialect::Yaml).map(|parsed| parsed.schema);
        schema.and_then(Self::new).map_err(|problem| OntologyError::new("ontology", problem))
    }

    fn new(schema: Schema) -> Result<Self, String> {
        const SHOWN: usize = 10;
        let keys = Keys::new(&schema);
        let errors = check::errors(&schema, &keys);
        if !errors.is_empty() {
            let more = if errors.len() > SHOWN { "; `beliefd ontology check` lists the rest" } else { "" };
            return Err(errors[..errors.len().min(SHOWN)].join("; ") + more);
        }
        let nodes = schema.nodes.values().zip(0..);
        let aliases = nodes.flat_map(|(node, at)| node.naming.aliases.iter().map(move |alias| (alias.as_str(), at)));
        let labels = Names::new(schema.nodes.keys().map(String::as_str), aliases);
        Ok(Self { stamp: stamp_of(&schema), schema, keys, labels })
    }

    pub fn with_validation(mut self, validation: Validation) -> Self {
        self.schema.policy.validation = validation;
        Self { stamp: stamp_of(&self.schema), ..self }
    }

    /// With further lines for the model.
    pub fn with_instructions(mut self, instructions: &[String]) -> Self {
        self.schema.policy.instructions.extend_from_slice(instructions);
        Self { stamp: stamp_of(&self.schema), ..self }
    }

    pub fn validation(&self) -> Validation {
        self.schema.policy.validation
    }

    /// All that it says, in the YAML dialect.
    pub fn to_json(&self) -> Value {
        self.schema.to_json()
    }

    pub fn stamp(&self) -> &Stamp {
        &self.stamp
    }

    /// Whether it is the built-in ontology, in any version.
    pub fn is_builtin(&self) -> bool {
        self.stamp().id == Self::builtin().stamp().id
    }

    /// The key that has this name or alias, in any spelling.
    pub fn key(&self, spelled: &str) -> Option<&Key> {
        self.keys.find(spelled)
    }

    /// Node properties and then relationships, in the file's order, and last the keys that every ontology has.
    pub fn keys(&self) -> impl Iterator<Item = &Key> {
        self.keys.all.iter()
    }

    /// Each label with its description.
    pub fn types(&self) -> impl Iterator<Item = (&str, &str)> {
        self.schema.nodes.iter().map(|(label, node)| (label.as_str(), node.description.trim()))
    }

    /// The declared label that has this name or alias, in any spelling.
    pub fn label(&self, type_name: &str) -> Option<&str> {
        self.schema.nodes.get_index(self.labels.find(type_name)?).map(|(label, _)| label.as_str())
    }

    pub fn description(&self) -> &str {
        self.schema.description.trim()
    }

    pub fn instructions(&self) -> &[String] {
        &self.schema.policy.instructions
    }

    /// The key that a row's field is mapped to, without regard to case or separators.
    pub fn key_of_field(&self, field: &str) -> Option<&Key> {
        self.keys.of_field(field)
    }

    pub fn phrases(&self) -> impl Iterator<Item = &Phrase> {
        self.keys.phrases.iter()
    }

    /// Whether a type is the endpoint or narrower than it. No endpoint means any type.
    fn satisfies(&self, label: Option<&str>, endpoint: Option<&str>) -> bool {
        if endpoint.is_none() || label == endpoint {
            return true;
        }
        let parents = |label: &str| self.schema.nodes.get(label).into_iter().flat_map(|node| &node.broader);
        let (mut waiting, mut seen) = (label.into_iter().flat_map(parents).collect::<Vec<_>>(), HashSet::new());
        while let Some(parent) = waiting.pop() {
            if Some(parent.as_str()) == endpoint {
                return true;
            }
            if seen.insert(parent) {
                waiting.extend(parents(parent));
            }
        }
        false
    }
}

fn stamp_of(schema: &Schema) -> Stamp {
    let hash = Hasher::new("ontology").json(&schema.to_json_without_version()).finish().to_string();
    Stamp {
        id: schema.package_id.as_str().into(),
        version: schema.version.as_str().into(),
        context_hash: hash[..16].into(),
    }
}
