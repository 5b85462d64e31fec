//! The command line: a file per command. Results go to standard output, all else to standard error.

mod artifact;
mod ask;
mod backfill;
mod batched;
mod beliefs;
mod bundle;
mod context;
mod cost;
mod dead_letters;
mod doctor;
mod eval;
mod export;
mod forget;
mod ingest;
mod logging;
mod ontology;
mod output;
mod passport;
mod publish;
mod rebuild;
mod recall;
mod reextract;
mod render;
mod runs;
mod serve;
mod status;
mod why;
mod worker;

use std::process::ExitCode;

use clap::{Parser, Subcommand};
use context::{Context, GlobalArgs};
use tokio_util::sync::CancellationToken;

use crate::service::parse_time as time;

/// Turns raw records into what an agent should believe about each subject.
///
/// Settings come from beliefd.toml, then from BELIEFD_SECTION__KEY variables, then from flags.
#[derive(Parser)]
#[command(name = "beliefd", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    global: GlobalArgs,
}

#[derive(Subcommand)]
enum Command {
    /// Backfill from files, folders or standard input
    Ingest(ingest::Args),
    /// Consume Kafka topics
    Worker(worker::Args),
    /// Serve the HTTP API and MCP
    Serve(serve::Args),
    /// Check the settings, Kafka, the store, the ontology and the model, and say how to mend each
    Doctor(doctor::Args),
    /// List the Kafka messages that could not be read, or read them again
    DeadLetters(dead_letters::Args),
    /// Print a subject's briefing, or with --json its passport
    Passport(passport::Args),
    /// Find the records, beliefs and events that bear on a query
    Recall(recall::Args),
    /// Answer a question from the beliefs, with the records behind the answer
    Ask(ask::Args),
    /// Print the workspace's latest questions and answers as JSON Lines
    Runs(runs::Args),
    /// Print the briefing of a passport file
    Render(render::Args),
    /// List what is believed
    Beliefs(beliefs::Args),
    /// Show the records behind a key, and the rule that decided each
    Why(why::Args),
    /// Count what the store holds, or show what came of one record
    Status(status::Args),
    /// Erase a subject, or one of its records, for good
    Forget(forget::Args),
    /// Write the ontology and every record as JSON Lines that `ingest` restores
    Export,
    /// Derive beliefs and passports again from the stored claims, with no model
    Rebuild,
    /// Read again the records that failed, or that rules, another model or another ontology read
    Reextract(reextract::Args),
    /// Score the configured model, or the rules, against expected beliefs
    Eval(eval::Args),
    /// Apply, check, export, compare and merge ontologies
    #[command(subcommand)]
    Ontology(ontology::Command),
    /// Draft, approve and deprecate versions of a graph's ontology
    #[command(subcommand)]
    Artifact(artifact::Command),
    /// Write the deployment as SEOCHO's runtime bundle
    #[command(subcommand)]
    Bundle(bundle::Command),
}

pub fn main() -> ExitCode {
    match run(Cli::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if error.is::<output::Closed>() => ExitCode::SUCCESS,
        Err(error) => {
            // A worker's standard error is a log, and stays one to its last line.
            if logging::is_json() {
                tracing::error!("{error:#}");
            } else {
                eprintln!("error: {error:#}");
            }
            ExitCode::FAILURE
        }
    }
}

fn run(Cli { command, global }: Cli) -> anyhow::Result<()> {
    let json = global.json;
    let context = match Context::new(global) {
        Err(error) if matches!(command, Command::Doctor(_)) => return doctor::report_bad_settings(&error, json),
        context => context?,
    };
    logging::start(&context.settings.log, matches!(command, Command::Worker(_) | Command::Serve(_)))?;
    context.designs.warnings.iter().for_each(|warning| tracing::warn!("{warning}"));
    // Commits compute for a while without yielding, so the model's calls need threads beside them.
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(4).enable_all().build()?;
    let result = runtime.block_on(async {
        match command {
            Command::Ingest(args) => ingest::run(args, &context).await,
            Command::Worker(args) => worker::run(args, &context).await,
            Command::Serve(args) => serve::run(args, &context).await,
            Command::Doctor(args) => doctor::run(args, &context).await,
            Command::DeadLetters(args) => dead_letters::run(args, &context).await,
            Command::Passport(args) => passport::run(args, &context).await,
            Command::Recall(args) => recall::run(args, &context).await,
            Command::Ask(args) => ask::run(args, &context).await,
            Command::Runs(args) => runs::run(args, &context).await,
            Command::Render(args) => render::run(args),
            Command::Beliefs(args) => beliefs::run(args, &context).await,
            Command::Why(args) => why::run(args, &context).await,
            Command::Status(args) => status::run(args, &context).await,
            Command::Forget(args) => forget::run(args, &context).await,
            Command::Export => export::run(&context).await,
            Command::Rebuild => rebuild::run(&context).await,
            Command::Reextract(args) => reextract::run(args, &context).await,
            Command::Eval(args) => eval::run(args, &context).await,
            Command::Ontology(command) => ontology::run(command, &context).await,
            Command::Artifact(command) => artifact::run(command, &context).await,
            Command::Bundle(command) => bundle::run(command, &context).await,
        }
    });
    // A thread may still wait on standard input or on a dead server.
    runtime.shutdown_timeout(std::time::Duration::from_secs(1));
    result
}

fn cancelled_on_interruption() -> std::io::Result<CancellationToken> {
    let (interruption, token) = (interruption()?, CancellationToken::new());
    let signalled = token.clone();
    tokio::spawn(async move { (interruption.await, signalled.cancel()) });
    Ok(token)
}

/// Resolves at Ctrl-C or SIGTERM, which from this call on no longer end the process.
fn interruption() -> std::io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};
    let (mut interrupt, mut terminate) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}
