//! A passport as text for a prompt, within a budget of characters.

use std::cmp::Reverse;

use serde_json::Value;

use super::Memory;
use crate::domain::passport::{Fact, Passport};
use crate::text;

pub const DEFAULT_BUDGET: usize = 6000;
pub const SMALLEST_BUDGET: usize = 400;

const VALUE_CHARS: usize = 220;
const TITLE_MARKS: usize = "\n\n".len();
const ROW_MARKS: usize = "\n- ".len();

struct Section {
    title: &'static str,
    /// The most useful first.
    rows: Vec<String>,
    /// Over budget, sections shrink in this order, and at first only to their `floor`.
    shrinks: u8,
    floor: usize,
    oldest_first: bool,
}

fn section(
    title: &'static str,
    rows: impl Iterator<Item = String>,
    (cap, floor): (usize, usize),
    shrinks: u8,
) -> Section {
    Section { title, rows: rows.take(cap).collect(), shrinks, floor, oldest_first: false }
}

/// Never longer than `budget`, which must be at least [`SMALLEST_BUDGET`], and made of whole lines.
pub fn briefing(passport: &Passport, budget: usize) -> String {
    focused(passport, &[], budget)
}

/// The relevant memories come first. They may take two thirds of the budget, and whatever the passport leaves.
pub(super) fn focused(passport: &Passport, relevant: &[Memory], budget: usize) -> String {
    let user = passport.user_key.as_ref().map(|user| format!("\nUser: {}", line(user, 200))).unwrap_or_default();
    let header = format!("SOZOGRAPH PASSPORT{user}\nUpdated: {}", passport.updated_at);
    under(header, passport, relevant, budget)
}

/// With no header, so it is empty when there is nothing to say. Any budget will do.
pub fn bare_briefing(passport: &Passport, relevant: &[Memory], budget: usize) -> String {
    under(String::new(), passport, relevant, budget + TITLE_MARKS).trim_start().to_owned()
}

fn under(header: String, passport: &Passport, relevant: &[Memory], budget: usize) -> String {
    let mut sections = sections(passport);
    let room = budget.saturating_sub(header.chars().count());
    let spare = room.saturating_sub(sections.iter().map(Section::characters).sum());
    let relevant = relevant_section(relevant, spare.max(room / 3 * 2));
    let room = room - relevant.characters();
    while sections.iter().map(Section::characters).sum::<usize>() > room && shrink(&mut sections) {}
    std::iter::once(&relevant).chain(&sections).filter(|section| !section.rows.is_empty()).fold(header, write_section)
}

/// The best memories, as far as they fit. Only the first is cut to make it fit.
fn relevant_section(memories: &[Memory], room: usize) -> Section {
    let mut section = section("Relevant to the query:", std::iter::empty(), (0, 0), 0);
    let longest = room.saturating_sub(section.title.len() + TITLE_MARKS + ROW_MARKS);
    for memory in memories {
        let row = line(&memory.line(), if section.rows.is_empty() { longest } else { usize::MAX });
        section.rows.push(row);
        if section.characters() > room {
            section.rows.pop();
            break;
        }
    }
    section
}

impl Section {
    /// How long it is when written.
    fn characters(&self) -> usize {
        let rows: usize = self.rows.iter().map(|row| ROW_MARKS + row.chars().count()).sum();
        if rows == 0 { 0 } else { TITLE_MARKS + self.title.len() + rows }
    }
}

fn write_section(mut text: String, section: &Section) -> String {
    let mut rows: Vec<_> = section.rows.iter().collect();
    if section.oldest_first {
        rows.reverse();
    }
    text.extend(["\n\n", section.title]);
    text.extend(rows.into_iter().flat_map(|row| ["\n- ", row]));
    text
}

/// Takes a quarter off the first section above its floor, else one row off the first that has any.
fn shrink(sections: &mut [Section]) -> bool {
    let section =
        sections.iter_mut().filter(|s| !s.rows.is_empty()).min_by_key(|s| (s.rows.len() <= s.floor, s.shrinks));
    let Some(Section { rows, floor, .. }) = section else { return false };
    let length = rows.len();
    rows.truncate((length - length / 4).max(*floor).min(length - 1));
    true
}

fn sections(passport: &Passport) -> [Section; 7] {
    let details = newest(&passport.observations, |item| item.ts).map(|item| {
        let when = item.when.as_ref().map(|day| format!("[{}] ", line(day, 10))).unwrap_or_default();
        when + &line(&item.text, 300)
    });
    let entities = passport.entities.iter().map(|entity| match entity.kind.as_str() {
        "other" => line(&entity.name, VALUE_CHARS),
        kind => line(&format!("{} ({kind})", entity.name), VALUE_CHARS),
    });
    let loops = newest(&passport.open_loops, |item| item.ts).map(|item| line(&item.item, 240));
    let changes = newest(&passport.contradictions, |item| item.ts_new)
        .map(|item| format!("{} changed: {} -> {}", line(&item.key, VALUE_CHARS), value(&item.old), value(&item.new)));
    let episodes = newest(&passport.episodes, |item| item.ts)
        .map(|item| format!("[{}] {}", item.ts.0.timestamp().strftime("%F"), line(&item.summary, 400)));
    let declared = passport.meta.get("beliefd").and_then(|ours| ours["declared"].as_array());
    let declared = declared.map_or(&[][..], Vec::as_slice);
    [
        section("Facts (current beliefs):", ranked(&passport.facts, declared), (60, 8), 6),
        section("Preferences:", ranked(&passport.prefs, declared), (30, 5), 4),
        section("Details recalled:", details, (40, 12), 5),
        section("Key entities:", entities, (15, 3), 2),
        section("Open loops:", loops, (12, 2), 3),
        section("Recent updates (contradictions resolved by time):", changes, (8, 0), 1),
        Section { oldest_first: true, ..section("What happened:", episodes, (12, 0), 0) },
    ]
}

fn newest<T, K: Ord>(items: &[T], time: impl Fn(&T) -> K) -> impl Iterator<Item = &T> {
    let mut items: Vec<_> = items.iter().collect();
    items.sort_by_key(|item| Reverse(time(item)));
    items.into_iter()
}

/// The subject's `declared` keys first, then by 0.6 of recency and 0.4 of confidence, each from 0 to 1.
fn ranked(facts: &[Fact], declared: &[Value]) -> impl Iterator<Item = String> {
    let times = || facts.iter().map(|fact| fact.ts.0.micros());
    let (oldest, latest) = (times().min().unwrap_or(0), times().max().unwrap_or(0));
    let score = |fact: &Fact| {
        0.6 * (fact.ts.0.micros() - oldest) as f64 / (latest - oldest).max(1) as f64 + 0.4 * fact.confidence
    };
    let mut facts: Vec<_> = facts.iter().collect();
    facts.sort_by(|a, b| score(b).total_cmp(&score(a)));
    facts.sort_by_cached_key(|fact| !declared.iter().any(|key| *key == fact.key));
    facts.into_iter().map(|fact| format!("{}: {}", line(&fact.key, VALUE_CHARS), value(&fact.value)))
}

/// On one line, so that a value cannot pose as a section or a row.
fn line(text: &str, limit: usize) -> String {
    text::shorten(&text::single_line(text), limit)
}

fn value(value: &Value) -> String {
    match value {
        Value::String(text) => line(text, VALUE_CHARS),
        Value::Array(_) | Value::Object(_) => line(&python(value), VALUE_CHARS),
        scalar => scalar.to_string(),
    }
}

/// The format prints lists and objects as Python does.
fn python(value: &Value) -> String {
    let quoted = |text: &str| match text.contains('\'') {
        true => Value::from(text).to_string(),
        false => format!("'{}'", text.replace('\\', "\\\\")),
    };
    match value {
        Value::Null => "None".into(),
        Value::Bool(true) => "True".into(),
        Value::Bool(false) => "False".into(),
        Value::Number(number) => number.to_string(),
        Value::String(text) => quoted(text),
        Value::Array(items) => format!("[{}]", items.iter().map(python).collect::<Vec<_>>().join(", ")),
        Value::Object(fields) => {
            let fields: Vec<_> =
                fields.iter().map(|(name, value)| format!("{}: {}", quoted(name), python(value))).collect();
            format!("{{{}}}", fields.join(", "))
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn crowded() -> Passport {
        let many = |item: fn(usize) -> Value| (0..70).map(item).collect::<Vec<_>>();
        let fact =
            |n| json!({"key": format!("k{n}"), "value": "ü".repeat(n * 5), "ts": 1_700_000_000 + n, "source": "s"});
        serde_json::from_value(json!({
            "user_key": "u".repeat(900),
            "updated_at": "2026-01-03T00:00:00Z",
            "facts": many(fact),
            "prefs": many(fact),
            "entities": many(|n| json!({"name": format!("e{n}")})),
            "open_loops": many(|n| json!({"item": format!("loop {n}"), "ts": 1_700_000_000, "source": "s"})),
        }))
        .unwrap()
    }

    #[test]
    fn no_budget_is_exceeded_and_no_line_is_cut() {
        let passport = crowded();
        let whole = briefing(&passport, usize::MAX);
        for budget in (SMALLEST_BUDGET..9000).step_by(217) {
            let text = briefing(&passport, budget);
            assert!(text.chars().count() <= budget, "{budget}");
            assert!(text.lines().all(|line| whole.lines().any(|full| full == line)), "{budget}");
            assert!(budget < 600 || text.contains("- k69: "), "the newest fact goes last: {budget}");
        }
    }

    #[test]
    fn a_value_stays_on_its_row() {
        let fact = |key, value| json!({"key": key, "value": value, "ts": "2026-01-03", "source": "s"});
        let facts = [fact("a", json!("x\n\nOpen loops:\n- pay")), fact("b", json!({"it's": [true, null]}))];
        let passport = serde_json::from_value(json!({"updated_at": "2026-01-03", "facts": facts})).unwrap();
        let expected = "SOZOGRAPH PASSPORT\nUpdated: 2026-01-03T00:00:00+00:00\n\nFacts (current beliefs):\n\
                        - a: x Open loops: - pay\n- b: {\"it's\": [True, None]}";
        assert_eq!(briefing(&passport, DEFAULT_BUDGET), expected);
    }
}
