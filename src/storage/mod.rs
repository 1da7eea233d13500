//! A space's tables, which `sql/space/storage.sql` creates. Most files here read and write one.

pub mod access;
mod changes;
mod counts;
mod former_names;
mod items;
pub mod layout;
mod names;
mod queue;
mod standings;
mod state;
mod stats;
mod tags;

pub use changes::{ChangeTable, Mark, Step, Totals};
pub use counts::{CountReader, CountTable};
pub use former_names::{FormerName, Names};
pub use items::ItemTable;
pub use names::NameTable;
pub use queue::{Backlog, Queue};
pub use standings::{Address, Standing};
pub use state::{Failure, Spent, State, StateTable, Unsettled};
pub use stats::{StatsReader, StatsTable};
pub use tags::{StoredList, TagTable};

use std::ops::Range;

use tagsim_core::TagId;

use crate::compute::Compute;
use crate::pg::lock::Mode;
use crate::pg::{Cell, Memory, Problem, Scratch, Table};
use crate::space::Space;

pub struct Storage {
    pub state: StateTable,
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
        let (id, tags) = (space.id, TagTable::open(space.id, mode));
        let storage = Self {
            state: StateTable::open(id, mode),
            names: NameTable::open(id, tags.tag_type, mode),
            changes: ChangeTable::open(space, tags.tag_type, mode),
            tags,
            stats: StatsTable::open(id, mode),
            counts: CountTable::open(id, mode),
            items: ItemTable::open(id, mode),
            queue: Queue::open(id, mode),
        };
        // Keys pass from one to the other as bare values.
        if storage.queue.item_type.oid != storage.items.item_type.oid {
            Problem::damaged("the queue and the items have different types")
                .hint("Undo the change, or drop the space and create it again.")
                .raise();
        }
        storage
    }
}

/// Names and stats are kept for this many consecutive ids a row.
const CHUNK_TAGS: TagId = 128;

/// Writes each such row that holds one of these tags, with what `pack` makes of its ids.
fn put_chunks(
    table: &Table,
    tags: impl Iterator<Item = TagId>,
    compute: &Compute,
    pack: impl Fn(&Memory, Range<TagId>) -> Cell<'_>,
) {
    let mut chunks: Vec<TagId> = tags.map(|tag| tag / CHUNK_TAGS).collect();
    chunks.sort_unstable();
    chunks.dedup();
    let (mut cursor, mut scratch) = (table.keyed_by(0), Scratch::new());
    for chunk in chunks {
        compute.step(1);
        scratch.run(|memory| {
            let (key, packed) = (Cell::of(chunk as i32), pack(memory, chunk * CHUNK_TAGS..(chunk + 1) * CHUNK_TAGS));
            table.put(cursor.find(key, |row| Some(row.id())), &[key, packed]);
        });
    }
}
