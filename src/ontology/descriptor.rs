//! SEOCHO's context descriptor, and the hashes in it.

use std::collections::{BTreeMap, HashSet};
use std::io;

use caseless::default_case_fold_str;
use serde::Serialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::Ontology;
use super::candidates::{Term, VocabularyCandidate};
use super::schema::{ANY, Naming, Schema, sorted};

/// Identifies an ontology to SEOCHO's tools. It takes a while to make, so keep it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Descriptor {
    pub workspace_id: String,
    pub ontology_id: String,
    pub ontology_name: String,
    pub ontology_version: String,
    pub profile: &'static str,
    pub graph_model: String,
    /// The stamp's. SEOCHO's own covers its prompts, so the two differ.
    pub context_hash: String,
    /// Covers the whole ontology with its version, and likewise differs from SEOCHO's.
    pub artifact_hash: String,
    pub glossary_hash: String,
    pub schema_fingerprint: String,
    pub version_valid: bool,
    pub node_count: usize,
    pub relationship_count: usize,
    pub glossary_term_count: usize,
    pub node_labels: Vec<String>,
    pub relationship_types: Vec<String>,
}

impl Ontology {
    pub fn descriptor(&self, workspace: &str) -> Descriptor {
        let schema = &self.schema;
        let vocabulary = vocabulary(schema);
        Descriptor {
            workspace_id: workspace.to_owned(),
            ontology_id: schema.package_id.clone(),
            ontology_name: schema.name.clone(),
            ontology_version: schema.version.clone(),
            profile: "default",
            graph_model: schema.graph_model.clone(),
            context_hash: self.stamp.context_hash.to_string(),
            artifact_hash: hash(schema.to_json()),
            glossary_hash: hash(json!(vocabulary)),
            schema_fingerprint: fingerprint(schema),
            version_valid: schema.semver().is_some(),
            node_count: schema.nodes.len(),
            relationship_count: schema.relationships.len(),
            glossary_term_count: vocabulary.terms.len(),
            node_labels: sorted(schema.nodes.keys()),
            relationship_types: sorted(schema.relationships.keys()),
        }
    }
}

impl Descriptor {
    /// The properties that SEOCHO expects on what was written under an ontology.
    pub fn stamps(&self) -> [(&'static str, &str); 10] {
        [
            ("_ontology_context_hash", &self.context_hash),
            ("_ontology_artifact_hash", &self.artifact_hash),
            ("_ontology_glossary_hash", &self.glossary_hash),
            ("_ontology_id", &self.ontology_id),
            ("_ontology_name", &self.ontology_name),
            ("_ontology_version", &self.ontology_version),
            ("_ontology_profile", self.profile),
            ("_ontology_graph_model", &self.graph_model),
            ("_ontology_schema_fingerprint", &self.schema_fingerprint),
            ("_ontology_version_valid", if self.version_valid { "True" } else { "False" }),
        ]
    }
}

/// SEOCHO does not read beliefd's additions, so its fingerprint of the same file is without them.
pub fn fingerprint(schema: &Schema) -> String {
    let mut plain = Schema { policy: Default::default(), ..schema.clone() };
    let properties = plain.nodes.values_mut().flat_map(|node| node.properties.values_mut());
    properties.for_each(|property| property.additions = Default::default());
    plain.relationships.values_mut().for_each(|relationship| relationship.additions = Default::default());
    hash(plain.to_json_without_version())
}

#[derive(Default)]
struct Glossary(BTreeMap<String, Term>);

impl Glossary {
    fn term(&mut self, label: &str, definition: &str) -> &mut Term {
        let new = || Term { pref_label: label.trim().to_owned(), ..Term::default() };
        let term = self.0.entry(default_case_fold_str(label.trim())).or_insert_with(new);
        if term.definition.is_empty() {
            term.definition = definition.trim().to_owned();
        }
        term
    }
}

impl Term {
    fn named(&mut self, naming: &Naming) -> &mut Self {
        self.alt_labels.extend_from_slice(&naming.aliases);
        self.sources.push(naming.same_as.clone());
        self
    }

    /// Without blank labels, and without repeats in any case.
    fn tidied(mut self) -> Self {
        let Self { alt_labels, hidden_labels, broader, related, sources, .. } = &mut self;
        for labels in [alt_labels, hidden_labels, broader, related, sources] {
            let mut seen = HashSet::from([String::new()]);
            labels.iter_mut().for_each(|label| *label = label.trim().to_owned());
            labels.retain(|label| seen.insert(default_case_fold_str(label)));
        }
        self
    }
}

pub fn vocabulary(schema: &Schema) -> VocabularyCandidate {
    let mut glossary = Glossary::default();
    for (label, node) in &schema.nodes {
        glossary.term(label, &node.description).named(&node.naming).broader.extend_from_slice(&node.broader);
        for (name, property) in &node.properties {
            let term = glossary.term(name, &property.description);
            term.alt_labels.extend_from_slice(&property.aliases);
            term.hidden_labels.push(format!("{label}.{name}"));
            term.broader.push(label.clone());
        }
    }
    for (name, relationship) in &schema.relationships {
        let ends = [relationship.source.clone(), relationship.target.clone()];
        let definition =
            if relationship.description.is_empty() { &ends.join(" -> ") } else { &relationship.description };
        let term = glossary.term(name, definition).named(&relationship.naming);
        term.related.extend(ends.into_iter().filter(|end| end != ANY));
    }
    VocabularyCandidate { terms: glossary.0.into_values().map(Term::tidied).collect(), ..Default::default() }
}

fn hash(mut json: Value) -> String {
    json.sort_all_objects();
    let mut bytes = Vec::new();
    json.serialize(&mut serde_json::Serializer::with_formatter(&mut bytes, Python)).expect("a Vec takes any JSON");
    hex::encode(&Sha256::digest(bytes)[..8])
}

/// Writes compact JSON as Python does, since SEOCHO hashes those bytes.
struct Python;

impl serde_json::ser::Formatter for Python {
    fn write_string_fragment<W: ?Sized + io::Write>(&mut self, writer: &mut W, fragment: &str) -> io::Result<()> {
        fragment.encode_utf16().try_for_each(|unit| match u8::try_from(unit) {
            Ok(byte @ b' '..=b'~') => writer.write_all(&[byte]),
            _ => write!(writer, "\\u{unit:04x}"),
        })
    }

    fn write_f64<W: ?Sized + io::Write>(&mut self, writer: &mut W, value: f64) -> io::Result<()> {
        let shortest = format!("{value:?}");
        match shortest.split_once('e').and_then(|(digits, power)| Some((digits, power.parse::<i32>().ok()?))) {
            Some((digits, power)) => write!(writer, "{digits}e{power:+03}"),
            None => writer.write_all(shortest.as_bytes()),
        }
    }
}
