//! The spaces that each run of `ingest` has written to, so that undoing it reads no others.
//!
//! Each commit leaves a note of its own for each graph, and so never waits for another.

use std::collections::{BTreeMap, BTreeSet};

use super::cells::{self, Cells};
use super::{Ledger, Mode, Ready, keys};
use crate::domain::{Digest, Graph, Space};
use crate::sinks::{self, Result};

/// Spaces are undone together, this many in a transaction.
const UNDONE_AT_ONCE: usize = 20;

/// Of records that a commit has stored. One that is only read again keeps its run, whose notes may not exist.
pub fn note<'a>(cells: &Cells, stored: impl Iterator<Item = &'a Ready>) -> Result<()> {
    let mut visits = BTreeMap::<_, BTreeSet<_>>::new();
    for Ready { key, stored, .. } in stored.filter(|ready| matches!(ready.mode, Mode::New | Mode::Restore)) {
        if let Some(run) = stored.run.as_deref() {
            let space = &stored.record.space;
            visits.entry((run, &*space.workspace, &*space.graph)).or_default().insert(key.space);
        }
    }
    visits.into_iter().try_for_each(|((run, workspace, graph), spaces)| {
        cells.put(keys::visit(run, &Graph::new(workspace, graph), Digest::random()), &spaces)
    })
}

impl Ledger {
    /// Takes out what a run of `ingest` stored in these graphs, and leaves no marker. Returns how many records went.
    pub async fn undo(&self, graphs: &[Graph], run: &str) -> Result<usize> {
        let is_noted = !self.reader().await?.cells_under(&keys::visits(run), "", 1).await?.is_empty();
        let mut removed = 0;
        for graph in graphs {
            let notes = cells::list(&mut *self.reader().await?, &keys::visits_to(run, graph)).await?;
            // A run from before there were notes can be in any space.
            let spaces = if is_noted { self.visited(graph, &notes).await? } else { self.spaces(graph).await? };
            for spaces in spaces.chunks(UNDONE_AT_ONCE) {
                removed += self.take_out_run(spaces, run).await?;
            }
            self.write_notes(&notes.into_iter().map(|(key, _)| (key, None)).collect::<Vec<_>>()).await?;
        }
        Ok(removed)
    }

    async fn visited(&self, graph: &Graph, notes: &[sinks::Cell]) -> Result<Vec<Space>> {
        let (mut ids, mut spaces) = (BTreeSet::new(), Vec::new());
        for (_, note) in notes {
            ids.extend(sinks::decode::<Vec<Digest>>(note)?);
        }
        for id in ids {
            spaces.extend(self.space(graph.id(), id).await?);
        }
        Ok(spaces)
    }
}
