//! `neighbourhood_dot`: a picture of the tags around one tag.

use super::reader::{limit, open_reader, tag_id};
use crate::pg::{Call, Cell, Problem, sql_functions};
use crate::readers::neighbourhood::Neighbourhood;

sql_functions!(neighbourhood_dot);

fn neighbourhood_dot(call: &Call) -> Cell<'static> {
    let (n, depth) = (limit(call, 2), call.required::<i32>(3, "depth"));
    if depth < 1 {
        Problem::invalid(format!("depth is {depth}, which is out of range")).hint("Set depth to 1 or more.").raise();
    }
    let reader = open_reader(call);
    match tag_id(&reader, call.argument(1)) {
        Some(tag) if reader.in_vocabulary()(&tag) => {
            Cell::text(&Neighbourhood::around(&reader, tag, n, depth as usize).to_dot())
        }
        _ => Cell::NULL,
    }
}
