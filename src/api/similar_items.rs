//! `similar_items`: the items whose tags are most like those of a given item.

use super::reader::{KeyedRows, limit, open_reader, stored_value};
use crate::pg::{Call, Cell, sql_functions};
use crate::readers::{VisibleItems, search};

sql_functions!(similar_items);

fn similar_items(call: &Call) -> Cell<'_> {
    let (n, reader) = (limit(call), open_reader(call));
    let items = VisibleItems::open(&reader);
    let rows = KeyedRows::new(call, items.item_type());
    let Some(item) = stored_value(items.item_type(), call.argument("item")) else { return rows.finish() };
    rows.scored(search::similar_items(&reader, &items, &item, n))
}
