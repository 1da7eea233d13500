//! Where the tags' names are, for a space whose tag column holds ids.
//!
//! A view binds the two columns, so that they are followed through renames and dumps. Nothing reads that view, and no
//! count depends on a name.

use super::binding::readable_relation;
use super::{SpaceId, column, ddl};
use crate::pg::lineage::{self, Output};
use crate::pg::text::quote_name;
use crate::pg::{Class, Code, Oid, Problem, Type, sql};

#[derive(Clone)]
pub struct Naming {
    pub table: Class,
    pub key: String,
    pub name: String,
}

impl Naming {
    /// The part of a space that stores it.
    pub const VIEW: &str = "naming";

    /// Checks the arguments `names`, `names_key` and `names_column`, which must all be there or all be null.
    pub fn new(table: Option<Oid>, key: Option<String>, name: Option<String>, tag_type: Type) -> Option<Self> {
        let this = match (table, key, name) {
            (None, None, None) => return None,
            (Some(table), Some(key), Some(name)) => Self { table: readable_relation(table, "names"), key, name },
            _ => Problem::invalid("names, names_key and names_column must be given together")
                .hint("Name the table of the tags, its column of ids, and its column of names.")
                .raise(),
        };
        this.require_types(tag_type);
        // A missing privilege shows now.
        sql::query(&format!("{} WHERE false", this.select()), &[], |_| ());
        Some(this)
    }

    fn mismatch(&self, column: &str, found: Type, rest: &str) -> Problem {
        let message = format!("column \"{column}\" of \"{}\" has type {}, {rest}", self.table.name(), found.name());
        Problem::new(Code::ERRCODE_DATATYPE_MISMATCH, message)
    }

    pub fn require_text(&self) {
        let [_, name_type] = self.types();
        if !name_type.is_text() {
            self.mismatch(&self.name, name_type, "which is not text")
                .hint(
                    "As names_column, give a column of text, or use a view that makes one. Set names to null for none.",
                )
                .raise();
        }
    }

    pub fn require_types(&self, tag_type: Type) {
        let [key_type, _] = self.types();
        if !(key_type.shares_keys_with(&tag_type) && key_type.is_scalar()) {
            self.mismatch(&self.key, key_type, &format!("but the tags have type {}", tag_type.name()))
                .hint("As names_key, give the column that the source's tag column refers to.")
                .raise();
        }
        self.require_text();
    }

    pub fn of(id: SpaceId) -> Option<Self> {
        let view = lineage::outline(id.find(Self::VIEW)?.oid())?;
        let table = Class::find(view.sources.first()?.0)?;
        let [(_, Output::Column(key)), (_, Output::Column(name))] = view.outputs[..] else { return None };
        Some(Self { table, key: table.column_name(key), name: table.column_name(name) })
    }

    /// Those of the key and of the name.
    pub fn types(&self) -> [Type; 2] {
        [&self.key, &self.name].map(|name| Type::of(&column(&self.table, name)))
    }

    fn select(&self) -> String {
        let (key, name) = (quote_name(&self.key), quote_name(&self.name));
        format!("SELECT {key} AS tag, {name} AS name FROM {}", self.table.quoted())
    }

    pub fn create_view(&self, id: SpaceId) {
        ddl::run(&format!("CREATE VIEW tagsim.{id}_{} AS {}", Self::VIEW, self.select()));
    }

    pub fn drop_view(id: SpaceId) {
        ddl::run(&format!("DROP VIEW IF EXISTS tagsim.{id}_{}", Self::VIEW));
    }
}
