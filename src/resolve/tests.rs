use std::collections::BTreeSet;

use rand::prelude::*;
use rand::rngs::StdRng;
use serde_json::{Value, json};

use super::*;
use crate::domain::{Claim, Mention, Moment, Op, SourceKind, Time};

/// Claims, each with the year in which it is said.
fn statements(said: &[(i32, Value)]) -> Vec<Statement> {
    let statement = |(seq, (year, claim)): (i64, &(i32, Value))| {
        let said: Moment = format!("{year}-01-01").parse().unwrap();
        Statement {
            claim: Claim::from_json(claim.clone(), said).unwrap(),
            order: Order { time: said.time, seq, record: Digest::default(), index: 0 },
            said,
            mention: Mention { time: said.time, record: format!("r{seq}"), source: SourceKind::Chat },
            scope: None,
            yields: false,
        }
    };
    (0..).zip(said).map(statement).collect()
}

fn beliefs(said: &[(i32, Value)]) -> Vec<Belief> {
    let mut beliefs = Placed::new(&statements(said), &Ontology::builtin()).beliefs();
    beliefs.sort_by_key(|belief| (belief.from, belief.value.clone()));
    beliefs
}

/// Like `Porto 21-23, Graz 23-`.
fn history(said: &[(i32, Value)]) -> String {
    let year = |time: Time| time.to_string()[2..4].to_owned();
    let span = |b: &Belief| format!("{} {}-{}", b.value.text(""), year(b.from), b.until.map(year).unwrap_or_default());
    beliefs(said).iter().map(span).collect::<Vec<_>>().join(", ")
}

fn claim(key: &str, value: &str, more: Value) -> Value {
    let mut claim = if more.is_null() { json!({}) } else { more };
    (claim["key"], claim["value"]) = (key.into(), value.into());
    claim
}

fn city(value: &str) -> Value {
    claim("lives_in", value, Value::Null)
}

#[test]
fn a_value_can_return_when_it_is_said_again() {
    let said = [(2021, city("Porto")), (2023, city("Graz")), (2025, city("porto "))];
    assert_eq!(history(&said), "Porto 21-23, Graz 23-25, porto 25-");
    assert_eq!(beliefs(&said).iter().filter(|belief| belief.replaced_by.is_some()).count(), 2);
}

#[test]
fn stated_dates_decide_over_the_order_said() {
    let dated = |value, more| claim("lives_in", value, more);
    let paris = dated("Paris", json!({"from": "2019", "until": "2020"}));
    assert_eq!(history(&[(2025, city("Graz")), (2026, paris)]), "Paris 19-20, Graz 25-");
    assert_eq!(
        history(&[(2021, city("Porto")), (2026, dated("Graz", json!({"from": "2024"})))]),
        "Porto 21-24, Graz 24-"
    );
    assert_eq!(
        history(&[(2020, dated("Berlin", json!({"from": "2023"}))), (2021, city("Graz"))]),
        "Graz 21-23, Berlin 23-"
    );
    let again = dated("Graz", json!({"from": "2020", "until": "2024"}));
    assert_eq!(history(&[(2020, city("Graz")), (2026, again)]), "Graz 20-24");
    for op in ["assert", "begin"] {
        let since = |value, from| (2026, dated(value, json!({"op": op, "from": from})));
        assert_eq!(history(&[since("Linz", "2023"), since("Wels", "2019")]), "Wels 19-23, Linz 23-");
    }
}

#[test]
fn an_end_brings_nothing_back_but_a_retraction_does() {
    let then = |op| {
        history(&[(2020, city("Porto")), (2023, city("Graz")), (2025, claim("lives_in", "Graz", json!({"op": op})))])
    };
    assert_eq!(then("end"), "Porto 20-23, Graz 23-25");
    assert_eq!(then("retract"), "Porto 20-");
}

#[test]
fn many_values_hold_together_and_opposites_do_not() {
    let plain = |key, value| claim(key, value, Value::Null);
    assert_eq!(
        history(&[(2020, plain("allergic_to", "nuts")), (2022, plain("allergic_to", "fish"))]),
        "nuts 20-, fish 22-"
    );
    assert_eq!(
        history(&[(2020, plain("likes", "ramen")), (2022, plain("dislikes", "Ramen"))]),
        "ramen 20-22, Ramen 22-"
    );
}

#[test]
fn an_untyped_end_reaches_a_typed_value() {
    let owned = claim("owns", "kayak", json!({"value_type": "product"}));
    assert_eq!(history(&[(2020, owned), (2022, claim("owns", "Kayak", json!({"op": "end"})))]), "kayak 20-22");
}

#[test]
fn the_same_event_on_two_days_is_two_events() {
    let on = |day| claim("event", "dentist", json!({"from": day}));
    assert_eq!(history(&[(2020, on("2020-03-01")), (2021, on("2021-03-01"))]), "dentist 20-, dentist 21-");
}

#[test]
fn aliases_chain_and_may_form_a_circle() {
    let alias = |about, name| (2020, claim("alias", name, json!({"about": about})));
    let knows = |name| (2021, claim("met", name, json!({"value_type": "other", "many": true})));
    let met = |mut said: Vec<_>| {
        said.extend([knows("A"), knows("B"), knows("C")]);
        beliefs(&said).iter().filter(|belief| belief.key == "met").count()
    };
    assert_eq!(met(vec![]), 3);
    assert_eq!(met(vec![alias("A", "B"), alias("B", "C")]), 1);
    assert_eq!(met(vec![alias("A", "B"), alias("B", "A")]), 2);
    assert_eq!(met(vec![alias("A", "C"), alias("B", "C")]), 3);
    assert_eq!(met(vec![alias("A", "B"), alias("A", "C"), alias("B", "C")]), 1);
}

/// Mostly in order, as real histories are, with a share of every complication.
fn random_slot(rng: &mut StdRng, count: i32) -> Vec<Entry> {
    let keys = *[&["lives_in"][..], &["likes", "dislikes"], &["undeclared"]].choose(rng).unwrap();
    let rarely = *[0.01, 0.05, 0.3].choose(rng).unwrap();
    let mut year = 2000;
    let mut next = || {
        year += rng.random_range(0..3);
        let mut claim =
            json!({"key": keys.choose(rng), "value": (["a", "b", "c"].choose(rng)), "many": rng.random_bool(0.3)});
        for date in ["from", "until"] {
            if rng.random_bool(rarely) {
                let year = year + rng.random_range(-4..12);
                claim[date] = if rng.random() { format!("{year}-01-01T00:00:00Z") } else { year.to_string() }.into();
            }
        }
        if rng.random_bool(0.25) {
            claim["op"] =
                json!(if rng.random_bool(rarely / 3.0) { "retract" } else { ["begin", "end"][rng.random_range(0..2)] });
            if claim["op"] != "begin" && rng.random_bool(0.2) {
                claim["value"] = Value::Null;
            }
        }
        (year, claim)
    };
    let said: Vec<_> = (0..count).map(|_| next()).collect();
    Placed::new(&statements(&said), &Ontology::builtin()).slots.into_values().next().unwrap()
}

/// The rules as they are worded, pair by pair.
fn believed_by_brute_force(entries: &[Entry], now: Time) -> BTreeSet<(&str, &str)> {
    let mut held = Vec::new();
    for entry in entries.iter().filter(|entry| entry.op.asserts()) {
        let later = entries.iter().filter(|other| other.order > entry.order && other.key == entry.key);
        let later = later.filter(|other| other.value.is_none() || other.name() == entry.name());
        let ends = later.clone().map(|other| if other.op == Op::End { other.start } else { other.until });
        let stop = ends.filter(|end| *end >= entry.start).fold(entry.until, Time::min);
        if stop > entry.start && entry.start <= now && !later.clone().any(|other| other.op == Op::Retract) {
            held.push((entry, stop, (entry.speaks_for.clamp(entry.start, stop), entry.start, entry.order)));
        }
    }
    let rivals =
        |a: &Entry, b: &Entry| if a.name() == b.name() { a.key != b.key } else { a.key == b.key && !a.many && !b.many };
    held.iter()
        .filter(|(entry, stop, rank)| {
            now < *stop && !held.iter().any(|(other, _, higher)| higher > rank && rivals(entry, other))
        })
        .map(|(entry, ..)| (entry.key.as_str(), entry.value.as_ref().unwrap().object.text("")))
        .collect()
}

#[test]
fn beliefs_follow_the_rules_at_every_moment() {
    for seed in 0..300 {
        let entries = random_slot(&mut StdRng::seed_from_u64(seed), 25);
        let beliefs = Slot::default().outputs(&entries);
        for now in entries.iter().flat_map(|entry| [entry.start, entry.until]).filter(|time| *time < Time::MAX) {
            let current: Vec<_> =
                beliefs.iter().filter(|b| b.holds_at(now)).map(|b| (b.key.as_str(), b.value.text(""))).collect();
            let expected = believed_by_brute_force(&entries, now);
            assert_eq!(current.len(), expected.len(), "seed {seed} at {now}");
            assert_eq!(BTreeSet::from_iter(current), expected, "seed {seed} at {now}");
        }
        let touches = |a: &Belief, b: &Belief| (&a.key, &a.value, a.until) == (&b.key, &b.value, Some(b.from));
        assert!(
            !beliefs.iter().any(|a| beliefs.iter().any(|b| touches(a, b))),
            "seed {seed}: an interval is not maximal"
        );
    }
}

#[test]
fn every_checkpoint_gives_the_beliefs_that_the_whole_history_gives() {
    let mut checkpoints = 0;
    for seed in 0..200 {
        let entries = random_slot(&mut StdRng::seed_from_u64(seed), 200);
        let by_id = |beliefs: Vec<Belief>| beliefs.into_iter().map(|b| (b.id, b)).collect::<BTreeMap<_, _>>();
        let whole = by_id(Slot::default().outputs(&entries));
        let mut place = 0;
        for page in paginate(0, (Time::MIN, Slot::default()), entries.clone()) {
            if let Some((cut, state)) = &page.checkpoint {
                let mut expected = whole.clone();
                expected.retain(|_, belief| belief.until.is_none_or(|until| until >= *cut));
                assert_eq!(by_id(state.outputs(&entries[place..])), expected, "seed {seed}, page {}", page.number);
                checkpoints += usize::from(page.number > 0);
            }
            place += page.items.len();
        }
        assert_eq!(place, entries.len());
    }
    assert!(checkpoints > 400, "only {checkpoints} checkpoints were tried");
}
