//! Builds many small scopes at once, each on one thread. One by one, they would mostly wait for hand-overs.

use rayon::prelude::*;
use tagsim_core::{Counts, HashRules, Model, Monitor, Result, Settings, TagId};

use super::build::Build;
use super::counter::Intake;
use super::reading::Reading;
use crate::compute::Compute;
use crate::progress::Phase;
use crate::source::{Dictionary, Source};
use crate::storage::Scope;

/// A scope with more rows is worth all threads.
const MOST_ROWS: u64 = 1 << 16;
/// The threads get this many rows at a time.
const ROWS_AT_ONCE: u64 = 4 * MOST_ROWS;
/// A scope may need one part in this many of the free memory at worst, and so may the scopes before it in its group.
const MEMORY_DIVISOR: usize = 16;

/// A scope whose items are stored, and whose tags wait to be counted.
pub(super) struct Draft {
    scope: Scope,
    dictionary: Dictionary,
    intake: Intake,
    /// The tags that may be in the vocabulary, in the order of their values.
    candidates: Vec<TagId>,
}

pub(super) fn is_small(source: &Source, min_count: u32, compute: &Compute) -> bool {
    source.scope.is_some()
        && source.rows() <= MOST_ROWS
        && Reading::most_bytes(source, min_count) <= compute.free_memory() / MEMORY_DIVISOR
}

/// The threads score each group while this one writes the group before. They also free the one before that.
pub(super) fn build_all(build: &mut Build, sources: Vec<Source>) {
    let (space, compute) = (&build.applier.space, build.compute);
    let (settings, filter) = (space.settings(&space.options), space.options.filter());
    let (mut sources, mut scored, mut written) = (sources.into_iter(), Vec::new(), Vec::new());
    loop {
        compute.enter(Phase::Counting, 0);
        let (mut drafts, mut rows, mut bytes) = (Vec::new(), 0, 0);
        let room = compute.free_memory() / MEMORY_DIVISOR;
        while let Some(source) = (rows < ROWS_AT_ONCE && bytes <= room).then(|| sources.next()).flatten() {
            (rows, bytes) = (rows + source.rows(), bytes + Reading::most_bytes(&source, settings.min_count));
            drafts.push(Draft::new(build, source));
        }
        if drafts.is_empty() && scored.is_empty() {
            return;
        }
        compute.enter(Phase::Scoring, 0);
        let score = |monitor: &dyn Monitor| {
            drop(written);
            drafts.into_par_iter().map(|draft| draft.score(settings, filter, monitor)).collect()
        };
        let write = || scored.iter_mut().for_each(|(scope, dictionary, model)| build.write(scope, dictionary, model));
        let next = compute.run_while(score, write);
        written = std::mem::replace(&mut scored, next);
    }
}

impl Draft {
    fn new(build: &mut Build, mut source: Source) -> Self {
        let scope = build.start(source.scope.take());
        let (reading, dictionary) = Reading::new(build.applier, source);
        let mut candidates = Vec::from_iter(0..reading.paired);
        dictionary.sort(&mut candidates);
        Self { scope, dictionary, intake: reading.store_and_take_in(&build.storage.items, build.compute), candidates }
    }

    fn score(
        self,
        settings: Settings,
        filter: Option<HashRules>,
        monitor: &dyn Monitor,
    ) -> Result<(Scope, Dictionary, Model)> {
        let Self { mut scope, dictionary, mut intake, mut candidates } = self;
        let mut counts = Counts::new(dictionary.ids());
        counts.add(&intake.take_batch(), monitor)?;
        let counts = intake.finish(counts).record_totals(&mut scope.contents);
        candidates.retain(|&tag| counts.items[tag as usize] >= settings.min_count);
        let mut model = Model::new(counts, &candidates, settings, monitor)?;
        filter.map(|rules| model.filter(rules, None, monitor)).transpose()?;
        model.score(monitor)?;
        Ok((scope, dictionary, model))
    }
}
