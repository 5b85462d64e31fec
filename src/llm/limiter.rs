//! When a call may start: concurrency that adapts, a pause that all callers share, and rates per minute.

use std::num::NonZeroU32;
use std::time::Duration;

use parking_lot::Mutex;
use prometheus::IntGauge;
use tokio::sync::Notify;
use tokio::time::Instant;

use crate::metrics::IN_FLIGHT;
use crate::retry::Backoff;

const LONGEST_PAUSE: Duration = Duration::from_secs(600);
const SHORTEST_PAUSE: Duration = Duration::from_millis(50);

#[derive(Clone, Copy)]
pub(super) struct Limits {
    pub concurrency: usize,
    pub requests_per_minute: Option<NonZeroU32>,
    pub tokens_per_minute: Option<NonZeroU32>,
}

pub(super) struct Limiter {
    limits: Limits,
    /// Callers queue here in order, and only the first watches the state.
    turnstile: tokio::sync::Mutex<()>,
    freed: Notify,
    state: Mutex<State>,
    gauge: IntGauge,
}

struct State {
    in_flight: usize,
    limit: f64,
    /// Below this the limit doubles with each round of calls; above it, it grows by one.
    safe_limit: f64,
    /// Counts the cuts, so that the calls of one burst cut the limit once.
    epoch: u64,
    answered_since_cut: bool,
    not_before: Instant,
    pauses: Backoff,
}

/// A call's place among those in flight.
pub(super) struct Permit<'a> {
    limiter: &'a Limiter,
    epoch: u64,
}

fn pauses() -> Backoff {
    Backoff::new(Duration::from_secs(1), Duration::from_secs(20))
}

fn share_of_minute(amount: u64, per_minute: Option<NonZeroU32>) -> Duration {
    let amount = u32::try_from(amount).unwrap_or(u32::MAX);
    per_minute.map_or(Duration::ZERO, |rate| (Duration::from_secs(60) * amount / rate.get()).min(LONGEST_PAUSE))
}

impl Limiter {
    pub fn new(limits: Limits) -> Self {
        let limit = limits.concurrency as f64;
        let state = State {
            in_flight: 0,
            limit,
            safe_limit: limit,
            epoch: 0,
            answered_since_cut: false,
            not_before: Instant::now(),
            pauses: pauses(),
        };
        let gauge = IN_FLIGHT.with_label_values(&["model_calls"]);
        Self { limits, turnstile: Default::default(), freed: Notify::new(), state: Mutex::new(state), gauge }
    }

    pub fn capacity(&self) -> usize {
        self.state.lock().limit as usize
    }

    /// Waits until a call of about this many tokens may start. Under a rate, calls are evenly spaced.
    pub async fn admit(&self, tokens: u64) -> Permit<'_> {
        let spacing = share_of_minute(1, self.limits.requests_per_minute)
            .max(share_of_minute(tokens, self.limits.tokens_per_minute));
        let _first_in_line = self.turnstile.lock().await;
        loop {
            let paused_until = {
                let (mut state, now) = (self.state.lock(), Instant::now());
                if state.not_before <= now && state.in_flight < state.limit as usize {
                    state.in_flight += 1;
                    state.not_before = now + spacing;
                    self.gauge.inc();
                    return Permit { limiter: self, epoch: state.epoch };
                }
                Some(state.not_before).filter(|until| *until > now)
            };
            match paused_until {
                Some(until) => tokio::time::sleep_until(until).await,
                None => self.freed.notified().await,
            }
        }
    }

    /// Makes every caller wait.
    pub fn pause(&self, wait: Duration) {
        let mut state = self.state.lock();
        state.not_before = state.not_before.max(Instant::now() + wait.clamp(SHORTEST_PAUSE, LONGEST_PAUSE));
    }

    /// Counts tokens that a call used beyond its estimate.
    pub fn charge(&self, tokens: u64) {
        self.state.lock().not_before += share_of_minute(tokens, self.limits.tokens_per_minute);
    }
}

impl State {
    fn halve(&mut self, from: f64) {
        // Refusals with no answer between them say nothing of how many calls the provider can take.
        if self.answered_since_cut {
            self.safe_limit = from * 0.75;
        }
        self.limit = (from / 2.0).max(1.0);
        self.epoch += 1;
        self.answered_since_cut = false;
    }
}

impl Permit<'_> {
    pub fn answered(self) {
        let mut state = self.limiter.state.lock();
        state.answered_since_cut = true;
        if state.epoch == self.epoch {
            let step = if state.limit < state.safe_limit { 1.0 } else { 1.0 / state.limit };
            state.limit = (state.limit + step).min(self.limiter.limits.concurrency as f64);
            state.pauses = pauses();
        }
    }

    /// Halves the limit, and pauses for as long as the provider asked or else for a growing time.
    pub fn throttled(self, asked: Option<Duration>) {
        let mut state = self.limiter.state.lock();
        let mut wait = asked;
        if state.epoch == self.epoch {
            let limit = state.limit;
            state.halve(limit);
            wait = wait.or_else(|| Some(state.pauses.next_delay()));
        }
        drop(state);
        self.limiter.pause(wait.unwrap_or_default());
    }

    /// The call met or neared its deadline, so the server is queueing the calls that are in flight.
    pub fn slow(self) {
        let mut state = self.limiter.state.lock();
        if state.epoch == self.epoch {
            let load = state.limit.min(state.in_flight as f64);
            // One straggler on an idle server is no reason to go down to one call.
            if load > 1.0 {
                state.answered_since_cut = true;
                state.halve(load);
            }
        }
    }
}

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        self.limiter.state.lock().in_flight -= 1;
        self.limiter.gauge.dec();
        self.limiter.freed.notify_one();
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;
    use futures_util::future::join_all;

    use super::*;

    const LIMITS: Limits = Limits { concurrency: 8, requests_per_minute: None, tokens_per_minute: None };

    #[tokio::test]
    async fn a_burst_of_throttles_halves_the_limit_once_and_it_grows_back() {
        let limiter = Limiter::new(LIMITS);
        let permits = join_all((0..8).map(|_| limiter.admit(0))).await;
        assert!(limiter.admit(0).now_or_never().is_none());
        permits.into_iter().for_each(|permit| permit.throttled(Some(Duration::ZERO)));
        assert_eq!(limiter.capacity(), 4);
        for _ in 0..20 {
            limiter.admit(0).await.answered();
        }
        assert_eq!(limiter.capacity(), 8);
    }

    #[tokio::test]
    async fn timeouts_halve_what_was_in_flight() {
        let limiter = Limiter::new(LIMITS);
        limiter.admit(0).await.slow();
        assert_eq!(limiter.capacity(), 8);
        join_all((0..4).map(|_| limiter.admit(0))).await.into_iter().for_each(Permit::slow);
        assert_eq!(limiter.capacity(), 2);
    }

    #[tokio::test]
    async fn rates_space_the_calls() {
        let requests = Limits { requests_per_minute: NonZeroU32::new(1200), ..LIMITS };
        let tokens = Limits { tokens_per_minute: NonZeroU32::new(120_000), ..LIMITS };
        for limits in [requests, tokens] {
            let (limiter, start) = (Limiter::new(limits), Instant::now());
            join_all((0..3).map(|_| limiter.admit(100))).await;
            assert!(start.elapsed() >= Duration::from_millis(100));
        }
    }
}
