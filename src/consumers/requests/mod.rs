//! Requests as a source. A caller cannot be made to wait for the model, so a record takes two steps.
//!
//! The first commits it: with its claims if it needs no model, and otherwise as pending. The second has a pending
//! record read, and commits that. Each step has a pipeline of its own, so a dead model fills only the second one's
//! window. What does not fit there, or was left by a process that died, waits in the store for the sweeper.

mod readings;
mod sweeper;

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use parking_lot::Mutex;
use tokio::sync::oneshot;
use tokio::time::{Instant, timeout, timeout_at};

use self::readings::Readings;
use crate::domain::{Claim, Guidance, Outcome, Record, Space, StoredRecord};
use crate::extract::Extractor;
use crate::metrics::Health;
use crate::pipeline::ledger::Ledger;
use crate::pipeline::{Deferral, Intake, Listener, Pipeline, Submission, Work};
use crate::sinks::{self, Locator, RecordKey};

const ROOM_WITHIN: Duration = Duration::from_secs(2);
const COMMIT_WITHIN: Duration = Duration::from_secs(15);
/// For a record that another process reads, or that waits in the store.
const BETWEEN_LOOKS: Duration = Duration::from_millis(250);

#[derive(Debug, thiserror::Error)]
pub enum WriteError {
    #[error("too many records are waiting for the store, and none of these was taken; try again shortly")]
    Full,
    #[error(
        "the store has not confirmed the write, which may still complete; a record with an `id` is safe to send again"
    )]
    Unconfirmed,
}

pub struct Requests {
    ledger: Arc<Ledger>,
    commits: Intake,
    readings: Readings,
}

/// What works behind [`Requests`]. Dropping it loses nothing that a caller was told is stored.
pub struct Background {
    requests: Arc<Requests>,
    health: Arc<Health>,
    has_model: bool,
    commits: Pipeline,
    readings: Pipeline,
}

impl Requests {
    pub fn start(ledger: Arc<Ledger>, extractor: Arc<Extractor>, health: Arc<Health>) -> (Arc<Self>, Background) {
        let start = || Pipeline::start(ledger.clone(), extractor.clone(), health.clone(), None);
        let ((to_commit, commits), (to_read, readings)) = (start(), start());
        let requests = Arc::new(Self { ledger, commits: to_commit, readings: Readings::new(to_read) });
        let has_model = extractor.model_reader().is_some();
        (requests.clone(), Background { requests, health, has_model, commits, readings })
    }

    /// The outcome of each record, once all are durable. `bytes` is about their size.
    pub async fn write(
        &self,
        records: Vec<(Record, Option<Vec<Claim>>)>,
        guidance: Option<Arc<Guidance>>,
        bytes: usize,
    ) -> Result<Vec<Outcome>, WriteError> {
        if records.is_empty() {
            return Ok(Vec::new());
        }
        let room = timeout(ROOM_WITHIN, self.commits.room(bytes, records.len())).await;
        let rooms = room.ok().and_then(Result::ok).ok_or(WriteError::Full)?.share(records.len());
        let (mut submissions, mut receipts) = (Vec::new(), Vec::new());
        for ((record, claims), room) in records.into_iter().zip(rooms) {
            let ((tell, outcome), (hand_back, unread)) = (oneshot::channel(), oneshot::channel());
            let work = Work::Deferred(record, claims, Box::new(Deferral { guidance: guidance.clone(), hand_back }));
            submissions.push(Submission { work, listener: Arc::new(Receipt(Mutex::new(Some(tell)))), place: 0, room });
            receipts.push(async { Some((outcome.await.ok()?, unread.await.ok())) });
        }
        self.commits.submit(submissions, false).map_err(|_| WriteError::Full)?;
        let receipts = timeout(COMMIT_WITHIN, join_all(receipts)).await.map_err(|_| WriteError::Unconfirmed)?;

        let (mut outcomes, mut pending) = (Vec::new(), Vec::new());
        for receipt in receipts {
            let (outcome, unread) = receipt.ok_or(WriteError::Unconfirmed)?;
            pending.extend(unread.filter(|_| outcome == Outcome::Pending));
            outcomes.push(outcome);
        }
        self.readings.offer(pending);
        Ok(outcomes)
    }

    /// Those of the records that are still stored, once none of them is pending or the deadline has passed.
    pub async fn await_read(
        &self,
        space: &Space,
        records: &[Locator],
        deadline: Instant,
    ) -> sinks::Result<Vec<StoredRecord>> {
        let (id, mut awaited, mut read) = (space.id(), records.to_vec(), Vec::new());
        loop {
            let keys: Vec<_> = awaited.iter().map(|record| RecordKey { space: id, uid: record.uid }).collect();
            _ = timeout_at(deadline, self.readings.finished(&keys)).await;
            let found = self.ledger.located(space, &awaited).await?;
            let (pending, done): (Vec<_>, Vec<_>) = found.into_iter().partition(|stored| stored.reading.is_pending());
            read.extend(done);
            if pending.is_empty() || Instant::now() >= deadline || self.readings.is_stopping() {
                read.extend(pending);
                return Ok(read);
            }
            awaited = pending.iter().map(|stored| Locator::of(&stored.record)).collect();
            tokio::time::sleep_until(deadline.min(Instant::now() + BETWEEN_LOOKS)).await;
        }
    }

    /// After an erasure, keeps the words that wait here from reaching the model.
    pub fn withdraw(&self, space: &Space) {
        self.readings.withdraw(space.id());
    }

    /// Starts no more calls to the model. Those in flight go on, since they are paid for.
    pub fn stop_reading(&self) {
        self.readings.stop();
    }
}

impl Background {
    /// Resolves only if a stage has panicked. `lease` is how long others wait before they take this process for dead.
    pub async fn run(&mut self, lease: Duration, stall_limit: Duration) -> anyhow::Error {
        let Self { requests, health, has_model, commits, readings } = self;
        let stalls = readings.watch_for_stalls(stall_limit);
        let ended = tokio::select! {
            ended = commits.finished() => ended,
            ended = readings.finished() => ended,
            () = sweeper::run(requests, health, has_model.then_some(lease)) => Ok(()),
            () = stalls => Ok(()),
        };
        ended.err().unwrap_or_else(|| anyhow::anyhow!("the pipeline has stopped"))
    }

    /// After [`Requests::stop_reading`], resolves once the calls in flight are committed.
    pub fn drained(&self) -> impl Future<Output = ()> + use<> {
        let requests = self.requests.clone();
        async move {
            while !requests.readings.is_idle() {
                tokio::time::sleep(Duration::from_millis(20)).await;
            }
        }
    }
}

struct Receipt(Mutex<Option<oneshot::Sender<Outcome>>>);

impl Listener for Receipt {
    fn settled(&self, _: i64, outcome: &Outcome) {
        if let Some(caller) = self.0.lock().take() {
            _ = caller.send(outcome.clone());
        }
    }
}
