//! Odd input costs no more than its rows, and work that cannot fit in memory fails early and says what it needs.

use crate::harness::{Session, Space, Spec, annotate, empty_site, photo, site, tag_numbers};

fn limit_memory(db: &Session, limit: &str) {
    db.run(&format!("SET tagsim.max_memory = '{limit}'"));
}

fn megabytes_in(message: &str) -> u64 {
    message.split("needs about ").nth(1).and_then(|rest| rest.split(' ').next()?.parse().ok()).expect(message)
}

#[test]
fn items_with_many_tags_of_their_own_cost_only_their_rows() {
    let db = site();
    let space = Spec { min_count: 2, ..Spec::MANUAL }.create(&db);
    limit_memory(&db, "48MB");
    db.run("INSERT INTO annotations SELECT item, item || '/' || n FROM generate_series(200, 229) item, generate_series(1, 2400) n");
    for step in [Space::catch_up, Space::rebuild] {
        step(&space);
        space.assert_exact();
        assert_eq!(space.status("items, total_bytes < 6e6"), "130|t");
    }
}

#[test]
fn an_item_with_a_million_tags_is_skipped_in_little_memory() {
    let db = site();
    let space = Spec::MANUAL.create(&db);
    limit_memory(&db, "40MB");
    // The two items' rows alternate. In so little memory the queue takes many rounds, and each reads both items.
    db.run("SET statement_timeout = '5min'");
    db.run("INSERT INTO annotations SELECT 200 + n % 2, 'tag number ' || n FROM generate_series(1, 1000000) n");
    for strategy in ["recalculate", "rebuild"] {
        if strategy == "rebuild" {
            space.rebuild()
        } else {
            drop(space.refresh(strategy, "strategy"))
        }
        assert_eq!(space.status("state, items, skipped_items"), "current|100|2");
        space.assert_verified();
    }
    space.follow("DELETE FROM annotations WHERE item = 200 OR (item = 201 AND tag NOT LIKE '% 11_')");
    assert_eq!(space.status("items, skipped_items"), "101|0");
}

#[test]
fn a_tag_past_the_limit_is_skipped_and_counted() {
    let db = site();
    db.run("CREATE VIEW short AS SELECT * FROM annotations WHERE octet_length(tag) <= 16384");
    let add = |item, bytes| format!("INSERT INTO annotations VALUES ({item}, repeat('x', {bytes}))");
    db.run(&[add(1, 16384), add(2, 16385), add(2, 9_000_000)].join(";"));
    let mut space = Spec::MANUAL.create(&db);
    assert!(db.take_notices().concat().contains("2 skipped as longer than 16384 bytes"));
    space.spec.source = "short";
    assert_eq!(space.status("skipped_tags"), "2");
    space.assert_exact();

    let wal = db.wal_of(|| {
        db.run("INSERT INTO annotations SELECT 3, repeat(n::text, 100000) FROM generate_series(1, 100) n");
        space.catch_up();
    });
    assert!(wal < 1_000_000, "{wal}");
    space.follow(&format!("DELETE FROM annotations WHERE item = 2; {}; {}", add(200, 20_000), photo(200, "t1 t2")));
    assert_eq!(space.status("skipped_tags, skipped_items"), "101|0");
    assert_eq!(
        db.count("tagsim.similar_items('cosines', 200) WHERE score = 1"),
        db.count("(SELECT FROM short GROUP BY item HAVING array_agg(DISTINCT tag) = '{t1,t2}') s") - 1
    );
    space.follow("DELETE FROM annotations WHERE octet_length(tag) > 16384");
    assert_eq!(space.status("skipped_tags"), "0");
}

/// Its matrix has about 3 million entries.
fn wide_site() -> Session {
    let db = empty_site(&["autovacuum = off"]);
    db.run(&format!("INSERT INTO annotations SELECT item, 't' || n FROM ({}) s", tag_numbers(0..4000, 30, 6000)));
    db
}

#[test]
fn a_build_that_cannot_fit_writes_nothing_and_says_what_it_needs() {
    let db = wide_site();
    let space = Spec::UNTRACKED.create(&db);
    let mut needed = 0;
    // It runs out while it counts, and while it scores.
    for limit in ["20MB", "36MB"] {
        limit_memory(&db, limit);
        let wal = db.wal_of(|| needed = megabytes_in(db.error("SELECT tagsim.rebuild('cosines')").message()));
        assert!(wal < 50_000, "{wal}");
        limit_memory(&db, &format!("{needed}MB"));
        space.rebuild();
    }
    limit_memory(&db, &format!("{}MB", needed * 7 / 10));
    assert_eq!(db.error("SELECT tagsim.rebuild('cosines')").code().code(), "53200");
}

#[test]
fn the_worker_does_not_repeat_what_cannot_fit_until_the_limit_rises() {
    let db = wide_site();
    let set_limit = |limit: &str| {
        db.run(&format!("ALTER SYSTEM SET tagsim.max_memory = '{limit}'"));
        db.run("SELECT pg_reload_conf()");
    };
    db.run("LOAD 'tagsim'");
    set_limit("36MB");
    let space = Spec { build: false, ..Spec::WORKER }.create(&db);
    space.wait_for_state("failing");
    // Each of these batches is a round in which the worker passes the big space by.
    db.run("CREATE TABLE other AS TABLE annotations LIMIT 9");
    let other = Spec { name: "others", source: "other", ..Spec::WORKER }.create(&db);
    (0..10).for_each(|item| other.follow(&annotate(item..item + 1).replace("INTO annotations", "INTO other")));
    assert_eq!(db.text(&format!("SELECT state::jsonb #> '{{failure,times}}' FROM {}", space.storage("state"))), "1");
    set_limit(&format!("{}MB", megabytes_in(&space.status("last_error"))));
    space.wait_for_state("current");
}

#[test]
fn a_connection_hands_its_memory_back() {
    let db = wide_site();
    Spec::UNTRACKED.create(&db);
    let session = db.another();
    session.run("SELECT FROM tagsim.similar_tags('cosines', 't1')");
    let memory = || db.cluster.memory_of(session.pid()).unwrap();
    let before = memory();
    session.run("SELECT count(*) FROM tagsim.semantic_clusters('cosines')");
    assert!(memory() < before + 12_000, "{before} kB before, {} after clusters", memory());
    limit_memory(&session, "36MB");
    session.error("SELECT tagsim.rebuild('cosines')");
    assert!(memory() < before + 12_000, "{before} kB before, {} after a failed rebuild", memory());
}
