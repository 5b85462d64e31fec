//! An ontology's constraints as SHACL shapes.

use indexmap::IndexMap;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;
use serde_json::{Value, json};

use super::candidates::{Shape, ShapeConstraint};
use super::schema::{Datatype, Property, Relationship, Schema, word};
use super::values::scalar;
use crate::domain::is_default;

const PREFIXES: [(&str, &str); 5] = [
    ("schema", "https://schema.org/"),
    ("skos", "http://www.w3.org/2004/02/skos/core#"),
    ("sh", "http://www.w3.org/ns/shacl#"),
    ("xsd", "http://www.w3.org/2001/XMLSchema#"),
    ("seocho", "https://seocho.dev/ontology/"),
];
const OWN_PREFIX: &str = "seocho:";

#[derive(Serialize)]
#[serde(tag = "@type", rename = "sh:NodeShape", rename_all = "camelCase")]
struct NodeShape {
    target_class: String,
    #[serde(skip_serializing_if = "is_default")]
    description: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    properties: Vec<PropertyShape>,
}

#[derive(Default, Serialize)]
#[serde(rename_all = "camelCase")]
struct PropertyShape {
    path: String,
    #[serde(skip_serializing_if = "is_default")]
    datatype: Option<&'static str>,
    /// By their names in SHACL.
    #[serde(flatten)]
    limits: IndexMap<&'static str, Value>,
    /// Core SHACL has no word for it.
    #[serde(skip_serializing_if = "is_default")]
    unique: bool,
    #[serde(rename = "in", skip_serializing_if = "is_default")]
    choices: Vec<Value>,
}

pub fn context() -> Value {
    PREFIXES.into_iter().collect()
}

pub fn document(schema: &Schema) -> Value {
    json!({"@context": context(), "@type": "seocho:ShaclDocument", "shapes": shapes(schema)})
}

pub fn turtle(schema: &Schema) -> String {
    let prefixes = PREFIXES.into_iter().chain([("rdfs", "http://www.w3.org/2000/01/rdf-schema#")]);
    let prefixes = prefixes.map(|(prefix, iri)| format!("@prefix {prefix}: <{iri}> .\n"));
    prefixes.chain(shapes(schema).iter().map(NodeShape::turtle)).collect()
}

/// The shapes as an artifact has them: one constraint at a time, and only of the kinds that it knows.
pub fn candidate_shapes(schema: &Schema) -> Vec<Shape> {
    let constraints = |shape: &PropertyShape| {
        let counts = ["minCount", "maxCount"].map(|name| (name, shape.limits.get(name).cloned()));
        let others = [("datatype", shape.datatype.map(Value::from)), ("unique", shape.unique.then_some(true.into()))];
        let path = &shape.path[OWN_PREFIX.len()..];
        let stated = counts.into_iter().chain(others);
        stated.filter_map(|(name, value)| Some(ShapeConstraint::new(path, name, value?))).collect::<Vec<_>>()
    };
    let candidate = |shape: NodeShape| Shape {
        target_class: shape.target_class[OWN_PREFIX.len()..].to_owned(),
        properties: shape.properties.iter().flat_map(constraints).collect(),
    };
    shapes(schema).into_iter().map(candidate).collect()
}

fn shapes(schema: &Schema) -> Vec<NodeShape> {
    let nodes = schema.nodes.iter().map(|(label, node)| NodeShape {
        target_class: format!("{OWN_PREFIX}{label}"),
        description: node.description.clone(),
        properties: node
            .properties
            .iter()
            .map(|(name, found)| PropertyShape::of_property(label, name, found))
            .collect(),
    });
    let mut shapes: Vec<_> = nodes.collect();
    for (name, relationship) in schema.relationships.iter().filter(|(_, found)| !found.cardinality.has_many_targets()) {
        if let Some(at) = schema.nodes.get_index_of(&relationship.source) {
            shapes[at].properties.push(PropertyShape::of_relationship(name, relationship));
        }
    }
    shapes
}

impl NodeShape {
    fn turtle(&self) -> String {
        let mut lines = vec![format!("sh:targetClass {}", self.target_class)];
        if !self.description.is_empty() {
            lines.push(format!("rdfs:comment {}", json!(self.description)));
        }
        lines.extend(self.properties.iter().map(PropertyShape::turtle));
        // The hyphen keeps a shape's name apart from every label.
        format!("\n{}-Shape a sh:NodeShape ;\n    {} .\n", self.target_class, lines.join(" ;\n    "))
    }
}

impl PropertyShape {
    fn of_property(label: &str, name: &str, property: &Property) -> Self {
        let unique = property.unique();
        let needed = unique || property.required;
        let how_many = if unique { "exactly one" } else { "a" };
        let limits = [
            ("minCount", needed.then(|| json!(1))),
            ("maxCount", unique.then(|| json!(1))),
            ("minInclusive", property.range.map(|[min, _]| json!(min))),
            ("maxInclusive", property.range.map(|[_, max]| json!(max))),
            ("message", needed.then(|| json!(format!("Every {label} must have {how_many} {name}.")))),
            ("description", (!property.description.is_empty()).then(|| json!(property.description))),
        ];
        Self {
            path: format!("{OWN_PREFIX}{name}"),
            datatype: xsd(property.datatype),
            limits: limits.into_iter().filter_map(|(name, limit)| Some((name, limit?))).collect(),
            unique,
            choices: property.choices.clone(),
        }
    }

    fn of_relationship(name: &str, Relationship { source, target, cardinality, .. }: &Relationship) -> Self {
        let limits = [
            ("maxCount", json!(1)),
            ("message", json!(format!("A {source} may have at most one {name} ({target})."))),
            ("description", json!(format!("{source} -[:{name}]-> {target} ({})", word(cardinality)))),
        ];
        Self { path: format!("{OWN_PREFIX}{name}"), limits: limits.into(), ..Self::default() }
    }

    /// JSON's strings and numbers are also Turtle's.
    fn turtle(&self) -> String {
        const NOT_IN_A_NAME: &AsciiSet = &NON_ALPHANUMERIC.remove(b'_');
        let name = utf8_percent_encode(&self.path[OWN_PREFIX.len()..], NOT_IN_A_NAME);
        let mut lines = vec![format!("sh:path {OWN_PREFIX}{name}")];
        lines.extend(self.datatype.map(|datatype| format!("sh:datatype {datatype}")));
        lines.extend(self.limits.iter().map(|(name, limit)| format!("sh:{name} {limit}")));
        if !self.choices.is_empty() {
            let choices: Vec<_> = self.choices.iter().map(|choice| self.literal(choice)).collect();
            lines.push(format!("sh:in ( {} )", choices.join(" ")));
        }
        format!("sh:property [\n        {}\n    ]", lines.join(" ;\n        "))
    }

    /// `sh:in` compares terms, so each choice must have the property's datatype.
    fn literal(&self, choice: &Value) -> String {
        match self.datatype {
            None => choice.to_string(),
            Some("xsd:string") => json!(scalar(choice)).to_string(),
            Some(datatype) => format!("{}^^{datatype}", json!(scalar(choice))),
        }
    }
}

fn xsd(datatype: Datatype) -> Option<&'static str> {
    match datatype {
        Datatype::String => Some("xsd:string"),
        Datatype::Integer => Some("xsd:integer"),
        Datatype::Float => Some("xsd:float"),
        Datatype::Boolean => Some("xsd:boolean"),
        Datatype::Datetime => Some("xsd:dateTime"),
        Datatype::Date => Some("xsd:date"),
        Datatype::Point | Datatype::List => None,
    }
}
