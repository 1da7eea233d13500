//! Groups the tags by topic: spherical k-means into many small topics, and then joining the nearest.
//!
//! All sums are integers and all ties go by rank, so the result depends on neither tag ids nor threads.

use std::cmp::Reverse;

use rayon::prelude::*;

use super::{MOST_PARTS, Part};
use crate::scoring::{Slot, Vectors};
use crate::{Monitor, Result, entries};

const TOPICS: usize = MOST_PARTS;
const ROUNDS: usize = 8;
/// Entries below this share of their vector's length are left out. At most 400 can reach it, and they decide the cosine.
const LEAST_ENTRY: f64 = 0.05;
/// The centres are trained on at most this many tags, which place the rest just as well.
const TRAINING_TAGS: usize = 16_384;

/// A unit vector's heavy entries, in 255ths.
type Sketch = Vec<(Slot, u8)>;

pub(super) struct Topics {
    topic_of: Vec<Part>,
    sizes: [f64; TOPICS],
    /// The dot products of the topics' summed vectors.
    products: Vec<[f64; TOPICS]>,
}

impl Topics {
    pub fn find(vectors: &Vectors, monitor: &dyn Monitor) -> Result<Self> {
        let slots = vectors.slots();
        monitor.check(slots * (64 + 6 * TOPICS))?;
        let sketch = |slot| monitor.check(0).map(|()| sketch(vectors, slot));
        let sketches = (0..slots as Slot).into_par_iter().map(sketch).collect::<Result<Vec<_>>>()?;

        let mut by_length: Vec<Slot> =
            vectors.ranked.iter().copied().filter(|&slot| vectors.squared_length(slot) > 0).collect();
        by_length.sort_by_key(|&slot| Reverse(vectors.squared_length(slot)));
        let training: Vec<Slot> =
            by_length.iter().copied().step_by(by_length.len().div_ceil(TRAINING_TAGS).max(1)).collect();
        let mut topics: Vec<Part> = (0..training.len()).map(|index| (index % TOPICS) as Part).collect();

        let mut centres = Centres::new(slots);
        for _ in 1..ROUNDS {
            centres.gather(&sketches, &training, &topics);
            topics = centres.nearest(&sketches, &training, monitor)?;
        }
        centres.gather(&sketches, &training, &topics);
        let all: Vec<Slot> = (0..slots as Slot).collect();
        let topic_of = centres.nearest(&sketches, &all, monitor)?;
        let mut sizes = [0.0; TOPICS];
        topics.iter().for_each(|&topic| sizes[usize::from(topic)] += 1.0);
        Ok(Self { topic_of, sizes, products: centres.products(monitor)? })
    }

    /// Each slot's group, once the topics are joined into this many.
    pub fn joined(&self, groups: usize) -> Vec<Part> {
        let (mut sizes, mut products) = (self.sizes, self.products.clone());
        let mut left: Vec<usize> = (0..TOPICS).collect();
        let mut joined_to: [usize; TOPICS] = std::array::from_fn(|topic| topic);
        while left.len() > groups {
            // The mean cosine between two groups, held against their size so that no group swallows the rest.
            let nearness = |&(a, b): &(usize, usize)| match sizes[a] * sizes[b] {
                0.0 => f64::INFINITY,
                pairs => products[a][b] / pairs / (sizes[a] + sizes[b]).sqrt(),
            };
            let pairs = left.iter().enumerate().flat_map(|(index, &b)| left[..index].iter().map(move |&a| (a, b)));
            let Some((kept, gone)) = pairs.max_by(|a, b| nearness(a).total_cmp(&nearness(b))) else { break };
            left.retain(|&group| group != gone);
            sizes[kept] += sizes[gone];
            for &other in &left {
                products[kept][other] += products[gone][other];
                products[other][kept] = products[kept][other];
            }
            joined_to.iter_mut().filter(|group| **group == gone).for_each(|group| *group = kept);
        }
        let group_of = joined_to.map(|group| left.partition_point(|&other| other < group) as Part);
        self.topic_of.iter().map(|&topic| group_of[usize::from(topic)]).collect()
    }
}

fn sketch(vectors: &Vectors, slot: Slot) -> Sketch {
    let (row, length) = (vectors.row(slot), (vectors.squared_length(slot) as f64).sqrt());
    // A flat vector has no heavy entry, and keeps its greatest ones.
    let greatest = row.data().iter().copied().max().unwrap_or(0);
    let (least, scale) = (greatest.min((LEAST_ENTRY * length).ceil() as u32), 255.0 / length);
    let heavy = entries(row).filter(|&(_, count)| count >= least);
    heavy.map(|(dimension, count)| (dimension, ((f64::from(count) * scale) as u8).max(1))).collect()
}

/// A line for each dimension, with a lane for each topic.
struct Centres {
    sums: Vec<[u32; TOPICS]>,
    /// The sums at unit length, in 65,535ths.
    units: Vec<[u16; TOPICS]>,
}

impl Centres {
    fn new(dimensions: usize) -> Self {
        Self { sums: vec![[0; TOPICS]; dimensions], units: vec![[0; TOPICS]; dimensions] }
    }

    /// Moves each centre to the mean of its members.
    fn gather(&mut self, sketches: &[Sketch], members: &[Slot], topics: &[Part]) {
        self.sums.fill([0; TOPICS]);
        let mut squared_lengths = [0_u64; TOPICS];
        for (&slot, &topic) in members.iter().zip(topics) {
            let topic = usize::from(topic);
            for &(dimension, weight) in &sketches[slot as usize] {
                let (sum, weight) = (&mut self.sums[dimension as usize][topic], u32::from(weight));
                squared_lengths[topic] += u64::from((2 * *sum + weight) * weight);
                *sum += weight;
            }
        }
        let scales = squared_lengths.map(|squared_length| f32::from(u16::MAX) / (squared_length.max(1) as f32).sqrt());
        self.units.par_iter_mut().zip(&self.sums).for_each(|(units, sums)| {
            *units = std::array::from_fn(|topic| (sums[topic] as f32 * scales[topic]) as u16);
        });
    }

    fn nearest(&self, sketches: &[Sketch], slots: &[Slot], monitor: &dyn Monitor) -> Result<Vec<Part>> {
        let nearest = |&slot: &Slot| {
            monitor.check(0)?;
            let mut cosines = [0_u16; TOPICS];
            for &(dimension, weight) in &sketches[slot as usize] {
                let weight = u32::from(u16::from(weight) << 8);
                for (cosine, &unit) in cosines.iter_mut().zip(&self.units[dimension as usize]) {
                    *cosine = cosine.saturating_add(((u32::from(unit) * weight) >> 16) as u16);
                }
            }
            Ok((0..).zip(cosines).max_by_key(|&(_, cosine)| cosine).map_or(0, |(topic, _)| topic))
        };
        slots.par_iter().map(nearest).collect()
    }

    fn products(&self, monitor: &dyn Monitor) -> Result<Vec<[f64; TOPICS]>> {
        let mut products = vec![[0_u64; TOPICS]; TOPICS];
        for sums in &self.sums {
            monitor.check(0)?;
            for (products, &own) in products.iter_mut().zip(sums).filter(|(_, own)| **own > 0) {
                products.iter_mut().zip(sums).for_each(|(product, &sum)| *product += u64::from(own) * u64::from(sum));
            }
        }
        Ok(products.iter().map(|products| products.map(|product| product as f64)).collect())
    }
}
