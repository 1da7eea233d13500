//! `tags` and `tag_hierarchy`: the whole vocabulary.

use super::reader::{KeyedRows, open_reader};
use crate::compute::Compute;
use crate::pg::{Call, Cell, Scratch, Type, sql_functions, types};
use crate::readers::vocabulary;

sql_functions!(tags, tag_hierarchy);

fn tags(call: &Call) -> Cell<'_> {
    let reader = open_reader(call);
    let tag_type = reader.spelling_type();
    let mut rows = KeyedRows::new(call, tag_type);
    for tag in vocabulary::most_used_first(&reader, &Compute::new()) {
        rows.push(tag_type.borrow(&tag.value), [Cell::of(i64::from(tag.items))]);
    }
    rows.finish()
}

fn tag_hierarchy(call: &Call) -> Cell<'_> {
    let (min_probability, reader) = (call.share("min_probability"), open_reader(call));
    let (tag_type, text, mut scratch) = (reader.spelling_type(), Type::plain(types::TEXT), Scratch::new());
    let mut rows = KeyedRows::new(call, tag_type);
    vocabulary::tag_hierarchy(&reader, min_probability, |tag, broader, probability| {
        let broader = scratch.run(|_| text.convert(&tag_type, tag_type.borrow(broader))).expect("any value has a text");
        rows.push(tag_type.borrow(tag), [text.cell(&broader), Cell::of(probability)]);
    });
    rows.finish()
}
