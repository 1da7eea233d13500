//! The items whose tags are most like those of a given item.

use tagsim_core::Measure;

use super::item_access::Items;
use super::reader::{Answer, Reader, limit};
use crate::pg::{Call, Cell, sql_functions};

sql_functions!(similar_items);

fn similar_items(call: &Call) -> Cell<'static> {
    let (n, reader) = (limit(call, 2), Reader::open(call));
    let items = Items::open(&reader);
    let answer = Answer::new(call, items.item_type);
    let Some(item) = items.item_value(call.argument(1)) else { return answer.finish() };

    let own = items.tags_of(&item);
    let cosine = |shared: usize, tags: usize| Measure::Cosine.score(shared as u64, own.len() as u64, tags as u64);
    let score = |tags: &[_]| Some(cosine(tags.iter().filter(|tag| own.binary_search(tag).is_ok()).count(), tags.len()));
    // One more, because the item finds itself.
    let best = items.best(&own, n.saturating_add(1), Some(&|shared| cosine(shared, shared)), score);
    answer.scored(best.into_iter().filter(|other| items.item_type.compare(&other.0, &item).is_ne()).take(n))
}
