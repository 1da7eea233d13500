//! `search`: the items that fit some tags best, in any spelling and in one sense.

use super::reader::{KeyedRows, limit, open_reader, tag_id, tag_ids};
use crate::pg::{Call, Cell, sql_functions};
use crate::readers::search::Spellings;
use crate::readers::{self, VisibleItems};

sql_functions!(search);

fn search(call: &Call) -> Cell<'_> {
    let (n, reader) = (limit(call), open_reader(call));
    let items = VisibleItems::open(&reader);
    let rows = KeyedRows::new(call, items.item_type());
    let mut in_vocabulary = reader.in_vocabulary();
    let mut tags = tag_ids(&reader, call.argument("tags"));
    tags.retain(&mut in_vocabulary);
    let sense = tag_id(&reader, call.argument("sense")).filter(in_vocabulary);
    let is_sense_unknown = sense.is_none() && !call.argument("sense").is_null();
    if tags.is_empty() || is_sense_unknown {
        return rows.finish();
    }
    let spellings = if call.required("variants") { Spellings::WithVariants } else { Spellings::AsGiven };
    rows.scored(readers::search::search(&reader, &items, tags, sense, spellings, n))
}
