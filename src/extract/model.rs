//! Reads a pack with the model: divides it into calls, and halves a call that fails until the cause stands alone.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use futures_util::future::{BoxFuture, join, join_all};
use futures_util::{FutureExt, StreamExt, stream};
use parking_lot::Mutex;

use super::grounding::{Finding, Shown};
use super::material::Material;
use super::prompt::Prompt;
use super::sentences;
use super::speakers::Speakers;
use super::summary::Summarizer;
use super::wire::{self, Line, Message};
use crate::domain::{Hints, Reader, Reading};
use crate::llm::{Client, Effort, Probe, Request};
use crate::ontology::Ontology;

pub const PACK_BYTES: usize = 8000;
pub const SMALLEST_PACK_BYTES: usize = 600;
/// What the built-in prompt and the hints take of a context.
const USUAL_PROMPT_TOKENS: usize = 1000;
/// A text this short is not divided further to find what fails in it.
const SHORTEST_DIVISIBLE: usize = 400;
/// A call reserves about three tokens for each byte, and must stay a small part of a daily budget.
const BUDGET_TOKENS_PER_BYTE: u64 = 20;
const MOST_PROMPTS: usize = 256;

pub struct Model {
    pub client: Client,
    summarizer: Option<Summarizer>,
    instructions: Option<String>,
    /// By the ontology's hash.
    prompts: Mutex<HashMap<Arc<str>, Arc<Prompt>>>,
}

impl Model {
    pub fn new(client: Client, summarize: bool, instructions: Option<String>) -> Self {
        Self { client, summarizer: summarize.then(Summarizer::new), instructions, prompts: Mutex::default() }
    }

    pub fn reader(&self) -> Reader {
        Reader::Model(self.client.dialect().model.clone())
    }

    pub fn pack_bytes(&self) -> usize {
        self.bytes_beside(USUAL_PROMPT_TOKENS)
    }

    /// A byte for each free token leaves about two thirds of them for the reply.
    fn bytes_beside(&self, prompt_tokens: usize) -> usize {
        let free = self.client.dialect().context_tokens.map(|context| context.saturating_sub(prompt_tokens));
        let affordable = self.client.meter.daily_budget.map(|budget| (budget / BUDGET_TOKENS_PER_BYTE) as usize);
        free.into_iter().chain(affordable).fold(PACK_BYTES, usize::min).max(SMALLEST_PACK_BYTES)
    }

    pub async fn read(
        &self,
        materials: Vec<Material<'_>>,
        hints: &Hints,
        speakers: &Speakers,
        ontology: &Ontology,
    ) -> Vec<Reading> {
        let prompt = self.prompt(ontology);
        // If the provider objects to a caller's guidance, that must not pass for an outage and hold up everyone.
        let probed = if hints.guidance.is_some() { self.prompt(&Ontology::builtin()) } else { prompt.clone() };
        let pack = Pack { probe: &probed.probe, ..self.pack(&prompt, speakers, ontology, materials.len()) };
        let summaries = join_all(materials.iter().map(|material| self.summary(material, pack.call_bytes))).await;
        let findings = pack.read_all(lines(&materials, &summaries, pack.call_bytes), hints).await;
        self.readings(pack, materials, summaries, findings)
    }

    pub fn pack<'a>(
        &'a self,
        prompt: &'a Prompt,
        speakers: &'a Speakers,
        ontology: &'a Ontology,
        records: usize,
    ) -> Pack<'a> {
        let call_bytes = self.bytes_beside(prompt.tokens().max(USUAL_PROMPT_TOKENS));
        let failures = vec![OnceLock::new(); records];
        Pack { client: &self.client, prompt, probe: &prompt.probe, speakers, ontology, call_bytes, failures }
    }

    pub fn readings(
        &self,
        pack: Pack<'_>,
        materials: Vec<Material<'_>>,
        summaries: Vec<Option<String>>,
        findings: Vec<Finding>,
    ) -> Vec<Reading> {
        let ontology = pack.ontology;
        let mut results = vec![(Vec::new(), Vec::new()); materials.len()];
        for (owner, finding) in findings {
            match finding {
                Ok(claim) => results[owner].0.push(claim),
                Err(reason) => results[owner].1.push(reason.to_string()),
            }
        }
        let parts = materials.into_iter().zip(summaries).zip(results).zip(pack.failures);
        let readings = parts.map(|(((material, summary), (claims, dropped)), failure)| match failure.into_inner() {
            Some(reason) => Reading::failed(self.reader(), ontology.stamp(), reason),
            None => Reading { summary, dropped, ..material.reading(self.reader(), ontology, claims) },
        });
        readings.collect()
    }

    pub fn prompt(&self, ontology: &Ontology) -> Arc<Prompt> {
        let (mut prompts, hash) = (self.prompts.lock(), &ontology.stamp().context_hash);
        if prompts.len() >= MOST_PROMPTS && !prompts.contains_key(hash) {
            prompts.clear();
        }
        prompts
            .entry(hash.clone())
            .or_insert_with(|| Arc::new(Prompt::new(ontology, self.instructions.as_deref())))
            .clone()
    }

    async fn summary(&self, material: &Material<'_>, call_bytes: usize) -> Option<String> {
        Box::pin(self.summarizer.as_ref()?.summarize(&self.client, self.to_summarize(material, call_bytes)?)).await
    }

    pub fn to_summarize<'a>(&self, material: &'a Material<'_>, call_bytes: usize) -> Option<&'a str> {
        let is_wanted = self.summarizer.is_some() && material.is_weak && material.weight() <= call_bytes;
        material.passages.first().filter(|_| is_wanted).map(|data| &*data.text)
    }
}

/// Every passage, or its summary, in pieces that fit a call.
pub fn lines<'a>(materials: &'a [Material<'a>], summaries: &'a [Option<String>], call_bytes: usize) -> Vec<Line<'a>> {
    let mut lines = Vec::with_capacity(materials.len());
    for (owner, (material, summary)) in materials.iter().zip(summaries).enumerate() {
        for passage in &material.passages {
            let line = Line {
                owner,
                record: material.record,
                speaker: passage.speaker,
                text: summary.as_deref().unwrap_or(&passage.text),
                prompted_by: passage.prompted_by,
                original: summary.as_ref().map(|_| &*passage.text),
            };
            lines.extend(line.pieces(call_bytes - wire::weight(line.speaker, "")));
        }
    }
    lines
}

pub fn calls(lines: Vec<Line<'_>>, call_bytes: usize) -> Vec<Vec<Line<'_>>> {
    let (mut calls, mut room) = (Vec::<Vec<_>>::new(), 0);
    for line in lines {
        match calls.last_mut().filter(|_| line.weight() <= room) {
            Some(call) => call.push(line),
            None => {
                calls.push(vec![line]);
                room = call_bytes;
            }
        }
        room = room.saturating_sub(line.weight());
    }
    calls
}

impl<'a> Line<'a> {
    fn weight(&self) -> usize {
        wire::weight(self.speaker, self.text)
    }

    fn pieces(self, limit: usize) -> impl Iterator<Item = Line<'a>> {
        let mut prompted_by = self.prompted_by;
        sentences::pieces(self.text, limit).map(move |text| Line { text, prompted_by: prompted_by.take(), ..self })
    }
}

/// The reading of one pack.
pub struct Pack<'a> {
    client: &'a Client,
    prompt: &'a Prompt,
    probe: &'a Probe,
    speakers: &'a Speakers,
    ontology: &'a Ontology,
    pub call_bytes: usize,
    /// For each record, why it failed.
    failures: Vec<OnceLock<String>>,
}

impl Pack<'_> {
    pub async fn read_all(&self, lines: Vec<Line<'_>>, hints: &Hints) -> Vec<Finding> {
        let calls: Vec<_> =
            calls(lines, self.call_bytes).into_iter().map(|lines| self.read(lines, Some(hints))).collect();
        stream::iter(calls).buffered(self.client.capacity()).concat().await
    }

    /// With the hints and turns that it shows.
    pub fn request(&self, lines: &[Line<'_>], hints: Option<&Hints>) -> (Request, String) {
        let Message { text, context } = wire::message(lines, hints, self.speakers, self.call_bytes / 3);
        (self.prompt.request(text, lines.iter().map(Line::weight).sum()), context)
    }

    fn read<'a>(&'a self, mut lines: Vec<Line<'a>>, hints: Option<&'a Hints>) -> BoxFuture<'a, Vec<Finding>> {
        async move {
            lines.retain(|line| self.failures[line.owner].get().is_none());
            let Some(&first) = lines.first() else { return Vec::new() };
            let (request, context) = self.request(&lines, hints);
            let is_last_try = lines.len() == 1 && context.is_empty() && first.text.len() < SHORTEST_DIVISIBLE;
            let effort = if is_last_try { Effort::EveryRound } else { Effort::OneRound };
            let shown = Shown { lines: &lines, context: &context, ontology: self.ontology, speakers: self.speakers };
            match self.client.ask(request, self.probe, effort, |answer| shown.findings(answer)).await {
                Ok(findings) => findings,
                Err(fault) if is_last_try || fault.is_over_cap() => {
                    lines.iter().for_each(|line| _ = self.failures[line.owner].set(fault.to_string()));
                    Vec::new()
                }
                Err(_) if lines.len() > 1 => self.read_halves(lines, hints).await,
                // What the provider objects to may be a neighbour's words.
                Err(_) if !context.is_empty() => self.read(lines, None).await,
                Err(_) => self.read_halves(first.pieces(first.text.len() * 2 / 3).collect(), None).await,
            }
        }
        .boxed()
    }

    async fn read_halves<'a>(&'a self, mut left: Vec<Line<'a>>, hints: Option<&'a Hints>) -> Vec<Finding> {
        let is_one_record = left.first().map(|line| line.owner) == left.last().map(|line| line.owner);
        let right = left.split_off(left.len() / 2);
        let (left, right) = (self.read(left, hints), self.read(right, hints));
        // In turn, a record that fails in its first half costs no calls for its second.
        let (mut findings, more) = if is_one_record { (left.await, right.await) } else { join(left, right).await };
        findings.extend(more);
        findings
    }
}
