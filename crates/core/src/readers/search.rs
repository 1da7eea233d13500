//! Ranks items by how well they fit the words of a query.
//!
//! 1. An item's fit to a word is the sum of how strongly each of its `t` tags points to the word or the sense, over `t^1.5`.
//!    So long lists that are pasted onto many items do not win.
//! 2. An item that has `m` of the `q` words scores `(m - 1 + its mean fit to those m) / 2q`. A fit is at most 1, so one
//!    more word counts for more than any fit.
//! 3. One that has any word as it was typed gets 1/2 more, and so comes before all that do not.

use foldhash::HashMap;
use itertools::Itertools;

use super::items::{ItemScorer, ItemSource, Wanted, best_items};
use super::{Matrix, Word, read_counts};
use crate::TagId;

/// A tag counts as if it were on so many more items without the word, so that a few chance meetings prove little.
const DOUBTED_ITEMS: f64 = 5.0;

#[derive(Clone, Debug, Default)]
pub struct Query {
    pub words: Vec<Word>,
    pub needs_all_words: bool,
    pub excluded: Vec<TagId>,
    /// A tag of the vocabulary that takes the place of each word's label.
    pub sense: Option<TagId>,
}

/// Returns the `n` best items, best first. A tie goes to the lower item.
pub fn search<S: ItemSource>(source: &S, matrix: &mut impl Matrix, query: &Query, n: usize) -> Vec<(S::Key, f32)> {
    let mut words = Vec::from_iter(&query.words);
    if query.needs_all_words {
        // The items of any one word hold all that are found.
        words.sort_by_cached_key(|word| word.tags().map(|tag| u64::from(matrix.items(tag))).sum::<u64>());
        words.truncate(1);
    }
    let tags = words.iter().flat_map(|word| word.tags()).sorted().dedup_with_count();
    let want = |(words, tag)| Wanted { tag, items: matrix.items(tag).max(1), weight: words as u32 };
    let wanted: Vec<_> = tags.map(want).collect();
    let closeness = query.words.iter().map(|word| closeness(matrix, word, query.sense)).collect();
    let best = best_items(source, &wanted, Scorer { matrix, query, closeness }, n);
    best.into_iter().map(|(item, score, ())| (item, score)).collect()
}

/// For each tag, the root of the share of its items that have the word or the sense. The typed tags and the label say nothing.
fn closeness(matrix: &mut impl Matrix, word: &Word, sense: Option<TagId>) -> HashMap<TagId, f32> {
    let Some(centre) = sense.or(word.label) else { return HashMap::default() };
    matrix.allow_interrupt();
    let (items, counts) = (matrix.items(centre), read_counts(matrix, centre));
    matrix.reserve(2 * size_of_val(counts.as_slice()));
    let mut closeness = HashMap::with_capacity_and_hasher(counts.len() + 1, Default::default());
    for (other, shared) in counts.into_iter().chain([(centre, items)]) {
        if let Some(stats) = matrix.stats(other).filter(|_| !word.typed.contains(&other) && word.label != Some(other)) {
            closeness.insert(other, (f64::from(shared) / (f64::from(stats.items) + DOUBTED_ITEMS)).sqrt() as f32);
        }
    }
    closeness
}

struct Scorer<'a, M> {
    matrix: &'a mut M,
    query: &'a Query,
    /// For each word.
    closeness: Vec<HashMap<TagId, f32>>,
}

impl<M: Matrix> ItemScorer for Scorer<'_, M> {
    type Kept = ();

    /// A tag weighs 1 for each word that it stands for. If all items have as many words, any may have the highest score.
    fn ceiling(&self, weight: u64) -> Option<f32> {
        let words = self.query.words.len() as f64;
        (words > 1.0 && !self.query.needs_all_words).then(|| (0.5 + weight as f64 / (2.0 * words)) as f32)
    }

    #[inline]
    fn score(&mut self, tags: &[TagId]) -> Option<f32> {
        let has_any = |some: &[TagId]| some.iter().any(|tag| tags.contains(tag));
        let (mut has_typed, mut words_met, mut sum) = (false, 0.0, 0.0);
        for (word, closeness) in self.query.words.iter().zip(&self.closeness) {
            let is_typed = has_any(&word.typed);
            if is_typed || has_any(&word.variants) {
                (has_typed, words_met) = (has_typed || is_typed, words_met + 1.0);
                sum += tags.iter().filter_map(|tag| closeness.get(tag)).copied().map(f64::from).sum::<f64>();
            } else if self.query.needs_all_words {
                return None;
            }
        }
        if has_any(&self.query.excluded) {
            return None;
        }
        let size = tags.iter().filter(|&&tag| self.matrix.holds(tag)).count().max(1) as f64;
        let fit = sum / words_met / (size * size.sqrt());
        let share = (words_met - 1.0 + fit) / self.query.words.len() as f64;
        Some(((f64::from(u8::from(has_typed)) + share) / 2.0) as f32)
    }

    fn keep(_: &[TagId]) {}
}
