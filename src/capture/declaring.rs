//! `tagsim.watch`, and the advice that leads a user to it or to an index.

use itertools::Itertools;

use super::{Inspection, Origin};
use crate::pg::lineage::{Tie, Ties};
use crate::pg::text::{quote_literal, quote_name};
use crate::pg::{Cell, Class, Code, Column, Oid, OrRaise, Problem, Type, role, sql};
use crate::space::{Space, column, column_type};

/// Tells why a column cannot name the item that a write affects.
struct Judge {
    ties: Ties,
    item_type: Type,
}

impl Judge {
    fn new(space: &Space) -> Self {
        let item_type = column_type(&space.id.get("queue"), 0).or_raise();
        Self { ties: Ties::of(space.id.get("source").oid()), item_type }
    }

    fn objection(&self, table: &Class, column: &Column) -> Option<Problem> {
        let (name, found) = (table.column_name(column.number), Type::of(column));
        if !found.shares_keys_with(&self.item_type) {
            let (found, wanted) = (found.name(), self.item_type.name());
            let message = format!("column \"{name}\" has type {found}, but the space's items have type {wanted}");
            Some(
                Problem::new(Code::ERRCODE_DATATYPE_MISMATCH, message)
                    .hint("Name the column that holds the item's key."),
            )
        } else if column.is_virtual {
            let problem = Problem::unsupported("a trigger cannot read a virtual generated column");
            Some(problem.hint("Make the item's column STORED."))
        } else if self.ties.tie(table.oid(), column.number) == Tie::ToOther {
            let problem = Problem::invalid(format!("column \"{name}\" of {} does not hold the item", table.quoted()))
                .detail("The source uses it for something else, so a write can affect items other than the one it names.")
                .hint("Name the column that the source joins to the item. Without one, a write has to schedule a rebuild.");
            Some(problem)
        } else {
            None
        }
    }

    /// The column that the source joins to the item.
    fn joined_column(&self, table: &Class) -> Option<String> {
        let fits = |column: &Column| {
            self.ties.tie(table.oid(), column.number) == Tie::ToItem && self.objection(table, column).is_none()
        };
        table.columns().find(fits).map(|column| table.column_name(column.number))
    }
}

impl Inspection {
    /// Records that a write to this base table affects only the item in this column.
    pub fn declare(&mut self, space: &Space, table: &Class, column_name: &str) {
        if let Origin::Shards(_) = self.origin {
            Problem::unsupported(format!("space {} is sharded, and has no base tables here", space.name()))
                .hint("Call tagsim.watch() on each shard, for its feed.")
                .raise();
        }
        self.require_trackable();
        let column = column(table, column_name);
        let bases = self.needed.iter().map(|needed| Class::get(needed.watch.table).quoted()).join(", ");
        let Some(needed) = self.needed.iter_mut().find(|needed| needed.watch.table == table.oid()) else {
            Problem::invalid(format!("the source of {} does not read {}", space.name(), table.quoted()))
                .hint(format!("Its base tables are: {bases}."))
                .raise()
        };
        if let Some(objection) = Judge::new(space).objection(table, &column) {
            objection.raise();
        }
        (needed.watch.item, needed.watch.declared, needed.is_stored) = (Some(column.number), true, false);
        self.mend(space);
    }

    /// Names each table on which a write schedules a rebuild, and the `watch` that could avoid it.
    pub fn tell_unwatched(&self, space: &Space) {
        for table in self.unwatched().into_iter().map(Class::get) {
            let notice = Problem::notice(format!("a write to {} will schedule a rebuild", table.quoted()));
            match Judge::new(space).joined_column(&table) {
                None => notice.tell(),
                Some(column) => {
                    let arguments = [space.name(), table.quoted(), column].map(|it| quote_literal(&it)).join(", ");
                    notice.hint(format!("If such a write affects only one item, run tagsim.watch({arguments}).")).tell()
                }
            }
        }
    }

    /// The watched tables that have no index to find an item's rows by, each with its item column.
    pub fn without_item_index(&self) -> Vec<String> {
        let watched = self.needed.iter().filter_map(|needed| Some((needed.watch.table, needed.watch.item?)));
        let lacks_index = |&(table, column): &(Oid, i16)| {
            let query = "SELECT FROM pg_index WHERE indrelid = $1 AND indkey[0] = $2";
            role::with_settings(&[], || sql::catalog(query, &[Cell::of(table), Cell::of(column)], |_| ())).is_empty()
        };
        let name = |(table, column)| {
            let table = Class::get(table);
            format!("{} ({})", table.quoted(), quote_name(&table.column_name(column)))
        };
        watched.filter(lacks_index).map(name).collect()
    }
}
