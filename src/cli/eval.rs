//! Scores the configured model, or the rules, by running cases through the pipeline into a store of their own.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

use anyhow::Context as _;
use parking_lot::Mutex;
use serde::Serialize;
use tokio_util::sync::CancellationToken;

use super::backfill::{Backfill, Pass};
use super::{Context, cost};
use crate::config::StoreSettings;
use crate::consumers::files::Progress;
use crate::domain::{Outcome, Reader, Time};
use crate::eval::{self, Case, Statement, Tally, Verdict};
use crate::llm::Spending;
use crate::pipeline::ledger::Ledger;
use crate::pipeline::{Listener, Submission, Work};
use crate::sinks::{self, Purpose};

#[derive(clap::Args)]
pub struct Args {
    /// JSON Lines, each a case with `id`, `records` and `expect`
    file: PathBuf,
    /// Send each record once the one before it is stored, as in live traffic, and not in packs
    #[arg(long)]
    one_by_one: bool,
}

/// For each case, why records of it failed.
type Failures = Arc<Mutex<Vec<Vec<String>>>>;

#[derive(Serialize)]
struct CaseRow<'a> {
    case: &'a str,
    #[serde(flatten)]
    verdict: Verdict,
    failed: Vec<String>,
}

#[derive(Serialize)]
struct Summary {
    reader: Reader,
    #[serde(flatten)]
    tally: Tally,
    precision: Option<f64>,
    recall: Option<f64>,
    records: usize,
    failed: usize,
    #[serde(flatten)]
    spending: Spending,
    seconds: f64,
}

pub async fn run(args: Args, context: &Context) -> anyhow::Result<()> {
    let cases = eval::load(&args.file, &context.settings.input)?;
    let mut backfill = Backfill::new(context, &cost::Args { dry_run: false, max_tokens: None, batch_api: false })?;
    let folder = tempfile::tempdir().context("cannot make a folder for the temporary store")?;
    let url = Some(folder.path().join("eval.db").display().to_string());
    let store = sinks::open(&StoreSettings { url, ..StoreSettings::default() }, Purpose::Add).await?;
    let ledger = Arc::new(Ledger::new(store, context.proposed_ontology()?));

    let (started, failures) = (Instant::now(), Arc::new(Mutex::new(vec![Vec::new(); cases.len()])));
    let longest = cases.iter().map(|case| case.records.len()).max().unwrap_or(0);
    let step = if args.one_by_one { 1 } else { longest.max(1) };
    for first in (0..longest).step_by(step) {
        let source = |pass| submit(pass, &cases, first, step, &failures);
        backfill.pass(ledger.clone(), None, source).await.context("nothing was scored")?;
    }
    let seconds = started.elapsed().as_secs_f64();

    let (mut output, mut tally, mut failed) = (context.output(), Tally::default(), 0);
    let failures = std::mem::take(&mut *failures.lock());
    for (case, reasons) in cases.iter().zip(failures) {
        let verdict = Verdict::new(&case.expect, believed(case, &ledger).await?, ledger.proposed());
        tally.add(&verdict);
        failed += reasons.len();
        let row = CaseRow { case: &case.id, verdict, failed: reasons };
        if output.json { output.json(&row)? } else { row.misses().try_for_each(|miss| output.text(miss))? }
    }
    let summary = Summary {
        reader: backfill.extractor.model_reader().unwrap_or(Reader::Rules),
        precision: tally.precision(),
        recall: tally.recall(),
        tally,
        records: cases.iter().map(|case| case.records.len()).sum(),
        failed,
        spending: backfill.extractor.client().map(|client| client.meter.spending()).unwrap_or_default(),
        seconds,
    };
    if output.json {
        output.json(&summary)?
    } else {
        output.table(&summary.rows())?
    }
    output.finish()
}

/// Hands over up to `count` records of each case, from its `first` on.
async fn submit(pass: Pass, cases: &[Case], first: usize, count: usize, failures: &Failures) -> anyhow::Result<()> {
    let Pass { intake, progress, cancel, .. } = pass;
    let listener = Arc::new(Outcomes { progress, cancel, failures: failures.clone() });
    let mut submissions = Vec::new();
    for (place, case) in (0..).zip(cases) {
        for (record, claims) in case.records.iter().skip(first).take(count) {
            let room = intake.room_or_submit(record.content.shown().len(), 1, &mut submissions).await?;
            listener.progress.submitted.fetch_add(1, Relaxed);
            let work = Work::New(record.clone(), claims.clone());
            submissions.push(Submission { work, listener: listener.clone(), place, room });
        }
    }
    Ok(intake.submit(submissions, false)?)
}

/// A submission's place is its case's.
struct Outcomes {
    progress: Arc<Progress>,
    cancel: CancellationToken,
    failures: Failures,
}

impl Listener for Outcomes {
    fn settled(&self, place: i64, outcome: &Outcome) {
        self.progress.count(outcome);
        if let Outcome::Failed(reason) = outcome {
            self.failures.lock()[place as usize].push(reason.clone());
        }
    }

    fn withdrawn(&self) -> bool {
        self.cancel.is_cancelled()
    }
}

async fn believed(case: &Case, ledger: &Ledger) -> anyhow::Result<Vec<Statement>> {
    let (spaces, at) = (ledger.spaces(&case.graph).await?, case.as_of.unwrap_or_else(Time::now));
    let mut statements = Vec::new();
    for (space, beliefs) in spaces.iter().zip(ledger.beliefs(&spaces, None).await?) {
        let subject = space.subject.as_deref().unwrap_or_default();
        let held = beliefs.iter().filter(|belief| belief.holds_at(at));
        statements.extend(held.map(|belief| Statement::of(belief, subject)));
    }
    Ok(statements)
}

impl CaseRow<'_> {
    fn misses(&self) -> impl Iterator<Item = String> {
        let missing = self.verdict.missing.iter().map(|statement| format!("missing {statement}"));
        let unexpected = self.verdict.unexpected.iter().map(|statement| format!("unexpected {statement}"));
        let failed = self.failed.iter().map(|reason| format!("a record failed: {reason}"));
        missing.chain(unexpected).chain(failed).map(|miss| format!("{}: {miss}", self.case))
    }
}

impl Summary {
    fn rows(&self) -> [[String; 2]; 7] {
        let Tally { cases, exact, found, missing, unexpected } = self.tally;
        let percent = |share: Option<f64>| share.map_or("-".to_owned(), |share| format!("{:.1}%", share * 100.0));
        [
            ("reader", self.reader.to_string()),
            ("cases", format!("{exact} of {cases} exactly right")),
            ("precision", format!("{} ({found} of {} beliefs)", percent(self.precision), found + unexpected)),
            ("recall", format!("{} ({found} of {} expected)", percent(self.recall), found + missing)),
            ("failed", format!("{} of {} records", self.failed, self.records)),
            ("used", cost::describe(self.spending)),
            ("time", format!("{:.1} s", self.seconds)),
        ]
        .map(|(name, figure)| [name.to_owned(), figure])
    }
}
