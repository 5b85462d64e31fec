use std::sync::Arc;

use anyhow::ensure;
use serde_json::Value;

use super::Context;
use crate::domain::{Claim, StoredRecord};
use crate::pipeline::ledger::Header;
use crate::service::{GraphStatus, RecordStatus, Rejected};
use crate::sinks::Purpose;

#[derive(clap::Args)]
pub struct Args {
    /// Show the outcome and the claims of the records with this id
    #[arg(long, value_name = "ID")]
    record: Option<String>,
    /// Show every failed record, with its reason
    #[arg(long)]
    failed: bool,
    /// Only this subject
    #[arg(long)]
    subject: Option<String>,
}

pub async fn run(args: Args, context: &Context) -> anyhow::Result<()> {
    let (ledger, mut output) = (context.ledger(Purpose::Read).await?, context.output());
    if args.record.is_none() && !args.failed {
        let graphs = context.graphs(&ledger).await?;
        for graph in if graphs.is_empty() { vec![context.graph()] } else { graphs } {
            let status = GraphStatus::read(&ledger, graph, args.subject.as_deref()).await?;
            output.either(&status, || status.describe())?;
        }
        return output.finish();
    }
    let (mut found, mut spaces) = (false, Vec::new());
    let may_match = |header: &Header| !args.failed || header.readings.keys().any(|kind| kind.failed);
    for graph in context.graphs(&ledger).await? {
        match args.subject.as_deref() {
            None => spaces.extend(ledger.spaces_where(&graph, may_match).await?),
            subject => spaces.push(graph.space(subject)),
        }
    }
    for space in spaces {
        let mut pages = ledger.records(&space);
        while let Some(mut page) = pages.next().await? {
            page.retain(|stored| args.record.as_ref().is_none_or(|id| stored.record.id == *id));
            for stored in page.into_iter().filter(|stored| !args.failed || stored.reading.failure.is_some()) {
                let status = RecordStatus::new(Arc::new(stored), &*ledger.ontology(&space.graph()).await?);
                output.either(&status, || status.describe())?;
                found = true;
            }
        }
    }
    ensure!(found || args.record.is_none(), "no record with that id is stored; erased and unreadable ones never are");
    output.finish()
}

impl GraphStatus {
    fn describe(&self) -> String {
        let mut lines = vec![
            format!("graph     {}", self.graph),
            format!("ontology  {}", self.ontology),
            format!("subjects  {}", self.subjects),
            format!("records   {} stored, {} failed", self.stored, self.failed),
            format!(
                "readers   {}",
                self.readers.iter().map(|(reader, count)| format!("{count} {reader}")).collect::<Vec<_>>().join(", ")
            ),
            format!("claims    {}", self.claims.named().map(|(result, count)| format!("{count} {result}")).join(", ")),
        ];
        if self.pending > 0 {
            lines.push(format!(
                "pending   {} records wait for the model; `serve` or `reextract` reads them",
                self.pending
            ));
        }
        for (ontology, count) in &self.read_under {
            lines.push(format!("mismatch  {count} records were read under {ontology}; `reextract` reads them again"));
        }
        if self.stale_spaces > 0 {
            lines.push(format!(
                "mismatch  {} spaces follow an earlier ontology; `rebuild` mends that",
                self.stale_spaces
            ));
        }
        lines.join("\n")
    }
}

impl RecordStatus {
    fn describe(&self) -> String {
        let StoredRecord { record, reading, stored_at, .. } = &*self.stored;
        let json = |claim: &Claim| serde_json::to_value(claim).unwrap_or(Value::Null);
        let subject = record.space.subject.as_deref().unwrap_or("the shared space");
        let mut lines = vec![
            format!("record    {} of {subject} in {}, dated {}", record.id, record.space.graph(), record.time),
            format!("outcome   {} at {stored_at}, read by {} under {}", self.outcome, reading.reader, reading.ontology),
        ];
        lines.extend(reading.failure.iter().map(|reason| format!("reason    {reason}")));
        let accepted =
            reading.claims.iter().filter(|claim| self.rejected.iter().all(|rejected| rejected.claim != **claim));
        lines.extend(accepted.map(|claim| format!("claim     {}", json(claim))));
        lines.extend(
            self.rejected.iter().map(|Rejected { claim, reason }| format!("rejected  {}: {reason}", json(claim))),
        );
        lines.extend(reading.dropped.iter().map(|reason| format!("dropped   {reason}")));
        lines.join("\n")
    }
}
