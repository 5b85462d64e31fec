use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context as _, ensure};
use clap::builder::NonEmptyStringValueParser;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use super::{Context, worker};
use crate::api::{self, App, Tokens};
use crate::consumers::requests::Background;
use crate::domain::Outcome;
use crate::extract::Extractor;
use crate::metrics::{self, Health};
use crate::service::Core;
use crate::sinks::Purpose;

/// How long a shutdown waits for requests and for calls to the model. What is left stays pending in the store.
const DRAIN_WITHIN: Duration = Duration::from_secs(20);

#[derive(clap::Args)]
pub struct Args {
    /// Any address but a loopback one needs serve.tokens [default: 127.0.0.1:8765]
    #[arg(long, value_name = "ADDR")]
    listen: Option<SocketAddr>,
    /// Speak MCP on standard input and output instead
    #[arg(long, conflicts_with = "listen")]
    stdio: bool,
    /// Tie MCP's tools to this subject
    #[arg(long, requires = "stdio", value_parser = NonEmptyStringValueParser::new())]
    subject: Option<String>,
}

pub async fn run(args: Args, context: &Context) -> anyhow::Result<()> {
    let shutdown = super::cancelled_on_interruption()?;
    if args.stdio {
        let Some((app, background)) = start(context, Arc::default(), &shutdown).await? else { return Ok(()) };
        let serving =
            api::mcp::over_stdio(app.clone(), context.graph().space(args.subject.as_deref()), shutdown.clone());
        return beside(serving, &app, background, &shutdown).await;
    }
    let (settings, health) = (&context.settings.serve, Arc::<Health>::default());
    let (address, tokens) = (args.listen.unwrap_or(settings.listen), Tokens::new(settings, context.graph())?);
    ensure!(
        address.ip().is_loopback() || !tokens.is_empty(),
        "anyone who can reach {address} could read and erase everything; set serve.tokens.NAME.secret, or listen on \
         127.0.0.1"
    );
    metrics::start_at_zero(&Outcome::NAMES);
    if let Some(address) = context.settings.metrics.listen {
        worker::serve_probes(address, &health).await?;
    }
    let Some((app, background)) = start(context, health, &shutdown).await? else { return Ok(()) };
    let router = api::router(app.clone(), tokens)?;
    let listener = TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address}"))?;
    tracing::info!(url = %format_args!("http://{}", listener.local_addr()?), "listening");
    let serving = async {
        api::server::serve(listener, router, settings, shutdown.clone()).await;
        Ok(())
    };
    beside(serving, &app, background, &shutdown).await
}

/// `None` if it is stopped while it waits for the store.
async fn start(
    context: &Context,
    health: Arc<Health>,
    shutdown: &CancellationToken,
) -> anyhow::Result<Option<(App, Background)>> {
    let settings = &context.settings;
    let (extractor, proposed) = (Arc::new(Extractor::new(settings, health.clone())?), context.proposed_ontology()?);
    if extractor.model_reader().is_none() {
        tracing::warn!("no model is set, so only the ontology's phrases read text; `reextract` reads it again later");
    }
    let Some(store) = shutdown.run_until_cancelled(worker::await_store(context, &health)).await else {
        return Ok(None);
    };
    let recall = context.recall(context.ledger_on(store?, Purpose::Add, proposed).await?)?;
    let (core, background) = Core::start(settings.clone(), recall, extractor, health);
    Ok(Some((App { core: Arc::new(core) }, background)))
}

/// Has pending records read for as long as `serving` runs, and then commits the calls that are already paid for.
async fn beside(
    serving: impl Future<Output = anyhow::Result<()>>,
    core: &Core,
    mut background: Background,
    shutdown: &CancellationToken,
) -> anyhow::Result<()> {
    let takeover = Duration::from_secs(core.settings.serve.takeover_seconds.get().into());
    let drained = background.drained();
    let finished = async {
        let served = serving.await;
        shutdown.cancel();
        drained.await;
        served
    };
    let overdue = async {
        shutdown.cancelled().await;
        core.stop_reading();
        tokio::time::sleep(DRAIN_WITHIN).await;
    };
    let result = tokio::select! {
        served = finished => served,
        () = overdue => Ok(()),
        panic = background.run(takeover, worker::stall_limit(&core.settings)) => Err(panic),
    };
    _ = tokio::time::timeout(DRAIN_WITHIN, core.answerer.runs().flush()).await;
    core.extractor.give_back().await;
    result
}
