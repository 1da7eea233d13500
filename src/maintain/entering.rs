//! Counts the rows of tags that enter the vocabulary, from their items.

use foldhash::HashSet;
use tagsim_core::{Carriers, Change, Incidence, Model, Row, TagId, companies};

use super::cache::Loaded;
use crate::compute::Compute;
use crate::pg::Problem;
use crate::pg::allocator::memory_in_use;
use crate::source::UserRuns;
use crate::storage::ItemTable;

/// The items of tags that do not enter yet may take one part in this many of the free memory.
const MEMORY_DIVISOR: usize = 4;
/// They are all forgotten if less than this part of the limit is free.
const LEAST_FREE_DIVISOR: usize = 8;
/// About what one item of one tag takes.
const BYTES_PER_ITEM: usize = 160;

pub fn is_kept(model: &Model, tag: TagId) -> bool {
    Carriers::is_worth_keeping(model.items(tag), model.settings.min_count)
}

/// A 1 for each tag to keep. If not all fit in the room, it takes those that are nearest to `min_count`.
fn likeliest(model: &Model, tag_ids: usize, room: usize) -> Vec<u32> {
    let mut tags: Vec<TagId> = (0..tag_ids as TagId).filter(|&tag| is_kept(model, tag)).collect();
    tags.sort_by_key(|&tag| model.items(tag).abs_diff(model.settings.min_count));
    let (mut kept, mut bytes) = (vec![0; tag_ids], 0);
    for tag in tags {
        bytes += BYTES_PER_ITEM * model.items(tag) as usize;
        kept[tag as usize] = (bytes <= room).into();
    }
    kept
}

pub fn make_room(loaded: &mut Loaded, compute: &Compute) {
    if compute.free_memory() < compute.memory_limit() / LEAST_FREE_DIVISOR {
        loaded.carriers = Carriers::default();
    }
}

/// Notes a batch of items that the model does not hold yet.
pub fn follow([before, after]: &[Incidence; 2], Loaded { model, carriers, .. }: &mut Loaded, compute: &Compute) {
    compute.run(|_| {
        carriers.replace(before, after, |tag| is_kept(model, tag));
        Ok(())
    });
}

/// Notes the stored items, or the users' companies, of the tags that have a weight and are `wanted`.
fn scan(
    carriers: &mut Carriers,
    store: &ItemTable,
    weights: &[u32],
    wanted: impl Fn(TagId) -> bool,
    compute: &Compute,
) {
    let wanted = |tag: TagId| weights[tag as usize] > 0 && wanted(tag);
    if store.key_type.user.is_none() {
        return store.scan_weighted(weights, compute, |set, _, _| carriers.add(set, wanted));
    }
    let (mut users, mut posts) = (UserRuns::new(store.key_type), HashSet::<Box<[TagId]>>::default());
    let mut add_user = |posts: HashSet<Box<[TagId]>>| {
        companies(posts.iter().map(|post| &post[..]), wanted).iter().for_each(|company| carriers.add_company(company));
    };
    store.scan_weighted(weights, compute, |post, _, key| {
        if !users.continues(store.key_type.borrow(&key())) {
            add_user(std::mem::take(&mut posts));
        }
        posts.insert(post.into());
    });
    add_user(posts);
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
        let room = compute.free_memory() / MEMORY_DIVISOR;
        let (ceiling, mut kept) = (memory_in_use() + room, likeliest(model, dictionary.ids(), room));
        tags.iter().for_each(|&tag| kept[tag as usize] = 1);
        scan(carriers, store, &kept, |tag| memory_in_use() < ceiling || tags.binary_search(&tag).is_ok(), compute);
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
