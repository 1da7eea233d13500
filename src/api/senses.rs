//! `senses`: the distinct contexts of one tag.

use super::reader::{in_form, limit, open_reader, tag_id};
use crate::pg::{Call, Cell, Scratch, Type, sql_functions};
use crate::readers::senses;

sql_functions!(senses);

fn senses(call: &Call) -> Cell<'_> {
    let (n, reader, mut rows) = (limit(call), open_reader(call), call.rows());
    let Some(tag) = tag_id(&reader, call.argument("tag")) else { return rows.finish() };
    let (form, memory) = (Type::plain(rows.column_type(0)), Scratch::new());
    for (items, tags) in senses::senses(&reader, tag, n) {
        let tags = in_form(&reader, form, &tags);
        if let Some(name) = &tags[0] {
            rows.push(&[
                form.cell(name),
                Cell::of(i64::from(items)),
                form.array(&memory, tags.iter().flatten().map(Some)),
            ]);
        }
    }
    rows.finish()
}
