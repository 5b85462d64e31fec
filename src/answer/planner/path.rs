//! A way through the graph, with the words of the question that it accounts for.

use std::ops::Range;

use indexmap::IndexSet;

use super::MOST_HOPS;
use super::mask::Mask;
use super::mentions::{Mention, Node};
use super::neighbours::{Edge, Place, Thing};
use super::question::{Form, Question};
use super::step::{Far, Step};
use crate::answer::Hop;

/// Entities from which one path goes on.
pub const MOST_ENDS: usize = 200;
/// A hop must gain more than a word that was optional anyway.
const HOP_COST: i32 = 12;

/// An entity or a value, with the beliefs that led to it.
#[derive(Clone)]
pub struct Reached {
    pub node: Node,
    /// The last of them led here.
    pub trail: Vec<Edge>,
    /// Those by which it passed a filter.
    pub checks: Vec<Edge>,
}

#[derive(Clone)]
pub struct Path {
    /// Its place among the mentions.
    pub start: usize,
    pub ends: Vec<Reached>,
    pub hops: Vec<Hop>,
    pub used: Mask,
    pub known: Range<usize>,
    pub score: i32,
    /// The last that was a hop.
    pub step: Step,
    pub unchecked: Mask,
    /// False once a limit was met.
    pub is_complete: bool,
}

impl Path {
    pub fn new(start: usize, mention: &Mention, question: &Question) -> Self {
        let reached = |node: &Node| Reached { node: node.clone(), trail: Vec::new(), checks: Vec::new() };
        let is_speaker = mention.words.meets(question.first_person);
        let end = question.words.len();
        Self {
            start,
            ends: mention.nodes.iter().map(reached).collect(),
            hops: Vec::new(),
            used: mention.words | if is_speaker { question.first_person } else { Mask::NONE },
            known: if mention.words.is_empty() { end..end } else { mention.words.span() },
            // A longer name is the better one.
            score: mention.words.count() as i32 - i32::from(mention.is_partial),
            step: Step::default(),
            unchecked: Mask::NONE,
            is_complete: true,
        }
    }

    /// The path one hop further, and the path narrowed to those of its ends that have such a belief.
    pub fn follow(&self, question: &Question, step: &Step, hop: &Hop, Chosen { edges, is_whole }: Chosen) -> Vec<Path> {
        let words =
            step.words | if step.words.meets(question.first_person) { question.first_person } else { Mask::NONE };
        let spoken = (step.words - question.asked) | self.known.clone().collect();
        let is_whole = is_whole && self.ends.len() <= MOST_ENDS;
        let next = |ends| Path {
            ends,
            used: self.used | words,
            known: if spoken.is_empty() { self.known.clone() } else { spoken.span() },
            score: self.score + step.score - HOP_COST,
            unchecked: self.unchecked | step.unchecked,
            is_complete: self.is_complete && (is_whole || step.far == Far::Named),
            start: self.start,
            hops: self.hops.clone(),
            step: self.step.clone(),
        };
        let mut paths = Vec::new();
        // What was asked for has been found, so only filters may follow.
        if self.hops.len() < MOST_HOPS && !self.used.meets(question.asked) && !self.step.denies {
            let mut further = next(edges.iter().map(|(from, edge)| from.through(edge)).collect());
            further.hops.push(hop.clone());
            further.step = step.clone();
            paths.push(further);
        }
        let is_true = |edge: &Edge| edge.far() == Thing::Json("true");
        let lists = matches!(question.form, Form::Who | Form::What | Form::Count) && !self.hops.is_empty();
        let passing =
            edges.iter().filter(|(_, edge)| lists && (step.far == Far::Named || is_true(edge)) && !words.is_empty());
        let passing: Vec<_> = passing.map(|(from, edge)| from.checked_by(edge)).collect();
        paths
            .extend((!passing.is_empty()).then(|| Path { is_complete: self.is_complete && is_whole, ..next(passing) }));
        paths
    }

    pub fn places(&self) -> Vec<Place> {
        self.ends
            .iter()
            .take(MOST_ENDS)
            .map(|end| end.node.place.clone())
            .collect::<IndexSet<_>>()
            .into_iter()
            .collect()
    }
}

/// The beliefs that a step follows, each with where it starts.
pub struct Chosen<'a> {
    pub edges: Vec<(&'a Reached, &'a Edge)>,
    pub is_whole: bool,
}

impl Reached {
    pub fn through(&self, edge: &Edge) -> Self {
        let trail = self.trail.iter().chain([edge]).cloned().collect();
        Self { node: Node::of(edge.far()), trail, checks: self.checks.clone() }
    }

    fn checked_by(&self, edge: &Edge) -> Self {
        Self { checks: self.checks.iter().chain([edge]).cloned().collect(), ..self.clone() }
    }
}
