use super::backfill::{Backfill, Pass};
use super::{Context, cost};
use crate::consumers::stored::{self, Reason, Selection};
use crate::domain::{Hasher, Time};
use crate::sinks::Purpose;

#[derive(clap::Args)]
pub struct Args {
    /// Only this subject
    #[arg(long)]
    subject: Option<String>,
    /// Only records dated at or after this
    #[arg(long, value_name = "TIME", value_parser = typed_time)]
    since: Option<(String, Time)>,
    /// Only records dated before this
    #[arg(long, value_name = "TIME", value_parser = typed_time)]
    until: Option<(String, Time)>,
    /// Only for these reasons [default: all]
    #[arg(long, value_delimiter = ',')]
    reason: Vec<Reason>,
    #[command(flatten)]
    cost: cost::Args,
}

pub async fn run(args: Args, context: &Context) -> anyhow::Result<()> {
    let (mut backfill, ledger) = (Backfill::new(context, &args.cost)?, context.ledger(Purpose::Change).await?);
    let model = backfill.extractor.model_reader();
    if model.is_none() {
        eprintln!("No model is configured, so records that need one are left as they are.");
    }
    let job = Hasher::new("reextract").optional(args.subject.as_deref());
    let job =
        [&args.since, &args.until].iter().fold(job, |job, time| job.optional(time.as_ref().map(|(typed, _)| &**typed)));
    let job = args.reason.iter().fold(job, |job, reason| job.number(*reason as i64));
    let selection = Selection {
        graphs: context.graphs(&ledger).await?,
        subject: args.subject,
        times: args.since.map_or(Time::MIN, |(_, time)| time)..args.until.map_or(Time::MAX, |(_, time)| time),
        reasons: args.reason,
        model,
    };
    let source = async |pass: Pass| stored::read(&ledger, &selection, pass.intake, &pass.progress, &pass.cancel).await;
    backfill.run(context, ledger.clone(), None, job, &source).await
}

/// With the words for it, which stay the same from day to day when a relative date does not.
fn typed_time(text: &str) -> Result<(String, Time), String> {
    super::time(text).map(|time| (text.to_owned(), time))
}
