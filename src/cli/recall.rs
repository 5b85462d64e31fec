use clap::builder::{NonEmptyStringValueParser, RangedU64ValueParser};

use super::Context;
use crate::domain::Time;
use crate::recall::{Filter, MOST_MEMORIES, Query};
use crate::sinks::Purpose;
use crate::text;

#[derive(clap::Args)]
pub struct Args {
    query: String,
    /// Whose memory to read, beside the graph's shared space [default: the shared space alone]
    #[arg(long, value_parser = NonEmptyStringValueParser::new())]
    subject: Option<String>,
    /// The most memories to print
    #[arg(long, default_value_t = Query::DEFAULT_LIMIT)]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(1..=MOST_MEMORIES as u64))]
    limit: usize,
    /// Only what had been said, and was believed, at this time [default: now]
    #[arg(long, value_name = "TIME", value_parser = super::time)]
    as_of: Option<Time>,
    /// Only what was said in this session
    #[arg(long)]
    session: Option<String>,
}

pub async fn run(args: Args, context: &Context) -> anyhow::Result<()> {
    let (recall, mut output) = (context.recall(context.ledger(Purpose::Read).await?)?.patient(), context.output());
    let (graph, filter) = (context.graph(), Filter { session: args.session.map(Some), ..Filter::default() });
    let space = graph.space(args.subject.as_deref());
    let query = Query { limit: args.limit, as_of: args.as_of, filter, ..Query::new(space, &args.query) };
    let memories = recall.search(&query).await?;
    if memories.is_empty() {
        match (&args.subject, recall.ledger().header(&query.space).await?) {
            (None, _) => eprintln!("Nothing in the shared space of {graph} matches. --subject reads someone's memory."),
            (Some(_), None) => eprintln!("Nothing is stored of this subject in the graph {graph}."),
            (Some(_), Some(_)) => eprintln!("Nothing matches."),
        }
    }
    for memory in &memories {
        let line = || format!("{:.2}  {}  ({})", memory.score, memory.line(), memory.records.join(", "));
        output.either(memory, || text::single_line(&line()))?;
    }
    output.finish()
}
