//! Finds the tags that belong beside some given tags. Both functions return contenders, as `related_tags` does.
//!
//! The given tags must be distinct. Their order is that of a floating-point sum, so it can change a score's last bit.

use foldhash::HashMap;

use super::Matrix;
use super::items::ItemSource;
use super::related::contenders;
use super::similar_items::{ItemWeighting, nearest_items};
use crate::TagId;

/// So many items vote.
const VOTERS: usize = 100;
/// The counts have this share of the say. They decide among the tags that few voters have.
const SHARE_OF_COUNTS: f64 = 0.15;

/// The score of a tag `b` is the mean of `C(a, b) / n(a)` over the `given` tags `a` that are in the vocabulary.
pub fn suggest_tags(
    matrix: &mut impl Matrix,
    given: &[TagId],
    is_allowed: impl Fn(TagId) -> bool,
    n: usize,
) -> Vec<(TagId, f32)> {
    let scores = mean_probabilities(matrix, given);
    best(matrix, scores, |tag| is_allowed(tag) && !given.contains(&tag), n)
}

/// Blends that score with the share of the nearest items that have the tag, each weighted by the cube of its similarity.
pub fn suggest_tags_by_neighbours(
    source: &impl ItemSource,
    matrix: &mut impl Matrix,
    given: &[TagId],
    is_allowed: impl Fn(TagId) -> bool,
    n: usize,
) -> Vec<(TagId, f32)> {
    let mut scores = mean_probabilities(matrix, given);
    scores.values_mut().for_each(|score| *score *= SHARE_OF_COUNTS);
    let voters = nearest_items(source, matrix, given, ItemWeighting::Idf, VOTERS);
    let weight = |similarity: f32| f64::from(similarity).powi(3);
    let total: f64 = voters.iter().map(|&(similarity, _)| weight(similarity)).sum();
    for (similarity, tags) in voters {
        let vote = (1.0 - SHARE_OF_COUNTS) * weight(similarity) / total;
        tags.into_iter().for_each(|tag| *scores.entry(tag).or_default() += vote);
    }
    best(matrix, scores, |tag| is_allowed(tag) && !given.contains(&tag), n)
}

fn mean_probabilities(matrix: &mut impl Matrix, given: &[TagId]) -> HashMap<TagId, f64> {
    let given: Vec<_> = given.iter().filter_map(|&tag| Some((tag, matrix.stats(tag)?.items))).collect();
    let mut sums = HashMap::<TagId, f64>::default();
    for &(tag, items) in &given {
        matrix.allow_interrupt();
        matrix.scan_row(tag, |other, shared| *sums.entry(other).or_default() += f64::from(shared) / f64::from(items));
    }
    sums.values_mut().for_each(|sum| *sum /= given.len() as f64);
    sums
}

fn best(
    matrix: &mut impl Matrix,
    scores: HashMap<TagId, f64>,
    is_allowed: impl Fn(TagId) -> bool,
    n: usize,
) -> Vec<(TagId, f32)> {
    let scores = scores.into_iter().map(|(tag, score)| (score as f32, tag));
    let scored = contenders(scores.collect(), n, |score, tag| (is_allowed(tag) && matrix.holds(tag)).then_some(score));
    scored.into_iter().map(|(score, tag)| (tag, score)).collect()
}
