//! `similar_items`: the same answer by every route, and only from rows that the caller may see.

use crate::harness::{Session, Space, Spec, annotate, empty_site, photo, site, tag_numbers};

const SPEC: Spec = Spec { min_count: 8, max_tags_per_item: 4, ..Spec::MANUAL };

/// Compares the answers for the `asked` items with plain SQL over the `pairs` that `db` sees, order included.
///
/// The table `vocabulary` holds the tags as of the last refresh.
fn assert_similar_items(db: &Session, pairs: &str, asked: &str) {
    for (n, limit) in [("0", 0), ("1", 1), ("10", 10), ("NULL", i32::MAX)] {
        db.assert_same(
            &format!("SELECT * FROM {asked} asked, tagsim.similar_items('cosines', asked, {n}) WITH ORDINALITY"),
            &format!(
                "WITH sized AS (SELECT *, count(*) OVER (PARTITION BY item) AS size
                                FROM (SELECT DISTINCT item, tag FROM {pairs}) p),
                 kept AS (SELECT item, tag, count(*) OVER (PARTITION BY item)::float8 AS size
                          FROM sized JOIN vocabulary USING (tag) WHERE size <= 4),
                 scores AS (SELECT asked, b.item, (count(*) / sqrt(a.size * b.size))::real AS score
                            FROM {asked} asked JOIN kept a ON a.item = asked
                            JOIN kept b ON b.tag = a.tag AND b.item <> a.item GROUP BY 1, 2, a.size, b.size)
                 SELECT * FROM (SELECT *, rank() OVER (PARTITION BY asked ORDER BY score DESC, item) FROM scores) r
                 WHERE rank <= {limit}"
            ),
        );
    }
}

const ALL: &str = "generate_series(0, 110)";

fn create(db: &Session, spec: Spec) -> Space {
    let space = spec.create(db);
    db.run(&format!("CREATE TABLE vocabulary AS {}", space.expected("SELECT DISTINCT tag FROM kept")));
    db.run("GRANT SELECT ON vocabulary TO PUBLIC");
    space
}

/// Makes the space, and lets the role guest read its cosine table.
fn guest_of(db: &Session, spec: Spec) -> Session {
    create(db, spec);
    db.run("CREATE ROLE guest; GRANT SELECT ON cosines TO guest");
    let guest = db.another();
    guest.run("SET ROLE guest");
    guest
}

#[test]
fn similar_items_equal_plain_sql_and_see_writes_at_once() {
    for maintenance in ["manual", "none"] {
        let db = site();
        db.run(&photo(100, "t0 t1 t2 t3 t4"));
        create(&db, Spec { maintenance, ..SPEC });
        assert_similar_items(&db, "annotations", ALL);

        db.run("BEGIN; DELETE FROM annotations WHERE item = 3 OR (item = 100 AND tag = 't4')");
        db.run(&[photo(101, "t0 t1 new"), photo(4, "a b c d"), annotate(102..104)].join(";"));
        assert_similar_items(&db, "annotations", ALL);
        db.run("COMMIT; TRUNCATE annotations");
        db.run(&annotate(50..60));
        assert_similar_items(&db, "annotations", ALL);
    }
}

#[test]
fn rare_tags_use_the_sources_indexes_and_popular_ones_spare_the_source() {
    let db = empty_site(&[]);
    db.run(&format!(
        "INSERT INTO annotations SELECT item, 't' || n FROM ({}) s;
         INSERT INTO annotations SELECT i, tag FROM generate_series(40000, 40011) i, unnest('{{rare,t0}}'::text[]) tag;
         INSERT INTO annotations VALUES (40012, 't0'), (40011, 't1'), (40011, 't2');
         CREATE INDEX ON annotations (tag); ANALYZE annotations",
        tag_numbers(-40_000..40_000, 2, 3000)
    ));
    create(&db, SPEC);
    assert_similar_items(&db, "annotations", "unnest('{1,2,3,4,5,6,7,8,40000,40011,40012}'::int[])");

    let rows_read = |item| {
        let (db, read) = (db.another(), "seq_tup_read + idx_tup_fetch");
        let rows = db.rows(&format!(
            "SELECT count(*) FROM tagsim.similar_items('cosines', {item});
             SELECT {read} FROM pg_stat_xact_user_tables WHERE relname = 'annotations'"
        ));
        assert_eq!(rows[0], "10");
        rows[1].parse::<u32>().unwrap()
    };
    assert!((1..100).contains(&rows_read(40000)));
    assert_eq!(rows_read(40012), 0);
}

#[test]
fn arrays_and_domains_reach_the_same_answer_through_the_source() {
    for tags in ["array_agg(tag::varchar)", "array_agg(tag::label)", "unnest(array_agg(tag))::label"] {
        let db = site();
        db.run(&format!(
            r#"CREATE DOMAIN label AS text;
               CREATE TABLE "Odd Name" AS SELECT item AS "select", {tags} AS "Tags" FROM annotations GROUP BY item"#
        ));
        create(&db, Spec { source: r#""Odd Name""#, item: "select", tag: "Tags", maintenance: "none", ..SPEC });
        assert_similar_items(&db, "annotations", ALL);
    }
}

#[test]
fn the_caller_needs_select_on_the_sources_two_columns() {
    let db = site();
    let guest = guest_of(&db, SPEC);
    for grant in ["", "GRANT SELECT (item) ON annotations TO guest"] {
        db.run(grant);
        assert_eq!(guest.error("SELECT tagsim.similar_items('cosines', 1)").code().code(), "42501");
    }
    db.run("GRANT SELECT (tag) ON annotations TO guest");
    assert_similar_items(&guest, "annotations", ALL);
}

#[test]
fn row_security_hides_items_and_single_tags() {
    let db = site();
    let guest = guest_of(&db, SPEC);
    db.run("GRANT SELECT ON annotations TO guest");
    assert_similar_items(&guest, "annotations", ALL);
    // The function finds its table only under the caller's own search path.
    db.run(
        "CREATE TABLE hidden AS SELECT generate_series(0, 99, 3) AS item; GRANT SELECT ON hidden TO guest;
         CREATE FUNCTION is_hidden(integer) RETURNS boolean LANGUAGE sql STABLE AS 'SELECT $1 IN (TABLE hidden)';
         ALTER TABLE annotations ENABLE ROW LEVEL SECURITY;
         CREATE POLICY some_rows ON annotations USING (NOT is_hidden(item) AND tag <> 't1')",
    );
    assert!(guest.count("annotations") < db.count("annotations"));
    assert_similar_items(&guest, "annotations", ALL);
    assert_similar_items(&db, "annotations", ALL);
}

#[test]
fn a_view_that_reads_as_its_caller_keeps_the_rules_of_the_tables_under_it() {
    let db = site();
    if !db.holds("current_setting('server_version_num')::integer >= 150000") {
        return;
    }
    db.run(
        "CREATE TABLE photos AS SELECT generate_series(0, 99) AS id;
         CREATE VIEW shown WITH (security_invoker) AS SELECT * FROM annotations WHERE item IN (TABLE photos)",
    );
    let guest = guest_of(&db, Spec { source: "shown", ..SPEC });
    db.run("GRANT SELECT ON shown, annotations TO guest");
    assert_eq!(guest.error("SELECT tagsim.similar_items('cosines', 1)").code().code(), "42501");
    db.run(
        "GRANT SELECT ON photos TO guest; ALTER TABLE photos ENABLE ROW LEVEL SECURITY;
         CREATE POLICY even ON photos USING (id % 2 = 0); SELECT tagsim.refresh('cosines')",
    );
    assert_similar_items(&guest, "annotations WHERE item % 2 = 0", ALL);
}

#[test]
fn a_serializable_reader_locks_nothing_that_every_writer_needs() {
    let db = site();
    let space = create(&db, SPEC);
    db.run("BEGIN ISOLATION LEVEL SERIALIZABLE");
    assert_similar_items(&db, "annotations", ALL);
    let locks =
        |table: &str| db.count(&format!("pg_locks WHERE mode = 'SIReadLock' AND relation = '{table}'::regclass"));
    assert_eq!(locks(&space.storage("queue")), 0);
}

#[test]
fn a_session_that_has_read_a_space_follows_changes_to_its_definition() {
    let db = site();
    let guest = guest_of(&db, SPEC);
    db.run("GRANT SELECT ON annotations TO guest");
    assert_similar_items(&guest, "annotations", ALL);
    db.run(r#"SELECT tagsim.alter_space('cosines', '{"maintenance": "none"}')"#);
    db.run("DELETE FROM annotations WHERE item < 5; ALTER TABLE annotations RENAME TO renamed");
    assert_similar_items(&guest, "renamed", ALL);
    db.run("REVOKE SELECT ON cosines FROM guest");
    guest.assert_refused("SELECT tagsim.similar_items('cosines', 1)", &["42501"], "cosines");
}

#[test]
fn rare_tags_can_weigh_more_and_the_item_need_not_be_saved() {
    let space = Spec { min_count: 8, ..Spec::MANUAL }.create(&site());
    let expected = space.expected(
        ", weights AS (SELECT tag, floor(16 * ln(100 / count(*)::float8) ^ 2) + 1 AS weight FROM kept GROUP BY tag),
         sums AS (SELECT item, sum(weight) AS whole, sum(weight) FILTER (WHERE tag IN ('t0', 't3', 't7')) AS shared
                  FROM kept JOIN weights USING (tag) GROUP BY item)
         SELECT item::text, (shared / sqrt(whole * (SELECT sum(weight) FROM weights WHERE tag IN ('t0', 't3', 't7'))))::real
         FROM sums WHERE shared > 0",
    );
    let db = &space.db;
    db.run(&format!("CREATE TABLE expected AS {expected}"));
    db.assert_same(
        "SELECT * FROM tagsim.similar_items_to('cosines', '{t0,t3,t7,t7,unknown}', NULL, 'idf')",
        "TABLE expected",
    );
    db.run(&photo(100, "t0 t3 t7"));
    db.assert_same("SELECT * FROM tagsim.similar_items('cosines', '100', NULL, 'idf')", "TABLE expected");
}
