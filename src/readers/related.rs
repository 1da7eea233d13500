//! Reads the counts: which tags are used on the same items.

use tagsim_core::readers::{self, Vocabulary};
use tagsim_core::{Association, TagId};

use super::matrix::{StoredMatrix, StoredVocabulary};
use super::{Reader, VisibleItems};
use crate::compute::Compute;
use crate::pg::Value;

/// The `n` best tags, each with its score and the number of items that it shares with `tag`.
pub fn related_tags(reader: &Reader, tag: TagId, measure: Association, n: usize) -> Vec<(Value, (f32, u32))> {
    best(reader, readers::related_tags(&mut StoredMatrix::new(reader, &Compute::new()), tag, measure, n), n)
}

/// The same for the items that have all of the first tags and none of the second. The ids are those of `items`.
pub fn facet_tags(
    reader: &Reader,
    items: &VisibleItems,
    tags: (&[TagId], &[TagId]),
    measure: Association,
    n: usize,
) -> Vec<(Value, (f32, u32))> {
    best(reader, readers::facet_tags(items, &mut StoredMatrix::new(reader, &Compute::new()), tags, measure, n), n)
}

fn best(reader: &Reader, contenders: Vec<(TagId, f32, u32)>, n: usize) -> Vec<(Value, (f32, u32))> {
    reader.best_with(contenders, n).into_iter().map(|(tag, score, shared)| (tag, (score, shared))).collect()
}

/// Visits each pair of vocabulary tags that share an item, both ways round. The tags come as values of type `text`.
pub fn cooccurrence(reader: &Reader, mut visit: impl FnMut(&Value, &Value, u32)) {
    let dictionary = reader.all_tags().dictionary(reader.tag_ids() as usize, &Compute::new());
    let mut vocabulary = StoredVocabulary::new(reader);
    let tags: Vec<TagId> = (0..reader.tag_ids()).filter(|&tag| vocabulary.holds(tag)).collect();
    let mut names = vec![None; dictionary.ids()];
    for (&tag, name) in tags.iter().zip(reader.texts(tags.iter().map(|&tag| dictionary.value(tag)))) {
        names[tag as usize] = name;
    }

    reader.counts().scan(0, i32::MAX as TagId, |tag, other, count| {
        if let (Some(Some(tag)), Some(Some(other))) = (names.get(tag as usize), names.get(other as usize)) {
            visit(tag, other, count);
        }
    });
}
