//! Every refusal is a status and `{"detail": "..."}`.

use aide::OperationOutput;
use aide::generate::GenContext;
use aide::openapi::{self, Operation};
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use schemars::JsonSchema;
use serde::Serialize;

use super::Json;
use crate::consumers::requests::WriteError;
use crate::pipeline::ledger::ArtifactError;
use crate::service;
use crate::sinks::StoreError;

pub type ApiResult<T> = Result<T, ApiError>;

/// The request was refused, or could not be served.
#[derive(Debug, Serialize, JsonSchema)]
pub struct ApiError {
    #[serde(skip)]
    pub status: StatusCode,
    pub detail: String,
}

impl ApiError {
    pub fn new(status: StatusCode, detail: impl Into<String>) -> Self {
        Self { status, detail: detail.into() }
    }

    pub fn invalid(detail: impl Into<String>) -> Self {
        Self::new(StatusCode::UNPROCESSABLE_ENTITY, detail)
    }

    pub fn forbidden(detail: impl Into<String>) -> Self {
        Self::new(StatusCode::FORBIDDEN, detail)
    }

    pub fn not_found(detail: impl Into<String>) -> Self {
        Self::new(StatusCode::NOT_FOUND, detail)
    }
}

impl From<service::Error> for ApiError {
    fn from(error: service::Error) -> Self {
        use service::Error::*;
        let status = match &error {
            Invalid(_) | Store(StoreError::BadValue(_)) => StatusCode::UNPROCESSABLE_ENTITY,
            Forbidden(_) => StatusCode::FORBIDDEN,
            NotFound(_) => StatusCode::NOT_FOUND,
            TooLarge(_) => StatusCode::PAYLOAD_TOO_LARGE,
            Write(WriteError::Full) => StatusCode::TOO_MANY_REQUESTS,
            Write(WriteError::Unconfirmed) | Store(_) => StatusCode::SERVICE_UNAVAILABLE,
        };
        match error {
            // The cause names the store's address, which is not a caller's business.
            Store(StoreError::Unavailable(cause)) => {
                tracing::debug!(cause, "a request found the store unavailable");
                Self::new(status, "the store does not answer; try again shortly")
            }
            error => Self::new(status, error.to_string()),
        }
    }
}

impl From<StoreError> for ApiError {
    fn from(error: StoreError) -> Self {
        service::Error::Store(error).into()
    }
}

impl From<ArtifactError> for ApiError {
    fn from(error: ArtifactError) -> Self {
        match error {
            ArtifactError::Unknown => Self::not_found(error.to_string()),
            ArtifactError::Conflict(detail) => Self::new(StatusCode::CONFLICT, detail),
            ArtifactError::Unfit(detail) => Self::invalid(detail),
            ArtifactError::Store(error) => error.into(),
        }
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let advice = match self.status {
            StatusCode::UNAUTHORIZED => Some((header::WWW_AUTHENTICATE, "Bearer")),
            StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => Some((header::RETRY_AFTER, "1")),
            _ => None,
        };
        let mut response = (self.status, Json(self)).into_response();
        response.headers_mut().extend(advice.map(|(name, value)| (name, HeaderValue::from_static(value))));
        response
    }
}

impl OperationOutput for ApiError {
    type Inner = Self;

    fn inferred_responses(
        context: &mut GenContext,
        operation: &mut Operation,
    ) -> Vec<(Option<openapi::StatusCode>, openapi::Response)> {
        Json::<Self>::operation_response(context, operation).map(|response| (None, response)).into_iter().collect()
    }
}
