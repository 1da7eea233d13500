//! DDL on the live sources and spaces. A fault may end a migration anywhere, so each copes with what any other left.

use fastrand::Rng;
use postgres::{Client, Error};

use super::site::{ITEMS, Site, TAGS};
use crate::harness::Spec;

const DROP_PASSING: &str = "SELECT tagsim.drop_space(space) FROM to_regclass('passing') space WHERE space IS NOT NULL";

pub fn migrate(client: &mut Client, site: &Site, rng: &mut Rng) -> Result<(), Error> {
    let _schema = site.schema.write().unwrap_or_else(|poisoned| poisoned.into_inner());
    let (what, statements) = match rng.u32(..15) {
        0 | 1 => ("partitions attached or detached", vec![move_partition(client, rng)?]),
        kind => plan(kind, site, rng),
    };
    statements.iter().try_for_each(|statement| client.batch_execute(statement))?;
    site.tally.add(&format!("migrations: {what}"), 1);
    Ok(())
}

/// What a migration is called, and its transactions.
fn plan(kind: u32, site: &Site, rng: &mut Rng) -> (&'static str, Vec<String>) {
    let (space, table) = (rng.choice(&site.spaces).unwrap(), rng.choice(["annotations", "notes"]).unwrap());
    let (name, tag) = (space.spec.name, rng.i32(2..TAGS / 10));
    let index = |how| {
        vec![format!("DROP INDEX {how} IF EXISTS by_tag"), format!("CREATE INDEX {how} by_tag ON annotations (tag)")]
    };
    let function = |name, body| {
        vec![format!(
            "CREATE OR REPLACE FUNCTION {name}(tag text) RETURNS text IMMUTABLE LANGUAGE sql AS $$SELECT {body}$$"
        )]
    };
    match kind {
        2 => {
            let change = rng.choice(["ADD IF NOT EXISTS remark text DEFAULT 'none'", "DROP IF EXISTS remark"]).unwrap();
            ("columns added or dropped", vec![format!("ALTER TABLE annotations {change}")])
        }
        3 => ("indexes created", index("")),
        4 => ("indexes created concurrently", index("CONCURRENTLY")),
        5 => ("sources reindexed", vec![format!("REINDEX TABLE {table}")]),
        6 => ("queues reindexed", vec![format!("REINDEX TABLE {}", space.storage("queue"))]),
        7 => {
            let rows = format!("SELECT item, norm(tag) AS tag FROM notes WHERE item % {} <> 0", rng.u32(5..50));
            ("views replaced", vec![format!("CREATE OR REPLACE VIEW shown AS {rows}")])
        }
        8 if rng.bool() => ("functions replaced", function("norm", format!("public.fold(nullif(tag, 't{tag}'))"))),
        8 => ("inner functions replaced", function("fold", format!("replace(tag, 't{tag}', 't0')"))),
        9 => {
            let switch = |how| format!("ALTER TABLE {table} {how} TRIGGER USER");
            ("triggers disabled and enabled", vec![switch("DISABLE"), "SELECT pg_sleep(0.1)".into(), switch("ENABLE")])
        }
        10 => {
            let change = rng.choice(["GRANT SELECT ON $ TO guest", "REVOKE SELECT ON $ FROM guest"]).unwrap();
            ("grants changed", [table, name].map(|relation| change.replace('$', relation)).into())
        }
        11 => {
            let options = format!(r#"{{"top_k": {}, "build": {}}}"#, rng.u32(8..13), rng.bool());
            ("spaces altered", vec![format!("SELECT tagsim.alter_space('{name}', '{options}')")])
        }
        12 => {
            let create = Spec { name: "passing", build: rng.bool(), ..space.spec }.sql();
            let stay = "SELECT pg_sleep(0.2)".into();
            ("spaces created and dropped", vec![DROP_PASSING.into(), create, stay, DROP_PASSING.into()])
        }
        13 => {
            let change = rng.choice(["item TYPE bigint", "item TYPE integer", "tag TYPE varchar(30)", "tag TYPE text"]);
            ("types changed", vec![format!("ALTER TABLE annotations ALTER {}", change.unwrap())])
        }
        _ => ("sources swapped for a copy", swap()),
    }
}

/// No writer touches this partition, so none fails for the lack of it.
fn move_partition(client: &mut Client, rng: &mut Rng) -> Result<String, Error> {
    let attachment =
        client.query_opt("SELECT inhdetachpending FROM pg_inherits WHERE inhrelid = 'archive'::regclass", &[])?;
    Ok(match attachment.map(|row| row.get(0)) {
        None => format!("ALTER TABLE notes ATTACH PARTITION archive FOR VALUES FROM ({ITEMS}) TO (MAXVALUE)"),
        Some(true) => "ALTER TABLE notes DETACH PARTITION archive FINALIZE".into(),
        Some(false) => {
            format!("ALTER TABLE notes DETACH PARTITION archive {}", rng.choice(["", "CONCURRENTLY"]).unwrap())
        }
    })
}

/// As online migrations do it. The old table stays until the next swap, so the spaces have to leave it by themselves.
fn swap() -> Vec<String> {
    let steps = [
        DROP_PASSING,
        "SELECT tagsim.refresh('cosines')",
        "SELECT tagsim.refresh('by_hand')",
        "SELECT tagsim.refresh('scoped')",
        "DROP TABLE IF EXISTS annotations_old",
        "BEGIN;
         LOCK annotations;
         CREATE TABLE annotations_new (LIKE annotations INCLUDING DEFAULTS);
         INSERT INTO annotations_new TABLE annotations;
         CREATE INDEX ON annotations_new (item);
         ALTER TABLE annotations RENAME TO annotations_old;
         ALTER TABLE annotations_new RENAME TO annotations;
         COMMIT",
    ];
    steps.map(String::from).into()
}
