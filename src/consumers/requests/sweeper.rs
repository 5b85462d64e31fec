//! Finds pending records that nobody is reading: those that did not fit the window, and those of a dead process.

use std::time::Duration;

use tokio::time::{Instant, sleep};

use super::Requests;
use crate::metrics::Health;
use crate::pipeline::ledger::{Pending, Readers};
use crate::pipeline::{Unfinished, patiently};
use crate::sinks::{Locator, Result};

const PAGE: usize = 500;
/// A record may be megabytes long, so few are loaded before the room is looked at again.
const LOADED_AT_ONCE: usize = 32;
const BETWEEN_SWEEPS: Duration = Duration::from_millis(500);
/// Between pages that are all being read already, here or elsewhere.
const BETWEEN_IDLE_PAGES: Duration = Duration::from_millis(100);
const RENEWALS_PER_LEASE: u32 = 4;

/// Never resolves. With no `lease` there is no model, and rules must not stand in for one: it then only looks, which
/// tells health whether the store answers.
pub async fn run(requests: &Requests, health: &Health, lease: Option<Duration>) {
    let (mut cursor, mut renewed, mut warned) = (String::new(), None::<(Instant, Readers)>, false);
    loop {
        let page = patiently(health, || requests.ledger.pending(&cursor, PAGE), |_| {}).await;
        let is_unfinished = !page.is_empty() || !cursor.is_empty();
        let (mut pause, next) = (BETWEEN_SWEEPS, page.get(PAGE - 1).map(|(key, _)| key.clone()));
        match lease {
            Some(lease) if is_unfinished => {
                renewed.take_if(|(at, _)| at.elapsed() > lease / RENEWALS_PER_LEASE);
                let (_, readers) = match &mut renewed {
                    Some(renewed) => renewed,
                    lapsed => {
                        let renew = || requests.ledger.renew_reading(lease);
                        lapsed.insert((Instant::now(), patiently(health, renew, |_| {}).await))
                    }
                };
                let mut mine: Vec<_> = page.into_iter().map(|(_, pending)| pending).collect();
                mine.retain(|pending| readers.is_mine(pending) && !requests.readings.has(&pending.key()));
                if next.is_some() && requests.readings.has_room_for_backlog() {
                    pause = if mine.is_empty() { BETWEEN_IDLE_PAGES } else { Duration::ZERO };
                }
                patiently(health, || resume(requests, &mine), |_| {}).await;
            }
            None if is_unfinished && !std::mem::replace(&mut warned, true) => {
                tracing::warn!("the store has pending records, which stay unread until a process has a model");
            }
            _ => {}
        }
        cursor = next.unwrap_or_default();
        sleep(pause).await;
    }
}

async fn resume(requests: &Requests, pending: &[Pending]) -> Result<()> {
    let groups = pending.chunk_by(|a, b| a.space == b.space).flat_map(|of_space| of_space.chunks(LOADED_AT_ONCE));
    for group in groups.collect::<Vec<_>>() {
        if !requests.readings.has_room_for_backlog() {
            break;
        }
        let wanted: Vec<_> = group.iter().map(|pending| Locator::anywhere(pending.uid)).collect();
        let mut records = requests.ledger.located(&group[0].space, &wanted).await?;
        records.retain(|stored| stored.reading.is_pending());
        records.sort_by_key(|stored| (stored.record.time.time, stored.record.seq));
        requests.readings.offer(records.into_iter().map(|stored| Unfinished { stored, before: None }));
    }
    Ok(())
}
