//! The entity graph of one space.

use axum::extract::State;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Limit;
use crate::api::access::space_in;
use crate::api::{ApiResult, App, InGraph, Json, When};
use crate::domain::Time;
use crate::service::{self, BeliefsQuery, Centre, Neighbourhood};

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct EntitiesQuery {
    /// With none, the graph's shared space.
    subject: Option<String>,
    /// An entity's name, or a part of it. By default the subject, or else the entity with the most links.
    centre: Option<String>,
    /// Chooses among entities of the same name.
    centre_type: Option<String>,
    /// What held at this time. By default now.
    as_of: Option<When>,
    /// The most entities, and the most links. By default 40.
    limit: Option<Limit>,
}

pub async fn entities(
    State(app): State<App>,
    InGraph(graph, query): InGraph<EntitiesQuery>,
) -> ApiResult<Json<Neighbourhood>> {
    let space = space_in(&graph, query.subject.as_deref())?;
    let held = BeliefsQuery { at: Some(query.as_of.map_or_else(Time::now, |when| when.0)), known_at: None };
    let centre = query.centre.as_deref().map(|name| Centre { name, label: query.centre_type.as_deref() });
    let part = async {
        let beliefs =
            service::beliefs(&app.ledger, std::slice::from_ref(&space), held).await?.pop().unwrap_or_default();
        Ok(service::neighbourhood(&beliefs, centre.as_ref(), Limit::or(query.limit, 40)))
    };
    Ok(Json(app.ledger.in_turn(&space, part).await?))
}
