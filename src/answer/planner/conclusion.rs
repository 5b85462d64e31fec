//! From the paths that answer a question to its values, its evidence and its slots.

use indexmap::{IndexMap, IndexSet};
use serde_json::Value;

use super::Planner;
use super::mask::Mask;
use super::mentions::{Mention, Mentions};
use super::neighbours::{Edge, Place, Thing};
use super::path::{Path, Reached};
use super::question::{Form, Question};
use super::step::Far;
use super::vocabulary;
use crate::answer::finding::distinct;
use crate::answer::wording::day;
use crate::answer::{EntityMatch, Finding, Hop, Intent, Reason, Status, Triple};
use crate::sinks::End;
use crate::text;

const MOST_VALUES: usize = 100;
const MOST_TRIPLES: usize = 300;
const RECORDS_OF_A_BELIEF: usize = 5;
const VALUE_CHARS: usize = 1000;
/// Whoever says "I" in a shared space.
const NAMELESS: &str = "the speaker";

pub struct Found {
    pub values: Vec<String>,
    pub edges: Vec<Edge>,
    pub plan: Vec<Hop>,
    /// The mentions that it starts from.
    pub starts: Vec<usize>,
    pub is_complete: bool,
    pub unchecked: Mask,
}

impl Planner<'_> {
    pub(super) fn shown(&self, thing: Thing<'_>) -> String {
        match thing {
            Thing::Subject { shared } => self.subject.filter(|_| !shared).unwrap_or(NAMELESS).to_owned(),
            named => text::shorten(named.name(), VALUE_CHARS),
        }
    }

    fn triple(&self, edge: &Edge) -> Triple {
        let (belief, [about, value]) = (&edge.belief, [End::About, End::Value].map(|end| edge.at(end)));
        Triple {
            source: self.shown(about),
            source_label: about.label().map(String::from),
            relation: belief.key.clone(),
            target: self.shown(value),
            target_label: value.label().map(String::from),
            properties: belief.properties.as_deref().and_then(|json| serde_json::from_str(json).ok()),
            from: belief.from,
            until: belief.until,
            confidence: belief.confidence,
            records: belief.records.iter().rev().take(RECORDS_OF_A_BELIEF).map(String::from).collect(),
            shared: edge.shared,
        }
    }

    pub(super) fn sentences(&self, edges: Vec<Edge>, starts: Vec<usize>) -> Found {
        let values = distinct(&edges.iter().map(|edge| self.triple(edge).sentence()).collect::<Vec<_>>());
        Found { values, edges, plan: Vec::new(), starts, is_complete: true, unchecked: Mask::NONE }
    }

    pub(super) fn conclude(&self, form: Form, paths: &[Path]) -> Option<Found> {
        let first = paths.first()?;
        let ends = || paths.iter().flat_map(|path| path.ends.iter().map(move |end| (path, end)));
        let mut named = IndexMap::new();
        for (path, end) in ends() {
            let value = self.value(form, path, end)?;
            named.entry(text::fold(&value)).or_insert(value);
        }
        let (mut values, is_whole) = (Vec::from_iter(named.into_values()), paths.iter().all(|path| path.is_complete));
        let last = first.ends.first()?.trail.last()?;
        let is_number = first.step.property.is_some() || (vocabulary::is_number(last.far()) && !last.belief.many);
        match form {
            Form::Count if !is_number => {
                values = vec![format!("{}{}", if is_whole { "" } else { "at least " }, values.len())]
            }
            Form::YesNo if first.step.denies => values = vec!["no".into()],
            Form::YesNo if first.step.far != Far::Open => values = vec!["yes".into()],
            Form::YesNo => {
                let truth = values.first().and_then(|value| truth(value));
                values.truncate(MOST_VALUES);
                values = vec![truth.map_or_else(|| format!("yes: {}", values.join(", ")), String::from)];
            }
            _ => {}
        }
        let is_complete = is_whole && values.len() <= MOST_VALUES;
        values.truncate(MOST_VALUES);
        let edges = ends().flat_map(|(_, end)| end.trail.iter().chain(&end.checks)).cloned().collect();
        Some(Found {
            values,
            edges,
            plan: first.hops.clone(),
            starts: vec![first.start],
            is_complete,
            unchecked: first.unchecked,
        })
    }

    fn value(&self, form: Form, path: &Path, end: &Reached) -> Option<String> {
        let edge = end.trail.last()?;
        let (belief, far) = (&edge.belief, self.shown(edge.far()));
        if let Some(name) = &path.step.property {
            let value = self.triple(edge).properties?.get(name).cloned()?;
            let value = if let Value::String(text) = value { text } else { value.to_string() };
            return Some(if path.ends.len() > 1 { format!("{value} ({far})") } else { value });
        }
        Some(match form {
            Form::When { .. } if path.step.far == Far::Open && vocabulary::is_date(edge.far()) => far,
            Form::When { ending: true } => day(belief.until?),
            // Such a time is when it was said. It may have been so for years.
            Form::When { .. } if belief.day.is_none() && belief.from.micros() % 1_000_000 != 0 => {
                format!("by {}", day(belief.from))
            }
            Form::When { .. } => belief.day.clone().unwrap_or_else(|| day(belief.from)),
            _ => far,
        })
    }

    fn entities(&self, question: &Question, mention: &Mention) -> Vec<EntityMatch> {
        let mut entities = IndexMap::<&Place, EntityMatch>::new();
        for node in &mention.nodes {
            let edges = self.neighbours.edges(&node.place);
            let Some(edge) = edges.iter().find(|edge| !edge.near().is_plain()).or(edges.first()) else { continue };
            let labels: IndexSet<_> = edges.iter().filter_map(|edge| edge.near().label()).map(String::from).collect();
            let (phrase, name) = (question.phrase(mention.words).to_owned(), self.shown(edge.near()));
            let labels = node.label.clone().map_or_else(|| labels.into_iter().collect(), |label| vec![label]);
            entities.entry(&node.place).or_insert(EntityMatch { phrase, name, labels });
        }
        entities.into_values().collect()
    }

    /// With nothing found, `furthest` are the words that were accounted for.
    pub(super) fn finding(
        &self,
        question: &Question,
        mentions: &Mentions,
        found: Option<Found>,
        furthest: Mask,
    ) -> Finding {
        let unmatched = found.as_ref().map_or(question.required - furthest, |found| found.unchecked);
        let starts = found.as_ref().map(|found| found.starts.clone()).unwrap_or_default();
        let is_a_name = |it: &Mention| {
            it.words.meets(question.first_person) || it.words.places().any(|at| question.words[at].capital)
        };
        let others = (0..mentions.found.len())
            .filter(|place| is_a_name(&mentions.found[*place]) || furthest.covers(mentions.found[*place].words));
        let (mut entities, mut named) = (Vec::<EntityMatch>::new(), Mask::NONE);
        for mention in starts.iter().copied().chain(others).map(|place| &mentions.found[place]) {
            if !named.meets(mention.words) {
                entities.extend(self.entities(question, mention));
                named |= mention.words;
            }
        }
        let ambiguous = mentions.ambiguous.iter().find(|(words, _)| words.meets(unmatched) && !named.meets(*words));
        let has_unknown_name = (unmatched - named)
            .places()
            .any(|place| question.words[place].capital && question.words[place].text.len() > 3);
        let (status, reason) = match &found {
            Some(_) if unmatched.is_empty() => (Status::Supported, Reason::Sufficient),
            Some(_) => (Status::Partial, Reason::PartialSlotFill),
            None if ambiguous.is_some() => (Status::Unsupported, Reason::AmbiguousEntity),
            None if entities.is_empty() || has_unknown_name => (Status::Unsupported, Reason::NoEntityMatch),
            None => (Status::Unsupported, Reason::MissingRelationPath),
        };
        let (values, mut edges, plan, complete) =
            found.map_or((vec![], vec![], vec![], true), |it| (it.values, it.edges, it.plan, it.is_complete));
        let mut seen = IndexSet::new();
        edges.retain(|edge| seen.len() < MOST_TRIPLES && seen.insert((edge.shared, edge.belief.id)));
        let triples: Vec<_> = edges.iter().map(|edge| self.triple(edge)).collect();
        let intent = intent(question);
        Finding {
            graph: self.graph.clone(),
            status,
            reason,
            slots: slots(intent, question.form, &entities, &values, &triples),
            values,
            complete,
            confidence: triples.iter().map(|triple| triple.confidence).reduce(f64::min).unwrap_or(0.0),
            intent,
            entities: ambiguous
                .filter(|_| reason == Reason::AmbiguousEntity)
                .map_or(entities, |(_, candidates)| candidates.clone()),
            plan,
            triples,
            unmatched: (unmatched - named)
                .places()
                .map(|at| question.phrase(Mask::at(at)).to_owned())
                .filter(|it| !it.is_empty())
                .collect(),
            attempts: Vec::new(),
        }
    }
}

fn truth(value: &str) -> Option<&'static str> {
    match text::fold(value).as_str() {
        "true" | "yes" => Some("yes"),
        "false" | "no" => Some("no"),
        _ => None,
    }
}

fn intent(question: &Question) -> Intent {
    let has = |roots: &[&str]| question.words.iter().any(|word| roots.contains(&word.root.as_str()));
    match () {
        () if question.form == Form::Related || has(&["relat", "relationship", "connect", "link"]) => {
            Intent::RelationshipLookup
        }
        () if has(&["manag", "own", "lead", "respons", "oper", "charg"]) => Intent::ResponsibilityLookup,
        () if has(&["limit", "bottleneck", "altern", "tradeoff", "drawback"]) => Intent::EngineeringTradeoffLookup,
        () if has(&["whi", "how", "explain"]) => Intent::ExplanationLookup,
        () => Intent::EntitySummary,
    }
}

fn slots(
    intent: Intent,
    form: Form,
    entities: &[EntityMatch],
    values: &[String],
    triples: &[Triple],
) -> IndexMap<String, Vec<String>> {
    let mut names = distinct(entities.iter().map(|entity| &entity.name));
    let others = if names.len() > 1 && matches!(form, Form::Related | Form::YesNo) {
        names.split_off(1)
    } else {
        values.to_vec()
    };
    let facts = ("supporting_fact", triples.iter().map(Triple::sentence).collect());
    let by_key = |roots: &[&str]| {
        let said = triples.iter().filter(|triple| roots.iter().any(|root| triple.relation.contains(root)));
        distinct(said.map(|triple| &triple.target))
    };
    let slots = match intent {
        Intent::RelationshipLookup => {
            let relations = distinct(triples.iter().map(|triple| &triple.relation));
            vec![("source_entity", names), ("target_entity", others), ("relation_paths", relations)]
        }
        Intent::ResponsibilityLookup => {
            let is_the_doer_named = form != Form::Who
                && triples.last().is_some_and(|last| names.contains(&last.source) && !last.relation.ends_with("er"));
            let [doer, target] = if is_the_doer_named { [names, others] } else { [others, names] };
            vec![("owner_or_operator", doer), ("target_entity", target), facts]
        }
        Intent::EngineeringTradeoffLookup => {
            let (limits, alternatives) =
                (by_key(&["limit", "bottleneck", "drawback"]), by_key(&["altern", "substitut"]));
            vec![("target_entity", names), ("limitation_points", limits), ("alternative_points", alternatives), facts]
        }
        Intent::ExplanationLookup | Intent::EntitySummary => vec![("target_entity", names), facts],
    };
    slots.into_iter().map(|(name, fills)| (name.to_owned(), fills)).collect()
}
