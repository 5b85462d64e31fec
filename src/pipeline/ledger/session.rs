//! One write transaction over any number of spaces: lock them, say which records come and go, and finish.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use futures_util::future::try_join_all;

use super::cells::Cells;
use super::chain::{Chain, Edit};
use super::erasure::Erasure;
use super::events::Erased;
use super::governing::Governing;
use super::header::{ClaimCounts, Header};
use super::{Ledger, keys, outbox, pending, vectors};
use crate::domain::{Digest, Graph, Space, StoredRecord};
use crate::resolve::{RowHistory, Statement, Version};
use crate::sinks::{Access, BeliefChanges, Result, Transaction, Writes};

pub struct Session<'a> {
    ledger: &'a Ledger,
    pub transaction: Box<dyn Transaction>,
    pub cells: Cells,
    pub spaces: BTreeMap<Space, OpenSpace>,
    gate: Option<String>,
    erased: Option<(Space, Erased)>,
}

pub struct OpenSpace {
    pub id: Digest,
    pub header: Header,
    /// Whether the store has no record of it.
    pub new: bool,
    pub governing: Governing,
    pub erasure: Option<Erasure>,
    pub records: Edit<Arc<StoredRecord>>,
    /// What rows now say, and no longer say, in this space.
    pub row_statements: Edit<Statement>,
    /// Whether to derive everything anew from its records.
    pub rebuild: bool,
}

impl OpenSpace {
    fn is_untouched(&self) -> bool {
        let (records, rows) = (&self.records, &self.row_statements);
        !self.rebuild
            && records.added.is_empty()
            && records.removed.is_empty()
            && rows.added.is_empty()
            && rows.removed.is_empty()
    }
}

impl<'a> Session<'a> {
    pub async fn begin(ledger: &'a Ledger) -> Result<Self> {
        Self::begin_with(ledger, Access::Write).await
    }

    pub async fn begin_with(ledger: &'a Ledger, access: Access) -> Result<Self> {
        let transaction = ledger.store.begin(access).await?;
        let gate = Some(keys::gate(ledger.next_gate.fetch_add(1, Relaxed) % keys::GATES));
        Ok(Self { ledger, transaction, cells: Cells::default(), spaces: BTreeMap::new(), gate, erased: None })
    }

    /// Locks these cells, and the first time a gate too.
    pub async fn hold(&mut self, mut keys: BTreeSet<String>) -> Result<()> {
        keys.extend(self.gate.take());
        self.cells.lock(&mut *self.transaction, keys).await
    }

    /// Locks the spaces that are not open yet, and reads their state.
    pub async fn open(&mut self, mut spaces: BTreeSet<Space>) -> Result<()> {
        spaces.retain(|space| !self.spaces.contains_key(space));
        self.hold(spaces.iter().map(keys::header).collect()).await?;

        let graphs: BTreeSet<_> = spaces.iter().map(Space::graph).collect();
        let erasures = spaces.iter().map(|space| keys::erasure(&space.graph(), space.id()));
        self.cells.fetch(&mut *self.transaction, graphs.iter().map(keys::graph).chain(erasures).collect()).await?;
        for graph in graphs {
            let governing = self.govern(&graph).await?;
            for space in spaces.iter().filter(|space| space.graph() == graph) {
                let (id, header) = (space.id(), self.cells.known::<Header>(&keys::header(space))?);
                let open = OpenSpace {
                    id,
                    new: header.is_none(),
                    rebuild: header.as_ref().is_some_and(|header| header.revision != governing.revision),
                    header: header.unwrap_or_else(|| Header::new(space.clone(), governing.revision)),
                    governing: governing.clone(),
                    erasure: Erasure::known(&self.cells, &graph, id)?,
                    records: Edit::default(),
                    row_statements: Edit::default(),
                };
                self.spaces.insert(space.clone(), open);
            }
        }
        Ok(())
    }

    /// The graph's ontology. A graph with none takes the proposed one, unless another process is first.
    async fn govern(&mut self, graph: &Graph) -> Result<Governing> {
        let ontologies = &self.ledger.ontologies;
        if let Some(governing) = ontologies.stored(&self.cells, graph)? {
            return Ok(governing);
        }
        self.cells.lock(&mut *self.transaction, BTreeSet::from([keys::graph(graph)])).await?;
        let governing = ontologies.stored_or_proposed(&self.cells, graph)?;
        governing.save(&self.cells, graph).map(|()| governing)
    }

    /// Drops an open space's unpublished events, which may quote what is being erased. One event says so instead.
    pub async fn erase_events(&mut self, space: &Space, scope: Erased) -> Result<()> {
        self.erased = Some((space.clone(), scope));
        self.cells.delete_under(&mut *self.transaction, &keys::bundles(space.id())).await
    }

    /// Derives what follows from the changes, and commits. Returns the counts of the added records' claims.
    pub async fn finish(mut self) -> Result<ClaimCounts> {
        self.edit_rows().await?;
        let Self { ledger, mut transaction, cells, spaces, erased, .. } = self;
        for open in spaces.values() {
            pending::track(&cells, open, ledger.id)?;
            let lost = super::derive::lost_records(&open.records);
            if !lost.is_empty() {
                vectors::delete(&mut *transaction, &cells, open.id, &lost).await?;
            }
        }
        let touched = spaces.into_values().filter(|space| !space.is_untouched()).collect();
        let (spaces, counts) = super::derive::derive(&mut *transaction, &cells, touched).await?;
        if ledger.has_outbox {
            outbox::post(&mut *transaction, &cells, &spaces, erased.as_ref()).await?;
        }
        transaction.commit(Writes { cells: cells.into_writes(), spaces }).await.map(|()| counts)
    }

    /// What finishing would do to the beliefs of each space. Nothing is written.
    pub async fn rehearse(mut self) -> Result<Vec<(Space, BeliefChanges)>> {
        self.edit_rows().await?;
        let touched = self.spaces.into_values().filter(|space| !space.is_untouched()).collect();
        let mut changes = Vec::new();
        for mut written in super::derive::derive(&mut *self.transaction, &self.cells, touched).await?.0 {
            if written.emptied {
                let removed = super::derive::stored_beliefs(&mut *self.transaction, written.id).await?;
                written.beliefs = BeliefChanges { removed, ..BeliefChanges::default() };
            }
            changes.push((written.space, written.beliefs));
        }
        Ok(changes)
    }

    /// Puts the rows' versions into their histories, and hands what changes to the spaces that own them.
    async fn edit_rows(&mut self) -> Result<()> {
        let mut edits = BTreeMap::<(Graph, Digest), Edit<Version>>::new();
        for (space, open) in &self.spaces {
            let version = |stored: &Arc<StoredRecord>| {
                Some(((space.graph(), stored.record.content.row.as_ref()?.id), Version::of(stored)?))
            };
            for (row, version) in open.records.removed.iter().filter_map(version) {
                edits.entry(row).or_default().removed.push(version);
            }
            for (row, version) in open.records.added.iter().filter_map(version) {
                edits.entry(row).or_default().added.push(version);
            }
        }
        if edits.is_empty() {
            return Ok(());
        }
        self.cells
            .lock(&mut *self.transaction, edits.keys().map(|(graph, row)| keys::row(graph, *row)).collect())
            .await?;
        let work = try_join_all(edits.into_iter().map(|((graph, row), edit)| edit_row(&self.cells, graph, row, edit)));
        let changes = self.cells.drive(&mut *self.transaction, work).await?;

        let owners = changes.iter().flat_map(|change| change.removed.iter().chain(&change.added));
        self.open(owners.map(|(space, _)| space.clone()).collect()).await?;
        for Edit { removed, added } in changes {
            for (space, statement) in removed {
                self.spaces.entry(space).and_modify(|open| open.row_statements.removed.push(statement));
            }
            for (space, statement) in added {
                self.spaces.entry(space).and_modify(|open| open.row_statements.added.push(statement));
            }
        }
        Ok(())
    }
}

async fn edit_row(cells: &Cells, graph: Graph, row: Digest, edit: Edit<Version>) -> Result<Edit<(Space, Statement)>> {
    let mut chain = Chain::<RowHistory>::for_edit(cells, keys::row(&graph, row), &edit).await?;
    let placed = |(owner, statement): (Option<Arc<str>>, _)| (graph.space(owner.as_deref()), statement);
    let mut before: HashMap<_, _> = chain.outputs().into_iter().map(|output| (output.1.order, output)).collect();
    chain.apply(edit);
    let mut added = chain.outputs();
    added.retain(|output| {
        let unchanged = before.get(&output.1.order) == Some(output);
        !(unchanged && before.remove(&output.1.order).is_some())
    });
    chain.save(cells)?;
    Ok(Edit { removed: before.into_values().map(placed).collect(), added: added.into_iter().map(placed).collect() })
}
