//! Reads a pack from the answers of batches, and orders the answers that are missing.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::tray::{Call, Order, Standing, Tray};
use crate::domain::{Digest, Hasher, Hints, Reading};
use crate::extract::grounding::{Finding, Shown};
use crate::extract::material::Material;
use crate::extract::model::{Model, Pack, calls, lines};
use crate::extract::speakers::Speakers;
use crate::extract::wire::Line;
use crate::llm::BatchApi;
use crate::ontology::Ontology;

/// Owns the lines of a request whose records are not in this pack.
const ELSEWHERE: usize = usize::MAX;

struct Tracked<'a> {
    line: Line<'a>,
    id: Digest,
    standing: Standing,
}

/// A record's line in a message.
#[derive(Deserialize)]
struct Sent {
    speaker: Option<String>,
    text: String,
}

impl Model {
    /// A record has a reading once none of its lines needs a batch any more.
    pub(super) async fn read_batched(
        &self,
        tray: &Tray,
        materials: Vec<Material<'_>>,
        hints: &Hints,
        speakers: &Speakers,
        ontology: &Ontology,
    ) -> Vec<Option<Reading>> {
        let (prompt, records) = (self.prompt(ontology), materials.len());
        let (pack, summaries) = (self.pack(&prompt, speakers, ontology, records), vec![None; records]);
        let mut is_ready = vec![true; records];
        let read = async {
            let mut tracked = track(lines(&materials, &summaries, pack.call_bytes), tray, ontology)?;
            for pending in tracked.iter().filter(|line| matches!(line.standing, Standing::Unsent | Standing::Waiting)) {
                is_ready[pending.line.owner] = false;
            }
            self.order_unsent(&tracked, &pack, hints, tray).await?;
            tracked.retain(|tracked| is_ready[tracked.line.owner]);
            let mut findings = answered(&tracked, tray, speakers, ontology)?;
            let troubled = tracked.iter().filter(|tracked| tracked.standing == Standing::Troubled);
            findings.extend(pack.read_all(troubled.map(|tracked| tracked.line).collect(), hints).await);
            Ok(findings)
        };
        let Some(findings) = tray.checked(read.await) else { return vec![None; records] };
        let readings = self.readings(pack, materials, summaries, findings);
        readings.into_iter().zip(is_ready).map(|(reading, is_ready)| is_ready.then_some(reading)).collect()
    }

    async fn order_unsent(
        &self,
        all: &[Tracked<'_>],
        pack: &Pack<'_>,
        hints: &Hints,
        tray: &Tray,
    ) -> anyhow::Result<()> {
        let unsent = all.iter().filter(|tracked| tracked.standing == Standing::Unsent);
        let (lines, mut ids): (Vec<_>, Vec<_>) = unsent.map(|tracked| (tracked.line, tracked.id)).unzip();
        for lines in calls(lines, pack.call_bytes) {
            let undated = lines.iter().map(|line| line.record).filter(|record| record.undated);
            let undated = undated.map(|record| (record.uid, record.time.time)).collect();
            let call = Call { id: Digest::random(), lines: ids.drain(..lines.len()).collect(), undated };
            let line = BatchApi(&self.client).line(&call.id.to_string(), &pack.request(&lines, Some(hints)).0)?;
            tray.order(Order { call, line }).await?;
        }
        Ok(())
    }
}

/// A line is known by its record, its place there and its words, under one ontology.
fn track<'a>(lines: Vec<Line<'a>>, tray: &Tray, ontology: &Ontology) -> anyhow::Result<Vec<Tracked<'a>>> {
    let of_records = lines.chunk_by(|one, next| one.owner == next.owner).flat_map(|lines| (0..).zip(lines));
    let tracked = of_records.map(|(place, &line)| {
        let hasher = Hasher::new("line").digest(line.record.uid).number(place).text(line.text);
        let id = hasher.text(&ontology.stamp().context_hash).finish();
        Ok(Tracked { line, id, standing: tray.standing(id)? })
    });
    tracked.collect()
}

/// The findings for the answered lines, in the order of the lines, each grounded in the whole of its own request.
fn answered(
    all: &[Tracked<'_>],
    tray: &Tray,
    speakers: &Speakers,
    ontology: &Ontology,
) -> anyhow::Result<Vec<Finding>> {
    let mut by_call = BTreeMap::<&str, BTreeMap<usize, Line>>::new();
    for (index, tracked) in all.iter().enumerate() {
        if let Standing::Answered { call, place } = &tracked.standing {
            by_call.entry(call).or_default().insert(*place, Line { owner: index, ..tracked.line });
        }
    }
    let mut findings = Vec::new();
    for (call, ours) in by_call {
        let Some((&last, &any)) = ours.last_key_value() else { continue };
        let (message, answer) = tray.exchange(call)?;
        let (mut sent, mut context) = (Vec::<Sent>::new(), String::new());
        for text in message.split_inclusive('\n') {
            serde_json::from_str(text).map_or_else(|_| context.push_str(text), |line| sent.push(line));
        }
        let line = |place| {
            let (speaker, text) =
                sent.get(place).map_or((None, ""), |sent: &Sent| (sent.speaker.as_deref(), &sent.text));
            ours.get(&place).copied().unwrap_or(Line { owner: ELSEWHERE, speaker, text, ..any })
        };
        let lines: Vec<_> = (0..sent.len().max(last + 1)).map(line).collect();
        let found = Shown { lines: &lines, context: &context, ontology, speakers }.findings(&answer);
        findings.extend(found.map_err(|fault| anyhow::anyhow!("{fault}"))?);
    }
    findings.sort_by_key(|(index, _)| *index);
    Ok(findings.into_iter().filter_map(|(index, finding)| Some((all.get(index)?.line.owner, finding))).collect())
}
