//! Counts the rows of tags that enter the vocabulary, from their items.

use tagsim_core::{Carriers, Change, Incidence, Model, Row, TagId};

use super::cache::Loaded;
use crate::compute::Compute;
use crate::pg::Problem;
use crate::pg::allocator::memory_in_use;
use crate::storage::ItemTable;

/// The items of tags that do not enter yet may take one part in this many of the free memory.
const MEMORY_DIVISOR: usize = 4;
/// They are all forgotten if less than this part of the limit is free.
const LEAST_FREE_DIVISOR: usize = 8;

fn is_kept(model: &Model, tag: TagId) -> bool {
    Carriers::is_worth_keeping(model.items(tag), model.settings.min_count)
}

/// Notes a batch that the model does not hold yet.
pub fn follow(before: &Incidence, after: &Incidence, Loaded { model, carriers, .. }: &mut Loaded, compute: &Compute) {
    if compute.free_memory() < compute.memory_limit() / LEAST_FREE_DIVISOR {
        *carriers = Carriers::default();
    }
    compute.run(|_| {
        carriers.replace(before, after, |tag| is_kept(model, tag));
        Ok(())
    });
}

/// The item store must hold the change already, and the model not yet.
pub fn rows(
    tags: &[TagId],
    change: &Change,
    loaded: &mut Loaded,
    store: &ItemTable,
    compute: &Compute,
) -> Vec<(TagId, Row)> {
    let Loaded { model, carriers, dictionary, .. } = loaded;
    let changed = change.items.iter().filter(|(tag, _)| tags.binary_search(tag).is_ok());
    let counts: Vec<_> =
        changed.map(|&(tag, difference)| (tag, (i64::from(model.items(tag)) + difference) as u32)).collect();
    let is_complete = |carriers: &Carriers| counts.iter().all(|&(tag, items)| carriers.items(tag) == items as usize);
    if !is_complete(carriers) {
        // One scan serves all tags that may enter later, as far as memory allows.
        *carriers = Carriers::default();
        let ceiling = memory_in_use() + compute.free_memory() / MEMORY_DIVISOR;
        let kept: Vec<u32> = (0..dictionary.ids() as TagId).map(|tag| is_kept(model, tag).into()).collect();
        store.scan_weighted(&kept, compute, |set, _, _| {
            let has_room = memory_in_use() < ceiling;
            carriers.add(set, |tag| kept[tag as usize] > 0 && (has_room || tags.binary_search(&tag).is_ok()));
        });
        if !is_complete(carriers) {
            Problem::damaged("a tag's count is not the number of its items").raise();
        }
    }
    let rows = if tags.is_empty() { Vec::new() } else { compute.run(|monitor| carriers.rows(tags, monitor)) };
    for (tag, _) in
        counts.into_iter().filter(|&(_, items)| !Carriers::is_worth_keeping(items, model.settings.min_count))
    {
        carriers.forget(tag);
    }
    rows
}
