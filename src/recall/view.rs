//! One space as it was last read: its header, its index, and what is worth keeping of its records and beliefs.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::task::block_in_place;

use super::beliefs::{self, Held};
use super::index::Index;
use super::meaning::Vectors;
use super::terms::{Analyzer, Term};
use super::{HashMap, HashSet};
use crate::domain::{Claim, Space, StoredRecord, Time};
use crate::ontology::Ontology;
use crate::pipeline::ledger::{Assertion, Header, Ledger, Shard, Snapshot};
use crate::resolve::{Entry, Order};
use crate::sinks::{Locator, Result};

/// A space whose records take more than this has its hits read from the store.
const KEPT_BYTES: usize = 24 << 20;
/// For the beliefs, and the records of a large space, that are remembered between two commits.
const REMEMBERED_BYTES: usize = 24 << 20;
const KEY_NAME_BYTES: usize = 100;
const RECORDS_PER_READ: usize = 2000;
/// A header takes about this many times its stored size in memory.
const HEADER_GROWTH: usize = 10;

pub struct View {
    pub snapshot: Snapshot,
    pub header: Header,
    pub ontology: Arc<Ontology>,
    /// The ontology's keys, once for each of their names, with the terms of that name.
    pub key_names: Vec<(String, Vec<Term>)>,
    pub index: Index,
    pub vectors: Arc<Vectors>,
    /// By their numbers in the index, while the space is small.
    kept: Option<Kept>,
    remembered: Mutex<Remembered>,
}

#[derive(Default)]
struct Kept {
    records: Vec<Arc<StoredRecord>>,
    bytes: usize,
}

#[derive(Default)]
struct Remembered {
    /// The beliefs of each shard that had not ended by some time.
    shards: HashMap<Shard, (Time, Arc<[Held]>)>,
    /// For an assertion, whether it was believed at its start.
    believed: HashMap<Order, bool>,
    records: HashMap<u32, Arc<StoredRecord>>,
    bytes: usize,
}

impl View {
    /// The records are read after the snapshot, so they are at least as new.
    pub async fn load(ledger: &Ledger, snapshot: Snapshot) -> Result<Self> {
        let header = snapshot.header()?;
        let (space, ontology) = (header.space.clone(), ledger.ontology(&header.space.graph()).await?);
        let (index, vectors, kept) = (Index::default(), Arc::default(), Some(Kept::default()));
        let (mut pages, mut analyzer) = (ledger.records(&space), Analyzer::default());
        let names = ontology.keys().flat_map(|key| key.names().map(move |name| (key, name)));
        let names = names.map(|(key, name)| (key.name.clone(), analyzer.terms(name)));
        let key_names = names.filter(|(_, terms)| !terms.is_empty()).collect();
        let mut view =
            Self { snapshot, header, ontology, key_names, index, vectors, kept, remembered: Mutex::default() };
        while let Some(page) = pages.next().await? {
            view.add(page, &mut analyzer);
        }
        block_in_place(|| view.index.settle());
        Ok(view)
    }

    /// Moves on to a later header, and returns false if the journal does not say how.
    pub async fn follow(&mut self, ledger: &Ledger, snapshot: Snapshot, header: Header) -> Result<bool> {
        let changes = ledger.changes(&self.header, &header).await?;
        let Some(uids) = changes.filter(|_| header.revision == self.header.revision) else { return Ok(false) };
        let mut analyzer = Analyzer::default();
        for uids in uids.chunks(RECORDS_PER_READ) {
            let records: Vec<_> = uids.iter().copied().map(Locator::anywhere).collect();
            self.add(ledger.located(&header.space, &records).await?, &mut analyzer);
        }
        (self.snapshot, self.header, self.remembered) = (snapshot, header, Mutex::default());
        Ok(true)
    }

    fn add(&mut self, records: Vec<StoredRecord>, analyzer: &mut Analyzer) {
        block_in_place(|| {
            for stored in records {
                let number = self.index.add(&stored, &self.ontology, analyzer);
                self.kept = self.kept.take().and_then(|kept| kept.with(number as usize, stored));
            }
        });
    }

    pub fn space(&self) -> &Space {
        &self.header.space
    }

    /// By their numbers. One that has been erased meanwhile may be missing.
    pub async fn records(&self, ledger: &Ledger, mut numbers: Vec<u32>) -> Result<HashMap<u32, Arc<StoredRecord>>> {
        if let Some(Kept { records, .. }) = &self.kept {
            return Ok(numbers.into_iter().map(|number| (number, records[number as usize].clone())).collect());
        }
        numbers.sort_unstable();
        numbers.dedup();
        let (mut found, mut missing) = (HashMap::default(), Vec::new());
        for number in numbers {
            match self.remembered.lock().records.get(&number) {
                Some(stored) => drop(found.insert(number, stored.clone())),
                None => missing.push(self.index.records[number as usize].locator()),
            }
        }
        let read = if missing.is_empty() { Vec::new() } else { ledger.located(self.space(), &missing).await? };
        for (number, stored) in
            read.into_iter().filter_map(|it| Some((self.index.number(it.record.uid)?, Arc::new(it))))
        {
            self.remembered.lock().with_room_for(bytes_of(&stored)).records.insert(number, stored.clone());
            found.insert(number, stored);
        }
        Ok(found)
    }

    /// For each shard, at least the beliefs that have not ended by `time`.
    pub async fn beliefs(
        &self,
        ledger: &Ledger,
        shards: impl IntoIterator<Item = Shard>,
        time: Time,
    ) -> Result<HashMap<Shard, Arc<[Held]>>> {
        let (mut found, mut missing) = (HashMap::default(), Vec::new());
        for shard in shards {
            match self.remembered.lock().shards.get(&shard).filter(|(since, _)| *since <= time) {
                Some((_, held)) => drop(found.insert(shard, held.clone())),
                None => missing.push((shard, time)),
            }
        }
        if missing.is_empty() {
            return Ok(found);
        }
        missing.sort_unstable();
        missing.dedup();
        let (read, mut analyzer) = (ledger.unended_beliefs(self.space().id(), &missing).await?, Analyzer::default());
        // What was read for a past time says nothing of now.
        let is_past = self.header.as_of > Some(time);
        for ((shard, _), beliefs) in missing.into_iter().zip(read) {
            let held: Arc<[_]> = beliefs.into_iter().map(|belief| Held::new(belief, &mut analyzer)).collect();
            if !is_past {
                let bytes = size_of::<(Shard, Time, Arc<[Held]>)>() + held.iter().map(Held::bytes).sum::<usize>();
                self.remembered.lock().with_room_for(bytes).shards.insert(shard, (time, held.clone()));
            }
            found.insert(shard, held);
        }
        Ok(found)
    }

    /// Those of the assertions that were believed at their start, and have not been retracted.
    pub async fn once_believed(&self, ledger: &Ledger, assertions: Vec<&Assertion>) -> Result<HashSet<Order>> {
        let (mut found, mut missing) = (HashSet::default(), Vec::new());
        for assertion in assertions {
            match self.remembered.lock().believed.get(&assertion.said.order) {
                Some(believed) => found.extend(believed.then_some(assertion.said.order)),
                None => missing.push(assertion),
            }
        }
        if missing.is_empty() {
            return Ok(found);
        }
        let starts: Vec<_> = missing.iter().map(|it| (it.shard, it.said.start)).collect();
        let (read, mut analyzer) = (ledger.unended_beliefs(self.space().id(), &starts).await?, Analyzer::default());
        for (assertion, then) in missing.into_iter().zip(read) {
            let held: Vec<_> = then.into_iter().map(|belief| Held::new(belief, &mut analyzer)).collect();
            let Entry { order, start, until, .. } = assertion.said;
            // One that lasts no time leaves no belief, and nothing speaks against it.
            let believed = until <= start || beliefs::stands(assertion, &held, start);
            self.remembered.lock().with_room_for(size_of::<(Order, bool)>()).believed.insert(order, believed);
            found.extend(believed.then_some(order));
        }
        Ok(found)
    }

    pub fn bytes(&self) -> usize {
        size_of::<Self>()
            + self.snapshot.bytes() * HEADER_GROWTH
            + self.key_names.len() * KEY_NAME_BYTES
            + self.index.bytes()
            + self.vectors.bytes()
            + self.kept.as_ref().map_or(0, |kept| kept.bytes)
            + self.remembered.lock().bytes
    }
}

impl Kept {
    fn with(mut self, number: usize, stored: StoredRecord) -> Option<Self> {
        self.bytes += bytes_of(&stored);
        match self.records.get_mut(number) {
            Some(old) => self.bytes -= bytes_of(std::mem::replace(old, Arc::new(stored)).as_ref()),
            None => self.records.push(Arc::new(stored)),
        }
        (self.bytes <= KEPT_BYTES).then_some(self)
    }
}

impl Remembered {
    /// When it is full, it starts anew.
    fn with_room_for(&mut self, bytes: usize) -> &mut Self {
        if self.bytes > REMEMBERED_BYTES {
            *self = Self::default();
        }
        self.bytes += bytes;
        self
    }
}

/// About how much memory a record takes.
fn bytes_of(StoredRecord { record, reading, .. }: &StoredRecord) -> usize {
    const SMALL_STRINGS: usize = 160;
    let content = &record.content;
    let values = content.fields.values().chain(content.metadata.values());
    let values = values.chain(reading.claims.iter().map(|claim| &claim.value));
    size_of::<StoredRecord>()
        + SMALL_STRINGS
        + content.text.len()
        + reading.claims.capacity() * size_of::<Claim>()
        + values.map(|value| SMALL_STRINGS + value.to_string().len()).sum::<usize>()
}
