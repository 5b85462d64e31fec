//! As much English as it takes to tell that a question's word and a key's word mean one thing.

pub mod lists;
mod thesaurus;

use std::collections::HashMap;
use std::ops::Range;
use std::sync::LazyLock;

use frostem::{Algorithm, Stemmer};
use unicode_normalization::char::is_combining_mark;

use self::lists::{
    ARTICLES, BE, DO, FIRST_PERSON, HAVE, IRREGULAR, OTHER_FUNCTION_WORDS, OWN_ROOTS, PREPOSITIONS, ROLES, VERBS,
};
pub use self::thesaurus::{Concept, Voice, find_concepts};
use crate::text;

#[derive(Clone, Debug)]
pub struct Word {
    /// Folded, with a contraction spelled out.
    pub text: String,
    /// Singular, or without the `s` of a verb.
    pub lemma: String,
    /// What "manages", "managed" and "manager" share.
    pub root: String,
    pub bytes: Range<usize>,
    pub capital: bool,
    pub concepts: Vec<Concept>,
}

static BASE_FORMS: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| {
    let verbs = IRREGULAR.split('|').filter_map(|forms| forms.split_once(' '));
    verbs.flat_map(|(base, past)| past.split(' ').map(move |form| (form, base))).collect()
});

impl Word {
    pub fn new(text: &str) -> Self {
        let lemma = lemma(text);
        Self { text: text.to_owned(), root: root(text, &lemma), lemma, bytes: 0..0, capital: false, concepts: vec![] }
    }

    /// A word that a question implies and does not have.
    pub fn implied(text: &str) -> Self {
        let mut word = [Self::new(text)];
        find_concepts(&mut word, Voice::Question, &[]);
        let [word] = word;
        word
    }

    pub fn is(&self, texts: &[&str]) -> bool {
        texts.contains(&self.text.as_str())
    }

    pub fn is_function_word(&self) -> bool {
        self.is_auxiliary()
            || [&ARTICLES, &PREPOSITIONS, &FIRST_PERSON, &OTHER_FUNCTION_WORDS].iter().any(|list| list.has(&self.text))
    }

    pub fn is_auxiliary(&self) -> bool {
        [&BE, &DO, &HAVE].iter().any(|list| list.has(&self.text))
    }

    pub fn is_preposition(&self) -> bool {
        PREPOSITIONS.has(&self.text)
    }

    pub fn is_participle(&self) -> bool {
        BASE_FORMS.contains_key(self.text.as_str())
            || (self.text.len() > 3 && self.text.ends_with("ed") && !self.text.ends_with("eed"))
            || is_past_of_ee(&self.text)
    }

    /// As a noun it would name whoever does something, like "owner".
    pub fn names_a_doer(&self) -> bool {
        let has_ending = self.lemma.len() > 4 && self.ends_with(&["er", "or", "ant", "ent", "ist"]);
        ROLES.has(&self.lemma) || (has_ending && !self.names_what_is_done())
    }

    /// As a noun it would name what something is done to, like "employee" or "investment".
    pub fn names_what_is_done(&self) -> bool {
        let has_ending = self.ends_with(&["ee", "ion", "ment", "ence", "ency", "ance", "quarter"]);
        (self.lemma.len() > 4 && has_ending && !VERBS.has(&self.lemma)) || self.text.ends_with("ings")
    }

    fn ends_with(&self, endings: &[&str]) -> bool {
        endings.iter().any(|ending| self.lemma.ends_with(ending))
    }

    /// Whether, as nouns, both name the same side of one concept.
    pub fn is_a_noun_like(&self, other: &Self) -> bool {
        let is_turned = self.names_what_is_done() != other.names_what_is_done();
        self.shares(other).is_some_and(|(_, converse)| converse == is_turned)
    }

    /// The concept that both have, as this one has it, and whether they stand for opposite sides of it.
    pub fn shares(&self, other: &Self) -> Option<(Concept, bool)> {
        let mut pairs = self.concepts.iter().flat_map(|ours| other.concepts.iter().map(move |theirs| (ours, theirs)));
        pairs
            .find(|(ours, theirs)| ours.line == theirs.line)
            .map(|(ours, theirs)| (*ours, ours.converse != theirs.converse))
    }
}

/// The words of a text, split where [`text::name`] splits it.
pub fn words(text: &str) -> Vec<Word> {
    let is_apostrophe = |c: char| matches!(c, '\'' | '’' | '`' | '´');
    let apart = |c: char| !c.is_alphanumeric() && !is_combining_mark(c) && c != '+' && c != '#';
    let (mut words, mut start) = (Vec::<Word>::new(), 0);
    for piece in text.split_inclusive(apart) {
        let raw = piece.trim_end_matches(apart);
        let (bytes, folded) = (start..start + raw.len(), text::name(raw));
        let is_attached = |before: &&mut Word| text[before.bytes.end..start].chars().map(is_apostrophe).eq([true]);
        let spelled = match words.last_mut().filter(is_attached) {
            Some(before) => contraction(before, &folded),
            None => &folded,
        };
        if !spelled.is_empty() {
            words.push(Word { bytes, capital: raw.starts_with(char::is_uppercase), ..Word::new(spelled) });
        }
        start += piece.len();
    }
    words
}

/// Spells out what follows an apostrophe.
fn contraction<'a>(before: &mut Word, rest: &'a str) -> &'a str {
    match rest {
        "s" if before.is_function_word() && !before.capital || before.is(&["what", "who", "where", "when", "how"]) => {
            "is"
        }
        "s" => "'s",
        "" if before.text.ends_with('s') => "'s",
        "m" => "am",
        "re" => "are",
        "ve" => "have",
        "d" => "did",
        "ll" => "will",
        "t" if before.text.ends_with('n') => {
            let verb = match before.text.as_str() {
                "can" => "can",
                "won" => "will",
                other => &other[..other.len() - 1],
            };
            *before = Word { bytes: before.bytes.clone(), ..Word::new(verb) };
            "not"
        }
        other => other,
    }
}

/// The words of a key, an alias or a label, which may be joined by `_` or by capitals.
pub fn words_of_term(term: &str) -> Vec<Word> {
    let mut spaced = String::new();
    for letter in term.chars() {
        if letter.is_uppercase() && spaced.ends_with(char::is_lowercase) {
            spaced.push(' ');
        }
        spaced.push(letter);
    }
    let mut words = words(&spaced);
    find_concepts(&mut words, Voice::Key, &[]);
    words
}

fn lemma(word: &str) -> String {
    let ends = |endings: &[&str]| endings.iter().any(|ending| word.ends_with(ending));
    match word {
        "children" => "child".into(),
        "wives" => "wife".into(),
        "movies" => "movie".into(),
        _ if word.len() < 4 || !word.ends_with('s') || ends(&["ss", "us", "is"]) => word.into(),
        _ if word.len() > 4 && ends(&["ies"]) => format!("{}y", &word[..word.len() - 3]),
        _ if ends(&["sses", "ches", "shes", "xes", "aliases", "statuses"]) => word[..word.len() - 2].into(),
        _ => word[..word.len() - 1].into(),
    }
}

/// "Guaranteed" and "refereed", and not "breed" or "succeed".
fn is_past_of_ee(word: &str) -> bool {
    word.len() > 5 && (word.ends_with("teed") || word.ends_with("reed"))
}

fn root(word: &str, lemma: &str) -> String {
    if let Some(start) = OWN_ROOTS.iter().find(|start| word.starts_with(**start)) {
        // Either spelling.
        return start.replace("is", "iz");
    }
    let stem = |word: &str| Stemmer::new(Algorithm::English).stem(word).into_owned();
    // The stemmer knows what to do with "runned" and "supplied", and leaves "runner" and "supplier" alone.
    let as_verb = |noun: &str| stem(&format!("{}ed", &noun[..noun.len() - 2]));
    let lemma = if is_past_of_ee(lemma) { &lemma[..lemma.len() - 1] } else { lemma };
    if lemma.len() > 4 && lemma.ends_with("ee") && !lemma.ends_with("see") {
        return as_verb(lemma);
    }
    let stemmed = stem(BASE_FORMS.get(word).unwrap_or(&lemma));
    if stemmed.len() > 4 && (stemmed.ends_with("er") || stemmed.ends_with("or")) { as_verb(&stemmed) } else { stemmed }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_verb_and_its_nouns_have_one_root() {
        for family in [
            "manage manages managed manager managing",
            "lead leads led leader",
            "supply supplies supplier",
            "employ employs employer employee",
            "sponsor sponsors sponsored",
            "guarantee guarantees guaranteed",
            "oversee oversees oversaw",
        ] {
            let roots: Vec<_> = words(family).into_iter().map(|word| word.root).collect();
            assert!(roots.iter().all(|root| *root == roots[0]), "{roots:?}");
        }
    }

    #[test]
    fn contractions_are_spelled_out() {
        let texts: Vec<_> =
            words("Who’s Chris' boss's aide? I don't know O'Neil").into_iter().map(|it| it.text).collect();
        assert_eq!(texts.join(" "), "who is chris 's boss 's aide i do not know o neil");
    }
}
