//! The ways in which a source's rows can change although no table is written.

use crate::harness::{Space, Spec, annotate, empty_site, site};

const FOLD: &str = "CREATE FUNCTION fold(text) RETURNS text IMMUTABLE RETURN $1";
const REFOLD: &str = "CREATE OR REPLACE FUNCTION fold(text) RETURNS text IMMUTABLE RETURN left($1, 2)";

/// A space over the annotations with this expression for their tag.
fn space_with(set_up: &str, tag: &str) -> Space {
    let db = site();
    db.run(&format!("{set_up}; CREATE VIEW shown AS SELECT item, {tag} AS tag FROM annotations a"));
    Spec { source: "shown", ..Spec::MANUAL }.create(&db)
}

#[track_caller]
fn assert_followed(set_up: &str, tag: &str, change: &str) {
    println!("{tag}: {change}");
    let space = space_with(set_up, tag);
    let before = space.fingerprint();
    space.db.another().run(change);
    assert_eq!(space.status("state"), "needs_rebuild");
    space.db.reconnect();
    space.assert_catches_up();
    assert_ne!(space.fingerprint(), before);
}

#[test]
fn a_function_is_replaced_at_any_remove() {
    let norm = |body| format!("{FOLD}; CREATE FUNCTION norm(tag text) RETURNS text IMMUTABLE {body}");
    for body in [
        "RETURN fold(tag)",
        "BEGIN ATOMIC SELECT fold(tag); END",
        "LANGUAGE sql AS 'SELECT public.fold(tag)'",
        r#"LANGUAGE plpgsql SET search_path = public AS 'BEGIN RETURN FOLD(tag); END'"#,
        r#"LANGUAGE plpgsql AS $$ BEGIN EXECUTE 'SELECT "public"."fold"($1)' INTO tag USING tag; RETURN tag; END $$"#,
    ] {
        assert_followed(&norm(body), "norm(tag)", REFOLD);
    }
}

#[test]
fn a_function_is_replaced_behind_an_operator_a_cast_or_an_aggregate() {
    let operator = format!("{FOLD}; CREATE OPERATOR !!! (RIGHTARG = text, FUNCTION = fold)");
    assert_followed(&operator, "!!! tag", REFOLD);
    let by_name = "CREATE FUNCTION norm(text) RETURNS text IMMUTABLE LANGUAGE sql AS 'SELECT OPERATOR(public.!!!) $1'";
    assert_followed(&format!("{operator}; {by_name}"), "norm(tag)", REFOLD);

    let wrap =
        |value| format!("CREATE OR REPLACE FUNCTION wrap(text) RETURNS wrapped IMMUTABLE RETURN ROW({value})::wrapped");
    let cast = format!(
        "CREATE TYPE wrapped AS (inside text); {}; CREATE CAST (text AS wrapped) WITH FUNCTION wrap;
         CREATE FUNCTION norm(text) RETURNS text IMMUTABLE LANGUAGE sql AS 'SELECT ($1::public.wrapped).inside'",
        wrap("$1")
    );
    assert_followed(&cast, "norm(tag)", &wrap("left($1, 2)"));

    let aggregate =
        |start| format!("CREATE OR REPLACE AGGREGATE glue(text) (SFUNC = textcat, STYPE = text, INITCOND = '{start}')");
    assert_followed(&aggregate("a"), "(SELECT glue(t) FROM (VALUES (a.tag)) v (t))", &aggregate("b"));
}

#[test]
fn a_name_in_a_body_comes_to_mean_something_else() {
    let set_up = format!(
        "{FOLD}; CREATE FUNCTION other(text) RETURNS text IMMUTABLE RETURN left($1, 2);
         CREATE SCHEMA first; CREATE SCHEMA second; CREATE FUNCTION second.fold(text) RETURNS text IMMUTABLE RETURN upper($1);
         CREATE FUNCTION norm(text) RETURNS text IMMUTABLE LANGUAGE sql SET search_path = first, public AS 'SELECT fold($1)'"
    );
    for change in [
        "DROP FUNCTION fold; CREATE FUNCTION fold(text) RETURNS text IMMUTABLE RETURN left($1, 2)",
        "ALTER FUNCTION fold RENAME TO unfolded; ALTER FUNCTION other RENAME TO fold",
        "ALTER FUNCTION second.fold SET SCHEMA first",
        "DROP SCHEMA first; ALTER SCHEMA second RENAME TO first",
        "ALTER FUNCTION norm SET search_path = second",
    ] {
        assert_followed(&set_up, "norm(tag)", change);
    }
}

#[test]
fn a_rule_a_text_search_configuration_or_a_whole_row_changes() {
    let rule = r#"CREATE OR REPLACE RULE "_RETURN" AS ON SELECT TO shown DO INSTEAD SELECT item, left(tag, 2) AS tag FROM annotations"#;
    assert_followed("", "tag", rule);

    let words = "CREATE TEXT SEARCH DICTIONARY stems (TEMPLATE = snowball, LANGUAGE = english);
                 CREATE TEXT SEARCH CONFIGURATION words (COPY = simple); ALTER TEXT SEARCH CONFIGURATION words ALTER MAPPING FOR asciiword WITH stems";
    for change in [
        "ALTER TEXT SEARCH CONFIGURATION words ALTER MAPPING FOR asciiword WITH simple",
        "ALTER TEXT SEARCH DICTIONARY stems (LANGUAGE = finnish)",
    ] {
        assert_followed(words, "to_tsvector('words', tag || ' running')::text", change);
    }

    let rows = "CREATE FUNCTION spell(anyelement) RETURNS text IMMUTABLE LANGUAGE sql AS $$ SELECT (to_jsonb($1) - 'item')::text $$";
    for change in ["ALTER TABLE annotations ADD note text DEFAULT 'x'", "ALTER TABLE annotations RENAME tag TO label"] {
        assert_followed(rows, "spell(a)", change);
    }
}

#[test]
fn a_table_that_a_function_reads_is_a_base_table() {
    let aliases = "CREATE TABLE aliases (tag text, alias text); CREATE FUNCTION norm(text) RETURNS text IMMUTABLE";
    let select = "SELECT coalesce(min(alias), $1) FROM public.aliases WHERE tag = $1";
    for body in [
        format!("RETURN ({select})"),
        format!("LANGUAGE sql AS '{select}'"),
        format!("LANGUAGE sql AS '{}'", select.replace("FROM", "FROM (SELECT) one,")),
    ] {
        assert_followed(&format!("{aliases} {body}"), "norm(tag)", "INSERT INTO aliases VALUES ('t1', 't2')");
    }
}

#[test]
fn a_table_that_a_body_only_seems_to_read_costs_nothing() {
    let space = space_with(
        "CREATE TABLE rules (); CREATE UNLOGGED TABLE scratch ();
         CREATE FUNCTION norm(annotations text, scratch text) RETURNS text IMMUTABLE LANGUAGE sql SET search_path = public
           AS $$ SELECT trim(both from annotations) || trim(both from scratch) -- copied from public.rules $$",
        "norm(tag, '')",
    );
    assert_eq!(space.status("state, unwatched"), "current|{}");
}

#[test]
fn what_leaves_the_meaning_alone_costs_no_rebuild() {
    let space = space_with(
        &format!(
            "{FOLD}; CREATE FUNCTION norm(annotations) RETURNS text IMMUTABLE RETURN fold($1.tag);
             CREATE FUNCTION named(tag text) RETURNS text IMMUTABLE LANGUAGE sql AS 'SELECT public.fold(tag)'"
        ),
        "named(norm(a))",
    );
    space.db.run(
        "CREATE FUNCTION unrelated() RETURNS integer RETURN 1; DROP FUNCTION unrelated; COMMENT ON FUNCTION fold IS 'folds';
         CREATE SCHEMA other; CREATE FUNCTION other.fold(text) RETURNS text RETURN 'x'; ALTER FUNCTION norm RENAME TO normal;
         GRANT SELECT ON annotations, shown TO PUBLIC; CREATE INDEX ON annotations (tag); CREATE VIEW above AS TABLE shown",
    );
    assert_eq!(space.status("state, unwatched"), "current|{}");
}

#[test]
fn a_partition_leaves_even_if_its_detaching_is_cut_off() {
    let db = empty_site(&[]);
    db.run(
        "DROP TABLE annotations; CREATE TABLE annotations (item integer, tag text) PARTITION BY RANGE (item);
         CREATE TABLE low PARTITION OF annotations FOR VALUES FROM (0) TO (50);
         CREATE TABLE high PARTITION OF annotations FOR VALUES FROM (50) TO (200)",
    );
    db.run(&annotate(0..100));
    let (space, reader, detacher) = (Spec::WORKER.create(&db), db.another(), db.another());
    reader.run("BEGIN; SELECT count(*) FROM annotations");
    detacher.run("SET lock_timeout = '300ms'");
    assert_eq!(detacher.error("ALTER TABLE annotations DETACH PARTITION high CONCURRENTLY").code().code(), "55P03");
    space.wait_until_drained();
    space.assert_exact();
    assert_eq!(space.status("state, items"), "current|50");
    reader.run("COMMIT");

    // A dump shows the partition as attached.
    db.run("CREATE DATABASE copy");
    db.cluster.tool("pg_dump -f dump");
    db.cluster.tool("psql -X -v ON_ERROR_STOP=1 -f dump copy");
    space.on(&db.cluster.connect("copy")).assert_catches_up();

    space.follow("ALTER TABLE annotations DETACH PARTITION high FINALIZE");
}

#[test]
fn writes_that_an_altered_queue_could_not_take_are_made_up_for() {
    let db = site();
    let space = Spec::MANUAL.create(&db);
    db.run(&format!("CREATE INDEX odd ON {} ((item + 1))", space.storage("queue")));
    db.run(&annotate(100..110));
    space.follow("DROP INDEX tagsim.odd");
}
