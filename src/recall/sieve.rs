//! A query's filter and time, as they are compared with what an index keeps of a record.

use serde_json::Value;

use super::Filter;
use super::index::{Index, Span, Stub};
use super::terms::hash;
use crate::domain::Time;

pub struct Sieve {
    session: Option<u64>,
    tags: Vec<(u32, Option<u32>)>,
    as_of: Option<Time>,
    /// Whether it admits everything.
    is_open: bool,
}

impl Sieve {
    pub fn new(filter: &Filter, as_of: Option<Time>) -> Self {
        let tags = filter.metadata.iter().map(|(name, value)| (hash(name) as u32, tag(name, value).map(|tag| tag.1)));
        let is_open = filter.admits_all() && as_of.is_none();
        Self { session: filter.session.as_ref().map(hash), tags: tags.collect(), as_of, is_open }
    }

    /// Nothing outside it is admitted.
    pub fn span(&self, index: &Index) -> Span {
        match self.session {
            Some(session) => index.sessions.get(&session).cloned().unwrap_or_default(),
            None => Span { passages: 0..index.passages.len() as u32, readings: 0..index.readings.len() as u32 },
        }
    }

    pub fn admits(&self, index: &Index, record: u32) -> bool {
        self.is_open || {
            let stub = &index.records[record as usize];
            self.is_reached(stub.time) && self.passes(stub)
        }
    }

    /// The record of a reading that is admitted and not replaced. It may have been said later than what it speaks of.
    pub fn reader_of(&self, index: &Index, reading: u32) -> Option<u32> {
        let (record, since) = index.readings[reading as usize];
        let stub = &index.records[record as usize];
        (stub.reading == Some(reading) && self.is_reached(since) && self.passes(stub)).then_some(record)
    }

    pub fn is_reached(&self, time: Time) -> bool {
        self.as_of.is_none_or(|as_of| time <= as_of)
    }

    fn passes(&self, stub: &Stub) -> bool {
        let value_of = |name| stub.tags.iter().find(|tag| tag.0 == name).map(|tag| tag.1);
        self.session.is_none_or(|session| session == stub.session)
            && self.tags.iter().all(|(name, value)| value_of(*name) == *value)
    }
}

/// A field of metadata as a hash of its name and one of its value.
pub fn tag(name: &str, value: &Value) -> Option<(u32, u32)> {
    (!value.is_null()).then(|| (hash(name) as u32, hash(value) as u32))
}
