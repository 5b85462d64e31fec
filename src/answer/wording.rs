//! Answers for people, with no model.

use std::fmt::Write;
use std::sync::Arc;

use indexmap::IndexMap;

use super::{Comparison, Finding, Reason, Recalled, Status, Style, Triple, Unavailable};
use crate::domain::{Moment, Time};
use crate::text;

const MEMORIES_SHOWN: usize = 3;
const MEMORY_CHARS: usize = 300;

impl Finding {
    /// Its answer with any caveat, or why there is none.
    pub fn response(&self, style: Style) -> String {
        let quoted = |words: &[String]| format!("\"{}\"", words.join(" "));
        let names = || self.entities.iter().map(|entity| entity.name.as_str()).collect::<Vec<_>>();
        let text = match (self.answer(), self.reason) {
            (Some(answer), _) if self.status == Status::Partial => {
                format!("{answer} (nothing stored confirms {})", quoted(&self.unmatched))
            }
            (Some(answer), _) if !self.complete => format!("{answer} (there may be more)"),
            (Some(answer), _) => answer,
            (None, Reason::AmbiguousEntity) => format!("I don't know which is meant: {}.", names().join(" or ")),
            (None, Reason::NoEntityMatch) => "I don't know: no belief is about what the question names.".into(),
            (None, _) if self.unmatched.is_empty() => "I don't know: no belief answers that.".into(),
            (None, _) => format!("I don't know: no belief matches {} there.", quoted(&self.unmatched)),
        };
        with_evidence(text, &self.triples, style)
    }
}

pub fn with_evidence(mut text: String, triples: &[Triple], style: Style) -> String {
    let cell = |text: &str| text::single_line(text).replace('\\', "\\\\").replace('|', "\\|");
    if style == Style::Table && !triples.is_empty() {
        text += "\n\n| about | key | value | from | until | records |\n|---|---|---|---|---|---|";
    }
    for triple in triples {
        let Triple { source, relation, target, from, until, records, .. } = triple;
        _ = match style {
            Style::Concise => break,
            Style::Evidence => write!(text, "\n- {}", line(triple)),
            Style::Table => {
                let cells =
                    [source, relation, target, &day(*from), &until.map(day).unwrap_or_default(), &records.join(", ")];
                write!(text, "\n| {} |", cells.map(|text| cell(text)).join(" | "))
            }
        };
    }
    text
}

pub fn line(triple: &Triple) -> String {
    let properties = triple.properties.as_ref().map(|json| format!(" {json}")).unwrap_or_default();
    let until = triple.until.map(|until| format!(" until {}", day(until))).unwrap_or_default();
    let (from, records) = (day(triple.from), triple.records.join(", "));
    text::single_line(&format!("{}{properties}, from {from}{until} ({records})", triple.sentence()))
}

pub fn day(time: Time) -> String {
    Moment::from(time).local().date().to_string()
}

/// For chat, when no belief answers and no model reads the memories.
pub fn with_memories(mut text: String, memories: &[Recalled]) -> String {
    if !memories.is_empty() {
        text += " The closest memories are:";
    }
    for Recalled { memory, .. } in memories.iter().take(MEMORIES_SHOWN) {
        let words = text::shorten(&text::single_line(&memory.line()), MEMORY_CHARS);
        _ = write!(text, "\n- {words} ({})", memory.records.join(", "));
    }
    text
}

pub fn compare(findings: &[Finding]) -> Comparison {
    let (answering, silent): (Vec<_>, Vec<_>) = findings.iter().partition(|finding| !finding.values.is_empty());
    let mut givers = IndexMap::<_, (&String, Vec<Arc<str>>)>::new();
    for finding in &answering {
        for value in &finding.values {
            givers.entry(text::fold(value)).or_insert((value, Vec::new())).1.push(finding.graph.clone());
        }
    }
    let is_agreed = |(_, graphs): &(&String, Vec<_>)| graphs.len() > 1 && graphs.len() == answering.len();
    let (agreed, differing): (Vec<_>, Vec<_>) = givers.into_values().partition(is_agreed);
    Comparison {
        agreed: agreed.into_iter().map(|(value, _)| value.clone()).collect(),
        differing: differing.into_iter().map(|(value, graphs)| (value.clone(), graphs)).collect(),
        silent: silent.into_iter().map(|finding| finding.graph.clone()).collect(),
    }
}

impl Comparison {
    /// `None` if no graph has an answer.
    pub fn verdict(&self) -> Option<String> {
        let differing: Vec<_> =
            self.differing.iter().map(|(value, graphs)| format!("{value} ({})", graphs.join(", "))).collect();
        let mut givers = self.differing.values().flatten();
        let only = givers.next().filter(|first| givers.all(|other| other == *first));
        let (agreed, differing) = (self.agreed.join(", "), differing.join("; "));
        Some(match (agreed.is_empty(), differing.is_empty(), only) {
            (true, true, _) => return None,
            (true, _, Some(graph)) => {
                format!("Only {graph} has an answer: {}.", Vec::from_iter(self.differing.keys().cloned()).join(", "))
            }
            (true, ..) => format!("The graphs differ: {differing}."),
            (false, true, _) => format!("The graphs agree: {agreed}."),
            (false, false, _) => format!("The graphs agree on {agreed}, and differ on {differing}."),
        })
    }
}

/// Each graph's answer, and then the verdict.
pub fn side_by_side(
    findings: &[Finding],
    unavailable: &[Unavailable],
    comparison: &Comparison,
    style: Style,
) -> String {
    let answers = findings.iter().map(|finding| format!("{}: {}", finding.graph, finding.response(style)));
    let missing = unavailable.iter().map(|it| format!("{}: could not be read ({})", it.graph, it.reason));
    let verdict = comparison.verdict().unwrap_or_else(|| "No graph has an answer.".into());
    let separator = if style == Style::Table { "\n\n" } else { "\n" };
    answers.chain(missing).chain([verdict]).collect::<Vec<_>>().join(separator)
}
