//! `facet_tags`: true counts by every route, and only from rows that the caller may see.

use crate::harness::{Session, Space, Spec, annotate, photo, site, tenant_site};

const SPEC: Spec = Spec { min_count: 8, max_tags_per_item: 5, ..Spec::MANUAL };

fn create(db: &Session, spec: Spec) -> Space {
    let space = spec.create(db);
    db.run(&format!("CREATE TABLE vocabulary AS {}", space.expected("SELECT DISTINCT tag FROM kept")));
    space
}

fn assert_facets(db: &Session, most_tags: i32) {
    for (tags, exclude) in [
        ("{t0}", "{}"),
        ("{t0,t1,t0}", "{}"),
        ("{t1}", "{t0,rare}"),
        ("{t0}", "{new,unknown}"),
        ("{rare,t1}", "{}"),
        ("{new}", "{}"),
        ("{t0,unknown}", "{}"),
        ("{t0}", "{t0}"),
    ] {
        db.assert_same(
            &format!("SELECT * FROM tagsim.facet_tags('cosines', '{tags}', 6, 'probability', '{exclude}') WITH ORDINALITY"),
            &format!(
                r#"WITH listed AS (
                     SELECT array_agg(DISTINCT tag) AS tags FROM annotations GROUP BY item
                     HAVING array_agg(tag) @> '{tags}' AND NOT array_agg(tag) && '{exclude}' AND count(DISTINCT tag) <= {most_tags})
                   SELECT tag, (count(*)::float8 / (SELECT count(*) FROM listed))::real, count(*),
                          rank() OVER (ORDER BY count(*) DESC, tag COLLATE "C") AS place
                   FROM listed, unnest(tags) tag JOIN vocabulary USING (tag) WHERE tag <> ALL ('{tags}')
                   GROUP BY tag ORDER BY place LIMIT 6"#
            ),
        );
    }
}

#[test]
fn facets_equal_plain_sql_and_see_writes_at_once() {
    for maintenance in ["manual", "none"] {
        let db = site();
        db.run(&[photo(100, "t0 t1 t2 t3 t4 t5"), photo(101, "t1 t2 rare")].join(";"));
        create(&db, Spec { maintenance, ..SPEC });
        assert_facets(&db, 5);
        db.run("BEGIN; DELETE FROM annotations WHERE item < 3 OR (item = 100 AND tag = 't5')");
        db.run(&[photo(102, "t0 t3 new"), photo(4, "a b c d"), annotate(103..105)].join(";"));
        assert_facets(&db, 5);
    }
}

#[test]
fn with_users_facets_still_count_items() {
    let db = tenant_site();
    create(&db, Spec { user: Some("who"), min_count: 4, ..Spec::MANUAL });
    assert_facets(&db, 2500);
}

#[test]
fn facets_keep_to_the_callers_privileges_and_row_security() {
    let db = site();
    create(&db, SPEC);
    db.run("CREATE ROLE guest; GRANT SELECT ON cosines, vocabulary TO guest; SET ROLE guest");
    assert_eq!(db.error("SELECT tagsim.facet_tags('cosines', '{t0}')").code().code(), "42501");
    db.run(
        "RESET ROLE; GRANT SELECT ON annotations TO guest; ALTER TABLE annotations ENABLE ROW LEVEL SECURITY;
         CREATE POLICY even ON annotations USING (item % 2 = 0); SET ROLE guest",
    );
    assert_facets(&db, 5);
}
