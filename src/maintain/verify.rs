//! Compares what is stored with what it should be: the items with the source, and all the rest with the items.

use itertools::{EitherOrBoth, Itertools};
use tagsim_core::pack::TagStats;
use tagsim_core::{Counts, List, Model, TagId, entries};

use super::upstream::{self, Upstream};
use super::{Pending, cache};
use crate::capture::Inspection;
use crate::compute::Compute;
use crate::pg::lock::Mode;
use crate::pg::{Kind, OrRaise, Relation, transaction};
use crate::progress::Phase;
use crate::source::{Counted, Dictionary};
use crate::space::{Options, Space};
use crate::storage::{Contents, Scope, Storage, Unsettled};

/// A run of `verify`.
pub struct Check<'a> {
    pub(super) space: &'a Space,
    pub(super) storage: &'a Storage,
    pub(super) pending: &'a Pending,
    pub(super) needs_rebuild: bool,
    pub(super) compute: &'a Compute,
    pub(super) report: &'a mut dyn FnMut(&str, String),
}

/// Reports each difference as a kind of problem and its detail. It reads under the caller's snapshot.
pub fn verify(space: &Space, report: &mut dyn FnMut(&str, String)) {
    // A move replaces this view. Our snapshot would then hold the old source's items, and the view the new one's.
    let Some(_source) = Relation::try_open(space.id.get("source").oid(), Mode::Read) else {
        return report(
            "rebuild",
            "the space has just moved to another source or been dropped, so verify it again".into(),
        );
    };
    let capture = Inspection::new(space);
    capture.faults().for_each(|fault| report("capture", fault));
    let checked = transaction::attempt(|| {
        space.as_owner(|| {
            let (storage, compute) = (Storage::open(space, Mode::Read), Compute::new().shown_as(&space.name()));
            let (pending, upstream) = (Pending::read(space.id), upstream::of(&capture));
            let needs_rebuild = pending.needs_rebuild(space, upstream);
            Check {
                space,
                storage: &storage,
                pending: &pending,
                needs_rebuild,
                compute: &compute,
                report: &mut *report,
            }
            .run(upstream);
        })
    });
    match checked {
        Err(problem) if problem.kind == Kind::Damage => report("storage", problem.message),
        other => other.or_raise(),
    }
}

impl Check<'_> {
    fn run(&mut self, upstream: &dyn Upstream) {
        let state = &self.pending.state;
        if self.needs_rebuild {
            (self.report)(
                "rebuild",
                "the space waits for a rebuild, so its items were not compared with the source".into(),
            );
        }
        if state.built_with.is_none() || state.must_rebuild {
            return;
        }
        cache::make_room(self.compute);
        upstream.verify(self);
        let mut sums = Contents::default();
        self.storage.scopes.all(state).iter().for_each(|scope| sums.replace(&Contents::default(), &scope.contents));
        if sums.totals() != state.contents.totals() {
            (self.report)("total", "the totals are not the sums of the scopes'".into());
        }
    }

    /// Checks one scope against what `count` says that its counts should be, if that can be known.
    pub(super) fn scope(&mut self, scope: &Scope, count: impl FnOnce(&mut Check, &mut Dictionary) -> Option<Counted>) {
        self.storage.scopes.enter(scope);
        let name = self.storage.scopes.scope_type().zip(scope.value.as_ref());
        let prefix = name.map(|(of, value)| format!("scope {}: ", of.show(value))).unwrap_or_default();
        let report = &mut |kind: &str, detail: String| (self.report)(kind, format!("{prefix}{detail}"));
        let Self { space, storage, pending, needs_rebuild, compute, .. } = *self;
        Check { space, storage, pending, needs_rebuild, compute, report }.contents(&scope.contents, count);
    }

    fn contents(&mut self, contents: &Contents, count: impl FnOnce(&mut Check, &mut Dictionary) -> Option<Counted>) {
        let options = self.pending.state.built_with.as_ref().expect("the space has been built");
        let mut dictionary = self.storage.names.dictionary(contents.tag_ids as usize, self.compute);
        // Before reading the source, which gives free ids to tags.
        self.structure(contents, &dictionary);
        let Some(Counted { counts, items, skipped_items, skipped_tags }) = count(self, &mut dictionary) else { return };
        let (recorded, counted) = ((contents.items, contents.skipped_items), (items, skipped_items));
        if recorded != counted {
            (self.report)(
                "total",
                format!("{recorded:?} items and skipped items are recorded, but {counted:?} stored"),
            );
        }
        if contents.skipped_tags != skipped_tags {
            let detail = format!("{} skipped tags are recorded, but {skipped_tags} stored", contents.skipped_tags);
            (self.report)("total", detail);
        }
        self.counts(&counts, &dictionary);
        let model = self.model(counts, &dictionary, options);
        self.tags(&model, &dictionary, options, contents.unsettled);
        if model.total_level() != contents.total_level {
            (self.report)("total", "the sum of all counts is not recorded as it is".into());
        }
        if model.vocabulary().len() as u64 != contents.vocabulary {
            (self.report)(
                "total",
                format!("{} tags are recorded, but {} counted", contents.vocabulary, model.vocabulary().len()),
            );
        }
    }

    /// Raises an error for what the comparisons could not see, because they read the tables as every reader does.
    fn structure(&self, contents: &Contents, dictionary: &Dictionary) {
        let Self { storage, compute, .. } = self;
        storage.tags.check_rows(dictionary, compute);
        storage.counts.check_order(contents.tag_ids, compute);
        storage.items.check_order(contents.tag_ids as usize, compute);
        let mut stats = storage.stats.reader();
        for tag in (0..contents.tag_ids).filter(|&tag| stats.get(tag).items > 0) {
            dictionary.value(tag);
        }
    }

    fn counts(&mut self, counts: &Counts, dictionary: &Dictionary) {
        let mut reader = self.storage.counts.reader();
        for (tag, expected) in (0..).zip(&counts.rows) {
            self.compute.step(64);
            let stored = reader.row(tag);
            for pair in entries(expected).merge_join_by(entries(&stored), |a, b| a.0.cmp(&b.0)) {
                let (other, expected, stored) = match pair {
                    EitherOrBoth::Both((other, expected), (_, stored)) => (other, expected, stored),
                    EitherOrBoth::Left((other, expected)) => (other, expected, 0),
                    EitherOrBoth::Right((other, stored)) => (other, 0, stored),
                };
                if expected != stored {
                    let (tag, other) = (dictionary.show(tag), dictionary.show(other));
                    (self.report)("count", format!("{tag} and {other} share {expected} items, but {stored} is stored"));
                }
            }
        }
    }

    fn model(&self, counts: Counts, dictionary: &Dictionary, options: &Options) -> Model {
        self.compute.enter(Phase::Scoring, 0);
        // One entry more than is stored shows whether a full list's bound holds.
        let options = &Options { top_k: options.top_k.map(|k| k.saturating_add(1)), ..options.clone() };
        let mut model = cache::new_model(self.space, counts, dictionary, options, Some(self.storage), self.compute);
        self.compute.run(|monitor| model.score(monitor));
        model
    }

    fn tags(&mut self, model: &Model, dictionary: &Dictionary, options: &Options, unsettled: Option<Unsettled>) {
        let mut stats = self.storage.stats.reader();
        let mut has_row = vec![false; model.tag_ids()];
        self.storage.tags.lists(dictionary, self.compute, |tag, stored| {
            has_row.get_mut(tag as usize).into_iter().for_each(|has_row| *has_row = true);
            let (fresh, shown) = (model.list(tag), options.lists().shown());
            let is_right = match unsettled {
                None => agrees(&stored, &fresh, shown),
                Some(Unsettled { tolerance, .. }) => {
                    let mut is_settled = |tag| !stats.get(tag).is_unsettled;
                    stored.is_within(tolerance, &fresh, shown)
                        && (!is_settled(tag) || agrees_on(is_settled, stored, fresh))
                }
            };
            if !is_right {
                (self.report)(
                    "list",
                    format!("the list of {} is not the one that its counts give", dictionary.show(tag)),
                );
            }
        });
        for (tag, has_row) in (0 as TagId..).zip(has_row) {
            let (stored, expected) = (stats.get(tag), model.stats(tag));
            if (TagStats { is_unsettled: false, ..stored }) != expected || has_row != model.holds(tag) {
                let tag = dictionary.show(tag);
                (self.report)(
                    "tag",
                    format!(
                        "{tag} is on {} items with a squared length of {}, but is not stored so",
                        expected.items, expected.squared_length
                    ),
                );
            }
        }
    }
}

/// A new worker takes the scores of settled tags as they are stored, so those must be exact.
fn agrees_on(mut is_settled: impl FnMut(TagId) -> bool, mut stored: List, mut fresh: List) -> bool {
    stored.entries.retain(|entry| is_settled(entry.tag));
    fresh.entries.retain(|entry| is_settled(entry.tag));
    let next = fresh.entries.get(stored.entries.len());
    stored.entries.iter().zip(&fresh.entries).all(|(stored, fresh)| stored == fresh)
        && next.is_none_or(|next| stored.bound.is_some_and(|bound| next.score <= bound))
}

/// A maintained list may have fewer spare entries than a fresh one, as long as its bound holds.
fn agrees(stored: &List, fresh: &List, shown: usize) -> bool {
    let is_whole = stored.entries.len() == fresh.entries.len() && fresh.bound.is_none();
    let next = fresh.entries.get(stored.entries.len());
    let is_bounded = stored.bound.is_some_and(|bound| next.is_none_or(|next| next.score <= bound));
    let reaches_bound = stored.entries.last().zip(stored.bound).is_none_or(|(last, bound)| last.score >= bound);
    fresh.entries.starts_with(&stored.entries)
        && reaches_bound
        && (is_whole || (is_bounded && stored.entries.len() >= shown))
}
