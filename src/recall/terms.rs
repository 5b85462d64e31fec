//! Text to the terms by which it is found, in any script.

use std::hash::{BuildHasher, Hash};
use std::sync::LazyLock;

use foldhash::quality::RandomState;
use frostem::{Algorithm, Stemmer};
use unicode_normalization::UnicodeNormalization;

use super::{HashMap, HashSet};
use crate::text;

/// Only a hash is kept, so an index holds no words.
pub type Term = u64;

const STOP_WORDS: &str = "a about after again all also am an and any are aren as at be because been before being \
    both but by can could couldn d did didn do does doesn doing don during each for from had hadn has hasn have \
    haven having he her here hers herself him himself his how i if in into is isn it its itself just ll m me my \
    myself nor of on once only or other our ours ourselves re s she should shouldn so some such t than that the \
    their theirs them themselves then there these they this those through to too ve very was wasn we were weren \
    what when where which while who whom whose why with would wouldn you your yours yourself yourselves";

/// English words, each before the forms of it that no stemmer knows.
const IRREGULAR: &str = "become became, begin began begun, break broke broken, bring brought, build built, buy \
    bought, catch caught, choose chose chosen, come came, draw drew drawn, drink drank drunk, \
    drive drove driven, eat ate eaten, fall fell fallen, feed fed, feel felt, fight fought, find \
    found, fly flew flown, forget forgot forgotten, get got gotten, give gave given, go went \
    gone goes, grow grew grown, hear heard, hold held, keep kept, know knew known, lead led, \
    leave left, lend lent, lose lost, make made, mean meant, meet met, pay paid, ride rode \
    ridden, run ran, say said, see saw seen, sell sold, send sent, shoot shot, sing sang sung, \
    sit sat, sleep slept, speak spoke spoken, spend spent, stand stood, steal stole stolen, swim \
    swam swum, take took taken, teach taught, tell told, think thought, throw threw thrown, \
    understand understood, wake woke woken, wear wore worn, win won, write wrote written, child \
    children, person people, man men, woman women, foot feet, tooth teeth";

/// Words whose terms one analyzer remembers.
const REMEMBERED: usize = 1 << 16;

pub fn hash(value: impl Hash) -> u64 {
    static STATE: LazyLock<RandomState> = LazyLock::new(RandomState::default);
    STATE.hash_one(value)
}

/// It remembers what it has stemmed, so one should serve many texts.
#[derive(Default)]
pub struct Analyzer(HashMap<u64, Option<Term>>);

impl Analyzer {
    /// In order, with repeats.
    pub fn terms(&mut self, text: &str) -> Vec<Term> {
        let mut terms = Vec::new();
        for word in text::words(&folded(text)) {
            if word.is_ascii() {
                terms.extend(self.term(word));
                continue;
            }
            let letters: Vec<_> = word.chars().collect();
            for run in letters.chunk_by(|a, b| Writing::of(*a) == Writing::of(*b)) {
                match Writing::of(run[0]) {
                    Writing::Spaced => terms.extend(self.term(&String::from_iter(run))),
                    writing => terms.extend(writing.grams(run).map(hash)),
                }
            }
        }
        terms
    }

    fn term(&mut self, word: &str) -> Option<Term> {
        if self.0.len() == REMEMBERED {
            self.0.clear();
        }
        *self.0.entry(hash(word)).or_insert_with(|| stem(word))
    }
}

fn stem(word: &str) -> Option<Term> {
    static STOPS: LazyLock<HashSet<&str>> = LazyLock::new(|| STOP_WORDS.split(' ').collect());
    static BASES: LazyLock<HashMap<&str, &str>> = LazyLock::new(|| {
        let words = IRREGULAR.split(", ").filter_map(|forms| forms.split_once(' '));
        words.flat_map(|(base, forms)| forms.split(' ').map(move |form| (form, base))).collect()
    });
    let word = BASES.get(word).copied().unwrap_or(word);
    let language = match word.chars().next()? {
        'Ͱ'..='Ͽ' => Algorithm::Greek,
        'Ѐ'..='ӿ' => Algorithm::Russian,
        '\u{600}'..='\u{6ff}' => Algorithm::Arabic,
        '\u{900}'..='\u{97f}' => Algorithm::Hindi,
        _ => Algorithm::English,
    };
    (!STOPS.contains(word)).then(|| hash(&*Stemmer::new(language).stem(word)))
}

/// Without case, and without the accents and vowel points that people leave out when they type.
fn folded(text: &str) -> String {
    let folded = text::fold_case(&text::plain(text));
    let optional = |c: &char| matches!(c, '\u{300}'..='\u{36f}' | '\u{591}'..='\u{5bd}' | '\u{64b}'..='\u{652}');
    let unstruck = |c| match c {
        'ø' => 'o',
        'ł' => 'l',
        'đ' => 'd',
        'ı' => 'i',
        other => other,
    };
    if folded.is_ascii() { folded } else { folded.nfd().filter(|c| !optional(c)).map(unstruck).nfc().collect() }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Writing {
    Spaced,
    /// Chinese and Japanese.
    Characters,
    Hangul,
    /// Thai, Lao, Burmese and Khmer.
    Unspaced,
}

impl Writing {
    fn of(letter: char) -> Self {
        match letter {
            '\u{3040}'..='\u{30ff}' => Self::Characters,
            _ if is_han(letter) => Self::Characters,
            '가'..='힣' => Self::Hangul,
            '\u{e00}'..='\u{eff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17ff}' => Self::Unspaced,
            _ => Self::Spaced,
        }
    }

    /// Pairs of letters, and the letters that can be words alone: a Han character, or a syllable before particles.
    fn grams(self, run: &[char]) -> impl Iterator<Item = &[char]> {
        let alone = move |(place, letter): &(usize, &[char])| {
            run.len() == 1 || is_han(letter[0]) || (self == Self::Hangul && *place == 0)
        };
        run.windows(2).chain(run.chunks(1).enumerate().filter(alone).map(|(_, letter)| letter))
    }
}

fn is_han(letter: char) -> bool {
    matches!(letter, '\u{3400}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{323af}')
}

#[cfg(test)]
mod tests {
    use super::*;

    fn finds(query: &str, text: &str) -> bool {
        let mut analyzer = Analyzer::default();
        let terms = analyzer.terms(text);
        analyzer.terms(query).iter().any(|term| terms.contains(term))
    }

    #[test]
    fn a_word_is_found_in_its_other_forms_in_any_script() {
        for (query, text) in [
            ("painting", "She PAINTED it"),
            ("buying", "I bought it"),
            ("sao", "São"),
            ("lodz", "Łódź"),
            ("strasse", "Straße"),
            ("qx210", "ＱＸ２１０"),
            ("москва", "Я живу в Москве"),
            ("北京", "我住在北京。"),
            ("猫", "我养了一只猫"),
            ("iphone", "我的iPhone坏了"),
            ("コーヒー", "毎朝コーヒーを飲む"),
            ("서울", "저는 서울에서 살아요"),
            ("집은", "집에 갔어요"),
            ("กรุงเทพ", "ฉันอยู่กรุงเทพมหานคร"),
        ] {
            assert!(finds(query, text), "{query}");
        }
    }

    #[test]
    fn likeness_and_function_words_find_nothing() {
        for (query, text) in
            [("Oman", "Romana"), ("QX210", "QX211"), ("what is the", "what is the"), ("부산", "서울에서")]
        {
            assert!(!finds(query, text), "{query}");
        }
    }
}
