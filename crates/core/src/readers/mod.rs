//! The mathematics of the functions that read a space.
//!
//! A reader needs only a few rows of the matrix, so it does not load a [`Model`](crate::Model). It asks for each tag's
//! statistics through [`Vocabulary`], for its row through [`Matrix`], and for items through [`ItemSource`]. The
//! extension implements these traits on its tables, and the tests implement them in memory.

mod facets;
mod items;
mod related;
mod search;
mod senses;
mod similar;
mod similar_items;
mod suggestions;
mod usage;
mod word;

pub use facets::facet_tags;
pub use items::ItemSource;
pub use related::related_tags;
pub use search::{Counted, Query, search};
pub use senses::{Sense, senses};
pub use similar::{similar_tags, similarity};
pub use similar_items::{ItemWeighting, similar_items, similar_items_to};
pub use suggestions::{suggest_tags, suggest_tags_by_neighbours};
pub use usage::are_one_word;
pub use word::{Candidate, Word};

use crate::pack::TagStats;
use crate::weighting::ppmi;
use crate::{Error, Level, Result, Row, RowBuilder, TagId};

const UNKNOWN_TAG: Error = Error::Damaged("a count belongs to an unknown tag");

/// Tells which tags are in the vocabulary, and gives their statistics.
pub trait Vocabulary {
    /// One more than the highest tag id.
    fn tag_ids(&self) -> usize;

    /// A tag is in the vocabulary if it is on at least this many items.
    fn min_count(&self) -> u32;

    /// How many items the counts cover.
    fn all_items(&self) -> u64;

    /// `n`, also outside the vocabulary.
    fn items(&mut self, tag: TagId) -> u32;

    /// Returns `None` for a tag outside the vocabulary.
    fn stats(&mut self, tag: TagId) -> Option<TagStats>;

    #[inline]
    fn holds(&mut self, tag: TagId) -> bool {
        self.stats(tag).is_some()
    }
}

/// Gives the co-occurrence matrix, one row at a time.
pub trait Matrix: Vocabulary {
    /// Visits each tag that shares an item with `tag`, by rising id, with the number of items that they share.
    /// Tags outside the vocabulary are visited too.
    fn scan_row(&mut self, tag: TagId, visit: impl FnMut(TagId, u32));

    /// The level of the sum of all counts if the vectors are weighted, and `None` if they are the counts.
    fn total_level(&self) -> Option<Level>;

    /// Returns the `n` tags with the highest scores, best first. A tie goes to the tag with the lower value.
    fn best_tags(&self, scored: Vec<(TagId, f32)>, n: usize) -> Vec<TagId>;

    /// Long loops call this once for each row, so that the work can be cancelled.
    fn allow_interrupt(&self) {}

    /// Called before an allocation that grows with the number of tags, so that it can be refused.
    fn reserve(&self, _bytes: usize) {}
}

/// Visits the entries of a tag's vector, by rising id. Some may lie outside the vocabulary.
#[inline]
fn scan_vector(matrix: &mut impl Matrix, tag: TagId, mut visit: impl FnMut(TagId, u32)) {
    let Some(total) = matrix.total_level() else { return matrix.scan_row(tag, visit) };
    let Some(own) = matrix.stats(tag) else { return };
    for (other, count) in read_counts(matrix, tag) {
        let weight = matrix.stats(other).map_or(0, |stats| ppmi(count, total, [own.level, stats.level]));
        if weight > 0 {
            visit(other, weight);
        }
    }
}

fn read_counts(matrix: &mut impl Matrix, tag: TagId) -> Vec<(TagId, u32)> {
    let mut counts = Vec::new();
    matrix.scan_row(tag, |other, count| counts.push((other, count)));
    counts
}

fn read_vector(matrix: &mut impl Matrix, tag: TagId) -> Result<Row> {
    let mut vector = RowBuilder::default();
    scan_vector(matrix, tag, |other, weight| vector.push(other, weight));
    vector.finish()
}
