//! Compares the vectors of tags, to find those that are used in the same contexts.

use super::{Matrix, UNKNOWN_TAG, read_vector, scan_vector};
use crate::row::dot;
use crate::{Dots, Measure, Result, TagId, entries};

/// Covers a tag's dot product, and its place in the lists of scores that are made from it.
const BYTES_PER_TAG: usize = 32;

/// Scores `tag` against all others, and returns those that reach `least_score`, in no order.
/// Tags whose vectors have no dimension in common with its own are left out.
pub fn similar_tags(
    matrix: &mut impl Matrix,
    tag: TagId,
    measure: Measure,
    least_score: f32,
) -> Result<Vec<(TagId, f32)>> {
    let Some(own) = matrix.stats(tag) else { return Ok(Vec::new()) };
    matrix.reserve(BYTES_PER_TAG * matrix.tag_ids());
    let mut scored = Vec::new();
    for (other, dot) in (0..).zip(dot_products(matrix, tag)?.0) {
        if dot > 0
            && other != tag
            && let Some(stats) = matrix.stats(other)
        {
            let score = measure.score(dot, own.squared_length, stats.squared_length);
            if score >= least_score {
                scored.push((other, score));
            }
        }
    }
    Ok(scored)
}

/// The dot products of one tag with all tags. The matrix is symmetric, so the row of a dimension lists the tags that
/// have a count in that dimension.
fn dot_products(matrix: &mut impl Matrix, tag: TagId) -> Result<Dots> {
    let mut dots = Dots::zeros(matrix.tag_ids());
    for (dimension, weight) in entries(&read_vector(matrix, tag)?) {
        if !matrix.holds(dimension) {
            continue;
        }
        let mut is_damaged = false;
        scan_vector(matrix, dimension, |other, count| match dots.0.get_mut(other as usize) {
            Some(dot) => *dot = dot.wrapping_add(u64::from(weight) * u64::from(count)),
            None => is_damaged = true,
        });
        if is_damaged {
            return Err(UNKNOWN_TAG);
        }
    }
    Ok(dots)
}

/// Scores two tags from their rows. Returns `None` if either is outside the vocabulary.
pub fn similarity(matrix: &mut impl Matrix, tag: TagId, other: TagId, measure: Measure) -> Result<Option<f32>> {
    let Some(stats) = matrix.stats(tag) else { return Ok(None) };
    let Some(other_stats) = matrix.stats(other) else { return Ok(None) };
    let (row, other_row) = (read_vector(matrix, tag)?, read_vector(matrix, other)?);
    let dot = dot(&row, &other_row, |dimension| matrix.holds(dimension));
    Ok(Some(measure.score(dot, stats.squared_length, other_stats.squared_length)))
}
