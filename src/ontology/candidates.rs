//! An ontology in the three parts that SEOCHO's artifacts and prompt contexts carry.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::schema::{ANY, Node, Relationship, word};
use super::{Ontology, descriptor, shacl};

/// They say less than an ontology does, so they are laid over one: see [`Ontology::overlaid`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Candidates {
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ontology_candidate: Option<OntologyCandidate>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub shacl_candidate: Option<ShaclCandidate>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub vocabulary_candidate: Option<VocabularyCandidate>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct OntologyCandidate {
    pub ontology_name: String,
    pub classes: Vec<CandidateClass>,
    pub relationships: Vec<CandidateRelationship>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct CandidateClass {
    pub name: String,
    pub description: String,
    pub aliases: Vec<String>,
    pub broader: Vec<String>,
    pub related: Vec<String>,
    pub properties: Vec<CandidateProperty>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct CandidateProperty {
    pub name: String,
    pub datatype: String,
    pub description: String,
    pub aliases: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct CandidateRelationship {
    #[serde(rename = "type")]
    pub name: String,
    pub source: String,
    pub target: String,
    pub description: String,
    pub aliases: Vec<String>,
    pub related: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ShaclCandidate {
    pub shapes: Vec<Shape>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Shape {
    pub target_class: String,
    pub properties: Vec<ShapeConstraint>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct ShapeConstraint {
    pub path: String,
    /// `minCount`, `maxCount`, `datatype` or `unique`.
    pub constraint: String,
    pub params: crate::domain::JsonMap,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct VocabularyCandidate {
    pub schema_version: String,
    pub profile: String,
    pub terms: Vec<Term>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Term {
    pub pref_label: String,
    pub alt_labels: Vec<String>,
    pub hidden_labels: Vec<String>,
    pub broader: Vec<String>,
    pub related: Vec<String>,
    pub sources: Vec<String>,
    pub definition: String,
    pub examples: Vec<String>,
}

impl Default for VocabularyCandidate {
    fn default() -> Self {
        Self { schema_version: "vocabulary.v2".into(), profile: "skos".into(), terms: Vec::new() }
    }
}

impl Candidates {
    pub fn classes(&self) -> impl Iterator<Item = &CandidateClass> {
        self.ontology_candidate.iter().flat_map(|candidate| &candidate.classes)
    }

    pub fn relationships(&self) -> impl Iterator<Item = &CandidateRelationship> {
        self.ontology_candidate.iter().flat_map(|candidate| &candidate.relationships)
    }

    pub fn shapes(&self) -> impl Iterator<Item = &Shape> {
        self.shacl_candidate.iter().flat_map(|candidate| &candidate.shapes)
    }

    pub fn terms(&self) -> impl Iterator<Item = &Term> {
        self.vocabulary_candidate.iter().flat_map(|candidate| &candidate.terms)
    }

    pub fn is_empty(&self) -> bool {
        self.classes().count() + self.relationships().count() + self.shapes().count() + self.terms().count() == 0
    }
}

impl ShapeConstraint {
    pub(super) fn new(path: &str, constraint: &str, value: Value) -> Self {
        Self {
            path: path.to_owned(),
            constraint: constraint.to_owned(),
            params: [("value".to_owned(), value)].into_iter().collect(),
        }
    }
}

impl Ontology {
    /// What SEOCHO derives from the same file.
    pub fn candidates(&self) -> Candidates {
        let schema = &self.schema;
        Candidates {
            ontology_candidate: Some(OntologyCandidate {
                ontology_name: schema.name.clone(),
                classes: schema.nodes.iter().map(class).collect(),
                relationships: schema.relationships.iter().map(relationship).collect(),
            }),
            shacl_candidate: Some(ShaclCandidate { shapes: shacl::candidate_shapes(schema) }),
            vocabulary_candidate: Some(descriptor::vocabulary(schema)),
        }
    }
}

fn class((label, node): (&String, &Node)) -> CandidateClass {
    let properties = node.properties.iter().map(|(name, property)| CandidateProperty {
        name: name.clone(),
        datatype: word(property.datatype).to_lowercase(),
        description: property.description.clone(),
        aliases: property.aliases.clone(),
    });
    CandidateClass {
        name: label.clone(),
        description: node.description.clone(),
        aliases: node.naming.aliases.clone(),
        broader: node.broader.clone(),
        related: Vec::new(),
        properties: properties.collect(),
    }
}

fn relationship((name, found): (&String, &Relationship)) -> CandidateRelationship {
    CandidateRelationship {
        name: name.clone(),
        source: found.source.clone(),
        target: found.target.clone(),
        description: found.description.clone(),
        aliases: found.naming.aliases.clone(),
        related: [&found.source, &found.target].into_iter().filter(|end| *end != ANY).cloned().collect(),
    }
}
