//! Walks out from each name in the question, for as long as its words say where to go.
//!
//! A path answers only if it accounts for every required word. That is what keeps the planner from inventing.

use std::cmp::Reverse;
use std::collections::HashMap;

use indexmap::{IndexMap, IndexSet};

use super::mask::Mask;
use super::mentions::Mention;
use super::neighbours::Edge;
use super::path::{Chosen, MOST_ENDS, Path, Reached};
use super::question::{Form, Question};
use super::reading::Position;
use super::step::{Far, Step, Stepper};
use super::timing::Scope;
use super::vocabulary::{self, Class};
use super::{MOST_HOPS, Planner, Rigour};
use crate::answer::Hop;
use crate::answer::english::lists::BE;
use crate::answer::english::{Word, words_of_term};
use crate::sinks::{End, Result};

/// Paths that are followed further from one round to the next.
const BEAM: usize = 16;
/// Rounds beyond the hops, in which a path only narrows what it has found.
const MOST_FILTERS: usize = 2;
const MOST_KEYS_AT_A_HUB: usize = 8;
const BY_ENDED_BELIEF: i32 = -15;

#[derive(Default)]
pub struct Searched {
    /// The best paths that answer, which are equally good.
    pub answers: Vec<Path>,
    /// The most words that any path accounted for.
    pub furthest: Mask,
}

impl Planner<'_> {
    pub(super) async fn search(
        &mut self,
        question: &Question,
        mentions: &[Mention],
        rigour: Rigour,
    ) -> Result<Searched> {
        let is_spoken = |mention: &Mention| {
            mention.words.is_empty() || mention.words.meets(question.content | question.first_person)
        };
        let starts = mentions.iter().enumerate().filter(|(_, mention)| is_spoken(mention));
        let starts = starts.map(|(place, mention)| Path::new(place, mention, question));
        // Where a question names both ends, the one with few beliefs is the cheaper to start from.
        let (hubs, others): (Vec<_>, Vec<_>) = starts.partition(|path| self.ends_at_a_hub(path));
        let mut searched = Searched::default();
        let names = mentions.iter().fold(Mask::NONE, |all, mention| all | mention.words);
        for mut paths in [others, hubs] {
            for _ in 0..MOST_HOPS + MOST_FILTERS {
                // With an answer in hand, a path goes on only if it could beat it, and has more to go by than names.
                if let Some(best) = searched.answers.iter().map(|path| path.score).max() {
                    let has_words = |path: &Path| !(path.used | names).covers(question.required);
                    paths.retain(|path| path.score > best && has_words(path) && !self.ends_at_a_hub(path));
                }
                paths.sort_by_key(|path| Reverse(((path.used & question.required).count(), path.score)));
                paths.truncate(BEAM);
                let furthest = paths.iter().map(|path| path.used).chain([searched.furthest]);
                searched.furthest = furthest.max_by_key(|used| (*used & question.required).count()).unwrap_or_default();
                self.load_for(question, names, &paths).await?;
                let next: Vec<_> =
                    paths.iter().flat_map(|path| self.extend(path, question, mentions, rigour)).collect();
                paths = Vec::new();
                for mut path in next {
                    match self.answering(&path, question) {
                        Some((ends, bonus)) => {
                            (path.ends, path.score) = (ends, path.score + bonus);
                            searched.answers.push(path);
                        }
                        None if !(question.content - path.used).is_empty() || !path.used.covers(question.required) => {
                            paths.push(path)
                        }
                        None if question.asks_who_is_inside() && path.step.is_noun => paths.push(path),
                        None => {}
                    }
                }
            }
        }
        let best = searched.answers.iter().map(|path| path.score).max();
        searched.answers.retain(|path| Some(path.score) == best);
        Ok(searched)
    }

    pub(super) fn ends_at_a_hub(&self, path: &Path) -> bool {
        path.places().iter().any(|place| self.neighbours.is_hub(place))
    }

    /// Reads the beliefs of the paths' ends. Of a hub it reads the keys that the question may mean.
    async fn load_for(&mut self, question: &Question, names: Mask, paths: &[Path]) -> Result<()> {
        self.neighbours.load(paths.iter().flat_map(Path::places).collect::<Vec<_>>()).await?;
        for path in paths {
            let hubs: Vec<_> = path.places().into_iter().filter(|place| self.neighbours.is_hub(place)).collect();
            if hubs.is_empty() {
                continue;
            }
            let position =
                Position { question, known: path.known.clone(), used: path.used, passable: question.content };
            let seen = hubs.iter().flat_map(|hub| self.neighbours.edges(hub)).map(|edge| edge.belief.key.clone());
            let seen: IndexSet<_> = seen.collect();
            let declared = self.vocabulary.ontology.keys().map(|key| key.name.clone());
            let known: IndexSet<_> =
                seen.iter().cloned().chain(declared).chain(self.coined_keys.iter().cloned()).collect();
            let is_said = |key: &String| {
                let predicate = self.vocabulary.predicate(key);
                position.free().places().any(|place| position.explains(&predicate, place))
            };
            let mut keys: IndexSet<_> = known.into_iter().filter(is_said).collect();
            let places = (position.free() & (question.required - names)).places();
            let words = places.clone().map(|place| &question.words[place]);
            let spelled_out = words.clone().map(|word| word.text.as_str()).collect::<Vec<_>>().join("_");
            if keys.is_empty() {
                keys.extend(words.clone().flat_map(|word| [word.lemma.clone(), format!("{}s", word.lemma)]));
                keys.insert(spelled_out);
                keys.shift_remove("");
                keys.truncate(MOST_KEYS_AT_A_HUB / 2);
                keys.insert("event".to_owned());
                // "Who is in Graz?" may mean any key.
                let is_a_type = |word: &Word| Class::of_noun(word).is_some() || self.vocabulary.knows(word);
                keys.extend(seen.into_iter().filter(|_| words.clone().all(is_a_type)));
            } else if !places
                .clone()
                .all(|at| keys.iter().any(|key| position.explains(&self.vocabulary.predicate(key), at)))
            {
                // A known key may fit "size" while the sample has missed `shoe_size`.
                keys.shift_insert(0, spelled_out);
            }
            for key in keys.iter().take(MOST_KEYS_AT_A_HUB) {
                for scope in [&Scope::Now, &question.timing.scope] {
                    self.neighbours.load_key(&hubs, key, scope.window(self.now)).await?;
                }
            }
        }
        Ok(())
    }

    /// The beliefs by which a path can go on from one of its ends.
    pub(super) fn edges_from<'a>(
        &'a self,
        reached: &'a Reached,
        rigour: Rigour,
    ) -> impl Iterator<Item = &'a Edge> + Clone {
        self.neighbours.edges(&reached.node.place).iter().filter(move |edge| {
            let is_the_same =
                self.vocabulary.ontology.types_overlap(reached.node.label.as_deref(), edge.near().label());
            (is_the_same || (rigour == Rigour::Relaxed && !reached.trail.is_empty()))
                && !reached.trail.iter().any(|old| old.is_same_belief(edge))
        })
    }

    fn extend(&self, path: &Path, question: &Question, mentions: &[Mention], rigour: Rigour) -> Vec<Path> {
        let waiting: Vec<_> = mentions.iter().filter(|it| !it.words.is_empty() && !it.words.meets(path.used)).collect();
        let passable = waiting.iter().fold(Mask::NONE, |all, mention| all | mention.words);
        let position = Position { question, known: path.known.clone(), used: path.used, passable };
        let stepper = Stepper { planner: self, position, mentions: waiting, is_first: path.hops.is_empty(), rigour };
        let (mut by_key, mut groups, mut beside) = (HashMap::new(), IndexMap::<_, Vec<_>>::new(), Vec::new());
        for reached in path.ends.iter().take(MOST_ENDS) {
            for edge in self.edges_from(reached, rigour) {
                let key = edge.belief.key.as_str();
                let (predicate, readings, contrary) = by_key.entry(key).or_insert_with(|| {
                    let predicate = self.vocabulary.predicate(key);
                    let opposite = self.vocabulary.ontology.key(key).and_then(|key| key.opposite.as_deref());
                    let opposite =
                        opposite.filter(|_| question.form == Form::YesNo).map(|key| self.vocabulary.predicate(key));
                    let contrary = opposite.map(|opposite| stepper.position.readings(&opposite)).unwrap_or_default();
                    let readings = stepper.position.readings(&predicate);
                    (predicate, readings, contrary)
                });
                for step in stepper.steps(edge, predicate, readings, contrary).into_iter().collect::<IndexSet<_>>() {
                    groups.entry((step, key, edge.near_end)).or_default().push((reached, edge));
                }
                beside.push(edge);
            }
        }
        let (mut paths, places) = (Vec::new(), path.places());
        for ((mut step, key, end), edges) in groups {
            let is_last = (path.used | step.words | passable | question.asked).covers(question.required);
            let mut scopes = self.scopes(question, path, &step, is_last).into_iter();
            let is_named = step.far == Far::Named;
            let select = |scope: Scope| {
                let is_whole = self.neighbours.has_all_of(&places, key, scope.window(self.now));
                let edges = scope.select(edges.clone(), &beside, self.now);
                (!edges.is_empty() && (is_whole || is_named || !scope.compares())).then_some(Chosen { edges, is_whole })
            };
            let mut chosen = scopes.find_map(select);
            if chosen.is_none()
                && question.form == Form::YesNo
                && question.timing.scope == Scope::Now
                && is_named
                && !step.denies
            {
                (chosen, step.denies, step.score) = (select(Scope::Previous), true, step.score + BY_ENDED_BELIEF);
            }
            let hop = Hop { key: key.to_owned(), backward: end == End::Value };
            paths.extend(chosen.into_iter().flat_map(|chosen| path.follow(question, &step, &hop, chosen)));
        }
        paths
    }

    /// The times to try for a step. In "Where did my sister live in 2020?", the date is about living.
    fn scopes(&self, question: &Question, path: &Path, step: &Step, is_last: bool) -> Vec<Scope> {
        let scope = question.timing.scope.clone();
        match (&scope, question.timing.noun) {
            (_, Some(noun)) => vec![if step.words.has(noun) { scope } else { Scope::Now }],
            (Scope::During(..) | Scope::Within(..), _) if !question.past => {
                vec![if path.hops.is_empty() { scope } else { Scope::Now }]
            }
            _ if is_last => vec![scope],
            (Scope::During(..) | Scope::Within(..), _) => vec![scope, Scope::Now],
            _ if question.past || question.words.iter().any(|word| word.is_participle()) => vec![Scope::NowOrLast],
            _ => vec![Scope::Now],
        }
    }

    /// The ends that are the sort of answer that is wanted, and how well they are.
    fn answering(&self, path: &Path, question: &Question) -> Option<(Vec<Reached>, i32)> {
        let (step, form) = (&path.step, question.form);
        let repeats_the_question = step.far == Far::Named && step.property.is_none();
        if !path.used.covers(question.required)
            || (repeats_the_question && !matches!(form, Form::YesNo | Form::When { .. }))
        {
            return None;
        }
        let wants_a_name =
            (question.content - path.used).places().any(|at| question.words[at].is(&["name", "named", "called"]));
        // A name is no answer to "How big is it?" or "What is its value?".
        let wants_a_number = question.has(&["headcount"])
            || question.words.windows(2).any(|two| two[0].is(&["how"]) && two[1].is(&["big", "large", "powerful"]));
        let wants_a_value = (question.content - path.used).places().any(|place| {
            question.words[place].is(&["value"])
                && question.before(place).is_some_and(|it| BE.has(&it.text) || it.is(&["'s"]))
        });
        let could_go_on = (question.content - path.used).places().any(|place| question.words[place].bytes.is_empty());
        let leaves_out = |roots: &[&str]| {
            (question.content - path.used).places().any(|at| roots.contains(&question.words[at].root.as_str()))
        };
        let is_ahead = question.has(&["does", "will"]);
        let is_born = question.has(&["born"]);
        let worth = |reached: &Reached| {
            let edge = reached.trail.last()?;
            let (far, class) = (edge.far(), self.vocabulary.far_class(edge));
            let is_quantity = vocabulary::is_quantity(far);
            match form {
                _ if step.property.is_some() => Some(0),
                _ if wants_a_number && !vocabulary::is_number(far) => None,
                _ if wants_a_value && !far.is_plain() => None,
                _ if wants_a_name && far.name().starts_with(char::is_lowercase) => None,
                Form::Who if is_quantity || class == Some(Class::Place) || step.far == Far::Described => None,
                Form::Who
                    if question.asks_who_is_inside() && step.is_noun && class.is_some_and(|it| it != Class::Person) =>
                {
                    None
                }
                Form::Who => Some(if class == Some(Class::Person) { 4 } else { 0 }),
                Form::Where if is_quantity || class == Some(Class::Person) => None,
                Form::Where if could_go_on && class.is_some_and(|class| class != Class::Place) => None,
                Form::Where => Some(i32::from(class == Some(Class::Place))),
                Form::When { .. } if step.far == Far::Open && vocabulary::is_date(far) => {
                    // An expiry is not when it starts, and no other date is when it ends.
                    let other: &[&str] = if names_an_end(&edge.belief.key) { &["start", "begin"] } else { &["end"] };
                    (!leaves_out(other)).then_some(4)
                }
                Form::When { ending: true } => {
                    edge.belief.until.filter(|until| !is_ahead || *until > self.now).map(|_| 0)
                }
                // A destination's date is not that of arriving.
                Form::When { .. } if is_born || step.is_loose => None,
                Form::When { .. } => (edge.belief.from > self.now || !question.has(&["will"])).then_some(0),
                Form::Count => Some(if vocabulary::is_number(far) && !edge.belief.many { 4 } else { 0 }),
                Form::Amount => vocabulary::is_number(far).then_some(0),
                Form::What | Form::YesNo | Form::Related => Some(0),
            }
        };
        let worths: Vec<_> = path.ends.iter().filter_map(|reached| Some((reached, worth(reached)?))).collect();
        let bonus = worths.iter().map(|(_, worth)| *worth).max()?;
        Some((worths.into_iter().map(|(reached, _)| reached.clone()).collect(), bonus))
    }
}

fn names_an_end(key: &str) -> bool {
    let end = Word::implied("end");
    words_of_term(key).iter().any(|word| word.shares(&end).is_some() || word.is(&["until", "till", "due", "deadline"]))
}
