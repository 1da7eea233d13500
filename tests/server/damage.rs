//! An owner can edit a space's storage, and a disk can damage it. That gives an error, never a crash.

use fastrand::Rng;

use crate::harness::{READING, Space, Spec, annotate, call, photo, site};

/// Demands that each use of the space either succeeds or points at `rebuild`, and that a rebuild then mends it.
fn assert_survives(space: &Space, damage: &str) {
    println!("{damage}");
    space.db.run(damage);
    // A new connection has no model in its cache.
    let db = space.db.another();
    db.run("UPDATE annotations SET item = (item + 41) % 100 WHERE item % 9 = 0");
    let uses = READING.iter().chain(&["verify($)", "refresh($)"]).map(|function| call(function, "cosines"));
    for query in uses.chain(["TABLE tagsim.spaces".into(), "TABLE cosines".into()]) {
        if let Err(error) = db.attempt(&query) {
            let error = error.as_db_error().expect("the connection should last");
            let points_at_rebuild = error.hint().is_some_and(|hint| hint.contains("rebuild"));
            assert!(points_at_rebuild && error.code().code() != "XX000", "{damage}\n{query}\n{error}");
        }
    }
    space.rebuild();
    space.assert_verified();
}

#[test]
fn changed_bytes_are_survived() {
    let (space, mut rng) = (Spec::MANUAL.create(&site()), Rng::with_seed(1));
    for _ in 0..12 {
        for (table, column) in [("counts", "packed"), ("items", "packed"), ("stats", "packed"), ("tags", "spare")] {
            let (place, any) = (format!("{} % least(length({column}), 390)", rng.u32(..1000)), rng.u8(..));
            let damaged = match rng.u32(..4) {
                0 => format!("substr({column}, 1, {place})"),
                _ => format!("set_byte({column}, {place}, {})", rng.choice([0, 127, 255, any]).unwrap()),
            };
            assert_survives(&space, &format!("UPDATE {} SET {column} = {damaged}", space.storage(table)));
        }
    }
    space.assert_exact();
}

#[test]
fn changed_rows_are_survived() {
    let space = Spec::MANUAL.create(&site());
    let state = |field, value| format!("UPDATE $ SET state = jsonb_set(state::jsonb, '{{{field}}}', '{value}')");
    let edits = [
        ("tags", "DELETE FROM $ WHERE id % 2 = 0"),
        ("tags", "UPDATE $ SET id = -1 - id"),
        ("tags", "UPDATE $ SET id = 2000000000 + id WHERE id < 9"),
        ("tags", "UPDATE $ SET tag = 't1'"),
        ("tags", "UPDATE $ SET similar_tags = '{{t1,NULL},{nobody,t1}}'"),
        ("tags", "UPDATE $ SET similar_tags = ARRAY[tag, tag, tag]"),
        ("tags", "UPDATE $ SET similarities = '{NaN,NULL,-1,Infinity}'"),
        ("tags", "UPDATE $ SET similarities = '{{1,1},{1,1}}', spare = NULL"),
        ("stats", "DELETE FROM $"),
        ("stats", "UPDATE $ SET chunk = chunk + 1"),
        ("counts", "DELETE FROM $"),
        ("counts", "UPDATE $ SET up_to = -up_to"),
        ("counts", "INSERT INTO $ SELECT up_to - 1, packed FROM $"),
        ("items", "DELETE FROM $"),
        ("items", "UPDATE $ SET up_to = '{50}'"),
        ("items", "UPDATE $ SET items = ARRAY(SELECT 99 - unnest(items))"),
        ("items", "UPDATE $ SET items = items[2:] || NULL::integer"),
        ("queue", "INSERT INTO $ VALUES (-5, 'epoch'), (2, '9999-01-01')"),
        ("state", "DELETE FROM $"),
        ("state", "INSERT INTO $ TABLE $"),
        ("state", "UPDATE $ SET state = 'null'"),
        ("state", &state("tag_ids", "3")),
        ("state", &state("built_with,min_count", "-1")),
        ("state", &state("built_with,top_k", "0")),
    ];
    for (table, edit) in edits {
        assert_survives(&space, &edit.replace('$', &space.storage(table)));
    }
    space.assert_exact();
}

#[test]
fn an_unknown_format_is_named_and_left_alone_until_a_rebuild() {
    let db = site();
    let space = Spec::WORKER.create(&db);
    db.run(&format!("UPDATE {} SET format = 99; {}", space.storage("state"), photo(100, "t1 t2")));
    for function in ["refresh($)", "similarity($, 't1', 't2')"] {
        assert!(db.assert_refused(&call(function, "cosines"), &["0A000"], "format 99").contains("rebuild"));
    }
    assert_eq!(space.status("state, last_error LIKE '%format 99%'"), "failing|t");
    space.follow("SELECT tagsim.rebuild('cosines')");
}

#[test]
fn our_trigger_function_on_a_strange_table_is_refused_or_harmless() {
    let db = site();
    let space = Spec::MANUAL.create(&db);
    let id = space.storage("").replace("tagsim.", "").replace('_', "");
    let attach = |how: &str, arguments: &str| {
        format!(
            "CREATE OR REPLACE TRIGGER t {how} EXECUTE FUNCTION tagsim.capture({arguments}); INSERT INTO own VALUES ('a', 1)"
        )
    };
    let (after, ours) = ("AFTER INSERT ON own FOR EACH ROW", format!("'{id}', '1'"));
    db.run(
        "CREATE ROLE other; CREATE TABLE own (item text, tag integer); ALTER TABLE own OWNER TO other; SET ROLE other",
    );
    assert_eq!(db.error(&attach(after, &ours)).code().code(), "42501");

    db.run("RESET ROLE");
    for (how, arguments) in
        [(after, ""), (after, "'x', 'y'"), ("BEFORE INSERT ON own FOR EACH ROW", &ours), ("AFTER INSERT ON own", &ours)]
    {
        db.assert_refused(&attach(how, arguments), &["39P01"], "trigger");
    }
    for function in ["capture", "follow_ddl"] {
        db.assert_refused(&format!("SELECT tagsim.{function}()"), &["39P01"], "trigger");
    }
    space.follow(&attach(after, &ours));
}

#[test]
fn routine_maintenance_of_the_storage_does_no_harm() {
    let db = site();
    let space = Spec::WORKER.create(&db);
    let cluster =
        format!("CLUSTER {} USING {}", space.storage("counts"), space.storage("counts_pkey").replace("tagsim.", ""));
    for (item, command) in (100..).zip([
        &format!("VACUUM FULL annotations, {}, {}", space.storage("queue"), space.storage("tags")),
        "REINDEX SCHEMA CONCURRENTLY tagsim",
        &cluster,
    ]) {
        db.run(&annotate(item..item + 1));
        space.follow(command);
    }
}

#[test]
fn missing_options_take_their_defaults_and_unreadable_ones_show_as_failing() {
    let db = site();
    let space = Spec::MANUAL.create(&db);
    let definition = space.storage("definition");
    let edit_options = |from: &str, to: &str| {
        let query = db.text(&format!("SELECT pg_get_viewdef('{definition}')"));
        assert!(query.contains(from), "{query}");
        db.run(&format!(
            "DROP MATERIALIZED VIEW {definition}; CREATE MATERIALIZED VIEW {definition} AS {}",
            query.replace(from, to)
        ));
    };
    edit_options(r#""max_tags_per_item":2500,"#, "");
    space.follow(&annotate(100..105));
    assert_eq!(space.status("max_tags_per_item"), "2500");

    edit_options(r#""method":"exact""#, r#""method":"future""#);
    db.run(&annotate(105..110));
    assert_eq!(space.status("state, top_k, last_error LIKE '%future%'"), "failing|5|t");
    db.assert_refused(&call("refresh($)", "cosines"), &["0A000"], "future");
    space.follow(r#"SELECT tagsim.alter_space('cosines', '{"method": "exact"}')"#);
}
