//! Finds the items that are like another one.

use tagsim_core::TagId;
use tagsim_core::readers::{self, ItemWeighting};

use super::matrix::StoredVocabulary;
use super::{Reader, VisibleItems};
use crate::pg::Value;

pub fn to_item(
    reader: &Reader,
    items: &VisibleItems,
    item: &Value,
    weighting: ItemWeighting,
    n: usize,
) -> Vec<(Value, f32)> {
    readers::similar_items(items, &mut StoredVocabulary::new(reader), item, weighting, n)
}

pub fn to_tags(
    reader: &Reader,
    items: &VisibleItems,
    tags: &[TagId],
    weighting: ItemWeighting,
    n: usize,
) -> Vec<(Value, f32)> {
    readers::similar_items_to(items, &mut StoredVocabulary::new(reader), tags, weighting, n)
}
