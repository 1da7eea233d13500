//! Spelling variants, semantic clusters and search.

mod search;
mod semantic;
mod variants;

use crate::harness::{Session, Space, Spec, empty_site};

/// The demo's photos, on which "apple" has two senses and some tags have several spellings.
fn demo() -> Space {
    let db = empty_site(&[]);
    db.run(include_str!("../../../demo/sample.sql"));
    Spec { min_count: 5, ..Spec::MANUAL }.create(&db)
}

/// Creates the functions of `rules.sql`, for the source as it is now.
fn write_rules(space: &Space) {
    for step in ["kept", "counts", "scores"] {
        let select = space.expected(&format!("TABLE {step}"));
        space.db.run(&format!("SET enable_nestloop = off; CREATE TABLE {step} AS {select}; RESET enable_nestloop"));
    }
    space.db.run(include_str!("rules.sql"));
}

/// A space named `name`, with the tags of `annotations` turned into `value`.
fn retyped(db: &Session, name: &'static str, value: &str) -> Space {
    db.run(&format!(
        "DROP TABLE IF EXISTS typed CASCADE; CREATE TABLE typed AS SELECT item, {value} AS tag FROM annotations"
    ));
    Spec { name, source: "typed", ..Spec::MANUAL }.create(db)
}

const READS: [&str; 3] = [
    "SELECT * FROM tagsim.spelling_variants('cosines')",
    "SELECT * FROM tagsim.semantic_clusters('cosines')",
    "SELECT * FROM tagsim.search('cosines', '{waterfall,apple}', 50)",
];

#[test]
fn answers_keep_to_the_snapshot_and_do_not_depend_on_history_or_top_k() {
    let (space, reads) = (demo(), READS.join(";"));
    let reader = space.db.another();
    reader.run("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY");
    let before = reader.rows(&reads);
    space.db.run(
        "UPDATE annotations SET tag = initcap(tag) WHERE item % 3 = 0; DELETE FROM annotations WHERE tag = 'pear'",
    );
    space.catch_up();
    assert_eq!(reader.rows(&reads), before);
    assert!(reader.holds("pg_current_xact_id_if_assigned() IS NULL"));

    let after = space.db.rows(&reads);
    assert_ne!(after, before);
    Spec { name: "fresh", top_k: Some(1), min_similarity: 0.9, ..space.spec }.create(&space.db);
    assert_eq!(space.db.rows(&reads.replace("cosines", "fresh")), after);
}

#[test]
fn an_empty_space_has_no_answers() {
    let space = Spec::MANUAL.create(&empty_site(&[]));
    assert_eq!(space.db.rows(&READS.join(";")), [""; 0]);
}

#[test]
fn a_role_needs_the_cosine_table_and_for_search_the_source() {
    let db = demo().db;
    db.run("CREATE ROLE visitor; SET ROLE visitor");
    READS.iter().for_each(|read| assert_eq!(db.error(read).code().code(), "42501"));
    db.run("RESET ROLE; GRANT SELECT ON cosines TO visitor; SET ROLE visitor");
    assert_eq!(READS.map(|read| db.attempt(read).is_ok()), [true, true, false]);
}

#[test]
fn work_beyond_the_memory_limit_is_refused() {
    let db = empty_site(&[]);
    db.run("INSERT INTO annotations SELECT i / 3, repeat(md5(i::text), 20) FROM generate_series(1, 3000) i");
    Spec::MANUAL.create(&db);
    let reader = db.another();
    reader.run("SET tagsim.max_memory = '16MB'");
    READS[..2].iter().for_each(|read| drop(reader.assert_refused(read, &["53200"], "tagsim.max_memory")));
}

#[test]
fn bad_arguments_are_refused_by_name() {
    let db = Spec::MANUAL.create(&empty_site(&[])).db;
    for (function, name, values) in [
        ("spelling_variants", "min_weight", "1.5 -1 'NaN' NULL"),
        ("spelling_variants", "full_length", "0 NULL"),
        ("spelling_variants", "min_string_similarity", "2"),
        ("spelling_variants", "plurals", "NULL"),
        ("spelling_variants", "short_plural_similarity", "-0.1"),
        ("semantic_clusters", "join_similarity", "1.1"),
        ("semantic_clusters", "merge_similarity", "NULL"),
        ("semantic_clusters", "merge_slack", "-1 'Infinity'"),
        ("semantic_clusters", "candidates", "0"),
    ] {
        for value in values.split(' ') {
            db.assert_refused(&format!("SELECT tagsim.{function}('cosines', {name} => {value})"), &["22023"], name);
        }
    }
    db.assert_refused("SELECT tagsim.search('cosines', '{a}', -1)", &["22023"], "-1");
    db.assert_refused("SELECT tagsim.search('cosines', 'sunset')", &["22023"], "sunset");
}
