//! The kinds of fault, and which of them a seed meets.

use rand::rngs::StdRng;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};

use self::Fault::*;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    Kill,
    Terminate,
    FreezeHoldingLocks,
    JoinAndLeave,
    KafkaCut,
    KafkaStalled,
    DeadLetterTopicMissing,
    DeadLetterTooLarge,
    BoltCut,
    BoltStalled,
    CutBeforeCommit,
    CutAfterCommit,
    SilenceBeforeCommit,
    SilenceAfterCommit,
    Deadlock,
    NotALeader,
    ModelDown,
    ModelThrottling,
    ModelHanging,
    ModelOutOfQuota,
    ModelRefusingTheKey,
    ModelAnsweringRubbish,
    ModelFailingOnOneRecord,
}

/// Faults of different families strike together.
const FAMILIES: [&[Fault]; 4] = [
    &[Kill, Terminate, FreezeHoldingLocks, JoinAndLeave],
    &[KafkaCut, KafkaStalled, DeadLetterTopicMissing, DeadLetterTooLarge],
    &[
        BoltCut,
        BoltStalled,
        CutBeforeCommit,
        CutAfterCommit,
        SilenceBeforeCommit,
        SilenceAfterCommit,
        Deadlock,
        NotALeader,
    ],
    &[
        ModelDown,
        ModelThrottling,
        ModelHanging,
        ModelOutOfQuota,
        ModelRefusingTheKey,
        ModelAnsweringRubbish,
        ModelFailingOnOneRecord,
    ],
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Protocol {
    Classic,
    Kip848,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Shape {
    Plain,
    Transactional,
    Compacted,
}

#[derive(Debug)]
pub struct Schedule {
    pub seed: u64,
    pub protocol: Protocol,
    pub shape: Shape,
    /// The faults of a step strike together. No server is restarted before the first step is over.
    pub steps: Vec<Vec<Fault>>,
}

impl Schedule {
    /// One fault alone, and then two to four at once. Seeds 0 to 45 have each alone under each protocol.
    pub fn seeded(seed: u64) -> Self {
        let (kinds, mut rng) = (FAMILIES.concat(), StdRng::seed_from_u64(seed));
        let mut steps = vec![vec![kinds[seed as usize % kinds.len()]]];
        // With no more steps, the restarts come alone.
        for _ in 0..if seed % 5 == 4 { 0 } else { 2 } {
            let mut step = FAMILIES.map(|family| *family.choose(&mut rng).unwrap()).to_vec();
            step[1..].shuffle(&mut rng);
            step.truncate(rng.random_range(2..=4));
            steps.push(step);
        }
        Self::new(seed, steps)
    }

    /// Three schedules that have every kind between them.
    pub fn covering() -> Vec<Self> {
        let step = |index| FAMILIES.iter().map(|family| family[index % family.len()]).collect();
        (0..3).map(|seed| Self::new(seed as u64, (3 * seed..3 * seed + 3).map(step).collect())).collect()
    }

    fn new(seed: u64, mut steps: Vec<Vec<Fault>>) -> Self {
        // A topic that has been created cannot go missing again without losing its letters.
        let mut missing = 0..1;
        for step in &mut steps {
            step.retain(|fault| *fault != DeadLetterTopicMissing || missing.next().is_some());
        }
        let protocol = [Protocol::Classic, Protocol::Kip848][seed as usize % 2];
        let shape = [Shape::Plain, Shape::Transactional, Shape::Compacted][seed as usize % 3];
        Self { seed, protocol, shape, steps }
    }

    pub fn has(&self, fault: Fault) -> bool {
        self.steps.concat().contains(&fault)
    }
}

#[test]
fn the_short_suite_has_every_kind_of_fault() {
    let schedules = Schedule::covering();
    for fault in FAMILIES.concat() {
        assert!(schedules.iter().any(|schedule| schedule.has(fault)), "{fault:?}");
    }
}
