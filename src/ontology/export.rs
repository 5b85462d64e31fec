//! Writes an ontology in the formats that other tools read.

use serde_json::{Value, json};

use super::schema::Schema;
use super::{Ontology, shacl};
use crate::domain::JsonMap;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// SEOCHO's JSON-LD dialect.
    Jsonld,
    /// SEOCHO's YAML dialect.
    #[default]
    Yaml,
    /// SHACL shapes in SEOCHO's JSON.
    Shacl,
    /// The same shapes as standard SHACL.
    Turtle,
}

/// A whole file, with its last line ended. JSON-LD and YAML load again as the same ontology.
pub fn export(ontology: &Ontology, format: Format) -> String {
    let schema = &ontology.schema;
    match format {
        Format::Jsonld => format!("{:#}\n", json_ld(schema)),
        Format::Yaml => serde_saphyr::to_string(&schema.to_json()).expect("any JSON is YAML"),
        Format::Shacl => format!("{:#}\n", shacl::document(schema)),
        Format::Turtle => shacl::turtle(schema),
    }
}

/// Rewrites the YAML dialect. What JSON-LD has no word for stays as it is, since SEOCHO skips it.
fn json_ld(schema: &Schema) -> Value {
    let mut json = schema.to_json();
    for node in entries(&mut json, "nodes") {
        rewrite(node, json!({"@type": "seocho:NodeType"}), &[("properties", json!({}))]);
        entries(node, "properties").for_each(property);
    }
    for relationship in entries(&mut json, "relationships") {
        rewrite(relationship, json!({}), &[("cardinality", json!("MANY_TO_MANY"))]);
        entries(relationship, "properties").for_each(property);
    }
    let head = json!({
        "@context": shacl::context(),
        "@id": format!("seocho:{}", schema.name),
        "@type": "seocho:Ontology",
        "name": schema.name,
        "packageId": schema.package_id,
    });
    let implied =
        [("graph_type", json!(schema.name)), ("package_id", json!(schema.package_id)), ("graph_model", json!("lpg"))];
    rewrite(&mut json, head, &implied);
    json
}

fn property(property: &mut Value) {
    let datatype = property["type"].as_str().unwrap_or_default().to_lowercase().replace("time", "Time");
    let mut head = json!({"type": datatype});
    if property["constraint"] == "UNIQUE" {
        head["unique"] = true.into();
    }
    let respelled = ["type", "constraint"].map(|name| (name, property[name].clone()));
    rewrite(property, head, &respelled);
}

/// Puts `head` before an object's fields, and drops those that go without saying.
fn rewrite(object: &mut Value, head: Value, implied: &[(&str, Value)]) {
    let says_something = |(name, value): &(String, Value)| {
        value != "" && !implied.iter().any(|(known, usual)| known == name && usual == value)
    };
    let fields = |value: Value| if let Value::Object(fields) = value { fields } else { JsonMap::new() }.into_iter();
    *object = fields(head).chain(fields(object.take()).filter(says_something)).collect();
}

fn entries<'a>(object: &'a mut Value, name: &str) -> impl Iterator<Item = &'a mut Value> {
    object.get_mut(name).and_then(Value::as_object_mut).into_iter().flat_map(JsonMap::values_mut)
}
