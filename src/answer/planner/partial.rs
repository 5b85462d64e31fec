//! Names of which a question has only some words.

use indexmap::{IndexMap, IndexSet};

use super::Planner;
use super::mask::Mask;
use super::mentions::{LONGEST_NAME, Mention, Mentions, Node, spans};
use super::neighbours::{Edge, Place, Thing};
use super::question::Question;
use super::vocabulary::Class;
use crate::answer::english::lists::LEGAL_FORMS;
use crate::answer::{EntityMatch, english};
use crate::domain::Kind;
use crate::sinks::Result;
use crate::text;

const MOST_CANDIDATES: usize = 5;

impl Planner<'_> {
    /// "Omar" for Omar Haddad, and "the Seoul account" for the Seoul retail account, if nothing else fits as well.
    pub(super) async fn find_partial(
        &self,
        question: &Question,
        overridden: Mask,
        mentions: &mut Mentions,
    ) -> Result<()> {
        let in_long_names =
            mentions.found.iter().filter(|it| it.words.count() > 1).fold(overridden, |all, it| all | it.words);
        let starts: Vec<_> = ((question.content | question.timing.words) - in_long_names).places().collect();
        let first_words = starts.iter().map(|start| question.words[*start].text.clone()).collect();
        let arounds = self.neighbours.starting_with(first_words).await?;
        // A last name is not indexed, but may be of someone whom the question has come near.
        let near =
            mentions.found.iter().flat_map(|it| &it.nodes).map(|node| node.place.clone()).chain([self.own_place()]);
        let near = near.flat_map(|place| self.neighbours.edges(&place));
        let people: Vec<_> = near.filter(|edge| self.vocabulary.far_class(edge) == Some(Class::Person)).collect();
        for (start, around) in starts.into_iter().zip(arounds) {
            let word = &question.words[start];
            let has_last_name = |thing: &Thing| text::name(thing.name()).rsplit(' ').next() == Some(&word.text);
            let by_last_name = people.iter().map(|edge| edge.far()).filter(|_| word.capital).filter(has_last_name);
            let named = around.edges.iter().filter(|edge| edge.belief.kind != Kind::Event).map(Edge::near);
            let mut candidates = IndexMap::new();
            for thing in named.chain(by_last_name) {
                candidates.entry(text::name(thing.name())).or_insert((covered(question, start, thing), thing));
            }
            let longest = candidates.values().map(|(length, _)| *length).max().unwrap_or(0);
            let words: Mask = (start..start + longest).collect();
            if longest == 0 || mentions.found.iter().any(|whole| whole.words.covers(words)) {
                continue;
            }
            candidates.retain(|_, (length, _)| *length == longest);
            // "Acme" is Acme Corp, though there is an Acme Cloud.
            let is_the_firm = |name: &String| name.split(' ').skip(longest).all(|word| LEGAL_FORMS.has(word));
            if candidates.keys().any(is_the_firm) {
                candidates.retain(|name, _| is_the_firm(name));
            }
            match candidates.first().filter(|_| candidates.len() == 1) {
                Some((name, (_, thing))) => {
                    let nodes = std::iter::once(Node::anything_at(thing.place())).chain(self.nodes_named(name.clone()));
                    let nodes = nodes.collect::<IndexSet<_>>().into_iter().collect();
                    mentions.found.push(Mention { words, nodes, is_partial: true });
                }
                None => {
                    let candidate = |(_, thing): &(usize, Thing)| EntityMatch {
                        phrase: question.phrase(words).to_owned(),
                        name: thing.name().to_owned(),
                        labels: thing.label().map(String::from).into_iter().collect(),
                    };
                    candidates.sort_keys();
                    mentions
                        .ambiguous
                        .push((words, candidates.values().take(MOST_CANDIDATES).map(candidate).collect()));
                }
            }
        }
        Ok(())
    }

    /// A name's last words are not indexed, so they are looked for only in spaces that are small enough to read whole.
    pub(super) async fn find_by_last_words(&mut self, question: &Question, mentions: &mut Mentions) -> Result<bool> {
        let named = mentions.found.iter().map(|it| it.words).chain(mentions.ambiguous.iter().map(|(words, _)| *words));
        let named = named.fold(Mask::NONE, |all, words| all | words);
        let may_be_a_name = |place: usize| {
            let word = &question.words[place];
            word.capital
                || (place + 1 == question.words.len() && Class::of_noun(word).is_none() && word.concepts.is_empty())
        };
        let mut spans = spans(question);
        spans.retain(|(words, _)| !words.meets(named) && (words.count() > 1 || words.places().all(may_be_a_name)));
        let entities = if spans.is_empty() { Vec::new() } else { self.neighbours.entities_of_small_spaces().await? };
        let before = mentions.found.len();
        for (words, last) in spans {
            let ending =
                entities.iter().filter(|(name, _)| name.strip_suffix(&last).is_some_and(|rest| rest.ends_with(' ')));
            let ending: IndexMap<_, _> = ending.map(|(name, label)| (name, label)).collect();
            // York is not New York.
            let is_elsewhere = |label: &Option<String>| {
                label
                    .as_ref()
                    .is_some_and(|it| matches!(self.vocabulary.class_of(it), Class::Place | Class::Organization))
            };
            if let Some((name, _)) = ending.first().filter(|(_, label)| ending.len() == 1 && !is_elsewhere(label)) {
                self.neighbours.load([Place::Named((*name).clone())]).await?;
                let mention = Mention { words, nodes: self.nodes_named((*name).clone()), is_partial: true };
                mentions.found.extend(self.with_nouns(question, &mention).into_iter().chain([mention]));
            }
        }
        Ok(mentions.found.len() > before)
    }
}

/// How many of the question's words from `start` on are in the name, in its order. One common word is not enough.
fn covered(question: &Question, start: usize, thing: Thing<'_>) -> usize {
    let name = english::words(thing.name());
    let mut rest = name.iter();
    let is_next =
        |place: &usize| question.content.has(*place) && rest.any(|word| word.lemma == question.words[*place].lemma);
    let length = (start..question.words.len()).take_while(is_next).count();
    let is_proper = name.iter().any(|word| word.capital && word.text == question.words[start].text);
    let is_telling = length > 1 || (is_proper && Class::of_noun(&question.words[start]).is_none());
    if is_telling && name.len() <= LONGEST_NAME / 2 { length } else { 0 }
}
