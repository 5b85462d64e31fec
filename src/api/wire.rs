//! Reads the parts of a request and writes replies. Each refusal names its field, and each type documents itself.

use aide::generate::GenContext;
use aide::openapi::{self, MediaType, Operation, RequestBody, SchemaObject};
use aide::operation::{ParamLocation, add_parameters, parameters_from_schema, set_body};
use aide::{OperationInput, OperationOutput};
use axum::body::Bytes;
use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::http::request::Parts;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use schemars::{JsonSchema, Schema};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{ApiError, ApiResult, Caller};
use crate::domain::{Graph, Time};
use crate::{service, text};

/// A body. Its content type is not looked at.
pub struct Json<T>(pub T);
pub struct Query<T>(pub T);
/// The path's parameters, as the fields of a struct.
pub struct Path<T>(pub T);
/// The caller's graph that the query's `workspace` and `graph` name, and the rest of the query.
pub struct InGraph<T>(pub Graph, pub T);

/// RFC 3339, or a date such as `2024`, `2024-06` or `yesterday`.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(inline, example = &"2024-06-01")]
pub struct When(pub Time);

impl TryFrom<String> for When {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        service::parse_time(&text).map(Self)
    }
}

/// The parser's messages quote values, which may be megabytes long.
pub(super) fn misfit(part: &str, error: impl std::fmt::Display) -> ApiError {
    ApiError::invalid(format!("in the {part}: {}", text::shorten(&error.to_string(), 400)))
}

pub(super) async fn body_of(request: Request) -> ApiResult<Bytes> {
    Bytes::from_request(request, &()).await.map_err(|error| ApiError::new(error.status(), error.body_text()))
}

pub(super) fn media(json_schema: Schema) -> MediaType {
    MediaType { schema: Some(SchemaObject { json_schema, example: None, external_docs: None }), ..MediaType::default() }
}

impl<S: Sync, T: DeserializeOwned> FromRequest<S> for Json<T> {
    type Rejection = ApiError;

    async fn from_request(request: Request, _: &S) -> ApiResult<Self> {
        let body = body_of(request).await?;
        let mut json = serde_json::Deserializer::from_slice(body.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&body));
        let value = serde_path_to_error::deserialize(&mut json).map_err(|error| misfit("body", error))?;
        json.end().map(|()| Self(value)).map_err(|error| misfit("body", error))
    }
}

impl<T: Serialize> IntoResponse for Json<T> {
    fn into_response(self) -> Response {
        match serde_json::to_vec(&self.0) {
            Ok(json) => ([(header::CONTENT_TYPE, "application/json")], json).into_response(),
            Err(error) => ApiError::new(StatusCode::INTERNAL_SERVER_ERROR, error.to_string()).into_response(),
        }
    }
}

impl<T: JsonSchema> OperationInput for Json<T> {
    fn operation_input(context: &mut GenContext, operation: &mut Operation) {
        let content = [("application/json".to_owned(), media(context.schema.subschema_for::<T>()))].into();
        set_body(context, operation, RequestBody { content, required: true, ..RequestBody::default() });
    }
}

impl<T: JsonSchema> OperationOutput for Json<T> {
    type Inner = T;

    fn operation_response(context: &mut GenContext, _: &mut Operation) -> Option<openapi::Response> {
        let schema = context.schema.subschema_for::<T>();
        let description = context.resolve_schema(&schema).get("description").and_then(|text| text.as_str());
        let description = description.unwrap_or_default().to_owned();
        let content = [("application/json".to_owned(), media(schema))].into();
        Some(openapi::Response { description, content, ..Default::default() })
    }

    fn inferred_responses(
        context: &mut GenContext,
        operation: &mut Operation,
    ) -> Vec<(Option<openapi::StatusCode>, openapi::Response)> {
        let success = Some(openapi::StatusCode::Code(200));
        Self::operation_response(context, operation).map(|response| (success, response)).into_iter().collect()
    }
}

fn from_query<T: DeserializeOwned>(query: &str) -> ApiResult<T> {
    let pairs = serde_urlencoded::Deserializer::new(form_urlencoded::parse(query.as_bytes()));
    serde_path_to_error::deserialize(pairs).map_err(|error| misfit("query", error))
}

impl<S: Sync, T: DeserializeOwned> FromRequestParts<S> for Query<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> ApiResult<Self> {
        from_query(parts.uri.query().unwrap_or_default()).map(Self)
    }
}

impl<T: JsonSchema> OperationInput for Query<T> {
    fn operation_input(context: &mut GenContext, operation: &mut Operation) {
        let schema = context.schema.subschema_for::<T>();
        let parameters = parameters_from_schema(context, schema, ParamLocation::Query);
        add_parameters(context, operation, parameters);
    }
}

impl<S: Send + Sync, T: DeserializeOwned + Send> FromRequestParts<S> for Path<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> ApiResult<Self> {
        let path = axum::extract::Path::from_request_parts(parts, state).await;
        path.map(|path| Self(path.0)).map_err(|error| misfit("path", error.body_text()))
    }
}

impl<T: JsonSchema> OperationInput for Path<T> {
    fn operation_input(context: &mut GenContext, operation: &mut Operation) {
        axum::extract::Path::<T>::operation_input(context, operation);
    }
}

#[derive(Deserialize, JsonSchema)]
struct GraphName {
    /// By default the token's. With a token, no other is allowed.
    workspace: Option<String>,
    /// By default the server's, which is `default`.
    graph: Option<String>,
}

impl<S: Sync, T: DeserializeOwned> FromRequestParts<S> for InGraph<T> {
    type Rejection = ApiError;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> ApiResult<Self> {
        let caller = Caller::from_request_parts(parts, state).await?;
        let query = parts.uri.query().unwrap_or_default();
        let GraphName { workspace, graph } = from_query(query)?;
        let names_graph = |pair: &&str| matches!(pair.split('=').next(), Some("workspace" | "graph"));
        let rest: Vec<_> = query.split('&').filter(|pair| !names_graph(pair)).collect();
        Ok(Self(caller.graph(workspace.as_deref(), graph.as_deref())?, from_query(&rest.join("&"))?))
    }
}

impl<T: JsonSchema> OperationInput for InGraph<T> {
    fn operation_input(context: &mut GenContext, operation: &mut Operation) {
        Query::<T>::operation_input(context, operation);
        Query::<GraphName>::operation_input(context, operation);
    }
}
