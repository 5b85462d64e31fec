//! What changed between two ontologies, and the version bump that it calls for.

use std::fmt;

use indexmap::IndexMap;
use serde::Serialize;

use super::Ontology;
use super::schema::{Schema, sorted, word};
use crate::config::Validation;

#[derive(Debug, Serialize)]
pub struct Diff {
    pub left_name: String,
    pub right_name: String,
    pub package_id: String,
    pub recommended_bump: Bump,
    pub requires_migration: bool,
    pub migration_warnings: Vec<String>,
    pub changes: Changes,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Bump {
    None,
    Patch,
    Minor,
    Major,
}

#[derive(Debug, Serialize)]
pub struct Changes {
    pub metadata: MetadataChanges,
    pub nodes: TypeChanges,
    pub relationships: TypeChanges,
}

#[derive(Debug, Serialize)]
pub struct MetadataChanges {
    pub changed: Vec<&'static str>,
}

#[derive(Debug, Serialize)]
pub struct TypeChanges {
    pub added: Vec<String>,
    pub removed: Vec<String>,
    pub changed: Vec<String>,
}

pub fn diff(left: &Ontology, right: &Ontology) -> Diff {
    let (left, right) = (&left.schema, &right.schema);
    let changes = Changes {
        metadata: MetadataChanges::between(left, right),
        nodes: TypeChanges::between(&left.nodes, &right.nodes),
        relationships: TypeChanges::between(&left.relationships, &right.relationships),
    };
    let mut warnings = breakages(left, right, &changes);
    let bump = if !warnings.is_empty() {
        Bump::Major
    } else if changes.any(|types| &types.added) {
        Bump::Minor
    } else if changes.metadata.changed.is_empty() {
        Bump::None
    } else {
        Bump::Patch
    };
    warnings.extend(shortfall(left, right, bump));
    Diff {
        left_name: format!("{}@{}", left.name, left.version),
        right_name: format!("{}@{}", right.name, right.version),
        package_id: right.package_id.clone(),
        recommended_bump: bump,
        requires_migration: bump == Bump::Major,
        migration_warnings: warnings,
        changes,
    }
}

/// A warning for each kind of change that calls for a migration.
fn breakages(left: &Schema, right: &Schema, changes: &Changes) -> Vec<String> {
    let strict = |schema: &Schema| schema.policy.validation == Validation::Strict;
    let kinds = [
        (left.package_id != right.package_id, "the package id changed, so stamps name another ontology"),
        (changes.any(|types| &types.removed), "types were removed; their claims become undeclared"),
        (changes.any(|types| &types.changed), "types were edited; their claims may resolve differently"),
        (left.graph_model != right.graph_model, "the graph model changed"),
        (left.namespace != right.namespace, "the namespace changed"),
        (strict(left) != strict(right), "strict validation was turned on or off, which changes the claims that count"),
    ];
    kinds.into_iter().filter(|(found, _)| *found).map(|(_, warning)| warning.to_owned()).collect()
}

fn shortfall(left: &Schema, right: &Schema, needed: Bump) -> Option<String> {
    let versions = format!("{} to {}", left.version, right.version);
    let (Some(old), Some(new)) = (left.semver(), right.semver()) else {
        return Some(format!("{versions} cannot be judged; write versions as MAJOR.MINOR.PATCH"));
    };
    let made = match (new > old, new.major > old.major, new.minor > old.minor) {
        (false, ..) => Bump::None,
        (_, true, _) => Bump::Major,
        (.., true) => Bump::Minor,
        _ => Bump::Patch,
    };
    (made < needed).then(|| format!("{versions} is less than the {} bump that these changes call for", word(needed)))
}

impl Changes {
    fn any(&self, list: fn(&TypeChanges) -> &Vec<String>) -> bool {
        !list(&self.nodes).is_empty() || !list(&self.relationships).is_empty()
    }
}

impl MetadataChanges {
    fn between(left: &Schema, right: &Schema) -> Self {
        const FIELDS: [&str; 8] = [
            "graph_type",
            "package_id",
            "version",
            "description",
            "graph_model",
            "namespace",
            "validation",
            "instructions",
        ];
        let (left, right) = (left.to_json(), right.to_json());
        Self { changed: FIELDS.into_iter().filter(|field| left[field] != right[field]).collect() }
    }
}

impl TypeChanges {
    fn between<T: PartialEq>(left: &IndexMap<String, T>, right: &IndexMap<String, T>) -> Self {
        Self {
            added: sorted(right.keys().filter(|name| !left.contains_key(*name))),
            removed: sorted(left.keys().filter(|name| !right.contains_key(*name))),
            changed: sorted(left.keys().filter(|name| right.get(*name).is_some_and(|new| *new != left[*name]))),
        }
    }
}

impl fmt::Display for Diff {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} -> {}\nrecommended bump: {}", self.left_name, self.right_name, word(self.recommended_bump))?;
        self.changes.metadata.changed.iter().try_for_each(|field| write!(f, "\n~ {field}"))?;
        for (section, types) in [("nodes", &self.changes.nodes), ("relationships", &self.changes.relationships)] {
            for (sign, names) in [('+', &types.added), ('-', &types.removed), ('~', &types.changed)] {
                names.iter().try_for_each(|name| write!(f, "\n{sign} {section}.{name}"))?;
            }
        }
        self.migration_warnings.iter().try_for_each(|warning| write!(f, "\nwarning: {warning}"))
    }
}
