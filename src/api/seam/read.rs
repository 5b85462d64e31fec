//! A partition's memories, as a list and as text for a prompt.

use axum::extract::State;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::API_VERSION;
use super::partition::Partition;
use crate::api::{ApiResult, App, Caller, Json};
use crate::domain::Time;
use crate::recall::{self, Memory, Source};

const USUAL_LIMIT: u64 = 5;
const USUAL_CHARACTERS: u64 = 8000;

#[derive(Deserialize, JsonSchema)]
pub struct SeamQuery {
    query: String,
    /// The most memories. By default 5, and more than 1000 count as 1000.
    limit: Option<u64>,
    /// The most characters of a `context`. By default 8000.
    max_chars: Option<u64>,
    #[serde(flatten)]
    partition: Partition,
}

#[derive(Serialize, JsonSchema)]
pub struct SeamReply {
    query: String,
    #[serde(flatten)]
    partition: Partition,
    /// The best first.
    memories: Vec<SeamMemory>,
    /// The memories and then the current beliefs. It is empty if there are neither.
    #[serde(skip_serializing_if = "Option::is_none")]
    context: Option<String>,
    api_version: &'static str,
}

#[derive(Serialize, JsonSchema)]
struct SeamMemory {
    id: String,
    text: String,
    score: f64,
    created_at: Time,
}

impl From<Memory> for SeamMemory {
    fn from(Memory { text, speaker, score, time, source, .. }: Memory) -> Self {
        let id = match source {
            Source::Record(stored) => format!("mem_{}", stored.record.id),
            Source::Belief(belief) => format!("mem_{}", belief.id),
        };
        let speaker = speaker.map(|name| format!("{name}: ")).unwrap_or_default();
        Self { id, text: speaker + &text, score, created_at: time }
    }
}

impl SeamQuery {
    /// The shared space is no part of any namespace.
    fn of(&self, caller: &Caller) -> ApiResult<recall::Query> {
        let limit = self.limit.unwrap_or(USUAL_LIMIT).min(recall::MOST_MEMORIES as u64) as usize;
        Ok(recall::Query { limit, shared: false, ..recall::Query::new(self.partition.space(caller)?, &self.query) })
    }

    fn reply(self, memories: Vec<Memory>, context: Option<String>) -> Json<SeamReply> {
        let memories = memories.into_iter().map(SeamMemory::from).collect();
        Json(SeamReply { query: self.query, partition: self.partition, memories, context, api_version: API_VERSION })
    }
}

pub async fn recall(
    State(app): State<App>,
    caller: Caller,
    Json(asked): Json<SeamQuery>,
) -> ApiResult<Json<SeamReply>> {
    let memories = app.recall.search(&asked.of(&caller)?).await?;
    Ok(asked.reply(memories, None))
}

pub async fn context(
    State(app): State<App>,
    caller: Caller,
    Json(asked): Json<SeamQuery>,
) -> ApiResult<Json<SeamReply>> {
    let budget = asked.max_chars.unwrap_or(USUAL_CHARACTERS).min(u32::MAX.into()) as usize;
    let (memories, passport) = app.recall.with_passport(&asked.of(&caller)?).await?;
    let context = recall::bare_briefing(&passport, &memories, budget);
    Ok(asked.reply(memories, Some(context)))
}
