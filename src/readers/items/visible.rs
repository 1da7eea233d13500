//! Queries the source itself, so that the caller's privileges and row security apply.
//!
//! The space's own view of its source would not do: that reads with the owner's rights.

use itertools::Either;

use super::tags::NamedTags;
use crate::compute::Compute;
use crate::pg::lock::Mode;
use crate::pg::text::quote_name;
use crate::pg::{Cell, Memory, OrRaise, Problem, Relation, Scratch, Type, Value, plan, role, sql};
use crate::readers::Reader;
use crate::source::{Item, KeyType, Source, TagSet};
use crate::space::{Columns, column};

pub struct VisibleSource<'a> {
    reader: &'a Reader,
    pub key_type: KeyType,
    /// The type of the tag column, which may be an array type.
    tags_type: Type,
    /// SQL for the source, and for its columns.
    table: String,
    columns: Columns<String>,
    /// Row security may hide rows from the caller.
    pub has_policy: bool,
}

impl<'a> VisibleSource<'a> {
    /// Raises PostgreSQL's own error if the caller may not read the source.
    pub fn open(reader: &'a Reader) -> Self {
        let (source, columns) =
            reader.space.source().unwrap_or_else(|| Problem::damaged("it has lost its source").raise());
        let source = Relation::open(source.oid(), Mode::Read);
        let mut this = Self {
            reader,
            key_type: KeyType::of(&reader.space.id.get("source")).or_raise(),
            tags_type: Type::of(&column(&source, &columns.tag)),
            table: source.quoted(),
            columns: columns.map(|name| quote_name(name)),
            has_policy: false,
        };
        let scope = this.columns.scope.as_ref().map_or(String::new(), |scope| format!("AND {scope} IS NULL"));
        let nothing = this.select(&format!("false {scope}"));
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
        format!("{}::{}", self.columns.item, self.key_type.item.name())
    }

    fn select(&self, condition: &str) -> String {
        let user = self.columns.user.as_ref().zip(self.key_type.user);
        let user = user.map_or(String::new(), |(user, of)| format!(", {user}::{}", of.name()));
        format!("SELECT {}, {}{user} FROM {} WHERE {condition}", self.key(), self.columns.tag, self.table)
    }

    /// What a condition needs to keep to the scope, which is the second parameter.
    fn in_scope(&self) -> String {
        let scope = self.columns.scope.as_ref().zip(self.key_type.scope);
        scope.map_or(String::new(), |(scope, of)| format!("AND {} ($2)[1]", of.equals(scope)))
    }

    fn parameters<'m>(&self, memory: &'m Memory, first: Cell<'m>) -> Vec<Cell<'m>> {
        let scope = self.key_type.scope.map(|of| of.array(memory, [self.reader.scope().value.as_ref()]));
        std::iter::once(first).chain(scope).collect()
    }

    fn select_keys(&self, keys: &str) -> String {
        self.select(&format!("{} ANY ({keys}) {}", self.key_type.item.equals(&self.columns.item), self.in_scope()))
    }

    fn select_by_tags<'m>(&self, memory: &'m Memory, tags: &[Value]) -> (String, Cell<'m>) {
        let (tag_type, column) = (self.reader.tags.tag_type, &self.columns.tag);
        let (tag_type, has_any) = if self.tags_type.element().is_some() {
            (tag_type, format!("{column} OPERATOR(pg_catalog.&&) $1"))
        } else {
            let base = tag_type.for_keys();
            (base, format!("{} ANY ($1)", base.equals(column)))
        };
        let keys = format!("SELECT {} FROM {} WHERE {has_any} {}", self.key(), self.table, self.in_scope());
        (self.select_keys(&keys), tag_type.array(memory, tags.iter().map(Some)))
    }

    /// What PostgreSQL's planner expects `with_tags` to cost.
    pub fn cost_with_tags(&self, tags: &[Value]) -> f64 {
        let memory = Scratch::new();
        let (select, tags) = self.select_by_tags(&memory, tags);
        plan::cost(&select, &self.parameters(&memory, tags))
    }

    /// The items that carry any of these tags.
    pub fn with_tags(&self, tags: &[Value], named: &NamedTags, compute: &Compute) -> impl Iterator<Item = Item> {
        self.read(|memory| self.select_by_tags(memory, tags), named, compute)
    }

    pub fn with_keys(&self, keys: &[Value], named: &NamedTags, compute: &Compute) -> impl Iterator<Item = Item> {
        self.read(
            |memory| (self.select_keys("$1"), self.key_type.item.array(memory, keys.iter().map(Some))),
            named,
            compute,
        )
    }

    /// Each item comes with the ids of those of its tags that have one, and with none if it has too many.
    fn read(
        &self,
        query: impl FnOnce(&Memory) -> (String, Cell<'_>),
        named: &NamedTags,
        compute: &Compute,
    ) -> impl Iterator<Item = Item> {
        let key_type = self.key_type.without_scope();
        let mut sources = self.with_settings(|| {
            let memory = Scratch::new();
            let (select, parameter) = query(&memory);
            let parameters = self.parameters(&memory, parameter);
            Source::query(&self.reader.space, &select, &parameters, (key_type, self.tags_type), compute)
        });
        let (items, met) = sources.pop().expect("there is one without scopes").into_items(Vec::new());
        let mut stored_id = named.ids();
        let ids: Vec<_> = (0..met.ids()).map(|tag| stored_id(met.value(tag as _))).collect();
        let items = items.map(move |item| {
            compute.step(1);
            let mut tags: TagSet = item.tags.iter().filter_map(|&tag| *ids.get(tag as usize)?).collect();
            tags.sort_unstable();
            Item { tags, ..item }
        });
        if key_type.user.is_some() {
            Either::Left(join_posts(items, key_type).into_iter())
        } else {
            Either::Right(items)
        }
    }
}

/// Each item once, with the tags of all its posts.
fn join_posts(posts: impl Iterator<Item = Item>, key_type: KeyType) -> Vec<Item> {
    let item = |post: Item| Item { key: key_type.item.own(key_type.split(key_type.borrow(&post.key)).1), ..post };
    let mut items: Vec<Item> = posts.map(item).collect();
    items.sort_unstable_by(|a, b| key_type.item.compare(&a.key, &b.key));
    items.dedup_by(|later, first| {
        let is_same = key_type.item.compare(&later.key, &first.key).is_eq();
        first.tags.extend(later.tags.iter().copied().filter(|_| is_same));
        is_same
    });
    for Item { tags, .. } in &mut items {
        tags.sort_unstable();
        tags.dedup();
    }
    items
}
