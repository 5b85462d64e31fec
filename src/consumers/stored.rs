//! The store itself as a source: the records whose reading should be replaced.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use tokio_util::sync::CancellationToken;

use super::files::Progress;
use crate::domain::{Graph, Outcome, Reader, Space, Stamp, StoredRecord, Time};
use crate::pipeline::ledger::{Ledger, ReadingKind};
use crate::pipeline::{Intake, Listener, Submission, Work};

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Reason {
    Failed,
    /// Read by the rules, for want of a model
    Rules,
    /// Read by another model
    Model,
    /// Read under another ontology
    Ontology,
    /// Taken by `serve`, and not read yet
    Pending,
}

pub struct Selection {
    pub graphs: Vec<Graph>,
    pub subject: Option<String>,
    pub times: Range<Time>,
    /// With none, any.
    pub reasons: Vec<Reason>,
    /// The model that would read them now.
    pub model: Option<Reader>,
}

impl Selection {
    fn wants(&self, kind: &ReadingKind, governing: &Stamp) -> bool {
        let by_a_model = matches!(kind.reader, Reader::Model(_));
        let needs_model = by_a_model || kind.reader == Reader::Pending;
        let reasons = [
            (Reason::Failed, kind.failed),
            (Reason::Rules, kind.reader == Reader::Rules && self.model.is_some()),
            (Reason::Model, by_a_model && self.model.as_ref() != Some(&kind.reader)),
            (Reason::Ontology, kind.is_of_another_ontology(governing)),
            (Reason::Pending, kind.is_pending()),
        ];
        // Rules never stand in for a model.
        (self.model.is_some() || !needs_model)
            && reasons
                .iter()
                .any(|(reason, holds)| *holds && (self.reasons.is_empty() || self.reasons.contains(reason)))
    }

    async fn spaces(&self, ledger: &Ledger, graph: &Graph, governing: &Stamp) -> anyhow::Result<Vec<Space>> {
        if let Some(subject) = &self.subject {
            return Ok(vec![graph.space(Some(subject))]);
        }
        let (mut pages, mut spaces) = (ledger.headers(graph), Vec::new());
        while let Some(mut headers) = pages.next().await? {
            headers.retain(|header| header.readings.keys().any(|kind| self.wants(kind, governing)));
            spaces.extend(headers.into_iter().map(|header| header.space));
        }
        Ok(spaces)
    }
}

/// Submits the selected records, and does not wait for their outcomes.
pub async fn read(
    ledger: &Ledger,
    selection: &Selection,
    intake: Intake,
    progress: &Arc<Progress>,
    cancel: &CancellationToken,
) -> anyhow::Result<()> {
    let work = async {
        for graph in &selection.graphs {
            let ontology = ledger.ontology(graph).await?;
            for space in selection.spaces(ledger, graph, ontology.stamp()).await? {
                let mut pages = ledger.records(&space);
                while let Some(mut page) = pages.next().await? {
                    page.retain(|stored| selection.wants(&ReadingKind::of(stored), ontology.stamp()));
                    page.retain(|stored| selection.times.contains(&stored.record.time.time));
                    page.sort_by_key(|stored| (stored.record.time.time, stored.record.seq));
                    submit(page, &intake, progress, cancel).await?;
                }
            }
        }
        Ok(())
    };
    let result = cancel.run_until_cancelled(work).await.unwrap_or(Ok(()));
    intake.submit(Vec::new(), false)?;
    result
}

async fn submit(
    records: Vec<StoredRecord>,
    intake: &Intake,
    progress: &Arc<Progress>,
    cancel: &CancellationToken,
) -> anyhow::Result<()> {
    let mut submissions = Vec::new();
    for stored in records {
        let room = intake.room_or_submit(stored.record.content.shown().len(), 1, &mut submissions).await?;
        progress.submitted.fetch_add(1, Relaxed);
        let listener =
            Arc::new(Reread { id: stored.record.id.clone(), progress: progress.clone(), cancel: cancel.clone() });
        submissions.push(Submission { work: Work::Reread(stored), listener, place: 0, room });
    }
    Ok(intake.submit(submissions, true)?)
}

struct Reread {
    id: String,
    progress: Arc<Progress>,
    cancel: CancellationToken,
}

impl Listener for Reread {
    fn settled(&self, _: i64, outcome: &Outcome) {
        self.progress.count(outcome);
        if let Outcome::Failed(reason) = outcome {
            self.progress.note(format_args!("record {}", self.id), reason);
        }
    }

    fn withdrawn(&self) -> bool {
        self.cancel.is_cancelled()
    }
}
