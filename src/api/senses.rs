//! `senses`: the distinct contexts of one tag.

use super::reader::{in_form, limit, open_reader, tag_id};
use crate::pg::{Call, Cell, Scratch, Type, Value, sql_functions};
use crate::readers::senses;

sql_functions!(senses);

fn senses(call: &Call) -> Cell<'_> {
    let (n, reader, mut rows) = (limit(call), open_reader(call), call.rows());
    let Some(tag) = tag_id(&reader, call.argument("tag")) else { return rows.finish() };
    let (form, memory) = (Type::plain(rows.column_type(0)), Scratch::new());
    let named = |(items, tags): (u32, Vec<Value>)| {
        let tags = in_form(&reader, form, &tags);
        tags[0].is_some().then(|| (items, Vec::from_iter(tags.into_iter().flatten())))
    };
    // If a sense has no name, the next best takes its place.
    let best: Option<Vec<_>> = senses::senses(&reader, tag, n).into_iter().map(named).collect();
    let best = best
        .unwrap_or_else(|| senses::senses(&reader, tag, usize::MAX).into_iter().filter_map(named).take(n).collect());
    for (items, tags) in best {
        rows.push(&[form.cell(&tags[0]), Cell::of(i64::from(items)), form.array(&memory, tags.iter().map(Some))]);
    }
    rows.finish()
}
