//! The time that a question asks about, and which beliefs fall in it.

use super::mask::Mask;
use super::neighbours::{Edge, Window};
use crate::answer::english::Word;
use crate::domain::{Belief, Kind, Period, Time};
use crate::text;

/// "2022-06-01" and "the 3rd of May 2022" are at most this many words.
const LONGEST_DATE: usize = 5;

#[derive(Clone, Debug, PartialEq)]
pub enum Scope {
    Now,
    /// What holds now, or else what held last.
    NowOrLast,
    Ever,
    /// At any instant from the first to the last.
    During(Time, Time),
    /// The same, but a happening such as `acquired` must have begun then.
    Within(Time, Time),
    Former,
    /// The last that ended.
    Previous,
    First,
    Latest,
    Future,
    /// Next to the belief whose value these words name.
    Before(String),
    After(String),
}

#[derive(Clone, Debug)]
pub struct Timing {
    pub scope: Scope,
    pub words: Mask,
    /// The word that it qualifies, as "former" does "employer".
    pub noun: Option<usize>,
}

impl Timing {
    pub fn find(text: &str, words: &[Word], now: Time) -> Option<Self> {
        (0..words.len())
            .find_map(|start| dated(text, words, start, now))
            .or_else(|| (0..words.len()).find_map(|place| undated(text, words, place)))
    }
}

fn dated(text: &str, words: &[Word], start: usize, now: Time) -> Option<Timing> {
    let (period, mut end) = date_at(text, words, start, now)?;
    let lead: Vec<_> = words[..start].iter().map(|word| word.text.as_str()).filter(|word| *word != "the").collect();
    let Period { first, last, .. } = period;
    let just_before = Time::from_micros(first.micros().saturating_sub(1));
    let is_range = words.get(end).is_some_and(|word| word.is(&["and", "to", "until"]));
    let (scope, lead_words) = match (&lead[..], date_at(text, words, end + 1, now).filter(|_| is_range)) {
        ([.., "between" | "from"], Some((second, second_end))) => {
            end = second_end;
            (Scope::Within(first, second.last), 1)
        }
        ([.., "end" | "close", "of"], _) => (Scope::During(last, last), 2),
        ([.., "start" | "beginning", "of"], _) => (Scope::During(first, first), 2),
        ([.., "as", "of" | "at"] | [.., "back", "in"] | [.., "in", "early" | "mid" | "late" | "year"], _) => {
            (Scope::During(first, last), 2)
        }
        ([.., "by"], _) => (Scope::During(last, last), 1),
        ([.., "prior", "to"], _) => (Scope::Within(Time::MIN, just_before), 2),
        ([.., "before"], _) => (Scope::Within(Time::MIN, just_before), 1),
        ([.., "until" | "till"], _) => (Scope::During(just_before, just_before), 1),
        ([.., "since"], _) => (Scope::Within(first, now.max(first)), 1),
        ([.., "after"], _) => (Scope::Within(last, now.max(last)), 1),
        ([.., "in" | "on" | "during" | "at" | "around" | "for" | "throughout"], _) => (Scope::Within(first, last), 1),
        // A bare number is more often part of a name.
        _ if words[start].text.starts_with(|c: char| c.is_ascii_digit()) && end == start + 1 => return None,
        _ => (Scope::Within(first, last), 0),
    };
    let lead = (0..start).rev().filter(|place| !words[*place].is(&["the"])).take(lead_words);
    Some(Timing { scope, words: lead.chain(start..end).collect(), noun: None })
}

/// The longest date that starts at a word, and where it ends.
fn date_at(text: &str, words: &[Word], start: usize, now: Time) -> Option<(Period, usize)> {
    let first = words.get(start).filter(|word| !word.is(&["now", "today", "in", "the", "of"]))?;
    let follows_in = start > 0 && words[start - 1].is(&["in", "on", "since"]);
    (start + 1..=words.len().min(start + LONGEST_DATE)).rev().find_map(|end| {
        let written = text.get(first.bytes.start..words[end - 1].bytes.end)?;
        let plain: Vec<_> = written.split([' ', ',']).filter(|part| !["", "of"].contains(part)).map(cardinal).collect();
        let parse = |date: &str| Period::parse(date, now.into()).ok().filter(|period| period.first < period.last);
        let month_or_weekday = || parse(&format!("last {written}")).filter(|_| follows_in && first.capital);
        Some((parse(&plain.join(" ")).or_else(month_or_weekday)?, end))
    })
}

fn cardinal(word: &str) -> &str {
    let number = word.trim_end_matches(char::is_alphabetic);
    if !number.is_empty() && ["st", "nd", "rd", "th"].contains(&&word[number.len()..]) { number } else { word }
}

fn undated(text: &str, words: &[Word], place: usize) -> Option<Timing> {
    let texts: Vec<_> = words[place..].iter().map(|word| word.text.as_str()).collect();
    let rest = |skipped: usize| text::name(text.get(words[place + skipped].bytes.start..).unwrap_or_default());
    let has_subject = |words: &[Word]| words.iter().any(|word| word.is(&["did"]));
    let before_as = texts.iter().position(|word| *word == "as").filter(|length| *length > 1);
    let (scope, length, qualifies) = match texts[..] {
        // "Who succeeded Jane as director?"
        ["succeeded" | "replaced", ..] if place == 1 && before_as.is_some() => {
            (Scope::After(rest(1)), before_as?, false)
        }
        ["preceded", ..] if place == 1 && before_as.is_some() => (Scope::Before(rest(1)), before_as?, false),
        ["used", "to", _, ..] | ["no", "longer", ..] => (Scope::Former, 2, false),
        ["use", "to", _, ..] if has_subject(&words[..place]) => (Scope::Former, 2, false),
        ["in", "the", "past"] => (Scope::Former, 3, false),
        ["before" | "previously"] | ["before", "that" | "this" | "now"] => (Scope::Previous, texts.len(), false),
        ["formerly" | "previously", ..] => (Scope::Former, 1, false),
        ["before", _, ..] => (Scope::Before(rest(1)), texts.len(), false),
        ["prior", "to", _, ..] => (Scope::Before(rest(2)), texts.len(), false),
        ["after", _, ..] if place > 0 && words[place - 1].root != "look" => (Scope::After(rest(1)), texts.len(), false),
        ["former" | "past" | "ex" | "earlier", _, ..] => (Scope::Former, 1, true),
        ["previous" | "prior", noun, ..] if noun.ends_with('s') && noun != "boss" => (Scope::Former, 1, true),
        ["old", _, ..] if place > 0 && words[place - 1].is(&["my", "our", "'s"]) => (Scope::Previous, 1, true),
        ["previous" | "prior", _, ..] => (Scope::Previous, 1, true),
        ["first" | "original" | "originally", ..] => (Scope::First, 1, true),
        ["most", "recent" | "recently", ..] => (Scope::Latest, 2, true),
        ["last" | "latest" | "newest", ..] => (Scope::Latest, 1, true),
        ["upcoming" | "next" | "future", ..] => (Scope::Future, 1, true),
        ["ever" | "historically", ..] => (Scope::Ever, 1, false),
        ["over", "time" | "the", ..] if texts.len() <= 3 => (Scope::Ever, texts.len(), false),
        _ => return None,
    };
    let noun =
        Some(place + length).filter(|next| qualifies && words.get(*next).is_some_and(|it| !it.is_function_word()));
    Some(Timing { scope, words: (place..place + length).collect(), noun })
}

impl Scope {
    /// Of the beliefs of one key, those that it means. `beside` are all of the entities that they start from.
    pub fn select<'a, T>(&self, mut edges: Vec<(T, &'a Edge)>, beside: &[&Edge], now: Time) -> Vec<(T, &'a Edge)> {
        let reference = |words: &str| {
            let named = beside.iter().filter(|edge| is_named_in(edge, words));
            named.map(|edge| edge.belief.from).max()
        };
        let held: Vec<_> = edges.iter().filter(|(_, edge)| holds(&edge.belief, now)).map(|(_, edge)| *edge).collect();
        let is_former = |edge: &Edge| edge.belief.ended_by(now) && !held.iter().any(|other| other.far() == edge.far());
        let pivot = match self {
            Self::Before(words) | Self::After(words) => reference(words),
            _ => None,
        };
        edges.retain(|(_, edge)| {
            let belief = &*edge.belief;
            match self {
                Self::Now => holds(belief, now),
                Self::NowOrLast if !held.is_empty() => holds(belief, now),
                Self::NowOrLast | Self::Former | Self::Previous => is_former(edge),
                Self::Ever => belief.from <= now || belief.kind == Kind::Event,
                Self::First | Self::Latest => belief.from <= now,
                Self::Future => belief.from > now,
                Self::Within(first, last) if is_happening(belief) => (*first..=*last).contains(&belief.from),
                Self::During(first, last) | Self::Within(first, last) => {
                    belief.from <= *last && !belief.ended_by(*first)
                }
                Self::Before(_) => pivot.is_some_and(|pivot| belief.from < pivot),
                Self::After(_) => pivot.is_some_and(|pivot| belief.from > pivot),
            }
        });
        let rank = |edge: &Edge| match self {
            Self::NowOrLast if held.is_empty() => edge.belief.until.map(Time::micros),
            Self::Previous => edge.belief.until.map(Time::micros),
            Self::Latest | Self::Before(_) => Some(edge.belief.from.micros()),
            Self::First | Self::After(_) => Some(edge.belief.from.micros().saturating_neg()),
            _ => None,
        };
        let best = edges.iter().map(|(_, edge)| rank(edge)).max().flatten();
        edges.retain(|(_, edge)| rank(edge) == best);
        edges.sort_by(|(_, a), (_, b)| a.order().cmp(&b.order()));
        edges
    }

    /// Whether it picks by comparing, which takes all of a key's beliefs.
    pub fn compares(&self) -> bool {
        matches!(self, Self::Previous | Self::First | Self::Latest | Self::Before(_) | Self::After(_))
    }

    /// What a store need give when a name has too many beliefs to read them all.
    pub fn window(&self, now: Time) -> Window {
        match self {
            Self::Now | Self::NowOrLast => (now, now),
            Self::During(first, last) | Self::Within(first, last) => (*first, *last),
            _ => (Time::MIN, Time::MAX),
        }
    }
}

/// An event is believed before its day and after it.
fn holds(belief: &Belief, now: Time) -> bool {
    belief.holds_at(now) || (belief.kind == Kind::Event && belief.from.min(belief.last_mention.time) <= now)
}

fn is_happening(belief: &Belief) -> bool {
    belief.kind == Kind::Event || (belief.many && !belief.key.contains('_') && Word::new(&belief.key).is_participle())
}

fn is_named_in(edge: &Edge, words: &str) -> bool {
    let name = text::name(edge.far().name());
    let first = name.split(' ').next().unwrap_or_default();
    words.split(' ').any(|word| word == first)
}
