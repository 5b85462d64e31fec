//! The dead-letter topic as a source: each pending letter is read as a worker would read its message today.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{AcqRel, Relaxed};
use std::time::Duration;

use rdkafka::Message;
use tokio::sync::mpsc::{UnboundedSender, unbounded_channel};
use tokio::task::block_in_place;
use tokio_util::sync::CancellationToken;

use super::feed::{Contents, Feed};
use super::letter_box::{DeadLetter, LetterBox};
use crate::config::Settings;
use crate::consumers::files::Progress;
use crate::consumers::registry::Registry;
use crate::domain::{Digest, Graph, Outcome};
use crate::metrics::Health;
use crate::pipeline::ledger::Ledger;
use crate::pipeline::{Intake, Listener, Submission, Work};

const SCHEMA_WITHIN: Duration = Duration::from_secs(30);
const BETWEEN_LOOKS_FOR_A_SCHEMA: Duration = Duration::from_millis(5);
const MARKS_AT_ONCE: usize = 2000;

pub struct Retry<'a> {
    pub settings: &'a Settings,
    pub graph: Graph,
    pub ledger: &'a Ledger,
    pub progress: &'a Arc<Progress>,
    pub cancel: &'a CancellationToken,
}

/// A letter whose records are in the pipeline.
struct Retrying {
    id: Digest,
    origin: String,
    unsettled: AtomicUsize,
    done: UnboundedSender<Digest>,
    progress: Arc<Progress>,
    cancel: CancellationToken,
}

impl Listener for Retrying {
    fn settled(&self, _: i64, outcome: &Outcome) {
        self.progress.count(outcome);
        if let Outcome::Failed(reason) = outcome {
            self.progress.note(&self.origin, reason);
        }
        if self.unsettled.fetch_sub(1, AcqRel) == 1 {
            // If nobody listens any more, the letter stays pending and is a duplicate next time.
            _ = self.done.send(self.id);
        }
    }

    fn withdrawn(&self) -> bool {
        self.cancel.is_cancelled()
    }
}

impl Retry<'_> {
    /// A letter is marked only after its records are durable, and one that is still unreadable is left as it is.
    pub async fn run(&self, letters: &mut LetterBox, intake: Intake) -> anyhow::Result<()> {
        let (done, mut finished) = unbounded_channel();
        let submitting = self.submit_all(letters, intake, done);
        let marking = async {
            let mut ids = Vec::new();
            while finished.recv_many(&mut ids, MARKS_AT_ONCE).await > 0 {
                self.ledger.mark_retried(&std::mem::take(&mut ids)).await?;
            }
            Ok(())
        };
        let (submitted, marked) = tokio::join!(submitting, marking);
        submitted.and(marked)
    }

    async fn submit_all(
        &self,
        letters: &mut LetterBox,
        intake: Intake,
        done: UnboundedSender<Digest>,
    ) -> anyhow::Result<()> {
        let registry = Registry::start(&self.settings.input.registry, Arc::<Health>::default())?;
        // Only its reading is used, so it posts no letter.
        let mut feed = Feed::new(self.settings, &self.graph, intake, registry, std::sync::mpsc::channel().0);
        while let Some(page) = letters.next(Some(self.ledger)).await? {
            for letter in page {
                if self.cancel.is_cancelled() {
                    return Ok(());
                }
                let (id, origin, bytes) = (letter.id, letter.origin(), letter.size);
                match self.read(letter, letters, &mut feed).await? {
                    Err(reason) => {
                        self.progress.count(&Outcome::Unreadable);
                        self.progress.note(origin, &reason);
                    }
                    Ok(records) if records.is_empty() => {
                        self.progress.count(&Outcome::Skipped);
                        _ = done.send(id);
                    }
                    Ok(records) => {
                        let (progress, cancel, done) = (self.progress.clone(), self.cancel.clone(), done.clone());
                        let retrying = Retrying { id, origin, unsettled: records.len().into(), done, progress, cancel };
                        self.submit(&feed.intake, records, bytes, Arc::new(retrying)).await?;
                    }
                }
            }
        }
        Ok(())
    }

    async fn submit(
        &self,
        intake: &Intake,
        records: Vec<Work>,
        bytes: usize,
        listener: Arc<Retrying>,
    ) -> anyhow::Result<()> {
        let room = intake.room_or_submit(bytes, records.len(), &mut Vec::new()).await?;
        self.progress.submitted.fetch_add(records.len() as u64, Relaxed);
        let shares = room.share(records.len());
        let submission = |(work, room)| Submission { work, listener: listener.clone(), place: 0, room };
        Ok(intake.submit(records.into_iter().zip(shares).map(submission).collect(), true)?)
    }

    /// The letter's records, or why it stays pending.
    async fn read(
        &self,
        letter: DeadLetter,
        letters: &mut LetterBox,
        feed: &mut Feed,
    ) -> anyhow::Result<Result<Vec<Work>, String>> {
        let mut message = letter.message;
        // Another group may share the dead-letter topic, and its records may belong in another store.
        if !self.settings.kafka.topics.iter().any(|topic| topic == message.topic()) {
            return Ok(Err("its topic is not in kafka.topics".to_owned()));
        }
        if letter.truncated {
            match block_in_place(|| letters.fetch_whole(&message)) {
                Ok(whole) => message = whole,
                Err(error) => return Ok(Err(format!("the letter holds only its start, and {error:#}"))),
            }
        }
        let start = std::time::Instant::now();
        loop {
            match feed.read(&message)?.map(|parcel| parcel.contents) {
                Some(Contents::Records(records)) => return Ok(Ok(records)),
                Some(Contents::Unreadable(letter)) => return Ok(Err(letter.reason)),
                None => anyhow::ensure!(start.elapsed() < SCHEMA_WITHIN, "no answer from input.registry.url"),
            }
            tokio::time::sleep(BETWEEN_LOOKS_FOR_A_SCHEMA).await;
        }
    }
}
