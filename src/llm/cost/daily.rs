//! This process's share of a budget for each UTC day. It is leased in blocks, so most calls need no transaction.

use std::sync::{Arc, Weak};
use std::time::Duration;

use async_trait::async_trait;
use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::timeout;

use crate::domain::Time;
use crate::metrics::{Component, Health};

const BLOCKS_PER_BUDGET: u64 = 50;
const LARGEST_BLOCK: u64 = 200_000;
/// How often a process that waits looks for a new day, or for tokens that another gave back.
const RETRY: Duration = Duration::from_secs(2);
const IDLE: Duration = Duration::from_secs(10);
const LONGEST_RETURN: Duration = Duration::from_secs(3);

/// Where the processes that share a budget count what they have taken of it.
#[async_trait]
pub trait Lender: Send + Sync {
    /// As much as the day has left, up to `most`; nothing if that is less than `least`.
    async fn lend(&self, day: i64, least: u64, most: u64) -> u64;

    async fn take_back(&self, day: i64, tokens: u64);
}

pub struct Daily {
    budget: u64,
    lender: Box<dyn Lender>,
    health: Arc<Health>,
    today: fn() -> i64,
    turnstile: tokio::sync::Mutex<()>,
    released: Notify,
    lease: Mutex<Lease>,
}

#[derive(Default)]
struct Lease {
    day: i64,
    /// Leased and not yet paid out.
    tokens: u64,
    /// The part of `tokens` that calls in flight may use.
    held: u64,
    /// Paid out beyond the lease, by a provider that kept to no limit. The next lease covers it.
    owed: u64,
    recently_used: bool,
}

pub fn today() -> i64 {
    Time::now().timestamp().as_second().div_euclid(24 * 60 * 60)
}

impl Daily {
    pub fn start(budget: u64, lender: Box<dyn Lender>, health: Arc<Health>, today: fn() -> i64) -> Arc<Self> {
        let (turnstile, released, lease) = Default::default();
        let daily = Arc::new(Self { budget, lender, health, today, turnstile, released, lease });
        tokio::spawn(give_back_when_idle(Arc::downgrade(&daily)));
        daily
    }

    /// Waits until the budget has these tokens, and returns the day that they are of.
    pub async fn hold(&self, tokens: u64) -> i64 {
        let _first_in_line = self.turnstile.lock().await;
        loop {
            let day = (self.today)();
            let Some(missing) = self.try_hold(day, tokens) else {
                self.health.working(Component::Budget);
                return day;
            };
            let block = (self.budget / BLOCKS_PER_BUDGET).min(LARGEST_BLOCK);
            let lent = self.lender.lend(day, missing, missing.max(block)).await;
            let calls_in_flight = {
                let mut lease = self.lease.lock();
                lease.tokens += lent;
                lease.held > 0
            };
            if lent > 0 || self.missing(&self.lease.lock(), tokens) == 0 {
                continue;
            }
            if !calls_in_flight {
                // Kept, two remainders could each be too small for a call that their sum would pay for.
                self.give_back().await;
                self.health.stalled(Component::Budget, &self.shortage(tokens));
            }
            _ = timeout(RETRY, self.released.notified()).await;
        }
    }

    /// Holds the tokens, or says how many more must be leased first.
    fn try_hold(&self, day: i64, tokens: u64) -> Option<u64> {
        let mut lease = self.lease.lock();
        if lease.day != day {
            *lease = Lease { day, ..Lease::default() };
        }
        lease.recently_used = true;
        let missing = self.missing(&lease, tokens);
        if missing == 0 {
            lease.held += tokens;
        }
        Some(missing).filter(|missing| *missing > 0)
    }

    fn missing(&self, lease: &Lease, tokens: u64) -> u64 {
        tokens.saturating_add(lease.held).saturating_add(lease.owed).saturating_sub(lease.tokens)
    }

    fn shortage(&self, tokens: u64) -> String {
        let budget = self.budget;
        if tokens > budget {
            format!("llm.daily_token_budget is {budget}, and one call may take {tokens}; raise it")
        } else {
            format!("the daily budget of {budget} tokens is spent (llm.daily_token_budget); it renews at 00:00 UTC")
        }
    }

    pub fn release(&self, day: i64, held: u64, used: u64) {
        let mut lease = self.lease.lock();
        if lease.day == day {
            let paid = used.min(held);
            lease.held = lease.held.saturating_sub(held);
            lease.tokens = lease.tokens.saturating_sub(paid);
            lease.owed = lease.owed.saturating_add(used - paid);
        }
        self.released.notify_one();
    }

    pub async fn give_back(&self) {
        let (day, unused) = {
            let mut lease = self.lease.lock();
            let unused = lease.tokens.saturating_sub(lease.held).saturating_sub(lease.owed);
            lease.tokens -= unused;
            (lease.day, unused)
        };
        if unused > 0 {
            _ = timeout(LONGEST_RETURN, self.lender.take_back(day, unused)).await;
        }
    }
}

async fn give_back_when_idle(daily: Weak<Daily>) {
    loop {
        tokio::time::sleep(IDLE).await;
        let Some(daily) = daily.upgrade() else { return };
        if !std::mem::take(&mut daily.lease.lock().recently_used) {
            daily.give_back().await;
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;
    use std::sync::atomic::AtomicI64;
    use std::sync::atomic::Ordering::Relaxed;

    use futures_util::FutureExt;

    use super::*;

    const BUDGET: u64 = 1000;

    #[derive(Default)]
    struct InMemory(Mutex<HashMap<i64, u64>>);

    #[async_trait]
    impl Lender for InMemory {
        async fn lend(&self, day: i64, least: u64, most: u64) -> u64 {
            let mut days = self.0.lock();
            let taken = days.entry(day).or_default();
            let lent = Some(most.min(BUDGET - *taken)).filter(|lent| *lent >= least).unwrap_or(0);
            *taken += lent;
            lent
        }

        async fn take_back(&self, day: i64, tokens: u64) {
            *self.0.lock().get_mut(&day).unwrap() -= tokens;
        }
    }

    #[tokio::test]
    async fn a_spent_budget_says_so_and_goes_on_by_itself_the_next_day() {
        static DAY: AtomicI64 = AtomicI64::new(1);
        let health = Arc::<Health>::default();
        let daily = Daily::start(BUDGET, Box::new(InMemory::default()), health.clone(), || DAY.load(Relaxed));
        for _ in 0..3 {
            daily.release(daily.hold(400).await, 400, 250);
        }
        let mut fourth = Box::pin(daily.hold(400));
        assert!((&mut fourth).now_or_never().is_none());
        assert!(health.waiting_for().unwrap().contains("is spent"));

        DAY.store(2, Relaxed);
        assert_eq!(fourth.await, 2);
        assert_eq!(health.waiting_for(), None);
    }
}
