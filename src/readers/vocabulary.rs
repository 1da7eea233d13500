//! Reads the whole vocabulary: its tags as a user sees them, and which of them lie inside others.

use foldhash::HashMap;
use tagsim_core::readers::Vocabulary;
use tagsim_core::{Counts, Hierarchy, TagId};

use super::Reader;
use super::matrix::StoredVocabulary;
use crate::compute::Compute;
use crate::pg::{Problem, Type, Value, types};

pub struct Tag {
    pub id: TagId,
    /// Of the `spelling_type`.
    pub value: Value,
    pub items: u32,
}

impl Reader {
    pub(super) fn vocabulary_counts(&self, compute: &Compute) -> Counts {
        let mut vocabulary = StoredVocabulary::new(self);
        let items: Vec<u32> =
            (0..self.tag_ids()).map(|tag| vocabulary.stats(tag).map_or(0, |stats| stats.items)).collect();
        Counts { rows: self.counts().rows(items.len(), |tag| items[tag as usize] > 0, compute), items }
    }

    /// Variants and clusters work on the tags' names if there are any, and else on the tags themselves.
    pub fn spelling_type(&self) -> Type {
        if self.names().is_some() { Type::plain(types::TEXT) } else { self.tag_type() }
    }
}

/// The tags of the vocabulary that have a text. A tie goes to the lower tag.
pub fn most_used_first(reader: &Reader, compute: &Compute) -> Vec<Tag> {
    let (tag_type, mut vocabulary, mut tags) = (reader.tag_type(), StoredVocabulary::new(reader), Vec::new());
    reader.tags.scan(compute, |id, key| {
        if id >= reader.tag_ids() {
            Problem::damaged("a tag's id is out of range").raise();
        }
        if let Some(stats) = vocabulary.stats(id) {
            tags.push(Tag { id, value: tag_type.own(key), items: stats.items });
        }
    });
    let spelling_type = reader.spelling_type();
    if reader.names().is_some() {
        // Tags with one name stay in this order.
        tags.sort_unstable_by(|a, b| tag_type.compare(&a.value, &b.value));
        let names = reader.texts(tags.iter().map(|tag| &tag.value));
        tags = tags.into_iter().zip(names).filter_map(|(tag, name)| Some(Tag { value: name?, ..tag })).collect();
    }
    tags.sort_by(|a, b| b.items.cmp(&a.items).then_with(|| spelling_type.compare(&a.value, &b.value)));
    tags
}

/// Visits each tag with each broader one and the probability. Both come in the order of `most_used_first`.
pub fn tag_hierarchy(reader: &Reader, min_probability: f64, mut visit: impl FnMut(&Value, &Value, f32)) {
    let compute = Compute::new();
    let tags = most_used_first(reader, &compute);
    compute.reserve(Hierarchy::BYTES_PER_TAG * reader.tag_ids() as usize);
    let mut items = vec![0; reader.tag_ids() as usize];
    tags.iter().for_each(|tag| items[tag.id as usize] = tag.items);
    let mut hierarchy = Hierarchy::new(items, min_probability);
    reader.counts().scan(0, i32::MAX as TagId, |tag, other, shared| {
        compute.step(1);
        hierarchy.offer(tag, other, shared);
    });
    let mut links = compute.run(|monitor| hierarchy.links(monitor));

    let places: HashMap<TagId, usize> = tags.iter().map(|tag| tag.id).zip(0..).collect();
    links.sort_by_cached_key(|link| (places[&link.tag], places[&link.broader]));
    for link in links {
        visit(&tags[places[&link.tag]].value, &tags[places[&link.broader]].value, link.probability);
    }
}
