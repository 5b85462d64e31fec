//! What must hold after every run.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::Ordering::SeqCst;

use jiff::Timestamp;
use rdkafka::Message;
use rdkafka::message::{Headers, OwnedMessage};
use serde_json::Value;

use super::feed::{Feed, partition_of};
use super::provider::Call;
use super::run::{Run, SLOTS};
use super::until;
use crate::support::oracle;

impl Run<'_> {
    pub fn audit(&self) {
        let feed = self.feed.lock();
        let staying: Vec<_> = self.workers().into_iter().filter(|worker| worker.staying.load(SeqCst)).collect();
        until("the lag is zero", || {
            assert!(staying.iter().all(|it| it.process.lock().is_running()), "a worker has stopped by itself");
            feed.topic.committed() == feed.topic.ends()
        });
        // No shutdown may make good what the offsets have already promised.
        staying.iter().for_each(|worker| worker.kill());

        let (site, workspace) = (self.stack.site(self.stack.setting("NEO4J_URL")), self.workspace());
        self.audit_records(&feed, &site.run(&["export", "--workspace", &workspace]).succeeded().rows());
        self.audit_letters(&feed);
        let read = feed.records().iter().enumerate().filter(|(number, _)| !feed.poisoned.contains(number));
        let read: Vec<_> = read.map(|(_, record)| record.clone()).collect();
        let beliefs = site.rows(&["beliefs", "--history", "--workspace", &workspace]);
        oracle::assert_agrees(&beliefs, &read);
        self.count("beliefs equal to the oracle's", beliefs.len());
        self.audit_calls();
    }

    fn audit_records(&self, feed: &Feed, export: &[Value]) {
        let mut outcomes = BTreeMap::<_, Vec<_>>::new();
        for line in export.iter().filter(|line| line["beliefd"] == "record") {
            outcomes.entry(line["id"].as_str().unwrap()).or_default().push(line["outcome"].as_str().unwrap());
        }
        let lost = feed.records().iter().filter(|record| !outcomes.contains_key(record["id"].as_str().unwrap()));
        self.count("records", feed.sent);
        self.count("records lost", lost.count());
        for (number, record) in feed.records().iter().enumerate() {
            let expected = if feed.poisoned.contains(&number) { "failed" } else { "stored" };
            assert_eq!(outcomes.remove(record["id"].as_str().unwrap()), Some(vec![expected]), "record {number}");
            self.count(format!("records {expected}"), 1);
        }
        assert!(outcomes.is_empty(), "stored, but aborted or compacted away: {outcomes:?}");
    }

    fn audit_letters(&self, feed: &Feed) {
        let (letters, mut origins) = (self.dead_letters.get().unwrap().read(), BTreeSet::new());
        for letter in &letters {
            let number = |name| header(letter, name).map(|value| value.parse::<i64>().unwrap());
            let origin = (number("beliefd.partition").unwrap() as i32, number("beliefd.offset").unwrap());
            let sent = feed.unreadable.get(&origin).expect("a letter is of an unreadable message").as_bytes();
            let kept = letter.payload().unwrap();
            assert!(sent.starts_with(kept), "the letter of {origin:?} differs");
            let whole = (letter.key().unwrap().len() + sent.len()) as i64;
            assert_eq!(number("beliefd.truncated"), (kept != sent).then_some(whole));
            origins.insert(origin);
        }
        self.count("unreadable messages", feed.unreadable.len());
        self.count("unreadable messages lost", feed.unreadable.len() - origins.len());
        self.count("unreadable messages sent again", letters.len() - origins.len());
        assert_eq!(origins, feed.unreadable.keys().copied().collect());
    }

    /// The model may answer about a record once, and once more each time that it was at stake.
    fn audit_calls(&self) {
        let (calls, durable) = (self.provider.calls(), self.tap.durable.lock().clone());
        // A call that hangs is in flight too, and is made again in halves.
        let misanswered = self.provider.misanswered();
        let mut at_stake = BTreeMap::<usize, usize>::new();
        for Upset { time, partition, concerns } in self.upsets() {
            let mut records = BTreeSet::new();
            for (&(worker, back), calls) in concerns.iter().flat_map(|it| [(it, &calls), (it, &misanswered)]) {
                let unfinished = |call: &Call| -> Vec<usize> {
                    let open = |record: &usize| durable.get(record).is_none_or(|since| *since > time);
                    let here = |record: &usize| partition.is_none_or(|it| it == partition_of(*record));
                    call.records.iter().copied().filter(here).filter(open).collect()
                };
                let own = calls.iter().filter(|call| call.worker == worker && call.arrived < back);
                let (before, after): (Vec<_>, Vec<_>) = own.partition(|call| call.arrived <= time);
                // Each slot may hold a call that has not arrived yet.
                let leaving = after.into_iter().map(unfinished).filter(|records| !records.is_empty()).take(SLOTS);
                records.extend(before.into_iter().map(unfinished).chain(leaving).flatten());
            }
            records.into_iter().for_each(|record| *at_stake.entry(record).or_default() += 1);
        }
        let mut readings = BTreeMap::<usize, Vec<_>>::new();
        for call in &calls {
            call.records.iter().for_each(|it| readings.entry(*it).or_default().push((call.worker, call.arrived)));
        }
        self.count("records at stake", at_stake.values().sum());
        self.count("records read again", readings.values().map(|readings| readings.len() - 1).sum());
        readings.retain(|record, readings| readings.len() > 1 + at_stake.get(record).unwrap_or(&0));
        let describe = |(record, by): (&usize, _)| {
            format!("{record} of partition {}, stored {:?}: {by:?}", partition_of(*record), durable.get(record))
        };
        let examples: Vec<_> = readings.iter().take(20).map(describe).collect();
        assert!(readings.is_empty(), "{} were read again for no cause: {examples:#?}", readings.len());
    }

    /// The freezes, and from the workers' logs each time that a partition went to another.
    fn upsets(&self) -> Vec<Upset> {
        let mut assignments = Vec::<(Timestamp, usize, usize)>::new();
        for (number, worker) in self.workers().iter().enumerate() {
            let log = worker.log();
            let lines = log.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok());
            for line in lines.filter(|line| line["message"] == "assigned") {
                let time = line["timestamp"].as_str().unwrap().parse().unwrap();
                assignments.push((time, line["partition"].as_u64().unwrap() as usize, number));
            }
        }
        assignments.sort();
        let freeze = |&(worker, time): &_| Upset { time, partition: None, concerns: vec![(worker, Timestamp::MAX)] };
        let mut upsets: Vec<_> = self.freezes.lock().iter().map(freeze).collect();
        let mut owners = BTreeMap::<usize, Vec<usize>>::new();
        for &(time, partition, worker) in &assignments {
            let owners = owners.entry(partition).or_default();
            if owners.last().is_some_and(|last| *last != worker) {
                let back = |owner| {
                    let next = assignments.iter().find(|it| it.0 > time && (it.1, it.2) == (partition, owner));
                    (owner, next.map_or(Timestamp::MAX, |it| it.0))
                };
                let concerns = owners.iter().copied().filter(|owner| *owner != worker).map(back).collect();
                upsets.push(Upset { time, partition: Some(partition), concerns });
            }
            owners.push(worker);
        }
        upsets
    }
}

/// A moment from which some workers' unfinished records may be read again.
struct Upset {
    time: Timestamp,
    partition: Option<usize>,
    /// Each worker, and when it got the partition back.
    concerns: Vec<(usize, Timestamp)>,
}

fn header<'a>(letter: &'a OwnedMessage, name: &str) -> Option<&'a str> {
    std::str::from_utf8(letter.headers()?.iter().find(|header| header.key == name)?.value?).ok()
}
