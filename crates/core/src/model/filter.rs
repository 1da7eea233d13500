//! Keeps each tag's hash current, and turns the clusters into jobs for the kernel.
//!
//! The filter saves work by scoring a pair only if its tags have the same hash, or if one of them is a *hub*: a tag
//! with a large vector. Other tags that share a hash form a *cluster*. The `hash` module defines hashes and hubs.
//!
//! 1. A build assigns each dimension to a part. This order is stored, and batches do not change it. A tag that enters
//!    later gets a part from its id.
//! 2. After each batch, `Filter::update` hashes the changed vectors again. It then decides anew which tags are hubs,
//!    because under a quota one tag's growth can push another out.
//! 3. `Filter::jobs` gives the kernel a job for each cluster that has tags to score, and a last one for the hubs.
//!    Tags that are scored one by one ask `Filter::pairs` instead.

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::Model;
use crate::hash::{self, Orderer, RankedParts, Sizes};
use crate::scoring::{Job, Slot, Vectors};
use crate::{DimensionOrder, Grid, Hash, HashRules, Monitor, Outcome, Part, Result, TagId};

/// Each cluster's job repeats the hubs. In all, the repeats may come to this many rows for each tag of the space.
const MOST_REPEATS: usize = 16;

/// What the filter makes of a tag.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Hashed {
    /// The part that holds the tag's own dimension.
    pub part: Part,
    pub hash: Hash,
    pub is_hub: bool,
}

pub(super) struct Filter {
    rules: HashRules,
    /// By tag id: the part that the build gave.
    order: Vec<Option<Part>>,
    /// These are by slot.
    part_of: Vec<Part>,
    hashes: Vec<Hash>,
    sizes: Vec<Sizes>,
    is_hub: Vec<bool>,
}

impl Filter {
    pub fn stored_part(&self, tag: TagId) -> Option<Part> {
        *self.order.get(tag as usize)?
    }

    /// Whether the filter lets this pair be scored.
    pub fn pairs(&self, a: Slot, b: Slot) -> bool {
        let (a, b) = (a as usize, b as usize);
        self.hashes[a] == self.hashes[b] || self.is_hub[a] || self.is_hub[b]
    }

    /// Hashes the dirty slots again, and returns the other slots that became hubs or ceased to be.
    fn update(&mut self, model: &Model, dirty: &[Slot], monitor: &dyn Monitor) -> Result<Vec<Slot>> {
        let (vectors, parts) = (&model.vectors, self.rules.parts as u32);
        monitor.check(64 * vectors.slots())?;
        for &tag in &model.tag_of[self.part_of.len()..] {
            // A tag without a stored part gets one from its id, which stays the same while any item has the tag.
            self.part_of.push((self.stored_part(tag).map_or(tag, u32::from) % parts) as Part);
        }
        self.hashes.resize(vectors.slots(), 0);
        self.sizes.resize(vectors.slots(), Sizes::default());
        self.is_hub.resize(vectors.slots(), false);

        let measure = |&slot: &Slot| {
            monitor.check(0)?;
            let ranked = RankedParts::of_row(vectors.row(slot), &self.part_of);
            Ok((
                slot as usize,
                ranked.hash(self.rules.alpha),
                [ranked.total(), (vectors.squared_length(slot) as f64).sqrt()],
            ))
        };
        for (slot, hash, sizes) in dirty.par_iter().map(measure).collect::<Result<Vec<_>>>()? {
            (self.hashes[slot], self.sizes[slot]) = (hash, sizes);
        }

        // During a batch, `vocabulary` still lists the tags that are leaving, and they must not count.
        let vocabulary = model.vocabulary().filter(|&tag| model.slot(tag).is_some()).count();
        let [most_sum, most_length] = self.rules.hubs.limits(&self.sizes, vocabulary);
        let mut moved = Vec::new();
        for ((slot, is_hub), &[sum, length]) in (0..).zip(&mut self.is_hub).zip(&self.sizes) {
            let was_hub = std::mem::replace(is_hub, sum > most_sum || length > most_length);
            if was_hub != *is_hub && dirty.binary_search(&slot).is_err() {
                moved.push(slot);
            }
        }
        Ok(moved)
    }

    /// The jobs for the pairs that get through and hold a tag which `leads`. No pair is in two jobs.
    ///
    /// Each cluster with a leader meets the hubs that do not lead. `None` if that would repeat them too often.
    pub fn jobs(&self, vectors: &Vectors, leads: impl Fn(Slot) -> bool) -> Option<Vec<Job>> {
        let (hubs, clustered): (Vec<Slot>, Vec<Slot>) =
            (0..vectors.slots() as Slot).partition(|&slot| self.is_hub[slot as usize]);
        let (leading_hubs, idle_hubs): (Vec<Slot>, Vec<Slot>) = hubs.iter().partition(|&&slot| leads(slot));
        let mut clusters = BTreeMap::<Hash, (Vec<Slot>, Vec<Slot>)>::new();
        for &slot in &clustered {
            let (leaders, others) = clusters.entry(self.hashes[slot as usize]).or_default();
            if leads(slot) {
                leaders.push(slot);
            } else {
                others.push(slot);
            }
        }
        clusters
            .retain(|_, (leaders, others)| !leaders.is_empty() && leaders.len() + others.len() + idle_hubs.len() > 1);
        if clusters.len() * idle_hubs.len() > MOST_REPEATS * vectors.slots() {
            return None;
        }
        // Clusters come first. Their high scores fill the lists, which can then reject most of the hubs' scores early.
        let sets = clusters.into_values().chain([(leading_hubs, clustered)]);
        Some(sets.map(|(leaders, others)| Job::new(vectors, leaders, [&others[..], &idle_hubs].concat())).collect())
    }
}

impl Model {
    /// Makes the lists draw only on the pairs that the rules let through. Call it before `score`.
    ///
    /// `order` holds each tag's `TagStats::part`. Without one, the dimensions are ordered now.
    pub fn filter(&mut self, rules: HashRules, order: Option<Vec<Option<Part>>>, monitor: &dyn Monitor) -> Result<()> {
        self.filter = Some(self.new_filter(rules, order, monitor)?);
        Ok(())
    }

    fn new_filter(&self, rules: HashRules, order: Option<Vec<Option<Part>>>, monitor: &dyn Monitor) -> Result<Filter> {
        let order = match order {
            Some(order) => order,
            None => {
                let part_of = Orderer::new(&self.vectors, monitor).part_of(rules.order, rules.parts)?;
                (0..self.tag_ids() as TagId).map(|tag| Some(part_of[self.slot(tag)? as usize])).collect()
            }
        };
        let mut filter =
            Filter { rules, order, part_of: Vec::new(), hashes: Vec::new(), sizes: Vec::new(), is_hub: Vec::new() };
        filter.update(self, &Vec::from_iter(0..self.vectors.slots() as Slot), monitor)?;
        Ok(filter)
    }

    /// The model's own filter, if its order of dimensions is the one asked for.
    fn ordered_by(&self, order: DimensionOrder, parts: usize) -> Option<&Filter> {
        self.filter.as_ref().filter(|filter| (filter.rules.order, filter.rules.parts) == (order, parts))
    }

    /// The vocabulary under these rules, in the order of its values. The stored order is used if it fits them.
    pub fn hashes(&self, rules: HashRules, monitor: &dyn Monitor) -> Result<Vec<(TagId, Hashed)>> {
        let stored = self.ordered_by(rules.order, rules.parts).map(|filter| filter.order.clone());
        let Filter { part_of, hashes, is_hub, .. } = self.new_filter(rules, stored, monitor)?;
        let hashed = |slot: usize| Hashed { part: part_of[slot], hash: hashes[slot], is_hub: is_hub[slot] };
        Ok(self.vectors.ranked.iter().map(|&slot| (self.tag_of[slot as usize], hashed(slot as usize))).collect())
    }

    /// What each setting of the grid saves and loses, with the hashes that `hashes` gives for it.
    pub fn tradeoff(&self, grid: &Grid, monitor: &dyn Monitor) -> Result<Vec<Outcome>> {
        let mut orderer = Orderer::new(&self.vectors, monitor);
        let part_of = |parts| match self.ordered_by(grid.order, parts) {
            Some(filter) => Ok(filter.part_of.clone()),
            None => orderer.part_of(grid.order, parts),
        };
        hash::tradeoff(&self.vectors, grid, part_of, self.settings.arch, monitor)
    }

    /// Updates the filter, and returns the slots to score again: the `dirty` ones, and those that became hubs or ceased
    /// to be. `dirty` must be sorted.
    pub(super) fn stale(&mut self, dirty: &[Slot], monitor: &dyn Monitor) -> Result<Vec<Slot>> {
        let mut stale = dirty.to_vec();
        if let Some(mut filter) = self.filter.take() {
            stale.extend(filter.update(self, dirty, monitor)?);
            self.filter = Some(filter);
        }
        Ok(stale)
    }
}
