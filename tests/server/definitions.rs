//! What the numbers in a cosine table mean, and what the options do to them.

use crate::harness::{Session, Spec, annotate, empty_site, photo, site, tag_numbers};

/// A site whose items, from 0, have these tags.
fn site_of(items: &[&str]) -> Session {
    let db = empty_site(&[]);
    for (item, tags) in (0..).zip(items) {
        db.run(&photo(item, tags));
    }
    db
}

#[test]
fn repeated_pairs_count_once_and_nulls_not_at_all() {
    let db = site_of(&["a a x", "b x x"]);
    db.run("INSERT INTO annotations VALUES (NULL, 'a'), (NULL, 'b'), (0, NULL), (1, NULL), (NULL, NULL)");
    let space = Spec::MANUAL.create(&db);
    let counts = db.rows("SELECT * FROM tagsim.cooccurrence('cosines') ORDER BY 1, 2");
    assert_eq!(counts, ["a|x|1", "b|x|1", "x|a|1", "x|b|1"]);
    assert_eq!(db.rows("TABLE cosines ORDER BY tag"), ["a|b|1|1", "b|a|1|1"]);
    space.follow("INSERT INTO annotations VALUES (NULL, 'x'), (5, NULL), (5, 'a')");
    space.follow("UPDATE annotations SET item = coalesce(item, 5), tag = nullif(tag, 'a')");
}

#[test]
fn the_empty_string_is_a_tag() {
    let db = site_of(&["a x"]);
    db.run("INSERT INTO annotations VALUES (1, ''), (1, 'x')");
    Spec::MANUAL.create(&db).assert_exact();
    assert_eq!(db.text("SELECT tag FROM cosines WHERE similar_tag = ''"), "a");
}

#[test]
fn an_item_with_too_many_tags_is_skipped_and_reported() {
    let db = site_of(&["a b c c c", "a b c d", "a x"]);
    let space = Spec { max_tags_per_item: 3, ..Spec::MANUAL }.create(&db);
    assert_eq!(space.status("skipped_items, tags"), "1|4");
    assert_eq!(db.count("tagsim.cooccurrence('cosines') WHERE count > 1 OR tag = 'd'"), 0);
    space.assert_exact();
}

#[test]
fn skipped_items_do_not_lift_a_tag_into_the_vocabulary() {
    let db = site_of(&["a x", "a x", "b x", "b x y z"]);
    let space = Spec { max_tags_per_item: 3, min_count: 2, ..Spec::MANUAL }.create(&db);
    assert_eq!(db.text("SELECT tagsim.similarity('cosines', 'a', 'b')"), "NULL");
    space.assert_exact();
}

#[test]
fn a_rare_tag_is_no_dimension_of_any_vector() {
    let db = site_of(&["a x rare", "a x", "b x", "b x"]);
    let space = Spec { min_count: 2, ..Spec::MANUAL }.create(&db);
    assert_eq!(db.rows("TABLE cosines ORDER BY tag"), ["a|b|1|1", "b|a|1|1"]);
    space.assert_exact();
}

#[test]
fn ties_go_to_the_bytewise_lower_tag_whatever_the_collation_or_arrival() {
    let db = site_of(&["é x", "z x", "b x", "a x", "Z x", "B x"]);
    db.run(
        "CREATE COLLATION english (provider = icu, locale = 'en');
         ALTER TABLE annotations ALTER tag TYPE text COLLATE english",
    );
    let space = Spec { top_k: Some(3), ..Spec::MANUAL }.create(&db);
    let list = "SELECT similar_tag FROM cosines WHERE tag = 'z' ORDER BY rank";
    assert_eq!(db.rows(list), ["B", "Z", "a"]);
    space.follow(&photo(9, "A x"));
    assert_eq!(db.rows(list), ["A", "B", "Z"]);
}

#[test]
fn a_large_group_of_ties_is_cut_in_order_as_members_come_and_go() {
    let db = empty_site(&[]);
    db.run("INSERT INTO annotations SELECT i, unnest(ARRAY['hub', 't' || i]) FROM generate_series(300, 101, -1) i");
    let space = Spec::MANUAL.create(&db);
    space.assert_exact();
    space.follow("DELETE FROM annotations WHERE item < 160");
    space.follow(&photo(1, "hub t100"));
}

#[test]
fn the_threshold_is_inclusive_and_applies_to_the_rounded_score() {
    // The cosine of a and b is 3/5, which rounds up as a real. That of a and c is 1/2.
    let db = site_of(&["a x", "b x", "b x", "b x", "b y", "b y", "b y", "b y", "c x", "c p", "c q", "c r"]);
    let rounded = f64::from(0.6_f32);
    for (min_similarity, expected) in [(0.5, &["b", "c"][..]), (rounded, &["b"]), (rounded.next_up(), &[])] {
        Spec { min_similarity, ..Spec::MANUAL }.create(&db).assert_exact();
        assert_eq!(db.rows("SELECT similar_tag FROM cosines WHERE tag = 'a' ORDER BY rank"), expected);
        db.run("SELECT tagsim.drop_space('cosines')");
    }
}

#[test]
fn every_mix_of_options_is_exact_when_built_and_when_refreshed() {
    let db = site();
    for spec in [
        Spec { top_k: Some(1), ..Spec::MANUAL },
        Spec { top_k: Some(1000), ..Spec::MANUAL },
        Spec { top_k: None, ..Spec::MANUAL },
        Spec { top_k: None, min_similarity: 0.7, ..Spec::MANUAL },
        Spec { min_similarity: 1.0, ..Spec::MANUAL },
        Spec { min_count: 10, min_similarity: 0.6, ..Spec::MANUAL },
        Spec { min_count: 1000, ..Spec::MANUAL },
        Spec { max_tags_per_item: 3, min_count: 2, ..Spec::MANUAL },
    ] {
        println!("{spec:?}");
        let space = spec.create(&db);
        space.assert_exact();
        space.follow(&annotate(100..110));
        space.follow("DELETE FROM annotations WHERE item >= 100");
        db.run("SELECT tagsim.drop_space('cosines')");
    }
}

#[test]
fn a_vocabulary_of_several_panels_is_exact() {
    let db = empty_site(&[]);
    db.run(&format!("INSERT INTO annotations SELECT item, 't' || n FROM ({}) s", tag_numbers(0..1200, 4, 330)));
    Spec { top_k: Some(20), min_count: 3, ..Spec::UNTRACKED }.create(&db).assert_exact();
}

#[test]
fn the_defaults_are_as_documented() {
    let db = site();
    db.run(&photo(100, "t0 rare"));
    assert_eq!(db.text("SELECT tagsim.create_space('cosines', 'annotations', 'item', 'tag')"), "cosines");
    let space = Spec { top_k: Some(20), min_count: 5, ..Spec::WORKER }.created(&db);
    let options = space.status("top_k, min_similarity, min_count, max_tags_per_item, maintenance, method");
    assert_eq!(options, "20|0|5|2500|worker|exact");
    space.assert_exact();
}

#[test]
fn an_empty_source_gives_an_empty_table_that_can_grow_and_empty_again() {
    let db = empty_site(&[]);
    let space = Spec::MANUAL.create(&db);
    assert_eq!(space.status("state, tags, items"), "current|0|0");
    assert_eq!(db.count("cosines") + db.count("tagsim.similar_tags('cosines', 'a')"), 0);
    space.assert_exact();
    space.follow(&annotate(0..20));
    space.follow("DELETE FROM annotations");
    assert_eq!(space.status("tags, items"), "0|0");
}
