//! What a design, a policy or a bundle can decide here.

use std::path::PathBuf;

use crate::config::{AgentMode, AnswerStyle, Policy, Settings, Validation};

pub use crate::config::USUAL_REPAIR_BUDGET;

pub const DOMAIN_ONLY: &str = "Extract only what belongs to the domain of the keys and types above.";
const DEDUCE: &str = "Also give a fact that follows necessarily from what a record states.";
const PLAIN_FIGURES: &str =
    "Give a figure as a plain value of the thing that it measures, with its period in from and until.";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Choices {
    /// Whether a design is meant for an ontology of its own.
    pub needs_ontology: bool,
    pub ontology_file: Option<PathBuf>,
    pub validation: Option<Validation>,
    pub domain_only: Option<bool>,
    pub deduce: bool,
    pub plain_figures: bool,
    pub policy: Option<Policy>,
    pub mode: Option<AgentMode>,
    pub answer_style: Option<AnswerStyle>,
    pub reasoning: Option<bool>,
    pub repair_budget: Option<u8>,
}

impl Choices {
    pub fn answering(reasoning: bool, repair_budget: u8, style: AnswerStyle) -> Self {
        let (reasoning, repair_budget, answer_style) = (Some(reasoning), Some(repair_budget), Some(style));
        Self { reasoning, repair_budget, answer_style, ..Self::default() }
    }

    pub fn of_policy(policy: Policy) -> Self {
        match policy {
            Policy::Fast => Self::answering(false, 0, AnswerStyle::Concise),
            Policy::Balanced => Self::answering(false, 1, AnswerStyle::Concise),
            Policy::Thorough => Self::answering(true, 3, AnswerStyle::Evidence),
        }
    }

    /// Without what merely repeats a default, which a policy may fill. Patterns and bundles spell those out.
    pub fn unusual(&self) -> Self {
        Self {
            answer_style: self.answer_style.filter(|style| *style != AnswerStyle::default()),
            reasoning: self.reasoning.filter(|reasoning| *reasoning),
            repair_budget: self.repair_budget.filter(|budget| *budget != USUAL_REPAIR_BUDGET),
            ..self.clone()
        }
    }

    pub fn or(self, other: Self) -> Self {
        Self {
            needs_ontology: self.needs_ontology || other.needs_ontology,
            ontology_file: self.ontology_file.or(other.ontology_file),
            validation: self.validation.or(other.validation),
            domain_only: self.domain_only.or(other.domain_only),
            deduce: self.deduce || other.deduce,
            plain_figures: self.plain_figures || other.plain_figures,
            policy: self.policy.or(other.policy),
            mode: self.mode.or(other.mode),
            answer_style: self.answer_style.or(other.answer_style),
            reasoning: self.reasoning.or(other.reasoning),
            repair_budget: self.repair_budget.or(other.repair_budget),
        }
    }

    pub fn fill(self, Settings { ontology, llm, agent, .. }: &mut Settings) {
        let lines =
            [(self.domain_only == Some(true), DOMAIN_ONLY), (self.deduce, DEDUCE), (self.plain_figures, PLAIN_FIGURES)];
        let lines: Vec<_> = lines.into_iter().filter_map(|(chosen, line)| chosen.then_some(line)).collect();
        llm.instructions = llm.instructions.take().or((!lines.is_empty()).then(|| lines.join("\n")));
        ontology.file = ontology.file.take().or(self.ontology_file);
        ontology.validation = ontology.validation.or(self.validation);
        agent.mode = agent.mode.or(self.mode);
        agent.answer_style = agent.answer_style.or(self.answer_style);
        agent.reasoning = agent.reasoning.or(self.reasoning);
        agent.repair_budget = agent.repair_budget.or(self.repair_budget);
    }
}
