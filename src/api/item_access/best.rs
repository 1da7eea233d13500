//! Keeps the items with the highest scores.

use crate::pg::{Type, Value};

pub struct Best {
    item_type: Type,
    n: usize,
    items: Vec<(Value, f32)>,
    /// The score of the `n`th of `items`, once a trim has put the best before it.
    floor: f32,
}

impl Best {
    pub fn new(item_type: Type, n: usize) -> Self {
        Self { item_type, n, items: Vec::new(), floor: f32::NEG_INFINITY }
    }

    /// Whether an item with this score could still be among the best.
    #[inline]
    pub fn is_open_to(&self, score: f32) -> bool {
        score >= self.floor && self.n > 0
    }

    /// Returns false if `n` items are known to beat this one.
    pub fn push(&mut self, item: Value, score: f32) -> bool {
        let is_late = || {
            self.items
                .get(self.n - 1)
                .is_some_and(|last| score == self.floor && self.item_type.compare(&item, &last.0).is_gt())
        };
        if !self.is_open_to(score) || is_late() {
            return false;
        }
        self.items.push((item, score));
        if self.items.len() / 2 >= self.n {
            self.trim();
        }
        true
    }

    /// Drops all but the best, and raises the floor to the last of them.
    pub fn trim(&mut self) {
        if let Some(last) = self.n.checked_sub(1).filter(|&last| last < self.items.len()) {
            self.floor = self.items.select_nth_unstable_by(last, order(self.item_type)).1.1;
            self.items.truncate(self.n);
        }
    }

    pub fn finish(mut self) -> Vec<(Value, f32)> {
        self.trim();
        self.items.sort_unstable_by(order(self.item_type));
        self.items
    }
}

/// Best first, and ties to the lower item.
fn order(item_type: Type) -> impl Fn(&(Value, f32), &(Value, f32)) -> std::cmp::Ordering {
    move |a, b| b.1.total_cmp(&a.1).then_with(|| item_type.compare(&a.0, &b.0))
}
