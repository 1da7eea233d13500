//! Walks the source and the item store side by side.

use super::Applier;
use crate::compute::Compute;
use crate::pg::lock::Mode;
use crate::pg::{OrRaise, transaction};
use crate::progress::Phase;
use crate::source::{Item, Source};
use crate::storage::{ItemTable, State, Storage};

/// Visits each item by rising key, as the source has it and as it is stored. At least one of the two is there.
pub(super) fn side_by_side(
    source: impl Iterator<Item = Item>,
    store: &ItemTable,
    tag_ids: usize,
    mut visit: impl FnMut(Option<&Item>, Option<&Item>),
) {
    let mut source = source.peekable();
    store.scan(tag_ids, |stored| {
        let order = |found: &Item| store.item_type.compare(&found.key, &stored.key);
        while let Some(found) = source.next_if(|found| order(found).is_lt()) {
            visit(Some(&found), None);
        }
        visit(source.next_if(|found| order(found).is_eq()).as_ref(), Some(&stored));
    });
    source.for_each(|found| visit(Some(&found), None));
}

impl Applier {
    pub fn compare_now(&self, compute: &Compute) {
        transaction::with_latest_snapshot(|| {
            let storage = Storage::open(&self.space, Mode::Write);
            self.queue_differences(&storage, &storage.state.read().or_raise(), compute);
        });
    }

    /// Replaces the queue's requests for a comparison by the keys of the items that differ from the source.
    pub(super) fn queue_differences(&self, storage: &Storage, state: &State, compute: &Compute) {
        let tag_ids = state.tag_ids as usize;
        let mut dictionary = storage.names.dictionary(tag_ids, compute);
        compute.enter(Phase::Reading, self.capture.estimated_rows() + state.items);
        let source = Source::read(&self.space, None, &mut dictionary, compute);
        side_by_side(source.items(), &storage.items, tag_ids, |found, stored| {
            compute.step(1);
            if found.map(|item| &item.tags) != stored.map(|item| &item.tags) {
                storage.queue.push(found.or(stored).map(|item| &item.key));
            }
        });
        storage.queue.delete_comparisons();
        transaction::see_own_writes();
    }
}
