//! Produces a run's messages in waves, and remembers what must come of each.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;
use std::time::Duration;

use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::producer::{FutureProducer, FutureRecord, Producer};
use rdkafka::{Message, Offset, TopicPartitionList};
use regex::bytes::Regex;
use serde_json::{Value, json};

use super::schedule::{Schedule, Shape};
use super::until;
use crate::support::{PATIENCE, RUNTIME, Topic, kafka, unique_name, workload};

pub const PARTITIONS: usize = 6;
pub const WAVE: usize = 24;
/// The model refuses any call that holds this word.
pub const POISON: &str = "Hemlock";
const SUBJECTS: usize = 8;
const CODECS: [&str; 5] = ["none", "gzip", "snappy", "lz4", "zstd"];
const MOST_RECORDS: usize = 8000;

/// The workload, with each record's number in its text, by which the model and the proxy know it.
pub fn numbered_records(count: usize, seed: u64) -> Vec<Value> {
    let mut records = workload::records(count, SUBJECTS, seed);
    for (number, record) in records.iter_mut().enumerate() {
        record["text"] = format!("{} This is note {number:05}.", record["text"].as_str().unwrap()).into();
    }
    records
}

pub fn numbers_in(bytes: &[u8]) -> impl Iterator<Item = usize> {
    static NOTE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"is note ([0-9]{5})\.").unwrap());
    NOTE.captures_iter(bytes).map(|found| std::str::from_utf8(&found[1]).unwrap().parse().unwrap())
}

/// The first subject is spread over all partitions, and each other one keeps to its own.
pub fn partition_of(number: usize) -> usize {
    (if number.is_multiple_of(SUBJECTS) { number / SUBJECTS } else { number % SUBJECTS }) % PARTITIONS
}

pub struct Feed {
    pub topic: Topic,
    shape: Shape,
    /// One for each codec.
    producers: Vec<FutureProducer>,
    records: Vec<Value>,
    pub sent: usize,
    pub poisoned: BTreeSet<usize>,
    /// The payloads by partition and offset.
    pub unreadable: BTreeMap<(i32, i64), String>,
}

struct Outgoing {
    partition: usize,
    key: String,
    payload: String,
}

impl Feed {
    pub fn new(brokers: &str, schedule: &Schedule) -> Self {
        let mut settings = vec![("max.message.bytes", "5000000")];
        if schedule.shape == Shape::Compacted {
            settings.extend([("cleanup.policy", "compact"), ("segment.ms", "1"), ("min.cleanable.dirty.ratio", "0")]);
        }
        let topic = Topic::create_with(kafka::client_config_for(brokers), &unique_name(), PARTITIONS as i32, &settings);
        let producer = |codec| {
            let mut config = topic.config.clone();
            config.set("compression.type", codec).set("enable.idempotence", "true");
            config.set("reconnect.backoff.max.ms", "500");
            if schedule.shape == Shape::Transactional {
                config.set("transactional.id", format!("{}-{codec}", topic.name));
                config.set("transaction.timeout.ms", "600000");
            }
            let producer: FutureProducer = config.create().unwrap();
            if schedule.shape == Shape::Transactional {
                producer.init_transactions(PATIENCE).unwrap();
            }
            producer
        };
        let (producers, records) = (CODECS.map(producer).into(), numbered_records(MOST_RECORDS, schedule.seed));
        let (shape, poisoned, unreadable) = (schedule.shape, BTreeSet::new(), BTreeMap::new());
        let mut feed = Self { topic, shape, producers, records, sent: 0, poisoned, unreadable };
        if shape == Shape::Compacted {
            feed.compact();
        }
        feed
    }

    pub fn records(&self) -> &[Value] {
        &self.records[..self.sent]
    }

    /// Every fourth wave ends with a message that cannot be read.
    pub fn wave(&mut self) {
        let (numbers, wave) = (self.sent..self.sent + WAVE, self.sent / WAVE);
        assert!(numbers.end <= MOST_RECORDS, "the run has gone on for too long");
        if self.shape == Shape::Transactional && wave % 2 == 1 {
            self.send(&numbers.clone().map(|number| self.decoy(number)).collect::<Vec<_>>(), false);
        }
        self.send(&numbers.map(|number| self.outgoing(number)).collect::<Vec<_>>(), true);
        self.sent += WAVE;
        if wave % 4 == 0 {
            self.send_unreadable(5);
        }
    }

    /// Returns the record's number.
    pub fn send_poison(&mut self) -> usize {
        let number = self.sent + WAVE / 2;
        self.records[number]["text"] = format!("I live in {POISON}. This is note {number:05}.").into();
        self.poisoned.insert(number);
        self.wave();
        number
    }

    /// It names no subject.
    pub fn send_unreadable(&mut self, words: usize) {
        let (partition, payload) = (self.unreadable.len() % PARTITIONS, json!({"text": "word ".repeat(words)}));
        let message = Outgoing { partition, key: unique_name(), payload: payload.to_string() };
        let offset = self.send(std::slice::from_ref(&message), true)[0];
        self.unreadable.insert((partition as i32, offset), message.payload);
    }

    fn outgoing(&self, number: usize) -> Outgoing {
        Outgoing { partition: partition_of(number), key: number.to_string(), payload: self.records[number].to_string() }
    }

    /// A record that is aborted or compacted away, and would show in the store if it were read.
    fn decoy(&self, number: usize) -> Outgoing {
        let record = json!({"id": format!("decoy-{number}"), "subject": "decoy", "text": "I live in Nowhere."});
        Outgoing { payload: record.to_string(), ..self.outgoing(number) }
    }

    /// Leaves a gap between the first two waves of every partition.
    fn compact(&mut self) {
        self.wave();
        let gaps = self.topic.ends();
        self.send(&(WAVE..2 * WAVE).map(|number| self.decoy(number)).collect::<Vec<_>>(), true);
        for _ in 0..2 {
            // The cleaner leaves the newest segment alone, and a later message starts the next.
            std::thread::sleep(Duration::from_millis(20));
            self.wave();
        }
        let reader: BaseConsumer = self.topic.config.clone().set("group.id", unique_name()).create().unwrap();
        for (partition, gap) in (0..).zip(gaps) {
            let mut start = TopicPartitionList::new();
            start.add_partition_offset(&self.topic.name, partition, Offset::Offset(gap)).unwrap();
            until("the cleaner has removed the decoys", || {
                reader.assign(&start).unwrap();
                reader.poll(Duration::from_secs(2)).is_some_and(|first| first.is_ok_and(|it| it.offset() > gap))
            });
        }
    }

    /// Returns the offsets. Only a transaction can be not `kept`.
    fn send(&self, messages: &[Outgoing], kept: bool) -> Vec<i64> {
        let (producer, atomic) = (&self.producers[self.sent / WAVE % CODECS.len()], self.shape == Shape::Transactional);
        if atomic {
            producer.begin_transaction().unwrap();
        }
        let start = |Outgoing { partition, key, payload }: &Outgoing| {
            let record = FutureRecord::to(&self.topic.name).partition(*partition as i32).key(key).payload(payload);
            producer.send_result(record).map_err(|(error, _)| error).unwrap()
        };
        let deliveries: Vec<_> = messages.iter().map(start).collect();
        let offsets = deliveries.into_iter().map(|it| RUNTIME.block_on(it).unwrap().unwrap().offset).collect();
        if atomic {
            let end = if kept { Producer::commit_transaction } else { Producer::abort_transaction };
            end(producer, PATIENCE).unwrap();
        }
        offsets
    }
}
