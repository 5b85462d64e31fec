//! Writing, following and erasing records.

use std::time::Duration;

use aide::OperationInput;
use aide::generate::GenContext;
use aide::openapi::{Operation, RequestBody};
use aide::operation::set_body;
use aide::transform::TransformOperation;
use axum::body::Bytes;
use axum::extract::{FromRequest, Request, State};
use axum::http::{StatusCode, header};
use schemars::{JsonSchema, json_schema};
use serde::{Deserialize, Serialize};

use crate::api::access::space_in;
use crate::api::wire::{body_of, media};
use crate::api::{ApiError, ApiResult, App, InGraph, Json, Path, Writer};
use crate::coerce::Fallback;
use crate::service::{Changes, Input, LONGEST_WAIT, RecordStatus, Submission, Submitted};

/// Seconds to wait for the model, and then to report what changed. A record that takes longer stays `pending`.
#[derive(Clone, Copy, Deserialize, JsonSchema)]
#[serde(try_from = "f64")]
#[schemars(inline, extend("minimum" = 0, "maximum" = LONGEST_WAIT.as_secs()))]
pub struct Wait(Duration);

impl TryFrom<f64> for Wait {
    type Error = String;

    fn try_from(seconds: f64) -> Result<Self, String> {
        let wait = Duration::try_from_secs_f64(seconds).ok().filter(|wait| *wait <= LONGEST_WAIT);
        wait.map(Self).ok_or_else(|| format!("must be 0 to {} seconds", LONGEST_WAIT.as_secs()))
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SubmitQuery {
    /// The subject of records that name none.
    subject: Option<String>,
    /// Put records that name no subject in the graph's shared space.
    #[serde(default)]
    shared: bool,
    wait: Option<Wait>,
}

pub struct Records {
    content_type: String,
    bytes: Bytes,
}

impl Records {
    fn input(&self) -> Input<'_> {
        match self.content_type.split(';').next().unwrap_or_default().trim() {
            "text/plain" | "text/markdown" => Input::Text(&self.bytes),
            "application/x-ndjson" | "application/jsonl" => Input::JsonLines(&self.bytes),
            _ => Input::Json(&self.bytes),
        }
    }
}

impl<S: Sync> FromRequest<S> for Records {
    type Rejection = ApiError;

    async fn from_request(request: Request, _: &S) -> ApiResult<Self> {
        let content_type = request.headers().get(header::CONTENT_TYPE).and_then(|value| value.to_str().ok());
        Ok(Self { content_type: content_type.unwrap_or_default().to_lowercase(), bytes: body_of(request).await? })
    }
}

impl OperationInput for Records {
    fn operation_input(context: &mut GenContext, operation: &mut Operation) {
        let text = json_schema!({"type": "string"});
        let claim = json_schema!({"type": "object", "required": ["key"], "properties": {
            "key": text, "value": {}, "about": text, "from": text, "until": text,
            "op": {"enum": ["assert", "begin", "end", "retract"]},
        }});
        let record = json_schema!({"type": "object", "properties": {
            "id": text, "subject": text, "session": text, "speaker": text, "text": text,
            "time": {"type": "string", "format": "date-time"}, "seq": {"type": "integer"},
            "metadata": {"type": "object"}, "claims": {"type": "array", "items": claim},
        }});
        let json = json_schema!({"anyOf": [record, {"type": "array", "items": record}]});
        let description = "A record or a list of them, in any shape that `ingest` reads; one a line with the type \
                           `application/x-ndjson`; or one text. If any is unreadable, none is stored.";
        let content = [("application/json".to_owned(), media(json)), ("text/plain".to_owned(), media(text))].into();
        let body = RequestBody { description: Some(description.into()), content, required: true, ..Default::default() };
        set_body(context, operation, body);
    }
}

pub fn describe_submit(operation: TransformOperation<'_>) -> TransformOperation<'_> {
    operation
        .response_with::<200, Json<Submitted>, _>(|reply| reply.description("Every record has its outcome."))
        .response_with::<202, Json<Submitted>, _>(|reply| reply.description("Durable, and some are still to be read."))
}

pub async fn submit(
    State(app): State<App>,
    _: Writer,
    InGraph(graph, query): InGraph<SubmitQuery>,
    records: Records,
) -> ApiResult<(StatusCode, Json<Submitted>)> {
    let fallback = match (space_in(&graph, query.subject.as_deref())?.subject, query.shared) {
        (Some(_), true) => return Err(ApiError::invalid("give `subject` or `shared`, not both")),
        (Some(subject), false) => Fallback::Subject(subject.to_string()),
        (None, true) => Fallback::Shared,
        (None, false) => Fallback::None,
    };
    let drafts = app.coerce(&graph, fallback, records.input())?;
    let submitted = app.submit(Submission { drafts, guidance: None, wait: query.wait.map(|wait| wait.0) }).await?;
    Ok((if submitted.is_pending() { StatusCode::ACCEPTED } else { StatusCode::OK }, Json(submitted)))
}

#[derive(Deserialize, JsonSchema)]
pub struct RecordPath {
    id: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct OutcomeQuery {
    /// With none, the graph's shared space.
    subject: Option<String>,
    wait: Option<Wait>,
}

#[derive(Serialize, JsonSchema)]
pub struct Found {
    /// The latest first. Records that differ in time or content may share an id.
    records: Vec<RecordStatus>,
    #[serde(skip_serializing_if = "Option::is_none")]
    changes: Option<Changes>,
}

pub async fn outcome(
    State(app): State<App>,
    Path(RecordPath { id }): Path<RecordPath>,
    InGraph(graph, query): InGraph<OutcomeQuery>,
) -> ApiResult<Json<Found>> {
    let space = space_in(&graph, query.subject.as_deref())?;
    let (records, changes) = app.outcome(&space, &id, query.wait.map(|wait| wait.0)).await?;
    Ok(Json(Found { records, changes }))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Whose {
    /// With none, the graph's shared space.
    subject: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Erased {
    /// How many records there were.
    erased: usize,
}

pub async fn forget_record(
    State(app): State<App>,
    _: Writer,
    Path(RecordPath { id }): Path<RecordPath>,
    InGraph(graph, Whose { subject }): InGraph<Whose>,
) -> ApiResult<Json<Erased>> {
    Ok(Json(Erased { erased: app.forget(&space_in(&graph, subject.as_deref())?, Some(&id)).await? }))
}

#[derive(Deserialize, JsonSchema)]
pub struct SubjectPath {
    subject: String,
}

/// So that a `record` here is refused, and does not erase the whole subject.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct NothingElse {}

pub async fn forget(
    State(app): State<App>,
    _: Writer,
    Path(SubjectPath { subject }): Path<SubjectPath>,
    InGraph(graph, NothingElse {}): InGraph<NothingElse>,
) -> ApiResult<Json<Erased>> {
    Ok(Json(Erased { erased: app.forget(&space_in(&graph, Some(&subject))?, None).await? }))
}
