//! `related_tags`, `facet_tags` and `suggest_tags`: the tags that are used on the same items.

use itertools::Itertools;
use serde::Deserialize;
use tagsim_core::{Association, Prefix};

use super::reader::{later_choice, limit, open_reader, tag_id, tag_ids, tag_rows, tags, typed_words};
use crate::pg::{Call, Cell, sql_functions};
use crate::readers::{VisibleItems, related, suggestions};
use crate::space::choice;

sql_functions!(related_tags, facet_tags, suggest_tags);

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Method {
    Counts,
    Neighbours,
}

fn score_and_shared((score, shared): (f32, u32)) -> [Cell<'static>; 2] {
    [Cell::of(score), Cell::of(i64::from(shared))]
}

fn related_tags(call: &Call) -> Cell<'_> {
    let (n, measure): (_, Association) = (limit(call), choice("measure", &call.required_string("measure")));
    let reader = open_reader(call);
    let tag = tag_id(&reader, call.argument("tag"));
    let best = |n| tag.map(|tag| related::related_tags(&reader, tag, measure, n)).unwrap_or_default();
    tag_rows(call, &reader, n, best, score_and_shared)
}

fn facet_tags(call: &Call) -> Cell<'_> {
    let (n, measure): (_, Association) = (limit(call), choice("measure", &call.required_string("measure")));
    let reader = open_reader(call);
    let mut items = VisibleItems::open(&reader);
    let [given, excluded] = ["tags", "exclude"].map(|name| {
        let (form, values) = typed_words(call, name);
        Vec::from_iter(tags(&reader, form, &values).iter().map(|tag| Some(items.id_of(tag.as_ref()?))).unique())
    });
    // No item has a tag that cannot exist.
    let given: Vec<_> = given.into_iter().collect::<Option<_>>().unwrap_or_default();
    let excluded: Vec<_> = excluded.into_iter().flatten().collect();
    let best = |n| related::facet_tags(&reader, &items, (&given, &excluded), measure, n);
    tag_rows(call, &reader, n, best, score_and_shared)
}

fn suggest_tags(call: &Call) -> Cell<'_> {
    let (n, method, reader) = (limit(call), later_choice(call, "method", Method::Counts), open_reader(call));
    let prefix = call.has("prefix").then(|| call.argument("prefix").string()).flatten().map(|text| Prefix::new(&text));
    let (given, voters) = (tag_ids(call, &reader), (method == Method::Neighbours).then(|| VisibleItems::open(&reader)));
    let best = |n| suggestions::suggest_tags(&reader, &given, voters.as_ref(), prefix.as_ref(), n);
    tag_rows(call, &reader, n, best, |score| [Cell::of(score)])
}
