//! Where packs leave requests for a batch, and find the answers. It is filled anew at each start.
//!
//! Answers are found by line, not by request, so it does not matter if packs are formed differently the next time.

use std::sync::OnceLock;

use anyhow::{Context, bail};
use parking_lot::Mutex;
use rusqlite::{Connection, OptionalExtension, params};
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;

use crate::domain::{Digest, Time};
use crate::extract::grounding;
use crate::llm::Verdict;

const ORDERS_WAITING: usize = 64;
/// A line whose request the provider failed this often is asked directly, where the cause can be told.
const MOST_ERRORS: usize = 2;

const SCHEMA: &str = "
    PRAGMA journal_mode = OFF; PRAGMA cache_size = -16000;
    CREATE TABLE calls (id TEXT PRIMARY KEY, batch TEXT, state TEXT NOT NULL);
    CREATE INDEX calls_of_batch ON calls (batch);
    CREATE TABLE answers (call TEXT PRIMARY KEY, answer TEXT NOT NULL);
    CREATE TABLE messages (call TEXT PRIMARY KEY, message TEXT NOT NULL);
    CREATE TABLE lines (line TEXT, call TEXT, place INTEGER, PRIMARY KEY (line, call)) WITHOUT ROWID;
    CREATE TABLE undated (uid TEXT PRIMARY KEY, received INTEGER NOT NULL) WITHOUT ROWID;
    BEGIN";

/// What the store keeps of a request: hashes and times.
#[derive(Serialize, Deserialize)]
pub struct Call {
    pub id: Digest,
    pub lines: Vec<Digest>,
    /// When each of its records that has no time of its own was received.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub undated: Vec<(Digest, Time)>,
}

pub struct Order {
    pub call: Call,
    /// For the batch's input file.
    pub line: String,
}

/// Where a line stands.
#[derive(PartialEq)]
pub(super) enum Standing {
    Answered {
        call: String,
        place: usize,
    },
    Waiting,
    /// Batches gave no usable answer.
    Troubled,
    Unsent,
}

pub struct Tray {
    /// A private temporary database, which SQLite unlinks as it opens it.
    scratch: Mutex<Connection>,
    orders: mpsc::Sender<Order>,
    failure: OnceLock<String>,
}

impl Tray {
    pub fn new() -> anyhow::Result<(Self, mpsc::Receiver<Order>)> {
        let scratch = Connection::open("").and_then(|scratch| scratch.execute_batch(SCHEMA).map(|()| scratch));
        let (orders, receiver) = mpsc::channel(ORDERS_WAITING);
        let scratch = Mutex::new(scratch.context("cannot open a temporary file for batch results")?);
        Ok((Self { scratch, orders, failure: OnceLock::new() }, receiver))
    }

    /// Notes that a request is, or will be, in a batch.
    pub fn expect(&self, call: &Call, batch: Option<Digest>) -> anyhow::Result<()> {
        let (scratch, id) = (self.scratch.lock(), call.id.to_string());
        let batch = batch.map(|batch| batch.to_string());
        scratch.prepare_cached("REPLACE INTO calls VALUES (?, ?, 'waiting')")?.execute(params![id, batch])?;
        let mut insert = scratch.prepare_cached("INSERT OR IGNORE INTO lines VALUES (?, ?, ?)")?;
        for (place, line) in (0..).zip(&call.lines) {
            insert.execute(params![line.to_string(), id, place])?;
        }
        let sql = "INSERT INTO undated VALUES (?1, ?2) ON CONFLICT DO UPDATE SET received = min(received, ?2)";
        for (uid, received) in &call.undated {
            scratch.prepare_cached(sql)?.execute(params![uid.to_string(), received.micros()])?;
        }
        Ok(())
    }

    /// Notes that these requests, which were expected, went into a batch.
    pub fn assign(&self, calls: &[Call], batch: Digest) -> anyhow::Result<()> {
        let scratch = self.scratch.lock();
        let mut update = scratch.prepare_cached("UPDATE calls SET batch = ? WHERE id = ?")?;
        Ok(calls.iter().try_for_each(|call| update.execute([batch.to_string(), call.id.to_string()]).map(drop))?)
    }

    /// Keeps what a request showed the model, which its claims are checked against.
    pub fn keep_message(&self, call: &str, message: &str) -> anyhow::Result<()> {
        self.scratch.lock().prepare_cached("REPLACE INTO messages VALUES (?, ?)")?.execute([call, message])?;
        Ok(())
    }

    /// Says whether the request was still waiting for this.
    pub fn keep_verdict(&self, call: &str, verdict: Verdict) -> anyhow::Result<bool> {
        let scratch = self.scratch.lock();
        let state = match verdict {
            Verdict::Answer(answer) if grounding::check(&answer).is_ok() => {
                scratch.prepare_cached("INSERT OR IGNORE INTO answers VALUES (?, ?)")?.execute([call, &answer])?;
                "answered"
            }
            Verdict::Answer(_) | Verdict::Unusable => "unusable",
            Verdict::Error => "error",
            Verdict::Expired => return Ok(false),
        };
        let sql = "UPDATE calls SET state = ? WHERE id = ? AND state = 'waiting'";
        Ok(scratch.prepare_cached(sql)?.execute([state, call])? > 0)
    }

    /// Gives up on the requests of a batch that have no result, and says whether any has one.
    pub fn close(&self, batch: Digest) -> anyhow::Result<bool> {
        let (scratch, batch) = (self.scratch.lock(), batch.to_string());
        scratch.execute("DELETE FROM calls WHERE batch = ? AND state = 'waiting'", [&batch])?;
        Ok(scratch.query_row("SELECT count(*) > 0 FROM calls WHERE batch = ?", [&batch], |row| row.get(0))?)
    }

    /// Fails if a pack could not use the tray.
    pub fn ensure_working(&self) -> anyhow::Result<()> {
        self.failure.get().map_or(Ok(()), |cause| bail!("cannot keep batch results in a temporary file: {cause}"))
    }

    /// After one failure nothing in the tray is trusted.
    pub(super) fn checked<T>(&self, result: anyhow::Result<T>) -> Option<T> {
        let result = result.map_err(|error| self.failure.set(error.to_string()));
        result.ok().filter(|_| self.failure.get().is_none())
    }

    pub(super) async fn order(&self, order: Order) -> anyhow::Result<()> {
        self.expect(&order.call, None)?;
        self.orders.send(order).await.ok().context("the run has stopped")
    }

    pub(super) fn standing(&self, line: Digest) -> anyhow::Result<Standing> {
        let scratch = self.scratch.lock();
        let sql = "SELECT state, call, place FROM lines JOIN calls ON id = call WHERE line = ?";
        let mut select = scratch.prepare_cached(sql)?;
        let tries = select.query_map([line.to_string()], |row| row.try_into())?;
        let tries: Vec<(String, String, u32)> = tries.collect::<Result<_, _>>()?;
        let having = |state| tries.iter().filter(move |(has, ..)| has == state);
        Ok(match having("answered").next() {
            Some((_, call, place)) => Standing::Answered { call: call.clone(), place: *place as usize },
            None if having("waiting").count() > 0 => Standing::Waiting,
            None if having("unusable").count() > 0 || having("error").count() >= MOST_ERRORS => Standing::Troubled,
            None => Standing::Unsent,
        })
    }

    /// The message of an answered request, and the answer.
    pub(super) fn exchange(&self, call: &str) -> anyhow::Result<(String, String)> {
        let sql = "SELECT coalesce(message, ''), answer FROM answers LEFT JOIN messages USING (call) WHERE call = ?";
        Ok(self.scratch.lock().prepare_cached(sql)?.query_row([call], |row| row.try_into())?)
    }

    pub(super) fn received(&self, uid: Digest) -> anyhow::Result<Option<Time>> {
        let scratch = self.scratch.lock();
        let mut select = scratch.prepare_cached("SELECT received FROM undated WHERE uid = ?")?;
        Ok(select.query_row([uid.to_string()], |row| row.get(0)).optional()?.map(Time::from_micros))
    }
}
