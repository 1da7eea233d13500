//! `tagsim.watch`, and the advice that leads a user to it or to an index.

use itertools::Itertools;

use super::{Inspection, Origin, Watch};
use crate::pg::lineage::{Tie, Ties};
use crate::pg::text::{quote_literal, quote_name};
use crate::pg::{Cell, Class, Code, Column, OrRaise, Problem, Scratch, Type, role, sql};
use crate::source::KeyType;
use crate::space::{Space, column};

/// Tells why a column cannot name the item that a write affects.
struct Judge {
    ties: Ties,
    item_type: Type,
}

impl Judge {
    fn new(space: &Space) -> Self {
        let item_type = KeyType::of(&space.id.get("source")).or_raise().item;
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
        let lacking = |Watch { table, item, scope, user, .. }: &Watch| {
            let (table, item) = (Class::get(*table), (*item)?);
            let names = scope.iter().chain([&item]).map(|&column| quote_name(&table.column_name(column))).join(", ");
            let before = scope.iter().chain(user).copied().collect();
            (!has_index(&table, item, before)).then(|| format!("{} ({names})", table.quoted()))
        };
        self.needed.iter().filter_map(|needed| lacking(&needed.watch)).collect()
    }
}

/// Whether an index has this column first, or after only some of those that may come `before` it.
pub fn has_index(table: &Class, column: i16, before: Vec<i16>) -> bool {
    let (query, memory) = (include_str!("../../sql/queries/has_index.sql"), Scratch::new());
    let parameters = [Cell::of(table.oid()), Cell::of(column), memory.array(before)];
    !role::with_settings(&[], || sql::catalog(query, &parameters, |_| ())).is_empty()
}
