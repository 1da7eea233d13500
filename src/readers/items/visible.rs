//! Queries the source itself, so that the caller's privileges and row security apply.
//!
//! The space's own view of its source would not do: that reads with the owner's rights.

use crate::compute::Compute;
use crate::pg::lock::Mode;
use crate::pg::text::quote_name;
use crate::pg::{Cell, Memory, Problem, Relation, Scratch, Type, Value, plan, role, sql};
use crate::readers::Reader;
use crate::source::{Dictionary, Item, Source, TagSet};
use crate::space::column;

pub struct VisibleSource<'a> {
    reader: &'a Reader,
    item_type: Type,
    /// The type of the tag column, which may be an array type.
    tags_type: Type,
    /// SQL for the source, and for its two columns.
    table: String,
    item: String,
    tags: String,
    /// Row security may hide rows from the caller.
    pub has_policy: bool,
}

impl<'a> VisibleSource<'a> {
    /// Raises PostgreSQL's own error if the caller may not read the source.
    pub fn open(reader: &'a Reader, item_type: Type) -> Self {
        let (source, [item, tags]) =
            reader.space.source().unwrap_or_else(|| Problem::damaged("it has lost its source").raise());
        let source = Relation::open(source.oid(), Mode::Read);
        let mut this = Self {
            reader,
            item_type,
            tags_type: Type::of(&column(&source, &tags)),
            table: source.quoted(),
            item: quote_name(&item),
            tags: quote_name(&tags),
            has_policy: false,
        };
        let nothing = this.select("false");
        sql::query(&nothing, &[], |_| ());
        this.has_policy = plan::meets_policy(&nothing);
        this
    }

    /// Runs `work` under the settings that the build used, so that a view computes the same tags. If a policy applies,
    /// the caller's own settings stay, because the policy was written for those.
    fn with_settings<T>(&self, work: impl FnOnce() -> T) -> T {
        if self.has_policy { work() } else { role::with_settings(&[], work) }
    }

    fn key(&self) -> String {
        format!("{}::{}", self.item, self.item_type.name())
    }

    fn select(&self, condition: &str) -> String {
        format!("SELECT {}, {} FROM {} WHERE {condition}", self.key(), self.tags, self.table)
    }

    fn select_keys(&self, keys: &str) -> String {
        self.select(&format!("{} {} ANY ({keys})", self.key(), self.item_type.equals_operator()))
    }

    fn select_by_tags<'m>(&self, memory: &'m Memory, tags: &[Value]) -> (String, Cell<'m>) {
        let (tag_type, column) = (self.reader.tags.tag_type, &self.tags);
        let (tag_type, has_any) = if self.tags_type.element().is_some() {
            (tag_type, format!("{column} OPERATOR(pg_catalog.&&) $1"))
        } else {
            let base = tag_type.for_keys();
            (base, format!("{column}::{} {} ANY ($1)", base.name(), base.equals_operator()))
        };
        let keys = format!("SELECT {} FROM {} WHERE {has_any}", self.key(), self.table);
        (self.select_keys(&keys), tag_type.array(memory, tags.iter().map(Some)))
    }

    /// What PostgreSQL's planner expects `with_tags` to cost.
    pub fn cost_with_tags(&self, tags: &[Value]) -> f64 {
        let memory = Scratch::new();
        let (select, tags) = self.select_by_tags(&memory, tags);
        plan::cost(&select, &[tags])
    }

    /// The items that carry any of these tags.
    pub fn with_tags(&self, tags: &[Value], compute: &Compute) -> impl Iterator<Item = Item> {
        self.read(|memory| self.select_by_tags(memory, tags), compute)
    }

    pub fn with_keys(&self, keys: &[Value], compute: &Compute) -> impl Iterator<Item = Item> {
        self.read(|memory| (self.select_keys("$1"), self.item_type.array(memory, keys.iter().map(Some))), compute)
    }

    /// Each item comes with the ids of those of its tags that the space knows, and with none if it has too many.
    fn read(&self, query: impl FnOnce(&Memory) -> (String, Cell<'_>), compute: &Compute) -> impl Iterator<Item = Item> {
        let mut met = Dictionary::new(self.reader.tags.tag_type);
        let source = self.with_settings(|| {
            let memory = Scratch::new();
            let (select, parameter) = query(&memory);
            let types = (self.item_type, self.tags_type);
            Source::query(&self.reader.space, &select, &[parameter], types, &mut met, compute)
        });
        let mut stored_id = self.reader.tags.ids();
        let ids: Vec<_> = (0..met.ids()).map(|tag| stored_id(met.value(tag as _))).collect();
        source.items().map(move |item| {
            compute.step(1);
            let mut tags: TagSet = item.tags.iter().filter_map(|&tag| *ids.get(tag as usize)?).collect();
            tags.sort_unstable();
            Item { tags, ..item }
        })
    }
}
