use std::sync::Arc;
use std::time::Duration;

use clap::builder::NonEmptyStringValueParser;

use super::Context;
use crate::answer::{Answerer, Mode, Override, Request};
use crate::config::AnswerStyle;
use crate::domain::Time;
use crate::extract::Extractor;
use crate::pipeline::budget;
use crate::recall::Filter;
use crate::sinks::Purpose;

/// How long the run waits for a store that another process is writing to.
const RECORDING_WAIT: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
pub struct Args {
    question: String,
    /// Who "I" is. Their memory is read beside the graph's shared space [default: the shared space alone]
    #[arg(long, value_parser = NonEmptyStringValueParser::new())]
    subject: Option<String>,
    #[arg(long, value_enum, default_value_t)]
    mode: Mode,
    /// [default: evidence]
    #[arg(long)]
    style: Option<AnswerStyle>,
    /// What "now" means [default: now]
    #[arg(long, value_name = "TIME", value_parser = super::time)]
    as_of: Option<Time>,
    /// Attempts after the first, up to 5: a relaxed plan, and then the model's [default: 0]
    #[arg(long, value_name = "N")]
    repair_budget: Option<usize>,
    /// The most model calls of react [default: 6]
    #[arg(long, value_name = "N")]
    max_steps: Option<usize>,
    /// The most look-ups of react [default: 5]
    #[arg(long, value_name = "N")]
    tool_budget: Option<usize>,
    /// Which entity some words of the question mean; may be repeated
    #[arg(long, value_name = "WORDS=NAME", value_parser = entity)]
    entity: Vec<Override>,
    /// Another graph to ask beside --graph; may be repeated
    #[arg(long, value_name = "GRAPH", value_parser = NonEmptyStringValueParser::new())]
    also_graph: Vec<String>,
    /// Only what was said in this session
    #[arg(long)]
    session: Option<String>,
}

fn entity(text: &str) -> Result<Override, &'static str> {
    let (phrase, name) = text.split_once('=').ok_or("write it like \"Sam=Sam Okafor\"")?;
    Ok(Override { phrase: phrase.to_owned(), name: name.to_owned(), label: None, graph: None })
}

pub async fn run(args: Args, context: &Context) -> anyhow::Result<()> {
    let (settings, graph) = (&context.settings, context.graph());
    let usual = Request::new(graph.space(args.subject.as_deref()), &args.question).with_settings(&settings.agent);
    let request = Request {
        graphs: usual.graphs.iter().cloned().chain(args.also_graph.into_iter().map(Arc::from)).collect(),
        mode: args.mode,
        style: args.style.or(settings.agent.answer_style).unwrap_or(AnswerStyle::Evidence),
        as_of: args.as_of,
        repair_budget: args.repair_budget.unwrap_or(usual.repair_budget),
        max_steps: args.max_steps.unwrap_or(usual.max_steps),
        tool_budget: args.tool_budget.unwrap_or(usual.tool_budget),
        overrides: args.entity,
        filter: Filter { session: args.session.map(Some), ..Filter::default() },
        ..usual
    };
    let (ledger, health) = (context.ledger(Purpose::Answer).await?, Arc::default());
    let extractor = Arc::new(Extractor::new(settings, Arc::clone(&health))?);
    budget::share(&extractor, &ledger, &health);
    let answerer = Answerer::new(Arc::new(context.recall(ledger)?.patient()), extractor.clone());
    let answer = answerer.ask_unrecorded(&request).await?;
    let printed = context.output().only(&answer, || &answer.response);

    if answer.ontology_context_mismatch.mismatch {
        eprintln!("Note: {}.", answer.ontology_context_mismatch.warning);
    }
    // A store that holds nothing may be a mistyped one, and is left as it is.
    if answer.ontology_context_mismatch.databases.iter().any(|graph| graph.scoped_nodes > 0) {
        let runs = answerer.runs().clone();
        runs.record(&request, &answer);
        if tokio::time::timeout(RECORDING_WAIT, tokio::spawn(async move { runs.flush().await })).await.is_err() {
            eprintln!("The store is busy, so this run may not be recorded.");
        }
    } else if request.subject.is_none() {
        eprintln!("The shared space of {graph} holds nothing. --subject reads someone's memory.");
    } else {
        eprintln!("Nothing is stored of this subject in the graph {graph}.");
    }
    extractor.give_back().await;
    printed
}
