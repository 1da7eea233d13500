//! `spelling_variants` and `duplicate_tags`: the tags that are one word.

use tagsim_core::VariantRules;

use super::reader::{KeyedRows, limit, open_reader};
use crate::pg::{Call, Cell, Code, Problem, Scratch, Type, sql_functions, types};
use crate::readers::{Reader, variants};

sql_functions!(spelling_variants, duplicate_tags);

fn text_type(reader: &Reader) -> Type {
    let tag_type = reader.spelling_type();
    if !tag_type.is_text() {
        let message = format!("the tags of this space have type {}, which has no spelling", tag_type.name());
        Problem::new(Code::ERRCODE_DATATYPE_MISMATCH, message)
            .hint("Say where their names are, with the options names, names_key and names_column.")
            .raise();
    }
    tag_type
}

fn spelling_variants(call: &Call) -> Cell<'_> {
    let rules = VariantRules {
        min_weight: call.share("min_weight"),
        full_length: call.positive("full_length"),
        min_string_similarity: call.share("min_string_similarity"),
        plurals: call.required("plurals"),
        short_plural_similarity: call.share("short_plural_similarity"),
    };
    let reader = open_reader(call);
    let (tag_type, text) = (text_type(&reader), Type::plain(types::TEXT));
    let mut rows = KeyedRows::new(call, tag_type);
    variants::spelling_variants(&reader, &rules, |family| {
        let label = text.own(tag_type.borrow(&family[0].value));
        family.iter().for_each(|tag| rows.push(tag_type.borrow(&tag.value), [text.cell(&label)]));
    });
    rows.finish()
}

fn duplicate_tags(call: &Call) -> Cell<'_> {
    let (n, reader, memory) = (limit(call), open_reader(call), Scratch::new());
    let (tag_type, text) = (text_type(&reader), Type::plain(types::TEXT));
    let mut rows = KeyedRows::new(call, tag_type);
    variants::duplicate_tags(&reader, n, |[tag, into], found| {
        let into = text.own(tag_type.borrow(into));
        rows.push(tag_type.borrow(tag), [text.cell(&into), Cell::of(found.score), memory.text(found.reason.name())]);
    });
    rows.finish()
}
