//! The Cypher that reads and locks.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use async_trait::async_trait;
use neo4rs::Query;
use serde_bytes::ByteBuf;

use super::bolt::{Bolt, uid, unwind};
use super::{Labels, beliefs, touching, writes};
use crate::domain::{Belief, Digest, Moment, Space, StoredRecord};
use crate::sinks::codec::{self, Columns};
use crate::sinks::{Cell, Filter, Probe, RecordKey, Records, Result, Seen, Transaction, Writes};

pub struct Open {
    bolt: Bolt,
    labels: Arc<Labels>,
    locked: HashSet<String>,
}

impl Open {
    pub fn new(bolt: Bolt, labels: Arc<Labels>) -> Self {
        Self { bolt, labels, locked: HashSet::new() }
    }

    async fn fetch_cells(&mut self, query: Query) -> Result<Vec<Cell>> {
        Ok(with_data(self.bolt.fetch(query).await?))
    }
}

#[async_trait]
impl Transaction for Open {
    async fn lock(&mut self, keys: &[String]) -> Result<Vec<Cell>> {
        self.locked.extend(keys.iter().cloned());
        // Setting a property takes the node's lock, and what is read after that is current.
        let cypher =
            format!("MERGE (c:{} {{uid: row}}) SET c.lockable = true RETURN [row, c.data] AS found", self.labels.cell);
        self.fetch_cells(unwind(keys.iter().map(String::as_str), &cypher)).await
    }

    async fn cells(&mut self, keys: &[String]) -> Result<Vec<Cell>> {
        self.fetch_cells(cells_query(&self.labels, keys)).await
    }

    async fn cells_under(&mut self, prefix: &str, after: &str, limit: usize) -> Result<Vec<Cell>> {
        let range = seek("c", &self.labels.cell, ">= $first AND c.uid < $end AND c.data IS NOT NULL");
        let query = Query::new(format!("{range} WITH c ORDER BY c.uid LIMIT $limit RETURN [c.uid, c.data] AS found"));
        // Keys are ASCII: a space sorts before every character that they use, and `~` after.
        let first = format!("{after} ").max(prefix.to_owned());
        self.fetch_cells(query.param("first", first).param("end", format!("{prefix}~")).param("limit", limit as i64))
            .await
    }

    async fn seen(&mut self, records: &[(RecordKey, Moment)]) -> Result<HashMap<RecordKey, Seen>> {
        let by_uid: HashMap<_, _> = records.iter().map(|(key, _)| (uid(key.space, key.uid), *key)).collect();
        let cypher = format!(
            "{} RETURN collect([row, r.outcome <> 'stored']) AS found",
            seek("r", &self.labels.record, "= row")
        );
        let found: Vec<Vec<(String, bool)>> =
            self.bolt.fetch(unwind(by_uid.keys().map(String::as_str), &cypher)).await?;
        let seen = |(uid, failed)| Some((*by_uid.get(&uid)?, if failed { Seen::Failed } else { Seen::Stored }));
        Ok(found.into_iter().flatten().filter_map(seen).collect())
    }

    async fn records(&mut self, space: &Space, which: Records<'_>) -> Result<Vec<StoredRecord>> {
        const COLUMNS: &str = "RETURN [right(r.uid, 24), r.id, r.text, r._ontology_id, r._ontology_version,
                                       r._ontology_context_hash, r.detail] AS found";
        let (id, label) = (space.id(), &self.labels.record);
        let query = match which {
            Records::These(records) => unwind(
                records.iter().map(|record| uid(id, record.uid)),
                &format!("{} {COLUMNS}", seek("r", label, "= row")),
            ),
            Records::Page { after, limit } => {
                let range = seek("r", label, "> $after AND r.uid < $end");
                Query::new(format!("{range} WITH r ORDER BY r.uid LIMIT $limit {COLUMNS}"))
                    .param("after", after.map_or_else(|| id.to_string(), |after| uid(id, after.uid)))
                    .param("end", format!("{id}~"))
                    .param("limit", limit as i64)
            }
        };
        let record = |[uid, id, text, ontology, version, context_hash, detail]: [String; 7]| {
            Columns { uid, id, text, ontology: [ontology, version, context_hash], detail }.into_record(space)
        };
        self.bolt.fetch(query).await?.into_iter().map(record).collect()
    }

    async fn beliefs(&mut self, spaces: &[Digest]) -> Result<Vec<(Digest, Belief)>> {
        let Labels { entity, fact, .. } = &*self.labels;
        let cypher = format!(
            "{} MATCH (a)-[r]->(b) WHERE r._belief IS NOT NULL AND (b:{entity} OR b:{fact})
             RETURN [row, coalesce(r._state, b._state)] AS found",
            seek("a", entity, "STARTS WITH row")
        );
        let found: Vec<(String, ByteBuf)> =
            self.bolt.fetch(unwind(spaces.iter().map(Digest::to_string), &cypher)).await?;
        found
            .into_iter()
            .map(|(space, state)| Ok((space.parse().map_err(codec::damaged)?, codec::decode(&state)?)))
            .collect()
    }

    async fn touching(&mut self, probes: &[Probe], filter: Filter<'_>) -> Result<Vec<Vec<Belief>>> {
        touching::read(&mut self.bolt, &self.labels, probes, filter).await
    }

    async fn passport(&mut self, space: Digest) -> Result<Option<String>> {
        let cypher = format!("{} RETURN p.json AS found", seek("p", &self.labels.passport, "= row"));
        Ok(self.bolt.fetch(unwind([space.to_string()], &cypher)).await?.pop())
    }

    async fn commit(self: Box<Self>, writes: Writes) -> Result<()> {
        let Self { mut bolt, labels, locked } = *self;
        // These three are the same in every commit. With the beliefs' too, each mixture would have to be planned.
        let statements = vec![
            writes::cells(&mut bolt, &labels, writes.cells, &locked).await?,
            writes::records(&mut bolt, &labels, &writes.spaces).await?,
            writes::passports(&mut bolt, &labels, &writes.spaces).await?,
        ];
        bolt.for_all(statements).await?;
        beliefs::write(&mut bolt, &labels, &writes.spaces).await?;
        bolt.commit().await
    }
}

pub fn cells_query(labels: &Labels, keys: &[String]) -> Query {
    let cypher = format!("{} RETURN [row, c.data] AS found", seek("c", &labels.cell, "= row"));
    unwind(keys.iter().map(String::as_str), &cypher)
}

/// A cell that has only been locked has no data.
pub fn with_data(cells: Vec<(String, Option<ByteBuf>)>) -> Vec<Cell> {
    cells.into_iter().filter_map(|(key, data)| Some((key, data?.into_vec()))).collect()
}

/// Finds nodes by `uid`.
pub fn seek(variable: &str, label: &str, condition: &str) -> String {
    format!("MATCH ({variable}:{label}) WHERE {variable}.uid {condition}")
}
