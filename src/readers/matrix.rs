//! Gives the core's readers the stored statistics and counts.

use tagsim_core::pack::TagStats;
use tagsim_core::readers::{Matrix, Vocabulary};
use tagsim_core::{Level, TagId, Weighting};

use super::Reader;
use crate::compute::Compute;
use crate::pg::Problem;
use crate::storage::{CountReader, StatsReader};

/// Reading one row of counts is worth this many steps of `Compute::step`.
const STEPS_PER_ROW: u32 = 64;

pub struct StoredVocabulary<'a> {
    stats: StatsReader<'a>,
    min_count: u32,
    tag_ids: u32,
    all_items: u64,
}

impl<'a> StoredVocabulary<'a> {
    pub fn new(reader: &'a Reader) -> Self {
        let stats = reader.stats();
        Self {
            stats,
            min_count: reader.space.settings(reader.options()).min_count,
            tag_ids: reader.tag_ids(),
            all_items: reader.scope().contents.items,
        }
    }
}

impl Vocabulary for StoredVocabulary<'_> {
    #[inline]
    fn tag_ids(&self) -> usize {
        self.tag_ids as usize
    }

    fn min_count(&self) -> u32 {
        self.min_count
    }

    fn all_items(&self) -> u64 {
        self.all_items
    }

    fn items(&mut self, tag: TagId) -> u32 {
        self.stats.get(tag).items
    }

    #[inline]
    fn stats(&mut self, tag: TagId) -> Option<TagStats> {
        let stats = self.stats.get(tag);
        if stats.items < self.min_count {
            return None;
        }
        if tag >= self.tag_ids {
            Problem::damaged("a tag's id is out of range").raise();
        }
        Some(stats)
    }
}

pub struct StoredMatrix<'a> {
    reader: &'a Reader,
    vocabulary: StoredVocabulary<'a>,
    counts: CountReader<'a>,
    compute: &'a Compute,
}

impl<'a> StoredMatrix<'a> {
    pub fn new(reader: &'a Reader, compute: &'a Compute) -> Self {
        Self { reader, vocabulary: StoredVocabulary::new(reader), counts: reader.counts(), compute }
    }
}

impl Vocabulary for StoredMatrix<'_> {
    #[inline]
    fn tag_ids(&self) -> usize {
        self.vocabulary.tag_ids()
    }

    fn min_count(&self) -> u32 {
        self.vocabulary.min_count()
    }

    fn all_items(&self) -> u64 {
        self.vocabulary.all_items()
    }

    fn items(&mut self, tag: TagId) -> u32 {
        self.vocabulary.items(tag)
    }

    #[inline]
    fn stats(&mut self, tag: TagId) -> Option<TagStats> {
        self.vocabulary.stats(tag)
    }
}

impl Matrix for StoredMatrix<'_> {
    #[inline]
    fn scan_row(&mut self, tag: TagId, mut visit: impl FnMut(TagId, u32)) {
        self.counts.scan(tag, tag, |_, other, count| visit(other, count));
    }

    fn total_level(&self) -> Option<Level> {
        (self.reader.options().weighting == Weighting::Ppmi).then(|| self.reader.scope().contents.total_level)
    }

    fn best_tags(&self, scored: Vec<(TagId, f32)>, n: usize) -> Vec<TagId> {
        let scored = scored.into_iter().map(|(tag, score)| (tag, score, tag)).collect();
        self.reader.best_with(scored, n).into_iter().map(|(_, _, tag)| tag).collect()
    }

    #[inline]
    fn allow_interrupt(&self) {
        self.compute.step(STEPS_PER_ROW);
    }

    fn reserve(&self, bytes: usize) {
        self.compute.reserve(bytes);
    }
}
