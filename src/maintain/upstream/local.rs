//! A source in this database. Triggers queue its changed items, and the item store holds their old tags.

use itertools::Itertools;
use tagsim_core::{Strategy, TagId, UNNAMED};

use super::{Rebuilds, Recount, Turn, Upstream};
use crate::compute::Compute;
use crate::maintain::build::Build;
use crate::maintain::compare::{pair_up, side_by_side};
use crate::maintain::counter::count_items;
use crate::maintain::reading::Reading;
use crate::maintain::verify::Check;
use crate::maintain::{Applier, Pending, Refreshed, small_scopes};
use crate::pg::transaction;
use crate::progress::Phase;
use crate::source::{Counted, Dictionary, Item, Source};
use crate::storage::{Queued, Scope, Standing, State};

pub struct Local;

impl Upstream for Local {
    fn is_remote(&self) -> bool {
        false
    }

    fn continues(&self, state: &State) -> bool {
        state.shards.is_empty()
    }

    fn build(&self, build: &mut Build, _: Recount) -> Vec<Standing> {
        let Build { applier, storage, compute, .. } = *build;
        storage.require_keys(storage.items.key_type);
        compute.enter(Phase::Reading, applier.capture.estimated_rows());
        let (sources, min_count) =
            (Source::read(&applier.space, None, compute), applier.space.options.min_count as u32);
        applier.leave_source();
        let (small, mut others): (Vec<_>, Vec<_>) =
            sources.into_iter().partition(|source| small_scopes::is_small(source, min_count, compute));
        // If any scope cannot fit in memory it is likely the largest, so that goes before anything is written.
        others.sort_by_cached_key(|source| std::cmp::Reverse(source.rows()));
        for mut source in others {
            let scope = build.start(source.scope.take());
            let (mut reading, dictionary) = Reading::new(applier, source);
            build.score(scope, reading.count(&storage.items, compute), dictionary, Some(reading));
        }
        small_scopes::build_all(build, small);
        Vec::new()
    }

    fn refresh(&self, applier: &Applier, strategy: Strategy, compute: &Compute) -> Refreshed {
        transaction::with_latest_snapshot(|| {
            applier.work_off_queue(Pending::read(applier.space.id), strategy, Rebuilds::Allowed, compute)
        })
    }

    fn advance(&self, applier: &Applier, turn: Turn, compute: &Compute) {
        applier.work_off_queue(turn.pending, Strategy::Auto, turn.rebuilds, compute);
    }

    fn verify(&self, check: &mut Check) {
        let Check { space, storage, pending, needs_rebuild, compute, .. } = *check;
        if !self.continues(&pending.state) {
            return check.scope(&storage.scopes.find(None, &pending.state), |_, _| None);
        }
        let is_comparable = !needs_rebuild && pending.backlog.comparisons == 0;
        storage.require_keys(storage.queue.key_type);
        let queued = is_comparable.then(|| storage.queue.peek(compute.memory_limit()));
        let sources = if is_comparable { Source::read(space, None, compute) } else { Vec::new() };
        for (scope, source) in pair_up(storage, &pending.state, sources) {
            check.scope(&scope, |check, dictionary| Some(recount(check, &scope, source, queued.as_ref(), dictionary)));
        }
    }
}

/// Counts a scope's stored items. If the queue is given, it compares those that are not `queued` with the source.
fn recount(
    check: &mut Check,
    scope: &Scope,
    source: Option<Source>,
    queued: Option<&Queued>,
    dictionary: &mut Dictionary,
) -> Counted {
    let Check { space, storage, pending: Pending { state, .. }, compute, report, .. } = check;
    let (key_type, tag_ids) = (storage.items.key_type, scope.contents.tag_ids as usize);
    let source = source.map(|source| source.items_under(dictionary)).into_iter().flatten();

    let show_tag = |&tag: &TagId| if tag < UNNAMED { dictionary.show(tag) } else { "a tag that is too long".into() };
    let show = |item: Option<&Item>| match item {
        None => "no tags".into(),
        Some(item) if item.tags.is_empty() => "too many tags".into(),
        Some(item) => item.tags.iter().map(show_tag).sorted().join(", "),
    };
    let mut compare = |found: Option<&Item>, stored: Option<&Item>| {
        let key = &found.or(stored).expect("one side has the item").key;
        let differs = found.map(|item| &item.tags) != stored.map(|item| &item.tags);
        if differs && queued.is_some_and(|queued| !queued.covers(scope.value.as_ref(), key_type.borrow(key))) {
            let (key, found, stored) = (key_type.show(key), show(found), show(stored));
            report("item", format!("item {key} has {found} in the source, but is stored with {stored}"));
        }
    };
    compute.enter(Phase::Counting, scope.contents.items);
    // If the stored statistics are wrong about the vocabulary, that is reported with the tags.
    let mut stats = storage.stats.reader();
    let min_count = state.built_with.as_ref().map_or(0, |options| space.settings(options).min_count);
    let least = if space.is_feed || state.is_format_1 { 0 } else { min_count };
    let is_paired: Vec<bool> = (0..scope.contents.tag_ids).map(|tag| stats.get(tag).items >= least).collect();
    count_items(
        (tag_ids, key_type),
        |tag| is_paired.get(tag as usize) == Some(&true),
        compute,
        |count| {
            side_by_side(source, &storage.items, tag_ids, |found, stored| {
                compare(found, stored);
                stored.iter().for_each(|stored| count(key_type.borrow(&stored.key), &stored.tags));
            })
        },
    )
}
