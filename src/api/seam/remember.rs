//! Stores a text, or the two sides of a turn.

use axum::extract::State;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::API_VERSION;
use super::partition::Partition;
use crate::api::{ApiError, ApiResult, App, Json, Writer};
use crate::coerce;
use crate::domain::{Content, JsonMap, Outcome};
use crate::service::Submission;

#[derive(Deserialize, JsonSchema)]
pub struct RememberRequest {
    text: String,
    /// Kept in the record's metadata.
    agent_id: Option<String>,
    #[serde(flatten)]
    partition: Partition,
}

/// It is durable and can be recalled. Beliefs follow when the model has read it.
#[derive(Serialize, JsonSchema)]
pub struct Remembered {
    receipt_id: String,
    accepted: bool,
    /// Two for a turn.
    memory_count: usize,
    #[serde(flatten)]
    partition: Partition,
    api_version: &'static str,
}

/// Each speaker with their words. An assistant may quote a dialogue, so no later label ends its side of a turn.
fn sides(text: &str) -> Vec<(Option<&'static str>, &str)> {
    match text.strip_prefix("User: ").and_then(|turn| turn.split_once("\nAssistant: ")) {
        Some((asked, answered)) if !(asked.trim().is_empty() && answered.trim().is_empty()) => {
            let sides = [(Some("User"), asked), (Some("Assistant"), answered)];
            sides.into_iter().filter(|(_, words)| !words.trim().is_empty()).collect()
        }
        _ => vec![(None, text)],
    }
}

pub async fn remember(
    State(app): State<App>,
    writer: Writer,
    Json(RememberRequest { text, agent_id, partition }): Json<RememberRequest>,
) -> ApiResult<Json<Remembered>> {
    let space = partition.space(&writer)?;
    let metadata = JsonMap::from_iter(agent_id.map(|agent| ("agent_id".to_owned(), agent.into())));
    let draft = |(speaker, words): (Option<&str>, &str)| {
        let (session, speaker) = (partition.session().map(String::from), speaker.map(String::from));
        let content =
            Content { session, speaker, text: words.into(), metadata: metadata.clone(), ..Content::default() };
        coerce::draft(space.clone(), None, content).map_err(|problem| ApiError::invalid(problem.to_string()))
    };
    let drafts = sides(&text).into_iter().map(draft).collect::<ApiResult<_>>()?;
    let receipts = app.submit(Submission { drafts, ..Submission::default() }).await?.records;
    // The client raises nothing for `accepted: false`.
    if let Some(lost) = receipts.iter().find(|receipt| matches!(receipt.outcome, Outcome::Failed(_) | Outcome::Erased))
    {
        let reason = lost.reason.as_deref().unwrap_or("its subject was erased at the same moment");
        return Err(ApiError::invalid(format!("it could not be remembered: {reason}")));
    }
    Ok(Json(Remembered {
        receipt_id: format!("rcpt_{}", receipts[0].id),
        accepted: true,
        memory_count: receipts.len(),
        partition,
        api_version: API_VERSION,
    }))
}
