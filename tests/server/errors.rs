//! Mistakes get a fitting SQLSTATE, the offending value and a hint, and change nothing.

use crate::harness::{MANAGING, READING, Spec, annotate, call, site};

/// Demands that `create_space` refuses each list of arguments, showing the value, and leaves no trace.
fn assert_not_created(setup: &str, states: &[&str], cases: &[(&str, &str)]) {
    let db = site();
    db.run(setup);
    let catalog = db.catalog();
    for (arguments, value) in cases {
        db.assert_refused(&format!("SELECT tagsim.create_space({arguments})"), states, value);
    }
    assert_eq!(db.catalog(), catalog);
    assert_eq!(db.count("tagsim.spaces"), 0);
    Spec::MANUAL.create(&db).assert_exact();
}

#[test]
fn options_out_of_range() {
    let cases = [
        ("top_k => 0", "0"),
        ("top_k => -7", "-7"),
        ("min_similarity => 1.5", "1.5"),
        ("min_similarity => -0.25", "-0.25"),
        ("min_similarity => 'NaN'", "NaN"),
        ("min_count => -3", "-3"),
        ("max_tags_per_item => -9", "-9"),
        ("maintenance => 'nightly'", "nightly"),
        ("method => 'guess'", "guess"),
    ]
    .map(|(option, value)| (format!("'cosines', 'annotations', 'item', 'tag', {option}"), value));
    assert_not_created("", &["22023"], &cases.each_ref().map(|(arguments, value)| (arguments.as_str(), *value)));
}

#[test]
fn null_where_a_value_is_needed() {
    let cases = [
        ("NULL, 'annotations', 'item', 'tag'", "name"),
        ("'cosines', NULL, 'item', 'tag'", "source"),
        ("'cosines', 'annotations', NULL, 'tag'", "item_column"),
        ("'cosines', 'annotations', 'item', 'tag', min_count => NULL", "min_count"),
    ];
    assert_not_created("", &["22023", "22004"], &cases);
}

#[test]
fn columns_that_do_not_exist() {
    let cases = [
        ("'cosines', 'annotations', 'photo_id', 'tag'", "photo_id"),
        ("'cosines', 'annotations', 'item', 'Item'", "Item"),
        ("'cosines', 'annotations', 'item', 'gone'", "gone"),
    ];
    assert_not_created("ALTER TABLE annotations ADD gone text; ALTER TABLE annotations DROP gone", &["42703"], &cases);
}

#[test]
fn types_that_cannot_be_compared() {
    let cases = [
        ("'cosines', 'odd', 'item', 'document'", "json"),
        ("'cosines', 'odd', 'place', 'item'", "point"),
        ("'cosines', 'odd', 'item', 'places'", "point"),
    ];
    let setup = "CREATE TABLE odd (item integer, document json, place point, places point[])";
    assert_not_created(setup, &["0A000", "42804"], &cases);
}

#[test]
fn relations_that_are_no_source() {
    let cases = [("'cosines', 'by_tag', 'item', 'tag'", "by_tag"), ("'cosines', 'shape', 'item', 'tag'", "shape")];
    let setup = "CREATE INDEX by_tag ON annotations (item, tag); CREATE TYPE shape AS (item integer, tag text)";
    assert_not_created(setup, &["0A000", "42809"], &cases);
}

#[test]
fn names_that_are_taken_or_impossible() {
    let cases = [
        ("'taken', 'annotations', 'item', 'tag'", "taken"),
        ("'taken', 'annotations', 'item', 'tag', if_not_exists => true", "taken"),
        ("'nowhere.cosines', 'annotations', 'item', 'tag'", "nowhere"),
        ("'a.b.c.d', 'annotations', 'item', 'tag'", "a.b.c.d"),
    ];
    assert_not_created("CREATE TABLE taken ()", &["42P07", "42809", "3F000", "42601"], &cases);
}

#[test]
fn an_error_in_the_source_is_passed_on_and_leaves_nothing() {
    let db = site();
    db.run("CREATE VIEW broken AS SELECT item, tag FROM annotations WHERE 100 / (item - 90) < 1000");
    let catalog = db.catalog();
    assert_eq!(db.error(&Spec { source: "broken", ..Spec::WORKER }.sql()).code().code(), "22012");
    assert_eq!(db.catalog(), catalog);
    assert_eq!(db.count("tagsim.progress"), 0);
}

#[test]
fn a_relation_that_is_not_a_space() {
    let db = site();
    Spec::MANUAL.create(&db);
    db.run("CREATE VIEW lookalike AS TABLE cosines");
    for function in MANAGING.iter().chain(READING) {
        for relation in ["annotations", "lookalike"] {
            db.assert_refused(&call(function, relation), &["42809"], relation);
        }
    }
}

#[test]
fn only_the_owner_manages_a_space_and_a_grant_opens_the_readers() {
    let db = site();
    db.run(
        "CREATE ROLE app; CREATE ROLE guest;
         GRANT CREATE ON SCHEMA public TO app, guest; ALTER TABLE annotations OWNER TO app; SET ROLE app",
    );
    let space = Spec::MANUAL.create(&db);
    let guest = db.another();
    guest.run("SET ROLE guest");
    for function in READING {
        assert_eq!(guest.error(&call(function, "cosines")).code().code(), "42501", "{function}");
    }

    db.run("GRANT SELECT ON cosines, annotations TO guest");
    for function in READING {
        assert_eq!(guest.rows(&call(function, "cosines")), db.rows(&call(function, "cosines")));
    }
    for function in MANAGING {
        guest.assert_refused(&call(function, "cosines"), &["42501"], "cosines");
    }
    guest.assert_refused(&Spec { name: "mine", ..Spec::WORKER }.sql(), &["42501"], "annotations");
    space.follow(&annotate(100..105));
}

#[test]
fn bad_arguments_for_an_existing_space() {
    let db = site();
    let space = Spec::MANUAL.create(&db);
    for (function, state, value) in [
        ("refresh($, 'quickly')", "22023", "quickly"),
        ("similar_tags($, 't1', -4)", "22023", "-4"),
        ("similar_tags($, 't1', measure => 'euclid')", "22023", "euclid"),
        ("related_tags($, 't1', measure => 'dice')", "22023", "dice"),
        ("related_tags($, 't1', -4)", "22023", "-4"),
        ("suggest_tags($, '{t1}', -4)", "22023", "-4"),
        ("similar_items($, 1, -4)", "22023", "-4"),
        ("neighbourhood_dot($, 't1', depth => -2)", "22023", "-2"),
        ("similarity($, 't1', 't2', 'euclid')", "22023", "euclid"),
        (r#"alter_space($, '{"top_k": -7}')"#, "22023", "-7"),
        (r#"alter_space($, '{"top_k": "many"}')"#, "22023", "many"),
        (r#"alter_space($, '{"top_k": 2, "topk": 3}')"#, "22023", "topk"),
        (r#"alter_space($, '{"maintenance": "nightly"}')"#, "22023", "nightly"),
        ("watch($, 'annotations', 'photo_id')", "42703", "photo_id"),
    ] {
        db.assert_refused(&call(function, "cosines"), &[state], value);
    }
    space.follow(&annotate(100..105));
}
