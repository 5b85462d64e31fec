//! `/metrics`, `/healthz` and `/readyz`.

use std::sync::Arc;

use axum::Router;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use axum::routing::get;
use tokio::net::TcpListener;

use super::App;
use crate::metrics::{Component, Health};

pub async fn serve(listener: TcpListener, health: Arc<Health>) -> std::io::Result<()> {
    let router =
        Router::new().route("/metrics", get(metrics)).route("/healthz", get(liveness)).route("/readyz", get(readiness));
    axum::serve(listener, router.with_state(health)).await
}

pub(super) async fn metrics() -> impl IntoResponse {
    ([(header::CONTENT_TYPE, prometheus::TEXT_FORMAT)], crate::metrics::render())
}

/// The API works while the model is down, so only the store counts. The cause is in the log, since anyone may ask.
pub(super) async fn can_serve(State(app): State<App>) -> (StatusCode, String) {
    verdict(app.health.is_stalled(Component::Store).then(|| "the store does not answer".to_owned()))
}

/// A restart mends a stuck loop and nothing else, so an outage elsewhere does not fail it.
async fn liveness(State(health): State<Arc<Health>>) -> (StatusCode, String) {
    verdict((!health.alive()).then(|| "the consumer's loop is stuck".to_owned()))
}

async fn readiness(State(health): State<Arc<Health>>) -> (StatusCode, String) {
    verdict(health.waiting_for())
}

fn verdict(trouble: Option<String>) -> (StatusCode, String) {
    match trouble {
        None => (StatusCode::OK, "ok\n".to_owned()),
        Some(trouble) => (StatusCode::SERVICE_UNAVAILABLE, trouble + "\n"),
    }
}
