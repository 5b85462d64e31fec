//! The only text that is ever put into Cypher: labels and types made of checked identifiers.

use crate::sinks::{Result, StoreError};

const LONGEST_IDENTIFIER: usize = 64;
const KINDS: [&str; 5] = ["Cell", "Record", "Entity", "Fact", "Passport"];

/// Each node has a plain label for people's queries, which other tools may use too, and one that is ours
/// alone. Only ours is ever matched or constrained. The fields are ours.
pub struct Labels {
    prefix: String,
    pub cell: String,
    pub record: String,
    pub entity: String,
    pub fact: String,
    pub passport: String,
}

impl Labels {
    pub fn new(prefix: &str) -> Result<Self> {
        if !prefix.is_empty() && !is_identifier(prefix) {
            return Err(StoreError::Refused("store.label_prefix must be a letter, then letters, digits or `_`".into()));
        }
        let [cell, record, entity, fact, passport] = KINDS.map(|kind| format!("{prefix}Beliefd{kind}"));
        Ok(Self { prefix: prefix.to_owned(), cell, record, entity, fact, passport })
    }

    pub fn constraints(&self) -> [String; 5] {
        [&self.cell, &self.record, &self.entity, &self.fact, &self.passport]
            .map(|label| format!("CREATE CONSTRAINT {label}_uid IF NOT EXISTS FOR (n:{label}) REQUIRE n.uid IS UNIQUE"))
    }

    pub fn plain(&self, kind: &str) -> String {
        format!("`{}{kind}`", self.prefix)
    }

    /// `Entity`, and the type's own label unless that is no identifier or would pose as one of ours.
    pub fn of_entity(&self, label: Option<&str>) -> String {
        let usable = |label: &&str| is_identifier(label) && !KINDS.contains(label) && !label.contains("Beliefd");
        let labels: Vec<_> =
            std::iter::once("Entity").chain(label.filter(usable)).map(|label| self.plain(label)).collect();
        labels.join(":")
    }
}

/// `WORKS_AT` for `works_at`. Any key is also in the relationship's `key` property.
pub fn relationship_type(key: &str) -> String {
    let usable = is_identifier(key) && key != "has_fact";
    format!("`{}`", if usable { key.to_ascii_uppercase() } else { "RELATED_TO".into() })
}

fn is_identifier(text: &str) -> bool {
    text.len() <= LONGEST_IDENTIFIER
        && text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}
