use std::io;
use std::path::PathBuf;

use anyhow::{Context as _, ensure};
use clap::builder::RangedU64ValueParser;

use super::output::Output;
use crate::domain::JsonMap;
use crate::domain::passport::Passport;
use crate::recall::{DEFAULT_BUDGET, SMALLEST_BUDGET, briefing};
use crate::text;

#[derive(clap::Args)]
pub struct Args {
    /// A passport of ours or of SozoGraph's, or - for standard input
    file: PathBuf,
    #[command(flatten)]
    budget: Budget,
}

#[derive(clap::Args)]
pub struct Budget {
    /// The most characters in the briefing
    #[arg(long = "budget", default_value_t = DEFAULT_BUDGET)]
    #[arg(value_parser = RangedU64ValueParser::<usize>::new().range(SMALLEST_BUDGET as u64..))]
    pub characters: usize,
}

pub fn run(Args { file, budget }: Args) -> anyhow::Result<()> {
    let json =
        if file.as_os_str() == "-" { io::read_to_string(text::decoded(io::stdin())) } else { text::read_file(&file) };
    let json = json.with_context(|| format!("cannot read {}", file.display()))?;
    let passport = parse(&json).with_context(|| format!("{} is not a passport", file.display()))?;
    Output::new(false).only(&(), || briefing(&passport, budget.characters))
}

fn parse(json: &str) -> anyhow::Result<Passport> {
    // Every field is optional, so any other object would pass for an empty passport.
    let fields: JsonMap = serde_json::from_str(json)?;
    let known = ["version", "user_key", "facts", "prefs", "entities", "open_loops", "episodes", "observations"];
    ensure!(fields.is_empty() || known.iter().any(|name| fields.contains_key(*name)), "it has no `version` or `facts`");
    Ok(serde_json::from_str(json)?)
}
