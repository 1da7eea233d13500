//! The application's writes do not wait while a space is made, changed, rebuilt, watched or dropped.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;

use crate::harness::{Session, Space, Spec, annotate, empty_site, photo, site, wait_until};

const CLOSE_GATE: &str = "SELECT pg_advisory_lock(7)";
const OPEN_GATE: &str = "SELECT pg_advisory_unlock(7)";
const AT_GATE: &str = "EXISTS (SELECT FROM pg_locks WHERE locktype = 'advisory' AND NOT granted)";

/// A site with a view `gated`, whose reader waits at item 50 while the gate is closed.
fn gated_site() -> Session {
    let db = site();
    db.run(
        "CREATE FUNCTION pass(item integer) RETURNS boolean IMMUTABLE LANGUAGE plpgsql
           AS 'BEGIN IF item = 50 THEN PERFORM pg_advisory_xact_lock_shared(7); END IF; RETURN true; END';
         CREATE VIEW gated AS SELECT item, tag FROM annotations WHERE pass(item)",
    );
    db
}

const GATED: Spec = Spec { source: "gated", ..Spec::MANUAL };

/// Writes in every way. The other side moves only afterwards, so a wait for it would run into the timeout.
#[track_caller]
fn write(db: &Session, item: i32) {
    db.run(&format!(
        "SET lock_timeout = '10s'; {}; UPDATE annotations SET tag = 'changed' WHERE item = {item} % 40;
         DELETE FROM annotations WHERE item = 60 + {item} % 40; RESET lock_timeout",
        photo(item, "t1 t2 during")
    ));
}

fn write_during_build(db: &Session, statement: &str, item: i32) {
    db.run(CLOSE_GATE);
    let building = db.another().start(statement);
    db.wait_for(AT_GATE);
    write(db, item);
    db.run(OPEN_GATE);
    building.finish();
}

#[test]
fn create_space_lets_writers_through_and_loses_none_of_their_writes() {
    for spec in [GATED, Spec { maintenance: "worker", ..GATED }] {
        let db = gated_site();
        write_during_build(&db, &spec.sql(), 200);
        let space = spec.created(&db);
        let built = space.status("last_rebuild");
        space.assert_verified();
        assert_eq!(db.rows("SELECT item FROM tagsim.similar_items('cosines', 200, 1)").len(), 1);
        space.assert_catches_up();
        assert_eq!(space.status("last_rebuild"), built, "a comparison is enough");
    }
}

#[test]
fn a_write_that_slips_past_the_first_build_shows_as_pending() {
    let db = gated_site();
    write_during_build(&db, &GATED.sql(), 200);
    assert_eq!(GATED.created(&db).status("state, pending > 0, lag > '0'"), "pending|t|t");
}

#[test]
fn whatever_else_makes_triggers_does_so_after_its_build() {
    let db = gated_site();
    let mut space = Spec { maintenance: "none", ..GATED }.create(&db);
    write_during_build(&db, r#"SELECT tagsim.alter_space('cosines', '{"maintenance": "manual"}')"#, 200);
    space.spec = GATED;
    space.assert_catches_up();

    db.run("ALTER TABLE annotations DISABLE TRIGGER ALL");
    write_during_build(&db, "SELECT tagsim.rebuild('cosines')", 201);
    space.assert_catches_up();

    write_during_build(&db, r#"SELECT tagsim.alter_space('cosines', '{"maintenance": "none", "top_k": 3}')"#, 202);
    space.spec = Spec { maintenance: "none", top_k: Some(3), ..GATED };
    space.assert_catches_up();
}

#[test]
fn waiting_behind_a_long_transaction_holds_up_no_writer() {
    let db = site();
    db.run("CREATE TABLE photos AS SELECT generate_series(0, 999) AS id");
    db.run("CREATE VIEW shown AS SELECT item, tag FROM annotations JOIN photos ON id = item");
    let (spec, long) = (Spec { source: "shown", ..Spec::MANUAL }, db.another());
    let (writes, reads) = ("UPDATE photos SET id = id WHERE id = 0", "SELECT count(*) FROM annotations");
    let steps = [
        (writes, spec.sql()),
        (writes, "SELECT tagsim.watch('cosines', 'photos', 'id')".into()),
        (reads, r#"SELECT tagsim.alter_space('cosines', '{"maintenance": "none"}')"#.into()),
        (writes, r#"SELECT tagsim.alter_space('cosines', '{"maintenance": "manual"}')"#.into()),
        ("SELECT count(*) FROM cosines", "SELECT tagsim.drop_space('cosines')".into()),
        (writes, spec.sql()),
        (reads, "DROP VIEW cosines CASCADE".into()),
    ];
    for (item, (held, statement)) in (200..).zip(steps) {
        println!("{statement}");
        long.run(&format!("BEGIN; {held}"));
        let waiting = db.another().start(&statement);
        db.wait_until_blocked(&waiting);
        if !statement.starts_with("DROP") {
            write(&db, item);
        }
        db.run(&format!("SET lock_timeout = '10s'; INSERT INTO photos VALUES ({item} + 1000); RESET lock_timeout"));
        long.run("COMMIT");
        waiting.finish();
        if db.holds("(SELECT maintenance = 'manual' FROM tagsim.spaces)") {
            spec.created(&db).assert_catches_up();
        }
    }
}

#[test]
fn lock_timeout_bounds_that_wait() {
    let db = site();
    let long = db.another();
    long.run(&format!("BEGIN; {}", photo(200, "t1")));
    assert_eq!(db.error(&format!("SET lock_timeout = '200ms'; {}", Spec::MANUAL.sql())).code().code(), "55P03");
}

/// A space whose worker is in the middle of a rebuild, and stays there until the gate opens.
fn rebuilding(db: &Session) -> Space {
    let space = Spec { maintenance: "worker", ..GATED }.create(db);
    db.run(CLOSE_GATE);
    db.run("CREATE OR REPLACE VIEW gated AS SELECT item, tag FROM annotations WHERE pass(item) AND true");
    space
}

#[test]
fn the_worker_gives_way_to_whoever_writers_would_queue_behind() {
    let db = gated_site();
    let (space, other) = (rebuilding(&db), db.another());
    let commands = [
        format!("REINDEX TABLE {}", space.storage("queue")),
        format!("BEGIN; LOCK {} IN SHARE MODE; COMMIT", space.storage("queue")),
        "BEGIN; CREATE INDEX ON annotations (tag); SELECT tagsim.alter_space('cosines', '{}'); COMMIT".into(),
        "BEGIN; LOCK annotations IN SHARE MODE; SELECT tagsim.watch('cosines', 'annotations', 'item'); COMMIT".into(),
        format!(
            "BEGIN; DELETE FROM annotations WHERE item = 1; UPDATE {} SET state = state; COMMIT",
            space.storage("state")
        ),
    ];
    for command in commands {
        db.wait_for(AT_GATE);
        other.run(&format!("SET lock_timeout = '10s'; {command}"));
        assert_eq!(space.status("last_error"), "NULL", "{command}");
    }
    db.run(OPEN_GATE);
    space.assert_catches_up();
}

#[test]
fn the_status_says_when_the_worker_keeps_giving_way() {
    let db = gated_site();
    let (space, other) = (rebuilding(&db), db.another());
    wait_until("the status has an error", || {
        other.run("BEGIN; LOCK annotations; COMMIT");
        space.status("last_error").contains("keeps giving way")
    });
    db.run(OPEN_GATE);
    space.assert_catches_up();
    assert_eq!(space.status("last_error"), "NULL");
}

#[test]
fn the_worker_finishes_its_rebuild_for_a_waiter_who_holds_up_no_one() {
    let db = gated_site();
    let space = rebuilding(&db);
    db.wait_for(AT_GATE);
    let started = "SELECT xact_start FROM pg_stat_activity WHERE backend_type = 'tagsim worker'";
    let before = db.text(started);
    for statement in ["SELECT tagsim.refresh('cosines')", "CREATE INDEX CONCURRENTLY ON annotations (tag)"] {
        let other = db.another();
        other.run("SET lock_timeout = '500ms'");
        assert_eq!(other.error(statement).code().code(), "55P03", "{statement}");
        assert_eq!(db.text(started), before, "{statement}");
    }
    db.run(OPEN_GATE);
    space.assert_catches_up();
}

#[test]
fn status_waits_for_no_lock_and_keeps_none() {
    let db = empty_site(&[]);
    db.run(
        "DROP TABLE annotations; CREATE TABLE annotations (item integer, tag text) PARTITION BY HASH (item);
         CREATE TABLE even PARTITION OF annotations FOR VALUES WITH (MODULUS 2, REMAINDER 0);
         CREATE TABLE odd PARTITION OF annotations FOR VALUES WITH (MODULUS 2, REMAINDER 1);
         CREATE VIEW shown AS TABLE annotations",
    );
    db.run(&annotate(0..100));
    let space = Spec { source: "shown", ..Spec::MANUAL }.create(&db);
    let sizes =
        "SELECT sum(pg_total_relation_size(oid)) FROM pg_class WHERE relname ~ '^s[0-9a-f]{8}_' AND relkind = 'r'";
    assert_eq!(space.status("total_bytes"), db.text(sizes));

    let (locker, monitor) = (db.another(), db.another());
    monitor.run("SET lock_timeout = '10s'; BEGIN; TABLE tagsim.spaces");
    let held = format!("SELECT relation::regclass FROM pg_locks WHERE pid = {} AND relation >= 16384", monitor.pid());
    assert_eq!(db.rows(&held), ["tagsim.spaces"]);
    let steps = [
        ("LOCK shown, cosines".to_owned(), "current"),
        (format!("REINDEX TABLE {}", space.storage("counts")), "current"),
        (r#"SELECT tagsim.alter_space('cosines', '{"top_k": 2}')"#.to_owned(), "current"),
        (format!("LOCK {}", space.storage("queue")), "locked"),
    ];
    locker.run("BEGIN");
    for (command, state) in steps {
        locker.run(&command);
        assert_eq!(space.on(&monitor).status("state, top_k, source, total_bytes > 0"), format!("{state}|5|shown|t"));
    }
}

#[test]
fn a_transaction_that_we_wait_for_may_go_on_to_any_command() {
    let db = site();
    let long = db.another();
    for (first, statement) in [
        (photo(200, "t1"), Spec::MANUAL.sql()),
        ("TABLE annotations".into(), "SELECT tagsim.drop_space('cosines')".into()),
    ] {
        long.run(&format!("BEGIN; {first}"));
        let waiting = db.another().start(&statement);
        db.wait_until_blocked(&waiting);
        long.run("ANALYZE annotations; CREATE INDEX ON annotations (tag); COMMIT");
        waiting.finish();
    }
}

#[test]
fn create_space_gets_past_transactions_that_keep_overlapping() {
    let db = site();
    let creating = AtomicBool::new(true);
    thread::scope(|scope| {
        for item in 200..204 {
            let (writer, creating) = (db.another(), &creating);
            writer.run(&format!("BEGIN; {}", photo(item, "t1")));
            scope.spawn(move || {
                writer.run(&format!("SELECT pg_sleep({item} % 4 * 0.2); COMMIT"));
                while creating.load(SeqCst) {
                    writer.run(&format!("{}; SELECT pg_sleep(0.8)", photo(item, "t2")));
                }
            });
        }
        let created = db.attempt(&Spec::MANUAL.sql());
        creating.store(false, SeqCst);
        created.unwrap();
    });
    Spec::MANUAL.created(&db).assert_catches_up();
}

#[test]
fn the_worker_gives_way_through_a_chain_of_waiters() {
    let db = gated_site();
    let space = rebuilding(&db);
    db.wait_for(AT_GATE);
    let indexing = db.another().start("CREATE INDEX CONCURRENTLY ON annotations (tag)");
    db.wait_until_blocked(&indexing);
    db.another().run("SET lock_timeout = '10s'; BEGIN; LOCK annotations IN SHARE ROW EXCLUSIVE MODE; COMMIT");
    indexing.finish();
    db.run(OPEN_GATE);
    space.assert_catches_up();
}

#[test]
fn a_new_source_with_row_security_lets_writers_through_too() {
    let db = gated_site();
    let space = Spec::MANUAL.create(&db);
    db.run(
        "CREATE TABLE guarded (item integer); ALTER TABLE guarded ENABLE ROW LEVEL SECURITY;
         CREATE VIEW shown AS SELECT * FROM gated WHERE item NOT IN (TABLE guarded)",
    );
    write_during_build(&db, r#"SELECT tagsim.alter_space('cosines', '{"source": "shown"}')"#, 200);
    space.assert_catches_up();
}
