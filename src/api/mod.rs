//! What beliefd serves over HTTP: thin adapters over [`Core`], behind one guard.
//!
//! A handler takes `State<App>`, a [`Caller`] or [`Writer`], and [`Json`], [`Query`] or [`Path`]. It gets every
//! graph from the caller, and returns `ApiResult<Json<_>>`.

mod access;
mod error;
mod guard;
pub mod mcp;
mod native;
mod openapi;
mod page;
pub mod probes;
mod seam;
mod seocho;
pub mod server;
mod wire;

use std::sync::Arc;

use aide::axum::ApiRouter;
use axum::Router;
use axum::body::Body;
use axum::extract::DefaultBodyLimit;
use axum::http::StatusCode;
use axum::middleware::{from_fn, from_fn_with_state};
use axum::routing::get;

pub use self::access::{Caller, Tokens, Writer};
pub use self::error::{ApiError, ApiResult};
use self::guard::Guard;
pub use self::wire::{InGraph, Json, Path, Query, When};
use crate::service::Core;

/// What handlers share. It dereferences to the core.
#[derive(Clone)]
pub struct App {
    pub core: Arc<Core>,
}

impl std::ops::Deref for App {
    type Target = Core;

    fn deref(&self) -> &Core {
        &self.core
    }
}

/// Each adapter's routes. All need a token. Add a route with `api_route`: the OpenAPI document then lists it, and the
/// tests of isolation try what that lists.
fn guarded() -> ApiRouter<App> {
    ApiRouter::new().merge(mcp::routes()).merge(native::routes()).merge(seam::routes()).merge(seocho::routes())
}

/// What needs no token, and so must show nothing that is stored.
fn public() -> Router<App> {
    Router::new().merge(page::routes()).route("/healthz", get(async || "ok\n")).route("/readyz", get(probes::can_serve))
}

pub fn router(app: App, tokens: Tokens) -> anyhow::Result<Router> {
    let guard = Arc::new(Guard::new(tokens, &app.settings.serve));
    let (guarded, document) = openapi::describe(guarded())?;
    Ok(guarded
        .route("/metrics", get(probes::metrics))
        .route_layer(from_fn_with_state(guard.clone(), guard::admit))
        .merge(public())
        .route("/openapi.json", get(async move || document.clone()))
        .fallback(async |body: Body| {
            guard::unread(body, ApiError::not_found("there is no such route; /openapi.json lists them")).await
        })
        .method_not_allowed_fallback(async |body: Body| {
            guard::unread(body, ApiError::new(StatusCode::METHOD_NOT_ALLOWED, "this route does not take that method"))
                .await
        })
        // The guard has a limit of its own.
        .layer(DefaultBodyLimit::disable())
        .layer(from_fn_with_state(guard, guard::refuse_foreign))
        .layer(from_fn(guard::observe))
        .with_state(app))
}
