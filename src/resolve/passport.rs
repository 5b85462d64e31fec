//! Writes a shortlist as a passport.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use super::Shortlist;
use super::shortlist::{Section, entities, is_core};
use crate::domain::passport::{Contradiction, Fact, NamedEntity, Observation, OpenLoop, Passport, Source, Ts};
use crate::domain::{Belief, Entity, JsonMap, Space, Stamp, Time};

const ENTITIES: usize = 30;
const SOURCES: usize = 10;

/// The passport at `now`, for which the shortlist must suffice. `updated` is the time of the latest record.
pub fn passport(shortlist: &Shortlist, space: &Space, ontology: &Stamp, updated: Time, now: Time) -> Passport {
    let subject = space.subject.as_deref().unwrap_or_default();
    let shown = |section| shortlist.shown(section, now);
    // A passport of the past shows no later time.
    let ts = |belief: &Belief| Ts(if belief.last_mention.time <= now { belief.last_mention.time } else { belief.from });
    let source = |belief: &Belief| belief.last_mention.record.clone();
    let facts = |section| {
        let fact = |belief: &Belief| Fact {
            key: qualified(belief),
            value: belief.value.to_json(subject),
            ts: ts(belief),
            confidence: belief.confidence,
            source: source(belief),
        };
        let mut facts: Vec<_> = shown(section).map(fact).collect();
        facts.sort_by(|a, b| a.key.cmp(&b.key));
        facts
    };
    let sentence = |belief: &Belief| {
        let plain = belief.about.is_none() && belief.key == belief.kind.name();
        let value = belief.value.text(subject);
        if plain { value.to_owned() } else { format!("{}: {value}", qualified(belief)) }
    };
    let open_loop = |belief| OpenLoop { item: sentence(belief), ts: ts(belief), source: source(belief) };
    let observation = |belief| Observation {
        text: sentence(belief),
        ts: ts(belief),
        source: source(belief),
        when: belief.day.clone(),
    };

    let mut contradictions: Vec<_> = shown(Section::Changes).filter_map(|old| contradiction(old, subject)).collect();
    contradictions.sort_by(|a, b| a.key.cmp(&b.key));
    let cited =
        || [Section::Facts, Section::Preferences, Section::OpenLoops, Section::Events].into_iter().flat_map(shown);
    let core = [Section::Facts, Section::Preferences].into_iter().flat_map(shown).filter(|belief| is_core(belief));
    let ours = json!({
        "workspace": space.workspace,
        "graph": space.graph,
        "as_of": Ts(now),
        "ontology": {"id": ontology.id, "version": ontology.version},
        "declared": core.map(|belief| &belief.key).collect::<BTreeSet<_>>(),
    });
    Passport {
        version: Passport::VERSION.into(),
        updated_at: Ts(updated.min(now)),
        user_key: space.subject.as_deref().map(String::from),
        facts: facts(Section::Facts),
        prefs: facts(Section::Preferences),
        entities: named_entities(cited(), shown(Section::Aliases)),
        open_loops: shown(Section::OpenLoops).map(open_loop).collect(),
        contradictions,
        episodes: Vec::new(),
        observations: shown(Section::Events).map(observation).collect(),
        sources: sources(cited().filter(|belief| belief.last_mention.time <= now)),
        meta: JsonMap::from_iter([("beliefd".to_owned(), ours)]),
    }
}

/// The format has no `about`, so a key of another entity carries its name.
fn qualified(belief: &Belief) -> String {
    belief.about.as_ref().map_or_else(|| belief.key.clone(), |about| format!("{}.{}", about.name, belief.key))
}

fn contradiction(old: &Belief, subject: &str) -> Option<Contradiction> {
    let new = old.replaced_by.as_ref()?;
    Some(Contradiction {
        key: qualified(old),
        old: old.value.to_json(subject),
        new: match new.key == old.key {
            true => new.value.to_json(subject),
            false => format!("{} {}", new.key, new.value.text(subject)).into(),
        },
        ts_old: Ts(old.from),
        ts_new: Ts(old.until?),
        source_old: old.last_mention.record.clone(),
        source_new: new.record.clone(),
    })
}

fn named_entities<'a>(
    cited: impl Iterator<Item = &'a Belief>,
    aliases: impl Iterator<Item = &'a Belief>,
) -> Vec<NamedEntity> {
    let mut listed = BTreeMap::new();
    let aliased = aliases.filter_map(|belief| Some((belief.about.as_ref()?, Some(belief.value.text("")))));
    for (entity, alias) in aliased.chain(cited.flat_map(entities).map(|entity| (entity, None))) {
        let named = || NamedEntity { name: entity.name.clone(), kind: entity_type(entity), aliases: Vec::new() };
        let key = (entity.name.to_lowercase(), &entity.label);
        if listed.len() < ENTITIES || listed.contains_key(&key) {
            listed.entry(key).or_insert_with(named).aliases.extend(alias.map(String::from));
        }
    }
    listed.into_values().collect()
}

/// SozoGraph refuses any type but its own nine.
fn entity_type(entity: &Entity) -> String {
    let label = entity.label.as_deref().unwrap_or_default().to_lowercase();
    match label.as_str() {
        "person" | "organization" | "project" | "product" | "place" | "tool" | "skill" | "concept" => label,
        "company" | "organisation" => "organization".into(),
        "city" | "country" | "location" => "place".into(),
        _ => "other".into(),
    }
}

fn sources<'a>(cited: impl Iterator<Item = &'a Belief>) -> Vec<Source> {
    let newest: BTreeSet<_> = cited.map(|belief| Reverse(&belief.last_mention)).collect();
    let mentions = newest.into_iter().take(SOURCES).rev();
    mentions
        .map(|Reverse(mention)| Source { id: mention.record.clone(), kind: mention.source, ts: Ts(mention.time) })
        .collect()
}
