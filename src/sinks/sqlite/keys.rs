//! The keys of the file's one large index. Changing any of them needs a new store format.
//!
//! A commit writes every page that it touches whole. So all the keys of a space lie together, and those of records and
//! beliefs end in their time: what is new shares a few pages, however large the space or the file.

use crate::domain::{Belief, Digest, Record, Time};
use crate::sinks::touching::{name_key, short_hash};
use crate::sinks::{End, Filter, HEADERS, Name, Probe, SLOTS};

pub type Key = Vec<u8>;

/// No key goes on for longer after its kind, unless in ASCII.
const LONGEST_TAIL: usize = 32;

#[derive(Clone, Copy)]
#[repr(u8)]
pub enum Kind {
    /// By the name that it is about.
    Belief = b'b',
    Header = b'h',
    Passport = b'p',
    Record = b'r',
    Slot = b's',
    /// A belief again, by its value.
    Value = b'v',
}

impl Kind {
    pub fn key(self, space: Digest, parts: &[&[u8]]) -> Key {
        let mut key = Vec::with_capacity(space.bytes().len() + 1 + LONGEST_TAIL);
        key.extend_from_slice(space.bytes());
        key.push(self as u8);
        parts.iter().for_each(|part| key.extend_from_slice(part));
        key
    }

    pub fn all(self, space: Digest) -> [Key; 2] {
        starting_with(self.key(space, &[]))
    }
}

/// The bounds of a `BETWEEN`.
pub fn starting_with(prefix: Key) -> [Key; 2] {
    let last = [&prefix[..], &[u8::MAX; LONGEST_TAIL]].concat();
    [prefix, last]
}

/// The part of a range that comes after `key`.
pub fn after([first, last]: [Key; 2], key: Option<Key>) -> [Key; 2] {
    [key.map(|key| [key, vec![0]].concat()).unwrap_or_default().max(first), last]
}

/// Where a cell's bytes are.
pub enum Home {
    /// The table of cells.
    Table,
    /// With its space. The table lists it too, since a graph's spaces are found by their headers.
    Header(Key),
    /// With its space, and nowhere else.
    Slot(Key),
}

impl Home {
    pub fn of(cell: &str) -> Self {
        let slot = || {
            let (space, rest) = cell.strip_prefix(SLOTS)?.split_once('/')?;
            Some(Self::Slot(Kind::Slot.key(space.parse().ok()?, &[rest.as_bytes()])))
        };
        let header = || {
            let (_, space) = cell.strip_prefix(HEADERS)?.split_once('/')?;
            Some(Self::Header(Kind::Header.key(space.parse().ok()?, &[])))
        };
        slot().or_else(header).unwrap_or(Self::Table)
    }

    pub fn key(self) -> Option<Key> {
        match self {
            Self::Table => None,
            Self::Header(key) | Self::Slot(key) => Some(key),
        }
    }
}

/// An undated record's time differs from one delivery to the next, so its key has none.
pub fn record(space: Digest, record: &Record) -> Key {
    record_at(space, (!record.undated).then_some(record.time.time), record.uid)
}

pub fn record_at(space: Digest, time: Option<Time>, uid: Digest) -> Key {
    Kind::Record.key(space, &[&time.map(sortable).unwrap_or_default(), uid.bytes()])
}

/// By the name that it is about, and by its value.
pub fn belief(space: Digest, belief: &Belief) -> [Key; 2] {
    let (key, from) = (short_hash(&belief.key), sortable(belief.from));
    [End::About, End::Value]
        .map(|end| at(end).key(space, &[&name_key(end.name_in(belief)), &key, &from, belief.id.bytes()]))
}

/// The bounds of the beliefs that a probe may find.
pub fn probed(probe: &Probe, filter: Filter<'_>) -> [Key; 2] {
    let mut prefix = at(probe.end).key(probe.space, &[&probe.prefix()]);
    prefix.extend(filter.key.filter(|_| !matches!(probe.name, Name::FirstWord(_))).into_iter().flat_map(short_hash));
    starting_with(prefix)
}

fn at(end: End) -> Kind {
    match end {
        End::About => Kind::Belief,
        End::Value => Kind::Value,
    }
}

fn sortable(time: Time) -> [u8; 8] {
    time.micros().abs_diff(i64::MIN).to_be_bytes()
}
