//! The write-ahead log: how long it may grow, and who copies it into the file.

use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rusqlite::Connection;

use super::LOCK_WAIT;
use crate::sinks::{Result, StoreError};

/// At this length the writer itself copies the rest, so that the log can be begun anew.
pub const FULL_PAGES: i64 = 16_000;
/// Twice that, which only snapshots that are open all the while can bring about.
pub const LONG_BYTES: u64 = 128 << 20;
const WORTH_COPYING_PAGES: i64 = 500;
const BETWEEN_TRIES: Duration = Duration::from_millis(5);

/// SQLite waits for readers and writers by itself, but not for another process that is copying.
pub fn empty(connection: &Connection) -> Result<()> {
    let start = Instant::now();
    while connection.query_row("PRAGMA wal_checkpoint(TRUNCATE)", [], |row| row.get(0))? {
        if start.elapsed() > LOCK_WAIT {
            return Err(StoreError::Contended("another process keeps SQLite's log from being emptied".into()));
        }
        std::thread::sleep(BETWEEN_TRIES);
    }
    Ok(())
}

/// Copies beside the writer. In a large file the pages lie scattered, and the disk is slow to confirm them.
#[derive(Default)]
pub struct Copier(Mutex<Option<JoinHandle<()>>>);

impl Copier {
    /// After a commit. A failure is left to the writer, whose own copying reports it.
    pub fn look(&self, writer: &Connection, connect: impl FnOnce() -> Result<Connection>) {
        let lengths = writer.query_row("PRAGMA wal_checkpoint(NOOP)", [], |row| row.try_into());
        let Ok((_, written, copied)): rusqlite::Result<(i64, i64, i64)> = lengths else { return };
        let mut copying = self.0.lock();
        // Near the end it keeps out of the writer's way, which would otherwise never catch up.
        if written - copied >= WORTH_COPYING_PAGES
            && written < FULL_PAGES * 3 / 4
            && copying.as_ref().is_none_or(JoinHandle::is_finished)
            && let Ok(connection) = connect()
        {
            let copy = move || _ = connection.execute_batch("PRAGMA wal_checkpoint(PASSIVE)");
            *copying = std::thread::Builder::new().spawn(copy).ok();
        }
    }
}

impl Drop for Copier {
    /// Only the last connection to close removes the log, so none may outlive the process.
    fn drop(&mut self) {
        _ = self.0.get_mut().take().map(JoinHandle::join);
    }
}
