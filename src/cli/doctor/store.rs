//! The store, and the ontology that it says governs.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::oneshot;

use super::{Check, Finding, Status};
use crate::cli::context::{Context, another_ontology_governs};
use crate::config::StoreSettings;
use crate::domain::{Graph, Stamp};
use crate::ontology::Ontology;
use crate::pipeline::ledger::Ledger;
use crate::sinks::{self, Purpose, StoreError, inspect};

const STORE: Check = Check("store");
const ONTOLOGY: Check = Check("ontology");
const REACH_REMEDY: &str = "check that the store runs and has room, and store.url";

/// A graph's stored ontology.
struct Governing {
    ontology: Arc<Ontology>,
    is_proposed: bool,
}

pub async fn check(context: &Context, wait: Duration, tell_ontology: oneshot::Sender<Arc<Ontology>>) -> [Finding; 2] {
    let (proposed, graph) = (context.proposed_ontology(), context.graph());
    let usable = proposed.as_ref().map_or_else(|_| Ontology::builtin(), Arc::clone);
    // A task of its own, since SQLite blocks its thread while it waits for a lock.
    let looking = tokio::spawn(look(context.settings.store.clone(), graph.clone(), usable));
    let (store, governing) = match tokio::time::timeout(wait, looking).await.ok().and_then(Result::ok) {
        Some(Ok(found)) => found,
        Some(Err(error @ StoreError::Refused(_))) => {
            let remedy =
                "check store.url, and for Neo4j store.user, store.password, store.database and the user's rights";
            (STORE.failed(error, remedy), None)
        }
        Some(Err(error)) => (STORE.failed(error, REACH_REMEDY), None),
        None => (STORE.silent(wait, REACH_REMEDY), None),
    };
    if let Some(governing) = &governing {
        _ = tell_ontology.send(governing.ontology.clone());
    }
    let ontology = match (proposed, governing) {
        (Err(error), _) => {
            ONTOLOGY.failed(error, "`beliefd ontology check FILE` lists what is wrong with ontology.file")
        }
        (Ok(_), Some(Governing { is_proposed: false, .. })) if context.names_an_ontology() => {
            ONTOLOGY.failed(another_ontology_governs(&graph), "apply the file, or remove the ontology settings")
        }
        (Ok(_), Some(Governing { ontology, .. })) => ONTOLOGY.ok(format!("{} governs {graph}", name(&ontology))),
        (Ok(proposed), None) if matches!(store.status, Status::Failed) => {
            ONTOLOGY.ok(format!("{} loads; without the store, whether another governs is unknown", name(&proposed)))
        }
        (Ok(proposed), None) => ONTOLOGY.ok(format!("{} loads, for a graph that has none", name(&proposed))),
    };
    [store, ontology]
}

async fn look(
    settings: StoreSettings,
    graph: Graph,
    proposed: Arc<Ontology>,
) -> sinks::Result<(Finding, Option<Governing>)> {
    let url = settings.url.as_deref().unwrap_or(sinks::DEFAULT_URL);
    if settings.url.is_none() && !std::path::Path::new(url).exists() {
        return Ok((STORE.not_configured(format!("`ingest` will make {url}; a worker needs store.url")), None));
    }
    if inspect::is_unmade_file(url)? {
        return Ok((STORE.ok(format!("{url} does not exist yet, and can be made")), None));
    }
    let store = sinks::open(&settings, Purpose::Inspect).await?;
    let Some(format) = inspect::try_writing(&*store).await? else {
        return Ok((STORE.ok(format!("{url} can be written, and holds nothing of ours yet")), None));
    };
    let (ledger, mut governing) = (Ledger::new(store, proposed), None);
    if ledger.graphs().await?.contains(&graph) {
        let (ontology, is_proposed) = (ledger.ontology(&graph).await?, ledger.follows_proposed(&graph).await?);
        governing = Some(Governing { ontology, is_proposed });
    }
    Ok((STORE.ok(format!("{url} can be written, and has format {format}")), governing))
}

fn name(ontology: &Ontology) -> String {
    let Stamp { id, version, .. } = ontology.stamp();
    format!("{id} {version}")
}
