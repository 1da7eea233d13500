//! Applying changes with each strategy.

use crate::harness::{STRATEGIES, Space, Spec, annotate, empty_site, photo, site, tag_numbers};

/// Plays a scenario once for each strategy. It gets the space, and a function that writes, refreshes and checks.
fn with_each_strategy(spec: Spec, scenario: impl Fn(&Space, &dyn Fn(&str))) {
    let db = empty_site(&[]);
    for strategy in STRATEGIES {
        println!("strategy {strategy}");
        db.run(&annotate(0..100));
        let space = spec.create(&db);
        scenario(&space, &|write| {
            db.run(write);
            space.refresh(strategy, "strategy");
            space.assert_exact();
        });
        db.run("SELECT tagsim.drop_space('cosines'); TRUNCATE annotations");
    }
}

#[test]
fn the_report_says_what_was_done() {
    let db = site();
    let space = Spec::MANUAL.create(&db);
    for (item, strategy) in [(100, "recalculate"), (101, "delta")] {
        db.run(&photo(item, &format!("t1 t2 {strategy}")));
        let report = space.refresh(
            strategy,
            "strategy, items, new_tags, dirty_tags, changed_counts IN (3, 6), lists_written BETWEEN 1 AND 32,
             load_ms >= 0 AND compute_ms >= 0 AND write_ms >= 0",
        );
        assert_eq!(report, format!("{strategy}|1|1|3|t|t|t"));
        space.assert_exact();
    }
    assert_eq!(
        db.text("SELECT items, changed_counts, dirty_tags, lists_written FROM tagsim.refresh('cosines')"),
        "0|0|0|0"
    );
}

#[test]
fn a_change_in_one_corner_writes_only_the_lists_there() {
    let db = site();
    db.run(&[photo(100, "a x"), photo(101, "b x")].join(";"));
    let space = Spec::MANUAL.create(&db);
    db.run(&photo(102, "a y"));
    assert!(space.refresh("recalculate", "lists_written").parse::<u32>().unwrap() <= 4);
    space.assert_exact();
}

#[test]
fn a_tag_goes_onto_thousands_of_items_and_off_again() {
    with_each_strategy(Spec::MANUAL, |space, apply| {
        apply("INSERT INTO annotations SELECT i, 't' || i % 30 FROM generate_series(100, 11999) i");
        let before = (space.fingerprint(), space.status("tags, items"));
        apply("INSERT INTO annotations SELECT generate_series(0, 11999), 'everywhere'");
        apply("DELETE FROM annotations WHERE tag = 'everywhere'");
        assert_eq!((space.fingerprint(), space.status("tags, items")), before);
    });
}

#[test]
fn a_tag_is_renamed_or_merged() {
    with_each_strategy(Spec::MANUAL, |space, apply| {
        apply("UPDATE annotations SET tag = 'renamed' WHERE tag = 't0'");
        apply("UPDATE annotations SET tag = 't2' WHERE tag = 't1'");
        assert_eq!(space.status("tags"), "29");
        apply("UPDATE annotations SET tag = CASE tag WHEN 't2' THEN 't3' ELSE 't2' END WHERE tag IN ('t2', 't3')");
        apply("UPDATE annotations SET tag = 't0' WHERE tag = 'renamed'");
    });
}

#[test]
fn a_huge_item_is_skipped_visibly_and_counts_once_trimmed() {
    with_each_strategy(Spec::MANUAL, |space, apply| {
        let before = space.fingerprint();
        apply("INSERT INTO annotations SELECT 100, 't' || generate_series(1, 50000)");
        assert_eq!((space.status("skipped_items"), space.fingerprint()), ("1".to_owned(), before.clone()));
        apply("DELETE FROM annotations WHERE item = 100 AND length(tag) > 2");
        assert_eq!(space.status("skipped_items"), "0");
        assert_ne!(space.fingerprint(), before);
    });
}

#[test]
fn an_item_crosses_the_size_limit_in_each_direction() {
    with_each_strategy(Spec { max_tags_per_item: 4, ..Spec::MANUAL }, |space, apply| {
        let changes = [
            (photo(100, "t1 t2 t3 t4"), "0"),
            (photo(100, "t5"), "1"),
            (photo(100, "t6"), "1"),
            ("DELETE FROM annotations WHERE item = 100 AND tag < 't3'".to_owned(), "0"),
            (photo(100, "t7"), "1"),
            ("DELETE FROM annotations WHERE item = 100".to_owned(), "0"),
        ];
        for (write, skipped) in changes {
            apply(&write);
            assert_eq!(space.status("skipped_items"), skipped, "{write}");
        }
    });
}

#[test]
fn a_tag_crosses_min_count_in_each_direction() {
    with_each_strategy(Spec { min_count: 3, ..Spec::MANUAL }, |space, apply| {
        let listed = || space.db.count("cosines WHERE 'edge' IN (tag, similar_tag)");
        let before = space.fingerprint();
        apply(&[photo(1, "edge"), photo(2, "edge")].join(";"));
        assert_eq!(space.fingerprint(), before);
        for _ in 0..2 {
            // The item that tips the count has no other tag, so no pair changes.
            apply(&photo(100, "edge"));
            assert!(listed() >= 5);
            apply("DELETE FROM annotations WHERE item = 100");
            assert_eq!(space.fingerprint(), before);
        }
        apply(&[photo(1, "rival"), photo(2, "rival"), photo(3, "edge")].join(";"));
        apply("UPDATE annotations SET tag = 'rival' WHERE item = 3 AND tag = 'edge'");
        assert_eq!(listed(), 0);
    });
}

#[test]
fn a_rolled_back_refresh_leaves_no_trace_in_the_next() {
    with_each_strategy(Spec::MANUAL, |space, apply| {
        apply(&photo(100, "t0 t1"));
        let before = space.fingerprint();
        space.db.run(&annotate(101..105));
        for (begin, undo) in [("BEGIN", "ROLLBACK"), ("BEGIN; SAVEPOINT s", "ROLLBACK TO s; COMMIT")] {
            space.db.run(begin);
            apply(&photo(7, "t0 phantom"));
            space.db.run(undo);
            assert_eq!((space.status("state"), space.fingerprint()), ("pending".to_owned(), before.clone()));
        }
        // Another connection now takes the step that this one took and undid, with other changes.
        space.db.another().run(&format!("{}; SELECT tagsim.refresh('cosines')", photo(8, "t0 real")));
        apply(&photo(9, "t0 t2"));
    });
}

#[test]
fn one_transaction_can_write_and_refresh_an_item_repeatedly() {
    with_each_strategy(Spec::MANUAL, |space, apply| {
        space.db.run("BEGIN");
        apply(&photo(7, "first"));
        apply(&photo(7, "second"));
        space.db.run(&format!("{}; COMMIT", photo(7, "third")));
        assert_eq!(space.status("state"), "pending");
        let steps = [photo(7, "fourth"), "PERFORM tagsim.refresh('cosines')".to_owned(), photo(7, "fifth")];
        apply(&format!("DO $$ BEGIN {}; END $$", steps.join(";")));
    });
}

#[test]
fn a_space_can_be_created_written_and_refreshed_in_one_transaction() {
    let db = site();
    db.run(&format!("BEGIN; {}", annotate(100..110)));
    let space = Spec::MANUAL.create(&db);
    space.follow(&annotate(110..120));
    space.follow(&format!("{}; COMMIT", annotate(120..130)));
}

#[test]
fn a_huge_backlog_is_applied_within_a_small_memory_budget() {
    for spec in [Spec::MANUAL, Spec::WORKER] {
        let db = empty_site(&["tagsim.max_memory = '4MB'"]);
        let space = spec.create(&db);
        let backlog = tag_numbers(0..150_000, 2, 30);
        db.run(&format!("INSERT INTO annotations SELECT item, 't' || n FROM ({backlog}) s"));
        space.catch_up();
        assert_eq!(space.status("items, last_error"), "150000|NULL");
        db.run("SET tagsim.max_memory = '1GB'; SET work_mem = '64MB'");
        space.assert_exact();
    }
}
