//! Transactions that overlap, in a fixed order of steps.

use std::sync::Barrier;
use std::thread;

use crate::harness::{STRATEGIES, Spec, annotate, photo, site};

const LEVELS: [&str; 3] = ["READ COMMITTED", "REPEATABLE READ", "SERIALIZABLE"];
const REFRESH: &str = "SELECT tagsim.refresh('cosines')";

/// Opens a transaction and fixes its snapshot.
fn begin(level: &str) -> String {
    format!("BEGIN ISOLATION LEVEL {level}; SELECT 1")
}

#[test]
fn a_writer_that_is_open_during_create_space_counts_once_it_commits() {
    let db = site();
    let (writer, latecomer, creator) = (db.another(), db.another(), db.another());
    for (item, level) in (100..).zip(LEVELS) {
        writer.run(&format!("{}; {}", begin(level), photo(item, "t1 t2 early")));
        latecomer.run(&begin(level));
        creator.run(&begin(level));
        let creation = creator.start(&Spec::MANUAL.sql());
        db.wait_until_blocked(&creation);
        writer.run("COMMIT");
        creation.finish();
        creator.run("COMMIT");
        let space = Spec::MANUAL.created(&db);
        space.assert_catches_up();

        // This snapshot is older than the space.
        latecomer.run(&format!("{}; COMMIT", photo(item, "late")));
        space.assert_catches_up();
        db.run("SELECT tagsim.drop_space('cosines')");
    }
}

#[test]
fn a_writer_that_is_open_during_rebuild_counts_once_it_commits() {
    let db = site();
    let space = Spec::MANUAL.create(&db);
    let (writer, builder) = (db.another(), db.another());
    for (item, level) in (100..).zip(LEVELS) {
        writer.run(&format!("{}; {}", begin(level), photo(item, "t1 t2 open")));
        builder.run(&begin(level));
        db.run(&photo(item + 100, "t3 t4 between"));
        builder.run("SELECT tagsim.rebuild('cosines')");
        writer.run("COMMIT");
        builder.run("COMMIT");
        space.assert_catches_up();
    }
}

#[test]
fn two_open_transactions_that_change_one_item_count_their_pair_once() {
    let db = site();
    let space = Spec::MANUAL.create(&db);
    let (first, second) = (db.another(), db.another());
    let shared = "SELECT count FROM tagsim.cooccurrence('cosines') WHERE tag = 'a' AND other_tag = 'b'";
    let delete = |tag| format!("DELETE FROM annotations WHERE tag = '{tag}'");
    for refresh_between in [false, true] {
        for (a, b, expected) in [(photo(1, "a"), photo(1, "b"), &["1"][..]), (delete("a"), delete("b"), &[])] {
            first.run(&format!("BEGIN; {a}"));
            second.run(&format!("BEGIN; {b}"));
            first.run("COMMIT");
            if refresh_between {
                space.assert_catches_up();
            }
            second.run("COMMIT");
            space.assert_catches_up();
            assert_eq!(db.rows(shared), expected);
        }
    }
}

#[test]
fn a_late_commit_is_not_lost() {
    for spec in [Spec::MANUAL, Spec::WORKER] {
        let db = site();
        let space = spec.create(&db);
        let slow = db.another();
        slow.run(&format!("BEGIN; {}", photo(100, "t1 slow")));
        space.follow(&[photo(100, "t2"), photo(101, "t1 quick")].join(";"));
        slow.run("COMMIT");
        space.assert_catches_up();
    }
}

#[test]
fn a_prepared_transaction_is_not_lost() {
    for spec in [Spec::MANUAL, Spec::WORKER] {
        let db = site();
        let space = spec.create(&db);
        db.run(&format!("BEGIN; {}; PREPARE TRANSACTION 'kept'", photo(100, "t1 kept")));
        db.run(&format!("BEGIN; {}; PREPARE TRANSACTION 'undone'", photo(100, "t2 undone")));
        space.follow(&photo(101, "t1 quick"));
        space.follow("COMMIT PREPARED 'kept'");
        space.follow("ROLLBACK PREPARED 'undone'");
    }
}

#[test]
fn no_writer_waits_for_a_refresh_a_rebuild_or_verify() {
    let db = site();
    let space = Spec::MANUAL.create(&db);
    let applier = db.another();
    for (item, function) in (1..).zip(["refresh", "rebuild", "verify"]) {
        db.run(&photo(item, "before"));
        applier.run(&format!("BEGIN; SELECT tagsim.{function}('cosines')"));
        // The applier commits only afterwards, so any wait would last until the statement's timeout.
        db.run(&photo(item, "during t0"));
        db.run(&format!("UPDATE annotations SET tag = 'after' WHERE item = {item} AND tag = 'before'"));
        db.run(&format!("DELETE FROM annotations WHERE item = {item} + 10"));
        applier.run("COMMIT");
        space.assert_catches_up();
    }
}

#[test]
fn many_writers_of_popular_tags_neither_deadlock_nor_wait() {
    let db = site();
    let space = Spec::WORKER.create(&db);
    let sessions: Vec<_> = (0..25).map(|_| db.another()).collect();
    let start = Barrier::new(sessions.len());
    thread::scope(|scope| {
        let mut writers = Vec::new();
        for (number, writer) in (0..).zip(&sessions) {
            let start = &start;
            writers.push(scope.spawn(move || {
                let mut tags = ["t0", "t1", "t2", "t3"];
                if number % 2 == 1 {
                    tags.reverse();
                }
                start.wait();
                for round in 0..20 {
                    let writes = tags.map(|tag| photo(100 + round * 10 + number % 10, tag)).join(";");
                    writer.run(&format!("BEGIN; {writes}"));
                    writer.run("COMMIT");
                }
            }));
        }
        // Writers do take turns to extend a table; that is no wait for us.
        let waiting = "pg_locks JOIN pg_stat_activity USING (pid)
                       WHERE NOT granted AND locktype <> 'extend' AND query LIKE 'BEGIN; INSERT%'";
        for strategy in STRATEGIES.iter().cycle() {
            space.refresh(strategy, "strategy");
            assert_eq!(db.count(waiting), 0);
            if writers.iter().all(|writer| writer.is_finished()) {
                break;
            }
        }
    });
    space.assert_catches_up();
}

#[test]
fn a_second_refresh_waits_for_the_first_and_counts_nothing_twice() {
    let db = site();
    let space = Spec::MANUAL.create(&db);
    let (first, second) = (db.another(), db.another());
    for (item, ending) in [(100, "COMMIT"), (101, "ROLLBACK")] {
        db.run(&photo(item, "t1 t2"));
        first.run(&format!("BEGIN; {REFRESH}"));
        let waiting = second.start(REFRESH);
        db.wait_until_blocked(&waiting);
        db.run(&photo(item, "t3"));
        first.run(ending);
        waiting.finish();
        assert_eq!(space.status("state"), "current");
        space.assert_exact();
    }
}

#[test]
fn a_refresh_from_a_stale_snapshot_is_a_serialization_failure() {
    let db = site();
    let space = Spec::MANUAL.create(&db);
    let stale = db.another();
    for (item, level) in (100..).zip(&LEVELS[1..]) {
        db.run(&photo(item, "t1 t2"));
        stale.run(&begin(level));
        space.follow(&photo(item, "t3"));
        assert_eq!(stale.error(REFRESH).code().code(), "40001");
        stale.run("ROLLBACK");
        space.assert_exact();
    }
}

#[test]
fn truncate_then_refresh_does_not_deadlock_with_the_worker() {
    let db = site();
    let space = Spec::WORKER.create(&db);
    let truncation = format!("BEGIN; TRUNCATE annotations; {}; {REFRESH}; COMMIT", annotate(0..60));

    // The worker is first.
    space.stall();
    db.run(&annotate(100..110));
    space.stalled_worker();
    let truncator = db.another();
    let waiting = truncator.start(&truncation);
    db.wait_until_blocked(&waiting);
    space.resume();
    waiting.finish();
    space.assert_catches_up();

    // The truncation is first, with a backlog that the worker wants.
    for round in 0..10 {
        db.run(&annotate(200 + round..210 + round));
        db.run(&truncation);
    }
    space.assert_catches_up();
}
