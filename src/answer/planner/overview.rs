//! Questions that name no key: what is believed of something, and how two things are related.

use std::cmp::Reverse;

use indexmap::IndexMap;

use super::conclusion::Found;
use super::grammar;
use super::mentions::Mention;
use super::neighbours::{Edge, Place};
use super::path::{MOST_ENDS, Path, Reached};
use super::question::{Form, Question};
use super::{MOST_HOPS, Planner, Rigour};
use crate::answer::english::lists::{DO, HAVE};
use crate::answer::english::{self, Word};
use crate::answer::finding::distinct;
use crate::domain::Kind;
use crate::sinks::{End, Result};

const MOST_SUMMARIZED: usize = 30;
const MOST_CONNECTIONS: usize = 3;

impl Planner<'_> {
    /// For a question that is no more than a name.
    pub(super) fn summary(&self, question: &Question, mentions: &[Mention]) -> Option<Found> {
        let has_a_verb = question.words.iter().any(|word| DO.has(&word.text) || HAVE.has(&word.text));
        let is_all = |(_, mention): &(usize, &Mention)| {
            let span = mention.words.span();
            let is_object =
                question.before(span.start).is_some_and(|it: &Word| it.is_preposition() && !it.is(&["about"]))
                    && !question.has(&["related", "connected", "linked", "associated"]);
            !span.is_empty()
                && mention.words.covers(question.required)
                && !grammar::is_possessor(question, &span)
                && !is_object
        };
        let is_open =
            matches!(question.form, Form::Who | Form::What) && !has_a_verb && !question.has(&["how", "whose"]);
        let (start, mention) = mentions.iter().enumerate().find(is_all).filter(|_| is_open)?;
        self.summary_of(Path::new(start, mention, question), question)
    }

    fn summary_of(&self, path: Path, question: &Question) -> Option<Found> {
        let mut edges: Vec<_> = self.current(&path.ends, question).into_iter().map(|(_, edge)| edge.clone()).collect();
        edges.sort_by_key(|edge| {
            (edge.near_end != End::About, !edge.belief.declared, Reverse(edge.belief.last_mention.time))
        });
        let is_complete = edges.len() <= MOST_SUMMARIZED && !self.ends_at_a_hub(&path);
        edges.truncate(MOST_SUMMARIZED);
        (!edges.is_empty()).then(|| Found { is_complete, ..self.sentences(edges, vec![path.start]) })
    }

    /// "Who manages the account?", of someone whose role is "manager of the account".
    pub(super) async fn described(&self, question: &Question) -> Result<Option<Found>> {
        let words: Vec<_> = question.required.places().map(|place| &question.words[place]).collect();
        let is_passive = question.words.iter().any(|word| DO.has(&word.text) || word.is(&["by"]));
        let Some(verb) = words.first().filter(|_| question.form == Form::Who && words.len() > 1 && !is_passive) else {
            return Ok(None);
        };
        let stem = verb.lemma.trim_end_matches('e');
        let forms = ["er", "or", "ing"].map(|ending| format!("{stem}{ending}")).into_iter();
        let first_words = forms.chain([verb.text.clone(), words[1].text.clone()]).collect();
        let says_it = |edge: &&Edge| {
            let mut said = english::words(edge.near().name());
            said.retain(|word| !word.is_function_word());
            let is_whole =
                said.len() == words.len() && words.iter().all(|ours| said.iter().any(|it| it.root == ours.root));
            let is_so = edge.belief.kind == Kind::Event
                || (edge.belief.kind == Kind::Fact && !edge.belief.key.contains("former"));
            is_whole && is_so && edge.near().is_plain() && !edge.near().name().contains(" by ")
        };
        let arounds = self.neighbours.starting_with(first_words).await?;
        let edges = arounds.iter().flat_map(|around| &around.edges).filter(says_it).map(|edge| ((), edge)).collect();
        let edges: Vec<_> =
            question.timing.scope.select(edges, &[], self.now).into_iter().map(|(_, edge)| edge.clone()).collect();
        let values = distinct(&edges.iter().map(|edge| self.shown(edge.far())).collect::<Vec<_>>());
        Ok((!edges.is_empty()).then(|| Found { values, ..self.sentences(edges, Vec::new()) }))
    }

    fn current<'a>(&'a self, ends: &'a [Reached], question: &Question) -> Vec<(&'a Reached, &'a Edge)> {
        let edges = ends.iter().flat_map(|end| self.edges_from(end, Rigour::Strict).map(move |edge| (end, edge)));
        question.timing.scope.select(edges.collect(), &[], self.now)
    }

    /// The shortest chains of beliefs between the two things that the question names.
    pub(super) async fn connection(&mut self, question: &Question, mentions: &[Mention]) -> Result<Option<Found>> {
        let named = || mentions.iter().enumerate().filter(|(_, mention)| !mention.words.is_empty());
        let pair = named().flat_map(|one| named().map(move |other| (one, other))).find(|((_, one), (_, other))| {
            one.words.span().end <= other.words.span().start && (one.words | other.words).covers(question.required)
        });
        let Some(((one, first), (other, second))) = pair else { return Ok(None) };
        let mut sides = [Path::new(one, first, question).ends, Path::new(other, second, question).ends];
        let mut seen = sides
            .clone()
            .map(|ends| ends.into_iter().map(|end| (end.node.place.clone(), end)).collect::<IndexMap<_, _>>());
        for hop in 0..MOST_HOPS {
            // Going out from both ends in turn finds a hub from its neighbour, and never has to read it whole.
            let is_hub = |side: usize| sides[side].iter().any(|end| self.neighbours.is_hub(&end.node.place));
            let side = if is_hub(0) != is_hub(1) { usize::from(is_hub(0)) } else { hop % 2 };
            let side = if sides[side].is_empty() { 1 - side } else { side };
            self.neighbours.load(sides[side].iter().map(|end| end.node.place.clone()).collect::<Vec<Place>>()).await?;
            let reached: Vec<_> =
                self.current(&sides[side], question).into_iter().map(|(from, edge)| from.through(edge)).collect();
            let meetings = reached.iter().filter_map(|end| Some((end, seen[1 - side].get(&end.node.place)?)));
            let mut edges = Vec::new();
            for (ours, theirs) in meetings.take(MOST_CONNECTIONS) {
                let [from_first, from_second] = if side == 0 { [ours, theirs] } else { [theirs, ours] };
                edges.extend(from_first.trail.iter().chain(from_second.trail.iter().rev()).cloned());
            }
            if !edges.is_empty() {
                return Ok(Some(self.sentences(edges, vec![one, other])));
            }
            // Two things are not related by both being active.
            let is_a_thing = |end: &Reached| {
                end.trail
                    .last()
                    .is_some_and(|edge| !edge.far().is_plain() || edge.far().name().starts_with(char::is_uppercase))
            };
            let is_new = |end: &Reached| !seen[side].contains_key(&end.node.place);
            sides[side] = reached.into_iter().filter(is_a_thing).filter(is_new).take(MOST_ENDS).collect();
            seen[side].extend(sides[side].iter().map(|end| (end.node.place.clone(), end.clone())));
        }
        Ok(None)
    }
}
