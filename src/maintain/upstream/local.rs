//! A source in this database. Triggers queue its changed items, and the item store holds their old tags.

use itertools::Itertools;
use tagsim_core::{Strategy, TagId, UNNAMED};

use super::{Census, Rebuilds, Recount, Turn, Upstream};
use crate::compute::Compute;
use crate::maintain::compare::side_by_side;
use crate::maintain::counter::count_items;
use crate::maintain::reading::Reading;
use crate::maintain::verify::Check;
use crate::maintain::{Applier, Pending, Refreshed};
use crate::pg::transaction;
use crate::progress::Phase;
use crate::source::{Counted, Dictionary, Item, Source};
use crate::storage::{State, Storage};

pub struct Local;

impl Upstream for Local {
    fn is_remote(&self) -> bool {
        false
    }

    fn continues(&self, state: &State) -> bool {
        state.shards.is_empty()
    }

    fn count_all(
        &self,
        applier: &Applier,
        _: Recount,
        storage: &Storage,
        dictionary: &mut Dictionary,
        compute: &Compute,
    ) -> Census {
        let mut reading = Reading::new(applier, dictionary, compute);
        Census { counted: reading.count(&storage.items, compute), reading: Some(reading), shards: Vec::new() }
    }

    fn refresh(&self, applier: &Applier, strategy: Strategy, compute: &Compute) -> Refreshed {
        transaction::with_latest_snapshot(|| {
            applier.work_off_queue(Pending::read(applier.space.id), strategy, Rebuilds::Allowed, compute)
        })
    }

    fn advance(&self, applier: &Applier, turn: Turn, compute: &Compute) {
        applier.work_off_queue(turn.pending, Strategy::Auto, turn.rebuilds, compute);
    }

    /// Compares the stored items with the source, queued items aside, and counts them.
    fn verify(&self, check: &mut Check, dictionary: &mut Dictionary) -> Option<Counted> {
        let Check { space, storage, pending, needs_rebuild, compute, report, .. } = check;
        if !self.continues(&pending.state) {
            return None;
        }
        let is_comparable = !*needs_rebuild && pending.backlog.comparisons == 0;
        let (item_type, tag_ids) = (storage.items.item_type, pending.state.tag_ids as usize);
        let (_, queued) = storage.queue.peek(compute.memory_limit());
        let source = is_comparable.then(|| Source::read(space, None, dictionary, compute));

        let show_tag =
            |&tag: &TagId| if tag < UNNAMED { dictionary.show(tag) } else { "a tag that is too long".into() };
        let show = |item: Option<&Item>| match item {
            None => "no tags".into(),
            Some(item) if item.tags.is_empty() => "too many tags".into(),
            Some(item) => item.tags.iter().map(show_tag).sorted().join(", "),
        };
        let mut compare = |found: Option<&Item>, stored: Option<&Item>| {
            let key = &found.or(stored).expect("one side has the item").key;
            let differs = is_comparable && found.map(|item| &item.tags) != stored.map(|item| &item.tags);
            if differs && queued.binary_search_by(|queued| item_type.compare(queued, key)).is_err() {
                let (key, found, stored) = (item_type.show(key), show(found), show(stored));
                report("item", format!("item {key} has {found} in the source, but is stored with {stored}"));
            }
        };
        compute.enter(Phase::Counting, pending.state.items);
        // If the stored statistics are wrong about the vocabulary, that is reported with the tags.
        let (state, mut stats) = (&pending.state, storage.stats.reader());
        let min_count = state.built_with.as_ref().map_or(0, |options| space.settings(options).min_count);
        let least = if space.is_feed || state.is_format_1 { 0 } else { min_count };
        let is_paired: Vec<bool> = (0..state.tag_ids).map(|tag| stats.get(tag).items >= least).collect();
        Some(count_items(
            tag_ids,
            |tag| is_paired.get(tag as usize) == Some(&true),
            compute,
            |count| {
                side_by_side(source.into_iter().flat_map(Source::items), &storage.items, tag_ids, |found, stored| {
                    compare(found, stored);
                    if let Some(stored) = stored {
                        count(&stored.tags);
                    }
                })
            },
        ))
    }
}
