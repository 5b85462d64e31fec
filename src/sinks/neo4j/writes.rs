//! The Cypher that writes cells, records and passports. Each function deletes at once, and returns what is left to run.

use std::collections::{HashMap, HashSet};

use neo4rs::BoltType;

use super::Labels;
use super::bolt::{Bolt, Statement, bytes, datetime, list, row, uid};
use super::transaction::seek;
use crate::domain::{Space, Stamp, StoredRecord};
use crate::sinks::{Result, SpaceWrites, codec};

/// The properties that a node or relationship takes from `place`, a list made by [`place`].
pub const SPACE: &str = "workspace: place[0], graph: place[1], subject: place[2]";
pub const STAMP: &str = "_ontology_id: place[3], _ontology_version: place[4], _ontology_context_hash: place[5]";

pub fn place(space: &Space, stamp: &Stamp) -> BoltType {
    row![&*space.workspace, &*space.graph, space.subject.as_deref(), &*stamp.id, &*stamp.version, &*stamp.context_hash]
}

pub async fn cells(
    bolt: &mut Bolt,
    labels: &Labels,
    cells: Vec<(String, Option<Vec<u8>>)>,
    locked: &HashSet<String>,
) -> Result<Statement> {
    // Someone may be waiting for a locked cell's node, so it is emptied and stays.
    let (kept, gone): (Vec<_>, Vec<_>) =
        cells.into_iter().partition(|(key, data)| data.is_some() || locked.contains(key));
    let kept = kept.into_iter().map(|(key, data)| row![key, data.map(bytes)]).collect();
    delete(bolt, &labels.cell, gone.into_iter().map(|(key, _)| key.into()).collect()).await?;
    Ok((kept, format!("MERGE (c:{} {{uid: row[0]}}) SET c.data = row[1]", labels.cell)))
}

pub async fn records(bolt: &mut Bolt, labels: &Labels, spaces: &[SpaceWrites]) -> Result<Statement> {
    let removed =
        spaces.iter().flat_map(|space| space.removed_records.iter().map(|gone| uid(space.id, gone.record.uid).into()));
    delete(bolt, &labels.record, removed.collect()).await?;

    let mut rows = Vec::new();
    for space in spaces {
        for alike in space.added_records.chunk_by(|a, b| a.reading.ontology == b.reading.ontology) {
            let records: Result<Vec<_>> = alike.iter().map(|stored| record(space, stored)).collect();
            rows.push(row![place(&space.space, &alike[0].reading.ontology), list(records?)]);
        }
    }
    let cypher = format!(
        "WITH row[0] AS place, row[1] AS records UNWIND records AS r
         CREATE (:{}:{} {{uid: r[0], id: r[1], time: r[2], outcome: r[3], text: r[4], detail: r[5], {SPACE}, {STAMP}}})",
        labels.record,
        labels.plain("Record")
    );
    Ok((rows, cypher))
}

fn record(space: &SpaceWrites, stored: &StoredRecord) -> Result<BoltType> {
    let (record, outcome) = (&stored.record, stored.reading.outcome().name());
    let (time, text) = (datetime(record.time.time), record.content.text.as_str());
    Ok(row![uid(space.id, record.uid), record.id.as_str(), time, outcome, text, codec::detail(stored)?])
}

pub async fn passports(bolt: &mut Bolt, labels: &Labels, spaces: &[SpaceWrites]) -> Result<Statement> {
    let (mut kept, mut gone, mut described) = (Vec::new(), Vec::new(), std::collections::BTreeMap::new());
    for SpaceWrites { id, space, ontology, passport, .. } in spaces {
        let Some(json) = passport else {
            gone.push(id.to_string().into());
            continue;
        };
        let describe = || HashMap::from(ontology.descriptor(&space.workspace).stamps()).into();
        let stamps: &BoltType = described.entry(ontology.stamp()).or_insert_with(describe);
        kept.push(row![id.to_string(), place(space, ontology.stamp()), json.as_str(), stamps.clone()]);
    }
    let cypher = format!(
        "WITH row, row[1] AS place MERGE (p:{} {{uid: row[0]}}) ON CREATE SET p:{}, p += {{{SPACE}}}
         SET p.json = row[2], p += row[3]",
        labels.passport,
        labels.plain("Passport")
    );
    delete(bolt, &labels.passport, gone).await.map(|()| (kept, cypher))
}

pub async fn delete(bolt: &mut Bolt, label: &str, uids: Vec<BoltType>) -> Result<()> {
    bolt.for_each(uids, &format!("{} DETACH DELETE n", seek("n", label, "= row"))).await
}
