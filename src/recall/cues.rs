//! What the wording of a passage or a query shows, whatever it is about.

use std::sync::LazyLock;

use super::HashSet;
use super::terms::{Analyzer, Term};
use crate::extract::sentences;
use crate::text;

const TIME_WORDS: &str = "yesterday today tonight tomorrow ago last next recently since weekend week month year \
    monday tuesday wednesday thursday friday saturday sunday january february march april june july august \
    september october november december";
const FIRST_PERSON: [&str; 5] = ["i", "me", "my", "we", "our"];

#[derive(Clone, Copy, Default)]
pub struct Cues {
    pub asks: bool,
    pub tells_time: bool,
    /// Whether a word is capitalised where nothing but being a name would explain it.
    pub has_name: bool,
    pub is_personal: bool,
}

/// A passage's cues, and each of its terms with whether it stands in a question.
pub fn read(passage: &str, analyzer: &mut Analyzer) -> (Cues, Vec<(Term, bool)>) {
    static TIMES: LazyLock<HashSet<Term>> =
        LazyLock::new(|| Analyzer::default().terms(TIME_WORDS).into_iter().collect());
    let (mut cues, mut terms) = (Cues::default(), Vec::new());
    for sentence in sentences::split(passage) {
        let asks = sentence.trim_end().ends_with(['?', '？', '؟']);
        terms.extend(analyzer.terms(sentence).into_iter().map(|term| (term, asks)));
        cues.asks |= asks;
        // A name after a greeting or a comma is mostly that of whoever is spoken to.
        let mut inner = sentence.split(',').flat_map(|clause| text::words(clause).skip(2));
        cues.has_name |= inner.any(|word| word.starts_with(char::is_uppercase) && word != "I");
    }
    cues.tells_time = terms.iter().any(|(term, _)| TIMES.contains(term));
    cues.is_personal = text::words(passage).any(|word| FIRST_PERSON.iter().any(|it| it.eq_ignore_ascii_case(word)));
    (cues, terms)
}

pub fn asks_when(query: &str) -> bool {
    let opening: Vec<_> = text::words(query).take(2).map(str::to_lowercase).collect();
    let opening: Vec<_> = opening.iter().map(String::as_str).collect();
    matches!(opening[..], ["when", ..] | ["how", "long"] | ["what" | "which", "day" | "date" | "month" | "year"])
}
