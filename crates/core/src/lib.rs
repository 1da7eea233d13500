//! The mathematics of tagsim, on integer ids.
//!
//! Data flows one way: an [`Incidence`] of items and tags is counted into rows, the rows of the vocabulary become a
//! [`Model`], and the model scores them into lists. A [`Change`] moves a model to the state of a fresh build.
//!
//! Parallel work runs on the caller's rayon pool.

mod association;
mod carriers;
mod change;
mod clean;
mod clusters;
mod count;
mod error;
mod footprint;
mod hash;
mod hierarchy;
mod list;
mod measure;
mod model;
mod monitor;
pub mod pack;
mod posts;
pub mod readers;
mod row;
mod scoring;
mod sum;
mod variants;
mod weighting;

pub use association::Association;
pub use carriers::Carriers;
pub use change::{Change, add_up};
pub use clean::clean_tag;
pub use clusters::{Cluster, ClusterRules, clusters};
pub use count::{Counts, Incidence};
pub use error::{Error, Result};
pub use footprint::{MatrixSize, PairSample};
pub use hash::{DimensionOrder, Grid, Hash, HashRules, HubRule, MOST_PARTS, Outcome, Part, cluster_hash};
pub use hierarchy::{Hierarchy, Link};
pub use list::{Entry, List, ListRules};
pub use measure::Measure;
pub use model::{Applied, Hashed, Model, Settings, Strategy, Waiting};
pub use monitor::{Monitor, Unwatched};
pub use posts::{Company, UserChange, companies};
pub use row::{Row, RowBuilder, entries, merge_changes};
pub use scoring::Dots;
pub use sum::ChangeSum;
pub use variants::{Doubt, Duplicate, Match, Prefix, Reason, Spelling, Typed, VariantRules, Variants, duplicates};
pub use weighting::{Level, Weighting, level};

/// Identifies a tag for as long as an item carries it.
pub type TagId = u32;

/// Ids from here on name no tag. In an item's set, each stands for a tag that was left out.
pub const UNNAMED: TagId = 1 << 31;

/// The tags of a set that have names.
#[inline]
pub fn named(tags: &[TagId]) -> &[TagId] {
    &tags[..tags.iter().rposition(|&tag| tag < UNNAMED).map_or(0, |last| last + 1)]
}
