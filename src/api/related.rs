//! `related_tags` and `suggest_tags`: the tags that are used on the same items.

use tagsim_core::Association;

use super::reader::{limit, open_reader, tag_id, tag_ids, tag_rows};
use crate::pg::{Call, Cell, sql_functions};
use crate::readers::related;
use crate::space::choice;

sql_functions!(related_tags, suggest_tags);

fn related_tags(call: &Call) -> Cell<'_> {
    let (n, measure): (_, Association) = (limit(call), choice("measure", &call.required_string("measure")));
    let reader = open_reader(call);
    let tag = tag_id(&reader, call.argument("tag"));
    let best = |n| tag.map(|tag| related::related_tags(&reader, tag, measure, n)).unwrap_or_default();
    tag_rows(call, &reader, n, best, |(score, shared)| [Cell::of(score), Cell::of(i64::from(shared))])
}

fn suggest_tags(call: &Call) -> Cell<'_> {
    let (n, reader) = (limit(call), open_reader(call));
    let given = tag_ids(&reader, call.argument("tags"));
    tag_rows(call, &reader, n, |n| related::suggest_tags(&reader, &given, n), |score| [Cell::of(score)])
}
