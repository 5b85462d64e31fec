//! Looks at the brokers from the side, so that the polling loop never waits for one: are they there, how far
//! behind is the group, and has it read everything?

use std::ops::Range;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use rdkafka::consumer::{BaseConsumer, Consumer, ConsumerContext};
use rdkafka::error::{KafkaError, KafkaResult, RDKafkaErrorCode};
use rdkafka::{Offset, TopicPartitionList};

use super::client_log::ClientLog;
use super::floods::PausedTopics;
use super::group::Partitions;
use crate::metrics::{Component, Health};

const REQUEST_TIMEOUT: Duration = Duration::from_secs(5);
const BETWEEN_LOOKS: Duration = Duration::from_secs(2);
const BETWEEN_LOOKS_FOR_THE_END: Duration = Duration::from_millis(500);
/// A commit may still be on its way when we are told of it, so the looks after it start this close together.
const BETWEEN_LOOKS_FOR_A_COMMIT: Duration = Duration::from_millis(2);
/// How long a backlog must stand still before it is worth a fetch to see whether it is hollow.
const AT_REST_AFTER: Duration = Duration::from_secs(3);

pub struct Watcher {
    pub observer: BaseConsumer<ClientLog>,
    pub topics: Vec<String>,
    pub partitions: Arc<Partitions>,
    pub paused_topics: Arc<PausedTopics>,
    pub health: Arc<Health>,
}

/// The offsets of a partition that the group has not committed.
#[derive(PartialEq)]
struct Backlog {
    topic: String,
    partition: i32,
    from: i64,
}

impl Watcher {
    /// Looks now and then, and at each message on `wake`, until that closes. With `exit_at_end` it also returns
    /// once the whole group has caught up. This worker's own share would not do: a partition between two workers
    /// is nobody's.
    pub fn watch(&self, wake: &Receiver<()>, exit_at_end: bool) {
        let longest_pause =
            || if exit_at_end && !self.partitions.busy() { BETWEEN_LOOKS_FOR_THE_END } else { BETWEEN_LOOKS };
        let mut pause = longest_pause();
        let (mut backlogs, mut moved) = (Vec::new(), Instant::now());
        loop {
            // Its errors say why a broker cannot be reached, and polling logs them.
            while self.observer.poll(Duration::from_millis(1)).is_some() {}
            match self.backlogs() {
                Ok(found) => {
                    self.health.working(Component::Kafka);
                    if found != backlogs || self.partitions.busy() {
                        (backlogs, moved) = (found, Instant::now());
                    }
                    let at_rest = moved.elapsed() > AT_REST_AFTER;
                    // A paused topic has ended once the letters from before its pause are delivered.
                    let has_ended = |topic| self.paused_topics.contains(topic) && !self.partitions.busy();
                    let mut awaited = backlogs.iter().filter(|it| !has_ended(&it.topic));
                    if exit_at_end && awaited.all(|it| at_rest && self.is_hollow(it).unwrap_or(false)) {
                        return;
                    }
                }
                Err(error) => self.health.stalled(Component::Kafka, &error.to_string()),
            }
            pause = match wake.recv_timeout(pause) {
                Ok(()) => BETWEEN_LOOKS_FOR_A_COMMIT,
                Err(RecvTimeoutError::Timeout) => longest_pause().min(pause * 2),
                Err(RecvTimeoutError::Disconnected) => return,
            };
        }
    }

    /// Reports the lag of every topic that is there, even when another is not.
    fn backlogs(&self) -> anyhow::Result<Vec<Backlog>> {
        let mut all = TopicPartitionList::new();
        let mut missing = None;
        for topic in &self.topics {
            let metadata = self.observer.fetch_metadata(Some(topic), REQUEST_TIMEOUT);
            for found in metadata.with_context(|| self.observer.context().why_unanswered())?.topics() {
                if let Some(error) = found.error() {
                    missing = Some((topic, RDKafkaErrorCode::from(error)));
                }
                for partition in found.partitions() {
                    all.add_partition(topic, partition.id());
                }
            }
        }
        let backlogs = if all.count() == 0 { Ok(Vec::new()) } else { self.measure(&all) };
        match (missing, backlogs) {
            (Some((topic, error)), _) => bail!("cannot read the topic {topic}: {error}"),
            (None, Err(error)) => bail!("cannot read the group's offsets: {error}"),
            (None, Ok(backlogs)) => Ok(backlogs),
        }
    }

    fn measure(&self, all: &TopicPartitionList) -> KafkaResult<Vec<Backlog>> {
        let mut backlogs = Vec::new();
        for (element, Range { start: from, end }) in
            all.elements().iter().zip(uncommitted(&self.observer, all, REQUEST_TIMEOUT)?)
        {
            self.partitions.report_lag(element.topic(), element.partition(), end - from);
            if from != end {
                backlogs.push(Backlog { topic: element.topic().to_owned(), partition: element.partition(), from });
            }
        }
        Ok(backlogs)
    }

    /// Whether a backlog holds no message, as when compaction has removed the last ones.
    fn is_hollow(&self, backlog: &Backlog) -> KafkaResult<bool> {
        let mut list = TopicPartitionList::new();
        list.add_partition_offset(&backlog.topic, backlog.partition, Offset::Offset(backlog.from))?;
        self.observer.assign(&list)?;
        let start = Instant::now();
        let first = std::iter::repeat_with(|| self.observer.poll(Duration::from_millis(100)))
            .take_while(|_| start.elapsed() < REQUEST_TIMEOUT)
            .find_map(|event| event);
        self.observer.unassign()?;
        Ok(matches!(first, Some(Err(KafkaError::PartitionEOF(_)))))
    }
}

/// For each partition, the offsets that the group has yet to commit.
pub fn uncommitted<C: ConsumerContext>(
    observer: &BaseConsumer<C>,
    all: &TopicPartitionList,
    timeout: Duration,
) -> KafkaResult<Vec<Range<i64>>> {
    let bounds = |bound| {
        let mut list = all.clone();
        list.set_all_offsets(bound)?;
        offsets(&observer.offsets_for_times(list, timeout)?)
    };
    // Commits first, so that none can be past the end that is read after it.
    let commits = offsets(&observer.committed_offsets(all.clone(), timeout)?)?;
    let (starts, ends) = (bounds(Offset::Beginning)?, bounds(Offset::End)?);
    // With no commit, or one out of range, the member starts from the beginning.
    let span = |((committed, start), end)| if (start..=end).contains(&committed) { committed..end } else { start..end };
    Ok(commits.into_iter().zip(starts).zip(ends).map(span).collect())
}

/// The offsets in a reply, in the order of the request; negative where there is none.
fn offsets(reply: &TopicPartitionList) -> KafkaResult<Vec<i64>> {
    reply.elements().iter().map(|it| it.error().map(|()| it.offset().to_raw().unwrap_or(-1))).collect()
}
