//! `scope_column`: each scope answers as a space of its own would.

use crate::harness::{Fleet, READING, Session, Spec, call, tag_numbers, tenant_site};

const SCOPED: Spec = Spec { scope: Some("tenant"), min_count: 2, ..Spec::MANUAL };

fn in_scope(function: &str, scope: &str) -> String {
    call(&format!("{}, scope => '{scope}')", function.strip_suffix(')').unwrap()), "cosines")
}

fn assert_as_own_spaces(db: &Session, spec: Spec, method: &str) {
    let alter = |name: &str| db.run(&format!(r#"SELECT tagsim.alter_space('{name}', '{{"method": "{method}"}}')"#));
    alter("cosines");
    for tenant in ["1", "2", "3", "4"] {
        db.run(&format!("CREATE VIEW one AS SELECT * FROM annotations WHERE tenant = {tenant}"));
        Spec { name: "own", source: "one", scope: None, ..spec }.create(db);
        alter("own");
        let rows = format!("SELECT tag, similar_tag, similarity, rank FROM cosines WHERE scope = {tenant}");
        db.assert_same(&rows, "TABLE own");
        for function in READING.iter().chain(&["similar_tags($, 't1', NULL, 'dice')", "similar_items($, 7)"]) {
            db.assert_same(&in_scope(function, tenant), &call(function, "own"));
        }
        db.run("DROP VIEW one CASCADE");
    }
}

#[test]
fn every_reader_answers_as_on_a_space_of_that_scope_alone() {
    for (user, method) in [(None, "exact"), (None, "hash"), (Some("who"), "exact")] {
        let (db, spec) = (tenant_site(), Spec { user, ..SCOPED });
        spec.create(&db).assert_exact();
        assert_eq!(db.count(&format!("({}) s", in_scope("similar_items($, 7)", "2"))), 10);
        assert_as_own_spaces(&db, spec, method);
    }
}

#[test]
fn readers_of_items_see_the_queued_writes_of_their_scope_only() {
    let db = tenant_site();
    SCOPED.create(&db);
    db.run("INSERT INTO annotations SELECT 500, tag, 2 FROM annotations WHERE (tenant, item) = (2, 7)");
    let best = |scope| db.text(&in_scope("similar_items($, 7, 1)", scope));
    assert_eq!(best("2"), "500|1");
    assert!(!best("3").starts_with("500"));
}

#[test]
fn the_scope_is_required_on_a_scoped_space_and_refused_on_any_other() {
    let db = tenant_site();
    let space = SCOPED.create(&db);
    assert_eq!(space.status("scope_column, user_column, items"), "tenant|NULL|180");
    READING.iter().for_each(|function| drop(db.assert_refused(&call(function, "cosines"), &["22023"], "has scopes")));
    assert_eq!(db.error(&in_scope("related_tags($, 't1')", "one")).code().code(), "22P02");
    db.run("SELECT tagsim.drop_space('cosines')");
    Spec::MANUAL.create(&db);
    READING.iter().for_each(|function| drop(db.assert_refused(&in_scope(function, "1"), &["22023"], "has no scopes")));
    db.assert_refused(&Spec { name: "other", scope: Some("item"), ..SCOPED }.sql(), &["22023"], "scope_column");
    db.assert_refused(&Spec { name: "other", scope: Some("site"), ..SCOPED }.sql(), &["42703"], "site");
}

#[test]
fn a_scope_that_loses_its_last_item_leaves_nothing_behind() {
    let space = SCOPED.create(&tenant_site());
    space.follow("INSERT INTO annotations VALUES (1, 't1', 2), (1, 't9', 2)");
    space.follow("DELETE FROM annotations WHERE tenant <> 1");
    for part in ["tags", "names", "stats", "counts", "items"] {
        assert_eq!(space.db.text(&format!("SELECT count(DISTINCT scope) FROM {}", space.storage(part))), "1", "{part}");
    }
    space.follow("TRUNCATE annotations");
    assert_eq!(space.db.count(&space.storage("scopes")) + space.db.count(&space.storage("items")), 0);
    space.follow("INSERT INTO annotations SELECT i / 2, 't' || i % 5, 2 FROM generate_series(0, 40) i");
}

#[test]
fn large_and_small_scopes_build_from_rows_that_do_not_fit_in_memory() {
    let db = tenant_site();
    db.run(&format!(
        "INSERT INTO annotations SELECT item, 't' || n, CASE WHEN item % 2 = 0 THEN 0 ELSE item % 301 END, item % 50
         FROM ({}) s ORDER BY hashint4(item + n); SET tagsim.max_memory = '24MB'",
        tag_numbers(0..60_000, 3, 20)
    ));
    for (name, user) in [("cosines", None), ("by_user", Some("who"))] {
        let spills = || db.value::<u64>("SELECT temp_files FROM pg_stat_database WHERE datname = current_database()");
        let before = spills();
        let space = Spec { name, user, ..SCOPED }.create(&db);
        crate::harness::wait_until("the build has used a temporary file", || spills() > before);
        space.assert_exact();
    }
}

#[test]
fn long_scopes_are_kept_and_tags_past_their_limit_are_counted() {
    let db = tenant_site();
    let noise = |bytes| format!("(SELECT left(string_agg(md5(i::text), ''), {bytes}) FROM generate_series(1, 400) i)");
    db.run("ALTER TABLE annotations ALTER tenant TYPE text");
    let space = Spec { min_count: 1, ..SCOPED }.create(&db);
    space.follow(&format!(
        "INSERT INTO annotations SELECT 1, unnest(ARRAY['a', 'b', {}]), {}",
        noise(2600),
        noise(12000)
    ));
    db.run(&format!("INSERT INTO annotations VALUES (1, {}, '1')", noise(2601)));
    space.catch_up();
    assert_eq!(space.status("skipped_tags"), "1");
    space.assert_equals_fresh_build();
}

#[test]
fn alter_space_adds_changes_and_removes_scopes_and_users_and_keeps_the_grants() {
    let db = tenant_site();
    let mut space = Spec::WORKER.create(&db);
    db.run("CREATE ROLE guest; CREATE ROLE clerk; GRANT SELECT ON cosines TO guest; GRANT SELECT (tag) ON cosines TO clerk;
         ALTER VIEW cosines SET (security_barrier); COMMENT ON VIEW cosines IS 'ours'");
    let steps = [
        (Some("tenant"), None),
        (Some("tenant"), Some("who")),
        (Some("who"), Some("tenant")),
        (None, Some("who")),
        (None, None),
    ];
    for (step, (scope, user)) in steps.into_iter().enumerate() {
        let [scope_json, user_json] =
            [scope, user].map(|name| name.map_or("null".into(), |name| format!("\"{name}\"")));
        db.run(&format!(
            r#"SELECT tagsim.alter_space('cosines', '{{"scope_column": {scope_json}, "user_column": {user_json}}}')"#
        ));
        space.spec = Spec { scope, user, ..space.spec };
        space.assert_exact();
        space.follow(&format!("INSERT INTO annotations VALUES ({step}, 't2', 1, 20), ({step}, 't29', 1, 20)"));
        assert!(db.holds(
            "has_table_privilege('guest', 'cosines', 'SELECT') AND has_column_privilege('clerk', 'cosines', 'tag', 'SELECT')
             AND (SELECT reloptions IS NOT NULL AND obj_description(oid) = 'ours' FROM pg_class WHERE relname = 'cosines')
             AND NOT has_table_privilege('clerk', 'cosines', 'SELECT')"
        ));
    }
}

#[test]
fn a_scoped_space_with_users_and_a_backlog_comes_through_dumps() {
    let db = tenant_site();
    let space = Spec { user: Some("who"), ..SCOPED }.create(&db);
    db.run("UPDATE annotations SET tenant = 9, who = NULL WHERE item < 9");
    ["whole", "bare"].iter().for_each(|name| db.run(&format!("CREATE DATABASE {name}")));
    db.cluster.tool("pg_dump -Fc -f dump");
    db.cluster.tool("pg_restore --exit-on-error -j 2 -d whole dump");
    db.cluster.tool("pg_restore --exit-on-error --schema-only -d bare dump");
    let (whole, bare) = (space.on(&db.cluster.connect("whole")), space.on(&db.cluster.connect("bare")));
    assert_ne!(whole.refresh("auto", "strategy"), "rebuild");
    for copy in [whole, bare] {
        copy.follow("INSERT INTO annotations SELECT i / 3, 't' || i % 4, 1, i % 2 FROM generate_series(0, 20) i");
    }
}

#[test]
fn a_swapped_scope_column_is_followed() {
    let space = SCOPED.create(&tenant_site());
    space.follow(
        "ALTER TABLE annotations ADD wide bigint; UPDATE annotations SET wide = tenant;
         ALTER TABLE annotations RENAME tenant TO old; ALTER TABLE annotations RENAME wide TO tenant;
         ALTER TABLE annotations DROP old; UPDATE annotations SET tenant = 1e10 WHERE item < 20",
    );
}

#[test]
fn verify_names_the_scope_that_is_damaged() {
    let space = SCOPED.create(&tenant_site());
    let number = format!("(SELECT number FROM {} WHERE scope = 2)", space.storage("scopes"));
    space.db.run(&format!("DELETE FROM {} WHERE scope = {number}", space.storage("counts")));
    let problems = space.problems();
    assert!(!problems.is_empty() && problems.iter().all(|it| it.starts_with("count|scope 2: ")), "{problems:?}");
    space.db.run(&format!("SELECT tagsim.rebuild('cosines'); DELETE FROM {} WHERE scope = 3", space.storage("scopes")));
    assert!(space.problems()[0].starts_with("item|scope 3: "));
}

#[test]
fn shards_refuse_scopes_and_users_unless_all_rows_are_read() {
    let fleet = Fleet::start();
    let db = fleet.create(Spec::MANUAL).db;
    fleet.shards.iter().for_each(|shard| shard.run("ALTER TABLE annotations ADD tenant integer DEFAULT 1"));
    db.run("ALTER TABLE annotations ADD tenant integer");
    let scoped = Spec { name: "other", ..SCOPED };
    db.assert_refused(&scoped.sql(), &["0A000"], "scope_column");
    db.assert_refused(
        r#"SELECT tagsim.alter_space('cosines', '{"user_column": "tenant"}')"#,
        &["0A000"],
        "user_column",
    );
    Spec { maintenance: "none", ..scoped }.create(&db).assert_exact();
}
