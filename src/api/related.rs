//! `related_tags` and `suggest_tags`: the tags that are used on the same items.

use tagsim_core::Association;

use super::reader::{KeyedRows, limit, open_reader, tag_id, tag_ids};
use crate::pg::{Call, Cell, sql_functions};
use crate::readers::related;
use crate::space::choice;

sql_functions!(related_tags, suggest_tags);

fn related_tags(call: &Call) -> Cell<'_> {
    let (n, measure): (_, Association) = (limit(call), choice("measure", &call.required_string("measure")));
    let reader = open_reader(call);
    let mut rows = KeyedRows::new(call, reader.tag_type());
    if let Some(tag) = tag_id(&reader, call.argument("tag")) {
        for (other, score, shared) in related::related_tags(&reader, tag, measure, n) {
            rows.push(reader.tag_type().borrow(&other), [Cell::of(score), Cell::of(i64::from(shared))]);
        }
    }
    rows.finish()
}

fn suggest_tags(call: &Call) -> Cell<'_> {
    let (n, reader) = (limit(call), open_reader(call));
    let best = related::suggest_tags(&reader, &tag_ids(&reader, call.argument("tags")), n);
    KeyedRows::new(call, reader.tag_type()).scored(best)
}
