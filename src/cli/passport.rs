use super::Context;
use super::render::Budget;
use crate::domain::Time;
use crate::recall::{briefing, empty_passport};
use crate::sinks::Purpose;

#[derive(clap::Args)]
pub struct Args {
    subject: String,
    /// What held at this time [default: now]
    #[arg(long, value_name = "TIME", value_parser = super::time)]
    as_of: Option<Time>,
    /// Use only the records that were stored by this time
    #[arg(long, value_name = "TIME", value_parser = super::time)]
    known_at: Option<Time>,
    /// Spend the budget first on what is relevant to this
    #[arg(long, conflicts_with_all = ["known_at", "json"])]
    query: Option<String>,
    #[command(flatten)]
    budget: Budget,
}

pub async fn run(args: Args, context: &Context) -> anyhow::Result<()> {
    let (ledger, graph) = (context.ledger(Purpose::Read).await?, context.graph());
    let (space, budget) = (graph.space(Some(&args.subject)), args.budget.characters);
    let found = ledger.passport(&space, args.as_of.unwrap_or_else(Time::now), args.known_at).await?;
    let passport = found.unwrap_or_else(|| {
        eprintln!("Nothing is stored of this subject in the graph {graph}.");
        empty_passport(&space)
    });
    let text = match args.query.as_deref() {
        None => briefing(&passport, budget),
        query => context.recall(ledger)?.patient().briefing(&space, query, budget, args.as_of).await?,
    };
    context.output().only(&passport, || text)
}
