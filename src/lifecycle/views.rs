//! Changes a view of ours in place, so that it keeps its identity and all that hangs on that.

use itertools::Itertools;

use crate::pg::text::quote_name;
use crate::pg::{Cell, Class, Type, role, sql};
use crate::space::ddl;
use crate::storage::layout::column_definitions;

/// One column of a query on the catalogs, whose parameter is the view.
pub(super) fn ask_about(view: &Class, query: &str, column: usize) -> String {
    let read = || sql::catalog(query, &[Cell::of(view.oid())], |row| row.cell(column).string());
    role::run_as(role::SUPERUSER, read).into_iter().flatten().collect()
}

/// Its `WITH` clause, if it has one.
pub(super) fn options(view: &Class) -> String {
    ask_about(view, "SELECT 'WITH (' || array_to_string(reloptions, ', ') || ')' FROM pg_class WHERE oid = $1", 0)
}

pub(super) fn replace_query(view: &Class, query: &str) {
    let names = view.columns().map(|column| quote_name(&view.column_name(column.number))).join(", ");
    ddl::run(&format!("CREATE OR REPLACE VIEW {} ({names}) {} AS {query}", view.quoted(), options(view)));
}

/// Makes a view read nothing, so that it keeps no column from changing its type.
pub(super) fn unbind(view: &Class) {
    let nulls = view.columns().map(|column| format!("NULL::{}", column_definitions(Type::of(&column))[0])).join(", ");
    replace_query(view, &format!("SELECT {nulls}"));
}
