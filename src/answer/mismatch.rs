//! Whether what is stored was read under the ontology that governs now.

use std::collections::BTreeSet;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use crate::domain::{Graph, Space, Stamp};
use crate::pipeline::ledger::{Header, Ledger};
use crate::sinks::Result;

const PROFILE: &str = "default";
const WARNING: &str = "some records were read under another ontology; `beliefd reextract` reads them again";

/// In the shape that SEOCHO's clients know. It only warns.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
pub struct OntologyContextMismatch {
    pub mismatch: bool,
    /// Never so, since every record is stamped.
    pub missing_context: bool,
    pub warning: &'static str,
    pub databases: Vec<GraphContext>,
}

#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct GraphContext {
    /// The graph's name.
    pub database: Arc<str>,
    pub workspace_id: Arc<str>,
    pub expected_ontology_id: Arc<str>,
    pub expected_profile: &'static str,
    pub expected_context_hash: Arc<str>,
    pub indexed_context_hashes: BTreeSet<Arc<str>>,
    pub indexed_ontology_ids: BTreeSet<Arc<str>>,
    pub indexed_profiles: Vec<&'static str>,
    pub mismatch: bool,
    pub mismatch_reasons: Vec<&'static str>,
    pub missing_context_nodes: i64,
    pub missing_context_hash_nodes: i64,
    /// Records in the spaces that were read.
    pub scoped_nodes: i64,
    pub warning: &'static str,
}

impl OntologyContextMismatch {
    /// For a reader of these spaces, each with its graph's shared one.
    pub async fn read(ledger: &Ledger, spaces: &[Space]) -> Result<Self> {
        let mut graphs = Vec::new();
        for space in spaces {
            let both = BTreeSet::from([space.clone(), space.graph().space(None)]);
            let (ontology, headers) = ledger.ontology_and_headers(&space.graph(), &Vec::from_iter(both)).await?;
            graphs.push(GraphContext::new(space.graph(), ontology.stamp(), &headers));
        }
        Ok(Self::new(graphs))
    }

    pub(super) fn new(databases: Vec<GraphContext>) -> Self {
        let mismatch = databases.iter().any(|graph| graph.mismatch);
        Self { mismatch, missing_context: false, warning: if mismatch { WARNING } else { "" }, databases }
    }
}

impl GraphContext {
    pub(super) fn new(graph: Graph, governing: &Stamp, headers: &[Header]) -> Self {
        let kinds = headers.iter().flat_map(|header| header.readings.keys()).filter(|kind| !kind.failed);
        let stamps: Vec<_> =
            kinds.map(|kind| if kind.is_of_another_ontology(governing) { &kind.ontology } else { governing }).collect();
        let hashes: BTreeSet<_> = stamps.iter().map(|stamp| stamp.context_hash.clone()).collect();
        let ids: BTreeSet<_> = stamps.iter().map(|stamp| stamp.id.clone()).collect();
        let mismatch = hashes.iter().any(|hash| *hash != governing.context_hash);
        let reasons = [
            ("multiple_indexed_context_hashes", hashes.len() > 1),
            ("indexed_ontology_id_differs_from_target", ids.iter().any(|id| *id != governing.id)),
            ("indexed_context_hash_differs_from_active", mismatch),
        ];
        Self {
            database: graph.graph,
            workspace_id: graph.workspace,
            expected_ontology_id: governing.id.clone(),
            expected_profile: PROFILE,
            expected_context_hash: governing.context_hash.clone(),
            indexed_profiles: stamps.first().map(|_| PROFILE).into_iter().collect(),
            indexed_context_hashes: hashes,
            indexed_ontology_ids: ids,
            mismatch,
            mismatch_reasons: reasons.into_iter().filter(|(_, holds)| *holds).map(|(reason, _)| reason).collect(),
            missing_context_nodes: 0,
            missing_context_hash_nodes: 0,
            scoped_nodes: headers.iter().map(Header::record_count).sum(),
            warning: if mismatch { WARNING } else { "" },
        }
    }
}
