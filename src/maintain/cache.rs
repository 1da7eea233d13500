//! Keeps each scope's model in this process between batches. Storage is the truth; this only saves loading it.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use foldhash::HashMap;
use tagsim_core::{Carriers, Counts, Model, TagId};

use super::whereabouts::Whereabouts;
use crate::compute::Compute;
use crate::pg::allocator::memory_in_use;
use crate::pg::lock::Mode;
use crate::pg::{OrRaise, backend_local};
use crate::source::Dictionary;
use crate::space::{Options, Space, SpaceId};
use crate::storage::{Scope, State, Storage};

/// Dot products may take three times the memory of the matrix. Further rows would rarely be read again.
const DOT_BYTES_PER_ENTRY: usize = 24;
const LEAST_FOR_DOTS: usize = 128 << 20;
/// Dot products may take one part in this many of the free memory.
const DOTS_MEMORY_DIVISOR: usize = 4;
/// Other spaces' models are dropped before a load once they take one part in this many of the memory limit.
const CROWDED_DIVISOR: usize = 4;
/// They are dropped before any batch once they take this part.
const FULL_DIVISOR: usize = 2;
/// Scopes are loaded all the time. One with at most this many tags is no reason to drop the others.
const SMALL_VOCABULARY: u64 = 1000;

pub struct Loaded {
    pub dictionary: Dictionary,
    pub model: Model,
    pub carriers: Carriers,
    /// What it would take to get this back.
    cost: Duration,
    /// Idle time can do nothing more for it.
    is_prepared: bool,
}

impl Loaded {
    pub fn new(dictionary: Dictionary, model: Model, cost: Duration) -> Self {
        Self { dictionary, model, carriers: Carriers::default(), cost, is_prepared: false }
    }
}

/// Each part comes after the token of the contents that it belongs to.
#[derive(Default)]
struct Kept {
    /// By the scope's number.
    models: HashMap<i32, (u64, Loaded)>,
    whereabouts: Option<(u64, Whereabouts)>,
}

backend_local! {
    static CACHE: BTreeMap<SpaceId, Kept> = BTreeMap::new();
}

/// The model of the entered scope, from the cache or from storage. It leaves the cache until `keep` puts it back, so that
/// a batch which fails halfway cannot leave a half-changed model there.
pub fn take(space: &Space, scope: &Scope, storage: &Storage, compute: &Compute) -> Loaded {
    let fits = |(token, loaded): &(u64, Loaded)| {
        *token == scope.contents.token && loaded.dictionary.tag_type.is_same(&storage.tags.tag_type)
    };
    let cached = CACHE.with(|cache| cache.get_mut(&space.id)?.models.remove(&scope.number)).filter(fits);
    let is_small = space.is_scoped && scope.contents.vocabulary <= SMALL_VOCABULARY;
    if (cached.is_none() && !is_small) || memory_in_use() > compute.memory_limit() / FULL_DIVISOR {
        make_room(compute);
    }
    let mut loaded = cached.map_or_else(|| load(space, scope, &space.options, storage, compute), |(_, loaded)| loaded);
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

pub fn keep(id: SpaceId, scope: &Scope, loaded: Loaded) {
    let entry = (scope.contents.token, Loaded { is_prepared: false, ..loaded });
    CACHE.with(|cache| cache.entry(id).or_default().models.insert(scope.number, entry));
}

pub fn take_whereabouts(id: SpaceId, state: &State) -> Option<Whereabouts> {
    let (token, whereabouts) = CACHE.with(|cache| cache.get_mut(&id)?.whereabouts.take())?;
    (token == state.contents.token).then_some(whereabouts)
}

pub fn keep_whereabouts(id: SpaceId, state: &State, whereabouts: Whereabouts) {
    CACHE.with(|cache| cache.entry(id).or_default().whereabouts = Some((state.contents.token, whereabouts)));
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
    CACHE.with(|cache| {
        let mut models = cache.values_mut().flat_map(|kept| kept.models.values_mut()).filter(|it| !it.1.is_prepared);
        models.any(|(_, Loaded { model, is_prepared, .. })| {
            *is_prepared = !compute.run(|monitor| model.anticipate(monitor));
            !*is_prepared
        })
    })
}

/// How long it would take to fill the cache again.
pub fn reload_time() -> Duration {
    CACHE.with(|cache| cache.values().flat_map(|kept| kept.models.values()).map(|(_, loaded)| loaded.cost).sum())
}

/// A scope as the caller's snapshot sees it, for a reader. It neither uses nor fills the cache.
pub fn read_model(space: &Space, scope: &Scope, options: &Options, compute: &Compute) -> Loaded {
    let storage = Storage::open(space, Mode::Read);
    storage.scopes.enter(scope);
    load(space, scope, options, &storage, compute)
}

fn load(space: &Space, scope: &Scope, options: &Options, storage: &Storage, compute: &Compute) -> Loaded {
    let (started, tag_ids) = (Instant::now(), scope.contents.tag_ids as usize);
    let dictionary = storage.names.dictionary(tag_ids, compute);
    let mut stats = storage.stats.reader();
    let items: Vec<u32> = (0..tag_ids as TagId).map(|tag| stats.get(tag).items).collect();
    let min_count = space.settings(options).min_count;
    let rows = storage.counts.reader().rows(tag_ids, |tag| items[tag as usize] >= min_count, compute);
    let mut model = new_model(space, Counts { items, rows }, &dictionary, options, Some(storage), compute);
    storage.tags.lists(&dictionary, compute, |tag, list| model.restore_list(tag, list).or_raise());
    (0..tag_ids as TagId).filter(|&tag| stats.get(tag).is_unsettled).for_each(|tag| model.restore_unsettled(tag));
    Loaded::new(dictionary, model, started.elapsed())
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
