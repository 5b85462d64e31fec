//! What the Kafka source must remember of unreadable messages. Its workers have nowhere else to keep it.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};

use super::{Ledger, keys, uncontended};
use crate::domain::Digest;
use crate::sinks::{self, Access, Result};

/// Unreadable messages in a row.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct UnreadableRun {
    pub length: u64,
    /// The offset of the message that would continue it.
    pub next: i64,
}

impl Ledger {
    /// Those of the dead letters that have been read again with success.
    pub async fn retried(&self, letters: &[Digest]) -> Result<HashSet<Digest>> {
        let asked: Vec<_> = letters.iter().map(|letter| keys::retried(*letter)).collect();
        let found = self.store.begin(Access::Read).await?.cells(&asked).await?;
        let found: HashSet<_> = found.into_iter().map(|(key, _)| key).collect();
        Ok(letters.iter().zip(&asked).filter(|(_, key)| found.contains(*key)).map(|(letter, _)| *letter).collect())
    }

    pub async fn mark_retried(&self, letters: &[Digest]) -> Result<()> {
        let marks: Vec<_> = letters.iter().map(|letter| (keys::retried(*letter), Some(String::new()))).collect();
        uncontended(|| self.write_notes(&marks)).await
    }

    /// The run at which the partition's topic was last paused.
    pub async fn unreadable_run(&self, partition: Digest) -> Result<Option<UnreadableRun>> {
        Ok(self.notes(&keys::unreadable_run(partition)).await?.pop())
    }

    pub async fn keep_unreadable_runs(&self, runs: &[(Digest, UnreadableRun)]) -> Result<()> {
        let note = |(partition, run): &(_, _)| Ok((keys::unreadable_run(*partition), Some(sinks::to_json(run)?)));
        let notes = runs.iter().map(note).collect::<Result<Vec<_>>>()?;
        uncontended(|| self.write_notes(&notes)).await
    }
}
