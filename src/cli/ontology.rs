use std::path::PathBuf;

use anyhow::ensure;
use serde_json::json;

use super::Context;
use super::output::Output;
use crate::ontology::{self, Format, Ontology, Strategy};
use crate::sinks::{self, Purpose};

#[derive(clap::Subcommand)]
pub enum Command {
    /// Make a file the graph's ontology, and resolve the stored claims under it
    Apply { file: PathBuf },
    /// List a file's errors and warnings
    Check { file: PathBuf },
    /// Write a file, or the graph's ontology, in a format
    Export {
        file: Option<PathBuf>,
        #[arg(long, default_value = "yaml")]
        format: Format,
    },
    /// List what changed between two files, and the version bump that it calls for
    Diff { left: PathBuf, right: PathBuf },
    /// Write one ontology of two
    Merge {
        left: PathBuf,
        right: PathBuf,
        #[arg(long, default_value = "union")]
        strategy: Strategy,
        #[arg(long, default_value = "yaml")]
        format: Format,
    },
}

pub async fn run(command: Command, context: &Context) -> anyhow::Result<()> {
    let write = |ontology: &Ontology, format| Output::new(false).only(&(), || ontology::export(ontology, format));
    match command {
        Command::Apply { file } => {
            let (ontology, graph) = (context.load_ontology(Some(&file))?, context.graph());
            let rebuilt =
                context.unchecked_ledger(context.store(Purpose::Add).await?, ontology.clone()).apply(&graph).await?;
            let stamp = ontology.stamp();
            let text = || format!("{} {} governs {graph}; {rebuilt} spaces rebuilt", stamp.id, stamp.version);
            context.output().only(&json!({"ontology": stamp, "rebuilt": rebuilt}), text)
        }
        Command::Check { file } => {
            let report = ontology::check(&file)?;
            context.output().only(&report, || &report)?;
            ensure!(report.ok, "{} has errors", file.display());
            Ok(())
        }
        Command::Export { file: Some(file), format } => write(&*context.load_ontology(Some(&file))?, format),
        Command::Export { file: None, format } => {
            let has_store = context.settings.store.url.is_some() || std::fs::exists(sinks::DEFAULT_URL)?;
            let ontology = match has_store && context.settings.ontology.file.is_none() {
                true => context.ledger(Purpose::Read).await?.ontology(&context.graph()).await?,
                false => context.proposed_ontology()?,
            };
            write(&ontology, format)
        }
        Command::Diff { left, right } => {
            let diff = ontology::diff(&Ontology::load(&left)?, &Ontology::load(&right)?);
            context.output().only(&diff, || &diff)
        }
        Command::Merge { left, right, strategy, format } => {
            write(&ontology::merge(&Ontology::load(&left)?, &Ontology::load(&right)?, strategy)?, format)
        }
    }
}
