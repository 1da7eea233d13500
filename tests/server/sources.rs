//! The kinds of relation that a space can read.

use crate::harness::{Session, Spec, annotate, empty_site, photo, site};

#[test]
fn an_array_column_holds_an_items_tags() {
    let db = site();
    db.run(
        "CREATE TABLE photos AS SELECT item AS id, array_agg(tag) AS tags FROM annotations GROUP BY item;
         INSERT INTO photos VALUES (200, NULL), (201, '{}'), (202, '{t1,NULL,t2,t1}'), (203, '{{t1,t2},{t3,t4}}'),
           (204, '[5:6]={t7,t8}'), (202, '{t9}'), (NULL, '{t1,t2}')",
    );
    let space = Spec { source: "photos", item: "id", tag: "tags", ..Spec::MANUAL }.create(&db);
    space.assert_exact();
    space.follow("UPDATE photos SET tags = tags || '{new}' WHERE id < 10 OR id IN (200, 201)");
    space.follow("UPDATE photos SET tags[1] = 't20' WHERE id BETWEEN 10 AND 20");
    space.follow("UPDATE photos SET tags = NULL WHERE id = 30; DELETE FROM photos WHERE tags = '{t9}'");
}

#[test]
fn arrays_of_other_types_give_tags_of_the_element_type() {
    let db = site();
    for (element, value) in [("bigint", "substr(tag, 2)"), ("uuid", "md5(tag)"), ("numeric", "substr(tag, 2)")] {
        db.run(&format!(
            "CREATE TABLE photos AS SELECT item, array_agg({value}::{element}) AS tag FROM annotations GROUP BY item"
        ));
        let space = Spec { source: "photos", ..Spec::MANUAL }.create(&db);
        assert_eq!(db.text("SELECT DISTINCT pg_typeof(tag) FROM cosines"), element);
        space.follow("UPDATE photos SET tag = tag[2:] WHERE item < 10");
        db.run("SELECT tagsim.drop_space('cosines'); DROP TABLE photos");
    }
}

#[test]
fn a_view_can_split_clean_and_filter() {
    let db = empty_site(&[]);
    db.run(
        "CREATE TABLE posts (id integer, tag_string text, deleted boolean DEFAULT false);
         INSERT INTO posts VALUES (1, 'Sun sea  sand'), (2, 'SUN dusk'), (3, 'sea boat'), (4, 'dusk Sea');
         CREATE VIEW words AS SELECT id AS item, tagsim.clean_tag(word) AS tag
           FROM posts, unnest(string_to_array(tag_string, ' ')) word WHERE NOT deleted",
    );
    let space = Spec { source: "words", ..Spec::MANUAL }.create(&db);
    assert_eq!(space.status("tags, items"), "5|4");
    space.follow("UPDATE posts SET tag_string = tag_string || ' Boat' WHERE id = 2");
    space.follow("UPDATE posts SET deleted = true WHERE id = 1");
}

fn partitioned_site() -> Session {
    let db = empty_site(&[]);
    // One partition is partitioned again, and another has its columns in a different order.
    db.run(
        "DROP TABLE annotations;
         CREATE TABLE annotations (item integer, tag text) PARTITION BY RANGE (item);
         CREATE TABLE low PARTITION OF annotations FOR VALUES FROM (0) TO (50) PARTITION BY HASH (tag);
         CREATE TABLE low0 PARTITION OF low FOR VALUES WITH (MODULUS 2, REMAINDER 0);
         CREATE TABLE low1 PARTITION OF low FOR VALUES WITH (MODULUS 2, REMAINDER 1);
         CREATE TABLE high (gone integer, tag text, item integer);
         ALTER TABLE high DROP gone;
         ALTER TABLE annotations ATTACH PARTITION high FOR VALUES FROM (50) TO (200)",
    );
    db.run(&annotate(0..100));
    db
}

#[test]
fn a_partitioned_table_is_followed_through_its_parent_and_its_partitions() {
    let space = Spec::MANUAL.create(&partitioned_site());
    space.assert_exact();
    space.follow(&annotate(100..110));
    space.follow("INSERT INTO high (item, tag) VALUES (120, 't1'), (120, 't9'); DELETE FROM low0 WHERE item < 10");
    space.follow("UPDATE annotations SET item = item + 50 WHERE item BETWEEN 20 AND 25");
    space.follow("TRUNCATE low1");
}

#[test]
fn partitions_can_come_and_go() {
    let space = Spec::MANUAL.create(&partitioned_site());
    space.follow(
        "CREATE TABLE late AS SELECT item + 200 AS item, tag FROM low;
         ALTER TABLE annotations ATTACH PARTITION late FOR VALUES FROM (200) TO (300)",
    );
    space.follow("DELETE FROM late WHERE tag = 't0'");
    space.follow("ALTER TABLE annotations DETACH PARTITION high");
    space.db.run("DELETE FROM high");
    assert_eq!(space.status("state, pending"), "current|0");
    space.follow("DROP TABLE late");
}

#[test]
fn a_materialized_view_serves_an_untracked_space() {
    let db = site();
    db.run("CREATE MATERIALIZED VIEW snapshot AS TABLE annotations");
    let space = Spec { source: "snapshot", ..Spec::UNTRACKED }.create(&db);
    space.assert_exact();
    space.follow(&format!("{}; REFRESH MATERIALIZED VIEW snapshot", annotate(100..120)));
}

#[test]
fn a_source_that_cannot_be_followed_is_refused_unless_untracked() {
    let db = site();
    db.run(
        "CREATE FUNCTION popular(text) RETURNS boolean STABLE LANGUAGE plpgsql
           AS $$ BEGIN RETURN (SELECT count(*) > 8 FROM public.annotations WHERE tag = $1); END $$;
         CREATE MATERIALIZED VIEW frozen AS TABLE annotations;
         CREATE VIEW by_clock AS SELECT * FROM annotations WHERE now() > '2000-01-01';
         CREATE VIEW by_current_date AS SELECT * FROM annotations WHERE current_date > '2000-01-01';
         CREATE VIEW by_chance AS SELECT * FROM annotations WHERE random() < 2;
         CREATE VIEW by_function AS SELECT * FROM annotations WHERE popular(tag);
         CREATE VIEW nested AS TABLE by_clock;
         CREATE VIEW over_frozen AS TABLE frozen;
         CREATE VIEW over_catalog AS SELECT a.* FROM annotations a JOIN pg_am m ON m.amname = 'heap'",
    );
    for (source, culprit) in [
        ("by_clock", "now"),
        ("by_current_date", "current_date"),
        ("by_chance", "random"),
        ("by_function", "popular"),
        ("nested", "now"),
        ("frozen", "frozen"),
        ("over_frozen", "frozen"),
        ("over_catalog", "pg_am"),
    ] {
        for maintained in [Spec::WORKER, Spec::MANUAL] {
            let hint = db.assert_refused(&Spec { source, ..maintained }.sql(), &["0A000"], culprit);
            assert!(hint.contains("none"), "{hint}");
        }
        Spec { source, ..Spec::UNTRACKED }.create(&db).assert_exact();
        db.run("SELECT tagsim.drop_space('cosines')");
    }
}

#[test]
fn harmless_functions_and_casts_are_allowed_in_a_view() {
    let db = site();
    db.run(
        "CREATE VIEW dressed AS
         SELECT item, concat(upper(tag), '-', (item % 2)::text, format('%s', length(tag)))::varchar AS tag
         FROM annotations WHERE item::text::bigint <> 3",
    );
    let space = Spec { source: "dressed", ..Spec::MANUAL }.create(&db);
    space.follow(&photo(100, "t1 t2 new"));
    assert_eq!(db.count("cosines WHERE tag = 'NEW-03'"), 5);
}
