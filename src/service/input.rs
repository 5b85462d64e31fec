//! What a caller sends, as drafts of records.

use serde_json::Value;

use super::{Core, Error, Result};
use crate::coerce::{Coerced, Coercer, Fallback, Unreadable};
use crate::domain::{Draft, Graph, Period, Time};

/// In one call.
pub const MOST_RECORDS: usize = 10_000;

/// Anything that `ingest` reads as a record, or as a list of them.
pub enum Input<'a> {
    Value(Value),
    Json(&'a [u8]),
    JsonLines(&'a [u8]),
    Text(&'a [u8]),
}

impl Core {
    /// If any record is unreadable, or names another workspace than the graph's, the whole input is refused.
    pub fn coerce(&self, graph: &Graph, fallback: Fallback, input: Input<'_>) -> Result<Vec<Draft>> {
        let (coercer, now) = (Coercer::new(&self.settings.input, None, graph.clone(), fallback), Time::now());
        let mut drafts = Vec::new();
        let mut add = |place: &str, coerced: std::result::Result<Coerced, Unreadable>| {
            if let Coerced::Records(more) = coerced.map_err(|reason| Error::Invalid(format!("{place}: {reason}")))? {
                drafts.extend(more);
            }
            check_count(drafts.len())
        };
        match input {
            Input::Value(value) => add("unreadable", coercer.value(value, now))?,
            Input::Json(bytes) => add("unreadable", coercer.json(bytes, now))?,
            Input::Text(bytes) => add("unreadable", coercer.text(bytes, now))?,
            Input::JsonLines(bytes) => {
                let lines = (1..).zip(bytes.split(|byte| *byte == b'\n'));
                for (number, line) in lines.filter(|(_, line)| !line.trim_ascii().is_empty()) {
                    add(&format!("line {number}"), coercer.json(line, now))?;
                }
            }
        }
        match drafts.iter().position(|draft| draft.space.workspace != graph.workspace) {
            Some(at) => Err(Error::Forbidden(format!("record {} names another workspace than the request's", at + 1))),
            None => Ok(drafts),
        }
    }
}

pub(super) fn check_count(records: usize) -> Result<()> {
    if records > MOST_RECORDS {
        return Err(Error::TooLarge(format!("a call takes at most {MOST_RECORDS} records; split it")));
    }
    Ok(())
}

/// An instant, or the start of a partial or relative date.
pub fn parse_time(text: &str) -> std::result::Result<Time, String> {
    Period::parse(text, Time::now().into()).map(|period| period.first).map_err(|error| format!("it {error}"))
}
