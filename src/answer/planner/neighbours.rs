//! The part of a graph that a question has come near, read from the store by name.

use std::collections::HashMap;
use std::sync::Arc;

use crate::domain::{Belief, Entity, Kind, Object, Time};
use crate::ontology::Ontology;
use crate::pipeline::ledger::Header;
use crate::recall::{self, Recall};
use crate::sinks::{End, Filter, Name, Probe, Result};
use crate::text;

/// Beliefs that are read at each end of a name. One with more is a hub, and is read key by key.
const SAMPLE: usize = 100;
const SAMPLE_OF_A_SUBJECT: usize = 400;
/// Beliefs of one key that are read at a hub.
const MOST_OF_A_KEY: usize = 1000;
const SAMPLE_OF_A_FIRST_WORD: usize = 40;
/// A space with no more claims may be read whole.
const SMALL_SPACE: i64 = 500;
const ALL_TIME: Window = (Time::MIN, Time::MAX);

/// From the first instant to the last.
pub type Window = (Time, Time);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Place {
    /// The subject, or whoever says "I" in the shared space.
    Subject { shared: bool },
    /// In the form of [`text::name`].
    Named(String),
}

/// One end of a belief.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Thing<'a> {
    Subject { shared: bool },
    Entity(&'a Entity),
    Text(&'a str),
    Json(&'a str),
}

impl<'a> Thing<'a> {
    /// Empty for the subject.
    pub fn name(self) -> &'a str {
        match self {
            Self::Subject { .. } => "",
            Self::Entity(entity) => &entity.name,
            Self::Text(text) | Self::Json(text) => text,
        }
    }

    pub fn label(self) -> Option<&'a str> {
        match self {
            Self::Entity(entity) => entity.label.as_deref(),
            _ => None,
        }
    }

    pub fn is_plain(self) -> bool {
        matches!(self, Self::Text(_) | Self::Json(_))
    }

    pub fn place(self) -> Place {
        match self {
            Self::Subject { shared } => Place::Subject { shared },
            named => Place::Named(text::name(named.name())),
        }
    }
}

/// A belief, seen from one of its ends.
#[derive(Clone, Debug)]
pub struct Edge {
    pub belief: Arc<Belief>,
    pub shared: bool,
    pub near_end: End,
}

impl Edge {
    pub fn at(&self, end: End) -> Thing<'_> {
        let subject = Thing::Subject { shared: self.shared };
        match (end, &self.belief.value) {
            (End::About, _) => self.belief.about.as_ref().map_or(subject, Thing::Entity),
            (End::Value, Object::Subject) => subject,
            (End::Value, Object::Entity(entity)) => Thing::Entity(entity),
            (End::Value, Object::Text(text)) => Thing::Text(text),
            (End::Value, Object::Json(json)) => Thing::Json(json),
        }
    }

    pub fn near(&self) -> Thing<'_> {
        self.at(self.near_end)
    }

    pub fn far(&self) -> Thing<'_> {
        self.at(opposite(self.near_end))
    }

    pub fn is_same_belief(&self, other: &Self) -> bool {
        self.belief.id == other.belief.id && self.shared == other.shared
    }

    /// The same on every store.
    pub fn order(&self) -> (Time, &str, &str) {
        (self.belief.from, &self.belief.key, self.far().name())
    }
}

pub fn opposite(end: End) -> End {
    if end == End::About { End::Value } else { End::About }
}

#[derive(Default)]
pub struct Around {
    pub edges: Vec<Edge>,
    /// Whether there are more.
    pub is_cut: bool,
}

pub struct Neighbours<'a> {
    recall: &'a Recall,
    filter: &'a recall::Filter,
    ontology: Arc<Ontology>,
    /// Of the spaces that hold anything.
    headers: &'a [Header],
    now: Time,
    read: HashMap<Place, Around>,
    /// For each key that was read at a hub, whether there are more of it.
    keys_read: HashMap<(Place, String, Window), bool>,
}

impl<'a> Neighbours<'a> {
    pub fn new(
        recall: &'a Recall,
        filter: &'a recall::Filter,
        ontology: Arc<Ontology>,
        headers: &'a [Header],
        now: Time,
    ) -> Self {
        Self { recall, filter, ontology, headers, now, read: HashMap::new(), keys_read: HashMap::new() }
    }

    /// What has been read of a place.
    pub fn edges(&self, place: &Place) -> &[Edge] {
        self.read.get(place).map_or(&[], |around| &around.edges)
    }

    pub fn is_hub(&self, place: &Place) -> bool {
        self.read.get(place).is_some_and(|around| around.is_cut)
    }

    pub fn has_all_of(&self, places: &[Place], key: &str, during: Window) -> bool {
        let is_whole = |hub: &Place| self.keys_read.get(&(hub.clone(), key.to_owned(), during)) == Some(&false);
        places.iter().all(|place| !self.is_hub(place) || is_whole(place))
    }

    pub async fn load(&mut self, places: impl IntoIterator<Item = Place>) -> Result<()> {
        let wanted: indexmap::IndexSet<_> = places.into_iter().filter(|place| !self.read.contains_key(place)).collect();
        let (subjects, names): (Vec<_>, Vec<_>) =
            wanted.into_iter().partition(|it| matches!(it, Place::Subject { .. }));
        for (places, limit) in [(subjects, SAMPLE_OF_A_SUBJECT), (names, SAMPLE)] {
            let found = self.fetch(places.iter().map(probed).collect(), Filter { key: None, during: ALL_TIME, limit });
            let found = found.await?;
            self.read.extend(places.into_iter().zip(found));
        }
        Ok(())
    }

    /// Adds a key's beliefs to what has been read of those places that are hubs.
    pub async fn load_key(&mut self, places: &[Place], key: &str, during: Window) -> Result<()> {
        let is_new = |hub: &&Place| !self.keys_read.contains_key(&((*hub).clone(), key.to_owned(), during));
        let hubs: Vec<_> = places.iter().filter(|place| self.is_hub(place)).filter(is_new).collect();
        let filter = Filter { key: Some(key), during, limit: MOST_OF_A_KEY };
        let found = self.fetch(hubs.iter().map(|hub| probed(hub)).collect(), filter).await?;
        for (hub, Around { mut edges, is_cut }) in hubs.into_iter().zip(found) {
            self.keys_read.insert((hub.clone(), key.to_owned(), during), is_cut);
            let known = &mut self.read.entry(hub.clone()).or_default().edges;
            let same_key: Vec<_> = known.iter().filter(|edge| edge.belief.key == key).collect();
            edges.retain(|edge| !same_key.iter().any(|old| old.is_same_belief(edge) && old.near_end == edge.near_end));
            known.append(&mut edges);
        }
        Ok(())
    }

    /// For each word, some beliefs at whose near end is a name that starts with it.
    pub async fn starting_with(&self, words: Vec<String>) -> Result<Vec<Around>> {
        let filter = Filter { key: None, during: ALL_TIME, limit: SAMPLE_OF_A_FIRST_WORD };
        self.fetch(words.into_iter().map(|word| (Name::FirstWord(word), None)).collect(), filter).await
    }

    /// Each name with its type.
    pub async fn entities_of_small_spaces(&self) -> Result<Vec<(String, Option<String>)>> {
        let small = self.headers.iter().filter(|it| it.claims.accepted <= SMALL_SPACE && self.filter.admits_all());
        let spaces: Vec<_> = small.map(|header| header.space.clone()).collect();
        if spaces.is_empty() {
            return Ok(Vec::new());
        }
        let beliefs = self.recall.ledger().beliefs(&spaces, None).await?;
        let ends = beliefs.into_iter().flatten().flat_map(|belief| {
            let value = match belief.value {
                Object::Entity(entity) => Some(entity),
                Object::Text(name) if belief.kind == Kind::Fact => Some(Entity { label: None, name }),
                _ => None,
            };
            belief.about.into_iter().chain(value)
        });
        Ok(ends.map(|entity| (text::name(&entity.name), entity.label)).collect())
    }

    /// A name with a flag is looked for only in the shared space, or only in the other.
    async fn fetch(&self, names: Vec<(Name, Option<bool>)>, filter: Filter<'_>) -> Result<Vec<Around>> {
        let (ledger, mut probes, mut origins, mut results) = (self.recall.ledger(), Vec::new(), Vec::new(), Vec::new());
        for header in self.headers {
            let (space, id) = (&header.space, header.space.id());
            let is_here = |only: Option<bool>| only.is_none_or(|shared| shared == space.subject.is_none());
            for (number, (name, _)) in names.iter().enumerate().filter(|(_, it)| is_here(it.1)) {
                for end in [End::About, End::Value] {
                    let probe = Probe { space: id, end, name: name.clone() };
                    // A store would go through the key's whole history for what holds now.
                    if let (Name::Subject, End::About, Some(key)) = (name, end, filter.key)
                        && filter.during == (self.now, self.now)
                        && let Some(beliefs) = ledger.own_beliefs(header, &self.ontology, key, self.now).await?
                    {
                        results.push(((probe, (number, space)), beliefs));
                    } else {
                        probes.push(probe);
                        origins.push((number, space));
                    }
                }
            }
        }
        let found = ledger.touching(&probes, filter).await?;
        results.extend(probes.into_iter().zip(origins).zip(found));
        let mut arounds: Vec<_> = names.iter().map(|_| Around::default()).collect();
        for ((probe, (number, space)), mut beliefs) in results {
            arounds[number].is_cut |= beliefs.len() >= filter.limit;
            beliefs.retain(|belief| probe.finds(belief));
            if !self.filter.admits_all() && !beliefs.is_empty() {
                self.recall.sift(space, self.filter, &mut beliefs).await?;
            }
            let edge = |belief| Edge { belief: Arc::new(belief), shared: space.subject.is_none(), near_end: probe.end };
            arounds[number].edges.extend(beliefs.into_iter().map(edge));
        }
        arounds.iter_mut().for_each(|around| around.edges.sort_by(|a, b| a.order().cmp(&b.order())));
        Ok(arounds)
    }
}

fn probed(place: &Place) -> (Name, Option<bool>) {
    match place {
        Place::Subject { shared } => (Name::Subject, Some(*shared)),
        Place::Named(name) => (Name::Whole(name.clone()), None),
    }
}
