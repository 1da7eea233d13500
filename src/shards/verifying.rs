//! The part of `verify` that looks at the shards themselves.

use super::{Links, Shard};
use crate::pg::text::quote_name;
use crate::pg::{Cell, OrRaise, Problem, role, sql};
use crate::space::{Columns, Space};

/// Of each kind and shard.
const MOST_PROBLEMS: usize = 1000;

/// Has each shard verify its feed, and looks for items on the wrong shard. Returns whether all could be reached.
pub fn verify_feeds(links: &mut Links, space: &Space, shards: &[Shard], report: &mut dyn FnMut(&str, String)) -> bool {
    let verify = |shard: &Shard| {
        let rows = format!("SELECT * FROM tagsim.verify({}) LIMIT {MOST_PROBLEMS}", shard.existing_feed());
        format!("SELECT coalesce(json_agg(ARRAY[problem, detail]), '[]') FROM ({rows}) problems")
    };
    let requests: Vec<_> = shards.iter().map(|shard| (&shard.address, verify(shard))).collect();
    let mut all_answered = true;
    for (shard, answer) in shards.iter().zip(links.ask_each(&requests)) {
        let problems = answer.and_then(|json| {
            shard.address.attempt(|| {
                let found = serde_json::from_str::<Vec<(String, String)>>(&json).map_err(Problem::damaged);
                [found.or_raise(), misplaced_items(space, shard)].concat()
            })
        });
        all_answered &= problems.is_ok();
        match problems {
            Ok(problems) => problems.iter().for_each(|(kind, what)| report(kind, format!("{}: {what}", shard.address))),
            Err(problem) => report("shard", problem.message),
        }
    }
    all_answered
}

/// PostgreSQL does not hold a foreign table's rows to its partition's bounds.
fn misplaced_items(space: &Space, shard: &Shard) -> Vec<(String, String)> {
    let Some((_, Columns { item, .. })) = space.source() else { return Vec::new() };
    let mut problems = Vec::new();
    role::run_as(space.owner, || {
        let query = "SELECT coalesce(pg_get_partition_constraintdef($1), 'true')";
        let bounds = sql::catalog(query, &[Cell::of(shard.partition)], |row| row.cell(0).string()).pop().flatten();
        let (item, bounds, table) = (quote_name(&item), bounds.unwrap_or_default(), &shard.address.partition);
        // The OFFSET has the shard group the rows, and keeps the planner from trusting the bounds.
        let items = format!("SELECT {item} FROM {table} GROUP BY 1 OFFSET 0");
        let query =
            format!("SELECT * FROM ({items}) items WHERE {item} IS NOT NULL AND NOT ({bounds}) LIMIT {MOST_PROBLEMS}");
        sql::query(&query, &[], |row| {
            let item = row.cell(0).string().unwrap_or_default();
            problems.push(("item".into(), format!("item {item} belongs in another partition")));
        });
    });
    problems
}
