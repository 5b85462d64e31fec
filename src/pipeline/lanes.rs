//! A queue for each space. Spaces take turns, so that a huge backfill starves no one.

use std::collections::VecDeque;

use foldhash::HashMap;

use crate::domain::Digest;

pub struct Lanes<T> {
    lanes: HashMap<Digest, Lane<T>>,
    turns: VecDeque<Digest>,
    weight: usize,
}

struct Lane<T> {
    items: VecDeque<(usize, T)>,
    weight: usize,
}

impl<T> Default for Lanes<T> {
    fn default() -> Self {
        Self { lanes: HashMap::default(), turns: VecDeque::new(), weight: 0 }
    }
}

impl<T> Lanes<T> {
    pub fn push(&mut self, space: Digest, weight: usize, item: T) {
        let lane = self.lanes.entry(space).or_insert_with(|| {
            self.turns.push_back(space);
            Lane { items: VecDeque::new(), weight: 0 }
        });
        lane.items.push_back((weight, item));
        lane.weight += weight;
        self.weight += weight;
    }

    /// A lane's weight and its newest item.
    pub fn newest(&mut self, space: &Digest) -> Option<(usize, &mut T)> {
        let lane = self.lanes.get_mut(space)?;
        Some((lane.weight, &mut lane.items.back_mut()?.1))
    }

    /// For when more has been put into a lane's newest item.
    pub fn add_to_newest(&mut self, space: &Digest, weight: usize) {
        if let Some(lane) = self.lanes.get_mut(space)
            && let Some((of_item, _)) = lane.items.back_mut()
        {
            [of_item, &mut lane.weight, &mut self.weight].into_iter().for_each(|sum| *sum += weight);
        }
    }

    /// Puts the spaces that wait now in the order of their ids, and returns how many they are.
    pub fn sort_turns(&mut self) -> usize {
        self.turns.make_contiguous().sort_unstable();
        self.turns.len()
    }

    /// Of all that waits.
    pub fn weight(&self) -> usize {
        self.weight
    }

    pub fn is_empty(&self) -> bool {
        self.turns.is_empty()
    }

    /// The oldest items of the next eligible space, at least one, and their weight. `limit` is told the lane's.
    pub fn take(
        &mut self,
        limit: impl Fn(usize) -> usize,
        eligible: impl Fn(&Digest) -> bool,
    ) -> Option<(Digest, Vec<T>, usize)> {
        let space = self.turns.remove(self.turns.iter().position(eligible)?)?;
        let mut lane = self.lanes.remove(&space)?;
        let (limit, mut items, mut taken) = (limit(lane.weight), Vec::new(), 0);
        while let Some((weight, item)) =
            lane.items.pop_front_if(|(weight, _)| items.is_empty() || taken + *weight <= limit)
        {
            taken += weight;
            items.push(item);
        }
        if !lane.items.is_empty() {
            lane.weight -= taken;
            self.lanes.insert(space, lane);
            self.turns.push_back(space);
        }
        self.weight -= taken;
        Some((space, items, taken))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_lane_gives_way_after_each_turn() {
        let (busy, quiet) = (Digest::random(), Digest::random());
        let mut lanes = Lanes::default();
        (0..5).for_each(|item| lanes.push(busy, 10, item));
        lanes.push(quiet, 99, 5);
        let turns: Vec<_> = std::iter::from_fn(|| lanes.take(|_| 25, |_| true).map(|(_, items, _)| items)).collect();
        assert_eq!(turns, [vec![0, 1], vec![5], vec![2, 3], vec![4]]);
        assert_eq!(lanes.weight(), 0);
    }
}
