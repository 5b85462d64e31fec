//! A finding in SEOCHO's terms.

use std::sync::Arc;

use indexmap::IndexSet;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};

use super::ids::memory_id;
use super::memories::preview;
use crate::answer::{Answer, Finding, Reason, Request, Status, Step, Triple};
use crate::api::ApiResult;
use crate::domain::{Graph, JsonMap};
use crate::service::Core;

const MOST_CITED: usize = 20;

/// An object whose fields the client reads by name, and defaults when they are missing.
#[derive(Clone, Serialize, JsonSchema)]
#[schemars(inline)]
pub struct Object(#[schemars(with = "JsonMap")] pub Value);

pub fn support(finding: &Finding) -> Object {
    let labels: IndexSet<_> = finding.entities.iter().flat_map(|entity| &entity.labels).collect();
    Object(json!({
        "intent_id": finding.intent,
        "supported": finding.status == Status::Supported,
        "status": finding.status,
        "reason": finding.reason,
        "graph_id": finding.graph,
        "database": finding.graph,
        "coverage": finding.coverage(),
        "confidence": finding.confidence,
        "matched_relations": finding.plan.iter().map(|hop| hop.key.to_uppercase()).collect::<Vec<_>>(),
        "matched_entity_types": labels,
        "focus_slots": finding.slots.keys().collect::<Vec<_>>(),
        "grounded_slots": finding.grounded_slots(),
        "missing_slots": finding.missing_slots(),
    }))
}

pub fn reasoning(finding: &Finding, repair_budget: usize) -> Object {
    let attempts = finding.attempts.iter().map(|attempt| {
        json!({"strategy": attempt.strategy, "status": attempt.status, "reason": attempt.reason,
               "note": attempt.note.as_deref().unwrap_or_default()})
    });
    Object(json!({
        "requested": repair_budget > 0,
        "repair_budget": repair_budget,
        "attempt_count": finding.attempts.len(),
        "repair_trace": attempts.collect::<Vec<_>>(),
        "terminal_reason": finding.reason,
        "self_reflection_used": false,
    }))
}

pub fn strategy(finding: &Finding, repair_budget: usize, graphs: usize) -> Object {
    let hint = match finding.status {
        Status::Supported => "",
        _ if finding.reason == Reason::AmbiguousEntity => "entity_override_or_semantic_artifact",
        _ if graphs > 1 => "advanced",
        _ if repair_budget == 0 => "reasoning_mode",
        _ => "entity_override_or_semantic_artifact",
    };
    Object(json!({
        "requested_mode": "semantic",
        "initial_mode": "semantic_direct",
        "executed_mode": if finding.attempts.len() > 1 { "semantic_repair" } else { "semantic_direct" },
        "reasoning_mode_requested": repair_budget > 0,
        "repair_budget": repair_budget,
        "support_status": finding.status,
        "reason": finding.reason,
        "advanced_debate_recommended": hint == "advanced",
        "next_mode_hint": hint,
    }))
}

pub fn semantic_context(request: &Request, finding: &Finding) -> Object {
    let phrases: IndexSet<_> = finding.entities.iter().map(|entity| &entity.phrase).collect();
    let matches = |phrase: &&String| {
        let entities = finding.entities.iter().filter(|entity| entity.phrase == **phrase);
        let entities = entities.map(
            |it| json!({"database": finding.graph, "node_id": it.name, "display_name": it.name, "labels": it.labels}),
        );
        ((*phrase).clone(), entities.collect::<Value>())
    };
    Object(json!({
        "entities": finding.entities.iter().map(|entity| &entity.name).collect::<IndexSet<_>>(),
        "matches": phrases.iter().map(matches).collect::<JsonMap>(),
        "unresolved_entities": finding.unmatched,
        "intent": {"intent_id": finding.intent},
        "reasoning": reasoning(finding, request.repair_budget),
    }))
}

/// A relationship is in upper case, as in the graph.
pub fn triple(triple: &Triple) -> Value {
    let relation = if triple.target_label.is_some() { triple.relation.to_uppercase() } else { triple.relation.clone() };
    json!({"source": triple.source, "relation": relation, "target": triple.target,
           "target_labels": triple.target_label.as_slice(), "valid_from": triple.from})
}

pub async fn bundle(core: &Core, request: &Request, answer: &Answer) -> ApiResult<Object> {
    let best = answer.best();
    let fill = |(slot, fills): (&String, &Vec<String>)| match fills.as_slice() {
        [only] if slot != "relation_paths" && !slot.ends_with("_points") => (slot.clone(), json!(only)),
        all => (slot.clone(), json!(all)),
    };
    Ok(Object(json!({
        "intent_id": best.intent,
        "confidence": best.confidence,
        "coverage": best.coverage(),
        "database": best.graph,
        "graph_id": best.graph,
        "focus_slots": best.slots.keys().collect::<Vec<_>>(),
        "grounded_slots": best.grounded_slots(),
        "missing_slots": best.missing_slots(),
        "slot_fills": best.slots.iter().filter(|(_, fills)| !fills.is_empty()).map(fill).collect::<JsonMap>(),
        "selected_triples": best.triples.iter().map(triple).collect::<Vec<_>>(),
        "provenance": provenance(core, request, answer).await?,
        "support_assessment": support(best),
    })))
}

/// The memories that the answer stands on, under the ids that `get` takes.
async fn provenance(core: &Core, request: &Request, answer: &Answer) -> ApiResult<Vec<Value>> {
    let of_beliefs = answer
        .findings
        .iter()
        .flat_map(|finding| finding.triples.iter().map(|triple| (&finding.graph, triple.shared, &triple.records)));
    let recalled = answer.memories.iter().map(|it| (&it.graph, it.memory.shared, &it.memory.records));
    let mut cited = IndexSet::<(&Arc<str>, bool, &String)>::new();
    for (graph, shared, ids) in of_beliefs.chain(recalled) {
        cited.extend(ids.iter().filter(|id| answer.records.contains(id)).map(|id| (graph, shared, id)));
    }
    let mut provenance = Vec::new();
    for (graph, shared, id) in cited.into_iter().take(MOST_CITED) {
        let space = Graph::new(&request.workspace, graph).space(request.subject.as_deref().filter(|_| !shared));
        let records = core.recall.records(&space, id).await?;
        provenance.extend(records.iter().find(|it| request.filter.admits(&it.record.content)).map(|stored| {
            json!({"memory_id": memory_id(&stored.record), "record_id": id, "database": graph,
                   "content_preview": preview(&stored.record.content.shown())})
        }));
    }
    Ok(provenance)
}

pub fn trace_steps(trace: &[Step]) -> Vec<Object> {
    let step = |(id, Step { action, input, result }): (usize, &Step)| {
        Object(json!({"id": id.to_string(), "type": action, "content": result, "metadata": {"input": input}}))
    };
    trace.iter().enumerate().map(step).collect()
}
