//! A claim together with where and when it was said.

use serde::{Deserialize, Serialize};

use crate::domain::{Claim, Digest, Mention, Moment, StoredRecord, Time};

/// "Said later" means later in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Order {
    pub time: Time,
    pub seq: i64,
    pub record: Digest,
    /// The claim's place in its record.
    pub index: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Statement {
    pub claim: Claim,
    pub order: Order,
    pub said: Moment,
    pub mention: Mention,
    /// The row and field that it speaks for. A scoped `end` reaches only assertions of that scope.
    pub scope: Option<Digest>,
    /// From a snapshot of unknown age, so outranked by any rival.
    pub yields: bool,
}

impl Statement {
    /// A record's claims as they stand. A row's version speaks only through its [`super::RowHistory`].
    pub fn of(stored: &StoredRecord) -> impl Iterator<Item = Self> {
        let record = &stored.record;
        let claims = if stored.reading.failure.is_none() { &stored.reading.claims[..] } else { &[] };
        (0..).zip(claims).map(|(index, claim)| Self {
            claim: claim.clone(),
            order: Order { time: record.time.time, seq: record.seq, record: record.uid, index },
            said: record.time,
            mention: Mention { time: record.time.time, record: record.id.clone(), source: record.content.kind },
            scope: None,
            yields: false,
        })
    }
}
