//! Builds a space from its source, one scope after another.

use tagsim_core::{Counts, ListRules, MatrixSize, Model, Settings, TagId, entries};

use super::Applier;
use super::cache::{self, Loaded};
use super::reading::Reading;
use super::upstream::Recount;
use crate::compute::{Compute, STEPS_IN_A_ROW, megabytes};
use crate::pg::allocator::memory_in_use;
use crate::pg::lock::Mode;
use crate::pg::{Problem, Value, process, transaction};
use crate::progress::Phase;
use crate::source::{Counted, Dictionary, LONGEST_SCOPED_TAG, LONGEST_TAG};
use crate::space::Space;
use crate::storage::{ChangeTable, Contents, Scope, State, Storage};
use crate::{settings, shards};

const SHORT_LIST: usize = 20;

/// A build that is under way.
pub struct Build<'a> {
    pub applier: &'a Applier,
    pub storage: &'a Storage,
    pub compute: &'a Compute,
    built: Built,
}

/// What a build made.
#[derive(Default)]
pub struct Built {
    pub state: State,
    /// For a space without scopes.
    pub(super) loaded: Option<Loaded>,
    pub(super) entries: usize,
    rare_tags: u64,
}

impl Applier {
    /// Builds from all that has committed by now.
    pub fn build(&self, recount: Recount, compute: &Compute) -> Built {
        transaction::with_latest_snapshot(|| {
            self.build_into(&Storage::open(&self.space, Mode::Write), recount, compute)
        })
    }

    pub(super) fn build_into(&self, storage: &Storage, recount: Recount, compute: &Compute) -> Built {
        let (started, lacks_partition) = (transaction::now(), self.capture.has_half_detached_partition());
        cache::forget(self.space.id);
        cache::make_room(compute);

        let mut build = Build { applier: self, storage, compute, built: Built::default() };
        let shards = self.upstream().build(&mut build, recount);
        // A source may have no scope at all.
        storage.clear(compute);
        storage.queue.clear(|| compute.step(1));

        let (now, old, mut built) = (transaction::now(), storage.state.read().unwrap_or_default(), build.built);
        built.state = State {
            built_with: Some(self.space.options.clone()),
            contents: Contents { token: process::random(), ..built.state.contents },
            last_refresh: Some(now),
            last_rebuild: Some(now),
            rebuild_took: now - started,
            head: storage.changes.as_ref().map(ChangeTable::restart),
            shards,
            lacks_partition,
            spent: old.spent,
            ..built.state
        };
        storage.state.write(&built.state);
        transaction::see_own_writes();
        let left = old.shards.iter().filter(|old| built.state.shards.iter().all(|new| new.address != old.address));
        shards::close_feeds(self.space.owner, self.caller, left.map(|standing| &standing.address));
        built
    }
}

impl Build<'_> {
    /// Gives a scope its number, and enters it.
    pub(super) fn start(&mut self, value: Option<Value>) -> Scope {
        let number = if value.is_some() { self.built.state.new_scope_number() } else { 0 };
        let scope = Scope { value, number, contents: Contents::default() };
        self.storage.scopes.enter(&scope);
        scope
    }

    /// Scores the entered scope's counts on all threads, and stores everything. `reading` has its items, if they are here.
    pub(super) fn score(
        &mut self,
        mut scope: Scope,
        counted: Counted,
        mut dictionary: Dictionary,
        mut reading: Option<Reading>,
    ) {
        let Self { applier, storage, compute, .. } = *self;
        let counts = counted.record_totals(&mut scope.contents);
        if applier.keeps_rare_pairs() {
            // The model drops those pairs, so they are written first.
            compute.require_for_build(need_to_score(&applier.space, &counts));
            storage.counts.replace(dictionary.ids() as TagId, |tag| entries(&counts.rows[tag as usize]), compute);
            self.built.entries += counts.entries();
        }

        compute.enter(Phase::Scoring, 0);
        let score = || {
            let mut model =
                cache::new_model(&applier.space, counts, &dictionary, &applier.space.options, None, compute);
            compute.run(|monitor| model.score(monitor));
            model
        };
        let model = match &mut reading {
            Some(reading) => reading.or_tell_need(compute, |_| score()),
            None => score(),
        };
        if let Some(reading) = reading {
            reading.store(&storage.items, compute);
        }
        compute.enter(Phase::Writing, u64::from(STEPS_IN_A_ROW) * model.vocabulary().len() as u64);
        self.write(&mut scope, &mut dictionary, &model);
        if scope.value.is_none() {
            self.built.loaded = Some(Loaded::new(dictionary, model, compute.time_in(Phase::Counting)));
        }
    }

    /// Stores all of a scope but its items.
    pub(super) fn write(&mut self, scope: &mut Scope, dictionary: &mut Dictionary, model: &Model) {
        let Self { applier, storage, compute, .. } = *self;
        let tag_ids = dictionary.ids() as TagId;
        storage.scopes.enter(scope);
        storage.clear(compute);
        if !applier.keeps_rare_pairs() {
            storage.counts.replace(tag_ids, |tag| model.row(tag), compute);
            self.built.entries += model.entries();
        }
        let (used, unused): (Vec<TagId>, Vec<TagId>) = (0..tag_ids).partition(|&tag| model.items(tag) > 0);
        unused.into_iter().for_each(|tag| dictionary.remove(tag));
        let mut writer = storage.tags.writer(dictionary, applier.space.options.lists());
        for tag in used.iter().copied().filter(|&tag| model.holds(tag)) {
            compute.step(STEPS_IN_A_ROW);
            writer.insert(tag, model.list(tag));
        }
        drop(writer);
        storage.names.write(dictionary, used.iter().copied(), compute);
        storage.stats.write(model, used.iter().copied(), compute);

        let vocabulary = model.vocabulary().len() as u64;
        scope.contents = Contents {
            token: process::random(),
            tag_ids,
            vocabulary,
            total_level: model.total_level(),
            ..scope.contents
        };
        self.built.rare_tags += used.len() as u64 - vocabulary;
        if scope.value.is_some() {
            storage.scopes.insert(scope);
            self.built.state.contents.replace(&Contents::default(), &scope.contents);
        } else {
            self.built.state.contents = scope.contents;
        }
    }
}

impl Counted {
    /// Returns what is left.
    pub(super) fn record_totals(self, contents: &mut Contents) -> Counts {
        let Self { counts, items, skipped_items, skipped_tags } = self;
        *contents = Contents { items, skipped_items, skipped_tags, ..*contents };
        counts
    }
}

fn need_to_score(space: &Space, counts: &Counts) -> usize {
    let settings @ Settings { min_count, lists, .. } = space.settings(&space.options);
    // Longer lists may be far from full. Scoring finds that out for itself.
    let lists = ListRules { top_k: Some(lists.shown().min(SHORT_LIST)), ..lists };
    let tags = counts.items.iter().filter(|&&items| items >= min_count).count();
    let beside_matrix = memory_in_use().saturating_sub(MatrixSize::BYTES_PER_ENTRY * counts.entries());
    beside_matrix
        + MatrixSize::of(counts, min_count).bytes(tags, Settings { lists, ..settings }, settings::max_threads())
}

impl Built {
    /// The report for the user who asked for the build. Their connection keeps none of its memory.
    pub fn into_notice(self, space: &Space, compute: &Compute) -> Problem {
        let Contents { items, vocabulary, skipped_items, skipped_tags, .. } = self.state.contents;
        let has_users = space.source().is_some_and(|(_, columns)| columns.user.is_some());
        let (scopes, longest) = match self.state.scope_numbers {
            scopes if space.is_scoped => (format!("{scopes} scopes, "), LONGEST_SCOPED_TAG),
            _ => (String::new(), LONGEST_TAG),
        };
        let skipped = match skipped_items {
            0 => String::new(),
            skipped => format!(" ({skipped} more skipped for max_tags_per_item)"),
        };
        let too_long = match skipped_tags {
            0 => String::new(),
            skipped => format!(", {skipped} skipped as longer than {longest} bytes"),
        };
        let message = format!(
            "built {}: {scopes}{items} {}{skipped}, {vocabulary} tags, {} more under min_count{too_long}, in {:.2} s",
            space.name(),
            if has_users { "posts" } else { "items" },
            self.rare_tags,
            self.state.rebuild_took as f64 / 1e6,
        );
        let phases = Phase::ALL.map(|phase| format!("{} {:.3} s", phase.name(), compute.time_in(phase).as_secs_f64()));
        Problem::notice(message).detail(format!(
            "{}, peak memory {}",
            phases.join(", "),
            megabytes(compute.peak_memory())
        ))
    }
}
