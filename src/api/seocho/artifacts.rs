//! Artifacts: versions of a graph's ontology.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::scope::{InWorkspace, given};
use crate::api::{ApiResult, App, Caller, Json, Path, Query, Writer};
use crate::domain::{JsonMap, Time};
use crate::ontology::artifact::{Artifact, Content, Decision, Status, Summary};
use crate::ontology::{Candidates, OntologyCandidate, ShaclCandidate, VocabularyCandidate};
use crate::pipeline::ledger::{Decided, Verdict};

/// The client gives up after 30 s.
const REBUILD_WAIT: Duration = Duration::from_secs(20);
const UNFINISHED: &str = "stored beliefs are still being resolved again; if `beliefd status` goes on showing \
                          stale_spaces, repeat this call";

#[derive(Serialize, JsonSchema)]
pub struct ArtifactSummary {
    artifact_id: String,
    workspace_id: Arc<str>,
    /// The graph that it governs while it is approved.
    database: Arc<str>,
    name: String,
    status: Status,
    created_at: Time,
    #[serde(flatten)]
    approval: Option<Approved>,
    #[serde(flatten)]
    deprecation: Option<Deprecated>,
}

#[derive(Serialize, JsonSchema)]
struct Approved {
    approved_at: Time,
    approved_by: String,
    approval_note: String,
}

#[derive(Serialize, JsonSchema)]
struct Deprecated {
    deprecated_at: Time,
    deprecated_by: String,
    deprecation_note: String,
}

impl From<Summary> for ArtifactSummary {
    fn from(summary: Summary) -> Self {
        let approved = |Decision { at, by, note }| Approved {
            approved_at: at,
            approved_by: by,
            approval_note: note.unwrap_or_default(),
        };
        let deprecated = |Decision { at, by, note }| Deprecated {
            deprecated_at: at,
            deprecated_by: by,
            deprecation_note: note.unwrap_or_default(),
        };
        Self {
            status: summary.status(),
            artifact_id: summary.id.to_string(),
            workspace_id: summary.graph.workspace,
            database: summary.graph.graph,
            name: summary.name,
            created_at: summary.created_at,
            approval: summary.approval.map(approved),
            deprecation: summary.deprecation.map(deprecated),
        }
    }
}

#[derive(Serialize, JsonSchema)]
pub struct WholeArtifact {
    #[serde(flatten)]
    summary: ArtifactSummary,
    #[serde(flatten)]
    content: Content,
}

/// The client drops unknown fields, so a decision's notes go where it shows them.
fn reply(Artifact { summary, mut content }: Artifact, notes: Vec<String>) -> Json<WholeArtifact> {
    if !notes.is_empty() {
        content.source_summary.insert("beliefd_notes".to_owned(), notes.into());
    }
    Json(WholeArtifact { summary: summary.into(), content })
}

#[derive(Deserialize, JsonSchema)]
pub struct ArtifactsQuery {
    /// With a token, only its own.
    workspace_id: Option<String>,
    status: Option<Status>,
}

#[derive(Serialize, JsonSchema)]
pub struct ArtifactList {
    /// The latest first.
    artifacts: Vec<ArtifactSummary>,
}

pub async fn list(
    State(app): State<App>,
    caller: Caller,
    Query(query): Query<ArtifactsQuery>,
) -> ApiResult<Json<ArtifactList>> {
    let mut all = app.ledger.artifacts(&caller.graph(query.workspace_id.as_deref(), None)?.workspace).await?;
    all.retain(|summary| query.status.is_none_or(|status| summary.status() == status));
    Ok(Json(ArtifactList { artifacts: all.into_iter().rev().map(Into::into).collect() }))
}

#[derive(Deserialize, JsonSchema)]
pub struct ArtifactPath {
    artifact_id: String,
}

pub async fn get(
    State(app): State<App>,
    caller: Caller,
    Path(ArtifactPath { artifact_id }): Path<ArtifactPath>,
    Query(InWorkspace { workspace_id }): Query<InWorkspace>,
) -> ApiResult<Json<WholeArtifact>> {
    let workspace = caller.graph(workspace_id.as_deref(), None)?.workspace;
    Ok(reply(app.ledger.artifact(&workspace, &artifact_id).await?, Vec::new()))
}

#[derive(Deserialize, JsonSchema)]
pub struct DraftRequest {
    /// With a token, only its own.
    workspace_id: Option<String>,
    /// The graph that it is for. By default the server's.
    database: Option<String>,
    name: Option<String>,
    source_summary: Option<JsonMap>,
    ontology_candidate: Option<OntologyCandidate>,
    shacl_candidate: Option<ShaclCandidate>,
    vocabulary_candidate: Option<VocabularyCandidate>,
}

pub async fn draft(
    State(app): State<App>,
    writer: Writer,
    Json(request): Json<DraftRequest>,
) -> ApiResult<Json<WholeArtifact>> {
    let graph = writer.graph(request.workspace_id.as_deref(), given(&request.database))?;
    let DraftRequest { name, source_summary, ontology_candidate, shacl_candidate, vocabulary_candidate, .. } = request;
    let candidates = Candidates { ontology_candidate, shacl_candidate, vocabulary_candidate };
    let content = Content { source_summary: source_summary.unwrap_or_default(), candidates };
    let artifact = Artifact::draft(graph, name.as_deref(), content);
    app.ledger.keep_artifact(&artifact).await?;
    Ok(reply(artifact, Vec::new()))
}

#[derive(Deserialize, JsonSchema)]
pub struct Approval {
    /// With a token, only its own.
    workspace_id: Option<String>,
    approved_by: String,
    approval_note: Option<String>,
}

pub async fn approve(
    State(app): State<App>,
    writer: Writer,
    Path(path): Path<ArtifactPath>,
    Json(Approval { workspace_id, approved_by: by, approval_note: note }): Json<Approval>,
) -> ApiResult<Json<WholeArtifact>> {
    decide(app, writer, workspace_id, path, Verdict::Approve, Decision { at: Time::now(), by, note }).await
}

#[derive(Deserialize, JsonSchema)]
pub struct Deprecation {
    /// With a token, only its own.
    workspace_id: Option<String>,
    deprecated_by: String,
    deprecation_note: Option<String>,
}

pub async fn deprecate(
    State(app): State<App>,
    writer: Writer,
    Path(path): Path<ArtifactPath>,
    Json(Deprecation { workspace_id, deprecated_by: by, deprecation_note: note }): Json<Deprecation>,
) -> ApiResult<Json<WholeArtifact>> {
    decide(app, writer, workspace_id, path, Verdict::Deprecate, Decision { at: Time::now(), by, note }).await
}

async fn decide(
    app: App,
    writer: Writer,
    workspace: Option<String>,
    ArtifactPath { artifact_id }: ArtifactPath,
    verdict: Verdict,
    decision: Decision,
) -> ApiResult<Json<WholeArtifact>> {
    let workspace = writer.graph(workspace.as_deref(), None)?.workspace;
    let Decided { artifact, mut notes } = app.ledger.decide(&workspace, &artifact_id, verdict, decision).await?;
    let graph = artifact.summary.graph.clone();
    // A large graph takes longer than the caller waits.
    let rebuilding = tokio::spawn(async move {
        let rebuilt = app.ledger.catch_up(&graph).await;
        rebuilt.inspect_err(|error| tracing::warn!(%error, %graph, "spaces are left under an earlier ontology"))
    });
    if !matches!(tokio::time::timeout(REBUILD_WAIT, rebuilding).await, Ok(Ok(Ok(_)))) {
        notes.push(UNFINISHED.to_owned());
    }
    Ok(reply(artifact, notes))
}
