//! For a reader that walks from name to name and never reads a space whole.

use std::sync::Arc;

use super::cells::Cells;
use super::header::Header;
use super::{Ledger, Shard, keys};
use crate::domain::{Belief, Graph, Space, Time};
use crate::ontology::Ontology;
use crate::resolve::Entry;
use crate::sinks::{Filter, Probe, Result};

impl Header {
    /// The undeclared keys that were used last.
    pub fn coined_keys(&self) -> Vec<String> {
        self.shortlist.hints().keys
    }
}

impl Ledger {
    /// In one query: the graph's ontology, and the headers of those of its spaces that hold anything.
    pub async fn ontology_and_headers(&self, graph: &Graph, spaces: &[Space]) -> Result<(Arc<Ontology>, Vec<Header>)> {
        let wanted = spaces.iter().map(keys::header).chain([keys::graph(graph)]).collect();
        let cells = Cells::read(&*self.store, wanted).await?;
        let headers = spaces.iter().filter_map(|space| cells.known(&keys::header(space)).transpose());
        Ok((self.ontologies.stored_or_proposed(&cells, graph)?.ontology, headers.collect::<Result<_>>()?))
    }

    /// What holds of a space's subject under a key, however long the key's history. `None` if it has very many values.
    pub async fn own_beliefs(
        &self,
        header: &Header,
        ontology: &Ontology,
        key: &str,
        time: Time,
    ) -> Result<Option<Vec<Belief>>> {
        let slot = Entry::slot_of(None, key, ontology.key(key).and_then(|key| key.opposite.as_deref()));
        if header.spreads.get(&slot).is_some_and(|spread| spread.shards() > 1) {
            return Ok(None);
        }
        let beliefs = self.unended_beliefs(header.space.id(), &[(Shard { slot, number: 0 }, time)]).await?;
        Ok(Some(beliefs.into_iter().flatten().filter(|belief| belief.key == key).collect()))
    }

    /// See [`crate::sinks::Transaction::touching`].
    pub async fn touching(&self, probes: &[Probe], filter: Filter<'_>) -> Result<Vec<Vec<Belief>>> {
        if probes.is_empty() { Ok(Vec::new()) } else { self.reader().await?.touching(probes, filter).await }
    }
}
