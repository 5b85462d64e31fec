//! Claims to beliefs to passport. Pure: no I/O and no clock.
//!
//! A record's claims, or the fields that a row's version changed, are [`Statement`]s. The ontology and the
//! space's [`Aliases`] place each as an [`Entry`] in a slot. The five rules turn a slot's entries into
//! beliefs, and a [`Shortlist`] of those makes the passport.

mod aliases;
mod beliefs;
mod entry;
mod explain;
mod passport;
mod rows;
mod rules;
mod shortlist;
mod statement;
#[cfg(test)]
mod tests;
mod timeline;

use std::collections::BTreeMap;

pub use aliases::Aliases;
pub use beliefs::Slot;
pub use entry::Entry;
pub use explain::{Explanation, Verdict, explain};
pub use passport::passport;
pub use rows::{RowHistory, Version};
pub use shortlist::Shortlist;
pub use statement::{Order, Statement};
pub use timeline::{Page, Timeline, paginate};

use crate::domain::{Belief, Digest};
use crate::ontology::Ontology;

/// Every claim of a space that the ontology accepts, by slot.
pub struct Placed {
    pub aliases: Aliases,
    pub slots: BTreeMap<Digest, Vec<Entry>>,
}

impl Placed {
    pub fn new(statements: &[Statement], ontology: &Ontology) -> Self {
        Self::of(statements.iter().filter_map(|statement| Entry::new(statement, ontology).ok()).collect())
    }

    pub fn of(entries: Vec<Entry>) -> Self {
        let aliases = Aliases::new(&entries);
        let mut slots = BTreeMap::<_, Vec<_>>::new();
        for entry in entries {
            let entry = aliases.apply(entry);
            slots.entry(entry.slot()).or_default().push(entry);
        }
        slots.values_mut().for_each(|entries| entries.sort_by_key(|entry| entry.order));
        Self { aliases, slots }
    }

    /// The beliefs, resolved from scratch.
    pub fn beliefs(&self) -> Vec<Belief> {
        self.slots.values().flat_map(|entries| Slot::default().outputs(entries)).collect()
    }
}
