//! Deals the dimensions to parts. The paper leaves this open, and it decides what the filter loses.

use std::cmp::Reverse;

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::signature::part_lengths;
use super::topics::Topics;
use super::{MOST_PARTS, Part, RankedParts};
use crate::scoring::Vectors;
use crate::{Monitor, Result, Row, entries};

/// How often the order is fitted again to the clusters that it gives.
const REFITS: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DimensionOrder {
    /// A part holds the dimensions of one group of similar tags.
    Topic,
    /// The order of the tags' values.
    Value,
}

/// Finds the topics once, for any numbers of parts.
pub(crate) struct Orderer<'a> {
    vectors: &'a Vectors,
    monitor: &'a dyn Monitor,
    topics: Option<Topics>,
}

impl<'a> Orderer<'a> {
    pub fn new(vectors: &'a Vectors, monitor: &'a dyn Monitor) -> Self {
        Self { vectors, monitor, topics: None }
    }

    /// The part of each slot's dimension.
    pub fn part_of(&mut self, order: DimensionOrder, parts: usize) -> Result<Vec<Part>> {
        let Self { vectors, monitor, .. } = *self;
        if order == DimensionOrder::Value {
            let runs = (0..).zip(part_lengths(vectors.ranked.len(), parts));
            let mut part_of = vec![0; vectors.slots()];
            let by_rank = runs.flat_map(|(part, length)| std::iter::repeat_n(part, length));
            vectors.ranked.iter().zip(by_rank).for_each(|(&slot, part)| part_of[slot as usize] = part);
            return Ok(part_of);
        }
        let topics = match &mut self.topics {
            Some(topics) => topics,
            none => none.insert(Topics::find(vectors, monitor)?),
        };
        let mut part_of = fit(vectors, &topics.joined(parts), parts, monitor)?;
        for _ in 0..REFITS {
            let heaviest = |row| monitor.check(0).map(|()| RankedParts::of_row(row, &part_of).heaviest().unwrap_or(0));
            let groups = vectors.rows.par_iter().map(heaviest).collect::<Result<Vec<_>>>()?;
            part_of = fit(vectors, &groups, parts, monitor)?;
        }
        Ok(part_of)
    }
}

/// Gives each dimension, heaviest first, to the part with room whose group of tags weighs it most.
fn fit(vectors: &Vectors, group_of: &[Part], parts: usize, monitor: &dyn Monitor) -> Result<Vec<Part>> {
    monitor.check(vectors.slots() * (32 + 4 * parts))?;
    let centres = centres(vectors, group_of, parts, monitor)?;
    let weights = |slot: u32| &centres[slot as usize * parts..][..parts];
    let mut lengths = vec![0.0; parts];
    for &slot in &vectors.ranked {
        lengths.iter_mut().zip(weights(slot)).for_each(|(sum, &weight)| *sum += f64::from(weight) * f64::from(weight));
    }
    let scales: Vec<f64> = lengths.iter().map(|squared: &f64| 1.0 / squared.sqrt().max(1.0)).collect();

    let mut dimensions = vectors.ranked.clone();
    dimensions.sort_by_cached_key(|&slot| Reverse(weights(slot).iter().sum::<f32>() as u64));
    let mut room: Vec<usize> = part_lengths(dimensions.len(), parts).collect();
    let mut part_of = vec![0; vectors.slots()];
    for slot in dimensions {
        let open = (0..parts).filter(|&part| room[part] > 0);
        let claims = open.map(|part| (part, f64::from(weights(slot)[part]) * scales[part]));
        let (part, _) = claims.max_by(|a, b| a.1.total_cmp(&b.1)).expect("there is room for all dimensions");
        room[part] -= 1;
        part_of[slot as usize] = part as Part;
    }
    Ok(part_of)
}

/// The sum of each group's unit vectors: for each dimension, a weight for each group.
fn centres(vectors: &Vectors, group_of: &[Part], groups: usize, monitor: &dyn Monitor) -> Result<Vec<f32>> {
    // In fixed point, since a sum of floats would depend on the order of the tag ids.
    let unit = |squared_length: u64| (f64::from(u32::MAX) / (squared_length.max(1) as f64).sqrt()).ceil() as u32;
    let members: Vec<(u32, Part)> =
        vectors.squared_lengths.iter().zip(group_of).map(|(&squared, &group)| (unit(squared), group)).collect();
    // `C` is symmetric, so a dimension's own row lists the tags that have it.
    let weigh = |(weights, row): (&mut [f32], &Row)| {
        let mut sums = [0_u64; MOST_PARTS];
        for (tag, count) in entries(row) {
            let (unit, group) = members[tag as usize];
            sums[usize::from(group)] += u64::from(unit) * u64::from(count);
        }
        weights.iter_mut().zip(sums).for_each(|(weight, sum)| *weight = sum as f32);
        monitor.check(0)
    };
    let mut centres = vec![0.0; vectors.slots() * groups];
    centres.par_chunks_mut(groups).zip(&vectors.rows).try_for_each(weigh)?;
    Ok(centres)
}
