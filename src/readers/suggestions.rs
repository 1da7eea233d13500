//! Suggests tags for an item, and completes the one that is being typed.

use tagsim_core::{Prefix, TagId, readers};

use super::matrix::StoredMatrix;
use super::typed::with_prefix;
use super::{Reader, VisibleItems};
use crate::compute::Compute;
use crate::pg::Value;

/// With `voters`, the nearest of those items vote. With a `prefix`, the most used tags fill the list up, with a score of 0.
pub fn suggest_tags(
    reader: &Reader,
    given: &[TagId],
    voters: Option<&VisibleItems>,
    prefix: Option<&Prefix>,
    n: usize,
) -> Vec<(Value, f32)> {
    let compute = Compute::new();
    let (mut matrix, allowed) =
        (StoredMatrix::new(reader, &compute), prefix.map(|it| with_prefix(reader, it, &compute)));
    let is_allowed = |tag| allowed.as_ref().is_none_or(|allowed| allowed.contains_key(&tag));
    let contenders = match voters {
        Some(items) => readers::suggest_tags_by_neighbours(items, &mut matrix, given, is_allowed, n),
        None => readers::suggest_tags(&mut matrix, given, is_allowed, n),
    };
    let mut others = allowed.unwrap_or_default();
    for tag in given.iter().chain(contenders.iter().map(|(tag, _)| tag)) {
        others.remove(tag);
    }
    let best = reader.best(contenders, n);
    let most_used = reader.best(others.into_iter().map(|(tag, items)| (tag, items as f32)).collect(), n - best.len());
    best.into_iter().chain(most_used.into_iter().map(|(tag, _)| (tag, 0.0))).collect()
}
