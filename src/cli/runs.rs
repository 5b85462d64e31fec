use anyhow::Context as _;

use super::Context;
use crate::answer::Runs;
use crate::pipeline::ledger::KEPT_RUNS;
use crate::sinks::Purpose;

#[derive(clap::Args)]
pub struct Args {
    /// Only this run
    #[arg(value_name = "RUN_ID")]
    id: Option<String>,
    /// The most runs to print, the latest first
    #[arg(long, default_value_t = KEPT_RUNS)]
    limit: usize,
}

pub async fn run(args: Args, context: &Context) -> anyhow::Result<()> {
    let (registry, mut output) = (Runs::new(context.ledger(Purpose::Read).await?), context.output());
    let workspace = context.graph().workspace;
    let runs = match &args.id {
        Some(id) => vec![registry.get(&workspace, id).await?.context("this workspace has no run with that id")?],
        None => registry.latest(&workspace, args.limit).await?,
    };
    runs.iter().try_for_each(|run| output.json(run))?;
    output.finish()
}
