//! Which offset of a partition is safe to commit while its records finish in any order.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;

#[derive(Debug, Default)]
pub struct Offsets {
    /// How many records of each message have no outcome yet.
    unfinished: BTreeMap<i64, usize>,
    /// Where reading would go on.
    next: Option<i64>,
}

impl Offsets {
    pub fn received(&mut self, offset: i64, records: usize) {
        if records > 0 {
            *self.unfinished.entry(offset).or_default() += records;
        }
        self.next = Some(offset + 1);
    }

    /// A message that was received as one record, before it could be read, turns out to hold this many.
    pub fn recount(&mut self, offset: i64, records: usize) {
        *self.unfinished.entry(offset).or_insert(1) += records;
        self.settled(offset);
    }

    /// The client has passed everything before `position`, transaction markers included.
    pub fn passed(&mut self, position: i64) {
        self.next = Some(position);
    }

    /// One record of the message at `offset` has its outcome.
    pub fn settled(&mut self, offset: i64) {
        if let Entry::Occupied(mut records) = self.unfinished.entry(offset) {
            *records.get_mut() -= 1;
            if *records.get() == 0 {
                records.remove();
            }
        }
    }

    /// The lowest unfinished offset, else the next to read. `None` before anything is read.
    pub fn committable(&self) -> Option<i64> {
        self.unfinished.keys().next().copied().into_iter().chain(self.next).min()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::Index;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[derive(Clone, Debug)]
    enum Step {
        Receive { gap: i64, records: usize },
        PassMarker,
        Settle(Index),
    }

    fn steps() -> impl Strategy<Value = Vec<Step>> {
        let step = prop_oneof![
            3 => (0..3i64, 0..4usize).prop_map(|(gap, records)| Step::Receive { gap, records }),
            1 => Just(Step::PassMarker),
            5 => any::<Index>().prop_map(Step::Settle),
        ];
        prop::collection::vec(step, 0..200)
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn the_commit_is_the_lowest_unfinished_offset_and_never_goes_back(steps in steps()) {
            let (mut offsets, mut waiting, mut end) = (Offsets::default(), Vec::new(), 0);
            for step in steps {
                let before = offsets.committable();
                match step {
                    Step::Receive { gap, records } => {
                        offsets.received(end + gap, records);
                        waiting.extend(std::iter::repeat_n(end + gap, records));
                        end += gap + 1;
                    }
                    Step::PassMarker => {
                        end += 1;
                        offsets.passed(end);
                    }
                    Step::Settle(_) if waiting.is_empty() => {}
                    Step::Settle(which) => offsets.settled(waiting.swap_remove(which.index(waiting.len()))),
                }
                prop_assert_eq!(offsets.committable(), waiting.iter().min().copied().or((end > 0).then_some(end)));
                prop_assert!(offsets.committable() >= before);
            }
        }
    }

    #[test]
    fn a_truncated_log_is_not_committed_past_its_new_end() {
        let mut offsets = Offsets::default();
        offsets.received(90, 1);
        offsets.received(3, 0);
        assert_eq!(offsets.committable(), Some(4));
    }
}
