//! What a commit writes, encoded before it takes the file's one write lock.

use rusqlite::{Connection, params};

use super::keys::{self, Home, Key, Kind};
use crate::domain::{Belief, Digest, Space, StoredRecord};
use crate::sinks::{Columns, Result, SpaceWrites, StoreError, Writes, codec};

#[derive(Default)]
pub struct Rows {
    cells: Vec<(String, Option<Vec<u8>>)>,
    emptied: Vec<Digest>,
    keyed: Vec<Keyed>,
}

struct Keyed {
    key: Key,
    second_key: Option<Key>,
    change: Change,
}

enum Change {
    AddRecord(Box<RecordRow>),
    DeleteRecord,
    /// Of one that is known not to be there.
    AddItem(Vec<u8>),
    /// It moves to the end of the table. Growing in its place, it would spill into three more pages.
    PutItem(Vec<u8>),
    DeleteItem,
}

struct RecordRow {
    space: Space,
    columns: Columns,
    /// Whether it lacks a good reading.
    failed: bool,
}

impl Rows {
    pub fn of(Writes { cells, spaces }: Writes) -> Result<Self> {
        let mut rows = Self::default();
        cells.into_iter().for_each(|(key, data)| rows.cell(key, data));
        for SpaceWrites { id, emptied, removed_records, added_records, beliefs, passport, .. } in spaces {
            rows.emptied.extend(emptied.then_some(id));
            removed_records.iter().for_each(|stored| rows.push(keys::record(id, &stored.record), Change::DeleteRecord));
            added_records.iter().try_for_each(|stored| rows.record(id, stored))?;
            beliefs.removed.iter().for_each(|belief| rows.change_belief(id, belief, Change::DeleteItem));
            beliefs.added.iter().try_for_each(|belief| rows.belief(id, belief))?;
            for belief in &beliefs.updated {
                rows.change_belief(id, belief, Change::PutItem(codec::encode(belief)?));
            }
            rows.passport(id, passport);
        }
        // The rows of a space then share their pages. The sort is stable, so a removal stays before an addition.
        rows.keyed.sort_by(|a, b| a.key.cmp(&b.key));
        Ok(rows)
    }

    pub fn cell(&mut self, cell: String, data: Option<Vec<u8>>) {
        match Home::of(&cell) {
            Home::Table => self.cells.push((cell, data)),
            Home::Header(key) => {
                self.cells.push((cell, data.as_ref().map(|_| Vec::new())));
                self.item(key, data);
            }
            Home::Slot(key) => self.item(key, data),
        }
    }

    pub fn record(&mut self, space: Digest, stored: &StoredRecord) -> Result<()> {
        let (columns, failed) = (Columns::of(stored)?, !stored.reading.is_good());
        let row = RecordRow { space: stored.record.space.clone(), columns, failed };
        self.push(keys::record(space, &stored.record), Change::AddRecord(row.into()));
        Ok(())
    }

    pub fn belief(&mut self, space: Digest, belief: &Belief) -> Result<()> {
        codec::encode(belief).map(|state| self.change_belief(space, belief, Change::AddItem(state)))
    }

    pub fn passport(&mut self, space: Digest, json: Option<String>) {
        self.item(Kind::Passport.key(space, &[]), json.map(String::into_bytes));
    }

    fn change_belief(&mut self, space: Digest, belief: &Belief, change: Change) {
        let [key, by_value] = keys::belief(space, belief);
        self.keyed.push(Keyed { key, second_key: Some(by_value), change });
    }

    fn item(&mut self, key: Key, data: Option<Vec<u8>>) {
        self.push(key, data.map_or(Change::DeleteItem, Change::PutItem));
    }

    fn push(&mut self, key: Key, change: Change) {
        self.keyed.push(Keyed { key, second_key: None, change });
    }

    pub fn write(&self, connection: &Connection) -> Result<()> {
        let mut put =
            connection.prepare_cached("INSERT INTO cells VALUES (?1, ?2) ON CONFLICT DO UPDATE SET data = ?2")?;
        for (key, data) in &self.cells {
            match data {
                Some(data) => put.execute(params![key, data])?,
                None => connection.prepare_cached("DELETE FROM cells WHERE key = ?")?.execute([key])?,
            };
        }
        for space in &self.emptied {
            let sql = "DELETE FROM items WHERE number IN (SELECT number FROM keys WHERE key BETWEEN ? AND ?)";
            connection.execute(sql, Kind::Belief.all(*space))?;
            for kind in [Kind::Belief, Kind::Value] {
                connection.execute("DELETE FROM keys WHERE key BETWEEN ? AND ?", kind.all(*space))?;
            }
        }
        self.write_keyed(connection)
    }

    fn write_keyed(&self, connection: &Connection) -> Result<()> {
        let prepare = |sql| connection.prepare_cached(sql);
        let mut add_record = prepare("INSERT INTO records VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)")?;
        let mut add_item = prepare("INSERT INTO items VALUES (NULL, ?)")?;
        let mut put_key = prepare("INSERT INTO keys VALUES (?1, ?2) ON CONFLICT DO UPDATE SET number = ?2")?;
        let mut add_key = prepare("INSERT INTO keys VALUES (?, ?)")?;
        for Keyed { key, second_key, change } in &self.keyed {
            let delete = match change {
                Change::DeleteRecord => {
                    Some("DELETE FROM records WHERE number = (SELECT number FROM keys WHERE key = ?)")
                }
                Change::PutItem(_) | Change::DeleteItem => {
                    Some("DELETE FROM items WHERE number = (SELECT number FROM keys WHERE key = ?)")
                }
                Change::AddRecord(_) | Change::AddItem(_) => None,
            };
            let deleted = delete.map(|sql| prepare(sql)?.execute([key])).transpose()?;
            // An erasure must not seem to succeed.
            if matches!(change, Change::DeleteRecord) && deleted != Some(1) {
                return Err(StoreError::Refused("the file's index of records is damaged".into()));
            }
            let number = match change {
                Change::AddRecord(row) => {
                    let RecordRow { space: Space { workspace, graph, subject }, columns, failed } = &**row;
                    let Columns { uid, id, text, ontology: [name, version, hash], detail } = columns;
                    let row = params![failed, uid, workspace, graph, subject, id, name, version, hash, detail, text];
                    Some(add_record.insert(row)?)
                }
                Change::AddItem(data) | Change::PutItem(data) => Some(add_item.insert([data])?),
                Change::DeleteRecord | Change::DeleteItem => None,
            };
            for key in std::iter::once(key).chain(second_key) {
                match number {
                    Some(number) if delete.is_some() => put_key.execute(params![key, number])?,
                    Some(number) => add_key.execute(params![key, number])?,
                    None => prepare("DELETE FROM keys WHERE key = ?")?.execute([key])?,
                };
            }
        }
        Ok(())
    }
}
