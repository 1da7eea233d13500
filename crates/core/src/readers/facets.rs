//! Counts the tags on the items that a visitor has narrowed a listing to.

use super::items::{Filter, ItemSource, Sign};
use super::related::best_related;
use super::{Matrix, read_counts};
use crate::{Association, TagId};

/// Returns contenders, as `related_tags` does. The `given` tags must be distinct, and need not be in the vocabulary.
pub fn facet_tags(
    source: &impl ItemSource,
    matrix: &mut impl Matrix,
    (given, excluded): (&[TagId], &[TagId]),
    measure: Association,
    n: usize,
) -> Vec<(TagId, f32, u32)> {
    let required: Vec<_> = given.iter().map(|&tag| (matrix.items(tag), tag)).collect();
    let Some(filter) = Filter::new(source, &required, excluded) else { return Vec::new() };
    matrix.reserve(Tally::BYTES_PER_TAG * source.tag_ids());
    let mut tally = Tally { items: 0, shared: vec![0; source.tag_ids()], met: Vec::new() };
    match required[..] {
        // The tag's row of counts is the answer for the store. That pays if fewer items have changed than have the tag.
        [(items, tag)]
            if excluded.is_empty()
                && matrix.holds(tag)
                && source.stored_items().is_some()
                && source.changed_items() < items as usize =>
        {
            tally.items = items;
            read_counts(matrix, tag).into_iter().for_each(|(other, shared)| tally.add(other, shared as Sign));
            filter.visit_changes(source, |tags, sign| tally.add_item(tags, sign));
        }
        _ => filter.visit(source, |tags, sign| tally.add_item(tags, sign)),
    }
    let Tally { items, mut shared, met } = tally;
    given.iter().for_each(|&tag| shared[tag as usize] = 0);
    let counts = met.into_iter().map(|tag| (tag, std::mem::take(&mut shared[tag as usize])));
    best_related(matrix, items, counts.filter(|&(_, shared)| shared > 0), measure, n)
}

struct Tally {
    items: u32,
    /// By tag.
    shared: Vec<u32>,
    /// The tags whose counts may be above zero.
    met: Vec<TagId>,
}

impl Tally {
    const BYTES_PER_TAG: usize = 32;

    #[inline]
    fn add(&mut self, tag: TagId, change: Sign) {
        let Some(shared) = self.shared.get_mut(tag as usize) else { return };
        if *shared == 0 {
            self.met.push(tag);
        }
        *shared = shared.wrapping_add_signed(change);
    }

    #[inline]
    fn add_item(&mut self, tags: &[TagId], sign: Sign) {
        self.items = self.items.wrapping_add_signed(sign);
        tags.iter().for_each(|&tag| self.add(tag, sign));
    }
}
