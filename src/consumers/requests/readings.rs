//! The pending records that this process is having read.

use std::collections::BTreeMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use crate::domain::{Digest, Outcome};
use crate::pipeline::{Intake, Listener, Submission, Unfinished, Work};
use crate::sinks::RecordKey;

pub struct Readings {
    intake: Intake,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    /// The intake's window bounds it.
    in_flight: Mutex<BTreeMap<RecordKey, Signals>>,
    stopping: CancellationToken,
}

struct Signals {
    /// Cancelled when the record leaves the pipeline.
    left: CancellationToken,
    withdrawn: CancellationToken,
}

impl Readings {
    pub fn new(intake: Intake) -> Self {
        Self { intake, shared: Arc::default() }
    }

    /// Takes as many as there is room for. The others stay pending in the store.
    pub fn offer(&self, records: impl IntoIterator<Item = Unfinished>) {
        let mut submissions = Vec::new();
        for Unfinished { stored, before } in records {
            let (record, guidance) = (&stored.record, &stored.reading.guidance);
            let key = RecordKey { space: record.space.id(), uid: record.uid };
            let bytes = serde_json::to_vec(&(&record.content, guidance)).map_or(0, |json| json.len());
            let Some(room) = self.intake.try_room(bytes, 1) else { break };
            let mut in_flight = self.shared.in_flight.lock();
            if in_flight.contains_key(&key) {
                continue;
            }
            let withdrawn = self.shared.stopping.child_token();
            in_flight.insert(key, Signals { left: CancellationToken::new(), withdrawn: withdrawn.clone() });
            let listener = Arc::new(InFlight { key, withdrawn, shared: self.shared.clone() });
            submissions.push(Submission { work: Work::Resume(stored, before.map(Box::new)), listener, place: 0, room });
        }
        if !submissions.is_empty() && !self.is_stopping() {
            // If the pipeline has stopped, so is the process about to.
            _ = self.intake.submit(submissions, false);
        }
    }

    /// Drops what of a space has not reached the model. The sweeper brings back whatever is still stored.
    pub fn withdraw(&self, space: Digest) {
        let in_flight = self.shared.in_flight.lock();
        let from_first = in_flight.range(RecordKey { space, uid: Digest::default() }..);
        from_first.take_while(|(key, _)| key.space == space).for_each(|(_, signals)| signals.withdrawn.cancel());
    }

    pub fn has(&self, key: &RecordKey) -> bool {
        self.shared.in_flight.lock().contains_key(key)
    }

    /// Resolves once this process is reading none of them.
    pub async fn finished(&self, keys: &[RecordKey]) {
        for key in keys {
            let left = self.shared.in_flight.lock().get(key).map(|signals| signals.left.clone());
            if let Some(left) = left {
                left.cancelled().await;
            }
        }
    }

    /// A backlog gets half of the window, so that a new record need not wait behind all of it.
    pub fn has_room_for_backlog(&self) -> bool {
        self.intake.free() > 0.5 && !self.is_stopping()
    }

    pub fn is_idle(&self) -> bool {
        self.shared.in_flight.lock().is_empty()
    }

    pub fn stop(&self) {
        self.shared.stopping.cancel();
    }

    pub fn is_stopping(&self) -> bool {
        self.shared.stopping.is_cancelled()
    }
}

/// The pipeline drops it when the record is settled or withdrawn.
struct InFlight {
    key: RecordKey,
    withdrawn: CancellationToken,
    shared: Arc<Shared>,
}

impl Listener for InFlight {
    fn settled(&self, _: i64, outcome: &Outcome) {
        if let Outcome::Failed(reason) = outcome {
            tracing::warn!(record = %self.key.uid, reason, "a record failed; `reextract` tries it again");
        }
    }

    fn withdrawn(&self) -> bool {
        self.withdrawn.is_cancelled()
    }
}

impl Drop for InFlight {
    fn drop(&mut self) {
        if let Some(signals) = self.shared.in_flight.lock().remove(&self.key) {
            signals.left.cancel();
        }
    }
}
