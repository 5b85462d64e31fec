//! An inverted index: for each term, the numbered texts that hold it.

use std::ops::Range;

use super::HashMap;
use super::terms::Term;

const MOST_COUNTED: u32 = 0b11;
const ASKED: u32 = 0b100;
const TEXT_SHIFT: u32 = 3;

/// A text's number, how often it has the term, and whether it has it only in questions.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Posting(u32);

impl Posting {
    fn new(text: u32, count: u32, is_asked: bool) -> Self {
        Self(text << TEXT_SHIFT | count.min(MOST_COUNTED) | if is_asked { ASKED } else { 0 })
    }

    pub fn text(self) -> u32 {
        self.0 >> TEXT_SHIFT
    }

    pub fn count(self) -> u32 {
        self.0 & MOST_COUNTED
    }

    pub fn is_asked(self) -> bool {
        self.0 & ASKED != 0
    }
}

#[derive(Default)]
pub struct Postings {
    /// Each in the order of the texts' numbers.
    lists: HashMap<Term, Vec<Posting>>,
    capacity: usize,
}

impl Postings {
    /// The number must be greater than any before. Each term comes with whether it stands in a question.
    pub fn add(&mut self, text: u32, mut terms: Vec<(Term, bool)>) {
        terms.sort_unstable();
        for repeats in terms.chunk_by(|a, b| a.0 == b.0) {
            let (term, is_only_asked) = repeats[0];
            let list = self.lists.entry(term).or_default();
            let before = list.capacity();
            list.push(Posting::new(text, repeats.len() as u32, is_only_asked));
            self.capacity += list.capacity() - before;
        }
    }

    pub fn of(&self, term: Term) -> &[Posting] {
        self.lists.get(&term).map_or(&[], Vec::as_slice)
    }

    /// Gives each text the number that stands at its old one.
    pub fn renumber(&mut self, numbers: &[u32]) {
        for list in self.lists.values_mut() {
            list.iter_mut().for_each(|it| *it = Posting::new(numbers[it.text() as usize], it.count(), it.is_asked()));
            list.sort_unstable();
            list.shrink_to_fit();
        }
        self.capacity = self.lists.values().map(Vec::capacity).sum();
    }

    pub fn bytes(&self) -> usize {
        self.lists.capacity() * size_of::<(Term, Vec<Posting>, usize)>() + self.capacity * size_of::<Posting>()
    }
}

/// Those postings of a sorted list that are of one text.
pub fn of_text(list: &[Posting], text: u32) -> impl Iterator<Item = Posting> {
    onwards(list, text).iter().copied().take_while(move |posting| posting.text() == text)
}

/// Those postings of a sorted list that are of these texts.
pub fn within(list: &[Posting], texts: Range<u32>) -> &[Posting] {
    onwards(&list[..list.len() - onwards(list, texts.end).len()], texts.start)
}

fn onwards(list: &[Posting], text: u32) -> &[Posting] {
    &list[list.partition_point(|posting| posting.text() < text)..]
}
