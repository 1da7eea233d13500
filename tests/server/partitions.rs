//! Partitions and children that come and go while the worker keeps a space.

use crate::harness::{Session, Spec, annotate, empty_site, photo, site};

fn site_by_range() -> Session {
    let db = empty_site(&[]);
    db.run(
        "DROP TABLE annotations;
         CREATE TABLE annotations (item integer, tag text) PARTITION BY RANGE (item);
         CREATE TABLE first PARTITION OF annotations FOR VALUES FROM (0) TO (50);
         CREATE TABLE second PARTITION OF annotations FOR VALUES FROM (50) TO (100)",
    );
    db.run(&annotate(0..100));
    db
}

#[test]
fn a_new_partition_is_followed_at_once_and_costs_no_rebuild() {
    let space = Spec::WORKER.create(&site_by_range());
    let built = space.status("last_rebuild");
    space.follow(&format!(
        "CREATE TABLE third PARTITION OF annotations FOR VALUES FROM (100) TO (200); {}",
        annotate(100..120)
    ));
    space.follow("UPDATE annotations SET item = item + 120 WHERE item < 10");
    assert_eq!(space.status("last_rebuild"), built);
}

#[test]
fn a_partition_that_is_detached_changed_and_attached_again_counts_as_it_is() {
    let db = site_by_range();
    let space = Spec::WORKER.create(&db);
    space.follow("ALTER TABLE annotations DETACH PARTITION second CONCURRENTLY");
    assert_eq!(db.count("pg_trigger WHERE tgrelid = 'second'::regclass"), 0);
    db.run("DELETE FROM second WHERE tag = 't0'");
    space.follow("ALTER TABLE annotations ATTACH PARTITION second DEFAULT");
    space.follow(&photo(70, "t1 t2"));
    space.follow("TRUNCATE first");
    space.follow("DROP TABLE second");
    assert_eq!(db.count("cosines"), 0);
}

#[test]
fn a_space_on_one_partition_sees_writes_through_the_parent() {
    let space = Spec { source: "first", ..Spec::WORKER }.create(&site_by_range());
    space.follow("UPDATE annotations SET item = 99 - item WHERE item % 3 = 0");
    space.follow("TRUNCATE annotations");
}

#[test]
fn inheritance_children_come_and_go() {
    let space = Spec::WORKER.create(&site());
    space.follow("CREATE TABLE child (note text) INHERITS (annotations); INSERT INTO child VALUES (1, 'a'), (2, 'a')");
    space.follow(
        "CREATE TABLE late AS SELECT tag, item + 7 AS item FROM annotations; ALTER TABLE late INHERIT annotations",
    );
    space.follow("DELETE FROM late WHERE item < 30");
    space.follow("ALTER TABLE late NO INHERIT annotations");
    space.follow("DROP TABLE child");
}
