//! Looks through a graph's spaces. The store keys them by hash, so each call covers a bounded stretch of them.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;

use super::{Core, RecordStatus, Result};
use crate::domain::{Digest, Graph, Space, Time};
use crate::pipeline::ledger::{Header, ReadingKind};
use crate::text;

const SPACES_PER_CALL: usize = 2000;

#[derive(Serialize, JsonSchema)]
pub struct Page<T> {
    pub items: Vec<T>,
    /// Send it as `after` to go on. Only null means the end: a page before it may be short or empty.
    #[schemars(with = "Option<String>")]
    pub next: Option<Digest>,
}

#[derive(Serialize, JsonSchema)]
pub struct SubjectSummary {
    pub subject: Arc<str>,
    pub records: i64,
    pub failed: i64,
    pub pending: i64,
    pub latest_record: Option<Time>,
}

impl SubjectSummary {
    fn of(header: Header) -> Option<Self> {
        Some(Self {
            records: header.record_count(),
            failed: count(&header, |kind| kind.failed),
            pending: count(&header, ReadingKind::is_pending),
            latest_record: header.latest_record,
            subject: header.space.subject?,
        })
    }
}

fn count(header: &Header, chosen: impl Fn(&ReadingKind) -> bool) -> i64 {
    header.readings.iter().filter(|(kind, _)| chosen(kind)).map(|(_, count)| count).sum()
}

impl Core {
    /// Subjects that start with `prefix` in any case. One that equals it leads the first page, beyond `limit`.
    pub async fn subjects(
        &self,
        graph: &Graph,
        prefix: &str,
        after: Option<Digest>,
        limit: usize,
    ) -> Result<Page<SubjectSummary>> {
        let exact = if after.is_none() { self.ledger.header(&graph.space(Some(prefix))).await? } else { None };
        let folded = text::fold(prefix);
        let matches = |subject: &str| subject != prefix && text::fold(subject).starts_with(&folded);
        let weight = |header: &Header| header.space.subject.as_deref().is_some_and(matches).into();
        let Page { mut items, next } = self.scan(graph, after, limit, weight).await?;
        items.sort_by(|a, b| a.space.cmp(&b.space));
        Ok(Page { items: exact.into_iter().chain(items).filter_map(SubjectSummary::of).collect(), next })
    }

    /// A space's latest failed records.
    pub async fn failed(&self, space: &Space, limit: usize) -> Result<Vec<RecordStatus>> {
        let (records, ontology) =
            (self.recall.failed(space, limit).await?, self.ledger.ontology(&space.graph()).await?);
        Ok(records.into_iter().map(|stored| RecordStatus::new(stored, &ontology)).collect())
    }

    /// The latest `limit` failed records of each space. A page ends with the space that brings it to `limit`.
    pub async fn failed_in(&self, graph: &Graph, after: Option<Digest>, limit: usize) -> Result<Page<RecordStatus>> {
        let weight = |header: &Header| count(header, |kind| kind.failed) as usize;
        let (Page { items: headers, next }, mut items) = (self.scan(graph, after, limit, weight).await?, Vec::new());
        for header in headers {
            items.extend(self.failed(&header.space, limit).await?);
        }
        Ok(Page { items, next })
    }

    /// The headers that weigh anything, until they weigh `limit` together.
    async fn scan(
        &self,
        graph: &Graph,
        after: Option<Digest>,
        limit: usize,
        weight: impl Fn(&Header) -> usize,
    ) -> Result<Page<Header>> {
        let (mut pages, mut items, mut looked_at, mut total) = (self.ledger.headers(graph), Vec::new(), 0, 0);
        after.into_iter().for_each(|space| pages.skip_past(space));
        while let Some(headers) = pages.next().await? {
            for header in headers {
                let (id, weight) = (header.space.id(), weight(&header));
                (looked_at, total) = (looked_at + 1, total + weight);
                items.extend((weight > 0).then_some(header));
                if total >= limit || looked_at == SPACES_PER_CALL {
                    return Ok(Page { items, next: Some(id) });
                }
            }
        }
        Ok(Page { items, next: None })
    }
}
