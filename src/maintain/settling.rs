//! When the lists that wait are stored.
//!
//! A user's command stores them all. The worker does so when no write is waiting, and pays for the WAL from a budget
//! that refills with time. It keeps half of that for when no batch has run for some seconds, so that the table still
//! becomes exact soon after a long run of writes.

use tagsim_core::{Strategy, Waiting};

use super::changing::Changing;
use super::{Applier, Refreshed};
use crate::compute::Compute;
use crate::pg::lock::Mode;
use crate::pg::{OrRaise, transaction};
use crate::shards::Caller;
use crate::storage::{Spent, State, Storage, Unsettled};

const BUDGET: u64 = 64_000_000;
const RESERVE: u64 = BUDGET / 2;
const REFILL_A_DAY: u64 = 200_000_000;
/// Times are in microseconds.
const TIME_FOR_A_BYTE: u64 = 86_400_000_000 / REFILL_A_DAY;
const QUIET: i64 = 5_000_000;
/// About the WAL of a list, and of each of its entries.
const LIST_BYTES: usize = 80;
const ENTRY_BYTES: usize = 6;

/// The bytes that the budget lacks now.
fn lacking(spent: Spent) -> u64 {
    spent.bytes.saturating_sub(transaction::now().saturating_sub(spent.at).max(0) as u64 / TIME_FOR_A_BYTE)
}

pub(super) fn spend(spent: Spent, bytes: u64) -> Spent {
    Spent { bytes: lacking(spent).saturating_add(bytes), at: transaction::now() }
}

pub(super) fn unsettled(Waiting { lists, entries }: Waiting, tolerance: f64) -> Option<Unsettled> {
    (lists > 0).then_some(Unsettled { bytes: (LIST_BYTES * lists + ENTRY_BYTES * entries) as u64, tolerance })
}

/// How much WAL may go to the lists that wait.
#[derive(Clone, Copy)]
pub(super) enum Allowance {
    Unlimited,
    FromBudget(u64),
}

impl Applier {
    /// `None` if this is no time to settle. Lists that are stored in part would soon wait again.
    pub(super) fn allowance(
        &self,
        state: &State,
        unsettled: Option<Unsettled>,
        is_busy: impl FnOnce() -> bool,
    ) -> Option<Allowance> {
        let unsettled = unsettled?;
        if self.caller == Caller::User || unsettled.tolerance > self.space.options.tolerance {
            return Some(Allowance::Unlimited);
        }
        let is_quiet =
            state.last_refresh.is_none_or(|last| !(0..QUIET).contains(&transaction::now().saturating_sub(last)));
        let left = BUDGET.saturating_sub(lacking(state.spent)).saturating_sub(if is_quiet { 0 } else { RESERVE });
        let has_shards_at_work = state.shards.iter().any(|shard| shard.pending > 0 && shard.error.is_none());
        (unsettled.bytes.min(BUDGET) <= left && !has_shards_at_work && !is_busy())
            .then_some(Allowance::FromBudget(left))
    }

    /// Whether a batch without changes would store lists.
    pub fn would_settle(&self, state: &State) -> bool {
        state.was_built_for(&self.space.options) && self.allowance(state, state.contents.unsettled, || false).is_some()
    }

    /// Makes the lists those of the stored counts, whatever is queued.
    pub fn settle(&self, compute: &Compute) {
        transaction::with_latest_snapshot(|| {
            let storage = Storage::open(&self.space, Mode::Write);
            let state = storage.state.read().or_raise();
            if self.would_settle(&state) {
                Changing::begin(self, &storage, state, Strategy::Auto, &mut Refreshed::default(), compute).finish();
            }
        });
    }
}
