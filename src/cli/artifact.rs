use std::path::PathBuf;

use serde_json::{Value, json};

use super::Context;
use crate::domain::Time;
use crate::ontology::Ontology;
use crate::ontology::artifact::{Artifact, Content, Decision, Summary};
use crate::pipeline::ledger::{Decided, Verdict};
use crate::sinks::Purpose;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the workspace's artifacts
    List,
    /// Draft an artifact for the graph from an ontology file, and print its id
    Draft { file: PathBuf },
    /// Lay an artifact over its graph's ontology
    Approve(DecisionArgs),
    /// Withdraw an artifact for good
    Deprecate(DecisionArgs),
}

#[derive(clap::Args)]
pub struct DecisionArgs {
    id: String,
    /// Who decides
    #[arg(long, default_value = "operator")]
    by: String,
    #[arg(long)]
    note: Option<String>,
}

pub async fn run(command: Command, context: &Context) -> anyhow::Result<()> {
    match command {
        Command::List => list(context).await,
        Command::Draft { file } => {
            let ontology = Ontology::load(&file)?;
            let name = format!("{}-{}", ontology.stamp().id, ontology.stamp().version);
            let content = Content { candidates: ontology.candidates(), ..Content::default() };
            let artifact = Artifact::draft(context.graph(), Some(&name), content);
            context.ledger(Purpose::Add).await?.keep_artifact(&artifact).await?;
            context.output().only(&row(&artifact.summary), || artifact.summary.id)
        }
        Command::Approve(args) => decide(Verdict::Approve, args, context).await,
        Command::Deprecate(args) => decide(Verdict::Deprecate, args, context).await,
    }
}

async fn list(context: &Context) -> anyhow::Result<()> {
    let artifacts = context.ledger(Purpose::Read).await?.artifacts(&context.graph().workspace).await?;
    let mut output = context.output();
    for summary in &artifacts {
        let Summary { id, graph, name, .. } = summary;
        output.either(&row(summary), || format!("{id}  {:10}  {graph}  {name}", summary.status().name()))?;
    }
    output.finish()
}

async fn decide(
    verdict: Verdict,
    DecisionArgs { id, by, note }: DecisionArgs,
    context: &Context,
) -> anyhow::Result<()> {
    let (ledger, decision) = (context.ledger(Purpose::Add).await?, Decision { at: Time::now(), by, note });
    let Decided { artifact, notes } = ledger.decide(&context.graph().workspace, &id, verdict, decision).await?;
    let (mut row, rebuilt) = (row(&artifact.summary), ledger.catch_up(&artifact.summary.graph).await?);
    (row["notes"], row["rebuilt"]) = (json!(notes), json!(rebuilt));
    let headline = format!("{id} is {}; {rebuilt} spaces rebuilt", artifact.summary.status().name());
    context.output().only(&row, || notes.iter().fold(headline, |text, note| format!("{text}\nnote: {note}")))
}

fn row(summary: &Summary) -> Value {
    let mut row = json!(summary);
    row["status"] = json!(summary.status());
    row
}
