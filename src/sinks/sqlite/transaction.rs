//! One transaction. Locking a cell is only reading it: a writer holds the whole file, and an optimist checks later.

use std::collections::HashMap;

use async_trait::async_trait;
use rusqlite::Connection;
use tokio::sync::OwnedMutexGuard;
use tokio::task::block_in_place;

use super::keys::{self, Kind};
use super::rows::Rows;
use super::{Sqlite, read};
use crate::domain::{Belief, Digest, Moment, Space, StoredRecord};
use crate::sinks::{
    Access, Cell, Filter, Probe, RecordKey, Records, Result, SLOTS, Seen, StoreError, Transaction, Writes, codec,
};

pub struct Open {
    /// Only dropping takes it.
    connection: Option<Connection>,
    store: Sqlite,
    role: Role,
}

pub enum Role {
    Reader,
    Writer {
        _turn: OwnedMutexGuard<()>,
    },
    /// It reads a snapshot, and becomes a writer to commit.
    Optimist {
        seen: Vec<(String, Option<Vec<u8>>)>,
    },
}

impl Open {
    pub fn new(connection: Connection, store: Sqlite, role: Role) -> Self {
        Self { connection: Some(connection), store, role }
    }

    async fn into_writer(mut self) -> Result<Self> {
        let Role::Optimist { seen } = &mut self.role else { return Ok(self) };
        let (store, seen) = (self.store.clone(), std::mem::take(seen));
        // An open snapshot would keep the log from being emptied during the wait.
        drop(self);
        let mut writer = store.transaction(Access::Write).await?;
        writer.with(|connection| {
            seen.iter().try_for_each(|(key, data)| match read::cell(connection, key)? == *data {
                true => Ok(()),
                false => Err(StoreError::Contended("another commit changed what this one had read".into())),
            })
        })?;
        Ok(writer)
    }

    fn with<T>(&mut self, work: impl FnOnce(&Connection) -> Result<T>) -> Result<T> {
        let connection =
            self.connection.as_ref().ok_or_else(|| StoreError::Unavailable("the connection is closed".into()))?;
        block_in_place(|| work(connection))
    }
}

impl Drop for Open {
    fn drop(&mut self) {
        let clean =
            |connection: &Connection| connection.is_autocommit() || connection.execute_batch("ROLLBACK").is_ok();
        self.store.pool(&self.role).lock().extend(self.connection.take().filter(clean));
    }
}

#[async_trait]
impl Transaction for Open {
    async fn lock(&mut self, keys: &[String]) -> Result<Vec<Cell>> {
        self.cells(keys).await
    }

    async fn cells(&mut self, keys: &[String]) -> Result<Vec<Cell>> {
        let cells: Vec<_> =
            self.with(|connection| keys.iter().map(|key| Ok((key.clone(), read::cell(connection, key)?))).collect())?;
        if let Role::Optimist { seen } = &mut self.role {
            seen.extend(cells.iter().filter(|(key, _)| !key.starts_with(SLOTS)).cloned());
        }
        Ok(cells.into_iter().filter_map(|(key, data)| Some((key, data?))).collect())
    }

    async fn cells_under(&mut self, prefix: &str, after: &str, limit: usize) -> Result<Vec<Cell>> {
        self.with(|connection| read::cells_under(connection, prefix, after, limit))
    }

    async fn seen(&mut self, records: &[(RecordKey, Moment)]) -> Result<HashMap<RecordKey, Seen>> {
        self.with(|connection| {
            let seen = |&(key, time): &(RecordKey, Moment)| {
                let seen = read::seen(connection, key, time);
                Some(seen.transpose()?.map(|seen| (key, seen)))
            };
            records.iter().filter_map(seen).collect()
        })
    }

    async fn records(&mut self, space: &Space, which: Records<'_>) -> Result<Vec<StoredRecord>> {
        self.with(|connection| read::records(connection, space, which))
    }

    async fn beliefs(&mut self, spaces: &[Digest]) -> Result<Vec<(Digest, Belief)>> {
        self.with(|connection| {
            let mut beliefs = Vec::new();
            for &space in spaces {
                let of_space = read::beliefs(connection, Kind::Belief.all(space), None)?;
                beliefs.extend(of_space.into_iter().map(|belief| (space, belief)));
            }
            Ok(beliefs)
        })
    }

    async fn touching(&mut self, probes: &[Probe], filter: Filter<'_>) -> Result<Vec<Vec<Belief>>> {
        self.with(|connection| {
            probes.iter().map(|probe| read::beliefs(connection, keys::probed(probe, filter), Some(filter))).collect()
        })
    }

    async fn passport(&mut self, space: Digest) -> Result<Option<String>> {
        let json = self.with(|connection| read::item(connection, &Kind::Passport.key(space, &[])))?;
        json.map(|json| String::from_utf8(json).map_err(codec::damaged)).transpose()
    }

    async fn commit(self: Box<Self>, writes: Writes) -> Result<()> {
        let rows = block_in_place(|| Rows::of(writes))?;
        let mut writer = self.into_writer().await?;
        let store = writer.store.clone();
        writer.with(|connection| {
            rows.write(connection)?;
            connection.execute_batch("COMMIT")?;
            store.copier.look(connection, || store.connect());
            Ok(())
        })?;
        // The next writer is woken on this thread, and would wait for all that this task goes on to do.
        drop(writer);
        block_in_place(|| drop(rows));
        Ok(())
    }
}
