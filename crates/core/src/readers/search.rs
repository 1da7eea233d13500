//! Ranks items by how well they fit the words of a query.
//!
//! 1. An item's fit to a word grows with how strongly its tags point to the word or the sense, and falls with their number.
//! 2. An item that has `m` of the `q` words scores `(m - 1 + its mean fit to those m) / 2q`. A fit is at most 1, so one
//!    more word counts for more than any fit.
//! 3. One that has any word as it was typed gets 1/2 more, and so comes before all that do not.

use foldhash::HashMap;
use itertools::Itertools;

use super::items::{ItemScorer, ItemSource, Wanted, best_items};
use super::{Matrix, Word, read_counts};
use crate::{Association, TagId};

/// What the counts are of. Those of users can be trusted. One bulk upload inflates those of items, and its long lists of
/// tags would then win, so there a short list counts for more.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Counted {
    #[default]
    Items,
    Users,
}

impl Counted {
    /// How strongly a tag points to the word or sense, from `C` and from `n` of that and of the tag.
    fn strength(self, shared: u32, centre: u32, own: u32) -> f32 {
        match self {
            Self::Items => Association::Cosine.score(shared, centre, own).sqrt(),
            // A few chance meetings prove little.
            Self::Users => (f64::from(shared) / (f64::from(own) + 5.0)).sqrt() as f32,
        }
    }

    /// `word` is 1 if having the word speaks for an item, and 0 if only the sense does.
    #[inline]
    fn fit(self, word: f64, strengths: f64, tags: usize) -> f64 {
        // So an item with no other tag comes after each with one that points to the word.
        let tags = tags.max(2) as f64;
        match self {
            Self::Items => (word / 2.0 + strengths) / (tags * tags.sqrt()),
            Self::Users => (word + strengths) / (tags + 1.0),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Query {
    pub words: Vec<Word>,
    pub needs_all_words: bool,
    pub excluded: Vec<TagId>,
    /// A tag of the vocabulary that takes the place of each word's label.
    pub sense: Option<TagId>,
    pub counted: Counted,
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
    let closeness = query.words.iter().map(|word| closeness(matrix, word, query)).collect();
    let best = best_items(source, &wanted, Scorer { matrix, query, closeness }, n);
    best.into_iter().map(|(item, score, ())| (item, score)).collect()
}

/// For each tag, its strength. The typed tags and the label say nothing.
fn closeness(matrix: &mut impl Matrix, word: &Word, query: &Query) -> HashMap<TagId, f32> {
    let Some(centre) = query.sense.or(word.label) else { return HashMap::default() };
    matrix.allow_interrupt();
    let (items, counts) = (matrix.items(centre), read_counts(matrix, centre));
    matrix.reserve(2 * size_of_val(counts.as_slice()));
    let mut closeness = HashMap::with_capacity_and_hasher(counts.len() + 1, Default::default());
    for (other, shared) in counts.into_iter().chain([(centre, items)]) {
        if let Some(stats) = matrix.stats(other).filter(|_| !word.typed.contains(&other) && word.label != Some(other)) {
            closeness.insert(other, query.counted.strength(shared, items, stats.items));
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
        let size = tags.iter().filter(|&&tag| self.matrix.holds(tag)).count();
        let fit = self.query.counted.fit(self.query.sense.map_or(1.0, |_| 0.0), sum / words_met, size);
        let share = (words_met - 1.0 + fit) / self.query.words.len() as f64;
        Some(((f64::from(u8::from(has_typed)) + share) / 2.0) as f32)
    }

    fn keep(_: &[TagId]) {}
}
