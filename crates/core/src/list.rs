//! A tag's most similar tags.

use serde::{Deserialize, Serialize};

/// Entries kept past `top_k`, so that a member can fall without a scan for its successor.
const SPARE: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub tag: u32,
    pub score: f32,
}

/// Always an exact prefix of the tag's full ranking: no tag outside it beats its last entry.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct List {
    pub entries: Vec<Entry>,
    /// No tag outside the list scores higher than this. `None` if the ranking ends with the list.
    ///
    /// It stays the same when entries leave the list, so later scores above it can fill their places. With only the
    /// last entry as a bound, each loss would raise the bar, and lists would often run short.
    pub bound: Option<f32>,
}

#[derive(Clone, Copy, Debug)]
pub struct ListRules {
    pub top_k: Option<usize>,
    pub min_similarity: f64,
}

impl ListRules {
    /// How many entries of a list the user sees.
    pub fn shown(&self) -> usize {
        self.top_k.unwrap_or(usize::MAX)
    }

    pub(crate) fn kept(&self) -> usize {
        self.shown().saturating_add(SPARE)
    }

    /// The lowest score that a list may hold.
    pub fn least_score(&self) -> f32 {
        let nearest = self.min_similarity as f32;
        let least = if f64::from(nearest) < self.min_similarity { nearest.next_up() } else { nearest };
        // No score above zero is below one over the greatest squared length.
        least.max(0.5 / u64::MAX as f32)
    }
}
