//! Seeded chat records whose right claims are known.

use std::sync::LazyLock;

use jiff::Timestamp;
use rand::rngs::StdRng;
use rand::seq::{IndexedRandom, SliceRandom};
use rand::{RngExt, SeedableRng};
use regex::Regex;
use serde_json::{Value, json};

/// The verb, its key, and how many values it draws from.
const VERBS: [(&str, &str, usize); 3] =
    [("live in", "lives_in", 12), ("work at", "works_at", 12), ("like", "likes", 2000)];
const CHATTER: [&str; 4] = [
    "The weather has been strange all week.",
    "That took a good deal longer than expected.",
    "There was a long queue at the station again.",
    "It is hard to say without seeing the numbers.",
];
const START_OF_2020: i64 = 1_577_836_800;

/// Native text records. Subjects take turns, and each speaks about once a minute, in sittings days apart.
pub fn records(count: usize, subjects: usize, seed: u64) -> Vec<Value> {
    let mut rng = StdRng::seed_from_u64(seed);
    let record = |index: usize| {
        let (turn, subject) = ((index / subjects) as i64, index % subjects);
        let mut sentences = vec![CHATTER.choose(&mut rng).unwrap().to_string()];
        for (place, (verb, _, choices)) in VERBS.into_iter().enumerate() {
            if rng.random_ratio(1, 3) {
                sentences.push(format!("I {verb} {}.", name(1_000_000 * (place + 1) + rng.random_range(0..choices))));
            }
        }
        sentences.shuffle(&mut rng);
        let second = START_OF_2020 + turn / 20 * 3 * 86_400 + turn % 20 * 60 + rng.random_range(0..60);
        json!({
            "id": format!("r{seed}-{index}"),
            "subject": name(subject),
            "session": format!("s{}", turn / 20),
            "time": Timestamp::from_second(second).unwrap().to_string(),
            "speaker": "user",
            "text": sentences.join(" "),
        })
    };
    (0..count).map(record).collect()
}

/// What a perfect reader finds in a text.
pub fn claims(text: &str) -> Vec<Value> {
    static STATEMENT: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\bI (live in|work at|like) ([A-Z][a-z]+)\.").unwrap());
    let claim = |found: regex::Captures| {
        let (_, key, _) = VERBS.iter().find(|(verb, ..)| *verb == &found[1]).unwrap();
        json!({"key": key, "value": found[2]})
    };
    STATEMENT.captures_iter(text).map(claim).collect()
}

/// The same records, each bringing its claims, so that none needs the model.
pub fn with_claims(records: &[Value]) -> Vec<Value> {
    let mut records = records.to_vec();
    for record in records.iter_mut().filter(|record| record["claims"].is_null()) {
        record["claims"] = claims(record["text"].as_str().unwrap()).into();
    }
    records
}

pub fn shuffled_and_doubled(records: &[Value], seed: u64) -> Vec<Value> {
    let mut twice = [records, records].concat();
    twice.shuffle(&mut StdRng::seed_from_u64(seed));
    twice
}

/// A pronounceable name, distinct for each number.
pub fn name(number: usize) -> String {
    const CONSONANTS: &[u8] = b"bdfgklmnprstvz";
    const VOWELS: &[u8] = b"aeiou";
    let mut digits = number * 7919 + 104_729;
    let mut name = String::new();
    for letters in [CONSONANTS, VOWELS].repeat(4) {
        name.push(letters[digits % letters.len()].into());
        digits /= letters.len();
    }
    name[..1].to_uppercase() + &name[1..]
}
