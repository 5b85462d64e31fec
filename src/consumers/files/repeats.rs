//! Counts the equal records of a file in bounded memory.

use std::collections::HashMap;

use rusqlite::Connection;

use crate::domain::Digest;

/// As many as fit a hash table of 9 MB.
const IN_MEMORY: usize = 450_000;

pub struct Repeats {
    first: HashMap<Digest, u32>,
    limit: usize,
    /// A temporary database, which SQLite deletes when it is closed.
    overflow: Option<Connection>,
}

impl Default for Repeats {
    fn default() -> Self {
        Self { first: HashMap::new(), limit: IN_MEMORY, overflow: None }
    }
}

impl Repeats {
    /// How often this was asked before.
    pub fn before(&mut self, likeness: Digest) -> rusqlite::Result<u32> {
        if self.first.len() < self.limit || self.first.contains_key(&likeness) {
            return Ok(*self.first.entry(likeness).and_modify(|count| *count += 1).or_insert(0));
        }
        let overflow = match &mut self.overflow {
            Some(overflow) => overflow,
            unopened => unopened.insert(open()?),
        };
        let sql = "INSERT INTO seen VALUES (?1, 0) ON CONFLICT DO UPDATE SET repeats = repeats + 1 RETURNING repeats";
        overflow.prepare_cached(sql)?.query_row([likeness.to_string()], |row| row.get(0))
    }
}

fn open() -> rusqlite::Result<Connection> {
    let connection = Connection::open("")?;
    connection.execute_batch(
        "PRAGMA journal_mode = OFF; PRAGMA cache_size = -4000;
         CREATE TABLE seen (likeness TEXT PRIMARY KEY, repeats INTEGER) WITHOUT ROWID; BEGIN",
    )?;
    Ok(connection)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_stay_right_past_the_memory_limit() {
        let digests: Vec<_> = (0..10).map(|_| Digest::random()).collect();
        let mut repeats = Repeats { limit: 4, ..Repeats::default() };
        for round in 0..3 {
            assert!(digests.iter().all(|digest| repeats.before(*digest).unwrap() == round));
        }
        assert_eq!(repeats.first.len(), 4);
    }
}
