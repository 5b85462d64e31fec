//! The five rules, applied to the entries of one slot in O(n log n).

use std::collections::BTreeMap;

use foldhash::HashMap;

use serde::{Deserialize, Serialize};

use super::entry::types_agree;
use super::{Entry, Order};
use crate::domain::{Digest, Op, Time};

/// Rule 3. The greater one wins.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Rank {
    pub speaks_for: Time,
    start: Time,
    order: Order,
}

/// What the rules make of one assertion.
pub struct Fate<'a> {
    pub entry: &'a Entry,
    pub stop: Time,
    pub ended_by: Option<&'a Entry>,
    pub retracted_by: Option<&'a Entry>,
    /// The higher-ranked rival that starts first.
    pub outranked_by: Option<&'a Entry>,
}

impl Fate<'_> {
    pub fn removed(&self) -> bool {
        self.retracted_by.is_some() || self.stop <= self.entry.start
    }

    pub fn rank(&self) -> Rank {
        let Entry { speaks_for, start, order, yields, .. } = *self.entry;
        Rank { speaks_for: if yields { Time::MIN } else { speaks_for.min(self.stop).max(start) }, start, order }
    }

    /// Rule 5: it is believed from its start until this, if ever.
    pub fn believed_until(&self) -> Option<Time> {
        let end = self.outranked_by.map_or(self.stop, |rival| rival.start.min(self.stop));
        (!self.removed() && end > self.entry.start).then_some(end)
    }
}

/// The fate of each assertion, highest rank first. Both lists are in the order said; `settled` holds
/// earlier assertions whose effect on each other is already in their `until`.
pub fn judge<'a>(settled: &'a [Entry], entries: &'a [Entry]) -> Vec<Fate<'a>> {
    let mut endings = Endings::default();
    let mut fates = Vec::new();
    for entry in entries.iter().rev() {
        if entry.op.asserts() {
            fates.push(endings.fate(entry));
        }
        endings.add(entry);
    }
    fates.extend(settled.iter().map(|entry| endings.fate(entry)));
    fates.sort_unstable_by_key(|fate| std::cmp::Reverse(fate.rank()));
    let mut rivals = Rivals::default();
    for fate in fates.iter_mut().filter(|fate| !fate.removed()) {
        fate.outranked_by = rivals.first_against(fate.entry);
        rivals.add(fate.entry);
    }
    fates
}

/// Rule 2: the ends and retractions said after the entry at hand, by the name and scope that they reach.
#[derive(Default)]
struct Endings<'a>(HashMap<(Option<Digest>, Option<Digest>), Vec<Ending<'a>>>);

struct Ending<'a> {
    key: &'a str,
    label: Option<&'a str>,
    ends: BTreeMap<Time, &'a Entry>,
    retraction: Option<&'a Entry>,
}

impl<'a> Endings<'a> {
    fn add(&mut self, entry: &'a Entry) {
        if entry.op.asserts() && entry.until == Time::MAX {
            return;
        }
        let (key, label) = (entry.key.as_str(), entry.label());
        let alike = self.0.entry((entry.name(), entry.scope)).or_default();
        let place = alike.iter().position(|ending| (ending.key, ending.label) == (key, label)).unwrap_or_else(|| {
            alike.push(Ending { key, label, ends: BTreeMap::new(), retraction: None });
            alike.len() - 1
        });
        match entry.op {
            Op::Retract => alike[place].retraction = Some(entry),
            Op::End => _ = alike[place].ends.insert(entry.start, entry),
            Op::Assert | Op::Begin => _ = alike[place].ends.insert(entry.until, entry),
        }
    }

    fn fate(&self, entry: &'a Entry) -> Fate<'a> {
        let mut fate = Fate { entry, stop: entry.until, ended_by: None, retracted_by: None, outranked_by: None };
        let reaching = [(entry.name(), None), (None, None), (entry.name(), entry.scope), (None, entry.scope)];
        for ending in reaching.iter().filter_map(|reach| self.0.get(reach)).flatten() {
            if ending.key != entry.key || !types_agree(ending.label, entry.label()) {
                continue;
            }
            fate.retracted_by = fate.retracted_by.or(ending.retraction);
            if let Some((&time, &end)) = ending.ends.range(entry.start..).next().filter(|(time, _)| **time < fate.stop)
            {
                (fate.stop, fate.ended_by) = (time, Some(end));
            }
        }
        fate
    }
}

/// Rule 4: of the assertions that outrank the one at hand, the few that could be the first rival to start.
#[derive(Default)]
struct Rivals<'a> {
    /// For each key, the two earliest different values that are not `many`.
    exclusive: Vec<&'a Entry>,
    /// For each name under a key that has an opposite, the earliest of each key and type.
    by_name: HashMap<Option<Digest>, Vec<&'a Entry>>,
}

impl<'a> Rivals<'a> {
    fn first_against(&self, entry: &Entry) -> Option<&'a Entry> {
        let same_name = self.by_name.get(&entry.name()).into_iter().flatten();
        self.exclusive
            .iter()
            .chain(same_name)
            .filter(|other| are_rivals(entry, other))
            .min_by_key(|rival| rival.start)
            .copied()
    }

    fn add(&mut self, entry: &'a Entry) {
        if entry.opposite.is_some() {
            keep_earliest(self.by_name.entry(entry.name()).or_default(), entry);
        }
        if !entry.many {
            keep_earliest(&mut self.exclusive, entry);
            self.exclusive.sort_by_key(|other| other.start);
            let mut of_key = 0;
            self.exclusive.retain(|other| {
                of_key += usize::from(other.key == entry.key);
                other.key != entry.key || of_key <= 2
            });
        }
    }
}

fn keep_earliest<'a>(kept: &mut Vec<&'a Entry>, entry: &'a Entry) {
    match kept.iter_mut().find(|other| other.key == entry.key && same_value(other, entry)) {
        Some(other) if entry.start < other.start => *other = entry,
        Some(_) => {}
        None => kept.push(entry),
    }
}

fn same_value(one: &Entry, other: &Entry) -> bool {
    one.name() == other.name() && one.label() == other.label()
}

/// Within a slot, two different keys are opposites.
fn are_rivals(one: &Entry, other: &Entry) -> bool {
    if one.key == other.key {
        !one.many && !other.many && !same_value(one, other)
    } else {
        one.name() == other.name() && types_agree(one.label(), other.label())
    }
}
