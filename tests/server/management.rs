//! Creating, inspecting, rebuilding and dropping spaces.

use crate::harness::{Spec, annotate, photo, site};

#[test]
fn the_cosine_table_has_four_columns_and_is_read_only() {
    let db = site();
    let space = Spec::MANUAL.create(&db);
    let columns = "SELECT attname, atttypid::regtype FROM pg_attribute WHERE attrelid = 'cosines'::regclass";
    assert_eq!(
        db.rows(&format!("{columns} AND attnum > 0 ORDER BY attnum")),
        ["tag|text", "similar_tag|text", "similarity|real", "rank|integer"]
    );
    for write in ["INSERT INTO cosines VALUES ('a', 'b', 1, 1)", "UPDATE cosines SET tag = 'a'", "DELETE FROM cosines"]
    {
        db.error(write);
    }
    space.assert_exact();
}

#[test]
fn names_may_be_qualified_or_quoted() {
    let db = site();
    db.run(r#"CREATE SCHEMA "My App"; CREATE TABLE "My App"."Order" ("Photo Id", "select") AS TABLE annotations"#);
    let (name, source) = (r#""My App"."Tag Cosines""#, r#""My App"."Order""#);
    let space = Spec { name, source, item: "Photo Id", tag: "select", ..Spec::MANUAL }.create(&db);
    assert_eq!(space.status("space, source"), format!("{name}|{source}"));
    space.follow(&format!(r#"DELETE FROM {source} WHERE "Photo Id" < 10"#));
}

#[test]
fn if_not_exists_returns_the_space_as_it_is() {
    let db = site();
    let create = |top_k| {
        db.text(&format!(
            "SELECT tagsim.create_space('cosines', 'annotations', 'item', 'tag', {top_k}, min_count => 1,
                                        maintenance => 'manual', if_not_exists => true)"
        ))
    };
    assert_eq!(create(5), "cosines");
    let (space, catalog) = (Spec::MANUAL.created(&db), db.catalog());
    assert_eq!(create(2), "cosines");
    assert_eq!(db.catalog(), catalog);
    space.assert_exact();
}

#[test]
fn spaces_describes_each_space() {
    let db = site();
    assert_eq!(db.count("tagsim.spaces"), 0);
    db.run(&[photo(100, "t0 rare"), photo(101, "t0 t1 t2 t3 t4 t5 t6")].join(";"));
    let space =
        Spec { top_k: None, min_similarity: 0.25, min_count: 2, max_tags_per_item: 6, ..Spec::MANUAL }.create(&db);
    Spec { name: "other", ..Spec::UNTRACKED }.create(&db);

    assert_eq!(db.rows("SELECT space, state FROM tagsim.spaces ORDER BY 2"), ["cosines|current", "other|untracked"]);
    assert_eq!(space.status("pg_typeof(space), source"), "regclass|annotations");
    assert_eq!(
        space.status("top_k, min_similarity, min_count, max_tags_per_item, maintenance"),
        "NULL|0.25|2|6|manual"
    );
    assert_eq!(space.status("tags"), db.text(&space.expected("SELECT count(DISTINCT tag) FROM kept")));
    assert_eq!(space.status("items, skipped_items, pending, unwatched, last_error"), "101|1|0|{}|NULL");
    assert_eq!(space.status("last_rebuild <= now(), total_bytes > 0"), "t|t");
}

#[test]
fn rebuild_consumes_the_backlog_and_readers_see_the_old_table_until_commit() {
    let db = site();
    let space = Spec::MANUAL.create(&db);
    let (before, built) = (space.fingerprint(), space.status("last_rebuild"));
    db.run(&annotate(100..150));
    let builder = db.another();
    builder.run("BEGIN; SELECT tagsim.rebuild('cosines')");
    assert_eq!(space.fingerprint(), before);
    builder.run("COMMIT");
    assert_eq!(space.status(&format!("state, pending, last_rebuild > '{built}'")), "current|0|t");
    space.assert_exact();
}

#[test]
fn a_dropped_or_rolled_back_space_leaves_nothing() {
    let db = site();
    let catalog = db.catalog();
    for spec in [Spec::WORKER, Spec::MANUAL, Spec::UNTRACKED] {
        for removal in ["SELECT tagsim.drop_space('cosines')", "DROP VIEW cosines CASCADE"] {
            spec.create(&db);
            db.run(&annotate(100..105));
            db.run(removal);
            assert_eq!(db.catalog(), catalog, "{removal}");
        }
        db.run(&format!("BEGIN; {}; {}; ROLLBACK", spec.sql(), annotate(105..110)));
        assert_eq!(db.catalog(), catalog);
        assert_eq!(db.count("tagsim.spaces"), 0);
    }
}

#[test]
fn spaces_on_one_source_are_independent() {
    let db = site();
    let tags = Spec::MANUAL.create(&db);
    let items = Spec { name: "transposed", item: "tag", tag: "item", min_count: 4, ..Spec::MANUAL }.create(&db);
    tags.follow(&annotate(100..105));
    assert_eq!(items.status("state"), "pending");
    db.run("SELECT tagsim.drop_space('cosines')");
    items.follow(&annotate(105..110));
}

#[test]
fn drop_space_spares_a_users_dependent_view() {
    let db = site();
    let space = Spec::MANUAL.create(&db);
    db.run("CREATE VIEW best AS SELECT * FROM cosines WHERE rank = 1");
    assert_eq!(db.error("SELECT tagsim.drop_space('cosines')").code().code(), "2BP01");
    space.follow(&annotate(100..105));
}
