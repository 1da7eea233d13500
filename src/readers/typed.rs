//! Finds the tags that go with what a visitor has typed. Each search goes through the texts of all tags once.

use std::cmp::Reverse;

use foldhash::HashMap;
use tagsim_core::readers::{Candidate, Vocabulary};
use tagsim_core::{Prefix, TagId, Typed};

use super::Reader;
use super::matrix::StoredVocabulary;
use crate::compute::Compute;
use crate::pg::{Key, Type, Value, text, types};

pub struct Resolved {
    pub candidate: Candidate,
    pub tag: Value,
    pub text: String,
    pub items: u32,
}

/// Visits each tag with its text, if that is `wanted`. The test gets the text's bytes.
fn scan_texts(
    reader: &Reader,
    wanted: impl Fn(&[u8]) -> bool,
    mut visit: impl FnMut(TagId, Key, String),
    compute: &Compute,
) {
    let (tag_type, tag_ids) = (reader.tag_type(), reader.tag_ids() as usize);
    let mut offer = |id, tag: Key, bytes: &[u8]| {
        if wanted(bytes) {
            visit(id, tag, text::decode(bytes));
        }
    };
    if tag_type.is_text() && reader.names().is_none() {
        return reader.all_tags().scan(tag_ids, compute, |id, tag| offer(id, tag, tag.bytes));
    }
    let mut tags = Vec::new();
    reader.all_tags().scan(tag_ids, compute, |id, tag| tags.push((id, tag_type.own(tag))));
    let text_type = Type::plain(types::TEXT);
    for ((id, tag), text) in tags.iter().zip(reader.texts(tags.iter().map(|(_, tag)| tag))) {
        text.iter().for_each(|text| offer(*id, tag_type.borrow(tag), text_type.borrow(text).bytes));
    }
}

/// For each typed text, the tags that match it, from the most used down. They need not be in the vocabulary.
pub fn resolve(reader: &Reader, typed: &[Typed], compute: &Compute) -> Vec<Vec<Resolved>> {
    let (tag_type, mut stats) = (reader.tag_type(), reader.stats());
    let mut resolved = Vec::from_iter(typed.iter().map(|_| Vec::new()));
    let compare = |id, tag: Key, text: String| {
        for (typed, resolved) in typed.iter().zip(&mut resolved) {
            compute.step(1);
            if let Some((found, spelling)) = typed.matches(&text) {
                let candidate = Candidate { tag: id, found, spelling };
                resolved.push(Resolved {
                    candidate,
                    tag: tag_type.own(tag),
                    text: text.clone(),
                    items: stats.get(id).items,
                });
            }
        }
    };
    if !typed.is_empty() {
        scan_texts(reader, |bytes| typed.iter().any(|typed| typed.may_match(bytes)), compare, compute);
    }
    for tags in &mut resolved {
        tags.sort_by(|a, b| {
            (Reverse(a.items), &a.text).cmp(&(Reverse(b.items), &b.text)).then_with(|| tag_type.compare(&a.tag, &b.tag))
        });
    }
    resolved
}

/// The vocabulary's tags that start so, each with its number of items.
pub fn with_prefix(reader: &Reader, prefix: &Prefix, compute: &Compute) -> HashMap<TagId, u32> {
    let (mut vocabulary, mut found) = (StoredVocabulary::new(reader), HashMap::default());
    let compare = |id, _: Key, text: String| {
        found.extend(vocabulary.stats(id).filter(|_| prefix.matches(&text)).map(|stats| (id, stats.items)));
    };
    scan_texts(reader, |bytes| prefix.may_match(bytes), compare, compute);
    found
}
