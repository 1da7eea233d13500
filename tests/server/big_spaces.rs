//! Long work on one space holds up neither the other spaces nor commands on its source.

use crate::harness::{Session, Space, Spec, annotate, empty_site, photo, site};

/// A space with enough tags to count as big, and a small one in the same database.
fn big_and_small(db: &Session) -> [Space; 2] {
    db.run(&annotate(0..100));
    db.run("CREATE TABLE many AS SELECT n / 2 AS item, 't' || n AS tag FROM generate_series(1, 21000) n");
    [Spec { name: "big", source: "many", ..Spec::WORKER }, Spec::WORKER].map(|spec| spec.create(db))
}

#[test]
fn a_small_space_is_served_while_a_big_one_rebuilds() {
    let db = empty_site(&[]);
    let [big, small] = big_and_small(&db);
    big.stall();
    db.run("TRUNCATE many; INSERT INTO many SELECT n / 3, 't' || n FROM generate_series(1, 21000) n");
    big.stalled_worker();
    (100..103).for_each(|item| small.follow(&photo(item, "t1 t2")));
    big.resume();
    big.assert_catches_up();
    big.follow("DELETE FROM many WHERE item < 9");
    db.run("SELECT tagsim.drop_space('cosines')");
    big.follow("DELETE FROM many WHERE item < 19");
    db.wait_for("NOT EXISTS (SELECT FROM pg_stat_activity WHERE backend_type = 'tagsim worker')");
}

#[test]
fn one_worker_serves_both_if_no_slot_is_free() {
    let db = empty_site(&["max_worker_processes = 1", "max_logical_replication_workers = 0"]);
    let [big, small] = big_and_small(&db);
    for item in 100..103 {
        db.run(&format!("{}; DELETE FROM many WHERE item = {item}", photo(item, "t1 t2")));
        [&big, &small].iter().for_each(|space| space.catch_up());
    }
    [big, small].iter().for_each(Space::assert_exact);
}

#[test]
fn a_command_on_the_source_does_not_end_work_that_has_read_it() {
    let db = site();
    let (space, holder) = (Spec::WORKER.create(&db), db.another());
    let writes = [photo(100, "t1 t2"), format!("TRUNCATE annotations; {}", annotate(0..50))];
    for (number, write) in writes.iter().enumerate() {
        // The worker's last step is to write this row.
        holder.run(&format!("BEGIN; SELECT FROM {} FOR UPDATE", space.storage("state")));
        db.run(write);
        let waiting = "FROM pg_stat_activity WHERE backend_type = 'tagsim worker' AND wait_event = 'transactionid'";
        db.wait_for(&format!("EXISTS (SELECT {waiting})"));
        let transaction = format!("SELECT xact_start {waiting}");
        let started = db.text(&transaction);
        // The new column rewrites the table and its index.
        db.run(&format!("ALTER TABLE annotations ADD extra{number} float8 DEFAULT random(); {}", photo(7, "late")));
        assert_eq!(db.text(&transaction), started);
        holder.run("COMMIT");
        space.assert_catches_up();
    }
}
