//! The resolution rules by brute force, sharing no code with the product.
//!
//! It reads native records with whole RFC 3339 times, and knows nothing of aliases, rows or partial dates.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use jiff::Timestamp;
use serde_json::{Value, json};

use super::workload;

const ONE: [&str; 5] = ["name", "lives_in", "works_at", "role", "tone"];
const MANY: [&str; 5] = ["likes", "dislikes", "allergic_to", "owns", "open_loop"];
const NEVER: Timestamp = Timestamp::MAX;

#[derive(Clone, Copy)]
struct Claim<'a> {
    order: usize,
    said: Timestamp,
    op: &'a str,
    key: &'a str,
    value: Option<&'a str>,
    start: Timestamp,
    stop: Timestamp,
    many: bool,
}

impl Claim<'_> {
    fn rank(&self) -> (Timestamp, Timestamp, usize) {
        let speaks_for = if self.op == "begin" { self.start } else { self.said.min(self.stop).max(self.start) };
        (speaks_for, self.start, self.order)
    }

    fn reaches(&self, earlier: &Self) -> bool {
        self.key == earlier.key && (self.value.is_none() || self.value == earlier.value) && self.order > earlier.order
    }

    fn rivals(&self, other: &Self) -> bool {
        if self.value == other.value {
            return matches!((self.key, other.key), ("likes", "dislikes") | ("dislikes", "likes"));
        }
        self.key == other.key && !self.many && !other.many
    }
}

/// The rows of `beliefs --history --json`, less their `records`, in the order of [`comparable`].
/// A record that brings no claims has those that the unscripted model would read.
pub fn history(records: &[Value]) -> Vec<Value> {
    let mut records = workload::with_claims(records);
    let mut seen = HashSet::new();
    records.retain(|record| seen.insert(record.to_string()));
    records.sort_by_cached_key(|record| (time(&record["time"]), record["seq"].as_i64().unwrap_or(0)));

    let mut entities = BTreeMap::<_, Vec<Claim>>::new();
    for record in &records {
        let said = time(&record["time"]).unwrap();
        for claim in record["claims"].as_array().unwrap() {
            let claims = entities.entry((record["subject"].as_str(), claim["about"].as_str())).or_default();
            let key = claim["key"].as_str().unwrap();
            claims.push(Claim {
                order: claims.len(),
                said,
                op: claim["op"].as_str().unwrap_or("assert"),
                key,
                value: claim["value"].as_str(),
                start: time(&claim["from"]).unwrap_or(said),
                stop: time(&claim["until"]).unwrap_or(NEVER),
                many: MANY.contains(&key) || (!ONE.contains(&key) && claim["many"] == true),
            });
        }
    }
    let mut rows = Vec::new();
    for ((subject, about), claims) in &entities {
        for ((key, value), from, until) in intervals(&standing(claims)) {
            let until = (until != NEVER).then_some(until);
            rows.push(
                json!({"subject": subject, "about": about, "key": key, "value": value, "from": from, "until": until}),
            );
        }
    }
    comparable(&rows)
}

/// Only the columns that the oracle knows, in one fixed order of rows.
pub fn comparable(rows: &[Value]) -> Vec<Value> {
    let known = |row: &Value| ["subject", "about", "key", "from", "value", "until"].map(|c| (c, row[c].clone()));
    let mut rows: Vec<Value> = rows.iter().map(|row| Value::from_iter(known(row))).collect();
    rows.sort_by_cached_key(Value::to_string);
    rows
}

/// Fails with the first few rows that differ, as the whole lists are too long to read.
#[track_caller]
pub fn assert_agrees(rows: &[Value], records: &[Value]) {
    let (found, expected) = (comparable(rows), history(records));
    assert!(!expected.is_empty(), "these records give no belief to compare");
    let only = |these: &[Value], others: &[Value]| -> Vec<String> {
        these.iter().filter(|row| !others.contains(row)).take(5).map(Value::to_string).collect()
    };
    assert!(
        found == expected,
        "{} beliefs, expected {}\nmissing: {:#?}\nunexpected: {:#?}",
        found.len(),
        expected.len(),
        only(&expected, &found),
        only(&found, &expected)
    );
}

fn time(value: &Value) -> Option<Timestamp> {
    value.as_str().map(|text| text.parse().unwrap())
}

/// The assertions that are not removed, each with its final stop.
fn standing<'a>(claims: &[Claim<'a>]) -> Vec<Claim<'a>> {
    let stand = |claim: &Claim<'a>| {
        let later = || claims.iter().filter(|other| other.reaches(claim));
        let ends = later().map(|other| if other.op == "end" { other.start } else { other.stop });
        let stop = ends.filter(|end| *end >= claim.start).fold(claim.stop, Timestamp::min);
        (stop > claim.start && later().all(|other| other.op != "retract")).then_some(Claim { stop, ..*claim })
    };
    claims.iter().filter(|claim| matches!(claim.op, "assert" | "begin")).filter_map(stand).collect()
}

type Belief<'a> = (&'a str, Option<&'a str>);

fn intervals<'a>(claims: &[Claim<'a>]) -> Vec<(Belief<'a>, Timestamp, Timestamp)> {
    let moments: BTreeSet<_> = claims.iter().flat_map(|claim| [claim.start, claim.stop]).collect();
    let mut since = BTreeMap::new();
    let mut intervals = Vec::new();
    for now in moments {
        let started = || claims.iter().filter(|claim| claim.start <= now);
        let outranked = |claim: &Claim| started().any(|other| other.rivals(claim) && other.rank() > claim.rank());
        let believed: BTreeSet<Belief> =
            started().filter(|claim| now < claim.stop && !outranked(claim)).map(|c| (c.key, c.value)).collect();
        since.retain(|belief, from| {
            if !believed.contains(belief) {
                intervals.push((*belief, *from, now));
            }
            believed.contains(belief)
        });
        for belief in believed {
            since.entry(belief).or_insert(now);
        }
    }
    intervals
}
