//! What is wrong with an ontology.

use std::collections::HashMap;
use std::fmt;
use std::path::Path;

use serde::Serialize;

use super::keys::Keys;
use super::schema::{ANY, Schema, alternatives};
use super::{OntologyError, descriptor, parse};
use crate::text;

/// SEOCHO's report, and beside it what was `ignored`.
#[derive(Debug, Serialize)]
pub struct Report {
    pub ontology_name: String,
    pub package_id: String,
    pub ontology_version: String,
    pub ok: bool,
    pub errors: Vec<String>,
    pub warnings: Vec<String>,
    /// The places that have no meaning in the file's dialect, such as a misspelt key.
    pub ignored: Vec<String>,
    pub stats: Stats,
}

#[derive(Debug, Serialize)]
pub struct Stats {
    pub package_id: String,
    pub graph_model: String,
    pub namespace: String,
    pub node_count: usize,
    pub relationship_count: usize,
    pub unique_property_count: usize,
    pub indexed_property_count: usize,
    pub schema_fingerprint: String,
    pub version_valid: bool,
}

/// Fails only for a file that cannot be read as an ontology at all.
pub fn check(path: &Path) -> Result<Report, OntologyError> {
    let parse::Parsed { schema, ignored } = parse::file(path)?;
    let mut errors = errors(&schema, &Keys::new(&schema));
    let unions = foreign_endpoints(&schema).filter(|(_, endpoint)| is_union(&schema, endpoint));
    errors.extend(unions.map(|(place, endpoint)| format!("{place} is '{endpoint}', and SEOCHO allows one type there")));
    Ok(Report {
        ok: errors.is_empty(),
        errors,
        warnings: warnings(&schema),
        ignored,
        stats: Stats {
            package_id: schema.package_id.clone(),
            graph_model: schema.graph_model.clone(),
            namespace: schema.namespace.clone(),
            node_count: schema.nodes.len(),
            relationship_count: schema.relationships.len(),
            unique_property_count: schema.properties().filter(|(.., property)| property.unique()).count(),
            indexed_property_count: schema.properties().filter(|(.., property)| property.index).count(),
            schema_fingerprint: descriptor::fingerprint(&schema),
            version_valid: schema.semver().is_some(),
        },
        ontology_name: schema.name,
        package_id: schema.package_id,
        ontology_version: schema.version,
    })
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { ontology_name: name, ontology_version: version, stats, .. } = self;
        let verdict = if self.ok { "ok" } else { "has errors" };
        write!(
            f,
            "{name}@{version}: {verdict} (types: {}, relationships: {})",
            stats.node_count, stats.relationship_count
        )?;
        for (level, findings) in [("error", &self.errors), ("warning", &self.warnings), ("ignored", &self.ignored)] {
            findings.iter().try_for_each(|finding| write!(f, "\n{level}: {finding}"))?;
        }
        Ok(())
    }
}

fn warnings(schema: &Schema) -> Vec<String> {
    let mut warnings = Vec::new();
    let mut warn =
        |applies: bool, place: &str, problem: &str| warnings.extend(applies.then(|| format!("{place} {problem}")));
    let capital = |name: &str| name.starts_with(|first: char| first.is_ascii_uppercase());
    warn(schema.semver().is_none(), "version", "is not of the form MAJOR.MINOR.PATCH");
    for (label, node) in &schema.nodes {
        let place = &format!("nodes.{label}");
        warn(!node.properties.values().any(|property| property.unique()), place, "has no unique property");
        warn(node.description.trim().is_empty(), place, "has no description");
        warn(!capital(label) || !label.chars().all(|c| c.is_ascii_alphanumeric()), place, "is not UpperCamelCase");
        for alias in node.naming.aliases.iter().filter(|alias| *alias != label) {
            warn(schema.nodes.contains_key(alias), place, &format!("has the alias '{alias}', which is another type"));
        }
    }
    for (name, relationship) in &schema.relationships {
        let place = &format!("relationships.{name}");
        warn(relationship.description.trim().is_empty(), place, "has no description");
        warn(
            !capital(name) || !is_identifier(name) || name.contains(char::is_lowercase),
            place,
            "is not UPPER_SNAKE_CASE",
        );
    }
    for (place, endpoint) in foreign_endpoints(schema) {
        let effect = if is_union(schema, endpoint) {
            "does not stop beliefd, which allows each of its types"
        } else {
            "needs its type declared, or the word Any"
        };
        warn(true, &place, effect);
    }
    warnings
}

/// What keeps an ontology from loading.
pub fn errors(schema: &Schema, keys: &Keys) -> Vec<String> {
    let mut errors = Vec::new();
    if schema.nodes.is_empty() {
        errors.push("nodes is empty; declare at least one type".to_owned());
    }
    if !["lpg", "rdf", "hybrid"].contains(&schema.graph_model.as_str()) {
        errors.push(format!("graph_model is '{}', and must be lpg, rdf or hybrid", schema.graph_model));
    }
    errors.extend(undeclared_types(schema));
    errors.extend(cycles(schema));
    errors.extend(unusable_names(schema));
    errors.extend(unpaired_opposites(keys));
    errors
}

/// The endpoints that are not one declared type or `Any`, with their places.
fn foreign_endpoints(schema: &Schema) -> impl Iterator<Item = (String, &String)> {
    schema.relationships.iter().flat_map(|(name, relationship)| {
        let ends = [("source", &relationship.source), ("target", &relationship.target)].into_iter();
        let foreign = ends.filter(|(_, label)| *label != ANY && !schema.nodes.contains_key(*label));
        foreign.map(move |(end, label)| (format!("relationships.{name}.{end}"), label))
    })
}

/// One of SEOCHO's own templates has such endpoints, so they load although its check calls them errors.
fn is_union(schema: &Schema, endpoint: &str) -> bool {
    alternatives(endpoint).all(|label| schema.nodes.contains_key(label))
}

fn undeclared_types(schema: &Schema) -> impl Iterator<Item = String> {
    let endpoints = foreign_endpoints(schema).filter(|(_, endpoint)| !is_union(schema, endpoint));
    let parents = schema
        .nodes
        .iter()
        .flat_map(|(label, node)| node.broader.iter().map(move |parent| (format!("nodes.{label}.broader"), parent)));
    let undeclared = endpoints.chain(parents).filter(|(_, label)| !schema.nodes.contains_key(*label));
    undeclared.map(|(place, label)| format!("{place} is '{label}', which is not under nodes"))
}

/// Peels off the types that nothing narrower is left under. What remains is in a cycle or above one.
fn cycles(schema: &Schema) -> Option<String> {
    let mut narrower = HashMap::<&String, usize>::new();
    for parent in schema.nodes.values().flat_map(|node| &node.broader) {
        *narrower.entry(parent).or_default() += 1;
    }
    let mut leaves: Vec<_> = schema.nodes.keys().filter(|label| !narrower.contains_key(label)).collect();
    while let Some(leaf) = leaves.pop() {
        for parent in schema.nodes.get(leaf).into_iter().flat_map(|node| &node.broader) {
            if *narrower.entry(parent).and_modify(|count| *count -= 1).or_default() == 0 {
                leaves.push(parent);
            }
        }
    }
    let stuck = schema.nodes.keys().filter(|label| narrower.get(label).is_some_and(|count| *count > 0));
    let stuck: Vec<_> = stuck.map(String::as_str).collect();
    (!stuck.is_empty()).then(|| format!("broader goes round in a cycle among {}", stuck.join(", ")))
}

fn unusable_names(schema: &Schema) -> impl Iterator<Item = String> {
    let labels = schema.nodes.keys().map(|label| ("nodes", label));
    let types = schema.relationships.keys().map(|name| ("relationships", name));
    let names = labels.chain(types).filter(|(_, name)| !is_identifier(name)).map(|(place, name)| {
        format!("{place} has '{name}'; a name is ASCII letters, digits and _, and does not start with a digit")
    });
    let wordless = schema.properties().filter(|(_, name, _)| text::words(name).next().is_none());
    names.chain(
        wordless.map(|(label, name, _)| format!("nodes.{label}.properties has '{name}', with no letter or digit")),
    )
}

fn is_identifier(name: &str) -> bool {
    !name.starts_with(|first: char| first.is_ascii_digit())
        && name.chars().all(|letter| letter.is_ascii_alphanumeric() || letter == '_')
        && name.contains(char::is_alphanumeric)
}

fn unpaired_opposites(keys: &Keys) -> impl Iterator<Item = String> {
    let declared = keys.all.iter().flat_map(|key| key.properties().map(move |found| (key, &found.additions.opposite)));
    declared.filter(|(_, opposite)| !opposite.is_empty()).filter_map(|(key, opposite)| {
        let problem = match keys.find(opposite) {
            None => "is not a declared property or relationship",
            Some(other) if other.name == key.name => "is the key itself",
            Some(other) if other.opposite.as_ref() == Some(&key.name) && key.opposite.as_ref() == Some(&other.name) => {
                return None;
            }
            Some(_) => "would give one of the two a second opposite",
        };
        Some(format!("the opposite of {} is '{opposite}', which {problem}", key.name))
    })
}
