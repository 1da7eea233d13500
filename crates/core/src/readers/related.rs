//! Finds the tags that are used on the same items as some given tags.
//!
//! Both functions return contenders, in no order: the `n` best tags, all that tie with the last of them, and perhaps
//! some worse ones. The caller makes the final cut, because a tie is settled by the tags' values.

use foldhash::HashMap;

use super::Matrix;
use crate::{Association, TagId};

/// Each round of `contenders` scores this many times as many candidates as the round before.
const ROUND_GROWTH: usize = 4;

/// Each contender comes with its score, and with the number of items that it shares with `tag`.
pub fn related_tags(matrix: &mut impl Matrix, tag: TagId, measure: Association, n: usize) -> Vec<(TagId, f32, u32)> {
    let Some(own) = matrix.stats(tag) else { return Vec::new() };
    let (mut candidates, min_count) = (Vec::new(), matrix.min_count());
    matrix.scan_row(tag, |other, shared| {
        // The score is highest if the other tag is on as few items as it can be.
        let fewest_items = shared.max(min_count);
        candidates.push((measure.score(shared, own.items, fewest_items), (other, shared)));
    });
    let scored = contenders(candidates, n, |_, (other, shared)| {
        Some(measure.score(shared, own.items, matrix.stats(other)?.items))
    });
    scored.into_iter().map(|(score, (other, shared))| (other, score, shared)).collect()
}

/// The score of a tag `b` is the mean of `C(a, b) / n(a)` over the `given` tags `a` that are in the vocabulary.
///
/// The given tags must be distinct. Their order is that of a floating-point sum, so it can change a score's last bit.
pub fn suggest_tags(matrix: &mut impl Matrix, given: &[TagId], n: usize) -> Vec<(TagId, f32)> {
    let given: Vec<_> = given.iter().filter_map(|&tag| Some((tag, matrix.stats(tag)?.items))).collect();
    let mut sums = HashMap::<TagId, f64>::default();
    for &(tag, items) in &given {
        matrix.allow_interrupt();
        matrix.scan_row(tag, |other, shared| *sums.entry(other).or_default() += f64::from(shared) / f64::from(items));
    }
    for (tag, _) in &given {
        sums.remove(tag);
    }
    let means = sums.into_iter().map(|(other, sum)| ((sum / given.len() as f64) as f32, other));
    let scored = contenders(means.collect(), n, |mean, other| matrix.holds(other).then_some(mean));
    scored.into_iter().map(|(mean, other)| (other, mean)).collect()
}

/// Scores only the candidates that may be among the `n` best. Each comes with an upper bound on its score, and `score`
/// returns `None` to leave it out.
///
/// An exact score needs the candidate's statistics, which are slow to fetch for all partners of a popular tag. So each
/// round scores the candidates with the highest bounds, and then drops those whose bound is below the `n`th best score.
fn contenders<T: Copy>(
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
