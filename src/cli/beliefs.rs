use super::Context;
use crate::domain::Time;
use crate::service::{self, BeliefRow, BeliefsQuery};
use crate::sinks::Purpose;
use crate::text;

const SPACES_PER_READ: usize = 200;

#[derive(clap::Args)]
pub struct Args {
    /// Only this subject [default: every space of the graph]
    #[arg(long)]
    subject: Option<String>,
    /// Only the graph's shared space
    #[arg(long, conflicts_with = "subject")]
    shared: bool,
    /// What held at this time [default: now]
    #[arg(long, value_name = "TIME", value_parser = super::time)]
    as_of: Option<Time>,
    /// Every belief over all time
    #[arg(long, conflicts_with = "as_of")]
    history: bool,
    /// Use only the records that were stored by this time
    #[arg(long, value_name = "TIME", value_parser = super::time)]
    known_at: Option<Time>,
}

pub async fn run(args: Args, context: &Context) -> anyhow::Result<()> {
    let (ledger, graph, mut output) = (context.ledger(Purpose::Read).await?, context.graph(), context.output());
    let one = args.subject.is_some() || args.shared;
    let spaces = if one { vec![graph.space(args.subject.as_deref())] } else { ledger.spaces(&graph).await? };
    let at = (!args.history).then(|| args.as_of.unwrap_or_else(Time::now));
    let query = BeliefsQuery { at, known_at: args.known_at };
    let heading = ["SUBJECT", "ABOUT", "KEY", "VALUE", "FROM", "UNTIL", "RECORDS"].map(String::from);
    let mut table = if output.json { Vec::new() } else { vec![heading] };
    for spaces in spaces.chunks(SPACES_PER_READ) {
        for (space, beliefs) in spaces.iter().zip(service::beliefs(&ledger, spaces, query).await?) {
            for row in beliefs.into_iter().map(|belief| BeliefRow::new(space, belief)) {
                if output.json { output.json(&row)? } else { table.push(cells(&row)) }
            }
        }
        output.table(&std::mem::take(&mut table))?;
    }
    output.finish()
}

fn cells(row: &BeliefRow) -> [String; 7] {
    let value = row.value.as_str().map_or_else(|| row.value.to_string(), String::from);
    let (from, until) = (row.from.to_string(), row.until.map_or("-".into(), |until| until.to_string()));
    [
        row.subject.as_deref().unwrap_or("-"),
        row.about.as_deref().unwrap_or("-"),
        &row.key,
        &value,
        &from,
        &until,
        &row.records.join(","),
    ]
    .map(text::single_line)
}
