//! The way from tags to ids and back, for the vocabulary and for the other tags that a caller has named.

use tagsim_core::TagId;

use crate::pg::{Problem, Value};
use crate::readers::Reader;
use crate::source::Dictionary;

pub struct NamedTags<'a> {
    reader: &'a Reader,
    others: Dictionary,
    /// For each of the `others`. One that has not been counted yet has an id after all stored ones.
    ids: Vec<TagId>,
}

impl<'a> NamedTags<'a> {
    pub fn new(reader: &'a Reader) -> Self {
        Self { reader, others: Dictionary::new(reader.tag_type()), ids: Vec::new() }
    }

    pub fn tag_ids(&self) -> usize {
        self.reader.tag_ids() as usize + self.ids.len()
    }

    /// `stored_id` is asked only for a tag outside the vocabulary.
    pub fn add(&mut self, tag: &Value, stored_id: impl FnOnce() -> Option<TagId>) -> TagId {
        let known = self.ids()(tag);
        known.unwrap_or_else(|| {
            let id = stored_id().unwrap_or(self.tag_ids() as TagId);
            self.others.intern(self.reader.tag_type().borrow(tag));
            self.ids.push(id);
            id
        })
    }

    pub fn ids(&self) -> impl FnMut(&Value) -> Option<TagId> {
        let (tag_type, mut in_vocabulary) = (self.reader.tag_type(), self.reader.tags.ids());
        move |tag| match in_vocabulary(tag) {
            Some(id) if id >= self.reader.tag_ids() => Problem::damaged("a tag's id is out of range").raise(),
            Some(id) => Some(id),
            None => Some(self.ids[self.others.find(tag_type.borrow(tag))? as usize]),
        }
    }

    pub fn values(&self) -> impl FnMut(TagId) -> Value {
        let mut in_vocabulary = self.reader.tags.values();
        move |id| match self.ids.iter().position(|&other| other == id) {
            Some(place) => self.others.value(place as TagId).clone(),
            None => in_vocabulary(id),
        }
    }
}
