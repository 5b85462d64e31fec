//! The OpenAPI document, which is made from the routes themselves.

use aide::axum::ApiRouter;
use aide::openapi::{OpenApi, SecurityScheme};
use aide::transform::TransformOperation;
use axum::Router;
use axum::body::Bytes;
use axum::http::{HeaderName, header};

use super::App;

type Document = ([(HeaderName, &'static str); 1], Bytes);

/// Names a route in the document. `tag` is its adapter.
pub fn operation(
    tag: &'static str,
    id: &'static str,
    summary: &'static str,
) -> impl FnOnce(TransformOperation<'_>) -> TransformOperation<'_> {
    move |operation| operation.id(id).summary(summary).tag(tag)
}

pub fn describe(routes: ApiRouter<App>) -> anyhow::Result<(Router<App>, Document)> {
    let mut document = OpenApi::default();
    let token = SecurityScheme::Http {
        scheme: "bearer".into(),
        bearer_format: None,
        description: Some("One of `serve.tokens`. A server that has none asks for none.".into()),
        extensions: Default::default(),
    };
    let router = routes.finish_api_with(&mut document, |api| {
        let api = api.title("beliefd").version(env!("CARGO_PKG_VERSION")).description(env!("CARGO_PKG_DESCRIPTION"));
        api.security_scheme("token", token).security_requirement("token")
    });
    Ok((router, ([(header::CONTENT_TYPE, "application/json")], serde_json::to_vec(&document)?.into())))
}
