//! What is asked, of whom, and how much may be spent on it.

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::Style;
use crate::config::{AgentSettings, MOST_REPAIRS, USUAL_REPAIR_BUDGET};
use crate::domain::{Graph, Space, Time};
use crate::recall::Filter;

pub const LONGEST_QUESTION: usize = 2000;
pub const MOST_STEPS: usize = 50;
pub const MOST_TOOL_CALLS: usize = 20;
const MOST_GRAPHS: usize = 16;
/// SEOCHO's client gives up after 30 s.
const PATIENCE: Duration = Duration::from_secs(25);

#[derive(Clone, Debug)]
pub struct Request {
    pub question: String,
    pub workspace: Arc<str>,
    /// Each is asked by itself, since nothing links two graphs.
    pub graphs: Vec<Arc<str>>,
    pub subject: Option<Arc<str>>,
    /// Whether a graph's shared space is read beside the subject's.
    pub shared: bool,
    pub mode: Mode,
    pub style: Style,
    /// What "now" means.
    pub as_of: Option<Time>,
    /// Attempts after the first: a relaxed plan, and then the model's.
    pub repair_budget: usize,
    /// Model calls in [`Mode::React`].
    pub max_steps: usize,
    /// Tool calls in [`Mode::React`].
    pub tool_budget: usize,
    /// Memories that chat and react recall at a time.
    pub limit: usize,
    /// For all of its model calls together.
    pub patience: Duration,
    pub overrides: Vec<Override>,
    pub filter: Filter,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    /// From beliefs alone
    #[default]
    Semantic,
    /// Also from recalled records, in a model's words if there is one
    Chat,
    /// A model looks things up, step by step
    React,
    /// Each graph's answer, and where they agree and differ
    Debate,
}

/// Says which entity some words of the question mean.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Override {
    pub phrase: String,
    pub name: String,
    /// Tells apart two entities of one name.
    pub label: Option<String>,
    /// With none, it holds in every graph.
    pub graph: Option<String>,
}

/// A request that is past a limit.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Invalid {
    #[error("the question is empty")]
    Empty,
    #[error("the question is over {LONGEST_QUESTION} characters")]
    TooLong,
    #[error("{0} must be from {1} to {2}")]
    OutOfRange(&'static str, usize, usize),
}

impl Request {
    pub fn new(space: Space, question: &str) -> Self {
        Self {
            question: question.to_owned(),
            workspace: space.workspace,
            graphs: vec![space.graph],
            subject: space.subject,
            shared: true,
            mode: Mode::default(),
            style: Style::default(),
            as_of: None,
            repair_budget: 0,
            max_steps: 6,
            tool_budget: 5,
            limit: 5,
            patience: PATIENCE,
            overrides: Vec::new(),
            filter: Filter::default(),
        }
    }

    /// Takes the style, and the repairs that are made without being asked for.
    pub fn with_settings(self, agent: &AgentSettings) -> Self {
        let repairs = agent.repair_budget.unwrap_or(USUAL_REPAIR_BUDGET);
        let repair_budget = if agent.reasoning == Some(true) { repairs.into() } else { 0 };
        Self { style: agent.answer_style.unwrap_or_default(), repair_budget, ..self }
    }

    pub(super) fn check(&self) -> Result<(), Invalid> {
        if self.question.trim().is_empty() {
            return Err(Invalid::Empty);
        }
        if self.question.chars().nth(LONGEST_QUESTION).is_some() {
            return Err(Invalid::TooLong);
        }
        let ranges = [
            ("the number of graphs", self.graphs.len(), 1, MOST_GRAPHS),
            ("repair_budget", self.repair_budget, 0, MOST_REPAIRS.into()),
            ("max_steps", self.max_steps, 1, MOST_STEPS),
            ("tool_budget", self.tool_budget, 1, MOST_TOOL_CALLS),
            ("limit", self.limit, 1, 100),
            ("the number of entity overrides", self.overrides.len(), 0, 20),
        ];
        match ranges.into_iter().find(|(_, given, least, most)| !(least..=most).contains(&given)) {
            Some((name, _, least, most)) => Err(Invalid::OutOfRange(name, least, most)),
            None => Ok(()),
        }
    }

    pub(super) fn space(&self, graph: &str) -> Space {
        Graph::new(&self.workspace, graph).space(self.subject.as_deref())
    }

    /// The subject's space comes first.
    pub(super) fn spaces(&self, graph: &str) -> Vec<Space> {
        let own = self.space(graph);
        let shared = (self.shared && self.subject.is_some()).then(|| own.graph().space(None));
        std::iter::once(own).chain(shared).collect()
    }
}
