//! Finds the tags that are used on the same items as a given tag.
//!
//! It returns contenders, in no order: the `n` best tags, all that tie with the last of them, and perhaps
//! some worse ones. The caller makes the final cut, because a tie is settled by the tags' values.

use super::{Matrix, read_counts};
use crate::{Association, TagId};

/// Each round of `contenders` scores this many times as many candidates as the round before.
const ROUND_GROWTH: usize = 4;

/// Each contender comes with its score, and with the number of items that it shares with `tag`.
pub fn related_tags(matrix: &mut impl Matrix, tag: TagId, measure: Association, n: usize) -> Vec<(TagId, f32, u32)> {
    let Some(own) = matrix.stats(tag) else { return Vec::new() };
    let counts = read_counts(matrix, tag);
    best_related(matrix, own.items, counts.into_iter(), measure, n)
}

/// The same for any set of `items`, given how many of them have each other tag.
pub(super) fn best_related(
    matrix: &mut impl Matrix,
    items: u32,
    counts: impl Iterator<Item = (TagId, u32)>,
    measure: Association,
    n: usize,
) -> Vec<(TagId, f32, u32)> {
    // A set may hold items that a tag's own count does not: those of queued writes, and several of one user.
    let score = |shared: u32, other_items: u32| measure.score(shared, items, other_items.max(shared));
    // The score is highest if the other tag is on as few items as it can be.
    let min_count = matrix.min_count();
    let candidates = counts.map(|(other, shared)| (score(shared, min_count), (other, shared))).collect();
    let scored = contenders(candidates, n, |_, (other, shared)| Some(score(shared, matrix.stats(other)?.items)));
    scored.into_iter().map(|(score, (other, shared))| (other, score, shared)).collect()
}

/// Scores only the candidates that may be among the `n` best. Each comes with an upper bound on its score, and `score`
/// returns `None` to leave it out.
///
/// An exact score needs the candidate's statistics, which are slow to fetch for all partners of a popular tag. So each
/// round scores the candidates with the highest bounds, and then drops those whose bound is below the `n`th best score.
pub(super) fn contenders<T: Copy>(
    mut bounded: Vec<(f32, T)>,
    n: usize,
    mut score: impl FnMut(f32, T) -> Option<f32>,
) -> Vec<(f32, T)> {
    let falling = |a: &(f32, T), b: &(f32, T)| b.0.total_cmp(&a.0);
    let (mut scored, mut round_size) = (Vec::new(), n);
    while round_size > 0 && !bounded.is_empty() {
        if round_size < bounded.len() {
            bounded.select_nth_unstable_by(round_size, falling);
        }
        let highest = bounded.drain(..round_size.min(bounded.len()));
        scored.extend(highest.filter_map(|(bound, candidate)| Some((score(bound, candidate)?, candidate))));
        if scored.len() >= n {
            let (_, &mut (nth_score, _), _) = scored.select_nth_unstable_by(n - 1, falling);
            bounded.retain(|&(bound, _)| bound >= nth_score);
        }
        round_size = round_size.saturating_mul(ROUND_GROWTH);
    }
    scored
}
