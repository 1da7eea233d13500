//! The filter of Vandic, Frasincar and Hogenboom, "Scaling Pair-Wise Similarity-Based Algorithms in Tagging Spaces".
//!
//! An order deals the dimensions to parts. A tag's hash names the parts that hold most of its vector, and only tags
//! with one hash are compared. Hubs are compared with all tags.

mod high_pairs;
mod hubs;
mod order;
mod signature;
mod topics;
mod tradeoff;

pub use hubs::HubRule;
pub(crate) use hubs::Sizes;
pub use order::DimensionOrder;
pub(crate) use order::Orderer;
pub(crate) use signature::RankedParts;
pub use signature::{Hash, MOST_PARTS, cluster_hash};
pub(crate) use tradeoff::tradeoff;
pub use tradeoff::{Grid, Outcome};

/// The number of a part, from 0.
pub type Part = u8;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct HashRules {
    /// From 1 to `MOST_PARTS`.
    pub parts: usize,
    /// At least 0 and below 1.
    pub alpha: f64,
    pub hubs: HubRule,
    pub order: DimensionOrder,
}

impl HashRules {
    /// The setting that measures best on real data.
    pub const DEFAULT: Self = Self {
        parts: 24,
        alpha: 0.0,
        hubs: HubRule { sum: None, norm: None, quota: Some(0.04), most: Some(384) },
        order: DimensionOrder::Topic,
    };
}
