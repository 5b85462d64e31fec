//! Memory as an agent reads it.
//!
//! Each space that is read gets an index in memory, which follows the store. Records are ranked in the index.
//! Beliefs are then read from the few slots that the best records and claims touch.

mod beliefs;
mod briefing;
mod cache;
mod cues;
mod dates;
mod evidence;
mod fusion;
mod index;
mod kindred;
mod meaning;
mod memory;
mod postings;
mod question;
mod rank;
mod search;
mod sieve;
mod terms;
mod view;

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;

pub use briefing::{DEFAULT_BUDGET, SMALLEST_BUDGET, bare_briefing, briefing};
pub use kindred::is_kind_of;
pub use memory::{Filter, MOST_MEMORIES, Memory, MemoryKind, Query, Source};

use self::cache::{Cache, Viewed};
use self::index::Index;
use self::meaning::Meaning;
use crate::config::RecallSettings;
use crate::domain::passport::Passport;
use foldhash::{HashMap, HashSet};

use crate::domain::{Belief, Space, StoredRecord, Time};
use crate::llm::Embedder;
use crate::pipeline::ledger::Ledger;
use crate::sinks::Result;

/// A briefing looks for one memory for each so many characters of its budget.
const CHARACTERS_PER_MEMORY: usize = 400;
const FEWEST_MEMORIES: usize = 5;

/// Every read sees all that any process had committed when it began.
pub struct Recall {
    ledger: Arc<Ledger>,
    cache: Arc<Cache>,
    meaning: Option<Arc<Meaning>>,
    /// How long a search waits for the embeddings of new records.
    patience: Duration,
}

impl Recall {
    /// It must be called inside a runtime.
    pub fn new(ledger: Arc<Ledger>, settings: &RecallSettings) -> Self {
        let cache = Cache::new(ledger.clone(), (settings.cache_megabytes.get() as usize) << 20);
        Self { ledger, cache, meaning: None, patience: Duration::ZERO }
    }

    pub fn with_embedder(self, embedder: Embedder, patience: Duration) -> Self {
        Self { meaning: Some(Meaning::new(embedder, self.ledger.clone())), patience, ..self }
    }

    /// For a process that ends after one search, and so cannot finish a space's embeddings afterwards.
    pub fn patient(self) -> Self {
        Self { patience: Duration::MAX, ..self }
    }

    pub fn ledger(&self) -> &Arc<Ledger> {
        &self.ledger
    }

    /// The best memories first.
    pub async fn search(&self, query: &Query) -> Result<Vec<Memory>> {
        Ok(self.searched(query).await?.0)
    }

    async fn searched(&self, query: &Query) -> Result<(Vec<Memory>, Vec<Viewed>)> {
        let meant = match &self.meaning {
            Some(meaning) => meaning.of(&query.text).await.map(|vector| (meaning, vector)),
            None => None,
        };
        let views = self.cache.views(&query.spaces()).await?;
        if let Some((meaning, _)) = meant {
            let completed = join_all(views.iter().map(|view| meaning.complete(view)));
            if tokio::time::timeout(self.patience, completed).await.is_err() {
                tracing::debug!("some records are searched without their embeddings");
            }
        }
        let memories = search::search(&self.ledger, &views, query, meant.as_ref().map(|(_, vector)| vector)).await?;
        Ok((memories, views))
    }

    /// With a query, the memories that are relevant to it come first and get most of the budget.
    pub async fn briefing(
        &self,
        space: &Space,
        query: Option<&str>,
        budget: usize,
        as_of: Option<Time>,
    ) -> Result<String> {
        let limit = (budget / CHARACTERS_PER_MEMORY).max(FEWEST_MEMORIES);
        let query = Query { as_of, limit, ..Query::new(space.clone(), query.unwrap_or_default()) };
        let (relevant, passport) = self.with_passport(&query).await?;
        Ok(briefing::focused(&passport, &relevant, budget))
    }

    /// What a search finds, and the passport of the whole space, whatever the query's filter.
    pub async fn with_passport(&self, query: &Query) -> Result<(Vec<Memory>, Passport)> {
        let (space, now) = (&query.space, query.as_of.unwrap_or_else(Time::now));
        let (relevant, views) =
            if query.text.trim().is_empty() { Default::default() } else { self.searched(query).await? };
        // The views are let go first: while one is held, it cannot catch up, and its next readers wait.
        let own = views.into_iter().find(|view| view.space() == space);
        let at_hand = own.and_then(|view| view.header.passport(&view.ontology, now));
        let passport = if at_hand.is_some() { at_hand } else { self.ledger.passport(space, now, None).await? };
        Ok((relevant, passport.unwrap_or_else(|| empty_passport(space))))
    }

    /// The records of a space that have this id, the latest first.
    pub async fn records(&self, space: &Space, id: &str) -> Result<Vec<Arc<StoredRecord>>> {
        let mut records = self.chosen(space, |index| index.with_id(id).collect()).await?;
        records.retain(|stored| stored.record.id == id);
        Ok(records)
    }

    /// Keeps the beliefs that have an admitted record behind them, and cites no other record.
    pub async fn sift(&self, space: &Space, filter: &Filter, beliefs: &mut Vec<Belief>) -> Result<()> {
        let ids: HashSet<_> = beliefs.iter().flat_map(|belief| belief.records.iter()).collect();
        let sieve = sieve::Sieve::new(filter, None);
        let choose = |index: &Index| {
            ids.iter().filter_map(|id| index.with_id(id).find(|record| sieve.admits(index, *record))).collect()
        };
        let records = self.chosen(space, choose).await?;
        let admitted = records.iter().filter(|stored| filter.admits(&stored.record.content));
        let admitted: HashSet<_> = admitted.map(|stored| stored.record.id.as_str()).collect();
        beliefs.retain_mut(|belief| {
            // They may be those of any of its records.
            belief.properties.take_if(|_| belief.records.iter().any(|id| !admitted.contains(id)));
            belief.records = belief.records.iter().filter(|id| admitted.contains(id)).collect();
            !belief.records.is_empty()
        });
        Ok(())
    }

    /// The latest of a space's records whose reading failed, the latest first.
    pub async fn failed(&self, space: &Space, limit: usize) -> Result<Vec<Arc<StoredRecord>>> {
        self.chosen(space, |index| index.failed().take(limit).collect()).await
    }

    /// Frees the space's index now. After an erasure, the next read of the space would do so.
    pub fn release(&self, space: &Space) {
        self.cache.release(space);
    }

    /// Frees the indexes of the spaces that another process has erased from. It also runs by itself, twice a minute.
    pub async fn sweep(&self) -> Result<()> {
        self.cache.sweep().await
    }

    /// About how much memory the indexes take.
    pub fn cached_bytes(&self) -> usize {
        self.cache.bytes()
    }

    async fn chosen(&self, space: &Space, choose: impl Fn(&Index) -> Vec<u32>) -> Result<Vec<Arc<StoredRecord>>> {
        let Some(view) = self.cache.views(std::slice::from_ref(space)).await?.pop() else { return Ok(Vec::new()) };
        let mut records: Vec<_> = view.records(&self.ledger, choose(&view.index)).await?.into_values().collect();
        records.sort_by_key(|stored| std::cmp::Reverse((stored.record.time.time, stored.record.seq)));
        Ok(records)
    }
}

/// For a subject of whom nothing is stored.
pub fn empty_passport(space: &Space) -> Passport {
    let user_key = space.subject.as_deref().map(String::from);
    Passport { version: Passport::VERSION.into(), user_key, ..Passport::default() }
}
