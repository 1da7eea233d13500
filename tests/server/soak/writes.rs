//! The application's changes to the sources.

use fastrand::Rng;
use postgres::{Client, Error, SimpleQueryMessage};

use super::site::{ITEMS, LARGE_ITEMS, LARGE_TAGS, LARGE_TAGS_PER_ITEM, TAGS};
use super::tally::Tally;

/// One transaction that replaces the writer's tags of some items, or moves them, so that the table keeps its size.
pub fn write(client: &mut Client, writer: u32, rng: &mut Rng, tally: &Tally) -> Result<(), Error> {
    let table = rng.choice(["annotations", "annotations", "notes"]).unwrap();
    let (first, items) = (rng.i32(0..ITEMS - 50), if rng.u32(..50) == 0 { 50 } else { 1 });
    let (last, mut tag) =
        (first + items - 1, || format!("'t' || floor({TAGS} * ({} + random() / 2) ^ 2)", rng.f64() / 2.0));
    let mine = format!("WHERE writer = {writer} AND item BETWEEN {first} AND {last}");
    let replace = format!(
        "DELETE FROM {table} {mine};
         INSERT INTO {table}
         SELECT item, {}, {writer} FROM generate_series({first}, {last}) item, generate_series(1, 2)",
        tag()
    );
    let retag = format!("UPDATE {table} SET tag = {} {mine}", tag());
    let (change, commits) = match rng.u32(..10) {
        0 => (format!("BEGIN; {replace}; ROLLBACK"), false),
        1 => (format!("UPDATE {table} SET item = {} + item - {first} {mine}", rng.i32(0..ITEMS - 50)), true),
        2 | 3 => (retag, true),
        _ => (replace, true),
    };
    send(client, &change, commits, tally)
}

/// Gives one item of the large space new tags.
pub fn write_large(client: &mut Client, rng: &mut Rng, tally: &Tally) -> Result<(), Error> {
    let item = rng.i32(0..LARGE_ITEMS);
    let change = format!(
        "DELETE FROM annotations WHERE item = {item};
         INSERT INTO annotations
         SELECT {item}, 't' || floor({LARGE_TAGS} * random() ^ 2) FROM generate_series(1, {LARGE_TAGS_PER_ITEM})"
    );
    send(client, &change, true, tally)
}

fn send(client: &mut Client, change: &str, commits: bool, tally: &Tally) -> Result<(), Error> {
    let answer = client.simple_query(change)?;
    let rows =
        answer.iter().map(|message| if let SimpleQueryMessage::CommandComplete(rows) = message { *rows } else { 0 });
    tally.add(if commits { "commits" } else { "rollbacks" }, 1);
    tally.add("rows written", if commits { rows.sum() } else { 0 });
    Ok(())
}
