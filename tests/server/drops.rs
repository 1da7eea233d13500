//! Whatever is dropped, and by whom, nothing of ours is left over and the rest can be written.

use crate::harness::{Session, Spec, annotate, site};

/// What belongs to some space: relations in our schema that are not the extension's, and triggers.
fn leftovers(db: &Session) -> Vec<String> {
    db.catalog()
        .into_iter()
        .filter(|name| name.contains("tagsim.s") || name.starts_with("tagsim_s"))
        .filter(|name| name != "tagsim.spaces")
        .collect()
}

#[test]
fn a_cascade_takes_the_whole_space_from_under_a_busy_worker() {
    let drops = [
        "DROP TABLE annotations CASCADE",
        "DROP TABLE photos CASCADE",
        "ALTER TABLE annotations DROP tag CASCADE",
        "DROP VIEW shown CASCADE",
        "DROP VIEW cosines CASCADE",
        "DROP SCHEMA public CASCADE",
        "DROP OWNED BY app CASCADE",
        "DROP EXTENSION tagsim CASCADE",
    ];
    let cluster = site().cluster;
    cluster.connect("postgres").run("CREATE ROLE app; CREATE ROLE site ROLE app");
    for (number, command) in drops.into_iter().enumerate() {
        println!("{command}");
        let db = cluster.create_database(&format!("case{number}"));
        db.run("GRANT CREATE ON SCHEMA public TO site; SET ROLE site");
        db.create_annotations();
        db.run(
            "CREATE TABLE photos AS SELECT generate_series(0, 9999) AS id;
             CREATE VIEW shown AS SELECT item, tag FROM annotations JOIN photos ON id = item; SET ROLE app",
        );
        let space = Spec { source: "shown", ..Spec::WORKER }.create(&db);
        db.run("RESET ROLE");
        assert_ne!(leftovers(&db), [""; 0]);

        space.stall();
        db.run(&annotate(0..100));
        space.stalled_worker();
        let dropping = db.another().start(command);
        db.wait_until_blocked(&dropping);
        space.resume();
        dropping.finish();

        assert_eq!(leftovers(&db), [""; 0]);
        assert!(db.holds("to_regclass('cosines') IS NULL"));
        for table in db.rows("SELECT tablename FROM pg_tables WHERE schemaname = 'public'") {
            db.run(&format!("INSERT INTO {table} VALUES (1); TRUNCATE {table}"));
        }
    }
}

#[test]
fn without_cascade_nothing_that_a_space_needs_is_dropped() {
    let db = site();
    let space = Spec::WORKER.create(&db);
    for command in
        ["DROP TABLE annotations", "ALTER TABLE annotations DROP tag", "DROP VIEW cosines", "DROP EXTENSION tagsim"]
    {
        assert_eq!(db.error(command).code().code(), "2BP01", "{command}");
    }
    space.follow(&annotate(100..110));
}

#[test]
fn the_extension_can_be_dropped_and_created_again_under_open_connections() {
    let db = site();
    let writer = db.another();
    for first in [100, 110] {
        Spec::WORKER.create(&db).on(&writer).follow(&annotate(first..first + 5));
        db.run("SELECT tagsim.drop_space(space) FROM tagsim.spaces; DROP EXTENSION tagsim");
        assert!(db.holds("to_regnamespace('tagsim') IS NULL AND NOT EXISTS (TABLE pg_event_trigger)"));
        writer.run(&annotate(first + 5..first + 10));
        db.run("CREATE EXTENSION tagsim");
    }
}

#[test]
fn a_space_that_is_being_taken_apart_by_name_is_not_mended_until_a_rebuild() {
    let db = site();
    let (space, other) = (Spec::WORKER.create(&db), Spec { name: "other", ..Spec::WORKER }.create(&db));
    db.run(&format!("DROP VIEW {}", space.storage("watch1")));
    // The worker passes over the first space to reach the other.
    other.follow(&annotate(100..105));
    assert!(db.holds(&format!("to_regclass('{}') IS NULL", space.storage("watch1"))));
    assert_eq!(space.status("state"), "needs_rebuild");
    space.rebuild();
    space.follow(&annotate(105..110));
}

#[test]
fn a_role_without_grants_changes_and_drops_its_own_tables() {
    let db = site();
    let space = Spec::WORKER.create(&db);
    db.run("REVOKE USAGE ON SCHEMA tagsim FROM PUBLIC; CREATE ROLE other; CREATE SCHEMA AUTHORIZATION other");
    db.run("CREATE ROLE writer; GRANT INSERT ON annotations TO writer");
    let other = db.another();
    other.run(
        "SET SESSION AUTHORIZATION other;
         CREATE TABLE other.own (n integer); CREATE VIEW other.v AS SELECT 1; CREATE TEMP TABLE scratch (n integer);
         ALTER TABLE other.own ALTER n TYPE text; DROP TABLE other.own, scratch; DROP SCHEMA other CASCADE;
         SET SESSION AUTHORIZATION writer",
    );
    other.run(&annotate(100..110));
    space.assert_catches_up();
}

#[test]
fn a_tables_owner_can_drop_it_from_under_another_roles_space() {
    let db = site();
    db.run("CREATE ROLE app; ALTER TABLE annotations OWNER TO app");
    Spec::WORKER.create(&db);
    db.run("SET ROLE app; DROP TABLE annotations CASCADE; RESET ROLE");
    assert_eq!(leftovers(&db), [""; 0]);
}
