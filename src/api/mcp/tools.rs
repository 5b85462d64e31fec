//! The five tools.

use std::sync::Arc;
use std::time::Duration;

use rmcp::handler::server::common::schema_for_type;
use rmcp::model::{CallToolResult, ContentBlock, Tool, ToolAnnotations};
use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::api::access::space_in;
use crate::api::native::{BriefingQuery, RecallQuery, WhyQuery, briefing_in, recall_in, why_in};
use crate::api::wire::misfit;
use crate::api::{ApiError, ApiResult, App, Caller};
use crate::coerce::Fallback;
use crate::domain::{JsonMap, Space};
use crate::service::{Input, Submission};

/// Well within the minute that clients give a tool.
const MODEL_WITHIN: Duration = Duration::from_secs(20);
const SUBJECT: &str = "subject";

#[derive(Clone)]
pub struct Tools {
    pub app: App,
    pub caller: Caller,
    /// The graph, and the one subject that the tools are tied to, if any.
    pub scope: Space,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Name {
    Remember,
    Recall,
    Passport,
    Why,
    Forget,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Remember {
    /// Whose memory it is, such as a user's id.
    subject: String,
    /// In the subject's own words and in the first person, such as "I moved to Graz."
    text: String,
    /// When it was said, in RFC 3339. By default now.
    time: Option<String>,
    session: Option<String>,
    /// Makes the call safe to repeat.
    id: Option<String>,
    /// Whether to wait for what it changes. By default true.
    wait: Option<bool>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Forget {
    /// Whose memory it is.
    subject: String,
    /// The id of the record to erase, as the other tools give it.
    record: Option<String>,
    /// Erase all that is known of the subject instead.
    #[serde(default)]
    everything: bool,
}

impl Name {
    pub const ALL: [Self; 5] = [Self::Remember, Self::Recall, Self::Passport, Self::Why, Self::Forget];

    pub fn as_str(self) -> &'static str {
        self.described().0
    }

    fn described(self) -> (&'static str, &'static str, fn() -> Arc<JsonMap>) {
        match self {
            Self::Remember => (
                "remember",
                "Store what someone said. Gives the record's id, and the beliefs that it added, replaced or ended.",
                schema_for_type::<Remember>,
            ),
            Self::Recall => (
                "recall",
                "Find what was said and what is believed about a question, the best first. A memory that is marked \
                 superseded is no longer true.",
                schema_for_type::<RecallQuery>,
            ),
            Self::Passport => (
                "passport",
                "A short briefing on a subject: current facts, preferences, open loops and what has changed.",
                schema_for_type::<BriefingQuery>,
            ),
            Self::Why => (
                "why",
                "Explain a belief: each claim under a key, the words behind it, and why it is or is not believed.",
                schema_for_type::<WhyQuery>,
            ),
            Self::Forget => (
                "forget",
                "Erase a record, or a whole subject, for good. Use it only when asked to. To correct a fact, remember \
                 the new one instead.",
                schema_for_type::<Forget>,
            ),
        }
    }

    fn writes(self) -> bool {
        matches!(self, Self::Remember | Self::Forget)
    }
}

impl Tools {
    pub fn offered(&self) -> Vec<Tool> {
        let allowed = Name::ALL.into_iter().filter(|name| self.caller.may_write() || !name.writes());
        allowed.map(|name| self.tool(name)).collect()
    }

    fn tool(&self, name: Name) -> Tool {
        let (id, description, schema) = name.described();
        let mut schema = JsonMap::clone(&schema());
        if self.scope.subject.is_some() {
            schema.get_mut("properties").and_then(Value::as_object_mut).map(|fields| fields.shift_remove(SUBJECT));
            if let Some(Value::Array(required)) = schema.get_mut("required") {
                required.retain(|field| field != SUBJECT);
            }
        }
        let hints = ToolAnnotations::new().read_only(!name.writes()).destructive(name == Name::Forget);
        Tool::new(id, description, schema).with_annotations(hints.open_world(false))
    }

    pub async fn call(&self, name: Name, mut arguments: JsonMap) -> ApiResult<CallToolResult> {
        if name.writes() {
            self.caller.clone().writer()?;
        }
        if let Some(subject) = self.scope.subject.as_deref()
            && arguments.insert(SUBJECT.into(), subject.into()).is_some_and(|named| named != subject)
        {
            return Err(ApiError::forbidden("these tools are tied to one subject; leave `subject` out"));
        }
        let graph = self.scope.graph();
        match name {
            Name::Remember => self.remember(parsed(arguments)?).await,
            Name::Recall => structured(recall_in(&self.app, &graph, parsed(arguments)?).await?),
            Name::Passport => {
                let briefing = briefing_in(&self.app, &graph, parsed(arguments)?).await?.briefing;
                Ok(CallToolResult::success(vec![ContentBlock::text(briefing)]))
            }
            Name::Why => structured(why_in(&self.app, &graph, parsed(arguments)?).await?),
            Name::Forget => self.forget(parsed(arguments)?).await,
        }
    }

    async fn remember(
        &self,
        Remember { subject, text, time, session, id, wait }: Remember,
    ) -> ApiResult<CallToolResult> {
        let graph = self.scope.graph();
        space_in(&graph, Some(&subject))?;
        let record = json!({"id": id, "time": time, "session": session, "text": text});
        let drafts = self.app.coerce(&graph, Fallback::Subject(subject), Input::Value(record))?;
        if drafts.is_empty() {
            return Err(ApiError::invalid("`text` is empty"));
        }
        let wait = wait.unwrap_or(true).then_some(MODEL_WITHIN);
        structured(self.app.submit(Submission { drafts, guidance: None, wait }).await?)
    }

    async fn forget(&self, Forget { subject, record, everything }: Forget) -> ApiResult<CallToolResult> {
        if record.is_some() == everything {
            return Err(ApiError::invalid("give either `record`, or `everything: true`"));
        }
        let space = space_in(&self.scope.graph(), Some(&subject))?;
        structured(json!({"erased": self.app.forget(&space, record.as_deref()).await?}))
    }
}

fn parsed<T: DeserializeOwned>(arguments: JsonMap) -> ApiResult<T> {
    serde_path_to_error::deserialize(Value::Object(arguments)).map_err(|error| misfit("arguments", error))
}

fn structured(result: impl Serialize) -> ApiResult<CallToolResult> {
    Ok(CallToolResult::structured(json!(result)))
}
