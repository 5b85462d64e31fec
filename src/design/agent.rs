//! An agent design: a pattern, and what differs from it.

use serde::Deserialize;

use super::choices::{Choices, USUAL_REPAIR_BUDGET};
use super::reader::{Reader, Result, answering, extraction, flag, needed, on_failure, repairing};
use crate::config::{AgentMode, AnswerStyle, Validation};
use crate::text::document::Field;

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Pattern {
    PlanningMultiAgent,
    ReflectionChain,
    MemoryToolUse,
}

impl Pattern {
    fn choices(self) -> Choices {
        let (mode, domain_only, repair_budget, style) = match self {
            Self::PlanningMultiAgent => (AgentMode::Supervisor, true, 3, AnswerStyle::Evidence),
            Self::ReflectionChain => (AgentMode::Agent, true, 3, AnswerStyle::Evidence),
            Self::MemoryToolUse => (AgentMode::Agent, false, USUAL_REPAIR_BUDGET, AnswerStyle::Concise),
        };
        Choices { mode: Some(mode), domain_only: Some(domain_only), ..Choices::answering(true, repair_budget, style) }
    }
}

/// What the file states, and what its pattern implies.
pub fn read(reader: &Reader<'_>) -> Result<(Choices, Choices)> {
    let pattern = needed(&reader.top.get("pattern"), Field::optional_word::<Pattern>)?.choices();
    let (agent, indexing) = (reader.section("agent")?, reader.section("indexing")?);
    let mode = agent.get("execution_mode").optional_word()?.or(pattern.mode);
    // A supervisor that may hand nothing off only answers.
    let is_alone = flag(&agent.get("handoff"))? == Some(false) && mode == Some(AgentMode::Supervisor);
    let own = Choices {
        mode: if is_alone { Some(AgentMode::Agent) } else { mode },
        policy: agent.get("routing_policy").optional_word()?,
        validation: enforcement(reader, &indexing)?,
        ..reader.design()?
    };
    let stated = own.or(extraction(&indexing)?).or(answering(&reader.section("query")?)?).or(repairing(&agent)?);
    Ok((stated, pattern))
}

fn enforcement(reader: &Reader<'_>, indexing: &Field<'_>) -> Result<Option<Validation>> {
    let field = reader.section("ontology")?.get("enforcement");
    match (field.optional_word()?, on_failure(indexing)?) {
        (Some(Validation::Strict), Some(action @ ("relax" | "warn")))
        | (Some(Validation::Open), Some(action @ "reject")) => {
            Err(field.misfit(&format!("contradicts indexing.validation_on_fail: {action}")))
        }
        (Some(Validation::Guided), Some("reject")) => Ok(Some(Validation::Strict)),
        (enforcement, _) => Ok(enforcement),
    }
}
