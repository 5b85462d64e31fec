//! Whether records are stored or erased already, asking the store only about those that may be.

use std::collections::{BTreeSet, HashMap};

use super::cells::Cells;
use super::erasure::Erasure;
use super::header::Header;
use crate::domain::Record;
use crate::sinks::{RecordKey, Result, Seen, Transaction};

/// Each record comes with the state of its space. The cells that would mark them as erased are fetched too.
pub async fn look_up(
    transaction: &mut dyn Transaction,
    cells: &Cells,
    records: Vec<(RecordKey, &Record, Option<&Header>, Option<&Erasure>)>,
) -> Result<HashMap<RecordKey, Seen>> {
    let (mut markers, mut perhaps_seen) = (BTreeSet::new(), Vec::new());
    for (key, record, header, erasure) in records {
        markers.extend(erasure.iter().flat_map(|erasure| erasure.marker_keys(record)));
        perhaps_seen.extend(header.filter(|header| header.may_hold(record)).map(|_| (key, record.time)));
    }
    cells.fetch(transaction, markers).await?;
    if perhaps_seen.is_empty() { Ok(HashMap::new()) } else { transaction.seen(&perhaps_seen).await }
}
