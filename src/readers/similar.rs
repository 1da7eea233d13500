//! Reads the lists and the vectors: which tags are used in the same contexts.

use tagsim_core::{Measure, TagId, readers};

use super::Reader;
use super::matrix::StoredMatrix;
use crate::compute::Compute;
use crate::pg::{OrRaise, Value};
use crate::storage::StoredList;

/// Answers from the tag's stored list if that is long enough, and otherwise scores the tag against all others.
pub fn similar_tags(reader: &Reader, tag: &Value, measure: Measure, n: usize) -> Vec<(Value, f32)> {
    let Some((tag, mut list)) = reader.tags.find_list(tag) else { return Vec::new() };
    if measure == Measure::Cosine && holds_the_best(reader, &list, n) {
        list.shown.truncate(n);
        return list.shown;
    }
    let (compute, least_score) = (Compute::new(), reader.options().lists().least_score());
    let scored = readers::similar_tags(&mut StoredMatrix::new(reader, &compute), tag, measure, least_score);
    reader.best(scored.or_raise(), n)
}

/// Whether the shown part of a list answers a request for the `n` best tags.
fn holds_the_best(reader: &Reader, list: &StoredList, n: usize) -> bool {
    if n <= list.shown.len() {
        true
    } else if reader.options().filter().is_some() {
        // A filtered list is the answer up to `top_k`, however short it is, and says nothing of the tags after that.
        n <= reader.options().lists().shown()
    } else {
        // The list is shorter than `n`, so it must be the tag's whole ranking.
        list.spare.is_whole(0)
    }
}

/// Returns `None` if either tag is outside the vocabulary.
pub fn similarity(reader: &Reader, tag: TagId, other: TagId, measure: Measure) -> Option<f32> {
    readers::similarity(&mut StoredMatrix::new(reader, &Compute::new()), tag, other, measure).or_raise()
}
