//! Views over several tables, and how a write to each finds its items.

use crate::harness::{Space, Spec, annotate, photo, site};

/// A space over the annotations of those photos that are not private.
fn public_photos(spec: Spec) -> Space {
    let db = site();
    db.run(
        "CREATE TABLE photos (id integer PRIMARY KEY, private boolean DEFAULT false, views integer DEFAULT 0);
         INSERT INTO photos SELECT generate_series(0, 109);
         CREATE VIEW shown AS SELECT a.item, a.tag FROM annotations a JOIN photos p ON p.id = a.item WHERE NOT p.private",
    );
    Spec { source: "shown", ..spec }.create(&db)
}

/// A space over a view with this query.
fn space_over(query: &str) -> Space {
    let db = site();
    db.run(&format!("CREATE VIEW shown AS {query}"));
    Spec { source: "shown", ..Spec::MANUAL }.create(&db)
}

/// Demands that a write leaves the space in this state, and that a refresh then makes it exact.
#[track_caller]
fn assert_leads_to(space: &Space, write: &str, state: &str) {
    space.db.run(write);
    assert_eq!(space.status("state"), state, "{write}");
    assert_eq!(space.refresh("delta", "strategy") == "rebuild", state == "needs_rebuild", "{write}");
    assert_eq!(space.status("state"), "current");
    space.assert_exact();
}

#[test]
fn the_table_of_the_item_column_is_watched_and_the_others_are_named() {
    let space = public_photos(Spec::MANUAL);
    let notices = space.db.take_notices();
    assert!(notices.iter().any(|notice| notice.contains("photos")), "{notices:?}");
    assert_eq!(space.status("unwatched"), "{photos}");
    assert_leads_to(&space, &annotate(100..120), "pending");
}

#[test]
fn a_write_to_an_unwatched_table_schedules_a_rebuild() {
    let space = public_photos(Spec::MANUAL);
    assert_leads_to(&space, "UPDATE photos SET views = views + 1", "current");
    assert_leads_to(&space, "UPDATE photos SET private = true WHERE id < 10", "needs_rebuild");
    assert_leads_to(&space, "DELETE FROM photos WHERE id = 20", "needs_rebuild");
    assert_leads_to(&space, "INSERT INTO photos VALUES (20)", "needs_rebuild");
}

#[test]
fn watch_narrows_a_write_to_its_item() {
    let space = public_photos(Spec::MANUAL);
    space.follow("SELECT tagsim.watch('cosines', 'photos', 'id')");
    assert_eq!(space.status("unwatched"), "{}");
    assert_leads_to(&space, "UPDATE photos SET views = views + 1", "current");
    assert_leads_to(&space, "UPDATE photos SET private = true WHERE id < 10", "pending");
    assert_leads_to(&space, "UPDATE photos SET id = 500 WHERE id = 30", "pending");
    space.rebuild();
    assert_leads_to(&space, "DELETE FROM photos WHERE id = 20", "pending");
    assert_leads_to(&space, "TRUNCATE photos", "needs_rebuild");
}

#[test]
fn a_photo_that_turns_private_leaves_every_count_and_score() {
    let space = public_photos(Spec::WORKER);
    for setup in ["", "SELECT tagsim.watch('cosines', 'photos', 'id')"] {
        space.follow(setup);
        let before = space.fingerprint();
        space.follow(&photo(100, "t1 t2 secret"));
        assert_ne!(space.fingerprint(), before);
        space.follow("UPDATE photos SET private = true WHERE id = 100");
        assert_eq!(space.fingerprint(), before);
        space.db.run("DELETE FROM annotations WHERE item = 100; UPDATE photos SET private = false");
    }
}

#[test]
fn watch_refuses_a_table_that_the_source_does_not_read() {
    let space = public_photos(Spec::MANUAL);
    space.db.run("CREATE TABLE albums (id integer)");
    space.db.assert_refused("SELECT tagsim.watch('cosines', 'albums', 'id')", &["22023", "42809"], "albums");
    assert_eq!(space.status("unwatched"), "{photos}");
}

#[test]
fn renaming_a_tag_in_a_table_of_names_reaches_every_item() {
    let db = site();
    db.run(
        "CREATE TABLE names AS SELECT DISTINCT tag AS id, upper(tag) AS name FROM annotations;
         CREATE VIEW named AS SELECT item, name AS tag FROM annotations JOIN names ON id = tag",
    );
    let space = Spec { source: "named", ..Spec::MANUAL }.create(&db);
    assert_leads_to(&space, "UPDATE names SET name = 'sunset' WHERE id IN ('t1', 't2')", "needs_rebuild");
}

#[test]
fn an_item_column_is_traced_through_nested_views_and_aliases() {
    let db = site();
    db.run(
        "CREATE VIEW inner_view AS SELECT upper(tag) AS label, item AS photo FROM annotations WHERE tag <> 't3';
         CREATE VIEW shown AS SELECT s.photo AS item, s.label AS tag FROM (TABLE inner_view) s",
    );
    let space = Spec { source: "shown", ..Spec::MANUAL }.create(&db);
    assert_eq!(space.status("unwatched"), "{}");
    assert_leads_to(&space, &annotate(95..105), "pending");
}

#[test]
fn a_view_whose_rows_depend_on_other_items_stays_right() {
    for query in [
        "SELECT item / 2 AS item, tag FROM annotations",
        "SELECT item, tag FROM annotations ORDER BY item, tag LIMIT 200",
        "SELECT DISTINCT ON (tag, item % 5) item, tag FROM annotations ORDER BY tag, item % 5, item",
        "SELECT item, tag FROM (SELECT *, count(*) OVER (PARTITION BY tag) FROM annotations) s WHERE count % 2 = 0",
        "SELECT item, tag FROM annotations WHERE tag NOT IN (SELECT tag FROM annotations WHERE item = 0)",
        "SELECT a.item, b.tag FROM annotations a JOIN annotations b ON b.item = a.item - 1",
        "SELECT item, tag FROM annotations UNION ALL SELECT item + 1, tag FROM annotations",
    ] {
        println!("{query}");
        let space = space_over(query);
        space.follow("DELETE FROM annotations WHERE item IN (0, 3, 11)");
        space.follow(&photo(0, "t0 t1 t9"));
    }
}

#[test]
fn a_view_that_groups_by_item_stays_right() {
    let space = space_over("SELECT item, array_agg(tag) AS tag FROM annotations GROUP BY item HAVING count(*) > 3");
    space.follow("DELETE FROM annotations WHERE item < 30 AND tag = 't0'");
    space.follow(&annotate(100..105));
}

#[test]
fn a_replaced_view_is_followed_to_its_new_tables() {
    let space = space_over("TABLE annotations");
    let replacement = "CREATE TABLE archive AS SELECT * FROM annotations WHERE item < 50;
                       CREATE OR REPLACE VIEW shown AS TABLE archive";
    assert_leads_to(&space, replacement, "needs_rebuild");
    assert_leads_to(&space, "DELETE FROM archive WHERE item < 5", "pending");
    assert_leads_to(&space, "DELETE FROM annotations", "current");
}

#[test]
fn watch_refuses_a_column_that_the_source_ties_to_something_else() {
    for query in [
        "SELECT item, name AS tag FROM taggings JOIN tags ON tags.id = tag_id",
        "SELECT item, name AS tag FROM (SELECT item, tag_id::bigint AS id FROM taggings) t JOIN tags USING (id)",
        "SELECT item * 10 + 1 AS item, name AS tag FROM taggings JOIN tags ON tags.id = tag_id",
        "SELECT item, (SELECT name FROM tags WHERE id = tag_id) AS tag FROM taggings",
        "SELECT item, tag_id::text AS tag FROM taggings WHERE tag_id IN (SELECT id FROM tags WHERE name <> 'sky')",
        "WITH named AS (SELECT * FROM taggings, tags WHERE id = ANY (ARRAY[tag_id]) AND tag_id = id) SELECT item, name AS tag FROM named",
    ] {
        println!("{query}");
        let db = site();
        db.run(&format!(
            "CREATE TABLE tags AS SELECT id, 'name' || id AS name FROM generate_series(0, 29) id;
             CREATE TABLE taggings AS SELECT item, substr(tag, 2)::integer AS tag_id FROM annotations;
             CREATE VIEW shown AS {query}"
        ));
        let space = Spec { source: "shown", ..Spec::MANUAL }.create(&db);
        let notices = db.take_notices().join("\n");
        assert!(notices.contains("public.tags will schedule") && !notices.contains("'public.tags'"), "{notices}");
        db.assert_refused("SELECT tagsim.watch('cosines', 'tags', 'id')", &["22023"], "\"id\"");
        db.assert_refused("SELECT tagsim.watch('cosines', 'taggings', 'tag_id')", &["22023"], "tag_id");
        assert_leads_to(&space, "UPDATE tags SET name = 'sky' WHERE id = 3", "needs_rebuild");
    }
}

#[test]
fn the_notice_gives_the_watch_and_a_replaced_view_can_void_it() {
    let space = public_photos(Spec::MANUAL);
    let notices = space.db.take_notices().join("\n");
    let advice = notices.split_once(", run ").expect(&notices).1.split_inclusive(')').next().unwrap();
    space.db.run(&format!("SELECT {advice}"));
    assert_eq!(space.status("unwatched"), "{}");
    space.follow(
        "ALTER TABLE annotations ADD owner integer DEFAULT 3;
         CREATE OR REPLACE VIEW shown AS SELECT item, tag FROM annotations JOIN photos ON id = owner WHERE NOT private",
    );
    assert_leads_to(&space, "UPDATE photos SET private = true WHERE id = 3", "needs_rebuild");
}
