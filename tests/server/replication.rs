//! Standbys, promotion and logical replication.

use crate::harness::{Cluster, MANAGING, READING, Session, Space, Spec, annotate, call, empty_site, photo, site};

fn assert_reads_alike(copy: &Session, db: &Session) {
    for query in READING.iter().map(|function| call(function, "cosines")).chain(["TABLE cosines".into()]) {
        assert_eq!(copy.rows(&query), db.rows(&query), "{query}");
    }
}

fn wait_for_replay(standby: &Session, primary: &Session) {
    // A commit that waits for its flush carries the worker's along.
    primary.run("CREATE TEMP TABLE flushed (); DROP TABLE flushed");
    let position = primary.text("SELECT pg_current_wal_flush_lsn()");
    standby.wait_for(&format!("pg_last_wal_replay_lsn() >= '{position}'"));
}

/// A space whose standby is promoted while changes wait in the queue.
fn promoted_with_backlog(settings: &[&str]) -> Space {
    let db = site();
    let space = Spec::WORKER.create(&db);
    let standby = db.cluster.standby(settings).connect("postgres");
    space.follow(&annotate(100..110));
    wait_for_replay(&standby, &db);
    assert_reads_alike(&standby, &db);
    space.on(&standby).assert_exact();

    space.stall();
    db.run(&annotate(110..120));
    wait_for_replay(&standby, &db);
    let copy = space.on(&standby);
    assert_eq!(copy.status("state, worker_pid"), "pending|NULL");
    assert_eq!(standby.error("SELECT tagsim.refresh('cosines')").code().code(), "25006");
    assert!(standby.holds("pg_promote()"));
    copy.resume();
    copy
}

#[test]
fn a_standby_answers_every_reader_and_one_starts_the_worker_after_promotion() {
    let space = promoted_with_backlog(&[]);
    space.db.run("SELECT tagsim.similar_tags('cosines', 't1')");
    space.wait_until_drained();
    space.follow(&annotate(120..130));
}

#[test]
fn a_preloaded_standby_starts_the_worker_at_promotion() {
    let space = promoted_with_backlog(&["shared_preload_libraries = tagsim"]);
    space.wait_until_drained();
    space.assert_exact();
}

#[test]
fn a_read_only_transaction_may_read_and_verify_but_not_manage() {
    let db = site();
    let space = Spec::MANUAL.create(&db);
    let reader = db.another();
    reader.run("BEGIN ISOLATION LEVEL SERIALIZABLE READ ONLY");
    assert_reads_alike(&reader, &db);
    space.on(&reader).assert_exact();
    assert_eq!(reader.text("SELECT pg_current_xact_id_if_assigned()"), "NULL");
    reader.run("COMMIT; SET default_transaction_read_only = on");
    let writing = MANAGING.iter().filter(|function| !function.starts_with("verify"));
    for query in writing.map(|function| call(function, "cosines")).chain([Spec { name: "new", ..Spec::MANUAL }.sql()]) {
        assert_eq!(reader.error(&query).code().code(), "25006", "{query}");
    }
}

const LOGICAL: &[&str] = &["wal_level = logical", "wal_retrieve_retry_interval = 100ms"];

fn subscribe(subscriber: &Session, publisher: &Session) {
    let connection = publisher.cluster.connection_string();
    subscriber.run(&format!("CREATE SUBSCRIPTION feed CONNECTION '{connection}' PUBLICATION feed"));
    subscriber.wait_for("SELECT bool_and(srsubstate = 'r') FROM pg_subscription_rel");
}

fn wait_for_apply(publisher: &Session) {
    publisher.run("CREATE TEMP TABLE flushed (); DROP TABLE flushed");
    let position = publisher.text("SELECT pg_current_wal_flush_lsn()");
    publisher.wait_for(&format!("SELECT bool_or(replay_lsn >= '{position}') FROM pg_stat_replication"));
}

#[test]
fn a_space_follows_a_subscribed_table_whose_publisher_has_no_tagsim() {
    let publisher = Cluster::start(LOGICAL).connect("postgres");
    publisher.create_annotations();
    publisher.run("ALTER TABLE annotations ADD views integer, REPLICA IDENTITY FULL");
    publisher.run(&format!("{}; CREATE PUBLICATION feed FOR TABLE annotations", annotate(0..50)));
    let subscriber = empty_site(LOGICAL);
    subscriber.run("ALTER TABLE annotations ADD views integer");
    let space = Spec::WORKER.create(&subscriber);
    subscribe(&subscriber, &publisher);

    let writes = [
        &annotate(50..70),
        "UPDATE annotations SET tag = 'renamed' WHERE tag = 't1'; UPDATE annotations SET item = 3 WHERE item = 4",
        "DELETE FROM annotations WHERE item > 60",
        &format!("TRUNCATE annotations; {}", annotate(10..40)),
    ];
    for write in writes {
        publisher.run(write);
        wait_for_apply(&publisher);
        assert_eq!(subscriber.count("annotations"), publisher.count("annotations"));
        space.wait_until_drained();
        space.assert_exact();
    }
    let refreshed = space.status("last_refresh");
    publisher.run("UPDATE annotations SET views = 1");
    wait_for_apply(&publisher);
    assert_eq!(space.status("state, last_refresh"), format!("current|{refreshed}"));
}

#[test]
fn a_publication_of_all_tables_mirrors_a_space_until_the_subscriber_takes_over() {
    let publisher = empty_site(LOGICAL);
    publisher.run("ALTER TABLE annotations REPLICA IDENTITY FULL; CREATE PUBLICATION feed FOR ALL TABLES");
    publisher.run(&annotate(0..50));
    let space = Spec::WORKER.create(&publisher);
    assert!(publisher.take_notices().iter().any(|notice| notice.contains("publication feed")));

    let subscriber = Cluster::start(LOGICAL).connect("postgres");
    let dump = publisher.cluster.dump_schema();
    subscriber.cluster.tool(&format!("psql -X -v ON_ERROR_STOP=1 -f {dump}"));
    subscribe(&subscriber, &publisher);
    let mirror = space.on(&subscriber);
    for write in [&annotate(50..70), "DELETE FROM annotations WHERE tag = 't0'", "SELECT tagsim.rebuild('cosines')"] {
        space.follow(write);
        wait_for_apply(&publisher);
        assert_eq!(mirror.status("state, pending"), "current|0");
        mirror.assert_exact();
    }
    assert_reads_alike(&subscriber, &publisher);
    subscriber.assert_refused("SELECT tagsim.rebuild('cosines')", &["55000"], "subscription");

    subscriber.run("DROP SUBSCRIPTION feed");
    mirror.rebuild();
    mirror.follow(&photo(70, "t1 t2 t3"));
}
