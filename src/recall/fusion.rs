//! Joins the ranking by words and the ranking by meaning, whose scores do not compare, by their ranks.

use indexmap::IndexMap;

use super::rank::Hit;

/// How many hits of each ranking are joined.
pub const DEPTH: usize = 100;
/// What a ranking's first place is worth, and the place at which half of that is left.
type Worth = (f32, f32);
const WORDS: Worth = (1.0, 10.0);
/// Words come with their neighbours and their threads, which makes them the better guide. So only the very nearest
/// passages count for much, though the nearest of all can reach the first ten with no word of the query.
const MEANING: Worth = (0.6, 2.0);

/// Each ranking has a list for each space, and so has the result, the best first.
pub fn fuse(by_words: Vec<Vec<Hit>>, by_meaning: Vec<Vec<Hit>>) -> Vec<Vec<Hit>> {
    let mut fused: Vec<IndexMap<u32, Hit>> = by_words.iter().map(|_| IndexMap::new()).collect();
    for (ranking, (first, half), reason) in [(by_words, WORDS, None), (by_meaning, MEANING, Some("meaning"))] {
        let spaced = |(space, hits): (usize, Vec<Hit>)| hits.into_iter().map(move |hit| (space, hit));
        let mut hits: Vec<_> = ranking.into_iter().enumerate().flat_map(spaced).collect();
        hits.sort_by(|a, b| b.1.score.total_cmp(&a.1.score));
        for (rank, (space, hit)) in hits.into_iter().enumerate() {
            let joined = fused[space].entry(hit.passage).or_insert(Hit { score: 0.0, ..hit });
            joined.score += first * half / (half + rank as f32);
            joined.reasons.extend(reason);
        }
    }
    let in_order = |hits: IndexMap<_, Hit>| hits.sorted_by(|_, a, _, b| b.score.total_cmp(&a.score));
    fused.into_iter().map(|hits| in_order(hits).map(|(_, hit)| hit).collect()).collect()
}
