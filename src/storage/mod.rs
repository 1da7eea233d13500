//! A space's tables, which `sql/space/storage.sql` creates. Each file here reads and writes one.

mod counts;
mod items;
mod queue;
mod state;
mod stats;
mod tags;

pub use counts::{CountReader, CountTable};
pub use items::ItemTable;
pub use queue::{Backlog, Queue};
pub use state::{Failure, State, StateTable};
pub use stats::{StatsReader, StatsTable};
pub use tags::{StoredList, TagTable};

use crate::pg::Problem;
use crate::pg::lock::Mode;
use crate::space::SpaceId;

/// The last part of each table's name.
pub const TABLES: [&str; 6] = ["state", "tags", "stats", "counts", "items", "queue"];

pub struct Storage {
    pub state: StateTable,
    pub tags: TagTable,
    pub stats: StatsTable,
    pub counts: CountTable,
    pub items: ItemTable,
    pub queue: Queue,
}

impl Storage {
    pub fn open(id: SpaceId, mode: Mode) -> Self {
        let storage = Self {
            state: StateTable::open(id, mode),
            tags: TagTable::open(id, mode),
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
