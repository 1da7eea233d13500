//! The tables whose rows can change without a trigger of ours firing.

use crate::pg::{Cell, Class, Problem, catalog, role, sql};
use crate::space::{SpaceId, schema};

/// Extensions that keep a table's rows elsewhere: what they call it, their catalog, and the test for table `$1`.
const KEPT_ELSEWHERE: [(&str, [&str; 2], &str); 2] = [
    ("Citus table", ["pg_catalog", "pg_dist_partition"], "logicalrelid = $1"),
    (
        "TimescaleDB hypertable",
        ["_timescaledb_catalog", "hypertable"],
        "format('%I.%I', schema_name, table_name) = $1::regclass::text",
    ),
];

pub fn untrackable(cause: String) -> Problem {
    Problem::unsupported(format!("cannot track a source that reads {cause}"))
        .detail("Its rows could change without a trigger firing.")
        .hint("Use maintenance => 'none' and tagsim.rebuild(), or change the source.")
}

/// Tells why a table cannot be tracked.
pub fn refusals() -> impl Fn(&Class) -> Option<Problem> {
    let is_there = |[schema, name]: [&str; 2]| catalog::find_relation(catalog::find_schema(schema)?, name);
    let installed: Vec<_> = KEPT_ELSEWHERE.iter().filter(|(_, list, _)| is_there(*list).is_some()).collect();
    let ours = schema();
    move |table| {
        let lists_it = |(_, [schema, name], test): &&&(&str, [&str; 2], &str)| {
            let query = format!("SELECT FROM {schema}.{name} WHERE {test}");
            role::run_as(role::SUPERUSER, || !sql::catalog(&query, &[Cell::of(table.oid())], |_| ()).is_empty())
        };
        let kind = match (table.kind(), table.persistence()) {
            _ if table.is_system() => "system catalog",
            // We write those straight to the heap.
            _ if table.schema() == ours && SpaceId::of_part(table).is_some() => "another space's storage",
            (b'p', _) | (b'r', b'p') => installed.iter().find(lists_it)?.0,
            // A crash empties it.
            (b'r', _) => "unlogged or temporary table",
            (b'm', _) => "materialized view",
            (b'f', _) => "foreign table",
            _ => "relation",
        };
        Some(untrackable(format!("{kind} {}", table.quoted())))
    }
}
