use super::{demo, retyped};
use crate::harness::{Session, Spec, empty_site, site, tag_numbers};

fn joined(db: &Session, arguments: &str) -> Vec<String> {
    db.rows(&format!(
        "SELECT * FROM tagsim.spelling_variants({arguments}) WHERE tag <> label ORDER BY tag COLLATE \"C\""
    ))
}

#[test]
fn each_spelling_of_the_demo_gets_the_most_used_as_its_label() {
    let db = demo().db;
    let expected = "buildings|building cars|car flowers|flower mountains|mountain sunsets|sunset \
                    waterfal|waterfall waterfalls|waterfall";
    assert_eq!(joined(&db, "'cosines'").join(" "), expected);
    assert_eq!(joined(&db, "'cosines', plurals => false"), ["waterfal|waterfall"]);
    db.assert_same("SELECT tag FROM tagsim.spelling_variants('cosines')", "SELECT DISTINCT tag FROM annotations");
}

#[test]
fn variants_are_the_components_of_the_weighted_edits() {
    let db = empty_site(&[]);
    // Words of 3 to 10 letters between a fixed first and last one.
    db.run(&format!(
        "INSERT INTO annotations
         SELECT item, 'x' || translate(right(hashint4(n)::bit(8)::text, 1 + n % 8), '01', 'an') || 'z' FROM ({}) s",
        tag_numbers(0..300, 4, 90)
    ));
    let space = Spec { min_count: 2, ..Spec::MANUAL }.create(&db);
    for (step, select) in [
        ("used", "SELECT tag, count(*) AS n FROM kept GROUP BY 1"),
        ("scores", "TABLE scores"),
        ("counts", "TABLE counts"),
    ] {
        db.run(&format!("CREATE TABLE {step} AS {}", space.expected(select)));
    }
    for (weight, full_length, alike) in [(0.62, 14, 0.85), (0.7, 30, 0.5), (0.83, 8, 0.0)] {
        let arguments = format!("'cosines', {weight}, {full_length}, {alike}");
        assert!(joined(&db, &arguments).len() > 3);
        let expected = format!(
            "WITH RECURSIVE edits AS (
               SELECT a.tag, b.tag AS other, least(a.n, b.n) AS n, 1 - 1 / length(a.tag)::float8 AS alike,
                      CASE WHEN b.tag LIKE overlay(a.tag PLACING '_' FROM i) THEN 0
                           ELSE least(length(a.tag) / {full_length}::float8, 1) END AS z
               FROM used a, used b, generate_series(2, length(a.tag) - 1) i
               WHERE a.tag <> b.tag AND b.tag IN (
                 overlay(a.tag PLACING '' FROM i FOR 1),
                 overlay(a.tag PLACING translate(substr(a.tag, i, 1), 'an', 'na') FROM i),
                 overlay(a.tag PLACING reverse(substr(a.tag, i, 2)) FROM i))),
             links AS (
               SELECT ARRAY[e.tag, other] AS ends FROM edits e LEFT JOIN scores s ON (s.tag, similar_tag) = (e.tag, other)
               WHERE alike >= {alike} AND z * alike + (1 - z) * coalesce(similarity, 0) >= {weight}
                 AND (z > 0 OR NOT EXISTS (SELECT FROM counts c WHERE (c.tag, other_tag) = (e.tag, other) AND count > n / 10))),
             reach (tag, other) AS (
               SELECT tag, tag FROM used UNION SELECT tag, unnest(ends) FROM reach JOIN links ON other = ANY (ends))
             SELECT DISTINCT ON (r.tag) r.tag, other FROM reach r JOIN used u ON u.tag = other
             ORDER BY r.tag, n DESC, other COLLATE \"C\""
        );
        db.assert_same(&format!("SELECT * FROM tagsim.spelling_variants({arguments})"), &expected);
    }
}

/// Gives each tag an item of its own, and all the same context.
fn in_one_context(db: &Session, tags: &str) {
    db.run(&format!(
        "INSERT INTO annotations SELECT item, unnest(ARRAY[tag, 'context']) FROM unnest({tags}) WITH ORDINALITY t (tag, item)"
    ));
    Spec::MANUAL.create(db);
}

#[test]
fn variants_are_found_in_any_script_and_at_any_length() {
    let db = empty_site(&[]);
    in_one_context(
        &db,
        "'{водопад,Водопады,ガンダム,ｶﾞﾝﾀﾞﾑ,第一季,第二季,\"\",\" \"}'::text[] || repeat('ab', 5000) || (repeat('ab', 5000) || 'b')",
    );
    let found =
        "SELECT left(tag, 9), left(label, 9), length(tag) FROM tagsim.spelling_variants('cosines') WHERE tag <> label";
    assert_eq!(db.rows(found), [" ||1", "ababababa|ababababa|10001", "водопад|Водопады|7", "ｶﾞﾝﾀﾞﾑ|ガンダム|6"]);
    assert_eq!(db.count("tagsim.search('cosines', '{водопад,ｶﾞﾝﾀﾞﾑ}')"), 4);
}

#[test]
fn variants_are_found_in_latin1() {
    let first = empty_site(&[]);
    first.run("CREATE DATABASE western TEMPLATE template0 ENCODING 'LATIN1' LOCALE 'C'");
    let db = first.cluster.connect("western");
    db.run("CREATE EXTENSION tagsim");
    db.create_annotations();
    in_one_context(&db, "'{Été,ete,étés}'::text[]");
    assert_eq!(joined(&db, "'cosines'"), ["Été|ete", "étés|ete"]);
    assert_eq!(db.count("tagsim.search('cosines', '{Été}')"), 3);
}

#[test]
fn any_type_of_text_has_variants() {
    let db = demo().db;
    db.run("CREATE EXTENSION citext; CREATE DOMAIN word AS text");
    let expected = joined(&db, "'cosines'");
    for value in ["tag::varchar(40)", "tag::citext", "tag::word"] {
        retyped(&db, "other", value);
        assert_eq!(joined(&db, "'other'"), expected, "{value}");
    }
}

#[test]
fn tags_that_are_not_text_are_refused_with_a_hint_at_names() {
    let db = retyped(&site(), "cosines", "substr(tag, 2)::integer").db;
    assert!(db.assert_refused("SELECT tagsim.spelling_variants('cosines')", &["42804"], "integer").contains("names"));
}

#[test]
fn tenants_in_a_tags_namespace_never_meet_and_each_keeps_its_variants() {
    let db = crate::harness::empty_site(&[]);
    db.run(
        "INSERT INTO annotations
         SELECT 100 * place + item, tenant || ':' || tag
         FROM unnest('{johnson,johnston,Johnson,2,22}'::text[]) WITH ORDINALITY t (tenant, place), generate_series(1, 9) item,
           unnest(ARRAY['contracts', CASE WHEN item < 4 THEN 'waterfall' ELSE 'waterfalls' END]) tag",
    );
    Spec::MANUAL.create(&db);
    for (place, tenant) in (1..).zip(["johnson", "johnston", "Johnson", "2", "22"]) {
        for word in ["contracts", "waterfall"] {
            let found = format!("FROM tagsim.search('cosines', '{{{tenant}:{word}}}', NULL)");
            assert_eq!(
                db.text(&format!("SELECT item::integer / 100, count(*) {found} GROUP BY 1")),
                format!("{place}|9")
            );
        }
    }
    assert_eq!(
        db.count("tagsim.spelling_variants('cosines') WHERE split_part(tag, ':', 1) <> split_part(label, ':', 1)"),
        0
    );
}

/// Each of these lists of tags is on 120 items, which also have two of the ten tags of its topic.
fn in_topics(lists: &[(&str, &str)]) -> Session {
    let db = empty_site(&[]);
    for (place, (tags, topic)) in lists.iter().enumerate() {
        db.run(&format!(
            "INSERT INTO annotations SELECT 1000 * {place} + i, unnest(string_to_array('{tags}', ',')
               || ARRAY['{topic}' || i % 10, '{topic}' || i / 10 % 10])
             FROM generate_series(1, 120 - {place}) i"
        ));
    }
    Spec::MANUAL.create(&db);
    db
}

#[test]
fn well_used_tags_in_unlike_contexts_are_different_words() {
    let db = in_topics(&[
        ("window", "a"),
        ("windows", "b"),
        ("far", "a"),
        ("får", "b"),
        ("cafe", "c"),
        ("café", "c"),
        ("cafes", "c"),
        ("Window", "c"),
    ]);
    assert_eq!(joined(&db, "'cosines'"), ["Window|window", "cafes|cafe", "café|cafe"]);
    let found = |tag| {
        db.rows(&format!(
            "SELECT DISTINCT item::integer / 1000 FROM tagsim.search('cosines', '{{{tag}}}', NULL) ORDER BY 1"
        ))
    };
    assert_eq!(["window", "får", "café"].map(|tag| found(tag).concat()), ["07", "3", "456"]);
}

#[test]
fn duplicates_are_found_by_spelling_and_by_use_but_siblings_are_not() {
    let db = in_topics(&[
        ("sunset", "a"),
        ("Sunset", "a"),
        ("young adult,ya", "b"),
        ("young adult", "b"),
        ("jane austen", "c"),
        ("austen-jane", "c"),
        ("car", "d"),
        ("automobile", "d"),
        ("sea,seaside", "e"),
        ("2007", "f"),
        ("2008", "f"),
    ]);
    assert_eq!(
        db.rows("SELECT tag, into_tag, reason FROM tagsim.duplicate_tags('cosines') ORDER BY reason"),
        [
            "ya|young adult|abbreviation",
            "Sunset|sunset|spelling",
            "automobile|car|use",
            "austen-jane|jane austen|word order"
        ]
    );
    assert_eq!(db.count("tagsim.duplicate_tags('cosines', 1) WHERE score BETWEEN 0.9 AND 1"), 1);
}
