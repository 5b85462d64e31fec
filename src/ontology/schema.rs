//! What an ontology file says, whatever its dialect. It serializes as the YAML dialect.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::config::Validation;
use crate::domain::{JsonMap, Kind, Op, is_default};

/// The endpoint that every type satisfies.
pub const ANY: &str = "Any";

/// The labels that an endpoint names: one, or several as in `Person|Company`.
pub fn alternatives(endpoint: &str) -> impl Iterator<Item = &str> {
    endpoint.split('|').map(str::trim)
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Schema {
    #[serde(rename = "graph_type")]
    pub name: String,
    pub package_id: String,
    pub version: String,
    pub description: String,
    pub graph_model: String,
    #[serde(skip_serializing_if = "is_default")]
    pub namespace: String,
    #[serde(flatten)]
    pub policy: Policy,
    pub nodes: IndexMap<String, Node>,
    pub relationships: IndexMap<String, Relationship>,
}

/// beliefd's additions at the top of a file.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Policy {
    #[serde(skip_serializing_if = "is_default")]
    pub validation: Validation,
    #[serde(skip_serializing_if = "is_default")]
    pub instructions: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Node {
    pub description: String,
    #[serde(flatten)]
    pub naming: Naming,
    #[serde(skip_serializing_if = "is_default")]
    pub broader: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub identity_keys: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub cross_source_unique: bool,
    pub properties: IndexMap<String, Property>,
}

/// The other names of a node type or a relationship.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Naming {
    #[serde(skip_serializing_if = "is_default")]
    pub aliases: Vec<String>,
    #[serde(rename = "sameAs", skip_serializing_if = "is_default")]
    pub same_as: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Property {
    #[serde(rename = "type")]
    pub datatype: Datatype,
    #[serde(skip_serializing_if = "is_default")]
    pub constraint: Option<Constraint>,
    #[serde(skip_serializing_if = "is_default")]
    pub index: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub required: bool,
    #[serde(skip_serializing_if = "is_default")]
    pub description: String,
    #[serde(skip_serializing_if = "is_default")]
    pub aliases: Vec<String>,
    #[serde(rename = "enum", skip_serializing_if = "is_default")]
    pub choices: Vec<Value>,
    #[serde(skip_serializing_if = "is_default")]
    pub range: Option<[f64; 2]>,
    #[serde(flatten)]
    pub additions: Additions,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Relationship {
    pub source: String,
    pub target: String,
    pub description: String,
    pub cardinality: Cardinality,
    #[serde(flatten)]
    pub naming: Naming,
    #[serde(flatten)]
    pub direction: Direction,
    #[serde(skip_serializing_if = "IndexMap::is_empty")]
    pub properties: IndexMap<String, Property>,
    #[serde(flatten)]
    pub additions: Additions,
}

/// SEOCHO's hints for planning queries. They are kept so that a file survives export and merge.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Direction {
    #[serde(skip_serializing_if = "is_default")]
    pub source_role: String,
    #[serde(skip_serializing_if = "is_default")]
    pub target_role: String,
    #[serde(skip_serializing_if = "is_default")]
    pub source_phrases: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub target_phrases: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub degree_hint: JsonMap,
}

/// beliefd's additions to a node property or a relationship.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Additions {
    #[serde(skip_serializing_if = "is_default")]
    pub kind: Kind,
    #[serde(skip_serializing_if = "is_default")]
    pub opposite: String,
    #[serde(skip_serializing_if = "is_default")]
    pub fields: Vec<String>,
    #[serde(skip_serializing_if = "is_default")]
    pub phrases: Vec<Wording>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Wording {
    pub pattern: String,
    pub op: Op,
}

impl Serialize for Wording {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.op {
            Op::Assert => self.pattern.serialize(serializer),
            op => json!({"pattern": self.pattern, "op": op}).serialize(serializer),
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all(serialize = "UPPERCASE", deserialize = "lowercase"))]
pub enum Datatype {
    #[default]
    String,
    Integer,
    Float,
    Boolean,
    Datetime,
    Date,
    Point,
    List,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Constraint {
    Unique,
    /// Written for a property that is required and not unique.
    Exists,
}

impl Constraint {
    pub fn of(unique: bool, required: bool) -> Option<Self> {
        if unique { Some(Self::Unique) } else { required.then_some(Self::Exists) }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all(serialize = "SCREAMING_SNAKE_CASE", deserialize = "snake_case"))]
pub enum Cardinality {
    OneToOne,
    OneToMany,
    ManyToOne,
    #[default]
    ManyToMany,
}

impl Cardinality {
    pub fn has_many_targets(self) -> bool {
        matches!(self, Self::OneToMany | Self::ManyToMany)
    }
}

impl Property {
    pub fn unique(&self) -> bool {
        self.constraint == Some(Constraint::Unique)
    }
}

/// A name or an enum's variant, as a file spells it.
pub fn word(variant: impl Serialize) -> String {
    json!(variant).as_str().unwrap_or_default().to_owned()
}

impl Schema {
    pub fn semver(&self) -> Option<semver::Version> {
        self.version.parse().ok()
    }

    pub fn to_json(&self) -> Value {
        json!(self)
    }

    pub fn to_json_without_version(&self) -> Value {
        let mut json = self.to_json();
        json.as_object_mut().map(|fields| fields.shift_remove("version"));
        json
    }

    /// Every node property, with its node's label and its own name.
    pub fn properties(&self) -> impl Iterator<Item = (&String, &String, &Property)> {
        let nodes = self.nodes.iter();
        nodes.flat_map(|(label, node)| node.properties.iter().map(move |(name, property)| (label, name, property)))
    }
}

pub fn sorted<'a>(names: impl Iterator<Item = &'a String>) -> Vec<String> {
    let mut names: Vec<_> = names.cloned().collect();
    names.sort_unstable();
    names
}
