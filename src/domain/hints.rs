//! What the model is told of a space beside the records that it reads.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Entity, Guidance, Record, Time};
use crate::text;

/// Keeps names stable and resolves pronouns. Best effort, and each list has the most useful first.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Hints {
    /// Keys in use that the ontology does not declare.
    pub keys: Vec<String>,
    pub entities: Vec<Entity>,
    pub open_loops: Vec<String>,
    /// Recent turns outside the pack, of any speaker, oldest first. They may fall between its records.
    pub turns: Vec<Turn>,
    /// Of the call that brought the pack's records.
    pub guidance: Option<Arc<Guidance>>,
}

/// The end of a record's text, as context for the records that follow it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Turn {
    pub time: Time,
    pub seq: i64,
    pub session: Option<String>,
    pub speaker: Option<String>,
    pub text: String,
}

impl Turn {
    const CHARS: usize = 200;

    /// `None` for a record that is no part of a conversation.
    pub fn of(record: &Record) -> Option<Self> {
        let content = &record.content;
        let start = content.text.char_indices().rev().nth(Self::CHARS - 1).map_or(0, |(at, _)| at);
        let tail = text::single_line(&content.text[start..]);
        (content.row.is_none() && !tail.is_empty()).then(|| Self {
            time: record.time.time,
            seq: record.seq,
            session: content.session.clone(),
            speaker: content.speaker.clone(),
            text: tail,
        })
    }
}
