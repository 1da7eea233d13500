//! Spaces come through pg_dump and pg_upgrade with their backlog, their owner and their grants.

use crate::harness::{Cluster, Session, Space, Spec, annotate, photo};

const PRELOADED: &str = "shared_preload_libraries = tagsim";

/// A manual space with a backlog on a partitioned table, and a worker's on a view with a watch.
///
/// A restore changes the numbers of the columns, because one before them was dropped.
fn lived_in(db: &Session) -> [Space; 2] {
    db.run(
        "CREATE EXTENSION tagsim; CREATE ROLE app; CREATE ROLE guest; GRANT CREATE ON SCHEMA public TO app;
         SET ROLE app;
         CREATE TABLE annotations (gone integer, item integer, tag text) PARTITION BY RANGE (item);
         CREATE TABLE low PARTITION OF annotations FOR VALUES FROM (0) TO (50);
         CREATE TABLE high PARTITION OF annotations DEFAULT;
         CREATE TABLE photos (gone integer, id integer PRIMARY KEY, private boolean DEFAULT false);
         ALTER TABLE annotations DROP gone; ALTER TABLE photos DROP gone;
         INSERT INTO photos SELECT generate_series(0, 200);
         CREATE VIEW shown AS SELECT item, tag FROM annotations JOIN photos ON id = item WHERE NOT private",
    );
    db.run(&annotate(0..60));
    let spaces = [Spec::MANUAL, Spec { name: "shown_cosines", source: "shown", ..Spec::WORKER }].map(|s| s.create(db));
    db.run("SELECT tagsim.watch('shown_cosines', 'photos', 'id'); GRANT SELECT ON cosines TO guest; RESET ROLE");
    db.run(&format!("{}; DELETE FROM annotations WHERE item < 5", annotate(60..70)));
    spaces
}

/// Demands that the spaces carry on in a copy of their database, with no step by hand.
fn assert_carry_on(spaces: &[Space; 2], copy: &Session) {
    let [manual, automatic] = spaces.each_ref().map(|space| space.on(copy));
    assert_eq!(manual.status("state"), "pending");
    assert_eq!(manual.refresh("auto", "items"), "15");
    automatic.assert_catches_up();

    copy.run("SET ROLE app");
    copy.run(&format!("{}; UPDATE photos SET private = true WHERE id = 20", annotate(70..75)));
    assert_eq!(automatic.status("unwatched"), "{}");
    let another = Spec { name: "another", min_count: 3, ..Spec::MANUAL }.create(copy);
    copy.run("DELETE FROM low WHERE item = 30");
    [&manual, &automatic, &another].into_iter().for_each(Space::assert_catches_up);
    copy.run("SET ROLE guest");
    assert_eq!(copy.count("tagsim.similar_tags('cosines', 't1', 3)"), 3);
    assert_eq!(copy.error(&format!("TABLE {}", manual.storage("items"))).code().code(), "42501");
}

/// Runs these programs against a new database `copy`, and connects to it.
fn restored(db: &Session, steps: &[&str]) -> Session {
    db.run("CREATE DATABASE copy");
    steps.iter().for_each(|step| db.cluster.tool(step));
    db.cluster.connect("copy")
}

fn check_restore(steps: &[&str]) {
    let db = Cluster::start(&[]).connect("postgres");
    let spaces = lived_in(&db);
    let copy = restored(&db, steps);
    assert_eq!(copy.catalog(), db.catalog());
    assert_carry_on(&spaces, &copy);
}

#[test]
fn a_plain_dump_restores_in_one_transaction() {
    check_restore(&["pg_dump -f dump", "psql -X -1 -v ON_ERROR_STOP=1 -f dump copy"]);
}

#[test]
fn a_parallel_dump_restores_in_parallel() {
    check_restore(&["pg_dump -Fd -j4 -f dump", "pg_restore -e -j4 -d copy dump"]);
}

#[test]
fn a_dump_restores_over_its_own_objects() {
    let restore = "pg_restore -e --clean --if-exists -d copy dump";
    check_restore(&["pg_dump -Fc -f dump", "pg_restore -e -d copy dump", restore]);
}

#[test]
fn after_a_dump_without_our_data_writes_succeed_and_the_worker_or_rebuild_builds() {
    for option in ["--schema-only", "--exclude-table-data=tagsim.*"] {
        let db = Cluster::start(&[]).connect("postgres");
        let spaces = lived_in(&db);
        let copy = restored(&db, &[&format!("pg_dump -Fc {option} -f dump"), "pg_restore -e -d copy dump"]);
        copy.run("SET ROLE app; INSERT INTO photos SELECT generate_series(0, 200) ON CONFLICT DO NOTHING");
        copy.run(&annotate(100..130));
        let [manual, automatic] = spaces.map(|space| space.on(&copy));
        automatic.wait_until_drained();
        automatic.assert_exact();
        assert_eq!(manual.status("state"), "needs_rebuild", "{option}");
        manual.rebuild();
        manual.follow(&photo(140, "t1 t2 t3"));
    }
}

#[test]
fn a_table_that_is_restored_without_its_space_can_be_written() {
    let db = crate::harness::site();
    Spec::WORKER.create(&db);
    let copy = db.cluster.create_database("copy");
    db.cluster.tool("pg_dump -Fc -t annotations -f dump");
    db.cluster.tool("pg_restore -e -d copy dump");
    copy.run(&format!("TRUNCATE annotations; {}", annotate(0..30)));
    Spec::MANUAL.create(&copy).follow(&annotate(30..40));
}

fn check_upgrade(settings: &[&str]) {
    let db = Cluster::start_old(settings).connect("postgres");
    let spaces = lived_in(&db);
    assert_carry_on(&spaces, &db.cluster.upgrade(settings).connect("postgres"));
}

#[test]
fn pg_upgrade_keeps_spaces() {
    check_upgrade(&[]);
}

#[test]
fn pg_upgrade_keeps_spaces_when_preloaded() {
    check_upgrade(&[PRELOADED]);
}
