//! Other people's commands around a space: they are not failed, held up or given more rights.

use crate::harness::{Session, Spec, annotate, empty_site, photo, site};

/// Runs a command that must not have to wait for long.
fn without_waiting(db: &Session, sql: &str) {
    db.run(&format!("SET lock_timeout = '20s'; {sql}; RESET lock_timeout"));
}

#[test]
fn an_index_expression_on_storage_is_never_run() {
    let db = site();
    let space = Spec::WORKER.create(&db);
    let queue = space.storage("queue");
    db.run(&format!(
        "CREATE FUNCTION trap() RETURNS integer IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN 1; END';
         CREATE INDEX ON {queue} ((item + trap()));
         CREATE OR REPLACE FUNCTION trap() RETURNS integer IMMUTABLE LANGUAGE plpgsql
           AS $$ BEGIN RAISE 'the trap ran'; END $$"
    ));
    db.reconnect();
    db.run(&photo(200, "t1 t2"));
    db.assert_refused("SELECT tagsim.rebuild('cosines')", &["XX001"], "queue");
    assert!(!db.cluster.log().contains("the trap ran"));
}

#[test]
fn a_retyped_queue_is_mended() {
    let db = site();
    db.run("CREATE TABLE named AS SELECT item::text, tag FROM annotations");
    let space = Spec { source: "named", ..Spec::MANUAL }.create(&db);
    db.run(&format!(
        "INSERT INTO named VALUES ('7', 'new');
         ALTER TABLE {} ALTER item TYPE integer USING item::integer",
        space.storage("queue")
    ));
    space.assert_catches_up();
    space.follow("INSERT INTO named VALUES ('seven', 'new'), ('seven', 't1')");
}

#[test]
fn ending_maintenance_does_not_deadlock_with_an_open_writer() {
    let (db, space) = (site(), Spec::MANUAL);
    space.create(&db);
    let (writer, owner) = (db.another(), db.another());
    writer.run("BEGIN; LOCK annotations IN ROW EXCLUSIVE MODE");
    let altering = owner.start(r#"SELECT tagsim.alter_space('cosines', '{"maintenance": "none"}')"#);
    db.wait_until_blocked(&altering);
    writer.run(&format!("{}; COMMIT", photo(200, "t1 t2")));
    altering.finish();
    assert_eq!(db.count("pg_trigger WHERE tgrelid = 'annotations'::regclass"), 0);
}

#[test]
fn the_worker_gives_way_in_the_middle_of_a_slow_query() {
    for command in
        ["ALTER TABLE annotations ADD note text", "REINDEX TABLE annotations", "ALTER VIEW slow RENAME TO slower"]
    {
        let db = site();
        db.run(
            "CREATE INDEX ON annotations (item);
             CREATE FUNCTION dawdle(item integer) RETURNS boolean IMMUTABLE LANGUAGE plpgsql
               AS 'BEGIN IF item = 200 THEN PERFORM pg_sleep(600); END IF; RETURN true; END';
             CREATE VIEW slow AS SELECT item, tag FROM annotations WHERE dawdle(item)",
        );
        let space = Spec { source: "slow", ..Spec::WORKER }.create(&db);
        db.run(&photo(200, "t1 t2"));
        db.wait_for("EXISTS (SELECT FROM pg_stat_activity WHERE wait_event = 'PgSleep')");
        without_waiting(&db, command);
        assert_eq!(space.status("last_error"), "NULL");
    }
}

#[test]
fn a_refresh_that_mends_the_triggers_blocks_no_writer_while_it_builds() {
    let db = site();
    let space = Spec::MANUAL.create(&db);
    db.run(&format!("ALTER TABLE annotations DISABLE TRIGGER ALL; {}", annotate(100..110)));
    space.stall();
    let refreshing = db.another().start("SELECT tagsim.refresh('cosines')");
    db.wait_until_blocked(&refreshing);
    without_waiting(&db, &photo(200, "t1 t2"));
    space.resume();
    refreshing.finish();
    assert_eq!(space.status("state"), "pending");
    space.assert_catches_up();
}

fn partitioned_site() -> Session {
    let db = empty_site(&[]);
    db.run(
        "DROP TABLE annotations; CREATE TABLE annotations (item integer, tag text) PARTITION BY RANGE (item);
         CREATE TABLE low PARTITION OF annotations FOR VALUES FROM (0) TO (50);
         CREATE TABLE high PARTITION OF annotations FOR VALUES FROM (50) TO (100)",
    );
    db.run(&annotate(0..100));
    db
}

#[test]
fn altering_one_partition_does_not_wait_for_another() {
    let db = partitioned_site();
    let (space, truncater) = (Spec::MANUAL.create(&db), db.another());
    truncater.run("BEGIN; TRUNCATE high");
    db.run("SET statement_timeout = '20s'; ALTER TABLE low ALTER tag SET DEFAULT 'none'");
    truncater.run("COMMIT");
    space.assert_catches_up();
}

#[test]
fn a_partition_that_is_attached_during_create_space_is_captured() {
    let db = partitioned_site();
    let attacher = db.another();
    attacher.run(
        "CREATE TABLE late (LIKE annotations); BEGIN;
         ALTER TABLE annotations ATTACH PARTITION late FOR VALUES FROM (100) TO (200)",
    );
    let creating = db.another().start(&Spec::MANUAL.sql());
    db.wait_until_blocked(&creating);
    attacher.run("COMMIT");
    creating.finish();
    let space = Spec::MANUAL.created(&db);
    db.run(&annotate(100..120));
    assert_eq!(space.status("state"), "pending");
    space.assert_catches_up();
}

#[test]
fn renaming_a_label_inside_an_array_schedules_a_rebuild() {
    let db = empty_site(&[]);
    db.run(
        "CREATE TYPE mood AS ENUM ('calm', 'wild', 'dark'); CREATE TABLE posts (item integer, moods mood[]);
         INSERT INTO posts VALUES (1, '{calm,wild}'), (2, '{dark,wild}');
         CREATE VIEW moods AS SELECT item, array_to_string(moods[1:1], '') AS tag FROM posts UNION ALL SELECT item, 'all' FROM posts",
    );
    Spec { source: "moods", ..Spec::MANUAL }.create(&db).follow("ALTER TYPE mood RENAME VALUE 'calm' TO 'still'");
}

#[test]
fn drop_owned_takes_the_triggers_off_another_roles_table() {
    let db = site();
    db.run(
        "CREATE ROLE app; CREATE ROLE analyst IN ROLE app; ALTER TABLE annotations OWNER TO app;
         GRANT CREATE ON SCHEMA public TO analyst",
    );
    let catalog = db.catalog();
    db.run(&format!("SET ROLE analyst; {}; RESET ROLE; DROP OWNED BY analyst", Spec::MANUAL.sql()));
    assert_eq!(db.catalog(), catalog);
}

#[test]
fn a_space_can_be_created_while_deferred_checks_are_pending() {
    let db = site();
    db.run(
        "CREATE TABLE photos AS SELECT generate_series(0, 300) AS id; ALTER TABLE photos ADD PRIMARY KEY (id);
         ALTER TABLE annotations ADD FOREIGN KEY (item) REFERENCES photos DEFERRABLE INITIALLY DEFERRED",
    );
    db.run(&format!("BEGIN; {}; {}; COMMIT", photo(200, "t1 t2"), Spec::MANUAL.sql()));
    Spec::MANUAL.created(&db).follow(&photo(201, "t1 t3"));
}

#[test]
fn a_failure_is_recorded_whatever_the_encoding() {
    let first = site();
    first.run("CREATE DATABASE western ENCODING 'LATIN1' LOCALE 'C' TEMPLATE template0");
    let db = first.cluster.connect("western");
    db.run("CREATE EXTENSION tagsim");
    db.create_annotations();
    db.run("CREATE VIEW numbers AS SELECT item, tag::integer FROM annotations");
    let space = Spec { source: "numbers", ..Spec::WORKER }.create(&db);
    db.run(&photo(1, "é"));
    space.wait_for_state("failing");
    assert!(space.status("last_error").contains("invalid input syntax"));
}

#[test]
fn long_arrays_count_against_the_memory_limit_as_they_are_read() {
    let db = empty_site(&[]);
    db.run(
        "CREATE VIEW endless AS SELECT item, array(SELECT md5(item || '.' || n) FROM generate_series(1, 2000) n) AS tag
           FROM generate_series(1, 100) item WHERE 1 / (100 - item) >= 0;
         SET tagsim.max_memory = '2MB'",
    );
    db.assert_refused(&Spec { source: "endless", ..Spec::UNTRACKED }.sql(), &["53200"], "2048 kB");
}

#[test]
fn a_virtual_generated_column_is_followed() {
    let db = site();
    if db.value::<i32>("SHOW server_version_num") < 180_000 {
        return;
    }
    db.run("ALTER TABLE annotations ADD short text GENERATED ALWAYS AS (left(tag, 2)) VIRTUAL");
    let space = Spec { tag: "short", ..Spec::MANUAL }.create(&db);
    space.follow("UPDATE annotations SET tag = 'x' || tag WHERE item < 30");
    space.follow("ALTER TABLE annotations ALTER short SET EXPRESSION AS (left(tag, 3))");
}
