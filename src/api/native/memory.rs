//! Reading one subject's memory.

use axum::extract::State;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Limit;
use crate::api::access::space_in;
use crate::api::{ApiError, ApiResult, App, InGraph, Json, When};
use crate::domain::passport::Passport;
use crate::domain::{Entity, Graph, JsonMap, Object, Space, Time};
use crate::recall::{self, DEFAULT_BUDGET, Filter, Memory, SMALLEST_BUDGET};
use crate::service::{self, About, BeliefRow, Core, Reasons, Wanted};
use crate::{sinks, text};

const LARGEST_BUDGET: usize = 200_000;
/// `/v1/records/{id}` has the whole of a record's text.
const QUOTED_CHARACTERS: usize = 2000;
const UNTYPED: &str = "other";

fn time(when: Option<When>) -> Option<Time> {
    when.map(|when| when.0)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PassportQuery {
    subject: String,
    /// What held at this time. By default now.
    as_of: Option<When>,
    /// Use only the records that were stored by this time.
    known_at: Option<When>,
}

/// SozoGraph's passport. It is empty if nothing is stored of the subject.
#[derive(Serialize, JsonSchema)]
pub struct PassportDocument(#[schemars(with = "JsonMap")] Passport);

pub async fn passport(
    State(app): State<App>,
    InGraph(graph, query): InGraph<PassportQuery>,
) -> ApiResult<Json<PassportDocument>> {
    let space = space_in(&graph, Some(&query.subject))?;
    Ok(Json(PassportDocument(app.passport(&space, time(query.as_of), time(query.known_at)).await?)))
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct BriefingQuery {
    /// Whose memory to read.
    pub subject: String,
    /// Spend the budget first on what is relevant to this.
    query: Option<String>,
    /// The most characters. By default 6000.
    #[schemars(range(min = SMALLEST_BUDGET, max = LARGEST_BUDGET))]
    budget: Option<usize>,
    /// What held at this time. By default now.
    as_of: Option<When>,
}

#[derive(Serialize, JsonSchema)]
pub struct Briefing {
    pub briefing: String,
}

pub async fn briefing(
    State(app): State<App>,
    InGraph(graph, query): InGraph<BriefingQuery>,
) -> ApiResult<Json<Briefing>> {
    briefing_in(&app, &graph, query).await.map(Json)
}

pub async fn briefing_in(core: &Core, graph: &Graph, query: BriefingQuery) -> ApiResult<Briefing> {
    let (space, budget) = (space_in(graph, Some(&query.subject))?, query.budget.unwrap_or(DEFAULT_BUDGET));
    if !(SMALLEST_BUDGET..=LARGEST_BUDGET).contains(&budget) {
        return Err(ApiError::invalid(format!("the budget must be {SMALLEST_BUDGET} to {LARGEST_BUDGET} characters")));
    }
    Ok(Briefing { briefing: core.recall.briefing(&space, query.query.as_deref(), budget, time(query.as_of)).await? })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RecallQuery {
    /// A question, or some words.
    query: String,
    /// Whose memory to read, beside the graph's shared space. With none, the shared space alone.
    subject: Option<String>,
    /// By default 10.
    limit: Option<Limit>,
    /// Only what had been said, and was believed, at this time.
    as_of: Option<When>,
    /// Only what was said in this session.
    session: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Recalled {
    /// The best first.
    pub memories: Vec<Memory>,
}

pub async fn recall(State(app): State<App>, InGraph(graph, query): InGraph<RecallQuery>) -> ApiResult<Json<Recalled>> {
    recall_in(&app, &graph, query).await.map(Json)
}

pub async fn recall_in(core: &Core, graph: &Graph, asked: RecallQuery) -> ApiResult<Recalled> {
    let query = recall::Query {
        limit: Limit::or(asked.limit, recall::Query::DEFAULT_LIMIT),
        as_of: time(asked.as_of),
        filter: Filter { session: asked.session.map(Some), ..Filter::default() },
        ..recall::Query::new(space_in(graph, asked.subject.as_deref())?, &asked.query)
    };
    Ok(Recalled { memories: core.recall.search(&query).await? })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct BeliefsQuery {
    /// With none, the graph's shared space.
    subject: Option<String>,
    /// What held at this time. By default now.
    as_of: Option<When>,
    /// Every belief over all time.
    #[serde(default)]
    history: bool,
    /// Use only the records that were stored by this time.
    known_at: Option<When>,
    /// Only this key, in any spelling.
    key: Option<String>,
    /// Only beliefs whose entity, key or value contains this, in any case.
    containing: Option<String>,
    /// By default 1000.
    limit: Option<Limit>,
    /// How many to leave out at the start.
    #[serde(default)]
    offset: u32,
}

#[derive(Serialize, JsonSchema)]
pub struct Beliefs {
    /// By entity, key and start.
    beliefs: Vec<TypedBelief>,
    /// How many there are on all pages.
    total: usize,
}

#[derive(Serialize, JsonSchema)]
struct TypedBelief {
    #[serde(flatten)]
    row: BeliefRow,
    about_type: Option<String>,
    /// Null unless the value is an entity.
    value_type: Option<String>,
    /// `fact`, `preference`, `event` or `open_loop`.
    kind: &'static str,
    /// Whether a rival value took over at `until`.
    replaced: bool,
}

impl From<BeliefRow> for TypedBelief {
    fn from(row: BeliefRow) -> Self {
        let (belief, type_of) = (&row.belief, |label: Option<&str>| label.unwrap_or(UNTYPED).to_owned());
        Self {
            about_type: belief.about.as_ref().map(|about| type_of(about.label.as_deref())),
            value_type: matches!(belief.value, Object::Entity(_)).then(|| type_of(belief.value.label())),
            kind: belief.kind.name(),
            replaced: belief.replaced_by.is_some(),
            row,
        }
    }
}

pub async fn beliefs(State(app): State<App>, InGraph(graph, query): InGraph<BeliefsQuery>) -> ApiResult<Json<Beliefs>> {
    if query.history && query.as_of.is_some() {
        return Err(ApiError::invalid("give `as_of` or `history`, not both"));
    }
    let space = space_in(&graph, query.subject.as_deref())?;
    Ok(Json(app.ledger.in_turn(&space, page_of_beliefs(&app, &space, query)).await?))
}

async fn page_of_beliefs(core: &Core, space: &Space, query: BeliefsQuery) -> sinks::Result<Beliefs> {
    let at = (!query.history).then(|| time(query.as_of).unwrap_or_else(Time::now));
    let chosen = service::BeliefsQuery { at, known_at: time(query.known_at) };
    let mut all = service::beliefs(&core.ledger, std::slice::from_ref(space), chosen).await?.pop().unwrap_or_default();
    if let Some(key) = &query.key {
        let key = service::key_name(&*core.ledger.ontology(&space.graph()).await?, key);
        all.retain(|belief| belief.key == key);
    }
    if let Some(part) = query.containing.as_deref().map(text::fold) {
        all.retain(|belief| {
            let about = belief.about.as_ref().map_or("", |about| &about.name);
            [about, &belief.key, belief.value.text("")].iter().any(|field| text::fold(field).contains(&part))
        });
    }
    let total = all.len();
    let page = all.into_iter().skip(query.offset as usize).take(Limit::or(query.limit, Limit::MOST));
    Ok(Beliefs { beliefs: page.map(|belief| BeliefRow::new(space, belief).into()).collect(), total })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WhyQuery {
    /// With none, the graph's shared space.
    subject: Option<String>,
    /// Such as `lives_in`, in any spelling. The claims of its opposite are shown too.
    key: String,
    /// The name of the entity that the claims are about. By default the subject, or in the shared space any.
    about: Option<String>,
    /// Its type, exactly as the beliefs give it. In a large space this makes the answer much quicker.
    about_type: Option<String>,
    /// Marks the claims of this value as `wanted`, and leaves them out last. A final `…` stands for any ending.
    value: Option<String>,
    /// By default 100.
    limit: Option<Limit>,
}

pub async fn why(State(app): State<App>, InGraph(graph, query): InGraph<WhyQuery>) -> ApiResult<Json<Reasons>> {
    why_in(&app, &graph, query).await.map(Json)
}

pub async fn why_in(core: &Core, graph: &Graph, query: WhyQuery) -> ApiResult<Reasons> {
    let (space, limit) = (space_in(graph, query.subject.as_deref())?, Limit::or(query.limit, 100));
    let about = match (query.about.as_deref(), query.about_type) {
        (None, _) if space.subject.is_none() => About::Anyone,
        (None, _) => About::Exactly(None),
        (Some(name), None) => About::Named(name),
        (Some(name), label) => {
            About::Exactly(Some(Entity { label: label.filter(|label| label != UNTYPED), name: name.to_owned() }))
        }
    };
    let quote = |words: String| text::shorten(&words, QUOTED_CHARACTERS).to_string();
    let wanted = Wanted { key: &query.key, about, value: query.value.as_deref(), limit };
    Ok(core.ledger.in_turn(&space, service::why(&core.ledger, &space, wanted, quote)).await?)
}
