//! Finds the items whose tags are most like some given tags.

use serde::Deserialize;

use super::Vocabulary;
use super::items::{ItemScorer, ItemSource, Wanted, best_items};
use crate::{Measure, TagId};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ItemWeighting {
    None,
    Idf,
}

impl ItemWeighting {
    /// The square of a tag's entry in an item's vector, or 0 outside the vocabulary. Whole numbers sum alike in any order.
    fn weight(self, vocabulary: &mut impl Vocabulary, tag: TagId) -> u32 {
        let Some(stats) = vocabulary.stats(tag) else { return 0 };
        match self {
            Self::None => 1,
            Self::Idf => (4.0 * (vocabulary.all_items() as f64 / f64::from(stats.items)).ln()).powi(2) as u32 + 1,
        }
    }
}

/// Returns the `n` other items with the highest cosines to `item`, best first. A tie goes to the lower item.
pub fn similar_items<S: ItemSource>(
    source: &S,
    vocabulary: &mut impl Vocabulary,
    item: &S::Key,
    weighting: ItemWeighting,
    n: usize,
) -> Vec<(S::Key, f32)> {
    // The item finds itself too, so ask for one more.
    let best = similar_items_to(source, vocabulary, &source.tags_of(item), weighting, n.saturating_add(1));
    best.into_iter().filter(|(other, _)| source.compare(other, item).is_ne()).take(n).collect()
}

/// The same for an item with these distinct tags, which need not exist.
pub fn similar_items_to<S: ItemSource>(
    source: &S,
    vocabulary: &mut impl Vocabulary,
    tags: &[TagId],
    weighting: ItemWeighting,
    n: usize,
) -> Vec<(S::Key, f32)> {
    let (wanted, scorer) = SetCosine::new(vocabulary, tags, weighting, source.tag_ids());
    best_items(source, &wanted, scorer, n).into_iter().map(|(item, score, ())| (item, score)).collect()
}

/// The scores and tags of the `n` most similar items that have some further tag of the vocabulary.
pub(super) fn nearest_items(
    source: &impl ItemSource,
    vocabulary: &mut impl Vocabulary,
    tags: &[TagId],
    weighting: ItemWeighting,
    n: usize,
) -> Vec<(f32, Vec<TagId>)> {
    let (wanted, scorer) = SetCosine::new(vocabulary, tags, weighting, source.tag_ids());
    best_items(source, &wanted, WithFurtherTag(scorer), n).into_iter().map(|(_, score, tags)| (score, tags)).collect()
}

/// The cosine of two sets of tags: the weight that they share, over the square root of the product of their weights.
struct SetCosine<'a, V> {
    vocabulary: &'a mut V,
    weighting: ItemWeighting,
    /// By tag, as far as they have been needed: twice the weight, plus 1 for the given tags. Otherwise 0.
    known: Vec<u32>,
    own: u64,
}

impl<'a, V: Vocabulary> SetCosine<'a, V> {
    fn new(vocabulary: &'a mut V, tags: &[TagId], weighting: ItemWeighting, tag_ids: usize) -> (Vec<Wanted>, Self) {
        let want = |&tag: &TagId| {
            Some(Wanted { tag, items: vocabulary.stats(tag)?.items, weight: weighting.weight(vocabulary, tag) })
        };
        let (wanted, mut known): (Vec<_>, _) = (tags.iter().filter_map(want).collect(), vec![0; tag_ids]);
        wanted.iter().for_each(|it| known[it.tag as usize] = 2 * it.weight + 1);
        let own = wanted.iter().map(|it| u64::from(it.weight)).sum();
        (wanted, Self { vocabulary, weighting, known, own })
    }

    /// Of those of these tags that are among the given ones, and of all.
    #[inline]
    fn weights(&mut self, tags: &[TagId]) -> (u64, u64) {
        tags.iter().fold((0, 0), |(shared, all), &tag| {
            let known = &mut self.known[tag as usize];
            if *known == 0 {
                *known = 2 * self.weighting.weight(self.vocabulary, tag);
            }
            let weight = u64::from(*known / 2);
            (shared + weight * u64::from(*known % 2), all + weight)
        })
    }

    #[inline]
    fn cosine(&self, shared: u64, all: u64) -> f32 {
        Measure::Cosine.score(shared, self.own, all)
    }
}

impl<V: Vocabulary> ItemScorer for SetCosine<'_, V> {
    type Kept = ();

    /// An item scores most if it has no tags besides the shared ones.
    fn ceiling(&self, weight: u64) -> Option<f32> {
        Some(self.cosine(weight, weight))
    }

    #[inline]
    fn score(&mut self, tags: &[TagId]) -> Option<f32> {
        let (shared, all) = self.weights(tags);
        Some(self.cosine(shared, all))
    }

    fn keep(_: &[TagId]) {}
}

struct WithFurtherTag<'a, V>(SetCosine<'a, V>);

impl<V: Vocabulary> ItemScorer for WithFurtherTag<'_, V> {
    type Kept = Vec<TagId>;

    fn ceiling(&self, weight: u64) -> Option<f32> {
        self.0.ceiling(weight)
    }

    #[inline]
    fn score(&mut self, tags: &[TagId]) -> Option<f32> {
        let (shared, all) = self.0.weights(tags);
        (all > shared).then(|| self.0.cosine(shared, all))
    }

    fn keep(tags: &[TagId]) -> Vec<TagId> {
        tags.to_vec()
    }
}
