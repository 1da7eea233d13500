//! A feed's latest changes of the counts, for its coordinator to pull.
//!
//! Nobody reports back what they have read. Old rows go once reading all counts again would be no more work.

use serde::{Deserialize, Serialize};
use tagsim_core::{Change, pack};

use crate::pg::lock::Mode;
use crate::pg::{Cell, OrRaise, Scratch, Table, Tuple, Type, process, transaction, types};
use crate::source::Dictionary;
use crate::space::Space;

/// Even a small feed keeps this many bytes.
const LEAST_KEPT: i64 = 16 << 20;

/// Names one state of a feed's counts. A history that starts over, as after a restore, never meets its tokens again.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Mark {
    /// About the bytes of all changes before it.
    pub position: i64,
    pub token: i64,
}

impl Mark {
    fn at(position: i64) -> Self {
        Self { position, token: process::random() as i64 }
    }
}

/// How many items a batch changed, and how that moved the numbers of counted and of skipped items.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Totals {
    pub changed: i64,
    pub items: i64,
    pub skipped_items: i64,
    /// A step does not carry these.
    #[serde(skip)]
    pub skipped_tags: i64,
}

/// What one batch did. `packed` numbers the tags by their places in `tags`.
#[derive(Serialize, Deserialize)]
pub struct Step<Tag> {
    pub leads_to: Mark,
    pub totals: Totals,
    pub tags: Vec<Tag>,
    pub packed: Vec<u8>,
}

pub struct ChangeTable {
    table: Table,
    tag_type: Type,
}

fn size(tags: usize, packed: &[u8]) -> i64 {
    (64 + 16 * tags + packed.len()) as i64
}

impl ChangeTable {
    /// `None` for a space that is not a feed.
    pub fn open(space: &Space, tag_type: Type, mode: Mode) -> Option<Self> {
        let columns = [&[types::BIGINT; 6][..], &[tag_type.array_oid(), types::BYTEA]].concat();
        let open = || Self { table: Table::new(space.id.open("changes", mode), &columns, mode).or_raise(), tag_type };
        space.is_feed.then(open)
    }

    /// Forgets all changes, and returns the first mark of a new history.
    pub fn restart(&self) -> Mark {
        self.table.clear(|| ());
        Mark::at(0)
    }

    /// Records a change, and returns the new mark.
    pub fn append(&self, mark: Mark, change: &Change, totals: Totals, dictionary: &Dictionary) -> Mark {
        // If a crash took back a step that the coordinator has seen, it would have to read all shards again.
        transaction::commit_synchronously();
        let (tags, packed) = pack::encode_change(change);
        let next = Mark::at(mark.position + size(tags.len(), &packed));
        Scratch::new().run(|memory| {
            let numbers = [mark.position, mark.token, next.token, totals.changed, totals.items, totals.skipped_items]
                .map(Cell::of);
            let tags = self.tag_type.array(memory, tags.iter().map(|&tag| Some(dictionary.value(tag))));
            self.table.put(None, &[&numbers[..], &[tags, memory.bytes(&packed)]].concat());
        });
        next
    }

    /// Keeps about `bytes` of the steps before this mark.
    pub fn trim(&self, mark: Mark, bytes: i64) {
        let first_kept = mark.position - bytes.max(LEAST_KEPT);
        self.table.ordered_by(0).find(Cell::of(0_i64), |row| {
            if number(&row, 0) >= first_kept {
                return Some(());
            }
            self.table.delete(row.id());
            None
        });
    }

    /// The steps from a mark on, up to about `bytes` of them. None if this history does not hold the mark.
    pub fn after(&self, from: Mark, bytes: i64) -> Vec<Step<String>> {
        let (mut steps, mut mark) = (Vec::new(), from);
        self.table.ordered_by(0).find(Cell::of(from.position), |row| {
            if (number(&row, 0), number(&row, 1)) != (mark.position, mark.token) {
                return Some(());
            }
            steps.push(self.step(&row));
            mark = steps.last()?.leads_to;
            (mark.position - from.position >= bytes).then_some(())
        });
        steps
    }

    fn step(&self, row: &Tuple) -> Step<String> {
        let tags = self.tag_type.elements(row.cell(6)).map(|key| self.tag_type.show(&self.tag_type.own(key)));
        let (tags, packed): (Vec<_>, _) = (tags.collect(), row.cell(7).bytes().unwrap_or_default().to_vec());
        let leads_to = Mark { position: number(row, 0) + size(tags.len(), &packed), token: number(row, 2) };
        let [changed, items, skipped_items] = [3, 4, 5].map(|column| number(row, column));
        let totals = Totals { changed, items, skipped_items, skipped_tags: 0 };
        Step { leads_to, totals, tags, packed }
    }
}

fn number(row: &Tuple, column: usize) -> i64 {
    row.cell(column).get().unwrap_or_default()
}
