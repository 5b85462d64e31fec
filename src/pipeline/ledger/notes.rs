//! Cells that are not derived from records: what processes that share a store must tell each other, as JSON.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Ledger, cells, uncontended};
use crate::sinks::{self, Access, Result, Writes};

impl Ledger {
    /// The notes whose keys start with `prefix`, in order.
    pub async fn notes<T: DeserializeOwned>(&self, prefix: &str) -> Result<Vec<T>> {
        let cells = cells::list(&mut *self.store.begin(Access::Read).await?, prefix).await?;
        cells.iter().map(|(_, json)| sinks::from_json(json)).collect()
    }

    /// Writes all or none. `None` deletes.
    pub async fn write_notes(&self, notes: &[(String, Option<String>)]) -> Result<()> {
        let cells = notes.iter().map(|(key, json)| (key.clone(), json.clone().map(String::into_bytes))).collect();
        self.store.begin(Access::Write).await?.commit(Writes { cells, spaces: Vec::new() }).await
    }

    /// Changes a note while no other process can.
    pub async fn change_note<T, R>(&self, key: &str, change: impl Fn(&mut T) -> R) -> Result<R>
    where
        T: Default + Serialize + DeserializeOwned,
    {
        uncontended(|| async {
            let mut transaction = self.store.begin(Access::Write).await?;
            let before = transaction.lock(&[key.to_owned()]).await?.pop().map(|(_, json)| json);
            let mut note = before.as_deref().map(sinks::from_json).transpose()?.unwrap_or_default();
            let result = change(&mut note);
            let after = Some(sinks::to_json(&note)?.into_bytes());
            if after != before {
                transaction.commit(Writes { cells: vec![(key.to_owned(), after)], spaces: Vec::new() }).await?;
            }
            Ok(result)
        })
        .await
    }
}
