//! A space in memory: the vocabulary's vectors and lists.

mod apply;
mod delta;
mod filter;
mod ppmi;
mod rescore;
mod settle;

use pulp::Arch;
use rayon::prelude::*;

pub use apply::Applied;
use delta::KnownDots;
use filter::Filter;
pub use filter::Hashed;
use ppmi::Ppmi;
pub use rescore::Strategy;
use settle::Ledger;
pub use settle::Waiting;

use crate::pack::TagStats;
use crate::row::{dot, squared_length};
use crate::scoring::{Slot, Vectors};
use crate::{
    Counts, Entry, Error, Level, List, ListRules, Measure, Monitor, Result, Row, RowBuilder, TagId, Weighting, entries,
};

const NO_SLOT: Slot = Slot::MAX;

#[derive(Clone, Copy, Debug)]
pub struct Settings {
    pub lists: ListRules,
    pub min_count: u32,
    pub weighting: Weighting,
    /// How far a stored list may be off.
    pub tolerance: f64,
    /// The bytes that the delta approach may spend on known dot products.
    pub dots_budget: usize,
    pub arch: Arch,
}

impl Settings {
    /// Uses the widest instruction set of this processor, lets no list wait, and keeps no dot products.
    pub fn new(lists: ListRules, min_count: u32) -> Self {
        Self { lists, min_count, weighting: Weighting::Count, tolerance: 0.0, dots_budget: 0, arch: Arch::new() }
    }

    /// For a model that only counts. No tag enters its vocabulary, so it has no vectors and no lists.
    pub fn counting_only(lists: ListRules) -> Self {
        Self::new(lists, u32::MAX)
    }

    pub fn without_avx512(self) -> Self {
        #[cfg(target_arch = "x86_64")]
        if let Some(avx2) = pulp::x86::V3::try_new() {
            return Self { arch: Arch::V3(avx2), ..self };
        }
        self
    }
}

pub struct Model {
    pub settings: Settings,
    /// `n`, for all tags.
    items: Vec<u32>,
    /// A tag keeps its slot when it leaves the vocabulary; its row and list are then empty.
    slot_of: Vec<Slot>,
    tag_of: Vec<TagId>,
    vectors: Vectors,
    /// Without it, the vectors are the counts.
    ppmi: Option<Ppmi>,
    lists: Vec<List>,
    ledger: Ledger,
    known: KnownDots,
    /// Without one, all pairs are scored.
    filter: Option<Filter>,
}

impl Model {
    /// Makes a model with empty lists. `sorted` holds the vocabulary in the order of its values.
    pub fn new(counts: Counts, sorted: &[TagId], settings: Settings, monitor: &dyn Monitor) -> Result<Self> {
        let Counts { items, mut rows } = counts;
        monitor.check(4 * items.len() + 128 * sorted.len())?;
        let tag_of: Vec<TagId> = (0..).zip(&items).filter(|&(_, &n)| n >= settings.min_count).map(|(t, _)| t).collect();
        let mut slot_of = vec![NO_SLOT; items.len()];
        (0..).zip(&tag_of).for_each(|(slot, &tag)| slot_of[tag as usize] = slot);

        let mut slots = slot_of.iter();
        rows.retain(|_| slots.next() != Some(&NO_SLOT));
        rows.shrink_to_fit();
        let restrict = |row: &mut Row| {
            monitor.check(0)?;
            // If the last id equals its slot, no lower id is outside the vocabulary, so the row needs no renumbering.
            if row.indices().last().is_some_and(|&last| slot_of[last as usize] != last) {
                let mut kept = RowBuilder::with_capacity(row.nnz());
                let by_slot = entries(row).map(|(tag, count)| (slot_of[tag as usize], count));
                by_slot.filter(|&(slot, _)| slot != NO_SLOT).for_each(|(slot, count)| kept.push(slot, count));
                *row = kept.finish()?;
            }
            Ok(())
        };
        rows.par_iter_mut().try_for_each(restrict)?;
        let ppmi = (settings.weighting == Weighting::Ppmi).then(|| Ppmi::new(std::mem::take(&mut rows)));
        if let Some(ppmi) = &ppmi {
            rows = ppmi.levels.vectors(&ppmi.counts, monitor)?;
        }
        let squared_lengths = rows.par_iter().map(squared_length).collect::<Result<_>>()?;

        let ranked = sorted.iter().map(|&tag| slot_of[tag as usize]).collect();
        let vectors = Vectors { rows, squared_lengths, ranks: Vec::new(), ranked };
        let lists = vec![List::default(); tag_of.len()];
        let (ledger, known) = Default::default();
        let mut model = Self { settings, items, slot_of, tag_of, vectors, ppmi, lists, ledger, known, filter: None };
        model.number_ranks();
        Ok(model)
    }

    fn number_ranks(&mut self) {
        let Vectors { rows, ranks, ranked, .. } = &mut self.vectors;
        ranks.resize(rows.len(), 0);
        (0..).zip(ranked.iter()).for_each(|(rank, &slot)| ranks[slot as usize] = rank);
    }

    /// The rows of counts, by slot.
    fn counts(&self) -> &[Row] {
        self.ppmi.as_ref().map_or(&self.vectors.rows, |ppmi| &ppmi.counts)
    }

    /// How many counts the vocabulary has.
    pub fn entries(&self) -> usize {
        self.counts().iter().map(Row::nnz).sum()
    }

    fn vector_entries(&self) -> usize {
        self.vectors.rows.iter().map(Row::nnz).sum()
    }

    /// Of the sum of all counts, under PPMI. Otherwise 0.
    pub fn total_level(&self) -> Level {
        self.ppmi.as_ref().map_or(0, |ppmi| ppmi.levels.total)
    }

    /// One more than the highest tag id.
    pub fn tag_ids(&self) -> usize {
        self.items.len()
    }

    pub fn items(&self, tag: TagId) -> u32 {
        self.items.get(tag as usize).copied().unwrap_or(0)
    }

    /// Whether the tag is in the vocabulary.
    pub fn holds(&self, tag: TagId) -> bool {
        self.slot(tag).is_some()
    }

    /// The slot of a tag in the vocabulary.
    fn slot(&self, tag: TagId) -> Option<Slot> {
        (self.items(tag) >= self.settings.min_count).then(|| self.slot_of[tag as usize])
    }

    /// The vocabulary, in the order of its values.
    pub fn vocabulary(&self) -> impl ExactSizeIterator<Item = TagId> {
        self.vectors.ranked.iter().map(|&slot| self.tag_of[slot as usize])
    }

    pub fn stats(&self, tag: TagId) -> TagStats {
        let part = self.filter.as_ref().and_then(|filter| filter.stored_part(tag));
        TagStats {
            items: self.items(tag),
            squared_length: self.slot(tag).map_or(0, |slot| self.vectors.squared_length(slot)),
            level: self.ppmi.as_ref().zip(self.slot(tag)).map_or(0, |(ppmi, slot)| ppmi.levels.rows[slot as usize]),
            part,
            is_unsettled: self.ledger.is_unsettled(tag),
        }
    }

    /// A tag's counts, by rising id as long as no tag has entered the vocabulary.
    pub fn row(&self, tag: TagId) -> impl ExactSizeIterator<Item = (TagId, u32)> {
        let row = self.slot(tag).map(|slot| &self.counts()[slot as usize]);
        let (slots, counts) = row.map_or((&[][..], &[][..]), |row| (row.indices(), row.data()));
        slots.iter().zip(counts).map(|(&slot, &count)| (self.tag_of[slot as usize], count))
    }

    /// The cosine of two tags' vectors, and the number of items that they share. Both are 0 outside the vocabulary.
    pub(crate) fn pair(&self, tag: TagId, other: TagId) -> (f32, u32) {
        let Some((a, b)) = self.slot(tag).zip(self.slot(other)) else { return (0.0, 0) };
        let (vectors, shared) = (&self.vectors, self.counts()[a as usize].get(b as usize).copied().unwrap_or(0));
        let dot = dot(vectors.row(a), vectors.row(b), |_| true);
        (Measure::Cosine.score(dot, vectors.squared_length(a), vectors.squared_length(b)), shared)
    }

    /// A tag's list, spare entries included.
    pub fn list(&self, tag: TagId) -> List {
        let Some(slot) = self.slot(tag) else { return List::default() };
        let List { entries, bound } = &self.lists[slot as usize];
        let by_id = entries.iter().map(|entry| Entry { tag: self.tag_of[entry.tag as usize], ..*entry });
        List { entries: by_id.collect(), bound: *bound }
    }

    /// Puts back a list that `list` gave.
    pub fn restore_list(&mut self, tag: TagId, mut list: List) -> Result<()> {
        if list == List::default() {
            return Ok(());
        }
        let slot = |tag| self.slot(tag).ok_or(Error::Damaged("a list holds a tag from outside the vocabulary"));
        for entry in &mut list.entries {
            entry.tag = slot(entry.tag)?;
        }
        let own = slot(tag)?;
        self.lists[own as usize] = list;
        Ok(())
    }
}
