//! beliefd's own routes.

mod ask;
mod browse;
mod entities;
mod memory;
mod records;

use aide::axum::ApiRouter;
use aide::axum::routing::{delete_with, get_with, post_with};
use aide::transform::TransformOperation;
use schemars::JsonSchema;
use serde::Deserialize;

pub(super) use self::memory::{BriefingQuery, RecallQuery, WhyQuery, briefing_in, recall_in, why_in};
use super::App;

pub fn routes() -> ApiRouter<App> {
    let submit = named("submit", "Store records");
    let outcome = get_with(records::outcome, named("outcome", "A record, its outcome and its claims"));
    ApiRouter::new()
        .api_route("/v1/records", post_with(records::submit, |operation| records::describe_submit(submit(operation))))
        .api_route("/v1/records/{id}", outcome.delete_with(records::forget_record, named("forget_record", "Erase it")))
        .api_route("/v1/subjects/{subject}", delete_with(records::forget, named("forget", "Erase a subject")))
        .api_route("/v1/passport", get_with(memory::passport, named("passport", "A subject's passport")))
        .api_route("/v1/briefing", get_with(memory::briefing, named("briefing", "Text for a prompt")))
        .api_route("/v1/recall", get_with(memory::recall, named("recall", "Memories that bear on a query")))
        .api_route("/v1/ask", get_with(ask::ask, named("ask", "An answer, with its evidence")))
        .api_route("/v1/beliefs", get_with(memory::beliefs, named("beliefs", "What is or was believed")))
        .api_route("/v1/why", get_with(memory::why, named("why", "The claims behind a key")))
        .api_route("/v1/entities", get_with(entities::entities, named("entities", "A part of the entity graph")))
        .api_route("/v1/subjects", get_with(browse::subjects, named("subjects", "Find subjects")))
        .api_route("/v1/failed", get_with(browse::failed, named("failed", "Failed records, with their reasons")))
        .api_route("/v1/workspace", get_with(browse::workspace, named("workspace", "The caller's rights and graphs")))
}

fn named(id: &'static str, summary: &'static str) -> impl FnOnce(TransformOperation<'_>) -> TransformOperation<'_> {
    super::openapi::operation("native", id, summary)
}

/// The most items to return.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(try_from = "usize")]
#[schemars(inline, extend("minimum" = 1, "maximum" = Self::MOST))]
pub struct Limit(usize);

impl Limit {
    const MOST: usize = 1000;

    fn or(limit: Option<Self>, usual: usize) -> usize {
        limit.map_or(usual, |limit| limit.0)
    }
}

impl TryFrom<usize> for Limit {
    type Error = String;

    fn try_from(limit: usize) -> Result<Self, String> {
        if (1..=Self::MOST).contains(&limit) { Ok(Self(limit)) } else { Err(format!("must be 1 to {}", Self::MOST)) }
    }
}
