//! Keeps each space's model in this process between batches. Storage is the truth; this only saves loading it.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use tagsim_core::{Carriers, Counts, Model, TagId};

use crate::compute::Compute;
use crate::pg::allocator::memory_in_use;
use crate::pg::lock::Mode;
use crate::pg::{OrRaise, backend_local};
use crate::source::Dictionary;
use crate::space::{Options, Space, SpaceId};
use crate::storage::{State, Storage};

/// Dot products may take three times the memory of the matrix. Further rows would rarely be read again.
const DOT_BYTES_PER_ENTRY: usize = 24;
const LEAST_FOR_DOTS: usize = 128 << 20;
/// Dot products may take one part in this many of the free memory.
const DOTS_MEMORY_DIVISOR: usize = 4;
/// Other spaces' models are dropped before a load once they take one part in this many of the memory limit.
const CROWDED_DIVISOR: usize = 4;
/// They are dropped before any batch once they take this part.
const FULL_DIVISOR: usize = 2;

pub struct Loaded {
    pub dictionary: Dictionary,
    pub model: Model,
    pub carriers: Carriers,
    /// What it would take to get this back.
    pub cost: Duration,
}

backend_local! {
    static CACHE: BTreeMap<SpaceId, (u64, Loaded)> = BTreeMap::new();
}

/// The model of this state, from the cache or from storage. It leaves the cache until `keep` puts it back, so that a
/// batch which fails halfway cannot leave a half-changed model there.
pub fn take(space: &Space, state: &State, storage: &Storage, compute: &Compute) -> Loaded {
    let fits = |(token, loaded): &(u64, Loaded)| {
        *token == state.token && loaded.dictionary.tag_type.is_same(&storage.tags.tag_type)
    };
    let cached = CACHE.with(|cache| cache.remove(&space.id)).filter(fits);
    if cached.is_none() || memory_in_use() > compute.memory_limit() / FULL_DIVISOR {
        make_room(compute);
    }
    let mut loaded = cached.map_or_else(|| load(space, state, &space.options, storage, compute), |(_, loaded)| loaded);
    let (model, limit) = (&mut loaded.model, compute.memory_limit());
    if model.settings.dots_budget == 0 {
        model.settings.dots_budget = (DOT_BYTES_PER_ENTRY * model.entries())
            .max(LEAST_FOR_DOTS)
            .min(compute.free_memory() / DOTS_MEMORY_DIVISOR);
    }
    model.settings.tolerance = space.options.tolerance;
    // The limit may have been lowered since.
    model.settings.dots_budget = model.settings.dots_budget.min(limit / DOTS_MEMORY_DIVISOR);
    loaded
}

pub fn keep(id: SpaceId, state: &State, loaded: Loaded) {
    CACHE.with(|cache| cache.insert(id, (state.token, loaded)));
}

/// Drops other spaces' models if they crowd the memory.
pub fn make_room(compute: &Compute) {
    if memory_in_use() > compute.memory_limit() / CROWDED_DIVISOR {
        forget_all();
    }
}

pub fn forget_all() {
    drop(CACHE.take());
}

pub fn forget(id: SpaceId) {
    CACHE.with(|cache| cache.remove(&id));
}

/// Does a short piece of work that speeds up later batches. False if none is left.
pub fn use_idle_time() -> bool {
    let compute = Compute::new();
    CACHE.with(|cache| cache.values_mut().any(|(_, loaded)| compute.run(|monitor| loaded.model.anticipate(monitor))))
}

/// How long it would take to fill the cache again.
pub fn reload_time() -> Duration {
    CACHE.with(|cache| cache.values().map(|(_, loaded)| loaded.cost).sum())
}

/// The space as the caller's snapshot sees it, for a reader. It neither uses nor fills the cache.
pub fn read_model(space: &Space, compute: &Compute) -> Loaded {
    let storage = Storage::open(space, Mode::Read);
    let state = storage.state.read().or_raise();
    load(space, &state, state.built_with.as_ref().unwrap_or(&space.options), &storage, compute)
}

fn load(space: &Space, state: &State, options: &Options, storage: &Storage, compute: &Compute) -> Loaded {
    let (started, tag_ids) = (Instant::now(), state.tag_ids as usize);
    let dictionary = storage.names.dictionary(tag_ids, compute);
    let mut stats = storage.stats.reader();
    let items: Vec<u32> = (0..state.tag_ids).map(|tag| stats.get(tag).items).collect();
    let min_count = space.settings(options).min_count;
    let rows = storage.counts.reader().rows(tag_ids, |tag| items[tag as usize] >= min_count, compute);
    let mut model = new_model(space, Counts { items, rows }, &dictionary, options, Some(storage), compute);
    storage.tags.lists(&dictionary, compute, |tag, list| model.restore_list(tag, list).or_raise());
    (0..state.tag_ids).filter(|&tag| stats.get(tag).is_unsettled).for_each(|tag| model.restore_unsettled(tag));
    Loaded { dictionary, model, carriers: Carriers::default(), cost: started.elapsed() }
}

/// A model without lists. A hash filter takes the order of dimensions in `stored`, or else a new one.
pub fn new_model(
    space: &Space,
    counts: Counts,
    dictionary: &Dictionary,
    options: &Options,
    stored: Option<&Storage>,
    compute: &Compute,
) -> Model {
    let settings = space.settings(options);
    let counted = (0..).zip(&counts.items);
    let mut vocabulary: Vec<TagId> =
        counted.filter(|(_, items)| **items >= settings.min_count).map(|(tag, _)| tag).collect();
    dictionary.sort(&mut vocabulary);
    let mut model = compute.run(|monitor| Model::new(counts, &vocabulary, settings, monitor));
    if let Some(rules) = options.filter() {
        let stats = stored.map(|storage| storage.stats.reader());
        let order = stats.map(|mut stats| (0..model.tag_ids() as TagId).map(|tag| stats.get(tag).part).collect());
        compute.run(|monitor| model.filter(rules, order, monitor));
    }
    model
}
