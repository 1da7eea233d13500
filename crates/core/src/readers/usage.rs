//! What the use of two tags says about whether they are one word.

use itertools::Itertools;

use super::{Matrix, read_counts, similarity};
use crate::variants::is_used_instead;
use crate::{Doubt, Measure, Result, TagId};

/// Two well-used tags whose contexts are less alike are different words.
const LEAST_LIKENESS: f32 = 0.15;
/// With fewer items, a context is partly chance, and less likeness is asked for. Below one part in this many, none is.
const WELL_USED_DIVISOR: u32 = 5;

/// The tags that share items with a tag, as a vector of length 1. It is the same under any weighting, and popular tags
/// count for less in it than in a row of counts, where they make all tags look alike.
struct Context(Vec<(TagId, f64)>);

impl Context {
    fn of(matrix: &mut impl Matrix, tag: TagId) -> Self {
        matrix.allow_interrupt();
        let counts = read_counts(matrix, tag).into_iter();
        let weigh = |(other, shared)| Some((other, f64::from(shared) / f64::from(matrix.stats(other)?.items).sqrt()));
        let mut context: Vec<_> = counts.filter_map(weigh).collect();
        let length = context.iter().map(|&(_, weight)| weight * weight).sum::<f64>().sqrt();
        context.iter_mut().for_each(|(_, weight)| *weight /= length);
        Self(context)
    }

    fn likeness(&self, other: &Self) -> f32 {
        let pairs = self.0.iter().merge_join_by(&other.0, |a, b| a.0.cmp(&b.0));
        pairs.filter_map(|pair| pair.both()).map(|(a, b)| a.1 * b.1).sum::<f64>() as f32
    }
}

/// Whether the use of two tags with similar spellings meets the doubt that those leave.
pub fn are_one_word(matrix: &mut impl Matrix, [tag, other]: [TagId; 2], doubt: Doubt) -> Result<bool> {
    let Doubt { least_cosine, well_used, must_be_used_instead } = doubt;
    matrix.allow_interrupt();
    if least_cosine > 0.0 && f64::from(similarity(matrix, tag, other, Measure::Cosine)?.unwrap_or(0.0)) < least_cosine {
        return Ok(false);
    }
    let mut items = |tag| matrix.stats(tag).map_or(0, |stats| stats.items);
    let items = items(tag).min(items(other));
    let shared = |matrix| read_counts(matrix, tag).into_iter().find(|it| it.0 == other).map_or(0, |it| it.1);
    if must_be_used_instead && !is_used_instead(shared(&mut *matrix), items) {
        return Ok(false);
    }
    let items = items.min(well_used);
    if items < well_used / WELL_USED_DIVISOR {
        return Ok(true);
    }
    let (own, others) = (Context::of(matrix, tag), Context::of(matrix, other));
    let is_unknown = own.0.is_empty() || others.0.is_empty();
    Ok(is_unknown || own.likeness(&others) >= LEAST_LIKENESS * items as f32 / well_used as f32)
}
