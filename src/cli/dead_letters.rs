use anyhow::Context as _;
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rdkafka::Message;
use serde_json::{Value, json};

use super::backfill::{Backfill, Pass};
use super::{Context, cost};
use crate::consumers::kafka::{DeadLetter, LetterBox, Retry};
use crate::domain::{Hasher, Time};
use crate::sinks::Purpose;
use crate::text;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    list: ListArgs,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the pending dead letters (the default)
    List(ListArgs),
    /// Read the pending dead letters again, under today's settings for their own topics
    Retry,
}

#[derive(clap::Args)]
struct ListArgs {
    /// Also show each message's key and body, from which no secret has been removed
    #[arg(long)]
    raw: bool,
    /// Also those that have been retried; this needs no store
    #[arg(long)]
    all: bool,
}

pub async fn run(Args { command, list: outer }: Args, context: &Context) -> anyhow::Result<()> {
    match command {
        None => list(outer, context).await,
        Some(Command::List(ListArgs { raw, all })) => {
            list(ListArgs { raw: raw || outer.raw, all: all || outer.all }, context).await
        }
        Some(Command::Retry) => retry(context).await,
    }
}

async fn list(args: ListArgs, context: &Context) -> anyhow::Result<()> {
    let mut letters = LetterBox::open(&context.settings.kafka)?;
    let ledger = match (args.all, &context.settings.store.url) {
        (true, _) => None,
        (false, None) => {
            eprintln!("No store is named, so letters that have been retried are listed too.");
            None
        }
        (false, Some(_)) => {
            let ledger = context.ledger(Purpose::Read).await;
            Some(ledger.context("only the store knows which letters were retried; --all lists them without it")?)
        }
    };
    let (mut output, mut count) = (context.output(), 0);
    while let Some(page) = letters.next(ledger.as_deref()).await? {
        count += page.len();
        for letter in &page {
            output.either(&row(letter, args.raw), || line(letter, args.raw))?;
        }
    }
    output.finish()?;
    eprintln!("{count} dead letters in {}", context.settings.kafka.dead_letter_topic());
    mention_foreign(&letters);
    Ok(())
}

async fn retry(context: &Context) -> anyhow::Result<()> {
    let settings = &context.settings;
    super::worker::ensure_store_and_model(settings)?;
    let mut backfill = Backfill::new(context, &cost::Args::default())?;
    let ledger = context.ledger(Purpose::Add).await?;
    let source = async |Pass { intake, progress, cancel, .. }| {
        let mut letters = LetterBox::open(&settings.kafka)?;
        let retry = Retry { settings, graph: context.graph(), ledger: &ledger, progress: &progress, cancel: &cancel };
        retry.run(&mut letters, intake).await.map(|()| mention_foreign(&letters))
    };
    backfill.run(context, ledger.clone(), None, Hasher::new("retry"), source).await
}

fn mention_foreign(letters: &LetterBox) {
    if letters.foreign > 0 {
        eprintln!("{} messages in the dead-letter topic name no origin, and were left out.", letters.foreign);
    }
}

fn row(DeadLetter { message, reason, size, truncated, .. }: &DeadLetter, raw: bool) -> Value {
    let time = message.timestamp().to_millis().map(|millis| Time::from_micros(millis.saturating_mul(1000)));
    let mut row = json!({
        "topic": message.topic(), "partition": message.partition(), "offset": message.offset(), "time": time,
        "reason": reason, "size": size, "truncated": truncated,
    });
    for (name, bytes) in [("key", message.key()), ("body", message.payload())].into_iter().filter(|_| raw) {
        match bytes.map(str::from_utf8).transpose() {
            Ok(text) => row[name] = text.into(),
            Err(_) => row[format!("{name}_base64")] = bytes.map(|bytes| STANDARD.encode(bytes)).into(),
        }
    }
    row
}

fn line(letter: &DeadLetter, raw: bool) -> String {
    let cut = if letter.truncated { ", truncated" } else { "" };
    let mut line = format!("{}  {} bytes{cut}  {}", letter.origin(), letter.size, text::single_line(&letter.reason));
    for (name, bytes) in [("key", letter.message.key()), ("body", letter.message.payload())] {
        line.extend(bytes.filter(|_| raw).map(|bytes| format!("\n    {name}: {}", String::from_utf8_lossy(bytes))));
    }
    line
}
