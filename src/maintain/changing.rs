//! A refresh that is under way. It updates one scope after another, and keeps the space's state in step with them.

use std::cell::OnceCell;

use tagsim_core::Strategy;

use super::update::Update;
use super::{Applier, Refreshed, cache};
use crate::compute::Compute;
use crate::pg::{process, transaction};
use crate::storage::{Contents, Scope, State, Storage};

pub struct Changing<'a> {
    pub applier: &'a Applier,
    pub storage: &'a Storage,
    pub compute: &'a Compute,
    pub state: State,
    pub strategy: Strategy,
    pub report: &'a mut Refreshed,
    /// Whether further writes wait. Looking takes a scan of the queue, so all scopes share one look.
    pub is_busy: OnceCell<bool>,
}

impl<'a> Changing<'a> {
    pub fn begin(
        applier: &'a Applier,
        storage: &'a Storage,
        state: State,
        strategy: Strategy,
        report: &'a mut Refreshed,
        compute: &'a Compute,
    ) -> Self {
        Self { applier, storage, compute, state, strategy, report, is_busy: OnceCell::new() }
    }

    pub fn is_busy(&self) -> bool {
        *self.is_busy.get_or_init(|| transaction::with_latest_snapshot(|| self.storage.queue.has_keys()))
    }

    /// Lets `work` change a scope, which need not be stored yet, and then stores what is due.
    pub fn update(&mut self, mut scope: Scope, work: impl FnOnce(&mut Update)) {
        let (old, was_stored, storage) = (scope.contents, scope.is_stored(), self.storage);
        if !was_stored {
            scope.number = self.state.new_scope_number();
        }
        storage.scopes.enter(&scope);
        let mut update = Update::begin(self, &scope);
        work(&mut update);
        let loaded;
        (scope.contents, loaded) = update.finish();

        if scope.value.is_none() {
            self.state.contents = scope.contents;
        } else {
            self.state.contents.replace(&old, &scope.contents);
            self.state.contents.token = process::random();
            if !was_stored {
                storage.scopes.insert(&scope);
            } else {
                storage.scopes.update(&scope);
            }
            if scope.contents.items + scope.contents.skipped_items == 0 {
                return storage.remove_scope(&scope);
            }
        }
        cache::keep(self.applier.space.id, &scope, loaded);
    }

    /// Settles the scopes whose lists wait, as far as this is the time for it.
    fn settle(&mut self) {
        if self.applier.allowance(&self.state, self.state.contents.unsettled, || self.is_busy()).is_none() {
            return;
        }
        transaction::see_own_writes();
        for scope in self.storage.scopes.all(&self.state) {
            if self.applier.allowance(&self.state, scope.contents.unsettled, || false).is_some() {
                self.update(scope, |_| ());
            }
        }
        // Those that still wait may have a lower tolerance than the ones that have settled.
        if self.state.contents.unsettled.is_some() {
            transaction::see_own_writes();
            let mut sums = Contents::default();
            self.storage.scopes.all(&self.state).iter().for_each(|it| sums.replace(&Contents::default(), &it.contents));
            self.state.contents.unsettled = sums.unsettled;
        }
    }

    pub fn finish(mut self) -> State {
        self.settle();
        let state = State { last_refresh: Some(transaction::now()), failure: None, ..self.state };
        self.storage.state.write(&state);
        state
    }
}
