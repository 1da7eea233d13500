//! What a write costs the server in WAL and in disk. These are sizes, which do not depend on the machine's speed.

use crate::harness::{Space, Spec, empty_site, tag_numbers};

fn annotate(key: &str, items: std::ops::Range<i32>) -> String {
    format!("INSERT INTO annotations SELECT {key}, 't' || n FROM ({}) s", tag_numbers(items, 4, 600))
}

/// A space without a budget, in which one photo changes most of the 600 lists.
fn busy_site(key: &str) -> Space {
    let db = empty_site(&["full_page_writes = off", "autovacuum = off", "tagsim.refresh_interval = 10ms"]);
    db.run(&annotate(key, 0..150_000));
    let space = Spec { top_k: Some(20), ..Spec::WORKER }.create(&db);
    space.spend_all_budget();
    space
}

fn upload_one_by_one(space: &Space, key: &str, photos: i32) {
    for item in 150_000..150_000 + photos {
        space.db.run(&annotate(key, item..item + 1));
        space.wait_until_drained();
    }
}

#[test]
fn a_photo_writes_a_few_kilobytes_wherever_its_key_falls() {
    for key in ["item", "hashint4(item)"] {
        let space = busy_site(key);
        let bytes = space.db.wal_of(|| upload_one_by_one(&space, key, 100)) / 100;
        assert!(bytes < 8000, "{key}: {bytes} bytes a photo");
        space.assert_verified();
    }
}

#[test]
fn an_old_snapshot_keeps_a_few_kilobytes_a_photo() {
    let space = busy_site("item");
    let old = space.db.another();
    old.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT");
    let (before, table) = (space.status("total_bytes").parse::<u64>().unwrap(), space.fingerprint());
    upload_one_by_one(&space, "item", 100);
    let bytes = (space.status("total_bytes").parse::<u64>().unwrap() - before) / 100;
    assert!(bytes < 10_000, "{bytes} bytes a photo");
    assert_eq!(space.on(&old).fingerprint(), table);
    space.on(&old).assert_verified();
}

#[test]
fn many_refreshes_in_one_transaction_read_no_more_pages_than_the_first() {
    let db = crate::harness::site();
    let space = Spec::MANUAL.create(&db);
    let pages = format!("SELECT pg_stat_get_xact_blocks_fetched('{}'::regclass)", space.storage("tags"));
    let pages_for = |items: std::ops::Range<i32>| {
        let before: u64 = db.value(&pages);
        items.for_each(|item| {
            db.run(&format!("{}; SELECT tagsim.refresh('cosines')", crate::harness::annotate(item..item + 1)))
        });
        db.value::<u64>(&pages) - before
    };
    db.run("BEGIN");
    let [first, _, last] = [100..150, 150..450, 450..500].map(pages_for);
    db.run("COMMIT");
    assert!(last < 2 * first, "{first} pages at first, and {last} at last");
    space.assert_exact();
}
