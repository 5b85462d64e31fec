//! Tells a `Speaker: …` transcript from a list of separate texts.

use std::collections::HashSet;

use crate::coerce::{debris, fields};

const ROLES: [&str; 9] = ["user", "assistant", "agent", "customer", "human", "ai", "system", "bot", "client"];

/// Whether these first lines of a file are a conversation: a usual role speaks, or most lines have a speaker.
pub fn is_transcript(start: &str) -> bool {
    let start = debris::without(start);
    let start = crate::text::plain(&start).replace('：', ": ");
    let lines = start.lines().filter(|line| !line.trim().is_empty());
    let speakers: Vec<_> = lines.clone().filter_map(speaker).collect();
    let take_turns = speakers.iter().collect::<HashSet<_>>().len() >= 2 && speakers.len() * 2 > lines.count();
    take_turns || speakers.iter().any(|speaker| fields::among(speaker, &ROLES))
}

fn speaker(line: &str) -> Option<&str> {
    let line = line.trim();
    let after_time = line.strip_prefix('[').and_then(|rest| rest.split_once(']')).map_or(line, |(_, rest)| rest);
    let (name, said) = after_time.trim_start().split_once(':')?;
    let is_name = name.starts_with(char::is_alphabetic) && name.len() <= 40 && name.split_whitespace().count() <= 3;
    (is_name && (said.is_empty() || said.starts_with(char::is_whitespace))).then_some(name)
}
