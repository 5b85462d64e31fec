use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub const MOST_REPAIRS: u8 = 5;
pub const USUAL_REPAIR_BUDGET: u8 = 2;

/// Files and a preset that fill in the settings that are not given.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DesignSettings {
    pub agent: Option<PathBuf>,
    pub indexing: Option<PathBuf>,
    pub policy: Option<Policy>,
    pub bundle: Option<PathBuf>,
}

/// How much effort an answer gets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Policy {
    Fast,
    Balanced,
    Thorough,
}

/// How messages are handled when the caller does not say.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AgentSettings {
    pub mode: Option<AgentMode>,
    pub answer_style: Option<AnswerStyle>,
    /// Whether a question that finds nothing is repaired without the caller asking for it.
    pub reasoning: Option<bool>,
    pub repair_budget: Option<u8>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AgentMode {
    /// A chat message is a question, answered from what is found for it.
    #[default]
    Pipeline,
    /// The model looks for the answer with tools.
    Agent,
    /// A statement is ingested, and a question is answered.
    Supervisor,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum AnswerStyle {
    /// The answer alone
    #[default]
    Concise,
    /// The answer, then each belief behind it with its records
    Evidence,
    /// The answer, then those beliefs as a Markdown table
    Table,
}
