//! Finds the items whose tags are most like those of a given item.

use super::Vocabulary;
use super::items::{ItemScorer, ItemSource, best_items};
use crate::{Measure, TagId};

/// Returns the `n` other items with the highest cosines to `item`, best first. A tie goes to the lower item.
pub fn similar_items<S: ItemSource>(
    source: &S,
    vocabulary: &mut impl Vocabulary,
    item: &S::Key,
    n: usize,
) -> Vec<(S::Key, f32)> {
    let mut own = source.tags_of(item);
    own.retain(|&tag| vocabulary.holds(tag));
    // The item finds itself too, so ask for one more.
    let best = best_items(source, vocabulary, &own, SetCosine { own: &own }, n.saturating_add(1));
    best.into_iter().filter(|(other, _)| source.compare(other, item).is_ne()).take(n).collect()
}

/// The cosine of two sets of tags: the number that they share, over the square root of the product of their sizes.
struct SetCosine<'a> {
    /// By rising id.
    own: &'a [TagId],
}

impl SetCosine<'_> {
    #[inline]
    fn cosine(&self, shared: usize, other_tags: usize) -> f32 {
        Measure::Cosine.score(shared as u64, self.own.len() as u64, other_tags as u64)
    }
}

impl ItemScorer for SetCosine<'_> {
    /// An item scores most if it has no tags besides the shared ones.
    fn ceiling(&self, wanted_tags: usize) -> Option<f32> {
        Some(self.cosine(wanted_tags, wanted_tags))
    }

    #[inline]
    fn score(&mut self, tags: &[TagId]) -> f32 {
        let shared = tags.iter().filter(|tag| self.own.binary_search(tag).is_ok()).count();
        self.cosine(shared, tags.len())
    }
}
