//! The embeddings of records' passages: a cell for each record and model, which goes when its record does.

use std::collections::{BTreeSet, HashSet};

use super::cells::Cells;
use super::{Ledger, PAGE, keys, uncontended};
use crate::domain::{Digest, Record, Space, Vector};
use crate::sinks::{Access, RecordKey, Result, Transaction, Writes};

impl Ledger {
    /// For those of the records that have any.
    pub async fn vectors(&self, space: &Space, model: &str, uids: &[Digest]) -> Result<Vec<(Digest, Vec<Vector>)>> {
        let id = space.id();
        let keys: Vec<_> = uids.iter().map(|uid| keys::vector(id, *uid, model)).collect();
        let (_, cells) = self.fetched(keys.clone()).await?;
        let of_record = |(uid, key): (&Digest, &String)| Some(cells.known(key).transpose()?.map(|found| (*uid, found)));
        uids.iter().zip(&keys).filter_map(of_record).collect()
    }

    /// It holds the space's lock and skips records that are gone, so a late reply cannot outlast an erasure.
    pub async fn keep_vectors(&self, space: &Space, model: &str, vectors: &[(&Record, Vec<Vector>)]) -> Result<()> {
        let id = space.id();
        let records: Vec<_> =
            vectors.iter().map(|(record, _)| (RecordKey { space: id, uid: record.uid }, record.time)).collect();
        uncontended(|| async {
            let (mut transaction, cells) = (self.store.begin(Access::Write).await?, Cells::default());
            cells.lock(&mut *transaction, BTreeSet::from([keys::header(space)])).await?;
            let stored = transaction.seen(&records).await?;
            for ((key, _), (_, vectors)) in records.iter().zip(vectors).filter(|((key, _), _)| stored.contains_key(key))
            {
                cells.put(keys::vector(id, key.uid, model), vectors)?;
            }
            transaction.commit(Writes { cells: cells.into_writes(), spaces: Vec::new() }).await
        })
        .await
    }
}

/// Deletes those of the records, whichever model made them.
pub async fn delete(
    transaction: &mut dyn Transaction,
    cells: &Cells,
    space: Digest,
    uids: &HashSet<Digest>,
) -> Result<()> {
    let (prefix, mut after) = (keys::vectors(space), String::new());
    let record_of = |key: &str| key.strip_prefix(&prefix)?.split('/').next()?.parse().ok();
    loop {
        let page = transaction.cells_under(&prefix, &after, PAGE).await?;
        let doomed = page.iter().filter(|(key, _)| record_of(key).is_some_and(|uid| uids.contains(&uid)));
        doomed.for_each(|(key, _)| cells.delete(key.clone()));
        match page.into_iter().nth(PAGE - 1) {
            Some((last, _)) => after = last,
            None => return Ok(()),
        }
    }
}
