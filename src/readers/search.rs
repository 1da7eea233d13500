//! Finds items: those that fit some tags, and those that are like another item.

use tagsim_core::{TagId, readers};

use super::matrix::{StoredMatrix, StoredVocabulary};
use super::variants::families_of;
use super::{Reader, VisibleItems};
use crate::compute::Compute;
use crate::pg::{OrRaise, Value};

/// What a tag of a query stands for.
#[derive(Clone, Copy, PartialEq)]
pub enum Spellings {
    AsGiven,
    /// Its whole family of spelling variants, if the tags are text.
    WithVariants,
}

/// The `n` items that fit `tags` best. These and `sense` must be in the vocabulary.
pub fn search(
    reader: &Reader,
    items: &VisibleItems,
    mut tags: Vec<TagId>,
    sense: Option<TagId>,
    spellings: Spellings,
    n: usize,
) -> Vec<(Value, f32)> {
    let compute = Compute::new();
    // Finding families takes a pass over all tags, so the sense goes along as the last word.
    tags.extend(sense);
    let mut words = if spellings == Spellings::WithVariants && reader.spelling_type().is_text() {
        families_of(reader, &tags, &compute)
    } else {
        tags.iter().map(|&tag| vec![tag]).collect()
    };
    let sense_label = if sense.is_some() { words.pop().map(|family| family[0]) } else { None };
    let (mut vocabulary, mut matrix) = (StoredVocabulary::new(reader), StoredMatrix::new(reader, &compute));
    readers::search(items, &mut vocabulary, &mut matrix, words, sense_label, n).or_raise()
}

pub fn similar_items(reader: &Reader, items: &VisibleItems, item: &Value, n: usize) -> Vec<(Value, f32)> {
    readers::similar_items(items, &mut StoredVocabulary::new(reader), item, n)
}
