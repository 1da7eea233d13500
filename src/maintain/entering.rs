//! Counts the rows of tags that enter the vocabulary, from their items.

use tagsim_core::{Carriers, Change, Row, TagId};

use super::cache::Loaded;
use crate::compute::Compute;
use crate::pg::Problem;
use crate::pg::allocator::memory_in_use;
use crate::storage::ItemTable;

/// The items of tags that do not enter yet may take one part in this many of the free memory.
const MEMORY_DIVISOR: usize = 4;

/// The item store must hold the change already, and the model not yet.
pub fn rows(
    tags: &[TagId],
    change: &Change,
    loaded: &mut Loaded,
    store: &ItemTable,
    compute: &Compute,
) -> Vec<(TagId, Row)> {
    let Loaded { model, carriers, dictionary, .. } = loaded;
    let is_complete = |carriers: &Carriers| {
        let mut changed = change.items.iter().filter(|(tag, _)| tags.binary_search(tag).is_ok());
        changed.all(|&(tag, difference)| carriers.items(tag) as i64 == i64::from(model.items(tag)) + difference)
    };
    if !is_complete(carriers) {
        // One scan serves all tags that may enter later, as far as memory allows.
        *carriers = Carriers::default();
        let ceiling = memory_in_use() + compute.memory_limit().saturating_sub(memory_in_use()) / MEMORY_DIVISOR;
        let is_rare: Vec<u32> = (0..dictionary.ids() as TagId).map(|tag| (!model.holds(tag)).into()).collect();
        store.scan_weighted(&is_rare, compute, |set, _, _| {
            let has_room = memory_in_use() < ceiling;
            carriers.add(set, |tag| is_rare[tag as usize] > 0 && (has_room || tags.binary_search(&tag).is_ok()));
        });
        if !is_complete(carriers) {
            Problem::damaged("a tag's count is not the number of its items").raise();
        }
    }
    compute.run(|monitor| carriers.take_rows(tags, monitor))
}
