//! The most that one run may spend.
//!
//! Each call holds its worst case, which is what keeps the limit. Before that, each piece of work is promised
//! enough for all its calls, so that none is left half paid for.

use tokio::sync::{Mutex, watch};

/// Why a call was not made. It is no fault of the request.
pub const OVER_CAP: &str = "the call would pass --max-tokens";

pub struct Cap {
    limit: u64,
    state: watch::Sender<State>,
    calls: Mutex<()>,
    promises: Mutex<()>,
}

#[derive(Clone, Copy, Default)]
struct State {
    spent: u64,
    held: u64,
    promised: u64,
    reached: bool,
}

pub struct Promise<'a>(&'a Cap, u64);

impl Cap {
    pub(super) fn new(limit: u64) -> Self {
        Self { limit, state: Default::default(), calls: Mutex::default(), promises: Mutex::default() }
    }

    /// Says that what is left is too little to go on with.
    pub fn reach(&self) {
        self.state.send_modify(|state| state.reached = true);
    }

    pub async fn reached(&self) {
        self.when(|state| state.reached).await;
    }

    /// Promises what the most of `items` that fit will `cost`, and says how many that is. It waits for earlier
    /// promises rather than take fewer items, since every further call pays for the prompt again.
    pub async fn promise(&self, items: usize, cost: impl Fn(usize) -> u64) -> Option<(usize, Promise<'_>)> {
        let (_first_in_line, whole) = (self.promises.lock().await, cost(items));
        let state = self.when(|state| state.promised == 0 || whole <= self.left(state, state.promised)).await;
        let left = self.left(&state, state.promised);
        let (count, tokens) = if whole <= left {
            (items, whole)
        } else {
            let counts: Vec<_> = (1..items).collect();
            let count = *counts[..counts.partition_point(|count| cost(*count) <= left)].last()?;
            (count, cost(count))
        };
        self.state.send_modify(|state| state.promised += tokens);
        Some((count, Promise(self, tokens)))
    }

    pub(super) async fn hold(&self, tokens: u64) -> bool {
        let _first_in_line = self.calls.lock().await;
        let fits = |state: &State| tokens <= self.left(state, state.held);
        let fits = fits(&self.when(|state| state.held == 0 || fits(state)).await);
        self.state.send_modify(|state| state.held += if fits { tokens } else { 0 });
        fits
    }

    pub(super) fn release(&self, held: u64, used: u64) {
        self.state
            .send_modify(|state| (state.held, state.spent) = (state.held - held, state.spent.saturating_add(used)));
    }

    fn left(&self, state: &State, taken: u64) -> u64 {
        self.limit.saturating_sub(state.spent).saturating_sub(taken)
    }

    async fn when(&self, condition: impl Fn(&State) -> bool) -> State {
        // The sender is ours, so the channel cannot close.
        self.state.subscribe().wait_for(condition).await.map_or_else(|_| *self.state.borrow(), |state| *state)
    }
}

impl Drop for Promise<'_> {
    fn drop(&mut self) {
        self.0.state.send_modify(|state| state.promised -= self.1);
    }
}
