//! Groups the tags of one topic, after Vandic, van Dam and Frasincar (2012). A tag may be in several groups.

mod centroid;
mod merge;

use std::cmp::Reverse;

use rayon::prelude::*;

use centroid::{Centroid, Vector};
use merge::merge;

use crate::row::squared_length;
use crate::{Association, Counts, Monitor, Result, Row, TagId, Weighting, entries};

/// How many clusters each thread grows at a time. One is wasted if an earlier one of its batch takes its seed.
const BATCH: usize = 16;

#[derive(Clone, Copy, Debug)]
pub struct ClusterRules {
    /// A tag joins a cluster if its mean cosine to the members is above this.
    pub join_similarity: f64,
    /// A cluster is absorbed if the mean cosine between its other tags and the larger cluster is above this,
    pub merge_similarity: f64,
    /// or if it has fewer other tags than this times the root of its size.
    pub merge_slack: f64,
    /// How many of a seed's most related tags are tried.
    pub candidates: usize,
}

impl ClusterRules {
    pub const DEFAULT: Self = Self { join_similarity: 0.5, merge_similarity: 0.5, merge_slack: 0.8, candidates: 20 };
}

#[derive(Debug, PartialEq)]
pub struct Cluster {
    /// The tag that it grew from. No other cluster has the same.
    pub label: TagId,
    pub tags: Vec<TagId>,
}

struct Tags<'a> {
    counts: &'a Counts,
    vectors: &'a [Row],
    squared_lengths: Vec<u64>,
    /// Each tag's place in the order of values.
    ranks: Vec<u32>,
    is_label: Vec<bool>,
}

impl<'a> Tags<'a> {
    fn vector(&self, tag: TagId) -> Vector<'a> {
        Vector { row: &self.vectors[tag as usize], squared_length: self.squared_lengths[tag as usize] }
    }

    fn grow(&self, seed: TagId, rules: &ClusterRules, centroid: &mut Centroid) -> Vec<TagId> {
        let items = |tag: TagId| self.counts.items[tag as usize];
        // Scores above zero have the order of their bits.
        let keyed = |(tag, shared)| {
            (
                Reverse(Association::Cosine.score(shared, items(seed), items(tag)).to_bits()),
                self.ranks[tag as usize],
                tag,
            )
        };
        let labels = entries(&self.counts.rows[seed as usize]).filter(|&(tag, _)| self.is_label[tag as usize]);
        let mut related: Vec<_> = labels.map(keyed).collect();
        if related.len() > rules.candidates {
            related.select_nth_unstable(rules.candidates);
            related.truncate(rules.candidates);
        }
        related.sort_unstable();
        let candidates = related.into_iter().map(|(_, _, tag)| (tag, self.vector(tag)));
        centroid.grow((seed, self.vector(seed)), candidates, rules.join_similarity)
    }

    /// A cluster from each seed that no earlier cluster holds.
    fn grow_all(&self, seeds: &[TagId], rules: &ClusterRules, monitor: &dyn Monitor) -> Result<Vec<Cluster>> {
        let (tag_ids, threads) = (self.squared_lengths.len(), rayon::current_num_threads());
        monitor.check(threads * tag_ids * Centroid::BYTES_PER_TAG)?;
        let mut centroids: Vec<_> = (0..threads).map(|_| Centroid::new(tag_ids)).collect();
        let (mut clusters, mut is_held, mut seeds) = (Vec::new(), vec![false; tag_ids], seeds.iter().copied());
        loop {
            let batch: Vec<TagId> =
                seeds.by_ref().filter(|&seed| !is_held[seed as usize]).take(BATCH * threads).collect();
            if batch.is_empty() {
                return Ok(clusters);
            }
            let grow = |(seeds, centroid): (&[TagId], &mut Centroid)| -> Result<Vec<_>> {
                seeds.iter().map(|&seed| monitor.check(0).map(|()| self.grow(seed, rules, centroid))).collect()
            };
            let grown: Vec<_> = batch.par_chunks(BATCH).zip(&mut centroids).map(grow).collect::<Result<_>>()?;
            for (seed, cluster) in batch.into_iter().zip(grown.into_iter().flatten()) {
                if cluster.len() > 1 && !is_held[seed as usize] {
                    cluster.iter().for_each(|&tag| is_held[tag as usize] = true);
                    clusters.push(Cluster { label: seed, tags: cluster });
                }
            }
        }
    }
}

/// The clusters of two tags and more, largest first, each with its most used tags first.
///
/// `counts` has rows only for the vocabulary. `labels` are the tags that take part, in the order of their values.
pub fn clusters(
    counts: &Counts,
    weighting: Weighting,
    labels: &[TagId],
    rules: &ClusterRules,
    monitor: &dyn Monitor,
) -> Result<Vec<Cluster>> {
    let tag_ids = counts.items.len();
    monitor.check(32 * tag_ids)?;
    let vectors = &weighting.vectors(&counts.rows, monitor)?;
    let squared_lengths = vectors.par_iter().map(squared_length).collect::<Result<_>>()?;
    let mut tags = Tags { counts, vectors, squared_lengths, ranks: vec![0; tag_ids], is_label: vec![false; tag_ids] };
    for (rank, &tag) in (0..).zip(labels) {
        (tags.ranks[tag as usize], tags.is_label[tag as usize]) = (rank, true);
    }
    let by_use = |&tag: &TagId| (Reverse(counts.items[tag as usize]), tags.ranks[tag as usize]);
    let mut seeds = labels.to_vec();
    seeds.sort_unstable_by_key(by_use);
    let grown = tags.grow_all(&seeds, rules, monitor)?;

    let (mut centroid, mut summed) = (Centroid::new(tag_ids), Vec::new());
    let merged = merge(grown, tag_ids, monitor, |host, size, others| {
        if (others.len() as f64) < rules.merge_slack * (size as f64).sqrt() {
            return true;
        }
        if summed != host {
            centroid.clear();
            host.iter().for_each(|&tag| centroid.add(tags.vector(tag)));
            host.clone_into(&mut summed);
        }
        let sum: f64 = others.iter().map(|&tag| f64::from(centroid.mean_cosine(tags.vector(tag)))).sum();
        sum / others.len() as f64 > rules.merge_similarity
    })?;
    // A cluster may lie inside one that has grown since they met.
    let mut clusters = merge(merged, tag_ids, monitor, |_, _, _| false)?;
    clusters.iter_mut().for_each(|cluster| cluster.tags.sort_unstable_by_key(by_use));
    Ok(clusters)
}
