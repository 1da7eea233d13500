//! Walks the source and the item store side by side.

use super::Applier;
use crate::compute::Compute;
use crate::pg::lock::Mode;
use crate::pg::{OrRaise, transaction};
use crate::progress::Phase;
use crate::source::{Dictionary, Item, Source};
use crate::storage::{ItemTable, QueuedKey, Scope, State, Storage};

/// Visits each item by rising key, as the source has it and as it is stored. At least one of the two is there.
pub(super) fn side_by_side(
    source: impl Iterator<Item = Item>,
    store: &ItemTable,
    tag_ids: usize,
    mut visit: impl FnMut(Option<&Item>, Option<&Item>),
) {
    let mut source = source.peekable();
    store.scan(tag_ids, |stored| {
        let order = |found: &Item| store.key_type.compare(&found.key, &stored.key);
        while let Some(found) = source.next_if(|found| order(found).is_lt()) {
            visit(Some(&found), None);
        }
        visit(source.next_if(|found| order(found).is_eq()).as_ref(), Some(&stored));
    });
    source.for_each(|found| visit(Some(&found), None));
}

/// Each scope that is stored or in the source, with its rows there.
pub(super) fn pair_up(storage: &Storage, state: &State, sources: Vec<Source>) -> Vec<(Scope, Option<Source>)> {
    let Some(scope_type) = storage.scopes.scope_type() else {
        return vec![(storage.scopes.find(None, state), sources.into_iter().next())];
    };
    let mut pairs: Vec<_> = storage.scopes.all(state).into_iter().map(|scope| (scope, None)).collect();
    let places = Dictionary::with_values(scope_type, pairs.iter().map(|(scope, _)| scope.value.clone()).collect());
    for source in sources {
        match source.scope.as_ref().and_then(|scope| places.find(scope_type.borrow(scope))) {
            Some(place) => pairs[place as usize].1 = Some(source),
            None => pairs.push((Scope::empty(source.scope.clone()), Some(source))),
        }
    }
    pairs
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
        let key_type = storage.queue.key_type;
        storage.require_keys(key_type);
        compute.enter(Phase::Reading, self.capture.estimated_rows() + state.contents.items);
        for (scope, source) in pair_up(storage, state, Source::read(&self.space, None, compute)) {
            storage.scopes.enter(&scope);
            let tag_ids = scope.contents.tag_ids as usize;
            let items = source.map(|source| source.items_under(&mut storage.names.dictionary(tag_ids, compute)));
            side_by_side(items.into_iter().flatten(), &storage.items, tag_ids, |found, stored| {
                compute.step(1);
                if found.map(|item| &item.tags) != stored.map(|item| &item.tags) {
                    let (user, item) = key_type.split(key_type.borrow(&found.or(stored).expect("one is there").key));
                    let (item, user) = (key_type.item.own(item), key_type.user.map(|of| user.map(|it| of.own(it))));
                    storage.queue.push(Some(&QueuedKey { item, scope: scope.value.clone(), user }));
                }
            });
        }
        storage.queue.delete_comparisons();
        transaction::see_own_writes();
    }
}
