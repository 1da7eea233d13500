//! `similar_tags`, `similarity` and `cooccurrence`: the tags that are used in the same contexts, and their counts.

use tagsim_core::Measure;

use super::reader::{limit, open_reader, tag, tag_id, tag_rows};
use crate::pg::{Call, Cell, Type, sql_functions, types};
use crate::readers::{related, similar};
use crate::space::choice;

sql_functions!(similar_tags, similarity, cooccurrence);

fn similar_tags(call: &Call) -> Cell<'_> {
    let (n, measure) = (limit(call), choice("measure", &call.required_string("measure")));
    let reader = open_reader(call);
    let tag = tag(&reader, call.argument("tag"));
    let best = |n| tag.as_ref().map(|tag| similar::similar_tags(&reader, tag, measure, n)).unwrap_or_default();
    tag_rows(call, &reader, n, best, |score| [Cell::of(score)])
}

fn similarity(call: &Call) -> Cell<'_> {
    let measure: Measure = choice("measure", &call.required_string("measure"));
    let reader = open_reader(call);
    let pair = tag_id(&reader, call.argument("a")).zip(tag_id(&reader, call.argument("b")));
    Cell::of(pair.and_then(|(a, b)| similar::similarity(&reader, a, b, measure)))
}

fn cooccurrence(call: &Call) -> Cell<'_> {
    let reader = open_reader(call);
    let (text, mut rows) = (Type::plain(types::TEXT), call.rows());
    related::cooccurrence(&reader, |tag, other, count| {
        rows.push(&[text.cell(tag), text.cell(other), Cell::of(i64::from(count))]);
    });
    rows.finish()
}
