//! A space that is open for reading: its tables, and the way from tags to ids and back.

use std::cell::OnceCell;
use std::rc::Rc;

use itertools::Itertools;
use tagsim_core::TagId;
use tagsim_core::readers::Vocabulary;

use super::matrix::StoredVocabulary;
use crate::pg::lock::Mode;
use crate::pg::{OrRaise, Type, Value};
use crate::space::{Options, Space};
use crate::storage::{CountReader, CountTable, State, StateTable, StatsReader, StatsTable, TagTable};

/// Opens each table when it is first needed. All reads use the calling statement's snapshot.
pub struct Reader {
    pub(super) space: Rc<Space>,
    pub(super) tags: TagTable,
    state: OnceCell<State>,
    stats: OnceCell<StatsTable>,
    counts: OnceCell<CountTable>,
}

impl Reader {
    pub fn open(space: Rc<Space>) -> Self {
        let tags = TagTable::open(space.id, Mode::Read);
        Self { space, tags, state: OnceCell::new(), stats: OnceCell::new(), counts: OnceCell::new() }
    }

    pub fn tag_type(&self) -> Type {
        self.tags.tag_type
    }

    /// The options that the data in our snapshot was built with.
    pub fn options(&self) -> &Options {
        self.state().built_with.as_ref().unwrap_or(&self.space.options)
    }

    pub(super) fn state(&self) -> &State {
        self.state.get_or_init(|| StateTable::open(self.space.id, Mode::Read).read().or_raise())
    }

    pub(super) fn stats(&self) -> StatsReader<'_> {
        self.stats.get_or_init(|| StatsTable::open(self.space.id, Mode::Read)).reader()
    }

    pub(super) fn counts(&self) -> CountReader<'_> {
        self.counts.get_or_init(|| CountTable::open(self.space.id, Mode::Read)).reader()
    }

    pub fn id_of(&self, tag: &Value) -> Option<TagId> {
        self.tags.ids()(tag)
    }

    /// The ids of the known tags among these, each once and in the order of the tags' values.
    pub fn ids_of(&self, mut tags: Vec<Value>) -> Vec<TagId> {
        tags.sort_unstable_by(|a, b| self.tags.tag_type.compare(a, b));
        tags.iter().filter_map(self.tags.ids()).dedup().collect()
    }

    /// Returns a test for whether a tag is in the vocabulary.
    pub fn in_vocabulary(&self) -> impl FnMut(&TagId) -> bool {
        let mut vocabulary = StoredVocabulary::new(self);
        move |&tag| vocabulary.holds(tag)
    }

    /// The `n` tags with the highest scores, best first. A tie goes to the lower tag.
    pub(super) fn best(&self, scored: Vec<(TagId, f32)>, n: usize) -> Vec<(Value, f32)> {
        let best = self.best_with(scored.into_iter().map(|(tag, score)| (tag, score, ())).collect(), n);
        best.into_iter().map(|(tag, score, ())| (tag, score)).collect()
    }

    /// Like `best`, for tags that each carry some further data.
    pub(super) fn best_with<T>(&self, mut scored: Vec<(TagId, f32, T)>, n: usize) -> Vec<(Value, f32, T)> {
        if n == 0 {
            return Vec::new();
        }
        let falling = |a: f32, b: f32| b.partial_cmp(&a).expect("a score is a number");
        // Fetching a tag's value is slow, so first drop the tags that lose by their scores alone.
        if n < scored.len() {
            let (_, &mut (_, nth_score, _), _) = scored.select_nth_unstable_by(n - 1, |a, b| falling(a.1, b.1));
            scored.retain(|&(_, score, _)| score >= nth_score);
        }
        let mut value_of = self.tags.values();
        let mut best: Vec<_> = scored.into_iter().map(|(tag, score, data)| (value_of(tag), score, data)).collect();
        best.sort_unstable_by(|a, b| falling(a.1, b.1).then_with(|| self.tags.tag_type.compare(&a.0, &b.0)));
        best.truncate(n);
        best
    }
}
