//! What a graph holds, and what came of one record.

use std::collections::BTreeMap;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use crate::domain::{Claim, Graph, JsonMap, Stamp, StoredRecord};
use crate::ontology::Ontology;
use crate::pipeline::ledger::{ClaimCounts, Header, Ledger};
use crate::resolve::{Entry, Statement};
use crate::sinks::Result;

#[derive(Serialize)]
pub struct GraphStatus {
    #[serde(flatten)]
    pub graph: Graph,
    pub ontology: Stamp,
    pub subjects: u64,
    pub stored: i64,
    pub failed: i64,
    /// Taken by `serve`, and not read yet.
    #[serde(skip_serializing_if = "crate::domain::is_default")]
    pub pending: i64,
    pub readers: BTreeMap<String, i64>,
    pub claims: ClaimCounts,
    /// Whether anything was read or resolved under another ontology.
    pub mismatch: bool,
    /// Records that `reextract` would read again, by the ontology that they were read under.
    pub read_under: BTreeMap<String, i64>,
    /// Spaces that an interrupted `ontology apply` has not reached.
    pub stale_spaces: u64,
}

/// The record as `export` writes it, with `id`, `subject`, `time`, `text`, `claims`, `reader` and any `reason`.
#[derive(Serialize, JsonSchema)]
pub struct RecordStatus {
    /// `pending`, `stored` or `failed`.
    pub outcome: &'static str,
    #[serde(flatten)]
    #[schemars(with = "JsonMap")]
    pub stored: Arc<StoredRecord>,
    /// Those of its claims that the ontology refuses.
    pub rejected: Vec<Rejected>,
}

#[derive(Serialize, JsonSchema)]
pub struct Rejected {
    #[schemars(with = "JsonMap")]
    pub claim: Claim,
    pub reason: String,
}

impl GraphStatus {
    pub async fn read(ledger: &Ledger, graph: Graph, subject: Option<&str>) -> Result<Self> {
        let (ontology, revision) = (ledger.ontology(&graph).await?, ledger.revision(&graph).await?);
        let mut status = Self {
            graph: graph.clone(),
            ontology: ontology.stamp().clone(),
            subjects: 0,
            stored: 0,
            failed: 0,
            pending: 0,
            readers: BTreeMap::new(),
            claims: ClaimCounts::default(),
            mismatch: false,
            read_under: BTreeMap::new(),
            stale_spaces: 0,
        };
        let mut count = |header: Header| status.count(&header, header.revision != revision);
        if subject.is_some() {
            ledger.header(&graph.space(subject)).await?.map(count);
        } else {
            let mut pages = ledger.headers(&graph);
            while let Some(headers) = pages.next().await? {
                headers.into_iter().for_each(&mut count);
            }
        }
        Ok(status)
    }

    fn count(&mut self, header: &Header, stale: bool) {
        self.subjects += u64::from(header.space.subject.is_some());
        self.stale_spaces += u64::from(stale);
        self.claims.add(header.claims, 1);
        for (kind, count) in &header.readings {
            if kind.is_pending() {
                self.pending += count;
                continue;
            }
            *(if kind.failed { &mut self.failed } else { &mut self.stored }) += count;
            *self.readers.entry(kind.reader.to_string()).or_default() += count;
            if kind.is_of_another_ontology(&self.ontology) {
                *self.read_under.entry(kind.ontology.to_string()).or_default() += count;
            }
        }
        self.mismatch = self.stale_spaces > 0 || !self.read_under.is_empty();
    }
}

impl RecordStatus {
    pub fn new(stored: Arc<StoredRecord>, ontology: &Ontology) -> Self {
        let rejection = |(claim, statement): (&Claim, _)| {
            Entry::new(&statement, ontology).err().map(|reason| Rejected { claim: claim.clone(), reason })
        };
        let rejected = stored.reading.claims.iter().zip(Statement::of(&stored)).filter_map(rejection).collect();
        Self { outcome: stored.reading.outcome().name(), stored, rejected }
    }
}
