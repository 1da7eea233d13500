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

impl List {
    /// Whether its first `shown` entries are the whole ranking.
    pub fn is_whole(&self, shown: usize) -> bool {
        self.entries.len() <= shown && self.bound.is_none()
    }

    /// Whether a reader of its first `shown` entries is off by at most `tolerance`, if `exact` is the true list.
    ///
    /// Both must show as many tags. No shown score may be further from the true one, and no other tag may beat a shown
    /// one by more. A shown tag that `exact` lacks has an unknown score, and so fails.
    pub fn is_within(&self, tolerance: f64, exact: &Self, shown: usize) -> bool {
        let (own, length) = (&self.entries[..self.entries.len().min(shown)], exact.entries.len());
        if own.len() != length.min(shown) || (self.is_whole(shown) && !exact.is_whole(shown)) {
            return false;
        }
        let exceeds = |high: f32, low: f32| f64::from(high) - f64::from(low) > tolerance;
        let (mut is_shown, mut lowest) = (vec![false; length], f32::MAX);
        for (place, entry) in own.iter().enumerate() {
            // A tag is mostly at or near its old place.
            let mut outwards = (0..length).flat_map(|step| [place + step, place.wrapping_sub(step + 1)]);
            let found = outwards.find(|&place| exact.entries.get(place).is_some_and(|other| other.tag == entry.tag));
            let Some(place) = found.filter(|&place| !is_shown[place]) else { return false };
            let score = exact.entries[place].score;
            if exceeds(score, entry.score) || exceeds(entry.score, score) || entry.score.is_nan() {
                return false;
            }
            (is_shown[place], lowest) = (true, lowest.min(score).min(entry.score));
        }
        exact.entries.iter().zip(is_shown).all(|(entry, is_shown)| is_shown || !exceeds(entry.score, lowest))
    }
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
