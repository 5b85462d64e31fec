//! Logs on standard error: JSON for a worker that no terminal watches, otherwise text.

use std::io::{IsTerminal, stderr};
use std::sync::OnceLock;

use anyhow::Context;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::config::{LogFormat, LogSettings};

static FORMAT: OnceLock<LogFormat> = OnceLock::new();

pub fn start(settings: &LogSettings, is_service: bool) -> anyhow::Result<()> {
    let level = settings.level.as_deref().unwrap_or(if is_service { "info" } else { "warn" });
    let level: LevelFilter = level.parse().context("log.level is not a level")?;
    // Libraries log what they send at their lower levels, and that is record text.
    let filter = Targets::new().with_target("beliefd", level).with_default(level.min(LevelFilter::WARN));
    let usual = if is_service && !stderr().is_terminal() { LogFormat::Json } else { LogFormat::Text };
    let layer = tracing_subscriber::fmt::layer().with_writer(stderr);
    let layer = match FORMAT.get_or_init(|| settings.format.unwrap_or(usual)) {
        LogFormat::Json => layer.json().flatten_event(true).boxed(),
        LogFormat::Text => layer.with_target(false).with_ansi(stderr().is_terminal()).boxed(),
    };
    Ok(tracing_subscriber::registry().with(layer).with(filter).try_init()?)
}

pub fn is_json() -> bool {
    FORMAT.get() == Some(&LogFormat::Json)
}
