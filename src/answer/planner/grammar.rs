//! Whether the entity that is known so far does what a word says, or has it done to it.

use std::ops::Range;

use super::question::{Form, Question};
use crate::answer::english::Word;
use crate::answer::english::lists::{ARTICLES, BE, DO, HAVE};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Usage {
    /// Word order leaves no doubt about who does it.
    Verb,
    /// "Based in" and "employed at" look alike, and point opposite ways.
    Participle,
    Noun,
}

#[derive(Clone, Copy)]
pub struct Role {
    pub usage: Usage,
    pub is_doer: bool,
}

/// `phrase` is the run of words that holds the one at `place`.
pub fn role(question: &Question, place: usize, phrase: Range<usize>, known: &Range<usize>) -> Role {
    let clause = Clause { question, word: &question.words[place], phrase, known };
    if place < known.start { clause.known_follows() } else { clause.known_precedes() }
}

/// Whether "'s" or "my" binds the next noun to the known entity.
pub fn is_possessor(question: &Question, known: &Range<usize>) -> bool {
    let last = known.end.checked_sub(1).filter(|_| !known.is_empty()).map(|last| &question.words[last]);
    last.is_some_and(|word| word.is(&["my", "our"]))
        || question.words.get(known.end).is_some_and(|word| word.is(&["'s"]))
}

struct Clause<'a> {
    question: &'a Question,
    word: &'a Word,
    phrase: Range<usize>,
    known: &'a Range<usize>,
}

impl Clause<'_> {
    /// The known entity is the one that the noun names, or the one that has it.
    fn noun(&self, is_named: bool) -> Role {
        Role { usage: Usage::Noun, is_doer: is_named != self.word.names_what_is_done() }
    }

    fn known_follows(&self) -> Role {
        let words = &self.question.words;
        let between = words.get(self.phrase.end..self.known.start).unwrap_or_default();
        let preposition = self.question.before(self.known.start).map_or("", |word| &word.text);
        let lead = (0..self.phrase.start).rev().find(|place| !self.question.is_idle(*place)).map(|place| &words[place]);
        let is_participle = self.word.is_participle();
        let is_noun = !is_participle
            && (lead.is_some_and(|word| ARTICLES.has(&word.text) || word.is(&["'s", "my", "whose"]))
                || between.iter().any(|word| word.is(&["of"]) || word.is_auxiliary()));
        let has = |word: &Word| HAVE.has(&word.text) || word.is(&["with", "whose"]);
        let is_a_deed = self.word.names_what_is_done() && !self.word.lemma.ends_with("ee");
        let is_passive = is_participle && lead.is_some_and(|word| BE.has(&word.text));
        match preposition {
            "by" => Role { usage: Usage::Verb, is_doer: true },
            "from" if is_noun || is_passive => Role { usage: Usage::Participle, is_doer: true },
            // "Who did the restoration of it?"
            "of" if is_a_deed && matches!(self.question.form, Form::Who | Form::When { .. }) => {
                Role { usage: Usage::Participle, is_doer: false }
            }
            "to" | "into" if is_noun => Role { usage: Usage::Participle, is_doer: false },
            _ if !is_participle && self.question.before(self.phrase.start).is_some_and(has) => self.noun(true),
            _ if is_noun => self.noun(false),
            _ if is_participle && (is_passive || !preposition.is_empty() && !between.is_empty()) => {
                Role { usage: Usage::Participle, is_doer: false }
            }
            _ => Role { usage: Usage::Verb, is_doer: false },
        }
    }

    fn known_precedes(&self) -> Role {
        let words = &self.question.words;
        let between = words.get(self.known.end..self.phrase.start).unwrap_or_default();
        let next = words.get(self.phrase.end).filter(|_| !self.question.timing.words.has(self.phrase.end));
        let preposition = next.into_iter().chain(words.first()).find(|word| word.is_preposition());
        let auxiliary = between.iter().rfind(|it| it.is_auxiliary()).or(self.question.before(self.known.start));
        let follows = |list: &crate::answer::english::lists::List| auxiliary.is_some_and(|word| list.has(&word.text));
        let is_participle = self.word.is_participle();
        let has_article = between.iter().any(|word| ARTICLES.has(&word.text));
        match preposition.map_or("", |word| &word.text) {
            _ if is_possessor(self.question, self.known) => self.noun(false),
            "by" if is_participle => Role { usage: Usage::Verb, is_doer: false },
            _ if between.iter().any(|word| HAVE.has(&word.text)) && !is_participle && !follows(&BE) => self.noun(false),
            "of" if !is_participle && !follows(&DO) => self.noun(true),
            _ if has_article && !is_participle => self.noun(true),
            _ if is_participle && follows(&BE) => {
                Role { usage: Usage::Participle, is_doer: preposition.is_some() || self.question.form == Form::Where }
            }
            "" if between.is_empty() && self.is_compound(follows(&BE)) => self.noun(false),
            _ => Role { usage: Usage::Verb, is_doer: true },
        }
    }

    /// "Who is the Atlas lead?", or just "Atlas lead".
    fn is_compound(&self, follows_be: bool) -> bool {
        let words = &self.question.words;
        let has_no_verb =
            !words.iter().any(Word::is_auxiliary) && self.word.lemma == self.word.text && self.word.names_a_doer();
        !self.word.text.ends_with("ing") && (follows_be || has_no_verb)
    }
}
