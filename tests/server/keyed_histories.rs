//! Seeded random histories with scopes and users: each step equals the answer in plain SQL, and none needs a rebuild.

use fastrand::Rng;

use crate::harness::{STRATEGIES, Session, Space, Spec, empty_site, seeded};

/// Few of each, so that they meet often. The padding makes one user's posts span several chunks of the item store.
fn value(rng: &mut Rng, column: &str) -> String {
    let skewed = |rng: &mut Rng, most: f64| (rng.f64().powi(2) * most) as u32;
    match column {
        "tenant" | "who" if rng.u32(..12) == 0 => "NULL".into(),
        "tenant" => format!("'{}'", skewed(rng, 5.0)),
        "who" => format!("'{}'", skewed(rng, 14.0)),
        "item" => format!("'{}'", rng.u32(..40)),
        _ => format!("'t{}'", skewed(rng, 40.0)),
    }
}

fn random_write(rng: &mut Rng, table: &str, columns: &[&str]) -> String {
    let condition = |rng: &mut Rng| {
        let tests = (0..rng.u32(1..=2)).map(|_| {
            let column = rng.choice(columns).unwrap();
            format!("{column} IS NOT DISTINCT FROM {}", value(rng, column))
        });
        tests.collect::<Vec<_>>().join(" AND ")
    };
    match rng.u32(..10) {
        0..=5 => {
            let mut row: Vec<_> = columns.iter().map(|column| value(rng, column)).collect();
            let rows = (0..rng.u32(1..=7)).map(|_| {
                *row.last_mut().unwrap() = value(rng, columns.last().unwrap());
                format!("({})", row.join(", "))
            });
            let rows = rows.collect::<Vec<_>>().join(", ");
            format!("INSERT INTO {table} ({}) VALUES {rows} ON CONFLICT DO NOTHING", columns.join(", "))
        }
        6 => format!("DELETE FROM {table} WHERE {}", condition(rng)),
        _ => {
            let column = rng.choice(columns).unwrap();
            format!("UPDATE {table} SET {column} = {} WHERE {}", value(rng, column), condition(rng))
        }
    }
}

fn random_spec(rng: &mut Rng, base: Spec) -> Spec {
    let spec = Spec {
        top_k: [Some(2), Some(6), None][rng.usize(..3)],
        min_count: rng.i32(1..=3),
        max_tags_per_item: 6,
        ..base
    };
    println!("{spec:?}");
    spec
}

/// `tables` are those to write to, each with its columns.
fn check_history(space: &Space, rng: &mut Rng, tables: &[(&str, &[&str])]) {
    space.assert_catches_up();
    let (sessions, built) = ([space.db.clone(), space.db.another()], space.status("last_rebuild"));
    for _ in 0..40 {
        let session = &sessions[usize::from(rng.u32(..5) == 0)];
        let writes = (0..rng.u32(1..=6)).map(|_| {
            let (table, columns) = rng.choice(tables).unwrap();
            random_write(rng, table, columns)
        });
        let writes = writes.collect::<Vec<_>>().join(";\n");
        println!("{writes}");
        session.run(&writes);
        if space.spec.maintenance == "worker" {
            space.wait_until_applied();
            space.assert_within_tolerance();
            continue;
        }
        space.assert_verified();
        if rng.u32(..8) == 0 {
            session.run("BEGIN; SELECT tagsim.refresh('cosines'); ROLLBACK");
        }
        space.on(session).refresh(rng.choice(STRATEGIES).unwrap(), "strategy");
        space.assert_exact();
    }
    assert_eq!(space.status("last_rebuild"), built);
}

const COLUMNS: &[&str] = &["tenant", "who", "item", "tag"];

fn filled_site(rng: &mut Rng, [tenant, who, item]: [&str; 3]) -> Session {
    let db = empty_site(&["tagsim.refresh_interval = 10"]);
    db.run(&format!(
        "DROP TABLE annotations; CREATE TABLE annotations (tenant {tenant}, who {who}, item {item}, tag text);
         INSERT INTO annotations SELECT (i % 2)::text::{tenant}, (i % 3 / 2)::text::{who}, i::text::{item}, 't' || t
         FROM generate_series(1, 1200) i, unnest(ARRAY[i % 3, 3 + i % 5]) t"
    ));
    (0..60).for_each(|_| db.run(&random_write(rng, "annotations", COLUMNS)));
    db
}

fn check_table(number: u64, types: [&str; 3], base: Spec) {
    let mut rng = seeded(number);
    let space = random_spec(&mut rng, base).create(&filled_site(&mut rng, types));
    check_history(&space, &mut rng, &[("annotations", COLUMNS)]);
}

const SCOPED: Spec = Spec { scope: Some("tenant"), ..Spec::MANUAL };
const BOTH: Spec = Spec { user: Some("who"), ..SCOPED };

#[test]
fn with_scopes() {
    check_table(40, ["integer", "integer", "integer"], SCOPED);
}

#[test]
fn with_users() {
    check_table(41, ["integer", "bigint", "integer"], Spec { scope: None, ..BOTH });
}

#[test]
fn with_both_under_ppmi() {
    check_table(49, ["integer"; 3], Spec { weighting: Some("ppmi"), ..BOTH });
}

#[test]
fn with_both_as_text() {
    check_table(42, ["varchar(9)", "text", "text"], BOTH);
}

#[test]
fn with_both_of_types_that_only_the_server_can_compare() {
    check_table(43, ["numeric", "numeric", "float8"], BOTH);
}

#[test]
fn under_the_worker_while_lists_wait() {
    let mut rng = seeded(44);
    let db = filled_site(&mut rng, ["integer"; 3]);
    let space = random_spec(&mut rng, Spec { maintenance: "worker", tolerance: 0.05, ..BOTH }).create(&db);
    space.wait_for_state("current");
    space.spend_all_budget();
    check_history(&space, &mut rng, &[("annotations", COLUMNS)]);
    space.spend_budget(0);
    space.assert_catches_up();
}

/// A write to the tags then names neither.
#[test]
fn with_the_scope_and_the_user_from_a_joined_table() {
    let joins = [(45, "JOIN", SCOPED), (46, "JOIN", BOTH), (47, "LEFT JOIN", Spec { scope: None, ..BOTH })];
    for (number, join, base) in joins {
        let mut rng = seeded(number);
        let db = empty_site(&[]);
        db.run(&format!(
            "CREATE TABLE photos (item integer, tenant integer, who integer);
             INSERT INTO photos SELECT i, i % 3, i % 7 FROM generate_series(0, 30) i;
             CREATE VIEW joined AS SELECT a.item, tag, tenant, who FROM annotations a {join} photos p ON p.item = a.item"
        ));
        let tables = [("annotations", &["item", "tag"][..]), ("photos", &["tenant", "who", "item"])];
        (0..60).for_each(|_| db.run(&random_write(&mut rng, tables[0].0, tables[0].1)));
        let space = random_spec(&mut rng, Spec { source: "joined", ..base }).create(&db);
        db.run("SELECT tagsim.watch('cosines', 'photos', 'item')");
        check_history(&space, &mut rng, &[tables[0], tables[0], tables[1]]);
    }
}
