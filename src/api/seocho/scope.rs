//! From SEOCHO's workspace, database, graph and user to our spaces.

use indexmap::IndexSet;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use crate::api::access::space_in;
use crate::api::{ApiError, ApiResult, Caller};
use crate::domain::{Graph, Space};
use crate::recall::Filter;
use crate::service::Core;

/// What the client sends where it has no user.
const NO_USER: &str = "user_default";
/// That one call may read.
const MOST_GRAPHS: usize = 100;
/// The fields of `metadata` that hold what a record of ours has no place for.
pub const AGENT: &str = "seocho_agent_id";
pub const CATEGORY: &str = "seocho_category";
pub const SOURCE_TYPE: &str = "seocho_source_type";

/// The query string of a GET or a DELETE.
#[derive(Deserialize, JsonSchema)]
pub struct InWorkspace {
    /// With a token, only its own.
    pub workspace_id: Option<String>,
}

/// Whose a call is. With no user, it is of the graph's shared space.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[schemars(rename = "SeochoScope")]
pub struct Scope {
    pub user_id: Option<String>,
    pub agent_id: Option<String>,
    pub session_id: Option<String>,
}

/// The graphs that a call reads.
#[derive(Deserialize, JsonSchema)]
pub struct Targets {
    /// With a token, only its own.
    pub workspace_id: Option<String>,
    /// With neither these nor `databases`, every graph of the workspace.
    pub graph_ids: Option<Vec<String>>,
    /// A database is the graph of the same name.
    pub databases: Option<Vec<String>>,
}

/// The client takes an empty name for none.
pub fn given(name: &Option<String>) -> Option<&str> {
    name.as_deref().filter(|name| !name.is_empty())
}

impl Scope {
    pub fn space(&self, graph: &Graph) -> ApiResult<Space> {
        space_in(graph, self.user())
    }

    pub fn user(&self) -> Option<&str> {
        given(&self.user_id).filter(|user| *user != NO_USER)
    }

    /// Admits the records of its session and its agent, where it names them.
    pub fn filter(&self) -> Filter {
        Filter {
            session: given(&self.session_id).map(|session| Some(session.to_owned())),
            metadata: given(&self.agent_id).map(|agent| (AGENT.to_owned(), agent.into())).into_iter().collect(),
        }
    }

    /// Admits the records that are of no session and no agent, such as documents.
    pub fn unscoped() -> Filter {
        Filter { session: Some(None), metadata: vec![(AGENT.to_owned(), Value::Null)] }
    }
}

impl Targets {
    fn names(&self) -> IndexSet<&String> {
        self.graph_ids.iter().chain(&self.databases).flatten().collect()
    }

    /// The graph to write to.
    pub fn only(&self, caller: &Caller) -> ApiResult<Graph> {
        let names = self.names();
        if names.len() > 1 {
            return Err(ApiError::invalid("a statement is stored in one graph; name one database, or none"));
        }
        caller.graph(self.workspace_id.as_deref(), names.first().map(|name| name.as_str()))
    }

    /// At least one. They need not have been written to.
    pub async fn graphs(&self, core: &Core, caller: &Caller) -> ApiResult<Vec<Graph>> {
        let workspace = self.workspace_id.as_deref();
        let names = self.names();
        let graphs = match names.is_empty() {
            true => all_graphs(core, caller, workspace).await?,
            false => names.into_iter().map(|name| caller.graph(workspace, Some(name))).collect::<ApiResult<_>>()?,
        };
        if graphs.len() > MOST_GRAPHS {
            return Err(ApiError::invalid(format!("a call reads at most {MOST_GRAPHS} graphs; name the databases")));
        }
        Ok(graphs)
    }
}

/// The workspace's graphs that have been written to, or else the one that a write would go to.
pub async fn all_graphs(core: &Core, caller: &Caller, workspace: Option<&str>) -> ApiResult<Vec<Graph>> {
    let usual = caller.graph(workspace, None)?;
    let graphs = core.graphs(&usual.workspace).await?;
    Ok(if graphs.is_empty() { vec![usual] } else { graphs })
}
