//! Recall, with one result for each record.

use std::sync::Arc;

use axum::extract::State;
use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::ids::memory_id;
use super::memories::{metadata_of, preview};
use super::scope::{Scope, Targets};
use crate::api::{ApiError, ApiResult, App, Caller, Json};
use crate::domain::{Belief, Graph, JsonMap, Object, Space, StoredRecord};
use crate::recall::{self, Memory, Source};
use crate::service::Core;

const LONGEST_QUESTION: usize = 2000;
/// Of a longer text, a result shows the best passage.
const WHOLE_TEXT_BYTES: usize = 6000;
/// Several passages and beliefs may lead to one record.
const HITS_PER_RESULT: usize = 4;

#[derive(Clone, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(inline, extend("minLength" = 1, "maxLength" = LONGEST_QUESTION))]
pub struct Question(pub String);

impl TryFrom<String> for Question {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let fits = (1..=LONGEST_QUESTION).contains(&text.chars().count());
        fits.then_some(Self(text)).ok_or_else(|| format!("must have 1 to {LONGEST_QUESTION} characters"))
    }
}

/// What search and chat have in common.
#[derive(Deserialize, JsonSchema)]
pub struct Search {
    #[serde(flatten)]
    pub targets: Targets,
    #[serde(flatten)]
    pub scope: Scope,
    /// By default 5.
    #[schemars(range(min = 1, max = Self::MOST_RESULTS))]
    limit: Option<i64>,
}

#[derive(Deserialize, JsonSchema)]
pub struct SearchRequest {
    query: Question,
    #[serde(flatten)]
    search: Search,
}

#[derive(Serialize, JsonSchema)]
pub struct SearchReply {
    /// The best first.
    results: Vec<SearchResult>,
    semantic_context: JsonMap,
    trace_id: String,
}

#[derive(Clone, Serialize, JsonSchema)]
pub struct SearchResult {
    pub memory_id: String,
    /// If it is superseded, this starts by saying so.
    pub content: String,
    pub content_preview: String,
    pub metadata: JsonMap,
    pub score: f64,
    pub reasons: Vec<&'static str>,
    pub matched_entities: Vec<String>,
    pub database: Arc<str>,
    /// `active`, or `superseded` if it says something that is no longer believed.
    pub status: &'static str,
    pub evidence_bundle: JsonMap,
}

pub async fn search(
    State(app): State<App>,
    caller: Caller,
    Json(SearchRequest { query, search }): Json<SearchRequest>,
) -> ApiResult<Json<SearchReply>> {
    let results = search.results(&app, &search.targets.graphs(&app, &caller).await?, &query.0).await?;
    let entities: indexmap::IndexSet<_> = results.iter().flat_map(|result| &result.matched_entities).collect();
    let semantic_context = JsonMap::from_iter([("entities".to_owned(), json!(entities))]);
    Ok(Json(SearchReply { results, semantic_context, trace_id: super::trace_id() }))
}

/// The hits that lead to one record, the best first.
struct Found {
    stored: Arc<StoredRecord>,
    hits: Vec<Memory>,
}

impl Search {
    const MOST_RESULTS: i64 = 20;

    pub fn limit(&self) -> ApiResult<usize> {
        match self.limit.unwrap_or(5) {
            limit @ 1..=Self::MOST_RESULTS => Ok(limit as usize),
            _ => Err(ApiError::invalid(format!("the limit must be 1 to {}", Self::MOST_RESULTS))),
        }
    }

    pub async fn results(&self, core: &Core, graphs: &[Graph], text: &str) -> ApiResult<Vec<SearchResult>> {
        let limit = self.limit()?;
        let mut hits = Vec::new();
        for graph in graphs {
            let (space, filter, shared) = (self.scope.space(graph)?, self.scope.filter(), graph.space(None));
            let documents = (!filter.admits_all()).then(|| (shared.clone(), Scope::unscoped()));
            for (space, filter) in std::iter::once((space, filter)).chain(documents) {
                let query = recall::Query { limit: limit * HITS_PER_RESULT, filter, ..recall::Query::new(space, text) };
                let home = |hit: &Memory| if hit.shared { shared.clone() } else { query.space.clone() };
                let found = core.recall.search(&query).await?;
                hits.extend(found.into_iter().map(|hit| (home(&hit), query.filter.clone(), hit)));
            }
        }
        hits.sort_by(|a, b| b.2.score.total_cmp(&a.2.score));

        let mut records = IndexMap::new();
        for (space, filter, hit) in hits.into_iter().take(limit * HITS_PER_RESULT) {
            if let Some(stored) = record_behind(core, &space, &filter, &hit).await? {
                records.entry(stored.record.uid).or_insert(Found { stored, hits: Vec::new() }).hits.push(hit);
            }
        }
        Ok(records.into_values().take(limit).map(Found::result).collect())
    }
}

async fn record_behind(
    core: &Core,
    space: &Space,
    filter: &recall::Filter,
    hit: &Memory,
) -> ApiResult<Option<Arc<StoredRecord>>> {
    match (&hit.source, hit.records.first()) {
        (Source::Record(stored), _) => Ok(Some(stored.clone())),
        (Source::Belief(_), Some(id)) => {
            Ok(core.recall.records(space, id).await?.into_iter().find(|it| filter.admits(&it.record.content)))
        }
        (Source::Belief(_), None) => Ok(None),
    }
}

impl Found {
    fn result(self) -> SearchResult {
        let (record, best) = (&self.stored.record, &self.hits[0]);
        // Only a hit on the record itself knows whether the rest of what it says still holds.
        let words = self.hits.iter().find(|hit| matches!(hit.source, Source::Record(_)));
        let (shown, text) = (words.unwrap_or(best), &record.content.text);
        let is_whole =
            words.is_some_and(|hit| !hit.superseded && !hit.misdated) && (1..=WHOLE_TEXT_BYTES).contains(&text.len());
        let content = if is_whole { text.clone() } else { shown.text.clone() };
        let (memory_id, subject) = (memory_id(record), record.space.subject.as_deref().unwrap_or_default());
        let triples = self.hits.iter().filter_map(|hit| match &hit.source {
            Source::Belief(belief) => Some(triple(belief, subject)),
            Source::Record(_) => None,
        });
        let evidence = [
            ("database", json!(record.space.graph)),
            ("graph_id", json!(record.space.graph)),
            ("provenance", json!([{"memory_id": memory_id, "database": record.space.graph}])),
            ("selected_triples", triples.collect()),
        ];
        SearchResult {
            memory_id,
            content_preview: preview(&content),
            content,
            metadata: metadata_of(record),
            score: best.score,
            reasons: distinct(self.hits.iter().flat_map(|hit| &hit.reasons)),
            matched_entities: distinct(self.hits.iter().flat_map(|hit| &hit.entities)),
            database: record.space.graph.clone(),
            status: if shown.superseded { "superseded" } else { "active" },
            evidence_bundle: evidence.into_iter().map(|(name, value)| (name.to_owned(), value)).collect(),
        }
    }
}

fn triple(belief: &Belief, subject: &str) -> Value {
    let is_relation = matches!(belief.value, Object::Entity(_) | Object::Subject);
    json!({
        "source": belief.about.as_ref().map_or(subject, |about| &about.name),
        "relation": if is_relation { belief.key.to_uppercase() } else { belief.key.clone() },
        "target": belief.value.text(subject),
        "target_labels": belief.value.label().as_slice(),
    })
}

fn distinct<'a, T: Clone + Eq + std::hash::Hash + 'a>(items: impl Iterator<Item = &'a T>) -> Vec<T> {
    items.collect::<indexmap::IndexSet<_>>().into_iter().cloned().collect()
}
