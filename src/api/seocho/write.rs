//! What add and raw_ingest share: a document as a draft, the wait for the model, and the account of what came of it.

use std::time::Duration;

use indexmap::IndexSet;
use serde_json::Value;

use super::content;
use super::scope::{AGENT, CATEGORY, SOURCE_TYPE, Scope, given};
use crate::api::{ApiError, ApiResult};
use crate::coerce;
use crate::domain::{Content, Draft, Entity, Graph, JsonMap, Object, Outcome, StoredRecord};
use crate::metrics::Component;
use crate::ontology::Ontology;
use crate::service::{Core, Receipt};

/// Long enough to outlast a short throttle.
const WAIT_IN_AN_OUTAGE: Duration = Duration::from_secs(5);

pub struct Document<'a> {
    pub id: Option<String>,
    pub content: &'a str,
    pub encoding: &'a str,
    pub source_type: &'a str,
    pub category: &'a str,
    pub metadata: JsonMap,
    pub scope: Scope,
}

impl Document<'_> {
    pub fn draft(self, graph: &Graph) -> ApiResult<Draft> {
        let Self { id, content, encoding, source_type, category, mut metadata, scope } = self;
        let unreadable = |problem: coerce::Unreadable| ApiError::invalid(problem.to_string());
        // It is the only way for raw_ingest to name them, and one user's text must not be shared by mistake.
        let or_noted = |name: Option<&str>, field: &str| match (name, metadata.get(field)) {
            (Some(name), _) => Ok(Some(name.to_owned())),
            (None, Some(Value::String(name))) => Ok((!name.is_empty()).then(|| name.clone())),
            (None, Some(Value::Number(number))) => Ok(Some(number.to_string())),
            (None, None | Some(Value::Null)) => Ok(None),
            (None, Some(_)) => {
                Err(ApiError::invalid(format!("the `{field}` of its metadata must be a text or a number")))
            }
        };
        let scope = Scope {
            user_id: or_noted(scope.user(), "user_id")?,
            agent_id: or_noted(given(&scope.agent_id), "agent_id")?,
            session_id: or_noted(given(&scope.session_id), "session_id")?,
        };
        let ours = [(AGENT, scope.agent_id.as_deref()), (CATEGORY, Some(category)), (SOURCE_TYPE, Some(source_type))];
        metadata.extend(ours.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?.into()))));
        let text = content::text_of(content, source_type, encoding).map_err(unreadable)?;
        let content = Content { text, metadata, session: scope.session_id.clone(), ..Content::default() };
        coerce::draft(scope.space(graph)?, id, content).map_err(unreadable)
    }
}

/// How long to wait for the model.
pub fn patience(core: &Core) -> Duration {
    let is_out = [Component::Model, Component::Budget].into_iter().any(|part| core.health.is_stalled(part));
    let wait = Duration::from_secs(core.settings.serve.seocho_wait_seconds.into());
    if is_out { wait.min(WAIT_IN_AN_OUTAGE) } else { wait }
}

/// What a caller must know of a record: a kind, and a message.
pub enum Remark {
    Warning(&'static str, String),
    Error(&'static str, String),
}

pub fn remark(receipt: &Receipt) -> Option<Remark> {
    let unread = "it is stored and searchable, but";
    Some(match &receipt.outcome {
        Outcome::Pending => {
            Remark::Warning("extraction_pending", format!("{unread} not read yet; that will finish by itself"))
        }
        Outcome::Failed(reason) if receipt.stored.is_some() => {
            Remark::Error("extraction_failed", format!("{unread} could not be read: {reason}"))
        }
        Outcome::Failed(reason) => Remark::Error("not_stored", reason.clone()),
        Outcome::Erased => Remark::Error("erased", "this very record was erased, and stays so".to_owned()),
        _ => return None,
    })
}

/// What records' claims name, as far as the ontology takes them.
#[derive(Default)]
pub struct Extracted {
    pub entities: IndexSet<Entity>,
    pub relations: usize,
}

impl Extracted {
    pub fn of<'a>(records: impl IntoIterator<Item = &'a StoredRecord>, ontology: &Ontology) -> Self {
        let mut extracted = Self::default();
        let claims = records.into_iter().filter(|it| it.reading.is_good()).flat_map(|it| &it.reading.claims);
        for meaning in claims.filter_map(|claim| ontology.interpret(claim).ok()) {
            extracted.entities.extend(meaning.about);
            if let Some(Object::Entity(entity)) = meaning.value {
                extracted.entities.insert(entity);
                extracted.relations += 1;
            }
        }
        extracted
    }
}
