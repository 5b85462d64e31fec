//! Which words and phrases name the same relation.

use std::collections::HashMap;
use std::sync::{LazyLock, OnceLock};

use super::{BASE_FORMS, Word};

const MARKS: [char; 4] = ['~', '?', '!', ':'];

/// A word's place in one line of the thesaurus.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Concept {
    pub line: usize,
    /// Whoever does the word's root is at the line's other side.
    pub converse: bool,
    pub symmetric: bool,
    /// Where in the text the phrase starts.
    pub start: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Voice {
    Question,
    Key,
}

struct Entry {
    words: Vec<Word>,
    only: Option<Voice>,
    /// Other words of its root mean something else.
    is_literal: bool,
    concept: Concept,
}

impl Entry {
    fn new(marked: &str, line: usize, text: &str) -> Self {
        let (symmetric, is_literal) = (text.starts_with('='), text.starts_with(':') || marked.contains(':'));
        let words: Vec<_> = marked.trim_start_matches(MARKS).split('_').map(Word::new).collect();
        let only = [('?', Voice::Question), ('!', Voice::Key)].into_iter().find(|(mark, _)| marked.contains(*mark));
        let converse = marked.contains('~') != words[0].names_what_is_done();
        Self { words, only: only.map(|it| it.1), is_literal, concept: Concept { line, converse, symmetric, start: 0 } }
    }
}

/// The entries that start alike. Stemming is most of the cost of reading them, so it waits until a word asks for them.
#[derive(Default)]
struct Page {
    written: Vec<(&'static str, usize, &'static str)>,
    read: OnceLock<Vec<Entry>>,
}

impl Page {
    /// Longer phrases first.
    fn entries(&self) -> &[Entry] {
        self.read.get_or_init(|| {
            let read = self.written.iter().map(|(marked, line, text)| Entry::new(marked, *line, text));
            let mut entries: Vec<_> = read.collect();
            entries.sort_by_key(|entry| std::cmp::Reverse(entry.words.len()));
            entries
        })
    }
}

static PAGES: LazyLock<HashMap<[u8; 3], Page>> = LazyLock::new(|| {
    let mut pages = HashMap::<_, Page>::new();
    for (line, text) in include_str!("thesaurus.txt").lines().filter(|line| !line.starts_with('#')).enumerate() {
        for marked in text.split(' ').filter(|entry| !["=", ":"].contains(entry)) {
            let first = marked.trim_start_matches(MARKS).split('_').next().unwrap_or_default();
            let page = pages.entry(heading(BASE_FORMS.get(first).unwrap_or(&first))).or_default();
            page.written.push((marked, line, text));
        }
    }
    pages
});

/// The letters that a word and its root share. The root of "fly" is "fli".
fn heading(word: &str) -> [u8; 3] {
    std::array::from_fn(|place| word.as_bytes().get(place).map_or(0, |it| if *it == b'y' { b'i' } else { *it }))
}

/// Gives each word its concepts, those of longer phrases first. `stranded` are prepositions that stand away from
/// their verb, as in "For whom do I work?".
pub fn find_concepts(words: &mut [Word], voice: Voice, stranded: &[&str]) {
    for start in 0..words.len() {
        let entries = PAGES.get(&heading(&words[start].root)).map(Page::entries).unwrap_or_default();
        for entry in entries.iter().filter(|entry| entry.only.is_none_or(|only| only == voice)) {
            let is_same = |(ours, theirs): &(&Word, &Word)| {
                if entry.is_literal { ours.lemma == theirs.lemma } else { ours.root == theirs.root }
            };
            let same = words[start..].iter().zip(&entry.words).take_while(is_same);
            let length = same.count();
            let is_whole = match &entry.words[length..] {
                [] => true,
                [last] => stranded.contains(&last.text.as_str()) || follows_an_object(last, &words[start + length..]),
                _ => false,
            };
            if is_whole {
                words[start..start + length]
                    .iter_mut()
                    .for_each(|word| word.concepts.push(Concept { start, ..entry.concept }));
            }
        }
    }
}

/// "Buys power *from*".
fn follows_an_object(last: &Word, rest: &[Word]) -> bool {
    matches!(rest, [object, next, ..]
        if last.is(&["to", "from"]) && next.text == last.text && !object.is_function_word() && !object.capital)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_entry_is_on_the_page_of_its_root() {
        let firsts = PAGES.iter().flat_map(|(at, page)| page.entries().iter().map(move |it| (at, &it.words[0])));
        let lost: Vec<_> = firsts.filter(|(at, word)| **at != heading(&word.root)).map(|it| &it.1.text).collect();
        assert!(lost.is_empty(), "{lost:?}");
    }
}
