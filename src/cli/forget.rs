use clap::builder::NonEmptyStringValueParser;
use serde_json::json;

use super::Context;
use crate::service;
use crate::sinks::Purpose;

#[derive(clap::Args)]
pub struct Args {
    #[arg(long, required_unless_present = "shared", value_parser = NonEmptyStringValueParser::new())]
    subject: Option<String>,
    /// The graph's shared space instead of a subject's
    #[arg(long, conflicts_with = "subject")]
    shared: bool,
    /// Only the records with this id
    #[arg(long, value_name = "ID")]
    record: Option<String>,
}

pub async fn run(args: Args, context: &Context) -> anyhow::Result<()> {
    let (ledger, graph) = (context.ledger(Purpose::Change).await?, context.graph());
    let erased = service::forget(&ledger, &graph.space(args.subject.as_deref()), args.record.as_deref()).await?;
    if erased == 0 {
        eprintln!("Nothing was stored in this space of the graph {graph}. Records of it from before now are refused.");
    }
    context.output().only(&json!({"erased": erased}), || format!("{erased} erased"))
}
