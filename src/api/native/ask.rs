//! Questions.

use axum::extract::State;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::answer::{Answer, LONGEST_QUESTION, MOST_STEPS, MOST_TOOL_CALLS, Mode, Request};
use crate::api::access::space_in;
use crate::api::{ApiResult, App, InGraph, Json, When};
use crate::config::{AnswerStyle, MOST_REPAIRS};
use crate::recall::Filter;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct AskQuery {
    #[schemars(length(min = 1, max = LONGEST_QUESTION))]
    question: String,
    /// Who "I" is. Their memory is read beside the graph's shared space. With none, the shared space alone.
    subject: Option<String>,
    #[serde(default)]
    mode: Mode,
    style: Option<AnswerStyle>,
    /// What "now" means.
    as_of: Option<When>,
    /// Attempts after the first: a relaxed plan, and then the model's.
    #[schemars(range(max = MOST_REPAIRS))]
    repair_budget: Option<usize>,
    /// The most model calls of react.
    #[schemars(range(min = 1, max = MOST_STEPS))]
    max_steps: Option<usize>,
    /// The most look-ups of react.
    #[schemars(range(min = 1, max = MOST_TOOL_CALLS))]
    tool_budget: Option<usize>,
    /// Other graphs of the workspace to ask as well, with commas between them.
    also_graphs: Option<String>,
    /// Only what was said in this session.
    session: Option<String>,
}

pub async fn ask(State(app): State<App>, InGraph(graph, query): InGraph<AskQuery>) -> ApiResult<Json<Answer>> {
    let space = space_in(&graph, query.subject.as_deref())?;
    let mut request = Request::new(space, &query.question).with_settings(&app.settings.agent);
    let others = query.also_graphs.iter().flat_map(|names| names.split(',')).map(str::trim);
    request.graphs.extend(others.filter(|name| !name.is_empty()).map(Into::into));
    let request = Request {
        mode: query.mode,
        style: query.style.unwrap_or(request.style),
        as_of: query.as_of.map(|when| when.0),
        repair_budget: query.repair_budget.unwrap_or(request.repair_budget),
        max_steps: query.max_steps.unwrap_or(request.max_steps),
        tool_budget: query.tool_budget.unwrap_or(request.tool_budget),
        filter: Filter { session: query.session.map(Some), ..Filter::default() },
        ..request
    };
    Ok(Json(app.ask(&request).await?))
}
