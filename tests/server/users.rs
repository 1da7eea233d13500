//! `user_column`: people are counted, not items.

use crate::harness::{Spec, tenant_site};

const BY_USER: Spec = Spec { user: Some("who"), min_count: 2, ..Spec::MANUAL };

#[test]
fn one_bulk_upload_takes_no_tag_over() {
    let db = tenant_site();
    let space = BY_USER.create(&db);
    let upload = |who: i32, first: i32, last: i32| {
        space.follow(&format!(
            "INSERT INTO annotations SELECT i, unnest('{{t0,minka}}'::text[]), 1, {who} FROM generate_series({first}, {last}) i"
        ));
        db.rows("SELECT shared_items FROM tagsim.related_tags('cosines', 't0', NULL) WHERE tag = 'minka'")
    };
    assert_eq!(upload(77, 1000, 4000), [""; 0]);
    assert_eq!(upload(78, 1000, 1000), ["2"]);
    space.follow("DELETE FROM annotations WHERE who = 77 AND item < 4000");
    assert_eq!(upload(79, 1, 0), ["2"]);
    space.follow("DELETE FROM annotations WHERE who = 77");
    assert_eq!(upload(79, 1, 0), [""; 0]);
}

#[test]
fn a_batch_that_is_cut_within_one_user_counts_them_once() {
    let db = tenant_site();
    let space = BY_USER.create(&db);
    db.run(
        "SET tagsim.max_memory = '8MB';
         INSERT INTO annotations SELECT i, 't' || (i * 7 + j * j) % 300, 1, nullif(i % 3, 0)
         FROM generate_series(1000, 2500) i, generate_series(1, 12) j",
    );
    assert_ne!(space.refresh("recalculate", "strategy"), "rebuild");
    db.run("RESET tagsim.max_memory");
    space.assert_equals_fresh_build();
}

#[test]
fn readers_of_items_take_the_tags_of_all_posts_that_are_not_skipped() {
    let db = tenant_site();
    let space = Spec { max_tags_per_item: 3, ..BY_USER }.create(&db);
    assert_ne!(space.status("skipped_items"), "0");
    let expected = space.expected(
        ", sizes AS (SELECT item, count(*) AS size FROM kept GROUP BY 1)
         SELECT b.item::bigint, (count(*) / sqrt((x.size * y.size)::float8))::real
         FROM kept a JOIN kept b USING (tag) JOIN sizes x ON x.item = a.item JOIN sizes y ON y.item = b.item
         WHERE a.item = 7 AND b.item <> 7 GROUP BY b.item, x.size, y.size",
    );
    db.assert_same("SELECT * FROM tagsim.similar_items('cosines', 7, NULL)", &expected);
    let found = "SELECT item::integer FROM tagsim.search('cosines', '{t1}', NULL, variants => false)";
    db.assert_same(found, &space.expected("SELECT item FROM kept WHERE tag = 't1'"));
}
