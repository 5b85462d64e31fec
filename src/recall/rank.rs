//! Ranks the passages of one space, with work that does not grow with the space.
//!
//! The latest postings of each term give a few seeds. Those and the turns around them are then scored in full:
//! BM25 over a passage together with its neighbours and its thread, times what speaks for it apart from its words.

use std::ops::RangeInclusive;

use super::index::{Index, Passage, day_term};
use super::postings::{self, Posting};
use super::question::{Question, Weighted, rarity};
use super::terms::Term;
use super::{HashMap, kindred};

/// Postings that are read for one term, the latest first.
const SCANNED: usize = 3000;
/// The same for all the kindred terms of one term.
const SCANNED_KINDRED: usize = 1000;
const SEEDS: usize = 60;
/// Passages that are scored only for being of the days that the query names.
const OF_NAMED_DAYS: usize = 100;

/// BM25's `k1` and `b`.
const SATURATION: f32 = 0.7;
const LENGTH_EFFECT: f32 = 0.4;

/// How far from a passage its neighbours lie.
const REACH: usize = 2;
/// What a term counts for in each turn from two before a passage to two after it.
const STATED: [f32; 2 * REACH + 1] = [0.36, 0.24, 1.0, 0.25, 0.16];
/// The same for a term in a question, which says more of the turn that answers it than of its own.
const ASKED: [f32; 2 * REACH + 1] = [0.4, 1.3, 0.45, 0.13, 0.14];
/// Added to every match, so that the other signals can lift a weak one.
const FLOOR: f32 = 0.3;
/// Like [`SATURATION`], for the count of a term in a whole thread.
const THREAD_SATURATION: f32 = 0.75;
/// Stands in for the thread's match where a passage has no thread.
const THREADLESS: f32 = 1.3;

const NAMED_SPEAKER: f32 = 1.4;
const NAMED_DAY: f32 = 2.7;
const SOON_AFTER: f32 = 1.6;
const TELLS_WHEN_ASKED: f32 = 1.35;
/// For the first turn of a dialogue, and less and less for the next ones. People open with their news.
const OPENING: f32 = 0.17;
/// For each of: it tells a time, it has a name in it, it is in the first person, it follows a question.
const INFORMATIVE: f32 = 1.06;

pub struct Hit {
    pub passage: u32,
    /// About 1 for a passage that has each term once.
    pub score: f32,
    pub reasons: Vec<&'static str>,
}

/// The best first. If so many match, there are at least `limit`.
pub fn rank(index: &Index, question: &Question, limit: usize) -> Vec<Hit> {
    let mut ranking = Ranking::new(index, question);
    let seeds = ranking.seeds(SEEDS.max(limit));
    let of_days = question.dates.iter().flat_map(|dates| dates.days().rev());
    let of_days = of_days.flat_map(|day| ranking.admitted(index.said.of(day_term(day))));
    let of_days: Vec<_> = of_days.map(Posting::text).take(OF_NAMED_DAYS.max(limit)).collect();

    let mut places = Vec::new();
    for (passage, reach) in seeds.into_iter().map(|it| (it, REACH)).chain(of_days.into_iter().map(|it| (it, 0))) {
        let place = index.place_of(passage);
        // Only in a dialogue does a turn say something of words that it does not have.
        let (turns, reach) =
            index.thread_of(passage).map_or((&[][..], 0), |it| (&it.passages, reach * usize::from(it.is_dialogue)));
        places.push((passage, place));
        places.extend(around(place, reach).filter_map(|place| Some((*turns.get(place)?, place))));
    }
    places.sort_unstable();
    places.dedup();
    places.retain(|(passage, _)| ranking.admits(*passage));
    let mut hits: Vec<_> = places.into_iter().rev().map(|(passage, place)| ranking.hit(passage, place)).collect();

    // An answer may come before its question, but the first place is for a passage that has a word of the query.
    let is_direct = |hit: &Hit| hit.reasons.iter().any(|reason| ["words", "date"].contains(reason));
    let ceiling = hits.iter().filter(|hit| is_direct(hit)).map(|hit| hit.score).fold(0.0, f32::max);
    hits.iter_mut().filter(|hit| !is_direct(hit)).for_each(|hit| hit.score = hit.score.min(ceiling.next_down()));
    hits.sort_by(|a, b| b.score.total_cmp(&a.score));
    hits
}

/// The records whose claims or summaries match best.
pub fn readings(index: &Index, question: &Question, limit: usize) -> Vec<u32> {
    let record_of = |reading: u32| question.sieve.reader_of(index, reading);
    let mut scores = Vec::new();
    for it in question.terms.iter().chain(&question.implied) {
        let kindred = it.kindred.iter().map(|term| (*term, kindred::WEIGHT, SCANNED_KINDRED / it.kindred.len()));
        for (term, share, count) in kindred.chain([(it.term, 1.0, SCANNED)]) {
            let readings = postings::within(index.claimed.of(term), question.sieve.span(index).readings);
            let readings = readings.iter().rev().map(|posting| posting.text());
            let admitted = readings.filter(|reading| record_of(*reading).is_some()).take(count);
            scores.extend(admitted.map(|reading| (reading, it.weight * share)));
        }
    }
    best(scores, limit).into_iter().filter_map(record_of).collect()
}

/// What the query's speaker and dates make of a passage, as a factor.
pub fn circumstances(index: &Index, question: &Question, passage: u32, reasons: &mut Vec<&'static str>) -> f32 {
    let Passage { record, speaker, cues, .. } = index.passages[passage as usize];
    let (time, dates) = (index.records[record as usize].time, question.dates.as_ref());
    let named = question.speaker.and_then(|name| index.speakers.get(&name));
    let is_of_day = dates.is_some_and(|dates| dates.hold(time));
    let signals = [
        (
            named.zip(speaker).is_some_and(|(named, speaker)| named.binary_search(&speaker).is_ok()),
            NAMED_SPEAKER,
            "speaker",
        ),
        (is_of_day, NAMED_DAY, "date"),
        (!is_of_day && dates.is_some_and(|dates| dates.are_just_before(time)), SOON_AFTER, "date"),
        (question.asks_when && cues.tells_time, TELLS_WHEN_ASKED, "time"),
    ];
    let present = || signals.into_iter().filter(|(is_present, ..)| *is_present);
    reasons.extend(present().map(|(.., reason)| reason));
    present().map(|(_, factor, _)| factor).product()
}

struct Ranking<'a> {
    index: &'a Index,
    question: &'a Question,
    lists: Vec<List<'a>>,
    threads: HashMap<u32, f32>,
    /// Where in `counts` a passage's start.
    counted: HashMap<u32, usize>,
    /// For a passage and each term in turn: its density where it is stated, and where it is only asked.
    counts: Vec<[f32; 2]>,
}

/// Where one term of the query occurs.
struct List<'a> {
    /// The term's share of the query's weight.
    share: f32,
    own: &'a [Posting],
    /// The latest admitted postings of its kindred terms, in order.
    kindred: Vec<Posting>,
}

impl List<'_> {
    /// Each with what it counts for.
    fn parts(&self) -> [(&[Posting], f32); 2] {
        [(self.own, 1.0), (&self.kindred, kindred::WEIGHT)]
    }
}

impl<'a> Ranking<'a> {
    fn new(index: &'a Index, question: &'a Question) -> Self {
        let (threads, counted) = Default::default();
        let ranking = Self { index, question, lists: Vec::new(), threads, counted, counts: Vec::new() };
        Self { lists: question.terms.iter().map(|term| ranking.list(term)).collect(), ..ranking }
    }

    fn list(&self, Weighted { term, weight, kindred }: &Weighted) -> List<'a> {
        let latest = |term: &Term| self.admitted(self.index.said.of(*term)).take(SCANNED_KINDRED / kindred.len());
        let mut kindred: Vec<_> = kindred.iter().flat_map(latest).collect();
        kindred.sort();
        List { share: weight / self.question.weight, own: self.index.said.of(*term), kindred }
    }

    fn admits(&self, passage: u32) -> bool {
        self.question.sieve.admits(self.index, self.index.passages[passage as usize].record)
    }

    /// The latest first.
    fn admitted(&self, list: &[Posting]) -> impl Iterator<Item = Posting> {
        let list = postings::within(list, self.question.sieve.span(self.index).passages);
        list.iter().rev().copied().filter(|posting| self.admits(posting.text()))
    }

    fn density(&self, posting: Posting) -> f32 {
        let length = f32::from(self.index.passages[posting.text() as usize].length) / self.index.mean_length();
        posting.count() as f32 / (1.0 - LENGTH_EFFECT + LENGTH_EFFECT * length)
    }

    /// The passages that match best by themselves. On the way it learns how well each thread matches.
    fn seeds(&mut self, count: usize) -> Vec<u32> {
        let (mut scores, mut threads) = (Vec::new(), HashMap::default());
        for list in &self.lists {
            let (mut in_threads, mut holding) = (Vec::new(), 0);
            for (postings, weight) in list.parts().into_iter().filter(|(postings, _)| !postings.is_empty()) {
                let first = scores.len();
                for posting in self.admitted(postings).take(SCANNED) {
                    scores.push((posting.text(), list.share * saturated(weight * self.density(posting))));
                    let thread = self.index.passages[posting.text() as usize].thread;
                    in_threads.extend(thread.map(|thread| (thread, weight * posting.count() as f32)));
                }
                in_threads = summed(in_threads);
                if holding == 0 {
                    holding = in_threads.len() * postings.len() / (scores.len() - first).max(1);
                }
            }
            let weight = rarity(holding, self.index.threads.len()) / self.question.weight;
            for (thread, count) in in_threads {
                *threads.entry(thread).or_default() += weight.min(1.0) * count / (count + THREAD_SATURATION);
            }
        }
        self.threads = threads;
        best(scores, count)
    }

    fn counts_of(&mut self, passage: u32) -> usize {
        if let Some(start) = self.counted.get(&passage) {
            return *start;
        }
        let start = self.counts.len();
        for list in &self.lists {
            let mut densities = [0.0; 2];
            for (postings, weight) in list.parts() {
                for posting in postings::of_text(postings, passage) {
                    densities[usize::from(posting.is_asked())] += weight * self.density(posting);
                }
            }
            self.counts.push(densities);
        }
        self.counted.insert(passage, start);
        start
    }

    /// `place` is the passage's in its thread.
    fn hit(&mut self, passage: u32, place: usize) -> Hit {
        let (index, thread) = (self.index, self.index.thread_of(passage));
        let turn = |offset: usize| match thread {
            Some(thread) => thread.passages.get((place + offset).checked_sub(REACH)?).copied(),
            None => (offset == REACH).then_some(passage),
        };
        let window: [_; 2 * REACH + 1] = std::array::from_fn(|offset| turn(offset).filter(|it| self.admits(*it)));
        let starts = window.map(|turn| turn.map(|turn| self.counts_of(turn)));
        let (mut matched, mut reasons) = (0.0, Vec::new());
        for (term, list) in self.lists.iter().enumerate() {
            let mut sum = 0.0;
            for (offset, start) in starts.iter().enumerate() {
                let [stated, asked] = start.map_or([0.0; 2], |start| self.counts[start + term]);
                sum += stated * STATED[offset] + asked * ASKED[offset];
                let reason = if offset == REACH { "words" } else { "context" };
                if stated + asked > 0.0 && !reasons.contains(&reason) {
                    reasons.push(reason);
                }
            }
            matched += list.share * saturated(sum);
        }

        let Passage { cues, thread: number, .. } = index.passages[passage as usize];
        let matched = match number {
            Some(number) => matched + self.threads.get(&number).unwrap_or(&0.0),
            None => matched * THREADLESS,
        };
        let mut factor = circumstances(index, self.question, passage, &mut reasons);
        if thread.is_some_and(|thread| thread.is_dialogue) {
            let answers = window[REACH - 1].is_some_and(|before| index.passages[before as usize].cues.asks);
            let informs = [cues.tells_time, cues.has_name, cues.is_personal, answers].into_iter().filter(|it| *it);
            factor *= INFORMATIVE.powi(informs.count() as i32) * (1.0 + OPENING / (1 + place) as f32);
        }
        Hit { passage, score: (matched + FLOOR) * factor, reasons }
    }
}

fn around(place: usize, reach: usize) -> RangeInclusive<usize> {
    place.saturating_sub(reach)..=place + reach
}

fn saturated(density: f32) -> f32 {
    density * (SATURATION + 1.0) / (density + SATURATION)
}

/// The sum for each number. The parts come in sorted runs, which a stable sort merely merges.
fn summed(mut parts: Vec<(u32, f32)>) -> Vec<(u32, f32)> {
    parts.sort_by_key(|(number, _)| std::cmp::Reverse(*number));
    parts.dedup_by(|part, sum| {
        sum.1 += if part.0 == sum.0 { part.1 } else { 0.0 };
        part.0 == sum.0
    });
    parts
}

/// The numbers with the highest sums, in order. Of equal ones, the greater comes first.
pub fn best(parts: Vec<(u32, f32)>, count: usize) -> Vec<u32> {
    let order = |a: &(u32, f32), b: &(u32, f32)| b.1.total_cmp(&a.1).then(b.0.cmp(&a.0));
    let mut sums = summed(parts);
    if sums.len() > count {
        sums.select_nth_unstable_by(count, order);
        sums.truncate(count);
    }
    sums.sort_unstable_by(order);
    sums.into_iter().map(|(number, _)| number).collect()
}
