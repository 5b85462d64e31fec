//! The semantic path, the tool loop and the debate.

use axum::extract::State;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::evidence::{self, Object};
use super::scope::{Scope, Targets, given};
use super::search::Question;
use crate::answer::{Answer, Finding, MOST_STEPS, MOST_TOOL_CALLS, Mode, OntologyContextMismatch, Override, Request};
use crate::api::{ApiResult, App, Caller, Json};
use crate::config::{MOST_REPAIRS, USUAL_REPAIR_BUDGET};
use crate::domain::Graph;
use crate::service::Core;

/// The name of SEOCHO's route over a property graph.
pub const SEMANTIC_ROUTE: &str = "lpg";

/// A question of a user about some graphs, with the settings' style and repairs. There is at least one graph.
pub fn request(core: &Core, graphs: &[Graph], scope: &Scope, question: &str, mode: Mode) -> ApiResult<Request> {
    let usual = Request::new(scope.space(&graphs[0])?, question).with_settings(&core.settings.agent);
    Ok(Request { graphs: graphs.iter().map(|graph| graph.graph.clone()).collect(), mode, ..usual })
}

#[derive(Deserialize, JsonSchema)]
struct Asked {
    query: Question,
    /// With none, or `user_default`, only the shared space is read.
    user_id: Option<String>,
    #[serde(flatten)]
    targets: Targets,
}

impl Asked {
    async fn request(self, core: &Core, caller: &Caller, mode: Mode) -> ApiResult<Request> {
        let scope = Scope { user_id: self.user_id, ..Scope::default() };
        request(core, &self.targets.graphs(core, caller).await?, &scope, &self.query.0, mode)
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct SemanticRequest {
    #[serde(flatten)]
    asked: Asked,
    #[serde(default)]
    query_mode: QueryMode,
    /// Whether to repair a plan that finds nothing, within the server's budget.
    reasoning_mode: Option<bool>,
    /// Attempts after the first.
    #[schemars(range(max = MOST_REPAIRS))]
    repair_budget: Option<usize>,
    entity_overrides: Option<Vec<EntityOverride>>,
}

/// Both take the same path.
#[derive(Clone, Copy, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum QueryMode {
    #[default]
    Semantic,
    GraphCot,
}

#[derive(Deserialize, JsonSchema)]
struct EntityOverride {
    question_entity: String,
    database: Option<String>,
    /// The entity's name, as in `semantic_context.matches`.
    node_id: Option<Value>,
    /// Its name, which is used in place of `node_id`.
    display_name: Option<String>,
    labels: Option<Vec<String>>,
}

impl From<EntityOverride> for Override {
    fn from(it: EntityOverride) -> Self {
        let id = it.node_id.map(|id| id.as_str().map_or_else(|| id.to_string(), str::to_owned));
        Self {
            name: given(&it.display_name).map(str::to_owned).or(id).unwrap_or_else(|| it.question_entity.clone()),
            label: it.labels.into_iter().flatten().find(|label| label != "Entity"),
            graph: given(&it.database).map(str::to_owned),
            phrase: it.question_entity,
        }
    }
}

#[derive(Serialize, JsonSchema)]
pub struct SemanticReply {
    response: String,
    route: &'static str,
    query_mode: QueryMode,
    trace_steps: Vec<Object>,
    lpg_result: Object,
    semantic_context: Object,
    support_assessment: Object,
    strategy_decision: Object,
    run_metadata: Object,
    /// Its `provenance` lists the memories behind the answer.
    evidence_bundle: Object,
    latency_breakdown_ms: Object,
    ontology_context_mismatch: OntologyContextMismatch,
}

pub async fn semantic(
    State(app): State<App>,
    caller: Caller,
    Json(body): Json<SemanticRequest>,
) -> ApiResult<Json<SemanticReply>> {
    let mut request = body.asked.request(&app, &caller, Mode::Semantic).await?;
    let usual = app.settings.agent.repair_budget.unwrap_or(USUAL_REPAIR_BUDGET).into();
    let implied = body.reasoning_mode.map(|is_on| if is_on { usual } else { 0 });
    request.repair_budget = body.repair_budget.or(implied).unwrap_or(request.repair_budget);
    request.overrides = body.entity_overrides.into_iter().flatten().map(Override::from).collect();

    let answer = app.ask(&request).await?;
    let best = answer.best();
    let records: Vec<_> = best.triples.iter().map(evidence::triple).collect();
    Ok(Json(SemanticReply {
        route: SEMANTIC_ROUTE,
        query_mode: body.query_mode,
        trace_steps: evidence::trace_steps(&answer.trace),
        lpg_result: Object(json!({"mode": SEMANTIC_ROUTE, "values": best.values, "records": records})),
        semantic_context: evidence::semantic_context(&request, best),
        support_assessment: evidence::support(best),
        strategy_decision: evidence::strategy(best, request.repair_budget, request.graphs.len()),
        run_metadata: Object(json!({"run_id": answer.run_id, "recorded": true, "timestamp": answer.time})),
        evidence_bundle: evidence::bundle(&app, &request, &answer).await?,
        latency_breakdown_ms: Object(json!({"total_ms": answer.milliseconds})),
        response: answer.response,
        ontology_context_mismatch: answer.ontology_context_mismatch,
    }))
}

#[derive(Deserialize, JsonSchema)]
pub struct AgentRequest {
    #[serde(flatten)]
    asked: Asked,
    /// The most calls to the model in the tool loop.
    #[schemars(range(min = 1, max = MOST_STEPS))]
    max_steps: Option<usize>,
    /// The most look-ups in it.
    #[schemars(range(min = 1, max = MOST_TOOL_CALLS))]
    tool_budget: Option<usize>,
}

impl AgentRequest {
    async fn request(self, core: &Core, caller: &Caller, mode: Mode) -> ApiResult<Request> {
        let usual = self.asked.request(core, caller, mode).await?;
        let (max_steps, tool_budget) =
            (self.max_steps.unwrap_or(usual.max_steps), self.tool_budget.unwrap_or(usual.tool_budget));
        Ok(Request { max_steps, tool_budget, ..usual })
    }
}

#[derive(Serialize, JsonSchema)]
pub struct AgentReply {
    response: String,
    trace_steps: Vec<Object>,
    ontology_context_mismatch: OntologyContextMismatch,
}

pub async fn react(
    State(app): State<App>,
    caller: Caller,
    Json(body): Json<AgentRequest>,
) -> ApiResult<Json<AgentReply>> {
    Ok(Json(app.ask(&body.request(&app, &caller, Mode::React).await?).await?.into()))
}

impl From<Answer> for AgentReply {
    fn from(answer: Answer) -> Self {
        let trace_steps = evidence::trace_steps(&answer.trace);
        Self { response: answer.response, trace_steps, ontology_context_mismatch: answer.ontology_context_mismatch }
    }
}

#[derive(Serialize, JsonSchema)]
pub struct DebateReply {
    /// Its response is each graph's answer, and then where they agree and differ.
    #[serde(flatten)]
    whole: AgentReply,
    debate_results: Vec<Object>,
    agent_statuses: Vec<Object>,
    /// `ready`, or `degraded` if a graph could not be read.
    debate_state: &'static str,
    degraded: bool,
}

pub async fn debate(
    State(app): State<App>,
    caller: Caller,
    Json(body): Json<AgentRequest>,
) -> ApiResult<Json<DebateReply>> {
    let request = body.request(&app, &caller, Mode::Debate).await?;
    let answer = app.ask(&request).await?;
    let result = |it: &Finding| {
        Object(json!({"agent": it.graph, "graph": it.graph, "db": it.graph, "response": it.response(request.style),
                      "support_assessment": evidence::support(it)}))
    };
    let ready = answer.findings.iter().map(|it| (&it.graph, "ready", ""));
    let statuses = ready.chain(answer.unavailable.iter().map(|it| (&it.graph, "degraded", it.reason.as_str())));
    let status = |(graph, status, reason)| {
        Object(json!({"graph": graph, "database": graph, "status": status, "reason": reason}))
    };
    let degraded = !answer.unavailable.is_empty();
    Ok(Json(DebateReply {
        debate_results: answer.findings.iter().map(result).collect(),
        agent_statuses: statuses.map(status).collect(),
        debate_state: if degraded { "degraded" } else { "ready" },
        degraded,
        whole: answer.into(),
    }))
}
