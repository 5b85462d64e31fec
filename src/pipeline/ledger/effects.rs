//! What stored records have changed: the difference between the beliefs with them and without them.
//!
//! It does not depend on which commit took them in, or in what company, so any process can tell it at any time.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use super::session::Session;
use super::slots::difference;
use super::{Ledger, uncontended};
use crate::domain::{Belief, Space, Time};
use crate::sinks::{BeliefChanges, Locator, Records, Result};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect {
    /// It holds, or holds longer, because of them.
    Added,
    /// A rival of theirs took over.
    Replaced,
    Ended,
    /// Without them it would have been believed, and now it never was.
    Removed,
}

impl Ledger {
    /// A row's version may change another space of the graph than its own.
    pub async fn effects(&self, space: &Space, records: &[Locator]) -> Result<Vec<(Space, Effect, Belief)>> {
        // Those who wait for one space's lock must not take all the connections to the store.
        let _alone = self.rehearsals[space.id().bucket(self.rehearsals.len() as u32) as usize].lock().await;
        let undone = uncontended(|| async {
            let mut session = Session::begin(self).await?;
            session.open(BTreeSet::from([space.clone()])).await?;
            let records = session.transaction.records(space, Records::These(records)).await?;
            if let Some(open) = session.spaces.get_mut(space) {
                open.records.removed = records.into_iter().map(Arc::new).collect();
            }
            session.rehearse().await
        });
        let of_space = |(space, undone): (Space, _)| {
            reversed(undone).into_iter().map(move |(effect, belief)| (space.clone(), effect, belief))
        };
        Ok(undone.await?.into_iter().flat_map(of_space).collect())
    }
}

/// `undone` is what taking the records out would do.
fn reversed(undone: BeliefChanges) -> Vec<(Effect, Belief)> {
    // A rebuilt space lists a belief that stays as both removed and added.
    let mut net = difference(undone.removed, undone.added);
    net.updated.extend(undone.updated);
    net.outdated.extend(undone.outdated);

    // A belief whose start has moved has a new id, but is no loss.
    let content = |belief: &Belief| (belief.about.clone(), belief.key.clone(), belief.value.clone());
    let gained: HashSet<_> = net.removed.iter().map(content).collect();
    let lost = net.added.into_iter().filter(|belief| !gained.contains(&content(belief)));
    let mut effects: Vec<_> = lost.map(|belief| (Effect::Removed, belief)).collect();
    effects.extend(net.removed.into_iter().map(|belief| (Effect::Added, belief)));
    for (with, without) in net.outdated.into_iter().zip(net.updated) {
        let [stops, would_stop] = [with.until, without.until].map(|until| until.unwrap_or(Time::MAX));
        match with.replaced_by {
            _ if stops == would_stop => {}
            _ if stops > would_stop => effects.push((Effect::Added, with)),
            Some(_) => effects.push((Effect::Replaced, with)),
            None => effects.push((Effect::Ended, with)),
        }
    }
    effects.sort_by(|(_, a), (_, b)| (a.from, &a.key, a.id).cmp(&(b.from, &b.key, b.id)));
    effects
}
