//! The loop that keeps this worker in its group, whatever the pipeline is doing.

use std::sync::mpsc::SyncSender;
use std::time::{Duration, Instant};

use anyhow::{Context, bail, ensure};
use rdkafka::Message;
use rdkafka::consumer::{CommitMode, Consumer};
use rdkafka::error::{KafkaError, RDKafkaErrorCode};
use rdkafka::message::BorrowedMessage;

use super::feed::Feed;
use super::floods::PausedTopics;
use super::group::{Member, Partitions};
use crate::metrics::Health;
use crate::pipeline::Stopped;

const IDLE_POLL: Duration = Duration::from_millis(10);
/// A pause discards the prefetch, so a full window is first waited out for this long without polling.
const WAIT_BEFORE_PAUSING: Duration = Duration::from_secs(1);
const BETWEEN_LOOKS_FOR_ROOM: Duration = Duration::from_millis(2);
/// The shares of the window that must be free to go on after a wait, and after a pause.
const FREE_TO_GO_ON: f64 = 0.005;
const FREE_TO_RESUME: f64 = 0.25;
/// From the start of a shutdown. With the close, they fit Kubernetes's default grace of 30 s.
const WITHDRAW_AFTER: Duration = Duration::from_secs(10);
const GIVE_UP_AFTER: Duration = Duration::from_secs(25);

#[derive(Clone, Copy)]
enum Flow {
    Open,
    Waiting { since: Instant },
    Paused,
}

pub struct Poller<'a> {
    pub member: &'a Member,
    pub partitions: &'a Partitions,
    pub paused_topics: &'a PausedTopics,
    pub health: &'a Health,
    pub feed: Feed,
    /// If someone waits for the end: commits are made as soon as the work runs out, and told here.
    pub commits: Option<&'a SyncSender<()>>,
}

impl Poller<'_> {
    pub fn read_until(&mut self, stop: impl Fn() -> bool) -> anyhow::Result<()> {
        let mut flow = Flow::Open;
        let mut uncommitted = false;
        while !stop() {
            let start = Instant::now();
            while start.elapsed() < IDLE_POLL {
                flow = self.turn(flow)?;
            }
            self.health.beat();
            ensure!(!self.feed.intake.is_stopped(), Stopped);
            self.partitions.follow_position(self.member)?;
            // Asked first, so that the offsets stored next are final if it says idle.
            let idle = !self.partitions.busy();
            uncommitted |= self.partitions.store_offsets(self.member);
            if let Some(commits) = self.commits.filter(|_| idle && uncommitted) {
                uncommitted = self.member.commit_consumer_state(CommitMode::Async).is_err();
                // A full channel has told of a commit already.
                let _ = commits.try_send(());
            }
        }
        Ok(())
    }

    fn turn(&mut self, flow: Flow) -> anyhow::Result<Flow> {
        match flow {
            Flow::Open => {
                let timeout = if self.feed.has_unflushed() { Duration::ZERO } else { IDLE_POLL };
                let Some(message) = poll(self.member, timeout)? else {
                    self.feed.flush()?;
                    return Ok(Flow::Open);
                };
                self.receive(&message)?;
                if self.feed.admit()? {
                    return Ok(Flow::Open);
                }
                self.feed.flush()?;
                Ok(Flow::Waiting { since: Instant::now() })
            }
            Flow::Waiting { .. } if self.admit_if_free(FREE_TO_GO_ON)? => Ok(Flow::Open),
            Flow::Waiting { since } => {
                std::thread::sleep(BETWEEN_LOOKS_FOR_ROOM);
                Ok(if since.elapsed() < WAIT_BEFORE_PAUSING { flow } else { Flow::Paused })
            }
            Flow::Paused if self.admit_if_free(FREE_TO_RESUME)? => {
                self.partitions.resume_all(self.member)?;
                Ok(Flow::Open)
            }
            Flow::Paused => {
                self.feed.flush()?;
                self.feed.drop_withdrawn();
                if let Some(message) = poll(self.member, IDLE_POLL)? {
                    self.receive(&message)?;
                    self.partitions.pause(self.member, message.topic(), message.partition())?;
                }
                Ok(Flow::Paused)
            }
        }
    }

    fn admit_if_free(&mut self, share: f64) -> anyhow::Result<bool> {
        Ok(self.feed.intake.free() >= share && self.feed.admit()?)
    }

    fn receive(&mut self, message: &BorrowedMessage) -> anyhow::Result<()> {
        match self.partitions.assignment(message.topic(), message.partition()) {
            Some(assignment) if self.paused_topics.contains(message.topic()) => {
                // It stays unfinished, so no commit passes it.
                assignment.offsets.lock().received(message.offset(), 1);
                Ok(self.partitions.pause(self.member, message.topic(), message.partition())?)
            }
            Some(assignment) => self.feed.receive(message, assignment),
            // It was revoked, and its next owner reads this message.
            None => Ok(()),
        }
    }

    /// Reads no more, and waits for the records that are on their way.
    pub fn drain(mut self) -> anyhow::Result<()> {
        let start = Instant::now();
        self.feed.close()?;
        while self.partitions.busy() {
            ensure!(!self.feed.intake.is_stopped(), Stopped);
            if start.elapsed() > GIVE_UP_AFTER {
                tracing::warn!("some records did not finish in time; they will be delivered again");
                break;
            }
            if start.elapsed() > WITHDRAW_AFTER {
                self.partitions.withdraw_all();
            }
            // Such a message is never noted, so no commit passes it.
            if let Some(Ok(message)) = self.member.poll(IDLE_POLL) {
                self.partitions.pause(self.member, message.topic(), message.partition())?;
            }
            self.health.beat();
            self.partitions.store_offsets(self.member);
        }
        Ok(())
    }
}

/// The client logs every error and recovers from most by itself.
fn poll(member: &Member, timeout: Duration) -> anyhow::Result<Option<BorrowedMessage<'_>>> {
    use RDKafkaErrorCode::*;
    match member.poll(timeout).transpose() {
        Ok(message) => Ok(message),
        Err(error @ (KafkaError::MessageConsumptionFatal(_) | KafkaError::MessageConsumption(Fatal))) => {
            Err(error).context("the Kafka client cannot go on")
        }
        Err(KafkaError::MessageConsumption(code @ (BadCompression | BadMessage | NotImplemented))) => {
            bail!("a batch of messages cannot be decoded, and reading on would skip it: {code}")
        }
        Err(KafkaError::MessageConsumption(
            code @ (InconsistentGroupProtocol | InvalidSessionTimeout | InvalidGroupId),
        )) => {
            bail!("the group refuses this worker; check kafka.group and kafka.properties: {code}")
        }
        Err(_) => Ok(None),
    }
}
