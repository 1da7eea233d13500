//! What each setting of a grid saves and loses. The cosines are computed once, and hub rules cost almost nothing: the
//! pairs are tallied by the strictest limits that make neither tag a hub, and a rule's figures are a sum of tallies.

use pulp::Arch;
use rayon::prelude::*;

use super::high_pairs::{Pair, for_high_pairs};
use super::{DimensionOrder, Hash, HubRule, Part, RankedParts, Sizes};
use crate::scoring::{Slot, Vectors};
use crate::{Monitor, Result, entries};

/// The high pairs are tallied this many at a time, between two checks of the monitor.
const PAIRS_AT_ONCE: usize = 1 << 16;

/// Stands for all combinations of its values.
pub struct Grid {
    pub order: DimensionOrder,
    pub parts: Vec<usize>,
    pub alphas: Vec<f64>,
    pub hubs: Vec<HubRule>,
    /// A cosine above one of these is high.
    pub thresholds: Vec<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Outcome {
    pub parts: usize,
    pub alpha: f64,
    pub hub_rule: HubRule,
    pub threshold: f64,
    /// Hubs are in no cluster.
    pub clusters: u64,
    pub hubs: u64,
    pub computed_pairs: u64,
    pub high_pairs: u64,
    pub skipped_high_pairs: u64,
    /// The mean cosine of the pairs inside clusters, if there are any.
    pub mean_similarity: Option<f64>,
}

/// The grid's distinct limits on each of the two sizes, rising, and how many of them each tag passes.
struct Levels {
    limits: [Vec<f64>; 2],
    of_slot: Vec<[usize; 2]>,
    of_rule: Vec<[usize; 2]>,
}

fn distinct(values: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    values.dedup();
    values
}

fn passed(limits: &[f64], value: f64) -> usize {
    limits.partition_point(|&limit| limit < value)
}

impl Levels {
    /// A tag is a hub under a rule if one of its levels is above the rule's.
    fn new(rules: &[Sizes], tags: &[Sizes]) -> Self {
        let limits = |size: usize| distinct(rules.iter().map(|limits| limits[size]));
        // Each limit on the second axis takes a pass over the matrix, so that is the one with fewer.
        let axes = if limits(0).len() >= limits(1).len() { [0, 1] } else { [1, 0] };
        let limits = axes.map(limits);
        let levels = |sizes: &Sizes| [0, 1].map(|axis| passed(&limits[axis], sizes[axes[axis]]));
        Self { of_slot: tags.iter().map(levels).collect(), of_rule: rules.iter().map(levels).collect(), limits }
    }

    fn cells(&self) -> usize {
        self.limits[0].len() * self.limits[1].len()
    }

    /// `None` for levels that are a hub's under every rule.
    fn cell(&self, [first, second]: [usize; 2]) -> Option<usize> {
        (first < self.limits[0].len() && second < self.limits[1].len()).then(|| second * self.limits[0].len() + first)
    }

    /// Adds to each cell's tallies those of all cells at or below its levels.
    fn accumulate(&self, tallies: &mut [u64]) {
        let cell = tallies.len() / self.cells();
        let line = cell * self.limits[0].len();
        for tallies in tallies.chunks_mut(line) {
            (cell..line).for_each(|index| tallies[index] += tallies[index - cell]);
        }
        (line..tallies.len()).for_each(|index| tallies[index] += tallies[index - line]);
    }
}

/// One number of parts, with all alphas.
struct Trial {
    /// By slot, then alpha.
    hashes: Vec<Hash>,
    /// The high pairs with two hashes: by cell of levels, then threshold, then alpha.
    split: Vec<u64>,
}

/// The clusters of the tags that are no hubs.
#[derive(Clone, Copy, Default)]
struct Clusters {
    clusters: u64,
    tags: u64,
    pairs: u64,
    cosine_sum: f64,
}

/// The outcomes by parts, then alpha, hub rule and threshold. `part_of` deals the dimensions to a number of parts.
pub(crate) fn tradeoff(
    vectors: &Vectors,
    grid: &Grid,
    mut part_of: impl FnMut(usize) -> Result<Vec<Part>>,
    arch: Arch,
    monitor: &dyn Monitor,
) -> Result<Vec<Outcome>> {
    let product = |factors: &[usize]| factors.iter().fold(1_usize, |product, &factor| product.saturating_mul(factor));
    let (alphas, thresholds) = (grid.alphas.len(), distinct(grid.thresholds.iter().copied()));
    let outcomes = product(&[grid.parts.len(), alphas, grid.hubs.len(), grid.thresholds.len()]);
    if outcomes == 0 {
        return Ok(Vec::new());
    }
    monitor.check(product(&[2, outcomes, size_of::<Outcome>()]))?;

    let sum = |slot| vectors.row(slot).data().iter().map(|&count| u64::from(count)).sum::<u64>();
    let size = |slot| [sum(slot) as f64, (vectors.squared_length(slot) as f64).sqrt()];
    let sizes: Vec<Sizes> = (0..vectors.slots() as Slot).into_par_iter().map(size).collect();
    let limits = grid.hubs.iter().map(|rule| monitor.check(0).map(|()| rule.limits(&sizes, vectors.ranked.len())));
    let levels = Levels::new(&limits.collect::<Result<Vec<_>>>()?, &sizes);

    let tallies = product(&[levels.cells(), thresholds.len(), alphas]);
    monitor.check(product(&[8, grid.parts.len(), tallies.saturating_add(vectors.slots() * alphas)]))?;
    let trial = |&parts: &usize| {
        let (part_of, mut hashes) = (part_of(parts)?, vec![0; vectors.slots() * alphas]);
        hashes.par_chunks_mut(alphas).zip(&vectors.rows).try_for_each(|(hashes, row)| {
            let ranked = RankedParts::of_row(row, &part_of);
            hashes.iter_mut().zip(&grid.alphas).for_each(|(hash, &alpha)| *hash = ranked.hash(alpha));
            monitor.check(0)
        })?;
        Ok(Trial { hashes, split: vec![0; tallies] })
    };
    let mut trials = grid.parts.iter().map(trial).collect::<Result<Vec<_>>>()?;
    let high = tally(vectors, &levels, &thresholds, &mut trials, arch, monitor)?;

    let pairs_of = |tags: u64| tags * tags.saturating_sub(1) / 2;
    let vocabulary = vectors.ranked.len() as u64;
    let report = |setting: usize| {
        let (trial, parts, alpha) = (&trials[setting / alphas], grid.parts[setting / alphas], setting % alphas);
        let clusters = clusters(vectors, &levels, |slot| trial.hashes[slot as usize * alphas + alpha], monitor)?;
        let mut outcomes = Vec::with_capacity(grid.hubs.len() * grid.thresholds.len());
        for (&hub_rule, &rule_levels) in grid.hubs.iter().zip(&levels.of_rule) {
            let cell = levels.cell(rule_levels).expect("no limit passes itself");
            let Clusters { clusters, tags, pairs, cosine_sum } = clusters[cell];
            outcomes.extend(grid.thresholds.iter().map(|&threshold| {
                let bands = passed(&thresholds, threshold)..thresholds.len();
                Outcome {
                    parts,
                    alpha: grid.alphas[alpha],
                    hub_rule,
                    threshold,
                    clusters,
                    hubs: vocabulary - tags,
                    computed_pairs: pairs_of(vocabulary) - pairs_of(tags) + pairs,
                    high_pairs: high[bands.clone()].iter().sum(),
                    skipped_high_pairs: bands
                        .map(|b| trial.split[(cell * thresholds.len() + b) * alphas + alpha])
                        .sum(),
                    mean_similarity: (pairs > 0).then(|| (cosine_sum / pairs as f64).min(1.0)),
                }
            }));
        }
        Ok(outcomes)
    };
    Ok((0..trials.len() * alphas).into_par_iter().map(report).collect::<Result<Vec<_>>>()?.concat())
}

/// Fills the trials' tallies, and returns the number of pairs in the band from each threshold to the next.
fn tally(
    vectors: &Vectors,
    levels: &Levels,
    thresholds: &[f64],
    trials: &mut [Trial],
    arch: Arch,
    monitor: &dyn Monitor,
) -> Result<Vec<u64>> {
    let mut high = vec![0; thresholds.len()];
    for_high_pairs(vectors, thresholds[0], arch, monitor, |pairs| {
        for pairs in pairs.chunks(PAIRS_AT_ONCE) {
            let place = |&Pair { slots, cosine }: &Pair| {
                let band = passed(thresholds, cosine.into()).checked_sub(1)?;
                high[band] += 1;
                let [a, b] = slots.map(|slot| levels.of_slot[slot as usize]);
                Some((slots, levels.cell([a[0].max(b[0]), a[1].max(b[1])])? * thresholds.len() + band))
            };
            let placed: Vec<_> = pairs.iter().filter_map(place).collect();
            trials.par_iter_mut().try_for_each(|Trial { hashes, split }| {
                let alphas = hashes.len() / vectors.slots();
                for &(slots, place) in &placed {
                    let [a, b] = slots.map(|slot| &hashes[slot as usize * alphas..][..alphas]);
                    let tallies = split[place * alphas..].iter_mut();
                    tallies.zip(a.iter().zip(b)).for_each(|(tally, (a, b))| *tally += u64::from(a != b));
                }
                monitor.check(0)
            })?;
        }
        Ok(())
    })?;
    trials.iter_mut().for_each(|trial| levels.accumulate(&mut trial.split));
    Ok(high)
}

/// The clusters in each cell of levels. A tag's cosines with the members before it sum to one dot product, with the
/// sum of their unit vectors, so no pair is visited.
fn clusters(
    vectors: &Vectors,
    levels: &Levels,
    hash: impl Fn(Slot) -> Hash,
    monitor: &dyn Monitor,
) -> Result<Vec<Clusters>> {
    monitor.check(32 * vectors.slots() + levels.cells() * size_of::<Clusters>())?;
    let level = |slot: Slot| levels.of_slot[slot as usize];
    let mut sorted = vectors.ranked.clone();
    sorted.retain(|&slot| levels.cell(level(slot)).is_some());
    sorted.sort_by_cached_key(|&slot| (hash(slot), level(slot)[0]));

    let mut cells = vec![Clusters::default(); levels.cells()];
    let mut centre = vec![0.0; vectors.slots()];
    for (second, line) in cells.chunks_mut(levels.limits[0].len()).enumerate() {
        for cluster in sorted.chunk_by(|&a, &b| hash(a) == hash(b)) {
            let members = cluster.iter().copied().filter(|&slot| level(slot)[1] <= second);
            for (earlier, slot) in (0..).zip(members.clone()) {
                monitor.check(0)?;
                let cell = &mut line[level(slot)[0]];
                cell.clusters += u64::from(earlier == 0);
                cell.tags += 1;
                cell.pairs += earlier;
                let scale = 1.0 / (vectors.squared_length(slot) as f64).sqrt();
                for (dimension, count) in entries(vectors.row(slot)) {
                    let (sum, entry) = (&mut centre[dimension as usize], f64::from(count) * scale);
                    cell.cosine_sum += *sum * entry;
                    *sum += entry;
                }
            }
            members.flat_map(|slot| vectors.row(slot).indices()).for_each(|&used| centre[used as usize] = 0.0);
        }
        for first in 1..line.len() {
            let (lower, cell) = (line[first - 1], &mut line[first]);
            cell.clusters += lower.clusters;
            cell.tags += lower.tags;
            cell.pairs += lower.pairs;
            cell.cosine_sum += lower.cosine_sum;
        }
    }
    Ok(cells)
}
