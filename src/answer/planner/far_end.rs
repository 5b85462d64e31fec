//! What a question says of a step's far end: its name, another in its place, its sort, or a property on the way.

use serde_json::Value;

use super::Rigour;
use super::grammar::Usage;
use super::mask::Mask;
use super::mentions::Mention;
use super::neighbours::Edge;
use super::question::Form;
use super::reading::Reading;
use super::senses::Predicate;
use super::step::{Far, Step, Stepper, is_vague};
use super::vocabulary::{self, Class, Fit};
use crate::answer::english::{self, Word, words_of_term};
use crate::domain::{JsonMap, Kind};
use crate::ontology::Range;
use crate::sinks::End;
use crate::text;

const BY_RIVAL_VALUE: i32 = -30;

impl Stepper<'_> {
    /// The step as it is, with what the question says of the far end, and with the noun that it asks for.
    pub(super) fn completed(
        &self,
        step: Step,
        reading: Option<&Reading>,
        edge: &Edge,
        predicate: &Predicate,
    ) -> Vec<Step> {
        let mut steps = self.pinned(&step, edge);
        steps.extend(self.rival(&step, reading, edge));
        steps.push(step);
        let with_asked: Vec<_> =
            steps.iter().filter_map(|step| self.with_asked(step, reading, edge, predicate)).collect();
        steps.extend(with_asked);
        let with_property: Vec<_> = steps.iter().filter_map(|step| self.with_property(step, edge)).collect();
        steps.extend(with_property);
        steps
    }

    pub(super) fn pinned(&self, step: &Step, edge: &Edge) -> Vec<Step> {
        let (question, far) = (self.question(), edge.far());
        let free = ((question.content | question.first_person) - self.position.used) - step.words;
        if (free & question.required).is_empty() {
            return Vec::new();
        }
        let place = far.place();
        let names_it = |mention: &&&Mention| {
            !mention.words.meets(step.words) && mention.nodes.iter().any(|node| node.place == place)
        };
        let named = self.mentions.iter().filter(names_it);
        let mut steps: Vec<_> = named
            .map(|it| Step { words: step.words | it.words, score: step.score + 1, far: Far::Named, ..step.clone() })
            .collect();
        if steps.is_empty() {
            let name = english::words(far.name());
            let said = (free - question.asked - question.first_person)
                .filter(|at| name.iter().any(|word| word.root == question.words[at].root));
            let is_whole = name.iter().filter(|word| !word.is_function_word()).count() <= said.count();
            // York is not New York.
            let is_its_start = name
                .iter()
                .find(|word| !word.is_function_word())
                .is_some_and(|first| !first.capital || said.places().any(|at| question.words[at].root == first.root));
            if said.meets(question.required) && (is_its_start || edge.belief.kind == Kind::Event) {
                steps.push(Step {
                    words: step.words | said,
                    far: if is_whole { Far::Named } else { Far::Described },
                    ..step.clone()
                });
            }
        }
        steps
    }

    /// A key with one value says no to any other.
    pub(super) fn rival(&self, step: &Step, reading: Option<&Reading>, edge: &Edge) -> Option<Step> {
        let (question, belief) = (self.question(), &edge.belief);
        let key = self.vocabulary().ontology.key(&belief.key).filter(|_| question.form == Form::YesNo)?;
        let rest = question.required - self.position.used - step.words;
        if rest.is_empty() || belief.many || edge.near_end != End::About {
            return None;
        }
        let name = text::name(question.phrase(rest));
        let is_choice = key.choices().filter_map(Value::as_str).any(|choice| text::name(choice) == name);
        let could_be_it = |mention: &&Mention| {
            let mut edges = mention.nodes.iter().flat_map(|node| self.planner.neighbours.edges(&node.place));
            edges.any(|other| {
                other.belief.key == belief.key
                    || (key.range != Range::Plain && self.vocabulary().admits(key, End::Value, other.near()))
            })
        };
        let is_rival = match self.mentions.iter().find(|mention| mention.words.covers(rest)) {
            Some(mention) => could_be_it(mention),
            None => rest.span().all(|place| {
                question.words[place].capital || question.words[place].text.starts_with(|c: char| c.is_ascii_digit())
            }),
        };
        let is_elsewhere = step.is_noun && question.before(rest.span().start).is_some_and(Word::is_preposition);
        let overlaps =
            text::name(edge.far().name()).split(' ').any(|ours| name.split(' ').all(|theirs| ours == theirs));
        let is_said = reading
            .is_some_and(|reading| reading.known_at.is_none_or(|end| end == End::About) || key.range == Range::Plain);
        ((is_choice || (is_rival && is_said)) && !is_elsewhere && !overlaps && text::name(edge.far().name()) != name)
            .then(|| Step {
                words: step.words | rest,
                score: step.score + BY_RIVAL_VALUE,
                far: Far::Named,
                denies: true,
                ..step.clone()
            })
    }

    fn with_asked(&self, step: &Step, reading: Option<&Reading>, edge: &Edge, predicate: &Predicate) -> Option<Step> {
        let question = self.question();
        let asked = (self.position.free() & question.asked) - step.words;
        let is_checked = |place| {
            self.fit(place, edge) > Fit::Unknown || (reading.is_some() && self.position.explains(predicate, place))
        };
        let checked = asked.filter(is_checked);
        if !checked.is_empty() {
            return Some(Step { words: step.words | checked, ..step.clone() });
        }
        let place = asked.places().next_back()?;
        let noun = &question.words[place];

        let is_category = Class::of_noun(noun).is_some();
        let is_of_a_verb = reading.map_or(is_category, |reading| reading.usage != Usage::Noun || is_category);
        match self.fit(place, edge) {
            // "How many people visit it?"
            _ if question.form == Form::Count
                && vocabulary::is_number(edge.far())
                && is_category
                && reading.is_some_and(|it| it.usage == Usage::Verb) =>
            {
                Some(Step { words: step.words | asked, ..step.clone() })
            }
            _ if is_vague(predicate) || !is_of_a_verb || (self.vocabulary().knows(noun) && !is_category) => None,
            Fit::Unknown => Some(Step { words: step.words | Mask::at(place), ..step.clone() }),
            _ if self.rigour == Rigour::Relaxed && !is_category => {
                Some(Step { words: step.words | asked, unchecked: asked, ..step.clone() })
            }
            _ => None,
        }
    }

    /// "How much did A pay B?", or "the channel of the transfer".
    fn with_property(&self, step: &Step, edge: &Edge) -> Option<Step> {
        let question = self.question();
        let properties: JsonMap = serde_json::from_str(edge.belief.properties.as_deref()?).ok()?;
        let free = self.position.free() - step.words;
        let said = |name: &str| {
            let terms = words_of_term(name);
            let said = free.filter(|at| {
                terms
                    .iter()
                    .any(|term| term.root == question.words[at].root || question.words[at].shares(term).is_some())
            });
            (said, (said.count(), std::cmp::Reverse(terms.len())))
        };
        let named =
            properties.keys().map(|name| (name, said(name))).filter(|(_, (words, _))| words.meets(question.required));
        let named = named.max_by_key(|(_, (_, rank))| *rank).map(|(name, (words, _))| (name, words));
        let is_date = |name: &&String| ["date", "year", "when", "since"].iter().any(|word| name.contains(word));
        let is_amount = |name: &&String| {
            ["amount", "price", "value", "cost", "total", "sum", "quantity"].iter().any(|word| name.contains(word))
        };
        let implied = match question.form {
            Form::Amount => {
                let numbers: Vec<_> =
                    properties.iter().filter(|(_, value)| value.is_number()).map(|(name, _)| name).collect();
                properties.keys().find(is_amount).or(numbers.first().copied().filter(|_| numbers.len() == 1))
            }
            Form::When { ending: false } => properties.keys().find(is_date),
            _ => None,
        };
        let (name, words) = named.or(implied.map(|name| (name, Mask::NONE)))?;
        Some(Step { words: step.words | words, score: step.score + 1, property: Some(name.clone()), ..step.clone() })
    }
}
