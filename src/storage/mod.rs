//! A space's tables, which the files of `sql/space` create. Most files here read and write one.

pub mod access;
mod changes;
mod counts;
mod former_names;
mod items;
pub mod layout;
mod names;
mod queue;
pub mod refit;
mod scopes;
mod standings;
mod state;
mod stats;
mod tags;

pub use changes::{ChangeTable, Mark, Step, Totals};
pub use counts::{CountReader, CountTable};
pub use former_names::{FormerName, Names};
pub use items::ItemTable;
pub use names::NameTable;
pub use queue::{Backlog, Queue, Queued, QueuedKey};
pub use scopes::{Scope, Scopes};
pub use standings::{Address, Standing};
pub use state::{Contents, Failure, Spent, State, StateTable, Unsettled};
pub use stats::{StatsReader, StatsTable};
pub use tags::{StoredList, TagTable};

use std::ops::Range;

use tagsim_core::TagId;

use crate::compute::Compute;
use crate::pg::lock::Mode;
use crate::pg::{Cell, Memory, OrRaise, Problem, Scratch, Table, transaction};
use crate::source::KeyType;
use crate::space::Space;

pub struct Storage {
    pub state: StateTable,
    pub scopes: Scopes,
    pub tags: TagTable,
    pub names: NameTable,
    pub stats: StatsTable,
    pub counts: CountTable,
    pub items: ItemTable,
    pub queue: Queue,
    /// Only a feed has this.
    pub changes: Option<ChangeTable>,
}

impl Storage {
    pub fn open(space: &Space, mode: Mode) -> Self {
        let scopes = Scopes::open(space, mode);
        let tags = TagTable::open(&scopes);
        Self {
            state: StateTable::open(space.id, mode),
            names: NameTable::open(&scopes, tags.tag_type),
            changes: ChangeTable::open(space, tags.tag_type, mode),
            tags,
            stats: StatsTable::open(&scopes),
            counts: CountTable::open(&scopes),
            items: ItemTable::open(&scopes),
            queue: Queue::open(space.id, mode),
            scopes,
        }
    }

    /// Keys pass between the source and the tables as bare values, so their types must be the same.
    pub fn require_keys(&self, of: KeyType) {
        let source = KeyType::of(&self.scopes.id.get("source")).or_raise();
        if !(of.without_scope().is_same(&source.without_scope()) && self.items.key_type.is_same(&of.without_scope())) {
            Problem::damaged("the source, the queue and the items have different types")
                .hint("Undo the change, or drop the space and create it again.")
                .raise();
        }
    }

    /// Empties all that a build writes, in every scope. A table that this storage has emptied before is left as it is.
    pub fn clear(&self, compute: &Compute) {
        self.items.clear(|| compute.step(1));
        self.counts.0.clear(|| compute.step(1));
        self.tags.clear(|| compute.step(1));
        self.names.table.clear(|| ());
        self.stats.0.clear(|| ());
        self.scopes.clear();
        transaction::see_own_writes();
    }

    /// Deletes what is left of the entered scope, which has lost its last item.
    pub fn remove_scope(&self, scope: &Scope) {
        transaction::see_own_writes();
        [&self.counts.0, &self.names.table, &self.stats.0].into_iter().for_each(Table::clear_part);
        self.scopes.delete(scope);
    }
}

/// Names and stats are kept for this many consecutive ids a row.
const CHUNK_TAGS: TagId = 128;

/// Writes each such row that holds one of these tags, with what `pack` makes of its ids below `tag_ids`.
fn put_chunks(
    table: &Table,
    tag_ids: usize,
    tags: impl Iterator<Item = TagId>,
    compute: &Compute,
    pack: impl Fn(&Memory, Range<TagId>) -> Cell<'_>,
) {
    let mut chunks: Vec<TagId> = tags.map(|tag| tag / CHUNK_TAGS).collect();
    chunks.sort_unstable();
    chunks.dedup();
    // A build writes each row once, so it need not look for an old one.
    let (mut cursor, mut scratch) = ((!table.was_cleared()).then(|| table.keyed_by(0)), Scratch::new());
    for chunk in chunks {
        compute.step(1);
        scratch.run(|memory| {
            let (key, ids) =
                (Cell::of(chunk as i32), chunk * CHUNK_TAGS..((chunk + 1) * CHUNK_TAGS).min(tag_ids as TagId));
            let old = cursor.as_mut().and_then(|cursor| cursor.find(key, |row| Some(row.id())));
            table.put(old, &[key, pack(memory, ids)]);
        });
    }
}
