//! A message, which `agent.mode` routes to an answer, to the tool loop or to ingestion.

use std::time::{Duration, Instant};

use axum::extract::State;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::evidence::{self, Object};
use super::ids::memory_id;
use super::questions::request;
use super::scope::Scope;
use super::search::{Question, Search, SearchResult};
use super::trace_id;
use super::write::{self, Document, Remark};
use crate::answer::{Mode, OntologyContextMismatch, Request};
use crate::api::{ApiError, ApiResult, App, Caller, Json};
use crate::config::AgentMode;
use crate::design::{Route, route};
use crate::domain::{Graph, JsonMap};
use crate::service::{self, Core, Submission};

#[derive(Deserialize, JsonSchema)]
pub struct ChatRequest {
    message: Question,
    #[serde(flatten)]
    search: Search,
}

#[derive(Serialize, JsonSchema)]
pub struct ChatReply {
    assistant_message: String,
    /// The memory that a supervisor made of the message, and then the search results.
    memory_hits: Vec<Object>,
    search_results: Vec<SearchResult>,
    /// Its `route` is `answer`, `ingest` or `ingest_and_answer`.
    semantic_context: Object,
    evidence_bundle: Object,
    ontology_context_mismatch: OntologyContextMismatch,
    trace_id: String,
}

pub async fn chat(State(app): State<App>, caller: Caller, Json(body): Json<ChatRequest>) -> ApiResult<Json<ChatReply>> {
    let (message, search, began) = (&body.message.0, &body.search, Instant::now());
    let (route, mode) = match app.settings.agent.mode.unwrap_or_default() {
        AgentMode::Supervisor => (route(message), Mode::Chat),
        AgentMode::Agent => (Route::Answer, Mode::React),
        AgentMode::Pipeline => (Route::Answer, Mode::Chat),
    };
    let target = || caller.clone().writer().and_then(|writer| search.targets.only(&writer));
    let answer = async |question: &str| answer(&app, &caller, search, question, mode, began.elapsed()).await;
    Ok(Json(match route {
        Route::Answer => answer(message).await?,
        Route::Ingest => remember(&app, target()?, search, message, write::patience(&app)).await?,
        Route::Both(question) => match target() {
            // The statement comes first, since the answer may depend on it. They share the client's patience.
            Ok(graph) => {
                let noted = remember(&app, graph, search, message, write::patience(&app) / 2).await?;
                answer(&question).await?.after(noted)
            }
            Err(refusal) => {
                let reply = answer(&question).await?;
                let assistant_message = format!("Nothing was stored: {}.\n{}", refusal.detail, reply.assistant_message);
                ChatReply { assistant_message, ..reply }
            }
        },
    }))
}

impl ChatReply {
    fn after(mut self, noted: Self) -> Self {
        self.assistant_message = format!("{}\n{}", noted.assistant_message, self.assistant_message);
        self.memory_hits.retain(|hit| noted.memory_hits.iter().all(|new| new.0["memory_id"] != hit.0["memory_id"]));
        self.memory_hits.splice(..0, noted.memory_hits);
        self.semantic_context.0["route"] = "ingest_and_answer".into();
        self.semantic_context.0["outcome"] = noted.semantic_context.0["outcome"].clone();
        self
    }
}

async fn answer(
    core: &Core,
    caller: &Caller,
    search: &Search,
    message: &str,
    mode: Mode,
    waited: Duration,
) -> ApiResult<ChatReply> {
    let graphs = search.targets.graphs(core, caller).await?;
    let search_results = search.results(core, &graphs, message).await?;
    let usual = request(core, &graphs, &search.scope, message, mode)?;
    let (patience, began) = (usual.patience.saturating_sub(waited), Instant::now());
    let asked = Request { filter: search.scope.filter(), limit: search.limit()?, patience, ..usual };
    let ask = async |request: &Request| core.answerer.ask_unrecorded(request).await.map_err(service::Error::from);
    let (mut request, mut answer) = (asked.clone(), ask(&asked).await?);
    if answer.answer.is_none() && !request.filter.admits_all() {
        // Documents are of no session.
        let patience = patience.saturating_sub(began.elapsed());
        let documents = Request { subject: None, filter: Scope::unscoped(), patience, ..asked.clone() };
        let found = ask(&documents).await?;
        if found.answer.is_some() {
            (request, answer) = (documents, found);
        }
    }
    // As the user's, since a run with no user is listed to everyone.
    core.answerer.runs().record(&asked, &answer);
    let hit =
        |it: &SearchResult| Object(json!({"memory_id": it.memory_id, "score": it.score, "database": it.database}));
    let mut semantic_context = evidence::semantic_context(&request, answer.best());
    semantic_context.0["route"] = "answer".into();
    Ok(ChatReply {
        memory_hits: search_results.iter().map(hit).collect(),
        search_results,
        semantic_context,
        evidence_bundle: evidence::bundle(core, &request, &answer).await?,
        assistant_message: answer.response,
        ontology_context_mismatch: answer.ontology_context_mismatch,
        trace_id: answer.run_id,
    })
}

async fn remember(core: &Core, graph: Graph, search: &Search, message: &str, wait: Duration) -> ApiResult<ChatReply> {
    let (content, metadata, scope) = (message, JsonMap::new(), search.scope.clone());
    let document =
        Document { id: None, content, encoding: "plain", source_type: "text", category: "memory", metadata, scope };
    let draft = document.draft(&graph)?;
    // Read first: after the write, an error would have the message sent again.
    let ontology_context_mismatch =
        OntologyContextMismatch::read(&core.ledger, std::slice::from_ref(&draft.space)).await?;
    let submission = Submission { drafts: vec![draft], guidance: None, wait: Some(wait) };
    let receipt = core.submit(submission).await?.records.remove(0);
    let assistant_message = match write::remark(&receipt) {
        Some(Remark::Error(_, problem)) if receipt.stored.is_none() => return Err(ApiError::invalid(problem)),
        Some(Remark::Error(_, remark) | Remark::Warning(_, remark)) => format!("Noted: {remark}."),
        None => "Noted.".to_owned(),
    };
    let hit = receipt
        .stored
        .map(|it| Object(json!({"memory_id": memory_id(&it.record), "score": 1.0, "database": graph.graph})));
    Ok(ChatReply {
        assistant_message,
        memory_hits: hit.into_iter().collect(),
        search_results: Vec::new(),
        semantic_context: Object(json!({"route": "ingest", "outcome": receipt.outcome.name()})),
        evidence_bundle: Object(json!({})),
        ontology_context_mismatch,
        trace_id: trace_id(),
    })
}
