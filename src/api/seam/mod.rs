//! The routes of SEAM's client.

mod partition;
mod read;
mod remember;

use aide::axum::ApiRouter;
use aide::axum::routing::{get_with, post_with};
use axum::extract::State;
use axum::http::StatusCode;
use schemars::JsonSchema;
use serde::Serialize;

use super::{ApiError, ApiResult, App, Json, openapi};
use crate::metrics::Component;

const API_VERSION: &str = "v1";

pub fn routes() -> ApiRouter<App> {
    let named = |id, summary| openapi::operation("seam", id, summary);
    ApiRouter::new()
        .api_route("/v1/health", get_with(health, named("seam_health", "Whether the store answers")))
        .api_route("/v1/memories", post_with(remember::remember, named("seam_remember", "Store a text or a turn")))
        .api_route("/v1/memories/recall", post_with(read::recall, named("seam_recall", "A partition's memories")))
        .api_route("/v1/context", post_with(read::context, named("seam_context", "Them, and text for a prompt")))
}

#[derive(Serialize, JsonSchema)]
struct SeamHealth {
    status: &'static str,
    api_version: &'static str,
}

async fn health(State(app): State<App>) -> ApiResult<Json<SeamHealth>> {
    match app.health.is_stalled(Component::Store) {
        true => Err(ApiError::new(StatusCode::SERVICE_UNAVAILABLE, "the store does not answer")),
        false => Ok(Json(SeamHealth { status: "ok", api_version: API_VERSION })),
    }
}
