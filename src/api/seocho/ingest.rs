//! raw_ingest: many documents, each with a result of its own.

use std::sync::Arc;

use axum::extract::State;
use futures_util::future::join_all;
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::guidance::{Artifacts, PROMPT_CONTEXT, guidance};
use super::scope::{Scope, given};
use super::write::{self, Document, Extracted, Remark};
use crate::api::wire::misfit;
use crate::api::{ApiError, ApiResult, App, Json, Writer};
use crate::domain::{Draft, Graph, JsonMap};
use crate::service::Submission;

const MOST_RECORDS: usize = 100;
const LONGEST_ID: usize = 1000;

#[derive(Deserialize, JsonSchema)]
pub struct IngestRequest {
    /// With a token, only its own.
    workspace_id: Option<String>,
    /// The graph.
    target_database: String,
    /// One that cannot be read is reported, and the others are stored.
    #[schemars(with = "Vec<RawRecord>", length(min = 1, max = MOST_RECORDS))]
    records: Vec<Value>,
    /// By default true.
    create_database_if_missing: Option<bool>,
    #[serde(flatten)]
    artifacts: Artifacts,
}

#[derive(Deserialize, JsonSchema)]
struct RawRecord {
    /// With an id, a record is safe to send again.
    id: Option<RawId>,
    content: String,
    category: Option<String>,
    /// `text` or `csv`.
    source_type: Option<String>,
    /// `plain` or `base64`.
    content_encoding: Option<String>,
    /// It may name a `user_id`, `agent_id` and `session_id`, and hold a `semantic_prompt_context`.
    metadata: Option<JsonMap>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, expecting = "a text or a whole number")]
enum RawId {
    Text(String),
    Number(i64),
}

impl RawId {
    fn of(record: &Value) -> Option<String> {
        match Self::deserialize(record.get("id")?).ok()? {
            Self::Text(id) => (!id.trim().is_empty()).then_some(id),
            Self::Number(id) => Some(id.to_string()),
        }
    }
}

#[derive(Default, Serialize, JsonSchema)]
pub struct IngestResult {
    /// Whether any record was processed.
    ok: bool,
    /// `success`, `partial_success` or `failed`.
    status: &'static str,
    workspace_id: Arc<str>,
    target_database: Arc<str>,
    records_received: usize,
    /// It counts those that are stored and still to be read, each of which has a warning.
    records_processed: usize,
    records_failed: usize,
    total_nodes: usize,
    total_relationships: usize,
    warnings: Vec<RecordWarning>,
    errors: Vec<RecordError>,
}

#[derive(Serialize, JsonSchema)]
struct RecordWarning {
    record_id: String,
    warning_type: &'static str,
    message: String,
}

#[derive(Serialize, JsonSchema)]
struct RecordError {
    record_id: String,
    error_type: &'static str,
    message: String,
}

impl IngestResult {
    fn note(&mut self, record_id: &str, remark: Remark) {
        let record_id = crate::text::shorten(record_id, LONGEST_ID);
        match remark {
            Remark::Warning(warning_type, message) => {
                self.warnings.push(RecordWarning { record_id, warning_type, message });
            }
            Remark::Error(error_type, message) => self.errors.push(RecordError { record_id, error_type, message }),
        }
    }
}

/// The draft, and its prompt context.
fn read(record: Value, graph: &Graph) -> ApiResult<(Draft, Option<Value>)> {
    let id = RawId::of(&record);
    let raw: RawRecord = serde_path_to_error::deserialize(record).map_err(|error| misfit("record", error))?;
    if matches!(&raw.id, Some(RawId::Text(id)) if id.len() > LONGEST_ID) {
        return Err(ApiError::invalid(format!("its id is over {LONGEST_ID} bytes")));
    }
    let mut metadata = raw.metadata.unwrap_or_default();
    let context = metadata.shift_remove(PROMPT_CONTEXT).filter(|context| !context.is_null());
    let document = Document {
        id,
        content: &raw.content,
        encoding: given(&raw.content_encoding).unwrap_or("plain"),
        source_type: given(&raw.source_type).unwrap_or("text"),
        category: given(&raw.category).unwrap_or("general"),
        metadata,
        scope: Scope::default(),
    };
    Ok((document.draft(graph)?, context))
}

pub async fn ingest(
    State(app): State<App>,
    writer: Writer,
    Json(request): Json<IngestRequest>,
) -> ApiResult<Json<IngestResult>> {
    let graph = writer.graph(request.workspace_id.as_deref(), Some(&request.target_database))?;
    let records_received = request.records.len();
    if !(1..=MOST_RECORDS).contains(&records_received) {
        return Err(ApiError::invalid(format!("a call takes 1 to {MOST_RECORDS} records")));
    }
    if request.create_database_if_missing == Some(false) && !app.graphs(&graph.workspace).await?.contains(&graph) {
        return Err(ApiError::not_found("there is no such database, and create_database_if_missing is false"));
    }
    let (workspace_id, target_database) = (graph.workspace.clone(), graph.graph.clone());
    let mut result = IngestResult { workspace_id, target_database, records_received, ..IngestResult::default() };

    let mut by_context = IndexMap::<_, (Vec<_>, Vec<_>)>::new();
    for (place, record) in request.records.into_iter().enumerate() {
        let name = RawId::of(&record).unwrap_or_else(|| format!("raw_{place}"));
        match read(record, &graph) {
            Ok((draft, context)) => by_context.entry(context).or_default().extend([(name, draft)]),
            Err(error) => result.note(&name, Remark::Error("unreadable", error.detail)),
        }
    }
    let (layers, ontology) = (request.artifacts.layers(&app, &graph).await?, app.ledger.ontology(&graph).await?);
    let (mut submissions, mut groups) = (Vec::new(), Vec::new());
    for (context, (names, drafts)) in by_context {
        let (guidance, notes) = match guidance(&app, &graph, &layers, context.as_ref()).await {
            Err(error) if context.is_some() && error.status.is_client_error() => {
                names.iter().for_each(|name| result.note(name, Remark::Error("unreadable", error.detail.clone())));
                continue;
            }
            guided => guided?,
        };
        notes.into_iter().for_each(|note| result.note(&names[0], Remark::Warning("guidance", note)));
        submissions.push(app.submit(Submission {
            drafts,
            guidance: Some(guidance),
            wait: Some(write::patience(&app)),
        }));
        groups.push(names);
    }

    let (is_whole, mut stored) = (groups.len() == 1 && result.errors.is_empty(), Vec::new());
    for (names, submitted) in groups.into_iter().zip(join_all(submissions).await) {
        match submitted {
            Ok(submitted) => {
                for (name, receipt) in names.iter().zip(submitted.records) {
                    write::remark(&receipt).into_iter().for_each(|remark| result.note(name, remark));
                    stored.extend(receipt.stored);
                }
            }
            Err(error) if is_whole => return Err(error.into()),
            Err(error) => names.iter().for_each(|name| result.note(name, Remark::Error("refused", error.to_string()))),
        }
    }
    let (extracted, records_failed) = (Extracted::of(stored.iter().map(|it| &**it), &ontology), result.errors.len());
    let records_processed = records_received - records_failed;
    Ok(Json(IngestResult {
        ok: records_processed > 0,
        status: match (records_processed, records_failed) {
            (0, _) => "failed",
            (_, 0) => "success",
            _ => "partial_success",
        },
        records_processed,
        records_failed,
        total_nodes: extracted.entities.len(),
        total_relationships: extracted.relations,
        ..result
    }))
}
