//! Keeps the items with the highest scores.

use std::cmp::Ordering;

use super::ItemSource;

/// Collects up to twice `n` items, and then drops the worse half.
pub struct BestItems<'a, S: ItemSource, Kept> {
    /// Orders the items whose scores tie.
    source: &'a S,
    n: usize,
    items: Vec<(S::Key, f32, Kept)>,
    /// The score of the `n`th best item at the last trim. That item stays at place `n` until the next trim.
    floor: f32,
}

impl<'a, S: ItemSource, Kept> BestItems<'a, S, Kept> {
    pub fn new(source: &'a S, n: usize) -> Self {
        Self { source, n, items: Vec::new(), floor: f32::NEG_INFINITY }
    }

    /// Whether an item with this score could still be among the best.
    #[inline]
    pub fn is_open_to(&self, score: f32) -> bool {
        score >= self.floor && self.n > 0
    }

    /// Returns false if `n` items are known to beat this one.
    pub fn push(&mut self, item: S::Key, score: f32, kept: impl FnOnce() -> Kept) -> bool {
        if !self.is_open_to(score) {
            return false;
        }
        if score == self.floor
            && let Some((nth_item, ..)) = self.items.get(self.n - 1)
            && self.source.compare(&item, nth_item).is_gt()
        {
            return false;
        }
        self.items.push((item, score, kept()));
        if self.items.len() / 2 >= self.n {
            self.trim();
        }
        true
    }

    /// Drops all but the `n` best, and raises the floor to the last of them.
    pub fn trim(&mut self) {
        if (1..=self.items.len()).contains(&self.n) {
            let (_, (_, nth_score, _), _) =
                self.items.select_nth_unstable_by(self.n - 1, |a, b| best_first(self.source, a, b));
            self.floor = *nth_score;
            self.items.truncate(self.n);
        }
    }

    pub fn finish(mut self) -> Vec<(S::Key, f32, Kept)> {
        self.trim();
        self.items.sort_unstable_by(|a, b| best_first(self.source, a, b));
        self.items
    }
}

/// A tie goes to the lower item.
fn best_first<S: ItemSource, Kept>(source: &S, a: &(S::Key, f32, Kept), b: &(S::Key, f32, Kept)) -> Ordering {
    b.1.total_cmp(&a.1).then_with(|| source.compare(&a.0, &b.0))
}
