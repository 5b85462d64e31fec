//! Each graph's one governing ontology, which the store keeps and every process follows.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::cells::Cells;
use super::keys;
use crate::domain::{Digest, Graph, Hasher};
use crate::ontology::Ontology;
use crate::sinks::{self, Result, StoreError};

/// Parsed ontologies that a process keeps. More are parsed again.
const CACHED: usize = 256;

#[derive(Clone)]
pub struct Governing {
    pub ontology: Arc<Ontology>,
    /// Differs whenever anything in the ontology does.
    pub revision: Digest,
}

#[derive(Serialize, Deserialize)]
pub struct GraphCell {
    pub graph: Graph,
    revision: Digest,
    ontology: Box<RawValue>,
}

impl Governing {
    pub fn new(ontology: Arc<Ontology>) -> Self {
        Self { revision: Hasher::new("ontology").json(&ontology.to_json()).finish(), ontology }
    }

    pub fn save(&self, cells: &Cells, graph: &Graph) -> Result<()> {
        self.save_at(cells, keys::graph(graph), graph)
    }

    pub fn save_at(&self, cells: &Cells, key: String, graph: &Graph) -> Result<()> {
        let ontology = sinks::from_json(sinks::to_json(&self.ontology.to_json())?.as_bytes())?;
        let cell = GraphCell { graph: graph.clone(), revision: self.revision, ontology };
        cells.put_bytes(key, sinks::to_json(&cell)?.into());
        Ok(())
    }
}

pub struct Ontologies {
    pub proposed: Governing,
    parsed: Mutex<HashMap<Digest, Arc<Ontology>>>,
}

impl Ontologies {
    pub fn new(proposed: Arc<Ontology>) -> Self {
        Self { proposed: Governing::new(proposed), parsed: Mutex::default() }
    }

    /// What the graph's cell, which must have been fetched, holds.
    pub fn stored(&self, cells: &Cells, graph: &Graph) -> Result<Option<Governing>> {
        self.stored_at(cells, &keys::graph(graph), graph)
    }

    /// The graph's ontology without its artifacts. Both cells must have been fetched.
    pub fn base(&self, cells: &Cells, graph: &Graph) -> Result<Option<Governing>> {
        self.stored_at(cells, &keys::base(graph), graph)?
            .map_or_else(|| self.stored(cells, graph), |base| Ok(Some(base)))
    }

    fn stored_at(&self, cells: &Cells, key: &str, graph: &Graph) -> Result<Option<Governing>> {
        let Some(cell) = cells.with_bytes(key, sinks::from_json::<GraphCell>).transpose()? else {
            return Ok(None);
        };
        if cell.revision == self.proposed.revision {
            return Ok(Some(self.proposed.clone()));
        }
        let mut parsed = self.parsed.lock();
        if !parsed.contains_key(&cell.revision) {
            let ontology = Ontology::from_json(sinks::from_json(cell.ontology.get().as_bytes())?).map_err(|error| {
                StoreError::Refused(format!("the stored ontology of {graph} cannot be read: {error}"))
            })?;
            if parsed.len() == CACHED {
                parsed.clear();
            }
            parsed.insert(cell.revision, Arc::new(ontology));
        }
        Ok(parsed.get(&cell.revision).map(|ontology| Governing { ontology: ontology.clone(), revision: cell.revision }))
    }

    pub fn stored_or_proposed(&self, cells: &Cells, graph: &Graph) -> Result<Governing> {
        Ok(self.stored(cells, graph)?.unwrap_or_else(|| self.proposed.clone()))
    }
}
