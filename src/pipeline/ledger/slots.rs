//! Edits one slot, and says which beliefs that changes.
//!
//! Values that are all `many` cannot affect each other, so a slot that holds a great number of them is
//! spread by name over several chains. Adding one then costs the same however many there are.

use std::collections::BTreeMap;

use foldhash::{HashMap, HashSet};
use futures_util::future::try_join_all;
use serde::{Deserialize, Serialize};

use super::cells::Cells;
use super::chain::{Chain, Edit};
use super::keys;
use crate::domain::{Belief, Digest};
use crate::resolve::{Entry, Slot};
use crate::sinks::{BeliefChanges, Result};

/// A shard in which more values than this hold at once is divided.
const SHARD_VALUES: usize = 48;
const GROWTH: u32 = 4;

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Spread {
    #[default]
    Single,
    Shards(u32),
    /// It is large, but has rivals of different values, which must stay together.
    Indivisible,
}

impl Spread {
    pub fn shards(self) -> u32 {
        if let Self::Shards(count) = self { count } else { 1 }
    }
}

pub struct SlotEditor<'a> {
    pub cells: &'a Cells,
    pub space: Digest,
    pub slot: Digest,
    pub spread: Spread,
    /// Whether the store is known to have none of it.
    pub new: bool,
}

impl SlotEditor<'_> {
    pub async fn edit(mut self, edit: Edit<Entry>) -> Result<(Digest, Spread, BeliefChanges)> {
        if self.spread.shards() > 1 && edit.added.iter().any(Entry::excludes_others) {
            let entries = self.take_all().await?;
            self.lay_out(entries, Spread::Indivisible)?;
        }
        let mut edits = BTreeMap::<u32, Edit<Entry>>::new();
        self.route(edit.removed, |shard, entry| edits.entry(shard).or_default().removed.push(entry));
        self.route(edit.added, |shard, entry| edits.entry(shard).or_default().added.push(entry));
        let (mut changes, mut crowded) = (BeliefChanges::default(), false);
        for (before, after) in try_join_all(edits.into_iter().map(|(shard, edit)| self.edit_shard(shard, edit))).await?
        {
            crowded |= open_values(&after) > SHARD_VALUES;
            changes.extend(difference(before, after));
        }
        if crowded && self.spread != Spread::Indivisible {
            let entries = self.take_all().await?;
            let spread = self.wider(&entries);
            self.lay_out(entries, spread)?;
        }
        Ok((self.slot, self.spread, changes))
    }

    /// The beliefs in reach of the edit, before and after it.
    async fn edit_shard(&self, shard: u32, edit: Edit<Entry>) -> Result<(Vec<Belief>, Vec<Belief>)> {
        let key = keys::shard(self.space, self.slot, shard);
        let mut chain: Chain<Slot> =
            if self.new { Chain::empty(key) } else { Chain::for_edit(self.cells, key, &edit).await? };
        let before = chain.outputs();
        chain.apply(edit);
        let after = chain.outputs();
        chain.save(self.cells).map(|()| (before, after))
    }

    /// An entry with no value reaches every value, so every shard gets it.
    fn route(&self, entries: Vec<Entry>, mut give: impl FnMut(u32, Entry)) {
        let shards = self.spread.shards();
        for entry in entries {
            match entry.name() {
                Some(name) => give(name.bucket(shards), entry),
                None => (0..shards).for_each(|shard| give(shard, entry.clone())),
            }
        }
    }

    fn wider(&self, entries: &[Entry]) -> Spread {
        if entries.iter().any(Entry::excludes_others) {
            return Spread::Indivisible;
        }
        let names = entries.iter().map(Entry::name).collect::<HashSet<_>>().len();
        let mut shards = self.spread.shards() * GROWTH;
        while names > shards as usize * SHARD_VALUES / 2 {
            shards *= GROWTH;
        }
        // Names that were chosen to share a shard must not multiply the shards without end.
        if shards as usize > names { Spread::Indivisible } else { Spread::Shards(shards) }
    }

    async fn take_all(&self) -> Result<Vec<Entry>> {
        let mut chains = whole_slot(self.cells, self.space, self.slot, self.spread).await?;
        let entries = take_entries(&mut chains);
        chains.into_iter().try_for_each(|chain| chain.save(self.cells)).map(|()| entries)
    }

    fn lay_out(&mut self, entries: Vec<Entry>, spread: Spread) -> Result<()> {
        self.spread = spread;
        let mut chains = BTreeMap::new();
        self.route(entries, |shard, entry| {
            let empty = || Chain::<Slot>::empty(keys::shard(self.space, self.slot, shard));
            chains.entry(shard).or_insert_with(empty).items.push(entry);
        });
        chains.into_values().try_for_each(|chain| chain.save(self.cells))
    }
}

pub async fn whole_slot(cells: &Cells, space: Digest, slot: Digest, spread: Spread) -> Result<Vec<Chain<Slot>>> {
    try_join_all((0..spread.shards()).map(|shard| Chain::whole(cells, keys::shard(space, slot, shard)))).await
}

/// In the order said. An entry that every shard has is given once.
pub fn take_entries(chains: &mut [Chain<Slot>]) -> Vec<Entry> {
    let mut entries: Vec<_> = chains.iter_mut().flat_map(|chain| std::mem::take(&mut chain.items)).collect();
    entries.sort_by_key(|entry| entry.order);
    entries.dedup_by_key(|entry| entry.order);
    entries
}

/// One event on many days is one value, which no number of shards would divide.
fn open_values(beliefs: &[Belief]) -> usize {
    if beliefs.len() <= SHARD_VALUES {
        return beliefs.len();
    }
    beliefs.iter().filter(|belief| belief.until.is_none()).map(|belief| &belief.value).collect::<HashSet<_>>().len()
}

pub fn difference(before: Vec<Belief>, after: Vec<Belief>) -> BeliefChanges {
    let mut before: HashMap<_, _> = before.into_iter().map(|belief| (belief.id, belief)).collect();
    let mut changes = BeliefChanges::default();
    for belief in after {
        match before.remove(&belief.id) {
            None => changes.added.push(belief),
            Some(old) if old != belief => {
                changes.updated.push(belief);
                changes.outdated.push(old);
            }
            Some(_) => {}
        }
    }
    changes.removed.extend(before.into_values());
    changes
}
