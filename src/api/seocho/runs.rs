//! The registry of runs.

use std::sync::Arc;

use axum::extract::State;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::evidence::{self, Object};
use super::questions::SEMANTIC_ROUTE;
use super::scope::{InWorkspace, Scope};
use crate::answer::{Mode, Run};
use crate::api::{ApiError, ApiResult, App, Caller, Json, Path, Query};
use crate::domain::Time;

const FIRST_PAGE: usize = 50;

#[derive(Serialize, JsonSchema)]
pub struct SemanticRun {
    run_id: String,
    workspace_id: Arc<str>,
    timestamp: Time,
    /// `lpg` for the semantic path, else `chat`, `react` or `debate`.
    route: String,
    intent_id: String,
    query_preview: String,
    response_preview: String,
    support_status: String,
    support_reason: String,
    support_coverage: f64,
    support_assessment: Object,
    strategy_decision: Object,
    reasoning: Object,
    lpg_record_count: usize,
    evidence_summary: Object,
}

fn word(variant: impl Serialize) -> String {
    json!(variant).as_str().unwrap_or_default().to_owned()
}

fn route(run: &Run) -> String {
    if run.mode == Mode::Semantic { SEMANTIC_ROUTE.to_owned() } else { word(run.mode) }
}

impl From<Run> for SemanticRun {
    fn from(run: Run) -> Self {
        let finding = &run.finding;
        Self {
            route: route(&run),
            intent_id: word(finding.intent),
            support_status: word(finding.status),
            support_reason: word(finding.reason),
            support_coverage: finding.coverage(),
            support_assessment: evidence::support(finding),
            strategy_decision: evidence::strategy(finding, run.repair_budget, run.graphs.len()),
            reasoning: evidence::reasoning(finding, run.repair_budget),
            evidence_summary: Object(json!({
                "grounded_slots": finding.grounded_slots(), "missing_slots": finding.missing_slots(),
                "selected_triple_count": run.triple_count, "confidence": finding.confidence,
            })),
            lpg_record_count: run.triple_count,
            run_id: run.run_id,
            workspace_id: run.workspace,
            timestamp: run.time,
            query_preview: run.question,
            response_preview: run.response,
        }
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct RunsQuery {
    /// With a token, only its own.
    workspace_id: Option<String>,
    /// Whose runs. With none, those that were asked with no user.
    user_id: Option<String>,
    /// By default 20.
    limit: Option<usize>,
    route: Option<String>,
    intent_id: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct SemanticRuns {
    /// The latest first.
    runs: Vec<SemanticRun>,
}

pub async fn list(
    State(app): State<App>,
    caller: Caller,
    Query(query): Query<RunsQuery>,
) -> ApiResult<Json<SemanticRuns>> {
    let scope = Scope { user_id: query.user_id, ..Scope::default() };
    let (space, limit) = (scope.space(&caller.graph(query.workspace_id.as_deref(), None)?)?, query.limit.unwrap_or(20));
    let is_wanted = |run: &Run| {
        run.subject == space.subject
            && query.route.as_ref().is_none_or(|wanted| *wanted == route(run))
            && query.intent_id.as_ref().is_none_or(|wanted| *wanted == word(run.finding.intent))
    };
    let mut runs = app.answerer.runs().latest(&space.workspace, FIRST_PAGE).await?;
    if runs.len() == FIRST_PAGE && runs.iter().filter(|run| is_wanted(run)).count() < limit {
        runs = app.answerer.runs().latest(&space.workspace, usize::MAX).await?;
    }
    Ok(Json(SemanticRuns { runs: runs.into_iter().filter(is_wanted).take(limit).map(Into::into).collect() }))
}

#[derive(Deserialize, JsonSchema)]
pub struct RunPath {
    run_id: String,
}

/// The client sends no user here, but only whoever asked has been told the id.
pub async fn get(
    State(app): State<App>,
    caller: Caller,
    Path(RunPath { run_id }): Path<RunPath>,
    Query(InWorkspace { workspace_id }): Query<InWorkspace>,
) -> ApiResult<Json<SemanticRun>> {
    let run = app.answerer.runs().get(&caller.graph(workspace_id.as_deref(), None)?.workspace, &run_id).await?;
    Ok(Json(run.ok_or_else(|| ApiError::not_found("the workspace has no run with this id"))?.into()))
}
