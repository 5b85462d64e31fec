//! Drains the store's outbox into the topic of belief changes. An event is deleted only once Kafka has confirmed it.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Context;
use rdkafka::error::RDKafkaErrorCode;
use rdkafka::producer::{FutureProducer, FutureRecord};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use super::client_log::ClientLog;
use super::clients::Clients;
use super::dead_letters::confirmed;
use super::publisher::{key_of, largest_message};
use crate::config::KafkaSettings;
use crate::domain::{Digest, Time};
use crate::metrics::{CHANGES_DELAY_SECONDS, CHANGES_PUBLISHED, Component, Health, RETRIES};
use crate::pipeline::ledger::{Ledger, Turn};
use crate::retry::Backoff;

const BETWEEN_LOOKS: Duration = Duration::from_millis(200);
/// What Kafka adds to a message's key and value.
const MESSAGE_OVERHEAD: usize = 100;
const PROPERTIES: [(&str, &str); 3] = [
    // No event is written after an earlier one has failed.
    ("enable.idempotence", "true"),
    ("enable.gapless.guarantee", "true"),
    // We retry by ourselves, and a turn should end within its lease.
    ("message.timeout.ms", "10000"),
];

pub struct Changes {
    clients: Clients,
    topic: String,
    ledger: Arc<Ledger>,
    health: Arc<Health>,
    /// Names this process in the outbox's lease.
    id: Digest,
    cursor: String,
    /// Made anew after any failure, so that nothing of the failed turn is still queued.
    connection: Option<Connection>,
}

struct Connection {
    producer: FutureProducer<ClientLog>,
    largest_message: usize,
}

#[derive(PartialEq)]
enum Outbox {
    Empty,
    AnothersTurn,
    MayHoldMore,
}

impl Changes {
    /// `None` if the settings name no topic for them.
    pub fn new(settings: &KafkaSettings, ledger: Arc<Ledger>, health: Arc<Health>) -> anyhow::Result<Option<Self>> {
        let Some(topic) = settings.changes_topic.clone() else { return Ok(None) };
        let mut settings = settings.clone();
        settings.properties.extend(PROPERTIES.map(|(name, value)| (name.to_owned(), value.into())));
        let clients = Clients::new(&settings, false)?;
        Ok(Some(Self { clients, topic, ledger, health, id: Digest::random(), cursor: String::new(), connection: None }))
    }

    /// Waits through outages. It returns when it finds the outbox empty after `finish`.
    pub async fn publish(mut self, finish: CancellationToken) {
        let new_backoff = || Backoff::new(BETWEEN_LOOKS, Duration::from_secs(2));
        let mut backoff = new_backoff();
        CHANGES_PUBLISHED.inc_by(0);
        loop {
            let is_last = finish.is_cancelled();
            match self.step().await {
                Ok(outbox) => {
                    self.health.working(Component::Changes);
                    backoff = new_backoff();
                    match outbox {
                        Outbox::Empty if is_last => return,
                        Outbox::Empty => _ = tokio::time::timeout(BETWEEN_LOOKS, finish.cancelled()).await,
                        Outbox::AnothersTurn => tokio::time::sleep(BETWEEN_LOOKS).await,
                        Outbox::MayHoldMore => {}
                    }
                }
                Err(error) => {
                    let cause = format!("changes gather in the store, unpublished (kafka.changes_topic): {error:#}");
                    self.health.stalled(Component::Changes, &cause);
                    RETRIES.with_label_values(&[Component::Changes.name()]).inc();
                    backoff.wait().await;
                }
            }
        }
    }

    async fn step(&mut self) -> anyhow::Result<Outbox> {
        let Some(since) = self.ledger.outbox_waiting_since(&self.cursor).await? else {
            if !std::mem::take(&mut self.cursor).is_empty() {
                return Ok(Outbox::MayHoldMore);
            }
            CHANGES_DELAY_SECONDS.set(0);
            return Ok(Outbox::Empty);
        };
        CHANGES_DELAY_SECONDS.set((Time::now().micros() - since.micros()).max(0) / 1_000_000);
        let connection = match self.connection.take() {
            Some(connection) => connection,
            None => self.connect().await?,
        };
        let Some(turn) = self.ledger.take_turn(self.id, &self.cursor).await? else {
            self.connection = Some(connection);
            return Ok(Outbox::AnothersTurn);
        };
        let sent = connection.send(&self.topic, &turn).await;
        self.connection = sent.is_ok().then_some(connection);
        self.ledger.end_turn(&turn, sent.is_ok()).await?;
        CHANGES_PUBLISHED.inc_by(sent.with_context(|| format!("cannot publish to {}", self.topic))?);
        self.cursor = turn.cursor();
        Ok(Outbox::MayHoldMore)
    }

    async fn connect(&self) -> anyhow::Result<Connection> {
        let largest_message = largest_message(&self.clients, &self.topic).await?;
        Ok(Connection { producer: self.clients.publisher(largest_message, ClientLog)?, largest_message })
    }
}

impl Connection {
    /// Returns how many events there were, once all are confirmed.
    async fn send(&self, topic: &str, turn: &Turn) -> anyhow::Result<u64> {
        let (mut unconfirmed, mut sent) = (VecDeque::new(), 0);
        for bundle in turn.bundles() {
            let bundle = bundle?;
            let key = key_of(&bundle.space);
            for mut event in bundle.events {
                if key.len() + event.len() + MESSAGE_OVERHEAD > self.largest_message {
                    event = without_details(&event)?;
                }
                while let Err((error, _)) = self
                    .producer
                    .send_result(FutureRecord::to(topic).key(&key).payload(&event))
                    .map(|delivery| unconfirmed.push_back(delivery))
                {
                    let is_full = error.rdkafka_error_code() == Some(RDKafkaErrorCode::QueueFull);
                    confirmed(unconfirmed.pop_front().filter(|_| is_full).ok_or(error)).await?;
                }
                sent += 1;
            }
        }
        for delivery in unconfirmed {
            confirmed(Ok(delivery)).await?;
        }
        Ok(sent)
    }
}

/// One value that is too large for the topic must not hold up every other event.
fn without_details(event: &str) -> serde_json::Result<String> {
    let mut event: Value = serde_json::from_str(event)?;
    if let Some(belief) = event.get_mut("belief") {
        *belief = json!({"id": belief["id"], "truncated": true});
    }
    Ok(event.to_string())
}
