//! Whether the process is alive, and what the pipeline is waiting for.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::STALLED;

/// How long the consumer's loop may go without a turn before the process counts as dead.
const LONGEST_SILENCE: Duration = Duration::from_secs(60);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Component {
    Kafka,
    DeadLetters,
    Registry,
    Model,
    Budget,
    Store,
    /// The store works, but keeps failing on some of the work.
    Transaction,
    /// No record gets an outcome, though nothing reports an error.
    Pipeline,
    PausedTopic,
    Changes,
}

impl Component {
    pub const ALL: [Self; 10] = [
        Self::Kafka,
        Self::DeadLetters,
        Self::Registry,
        Self::Model,
        Self::Budget,
        Self::Store,
        Self::Transaction,
        Self::Pipeline,
        Self::PausedTopic,
        Self::Changes,
    ];

    pub fn name(self) -> &'static str {
        match self {
            Self::Kafka => "kafka",
            Self::DeadLetters => "dead_letters",
            Self::Registry => "schema_registry",
            Self::Model => "model",
            Self::Budget => "budget",
            Self::Store => "store",
            Self::Transaction => "transaction",
            Self::Pipeline => "pipeline",
            Self::PausedTopic => "paused_topic",
            Self::Changes => "changes_topic",
        }
    }
}

#[derive(Default)]
pub struct Health {
    stalls: Mutex<BTreeMap<Component, String>>,
    stuck_transactions: AtomicUsize,
    last_beat: Mutex<Option<Instant>>,
}

/// Keeps [`Component::Transaction`] stalled until the last of its kind is dropped.
pub struct Stuck<'a>(&'a Health);

impl Drop for Stuck<'_> {
    fn drop(&mut self) {
        if self.0.stuck_transactions.fetch_sub(1, SeqCst) == 1 {
            self.0.working(Component::Transaction);
        }
    }
}

impl Health {
    /// Says that work waits for a component. It is logged once per cause, which must hold no record text.
    pub fn stalled(&self, component: Component, cause: &str) {
        if self.stalls.lock().insert(component, cause.to_owned()).as_deref() != Some(cause) {
            STALLED.with_label_values(&[component.name()]).set(1);
            tracing::warn!(component = component.name(), cause, "waiting; nothing is lost");
        }
    }

    pub fn working(&self, component: Component) {
        if self.stalls.lock().remove(&component).is_some() {
            STALLED.with_label_values(&[component.name()]).set(0);
            tracing::info!(component = component.name(), "working again");
        }
    }

    pub fn stuck(&self, cause: &str) -> Stuck<'_> {
        self.stuck_transactions.fetch_add(1, SeqCst);
        self.stalled(Component::Transaction, cause);
        Stuck(self)
    }

    pub fn is_stalled(&self, component: Component) -> bool {
        self.stalls.lock().contains_key(&component)
    }

    /// What the pipeline waits for, as `component: cause` lines; `None` when it is ready.
    pub fn waiting_for(&self) -> Option<String> {
        let stalls = self.stalls.lock();
        let lines: Vec<_> = stalls.iter().map(|(component, cause)| format!("{}: {cause}", component.name())).collect();
        (!lines.is_empty()).then(|| lines.join("\n"))
    }

    /// Called from inside the consumer's loop.
    pub fn beat(&self) {
        *self.last_beat.lock() = Some(Instant::now());
    }

    pub fn alive(&self) -> bool {
        self.last_beat.lock().is_none_or(|beat| beat.elapsed() < LONGEST_SILENCE)
    }
}
