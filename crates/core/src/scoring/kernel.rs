//! Scores whole sets of pairs: cuts them into sweeps, and shares those among threads.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use pulp::Arch;
use rayon::prelude::*;

use super::block::{BLOCK_ROWS, Block};
use super::panel::Panel;
use super::sinks::{Recorder, Sink};
use super::sweep::Sweep;
use super::{Collector, Dots, Slot, Vectors, components};
use crate::{Monitor, Result};

/// Comparing a streamed row's products with the lists costs as much as this many of its entries.
const ROW_WORK: usize = 12;

/// All pairs of two leaders, and all pairs of a leader and another row.
#[derive(Default)]
pub(crate) struct Job {
    leaders: Vec<Slot>,
    others: Vec<Slot>,
}

impl Job {
    pub fn new(vectors: &Vectors, leaders: Vec<Slot>, others: Vec<Slot>) -> Self {
        let sorted = |mut slots: Vec<Slot>| {
            slots.retain(|&slot| vectors.norm(slot) > 0);
            slots.sort_by_cached_key(|&slot| Reverse((vectors.norm(slot), vectors.row(slot).nnz())));
            slots
        };
        let leaders = sorted(leaders);
        Self { others: if leaders.is_empty() { Vec::new() } else { sorted(others) }, leaders }
    }

    /// The same pairs but for those across groups, as one job for each group that has a leader.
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

pub(crate) fn run(jobs: &[Job], arch: Arch, collector: &Collector, monitor: &dyn Monitor) -> Result<()> {
    let vectors = collector.vectors;
    let group_of = components::groups(vectors);
    let jobs: Vec<Job> = jobs.iter().flat_map(|job| job.split(&group_of)).collect();
    let blocks = jobs
        .par_iter()
        .map(|job| Ok((lay_out(vectors, &job.leaders, monitor)?, lay_out(vectors, &job.others, monitor)?)));
    let blocks = blocks.collect::<Result<Vec<_>>>()?;

    let mut tasks = Vec::new();
    for (job, (leaders, others)) in jobs.iter().zip(&blocks) {
        for (index, steps) in job.steps(vectors).enumerate() {
            tasks.extend(runs(others, leaders.len()).map(|run| (leaders[index].slots, run, 0)));
            tasks.push((leaders[index].slots, &leaders[index..], steps as u64));
        }
    }
    sweep_all(&tasks, vectors, arch, collector, monitor)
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
    let job = Job::new(vectors, slots.to_vec(), others);
    let (blocks, recorder) = (lay_out(vectors, &job.others, monitor)?, Recorder::new(slots, vectors.slots()));
    let panels = job.leaders.chunks(BLOCK_ROWS);
    let tasks = panels.clone().flat_map(|leaders| runs(&blocks, panels.len()).map(move |run| (leaders, run, 1)));
    sweep_all(&tasks.collect::<Vec<_>>(), vectors, arch, &recorder, monitor)?;
    Ok(recorder.finish())
}

fn lay_out<'a>(vectors: &Vectors, slots: &'a [Slot], monitor: &dyn Monitor) -> Result<Vec<Block<'a>>> {
    let block =
        |slots| monitor.check(Block::BYTES_PER_ENTRY * vectors.entries(slots)).map(|()| Block::new(vectors, slots));
    slots.par_chunks(BLOCK_ROWS).with_max_len(1).map(block).collect()
}

/// With few panels, the blocks are cut up to keep the threads busy.
fn runs<'a>(blocks: &'a [Block<'a>], panels: usize) -> impl Iterator<Item = &'a [Block<'a>]> {
    let cuts = (2 * rayon::current_num_threads()).div_ceil(panels.max(1));
    blocks.chunks(blocks.len().div_ceil(cuts).max(1))
}

/// Each task is the leaders, the blocks to stream past them, and its steps of progress.
fn sweep_all(
    tasks: &[(&[Slot], &[Block], u64)],
    vectors: &Vectors,
    arch: Arch,
    sink: &impl Sink,
    monitor: &dyn Monitor,
) -> Result<()> {
    monitor.expect(tasks.iter().map(|task| task.2).sum());
    let next = AtomicUsize::new(0);
    let threads = rayon::broadcast(|_| {
        let mut panel = Panel::new(vectors.slots());
        while let Some(&(leaders, blocks, steps)) = tasks.get(next.fetch_add(1, Relaxed)) {
            arch.dispatch(Sweep { leaders, blocks, panel: &mut panel, vectors, sink, monitor })?;
            monitor.advance(steps);
        }
        Ok(())
    });
    threads.into_iter().collect()
}
