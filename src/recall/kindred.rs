//! Everyday English words that answer a word of a query: a question about pets is answered by a dog.

use std::sync::LazyLock;

use super::HashMap;
use super::terms::{Analyzer, Term};

/// What a kindred word counts for, beside the word itself.
pub const WEIGHT: f32 = 0.38;

pub fn of(term: Term) -> &'static [Term] {
    static KINDRED: LazyLock<HashMap<Term, Vec<Term>>> = LazyLock::new(|| {
        let (mut kindred, mut analyzer) = (HashMap::<_, Vec<_>>::default(), Analyzer::default());
        let lines = include_str!("kindred.txt").lines().filter_map(|line| line.split_once(':'));
        for (asked, answers) in lines {
            let answers = analyzer.terms(answers);
            analyzer.terms(asked).into_iter().for_each(|term| kindred.entry(term).or_default().extend(&answers));
        }
        for terms in kindred.values_mut() {
            terms.sort_unstable();
            terms.dedup();
        }
        kindred
    });
    KINDRED.get(&term).map_or(&[], Vec::as_slice)
}

/// Whether some word of `thing` answers `kind`, as "guitar" does "instrument".
pub fn is_kind_of(thing: &str, kind: &str) -> bool {
    let mut analyzer = Analyzer::default();
    let answers = analyzer.terms(kind).first().map_or(&[][..], |term| of(*term));
    !answers.is_empty() && analyzer.terms(thing).iter().any(|term| answers.contains(term))
}
