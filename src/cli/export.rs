//! The export format: written here, and read back for `ingest`.

use std::sync::Arc;

use anyhow::{Context as _, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Context;
use super::context::another_ontology_governs;
use crate::domain::{Graph, StoredRecord};
use crate::ontology::Ontology;
use crate::ontology::artifact::{Artifact, Status, Summary};
use crate::pipeline::ledger::{Erasure, Ledger};
use crate::sinks::Purpose;

/// Keeps each line well under the limit that `ingest` sets.
const MARKERS_PER_LINE: usize = 100_000;

#[derive(Serialize, Deserialize)]
#[serde(tag = "beliefd", rename_all = "snake_case")]
enum Line {
    Ontology {
        #[serde(flatten)]
        graph: Graph,
        ontology: Value,
    },
    Artifact(Box<Artifact>),
    Erasure(Erasure),
    Record {
        #[serde(skip_deserializing)]
        outcome: &'static str,
        #[serde(flatten)]
        stored: Box<StoredRecord>,
    },
}

pub async fn run(context: &Context) -> anyhow::Result<()> {
    let (ledger, mut output) = (context.ledger(Purpose::Read).await?, context.output());
    for graph in context.graphs(&ledger).await? {
        output
            .json(&Line::Ontology { graph: graph.clone(), ontology: ledger.base_ontology(&graph).await?.to_json() })?;
        let mut artifacts = ledger.artifacts(&graph.workspace).await?;
        artifacts.sort_by_key(Summary::approved_at);
        for summary in artifacts.iter().filter(|summary| summary.graph == graph) {
            let artifact = ledger.artifact(&graph.workspace, &summary.id.to_string()).await?;
            output.json(&Line::Artifact(Box::new(artifact)))?;
        }
        for erasure in ledger.erasures(&graph).await? {
            let markers = ledger.markers(&erasure).await?;
            for markers in markers.chunks(MARKERS_PER_LINE).chain(markers.is_empty().then_some(&[][..])) {
                output.json(&Line::Erasure(Erasure { markers: markers.to_vec(), ..erasure.clone() }))?;
            }
        }
        for space in ledger.spaces(&graph).await? {
            let mut pages = ledger.records(&space);
            while let Some(mut page) = pages.next().await? {
                page.sort_by_key(|stored| (stored.record.time.time, stored.record.seq));
                for stored in page {
                    output
                        .json(&Line::Record { outcome: stored.reading.outcome().name(), stored: Box::new(stored) })?;
                }
            }
        }
    }
    output.finish()
}

/// Restores an ontology, an artifact or an erasure at once, if given a ledger, and hands a record back for the pipeline.
pub async fn restore(line: Value, ledger: Option<&Ledger>) -> anyhow::Result<Option<StoredRecord>> {
    match (serde_json::from_value(line).context("it is not a line that `beliefd export` writes")?, ledger) {
        (Line::Record { stored, .. }, _) => return Ok(Some(*stored)),
        (_, None) => {}
        (Line::Artifact(artifact), Some(ledger)) => {
            ledger.keep_artifact(&artifact).await?;
            if artifact.summary.status() != Status::Draft {
                ledger.catch_up(&artifact.summary.graph).await?;
            }
        }
        (Line::Erasure(erasure), Some(ledger)) => ledger.restore_erasure(&erasure).await?,
        (Line::Ontology { graph, ontology }, Some(ledger)) => {
            ensure!(
                ledger.adopt(&graph, Arc::new(Ontology::from_json(ontology)?)).await?,
                another_ontology_governs(&graph)
            );
        }
    }
    Ok(None)
}
