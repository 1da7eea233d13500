//! Builds a space from its source.

use tagsim_core::{Carriers, Counts, ListRules, MatrixSize, Settings, TagId, entries};

use super::Applier;
use super::cache::{self, Loaded};
use super::upstream::{Census, Recount};
use crate::compute::{Compute, STEPS_IN_A_ROW, megabytes};
use crate::pg::allocator::memory_in_use;
use crate::pg::lock::Mode;
use crate::pg::{Problem, process, transaction};
use crate::progress::Phase;
use crate::source::{Counted, Dictionary, LONGEST_TAG};
use crate::storage::{ChangeTable, State, Storage};
use crate::{settings, shards};

const SHORT_LIST: usize = 20;

/// What a build made.
pub struct Built {
    pub state: State,
    pub(super) loaded: Loaded,
    pub(super) entries: usize,
}

impl Applier {
    /// Builds from all that has committed by now.
    pub fn build(&self, recount: Recount, compute: &Compute) -> Built {
        transaction::with_latest_snapshot(|| {
            self.build_into(&Storage::open(&self.space, Mode::Write), recount, compute)
        })
    }

    pub(super) fn build_into(&self, storage: &Storage, recount: Recount, compute: &Compute) -> Built {
        let (started, options) = (transaction::now(), &self.space.options);
        cache::forget(self.space.id);
        cache::make_room(compute);

        let mut dictionary = Dictionary::new(storage.tags.tag_type);
        let lacks_partition = self.capture.has_half_detached_partition();
        let Census { counted: Counted { counts, items, skipped_items, skipped_tags }, mut reading, shards } =
            self.upstream().count_all(self, recount, storage, &mut dictionary, compute);
        let (tag_ids, all_entries) = (dictionary.ids() as TagId, counts.entries());
        if self.keeps_rare_pairs() {
            // The model drops those pairs, so they are written first.
            compute.require_for_build(self.need_to_score(&counts));
            storage.counts.replace(tag_ids, |tag| entries(&counts.rows[tag as usize]), compute);
        }

        compute.enter(Phase::Scoring, 0);
        let score = || {
            let mut model = cache::new_model(&self.space, counts, &dictionary, options, None, compute);
            compute.run(|monitor| model.score(monitor));
            model
        };
        let model = match &mut reading {
            Some(reading) => reading.or_tell_need(compute, |_| score()),
            None => score(),
        };

        match reading {
            Some(reading) => reading.store(&storage.items, compute),
            None => storage.items.clear(|| compute.step(1)),
        }
        compute.enter(Phase::Writing, u64::from(STEPS_IN_A_ROW) * model.vocabulary().len() as u64);
        if !self.keeps_rare_pairs() {
            storage.counts.replace(tag_ids, |tag| model.row(tag), compute);
        }
        let (used, unused): (Vec<TagId>, Vec<TagId>) = (0..tag_ids).partition(|&tag| model.items(tag) > 0);
        unused.into_iter().for_each(|tag| dictionary.remove(tag));
        storage.tags.clear(|| compute.step(1));
        storage.names.clear();
        storage.stats.clear();
        storage.queue.clear(|| compute.step(1));
        transaction::see_own_writes();
        let mut writer = storage.tags.writer(&dictionary, options.lists());
        for tag in used.iter().copied().filter(|&tag| model.holds(tag)) {
            compute.step(STEPS_IN_A_ROW);
            writer.insert(tag, model.list(tag));
        }
        drop(writer);
        storage.names.write(&dictionary, used.iter().copied(), compute);
        storage.stats.write(&model, used.into_iter(), compute);

        let (now, old) = (transaction::now(), storage.state.read().unwrap_or_default());
        let state = State {
            built_with: Some(options.clone()),
            token: process::random(),
            tag_ids,
            vocabulary: model.vocabulary().len() as u64,
            items,
            skipped_items,
            skipped_tags,
            last_refresh: Some(now),
            last_rebuild: Some(now),
            rebuild_took: now - started,
            head: storage.changes.as_ref().map(ChangeTable::restart),
            shards,
            lacks_partition,
            spent: old.spent,
            ..State::default()
        };
        storage.state.write(&state);
        let left = old.shards.iter().filter(|old| state.shards.iter().all(|new| new.address != old.address));
        shards::close_feeds(self.space.owner, self.caller, left.map(|standing| &standing.address));
        let entries = if self.keeps_rare_pairs() { all_entries } else { model.entries() };
        let (carriers, cost) = (Carriers::default(), compute.time_in(Phase::Counting));
        Built { state, loaded: Loaded { dictionary, model, carriers, cost }, entries }
    }

    fn need_to_score(&self, counts: &Counts) -> usize {
        let Settings { min_count, lists, .. } = self.space.settings(&self.space.options);
        // Longer lists may be far from full. Scoring finds that out for itself.
        let lists = ListRules { top_k: Some(lists.shown().min(SHORT_LIST)), ..lists };
        let tags = counts.items.iter().filter(|&&items| items >= min_count).count();
        let beside_matrix = memory_in_use().saturating_sub(MatrixSize::BYTES_PER_ENTRY * counts.entries());
        beside_matrix + MatrixSize::of(counts, min_count).bytes(tags, lists, settings::max_threads())
    }
}

impl Built {
    /// The report for the user who asked for the build. Their connection keeps none of its memory.
    pub fn into_notice(self, space: &str, compute: &Compute) -> Problem {
        let Self { state, loaded, .. } = self;
        let tags = (0..state.tag_ids).filter(|&tag| loaded.model.items(tag) > 0).count() as u64;

        let skipped = match state.skipped_items {
            0 => String::new(),
            skipped => format!(" ({skipped} more skipped for max_tags_per_item)"),
        };
        let too_long = match state.skipped_tags {
            0 => String::new(),
            skipped => format!(", {skipped} skipped as longer than {LONGEST_TAG} bytes"),
        };
        let message = format!(
            "built {space}: {} items{skipped}, {} tags, {} more under min_count{too_long}, in {:.2} s",
            state.items,
            state.vocabulary,
            tags - state.vocabulary,
            state.rebuild_took as f64 / 1e6,
        );
        let phases = Phase::ALL.map(|phase| format!("{} {:.3} s", phase.name(), compute.time_in(phase).as_secs_f64()));
        Problem::notice(message).detail(format!(
            "{}, peak memory {}",
            phases.join(", "),
            megabytes(compute.peak_memory())
        ))
    }
}
