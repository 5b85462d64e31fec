//! The records in the pipeline, and who waits for each. A second delivery of one only joins the wait.

use std::collections::hash_map::Entry;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicI64, AtomicUsize};

use foldhash::HashMap;
use parking_lot::Mutex;

use super::{Listener, Room};
use crate::domain::Outcome;
use crate::metrics;
use crate::sinks::RecordKey;

pub struct Ticket {
    pub listener: Arc<dyn Listener>,
    pub place: i64,
    pub room: Room,
}

/// Where a record's ticket is.
pub enum Held {
    Here(RecordKey),
    Detached(Ticket),
}

#[derive(Default)]
pub struct Unsettled {
    /// The first delivery's ticket, and those of its twins.
    tickets: Mutex<HashMap<RecordKey, (Ticket, Vec<Ticket>)>>,
    /// How many tickets are kept with their records instead.
    detached: AtomicUsize,
    settled: AtomicUsize,
    /// Its part of the gauge, which the pipelines of a process share.
    reported: AtomicI64,
}

impl Unsettled {
    /// Whether this is the record's first ticket, so that the caller must see it through.
    pub fn enter(&self, key: RecordKey, ticket: Ticket) -> bool {
        match self.tickets.lock().entry(key) {
            Entry::Occupied(mut tickets) => {
                tickets.get_mut().1.push(ticket);
                false
            }
            Entry::Vacant(vacant) => {
                vacant.insert((ticket, Vec::new()));
                true
            }
        }
    }

    /// Hands a record's ticket over, unless it has twins. A later delivery then takes its own way through the pipeline.
    pub fn detach(&self, key: RecordKey) -> Option<Ticket> {
        match self.tickets.lock().entry(key) {
            Entry::Occupied(tickets) if tickets.get().1.is_empty() => {
                self.detached.fetch_add(1, Relaxed);
                Some(tickets.remove().0)
            }
            _ => None,
        }
    }

    pub fn settle(&self, outcomes: impl IntoIterator<Item = (RecordKey, Outcome)>) {
        self.settle_held(outcomes.into_iter().map(|(key, outcome)| (Held::Here(key), outcome)));
    }

    pub fn settle_held(&self, outcomes: impl IntoIterator<Item = (Held, Outcome)>) {
        let mut counts = [0; Outcome::NAMES.len()];
        // Room is given back together, so that the source refills it with one large chunk.
        let mut rooms = Vec::new();
        for (held, outcome) in outcomes {
            let Some((first, twins)) = self.take(held) else { continue };
            let of_twins =
                if matches!(outcome, Outcome::Stored | Outcome::Pending) { &Outcome::Duplicate } else { &outcome };
            for (ticket, outcome) in
                std::iter::once((first, &outcome)).chain(twins.into_iter().map(|twin| (twin, of_twins)))
            {
                // A pending record is counted when it has been read.
                counts[outcome.index()] += u64::from(*outcome != Outcome::Pending);
                ticket.listener.settled(ticket.place, outcome);
                rooms.push(ticket.room);
            }
        }
        for (name, count) in Outcome::NAMES.into_iter().zip(counts) {
            metrics::RECORDS.with_label_values(&[name]).inc_by(count);
        }
        self.settled.fetch_add(rooms.len(), Relaxed);
        self.report();
    }

    fn take(&self, held: Held) -> Option<(Ticket, Vec<Ticket>)> {
        match held {
            Held::Here(key) => self.tickets.lock().remove(&key),
            Held::Detached(ticket) => {
                self.detached.fetch_sub(1, Relaxed);
                Some((ticket, Vec::new()))
            }
        }
    }

    /// How many records have been settled, and how many wait.
    pub fn progress(&self) -> (usize, usize) {
        (self.settled.load(Relaxed), self.count())
    }

    /// Forgets the records if nobody wants any of them any more, and says whether it did.
    pub fn withdraw(&self, keys: &[RecordKey]) -> bool {
        let mut records = self.tickets.lock();
        let unwanted = keys
            .iter()
            .filter_map(|key| records.get(key))
            .all(|(first, twins)| twins.iter().chain([first]).all(|ticket| ticket.listener.withdrawn()));
        if unwanted {
            keys.iter().for_each(|key| drop(records.remove(key)));
        }
        unwanted
    }

    /// Forgets a record that is left for a later pass or run, and gives it no outcome.
    pub fn leave(&self, key: RecordKey) {
        self.tickets.lock().remove(&key);
    }

    pub fn count(&self) -> usize {
        self.tickets.lock().len() + self.detached.load(Relaxed)
    }

    pub fn report(&self) {
        let count = self.count() as i64;
        metrics::IN_FLIGHT.with_label_values(&["records"]).add(count - self.reported.swap(count, Relaxed));
    }
}
