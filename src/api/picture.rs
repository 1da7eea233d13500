//! `neighbourhood_dot`: a picture of the tags around one tag.

use super::reader::{limit, open_reader, tag_id};
use crate::pg::{Call, Cell, Problem, sql_functions};
use crate::readers::neighbourhood::Neighbourhood;

sql_functions!(neighbourhood_dot);

fn neighbourhood_dot(call: &Call) -> Cell<'_> {
    let (n, depth) = (limit(call), call.required::<i32>("depth"));
    if depth < 1 {
        Problem::invalid(format!("depth is {depth}, which is out of range")).hint("Set depth to 1 or more.").raise();
    }
    let reader = open_reader(call);
    let tag = tag_id(&reader, call.argument("tag")).filter(reader.in_vocabulary());
    let graph = tag.and_then(|tag| Neighbourhood::around(&reader, tag, n, depth as usize));
    graph.map_or(Cell::NULL, |graph| call.memory().text(&graph.to_dot()))
}
