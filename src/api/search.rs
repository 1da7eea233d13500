//! `search` and `resolve_tag`: the items and the tags that a visitor may have meant.

use serde::Deserialize;
use tagsim_core::Typed;

use super::reader::{KeyedRows, later_choice, limit, open_reader, tag_id, tags, typed_words};
use crate::compute::Compute;
use crate::pg::{Call, Cell, Scratch, Type, Value, sql_functions, text, types};
use crate::readers::search::{self, Given, Request};
use crate::readers::{Reader, VisibleItems, typed};

sql_functions!(search, resolve_tag);

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Needs {
    Any,
    All,
}

fn search(call: &Call) -> Cell<'_> {
    let (n, needs, reader) = (limit(call), later_choice(call, "match", Needs::Any), open_reader(call));
    // Before ALTER EXTENSION UPDATE there are no such arguments.
    let (skip, excluded) =
        if call.has("skip") { (call.at_least_zero("skip"), words(call, "exclude", &reader)) } else { (0, Vec::new()) };
    let mut items = VisibleItems::open(&reader);
    let rows = KeyedRows::new(call, items.item_type());
    let sense = tag_id(&reader, call.argument("sense")).filter(reader.in_vocabulary());
    if sense.is_none() && !call.argument("sense").is_null() {
        return rows.finish();
    }
    let request =
        Request { words: words(call, "tags", &reader), excluded, needs_all_words: needs == Needs::All, sense };
    rows.scored(search::search(&reader, &mut items, &request, n.saturating_add(skip)).into_iter().skip(skip))
}

fn words(call: &Call, name: &str, reader: &Reader) -> Vec<Given> {
    let ((form, values), text_type) = (typed_words(call, name), Type::plain(types::TEXT));
    let (tags, has_spellings) =
        (tags(reader, form, &values), call.required("variants") && reader.spelling_type().is_text());
    let given = |(value, tag): (Value, Option<Value>)| {
        let text = if form.oid == types::TEXT {
            Some(value)
        } else {
            reader.texts(tag.iter().filter(|_| has_spellings)).pop().flatten()
        };
        Given { tag, text: text.filter(|_| has_spellings).map(|text| text::decode(text_type.borrow(&text).bytes)) }
    };
    values.into_iter().zip(tags).map(given).collect()
}

fn resolve_tag(call: &Call) -> Cell<'_> {
    let (n, reader, mut rows) = (limit(call), open_reader(call), call.rows());
    let typed = Vec::from_iter(call.argument("typed").string().map(|text| Typed::new(&text)));
    let mut tags = typed::resolve(&reader, &typed, &Compute::new()).pop().unwrap_or_default();
    // The grant on the cosine table shows the vocabulary. A rarer tag may be private to its few items.
    let mut in_vocabulary = reader.in_vocabulary();
    if !tags.iter().all(|it| in_vocabulary(&it.candidate.tag)) && !VisibleItems::are_all(&reader) {
        tags.retain(|it| in_vocabulary(&it.candidate.tag));
    }
    tags.sort_by_key(|it| it.candidate.found);
    let memory = Scratch::new();
    for it in tags.iter().take(n) {
        rows.push(&[memory.text(&it.text), Cell::of(i64::from(it.items)), memory.text(it.candidate.found.name())]);
    }
    rows.finish()
}
