//! One scope of a space that is open for reading: its tables, and the way from tags to ids and back.

use std::cell::OnceCell;
use std::rc::Rc;

use itertools::Itertools;
use tagsim_core::TagId;
use tagsim_core::readers::Vocabulary;

use super::matrix::StoredVocabulary;
use super::names::TagNames;
use crate::compute::Compute;
use crate::pg::lock::Mode;
use crate::pg::transaction::{self, LatestSnapshot};
use crate::pg::{Class, Code, OrRaise, Problem, Scratch, Type, Value, types};
use crate::space::{Naming, Options, Space};
use crate::storage::{
    CountReader, CountTable, NameTable, Scope, Scopes, State, StateTable, StatsReader, StatsTable, TagTable,
};

/// Opens each table when it is first needed. All reads use the calling statement's snapshot.
pub struct Reader {
    pub(super) space: Rc<Space>,
    pub(super) scopes: Scopes,
    pub(super) tags: TagTable,
    scope: OnceCell<Scope>,
    names: OnceCell<Option<TagNames>>,
    state: OnceCell<State>,
    stats: OnceCell<StatsTable>,
    counts: OnceCell<CountTable>,
    _snapshot: Option<LatestSnapshot>,
}

/// A change of type may rewrite the tables, which then look empty to any snapshot from before it. A statement that has
/// waited for such a change gets a newer one.
fn newer_snapshot(space: &Space) -> Option<LatestSnapshot> {
    if !Class::get(space.table).has_columns_newer_than_snapshot() {
        return None;
    }
    if transaction::keeps_one_snapshot() {
        Problem::new(Code::ERRCODE_T_R_SERIALIZATION_FAILURE, "could not serialize access due to concurrent update")
            .detail(format!(
                "Space {} was made or got other types after this transaction took its snapshot.",
                space.name()
            ))
            .hint("Run the transaction again.")
            .raise();
    }
    Some(LatestSnapshot::push())
}

impl Reader {
    /// If the space has scopes, `scope` gets their type and gives the one to read.
    pub fn open(space: Rc<Space>, scope: impl FnOnce(Type) -> Option<Value>) -> Self {
        let _snapshot = newer_snapshot(&space);
        let scopes = Scopes::open(&space, Mode::Read);
        let scope = scopes.scope_type().map(scope).map(|it| it.map_or(Scope::empty(None), |it| scopes.by_value(&it)));
        scope.iter().for_each(|scope| scopes.enter(scope));
        let (tags, scope) = (TagTable::open(&scopes), scope.map_or_else(OnceCell::new, OnceCell::from));
        let (names, state, stats, counts) = Default::default();
        Self { space, scopes, tags, scope, names, state, stats, counts, _snapshot }
    }

    pub(super) fn scope(&self) -> &Scope {
        self.scope.get_or_init(|| self.scopes.find(None, self.state()))
    }

    pub(super) fn tag_ids(&self) -> u32 {
        self.scope().contents.tag_ids
    }

    pub fn names(&self) -> Option<&TagNames> {
        self.names
            .get_or_init(|| Naming::of(self.space.id).map(|naming| TagNames::open(naming, self.tag_type())))
            .as_ref()
    }

    /// Each tag as a value of type `text`: its name if the space has names, and else the tag itself.
    pub fn texts<'a>(&self, tags: impl Iterator<Item = &'a Value>) -> Vec<Option<Value>> {
        let (tag_type, text, mut scratch) = (self.tag_type(), Type::plain(types::TEXT), Scratch::new());
        match self.names() {
            Some(names) => names.of(tag_type, tags),
            None => tags.map(|tag| scratch.run(|_| text.convert(&tag_type, tag_type.borrow(tag)))).collect(),
        }
    }

    /// The text, the tag and the rest for the `n` best tags that have a text. `best` gives as many as it is asked for.
    pub fn best_named<T>(&self, n: usize, best: impl Fn(usize) -> Vec<(Value, T)>) -> Vec<(Value, Value, T)> {
        let mut asked = n;
        loop {
            let tags = best(asked);
            let (has_more, names) = (tags.len() == asked, self.texts(tags.iter().map(|(tag, _)| tag)));
            let named = names.into_iter().zip(tags).filter_map(|(name, (tag, rest))| Some((name?, tag, rest)));
            let named: Vec<_> = named.take(n).collect();
            if named.len() == n || !has_more {
                return named;
            }
            // A whole stored list costs no more than a part of it, and anything longer costs as much as all.
            let shown = self.options().lists().shown();
            asked = if asked < shown { shown } else { usize::MAX };
        }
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
        self.stats.get_or_init(|| StatsTable::open(&self.scopes)).reader()
    }

    pub(super) fn counts(&self) -> CountReader<'_> {
        self.counts.get_or_init(|| CountTable::open(&self.scopes)).reader()
    }

    pub fn id_of(&self, tag: &Value) -> Option<TagId> {
        self.tags.ids()(tag)
    }

    /// The id of a tag outside the vocabulary. It goes through all tags.
    pub(super) fn rare_id_of(&self, tag: &Value, compute: &Compute) -> Option<TagId> {
        let (tag_type, mut found) = (self.tag_type(), None);
        self.all_tags()
            .scan(self.tag_ids() as usize, compute, |id, key| found = found.or(tag_type.equal(tag, key).then_some(id)));
        found
    }

    pub(super) fn all_tags(&self) -> NameTable {
        NameTable::open(&self.scopes, self.tag_type())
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
