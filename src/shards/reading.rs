//! Reads all counts of all shards, and adds them up.

use itertools::Itertools;
use tagsim_core::{ChangeSum, Counts, Row, TagId};

use super::asking::select_changes;
use super::link::Link;
use super::message::{self, Changes, CountPage, Tags};
use super::{Links, Shard};
use crate::compute::Compute;
use crate::pg::{Code, OrRaise, Problem, Value};
use crate::progress::Phase;
use crate::source::{Counted, Dictionary};
use crate::storage::{Mark, Standing, Step};

/// A byte of counts takes up to 32 while it is added.
const PAGE_SHARE: usize = 256;
const MOST_PAGE_BYTES: usize = 1 << 20;
/// For showing progress.
const STEPS_PER_SHARD: u32 = 1024;

/// A feed that is being read, under one snapshot.
struct Reading<'a> {
    shard: &'a Shard,
    link: Link,
    head: Mark,
    totals: [u64; 2],
    /// Our id and the `n` for each of its own ids.
    tags: Vec<Option<(TagId, u32)>>,
    /// What to take off again.
    later_steps: Vec<Step<Value>>,
}

/// The sum as of now, under new ids for an empty dictionary, and the marks that it reaches.
///
/// With `back_to`, it is the sum as of those standings' marks, and the dictionary keeps the ids that it has.
pub fn read_counts(
    links: &mut Links,
    shards: &[Shard],
    back_to: Option<&[Standing]>,
    dictionary: &mut Dictionary,
    compute: &Compute,
) -> (Counted, Vec<Standing>) {
    compute.enter(Phase::Counting, STEPS_PER_SHARD as u64 * shards.len() as u64);
    let bytes = MOST_PAGE_BYTES.min(compute.memory_limit() / PAGE_SHARE);
    let mut readings = Vec::new();
    for shard in shards {
        let mark = back_to.and_then(|standings| shard.standing(standings)?.mark);
        readings.push(
            shard
                .address
                .attempt(|| Reading::start(links.take(&shard.address), shard, mark, bytes, dictionary))
                .or_raise(),
        );
        compute.poll();
    }
    if let Some(twin) = readings.iter().duplicates_by(|reading| reading.head.token).next() {
        twin.shard.twin_problem().raise();
    }
    let mut items = sum_of_items(&readings, dictionary);
    if back_to.is_none() {
        renumber(&mut items, &mut readings, dictionary);
    }
    compute.reserve(items.len() * size_of::<Row>());
    let [counted, skipped_items] = [0, 1].map(|kind| readings.iter().map(|reading| reading.totals[kind]).sum());
    let counts = Counts { items, ..Counts::new(dictionary.ids()) };
    let mut counted = Counted { counts, items: counted, skipped_items, skipped_tags: 0 };
    for reading in &mut readings {
        reading.add_counts(&mut counted.counts, bytes, compute);
        reading.take_back(&mut counted, dictionary, compute);
    }
    let standing = |reading: &Reading| Standing {
        mark: Some(reading.head),
        was_opened: true,
        is_readable: true,
        ..Standing::new(reading.shard.address.clone())
    };
    (counted, readings.iter().map(standing).collect())
}

/// Each tag's `n`, over all shards.
fn sum_of_items(readings: &[Reading], dictionary: &Dictionary) -> Vec<u32> {
    let mut items = vec![0_u32; dictionary.ids()];
    for &(tag, count) in readings.iter().flat_map(|reading| &reading.tags).flatten() {
        let sum = items[tag as usize].checked_add(count).ok_or(tagsim_core::Error::Overflow("a count"));
        items[tag as usize] = sum.or_raise();
    }
    items
}

/// Gives the most used tags the lowest ids, as a local build does.
fn renumber(items: &mut [u32], readings: &mut [Reading], dictionary: &mut Dictionary) {
    let (ids, old_items) = (dictionary.renumber(items), items.to_vec());
    for (tag, _) in readings.iter_mut().flat_map(|reading| &mut reading.tags).flatten() {
        *tag = ids[*tag as usize];
    }
    for (count, tag) in old_items.into_iter().zip(ids) {
        items[tag as usize] = count;
    }
}

impl<'a> Reading<'a> {
    fn start(
        mut link: Link,
        shard: &'a Shard,
        back_to: Option<Mark>,
        bytes: usize,
        dictionary: &mut Dictionary,
    ) -> Self {
        let tag_type = dictionary.tag_type;
        let begin = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY";
        let Tags { head, items, skipped_items, tags } =
            message::decode(&link.ask(&format!("{begin}; SELECT tagsim.feed_tags({})", shard.existing_feed())));
        let mut values = message::parse_tags(tag_type, tags.iter().flatten().map(|(tag, _)| tag.as_str()));
        let mut intern =
            |&(_, items): &(String, u32)| Some((dictionary.intern(tag_type.borrow(&values.next()?)), items));
        let tags = tags.iter().map(|tag| tag.as_ref().and_then(&mut intern)).collect();

        let (mut later_steps, mut mark) = (Vec::new(), back_to);
        while mark.is_some_and(|mark| mark != head) {
            let changes = Changes::decode(&link.ask(&select_changes(&shard.existing_feed(), mark, bytes)), tag_type);
            mark = changes.reached(mark).or_else(|| {
                Problem::new(
                    Code::ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE,
                    "it has been rebuilt or restored since the last refresh",
                )
                .raise()
            });
            later_steps.extend(changes.steps);
        }
        // A tag that has gone since needs an id too.
        later_steps.iter().for_each(|step| drop(dictionary.intern_all(&step.tags)));
        Self { shard, link, head, totals: [items, skipped_items], tags, later_steps }
    }

    fn add_counts(&mut self, counts: &mut Counts, bytes: usize, compute: &Compute) {
        let (address, link) = (&self.shard.address, &mut self.link);
        let ids: Vec<_> = self.tags.iter().map(|tag| tag.map(|(id, _)| id)).collect();
        compute.pipeline(
            |chunks: Vec<Vec<u8>>, monitor| counts.add_chunks(&chunks, &ids, monitor),
            |hand_over| {
                let mut next = Some(0);
                while let Some(key) = next {
                    let request = format!("SELECT tagsim.feed_counts({}, {key}, {bytes})", address.feed());
                    let page: CountPage = address.attempt(|| message::decode(&link.ask(&request))).or_raise();
                    hand_over(page.chunks);
                    next = page.next;
                }
            },
        );
        compute.step(STEPS_PER_SHARD);
    }

    fn take_back(&self, counted: &mut Counted, dictionary: &mut Dictionary, compute: &Compute) {
        for step in self.later_steps.iter().rev() {
            let (mut sum, ids) = (ChangeSum::default(), dictionary.intern_all(&step.tags));
            compute.run(|monitor| {
                sum.add(&step.packed, &ids, -1)?;
                counted.counts.apply(&sum.finish(), monitor)
            });
            counted.items = counted.items.saturating_add_signed(-step.totals.items);
            counted.skipped_items = counted.skipped_items.saturating_add_signed(-step.totals.skipped_items);
        }
    }
}
