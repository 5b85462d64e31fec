//! Calls to the model for one request. Someone waits, so none is repeated, and all share one deadline.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::Instant;

use crate::llm::{self, Client, Fault, last_object_with};

const OUTPUT_TOKENS: usize = 500;

pub struct Prompt {
    request: llm::Request,
    field: &'static str,
}

impl Prompt {
    /// All that users wrote is in `data`, where it stays text.
    pub fn new(purpose: &'static str, task: &str, data: &Value) -> Self {
        let (system, user) = (task.into(), data.to_string());
        let request = llm::Request { purpose, system, examples: &[], user, schema: None, output_tokens: OUTPUT_TOKENS };
        Self { request, field: "" }
    }

    /// The reply must be an object with this one field.
    pub fn answered_by(self, field: &'static str, schema: Value) -> Self {
        let schema = serde_json::value::to_raw_value(&object(json!({field: schema}))).ok().map(Arc::from);
        Self { request: llm::Request { schema, ..self.request }, field }
    }
}

/// The strict schema of an object with these properties.
pub fn object(properties: Value) -> Value {
    let required: Vec<_> = properties.as_object().into_iter().flat_map(|fields| fields.keys()).collect();
    json!({"type": "object", "required": required, "properties": properties, "additionalProperties": false})
}

pub struct Model<'a> {
    client: &'a Client,
    deadline: Instant,
}

impl<'a> Model<'a> {
    pub fn new(client: &'a Client, patience: Duration) -> Self {
        Self { client, deadline: Instant::now() + patience }
    }

    pub async fn json(&self, Prompt { request, field }: Prompt) -> Result<Value, String> {
        let parse =
            |reply: &str| last_object_with(field, reply).ok_or_else(|| Fault::unusable("is not what was asked for"));
        self.call(&request, parse).await
    }

    pub async fn prose(&self, prompt: Prompt) -> Result<String, String> {
        let parse = |reply: &str| match reply.trim() {
            reply if reply.is_empty() || reply.starts_with('{') => Err(Fault::unusable("is not prose")),
            reply => Ok(reply.to_owned()),
        };
        self.call(&prompt.request, parse).await
    }

    async fn call<T>(&self, request: &llm::Request, parse: impl Fn(&str) -> Result<T, Fault>) -> Result<T, String> {
        let fault = match tokio::time::timeout_at(self.deadline, self.client.ask_once(request, parse)).await {
            Ok(Ok(reply)) => return Ok(reply),
            Ok(Err(fault)) => fault.to_string(),
            Err(_) => "the model took too long".to_owned(),
        };
        tracing::warn!(purpose = request.purpose, fault, "answering without the model");
        Err(fault)
    }
}
