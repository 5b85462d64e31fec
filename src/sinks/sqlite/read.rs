//! The SQL that reads.

use std::collections::HashSet;

use rusqlite::{Connection, OptionalExtension, Row, params};

use super::keys::{self, Home, Key, Kind};
use crate::domain::{Belief, Digest, Moment, Space, StoredRecord, Time};
use crate::sinks::codec::{self, Columns};
use crate::sinks::{Cell, Filter, Locator, RecordKey, Records, Result, Seen};

pub const COLUMNS: &str = "uid, id, text, ontology_id, ontology_version, ontology_context_hash, detail";

pub fn item(connection: &Connection, key: &Key) -> Result<Option<Vec<u8>>> {
    let mut select = connection.prepare_cached("SELECT data FROM keys JOIN items USING (number) WHERE key = ?")?;
    Ok(select.query_row([key], |row| row.get(0)).optional()?)
}

pub fn cell(connection: &Connection, cell: &str) -> Result<Option<Vec<u8>>> {
    if let Some(key) = Home::of(cell).key() {
        return item(connection, &key);
    }
    let mut select = connection.prepare_cached("SELECT data FROM cells WHERE key = ?")?;
    Ok(select.query_row([cell], |row| row.get(0)).optional()?)
}

pub fn cells_under(connection: &Connection, prefix: &str, after: &str, limit: usize) -> Result<Vec<Cell>> {
    if let Home::Slot(start) = Home::of(prefix) {
        let sql = "SELECT CAST(substr(key, ?) AS TEXT), data FROM keys JOIN items USING (number)
                   WHERE key BETWEEN ? AND ? ORDER BY key LIMIT ?";
        let rest = start.len() as i64 + 1;
        let [first, last] = keys::after(keys::starting_with(start), Home::of(after).key());
        let cell = |row: &Row<'_>| row.try_into().map(|(rest, data): Cell| (format!("{prefix}{rest}"), data));
        let mut select = connection.prepare_cached(sql)?;
        return Ok(select
            .query_map(params![rest, first, last, limit as i64], cell)?
            .collect::<rusqlite::Result<_>>()?);
    }
    // Keys are ASCII, and `~` sorts after every character that they use.
    let sql = "SELECT key, data FROM cells WHERE key >= max(?1, ?2 || ' ') AND key < ?1 || '~' ORDER BY key LIMIT ?3";
    let from_its_home = |row: &Row<'_>| {
        let (cell, data): Cell = row.try_into()?;
        let elsewhere = Home::of(&cell).key().map(|key| item(connection, &key)).transpose()?.flatten();
        Ok((cell, elsewhere.unwrap_or(data)))
    };
    connection.prepare_cached(sql)?.query_and_then(params![prefix, after, limit as i64], from_its_home)?.collect()
}

pub fn seen(connection: &Connection, key: RecordKey, said: Moment) -> Result<Option<Seen>> {
    let formerly = Some(said.as_formerly_stored()).filter(|time| *time != said.time);
    let Some(number) = number_of(connection, key, [Some(said.time), formerly])? else { return Ok(None) };
    let mut select = connection.prepare_cached("SELECT failed FROM records WHERE number = ?")?;
    Ok(Some(if select.query_row([number], |row| row.get(0))? { Seen::Failed } else { Seen::Stored }))
}

pub fn records(connection: &Connection, space: &Space, which: Records<'_>) -> Result<Vec<StoredRecord>> {
    let id = space.id();
    match which {
        Records::These(records) => {
            let mut select = connection.prepare_cached(&format!("SELECT {COLUMNS} FROM records WHERE number = ?"))?;
            let record = |number| select.query_row([number], columns)?.into_record(space);
            numbers_of(connection, id, records)?.into_iter().map(record).collect()
        }
        Records::Page { after, limit } => {
            let [first, last] = keys::after(Kind::Record.all(id), after.map(|record| keys::record(id, record)));
            let mut select = connection.prepare_cached(&format!(
                "SELECT {COLUMNS} FROM keys JOIN records USING (number) WHERE key BETWEEN ? AND ? ORDER BY key LIMIT ?"
            ))?;
            select.query_and_then(params![first, last, limit as i64], |row| columns(row)?.into_record(space))?.collect()
        }
    }
}

pub fn columns(row: &Row<'_>) -> rusqlite::Result<Columns> {
    let (uid, id, text, ontology, version, context_hash, detail) = row.try_into()?;
    Ok(Columns { uid, id, text, ontology: [ontology, version, context_hash], detail })
}

/// Under one of these times, or else among the undated.
fn number_of(
    connection: &Connection,
    RecordKey { space, uid }: RecordKey,
    times: [Option<Time>; 2],
) -> Result<Option<i64>> {
    let mut select = connection.prepare_cached("SELECT number FROM keys WHERE key = ?")?;
    let under = |time| select.query_row([keys::record_at(space, time, uid)], |row| row.get(0)).optional().transpose();
    Ok(times.into_iter().filter(Option::is_some).chain([None]).find_map(under).transpose()?)
}

/// Those that are not where they should be are looked for from the newest record back.
fn numbers_of(connection: &Connection, space: Digest, records: &[Locator]) -> Result<Vec<i64>> {
    let (mut numbers, mut sought) = (Vec::new(), HashSet::with_hasher(foldhash::fast::RandomState::default()));
    for record in records {
        match number_of(connection, RecordKey { space, uid: record.uid }, [record.time, None])? {
            Some(number) => numbers.push(number),
            None => _ = sought.insert(record.uid.bytes()),
        }
    }
    let sql = "SELECT substr(key, -12), number FROM keys WHERE key BETWEEN ? AND ? ORDER BY key DESC";
    let mut select = connection.prepare_cached(sql)?;
    let mut rows = select.query(Kind::Record.all(space))?;
    while !sought.is_empty()
        && let Some(row) = rows.next()?
    {
        let (uid, number): ([u8; 12], i64) = row.try_into()?;
        numbers.extend(sought.remove(&uid[..]).then_some(number));
    }
    Ok(numbers)
}

/// Under one name and key, the newest come first.
pub fn beliefs(connection: &Connection, bounds: [Key; 2], filter: Option<Filter<'_>>) -> Result<Vec<Belief>> {
    let sql = "SELECT data FROM keys JOIN items USING (number) WHERE key BETWEEN ? AND ? ORDER BY key DESC";
    let mut select = connection.prepare_cached(sql)?;
    let beliefs = select.query_and_then(bounds, |row| codec::decode(&row.get::<_, Vec<u8>>(0)?))?;
    let is_refused = |belief: &Belief| filter.is_some_and(|filter| !filter.admits(belief));
    let wanted = beliefs.filter(|belief| !belief.as_ref().is_ok_and(is_refused));
    wanted.take(filter.map_or(usize::MAX, |filter| filter.limit)).collect()
}
