//! Histories that can be cut into pages, so that a new item needs only the newest page.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::Order;
use crate::domain::Time;

/// Items in a full page, unless its checkpoint is so large that longer pages are cheaper.
const PAGE_ITEMS: usize = 32;
/// Items that the newest page keeps when it is split, so that a slightly late item still finds its place there.
const TAIL_ITEMS: usize = 8;

/// The state of a history at a cut in time; the default is its beginning.
///
/// For a cut later than every item before it, and no later than the reach of any item after it,
/// `state.advance(before, cut).outputs(after)` gives those of `state.outputs(all)` that reach the cut.
pub trait Timeline: Clone + Default + Serialize + DeserializeOwned + Send + Sync {
    type Item: Clone + Serialize + DeserializeOwned + Send + Sync;
    type Output: Send;

    fn order(item: &Self::Item) -> Order;

    /// The earliest time at which the item can change anything.
    fn reach(item: &Self::Item) -> Time;

    fn outputs(&self, items: &[Self::Item]) -> Vec<Self::Output>;

    /// `None` where the history cannot be cut.
    fn advance(&self, items: &[Self::Item], cut: Time) -> Option<Self>;

    /// About how many items the state takes the room of.
    fn size(&self) -> usize;

    /// Whether the state takes far more room than its size says.
    fn is_bulky(&self) -> bool {
        false
    }
}

#[derive(Serialize, Deserialize)]
#[serde(bound = "")]
pub struct Page<T: Timeline> {
    /// How many pages come before it.
    pub number: u32,
    /// A cut just before this page, and the state there.
    pub checkpoint: Option<(Time, T)>,
    pub items: Vec<T::Item>,
}

impl<T: Timeline> Default for Page<T> {
    fn default() -> Self {
        Self { number: 0, checkpoint: Some((Time::MIN, T::default())), items: Vec::new() }
    }
}

/// Splits items, in order, into pages. The first page gets this number and checkpoint.
pub fn paginate<T: Timeline>(number: u32, checkpoint: (Time, T), mut items: Vec<T::Item>) -> Vec<Page<T>> {
    let mut reach_from = vec![Time::MAX; items.len() + 1];
    for (place, item) in items.iter().enumerate().rev() {
        reach_from[place] = reach_from[place + 1].min(T::reach(item));
    }
    let cut_at = |place: usize| {
        let cut = Time::from_micros(T::order(&items[place - 1]).time.micros().saturating_add(1));
        (cut <= reach_from[place]).then_some(cut)
    };

    let mut starts = vec![(0, Some(checkpoint))];
    // The latest page that has a checkpoint.
    let mut base = 0;
    while let (start, Some((_, state))) = &starts[base] {
        let length = PAGE_ITEMS.max(2 * state.size());
        let earliest = starts[starts.len() - 1].0 + length;
        let Some(latest) = items.len().checked_sub(TAIL_ITEMS).filter(|latest| *latest >= earliest) else { break };
        let clean = (earliest..=latest.min(earliest + length)).find_map(|place| Some((place, cut_at(place)?)));
        match clean.and_then(|(place, cut)| Some((place, (cut, state.advance(&items[*start..place], cut)?)))) {
            Some((place, checkpoint)) => {
                base = starts.len();
                starts.push((place, Some(checkpoint)));
            }
            // A clean cut may yet come.
            None if latest < earliest + length => break,
            None => starts.push((earliest, None)),
        }
    }
    let page = |(offset, (start, checkpoint)): (usize, (usize, _))| Page {
        number: number + offset as u32,
        checkpoint,
        items: items.split_off(start),
    };
    let mut pages: Vec<_> = starts.into_iter().enumerate().rev().map(page).collect();
    pages.reverse();
    pages
}
