//! How strongly two tags are tied by the items that carry both.

use serde::Deserialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Association {
    Cosine,
    Probability,
    Count,
    Jaccard,
    Overlap,
}

impl Association {
    /// From the items with both tags, with the one that was asked for, and with the other.
    ///
    /// No score rises with `other_items`, so the least that those can be gives an upper bound.
    #[inline]
    pub fn score(self, shared: u32, items: u32, other_items: u32) -> f32 {
        let [shared, items, other_items] = [shared, items, other_items].map(f64::from);
        (match self {
            Self::Cosine => shared / (items * other_items).sqrt(),
            Self::Probability => shared / items,
            Self::Count => shared,
            Self::Jaccard => shared / (items + other_items - shared),
            Self::Overlap => shared / items.min(other_items),
        }) as f32
    }
}
