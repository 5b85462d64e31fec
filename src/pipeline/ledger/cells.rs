//! One transaction's view of the cells: it sees its own writes, and gathers many reads into few queries.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::future::poll_fn;
use std::pin::pin;
use std::task::{Context, Poll, Waker};

use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::PAGE;
use crate::sinks::{self, Cell, Result, Store, Transaction};

#[derive(Default)]
pub struct Cells(Mutex<State>);

#[derive(Default)]
struct State {
    /// What the store holds; `None` for a key that it is known not to have.
    stored: HashMap<String, Option<Vec<u8>>>,
    written: BTreeMap<String, Option<Vec<u8>>>,
    wanted: BTreeSet<String>,
    waiting: Vec<Waker>,
}

impl Cells {
    /// For a reader that needs nothing else of the store.
    pub async fn read(store: &dyn Store, keys: Vec<String>) -> Result<Self> {
        let (cells, found) = (Self::default(), store.cells(&keys).await?);
        cells.learn(keys, found);
        Ok(cells)
    }

    /// Runs work that awaits nothing but [`Self::get`]. Whenever all of it waits, one query serves all of it.
    pub async fn drive<T>(
        &self,
        transaction: &mut dyn Transaction,
        work: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let mut work = pin!(work);
        loop {
            if let Poll::Ready(result) = work.as_mut().poll(&mut Context::from_waker(Waker::noop())) {
                return result;
            }
            let wanted = std::mem::take(&mut self.0.lock().wanted);
            self.fetch(transaction, wanted).await?;
            let waiting = std::mem::take(&mut self.0.lock().waiting);
            waiting.into_iter().for_each(Waker::wake);
        }
    }

    /// Only inside [`Self::drive`].
    pub async fn get<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        poll_fn(|context| {
            let mut state = self.0.lock();
            if !state.written.contains_key(key) && !state.stored.contains_key(key) {
                state.wanted.insert(key.to_owned());
                state.waiting.push(context.waker().clone());
                return Poll::Pending;
            }
            Poll::Ready(())
        })
        .await;
        self.known(key)
    }

    /// A cell that has been fetched, locked or written.
    pub fn known<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        self.with_bytes(key, sinks::decode).transpose()
    }

    pub fn with_bytes<T>(&self, key: &str, read: impl FnOnce(&[u8]) -> T) -> Option<T> {
        let state = self.0.lock();
        state.written.get(key).or(state.stored.get(key))?.as_deref().map(read)
    }

    pub async fn fetch(&self, transaction: &mut dyn Transaction, keys: BTreeSet<String>) -> Result<()> {
        let keys: Vec<_> = keys.into_iter().collect();
        if !keys.is_empty() {
            let found = transaction.cells(&keys).await?;
            self.learn(keys, found);
        }
        Ok(())
    }

    /// Locks in sorted order, so that sessions seldom deadlock.
    pub async fn lock(&self, transaction: &mut dyn Transaction, keys: BTreeSet<String>) -> Result<()> {
        let keys: Vec<_> = keys.into_iter().collect();
        if !keys.is_empty() {
            let found = transaction.lock(&keys).await?;
            self.learn(keys, found);
        }
        Ok(())
    }

    fn learn(&self, asked: Vec<String>, found: Vec<Cell>) {
        let stored = &mut self.0.lock().stored;
        stored.extend(asked.into_iter().map(|key| (key, None)));
        stored.extend(found.into_iter().map(|(key, data)| (key, Some(data))));
    }

    pub fn put(&self, key: String, value: &impl Serialize) -> Result<()> {
        sinks::encode(value).map(|data| self.put_bytes(key, data))
    }

    pub fn put_bytes(&self, key: String, data: Vec<u8>) {
        self.0.lock().written.insert(key, Some(data));
    }

    pub fn delete(&self, key: String) {
        self.0.lock().written.insert(key, None);
    }

    pub async fn delete_under(&self, transaction: &mut dyn Transaction, prefix: &str) -> Result<()> {
        let found = list(transaction, prefix).await?;
        found.iter().for_each(|(key, _)| self.delete(key.clone()));
        self.learn(Vec::new(), found);
        Ok(())
    }

    /// The writes that change anything.
    pub fn into_writes(self) -> Vec<(String, Option<Vec<u8>>)> {
        let State { stored, written, .. } = self.0.into_inner();
        written.into_iter().filter(|(key, data)| stored.get(key) != Some(data)).collect()
    }
}

pub async fn list(transaction: &mut dyn Transaction, prefix: &str) -> Result<Vec<Cell>> {
    let mut cells: Vec<Cell> = Vec::new();
    loop {
        let page = transaction.cells_under(prefix, cells.last().map_or("", |(key, _)| key), PAGE).await?;
        let last = page.len() < PAGE;
        cells.extend(page);
        if last {
            return Ok(cells);
        }
    }
}
