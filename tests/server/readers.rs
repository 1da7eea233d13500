//! The functions that read a space.

use postgres::types::{ToSql, Type};

use crate::harness::{Space, Spec, empty_site, photo, site};

/// Compares `similar_tags` for every tag with the first `limit` of the reference's ranking, order included.
pub fn assert_similar_tags(space: &Space, n_argument: &str, limit: i32) {
    space.db.assert_same(
        &format!(
            "SELECT t.tag, s.tag AS similar_tag, s.similarity, s.ordinality::int
             FROM (SELECT DISTINCT tag FROM annotations) t,
                  tagsim.similar_tags('cosines', t.tag {n_argument}) WITH ORDINALITY s"
        ),
        &space.expected(&format!("SELECT * FROM ranked WHERE rank <= {limit}")),
    );
}

#[test]
fn similar_tags_is_exact_below_and_above_top_k() {
    let space = Spec { min_count: 8, ..Spec::MANUAL }.create(&site());
    for n in [1, 5, 6, 15, 1000] {
        assert_similar_tags(&space, &format!(", n => {n}"), n);
    }
    assert_similar_tags(&space, "", 10);
    assert_similar_tags(&space, ", n => NULL", i32::MAX);
}

#[test]
fn similar_tags_honours_min_similarity_and_follows_a_refresh() {
    let space = Spec { top_k: Some(2), min_similarity: 0.7, ..Spec::MANUAL }.create(&site());
    assert_similar_tags(&space, ", NULL", i32::MAX);
    space.follow("DELETE FROM annotations WHERE item < 10 OR tag = 't3'");
    assert_similar_tags(&space, ", NULL", i32::MAX);
    assert_similar_tags(&space, ", 3", 3);
}

#[test]
fn similarity_scores_any_pair_listed_or_not() {
    let space = Spec { top_k: Some(1), min_similarity: 0.8, ..Spec::MANUAL }.create(&site());
    space.db.assert_same(
        "WITH t AS (SELECT DISTINCT tag FROM annotations)
         SELECT * FROM (SELECT a.tag, b.tag AS other, tagsim.similarity('cosines', a.tag, b.tag) AS score
                        FROM t a, t b WHERE a.tag <> b.tag) s WHERE score IS DISTINCT FROM 0",
        &space.expected("TABLE scores"),
    );
}

#[test]
fn similarity_is_zero_for_an_empty_vector_and_null_outside_the_vocabulary() {
    let db = site();
    db.run(&[photo(100, "loner"), photo(101, "loner"), photo(102, "rare t0")].join(";"));
    Spec { min_count: 2, ..Spec::MANUAL }.create(&db);
    let score = |pair| db.text(&format!("SELECT tagsim.similarity('cosines', {pair})"));
    assert_eq!(["'t0', 't0'", "'t0', 'loner'", "'loner', 'loner'"].map(score), ["1", "0", "0"]);
    assert_eq!(["'t0', 'rare'", "'unknown', 't0'", "'t0', NULL"].map(score), ["NULL"; 3]);
    for tag in ["'loner'", "'rare'", "'unknown'", "NULL"] {
        for n in ["3", "NULL"] {
            assert_eq!(db.count(&format!("tagsim.similar_tags('cosines', {tag}::text, {n})")), 0, "{tag}");
        }
    }
}

/// A space whose tags are `value`, an expression over the sample's `tag`.
fn space_of(value: &str) -> Space {
    let db = site();
    db.run(&format!("CREATE TABLE typed AS SELECT item, {value} AS tag FROM annotations"));
    Spec { source: "typed", ..Spec::MANUAL }.create(&db)
}

/// Binds a tag as a driver would, and demands the list of the tag `literal`, with tags of the type `returned`.
fn assert_form(space: &Space, tag: &(dyn ToSql + Sync), bound_as: Type, literal: &str, returned: &str) {
    let listed = format!("SELECT similar_tag, '{returned}', true FROM cosines WHERE tag = '{literal}' ORDER BY rank");
    let expected = space.db.rows(&listed);
    assert_eq!(expected.len(), 5);
    let query = "SELECT concat_ws('|', tag, pg_typeof(tag), similarity = tagsim.similarity('cosines', $1, tag))
                 FROM tagsim.similar_tags('cosines', $1, 5)";
    let rows = space.db.client().query_typed(query, &[(tag, bound_as)]).unwrap();
    assert_eq!(rows.iter().map(|row| row.get(0)).collect::<Vec<String>>(), expected);
}

#[test]
fn any_integer_or_text_argument_reaches_a_space_of_integers() {
    let space = space_of("substr(tag, 2)::integer * 10000");
    assert_form(&space, &10_000_i16, Type::INT2, "10000", "bigint");
    assert_form(&space, &10_000_i32, Type::INT4, "10000", "bigint");
    assert_form(&space, &10_000_i64, Type::INT8, "10000", "bigint");
    assert_form(&space, &"10000", Type::TEXT, "10000", "text");
    assert_form(&space, &"10000", Type::VARCHAR, "10000", "text");
    assert_eq!(space.db.text("SELECT DISTINCT pg_typeof(tag) FROM tagsim.cooccurrence('cosines')"), "text");
}

#[test]
fn an_integer_argument_reaches_a_space_of_numerals() {
    assert_form(&space_of("substr(tag, 2)"), &1_i32, Type::INT4, "1", "bigint");
}

#[test]
fn a_uuid_or_text_argument_reaches_a_space_of_uuids() {
    let space = space_of("md5(tag)::uuid");
    let tag = space.db.text("SELECT md5('t1')::uuid");
    assert_form(&space, &tag.to_uppercase(), Type::TEXT, &tag, "text");
    space.db.assert_same(
        &format!(
            "SELECT tag, tagsim.similarity('cosines', '{tag}'::uuid, tag)
             FROM tagsim.similar_tags('cosines', '{tag}'::uuid, 5)"
        ),
        &format!("SELECT similar_tag, similarity FROM cosines WHERE tag = '{tag}'"),
    );
    assert_eq!(space.db.error("SELECT tagsim.similar_tags('cosines', 'sunset')").code().code(), "22P02");
}

#[test]
fn readers_write_nothing_and_keep_to_the_snapshot() {
    let db = site();
    let space = Spec::MANUAL.create(&db);
    let reads = "TABLE cosines ORDER BY tag, rank;
                 SELECT * FROM tagsim.similar_tags('cosines', 't1', 3);
                 SELECT * FROM tagsim.similar_tags('cosines', 't1', NULL);
                 SELECT tagsim.similarity('cosines', 't1', 't2');
                 SELECT * FROM tagsim.related_tags('cosines', 't1');
                 SELECT * FROM tagsim.suggest_tags('cosines', '{t1,t2}');
                 SELECT * FROM tagsim.similar_items('cosines', 50);
                 SELECT tagsim.neighbourhood_dot('cosines', 't1');
                 SELECT * FROM tagsim.cooccurrence('cosines') ORDER BY 1, 2;
                 SELECT * FROM tagsim.verify('cosines');
                 SELECT tags, items FROM tagsim.spaces";
    let reader = db.another();
    reader.run("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY");
    let before = reader.rows(reads);
    space.follow("DELETE FROM annotations WHERE item < 20");
    space.rebuild();
    assert_eq!(reader.rows(reads), before);
    assert!(reader.holds("pg_current_xact_id_if_assigned() IS NULL"));
    reader.run("COMMIT");
    assert_ne!(reader.rows(reads), before);
    assert_eq!(reader.rows(reads), db.rows(reads));
}

#[test]
fn a_lookup_by_tag_reaches_an_index() {
    let db = empty_site(&[]);
    db.run("INSERT INTO annotations SELECT i / 3, 't' || i FROM generate_series(1, 6000) i");
    Spec::MANUAL.create(&db);
    let plan = db.rows("ANALYZE; EXPLAIN SELECT * FROM cosines WHERE tag = 't7'").join("\n");
    assert!(plan.lines().any(|line| line.contains("Index Cond") && line.contains("t7")), "{plan}");
}

#[test]
fn clean_tag_trims_normalizes_and_lowers() {
    let db = empty_site(&[]);
    for (arguments, expected) in [
        (r"E' \tSunSet\n'", "sunset"),
        ("'New York'", "new york"),
        ("'CAFE\u{301}'", "caf\u{e9}"),
        ("'МОСКВА'", "москва"),
        ("'Москва', latin_only => true", "NULL"),
        ("'Café', latin_only => true", "café"),
        ("' abc ', max_length => 3", "abc"),
        ("'e\u{301}e\u{301}e\u{301}', max_length => 3", "\u{e9}\u{e9}\u{e9}"),
        ("'abcd', max_length => 3", "NULL"),
        ("repeat('a', 32)", &"a".repeat(32)),
        ("repeat('a', 33)", "NULL"),
        ("'   '", "NULL"),
        ("''", "NULL"),
        ("NULL", "NULL"),
    ] {
        assert_eq!(db.text(&format!("SELECT tagsim.clean_tag({arguments})")), expected, "{arguments}");
    }
    assert_eq!(db.text("SELECT provolatile FROM pg_proc WHERE oid = 'tagsim.clean_tag'::regproc"), "i");
}
