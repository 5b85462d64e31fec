//! A store that does not exist yet, for a command that must not create it.

use std::collections::HashMap;

use async_trait::async_trait;

use super::{Access, Cell, Filter, Probe, RecordKey, Records, Result, Seen, Store, StoreError, Transaction, Writes};
use crate::domain::{Belief, Digest, Moment, Space, StoredRecord};

pub struct Absent;

#[async_trait]
impl Store for Absent {
    async fn begin(&self, _: Access) -> Result<Box<dyn Transaction>> {
        Ok(Box::new(Self))
    }

    async fn scrub(&self) -> Result<()> {
        Ok(())
    }
}

#[async_trait]
impl Transaction for Absent {
    async fn lock(&mut self, _: &[String]) -> Result<Vec<Cell>> {
        Ok(Vec::new())
    }

    async fn cells(&mut self, _: &[String]) -> Result<Vec<Cell>> {
        Ok(Vec::new())
    }

    async fn cells_under(&mut self, _: &str, _: &str, _: usize) -> Result<Vec<Cell>> {
        Ok(Vec::new())
    }

    async fn seen(&mut self, _: &[(RecordKey, Moment)]) -> Result<HashMap<RecordKey, Seen>> {
        Ok(HashMap::new())
    }

    async fn records(&mut self, _: &Space, _: Records<'_>) -> Result<Vec<StoredRecord>> {
        Ok(Vec::new())
    }

    async fn beliefs(&mut self, _: &[Digest]) -> Result<Vec<(Digest, Belief)>> {
        Ok(Vec::new())
    }

    async fn touching(&mut self, probes: &[Probe], _: Filter<'_>) -> Result<Vec<Vec<Belief>>> {
        Ok(vec![Vec::new(); probes.len()])
    }

    async fn passport(&mut self, _: Digest) -> Result<Option<String>> {
        Ok(None)
    }

    async fn commit(self: Box<Self>, _: Writes) -> Result<()> {
        Err(StoreError::Refused("there is no store to write to".into()))
    }
}
