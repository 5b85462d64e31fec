//! Some records of a space, what has become of what they assert, and the beliefs that a query may see of it.
//!
//! Beliefs are resolved over the whole space, so their spelling, dates and properties may come from any record.
//! Under a filter they only decide what still stands. The beliefs offered are made anew from the admitted records.

use std::sync::Arc;

use super::beliefs::{self, Held};
use super::terms::Analyzer;
use super::view::View;
use super::{Filter, HashMap, HashSet};
use crate::domain::{Belief, Kind, StoredRecord, Time};
use crate::pipeline::ledger::{Assertion, Ledger, Shard};
use crate::resolve::{Entry, Order, Slot, Timeline};
use crate::sinks::Result;

pub struct Evidence<'a> {
    view: &'a View,
    filter: &'a Filter,
    time: Time,
    /// By their numbers. The filter admits each.
    witnesses: HashMap<u32, Witness>,
    held: HashMap<Shard, Arc<[Held]>>,
    /// The events that are over and did happen.
    happened: HashSet<Order>,
    /// Under a filter, what is offered in place of `held`.
    own: Option<HashMap<Shard, Arc<[Held]>>>,
}

pub struct Witness {
    pub stored: Arc<StoredRecord>,
    pub assertions: Vec<Assertion>,
}

impl<'a> Evidence<'a> {
    pub async fn gather(
        ledger: &Ledger,
        view: &'a View,
        records: Vec<u32>,
        filter: &'a Filter,
        time: Time,
    ) -> Result<Self> {
        let (witnesses, held, happened) = Default::default();
        let mut evidence = Self { view, filter, time, witnesses, held, happened, own: None };
        evidence.hear(ledger, records).await?;
        if !filter.admits_all() {
            evidence.hear(ledger, evidence.behind_successors()).await?;
            evidence.own = Some(evidence.own_beliefs());
        }
        Ok(evidence)
    }

    async fn hear(&mut self, ledger: &Ledger, records: Vec<u32>) -> Result<()> {
        let (view, mut shards) = (self.view, Vec::new());
        for (number, stored) in view.records(ledger, records).await? {
            if self.filter.admits(&stored.record.content) {
                let assertions = view.header.assertions(&stored, &view.ontology);
                shards.extend(assertions.iter().map(|it| it.shard).filter(|shard| !self.held.contains_key(shard)));
                self.witnesses.insert(number, Witness { stored, assertions });
            }
        }
        self.held.extend(view.beliefs(ledger, shards, self.time).await?);
        let is_over = |said: &Entry| said.kind == Kind::Event && said.until <= self.time;
        let over = self.assertions().filter(|it| is_over(&it.said)).collect();
        self.happened = view.once_believed(ledger, over).await?;
        Ok(())
    }

    fn assertions(&self) -> impl Iterator<Item = &Assertion> {
        self.witnesses.values().flat_map(|witness| &witness.assertions)
    }

    /// The records that have not been heard and stand behind what replaced an assertion.
    fn behind_successors(&self) -> Vec<u32> {
        let superseded = self.assertions().filter(|it| !self.stands(it));
        let successors = superseded.filter_map(|it| beliefs::rival(it, &self.held[&it.shard], self.time));
        let successors: HashMap<_, _> = successors.map(|belief| (belief.id, belief)).collect();
        let ids = successors.into_values().flat_map(|belief| belief.records.iter());
        let records = ids.filter_map(|id| self.view.index.with_id(id).next());
        records.filter(|record| !self.witnesses.contains_key(record)).collect()
    }

    fn own_beliefs(&self) -> HashMap<Shard, Arc<[Held]>> {
        let (mut shards, mut analyzer) = (HashMap::<_, Vec<Entry>>::default(), Analyzer::default());
        for assertion in self.assertions().filter(|it| self.stands(it)) {
            shards.entry(assertion.shard).or_default().push(assertion.said.clone());
        }
        let resolved = |(shard, mut entries): (Shard, Vec<Entry>)| {
            entries.sort_by_key(|entry| entry.order);
            let beliefs = Slot::default().outputs(&entries).into_iter();
            (shard, beliefs.map(|belief| Held::new(belief, &mut analyzer)).collect())
        };
        shards.into_iter().map(resolved).collect()
    }

    pub fn witness(&self, record: u32) -> Option<&Witness> {
        self.witnesses.get(&record)
    }

    pub fn stands(&self, assertion: &Assertion) -> bool {
        self.happened.contains(&assertion.said.order)
            || beliefs::stands(assertion, &self.held[&assertion.shard], self.time)
    }

    /// What holds in place of an assertion that does not stand, if the query may see it.
    pub fn successor(&self, assertion: &Assertion) -> Option<&Belief> {
        beliefs::rival(assertion, self.own.as_ref().unwrap_or(&self.held).get(&assertion.shard)?, self.time)
    }

    /// The beliefs that may be offered as current.
    pub fn offered(&self) -> impl Iterator<Item = &Held> + Clone {
        let shards = self.own.as_ref().unwrap_or(&self.held).values();
        shards.flat_map(|held| held.iter()).filter(|held| held.is_shown_at(self.time))
    }
}
