//! Finds the senses of a tag.

use tagsim_core::readers::{self, Sense};
use tagsim_core::{Match, TagId, Typed};

use super::Reader;
use super::matrix::StoredMatrix;
use super::typed::resolve;
use crate::compute::Compute;
use crate::pg::{Type, Value, text, types};

/// The `n` best senses, each with its number of items and its tags. The first of those names it.
pub fn senses(reader: &Reader, tag: TagId, n: usize) -> Vec<(u32, Vec<Value>)> {
    let (compute, mut value_of) = (Compute::new(), reader.tags.values());
    let own = reader.spelling_type().is_text().then(|| value_of(tag));
    let typed = |text: Value| Typed::new(&text::decode(Type::plain(types::TEXT).borrow(&text).bytes));
    let typed: Vec<_> = reader.texts(own.iter()).into_iter().flatten().map(typed).collect();
    let alike = resolve(reader, &typed, &compute).into_iter().flatten().map(|it| it.candidate);
    let spellings: Vec<_> = alike.filter(|it| it.found <= Match::Plural).map(|it| it.tag).collect();
    let senses = readers::senses(&mut StoredMatrix::new(reader, &compute), tag, &spellings, n);
    let with_values = |Sense { items, tags }| (items, tags.into_iter().map(&mut value_of).collect());
    senses.into_iter().map(with_values).collect()
}
