//! The Kafka source. Delivery is at least once: an offset is committed only when every record before it has a
//! durable outcome, and the store recognises what comes twice.

mod changes;
mod client_log;
mod clients;
mod dead_letters;
mod feed;
mod floods;
mod group;
mod inspect;
mod letter_box;
mod offsets;
mod poller;
mod publisher;
mod retry;
mod watcher;

use std::sync::{Arc, mpsc};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::{Context, anyhow};
use rdkafka::consumer::{BaseConsumer, CommitMode, Consumer, ConsumerContext};
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use tokio_util::sync::CancellationToken;
use tracing::subscriber::NoSubscriber;

pub use self::changes::Changes;
use self::client_log::ClientLog;
use self::clients::Clients;
use self::feed::Feed;
use self::floods::{FloodGate, PausedTopics};
use self::group::{Group, Member, Partitions};
pub use self::inspect::Inspector;
pub use self::letter_box::{DeadLetter, LetterBox};
use self::poller::Poller;
pub use self::publisher::Publisher;
pub use self::retry::Retry;
use self::watcher::Watcher;
use super::registry::Registry;
use crate::config::Settings;
use crate::domain::Graph;
use crate::metrics::Health;
use crate::pipeline::Intake;
use crate::pipeline::ledger::Ledger;

const CLOSE_WITHIN: Duration = Duration::from_secs(4);
const COMMIT_WITHIN: Duration = Duration::from_secs(2);

/// Consumes until `shutdown`, or with `exit_at_end` until the group has caught up; then drains, commits and
/// leaves the group. It blocks, and it may return while withdrawn records are still in the pipeline.
pub fn run(
    settings: &Settings,
    graph: Graph,
    intake: Intake,
    ledger: Arc<Ledger>,
    health: Arc<Health>,
    exit_at_end: bool,
    shutdown: CancellationToken,
) -> anyhow::Result<()> {
    let clients = Clients::new(&settings.kafka, exit_at_end)?;
    let registry = Registry::start(&settings.input.registry, health.clone())?;
    let mut topics = settings.kafka.topics.clone();
    topics.sort();
    topics.dedup();
    let partitions = Arc::new(Partitions::default());
    let (wake_watcher, woken) = mpsc::sync_channel(1);
    let member: Member = clients.member(Group { partitions: partitions.clone() })?;
    member.subscribe(&topics.iter().map(String::as_str).collect::<Vec<_>>()).context("cannot subscribe")?;
    tracing::info!(group = settings.kafka.group, topics = topics.join(","), "consuming");

    let observer = clients.observer(ClientLog)?;
    let paused = Arc::<PausedTopics>::default();
    let watcher = Watcher {
        observer,
        topics,
        partitions: partitions.clone(),
        paused_topics: paused.clone(),
        health: health.clone(),
    };
    let caught_up = shutdown.child_token();
    let watching = spawn("kafka-watcher", {
        let caught_up = caught_up.clone();
        move || {
            watcher.watch(&woken, exit_at_end);
            caught_up.cancel();
            close(watcher.observer)
        }
    })?;
    let ((post, unchecked), (onward, letters), stop_gate) =
        (mpsc::channel(), mpsc::channel(), CancellationToken::new());
    let guarding = spawn("kafka-floods", {
        let (settings, runtime) = (settings.kafka.clone(), tokio::runtime::Handle::current());
        let gate = FloodGate {
            settings,
            paused: paused.clone(),
            health: health.clone(),
            ledger,
            runtime,
            stop: stop_gate.clone(),
        };
        move || {
            gate.guard(&unchecked, &onward);
            Ok(())
        }
    })?;
    let delivering = spawn("kafka-dead-letters", {
        let (topic, health) = (settings.kafka.dead_letter_topic(), health.clone());
        move || dead_letters::deliver(&letters, &clients, &topic, &health)
    })?;

    let feed = Feed::new(settings, &graph, intake, registry, post);
    let commits = exit_at_end.then_some(&wake_watcher);
    let mut poller =
        Poller { member: &member, partitions: &partitions, paused_topics: &paused, health: &health, feed, commits };
    let read = poller.read_until(|| caught_up.is_cancelled() || delivering.is_finished() || watching.is_finished());
    let drained = poller.drain();
    drop(wake_watcher);
    stop_gate.cancel();
    partitions.withdraw_all();
    partitions.store_offsets(&member);

    // Closing has no deadline of its own, and can hang while a broker is down.
    let closing = spawn("kafka-close", move || {
        commit(&member);
        close(member)
    })?;
    let deadline = Instant::now() + CLOSE_WITHIN;
    let [closed, guarded, delivered, watched] =
        [closing, guarding, delivering, watching].map(|thread| join(thread, deadline));
    delivered.and(guarded).and(watched).and(read).and(drained).and(closed)?;
    paused.causes().filter(|_| exit_at_end).map_or(Ok(()), |causes| Err(anyhow!(causes)))
}

/// A commit that fails loses nothing: the records come again and are recognised.
fn commit(member: &Member) {
    let start = Instant::now();
    loop {
        match member.commit_consumer_state(CommitMode::Sync) {
            Ok(()) | Err(KafkaError::ConsumerCommit(RDKafkaErrorCode::NoOffset)) => return,
            Err(error) if start.elapsed() > COMMIT_WITHIN => return tracing::warn!(%error, "the last commit failed"),
            // A rebalance may be in the way.
            Err(_) => drop(member.poll(Duration::from_millis(50))),
        }
    }
}

/// Dropping a consumer closes it too, but in steps of 100 ms.
fn close<C: ConsumerContext>(consumer: BaseConsumer<C>) -> anyhow::Result<()> {
    consumer.close_queue().context("cannot leave the group")?;
    while !consumer.closed() {
        consumer.poll(Duration::from_millis(1));
    }
    // The drop closes it again, and logs an error when that is refused.
    tracing::subscriber::with_default(NoSubscriber::new(), || drop(consumer));
    Ok(())
}

type Task = JoinHandle<anyhow::Result<()>>;

fn spawn(name: &str, task: impl FnOnce() -> anyhow::Result<()> + Send + 'static) -> std::io::Result<Task> {
    thread::Builder::new().name(name.to_owned()).spawn(task)
}

/// A task that is not done by the deadline is left behind.
fn join(task: Task, deadline: Instant) -> anyhow::Result<()> {
    let name = task.thread().name().unwrap_or_default().to_owned();
    while !task.is_finished() {
        if Instant::now() > deadline {
            tracing::warn!(task = name, "Kafka does not answer; not waiting any longer");
            return Ok(());
        }
        thread::sleep(Duration::from_millis(1));
    }
    task.join().map_err(|_| anyhow!("{name} panicked"))?
}
