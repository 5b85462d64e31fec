//! The partitions that this worker holds, as the group gives and takes them.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use rdkafka::config::RDKafkaLogLevel;
use rdkafka::consumer::{BaseConsumer, Consumer, ConsumerContext, Rebalance};
use rdkafka::error::{KafkaError, KafkaResult};
use rdkafka::{ClientContext, Offset, TopicPartitionList};

use super::client_log::ClientLog;
use super::offsets::Offsets;
use crate::domain::Outcome;
use crate::metrics::{KAFKA_LAG, KAFKA_OFFSET_RESETS};
use crate::pipeline::Listener;

pub type Member = BaseConsumer<Group>;

/// One spell of holding a partition. If the partition comes back it gets a new one, so that late outcomes
/// of this spell cannot move its offset.
#[derive(Default)]
pub struct Assignment {
    pub offsets: Mutex<Offsets>,
    /// Since its last unreadable message.
    pub gave_record: AtomicBool,
    withdrawn: AtomicBool,
}

impl Listener for Assignment {
    fn settled(&self, offset: i64, _: &Outcome) {
        self.offsets.lock().settled(offset);
    }

    fn withdrawn(&self) -> bool {
        self.withdrawn.load(Ordering::Relaxed)
    }
}

#[derive(Default)]
struct Held {
    assignment: Arc<Assignment>,
    stored: Option<i64>,
    paused: bool,
}

/// By topic and partition.
#[derive(Default)]
pub struct Partitions(Mutex<BTreeMap<String, BTreeMap<i32, Held>>>);

impl Partitions {
    pub fn assignment(&self, topic: &str, partition: i32) -> Option<Arc<Assignment>> {
        self.with(topic, partition, |held| held.assignment.clone())
    }

    /// Whether any record is still on its way. Each one holds its assignment until it is settled or dropped.
    pub fn busy(&self) -> bool {
        self.0.lock().values().flat_map(BTreeMap::values).any(|held| Arc::strong_count(&held.assignment) > 1)
    }

    pub fn withdraw_all(&self) {
        self.each(|_, _, held| held.assignment.withdrawn.store(true, Ordering::Relaxed));
    }

    pub fn report_lag(&self, topic: &str, partition: i32, lag: i64) {
        self.with(topic, partition, |_| KAFKA_LAG.with_label_values(&[topic, &partition.to_string()]).set(lag));
    }

    /// Call it for a partition that has just given a message: pausing one that is still starting can strand it.
    pub fn pause(&self, member: &Member, topic: &str, partition: i32) -> KafkaResult<()> {
        self.with(topic, partition, |held| held.paused = true);
        let mut list = TopicPartitionList::new();
        list.add_partition(topic, partition);
        member.pause(&list)
    }

    pub fn resume_all(&self, member: &Member) -> KafkaResult<()> {
        let mut paused = TopicPartitionList::new();
        self.each(|topic, partition, held| {
            if std::mem::take(&mut held.paused) {
                paused.add_partition(topic, partition);
            }
        });
        if paused.count() == 0 { Ok(()) } else { member.resume(&paused) }
    }

    /// Steps over trailing transaction markers. Every message polled so far must have been received.
    pub fn follow_position(&self, member: &Member) -> KafkaResult<()> {
        for element in member.position()?.elements() {
            if let Offset::Offset(position) = element.offset() {
                self.with(element.topic(), element.partition(), |held| held.assignment.offsets.lock().passed(position));
            }
        }
        Ok(())
    }

    /// Gives the client the offsets that are safe to commit. Returns whether any has moved.
    pub fn store_offsets(&self, member: &Member) -> bool {
        let mut moved = false;
        self.each(|topic, partition, held| {
            let committable = held.assignment.offsets.lock().committable();
            let Some(offset) = committable.filter(|_| committable != held.stored) else { return };
            // It fails while a partition is changing hands; the next call tries again.
            if member.store_offset(topic, partition, offset - 1).is_ok() {
                held.stored = committable;
                moved = true;
            }
        });
        moved
    }

    fn with<T>(&self, topic: &str, partition: i32, action: impl FnOnce(&mut Held) -> T) -> Option<T> {
        self.0.lock().get_mut(topic)?.get_mut(&partition).map(action)
    }

    fn each(&self, mut action: impl FnMut(&str, i32, &mut Held)) {
        for (topic, partitions) in self.0.lock().iter_mut() {
            partitions.iter_mut().for_each(|(partition, held)| action(topic, *partition, held));
        }
    }

    fn assign(&self, topic: &str, partition: i32) {
        tracing::info!(topic, partition, "assigned");
        self.0.lock().entry(topic.to_owned()).or_default().insert(partition, Held::default());
    }

    fn revoke(&self, topic: &str, partition: i32) {
        tracing::info!(topic, partition, "revoked");
        if let Some(held) = self.0.lock().get_mut(topic).and_then(|partitions| partitions.remove(&partition)) {
            held.assignment.withdrawn.store(true, Ordering::Relaxed);
            // An error means that its lag was never reported.
            let _ = KAFKA_LAG.remove_label_values(&[topic, &partition.to_string()]);
        }
    }
}

/// The member's callbacks, which run inside `poll`.
pub struct Group {
    pub partitions: Arc<Partitions>,
}

impl ClientContext for Group {
    fn log(&self, level: RDKafkaLogLevel, facility: &str, message: &str) {
        // The client goes on from the earliest message, and says so only here.
        if matches!(level, RDKafkaLogLevel::Warning) && facility == "OFFSET" && message.contains("offset reset") {
            KAFKA_OFFSET_RESETS.inc();
            tracing::error!(
                detail = message,
                "Kafka no longer has messages that were not read yet; raise the topic's retention, and produce them again"
            );
        }
        ClientLog.log(level, facility, message);
    }

    fn error(&self, error: KafkaError, reason: &str) {
        ClientLog.error(error, reason);
    }
}

impl ConsumerContext for Group {
    fn pre_rebalance(&self, member: &Member, rebalance: &Rebalance<'_>) {
        match rebalance {
            Rebalance::Assign(list) => {
                list.elements().iter().for_each(|it| self.partitions.assign(it.topic(), it.partition()));
            }
            Rebalance::Revoke(list) => {
                self.partitions.store_offsets(member);
                // A pause would outlive the assignment. Those that we keep are paused again by their next message.
                if let Err(error) = self.partitions.resume_all(member) {
                    tracing::error!(%error, "cannot resume partitions");
                }
                list.elements().iter().for_each(|it| self.partitions.revoke(it.topic(), it.partition()));
            }
            Rebalance::Error(error) => tracing::warn!(%error, "a rebalance failed"),
        }
    }
}
