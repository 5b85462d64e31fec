use serde_json::Value;

use super::Context;
use crate::domain::Op;
use crate::service::{self, About, Reason, Wanted};
use crate::sinks::Purpose;
use crate::text;

#[derive(clap::Args)]
pub struct Args {
    subject: String,
    /// In any spelling; the claims of its opposite are shown too
    key: String,
    /// Only claims about this entity
    #[arg(long, value_name = "NAME")]
    about: Option<String>,
}

pub async fn run(args: Args, context: &Context) -> anyhow::Result<()> {
    let (ledger, mut output) = (context.ledger(Purpose::Read).await?, context.output());
    let space = context.graph().space(Some(&args.subject));
    let about = args.about.as_deref().map_or(About::Anyone, About::Named);
    let wanted = Wanted { key: &args.key, about, value: None, limit: usize::MAX };
    let reasons = service::why(&ledger, &space, wanted, |whole| whole).await?;
    if reasons.claims.is_empty() {
        eprintln!("No record of this subject has a claim under `{}`.", reasons.key);
    }
    for reason in &reasons.claims {
        output.either(reason, || describe(reason))?;
    }
    output.finish()
}

fn describe(row: &Reason) -> String {
    let about = row.about.as_ref().map(|about| format!("{about}.")).unwrap_or_default();
    let value = row.value.as_ref().map_or("every value".into(), Value::to_string);
    let held = match (row.op, row.from, row.until) {
        (Op::End, ..) => "ends".into(),
        (Op::Retract, ..) => "is retracted".into(),
        (_, None, _) => "never believed".into(),
        (_, Some(from), None) => format!("believed from {from}"),
        (_, Some(from), Some(until)) => format!("believed from {from} until {until}"),
    };
    let words = text::shorten(&text::single_line(row.text.as_deref().unwrap_or_default()), 300);
    let by = row.decided_by.as_ref().map(|record| format!(" (record {record})")).unwrap_or_default();
    let mark = if row.current { '*' } else { '-' };
    format!(
        "{mark} {about}{} {value}: {held}\n    record {} at {}: {words}\n    {}{by}",
        row.key, row.record, row.said, row.rule
    )
}
