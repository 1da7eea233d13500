//! The worker's ordinary life: starting, leaving, and sharing a server.

use std::ops::Range;
use std::sync::Arc;

use crate::harness::{Cluster, Session, Space, Spec, annotate, empty_site, photo, site, wait_until};

/// A new database with the sample and a space for the worker.
fn space_in(cluster: &Arc<Cluster>, database: &str) -> Space {
    let db = cluster.create_database(database);
    db.create_annotations();
    db.run(&annotate(0..100));
    Spec::WORKER.create(&db)
}

#[test]
fn the_worker_starts_at_a_commit_leaves_when_idle_and_comes_back() {
    let db = site();
    let space = Spec::WORKER.create(&db);
    for items in [100..110, 110..120] {
        wait_until("the worker has left", || db.worker().is_none());
        db.another().run(&annotate(items));
        space.wait_until_drained();
        space.assert_exact();
    }
}

#[test]
fn spaces_names_the_worker() {
    let db = site();
    let space = Spec::WORKER.create(&db);
    space.stall();
    db.run(&annotate(100..110));
    let worker = space.stalled_worker();
    assert_eq!(space.status("state, worker_pid"), format!("pending|{worker}"));
    space.resume();
    space.assert_catches_up();
}

#[test]
fn a_locked_space_does_not_hold_up_another() {
    let db = site();
    let locked = Spec::WORKER.create(&db);
    let free = Spec { name: "free", ..Spec::WORKER }.create(&db);
    let holder = db.another();
    holder.run("BEGIN; SELECT tagsim.rebuild('cosines')");
    free.follow(&annotate(100..110));
    free.follow(&annotate(110..120));
    assert_eq!(locked.status("state, last_error"), "pending|NULL");
    holder.run("COMMIT");
    locked.assert_catches_up();
}

#[test]
fn the_worker_reads_as_the_owner_whatever_the_servers_defaults() {
    let db = empty_site(&["default_transaction_isolation = serializable", "search_path = 'public, pg_catalog'"]);
    db.run("CREATE ROLE app; GRANT CREATE ON SCHEMA public TO app; ALTER TABLE annotations OWNER TO app; SET ROLE app");
    db.run(
        "CREATE FUNCTION reader(text) RETURNS text IMMUTABLE LANGUAGE plpgsql
           AS $$ BEGIN RETURN current_user || ':' || $1; END $$;
         CREATE VIEW signed AS SELECT item, reader(tag) AS tag FROM annotations",
    );
    let space = Spec { source: "signed", ..Spec::WORKER }.create(&db);
    space.follow(&annotate(0..50));
    assert_eq!(db.count("cosines WHERE tag = 'app:t0'"), 5);
}

#[test]
fn a_database_with_a_worker_can_be_copied_renamed_and_dropped() {
    let cluster = Cluster::start(&[]);
    let admin = cluster.connect("postgres");
    drop(space_in(&cluster, "original"));
    // The server gives other processes five seconds to leave. With this interval an idle worker would stay for ten.
    admin.run("ALTER SYSTEM SET tagsim.refresh_interval = '1s'");
    admin.run("SELECT pg_reload_conf()");
    for (item, (database, command)) in (100..).zip([
        ("original", "CREATE DATABASE copy TEMPLATE original"),
        ("copy", "ALTER DATABASE copy RENAME TO renamed"),
        ("renamed", "DROP DATABASE renamed"),
    ]) {
        let space = Spec::WORKER.created(&cluster.connect(database));
        space.follow(&photo(item, "t1 t2"));
        space.db.run(&photo(item, "t3"));
        wait_until("the worker runs", || space.db.worker().is_some());
        drop(space);
        admin.run(command);
    }
    assert_eq!(admin.count("pg_database WHERE datname IN ('copy', 'renamed')"), 0);
    Spec::WORKER.created(&cluster.connect("original")).assert_catches_up();
}

#[test]
fn databases_can_be_dropped_during_a_long_rebuild() {
    let cluster = Cluster::start(&[]);
    let admin = cluster.connect("postgres");
    admin.run("CREATE DATABASE bystander");
    let space = space_in(&cluster, "busy");
    let db = space.db.clone();
    let start_rebuild = |db: &Session| {
        db.run("BEGIN; TRUNCATE annotations");
        db.annotate_heavily();
        db.run("COMMIT");
        db.wait_for("EXISTS (TABLE tagsim.progress) OR (SELECT state = 'current' FROM tagsim.spaces)");
    };

    space.stall();
    start_rebuild(&db);
    admin.run("DROP DATABASE bystander");
    space.resume();
    space.catch_up();
    space.assert_equals_fresh_build();

    start_rebuild(&db);
    drop((space, db));
    admin.run("DROP DATABASE busy");
    admin.wait_for("NOT EXISTS (SELECT FROM pg_stat_activity WHERE backend_type = 'tagsim worker')");
}

#[test]
fn without_a_worker_slot_writes_succeed_and_spaces_says_why() {
    let db = empty_site(&["max_worker_processes = 0"]);
    let space = Spec::WORKER.create(&db);
    let logged = db.cluster.log().lines().count();
    for item in 0..100 {
        db.run(&annotate(item..item + 1));
    }
    let reason = space.status("last_error");
    assert!(reason.contains("slot") || reason.contains("max_worker_processes"), "{reason}");
    assert!(db.cluster.log().lines().count() < logged + 10);
    space.refresh("auto", "strategy");
    space.assert_exact();
}

#[test]
fn five_databases_share_two_worker_slots() {
    let cluster = Cluster::start(&["max_worker_processes = 2", "max_logical_replication_workers = 0"]);
    let spaces = ["a", "b", "c", "d", "e"].map(|database| space_in(&cluster, database));
    let logged = cluster.log().lines().count();
    for item in 100..120 {
        for space in &spaces {
            space.db.run(&annotate(item..item + 1));
        }
    }
    for space in &spaces {
        space.assert_catches_up();
        assert_eq!(space.status("last_error"), "NULL");
    }
    assert!(cluster.log().lines().count() < logged + 50);
}

#[test]
fn under_churn_autovacuum_runs_and_sizes_level_off() {
    let db = empty_site(&["autovacuum_naptime = 1", "tagsim.refresh_interval = '10ms'"]);
    db.run(&annotate(0..2000));
    let space = Spec::WORKER.create(&db);
    // Each round replaces the oldest items by new ones, and brings tags that the next round takes away.
    let churn = |rounds: Range<i32>| {
        for round in rounds {
            let (oldest, newest) = (round * 200, 2000 + round * 200);
            db.run(&format!(
                "DELETE FROM annotations WHERE item < {oldest} + 200 OR tag LIKE 'passing%'; {};
                 INSERT INTO annotations SELECT i, 'passing' || i FROM generate_series({newest}, {newest} + 19) i",
                annotate(newest..newest + 200)
            ));
            space.catch_up();
            if round % 10 == 9 {
                let tables = ["state", "tags", "stats", "counts", "items", "queue"].map(|part| space.storage(part));
                db.run(&format!("VACUUM {}", tables.join(", ")));
            }
        }
    };
    let measure = || {
        let mut memory = None;
        wait_until("the worker has been measured", || {
            space.db.run(&photo(0, "t0"));
            memory = db.worker().and_then(|pid| db.cluster.memory_of(pid));
            memory.is_some()
        });
        (space.status("total_bytes").parse::<u64>().unwrap(), memory.unwrap())
    };

    churn(0..9);
    let queue = format!("pg_stat_all_tables WHERE relid = '{}'::regclass", space.storage("queue"));
    db.wait_for(&format!("(SELECT n_tup_del > 0 AND autovacuum_count > 0 FROM {queue})"));
    churn(9..30);
    let (bytes, memory) = measure();
    churn(30..120);
    let (later_bytes, later_memory) = measure();
    assert!(later_bytes < bytes * 2 + (1 << 20), "the tables grew from {bytes} to {later_bytes} bytes");
    assert!(later_memory < memory + 8192, "the worker grew from {memory} to {later_memory} kB");
    space.assert_catches_up();
}
