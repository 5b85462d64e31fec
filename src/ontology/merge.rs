//! Makes one ontology of two.

use std::hash::Hash;

use indexmap::{IndexMap, IndexSet};
use serde::Serialize;

use super::schema::{Additions, Constraint, Naming, Node, Policy, Property, Relationship, Schema, word};
use super::{Ontology, OntologyError};
use crate::domain::is_default;

/// What becomes of a type that both sides declare.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
#[value(rename_all = "snake_case")]
pub enum Strategy {
    /// Pool the two definitions; the left one wins a clash.
    #[default]
    Union,
    /// Keep the left definition.
    #[value(alias = "left-wins")]
    LeftWins,
    /// Keep the right definition.
    #[value(alias = "right-wins")]
    RightWins,
    /// Pool the two definitions, and fail on any clash.
    Strict,
}

pub fn merge(left: &Ontology, right: &Ontology, strategy: Strategy) -> Result<Ontology, OntologyError> {
    let (left, right) = (&left.schema, &right.schema);
    let mut merger = Merger { strategy, clashes: Vec::new() };
    let name = format!("{}+{}", left.name, right.name);
    let schema = Schema {
        package_id: name.clone(),
        name,
        version: left.version.clone(),
        description: format!("Merged: {} + {}", left.name, right.name),
        graph_model: left.graph_model.clone(),
        namespace: first_set(&left.namespace, &right.namespace),
        policy: Policy {
            validation: merger.shared("validation", &left.policy.validation, &right.policy.validation, Merger::agreed),
            instructions: pooled(&left.policy.instructions, &right.policy.instructions),
        },
        nodes: merger.section("nodes", &left.nodes, &right.nodes, Merger::node),
        relationships: merger.section("relationships", &left.relationships, &right.relationships, Merger::relationship),
    };
    let refused = strategy == Strategy::Strict && !merger.clashes.is_empty();
    let merged = if refused { Err(merger.clashes.join("; ")) } else { Ontology::new(schema) };
    merged.map_err(|problem| OntologyError::new("the ontologies cannot be merged", problem))
}

struct Merger {
    strategy: Strategy,
    clashes: Vec<String>,
}

/// Pools the left and the right definition at a place.
type Pool<T> = fn(&mut Merger, &str, &T, &T) -> T;

impl Merger {
    fn section<T: Clone>(
        &mut self,
        place: &str,
        left: &IndexMap<String, T>,
        right: &IndexMap<String, T>,
        pool: Pool<T>,
    ) -> IndexMap<String, T> {
        let mut merged = left.clone();
        for (name, new) in right {
            let both = left.get(name).map(|old| self.shared(&format!("{place}.{name}"), old, new, pool));
            merged.insert(name.clone(), both.unwrap_or_else(|| new.clone()));
        }
        merged
    }

    fn shared<T: Clone>(&mut self, place: &str, left: &T, right: &T, pool: Pool<T>) -> T {
        match self.strategy {
            Strategy::LeftWins => left.clone(),
            Strategy::RightWins => right.clone(),
            Strategy::Union | Strategy::Strict => pool(self, place, left, right),
        }
    }

    /// The left one, noting a clash if the right one differs.
    fn same<T: Clone + PartialEq + Serialize>(&mut self, place: &str, left: &T, right: &T) -> T {
        if left != right {
            self.clashes.push(format!("{place} is {} on the left and {} on the right", word(left), word(right)));
        }
        left.clone()
    }

    /// Like [`Self::same`], but a side that says nothing yields to the other.
    fn agreed<T: Clone + Default + PartialEq + Serialize>(&mut self, place: &str, left: &T, right: &T) -> T {
        if is_default(left) || is_default(right) { first_set(left, right) } else { self.same(place, left, right) }
    }

    fn node(&mut self, place: &str, left: &Node, right: &Node) -> Node {
        Node {
            description: first_set(&left.description, &right.description),
            naming: naming(&left.naming, &right.naming),
            broader: pooled(&left.broader, &right.broader),
            identity_keys: first_set(&left.identity_keys, &right.identity_keys),
            cross_source_unique: left.cross_source_unique || right.cross_source_unique,
            properties: self.section(
                &format!("{place}.properties"),
                &left.properties,
                &right.properties,
                Self::property,
            ),
        }
    }

    fn property(&mut self, place: &str, left: &Property, right: &Property) -> Property {
        let required = left.required || right.required;
        // The right side's limits are of no use on another type.
        let limits = if left.datatype == right.datatype { right } else { left };
        Property {
            datatype: self.same(&format!("{place}.type"), &left.datatype, &right.datatype),
            constraint: Constraint::of(left.unique() || right.unique(), required),
            index: left.index || right.index,
            required,
            description: first_set(&left.description, &right.description),
            aliases: pooled(&left.aliases, &right.aliases),
            choices: first_set(&left.choices, &limits.choices),
            range: left.range.or(limits.range),
            additions: self.additions(place, &left.additions, &right.additions),
        }
    }

    fn relationship(&mut self, place: &str, left: &Relationship, right: &Relationship) -> Relationship {
        Relationship {
            source: self.same(&format!("{place}.source"), &left.source, &right.source),
            target: self.same(&format!("{place}.target"), &left.target, &right.target),
            description: first_set(&left.description, &right.description),
            cardinality: self.same(&format!("{place}.cardinality"), &left.cardinality, &right.cardinality),
            naming: naming(&left.naming, &right.naming),
            direction: first_set(&left.direction, &right.direction),
            properties: left.properties.clone().into_iter().chain(right.properties.clone()).collect(),
            additions: self.additions(place, &left.additions, &right.additions),
        }
    }

    fn additions(&mut self, place: &str, left: &Additions, right: &Additions) -> Additions {
        Additions {
            kind: self.agreed(&format!("{place}.kind"), &left.kind, &right.kind),
            opposite: self.agreed(&format!("{place}.opposite"), &left.opposite, &right.opposite),
            fields: pooled(&left.fields, &right.fields),
            phrases: pooled(&left.phrases, &right.phrases),
        }
    }
}

fn naming(left: &Naming, right: &Naming) -> Naming {
    Naming { aliases: pooled(&left.aliases, &right.aliases), same_as: first_set(&left.same_as, &right.same_as) }
}

fn first_set<T: Clone + Default + PartialEq>(left: &T, right: &T) -> T {
    if is_default(left) { right } else { left }.clone()
}

fn pooled<T: Clone + Eq + Hash>(left: &[T], right: &[T]) -> Vec<T> {
    left.iter().chain(right).collect::<IndexSet<_>>().into_iter().cloned().collect()
}
