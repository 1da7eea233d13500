//! Scores whole sets of pairs: cuts them into blocks, and sweeps those on all threads.
//!
//! A `Job` names the pairs, with its rows sorted by falling length. `run` takes these steps:
//!
//! 1. Split each job into groups of tags that share no dimension, since pairs across groups score 0.
//! 2. Cut the rows into blocks, and copy each into a layout that is fast to read (`block.rs`).
//! 3. Make tasks that pair each block of leaders with itself, the later leaders and the other rows.
//! 4. Share the tasks among the threads (`schedule.rs`), which compute the dot products (`sweep.rs`) and offer the
//!    scores to the lists (`standings.rs`).
//!
//! `dots` uses the same sweeps, but keeps every dot product.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use pulp::Arch;
use rayon::prelude::*;

use super::block::{BLOCK_ROWS, Block, ROW_WORK, band_edges};
use super::panel::Panel;
use super::recorder::Recorder;
use super::schedule::{Schedule, Task};
use super::standings::Standings;
use super::sweep::{Sink, Sweep};
use super::{Collector, Dots, Slot, Vectors, components};
use crate::{Monitor, Result};

/// All pairs of two leaders, and all pairs of a leader and another row.
#[derive(Default)]
pub(crate) struct Job {
    leaders: Vec<Slot>,
    others: Vec<Slot>,
}

impl Job {
    pub fn new(vectors: &Vectors, leaders: Vec<Slot>, others: Vec<Slot>) -> Self {
        let sorted = |mut slots: Vec<Slot>| {
            slots.retain(|&slot| vectors.squared_length(slot) > 0);
            slots.sort_by_cached_key(|&slot| Reverse((vectors.squared_length(slot), vectors.row(slot).nnz())));
            slots
        };
        let leaders = sorted(leaders);
        Self { others: if leaders.is_empty() { Vec::new() } else { sorted(others) }, leaders }
    }

    /// Leaves out some of the rows that do not lead.
    pub fn without(mut self, is_left_out: impl Fn(Slot) -> bool) -> Self {
        self.others.retain(|&slot| !is_left_out(slot));
        self
    }

    /// Makes one job for each group that has a leader. Pairs across groups are left out.
    fn split(&self, group_of: &[u32]) -> impl Iterator<Item = Self> + use<> {
        let mut jobs: BTreeMap<u32, Self> = BTreeMap::new();
        self.leaders.iter().for_each(|&slot| jobs.entry(group_of[slot as usize]).or_default().leaders.push(slot));
        for &slot in &self.others {
            jobs.entry(group_of[slot as usize]).and_modify(|job| job.others.push(slot));
        }
        jobs.into_values()
    }

    /// How many entries each block of leaders streams.
    fn steps(&self, vectors: &Vectors) -> impl Iterator<Item = usize> {
        let work = |slots: &[Slot]| slots.iter().map(|&slot| vectors.row(slot).nnz() + ROW_WORK).sum::<usize>();
        let mut left = work(&self.leaders) + work(&self.others);
        self.leaders.chunks(BLOCK_ROWS).map(move |leaders| {
            let steps = left;
            left -= work(leaders);
            steps
        })
    }
}

/// How many entries the jobs stream in all. Laying the rows out counts as one more pass over them.
pub(crate) fn work(vectors: &Vectors, jobs: &[Job]) -> usize {
    jobs.iter().flat_map(|job| job.steps(vectors).take(1).chain(job.steps(vectors))).sum()
}

/// About the memory that `run` takes for so many rows, with so many entries, of which some are above 1.
pub(crate) fn bytes(rows: usize, entries: usize, above_one: usize, threads: usize) -> usize {
    4 * (entries + above_one) + rows * (Block::BYTES_PER_ROW + threads * Panel::BYTES_PER_DIMENSION)
}

/// Offers the jobs' pairs to the collector.
///
/// Jobs in one call do not see each other's offers, so a job's high scores save work only for later calls.
pub(crate) fn run(jobs: &[Job], arch: Arch, collector: &Collector, monitor: &dyn Monitor) -> Result<()> {
    let vectors = collector.vectors;
    let group_of = components::groups(vectors);
    let jobs: Vec<Job> = jobs.iter().flat_map(|job| job.split(&group_of)).collect();
    let (mut rows, mut tasks) = (Vec::new(), Vec::new());
    for job in &jobs {
        let (leaders, others) = (cut(&job.leaders, &mut rows), cut(&job.others, &mut rows));
        for block in leaders.clone() {
            tasks.extend([block..leaders.end, others.clone()].map(|blocks| Task { leaders: block, blocks }));
        }
    }
    let blocks = lay_out(vectors, &rows, monitor)?;
    let standings = Standings::open(collector, &blocks);
    sweep_all(&tasks, &blocks, vectors, arch, &standings, monitor)?;
    standings.close(&blocks);
    Ok(())
}

/// Each of these tags' dot products with the `others`, and 0 for all the rest.
pub(crate) fn dots(
    slots: &[Slot],
    others: Vec<Slot>,
    vectors: &Vectors,
    arch: Arch,
    monitor: &dyn Monitor,
) -> Result<Vec<(Slot, Dots)>> {
    monitor.check(8 * slots.len() * vectors.slots())?;
    let (job, mut rows) = (Job::new(vectors, slots.to_vec(), others), Vec::new());
    let (leaders, others) = (cut(&job.leaders, &mut rows), cut(&job.others, &mut rows));
    let tasks: Vec<Task> = leaders.map(|leaders| Task { leaders, blocks: others.clone() }).collect();
    let recorder = Recorder::new(slots, vectors.slots());
    sweep_all(&tasks, &lay_out(vectors, &rows, monitor)?, vectors, arch, &recorder, monitor)?;
    Ok(recorder.finish())
}

/// Appends the slots to `blocks`, and returns the numbers of those that they fill.
fn cut<'a>(slots: &'a [Slot], blocks: &mut Vec<&'a [Slot]>) -> Range<usize> {
    let first = blocks.len();
    blocks.extend(slots.chunks(BLOCK_ROWS));
    first..blocks.len()
}

fn lay_out<'a>(vectors: &Vectors, blocks: &[&'a [Slot]], monitor: &dyn Monitor) -> Result<Vec<Block<'a>>> {
    let edges = band_edges(vectors);
    let block = |(number, &slots)| {
        monitor.check(Block::BYTES_PER_ENTRY * vectors.entries(slots))?;
        Ok(Block::new(vectors, number, slots, &edges))
    };
    blocks.par_iter().enumerate().with_max_len(1).map(block).collect()
}

fn sweep_all(
    tasks: &[Task],
    blocks: &[Block],
    vectors: &Vectors,
    arch: Arch,
    sink: &impl Sink,
    monitor: &dyn Monitor,
) -> Result<()> {
    let work = |task: &Task| blocks[task.blocks.clone()].iter().map(Block::work).sum::<usize>() as u64;
    monitor.expect(tasks.iter().map(work).sum());
    let threads = rayon::current_num_threads().min(blocks.len()).max(1);
    let schedule = Schedule::new(tasks, blocks, threads);
    (0..threads).into_par_iter().with_max_len(1).try_for_each(|thread| {
        let mut panel = Panel::new(vectors.slots());
        while let Some(task) = schedule.next(thread) {
            let (leaders, blocks) = (&blocks[task.leaders], &blocks[task.blocks.clone()]);
            arch.dispatch(Sweep { leaders, blocks, panel: &mut panel, vectors, sink, monitor })?;
            monitor.advance(work(&task));
        }
        Ok(())
    })
}
