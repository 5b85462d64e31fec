//! For a reader that keeps spaces in memory: whether one has changed, how, and what its slots hold.

use futures_util::future::{TryFutureExt, try_join_all};

use super::cells::Cells;
use super::chain::Chain;
use super::header::Header;
use super::{Ledger, keys};
use crate::domain::{Belief, Digest, Object, Space, StoredRecord, Time};
use crate::ontology::Ontology;
use crate::resolve::{Entry, Slot, Statement};
use crate::sinks::{self, Result};

/// A space's header as it is stored. Two are equal only if nothing was committed in between.
#[derive(PartialEq, Eq)]
pub struct Snapshot(Vec<u8>);

impl Snapshot {
    pub fn header(&self) -> Result<Header> {
        sinks::decode(&self.0)
    }

    pub fn bytes(&self) -> usize {
        self.0.len()
    }
}

/// The part of a slot that holds a value and all of its rivals.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Shard {
    pub(super) slot: Digest,
    pub(super) number: u32,
}

/// Something that a record asserts.
pub struct Assertion {
    /// In the record's own words.
    pub said: Entry,
    /// Its value, once aliases are followed.
    pub value: Object,
    pub shard: Shard,
}

impl Header {
    /// Whether a record that the other header counts may have been removed since.
    pub fn may_have_lost(&self, other: &Self) -> bool {
        !self.includes(other) && !other.includes(self)
    }

    /// Whether every commit that the other header knows of is in this one.
    pub fn includes(&self, other: &Self) -> bool {
        self.journal.as_ref().zip(other.journal.as_ref()).is_some_and(|(ours, theirs)| ours.includes(theirs))
    }

    pub fn assertions(&self, stored: &StoredRecord, ontology: &Ontology) -> Vec<Assertion> {
        let placed = |said: Entry| {
            let meant = self.aliases.apply(said.clone());
            let (slot, value) = (meant.slot(), meant.value?);
            let number = value.name.bucket(self.spreads.get(&slot).copied().unwrap_or_default().shards());
            Some(Assertion { said, value: value.object, shard: Shard { slot, number } })
        };
        let entries = Statement::of(stored).filter_map(|statement| Entry::new(&statement, ontology).ok());
        entries.filter(|entry| entry.op.asserts()).filter_map(placed).collect()
    }
}

impl Ledger {
    /// One query for all. A space that holds nothing has none.
    pub async fn snapshots(&self, spaces: &[Space]) -> Result<Vec<Option<Snapshot>>> {
        let cells = Cells::read(&*self.store, spaces.iter().map(keys::header).collect()).await?;
        Ok(spaces.iter().map(|space| cells.with_bytes(&keys::header(space), |data| Snapshot(data.to_vec()))).collect())
    }

    /// The uids of the records that were added or read again between two headers of a space.
    /// `None` if any record was removed, or if the journal does not reach back so far.
    pub async fn changes(&self, old: &Header, new: &Header) -> Result<Option<Vec<Digest>>> {
        match old.journal.as_ref().zip(new.journal.as_ref()) {
            Some((seen, journal)) => journal.since(seen, new.space.id(), self).await,
            None => Ok(None),
        }
    }

    /// For each shard, the beliefs that have not ended by its time. Of a past time, it does not tell what came later.
    pub async fn unended_beliefs(&self, space: Digest, shards: &[(Shard, Time)]) -> Result<Vec<Vec<Belief>>> {
        let cells = Cells::default();
        let unended = |&(Shard { slot, number }, time): &(Shard, Time)| {
            Chain::<Slot>::outputs_at(&cells, keys::shard(space, slot, number), time)
                .map_ok(move |beliefs| beliefs.into_iter().filter(|belief| !belief.ended_by(time)).collect())
        };
        let read = try_join_all(shards.iter().map(unended));
        cells.drive(&mut *self.reader().await?, read).await
    }
}
