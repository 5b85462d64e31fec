//! Lays candidates over an ontology. What they do not mention stays, and so does every name's meaning, since stored
//! claims use those names.

use std::collections::HashMap;

use indexmap::IndexSet;
use serde::Deserialize;
use serde_json::{Value, json};

use super::candidates::{CandidateClass, CandidateRelationship, Candidates, ShapeConstraint, Term};
use super::schema::{ANY, Cardinality, Constraint, Datatype, Node, Property, Relationship, Schema, alternatives};
use super::{Key, Ontology, OntologyError, Range};
use crate::config::Validation;
use crate::text;

/// All of it may go into each prompt.
const LARGEST_CANDIDATES: usize = 256 << 10;
/// Each source is paired with each target.
const MOST_ALTERNATIVES: usize = 32;

#[derive(Debug)]
pub struct Overlaid {
    pub ontology: Ontology,
    /// What was not taken as given, and each key whose number of values changed.
    pub notes: Vec<String>,
}

impl Ontology {
    /// This ontology with what the candidates add or state, and with further instructions for the model.
    pub fn overlaid(&self, candidates: &Candidates, instructions: &[String]) -> Result<Overlaid, OntologyError> {
        let relationships = self.schema.relationships.keys().map(|name| (letters(name), name.clone())).collect();
        let mut overlay = Overlay { base: self, schema: self.schema.clone(), relationships, notes: IndexSet::new() };
        let overlaid = overlay.lay(candidates, instructions).and_then(|()| overlay.finish(candidates));
        overlaid.map_err(|problem| OntologyError::new("the candidates", problem))
    }

    /// The keys of an earlier ontology whose beliefs may now differ.
    pub fn changes_since(&self, earlier: &Self) -> Vec<String> {
        let change = |key: &Key| {
            let change = match self.key(&key.name) {
                None => "is no longer declared",
                Some(now) if now.many == key.many => return None,
                Some(now) if now.many => "now holds many values",
                Some(_) => "now holds one value",
            };
            Some(format!("{} {change}", key.name))
        };
        earlier.keys().filter_map(change).collect()
    }
}

struct Overlay<'a> {
    base: &'a Ontology,
    schema: Schema,
    /// The name under which each is declared, by its letters.
    relationships: HashMap<String, String>,
    notes: IndexSet<String>,
}

impl<'a> Overlay<'a> {
    fn lay(&mut self, candidates: &Candidates, instructions: &[String]) -> Result<(), String> {
        if json!([candidates, instructions]).to_string().len() > LARGEST_CANDIDATES {
            return Err(format!("they are over the limit of {} KiB", LARGEST_CANDIDATES >> 10));
        }
        candidates.classes().try_for_each(|class| self.class(class))?;
        candidates.relationships().try_for_each(|relationship| self.relationship(relationship))?;
        for shape in candidates.shapes() {
            let label = self.label(local(&shape.target_class))?;
            shape.properties.iter().try_for_each(|constraint| self.constrain(&label, constraint))?;
        }
        let declared = Ontology::new(self.schema.clone())?;
        candidates.terms().for_each(|term| self.term(term, &declared));
        let known = &mut self.schema.policy.instructions;
        let lines = known.drain(..).chain(instructions.iter().map(|line| text::single_line(line)));
        *known = lines.filter(|line| !line.is_empty()).collect::<IndexSet<_>>().into_iter().collect();
        Ok(())
    }

    fn finish(self, candidates: &Candidates) -> Result<Overlaid, String> {
        let Self { base, mut schema, mut notes, .. } = self;
        let name = candidates.ontology_candidate.as_ref().map_or("", |candidate| candidate.ontology_name.trim());
        if schema != base.schema && !name.is_empty() && name != schema.name {
            schema.name = text::shorten(&text::single_line(name), 100);
        }
        let ontology = Ontology::new(schema)?;
        let is_shared_now = |key: &&Key| ontology.key(&key.name).is_some_and(|now| now.sources.len() > 1);
        // A claim that names no type has had the only one that its key belonged to.
        for key in base.keys().filter(|key| key.sources.len() == 1).filter(is_shared_now) {
            if base.validation() == Validation::Strict {
                return Err(refusal("owner", &key.name));
            }
            notes.insert(format!("{} no longer implies the type {}", key.name, key.sources[0]));
        }
        notes.extend(ontology.changes_since(base));
        Ok(Overlaid { ontology, notes: notes.into_iter().collect() })
    }

    /// The label for a name, declared if it is new. One that was a type's alias becomes narrower than that type.
    fn label(&mut self, name: &str) -> Result<String, String> {
        let known = self.base.label(name);
        if let Some(label) = known.filter(|label| same(label, name)) {
            return Ok(label.to_owned());
        }
        let label = identifier(name, "a class")?;
        self.notes.extend(known.map(|known| format!("{label} was a name of {known}, and is now a narrower type")));
        let broader = known.into_iter().map(str::to_owned).collect();
        self.schema.nodes.entry(label.clone()).or_insert_with(|| Node { broader, ..Node::default() });
        Ok(label)
    }

    fn class(&mut self, class: &CandidateClass) -> Result<(), String> {
        let label = self.label(&class.name)?;
        self.describe_type(&label, &class.description, &class.aliases);
        let parents = class.broader.iter().map(|parent| self.label(parent)).collect::<Result<Vec<_>, _>>()?;
        add(&mut self.schema.nodes[&label].broader, parents);
        for given in &class.properties {
            let aliases = self.free_key_aliases(&given.name, &given.aliases);
            if let Some(property) = self.property(&label, &given.name) {
                restate(&mut property.description, &given.description);
                add(&mut property.aliases, aliases);
            }
            self.retype(&label, &given.name, &given.datatype)?;
        }
        Ok(())
    }

    fn describe_type(&mut self, label: &str, description: &str, aliases: &[String]) {
        let free = aliases.iter().filter(|alias| self.base.label(alias).is_none());
        let node = &mut self.schema.nodes[label];
        restate(&mut node.description, description);
        add(&mut node.naming.aliases, free.cloned());
    }

    /// The aliases that name no key yet. One that two keys shared would find neither.
    fn free_key_aliases(&mut self, name: &str, aliases: &[String]) -> Vec<String> {
        let (base, mut free) = (self.base, Vec::new());
        for alias in aliases {
            match base.key(alias) {
                None => free.push(alias.clone()),
                Some(key) if base.key(name) == Some(key) => {}
                Some(key) => self.stays(alias, key),
            }
        }
        free
    }

    fn stays(&mut self, name: &str, key: &Key) {
        self.notes.insert(format!(
            "{} already names the key {}, which stays as it is",
            text::single_line(name),
            key.name
        ));
    }

    /// A type's property, declared if it is new. `None` if the name is an alias or a relationship's.
    fn property(&mut self, label: &str, name: &str) -> Option<&mut Property> {
        let base: &'a Ontology = self.base;
        let known = base.key(name);
        if let Some(key) = known.filter(|key| key.range != Range::Plain || !same(&key.name, name)) {
            self.stays(name, key);
            return None;
        }
        // Any declaration may come to speak for the subject, so a further one agrees with those before it.
        let mut new = Property::default();
        if let Some(key) = known {
            new.datatype = if key.many { Datatype::List } else { Datatype::String };
            new.additions.kind = key.kind;
        }
        let properties = &mut self.schema.nodes[label].properties;
        let spelled = known.and_then(|_| properties.keys().find(|found| same(found, name)).cloned());
        Some(properties.entry(spelled.unwrap_or_else(|| name.trim().to_owned())).or_insert(new))
    }

    /// `string` is what a candidate says when it does not know, so it replaces no type. Nor does any replace a list.
    fn retype(&mut self, label: &str, name: &str, datatype: &str) -> Result<(), String> {
        let stated = Datatype::deserialize(json!(local(datatype).to_lowercase())).unwrap_or_default();
        let is_fixed = self.is_fixed(name);
        let Some(property) = self.property(label, name) else { return Ok(()) };
        if ![Datatype::String, property.datatype].contains(&stated) && property.datatype != Datatype::List {
            if is_fixed {
                return Err(refusal("type", name));
            }
            property.datatype = stated;
        }
        Ok(())
    }

    /// Under strict validation, another type or endpoint would reject claims that are believed.
    fn is_fixed(&self, key: &str) -> bool {
        self.base.validation() == Validation::Strict && self.base.key(key).is_some()
    }

    fn relationship_name(&self, name: &str) -> Option<String> {
        self.relationships.get(&letters(name)).cloned()
    }

    fn relationship(&mut self, given: &CandidateRelationship) -> Result<(), String> {
        let (base, declared) = (self.base, self.relationship_name(&given.name));
        if let Some(key) = base.key(&given.name).filter(|_| declared.is_none()) {
            self.stays(&given.name, key);
            return Ok(());
        }
        let name = declared.map_or_else(|| identifier(&given.name, "a relationship"), Ok)?;
        self.relationships.insert(letters(&name), name.clone());
        let ends = [self.endpoint(&given.source)?, self.endpoint(&given.target)?];
        let (aliases, is_fixed) = (self.free_key_aliases(&name, &given.aliases), self.is_fixed(&name));
        let new = || Relationship { source: ANY.into(), target: ANY.into(), ..Relationship::default() };
        let found = self.schema.relationships.entry(name.clone()).or_insert_with(new);
        restate(&mut found.description, &given.description);
        add(&mut found.naming.aliases, aliases);
        for (end, stated) in [&mut found.source, &mut found.target].into_iter().zip(ends) {
            match stated.filter(|stated| !alternatives(stated).eq(alternatives(end))) {
                Some(_) if is_fixed => return Err(refusal("source or target", &name)),
                Some(stated) => *end = stated,
                None => {}
            }
        }
        Ok(())
    }

    fn endpoint(&mut self, given: &str) -> Result<Option<String>, String> {
        let names = alternatives(given).filter(|name| !name.is_empty() && *name != ANY);
        let labels = names.map(|name| self.label(name)).collect::<Result<Vec<_>, _>>()?;
        if labels.len() > MOST_ALTERNATIVES {
            return Err(format!("a source or a target names more than {MOST_ALTERNATIVES} types"));
        }
        Ok((!labels.is_empty()).then(|| labels.join("|")))
    }

    fn constrain(&mut self, label: &str, given: &ShapeConstraint) -> Result<(), String> {
        let (path, value) = (local(&given.path), given.params.get("value").unwrap_or(&Value::Null));
        let count = || {
            let count = value.as_u64().or_else(|| value.as_str()?.trim().parse().ok());
            count.ok_or_else(|| format!("{} of {label}.{path} needs a whole number in params.value", given.constraint))
        };
        match (local(&given.constraint), self.relationship_name(path)) {
            ("maxCount", Some(name)) => {
                let (cardinality, many) = (&mut self.schema.relationships[&name].cardinality, count()? > 1);
                if cardinality.has_many_targets() != many {
                    *cardinality = if many { Cardinality::ManyToMany } else { Cardinality::ManyToOne };
                }
            }
            ("datatype", None) => self.retype(label, path, value.as_str().unwrap_or_default())?,
            ("maxCount", None) => match (count()? > 1, self.property(label, path)) {
                (true, Some(property)) => property.datatype = Datatype::List,
                (false, Some(property)) if property.datatype == Datatype::List => property.datatype = Datatype::String,
                _ => {}
            },
            (name @ ("minCount" | "unique"), None) => {
                let (unique, needed) = (name == "unique" && *value != false, name == "minCount" && count()? > 0);
                if let Some(property) = self.property(label, path).filter(|property| !property.unique()) {
                    // A unique property's shape has a minCount too, which does not make it required.
                    property.required = !unique && (needed || property.required);
                    property.constraint = Constraint::of(unique, property.required);
                }
            }
            _ => drop(self.notes.insert(format!("{} of {label}.{path} has no meaning here", given.constraint))),
        }
        Ok(())
    }

    /// A term for a type or a key gives it aliases. Any other, such as an entity's name, is explained to the model.
    fn term(&mut self, term: &Term, declared: &Ontology) {
        let name = text::single_line(&term.pref_label);
        let others: Vec<_> = term.alt_labels.iter().chain(&term.hidden_labels).map(|l| text::single_line(l)).collect();
        // `Label.property` says where a property is declared, and is no name of it.
        let is_path = |other: &&String| other.split_once('.').is_some_and(|(_, property)| same(property, &name));
        let is_free = |other: &&String| declared.label(other).is_none() && declared.key(other).is_none();
        let free: Vec<_> = others.iter().filter(|other| !is_path(other)).filter(is_free).cloned().collect();
        let label = declared.label(&name);
        match declared.key(&name).filter(|key| label.is_none_or(|label| !same(label, &name) && same(&key.name, &name)))
        {
            Some(key) => self.alias_key(key, free),
            None => match label {
                Some(label) => self.describe_type(label, "", &free),
                None => self.schema.policy.instructions.extend(explained(&name, &others, &term.definition)),
            },
        }
    }

    fn alias_key(&mut self, key: &Key, aliases: Vec<String>) {
        if aliases.is_empty() {
            return;
        }
        if let Some(name) = self.relationship_name(&key.name) {
            return add(&mut self.schema.relationships[&name].naming.aliases, aliases);
        }
        let node = key.sources.first().and_then(|label| self.schema.nodes.get_mut(label));
        let mut properties = node.into_iter().flat_map(|node| &mut node.properties);
        if let Some((_, property)) = properties.find(|(name, _)| same(name, &key.name)) {
            add(&mut property.aliases, aliases);
        }
    }
}

fn explained(name: &str, others: &[String], definition: &str) -> Option<String> {
    let spellings = (!others.is_empty()).then(|| format!("Write {} for {}.", json!(name), json!(others)));
    let definition = text::single_line(definition);
    let meaning = (!definition.is_empty()).then(|| format!("{} means: {definition}", json!(name)));
    (!name.is_empty()).then(|| spellings.into_iter().chain(meaning).collect::<Vec<_>>().join(" "))
}

fn refusal(what: &str, key: &str) -> String {
    format!(
        "another {what} for {key} would drop beliefs under strict validation; change it with `beliefd ontology apply`"
    )
}

/// Whether two spellings are one name.
fn same(one: &str, other: &str) -> bool {
    letters(one) == letters(other)
}

fn letters(name: &str) -> String {
    text::key(name).replace('_', "")
}

/// Without a prefix such as `xsd:`.
fn local(name: &str) -> &str {
    name.rsplit(':').next().unwrap_or(name).trim()
}

/// Candidates are often a model's work, with names such as `Retail Account`.
fn identifier(name: &str, of: &str) -> Result<String, String> {
    let joined = text::words(name).collect::<Vec<_>>().join("_");
    if joined.is_empty() { Err(format!("{of} has no name")) } else { Ok(joined) }
}

fn restate(known: &mut String, given: &str) {
    if !given.trim().is_empty() {
        given.clone_into(known);
    }
}

fn add(known: &mut Vec<String>, more: impl IntoIterator<Item = String>) {
    *known = known.drain(..).chain(more).collect::<IndexSet<_>>().into_iter().collect();
}
