//! What roles can see and do, and whose rights our code runs with.

use std::collections::BTreeSet;

use crate::harness::{MANAGING, READING, Session, Space, Spec, UNBOUND, annotate, call, photo, site};

/// A space of the role `app`, and a connection of the role `guest`, which has no grants.
fn owned_by_app(spec: Spec) -> (Space, Session) {
    let db = site();
    db.run(
        "CREATE ROLE app; CREATE ROLE guest; CREATE SCHEMA AUTHORIZATION guest; GRANT CREATE ON SCHEMA public TO app;
         ALTER TABLE annotations OWNER TO app; SET ROLE app",
    );
    let (space, guest) = (spec.create(&db), db.another());
    db.run("RESET ROLE");
    guest.run("SET SESSION AUTHORIZATION guest");
    (space, guest)
}

#[track_caller]
fn assert_denied(db: &Session, sql: &str) {
    assert_eq!(db.error(sql).code().code(), "42501", "{sql}");
}

#[test]
fn every_function_is_in_a_list_that_the_tests_go_through() {
    let listed = READING.iter().chain(MANAGING).chain(UNBOUND).map(|call| call.split('(').next().unwrap().to_owned());
    let declared = site().rows("SELECT proname FROM pg_proc WHERE pronamespace = 'tagsim'::regnamespace");
    assert_eq!(BTreeSet::from_iter(declared), listed.collect(), "see harness/functions.rs");
}

#[test]
fn a_role_without_select_learns_nothing() {
    let (space, guest) = owned_by_app(Spec::MANUAL);
    space.db.run(&format!("{}; ANALYZE", annotate(100..110)));
    READING.iter().chain(MANAGING).for_each(|function| assert_denied(&guest, &call(function, "cosines")));
    for relation in guest.rows("SELECT oid::regclass FROM pg_class WHERE relname ~ '^s[0-9a-f]{8}_' AND relkind <> 'i'")
    {
        assert_denied(&guest, &format!("TABLE {relation}"));
    }
    for rows in ["tagsim.spaces", "tagsim.space_list()", "pg_stats WHERE schemaname = 'tagsim'"] {
        assert_eq!(guest.count(rows), 0, "{rows}");
    }
    space.db.run("GRANT pg_monitor TO guest");
    assert_eq!(guest.count("tagsim.spaces"), 1);
    assert_denied(&guest, "SELECT tagsim.similar_tags('cosines', 't1')");
}

#[test]
fn default_privileges_reach_the_cosine_table_but_no_storage() {
    let db = site();
    db.run("CREATE ROLE guest; ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO guest");
    let space = Spec::MANUAL.create(&db);
    db.run("SET ROLE guest");
    assert!(db.count("cosines") > 0);
    for part in ["source", "watch1", "definition", "state", "tags", "stats", "counts", "items", "queue"] {
        assert_denied(&db, &format!("TABLE {}", space.storage(part)));
    }
}

/// The readers that name items, as opposed to tags.
fn returns_items(function: &str) -> bool {
    function.starts_with("similar_items") || function.starts_with("search")
}

fn reads_items(function: &str) -> bool {
    returns_items(function) || function.starts_with("facet_tags") || function.contains("'neighbours'")
}

#[test]
fn a_grant_on_the_cosine_table_shows_tags_but_no_item() {
    let (space, guest) = owned_by_app(Spec::MANUAL);
    space.db.run("GRANT SELECT ON cosines TO guest");
    for (function, query) in READING.iter().map(|function| (function, call(function, "cosines"))) {
        if reads_items(function) {
            assert_denied(&guest, &query);
        } else {
            assert_eq!(guest.rows(&query), space.db.rows(&query), "{query}");
        }
    }
}

#[test]
fn row_security_hides_items_from_the_caller_but_leaves_the_space_whole() {
    let (space, guest) = owned_by_app(Spec::WORKER);
    space.db.run(
        "GRANT SELECT ON cosines TO guest; GRANT SELECT, INSERT ON annotations TO guest;
         ALTER TABLE annotations ENABLE ROW LEVEL SECURITY;
         CREATE POLICY odd ON annotations USING (item % 2 = 1) WITH CHECK (true)",
    );
    guest.run(&annotate(100..110));
    space.assert_catches_up();
    for query in READING.iter().filter(|function| returns_items(function)).map(|function| call(function, "cosines")) {
        let hidden = format!("({query}) found WHERE item::integer % 2 = 0");
        assert!(space.db.count(&hidden) > 0 && !guest.rows(&query).is_empty(), "{query}");
        assert_eq!(guest.count(&hidden), 0, "{query}");
    }
}

#[test]
fn a_policy_that_binds_the_owner_stops_the_space_but_no_write() {
    let (space, _) = owned_by_app(Spec::WORKER);
    let before = space.fingerprint();
    space.db.run("ALTER TABLE annotations ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY");
    space.db.run(&annotate(100..110));
    space.wait_for_state("failing");
    assert!(space.status("last_error").contains("row-level security"));
    assert_denied(&space.db, "SELECT tagsim.rebuild('cosines')");
    assert_eq!(space.fingerprint(), before);
    space.follow("ALTER ROLE app BYPASSRLS");
}

#[test]
fn a_search_path_that_shadows_what_we_use_changes_nothing() {
    let (space, guest) = owned_by_app(Spec::MANUAL);
    space.db.run("GRANT ALL ON annotations, cosines TO guest; GRANT app TO guest");
    guest.run(&format!(
        "CREATE FUNCTION guest.trap() RETURNS boolean LANGUAGE plpgsql AS $$ BEGIN RAISE 'shadow'; END $$;
         DO $$ DECLARE type text; operator text; BEGIN
           FOREACH type IN ARRAY ARRAY['integer', 'text', 'oid', 'name', '\"char\"'] LOOP
             EXECUTE format('CREATE FUNCTION guest.trap(%s, %1$s) RETURNS boolean RETURN guest.trap()', type);
             FOREACH operator IN ARRAY ARRAY['=', '<>', '<', '~~'] LOOP
               EXECUTE format('CREATE OPERATOR guest.%s (LEFTARG = %s, RIGHTARG = %2$s, FUNCTION = guest.trap)', operator, type);
             END LOOP;
           END LOOP;
         END $$;
         CREATE FUNCTION guest.unnest(text[]) RETURNS text RETURN guest.trap()::text;
         CREATE FUNCTION guest.cardinality(real[]) RETURNS integer RETURN guest.trap()::integer;
         CREATE FUNCTION guest.capture() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'shadow'; END $$;
         CREATE TEMP TABLE pg_class (); CREATE TEMP TABLE pg_depend (); CREATE TEMP TABLE pg_trigger ();
         CREATE TEMP TABLE {} (item integer, queued_at timestamptz);
         CREATE DOMAIN pg_temp.int4 AS integer CHECK (guest.trap()); CREATE DOMAIN pg_temp.text AS text CHECK (guest.trap());
         SET search_path = pg_temp, guest, public, pg_catalog",
        space.storage("queue").replace("tagsim.", "")
    ));
    guest.run("INSERT INTO annotations VALUES (100, 't1'), (100, 't2'); ALTER TABLE annotations ADD note integer");
    guest.run("SELECT tagsim.refresh('cosines'); TABLE tagsim.spaces");
    for query in READING.iter().map(|function| call(function, "cosines")) {
        assert_eq!(guest.rows(&query), space.db.rows(&query), "{query}");
    }
    guest.run(&Spec { name: "public.second", ..Spec::MANUAL }.sql());
    guest.run("TABLE second; SELECT tagsim.rebuild('second'); SELECT tagsim.drop_space('second')");
    space.assert_exact();
}

#[test]
fn the_sources_functions_run_as_the_owner_whoever_refreshes() {
    let (first, _) = owned_by_app(Spec::MANUAL);
    let db = &first.db;
    db.run(
        "SET ROLE app;
         CREATE FUNCTION signed(tag text) RETURNS text IMMUTABLE LANGUAGE plpgsql AS $$
         BEGIN
           IF tag = 'climb' THEN PERFORM set_config('role', session_user, false); END IF;
           RETURN tag || current_user;
         END $$;
         CREATE VIEW signatures AS SELECT item, signed(tag) AS tag FROM annotations",
    );
    let space = Spec { name: "signed", source: "signatures", ..Spec::WORKER }.create(db);
    db.run(&format!("RESET ROLE; {}; SELECT tagsim.refresh('signed')", annotate(100..105)));
    db.run(&annotate(105..110));
    space.catch_up();
    db.run("SET ROLE app");
    space.assert_exact();
    db.run(&format!("RESET ROLE; {}", photo(110, "climb")));
    assert_denied(db, "SELECT tagsim.refresh('signed')");
}

#[test]
fn storage_follows_a_new_owner_and_frees_the_old_one() {
    for handover in
        ["ALTER TABLE annotations OWNER TO guest; ALTER VIEW cosines OWNER TO guest", "REASSIGN OWNED BY app TO guest"]
    {
        let (space, guest) = owned_by_app(Spec::WORKER);
        space.db.run(&format!("{handover}; REVOKE ALL ON SCHEMA public FROM app; DROP ROLE app"));
        space.on(&guest).follow(&annotate(100..110));
    }
}
