//! The one row that describes what a space's other tables hold.

use serde::{Deserialize, Serialize};
use tagsim_core::{Error, Level, pack};

use super::{Mark, Standing};
use crate::pg::lock::Mode;
use crate::pg::{Cell, Code, OrRaise, Problem, Relation, Scratch, Table, Tuple, TupleId, transaction, types};
use crate::settings;
use crate::space::{Options, SpaceId};

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct State {
    /// The tables may still be as format 1 left them. The next batch brings them up to date.
    #[serde(skip)]
    pub is_format_1: bool,
    /// The options of the last build, if there was one.
    pub built_with: Option<Options>,
    /// With scopes, the sums of theirs.
    #[serde(flatten)]
    pub contents: Contents,
    /// How many numbers have been given to scopes.
    #[serde(default)]
    pub scope_numbers: i32,
    /// Times are in microseconds, from PostgreSQL's epoch.
    pub last_refresh: Option<i64>,
    pub last_rebuild: Option<i64>,
    pub rebuild_took: i64,
    pub failure: Option<Failure>,
    /// For a feed, where its log of changes ends.
    pub head: Option<Mark>,
    /// For a sharded space, what it knows of each shard, and why reading them all last failed.
    pub shards: Vec<Standing>,
    pub rebuild_failure: Option<Failure>,
    /// The source is another, or the queue has lost writes, so only a rebuild can go on from here.
    #[serde(default)]
    pub must_rebuild: bool,
    /// The last build left out a partition that was half detached. A dump shows such a partition as attached.
    #[serde(default)]
    pub lacks_partition: bool,
    #[serde(default)]
    pub spent: Spent,
}

/// What the tables hold for one scope.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Contents {
    /// Drawn anew at each change of the data. Unlike a counter, it does not come again after a rollback.
    pub token: u64,
    /// One more than the highest tag id.
    pub tag_ids: u32,
    pub vocabulary: u64,
    pub items: u64,
    pub skipped_items: u64,
    /// The uses of tags that are too long.
    #[serde(default)]
    pub skipped_tags: u64,
    /// See `Model::total_level`.
    #[serde(default)]
    pub total_level: Level,
    /// `None` if all stored lists are exact.
    #[serde(default)]
    pub unsettled: Option<Unsettled>,
}

impl Contents {
    pub(super) fn is_in_range(&self) -> bool {
        i32::try_from(self.tag_ids).is_ok()
    }

    pub fn totals(&self) -> [u64; 5] {
        let waiting = self.unsettled.map_or(0, |unsettled| unsettled.bytes);
        [self.vocabulary, self.items, self.skipped_items, self.skipped_tags, waiting]
    }

    /// Keeps these sums right when one scope's contents change.
    pub fn replace(&mut self, old: &Self, new: &Self) {
        let (sums, less, more) = (self.totals(), old.totals(), new.totals());
        let bytes;
        [self.vocabulary, self.items, self.skipped_items, self.skipped_tags, bytes] =
            std::array::from_fn(|place| sums[place].saturating_sub(less[place]).saturating_add(more[place]));
        let tolerance = self.unsettled.iter().chain(&new.unsettled).map(|it| it.tolerance).fold(0.0, f64::max);
        self.unsettled = (bytes > 0).then_some(Unsettled { bytes, tolerance });
    }
}

/// The stored lists that are behind the counts.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Unsettled {
    /// About what it takes to store them.
    pub bytes: u64,
    /// How far they may be off.
    pub tolerance: f64,
}

/// What the budget for settling lacked at some time.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Spent {
    pub bytes: u64,
    pub at: i64,
}

impl State {
    /// Whether the stored data is what these options ask for, so that it can be changed in place.
    pub fn was_built_for(&self, options: &Options) -> bool {
        !self.must_rebuild && self.built_with.as_ref().is_some_and(|built| built.give_same_table(options))
    }

    pub fn new_scope_number(&mut self) -> i32 {
        let next = self.scope_numbers.checked_add(1).ok_or(Error::Overflow("the number of scopes")).or_raise();
        std::mem::replace(&mut self.scope_numbers, next)
    }

    pub fn shard_troubles(&self) -> impl Iterator<Item = &String> {
        let errors = self.shards.iter().filter_map(|standing| standing.error.as_ref());
        errors.chain(self.rebuild_failure.iter().map(|failure| &failure.message))
    }
}

/// Why the worker's last batches failed.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub message: String,
    pub times: u32,
    pub last: i64,
    /// If the last try ran out of memory: the limit, and how long it took to get there.
    #[serde(default)]
    pub out_of_memory: Option<(usize, i64)>,
}

impl Failure {
    /// The next in a row of failures, of work that `started` at that time.
    pub fn after(earlier: &Option<Self>, problem: &Problem, started: i64) -> Self {
        let (times, now) = (earlier.as_ref().map_or(0, |failure| failure.times).saturating_add(1), transaction::now());
        let out_of_memory =
            (problem.code == Code::ERRCODE_OUT_OF_MEMORY).then(|| (settings::max_memory(), now - started));
        Self { message: problem.to_string(), times, last: now, out_of_memory }
    }
}

pub struct StateTable(Table);

impl StateTable {
    pub fn open(id: SpaceId, mode: Mode) -> Self {
        Self::of(id.open("state", mode), mode)
    }

    /// For reading, without waiting for its lock or keeping it.
    pub fn glance(id: SpaceId) -> Option<Self> {
        Relation::glance(id.get("state").oid()).map(|relation| Self::of(relation, Mode::Read))
    }

    fn of(relation: Relation, mode: Mode) -> Self {
        Self(Table::new(relation, &[types::INTEGER, types::TEXT], mode).or_raise())
    }

    /// The version of the row that the active snapshot sees.
    pub fn version(&self) -> Option<TupleId> {
        self.0.find_last(|row| Some(row.id()))
    }

    /// Edits the latest state. The caller holds the space's lock. A state that cannot be read is not ours to overwrite.
    pub fn change(id: SpaceId, edit: impl FnOnce(&mut State)) {
        transaction::with_latest_snapshot(|| {
            let table = Self::open(id, Mode::Write);
            let Ok(old) = table.read() else { return };
            let mut state = old.clone();
            edit(&mut state);
            if state != old {
                table.write(&state);
            }
        });
    }

    /// As last committed, whatever the caller's snapshot.
    pub fn latest(id: SpaceId) -> Result<State, Problem> {
        transaction::with_latest_snapshot(|| Self::open(id, Mode::Read).read())
    }

    /// Without a row, the space has never been built.
    pub fn read(&self) -> Result<State, Problem> {
        let read = |row: Tuple| match row.cell(0).get::<i32>().unwrap_or(0).clamp(0, 255) as u8 {
            format @ 1..=pack::FORMAT => {
                let json = crate::pg::text::decode(row.cell(1).bytes().unwrap_or_default());
                let state =
                    serde_json::from_str(&json).map_err(|error| Problem::damaged(format!("its state: {error}")))?;
                Ok(State { is_format_1: format == 1, ..state })
            }
            format => Err(Error::UnknownFormat(format).into()),
        };
        let state = self.0.find_last(|row| Some(read(row))).unwrap_or_else(|| Ok(State::default()));
        state.and_then(|state: State| {
            let is_in_range = state.contents.is_in_range();
            is_in_range.then_some(state).ok_or_else(|| Problem::damaged("its state has too many tags"))
        })
    }

    pub fn write(&self, state: &State) {
        let mut versions = Vec::new();
        self.0.scan(|row| versions.push(row.id()));
        let json = serde_json::to_string(state).expect("a state is plain data");
        let replaced = versions.pop();
        versions.into_iter().for_each(|extra| self.0.delete(extra));
        let format = if state.is_format_1 { 1 } else { pack::FORMAT };
        self.0.put(replaced, &[Cell::of(i32::from(format)), Scratch::new().text(&json)]);
    }
}
