//! Finds beliefs by a name, through the one index on `uid`.

use neo4rs::BoltType;
use serde_bytes::ByteBuf;

use super::bolt::{Bolt, datetime, row, unwind};
use super::labels::{Labels, relationship_type};
use crate::domain::{Belief, Digest, Time};
use crate::sinks::touching::name_key;
use crate::sinks::{End, Filter, Probe, Result, codec};

/// Of one probe.
const MOST_NODES: usize = 100;

/// The `uid` of an entity or a fact: its space, then its name or value, then 64 bits that tell it from others.
pub fn named_uid(space: Digest, name: Option<&str>, identity: Digest) -> String {
    let (mut bytes, mut digits) = ([0; 26], vec![0; 52]);
    bytes[..12].copy_from_slice(space.bytes());
    bytes[12..18].copy_from_slice(&name_key(name));
    bytes[18..].copy_from_slice(&identity.bytes()[..8]);
    // Twice as many digits as bytes always fit, and are ASCII.
    _ = hex::encode_to_slice(bytes, &mut digits);
    String::from_utf8(digits).unwrap_or_default()
}

pub async fn read(bolt: &mut Bolt, labels: &Labels, probes: &[Probe], filter: Filter<'_>) -> Result<Vec<Vec<Belief>>> {
    let Labels { entity, fact, .. } = labels;
    let named = |label: &str, end: End| {
        let about = end == End::About;
        format!(
            "WITH row WITH row WHERE row[2] = {about} MATCH (n:{label}) USING INDEX n:{label}(uid) WHERE n.uid STARTS WITH row[1]"
        )
    };
    // A common first word starts many names, which may all have no belief at this end.
    let entities = |end: End| format!("{} WITH n LIMIT {MOST_NODES}", named(entity, end));
    // A node keeps its relationships by type, so naming one passes over all the others of a hub.
    let of_type = filter.key.map(|key| format!(":{}", relationship_type(key))).unwrap_or_default();
    let or_a_fact = if filter.key.is_some() { "|HAS_FACT" } else { "" };
    let either = "WITH CASE type(r) WHEN 'HAS_FACT' THEN m ELSE r END AS held";
    let ways = [
        format!("{} MATCH (n)-[r{of_type}{or_a_fact}]->(m) {either}", entities(End::About)),
        format!("{} MATCH (n)<-[held{of_type}]-()", entities(End::Value)),
        format!("{} WITH n AS held", named(fact, End::Value)),
    ];
    let wanted = "WHERE held._state IS NOT NULL AND ($key IS NULL OR held.key = $key)
                  AND ($last IS NULL OR held.valid_from <= $last)
                  AND ($first IS NULL OR held.valid_to IS NULL OR held.valid_to > $first)
                  RETURN held._state AS state LIMIT $limit";
    let ways = ways.map(|way| format!("{way} {wanted}")).join(" UNION ALL ");
    let rows = probes.iter().zip(0_i64..).map(|(probe, place)| {
        row![place, format!("{}{}", probe.space, hex::encode(probe.prefix())), probe.end == End::About]
    });
    let bound = |time: Time| BoltType::from((time != Time::MIN && time != Time::MAX).then(|| datetime(time)));
    let query = unwind(rows, &format!("CALL {{ {ways} }} RETURN [row[0], state] AS found"))
        .param("key", filter.key)
        .param("first", bound(filter.during.0))
        .param("last", bound(filter.during.1))
        .param("limit", filter.limit as i64);
    let mut found = vec![Vec::new(); probes.len()];
    for (place, state) in bolt.fetch::<(usize, ByteBuf)>(query).await? {
        if let Some(beliefs) = found.get_mut(place).filter(|beliefs| beliefs.len() < filter.limit) {
            beliefs.push(codec::decode(&state)?);
        }
    }
    Ok(found)
}
