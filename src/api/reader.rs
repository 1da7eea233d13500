//! What all readers share: finding the space and its tags, and returning the best tags in a stable order.

use std::cell::OnceCell;
use std::rc::Rc;

use itertools::Itertools;
use tagsim_core::TagId;
use tagsim_core::pack::TagStats;

use crate::pg::lock::Mode;
use crate::pg::{Call, Cell, Key, OrRaise, Problem, Rows, Scratch, Type, Value, types};
use crate::space::{Maintenance, Options, Space};
use crate::storage::{CountReader, CountTable, State, StateTable, StatsReader, StatsTable, TagTable};

/// Opens each table when it is first needed. All reads are under the calling statement's snapshot.
pub struct Reader {
    pub space: Rc<Space>,
    pub tags: TagTable,
    state: OnceCell<State>,
    stats: OnceCell<StatsTable>,
    counts: OnceCell<CountTable>,
}

/// Tells which tags are in the vocabulary, and their stats.
pub struct Vocabulary<'a> {
    stats: StatsReader<'a>,
    pub min_count: u32,
    tag_ids: u32,
}

impl Vocabulary<'_> {
    #[inline]
    pub fn get(&mut self, tag: TagId) -> Option<TagStats> {
        let stats = Some(self.stats.get(tag)).filter(|stats| stats.items >= self.min_count)?;
        if tag >= self.tag_ids {
            Problem::damaged("a tag's id is out of range").raise();
        }
        Some(stats)
    }
}

/// The argument `n`, where null asks for all.
pub fn limit(call: &Call, index: usize) -> usize {
    call.get::<i32>(index).map_or(usize::MAX, |n| {
        n.try_into().unwrap_or_else(|_| {
            Problem::invalid(format!("n is {n}, which is out of range"))
                .hint("Set n to 0 or more, or to NULL for all.")
                .raise()
        })
    })
}

impl Reader {
    /// Opens the space in the first argument.
    pub fn open(call: &Call) -> Self {
        let space = Space::for_reading(call.required(0, "space"));
        if space.options.maintenance == Maintenance::Worker {
            crate::wakeup::ensure_worker(crate::wakeup::Work::Unknown);
        }
        let tags = TagTable::open(space.id, Mode::Read);
        Self { space, tags, state: OnceCell::new(), stats: OnceCell::new(), counts: OnceCell::new() }
    }

    pub fn state(&self) -> &State {
        self.state.get_or_init(|| StateTable::open(self.space.id, Mode::Read).read().or_raise())
    }

    /// The options that the data in our snapshot was built with.
    pub fn options(&self) -> &Options {
        self.state().built_with.as_ref().unwrap_or(&self.space.options)
    }

    pub fn vocabulary(&self) -> Vocabulary<'_> {
        let stats = self.stats.get_or_init(|| StatsTable::open(self.space.id, Mode::Read)).reader();
        Vocabulary { stats, min_count: self.options().settings().min_count, tag_ids: self.state().tag_ids }
    }

    pub fn counts(&self) -> CountReader<'_> {
        self.counts.get_or_init(|| CountTable::open(self.space.id, Mode::Read)).reader()
    }

    /// An argument as a value of the space's tag type.
    pub fn tag_value(&self, argument: Cell) -> Option<Value> {
        let form = Type::plain(argument.type_oid());
        self.tags.tag_type.convert(&form, form.key(argument)?)
    }

    pub fn tag_id(&self, argument: Cell) -> Option<TagId> {
        Some(self.tags.find(&self.tag_value(argument)?, false)?.0)
    }

    /// The known tags of an array, or of a text that spells one: each once, in their type's order.
    pub fn tag_ids(&self, argument: Cell) -> Vec<TagId> {
        let (mut form, tag_type) = (Type::plain(argument.type_oid()), self.tags.tag_type);
        let parsed = (form.oid == types::TEXT).then(|| parse_array(argument)).flatten();
        if form.oid == types::TEXT {
            form = Type::plain(types::TEXT_ARRAY);
        }
        let element = form.element().expect("a form takes an array");
        let array = parsed.as_ref().map_or(argument, |array| form.cell(array));
        let mut tags: Vec<Value> = element.elements(array).filter_map(|key| tag_type.convert(&element, key)).collect();
        tags.sort_unstable_by(|a, b| tag_type.compare(a, b));
        tags.iter().filter_map(self.tags.ids()).dedup().collect()
    }

    /// The `n` tags with the highest scores. Ties go to the lower tag.
    pub fn best<S: PartialOrd + Copy>(&self, scored: Vec<(TagId, S)>, n: usize) -> Vec<(Value, S)> {
        let best = self.best_with(scored.into_iter().map(|(tag, score)| (tag, score, ())).collect(), n);
        best.into_iter().map(|(tag, score, ())| (tag, score)).collect()
    }

    /// The same, for tags that come with something more.
    pub fn best_with<S: PartialOrd + Copy, T>(&self, mut scored: Vec<(TagId, S, T)>, n: usize) -> Vec<(Value, S, T)> {
        let falling = |a: &S, b: &S| b.partial_cmp(a).expect("a score is a number");
        if (1..scored.len()).contains(&n) {
            let least = scored.select_nth_unstable_by(n - 1, |a, b| falling(&a.1, &b.1)).1.1;
            scored.retain(|candidate| candidate.1 >= least);
        }
        let mut value = self.tags.values();
        let named = scored.into_iter().filter(|_| n > 0).map(|(tag, score, more)| (value(tag), score, more));
        let mut best: Vec<_> = named.collect();
        best.sort_unstable_by(|a, b| falling(&a.1, &b.1).then_with(|| self.tags.tag_type.compare(&a.0, &b.0)));
        best.truncate(n);
        best
    }
}

fn parse_array(literal: Cell) -> Option<Value> {
    if !matches!(literal.bytes()?.trim_ascii_start(), [b'{' | b'[', ..]) {
        Problem::invalid(format!("tags is \"{}\", which is not an array", literal.string()?))
            .hint("Give the tags as ARRAY['a', 'b'] or as '{a,b}'.")
            .raise();
    }
    let text = Type::plain(types::TEXT);
    Type::plain(types::TEXT_ARRAY).convert(&text, text.key(literal)?)
}

/// A result whose first column is a tag or an item, in the type of the function's form.
pub struct Answer {
    rows: Rows,
    form: Type,
    stored: Type,
    scratch: Scratch,
}

impl Answer {
    pub fn new(call: &Call, stored: Type) -> Self {
        let rows = call.rows();
        Self { form: Type::plain(rows.column_type(0)), rows, stored, scratch: Scratch::new() }
    }

    pub fn push<const N: usize>(&mut self, key: Key, rest: [Cell; N]) {
        self.scratch.run(|| {
            let value = self.form.convert(&self.stored, key).expect("a form's type holds every value that converts");
            self.rows.push(&[&[self.form.cell(&value)][..], &rest].concat());
        });
    }

    pub fn scored(mut self, rows: impl IntoIterator<Item = (Value, f32)>) -> Cell<'static> {
        let stored = self.stored;
        rows.into_iter().for_each(|(value, score)| self.push(stored.borrow(&value), [Cell::of(score)]));
        self.finish()
    }

    pub fn finish(self) -> Cell<'static> {
        self.rows.finish()
    }
}
