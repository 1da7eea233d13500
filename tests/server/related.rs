//! `related_tags` and `suggest_tags`, against plain SQL and on the data that trips such functions up.

use postgres::types::{ToSql, Type};

use crate::harness::{Session, Space, Spec, empty_site, photo, site};

const MEASURES: [(&str, &str); 5] = [
    ("cosine", "count / sqrt(a.n * b.n)"),
    ("probability", "count / a.n"),
    ("count", "count"),
    ("jaccard", "count / (a.n + b.n - count)"),
    ("overlap", "count / least(a.n, b.n)"),
];
const USES: &str = "uses AS (SELECT tag, count(*)::float8 AS n FROM kept GROUP BY tag)";
/// The argument, and the number of rows that it stands for.
const LIMITS: [(&str, i32); 5] = [(", 0", 0), (", 1", 1), (", n => 3", 3), ("", 10), (", NULL", i32::MAX)];

/// A space in which some tags are too rare and some items too large.
fn space() -> Space {
    let db = site();
    db.run(&photo(100, "t0 t1 t2 t3 t4 t5"));
    Spec { min_count: 8, max_tags_per_item: 4, ..Spec::MANUAL }.create(&db)
}

fn assert_related_tags(space: &Space) {
    for (measure, formula) in MEASURES {
        for (n, limit) in LIMITS {
            let actual = format!(
                "SELECT t.tag, r.tag AS other, score, shared_items, ordinality
                 FROM (SELECT DISTINCT tag FROM annotations) t,
                      tagsim.related_tags('cosines', t.tag {n}, measure => '{measure}') WITH ORDINALITY r"
            );
            let expected = format!(
                r#", {USES}, related AS (
                     SELECT c.tag, other_tag, ({formula})::real AS score, count
                     FROM counts c JOIN uses a USING (tag) JOIN uses b ON b.tag = other_tag)
                   SELECT * FROM (SELECT *, rank() OVER (PARTITION BY tag ORDER BY score DESC, other_tag COLLATE "C")
                                  FROM related) r WHERE rank <= {limit}"#
            );
            space.db.assert_same(&actual, &space.expected(&expected));
        }
    }
}

/// Asks with each item's own rows, which hold repeats and rare tags.
fn assert_suggestions(space: &Space) {
    for (n, limit) in LIMITS {
        let actual = format!(
            "SELECT item, s.* FROM (SELECT item, array_agg(tag) AS tags FROM annotations GROUP BY item) i,
                                   tagsim.suggest_tags('cosines', tags {n}) WITH ORDINALITY s"
        );
        let expected = format!(
            r#", {USES},
               given AS (SELECT *, count(*) OVER (PARTITION BY item) AS size
                         FROM (SELECT DISTINCT item, tag FROM annotations) a JOIN uses USING (tag)),
               means AS (SELECT item, other_tag, (sum(count / n) / size)::real AS score
                         FROM given JOIN counts USING (tag)
                         WHERE (item, other_tag) NOT IN (SELECT item, tag FROM given) GROUP BY item, other_tag, size)
               SELECT * FROM (SELECT *, rank() OVER (PARTITION BY item ORDER BY score DESC, other_tag COLLATE "C")
                              FROM means) r WHERE rank <= {limit}"#
        );
        space.db.assert_same(&actual, &space.expected(&expected));
    }
}

#[test]
fn related_tags_and_suggestions_equal_plain_sql_before_and_after_a_refresh() {
    let space = space();
    for write in ["", "DELETE FROM annotations WHERE item < 9; UPDATE annotations SET tag = 'a' WHERE tag = 't2'"] {
        space.follow(write);
        assert_related_tags(&space);
        assert_suggestions(&space);
    }
}

#[test]
fn suggest_tags_takes_a_list_however_a_driver_binds_it() {
    let db = site();
    db.run(
        "CREATE VIEW numbers AS SELECT item, substr(tag, 2)::integer AS tag FROM annotations;
         CREATE VIEW uuids AS SELECT item, lpad(tag::text, 32, '0')::uuid AS tag FROM numbers",
    );
    Spec { source: "numbers", ..Spec::MANUAL }.create(&db);
    Spec { name: "by_uuid", source: "uuids", ..Spec::MANUAL }.create(&db);
    let select = |arguments| format!("SELECT concat_ws('|', tag, score) FROM tagsim.suggest_tags({arguments})");
    let expected = db.rows(&select("'cosines', '{1,2}'"));
    assert_eq!(expected.len(), 10);

    let bound: [(&(dyn ToSql + Sync), _); 5] = [
        (&vec![1_i16, 2], Type::INT2_ARRAY),
        (&vec![Some(2_i32), None, Some(1), Some(2)], Type::INT4_ARRAY),
        (&vec![1_i64, 2, i64::MAX], Type::INT8_ARRAY),
        (&vec!["1", "2"], Type::VARCHAR_ARRAY),
        (&" {{1},{\"2\"}}", Type::TEXT),
    ];
    for parameter in bound {
        let rows = db.client().query_typed(&select("'cosines', $1"), &[parameter]).unwrap();
        assert_eq!(rows.iter().map(|row| row.get(0)).collect::<Vec<String>>(), expected);
    }
    let uuids = "'by_uuid', ARRAY(SELECT lpad(n, 32, '0')::uuid FROM unnest('{1,2}'::text[]) n)";
    let numbered = format!("SELECT right(tag::text, 2)::integer, score FROM tagsim.suggest_tags({uuids})");
    assert_eq!(db.rows(&numbered), expected);
    db.assert_refused(&select("'cosines', 'sunset'"), &["22023"], "sunset");
    assert_eq!(db.error(&select("'cosines', '{1,2'")).code().code(), "22P02");
}

/// Gives these tags, separated by spaces, to each item of a range.
fn tag_items(db: &Session, first: i32, last: i32, tags: &str) {
    db.run(&format!(
        "INSERT INTO annotations SELECT * FROM generate_series({first}, {last}) item, string_to_table('{tags}', ' ') tag"
    ));
}

#[test]
fn a_small_tag_inside_a_huge_one_is_found_with_its_exact_score() {
    let db = empty_site(&[]);
    tag_items(&db, 1, 500_000, "huge");
    tag_items(&db, 250_001, 250_030, "small");
    Spec::MANUAL.create(&db);
    let cosine = db.text("SELECT sqrt(30 / 500000::float8)::real");
    for (arguments, expected) in [
        ("'huge'", format!("small|{cosine}|30")),
        ("'small'", format!("huge|{cosine}|30")),
        ("'huge', measure => 'overlap'", "small|1|30".to_owned()),
    ] {
        assert_eq!(db.text(&format!("SELECT * FROM tagsim.related_tags('cosines', {arguments})")), expected);
    }
}

#[test]
fn a_tag_on_nearly_every_item_does_not_lead_every_list() {
    let db = empty_site(&[]);
    db.run(
        "INSERT INTO annotations SELECT i, 'topic' || i / 50 FROM generate_series(0, 999) i
         UNION ALL SELECT i, 'detail' || i / 50 FROM generate_series(0, 999, 2) i
         UNION ALL SELECT i, 'everywhere' FROM generate_series(0, 999) i WHERE i % 10 > 0",
    );
    Spec::MANUAL.create(&db);
    let led = |measure| {
        db.count(&format!(
            "generate_series(0, 19) i, tagsim.related_tags('cosines', 'topic' || i, 1 {measure}) WHERE tag = 'everywhere'"
        ))
    };
    assert_eq!([led(""), led(", 'count'")], [0, 20]);
}

#[test]
fn asking_for_all_and_joining_fills_a_category_that_the_best_hundred_lack() {
    let db = empty_site(&[]);
    db.run(
        "CREATE TABLE categories AS SELECT 't' || i AS tag, i > 100 AS wanted FROM generate_series(1, 115) i;
         INSERT INTO annotations SELECT item, tag FROM categories, generate_series(1, 3) item WHERE item = 1 OR NOT wanted",
    );
    tag_items(&db, 1, 3, "asked");
    Spec::MANUAL.create(&db);
    for function in ["related_tags", "similar_tags"] {
        let wanted = |n| {
            let all = format!("tagsim.{function}('cosines', 'asked', {n}) JOIN categories USING (tag)");
            db.count(&format!("(SELECT FROM {all} WHERE wanted LIMIT 10) s"))
        };
        assert_eq!([wanted("100"), wanted("NULL")], [0, 10], "{function}");
    }
}

#[test]
fn suggestions_for_two_tags_count_both_and_are_not_swayed_by_a_stray_item() {
    let db = empty_site(&[]);
    tag_items(&db, 1, 10, "beach sand");
    tag_items(&db, 11, 20, "beach sunset sky");
    tag_items(&db, 21, 25, "sunset dusk");
    tag_items(&db, 26, 26, "sunset beach stray");
    Spec::MANUAL.create(&db);
    let suggested = db.rows("SELECT tag FROM tagsim.suggest_tags('cosines', '{beach,sunset}')");
    assert_eq!(suggested, ["sky", "sand", "dusk", "stray"]);
}

#[test]
fn one_lateral_query_serves_a_thousand_uuids_and_keeps_their_type() {
    let db = empty_site(&[]);
    db.run(
        "CREATE TABLE keyed AS SELECT md5('item' || i)::uuid AS item, md5('tag' || (i + step) % 1000)::uuid AS tag
         FROM generate_series(0, 999) i, generate_series(0, 2) step",
    );
    Spec { source: "keyed", ..Spec::MANUAL }.create(&db);
    for (key, call) in [
        ("tag", "similar_tags('cosines', k, 3)"),
        ("tag", "related_tags('cosines', k, 3)"),
        ("tag", "suggest_tags('cosines', ARRAY[k], 3)"),
        ("item", "similar_items('cosines', k, 3)"),
    ] {
        let found = db.text(&format!(
            "SELECT count(*), count(DISTINCT k), pg_typeof({key})
             FROM (SELECT DISTINCT {key} AS k FROM keyed) keys, tagsim.{call} GROUP BY 3"
        ));
        assert_eq!(found, "3000|1000|uuid", "{call}");
    }
}

#[test]
fn an_unknown_or_rare_tag_gives_no_rows_and_no_error() {
    let db = site();
    db.run(&photo(100, "rare t0"));
    Spec { min_count: 2, ..Spec::MANUAL }.create(&db);
    Spec { name: "unbuilt", build: false, ..Spec::MANUAL }.create(&db);
    for (space, tag) in [("cosines", "'rare'"), ("cosines", "'unknown'"), ("cosines", "NULL"), ("unbuilt", "'t0'")] {
        assert_eq!(db.count(&format!("tagsim.related_tags('{space}', {tag})")), 0);
        assert_eq!(db.count(&format!("tagsim.suggest_tags('{space}', ARRAY[{tag}])")), 0);
        assert!(db.holds(&format!("tagsim.neighbourhood_dot('{space}', {tag}) IS NULL")));
    }
    for nothing in ["NULL", "NULL::text[]", "'{}'"] {
        assert_eq!(db.count(&format!("tagsim.suggest_tags('cosines', {nothing})")), 0);
    }
    for arguments in ["'cosines', 12345", "'cosines', NULL", "'cosines', 1e12::bigint", "'unbuilt', 1"] {
        assert_eq!(db.count(&format!("tagsim.similar_items({arguments})")), 0);
    }
}

#[test]
fn a_prefix_keeps_the_suggestions_that_start_so_and_fills_up_with_the_most_used() {
    let db = Spec::MANUAL.create(&site()).db;
    for (given, method) in [("{t20}", "counts"), ("{t20,t2}", "neighbours"), ("{}", "counts")] {
        let suggested = |more| format!("tagsim.suggest_tags('cosines', '{given}', {more}, method => '{method}')");
        let expected = format!(
            r#"SELECT tag, coalesce(score, 0) FROM tagsim.tags('cosines') LEFT JOIN {} USING (tag)
               WHERE tag LIKE 't2%' AND tag <> ALL ('{given}')
               ORDER BY 2 DESC, CASE WHEN score IS NULL THEN items END DESC, tag COLLATE "C" LIMIT 8"#,
            suggested("NULL")
        );
        assert_eq!(db.rows(&format!("SELECT * FROM {}", suggested("8, 'T2'"))), db.rows(&expected));
    }
}

#[test]
fn neighbours_suggest_what_goes_with_the_tags_together() {
    let db = empty_site(&[]);
    for (first, tags) in [
        (0, "apple fruit red ripe"),
        (10, "apple fruit green sour"),
        (40, "store fruit shop cart"),
        (20, "store fruit town bag"),
        (30, "apple store iphone"),
    ] {
        (first..first + 10).for_each(|item| db.run(&photo(item, tags)));
    }
    Spec::MANUAL.create(&db);
    let best = |method| {
        db.text(&format!("SELECT tag FROM tagsim.suggest_tags('cosines', '{{apple,store}}', 1, method => '{method}')"))
    };
    assert_eq!(["counts", "neighbours"].map(best), ["fruit", "iphone"]);
}
