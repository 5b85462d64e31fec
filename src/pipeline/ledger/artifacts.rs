//! Changes of a graph's ontology. What governs is a *base*, such as a file's ontology, with the graph's approved
//! artifacts laid over it in the order of their approval.

use std::collections::BTreeSet;
use std::sync::Arc;

use futures_util::FutureExt;
use serde::Serialize;

use super::cells::Cells;
use super::governing::Governing;
use super::{Ledger, keys, uncontended};
use crate::domain::{Graph, Time};
use crate::ontology::Ontology;
use crate::ontology::artifact::{Artifact, Content, Decision, Status, Summary};
use crate::sinks::{self, Access, StoreError, Transaction, Writes};

/// For each workspace. The oldest deprecated one makes room.
const MOST_ARTIFACTS: usize = 100;
const LARGEST_CONTENT: usize = 256 << 10;
/// Of those that govern one graph. Every commit waits while they are laid over its ontology.
const LARGEST_TOGETHER: usize = 1 << 20;
/// For a name, and for a decision with its note.
const LARGEST_REMARK: usize = 4 << 10;

#[derive(Debug, thiserror::Error)]
pub enum ArtifactError {
    #[error("the workspace has no artifact with this id")]
    Unknown,
    /// The state of the artifact or of its workspace forbids it.
    #[error("{0}")]
    Conflict(String),
    #[error("{0}")]
    Unfit(String),
    #[error(transparent)]
    Store(#[from] StoreError),
}

type Result<T> = std::result::Result<T, ArtifactError>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Approve,
    Deprecate,
}

pub struct Decided {
    pub artifact: Artifact,
    /// What its author may not expect of the graph's new ontology.
    pub notes: Vec<String>,
}

impl Ledger {
    /// Oldest first.
    pub async fn artifacts(&self, workspace: &str) -> sinks::Result<Vec<Summary>> {
        shelf(&self.fetched([keys::artifacts(workspace)]).await?.1, workspace)
    }

    pub async fn artifact(&self, workspace: &str, id: &str) -> Result<Artifact> {
        let id = id.parse().map_err(|_| ArtifactError::Unknown)?;
        let (_, cells) = self.fetched([keys::artifacts(workspace), keys::artifact(workspace, id)]).await?;
        let summary = shelf(&cells, workspace)?.into_iter().find(|summary| summary.id == id);
        with_content(&cells, summary.ok_or(ArtifactError::Unknown)?)
    }

    /// Keeps a new draft, or another store's artifact. One that is here already only moves forward.
    pub async fn keep_artifact(&self, artifact: &Artifact) -> Result<()> {
        let Artifact { summary, content } = artifact;
        within(content, LARGEST_CONTENT, "the artifact")?;
        within(&summary.name, LARGEST_REMARK, "the name")?;
        let (workspace, has_effect) = (&summary.graph.workspace, summary.status() != Status::Draft);
        retried(|| async {
            let mut amendment = Amendment::begin(self, workspace, has_effect).await?;
            match amendment.shelf.iter_mut().find(|known| known.id == summary.id) {
                Some(known) if known.status() >= summary.status() || known.graph != summary.graph => return Ok(()),
                Some(known) => *known = summary.clone(),
                None => amendment.add(artifact)?,
            }
            let base = amendment.base(&summary.graph).await?;
            if has_effect {
                amendment.govern(&summary.graph, &base).await?;
            }
            amendment.commit().await
        })
        .await
    }

    /// Takes effect on every later commit. [`Self::catch_up`] brings the stored beliefs along.
    pub async fn decide(&self, workspace: &str, id: &str, verdict: Verdict, decision: Decision) -> Result<Decided> {
        within(&decision, LARGEST_REMARK, "the note")?;
        let Artifact { summary: Summary { id, graph, .. }, content } = self.artifact(workspace, id).await?;
        let (summary, notes) = retried(|| async {
            let mut amendment = Amendment::begin(self, workspace, true).await?;
            // The order of approvals matters, and another process's clock may be ahead.
            let latest = amendment.shelf.iter().filter_map(Summary::approved_at).max().unwrap_or_default();
            let decision = Decision { at: decision.at.max(Time::from_micros(latest.micros() + 1)), ..decision.clone() };
            let summary = amendment.shelf.iter_mut().find(|known| known.id == id).ok_or(ArtifactError::Unknown)?;
            match (verdict, summary.status()) {
                (Verdict::Approve, Status::Deprecated) => {
                    return Err(ArtifactError::Conflict(
                        "a deprecated artifact cannot be approved; draft it anew".into(),
                    ));
                }
                (Verdict::Approve, Status::Draft) => summary.approval = Some(decision),
                (Verdict::Deprecate, Status::Draft | Status::Approved) => summary.deprecation = Some(decision),
                _ => return Ok((summary.clone(), Vec::new())),
            }
            let (summary, base) = (summary.clone(), amendment.base(&graph).await?);
            let before = self.ontologies.stored_or_proposed(&amendment.cells, &graph)?.ontology;
            let (after, latest_notes) = amendment.govern(&graph, &base).await?;
            let notes = if verdict == Verdict::Approve { latest_notes } else { after.changes_since(&before) };
            amendment.commit().await.map(|()| (summary, notes))
        })
        .await?;
        Ok(Decided { artifact: Artifact { summary, content }, notes })
    }

    /// Makes the proposed ontology the graph's base, and rebuilds its spaces. Returns how many needed that.
    pub async fn apply(&self, graph: &Graph) -> Result<usize> {
        retried(|| async {
            let mut amendment = Amendment::begin(self, &graph.workspace, true).await?;
            amendment.base(graph).await?;
            amendment.govern(graph, &self.ontologies.proposed).await?;
            amendment.commit().await
        })
        .await?;
        Ok(self.catch_up(graph).await?)
    }

    /// Rebuilds the spaces that were derived under another ontology, and returns their number.
    ///
    /// If it is interrupted, a space is rebuilt by its next commit or by running this again.
    pub async fn catch_up(&self, graph: &Graph) -> sinks::Result<usize> {
        let revision = self.revision(graph).await?;
        self.rebuild(graph, |header| header.revision != revision).await
    }

    /// Makes the ontology govern the graph if it has none. Returns whether it governs, or is the base.
    pub async fn adopt(&self, graph: &Graph, ontology: Arc<Ontology>) -> sinks::Result<bool> {
        let offered = Governing::new(ontology);
        uncontended(|| async {
            let (mut transaction, cells) = (self.store.begin(Access::Write).await?, Cells::default());
            let base = self.base_or(&mut *transaction, &cells, graph, &offered).await?;
            let governing = self.ontologies.stored_or_proposed(&cells, graph)?;
            transaction.commit(Writes { cells: cells.into_writes(), spaces: Vec::new() }).await?;
            Ok([base.revision, governing.revision].contains(&offered.revision))
        })
        .await
    }

    /// The graph's ontology without its artifacts.
    pub async fn base_ontology(&self, graph: &Graph) -> sinks::Result<Arc<Ontology>> {
        Ok(self.base(graph).await?.ontology)
    }

    /// Whether the proposed ontology governs the graph or will, or is its base.
    pub async fn follows_proposed(&self, graph: &Graph) -> sinks::Result<bool> {
        Ok([self.base(graph).await?.revision, self.revision(graph).await?].contains(&self.ontologies.proposed.revision))
    }

    async fn base(&self, graph: &Graph) -> sinks::Result<Governing> {
        let (_, cells) = self.fetched([keys::graph(graph), keys::base(graph)]).await?;
        Ok(self.ontologies.base(&cells, graph)?.unwrap_or_else(|| self.ontologies.proposed.clone()))
    }

    /// Locks the graph's ontology and gives its base, which is `offered` from now on if it has none.
    async fn base_or(
        &self,
        transaction: &mut dyn Transaction,
        cells: &Cells,
        graph: &Graph,
        offered: &Governing,
    ) -> sinks::Result<Governing> {
        cells.lock(transaction, BTreeSet::from([keys::graph(graph)])).await?;
        cells.fetch(transaction, BTreeSet::from([keys::base(graph)])).await?;
        match self.ontologies.base(cells, graph)? {
            Some(base) => Ok(base),
            None => offered.save(cells, graph).map(|()| offered.clone()),
        }
    }
}

/// One transaction on a workspace's artifacts and ontologies.
struct Amendment<'a> {
    ledger: &'a Ledger,
    workspace: &'a str,
    transaction: Box<dyn Transaction>,
    cells: Cells,
    shelf: Vec<Summary>,
}

impl<'a> Amendment<'a> {
    /// One that may replace an ontology takes every gate, so that no commit overlaps it.
    async fn begin(ledger: &'a Ledger, workspace: &'a str, replaces: bool) -> Result<Self> {
        let (mut transaction, cells) = (ledger.store.begin(Access::Write).await?, Cells::default());
        let gates = (0..keys::GATES).filter(|_| replaces).map(keys::gate);
        cells.lock(&mut *transaction, gates.chain([keys::artifacts(workspace)]).collect()).await?;
        Ok(Self { ledger, workspace, transaction, shelf: shelf(&cells, workspace)?, cells })
    }

    async fn base(&mut self, graph: &Graph) -> Result<Governing> {
        let proposed = &self.ledger.ontologies.proposed;
        Ok(self.ledger.base_or(&mut *self.transaction, &self.cells, graph, proposed).await?)
    }

    fn add(&mut self, Artifact { summary, content }: &Artifact) -> Result<()> {
        if self.shelf.len() >= MOST_ARTIFACTS {
            let full = || format!("the workspace has {MOST_ARTIFACTS} artifacts; deprecate one to make room");
            let oldest = self.shelf.iter().position(|known| known.status() == Status::Deprecated);
            let dropped = self.shelf.remove(oldest.ok_or_else(|| ArtifactError::Conflict(full()))?);
            self.cells.delete(keys::artifact(self.workspace, dropped.id));
        }
        self.shelf.push(summary.clone());
        self.shelf.sort_by_key(|summary| summary.created_at);
        self.cells.put_bytes(keys::artifact(self.workspace, summary.id), sinks::to_json(content)?.into());
        Ok(())
    }

    /// Returns what governs now, with the notes on the artifact that was approved last.
    async fn govern(&mut self, graph: &Graph, base: &Governing) -> Result<(Arc<Ontology>, Vec<String>)> {
        let governs = |summary: &&Summary| summary.graph == *graph && summary.status() == Status::Approved;
        let mut approved: Vec<_> = self.shelf.iter().filter(governs).cloned().collect();
        approved.sort_by_key(Summary::approved_at);
        let contents: BTreeSet<_> = approved.iter().map(|summary| keys::artifact(self.workspace, summary.id)).collect();
        self.cells.fetch(&mut *self.transaction, contents.clone()).await?;
        if contents.iter().filter_map(|key| self.cells.with_bytes(key, <[u8]>::len)).sum::<usize>() > LARGEST_TOGETHER {
            let limit = format!("the approved artifacts of {graph} may take {} MiB", LARGEST_TOGETHER >> 20);
            return Err(ArtifactError::Conflict(format!("{limit}; deprecate an earlier one")));
        }
        match approved.is_empty() {
            true => self.cells.delete(keys::base(graph)),
            false => base.save_at(&self.cells, keys::base(graph), graph)?,
        }
        let (mut ontology, mut notes) = (base.ontology.clone(), Vec::new());
        for summary in approved {
            let Artifact { summary: Summary { id, .. }, content } = with_content(&self.cells, summary)?;
            let unfit = |error| ArtifactError::Unfit(format!("the artifact {id} does not fit {graph}: {error}"));
            let overlaid = ontology.overlaid(&content.candidates, &[]).map_err(unfit)?;
            (ontology, notes) = (Arc::new(overlaid.ontology), overlaid.notes);
        }
        Governing::new(ontology.clone()).save(&self.cells, graph)?;
        Ok((ontology, notes))
    }

    async fn commit(self) -> Result<()> {
        if !self.shelf.is_empty() {
            self.cells.put_bytes(keys::artifacts(self.workspace), sinks::to_json(&self.shelf)?.into());
        }
        Ok(self.transaction.commit(Writes { cells: self.cells.into_writes(), spaces: Vec::new() }).await?)
    }
}

fn shelf(cells: &Cells, workspace: &str) -> sinks::Result<Vec<Summary>> {
    cells.with_bytes(&keys::artifacts(workspace), sinks::from_json).unwrap_or(Ok(Vec::new()))
}

fn with_content(cells: &Cells, summary: Summary) -> Result<Artifact> {
    let content = cells.with_bytes(&keys::artifact(&summary.graph.workspace, summary.id), sinks::from_json::<Content>);
    Ok(Artifact { content: content.ok_or(ArtifactError::Unknown)??, summary })
}

fn within(value: &impl Serialize, limit: usize, what: &str) -> Result<()> {
    match sinks::to_json(value)?.len() > limit {
        true => Err(ArtifactError::Unfit(format!("{what} is over the limit of {} KiB", limit >> 10))),
        false => Ok(()),
    }
}

async fn retried<T, F: Future<Output = Result<T>>>(mut attempt: impl FnMut() -> F) -> Result<T> {
    let store_errors_outside = |result| match result {
        Err(ArtifactError::Store(error)) => Err(error),
        other => Ok(other),
    };
    uncontended(|| attempt().map(store_errors_outside)).await?
}
