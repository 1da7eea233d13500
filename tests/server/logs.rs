//! A batch appends to the logs of counts and patches the items. Readers see through both, and folds lose nothing.

use crate::harness::{Fleet, READING, Session, Space, Spec, call, empty_site, photo, seeded, tag_numbers};

const ITEMS: i32 = 1500;
const TAGS: i32 = 90;

fn annotate(items: std::ops::Range<i32>) -> String {
    format!("INSERT INTO annotations SELECT 2 * item, 't' || n FROM ({}) s", tag_numbers(items, 5, TAGS))
}

/// Its rows of counts are long enough for logs to pay.
fn sample() -> Space {
    let db = empty_site(&[]);
    db.run(&annotate(0..ITEMS));
    Spec { min_count: 3, ..Spec::MANUAL }.create(&db)
}

fn log_rows(space: &Space) -> u64 {
    space.db.count(&format!("{} WHERE up_to < 0", space.storage("counts")))
}

fn patches(space: &Space) -> u64 {
    space.db.count(&format!("{} WHERE cardinality(up_to) = 2", space.storage("items")))
}

fn answers(db: &Session, space: &str) -> Vec<Vec<String>> {
    // The last digit of its figures depends on the order in which the tags came.
    let readers = READING.iter().filter(|reader| !reader.starts_with("hash_tradeoff"));
    readers.map(|reader| db.rows(&format!("SELECT r::text FROM ({}) r ORDER BY 1", call(reader, space)))).collect()
}

#[test]
fn small_batches_fill_and_fold_logs_and_patches() {
    let (space, mut rng) = (sample(), seeded(40));
    let (db, old) = (&space.db, space.db.another());
    old.run("BEGIN ISOLATION LEVEL REPEATABLE READ");
    let (mut seen_of_old, mut sizes) = (answers(&old, "cosines"), Vec::new());
    for step in 0..300 {
        let (item, tag) = (rng.i32(0..400), rng.i32(0..TAGS + 15));
        db.run(&match rng.u32(..4) {
            0 => format!("DELETE FROM annotations WHERE item = {item}"),
            1 => format!("DELETE FROM annotations WHERE item < 400 AND tag = 't{tag}'"),
            2 => annotate(ITEMS + step..ITEMS + step + 1),
            _ => photo(item, &format!("t1 t{tag}")),
        });
        // A new connection has to load what the logs hold.
        let session = if rng.u32(..20) == 0 { &db.another() } else { db };
        space.on(session).refresh("auto", "strategy");
        sizes.push([log_rows(&space), patches(&space)]);
        if step % 60 == 59 {
            space.assert_exact();
            Spec { name: "fresh", ..space.spec }.create(db);
            assert_eq!(answers(db, "cosines"), answers(db, "fresh"));
            assert_eq!(answers(&old, "cosines"), seen_of_old);
            old.run("COMMIT; SELECT tagsim.drop_space('fresh')");
            old.run("BEGIN ISOLATION LEVEL REPEATABLE READ");
            seen_of_old = answers(&old, "cosines");
        }
    }
    for kind in 0..2 {
        assert!(sizes.windows(2).any(|pair| pair[1][kind] < pair[0][kind]), "nothing was folded: {sizes:?}");
    }
    assert!(log_rows(&space) < 40 * TAGS as u64);
    old.run("COMMIT");
    space.rebuild();
    assert_eq!((log_rows(&space), patches(&space)), (0, 0));
}

#[test]
fn a_row_of_a_log_may_be_too_long_for_a_page() {
    let db = empty_site(&[]);
    let with_hub = |items: &str| {
        format!(
            "INSERT INTO annotations SELECT n, unnest(ARRAY['hub', 't' || n % 60000]) FROM generate_series({items}) n"
        )
    };
    db.run(&with_hub("1, 60000"));
    let space = Spec { top_k: Some(1), ..Spec::MANUAL }.create(&db);
    db.run(&with_hub("60001, 66000"));
    space.refresh("recalculate", "strategy");
    assert!(
        db.holds(&format!(
            "EXISTS (SELECT FROM {} WHERE up_to < 0 AND length(packed) > 9000)",
            space.storage("counts")
        ))
    );
    assert_eq!(db.count("tagsim.related_tags('cosines', 'hub', NULL) WHERE shared_items = 2"), 6000);
    space.assert_verified();
}

#[test]
fn verify_reports_damage_to_a_log_or_a_patch() {
    let space = sample();
    let (counts, items) = (space.storage("counts"), space.storage("items"));
    let [newest, oldest] =
        ["min", "max"].map(|end| format!("up_to = (SELECT {end}(up_to) FROM {counts} WHERE up_to < 0)"));
    let damages = [
        format!("DELETE FROM {counts} WHERE {newest}"),
        format!("DELETE FROM {counts} WHERE {oldest}"),
        format!("UPDATE {counts} SET packed = set_byte(packed, length(packed) - 1, 4) WHERE {newest}"),
        format!("UPDATE {counts} SET up_to = up_to + (1::bigint << 50) WHERE {oldest}"),
        format!("DELETE FROM {items} WHERE cardinality(up_to) = 2"),
        format!("UPDATE {items} SET items = items[2:] WHERE cardinality(up_to) = 2"),
        format!("UPDATE {items} SET up_to = '{{-5,NULL}}' WHERE cardinality(up_to) = 2"),
    ];
    for (item, damage) in (2 * ITEMS..).step_by(2).zip(damages) {
        for item in [item, item + 1] {
            space.db.run(&photo(item, "t0 t1"));
            space.refresh("auto", "strategy");
        }
        assert_eq!((log_rows(&space), patches(&space)), (4, 1));
        space.db.run(&damage);
        assert_ne!(space.problems(), [""; 0], "{damage}");
        space.rebuild();
    }
    space.assert_exact();
}

#[test]
fn a_feed_sends_its_counts_with_their_logs() {
    let fleet = Fleet::start();
    let space = fleet.create(Spec::MANUAL);
    space.follow(&photo(200, "t1 t2"));
    assert!(log_rows(&fleet.feed(0)) > 0);
    Spec { name: "other", top_k: Some(2), ..Spec::MANUAL }.create(&space.db).assert_exact();
    space.db.run(r#"SELECT tagsim.alter_space('cosines', '{"top_k": 3}')"#);
    Spec { top_k: Some(3), ..Spec::MANUAL }.created(&space.db).assert_exact();
}

#[test]
fn a_tag_gets_its_pairs_when_it_enters_and_loses_them_when_it_leaves() {
    let space = sample();
    let (db, stored) = (&space.db, format!("SELECT sum(length(packed)) FROM {}", space.storage("counts")));
    let before = db.text(&stored);
    space.follow(&format!("{}; {}", photo(1, "rare t1 odd"), photo(3, "rare t2 odd")));
    assert_eq!(db.text(&stored), before);
    // Each way of knowing the tag's items: from this connection's batches, from none, and after it has left.
    space.follow(&photo(5, "rare t3"));
    space.on(&db.another()).follow(&photo(7, "odd rare"));
    space.follow("DELETE FROM annotations WHERE item IN (1, 3)");
    space.follow(&format!("UPDATE annotations SET tag = 't4' WHERE item = 5 AND tag = 't3'; {}", photo(9, "rare t5")));
    assert_eq!(db.count("tagsim.related_tags('cosines', 'rare')"), 2);
}
