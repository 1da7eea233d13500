//! Items and tags of many types, through a build, a refresh and the readers.

use crate::harness::{Session, Space, Spec, empty_site, tag_numbers};

/// Uses a type for both items and tags. `key` is an expression that makes a value from the number `n`; it may use
/// `variant` (0 or 1) to spell equal values differently.
fn check(setup: &str, key_type: &str, key: &str) -> Space {
    let db = empty_site(&[]);
    db.run(setup);
    db.run(&format!("CREATE TABLE typed (item {key_type}, tag {key_type})"));
    let insert = |items| {
        format!(
            "INSERT INTO typed
             SELECT (SELECT {key} FROM (SELECT s.item AS n, s.n % 2 AS variant) k),
                    (SELECT {key} FROM (SELECT s.n, s.item % 2 AS variant) k)
             FROM ({}) s",
            tag_numbers(items, 3, 25)
        )
    };
    let key_of = |n| format!("(SELECT {key} FROM (SELECT {n} AS n, 1 AS variant) k)");
    // Tags 40 to 51 go with tag 0 alone, so they tie and the type's order ranks them.
    for n in [47, 41, 50, 44, 40, 49, 43, 51, 46, 42, 48, 45] {
        db.run(&format!("INSERT INTO typed VALUES ({0}, {1}), ({0}, {2})", key_of(n + 100), key_of(n), key_of(0)));
    }
    db.run(&insert(20..70));

    let space = Spec { source: "typed", ..Spec::MANUAL }.create(&db);
    space.assert_exact();
    let type_of = |table, column| column_type(&db, table, column);
    assert_eq!([type_of("cosines", "tag"), type_of("cosines", "similar_tag")], [0, 1].map(|_| type_of("typed", "tag")));

    space.follow(&format!("{}; {}", insert(0..25), insert(65..90)));
    space.follow(&format!("DELETE FROM typed WHERE item = {} OR tag = {}", key_of(30), key_of(41)));
    space.follow(&format!("UPDATE typed SET tag = {} WHERE tag = {}", key_of(39), key_of(2)));
    space.follow(&format!("UPDATE typed SET item = {} WHERE item = {}", key_of(31), key_of(32)));

    let (tag, tag_type) = (key_of(1), type_of("typed", "tag"));
    db.assert_same(
        &format!("SELECT tag::{tag_type}, similarity FROM tagsim.similar_tags('cosines', {tag}::text, NULL)"),
        &space.expected(&format!("SELECT similar_tag, similarity FROM ranked WHERE tag = {tag}")),
    );
    assert_eq!(db.count(&format!("cosines WHERE tag = {tag}")), 5);
    space
}

fn column_type(db: &Session, table: &str, column: &str) -> String {
    db.text(&format!(
        "SELECT atttypid::regtype FROM pg_attribute WHERE attrelid = '{table}'::regclass AND attname = '{column}'"
    ))
}

#[test]
fn text() {
    check("", "text", "(ARRAY['é', 'Z', 'a', '日本'])[n % 4 + 1] || n");
}

#[test]
fn text_that_is_compressed_or_too_long_for_an_index() {
    let noise = "(SELECT string_agg(md5(i::text), '') FROM generate_series(1, 120) i)";
    check("", "text", &format!("CASE n % 8 WHEN 1 THEN {noise} WHEN 2 THEN repeat('x', 5000) ELSE '' END || n"));
}

#[test]
fn varchar() {
    check("", "varchar(12)", "('v' || n)::varchar");
}

#[test]
fn smallint() {
    check("", "smallint", "((n - 45) * 200)::smallint");
}

#[test]
fn integer() {
    check("", "integer", "(n - 45) * 10000000");
}

#[test]
fn bigint() {
    check("", "bigint", "(n - 45) * 80000000000000000");
}

#[test]
fn uuid() {
    check("", "uuid", "md5(n::text)::uuid");
}

#[test]
fn numeric_ignores_trailing_zeros() {
    check("", "numeric", "round((n - 45) / 4.0, 2 + variant)");
}

#[test]
fn citext_ignores_case() {
    check("CREATE EXTENSION citext", "citext", "((ARRAY['tag', 'TAG'])[variant + 1] || n)::citext");
}

#[test]
fn a_nondeterministic_collation_decides_what_is_equal() {
    let setup = "CREATE COLLATION caseless (provider = icu, locale = 'und-u-ks-level2', deterministic = false)";
    check(setup, "text COLLATE caseless", "(ARRAY['tag', 'TAG'])[variant + 1] || n");
}

#[test]
fn an_enum_ranks_ties_in_its_declared_order() {
    let labels: Vec<_> = (0..160).rev().map(|n| format!("'e{n}'")).collect();
    check(&format!("CREATE TYPE label AS ENUM ({})", labels.join(", ")), "label", "('e' || n)::label");
}

#[test]
fn date() {
    check("", "date", "date '2000-01-01' + (n - 45) * 40");
}

#[test]
fn a_domain_over_text() {
    check("CREATE DOMAIN slug AS text NOT NULL CHECK (VALUE ~ '^s')", "slug", "('s' || n)::slug");
}

#[test]
fn a_domain_over_an_integer() {
    check("CREATE DOMAIN id AS integer CHECK (VALUE >= 0)", "id", "(n * 23)::id");
}

#[test]
fn a_composite() {
    check("CREATE TYPE scoped AS (tenant integer, name text)", "scoped", "ROW(n % 3, 'a, \"' || n)::scoped");
}
