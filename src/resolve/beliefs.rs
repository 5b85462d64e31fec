//! Joins the intervals of a slot's assertions into beliefs.

use foldhash::{HashMap, HashSet};
use serde::{Deserialize, Serialize};

use super::rules::{self, Fate, Rank};
use super::{Entry, Order, Timeline};
use crate::domain::{Belief, Digest, Hasher, Object, Op, Replacement, Time};

/// Of records' ids. About as much as the entries of a full page take.
const BULKY_BYTES: usize = 3000;

/// All that the entries said before a cut contribute to the beliefs after it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Slot {
    /// The beliefs that reach the cut, as far as they had come by then.
    open: Vec<Growing>,
    /// One of each kind of assertion that holds at the cut, and all that start after it. `until` is the stop.
    live: Vec<Entry>,
    cut: Option<Time>,
}

/// A belief to which further assertions can be joined.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Growing {
    name: Digest,
    belief: Belief,
    top: Rank,
    last_said: Order,
}

/// Assertions with this in common support one belief.
type Identity<'a> = (&'a str, Option<Digest>, Option<&'a str>, Option<&'a str>);

fn identity(entry: &Entry) -> Identity<'_> {
    (&entry.key, entry.name(), entry.label(), entry.day.as_deref())
}

impl Growing {
    fn identity(&self) -> Identity<'_> {
        (&self.belief.key, Some(self.name), self.belief.value.label(), self.belief.day.as_deref())
    }

    /// The first assertion gives a belief its spelling, so that later ones never rename it.
    fn begin(fate: &Fate<'_>) -> Option<Self> {
        let entry = fate.entry;
        let value = entry.value.as_ref()?;
        let about = entry.about.as_ref();
        let id = Hasher::new("belief")
            .optional(about.and_then(|about| about.label.as_deref()))
            .optional(about.map(|about| about.name.as_str()))
            .text(&entry.key)
            .number(matches!(value.object, Object::Entity(_) | Object::Subject).into())
            .optional(value.object.label())
            .text(value.object.text(""))
            .optional(entry.day.as_deref())
            .number(entry.start.micros());
        let belief = Belief {
            id: id.finish(),
            about: entry.about.clone(),
            key: entry.key.clone(),
            value: value.object.clone(),
            from: entry.start,
            until: None,
            kind: entry.kind,
            many: entry.many,
            declared: entry.declared_key,
            day: entry.day.clone(),
            records: [entry.mention.record.as_str()].into_iter().collect(),
            last_mention: entry.mention.clone(),
            confidence: entry.confidence,
            properties: entry.properties.clone(),
            replaced_by: None,
        };
        Some(Self { name: value.name, belief, top: fate.rank(), last_said: entry.order })
    }

    fn join(&mut self, fate: &Fate<'_>) {
        let (entry, belief) = (fate.entry, &mut self.belief);
        belief.records.add(&entry.mention.record);
        if entry.order > self.last_said {
            (self.last_said, belief.last_mention) = (entry.order, entry.mention.clone());
        }
        if fate.rank() > self.top {
            (self.top, belief.confidence, belief.properties) =
                (fate.rank(), entry.confidence, entry.properties.clone());
        }
    }
}

impl Slot {
    /// The beliefs that the assertions starting before `horizon` make, each with its end.
    fn grow(&self, fates: &[Fate<'_>], horizon: Time) -> Vec<(Growing, Time)> {
        let mut held: Vec<_> = fates.iter().filter_map(|fate| Some((fate, fate.believed_until()?))).collect();
        held.retain(|(fate, _)| fate.entry.start < horizon);
        held.sort_unstable_by_key(|(fate, _)| (fate.entry.start, fate.entry.order));

        let cut = self.cut.unwrap_or(Time::MIN);
        let mut beliefs: Vec<_> = self.open.iter().map(|open| (open.clone(), cut)).collect();
        let mut latest: HashMap<_, _> = self.open.iter().map(Growing::identity).zip(0..).collect();
        for (fate, end) in held {
            match latest.get(&identity(fate.entry)).map(|&place| &mut beliefs[place]) {
                Some((growing, so_far)) if fate.entry.start <= *so_far => {
                    *so_far = end.max(*so_far);
                    if fate.entry.start >= cut {
                        growing.join(fate);
                    }
                }
                _ => {
                    latest.insert(identity(fate.entry), beliefs.len());
                    beliefs.extend(Growing::begin(fate).map(|growing| (growing, end)));
                }
            }
        }
        beliefs
    }
}

/// For each belief, the rival that starts just as it ends.
fn replacements(beliefs: &[(Growing, Time)]) -> Vec<Option<Replacement>> {
    // An exclusive value is found by its start alone, an opposite by its start and name.
    let mut starting = HashMap::<_, Vec<&Growing>>::default();
    let endings: HashSet<_> = beliefs.iter().map(|(_, end)| *end).collect();
    for (new, _) in beliefs.iter().filter(|(new, _)| endings.contains(&new.belief.from)) {
        starting.entry((new.belief.from, Some(new.name))).or_default().push(new);
        if !new.belief.many {
            starting.entry((new.belief.from, None)).or_default().push(new);
        }
    }
    let replacement = |(old, end): &(Growing, Time)| {
        let at = |name| starting.get(&(*end, name)).into_iter().flatten();
        let opposite = at(Some(old.name)).filter(|new| new.belief.key != old.belief.key);
        let other = at(None).filter(|new| !old.belief.many && new.belief.key == old.belief.key && new.name != old.name);
        let new = &opposite.chain(other).min_by_key(|new| new.belief.id)?.belief;
        Some(Replacement { key: new.key.clone(), value: new.value.clone(), record: new.records.iter().next()?.into() })
    };
    beliefs.iter().map(replacement).collect()
}

impl Timeline for Slot {
    type Item = Entry;
    type Output = Belief;

    fn order(entry: &Entry) -> Order {
        entry.order
    }

    fn reach(entry: &Entry) -> Time {
        // These two depend on assertions that are long over, which a checkpoint has forgotten.
        if entry.op == Op::Retract || entry.yields {
            return Time::MIN;
        }
        entry.order.time.min(entry.start).min(entry.until)
    }

    fn outputs(&self, entries: &[Entry]) -> Vec<Belief> {
        let beliefs = self.grow(&rules::judge(&self.live, entries), Time::MAX);
        let replacements = replacements(&beliefs);
        let finish = |((growing, end), replaced_by): ((Growing, Time), _)| Belief {
            until: (end < Time::MAX).then_some(end),
            replaced_by,
            ..growing.belief
        };
        beliefs.into_iter().zip(replacements).map(finish).collect()
    }

    fn advance(&self, entries: &[Entry], cut: Time) -> Option<Self> {
        // A later end could still lower such a rank, and so change the past.
        if self.live.iter().chain(entries).any(|entry| entry.start < cut && cut <= entry.speaks_for) {
            return None;
        }
        let fates = rules::judge(&self.live, entries);
        let mut kinds = HashSet::default();
        let mut matters = |fate: &Fate<'_>, kind| match fate.entry.start < cut {
            true => fate.believed_until().is_some_and(|end| end >= cut) && kinds.insert(kind),
            false => !fate.removed(),
        };
        let mut live: Vec<_> = fates
            .iter()
            .filter(|fate| matters(fate, (identity(fate.entry), fate.entry.many, fate.entry.scope, fate.stop)))
            .map(|fate| Entry { until: fate.stop, ..fate.entry.clone() })
            .collect();
        live.sort_by_key(|entry| entry.order);
        let open = self.grow(&fates, cut).into_iter().filter(|(_, end)| *end >= cut).map(|(growing, _)| growing);
        Some(Self { open: open.collect(), live, cut: Some(cut) })
    }

    fn size(&self) -> usize {
        self.live.len()
    }

    fn is_bulky(&self) -> bool {
        self.open.iter().map(|open| open.belief.records.bytes()).sum::<usize>() > BULKY_BYTES
    }
}
