use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, ensure};
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use super::Context;
use crate::api::probes;
use crate::config::Settings;
use crate::consumers::kafka;
use crate::domain::Outcome;
use crate::extract::Extractor;
use crate::metrics::{self, Health};
use crate::pipeline::{Pipeline, patiently};
use crate::sinks::{Purpose, Store, StoreError};

const STALL_SECONDS: u32 = 30;
/// How long a shutdown waits for the last changes. Any worker publishes what is left.
const LAST_CHANGES_WITHIN: Duration = Duration::from_secs(1);

#[derive(clap::Args)]
pub struct Args {
    /// Stop once every partition is caught up
    #[arg(long)]
    exit_at_end: bool,
}

pub async fn run(args: Args, context: &Context) -> anyhow::Result<()> {
    let settings = &context.settings;
    ensure_store_and_model(settings)?;
    let (health, shutdown) = (Arc::<Health>::default(), super::cancelled_on_interruption()?);
    let (extractor, proposed) = (Arc::new(Extractor::new(settings, health.clone())?), context.proposed_ontology()?);
    if let Some(address) = settings.metrics.listen {
        serve_probes(address, &health).await?;
    }

    let Some(store) = shutdown.run_until_cancelled(await_store(context, &health)).await else { return Ok(()) };
    let ledger = context.ledger_on(store?, Purpose::Add, proposed).await?;
    let (intake, mut pipeline) = Pipeline::start(ledger.clone(), extractor.clone(), health.clone(), None);
    tokio::spawn(pipeline.watch_for_stalls(stall_limit(settings)));

    let (changes, last_changes) =
        (kafka::Changes::new(&settings.kafka, ledger.clone(), health.clone())?, CancellationToken::new());
    let publishing = changes.map(|changes| tokio::spawn(changes.publish(last_changes.clone())));

    let (settings, graph, stop) = (settings.clone(), context.graph(), shutdown.clone());
    let mut consumer = tokio::task::spawn_blocking(move || {
        kafka::run(&settings, graph, intake, ledger, health, args.exit_at_end, stop)
    });
    let consumed = tokio::select! {
        consumed = &mut consumer => consumed?,
        Err(panic) = pipeline.finished() => {
            // The consumer finds the intake closed, and commits what was settled.
            drop(pipeline);
            _ = tokio::time::timeout(Duration::from_secs(10), consumer).await;
            Err(panic)
        }
    };
    extractor.give_back().await;
    if let Some(mut publishing) = publishing {
        last_changes.cancel();
        // With --exit-at-end, success means that the outbox is empty too.
        if consumed.is_ok()
            && let Some(published) = shutdown.run_until_cancelled(&mut publishing).await
        {
            return Ok(published?);
        }
        _ = tokio::time::timeout(LAST_CHANGES_WITHIN, publishing).await;
    }
    consumed
}

/// A store that is down is waited for. One that refuses us at the start is a mistake to report.
pub async fn await_store(context: &Context, health: &Health) -> Result<Arc<dyn Store>, StoreError> {
    let connect = || async {
        match context.store(Purpose::Add).await {
            Err(refusal @ StoreError::Refused(_)) => Ok(Err(refusal)),
            other => other.map(Ok),
        }
    };
    patiently(health, connect, |_| {}).await
}

pub fn stall_limit(settings: &Settings) -> Duration {
    Duration::from_secs(settings.metrics.stall_seconds.map_or(STALL_SECONDS, u32::from).into())
}

/// What is read from Kafka is acknowledged, so it must not go to a default store or reader by mistake.
pub fn ensure_store_and_model(settings: &Settings) -> anyhow::Result<()> {
    ensure!(
        settings.store.url.is_some(),
        "a worker has no default store, since a file on a pod's disk would lose records; set store.url or --store"
    );
    ensure!(
        settings.llm.is_chosen(),
        "a worker needs a choice of model: set llm.base_url and llm.model, or llm.provider = \"rules\" to do without"
    );
    Ok(())
}

pub async fn serve_probes(address: SocketAddr, health: &Arc<Health>) -> anyhow::Result<()> {
    let listener =
        TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address} (metrics.listen)"))?;
    tracing::info!(address = %listener.local_addr()?, "serving /metrics, /healthz and /readyz");
    metrics::start_at_zero(&Outcome::NAMES);
    tokio::spawn(probes::serve(listener, health.clone()));
    Ok(())
}
