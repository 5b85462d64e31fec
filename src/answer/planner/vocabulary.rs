//! An ontology's keys and types as words, and what sort of thing an end of a belief is.

use std::collections::HashMap;
use std::sync::Arc;

use super::neighbours::{Edge, Thing, opposite};
use super::senses::{Origin, Predicate};
use crate::answer::english::lists::{
    ANY_ORGANIZATION, ANY_PERSON, ANY_PLACE, List, MEASURES, ORGANIZATIONS, PERSONS, PLACES, ROLES, THINGS,
};
use crate::answer::english::{self, Word, words_of_term};
use crate::domain::{Period, Time};
use crate::ontology::{Key, Ontology, Range};
use crate::recall;
use crate::sinks::End;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Person,
    Organization,
    Place,
    Other,
}

static CLASSES: [(Class, &List, &List); 3] = [
    (Class::Person, &ANY_PERSON, &PERSONS),
    (Class::Organization, &ANY_ORGANIZATION, &ORGANIZATIONS),
    (Class::Place, &ANY_PLACE, &PLACES),
];

impl Class {
    pub fn of_noun(word: &Word) -> Option<Self> {
        let has = |list: &List| list.has(&word.lemma);
        let class = CLASSES.iter().find(|(_, any, some)| has(any) || has(some)).map(|(class, ..)| *class);
        class.or(has(&ROLES).then_some(Self::Person)).or(has(&THINGS).then_some(Self::Other))
    }

    fn of_words(words: &[Word]) -> Self {
        let general = CLASSES.iter().find(|(_, any, _)| words.iter().any(|word| any.has(&word.lemma)));
        general.map(|(class, ..)| *class).or_else(|| words.iter().find_map(Self::of_noun)).unwrap_or(Self::Other)
    }
}

/// How well a noun says what a thing is.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    /// The thing is of another sort.
    Wrong,
    Unknown,
    /// "Bank" for an organization.
    Likely,
    Named,
}

#[derive(Clone)]
struct Type {
    words: Vec<Word>,
    described: Vec<Word>,
    class: Class,
}

impl Type {
    fn new(names: &[&str], description: &str) -> Self {
        let words: Vec<_> = names.iter().flat_map(|name| words_of_term(name)).collect();
        // What follows "that" is what it does, and not what it is.
        let described =
            english::words(description).into_iter().take_while(|word| !word.is(&["that", "which", "who", "by"]));
        Self { class: Class::of_words(&words), words, described: described.collect() }
    }
}

pub struct Vocabulary {
    pub ontology: Arc<Ontology>,
    predicates: HashMap<String, Arc<Predicate>>,
    types: HashMap<String, Type>,
}

impl Vocabulary {
    pub fn new(ontology: Arc<Ontology>) -> Self {
        let of_type = |(label, description): (&str, &str)| {
            (label.to_owned(), Type::new(&ontology.type_names(label), description))
        };
        let types: HashMap<_, _> = ontology.types().map(of_type).collect();
        let labels: Vec<_> = ontology.types().flat_map(|(label, _)| words_of_term(label)).collect();
        let is_type = |word: &Word| {
            labels.iter().any(|label| label.lemma == word.lemma)
                || CLASSES.iter().any(|(_, any, _)| any.has(&word.lemma))
        };
        let predicate = |key: &Key| (key.name.clone(), Arc::new(Predicate::declared(key, &ontology, is_type)));
        Self { predicates: ontology.keys().map(predicate).collect(), types, ontology }
    }

    pub fn predicate(&self, key: &str) -> Arc<Predicate> {
        self.predicates.get(key).cloned().unwrap_or_else(|| Arc::new(Predicate::coined(key)))
    }

    /// The declared keys of which the word alone is a name.
    pub fn keys_named<'a>(&'a self, word: &'a Word) -> impl Iterator<Item = &'a Key> {
        self.ontology.keys().filter(move |key| {
            let mut names = self.predicates[&key.name].senses.iter().filter(|sense| sense.origin == Origin::Name);
            names.any(|sense| matches!(&sense.terms[..], [only] if only.word.root == word.root))
        })
    }

    /// The declared keys that are this very noun but for their measure, as `monthly_rent` is "rent".
    pub fn figures_named<'a>(&'a self, noun: &'a Word) -> impl Iterator<Item = &'a Key> {
        self.ontology.keys().filter(move |key| {
            let mut names = self.predicates[&key.name].senses.iter().filter(|sense| sense.origin == Origin::Name);
            key.range == Range::Plain
                && names.any(|sense| {
                    let lemmas = sense.terms.iter().map(|term| &term.word.lemma);
                    lemmas.filter(|lemma| !MEASURES.has(lemma)).eq([&noun.lemma])
                })
        })
    }

    /// Whether the ontology has a key or a type of this name.
    pub fn knows(&self, word: &Word) -> bool {
        self.keys_named(word).next().is_some() || self.ontology.label(&word.lemma).is_some()
    }

    /// Whether the noun is a type whose names are no kinds: of people, organizations or places, or with a `category`.
    pub fn has_kinds(&self, noun: &Word) -> bool {
        let Some(label) = self.ontology.label(&noun.lemma) else { return false };
        let mut keys = self.ontology.keys().filter(|key| key.sources.iter().any(|source| source == label));
        self.class_of(label) != Class::Other
            || keys.any(|key| {
                let name = key.name.strip_suffix("_type").or(key.name.strip_suffix("_category"));
                ["type", "kind", "category"].contains(&key.name.as_str())
                    || name.is_some_and(|start| {
                        words_of_term(start).iter().any(|it| it.root == noun.root || it.shares(noun).is_some())
                    })
            })
    }

    /// Whether something of this type can be at that end of the key.
    pub fn admits(&self, key: &Key, end: End, thing: Thing<'_>) -> bool {
        let allowed: Vec<_> =
            if end == End::About { key.sources.iter().map(String::as_str).collect() } else { key.targets() };
        let label = match thing {
            Thing::Subject { .. } if end == End::About => return true,
            Thing::Subject { .. } => self.ontology.label("person"),
            Thing::Text(_) | Thing::Json(_) => return end == End::Value,
            Thing::Entity(entity) => entity.label.as_deref(),
        };
        (end == End::About || key.range != Range::Plain)
            && (allowed.is_empty()
                || allowed.into_iter().any(|allowed| self.ontology.types_overlap(label, Some(allowed))))
    }

    /// The type of the thing at an end: its own, or else those that the key allows there.
    fn labels<'a>(&'a self, edge: &'a Edge, end: End) -> Vec<&'a str> {
        match (edge.at(end), self.ontology.key(&edge.belief.key)) {
            (Thing::Subject { .. }, _) => vec![self.ontology.label("person").unwrap_or("Person")],
            (thing, _) if thing.label().is_some() => thing.label().into_iter().collect(),
            (_, Some(key)) if end == End::Value => key.targets(),
            (_, Some(key)) => key.sources.iter().map(String::as_str).collect(),
            (_, None) => Vec::new(),
        }
    }

    fn with_type<T>(&self, label: &str, read: impl Fn(&Type) -> T) -> T {
        self.types.get(label).map_or_else(|| read(&Type::new(&[label], "")), &read)
    }

    pub fn class_of(&self, label: &str) -> Class {
        self.with_type(label, |it| it.class)
    }

    /// `None` if nothing says.
    pub fn class(&self, edge: &Edge, end: End) -> Option<Class> {
        let classes: Vec<_> = self.labels(edge, end).into_iter().map(|label| self.class_of(label)).collect();
        classes.first().copied().filter(|first| classes.iter().all(|class| class == first))
    }

    pub fn far_class(&self, edge: &Edge) -> Option<Class> {
        self.class(edge, opposite(edge.near_end))
    }

    pub fn fit(&self, noun: &Word, edge: &Edge, end: End) -> Fit {
        let (class, labels) = (Class::of_noun(noun), self.labels(edge, end));
        let is_general = CLASSES.iter().any(|(_, any, _)| any.has(&noun.lemma));
        let fit = |of: &Type| match () {
            () if of.words.iter().any(|word| word.lemma == noun.lemma) => Fit::Named,
            () if is_general && class == Some(of.class) => Fit::Named,
            () if self.ontology.label(&noun.lemma).is_some() => Fit::Wrong,
            // "Medication" for a Drug. A role is more than a type.
            () if of.words.iter().any(|word| noun.is_a_noun_like(word)) => {
                if class.is_none() && !noun.names_a_doer() && of.class == Class::Other {
                    Fit::Named
                } else {
                    Fit::Likely
                }
            }
            () if of.described.iter().any(|word| word.lemma == noun.lemma) => Fit::Likely,
            // A country is not the city that a key of places holds.
            () if class == Some(of.class) && matches!(of.class, Class::Person | Class::Organization) => Fit::Likely,
            () => Fit::Wrong,
        };
        let by_type = labels.iter().map(|label| self.with_type(label, fit)).max();
        let name = english::words(edge.at(end).name());
        match by_type {
            Some(Fit::Named) => Fit::Named,
            _ if name.len() > 1 && !noun.capital && name.iter().any(|word| word.lemma == noun.lemma) => Fit::Likely,
            _ if class.is_none() && recall::is_kind_of(edge.at(end).name(), &noun.text) => Fit::Likely,
            Some(Fit::Wrong) if class.is_none() && labels.iter().all(|it| !self.types.contains_key(*it)) => {
                Fit::Unknown
            }
            Some(fit) => fit,
            None if is_quantity(edge.at(end)) || name.last().is_some_and(|word| THINGS.has(&word.lemma)) => Fit::Wrong,
            None => Fit::Unknown,
        }
    }

    /// Whether it is plainly something that is managed or owned, and nobody who does so.
    pub fn is_inanimate(&self, edge: &Edge, end: End) -> bool {
        match self.class(edge, end) {
            Some(Class::Person) => false,
            Some(Class::Place | Class::Other) => true,
            Some(Class::Organization) | None => {
                english::words(edge.at(end).name()).iter().any(|word| THINGS.has(&word.lemma))
            }
        }
    }
}

pub fn is_number(thing: Thing<'_>) -> bool {
    let digits = thing.name().trim_start_matches(|c: char| !c.is_alphanumeric());
    thing.is_plain() && digits.starts_with(|c: char| c.is_ascii_digit())
}

pub fn is_date(thing: Thing<'_>) -> bool {
    let parses = |text: &str| Period::parse(text, Time::default().into()).is_ok();
    let name = thing.name();
    name.contains(|c: char| c.is_ascii_digit()) && (parses(name) || parses(&format!("{name} 2000")))
}

/// A number, a date or a truth value: nothing that is anyone or anywhere.
pub fn is_quantity(thing: Thing<'_>) -> bool {
    matches!(thing, Thing::Json(_)) || (thing.is_plain() && (is_date(thing) || thing.name().parse::<f64>().is_ok()))
}
