//! The ways in which a key can be spoken of, and for each which end of a belief does the doing.

use super::neighbours::opposite;
use super::vocabulary::Class;
use crate::answer::english::lists::{BE, DISPENSABLE, HAVE, ROLES, VERBS};
use crate::answer::english::{Word, words_of_term};
use crate::ontology::{Key, Ontology, Range};
use crate::sinks::End;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// A name, an alias, a role or a phrase. It counts when all of its words are there.
    Name,
    /// Any of its words counts, for less.
    Description,
}

/// What a key's word is, with the end of a belief that does what the word's root says.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Part {
    Verb(End),
    Noun(End),
    /// A noun whose key says which end it names: `has_subsidiary`, `member_of`.
    SureNoun(End),
    /// `hosted_at` may be what the source does, or what is done to it.
    Participle,
    /// `leads` or `skills`: the question's use of it decides.
    VerbOrNoun,
    /// A phrase like "outgoing", which says at which end the known entity is.
    Fixed(End),
}

pub struct Term {
    pub word: Word,
    pub part: Part,
    pub needed: bool,
    /// Whether it is the name of a type, which alone does not name a key.
    pub is_type: bool,
}

pub struct Sense {
    pub origin: Origin,
    pub terms: Vec<Term>,
    /// The last word of `works_at`.
    pub preposition: Option<String>,
}

pub struct Predicate {
    pub senses: Vec<Sense>,
    pub declared: bool,
}

impl Predicate {
    pub fn coined(key: &str) -> Self {
        Self { senses: vec![Sense::of_name(key, false)], declared: false }
    }

    /// `is_type` tells the words that name a type, which in a description say nothing of the key.
    pub fn declared(key: &Key, ontology: &Ontology, is_type: impl Fn(&Word) -> bool) -> Self {
        let is_relation = key.range != Range::Plain;
        let mut senses: Vec<_> = key.names().map(|name| Sense::of_name(name, is_relation)).collect();
        if let Some(direction) = ontology.direction(key) {
            let own = senses[0].terms.first().map(|term| term.word.root.clone()).unwrap_or_default();
            for (end, role, phrases) in [
                (End::About, &direction.source_role, &direction.source_phrases),
                (End::Value, &direction.target_role, &direction.target_phrases),
            ] {
                senses.push(Sense::new(Origin::Name, words_of_term(role), |_, word| Part::SureNoun(doer(word, end))));
                senses.extend(phrases.iter().filter_map(|phrase| Sense::of_phrase(phrase, end, &own)));
            }
        }
        senses.push(Sense::of_description(&key.description, &is_type));
        senses.iter_mut().flat_map(|sense| &mut sense.terms).for_each(|term| term.is_type = is_type(&term.word));
        senses.retain(|sense| !sense.terms.is_empty());
        Self { senses, declared: true }
    }

    /// Whether any of its names has a word that means this one.
    pub fn is_named_by(&self, word: &Word) -> bool {
        let mut terms = self.senses.iter().filter(|it| it.origin == Origin::Name).filter_map(|it| it.terms.first());
        terms.any(|term| term.word.root == word.root || word.shares(&term.word).is_some())
    }
}

impl Sense {
    fn new(origin: Origin, words: Vec<Word>, part: impl Fn(usize, &Word) -> Part) -> Self {
        let preposition = words.last().filter(|word| word.is_preposition()).map(|word| word.text.clone());
        let has_content = words.iter().any(|word| !word.is_function_word());
        let has_substance = words.iter().any(|word| !word.is_function_word() && !DISPENSABLE.has(&word.lemma));
        let words = words.into_iter().filter(|word| !word.is_function_word() || !has_content).enumerate();
        let term = |(place, word): (usize, Word)| Term {
            part: part(place, &word),
            is_type: false,
            needed: !has_substance || !DISPENSABLE.has(&word.lemma),
            word,
        };
        Self { origin, terms: words.map(term).collect(), preposition: preposition.filter(|_| has_content) }
    }

    fn of_name(name: &str, is_relation: bool) -> Self {
        let words = words_of_term(name);
        let is_possession = words.len() > 1 && HAVE.has(&words[0].text);
        let last = words.last().filter(|word| word.is_preposition()).map(|word| word.text.clone());
        let is_alone = words.iter().filter(|word| !word.is_function_word()).count() == 1;
        Self::new(Origin::Name, words, |place, word| {
            let has_s = word.lemma != word.text;
            let is_verb = VERBS.has(&word.lemma) && (has_s || !ROLES.has(&word.lemma));
            let is_noun = !is_verb
                && (word.names_a_doer() || word.names_what_is_done() || (!has_s && Class::of_noun(word).is_some()));
            match last.as_deref() {
                Some("of") => Part::SureNoun(doer(word, End::About)),
                Some("by") if place == 0 => Part::Verb(End::Value),
                Some(_) if place == 0 && word.is_participle() => Part::Participle,
                Some(_) if is_noun && (place == 0 || word.names_a_doer()) => Part::SureNoun(doer(word, End::About)),
                Some(_) if place == 0 => Part::Verb(End::About),
                _ if word.is_participle() => Part::Verb(End::About),
                _ if is_possession => Part::SureNoun(doer(word, End::Value)),
                _ if place > 0 || is_noun => noun(word, End::Value),
                _ if is_verb && !has_s && is_alone => Part::Verb(End::About),
                _ if has_s || is_relation => Part::VerbOrNoun,
                _ => noun(word, End::Value),
            }
        })
    }

    /// A phrase that a file gives for questions whose entity is at this end.
    fn of_phrase(phrase: &str, end: End, own_root: &str) -> Option<Self> {
        let words = words_of_term(phrase);
        let part = match (words.last()?.text.as_str(), end) {
            ("to" | "into", _) | ("by", End::Value) => Part::Verb(End::About),
            // "Transferred from" is the key's own verb, and the grammar knows what "from" does to it.
            ("from", End::Value) if words[0].root == own_root => return None,
            ("from", End::Value) => Part::Verb(End::Value),
            _ => Part::Fixed(end),
        };
        Some(Self { preposition: None, ..Self::new(Origin::Name, words, |_, _| part) })
    }

    /// Its first sentence either tells what the source does, or names the value.
    fn of_description(description: &str, is_type: impl Fn(&Word) -> bool) -> Self {
        let mut words = words_of_term(description.split(['.', ';', ':']).next().unwrap_or_default());
        let relative = words.iter().position(|word| word.is(&["that", "who", "which"]));
        let after_relative = relative.and_then(|place| words.get(place + 1));
        let does_the_value = after_relative.is_some_and(|word| !word.is(&["it", "they", "the"]) && !BE.has(&word.text));
        let names_the_value = words.first().is_some_and(|word| word.is(&["their", "its", "his", "her"]));
        let is_passive = words.iter().any(|word| word.is(&["by"]));
        words.retain(|word| !word.is_function_word() && !is_type(word));
        let part = |_, word: &Word| match () {
            () if names_the_value => noun(word, End::Value),
            () if does_the_value || is_passive => Part::Noun(End::Value),
            () => Part::Noun(End::About),
        };
        Self::new(Origin::Description, words, part)
    }
}

/// A noun that names this end.
fn noun(word: &Word, named: End) -> Part {
    Part::Noun(doer(word, named))
}

/// The end that does the root of a noun that names this one.
pub fn doer(noun: &Word, named: End) -> End {
    if noun.names_what_is_done() { opposite(named) } else { named }
}
