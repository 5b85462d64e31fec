//! Finding one's way in a workspace.

use std::sync::Arc;

use axum::extract::State;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Limit;
use super::records::NothingElse;
use crate::api::access::space_in;
use crate::api::{ApiResult, App, Caller, InGraph, Json};
use crate::domain::Digest;
use crate::service::{Page, RecordStatus, SubjectSummary};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SubjectsQuery {
    /// In any case. A subject that equals it leads the first page.
    #[serde(default)]
    prefix: String,
    /// The `next` of the page before.
    #[schemars(with = "Option<String>")]
    after: Option<Digest>,
    /// By default 50.
    limit: Option<Limit>,
}

pub async fn subjects(
    State(app): State<App>,
    InGraph(graph, query): InGraph<SubjectsQuery>,
) -> ApiResult<Json<Page<SubjectSummary>>> {
    Ok(Json(app.subjects(&graph, &query.prefix, query.after, Limit::or(query.limit, 50)).await?))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct FailedQuery {
    /// With none, every space of the graph, page by page.
    subject: Option<String>,
    /// The `next` of the page before.
    #[schemars(with = "Option<String>")]
    after: Option<Digest>,
    /// The most of one space, the latest first. By default 50.
    limit: Option<Limit>,
}

pub async fn failed(
    State(app): State<App>,
    InGraph(graph, query): InGraph<FailedQuery>,
) -> ApiResult<Json<Page<RecordStatus>>> {
    let limit = Limit::or(query.limit, 50);
    Ok(Json(match query.subject.as_deref() {
        None => app.failed_in(&graph, query.after, limit).await?,
        subject => Page { items: app.failed(&space_in(&graph, subject)?, limit).await?, next: None },
    }))
}

#[derive(Serialize, JsonSchema)]
pub struct Workspace {
    workspace: Arc<str>,
    /// The graph of a request that names none.
    graph: Arc<str>,
    may_write: bool,
    /// Those that have been written to.
    graphs: Vec<Arc<str>>,
}

pub async fn workspace(
    State(app): State<App>,
    caller: Caller,
    InGraph(home, NothingElse {}): InGraph<NothingElse>,
) -> ApiResult<Json<Workspace>> {
    let graphs = app.graphs(&home.workspace).await?.into_iter().map(|graph| graph.graph).collect();
    Ok(Json(Workspace { workspace: home.workspace, graph: home.graph, may_write: caller.may_write(), graphs }))
}
