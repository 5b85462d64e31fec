//! Where a text may be divided.

use super::speakers::among;

const ABBREVIATIONS: [&str; 9] = ["mr", "mrs", "ms", "dr", "prof", "st", "mt", "ft", "vs"];

/// The sentences and lines of a text, each with the space after it, so that together they are the text.
pub fn split(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let after = text[first_end(text)..].trim_start();
        let (sentence, rest) = text.split_at(text.len() - after.len());
        text = rest;
        Some(sentence).filter(|sentence| !sentence.is_empty())
    })
}

fn first_end(text: &str) -> usize {
    let mut marks = text.match_indices(['.', '!', '?', '\n', '。', '！', '？', '।']);
    let end = marks.find(|(at, mark)| {
        let spaced = text[at + mark.len()..].starts_with(char::is_whitespace);
        match *mark {
            "." => spaced && !is_abbreviation(text[..*at].rsplit(char::is_whitespace).next().unwrap_or_default()),
            "!" | "?" => spaced,
            _ => true,
        }
    });
    end.map_or(text.len(), |(at, mark)| at + mark.len())
}

fn is_abbreviation(word: &str) -> bool {
    (word.len() == 1 && word.starts_with(char::is_uppercase)) || among(word, &ABBREVIATIONS)
}

/// The whole text in pieces of at most `limit` bytes, divided at a sentence's end, else at a space, else anywhere.
pub fn pieces(mut text: &str, limit: usize) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let (piece, rest) = text.split_at(piece_end(text, limit.max(char::MAX.len_utf8())));
        text = rest;
        Some(piece).filter(|piece| !piece.is_empty())
    })
}

fn piece_end(text: &str, limit: usize) -> usize {
    if text.len() <= limit {
        return text.len();
    }
    let window = &text[..(0..=limit).rfind(|at| text.is_char_boundary(*at)).unwrap_or(0)];
    let last_sentence = window.len() - split(window).last().map_or(0, str::len);
    let last_word = window.trim_end_matches(|c: char| !c.is_whitespace()).len();
    [last_sentence, last_word].into_iter().find(|end| *end > 0).unwrap_or(window.len())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn abbreviations_and_addresses_end_no_sentence() {
        let sentences: Vec<_> = split("I met Dr. I. Falk. Mail a@b.org! 好。Bye\nnow").collect();
        assert_eq!(sentences, ["I met Dr. I. Falk. ", "Mail a@b.org! ", "好。", "Bye\n", "now"]);
    }

    #[test]
    fn pieces_end_where_sentences_do() {
        assert_eq!(
            pieces("One two. Three four. Five.", 16).collect::<Vec<_>>(),
            ["One two. ", "Three four. ", "Five."]
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn no_text_is_lost_and_no_piece_is_too_long(text in "[aÄ好😀.!。 \n]{0,80}", limit in 4..30_usize) {
            prop_assert!(pieces(&text, limit).all(|piece| piece.len() <= limit));
            prop_assert_eq!(pieces(&text, limit).collect::<String>(), text);
        }
    }
}
