//! The semantic path: from a question to a typed plan over one graph's beliefs, and what that plan finds.
//!
//! `question` and `timing` read the sentence, and `mentions` finds its names in the store. `search` walks out from
//! them, and `step` says which words each belief on the way accounts for. Every read is by a name and has a limit.

mod conclusion;
mod far_end;
mod grammar;
mod mask;
mod mentions;
mod neighbours;
mod overview;
mod partial;
mod path;
mod proposal;
mod question;
mod reading;
mod search;
mod senses;
mod step;
mod timing;
mod vocabulary;

use std::sync::Arc;

use serde_json::json;

use self::conclusion::Found;
use self::mask::Mask;
use self::mentions::Mentions;
use self::neighbours::Neighbours;
use self::question::{Form, Question};
pub use self::vocabulary::Vocabulary;
use super::model::Model;
use super::{Attempt, Finding, Override, Reason, Request, Status, Strategy};
use crate::domain::Time;
use crate::pipeline::ledger::Header;
use crate::recall::Recall;
use crate::sinks::Result;

const MOST_HOPS: usize = 3;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Rigour {
    Strict,
    /// A word may mean a key though it is another's name, types may disagree, and "which x" may go unchecked.
    Relaxed,
}

/// It remembers what it has read, so it serves one request.
pub struct Planner<'a> {
    graph: Arc<str>,
    subject: Option<&'a str>,
    overrides: Vec<Override>,
    now: Time,
    vocabulary: Arc<Vocabulary>,
    coined_keys: Vec<String>,
    neighbours: Neighbours<'a>,
}

impl<'a> Planner<'a> {
    /// `headers` are those of the spaces to read.
    pub fn new(
        request: &'a Request,
        graph: &Arc<str>,
        vocabulary: Arc<Vocabulary>,
        headers: &'a [Header],
        recall: &'a Recall,
    ) -> Self {
        let now = request.as_of.unwrap_or_else(Time::now);
        let is_here = |it: &&Override| it.graph.as_deref().is_none_or(|name| name == &**graph);
        Self {
            graph: graph.clone(),
            subject: request.subject.as_deref(),
            overrides: request.overrides.iter().filter(is_here).cloned().collect(),
            now,
            neighbours: Neighbours::new(recall, &request.filter, vocabulary.ontology.clone(), headers, now),
            vocabulary,
            coined_keys: headers.iter().flat_map(Header::coined_keys).collect(),
        }
    }

    /// Tries the rules, and then up to `repairs` times more: the rules relaxed, and the model's plans.
    pub async fn find(&mut self, text: &str, repairs: usize, model: Option<&Model<'_>>) -> Result<Finding> {
        let question = self.read(text, true);
        let mut mentions = self.find_mentions(&question).await?;
        let mut best = self.by_rules(&question, &mentions, Rigour::Strict).await?;
        if best.status == Status::Unsupported && self.find_by_last_words(&question, &mut mentions).await? {
            best = self.by_rules(&question, &mentions, Rigour::Strict).await?;
        }
        let attempt = |strategy, finding: &Finding| Attempt {
            strategy,
            status: finding.status,
            reason: finding.reason,
            note: None,
        };
        let (mut attempts, mut tried) = (vec![attempt(Strategy::Strict, &best)], Vec::new());
        let has_a_start = mentions.found.iter().any(|mention| !mention.words.is_empty());
        while best.status != Status::Supported && attempts.len() <= repairs {
            if attempts.len() == 1 {
                best = self.by_rules(&question, &mentions, Rigour::Relaxed).await?;
                attempts.push(attempt(Strategy::OntologyRelaxed, &best));
                continue;
            }
            let Some(model) = model.filter(|_| has_a_start && best.reason != Reason::AmbiguousEntity) else { break };
            let failed = |reason, note: &str| Attempt {
                strategy: Strategy::ModelPlan,
                status: Status::Unsupported,
                reason,
                note: Some(note.to_owned()),
            };
            let plan = match model.json(self.planning_prompt(&question, &mentions, &tried)).await {
                Ok(plan) => plan,
                Err(fault) => {
                    attempts.push(failed(Reason::ModelUnavailable, &fault));
                    break;
                }
            };
            if plan["hops"] == json!([]) {
                attempts.push(failed(Reason::MissingRelationPath, "the model sees no way to answer"));
                break;
            }
            match self.run_proposal(&question, &mentions, plan.clone()).await? {
                Ok(Some(found)) => {
                    best = self.finding(&question, &mentions, Some(found), Mask::NONE);
                    attempts.push(attempt(Strategy::ModelPlan, &best));
                }
                // Asking again would only press the model for a plan that finds something else.
                Ok(None) => {
                    attempts.push(failed(Reason::EmptyResult, "it found nothing"));
                    break;
                }
                Err(fault) => {
                    attempts.push(failed(Reason::ValidationFailed, fault));
                    tried.push(json!({"plan": plan, "refused": fault}));
                }
            }
        }
        Ok(Finding { attempts, ..best })
    }

    fn read(&self, text: &str, timed: bool) -> Question {
        Question::parse(text, self.now, timed).asking_for_a_kind(|noun| self.vocabulary.has_kinds(noun))
    }

    async fn by_rules(&mut self, question: &Question, mentions: &Mentions, rigour: Rigour) -> Result<Finding> {
        let (mut found, furthest) = self.plan(question, mentions, rigour).await?;
        // "2023" may be a value, and "first" a part of `first_name`.
        if found.is_none() && !question.timing.words.is_empty() {
            found = self.plan(&self.read(&question.text, false), mentions, rigour).await?.0;
        }
        Ok(self.finding(question, mentions, found, furthest))
    }

    /// Also the most words that were accounted for.
    async fn plan(
        &mut self,
        question: &Question,
        mentions: &Mentions,
        rigour: Rigour,
    ) -> Result<(Option<Found>, Mask)> {
        if question.form == Form::Related {
            return Ok((self.connection(question, &mentions.found).await?, Mask::NONE));
        }
        let searched = self.search(question, &mentions.found, rigour).await?;
        let found = self.conclude(question.form, &searched.answers).or_else(|| self.summary(question, &mentions.found));
        let found = if found.is_none() { self.described(question).await? } else { found };
        Ok((found, searched.furthest))
    }
}
