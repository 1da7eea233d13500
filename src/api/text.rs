//! Functions on a tag's text alone.

use crate::pg::{Call, Cell, Problem, sql_functions, text};

sql_functions!(clean_tag);

fn clean_tag(call: &Call) -> Cell<'_> {
    let max_length: i32 = call.required("max_length");
    if max_length < 1 {
        Problem::invalid(format!("max_length is {max_length}, which is out of range"))
            .hint("Set max_length to 1 or more.")
            .raise();
    }
    let (tag, latin_only) = (call.argument("tag").bytes().map(text::decode), call.required("latin_only"));
    let clean = tag.and_then(|tag| tagsim_core::clean_tag(&tag, max_length as usize, latin_only, text::can_store));
    clean.map_or(Cell::NULL, |clean| call.memory().text(&clean))
}
