//! The second stage: gathers each space's waiting records into packs, and keeps the model's slots busy.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender};
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep, sleep_until};

use super::Shared;
use super::admit::Job;
use super::lanes::Lanes;
use super::ledger::Ready;
use super::read_ahead::ReadAhead;
use crate::domain::{Hints, Turn};
use crate::extract::Manner;
use crate::metrics::Component;
use crate::ontology::Ontology;

/// How long packs wait to fill while a source reads ahead.
const LONGEST_HOLD: Duration = Duration::from_secs(1);
/// A backfill waits longer, so that its packs do not depend on how fast the machine reads.
const LONGEST_BACKFILL_HOLD: Duration = Duration::from_secs(30);
/// As a backlog drains, packs shrink to this share of their size. Smaller ones would mostly pay for the prompt.
const SMALLEST_SHARE: usize = 4;
/// A short record still costs the model a line and its claims.
const LIGHTEST_RECORD: usize = 64;
const BETWEEN_LOOKS_FOR_WITHDRAWAL: Duration = Duration::from_millis(250);

pub struct Unread {
    pub job: Job,
    pub chars: usize,
    /// The turn before it in its space.
    pub before: Option<Turn>,
    pub ontology: Arc<Ontology>,
    pub hints: Arc<Hints>,
}

pub struct Arrivals {
    pub unread: Vec<Unread>,
    /// Whether the source has more at hand.
    pub more: bool,
}

pub async fn run(
    shared: Arc<Shared>,
    mut ahead: ReadAhead,
    mut arrivals: UnboundedReceiver<Arrivals>,
    committer: UnboundedSender<Vec<Ready>>,
) -> anyhow::Result<()> {
    let (mut lanes, mut calls) = (Lanes::default(), JoinSet::new());
    let (mut open, mut held_until) = (true, None::<Instant>);
    let longest_hold =
        if matches!(shared.extractor.manner(), Manner::Live) { LONGEST_HOLD } else { LONGEST_BACKFILL_HOLD };
    loop {
        let hold = held_until.filter(|until| Instant::now() < *until);
        while hold.is_none() && !ahead.holds_back() && calls.len() < shared.extractor.capacity() {
            let Some(pack) = next_pack(&shared, &mut lanes) else { break };
            ahead.sent(pack.len());
            calls.spawn(read(shared.clone(), pack));
        }
        if !open && lanes.is_empty() && calls.is_empty() {
            return Ok(());
        }
        tokio::select! {
            arrived = arrivals.recv(), if open => {
                open = arrived.is_some();
                let Arrivals { unread, more } = arrived.unwrap_or(Arrivals { unread: Vec::new(), more: false });
                held_until = more.then(|| held_until.unwrap_or_else(|| Instant::now() + longest_hold));
                ahead.arrived(unread.len(), open, &shared);
                for record in unread {
                    // A pack has one guidance, so that none reaches the prompt of another call.
                    let space = record.job.key.space;
                    let lane = record.job.guidance.as_ref().map_or(space, |guidance| guidance.id_in(space));
                    lanes.push(lane, record.chars.max(LIGHTEST_RECORD), Box::new(record));
                }
            }
            Some(read) = calls.join_next() => drop(committer.send(read?)),
            () = sleep_until(hold.unwrap_or_else(Instant::now)), if hold.is_some() => {}
            () = sleep(LONGEST_HOLD), if ahead.holds_back() => ahead.give_way(&shared),
        }
    }
}

/// Gives each slot an equal share of what waits, so that the slots finish together.
fn next_pack(shared: &Shared, lanes: &mut Lanes<Box<Unread>>) -> Option<Vec<Unread>> {
    let full = shared.extractor.pack_chars();
    loop {
        let share = (lanes.weight() / shared.extractor.capacity().max(1)).clamp(full / SMALLEST_SHARE, full);
        // A small remainder is not worth a call of its own.
        let (_, pack, _) = lanes.take(|lane| if lane <= share * 3 / 2 { full } else { share }, |_| true)?;
        let wanted: Vec<_> = pack
            .into_iter()
            .filter(|record| !shared.unsettled.withdraw(&[record.job.key]))
            .map(|record| *record)
            .collect();
        if !wanted.is_empty() {
            return Some(wanted);
        }
    }
}

async fn read(shared: Arc<Shared>, mut pack: Vec<Unread>) -> Vec<Ready> {
    let Some((ontology, hints)) = pack.last().map(|newest| (newest.ontology.clone(), newest.hints.clone())) else {
        return Vec::new();
    };
    let place = |record: &Unread| (record.job.record.time.time, record.job.record.seq);
    pack.sort_by_key(place);
    let mut turns: Vec<_> = pack.iter_mut().filter_map(|record| record.before.take()).collect();
    turns.retain(|turn| pack.binary_search_by_key(&(turn.time, turn.seq), place).is_err());
    turns.sort();
    turns.dedup();
    let hints = Hints { turns, guidance: pack[0].job.guidance.clone(), ..Hints::clone(&hints) };
    let records: Vec<_> = pack.iter().map(|record| &record.job.record).collect();
    let readings = tokio::select! {
        biased;
        readings = shared.extractor.read_guided(&records, &hints, &ontology) => readings,
        () = withdrawn_in_an_outage(&shared, &pack) => return Vec::new(),
    };
    let mut ready = Vec::with_capacity(pack.len());
    for (record, reading) in pack.into_iter().zip(readings) {
        match reading {
            Some(reading) => ready.push(record.job.ready(reading)),
            None => shared.unsettled.leave(record.job.key),
        }
    }
    ready
}

/// A call to a working model is paid for, so it is seen through. In an outage nothing has been paid, and a pack
/// that waited on would hold up a shutdown, or be read again by its partition's next owner.
async fn withdrawn_in_an_outage(shared: &Shared, pack: &[Unread]) {
    let keys = || pack.iter().map(|record| record.job.key).collect::<Vec<_>>();
    loop {
        tokio::time::sleep(BETWEEN_LOOKS_FOR_WITHDRAWAL).await;
        if shared.health.is_stalled(Component::Model) && shared.unsettled.withdraw(&keys()) {
            return shared.unsettled.report();
        }
    }
}
