//! The few beliefs of a space that its passport may show, kept up to date without reading the rest.

use std::cmp::Reverse;
use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::aliases::ALIAS_KEY;
use crate::domain::{Belief, Digest, Entity, Hints, Kind, Object, RecordIds, Time};
use crate::text;

/// An open loop that nobody has mentioned for this long leaves the passport.
const OPEN_LOOP_DAYS: i64 = 90;
/// Kept beyond a section's length, so that a few endings do not force a read of every belief.
const SPARES: usize = 12;
const VALUE_CHARS: usize = 500;
const HINTS_OF_A_KIND: usize = 40;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Section {
    Facts,
    Preferences,
    OpenLoops,
    Events,
    Aliases,
    Changes,
}

/// The greater one is shown first.
type Priority = (bool, Time, Digest);

impl Section {
    const ALL: [Self; 6] =
        [Self::Facts, Self::Preferences, Self::OpenLoops, Self::Events, Self::Aliases, Self::Changes];

    fn length(self) -> usize {
        match self {
            Self::Facts => 80,
            Self::Preferences | Self::Events => 40,
            Self::OpenLoops | Self::Aliases => 20,
            Self::Changes => 8,
        }
    }

    /// Whether it shows the belief at `now`, or may later.
    fn takes(self, belief: &Belief, now: Time) -> bool {
        let home = match belief.kind {
            _ if belief.key == ALIAS_KEY && belief.about.is_some() => Self::Aliases,
            Kind::Fact => Self::Facts,
            Kind::Preference => Self::Preferences,
            Kind::OpenLoop => Self::OpenLoops,
            Kind::Event => Self::Events,
        };
        match self {
            Self::Changes => belief.replaced_by.is_some(),
            Self::OpenLoops if belief.last_mention.time.plus_days(OPEN_LOOP_DAYS) < now => false,
            _ => self == home && !belief.ended_by(now),
        }
    }

    /// Of those that it takes, whether it shows this one at `now`.
    fn shows(self, belief: &Belief, now: Time) -> bool {
        match self {
            Self::Changes => belief.ended_by(now),
            // An appointment matters before it happens.
            Self::Events => belief.from.min(belief.last_mention.time) <= now,
            _ => belief.from <= now,
        }
    }

    fn priority(self, belief: &Belief) -> Priority {
        match self {
            Self::Changes => (false, belief.until.unwrap_or(Time::MAX), belief.id),
            Self::OpenLoops | Self::Events => (false, belief.last_mention.time, belief.id),
            _ => (is_core(belief), belief.last_mention.time, belief.id),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Shortlist([Candidates; 6]);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Candidates {
    /// Every belief above `floor` that the section takes, highest first.
    beliefs: Vec<Belief>,
    floor: Option<Priority>,
}

impl Shortlist {
    /// From all the beliefs of a space.
    pub fn new<'a>(beliefs: impl Iterator<Item = &'a Belief> + Clone, now: Time) -> Self {
        let mut shortlist = Self::default();
        shortlist.update(&HashSet::new(), beliefs, now);
        shortlist
    }

    /// Drops the beliefs with these ids, takes in new ones, and moves on to a time no earlier than before.
    pub fn update<'a>(&mut self, gone: &HashSet<Digest>, new: impl Iterator<Item = &'a Belief> + Clone, now: Time) {
        for (section, Candidates { beliefs, floor }) in Section::ALL.into_iter().zip(&mut self.0) {
            let kept = std::mem::take(beliefs).into_iter().filter(|belief| !gone.contains(&belief.id));
            let mut ranked: Vec<_> = kept
                .map(std::borrow::Cow::Owned)
                .chain(new.clone().map(std::borrow::Cow::Borrowed))
                .filter(|belief| section.takes(belief, now) && Some(section.priority(belief)) > *floor)
                .collect();
            ranked.sort_by_cached_key(|belief| Reverse(section.priority(belief)));
            let mut shown = ranked.iter().enumerate().filter(|(_, belief)| section.shows(belief, now));
            if let Some((place, first_dropped)) = shown.nth(section.length() + SPARES) {
                *floor = Some(section.priority(first_dropped));
                ranked.truncate(place);
            }
            beliefs.extend(ranked.into_iter().map(|belief| abridged(belief.into_owned())));
        }
    }

    /// Whether it can still fill the passport at `now`. If not, it must be made anew.
    pub fn suffices(&self, now: Time) -> bool {
        let filled = |section: Section| self.shown(section, now).count() == section.length();
        Section::ALL.into_iter().all(|section| self.0[section as usize].floor.is_none() || filled(section))
    }

    pub(super) fn shown(&self, section: Section, now: Time) -> impl Iterator<Item = &Belief> {
        let beliefs = self.0[section as usize].beliefs.iter();
        beliefs.filter(move |belief| section.takes(belief, now) && section.shows(belief, now)).take(section.length())
    }

    pub fn hints(&self) -> Hints {
        let of = |section: Section| &self.0[section as usize].beliefs;
        let beliefs = [Section::Aliases, Section::Facts, Section::Preferences].into_iter().flat_map(of);
        Hints {
            keys: first_distinct(beliefs.clone().filter(|belief| !belief.declared).map(|belief| &belief.key)),
            entities: first_distinct(beliefs.flat_map(entities)),
            open_loops: of(Section::OpenLoops).iter().map(|belief| belief.value.text("").to_owned()).collect(),
            ..Hints::default()
        }
    }
}

/// The subject's name or allergy must not be pushed out by newer talk of other things.
pub(super) fn is_core(belief: &Belief) -> bool {
    belief.about.is_none() && belief.declared
}

/// The entities that a belief names. An untyped preference such as "short answers" is not worth listing.
pub(super) fn entities(belief: &Belief) -> impl Iterator<Item = &Entity> {
    let value = match &belief.value {
        Object::Entity(entity) if entity.label.is_some() || belief.kind == Kind::Fact => Some(entity),
        _ => None,
    };
    belief.about.iter().chain(value)
}

fn first_distinct<'a, T: Clone + Eq + std::hash::Hash + 'a>(items: impl Iterator<Item = &'a T>) -> Vec<T> {
    let mut seen = HashSet::new();
    items.filter(|item| seen.insert(*item)).take(HINTS_OF_A_KIND).cloned().collect()
}

/// Without what no passport shows, and with long values cut, so that the list stays small.
fn abridged(mut belief: Belief) -> Belief {
    belief.records = RecordIds::default();
    belief.properties = None;
    let values = std::iter::once(&mut belief.value).chain(belief.replaced_by.as_mut().map(|new| &mut new.value));
    for value in values {
        if let Object::Text(long) | Object::Json(long) = value
            && long.chars().nth(VALUE_CHARS).is_some()
        {
            *value = Object::Text(text::shorten(long, VALUE_CHARS));
        }
    }
    belief
}
