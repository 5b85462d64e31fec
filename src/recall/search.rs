//! From the ranked passages of each space to one list of records and beliefs.

use std::cmp::Reverse;
use std::sync::Arc;

use indexmap::IndexSet;
use tokio::task::block_in_place;

use super::beliefs;
use super::cache::Viewed;
use super::evidence::{Evidence, Witness};
use super::fusion;
use super::index::words_of;
use super::question::Question;
use super::rank::{self, Hit};
use super::terms::Analyzer;
use super::view::View;
use super::{HashMap, MOST_MEMORIES, Memory, MemoryKind, Query, Source};
use crate::domain::{Belief, Digest, Entity, Kind, Vector};
use crate::pipeline::ledger::Ledger;
use crate::resolve::Entry;
use crate::sinks::Result;

/// Records beyond the limit that are looked at, since some will sink for being superseded.
const SPARE_HITS: usize = 6;
/// What is left of a record's score when what it is asked about is superseded, or it is misdated.
const SUPERSEDED_WEIGHT: f32 = 0.5;
/// Puts a belief just above the record that it is measured against.
const JUST_ABOVE: f32 = 1.01;
/// A belief that accounts for less of the query is not offered.
const LEAST_COVER: f32 = 0.25;
const RECORDS_OF_A_BELIEF: usize = 3;
const PASSAGES_OF_A_RECORD: usize = 3;
/// With this many passages, a filter may have to pass over enough of them to hold up other tasks.
const LARGE_SPACE: usize = 100_000;
const MOST_NOTES: usize = 5;

/// `meant` is the query's embedding.
pub async fn search(ledger: &Ledger, views: &[Viewed], query: &Query, meant: Option<&Vector>) -> Result<Vec<Memory>> {
    let (question, limit) = (Question::new(query, views), query.limit.min(MOST_MEMORIES));
    let hits = ranked(views, &question, meant, limit + SPARE_HITS);
    let top = hits.iter().flatten().map(|hit| hit.score).fold(1.0, f32::max);
    let mut memories = Vec::new();
    for (view, hits) in views.iter().zip(hits) {
        let gathering = Gathering { view, query, question: &question, top, analyzer: Analyzer::default() };
        memories.extend(gathering.memories(ledger, hits, limit).await?);
    }
    let mut memories = choose(memories, limit);
    memories.iter_mut().for_each(|memory| memory.score /= memory.score + 1.0);
    Ok(memories)
}

/// For each space its best passages, of which no record has more than a few.
fn ranked(views: &[Viewed], question: &Question, meant: Option<&Vector>, count: usize) -> Vec<Vec<Hit>> {
    let depth = fusion::DEPTH.max(count);
    let by_words = |view: &Viewed| match view.index.passages.len() {
        ..LARGE_SPACE => rank::rank(&view.index, question, count),
        _ => block_in_place(|| rank::rank(&view.index, question, count)),
    };
    let mut hits: Vec<_> = views.iter().map(by_words).collect();
    if let Some(meant) = meant {
        let by_meaning = views.iter().map(|view| view.vectors.nearest(&view.index, question, meant, depth));
        hits = fusion::fuse(hits, by_meaning.collect());
    }
    for (view, hits) in views.iter().zip(&mut hits) {
        let mut places = HashMap::default();
        let record_of = |hit: &Hit| view.index.passages[hit.passage as usize].record;
        hits.retain(|hit| places.entry(record_of(hit)).or_insert(0..PASSAGES_OF_A_RECORD).next().is_some());
        hits.truncate(count);
    }
    hits
}

/// The best, of which beliefs take more than half only where there are too few records.
fn choose(mut memories: Vec<Memory>, limit: usize) -> Vec<Memory> {
    let recency = |memory: &Memory| match &memory.source {
        Source::Record(stored) => (memory.time, stored.record.seq, stored.record.uid),
        Source::Belief(belief) => (belief.last_mention.time, 0, belief.id),
    };
    memories.sort_by(|a, b| b.score.total_cmp(&a.score).then_with(|| recency(b).cmp(&recency(a))));
    let records = memories.iter().filter(|memory| memory.kind == MemoryKind::Record && !memory.superseded).count();
    let mut places = 0..limit.div_ceil(2).max(limit.saturating_sub(records));
    memories.retain(|memory| memory.kind == MemoryKind::Record || places.next().is_some());
    memories.truncate(limit);
    memories
}

/// The memories of one space.
struct Gathering<'a> {
    view: &'a View,
    query: &'a Query,
    question: &'a Question,
    /// The best score of any record. A belief that accounts for the whole query comes before it.
    top: f32,
    analyzer: Analyzer,
}

impl Gathering<'_> {
    async fn memories(mut self, ledger: &Ledger, hits: Vec<Hit>, limit: usize) -> Result<Vec<Memory>> {
        let (view, question) = (self.view, self.question);
        let record_of = |hit: &Hit| view.index.passages[hit.passage as usize].record;
        let mut numbers = rank::readings(&view.index, question, limit + SPARE_HITS);
        numbers.extend(hits.iter().map(record_of));
        let evidence = Evidence::gather(ledger, view, numbers, &self.query.filter, question.time).await?;

        let (mut memories, mut successors) = (Vec::new(), HashMap::default());
        for hit in hits {
            if let Some(witness) = evidence.witness(record_of(&hit)) {
                memories.push(self.record(hit, witness, &evidence, &mut successors));
            }
        }
        let mut scored = Vec::new();
        for held in evidence.offered() {
            let cover = question.covered_by(&held.terms, &held.belief.key);
            let own = (cover >= LEAST_COVER).then_some((cover * self.top * JUST_ABOVE, "claim"));
            let inherited = successors.get(&held.belief.id).map(|score| (*score, "supersedes"));
            let best = own.into_iter().chain(inherited).max_by(|a, b| a.0.total_cmp(&b.0));
            scored.extend(best.map(|(score, reason)| (score, reason, &held.belief)));
        }
        scored.sort_by_key(|(score, _, it)| Reverse((score.to_bits(), it.last_mention.time, it.id)));
        memories.extend(scored.into_iter().take(limit).map(|(score, reason, it)| self.belief(it, score, reason)));
        Ok(memories)
    }

    /// Notes in `successors` the least score of each belief that must come before this record.
    fn record(
        &mut self,
        Hit { passage, score, reasons }: Hit,
        Witness { stored, assertions }: &Witness,
        evidence: &Evidence<'_>,
        successors: &mut HashMap<Digest, f32>,
    ) -> Memory {
        let (record, question, subject) = (&stored.record, self.question, self.view.space().subject.as_deref());
        let words = words_of(stored);
        let words = words.get(self.view.index.passages[passage as usize].bytes()).unwrap_or(&words).trim();
        let mut cover = |entry: &Entry| {
            let claim = beliefs::sentence(entry.about.as_ref(), &entry.key, beliefs::value_of(entry).text(""));
            question.covered_by(&self.analyzer.terms(&claim), &entry.key)
        };
        let covers: Vec<_> = assertions.iter().map(|it| cover(&it.said)).collect();
        let most = covers.iter().copied().fold(0.0, f32::max);

        let misdated = stored.reading.failure.is_some() && record.is_misdated(stored.stored_at);
        let (mut notes, mut weight) = (Vec::new(), if misdated { SUPERSEDED_WEIGHT } else { 1.0 });
        for (assertion, cover) in assertions.iter().zip(covers).filter(|(it, _)| !evidence.stands(it)) {
            let (entry, successor) = (&assertion.said, evidence.successor(assertion));
            notes.push((cover, beliefs::note(entry, successor, subject.unwrap_or_default())));
            // A query that names the old value or the record's day asks about the past.
            let value = self.analyzer.terms(beliefs::value_of(entry).text(""));
            let names_value = !value.is_empty() && value.iter().all(|term| question.has(*term));
            if cover == most && !names_value && !reasons.contains(&"date") {
                weight = SUPERSEDED_WEIGHT;
                // A neighbour's words say nothing of what this record asserts.
                let is_asked_about = cover > 0.0 || reasons.iter().any(|reason| ["words", "meaning"].contains(reason));
                if let Some(successor) = successor.filter(|_| is_asked_about) {
                    let least = successors.entry(successor.id).or_default();
                    *least = least.max(score);
                }
            }
        }
        notes.sort_by(|a, b| b.0.total_cmp(&a.0));
        let notes: Vec<_> = notes.into_iter().take(MOST_NOTES).map(|(_, note)| note).collect();
        let entities = assertions.iter().map(|it| &it.said);
        let entities = entities.flat_map(|it| beliefs::entities(it.about.as_ref(), beliefs::value_of(it)));
        Memory {
            kind: MemoryKind::Record,
            text: match notes.is_empty() {
                true if misdated => format!("[misdated, and not believed] {words}"),
                true => words.to_owned(),
                false => format!("[superseded: {}] {words}", notes.join("; ")),
            },
            score: f64::from(score * weight),
            records: vec![record.id.clone()],
            time: record.time.time,
            superseded: !notes.is_empty(),
            misdated,
            speaker: record.content.speaker.clone(),
            session: record.content.session.clone(),
            shared: subject.is_none(),
            reasons,
            entities: self.named(entities),
            source: Source::Record(stored.clone()),
        }
    }

    fn belief(&mut self, belief: &Arc<Belief>, score: f32, reason: &'static str) -> Memory {
        let subject = self.view.space().subject.as_deref();
        Memory {
            kind: if belief.kind == Kind::Event { MemoryKind::Event } else { MemoryKind::Belief },
            records: self.records_of(belief),
            text: beliefs::wording(belief, subject.unwrap_or_default()),
            score: score.into(),
            time: belief.from,
            superseded: false,
            misdated: false,
            speaker: None,
            session: None,
            shared: subject.is_none(),
            reasons: vec![reason],
            entities: self.named(beliefs::entities(belief.about.as_ref(), &belief.value)),
            source: Source::Belief(belief.clone()),
        }
    }

    /// The latest records behind a belief that had been said by the query's time, or else its first.
    fn records_of(&self, belief: &Belief) -> Vec<String> {
        let (index, sieve) = (&self.view.index, &self.question.sieve);
        let was_said = |id: &&str| index.with_id(id).any(|it| sieve.is_reached(index.records[it as usize].time));
        let ids: Vec<_> =
            belief.records.iter().rev().filter(was_said).take(RECORDS_OF_A_BELIEF).map(String::from).collect();
        if ids.is_empty() { belief.records.iter().take(1).map(String::from).collect() } else { ids }
    }

    fn named<'e>(&mut self, entities: impl Iterator<Item = &'e Entity>) -> Vec<String> {
        let names: IndexSet<_> = entities.map(|entity| &entity.name).collect();
        let is_named = |name: &&String| self.analyzer.terms(name).iter().any(|term| self.question.has(*term));
        names.into_iter().filter(is_named).cloned().collect()
    }
}
