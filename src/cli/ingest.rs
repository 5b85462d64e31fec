use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context as _, ensure};
use clap::builder::NonEmptyStringValueParser;
use serde_json::json;
use tokio::runtime::Handle;

use super::backfill::{Backfill, Pass};
use super::{Context, cost, export};
use crate::coerce::Fallback;
use crate::consumers::files;
use crate::domain::{Digest, Hasher, Outcome};
use crate::sinks::Purpose;

#[derive(clap::Args)]
pub struct Args {
    /// Files, folders, or - for standard input
    #[arg(value_name = "FILE", required_unless_present = "undo")]
    inputs: Vec<PathBuf>,
    /// The subject of records that name none
    #[arg(long, value_parser = NonEmptyStringValueParser::new())]
    subject: Option<String>,
    /// Put records that name no subject in the graph's shared space
    #[arg(long, conflicts_with = "subject")]
    shared: bool,
    /// Where unreadable records are appended
    #[arg(long, value_name = "FILE", default_value = "beliefd.rejects.jsonl")]
    rejects: PathBuf,
    /// Publish the records for workers to store [default: the one topic of kafka.topics]
    #[arg(long, value_name = "TOPIC", conflicts_with_all = ["undo", "cost"])]
    to_kafka: Option<Option<String>>,
    /// Take out again what an earlier run stored
    #[arg(long, value_name = "RUN", conflicts_with_all = ["inputs", "subject", "shared", "cost"])]
    undo: Option<String>,
    #[command(flatten)]
    cost: cost::Args,
}

pub async fn run(args: Args, context: &Context) -> anyhow::Result<()> {
    if let Some(run) = &args.undo {
        return undo(run, context).await;
    }
    let unnamed = if args.shared { Fallback::Shared } else { Fallback::None };
    let job = Hasher::new("ingest").optional(args.subject.as_deref()).number(args.shared.into());
    let fallback = args.subject.map_or(unnamed, Fallback::Subject);
    if let Some(topic) = args.to_kafka {
        return super::publish::run(topic, args.inputs, fallback, args.rejects, context).await;
    }
    let (mut backfill, job) = (Backfill::new(context, &args.cost)?, args.cost.with_inputs(job, &args.inputs)?);
    let ledger = context.ledger(if args.cost.dry_run { Purpose::Foresee } else { Purpose::Add }).await?;
    if !context.settings.llm.is_chosen() {
        eprintln!(
            "No model is configured, so only the ontology's rules read text. `reextract` can read it again later."
        );
    }
    let dry_run = args.cost.dry_run;
    let source = |Pass { intake, progress, cancel, is_first }| {
        let (runtime, restoring, inputs) = (Handle::current(), ledger.clone(), args.inputs.clone());
        let options = files::Options {
            settings: context.settings.input.clone(),
            graph: context.graph(),
            fallback: fallback.clone(),
            rejects: args.rejects.clone(),
            keeps_rejects: is_first && !dry_run,
            cancel,
            progress,
            on_archive: Box::new(move |line| runtime.block_on(export::restore(line, (!dry_run).then_some(&restoring)))),
        };
        async { tokio::task::spawn_blocking(move || files::read(&inputs, options, intake, Handle::current())).await? }
    };
    let run = Arc::from(&Digest::random().to_string()[..12]);
    let result = backfill.run(context, ledger.clone(), Some(run), job, source).await;
    match backfill.count(&Outcome::Unreadable) {
        1.. if !dry_run => result.with_context(|| format!("unreadable records are kept in {}", args.rejects.display())),
        _ => result,
    }
}

async fn undo(run: &str, context: &Context) -> anyhow::Result<()> {
    let ledger = context.ledger(Purpose::Change).await?;
    let removed = ledger.undo(&context.graphs(&ledger).await?, run).await?;
    ensure!(removed > 0, "the store has no record that run {run} stored");
    context.output().only(&json!({"run": run, "removed": removed}), || format!("run {run}: {removed} removed"))
}
