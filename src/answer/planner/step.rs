//! What following one belief would account for in the question.

use super::grammar::{self, Usage};
use super::mask::Mask;
use super::mentions::Mention;
use super::neighbours::{Edge, opposite};
use super::question::{Form, Question};
use super::reading::{Doubt, EXACT, Position, Reading, Side};
use super::senses::Predicate;
use super::vocabulary::{self, Class, Fit, Vocabulary};
use super::{Planner, Rigour};
use crate::answer::english::Word;
use crate::answer::english::lists::{LIGHT_VERBS, VAGUE_VERBS};
use crate::domain::Kind;
use crate::ontology::Range;
use crate::sinks::End;

const BY_TYPE: i32 = 3;
const IMPLIED: i32 = 2;
const AGAINST_THE_WORDING: i32 = -2;
const BY_OPPOSITE_KEY: i32 = -15;

#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Step {
    pub words: Mask,
    pub score: i32,
    pub far: Far,
    /// The belief shows that what is asked is not so.
    pub denies: bool,
    /// Its noun is "my employer", which is not a place.
    pub is_noun: bool,
    /// A verb was taken for a key that is a noun of like meaning.
    pub is_loose: bool,
    /// The property of the belief that is asked for.
    pub property: Option<String>,
    /// Words that were taken on trust.
    pub unchecked: Mask,
}

/// How much the question says of the far end.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum Far {
    #[default]
    Open,
    /// Some of its words.
    Described,
    Named,
}

pub struct Stepper<'a> {
    pub planner: &'a Planner<'a>,
    pub position: Position<'a>,
    pub mentions: Vec<&'a Mention>,
    pub is_first: bool,
    pub rigour: Rigour,
}

impl Stepper<'_> {
    pub(super) fn question(&self) -> &Question {
        self.position.question
    }

    pub(super) fn vocabulary(&self) -> &Vocabulary {
        &self.planner.vocabulary
    }

    /// `readings` are those of the belief's key, and `contrary` those of its opposite.
    pub fn steps(&self, edge: &Edge, predicate: &Predicate, readings: &[Reading], contrary: &[Reading]) -> Vec<Step> {
        let mut steps = Vec::new();
        for (reading, denies) in readings.iter().map(|it| (it, false)).chain(contrary.iter().map(|it| (it, true))) {
            let Some(penalty) = self.direction(reading, edge) else { continue };
            if reading.score < EXACT && predicate.declared && self.is_shadowed(reading.place, reading.usage, edge) {
                continue;
            }
            let score = reading.score + penalty + if denies { BY_OPPOSITE_KEY } else { 0 };
            let words = reading.words | self.noun_beside(reading, edge, predicate) | self.idle_beside(reading, edge);
            let step = Step {
                words,
                score,
                denies,
                is_noun: reading.usage == Usage::Noun,
                is_loose: reading.is_loose,
                ..Step::default()
            };
            let found = self.completed(step, Some(reading), edge, predicate);
            steps.extend(found.into_iter().filter(|step| !denies || step.far != Far::Open));
        }
        steps.extend(self.by_type(edge).into_iter().flat_map(|step| self.completed(step, None, edge, predicate)));
        steps.extend(self.unspoken(edge, predicate));
        steps
    }

    /// What it costs to take the belief this way round, if it can be.
    fn direction(&self, reading: &Reading, edge: &Edge) -> Option<i32> {
        let vocabulary = self.vocabulary();
        let Some(mut wanted) = reading.known_at else { return Some(0) };
        if reading.doubt == Doubt::Role
            && vocabulary.is_inanimate(edge, End::Value)
            && !vocabulary.is_inanimate(edge, End::About)
        {
            wanted = opposite(wanted);
        }
        let key = vocabulary.ontology.key(&edge.belief.key);
        let is_attribute =
            key.is_some_and(|key| key.range == Range::Plain) && !self.question().words[reading.place].names_a_doer();
        let may_turn = is_attribute
            || vocabulary::is_quantity(edge.at(End::Value))
            || (reading.doubt == Doubt::Attribute && (edge.near_end == End::About || edge.near().is_plain()))
            || (reading.doubt != Doubt::None && key.is_some_and(|key| !vocabulary.admits(key, wanted, edge.near())))
            || (reading.usage == Usage::Participle && vocabulary.class(edge, End::Value) == Some(Class::Place));
        if wanted == edge.near_end { Some(0) } else { may_turn.then_some(AGAINST_THE_WORDING) }
    }

    /// A word that is the very name of another key of this entity means that key, even if it holds nothing.
    fn is_shadowed(&self, place: usize, usage: Usage, edge: &Edge) -> bool {
        let vocabulary = self.vocabulary();
        let word = &self.question().words[place];
        let mut keys: Vec<_> = vocabulary.figures_named(word).filter(|_| usage == Usage::Noun).collect();
        keys.retain(|key| vocabulary.admits(key, edge.near_end, edge.near()));
        if keys.is_empty() {
            keys.extend(vocabulary.keys_named(word));
        }
        let is_phrase = word.concepts.iter().any(|concept| concept.start != place) || word.bytes.is_empty();
        self.rigour == Rigour::Strict
            && !is_phrase
            && keys.iter().all(|key| key.name != edge.belief.key)
            && keys.iter().any(|key| vocabulary.admits(key, edge.near_end, edge.near()))
    }

    pub(super) fn fit(&self, place: usize, edge: &Edge) -> Fit {
        self.vocabulary().fit(&self.question().words[place], edge, opposite(edge.near_end))
    }

    /// "The *project* that Omar works on", or "Acme's parent *company*".
    fn noun_beside(&self, reading: &Reading, edge: &Edge, predicate: &Predicate) -> Mask {
        let (question, span) = (self.question(), (reading.words | self.position.known.clone().collect()).span());
        let waiting = (self.position.free() & question.required) - reading.words - question.asked;
        let is_relative = |place: usize| {
            question.words[place].is(&["that", "who", "which", "whom", "where", "whose", "the"])
                || question.words[place].is_auxiliary()
        };
        let place = match reading.usage {
            Usage::Noun => Some(reading.words.span().end).filter(|place| waiting.has(*place)),
            _ => waiting
                .places()
                .rfind(|place| *place < span.start)
                .filter(|place| (place + 1..span.start).all(is_relative)),
        };
        let fits = |place: &usize| match self.fit(*place, edge) {
            Fit::Unknown => Class::of_noun(&question.words[*place]).is_some() && !is_vague(predicate),
            // What follows a noun may be the next hop's verb.
            Fit::Likely if reading.usage == Usage::Noun => {
                Class::of_noun(&question.words[*place]).is_some() || edge.far().label().is_none()
            }
            fit => fit > Fit::Unknown,
        };
        place.filter(fits).map_or(Mask::NONE, |place| self.compound(place, edge))
    }

    /// "The *account* holder of A-1", and "Which flag does it *fly*?".
    fn idle_beside(&self, reading: &Reading, edge: &Edge) -> Mask {
        let question = self.question();
        let waiting = (self.position.free() & question.required) - reading.words;
        let is_own_type =
            |place: usize| self.vocabulary().fit(&question.words[place], edge, edge.near_end) == Fit::Named;
        let own_type = waiting.filter(|place| {
            reading.usage == Usage::Noun && place + 1 == reading.words.span().start && is_own_type(place)
        });
        // Which city someone flew to is not their city.
        let is_an_attribute = edge.far().is_plain() || question.words[reading.place].names_what_is_done();
        let is_asked = question.asked.covers(reading.words)
            && reading.usage == Usage::Noun
            && is_an_attribute
            && !question.has(&["to", "from"]);
        own_type
            | waiting.filter(|place| {
                is_asked && place >= self.position.known.end && LIGHT_VERBS.has(&question.words[place].root)
            })
    }

    /// The noun with the words beside it that name the same type.
    fn compound(&self, place: usize, edge: &Edge) -> Mask {
        let near: Mask = (place.saturating_sub(1)..(place + 2).min(Mask::PLACES)).collect();
        Mask::at(place) | (near & self.position.free()).filter(|other| self.fit(other, edge) == Fit::Named)
    }

    /// "Omar's team" needs no key if the belief leads to a team.
    fn by_type(&self, edge: &Edge) -> Option<Step> {
        let (question, position) = (self.question(), &self.position);
        let is_of_its_type = self.vocabulary().class(edge, edge.near_end) == self.vocabulary().far_class(edge)
            && edge.near().label() == edge.far().label();
        let nearest = |side: &Side| {
            position
                .outward(*side)
                .find(|it| (question.required - position.passable).has(*it) || self.fit(*it, edge) == Fit::Named)
        };
        let place = position.sides().iter().filter_map(nearest).find(|place| {
            let word = &question.words[*place];
            let is_noun = grammar::role(question, *place, *place..place + 1, &position.known).usage == Usage::Noun;
            let is_bare = (position.free() & (question.required - position.passable)).count() <= 2
                && *place < position.known.start;
            // Someone's owner is not any person who has to do with them.
            let is_role = word.names_a_doer() && self.vocabulary().ontology.label(&word.lemma).is_none();
            let is_qualified = *place > 0
                && (position.free() & (question.required - position.passable)).has(place - 1)
                && self.fit(place - 1, edge) != Fit::Named;
            (is_noun || is_bare || question.asked.has(*place))
                && !(is_qualified && *place < position.known.start)
                && !is_role
                && self.vocabulary().keys_named(word).all(|key| key.name != edge.belief.key)
                && self.fit(*place, edge) == Fit::Named
                && !self.is_shadowed(*place, Usage::Noun, edge)
        })?;
        (!is_of_its_type).then(|| Step {
            words: self.compound(place, edge),
            score: BY_TYPE,
            is_noun: true,
            ..Step::default()
        })
    }

    /// Steps with no word for the key: "Who is *in* Design?", "Is Atlas *paused*?", "When did I *run the marathon*?".
    fn unspoken(&self, edge: &Edge, predicate: &Predicate) -> Vec<Step> {
        let (question, known) = (self.question(), &self.position.known);
        let implies = |word: Option<&Word>| {
            let meant: &[&str] = match word.map_or("", |word| &word.text) {
                "in" | "at" | "on" => &["member", "located", "employ", "contribute", "content"],
                "of" | "'s" => &["member", "employ"],
                "from" => &["origin"],
                "to" | "for" => &["destination"],
                "have" | "has" => &["own", "diagnose"],
                "whose" if edge.near_end == End::Value => &["own"],
                _ => &[],
            };
            meant.iter().any(|word| predicate.is_named_by(&Word::implied(word)))
        };
        let waiting = self.position.free() & (question.required - question.asked - self.position.passable);
        let bare = Step { score: IMPLIED, ..Step::default() };
        let mut steps = Vec::new();
        if (self.is_first || question.asks_who_is_inside())
            && waiting.is_empty()
            && matches!(question.form, Form::Who | Form::What | Form::Count)
        {
            let last = question.words.last().filter(|_| known.end < question.words.len());
            let is_had = question.before(known.start).is_some_and(|word| word.is(&["has", "have"]))
                && edge.belief.kind == Kind::Fact;
            let is_their_title = edge.near().is_plain() && (is_had || predicate.is_named_by(&Word::implied("job")));
            let is_inside = implies(question.before(known.start))
                && self.vocabulary().class(edge, edge.near_end) != Some(Class::Person);
            if is_their_title || is_inside || (edge.near_end == End::About && implies(last)) {
                steps.extend(self.completed(bare.clone(), None, edge, predicate));
            }
        }
        let ends = matches!(question.form, Form::When { ending: true });
        for step in self.pinned(&bare, edge).into_iter().chain(self.rival(&bare, None, edge)) {
            let span = step.words.span();
            let is_implied = implies(question.before(span.start))
                || implies(question.words.get(span.end).filter(|it| it.is(&["'s"])));
            let is_said = edge.belief.kind == Kind::Event
                || (edge.far().is_plain()
                    && step.far == Far::Named
                    && !question.before(span.start).is_some_and(Word::is_preposition));
            let is_there = !edge.belief.many
                && edge.near_end == End::About
                && !edge.far().is_plain()
                && question.before(span.start).is_some_and(|word| {
                    word.is(&["in", "at", "on"])
                        || (word.is(&["of"]) && self.vocabulary().far_class(edge) == Some(Class::Organization))
                });
            if ends || is_implied || is_said || is_there {
                steps.push(step);
            }
        }
        steps
    }
}

pub fn is_vague(predicate: &Predicate) -> bool {
    let mut terms = predicate.senses.iter().take(1).flat_map(|sense| &sense.terms);
    terms.all(|term| VAGUE_VERBS.has(&term.word.lemma) || VAGUE_VERBS.has(&term.word.root))
}
