//! Keeps packs large in a backfill that is larger than the window.
//!
//! When the model outruns the store or the source, each refill of the window would go out at once, as a few records
//! for each space. So while the source waits for room, most of the window stays filled with waiting records.

use std::sync::Arc;

use tokio::sync::Semaphore;

use super::Shared;
use super::intake::WINDOW_BYTES;
use crate::extract::Manner;

pub struct ReadAhead {
    window: Arc<Semaphore>,
    waiting: usize,
    /// How many records stay behind.
    kept: usize,
}

impl ReadAhead {
    pub fn new(window: Arc<Semaphore>) -> Self {
        Self { window, waiting: 0, kept: 0 }
    }

    /// `open` says whether the source may have more.
    pub fn arrived(&mut self, records: usize, open: bool, shared: &Shared) {
        let is_full = self.window.available_permits() < WINDOW_BYTES / 2;
        let is_backfill = !matches!(shared.extractor.manner(), Manner::Live);
        self.waiting += records;
        self.kept = if open && is_full && is_backfill { shared.unsettled.count() * 2 / 3 } else { 0 };
    }

    pub fn sent(&mut self, records: usize) {
        self.waiting -= records;
    }

    pub fn holds_back(&self) -> bool {
        self.kept > 0 && self.waiting <= self.kept
    }

    /// For when nothing has arrived for a while: the source is idle, or needs more room than has come free.
    pub fn give_way(&mut self, shared: &Shared) {
        if shared.unsettled.count() <= self.waiting {
            self.kept = 0;
        }
    }
}
