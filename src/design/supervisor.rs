//! Tells questions from statements, with no model. In doubt a message is both, so that nothing said is lost.

use crate::extract::{is_filler, sentences};
use crate::text;

const MARKS: [char; 4] = ['？', '؟', '¿', '\u{37e}'];
const PAUSES: [char; 7] = [',', ';', '—', '–', '，', '、', '،'];
const LEADS: [&str; 4] = ["please", "and", "but", "so"];
const REQUESTS: [&str; 9] =
    ["tell", "list", "show", "explain", "describe", "summarize", "summarise", "find", "compare"];
const QUESTION_WORDS: [&str; 9] = ["who", "whom", "whose", "what", "which", "when", "where", "why", "how"];
const AUXILIARIES: [&str; 14] =
    ["is", "are", "am", "was", "were", "do", "does", "did", "has", "have", "can", "could", "would", "should"];
const PRONOUNS: [&str; 7] = ["i", "we", "you", "he", "she", "it", "they"];
/// What starts with one of these and a comma belongs to its question: "In 2022, where did I live?"
const PREPOSITIONS: [&str; 9] = ["in", "on", "at", "as", "of", "before", "after", "during", "among"];

#[derive(Debug, PartialEq, Eq)]
pub enum Route {
    Answer,
    Ingest,
    /// The whole message is stored, and this part of it is answered.
    Both(String),
}

pub fn route(message: &str) -> Route {
    let (mut asked, mut states) = (Vec::new(), false);
    for sentence in sentences::split(message).map(str::trim) {
        let (question, may_state) = read(sentence);
        asked.extend(question);
        states |= may_state;
    }
    match (asked.is_empty(), states) {
        (true, _) => Route::Ingest,
        (false, false) => Route::Answer,
        (false, true) => Route::Both(asked.join(" ")),
    }
}

/// The part of a sentence that asks, and whether it may state something.
fn read(sentence: &str) -> (Option<&str>, bool) {
    // The mark in an address has more behind it.
    let is_marked =
        sentence.replace(MARKS, "? ").split('?').skip(1).any(|rest| !rest.starts_with(char::is_alphanumeric));
    let opening = Opening::of(sentence);
    let mut halves = sentence.match_indices(PAUSES).map(|(at, pause)| (&sentence[..at], &sentence[at + pause.len()..]));
    let second = halves.find(|(_, rest)| Opening::of(rest) == Opening::Asking);
    let has_ended = sentence.ends_with(['.', '!']);
    match (opening, second) {
        (Opening::Request, _) => (Some(sentence), false),
        (Opening::Order, _) => (Some(sentence), true),
        _ if has_ended && !is_marked => (None, !is_filler(sentence)),
        (Opening::Asking, _) => (Some(sentence), false),
        (Opening::Preposition, Some((first, _))) => (Some(sentence), has_a_pronoun(first)),
        (_, Some((first, rest))) => (Some(rest.trim()), !is_filler(first)),
        (Opening::Unsure, None) => (Some(sentence), !is_marked),
        (_, None) if is_marked => (Some(sentence), sentence.contains(PAUSES) || has_a_pronoun(sentence)),
        (_, None) => (None, !is_filler(sentence)),
    }
}

fn has_a_pronoun(words: &str) -> bool {
    text::words(&text::fold_case(words)).any(|word| PRONOUNS.contains(&word))
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Opening {
    /// "Where do", "Do I".
    Asking,
    /// "Tell me".
    Request,
    /// "List Omar's projects", but also "List price is 40".
    Order,
    /// "Is Atlas paused", but also "Have a dog now" and "When I was young".
    Unsure,
    Preposition,
    Other,
}

impl Opening {
    fn of(clause: &str) -> Self {
        let start = text::fold_case(&clause.chars().take(80).collect::<String>());
        let mut words = text::words(&start).skip_while(|word| LEADS.contains(word));
        let [first, second] = [(); 2].map(|()| words.next().unwrap_or_default());
        let (is_a_question_word, has_a_pronoun) = (QUESTION_WORDS.contains(&first), PRONOUNS.contains(&second));
        match () {
            () if REQUESTS.contains(&first) && ["me", "us", "my", "our", "all", "the"].contains(&second) => {
                Self::Request
            }
            () if REQUESTS.contains(&first) => Self::Order,
            () if is_a_question_word || AUXILIARIES.contains(&first) => {
                if is_a_question_word == has_a_pronoun {
                    Self::Unsure
                } else {
                    Self::Asking
                }
            }
            () if PREPOSITIONS.contains(&first) => Self::Preposition,
            () => Self::Other,
        }
    }
}
