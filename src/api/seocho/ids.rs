//! A memory's id. The client sends it with no user, so it has to lead to its space by itself.

use std::fmt;

use crate::domain::{Digest, Record};

const LONGEST_OWN_ID: usize = 200;

/// Where a record is kept. It holds only hashes, so no user's name gets into a URL.
pub struct Address {
    pub graph: Digest,
    pub space: Digest,
    pub uid: Digest,
}

impl Address {
    pub fn parse(id: &str) -> Option<Self> {
        let mut parts = id.strip_prefix("mem_")?.splitn(3, '-').map(|part| part.parse().ok());
        Some(Self { graph: parts.next()??, space: parts.next()??, uid: parts.next()?? })
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "mem_{}-{}-{}", self.graph, self.space, self.uid)
    }
}

/// A document of the shared space keeps its own id, if the client can put that in a path as it is.
pub fn memory_id(Record { id, space, uid, .. }: &Record) -> String {
    let fits_a_path = id.len() <= LONGEST_OWN_ID
        && id.starts_with(char::is_alphanumeric)
        && id.chars().all(|letter| letter.is_alphanumeric() || "-_.:".contains(letter))
        && id != "search"
        && Address::parse(id).is_none();
    let is_own = uid.to_string()[..12] != **id;
    match space.subject.is_none() && is_own && fits_a_path {
        true => id.clone(),
        false => Address { graph: space.graph().id(), space: space.id(), uid: *uid }.to_string(),
    }
}
