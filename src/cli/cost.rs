//! The flags that control what a backfill costs, and how that is reported.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::ensure;
use serde::Serialize;
use tokio::sync::mpsc::Receiver;

use super::Context;
use super::backfill::{Backfill, RESUME};
use crate::config::Settings;
use crate::domain::{Digest, Hasher, JsonMap, Outcome};
use crate::extract::{Estimate, Manner, Order, Tray};
use crate::llm::Spending;

#[derive(Default, clap::Args)]
#[group(id = "cost")]
pub struct Args {
    /// Count the records, calls and tokens; call no model and change nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Stop before the model's input and output pass this many tokens
    #[arg(long, value_name = "N", conflicts_with = "batch_api")]
    pub max_tokens: Option<u64>,
    /// Use the provider's Batch API: half the price, and a wait of up to a day
    #[arg(long)]
    pub batch_api: bool,
}

impl Args {
    pub fn manner(&self, settings: &Settings) -> anyhow::Result<(Manner, Option<Receiver<Order>>)> {
        if self.dry_run {
            return Ok((Manner::DryRun { estimate: Arc::default(), batched: self.batch_api }, None));
        }
        if !self.batch_api {
            return Ok((Manner::Backfill, None));
        }
        ensure!(
            settings.llm.daily_token_budget.is_none(),
            "--batch-api cannot keep to llm.daily_token_budget, since the provider decides when a batch is paid for; \
             see the cost with --dry-run, and run it without that setting"
        );
        Tray::new().map(|(tray, orders)| (Manner::Batched(Arc::new(tray)), Some(orders)))
    }

    /// Adds the inputs to what identifies a job, from whichever folder and in whichever order they are named.
    pub fn with_inputs(&self, job: Hasher, inputs: &[PathBuf]) -> anyhow::Result<Hasher> {
        let mut paths = Vec::new();
        for input in inputs.iter().filter(|_| self.batch_api && !self.dry_run) {
            let is_stream = input.as_os_str() == "-"
                || input.starts_with("/dev/fd")
                || input.starts_with("/dev/stdin")
                || input.metadata().is_ok_and(|found| !found.is_file() && !found.is_dir());
            ensure!(!is_stream, "--batch-api reads its input twice, so it takes no pipe; save it to a file first");
            paths.push(input.canonicalize().unwrap_or_else(|_| input.clone()));
        }
        paths.sort();
        Ok(paths.iter().fold(job, |hasher, path| hasher.text(&path.to_string_lossy())))
    }
}

/// A command's work on one graph with one model.
pub fn job(command: Hasher, context: &Context) -> Digest {
    command.digest(context.graph().id()).optional(context.settings.llm.model.as_deref()).finish()
}

#[derive(Serialize)]
pub struct Report {
    #[serde(flatten)]
    pub counts: JsonMap,
    #[serde(flatten)]
    pub spending: Option<Spending>,
}

pub fn describe(spending: Spending) -> String {
    let Spending { calls, input_tokens, output_tokens } = spending;
    format!("{calls} calls and {} tokens ({input_tokens} input, {output_tokens} output)", spending.tokens())
}

pub fn stopped_at_cap(spending: Option<Spending>) -> String {
    match spending {
        Some(_) => format!("stopped at --max-tokens with records left to read; {RESUME}"),
        None => "--max-tokens is too small for the next record; run the command again with a larger cap".to_owned(),
    }
}

pub fn report_estimate(context: &Context, backfill: &Backfill, estimate: Estimate) -> anyhow::Result<()> {
    let count = |outcome| backfill.count(&outcome);
    let (to_store, records) = (count(Outcome::Stored), backfill.settled());
    let parts = [
        ("for_model", "for the model", estimate.records),
        ("need_no_model", "need no model", to_store.saturating_sub(estimate.records)),
        ("already_stored", "already stored or repeated", count(Outcome::Duplicate)),
        ("erased", "erased", count(Outcome::Erased)),
        ("skipped", "skipped", count(Outcome::Skipped)),
        ("failed", "failed", count(Outcome::Failed(String::new()))),
        ("unreadable", "unreadable", count(Outcome::Unreadable)),
    ];
    let counts = [("records", records)].into_iter().chain(parts.map(|(name, _, count)| (name, count)));
    let counts = counts.map(|(name, count)| (name.to_owned(), count.into())).collect();
    let parts = parts.map(|(_, words, count)| format!("{count} {words}")).join(", ");
    let text = || format!("dry run: {records} records: {parts}\nestimated {}", describe(estimate.spending));
    context.output().only(&Report { counts, spending: Some(estimate.spending) }, text)
}
