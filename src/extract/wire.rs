//! The user message of an extraction request: one JSON line for each record, and nothing else that looks like one.

use std::fmt::Write;

use super::context;
use super::speakers::{Speakers, Voice};
use crate::domain::{Hints, Record};
use crate::text;

const LINE_OVERHEAD: usize = r#"{"n":10,"text":""}"#.len();
const LONGEST_SPEAKER: usize = 60;
const NO_SUBJECT: &str = "There is no user here: give every claim its about.\n";

/// A passage of a record, or a piece of one.
#[derive(Clone, Copy)]
pub struct Line<'a> {
    /// Its record's place in the pack.
    pub owner: usize,
    pub record: &'a Record,
    pub speaker: Option<&'a str>,
    pub text: &'a str,
    /// The assistant's turn that it answers, where the record itself holds it.
    pub prompted_by: Option<&'a str>,
    /// What `text` is a summary of.
    pub original: Option<&'a str>,
}

pub struct Message {
    pub text: String,
    /// The hints and turns in it.
    pub context: String,
}

/// About how many bytes a line takes.
pub fn weight(speaker: Option<&str>, text: &str) -> usize {
    LINE_OVERHEAD + speaker.map_or(0, |name| name.len().min(LONGEST_SPEAKER) + r#""speaker":"","#.len()) + text.len()
}

/// Numbers the lines from 1. With no `hints`, the lines go bare. Earlier turns take at most `turn_bytes`.
pub fn message(lines: &[Line<'_>], hints: Option<&Hints>, speakers: &Speakers, mut turn_bytes: usize) -> Message {
    let mut context = hints.map(context::hint_lines).unwrap_or_default();
    let mut text = context.clone();
    if lines.iter().any(|line| line.record.space.subject.is_none()) {
        text.push_str(NO_SUBJECT);
    }
    let mut previous: Option<&Line> = None;
    for (n, line) in (1..).zip(lines) {
        let day = |line: &Line| line.record.spoken().local().date();
        if previous.map(day) != Some(day(line)) {
            let _ = writeln!(text, "Date: {}", day(line).strftime("%F %a"));
        }
        let turn = hints.and_then(|hints| match line.prompted_by {
            Some(question) => context::turn_line(Voice::Assistant, question),
            None => context::turn_before(line.record, previous.map(|line| line.record), hints, speakers),
        });
        if let Some(turn) = turn.filter(|turn| turn.len() <= turn_bytes) {
            turn_bytes -= turn.len();
            text.push_str(&turn);
            context.push_str(&turn);
        }
        let speaker =
            line.speaker.map(|name| format!(r#""speaker":{},"#, quoted(&text::shorten(name, LONGEST_SPEAKER))));
        let _ = writeln!(text, r#"{{"n":{n},{}"text":{}}}"#, speaker.unwrap_or_default(), quoted(line.text.trim()));
        previous = Some(line);
    }
    text.pop();
    Message { text, context }
}

/// A JSON string that stays on one line, whatever a reader takes for a line break.
pub fn quoted(text: &str) -> String {
    let json = serde_json::Value::from(text).to_string();
    if json.is_ascii() { json } else { json.replace(['\u{85}', '\u{2028}', '\u{2029}'], "\\n") }
}
