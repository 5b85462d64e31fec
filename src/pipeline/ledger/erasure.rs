//! What erasure leaves behind, so that neither a replay nor a late reply brings a record back.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::cells::Cells;
use super::keys;
use crate::domain::{Digest, Graph, Hasher, Record, Time};
use crate::sinks::{self, Result};

/// It names its space only by a hash. Its markers are cells of their own, and are listed here only in an export.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Erasure {
    #[serde(flatten)]
    pub graph: Graph,
    pub space: Digest,
    /// The keys of the markers' hashes: one, and one more for each store from which markers were restored.
    pub keys: BTreeSet<Digest>,
    /// A record dated before this is erased.
    pub before: Option<Time>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub markers: Vec<Digest>,
}

impl Erasure {
    pub(super) fn new(graph: Graph, space: Digest) -> Self {
        Self { graph, space, keys: BTreeSet::from([Digest::random()]), before: None, markers: Vec::new() }
    }

    /// Its cell must have been fetched.
    pub(super) fn known(cells: &Cells, graph: &Graph, space: Digest) -> Result<Option<Self>> {
        cells.with_bytes(&keys::erasure(graph, space), sinks::from_json).transpose()
    }

    pub(super) fn save(&self, cells: &Cells) -> Result<()> {
        self.markers.iter().for_each(|marker| cells.put_bytes(keys::marker(self.space, *marker), Vec::new()));
        let json = sinks::to_json(&Self { markers: Vec::new(), ..self.clone() })?;
        cells.put_bytes(keys::erasure(&self.graph, self.space), json.into());
        Ok(())
    }

    /// The cells that would mark the record, or its row, as erased.
    pub(super) fn marker_keys(&self, record: &Record) -> impl Iterator<Item = String> {
        let things = [Some(record.fingerprint.unwrap_or(record.uid)), record.content.row.as_ref().map(|row| row.id)];
        let marker =
            |key: Digest, thing| keys::marker(self.space, Hasher::new("marker").digest(key).digest(thing).finish());
        self.keys.iter().flat_map(move |key| things.into_iter().flatten().map(move |thing| marker(*key, thing)))
    }

    pub(super) fn mark(&self, cells: &Cells, record: &Record) {
        self.marker_keys(record).for_each(|key| cells.put_bytes(key, Vec::new()));
    }

    /// The record's marker cells must have been fetched.
    pub(super) fn covers(&self, cells: &Cells, record: &Record) -> bool {
        self.predates(record) || self.marker_keys(record).any(|key| cells.with_bytes(&key, |_| ()).is_some())
    }

    pub(super) fn predates(&self, record: &Record) -> bool {
        self.before.is_some_and(|before| record.time.time.min(record.spoken().time) < before)
    }
}
