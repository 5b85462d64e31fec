//! Reads the dead-letter topic back. It joins no group and commits nothing: the store knows what was retried.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use anyhow::{Context, bail, ensure};
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::message::{OwnedHeaders, OwnedMessage};
use rdkafka::{Message, Offset, Timestamp, TopicPartitionList};
use tokio::task::block_in_place;

use super::client_log::ClientLog;
use super::clients::Clients;
use super::dead_letters::{self as header, headers_of};
use crate::config::KafkaSettings;
use crate::domain::{Digest, Hasher};
use crate::pipeline::ledger::Ledger;

const ANSWER_WITHIN: Duration = Duration::from_secs(10);
const PAGE_LETTERS: usize = 1000;
const PAGE_BYTES: usize = 8 << 20;

pub struct DeadLetter {
    /// Equal for two letters of one message.
    pub id: Digest,
    /// As it was in its own topic, with its place and time there.
    pub message: OwnedMessage,
    pub reason: String,
    /// Of the whole message, in bytes.
    pub size: usize,
    pub truncated: bool,
}

impl DeadLetter {
    /// `None` for a message that no worker wrote.
    fn read(letter: &impl Message) -> Option<Self> {
        let headers = headers_of(letter)?;
        // Ours come last, and the message may have brought some of the same names.
        let (own, ours) = headers.split_at(headers.iter().rposition(|it| it.key == header::REASON)?);
        let text = |name| str::from_utf8(ours.iter().find(|it| it.key == name)?.value?).ok();
        let (topic, millis) = (text(header::TOPIC)?, text(header::TIMESTAMP).and_then(|it| it.parse().ok()));
        let (partition, offset) = (text(header::PARTITION)?.parse().ok()?, text(header::OFFSET)?.parse().ok()?);
        let whole_size = text(header::TRUNCATED).and_then(|it| it.parse().ok());
        let parts =
            own.iter().flat_map(|it| [Some(it.key.as_bytes()), it.value]).chain([letter.key(), letter.payload()]);
        let id = Hasher::new("letter").text(topic).number(i64::from(partition)).number(offset);
        Some(Self {
            // The time tells apart two topics that had the same name.
            id: id.number(millis.unwrap_or(-1)).finish(),
            message: OwnedMessage::new(
                letter.payload().map(Vec::from),
                letter.key().map(Vec::from),
                topic.to_owned(),
                millis.map_or(Timestamp::NotAvailable, Timestamp::CreateTime),
                partition,
                offset,
                Some(own.iter().cloned().fold(OwnedHeaders::new(), OwnedHeaders::insert)),
            ),
            reason: text(header::REASON)?.to_owned(),
            size: whole_size.unwrap_or_else(|| parts.flatten().map(<[u8]>::len).sum()),
            truncated: whole_size.is_some(),
        })
    }

    pub fn origin(&self) -> String {
        format!("{}/{}@{}", self.message.topic(), self.message.partition(), self.message.offset())
    }
}

pub struct LetterBox {
    clients: Clients,
    reader: BaseConsumer<ClientLog>,
    /// For the messages of truncated letters.
    origins: Option<BaseConsumer<ClientLog>>,
    /// The partitions that have not been read to their end.
    unfinished: HashSet<i32>,
    seen: HashSet<Digest>,
    /// How many messages were no dead letters.
    pub foreign: u64,
}

impl LetterBox {
    /// A topic that does not exist is an empty box.
    pub fn open(settings: &KafkaSettings) -> anyhow::Result<Self> {
        let (clients, topic) = (Clients::new(settings, true)?, settings.dead_letter_topic());
        let reader: BaseConsumer<_> = clients.reader(ClientLog)?;
        let metadata = reader.fetch_metadata(Some(&topic), ANSWER_WITHIN);
        let mut all = TopicPartitionList::new();
        for found in metadata.context("no broker answers; check kafka.brokers and kafka.properties")?.topics() {
            match found.error().map(RDKafkaErrorCode::from) {
                None | Some(RDKafkaErrorCode::UnknownTopicOrPartition) => {}
                Some(error) => bail!("cannot read the topic {topic}: {error}"),
            }
            for partition in found.partitions() {
                all.add_partition_offset(&topic, partition.id(), Offset::Beginning)?;
            }
        }
        reader.assign(&all)?;
        let unfinished = all.elements().iter().map(|it| it.partition()).collect();
        Ok(Self { clients, reader, origins: None, unfinished, seen: HashSet::new(), foreign: 0 })
    }

    /// The next letters, each message once, less those that the ledger knows to be retried. `None` at the end.
    pub async fn next(&mut self, ledger: Option<&Ledger>) -> anyhow::Result<Option<Vec<DeadLetter>>> {
        if self.unfinished.is_empty() {
            return Ok(None);
        }
        let mut letters = block_in_place(|| self.page())?;
        if let Some(ledger) = ledger {
            let retried = ledger.retried(&letters.iter().map(|letter| letter.id).collect::<Vec<_>>()).await?;
            letters.retain(|letter| !retried.contains(&letter.id));
        }
        Ok(Some(letters))
    }

    fn page(&mut self) -> anyhow::Result<Vec<DeadLetter>> {
        let (mut letters, mut bytes) = (Vec::new(), 0);
        while !self.unfinished.is_empty() && letters.len() < PAGE_LETTERS && bytes < PAGE_BYTES {
            match next_event(&self.reader).context("cannot read the dead-letter topic")? {
                Event::End(partition) => _ = self.unfinished.remove(&partition),
                Event::Message(message) => match DeadLetter::read(&message) {
                    None => self.foreign += 1,
                    Some(letter) => {
                        bytes += letter.size;
                        letters.extend(self.seen.insert(letter.id).then_some(letter));
                    }
                },
            }
        }
        Ok(letters)
    }

    /// The whole message of a truncated letter, from its own topic.
    pub fn fetch_whole(&mut self, start: &OwnedMessage) -> anyhow::Result<OwnedMessage> {
        let origins = match &mut self.origins {
            Some(origins) => origins,
            unset => unset.insert(self.clients.observer(ClientLog)?),
        };
        let mut list = TopicPartitionList::new();
        list.add_partition_offset(start.topic(), start.partition(), Offset::Offset(start.offset()))?;
        origins.assign(&list)?;
        let first = next_event(origins);
        origins.unassign()?;
        let place = |message: &OwnedMessage| (message.offset(), message.timestamp().to_millis());
        match first? {
            Event::Message(message) if place(&message) == place(start) => Ok(message),
            _ => bail!("its topic no longer has it"),
        }
    }
}

enum Event {
    Message(OwnedMessage),
    End(i32),
}

fn next_event(reader: &BaseConsumer<ClientLog>) -> anyhow::Result<Event> {
    let start = Instant::now();
    loop {
        match reader.poll(Duration::from_millis(100)) {
            Some(Ok(message)) => return Ok(Event::Message(message.detach())),
            Some(Err(KafkaError::PartitionEOF(partition))) => return Ok(Event::End(partition)),
            Some(Err(error)) => return Err(error.into()),
            None => ensure!(start.elapsed() < ANSWER_WITHIN, "Kafka does not answer"),
        }
    }
}
