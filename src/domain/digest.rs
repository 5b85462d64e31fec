//! Short hashes that name spaces, records and slots in a store.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;

use super::JsonMap;

/// 96 bits of BLAKE3: two of them, in hex, still fit inside one Neo4j property record.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Digest([u8; 12]);

impl Digest {
    pub fn random() -> Self {
        Self(rand::random())
    }

    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    /// One of `count` buckets, evenly chosen.
    pub fn bucket(self, count: u32) -> u32 {
        let [a, b, c, d, ..] = self.0;
        u32::from_le_bytes([a, b, c, d]) % count
    }
}

/// Hashes a sequence of parts so that no two sequences share their bytes. Stores depend on the result.
pub struct Hasher(Vec<u8>);

impl Hasher {
    pub fn new(purpose: &str) -> Self {
        Self(Vec::with_capacity(256)).text(purpose)
    }

    pub fn text(self, text: &str) -> Self {
        let mut hasher = self.number(text.len() as i64);
        hasher.0.extend_from_slice(text.as_bytes());
        hasher
    }

    pub fn optional(self, text: Option<&str>) -> Self {
        match text {
            Some(text) => self.text(text),
            None => self.number(-1),
        }
    }

    pub fn number(mut self, number: i64) -> Self {
        self.0.extend_from_slice(&number.to_le_bytes());
        self
    }

    pub fn digest(mut self, digest: Digest) -> Self {
        self.0.extend_from_slice(&digest.0);
        self
    }

    /// JSON, without regard to the order of an object's fields.
    pub fn json(self, value: &Value) -> Self {
        match value {
            Value::String(text) => self.number(-2).text(text),
            Value::Array(items) => items.iter().fold(self.number(-3).number(items.len() as i64), Self::json),
            Value::Object(fields) => self.number(-4).object(fields),
            scalar => self.text(&scalar.to_string()),
        }
    }

    pub fn object(self, fields: &JsonMap) -> Self {
        let mut sorted: Vec<_> = fields.iter().collect();
        sorted.sort_unstable_by_key(|(name, _)| *name);
        let hasher = self.number(sorted.len() as i64);
        sorted.into_iter().fold(hasher, |hasher, (name, value)| hasher.text(name).json(value))
    }

    pub fn finish(self) -> Digest {
        let hash = blake3::hash(&self.0);
        Digest(std::array::from_fn(|i| hash.as_bytes()[i]))
    }
}

impl fmt::Display for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut digits = [0; 24];
        hex::encode_to_slice(self.0, &mut digits).map_err(|_| fmt::Error)?;
        f.write_str(str::from_utf8(&digits).map_err(|_| fmt::Error)?)
    }
}

impl fmt::Debug for Digest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl FromStr for Digest {
    type Err = hex::FromHexError;

    fn from_str(digits: &str) -> Result<Self, Self::Err> {
        hex::FromHex::from_hex(digits).map(Self)
    }
}

impl Serialize for Digest {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        if serializer.is_human_readable() { serializer.collect_str(self) } else { self.0.serialize(serializer) }
    }
}

impl<'de> Deserialize<'de> for Digest {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        if deserializer.is_human_readable() {
            String::deserialize(deserializer)?.parse().map_err(serde::de::Error::custom)
        } else {
            Deserialize::deserialize(deserializer).map(Self)
        }
    }
}
