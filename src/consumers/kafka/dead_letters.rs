//! Unreadable messages on their way to the dead-letter topic.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::mpsc::Receiver;
use std::time::Duration;

use rdkafka::Message;
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode};
use rdkafka::message::{Header, Headers, OwnedHeaders};
use rdkafka::producer::{DeliveryFuture, FutureProducer, FutureRecord};

use super::client_log::ClientLog;
use super::clients::Clients;
use super::group::Assignment;
use crate::domain::Outcome;
use crate::metrics::{self, Component, Health};
use crate::pipeline::{Listener, Room};
use crate::retry::Backoff;

const LETTERS_AT_ONCE: usize = 500;
const LONGEST_REASON: usize = 1000;

/// The headers that a letter adds to its message's own. The reason is the first.
pub const REASON: &str = "beliefd.reason";
pub const TOPIC: &str = "beliefd.topic";
pub const PARTITION: &str = "beliefd.partition";
pub const OFFSET: &str = "beliefd.offset";
pub const TIMESTAMP: &str = "beliefd.timestamp";
pub const TRUNCATED: &str = "beliefd.truncated";

pub type RawHeaders<'a> = [Header<'a, &'a [u8]>];

/// `None` if a name is not UTF-8. rdkafka panics on that, and one message must not stop all who read it.
pub fn headers_of(message: &impl Message) -> Option<Vec<Header<'_, &[u8]>>> {
    catch_unwind(AssertUnwindSafe(|| message.headers().into_iter().flat_map(Headers::iter).collect())).ok()
}

/// A message as it came, and why it cannot be read.
pub struct Letter {
    key: Option<Vec<u8>>,
    value: Option<Vec<u8>>,
    headers: Vec<(String, Option<Vec<u8>>)>,
    pub reason: String,
    pub topic: String,
    pub partition: i32,
    pub offset: i64,
    timestamp: Option<i64>,
    /// How many of its bytes are sent, once the whole has proved too large.
    limit: Option<usize>,
}

impl Letter {
    pub fn new(message: &impl Message, headers: &RawHeaders, reason: &str) -> Self {
        Self {
            key: message.key().map(Vec::from),
            value: message.payload().map(Vec::from),
            headers: headers.iter().map(|header| (header.key.to_owned(), header.value.map(Vec::from))).collect(),
            reason: reason.chars().take(LONGEST_REASON).collect(),
            topic: message.topic().to_owned(),
            partition: message.partition(),
            offset: message.offset(),
            timestamp: message.timestamp().to_millis(),
            limit: None,
        }
    }

    pub fn size(&self) -> usize {
        length(&self.key) + length(&self.value) + self.headers_size()
    }

    fn headers_size(&self) -> usize {
        self.headers.iter().map(|(name, value)| name.len() + length(value)).sum()
    }

    /// Halves what is sent. Returns false when nothing is left to cut.
    fn truncate(&mut self) -> bool {
        let sent = self.limit.unwrap_or_else(|| self.size());
        self.limit = Some(sent / 2);
        sent > 0
    }

    fn record<'a>(&'a self, topic: &'a str) -> FutureRecord<'a, [u8], [u8]> {
        let limit = self.limit.unwrap_or(usize::MAX);
        let start = |bytes: &'a Option<Vec<u8>>| bytes.as_deref().map(|bytes| &bytes[..bytes.len().min(limit)]);
        let mut headers = OwnedHeaders::new();
        if self.headers_size() <= limit {
            for (key, value) in &self.headers {
                headers = headers.insert(Header { key, value: value.as_deref() });
            }
        }
        let ours = [
            (REASON, Some(self.reason.clone())),
            (TOPIC, Some(self.topic.clone())),
            (PARTITION, Some(self.partition.to_string())),
            (OFFSET, Some(self.offset.to_string())),
            // Not the letter's own timestamp, or retention would delete an old message's letter at once.
            (TIMESTAMP, self.timestamp.map(|millis| millis.to_string())),
            (TRUNCATED, self.limit.map(|_| self.size().to_string())),
        ];
        for (key, value) in ours.iter().filter(|(_, value)| value.is_some()) {
            headers = headers.insert(Header { key, value: value.as_deref() });
        }
        FutureRecord { key: start(&self.key), payload: start(&self.value), ..FutureRecord::to(topic).headers(headers) }
    }
}

fn length(bytes: &Option<Vec<u8>>) -> usize {
    bytes.as_ref().map_or(0, Vec::len)
}

pub struct Posted {
    pub letter: Box<Letter>,
    pub assignment: Arc<Assignment>,
    /// Whether its partition has given a record since its last letter.
    pub follows_record: bool,
    /// Letters take their share of the pipeline's window, which bounds how many can wait.
    pub _room: Room,
}

/// Delivers letters until the channel closes, trying each until it is delivered or withdrawn.
pub fn deliver(letters: &Receiver<Posted>, clients: &Clients, topic: &str, health: &Health) -> anyhow::Result<()> {
    // Most workers never need the producer.
    let Ok(first) = letters.recv() else { return Ok(()) };
    let producer: FutureProducer<ClientLog> = clients.producer(ClientLog)?;
    let runtime = tokio::runtime::Builder::new_current_thread().build()?;
    let new_backoff = || Backoff::new(Duration::from_millis(200), Duration::from_secs(2));
    let mut backoff = new_backoff();
    let mut batch = vec![first];
    loop {
        batch.extend(letters.try_iter().take(LETTERS_AT_ONCE.saturating_sub(batch.len())));
        batch.retain(|posted| !posted.assignment.withdrawn());
        match runtime.block_on(send(&producer, topic, &mut batch)) {
            Ok(()) => {
                health.working(Component::DeadLetters);
                backoff = new_backoff();
            }
            Err(error) => {
                let cause =
                    format!("cannot write to the topic {topic}; create it or set kafka.dead_letter_topic: {error}");
                health.stalled(Component::DeadLetters, &cause);
                metrics::RETRIES.with_label_values(&[Component::DeadLetters.name()]).inc();
                std::thread::sleep(backoff.next_delay());
            }
        }
        if batch.is_empty() {
            let Ok(next) = letters.recv() else { return Ok(()) };
            batch.push(next);
        }
    }
}

/// Sends each letter once, and leaves in the batch those that were not delivered.
async fn send(producer: &FutureProducer<ClientLog>, topic: &str, batch: &mut Vec<Posted>) -> KafkaResult<()> {
    let start = |posted: &Posted| producer.send_result(posted.letter.record(topic)).map_err(|(error, _)| error);
    let deliveries: Vec<_> = batch.iter().map(start).collect();
    let mut result = Ok(());
    for (mut posted, delivery) in std::mem::take(batch).into_iter().zip(deliveries) {
        let Err(error) = confirmed(delivery).await else {
            let Letter { topic, partition, offset, reason, .. } = &*posted.letter;
            tracing::warn!(topic, partition, offset, reason, "an unreadable message went to the dead-letter topic");
            metrics::RECORDS.with_label_values(&[Outcome::Unreadable.name()]).inc();
            posted.assignment.settled(*offset, &Outcome::Unreadable);
            continue;
        };
        let too_large = matches!(
            error.rdkafka_error_code(),
            Some(RDKafkaErrorCode::MessageSizeTooLarge | RDKafkaErrorCode::MessageBatchTooLarge)
        );
        if !(too_large && posted.letter.truncate()) {
            result = Err(error);
        }
        batch.push(posted);
    }
    result
}

pub async fn confirmed(
    delivery: KafkaResult<impl Future<Output = <DeliveryFuture as Future>::Output>>,
) -> KafkaResult<()> {
    delivery?.await.map_err(|_| KafkaError::Canceled)?.map(drop).map_err(|(error, _)| error)
}
