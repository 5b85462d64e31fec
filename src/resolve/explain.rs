//! Says which rule decided each claim of a slot.

use std::collections::HashMap;

use super::Entry;
use super::rules::{self, Fate};
use crate::domain::Time;

pub struct Explanation<'a> {
    pub entry: &'a Entry,
    pub verdict: Verdict,
    /// Until when it was believed: `None` if never, [`Time::MAX`] if nothing stops it.
    pub believed_until: Option<Time>,
    /// The claim that ended, retracted or outranked it.
    pub decided_by: Option<&'a Entry>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Believed,
    Expired,
    Ended,
    Retracted,
    Outranked,
    /// An `end` or a `retract`, which is no assertion.
    Applied,
}

impl Verdict {
    pub fn rule(self) -> &'static str {
        match self {
            Self::Believed => "rule 5: it has not stopped, and no rival outranks it",
            Self::Expired => "rule 2: it stops at its own `until`",
            Self::Ended => "rule 2: a later claim ends it",
            Self::Retracted => "rule 2: a later claim says that it was never so",
            Self::Outranked => "rules 3 to 5: a rival that speaks for a later moment outranks it",
            Self::Applied => "rule 2: it acts on matching assertions said before it",
        }
    }
}

/// One explanation for each of a slot's entries, which are in the order said.
pub fn explain(entries: &[Entry]) -> Vec<Explanation<'_>> {
    let fates: HashMap<_, _> = rules::judge(&[], entries).into_iter().map(|fate| (fate.entry.order, fate)).collect();
    let explanation = |entry: &'_ Entry| {
        let fate = fates.get(&entry.order);
        (fate.map_or((Verdict::Applied, None), verdict), fate.and_then(Fate::believed_until))
    };
    let each = entries.iter().map(|entry| (entry, explanation(entry)));
    each.map(|(entry, ((verdict, decided_by), believed_until))| Explanation {
        entry,
        verdict,
        believed_until,
        decided_by,
    })
    .collect()
}

fn verdict<'a>(fate: &Fate<'a>) -> (Verdict, Option<&'a Entry>) {
    match fate {
        Fate { retracted_by: Some(by), .. } => (Verdict::Retracted, Some(by)),
        Fate { outranked_by: Some(by), stop, .. } if by.start < *stop => (Verdict::Outranked, Some(by)),
        Fate { ended_by: Some(by), .. } => (Verdict::Ended, Some(by)),
        Fate { stop: Time::MAX, .. } => (Verdict::Believed, None),
        _ => (Verdict::Expired, None),
    }
}
