//! A source's item and tag columns, after checking that they can serve.

use itertools::Itertools;

use super::{SpaceId, ddl};
use crate::pg::lock::Mode;
use crate::pg::text::quote_name;
use crate::pg::{Class, Code, Column, Oid, Problem, Relation, Type, role, sql};

pub struct Binding {
    pub source: Class,
    /// The names of the item and the tag column.
    pub columns: [String; 2],
    pub item: Type,
    pub tag: Type,
    /// That of the tag column, which may hold arrays.
    pub tags: Type,
}

pub fn column(relation: &Class, name: &str) -> Column {
    relation.column(name).unwrap_or_else(|| {
        let names = relation.columns().map(|column| quote_name(&relation.column_name(column.number))).join(", ");
        let message = format!("column \"{name}\" of \"{}\" does not exist", relation.name());
        Problem::new(Code::ERRCODE_UNDEFINED_COLUMN, message).hint(format!("Its columns are: {names}.")).raise()
    })
}

impl Binding {
    /// The current user must be able to read the columns.
    pub fn new(source: Oid, columns: [String; 2]) -> Self {
        role::require_schema_of(&Class::get(source));
        let source = *Relation::open(source, Mode::Read);
        if !b"rpvmf".contains(&source.kind()) || source.persistence() == b't' {
            Problem::unsupported(format!("\"{}\" cannot be a source", source.name()))
                .hint("Name a table or a view that is not temporary.")
                .raise();
        }
        let [item, tags] = columns.each_ref().map(|name| Type::of(&column(&source, name)));
        if columns[0] == columns[1] {
            Problem::invalid(format!("item_column and tag_column are both \"{}\"", columns[0]))
                .hint("Name the column of the item, such as a photo's id, and the column of its tags.")
                .raise();
        }
        let tag = tags.element().unwrap_or(tags);
        let checks = [(&columns[0], item, item, "one item a row"), (&columns[1], tags, tag, "one tag a row")];
        for (column, declared, value, remedy) in checks {
            // A JSON document can be compared, but as one tag it is surely a mistake.
            if !value.is_usable() || value.element().is_some() || value.for_keys().name() == "jsonb" {
                let message = format!("column \"{column}\" of \"{}\" has type {}", source.name(), declared.name());
                Problem::new(Code::ERRCODE_DATATYPE_MISMATCH, message)
                    .detail(
                        "An item or a tag must be one value, of a type with default btree and hash operator classes.",
                    )
                    .hint(format!("Create a view that returns {remedy}."))
                    .raise();
            }
        }
        Self { source, columns, item: item.for_keys(), tag, tags }
    }

    fn select(&self) -> String {
        let [item, tag] = self.columns.each_ref().map(|name| quote_name(name));
        format!("SELECT {item} AS item, {tag} AS tag FROM {}", self.source.quoted())
    }

    /// Makes the view that binds a space to its source. It follows renames, and stops a drop or a change of type.
    pub fn create_view(&self, id: SpaceId) {
        // A missing privilege or a policy shows now, before any work is done.
        role::run_as(role::current(), || sql::query(&format!("{} WHERE false", self.select()), &[], |_| ()));
        ddl::run(&format!("CREATE VIEW tagsim.{id}_source AS {}", self.select()));
    }
}
