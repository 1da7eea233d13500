//! What a write to one base table means for a space.
//!
//! A watch is stored as a view on that table which is never read. Its columns are those that the space depends on, so
//! PostgreSQL itself keeps them right through renames and restores.

use std::collections::BTreeSet;

use crate::pg::lineage::{self, Output};
use crate::pg::text::quote_name;
use crate::pg::{Class, Oid};
use crate::space::{SpaceId, ddl};
use crate::storage::layout;

/// The most base tables that a tracked source can have.
pub const MOST_WATCHES: usize = 64;

#[derive(Clone, PartialEq)]
pub struct Watch {
    pub table: Oid,
    pub with_descendants: bool,
    /// The column that names the only item which a write affects. Without one, a write schedules a rebuild.
    pub item: Option<i16>,
    /// The columns that name that item's scope and user, if this table has them.
    pub scope: Option<i16>,
    pub user: Option<i16>,
    /// Whether the space's owner named the item's column, with `watch`.
    pub declared: bool,
    /// The columns whose change matters. 0 stands for all.
    pub columns: BTreeSet<i16>,
}

impl Watch {
    /// A space's stored watches, each with its number.
    pub fn all(id: SpaceId) -> Vec<(usize, Self)> {
        let number = |view: &Class| view.name().rsplit_once("_watch")?.1.parse().ok();
        id.parts("watch").iter().filter_map(|view| number(view).zip(Self::read(view))).collect()
    }

    pub fn read(view: &Class) -> Option<Self> {
        let view = lineage::outline(view.oid())?;
        let [(table, with_descendants)] = view.sources[..] else { return None };
        let mut watch = Self {
            table,
            with_descendants,
            item: None,
            scope: None,
            user: None,
            declared: false,
            columns: BTreeSet::new(),
        };
        for (name, output) in view.outputs {
            match (name.as_str(), output) {
                ("item" | "declared_item", Output::Column(column)) => {
                    (watch.item, watch.declared) = (Some(column), name != "item");
                }
                ("scope", Output::Column(column)) => watch.scope = Some(column),
                ("user_key", Output::Column(column)) => watch.user = Some(column),
                (_, Output::Column(column)) => drop(watch.columns.insert(column)),
                ("all_columns", _) => drop(watch.columns.insert(0)),
                _ => {}
            }
        }
        Some(watch)
    }

    pub fn store(&self, id: SpaceId, number: usize) {
        let table = Class::get(self.table);
        let name = |column| quote_name(&table.column_name(column));
        let item =
            self.item.map(|item| format!("{} AS {}item", name(item), if self.declared { "declared_" } else { "" }));
        let columns = self.columns.iter().map(|&column| match column {
            0 => "true AS all_columns".into(),
            _ => format!("{} AS column{column}", name(column)),
        });
        let further = [(self.scope, "scope"), (self.user, "user_key")];
        let further = further.into_iter().filter_map(|(column, role)| Some(format!("{} AS {role}", name(column?))));
        let outputs = item.into_iter().chain(further).chain(columns).collect::<Vec<_>>().join(", ");
        let only = if self.with_descendants { "" } else { "ONLY" };
        let view = format!("watch{number}");
        ddl::run(&format!("CREATE VIEW tagsim.{id}_{view} AS SELECT {outputs} FROM {only} {};", table.quoted()));
        layout::read_as_invoker(&id.get(&view));
    }

    pub fn remove(id: SpaceId, number: usize) {
        ddl::run(&format!("DROP VIEW IF EXISTS tagsim.{id}_watch{number}"));
    }
}
