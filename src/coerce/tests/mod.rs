mod envelopes;
mod framing;
mod records;
mod rows;

use serde_json::Value;

use super::*;
use crate::config::Settings;

fn now() -> Time {
    "2026-06-01T00:00:00Z".parse::<crate::domain::Moment>().unwrap().time
}

/// Reads the topic `events` under these settings.
fn coercer(toml: &str) -> Coercer {
    Coercer::new(&Settings::parse(toml, []).unwrap().input, Some("events"), Graph::default(), Fallback::None)
}

fn for_subject(subject: &str) -> Coercer {
    Coercer::new(&InputSettings::default(), None, Graph::default(), Fallback::Subject(subject.into()))
}

impl Coercer {
    fn try_bytes(&self, key: Option<&str>, payload: &[u8]) -> Result<Vec<Draft>> {
        let message = Message { key: key.map(str::as_bytes), payload: Some(payload), headers: &[] };
        Ok(match self.message(&message, now())? {
            Coerced::Records(drafts) => drafts,
            Coerced::Skipped => Vec::new(),
        })
    }

    fn all(&self, json: Value) -> Vec<Draft> {
        self.try_bytes(None, json.to_string().as_bytes()).unwrap()
    }

    fn one(&self, json: Value) -> Draft {
        let [draft] = self.all(json).try_into().unwrap();
        draft
    }

    fn refusal(&self, json: Value) -> String {
        self.try_bytes(None, json.to_string().as_bytes()).unwrap_err().to_string()
    }
}

fn all(json: Value) -> Vec<Draft> {
    coercer("").all(json)
}

fn one(json: Value) -> Draft {
    coercer("").one(json)
}

fn refusal(json: Value) -> String {
    coercer("").refusal(json)
}

fn subject(draft: &Draft) -> Option<&str> {
    draft.space.subject.as_deref()
}

/// Empty if it has none of its own.
fn time(draft: &Draft) -> String {
    draft.time.map(|time| time.to_string()).unwrap_or_default()
}

fn data(draft: &Draft) -> Value {
    draft.content.fields.clone().into()
}
