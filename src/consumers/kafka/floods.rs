//! Stands before the dead-letter topic, so that one wrong setting or one bad producer cannot divert a whole topic.
//!
//! A letter that is held back never gets an outcome, so no commit passes its message.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{Receiver, Sender};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use tokio::runtime::Handle;
use tokio_util::sync::CancellationToken;

use super::dead_letters::{Letter, Posted};
use super::group::Assignment;
use crate::config::KafkaSettings;
use crate::domain::{Digest, Hasher};
use crate::metrics::{Component, Health, TOPIC_PAUSED};
use crate::pipeline::ledger::{Ledger, UnreadableRun};
use crate::pipeline::patiently;
use crate::sinks;

/// The topics that this worker reads no more until it is restarted, and why.
#[derive(Default)]
pub struct PausedTopics(Mutex<BTreeMap<String, String>>);

impl PausedTopics {
    pub fn contains(&self, topic: &str) -> bool {
        self.0.lock().contains_key(topic)
    }

    pub fn causes(&self) -> Option<String> {
        let paused = self.0.lock();
        (!paused.is_empty()).then(|| paused.values().map(String::as_str).collect::<Vec<_>>().join(" Also, "))
    }
}

pub struct FloodGate {
    pub settings: KafkaSettings,
    pub paused: Arc<PausedTopics>,
    pub health: Arc<Health>,
    pub ledger: Arc<Ledger>,
    pub runtime: Handle,
    pub stop: CancellationToken,
}

/// One partition, for as long as one assignment lasts.
#[derive(Default)]
struct Watch {
    assignment: Weak<Assignment>,
    /// The messages that it has diverted since the partition's last record.
    run: UnreadableRun,
    /// Where an earlier worker paused, and the whole topic's count then. Without it, each restart would divert as
    /// many again.
    earlier: Option<UnreadableRun>,
    /// That count, while the run goes on from there.
    inherited: u64,
}

impl Watch {
    /// Moves on to the unreadable message at `offset`.
    fn reach(&mut self, offset: i64, follows_record: bool) {
        let resumed = self.earlier.filter(|earlier| earlier.next == offset);
        if follows_record || resumed.is_some() {
            (self.run.length, self.inherited) = (0, resumed.map_or(0, |earlier| earlier.length));
        }
        self.run.next = offset;
    }

    fn pass(&mut self) {
        self.run = UnreadableRun { length: self.run.length + 1, next: self.run.next + 1 };
    }

    fn has_run_ended(&self) -> bool {
        self.assignment.upgrade().is_none_or(|assignment| assignment.gave_record.load(Relaxed))
    }
}

/// The runs of a topic's partitions count together, or a flood spread over many would never be long in any.
fn in_a_row<'a>(watches: impl Iterator<Item = &'a Watch> + Clone) -> u64 {
    watches.clone().map(|watch| watch.inherited).max().unwrap_or(0) + watches.map(|watch| watch.run.length).sum::<u64>()
}

/// By partition.
type Watches = HashMap<i32, Watch>;

impl FloodGate {
    /// Passes letters on, in the order of their reading, until either channel closes or it is stopped.
    pub fn guard(&self, letters: &Receiver<Posted>, onward: &Sender<Posted>) {
        let mut topics = HashMap::<String, Watches>::new();
        for posted in letters.iter().filter(|posted| !self.paused.contains(&posted.letter.topic)) {
            if self.settings.max_unreadable_run > 0 {
                let (letter, watches) = (&*posted.letter, topics.entry(posted.letter.topic.clone()).or_default());
                let Some(watch) = self.watch(watches, &posted) else { return };
                watch.reach(letter.offset, posted.follows_record);
                let running =
                    watches.iter().filter(|(other, watch)| **other == letter.partition || !watch.has_run_ended());
                let diverted = in_a_row(running.clone().map(|(_, watch)| watch));
                if diverted >= self.settings.max_unreadable_run {
                    self.pause(letter, diverted, running);
                    continue;
                }
                watches.entry(letter.partition).and_modify(Watch::pass);
            }
            if onward.send(posted).is_err() {
                return;
            }
        }
    }

    fn watch<'a>(&self, watches: &'a mut Watches, posted: &Posted) -> Option<&'a mut Watch> {
        let (Letter { topic, partition, .. }, assignment) = (&*posted.letter, Arc::downgrade(&posted.assignment));
        match watches.entry(*partition) {
            Entry::Occupied(known) if known.get().assignment.ptr_eq(&assignment) => Some(known.into_mut()),
            entry => {
                let earlier = self.ask_store(|| self.ledger.unreadable_run(self.id(topic, *partition)))?;
                Some(entry.insert_entry(Watch { assignment, earlier, ..Watch::default() }).into_mut())
            }
        }
    }

    fn pause<'a>(&self, letter: &Letter, diverted: u64, running: impl Iterator<Item = (&'a i32, &'a Watch)>) {
        let Letter { topic, partition, offset, reason, .. } = letter;
        let cause = format!(
            "the topic {topic} is paused at offset {offset} of partition {partition}, after {diverted} unreadable \
             messages in a row: {reason}. Mend the settings, restart, and run `beliefd dead-letters retry`; or raise \
             kafka.max_unreadable_run to divert more. A restart with the same settings pauses here again."
        );
        self.paused.0.lock().insert(topic.clone(), cause);
        let run = |watch: &Watch| UnreadableRun { length: diverted, ..watch.run };
        let runs: Vec<_> = running.map(|(partition, watch)| (self.id(topic, *partition), run(watch))).collect();
        self.ask_store(|| self.ledger.keep_unreadable_runs(&runs));
        TOPIC_PAUSED.with_label_values(&[topic]).set(1);
        self.health.stalled(Component::PausedTopic, &self.paused.causes().unwrap_or_default());
    }

    fn id(&self, topic: &str, partition: i32) -> Digest {
        Hasher::new("partition").text(&self.settings.group).text(topic).number(partition.into()).finish()
    }

    /// `None` if the worker stops first.
    fn ask_store<T, F: Future<Output = sinks::Result<T>>>(&self, attempt: impl FnMut() -> F) -> Option<T> {
        self.runtime.block_on(self.stop.run_until_cancelled(patiently(&self.health, attempt, |_| {})))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn runs(earlier: Option<UnreadableRun>, letters: &[(i64, bool)]) -> Vec<u64> {
        let mut watch = Watch { earlier, ..Watch::default() };
        let step = |&(offset, follows_record): &(i64, bool)| {
            watch.reach(offset, follows_record);
            (in_a_row([&watch].into_iter()), watch.pass()).0
        };
        letters.iter().map(step).collect()
    }

    #[test]
    fn a_record_ends_a_run_and_a_gap_in_the_offsets_does_not() {
        assert_eq!(runs(None, &[(0, false), (1, false), (7, false), (9, true), (10, false)]), [0, 1, 2, 0, 1]);
    }

    #[test]
    fn a_run_goes_on_from_where_an_earlier_worker_paused_and_from_nowhere_else() {
        let earlier = Some(UnreadableRun { length: 50, next: 60 });
        assert_eq!(runs(earlier, &[(59, false), (60, false), (61, false)]), [0, 50, 51]);
        assert_eq!(runs(earlier, &[(70, true)]), [0]);
    }
}
