//! A timeline kept as pages in cells. An edit reads back only as far as it reaches.
//!
//! The newest page is rewritten by every edit. If its checkpoint is bulky, that stands alone on the page before it.

use std::collections::HashSet;

use futures_util::future::try_join_all;

use super::cells::Cells;
use super::keys;
use crate::domain::Time;
use crate::resolve::{Page, Timeline, paginate};
use crate::sinks::{Result, StoreError};

pub struct Edit<Item> {
    pub removed: Vec<Item>,
    pub added: Vec<Item>,
}

impl<Item> Default for Edit<Item> {
    fn default() -> Self {
        Self { removed: Vec::new(), added: Vec::new() }
    }
}

/// The newest pages of a chain, joined.
pub struct Chain<T: Timeline> {
    key: String,
    /// The numbers of the first and the last page that were read.
    pages: (u32, u32),
    checkpoint: (Time, T),
    /// Whether the checkpoint is all that its page holds.
    stands_alone: bool,
    pub items: Vec<T::Item>,
}

impl<T: Timeline> Chain<T> {
    /// A chain that the store does not have.
    pub fn empty(key: String) -> Self {
        Self { key, pages: (0, 0), checkpoint: (Time::MIN, T::default()), stands_alone: false, items: Vec::new() }
    }

    pub async fn whole(cells: &Cells, key: String) -> Result<Self> {
        Self::back_to(cells, key, Time::MIN).await
    }

    pub async fn for_edit(cells: &Cells, key: String, edit: &Edit<T::Item>) -> Result<Self> {
        let reach = edit.removed.iter().chain(&edit.added).map(T::reach).min();
        Self::back_to(cells, key, reach.unwrap_or(Time::MAX)).await
    }

    async fn back_to(cells: &Cells, key: String, reach: Time) -> Result<Self> {
        let head = cells.get(&key).await?.unwrap_or_default();
        Self::back_from(cells, key, head, reach).await
    }

    /// The outputs that reach `time`, right as far as that time. The pages that cannot affect it are not read.
    pub async fn outputs_at(cells: &Cells, key: String, time: Time) -> Result<Vec<T::Output>> {
        let cut = |page: &Page<T>| page.checkpoint.as_ref().map(|(cut, _)| *cut);
        let mut last: Page<T> = cells.get(&key).await?.unwrap_or_default();
        let (number, latest_cut) = match last.number.checked_sub(1).filter(|_| last.checkpoint.is_none()) {
            Some(before) => (before, cut(&Self::page(cells, &key, before).await?)),
            None => (last.number, cut(&last)),
        };
        if latest_cut > Some(time) {
            // Nothing after a cut reaches back before it, so any cut later than the time will do.
            let (mut low, mut high) = (1, number);
            while low < high {
                let middle = low.midpoint(high);
                if cut(&Self::page(cells, &key, middle).await?) > Some(time) { high = middle } else { low = middle + 1 }
            }
            last = Self::page(cells, &key, high.saturating_sub(1)).await?;
        }
        Ok(Self::back_from(cells, key, last, time).await?.outputs())
    }

    async fn page(cells: &Cells, key: &str, number: u32) -> Result<Page<T>> {
        cells.get(&keys::page(key, number)).await?.ok_or_else(missing)
    }

    async fn back_from(cells: &Cells, key: String, mut page: Page<T>, reach: Time) -> Result<Self> {
        let (last, mut newer, mut fetched) = (page.number, Vec::new(), Vec::new());
        loop {
            let stands_alone = page.number < last && page.items.is_empty();
            newer.push(page.items);
            if let Some(checkpoint) = page.checkpoint.filter(|(cut, _)| *cut <= reach) {
                let mut items: Vec<_> = newer.into_iter().rev().flatten().collect();
                // A reader holds no lock, so a commit may have moved items of the newest page to the one before.
                items.sort_by_key(T::order);
                items.dedup_by_key(|item| T::order(item));
                return Ok(Self { key, pages: (page.number, last), checkpoint, stands_alone, items });
            }
            if fetched.is_empty() {
                // As many again as so far, so that a long way back takes few queries.
                let numbers = page.number.saturating_sub(newer.len() as u32)..page.number;
                let keys: Vec<_> = numbers.map(|number| keys::page(&key, number)).collect();
                fetched = try_join_all(keys.iter().map(|key| cells.get(key))).await?;
            }
            page = fetched.pop().flatten().ok_or_else(missing)?;
        }
    }

    /// The outputs that reach the first page read. Those before it cannot be changed by the edit.
    pub fn outputs(&self) -> Vec<T::Output> {
        self.checkpoint.1.outputs(&self.items)
    }

    pub fn apply(&mut self, edit: Edit<T::Item>) {
        if !edit.removed.is_empty() {
            let removed: HashSet<_> = edit.removed.iter().map(T::order).collect();
            self.items.retain(|item| !removed.contains(&T::order(item)));
        }
        self.items.extend(edit.added);
        self.items.sort_by_key(T::order);
    }

    pub fn save(self, cells: &Cells) -> Result<()> {
        let (first, last) = self.pages;
        if first == 0 && self.items.is_empty() {
            (first..last).for_each(|number| cells.delete(keys::page(&self.key, number)));
            cells.delete(self.key);
            return Ok(());
        }
        let mut pages = paginate(first, self.checkpoint, self.items);
        let Some(mut head) = pages.pop() else { return Ok(()) };
        if let Some(bulky) = head.checkpoint.take_if(|(_, state)| state.is_bulky()) {
            pages.push(Page { number: head.number, checkpoint: Some(bulky), items: Vec::new() });
            head.number += 1;
        }
        (head.number..last).for_each(|number| cells.delete(keys::page(&self.key, number)));
        let is_unchanged = |page: &&Page<T>| self.stands_alone && page.number == first && page.items.is_empty();
        let mut changed = pages.iter().filter(|page| !is_unchanged(page));
        changed.try_for_each(|page| cells.put(keys::page(&self.key, page.number), page))?;
        cells.put(self.key, &head)
    }
}

fn missing() -> StoreError {
    StoreError::Refused("a page of an index is missing; run `beliefd rebuild`".into())
}
