//! `similar_items` and `similar_items_to`: the items whose tags are most like those of a given item.

use tagsim_core::readers::ItemWeighting;

use super::reader::{KeyedRows, later_choice, limit, open_reader, stored_value, tag_ids};
use crate::pg::{Call, Cell, sql_functions};
use crate::readers::{VisibleItems, similar_items};

sql_functions!(similar_items, similar_items_to);

fn weighting(call: &Call) -> ItemWeighting {
    later_choice(call, "weighting", ItemWeighting::None)
}

fn similar_items(call: &Call) -> Cell<'_> {
    let (n, weighting, reader) = (limit(call), weighting(call), open_reader(call));
    let items = VisibleItems::open(&reader);
    let rows = KeyedRows::new(call, items.item_type());
    let Some(item) = stored_value(items.item_type(), call.argument("item")) else { return rows.finish() };
    rows.scored(similar_items::to_item(&reader, &items, &item, weighting, n))
}

fn similar_items_to(call: &Call) -> Cell<'_> {
    let (n, weighting, reader) = (limit(call), weighting(call), open_reader(call));
    let (items, tags) = (VisibleItems::open(&reader), tag_ids(call, &reader));
    KeyedRows::new(call, items.item_type()).scored(similar_items::to_tags(&reader, &items, &tags, weighting, n))
}
