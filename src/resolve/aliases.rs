//! Which names stand for which entities in a space.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::entry::{Named, name_of, types_agree};
use super::{Entry, rules};
use crate::domain::{Digest, Entity, Object};

pub(super) const ALIAS_KEY: &str = "alias";

/// An entity, or with `None` the subject.
type Who = Option<Entity>;
/// What tells one [`Who`] from another.
type Identity = Option<(Option<String>, Digest)>;

fn identity(who: &Who) -> Identity {
    who.as_ref().map(|entity| (entity.label.clone(), name_of(&entity.name)))
}

/// For each alias, who claims it and whom that claimant's own name stands for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Aliases(BTreeMap<Digest, BTreeMap<Who, Who>>);

impl Aliases {
    /// A name that has ended still names its entity in older records, so only a retraction unjoins it.
    pub(super) fn new(entries: &[Entry]) -> Self {
        let mut slots = BTreeMap::<_, Vec<_>>::new();
        for entry in entries.iter().filter(|entry| entry.key == ALIAS_KEY) {
            slots.entry(entry.slot()).or_default().push(entry.clone());
        }
        let mut claimants = BTreeMap::<Digest, BTreeSet<Who>>::new();
        for entries in slots.values_mut() {
            entries.sort_by_key(|entry| entry.order);
            for fate in rules::judge(&[], entries).iter().filter(|fate| fate.retracted_by.is_none()) {
                claimants.entry(fate.entry.name().unwrap_or_default()).or_default().insert(fate.entry.about.clone());
            }
        }
        let roots = roots(&claimants);
        let with_root = |who: Who| (who.clone(), roots.get(&identity(&who)).cloned().unwrap_or(who));
        Self(claimants.into_iter().map(|(name, whom)| (name, whom.into_iter().map(with_root).collect())).collect())
    }

    /// Whether adding this entry may change what any name stands for.
    pub fn changed_by(&self, entry: &Entry) -> bool {
        let known = entry.name().and_then(|name| self.0.get(&name)).is_some_and(|whom| whom.contains_key(&entry.about));
        Self::concerns(entry) && !(entry.op.asserts() && known)
    }

    pub fn concerns(entry: &Entry) -> bool {
        entry.key == ALIAS_KEY
    }

    /// Replaces each name in the entry with whom it stands for.
    pub fn apply(&self, mut entry: Entry) -> Entry {
        if let Some(who) = entry.about.as_ref().and_then(|about| self.meaning(about)) {
            entry.about = who.clone();
        }
        if let Some(Named { object: Object::Entity(entity), .. }) = &entry.value
            && let Some(who) = self.meaning(entity)
        {
            entry.value = Some(Named::new(who.clone().map_or(Object::Subject, Object::Entity)));
        }
        entry
    }

    fn meaning(&self, entity: &Entity) -> Option<&Who> {
        if self.0.is_empty() {
            return None;
        }
        let claimants = self.0.get(&name_of(&entity.name))?;
        sole(claimants.iter().filter(|(claimant, _)| may_be(claimant, entity.label.as_deref())).map(|(_, root)| root))
    }
}

/// The friend Juniper is not the company.
fn may_be(who: &Who, label: Option<&str>) -> bool {
    types_agree(who.as_ref().map_or(Some("Person"), |entity| entity.label.as_deref()), label)
}

/// The one thing that all items are, unless there are none or they differ.
fn sole<T: PartialEq>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|first| items.all(|other| other == *first))
}

/// Follows aliases of aliases: for each claimant, whom it turns out to be, in its first spelling.
fn roots(claimants: &BTreeMap<Digest, BTreeSet<Who>>) -> BTreeMap<Identity, Who> {
    let mut spellings = BTreeMap::<Identity, &Who>::new();
    for who in claimants.values().flatten() {
        spellings.entry(identity(who)).and_modify(|first| *first = who.min(first)).or_insert(who);
    }
    let mut joined = BTreeMap::<Identity, Identity>::new();
    let root = |joined: &BTreeMap<Identity, Identity>, start: Identity| {
        std::iter::successors(Some(start), |node| joined.get(node).cloned()).last().flatten()
    };
    loop {
        let before = joined.len();
        for node in spellings.keys() {
            let Some((label, name)) = node.as_ref().filter(|_| !joined.contains_key(node)) else { continue };
            let others = claimants.get(name).into_iter().flatten().filter(|who| may_be(who, label.as_deref()));
            if let Some(target) = sole(others.map(|who| root(&joined, identity(who))).filter(|other| other != node)) {
                joined.insert(node.clone(), target);
            }
        }
        if joined.len() == before {
            let spelled = |node: &Identity| spellings.get(&root(&joined, node.clone())).copied().cloned().flatten();
            return spellings.keys().map(|node| (node.clone(), spelled(node))).collect();
        }
    }
}
