//! A query as ranking sees it: weighted terms, and the speaker, days and keys that it names.

use indexmap::IndexSet;

use super::cache::Viewed;
use super::dates::Dates;
use super::sieve::Sieve;
use super::terms::{Analyzer, Term};
use super::{Query, cues, kindred};
use crate::domain::Time;
use crate::text;

/// The rest of a longer query is not read.
const QUERY_CHARS: usize = 4000;
/// Of more terms, the rarest are used.
const MOST_TERMS: usize = 32;
/// What is left of a speaker's name as a word to look for. People seldom say their own names.
const NAME_WEIGHT: f32 = 0.18;

pub struct Question {
    /// The rarest first. Each occurs, itself or by a kindred term, in some space that is read, or names a key or a speaker.
    pub terms: Vec<Weighted>,
    /// Of all its terms.
    pub weight: f32,
    /// The ontology's keys that it names, each with the terms that do so.
    keys: Vec<(String, Vec<Term>)>,
    /// The terms of the keys that it names only by an alias.
    pub implied: Vec<Weighted>,
    /// The first word that is in a speaker's name.
    pub speaker: Option<Term>,
    pub dates: Option<Dates>,
    pub asks_when: bool,
    pub sieve: Sieve,
    /// When beliefs must hold.
    pub time: Time,
}

pub struct Weighted {
    pub term: Term,
    pub weight: f32,
    /// Those that occur and that the query does not have itself.
    pub kindred: Vec<Term>,
}

impl Question {
    /// Rarity is counted over all the spaces, so that their scores compare.
    pub fn new(query: &Query, views: &[Viewed]) -> Self {
        let (text, time) = (text::shorten(&query.text, QUERY_CHARS), query.as_of.unwrap_or_else(Time::now));
        let mut analyzer = Analyzer::default();
        let asked: IndexSet<_> = analyzer.terms(&text).into_iter().collect();
        let key_names = views.iter().take(1).flat_map(|view| &view.key_names);
        let keys: Vec<_> =
            key_names.filter(|(_, name)| name.iter().all(|term| asked.contains(term))).cloned().collect();
        let implied: IndexSet<_> = keys.iter().flat_map(|(key, _)| analyzer.terms(key)).collect();

        let indexes = || views.iter().map(|view| &view.index);
        let passages = indexes().map(|index| index.passages.len()).sum();
        let holding = |term| indexes().map(|it| it.said.of(term).len().max(it.claimed.of(term).len())).sum::<usize>();
        let is_speaker = |term: &Term| indexes().any(|index| index.speakers.contains_key(term));
        let weighted = |&term: &Term| {
            let kindred = kindred::of(term).iter().copied().filter(|it| !asked.contains(it) && holding(*it) > 0);
            let kindred: Vec<_> = kindred.collect();
            let holding = if holding(term) > 0 { holding(term) } else { kindred.iter().copied().map(holding).sum() };
            let weight = rarity(holding, passages) * if is_speaker(&term) { NAME_WEIGHT } else { 1.0 };
            Weighted { term, weight, kindred }
        };
        let names = |term: &Term| is_speaker(term) || keys.iter().any(|(_, name)| name.contains(term));
        let counts = |it: &Weighted| holding(it.term) > 0 || !it.kindred.is_empty() || names(&it.term);
        let mut terms: Vec<_> = asked.iter().map(weighted).filter(counts).collect();
        terms.sort_by(|a, b| b.weight.total_cmp(&a.weight));
        terms.truncate(MOST_TERMS);
        Self {
            weight: terms.iter().map(|it| it.weight).sum::<f32>().max(f32::MIN_POSITIVE),
            terms,
            implied: implied.difference(&asked).take(MOST_TERMS).map(weighted).collect(),
            keys,
            speaker: asked.iter().copied().find(is_speaker),
            dates: Dates::named_in(&text, time.into()),
            asks_when: cues::asks_when(&text),
            sieve: Sieve::new(&query.filter, query.as_of),
            time,
        }
    }

    /// The share of its weight that these terms, and this key by any of its names, account for.
    pub fn covered_by(&self, terms: &[Term], key: &str) -> f32 {
        let names_key = |term: &Term| self.keys.iter().any(|(named, name)| named == key && name.contains(term));
        let covered = |it: &Weighted| match terms.contains(&it.term) || names_key(&it.term) {
            true => it.weight,
            false if it.kindred.iter().any(|term| terms.contains(term)) => it.weight * kindred::WEIGHT,
            false => 0.0,
        };
        self.terms.iter().map(covered).sum::<f32>() / self.weight
    }

    pub fn has(&self, term: Term) -> bool {
        self.terms.iter().any(|it| it.term == term)
    }
}

/// BM25's inverse document frequency.
pub fn rarity(holding: usize, all: usize) -> f32 {
    (1.0 + (all.saturating_sub(holding) as f32 + 0.5) / (holding as f32 + 0.5)).ln()
}
