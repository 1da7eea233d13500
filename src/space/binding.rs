//! A source's columns, after checking that they can serve.

use itertools::Itertools;

use super::{SpaceId, ddl};
use crate::pg::lock::Mode;
use crate::pg::text::quote_name;
use crate::pg::{Class, Code, Column, Oid, Problem, Relation, Type, role, sql};

/// Something for each column of a source that a space reads.
#[derive(Clone, PartialEq)]
pub struct Columns<T> {
    pub item: T,
    pub tag: T,
    pub scope: Option<T>,
    pub user: Option<T>,
}

impl<T> Columns<T> {
    /// Each with what the view `_source` calls it, in the order of that view.
    pub fn iter(&self) -> impl Iterator<Item = (&'static str, &T)> + Clone {
        let all = [Some(&self.item), Some(&self.tag), self.scope.as_ref(), self.user.as_ref()];
        ["item", "tag", "scope", "user_key"].into_iter().zip(all).filter_map(|(role, it)| Some((role, it?)))
    }

    pub fn map<U>(&self, mut change: impl FnMut(&T) -> U) -> Columns<U> {
        Columns {
            item: change(&self.item),
            tag: change(&self.tag),
            scope: self.scope.as_ref().map(&mut change),
            user: self.user.as_ref().map(change),
        }
    }

    /// Takes what `find` gives for each name of `iter`.
    pub fn by_role(mut find: impl FnMut(&str) -> Option<T>) -> Option<Self> {
        Some(Self { item: find("item")?, tag: find("tag")?, scope: find("scope"), user: find("user_key") })
    }
}

pub struct Binding {
    pub source: Class,
    pub columns: Columns<String>,
    /// As the source declares them. The tag column may hold arrays.
    pub types: Columns<Type>,
}

pub fn column(relation: &Class, name: &str) -> Column {
    relation.column(name).unwrap_or_else(|| {
        let names = relation.columns().map(|column| quote_name(&relation.column_name(column.number))).join(", ");
        let message = format!("column \"{name}\" of \"{}\" does not exist", relation.name());
        Problem::new(Code::ERRCODE_UNDEFINED_COLUMN, message).hint(format!("Its columns are: {names}.")).raise()
    })
}

/// Locks a relation that a space is to read, for the `purpose` that an error would name.
pub(super) fn readable_relation(oid: Oid, purpose: &str) -> Class {
    role::require_schema_of(&Class::get(oid));
    let relation = *Relation::open(oid, Mode::Read);
    if !b"rpvmf".contains(&relation.kind()) || relation.persistence() == b't' {
        Problem::unsupported(format!("\"{}\" cannot be {purpose}", relation.name()))
            .hint("Name a table or a view that is not temporary.")
            .raise();
    }
    relation
}

impl Binding {
    /// The current user must be able to read the columns.
    pub fn new(source: Oid, columns: Columns<String>) -> Self {
        let source = readable_relation(source, "a source");
        let types = columns.map(|name| Type::of(&column(&source, name)));
        let word = |role: &'static str| role.trim_end_matches("_key");
        if let Some(((first, name), (second, _))) = columns.iter().tuple_combinations().find(|(a, b)| a.1 == b.1) {
            Problem::invalid(format!("{}_column and {}_column are both \"{name}\"", word(first), word(second)))
                .hint("Name the column of the item, such as a photo's id, and another for each of the rest.")
                .raise();
        }
        let this = Self { source, columns, types };
        for ((role, column), (_, &declared)) in this.columns.iter().zip(this.types.iter()) {
            let value = if role == "tag" { this.tag() } else { declared };
            // A JSON document can be compared, but as one tag it is surely a mistake.
            if !value.is_usable() || value.element().is_some() || value.for_keys().name() == "jsonb" {
                let message = format!("column \"{column}\" of \"{}\" has type {}", source.name(), declared.name());
                Problem::new(Code::ERRCODE_DATATYPE_MISMATCH, message)
                    .detail(format!(
                        "Each {} must be one value, of a type with default btree and hash operator classes.",
                        word(role)
                    ))
                    .hint(format!("Create a view that returns one {} a row.", word(role)))
                    .raise();
            }
        }
        this
    }

    /// The type of one tag.
    pub fn tag(&self) -> Type {
        self.types.tag.element().unwrap_or(self.types.tag)
    }

    /// Makes the view that binds a space to its source. It follows renames, and stops a drop.
    pub fn create_view(&self, id: SpaceId) {
        let outputs = self.columns.iter().map(|(role, name)| format!("{} AS {role}", quote_name(name))).join(", ");
        let select = format!("SELECT {outputs} FROM {}", self.source.quoted());
        // A missing privilege or a policy shows now, before any work is done.
        role::run_as(role::current(), || sql::query(&format!("{select} WHERE false"), &[], |_| ()));
        ddl::run(&format!("CREATE VIEW tagsim.{id}_source AS {select}"));
    }
}
