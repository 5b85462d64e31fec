//! The routes of SEOCHO's client.
//!
//! Its workspace is ours, both its database and its graph id are our graph, and its user is our subject. The client
//! fails on a null, and on an unknown key in a memory, a search result, a graph or the reply to a delete.

mod artifacts;
mod catalog;
mod chat;
mod content;
mod evidence;
mod guidance;
mod ids;
mod ingest;
mod memories;
mod questions;
mod runs;
mod scope;
mod search;
mod write;

use aide::axum::ApiRouter;
use aide::axum::routing::{get_with, post_with};
use aide::transform::TransformOperation;

use super::App;
use crate::domain::Digest;

pub fn routes() -> ApiRouter<App> {
    let get = get_with(memories::get, named("seocho_get", "A memory"));
    ApiRouter::new()
        .api_route("/api/memories", post_with(memories::add, named("seocho_add", "Store a memory")))
        .api_route("/api/memories/search", post_with(search::search, named("seocho_search", "Find memories")))
        .api_route("/api/memories/{memory_id}", get.delete_with(memories::delete, named("seocho_delete", "Erase it")))
        .api_route("/platform/ingest/raw", post_with(ingest::ingest, named("seocho_raw_ingest", "Store documents")))
        .api_route("/graphs", get_with(catalog::graphs, named("seocho_graphs", "The workspace's graphs")))
        .api_route("/health/runtime", get_with(catalog::runtime, named("seocho_health", "The store and the model")))
        .api_route("/health/batch", get_with(catalog::batch, named("seocho_batch_health", "The same")))
        .merge(question_routes())
        .merge(artifact_routes())
}

fn question_routes() -> ApiRouter<App> {
    ApiRouter::new()
        .api_route("/api/chat", post_with(chat::chat, named("seocho_chat", "A worded answer, with memories")))
        .api_route("/run_agent_semantic", post_with(questions::semantic, named("seocho_semantic", "Ask the beliefs")))
        .api_route("/run_agent", post_with(questions::react, named("seocho_react", "Let the model look things up")))
        .api_route("/run_debate", post_with(questions::debate, named("seocho_debate", "Ask graphs side by side")))
        .api_route("/semantic/runs", get_with(runs::list, named("seocho_runs", "The latest answers")))
        .api_route("/semantic/runs/{run_id}", get_with(runs::get, named("seocho_run", "One of them")))
}

fn artifact_routes() -> ApiRouter<App> {
    let approve = post_with(artifacts::approve, named("seocho_approve", "Let it govern its graph"));
    let deprecate = post_with(artifacts::deprecate, named("seocho_deprecate", "Withdraw it"));
    ApiRouter::new()
        .api_route("/semantic/artifacts", get_with(artifacts::list, named("seocho_artifacts", "Ontology versions")))
        .api_route("/semantic/artifacts/drafts", post_with(artifacts::draft, named("seocho_draft", "Propose one")))
        .api_route("/semantic/artifacts/{artifact_id}", get_with(artifacts::get, named("seocho_artifact", "One")))
        .api_route("/semantic/artifacts/{artifact_id}/approve", approve)
        .api_route("/semantic/artifacts/{artifact_id}/deprecate", deprecate)
}

fn named(id: &'static str, summary: &'static str) -> impl FnOnce(TransformOperation<'_>) -> TransformOperation<'_> {
    super::openapi::operation("seocho", id, summary)
}

fn trace_id() -> String {
    format!("tr_{}", Digest::random())
}
