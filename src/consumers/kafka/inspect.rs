//! Looks at the brokers without joining the group or creating a topic.

use std::time::{Duration, Instant};

use anyhow::{anyhow, ensure};
use parking_lot::Mutex;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::consumer::{BaseConsumer, Consumer, ConsumerContext};
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::{ClientContext, TopicPartitionList};

use super::clients::Clients;
use super::watcher::uncommitted;
use crate::config::KafkaSettings;

/// Keeps why a connection failed, which a request that times out does not say.
#[derive(Default)]
struct LastError(Mutex<Option<String>>);

impl ClientContext for LastError {
    fn log(&self, _: RDKafkaLogLevel, _: &str, _: &str) {}

    fn error(&self, error: KafkaError, reason: &str) {
        if error.rdkafka_error_code() != Some(RDKafkaErrorCode::AllBrokersDown) {
            *self.0.lock() = Some(reason.to_owned());
        }
    }
}

impl ConsumerContext for LastError {}

/// Its methods block, all of them together for no longer than it was given.
pub struct Inspector {
    client: BaseConsumer<LastError>,
    deadline: Instant,
}

impl Inspector {
    /// Fails if a worker would refuse the settings.
    pub fn new(settings: &KafkaSettings, within: Duration) -> anyhow::Result<Self> {
        let client = Clients::new(settings, false)?.reader(LastError::default())?;
        Ok(Self { client, deadline: Instant::now() + within })
    }

    /// How many brokers the cluster has.
    pub fn brokers(&self, any_topic: &str) -> anyhow::Result<usize> {
        let metadata = self.client.fetch_metadata(Some(any_topic), self.time_left());
        metadata.map(|metadata| metadata.brokers().len()).map_err(|error| self.explained(&error))
    }

    /// `None` if there is no such topic.
    pub fn partitions(&self, topic: &str) -> anyhow::Result<Option<usize>> {
        let metadata = self.client.fetch_metadata(Some(topic), self.time_left()).map_err(|it| self.explained(&it))?;
        let Some(found) = metadata.topics().first() else { return Ok(None) };
        match found.error().map(RDKafkaErrorCode::from) {
            Some(RDKafkaErrorCode::UnknownTopicOrPartition) => return Ok(None),
            Some(error) => return Err(error.into()),
            None => {}
        }
        let leaderless = found.partitions().iter().filter(|partition| partition.leader() < 0).count();
        ensure!(leaderless == 0, "{leaderless} of its partitions have no leader");
        Ok(Some(found.partitions().len()))
    }

    /// The offsets of a topic that the group has not committed.
    pub fn lag(&self, topic: &str, partitions: usize) -> anyhow::Result<i64> {
        let mut all = TopicPartitionList::new();
        all.add_partition_range(topic, 0, partitions as i32 - 1);
        let spans = uncommitted(&self.client, &all, self.time_left()).map_err(|error| self.explained(&error))?;
        Ok(spans.iter().map(|span| span.end - span.start).sum())
    }

    fn time_left(&self) -> Duration {
        self.deadline.saturating_duration_since(Instant::now())
    }

    fn explained(&self, error: &KafkaError) -> anyhow::Error {
        // Polling is what hands the errors over.
        let start = Instant::now();
        while start.elapsed() < Duration::from_millis(50) {
            self.client.poll(Duration::from_millis(5));
        }
        anyhow!(self.client.context().0.lock().take().unwrap_or_else(|| error.to_string()))
    }
}
