//! Reads the counts: which tags are used on the same items.

use tagsim_core::readers::{self, Vocabulary};
use tagsim_core::{Association, TagId};

use super::Reader;
use super::matrix::{StoredMatrix, StoredVocabulary};
use crate::compute::Compute;
use crate::pg::Value;
use crate::storage::NameTable;

/// The `n` best tags, each with its score and the number of items that it shares with `tag`.
pub fn related_tags(reader: &Reader, tag: TagId, measure: Association, n: usize) -> Vec<(Value, (f32, u32))> {
    let contenders = readers::related_tags(&mut StoredMatrix::new(reader, &Compute::new()), tag, measure, n);
    reader.best_with(contenders, n).into_iter().map(|(tag, score, shared)| (tag, (score, shared))).collect()
}

pub fn suggest_tags(reader: &Reader, given: &[TagId], n: usize) -> Vec<(Value, f32)> {
    let contenders = readers::suggest_tags(&mut StoredMatrix::new(reader, &Compute::new()), given, n);
    reader.best(contenders, n)
}

/// Visits each pair of vocabulary tags that share an item, both ways round. The tags come as values of type `text`.
pub fn cooccurrence(reader: &Reader, mut visit: impl FnMut(&Value, &Value, u32)) {
    let names = NameTable::open(&reader.scopes, reader.tag_type());
    let dictionary = names.dictionary(reader.tag_ids() as usize, &Compute::new());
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
