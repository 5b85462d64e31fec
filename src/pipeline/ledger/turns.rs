//! Work that loads a whole space takes memory that nothing else bounds, so it takes turns.
//!
//! Large spaces have a queue of their own, and hold up no small one.

use std::future::poll_fn;
use std::pin::pin;

use tokio::sync::Semaphore;
use tokio::task::block_in_place;

use super::{Header, Ledger};
use crate::domain::Space;
use crate::sinks::{Result, StoreError};

/// In records or in claims.
const LARGE_SPACE: i64 = 20_000;
const SMALL_AT_ONCE: usize = 4;
/// Each that waits holds one of a server's places for requests.
const LARGE_QUEUE: usize = 32;

pub struct Turns {
    small: Semaphore,
    large: Semaphore,
    queue: Semaphore,
}

impl Default for Turns {
    fn default() -> Self {
        Self { small: Semaphore::new(SMALL_AT_ONCE), large: Semaphore::new(1), queue: Semaphore::new(LARGE_QUEUE) }
    }
}

impl Header {
    pub fn is_large(&self) -> bool {
        self.record_count().max(self.claims.accepted) > LARGE_SPACE
    }
}

impl Turns {
    /// `work` should give back only what it keeps of the space.
    pub async fn take<T>(&self, is_large: bool, work: impl Future<Output = Result<T>>) -> Result<T> {
        if !is_large {
            let _turn = self.small.acquire().await;
            return work.await;
        }
        let full = |_| StoreError::Contended("too many requests are waiting for large spaces; try again later".into());
        let _place = self.queue.try_acquire().map_err(full)?;
        let (_turn, mut work) = (self.large.acquire().await, pin!(work));
        // It computes for seconds between its waits, which must not stall the thread's other tasks.
        poll_fn(|context| block_in_place(|| work.as_mut().poll(context))).await
    }
}

impl Ledger {
    /// For work that may load this space whole. It must not take another turn inside.
    pub async fn in_turn<T>(&self, space: &Space, work: impl Future<Output = Result<T>>) -> Result<T> {
        self.turns.take(self.header(space).await?.is_some_and(|header| header.is_large()), Box::pin(work)).await
    }
}

#[cfg(test)]
mod tests {
    use std::future::pending;

    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn large_spaces_go_one_by_one_in_a_bounded_queue_and_hold_up_no_small_one() {
        let turns = Turns::default();
        let at_once = |is_large| turns.take(is_large, async { Ok(()) }).now_or_never();
        let stuck = || {
            let mut work = Box::pin(turns.take(true, pending::<Result<()>>()));
            assert!(work.as_mut().now_or_never().is_none());
            work
        };
        let mut queue = vec![stuck()];
        assert!(at_once(true).is_none());
        queue.resize_with(LARGE_QUEUE, stuck);
        assert!(matches!(at_once(true), Some(Err(StoreError::Contended(_)))));
        assert!(matches!(at_once(false), Some(Ok(()))));
        queue.clear();
        assert!(matches!(at_once(true), Some(Ok(()))));
    }
}
