//! What there is, and whether it works.

use std::sync::Arc;

use axum::extract::State;
use schemars::JsonSchema;
use serde::Serialize;

use super::scope::{InWorkspace, all_graphs};
use crate::api::{ApiResult, App, Caller, Json, Query};
use crate::domain::Time;
use crate::metrics::Component;

#[derive(Serialize, JsonSchema)]
pub struct GraphTargets {
    graphs: Vec<GraphTarget>,
}

#[derive(Serialize, JsonSchema)]
struct GraphTarget {
    graph_id: Arc<str>,
    database: Arc<str>,
    /// A name. It does not lead to the store.
    uri: String,
    ontology_id: Arc<str>,
    vocabulary_profile: &'static str,
    description: String,
    workspace_scope: Arc<str>,
}

pub async fn graphs(
    State(app): State<App>,
    caller: Caller,
    Query(InWorkspace { workspace_id }): Query<InWorkspace>,
) -> ApiResult<Json<GraphTargets>> {
    let mut graphs = Vec::new();
    for graph in all_graphs(&app, &caller, workspace_id.as_deref()).await? {
        let ontology = app.ledger.ontology(&graph).await?;
        graphs.push(GraphTarget {
            uri: format!("beliefd:{graph}"),
            graph_id: graph.graph.clone(),
            database: graph.graph,
            ontology_id: ontology.stamp().id.clone(),
            vocabulary_profile: "vocabulary.v2",
            description: ontology.description().to_owned(),
            workspace_scope: graph.workspace,
        });
    }
    Ok(Json(GraphTargets { graphs }))
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum Readiness {
    Ready,
    Degraded,
    Blocked,
}

#[derive(Serialize, JsonSchema)]
pub struct RuntimeHealth {
    scope: &'static str,
    /// The worst of its components'.
    status: Readiness,
    generated_at: Time,
    components: Vec<ComponentHealth>,
}

#[derive(Serialize, JsonSchema)]
struct ComponentHealth {
    name: &'static str,
    status: Readiness,
    detail: &'static str,
}

pub async fn runtime(State(app): State<App>) -> Json<RuntimeHealth> {
    health(&app, "runtime")
}

pub async fn batch(State(app): State<App>) -> Json<RuntimeHealth> {
    health(&app, "batch")
}

/// A stall's cause may name the operator's hosts, so it stays in the log.
fn health(app: &App, scope: &'static str) -> Json<RuntimeHealth> {
    let unread = "new memories are stored and searchable, and will be read later";
    let troubles = [
        (Component::Store, Readiness::Blocked, "the store does not answer"),
        (Component::Model, Readiness::Degraded, unread),
        (Component::Budget, Readiness::Degraded, unread),
    ];
    let components = troubles.map(|(component, status, detail)| match app.health.is_stalled(component) {
        true => ComponentHealth { name: component.name(), status, detail },
        false => ComponentHealth { name: component.name(), status: Readiness::Ready, detail: "" },
    });
    let status = components.iter().map(|component| component.status).fold(Readiness::Ready, Ord::max);
    Json(RuntimeHealth { scope, status, generated_at: Time::now(), components: components.into() })
}
