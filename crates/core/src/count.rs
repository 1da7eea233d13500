//! Counts how many items, or how many users, have each tag and each pair of tags.

use std::borrow::Cow;
use std::sync::Mutex;

use itertools::Itertools;
use rayon::prelude::*;
use sprs::CsMatViewI;

use crate::row::{add_count, entries};
use crate::{Monitor, Result, Row, RowBuilder, TagId};

/// Popular tags have neighbouring ids, so the rows are cut into many tasks, or one thread would get them all.
const LEAST_TASKS: usize = 256;
/// Fewer uses of tags than this are not worth a task.
const USES_PER_TASK: usize = 256;
/// How many items' tags are fetched from memory together.
const ITEMS_AT_ONCE: usize = 64;
/// Sorting costs as much for each tag as scanning this many words of the bitmap.
const SORT_COST: usize = 16;

/// The tag sets of some items.
#[derive(Clone, Debug, PartialEq)]
pub struct Incidence {
    starts: Vec<u32>,
    tags: Vec<TagId>,
    /// For each set, the first set of the same user. It ends with the last set that is not its own first.
    users: Vec<u32>,
}

impl Default for Incidence {
    fn default() -> Self {
        Self { starts: vec![0], tags: Vec::new(), users: Vec::new() }
    }
}

impl Incidence {
    /// Adds an item, whose tags must rise strictly.
    #[inline]
    pub fn push(&mut self, tags: impl IntoIterator<Item = TagId>) {
        self.tags.extend(tags);
        self.starts.push(self.tags.len() as u32);
    }

    /// Makes the last two sets posts of one user. What several of a user's posts hold counts once.
    #[inline]
    pub fn join_last_user(&mut self) {
        let last = self.items() as u32 - 1;
        self.users.extend(self.users.len() as u32..last);
        self.users.push(self.user(last - 1));
    }

    #[inline]
    fn user(&self, index: u32) -> u32 {
        self.users.get(index as usize).copied().unwrap_or(index)
    }

    /// Each tag once for each item or user that has it.
    pub(crate) fn uses(&self) -> Cow<'_, [TagId]> {
        if self.users.is_empty() {
            return Cow::Borrowed(&self.tags);
        }
        let by_user = (0..).zip(self.sets()).chunk_by(|&(index, _)| self.user(index));
        let distinct = by_user.into_iter().flat_map(|(_, posts)| posts.flat_map(|it| it.1).sorted_unstable().dedup());
        distinct.copied().collect()
    }

    #[inline]
    pub fn item(&self, index: usize) -> &[TagId] {
        &self.tags[self.starts[index] as usize..self.starts[index + 1] as usize]
    }

    pub fn items(&self) -> usize {
        self.starts.len() - 1
    }

    /// The tags of all items, end to end.
    pub fn tags(&self) -> &[TagId] {
        &self.tags
    }

    pub fn sets(&self) -> impl Iterator<Item = &[TagId]> {
        (0..self.items()).map(|index| self.item(index))
    }

    /// Renames the tags by a map that keeps their order, and leaves out those that it lacks.
    pub(crate) fn renamed(&self, rename: impl Fn(TagId) -> Option<TagId>) -> Self {
        let mut renamed = Self { users: self.users.clone(), ..Self::default() };
        self.sets().for_each(|tags| renamed.push(tags.iter().filter_map(|&tag| rename(tag))));
        renamed
    }
}

/// `n` and `C`, by tag id.
#[derive(Clone, Debug, PartialEq)]
pub struct Counts {
    pub items: Vec<u32>,
    pub rows: Vec<Row>,
}

impl Counts {
    pub fn new(tags: usize) -> Self {
        Self { items: vec![0; tags], rows: vec![RowBuilder::empty(); tags] }
    }

    pub fn entries(&self) -> usize {
        self.rows.iter().map(Row::nnz).sum()
    }

    /// Counts more items. Each call rewrites the rows that they touch, so bring many at once.
    pub fn add(&mut self, incidence: &Incidence, monitor: &dyn Monitor) -> Result<()> {
        let tags = self.rows.len();
        monitor.check(4 * incidence.tags.len() + 16 * tags * rayon::current_num_threads())?;
        let marks = vec![(); incidence.tags.len()];
        let by_item = CsMatViewI::new((incidence.items(), tags), &incidence.starts, &incidence.tags, &marks);
        let by_tag = by_item.to_other_storage();

        let rows_per_task = (tags / LEAST_TASKS.min(incidence.tags.len() / USES_PER_TASK + 1)).max(1);
        let tasks = self.rows.par_iter_mut().zip(&mut self.items).enumerate();
        let tasks = tasks.with_min_len(rows_per_task.div_ceil(2)).with_max_len(rows_per_task);
        let tallies: Vec<_> = (0..rayon::current_num_threads()).map(|_| Mutex::new(Tally::new(tags))).collect();
        tasks.try_for_each_init(
            || tallies[rayon::current_thread_index().unwrap_or(0)].lock().expect("no holder panics"),
            |tally, (tag, (row, items))| {
                let carriers = &by_tag.indices()[by_tag.indptr().outer_inds_sz(tag)];
                if carriers.is_empty() {
                    return Ok(());
                }
                entries(row).for_each(|(other, count)| tally.add(other, count));
                let (mut counted, mut last_user) = (0, None);
                for carriers in carriers.chunks(ITEMS_AT_ONCE) {
                    monitor.check(0)?;
                    // Finding and touching the items first lets their cache misses overlap.
                    let mut found: [&[TagId]; ITEMS_AT_ONCE] = [&[]; ITEMS_AT_ONCE];
                    found.iter_mut().zip(carriers).for_each(|(tags, &item)| *tags = incidence.item(item as usize));
                    std::hint::black_box(found.iter().filter_map(|tags| tags.last()).fold(0, |all, tag| all ^ tag));
                    if incidence.users.is_empty() {
                        counted += carriers.len();
                        found[..carriers.len()].iter().copied().flatten().for_each(|&other| tally.add(other, 1));
                        continue;
                    }
                    let mut users = [0; ITEMS_AT_ONCE];
                    users.iter_mut().zip(carriers).for_each(|(user, &post)| *user = incidence.user(post));
                    for (tags, user) in found[..carriers.len()].iter().zip(users) {
                        let is_new = last_user.replace(user) != Some(user);
                        counted += usize::from(is_new);
                        tally.turn += u32::from(is_new);
                        tags.iter().for_each(|&other| tally.add_once_a_turn(other));
                    }
                }
                // A pair is on no more items than either tag, so if this count does not overflow, none in the row has.
                *items = add_count(*items, counted as i64)?;
                *row = tally.take_without(tag as TagId)?;
                Ok(())
            },
        )
    }
}

/// A dense row that remembers where it is not zero.
struct Tally {
    counts: Vec<u32>,
    touched: Vec<TagId>,
    touched_len: usize,
    bitmap: Vec<u64>,
    /// Each user of each row has a turn. This holds the last one in which each tag was added.
    turns: Vec<u32>,
    turn: u32,
}

impl Tally {
    fn new(tags: usize) -> Self {
        let (touched, bitmap) = (vec![0; tags + 1], vec![0; tags.div_ceil(64)]);
        Self { counts: vec![0; tags], touched, touched_len: 0, bitmap, turns: vec![0; tags], turn: 0 }
    }

    #[inline]
    fn add(&mut self, tag: TagId, count: u32) {
        // Written without a branch, which could not be predicted.
        let total = &mut self.counts[tag as usize];
        self.touched[self.touched_len] = tag;
        self.touched_len += usize::from(*total == 0);
        *total = total.wrapping_add(count);
    }

    #[inline]
    fn add_once_a_turn(&mut self, tag: TagId) {
        let is_new = std::mem::replace(&mut self.turns[tag as usize], self.turn) != self.turn;
        self.add(tag, is_new.into());
    }

    fn take_without(&mut self, own: TagId) -> Result<Row> {
        let touched = &mut self.touched[..std::mem::take(&mut self.touched_len)];
        let mut row = RowBuilder::with_capacity(touched.len() - 1);
        let mut take = |tag: TagId| {
            let count = std::mem::take(&mut self.counts[tag as usize]);
            if tag != own {
                row.push(tag, count);
            }
        };
        if touched.len() * SORT_COST < self.bitmap.len() {
            touched.sort_unstable();
            touched.iter().copied().for_each(take);
        } else {
            touched.iter().for_each(|&tag| self.bitmap[tag as usize / 64] |= 1 << (tag % 64));
            for (index, word) in self.bitmap.iter_mut().enumerate() {
                while *word != 0 {
                    take(index as u32 * 64 + word.trailing_zeros());
                    *word &= *word - 1;
                }
            }
        }
        row.finish()
    }
}
