//! Dumps as backup roles make them, and as migration tools load them.

use crate::harness::{Cluster, Fleet, Session, Space, Spec, annotate, empty_site, photo, site, wait_until};

const TABLES: [&str; 7] = ["state", "tags", "names", "stats", "counts", "items", "queue"];

/// Whether the role sees any row of any of the space's parts.
fn reads_storage(space: &Space, role: &str) -> bool {
    let db = space.db.another();
    db.run(&format!("SET ROLE {role}"));
    let views: &[_] = if db.value::<i32>("SHOW server_version_num") < 150_000 { &[] } else { &["source", "watch1"] };
    let has_rows = |part| db.attempt(&format!("TABLE {}", space.storage(part))).is_ok_and(|rows| !rows.is_empty());
    TABLES.iter().chain(views).copied().any(has_rows)
}

#[test]
fn a_role_that_could_dump_the_database_still_can() {
    for (before, after) in [
        ("GRANT SELECT ON annotations TO backup; ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO backup", ""),
        ("GRANT SELECT ON annotations TO readers", ""),
        ("GRANT SELECT ON annotations TO PUBLIC", ""),
        ("", "GRANT SELECT ON ALL TABLES IN SCHEMA public TO backup"),
        (
            "GRANT SELECT ON annotations TO readers; REVOKE ALL ON SCHEMA public FROM PUBLIC",
            "GRANT USAGE ON SCHEMA public TO backup",
        ),
        (
            "GRANT SELECT ON annotations TO readers; ALTER ROLE backup BYPASSRLS",
            "ALTER TABLE annotations ENABLE ROW LEVEL SECURITY",
        ),
    ] {
        println!("{before}; {after}");
        let db = site();
        db.run(&format!("CREATE ROLE backup LOGIN; CREATE ROLE readers ROLE backup; CREATE VIEW shown AS TABLE annotations; {before}"));
        let space = Spec { source: "shown", ..Spec::WORKER }.create(&db);
        db.run(after);
        db.cluster.tool("pg_dump -U backup -f dump postgres");
        db.run(r#"SELECT tagsim.alter_space('cosines', '{"top_k": 5}'), tagsim.rebuild('cosines')"#);
        db.cluster.tool("pg_dump -U backup -f dump postgres");
        db.run("CREATE DATABASE copy");
        db.cluster.tool("psql -X -v ON_ERROR_STOP=1 -f dump copy");
        space.on(&db.cluster.connect("copy")).follow(&annotate(100..105));
        db.cluster.tool("pg_dump -U backup -f dump copy");
    }
}

#[test]
fn a_role_that_can_no_longer_read_the_source_cannot_read_the_storage() {
    let protect = "ALTER TABLE annotations ENABLE ROW LEVEL SECURITY";
    for (grant, withdrawal) in [
        ("GRANT SELECT ON annotations TO guest", "REVOKE SELECT ON annotations FROM guest"),
        ("GRANT SELECT ON annotations TO readers", "REVOKE readers FROM guest"),
        ("GRANT SELECT ON annotations TO guest", "REVOKE USAGE ON SCHEMA public FROM PUBLIC"),
        ("GRANT SELECT ON annotations TO guest", "CREATE SCHEMA closed; ALTER TABLE annotations SET SCHEMA closed"),
        ("GRANT SELECT ON annotations TO guest", protect),
        ("GRANT pg_read_all_data TO guest", protect),
        (
            &format!("GRANT SELECT ON annotations TO guest; ALTER ROLE guest BYPASSRLS; {protect}"),
            "ALTER ROLE guest NOBYPASSRLS",
        ),
        ("ALTER TABLE annotations OWNER TO guest", "ALTER TABLE annotations OWNER TO postgres"),
    ] {
        let db = site();
        db.run(&format!("CREATE ROLE guest; CREATE ROLE readers ROLE guest; {grant}"));
        let space = Spec::MANUAL.create(&db);
        assert!(reads_storage(&space, "guest"), "{grant}");
        db.run(withdrawal);
        assert!(!reads_storage(&space, "guest"), "{withdrawal}");
        assert!(db.count("cosines") > 0);
    }
}

#[test]
fn a_part_of_the_source_opens_no_storage() {
    let db = site();
    db.run(
        "CREATE ROLE guest; CREATE VIEW shown AS SELECT * FROM annotations WHERE item > 10;
         GRANT SELECT ON shown TO guest; GRANT SELECT (tag) ON annotations TO guest",
    );
    let space = Spec { source: "shown", ..Spec::MANUAL }.create(&db);
    db.run("GRANT SELECT ON cosines TO guest; GRANT SELECT ON ALL TABLES IN SCHEMA tagsim TO guest");
    assert!(!reads_storage(&space, "guest"));
}

fn assert_restores(space: &Space) -> Space {
    space.db.run("CREATE DATABASE copy");
    space.db.cluster.tool("pg_dump -f dump");
    space.db.cluster.tool("psql -X -v ON_ERROR_STOP=1 -f dump copy");
    let copy = space.on(&space.db.cluster.connect("copy"));
    assert_eq!(copy.fingerprint(), space.fingerprint());
    copy
}

#[test]
fn tags_of_a_domain_that_refuses_nulls_restore() {
    for (constraint, tag) in [("NOT NULL", "tag::label"), ("CHECK (VALUE IS NOT NULL)", "ARRAY[tag::label]")] {
        let db = site();
        db.run(&format!("CREATE DOMAIN label AS varchar(5) {constraint}; CREATE TABLE labels AS SELECT item, {tag} AS tag FROM annotations"));
        let space = Spec { source: "labels", ..Spec::MANUAL }.create(&db);
        space.follow("DELETE FROM labels WHERE item > 5");
        assert_restores(&space).follow("DELETE FROM labels WHERE item > 3");
    }
}

#[test]
fn a_shards_tag_that_the_coordinators_column_would_refuse_is_not_stored() {
    for tag_type in ["varchar(3)", "short"] {
        let mut fleet = Fleet::bare();
        fleet.coordinator.run(&format!(
            "CREATE DOMAIN short AS text CHECK (length(VALUE) <= 3); ALTER TABLE annotations ALTER tag TYPE {tag_type}"
        ));
        fleet.add_server();
        fleet.annotate(0, 0..100);
        fleet.attach(0);
        let space = fleet.create(Spec::WORKER);
        fleet.shards[0].run(&photo(0, "lengthy"));
        space.wait_for_state("failing");
        assert_restores(&space);
    }
}

/// A database in which one migration has made an empty table and two spaces on it.
fn migrated(cluster: &std::sync::Arc<Cluster>, database: &str) -> [Space; 2] {
    let db = cluster.create_database(database);
    db.create_annotations();
    [Spec::WORKER, Spec { name: "frozen", ..Spec::UNTRACKED }].map(|spec| spec.create(&db))
}

fn dumped(db: &Session, arguments: &str) -> String {
    db.cluster.tool(&format!("pg_dump -f dump {arguments}"));
    let dump = db.cluster.file("dump");
    // psql's key is random.
    dump.lines().filter(|line| !line.contains("restrict ")).map(|line| format!("{line}\n")).collect()
}

#[test]
fn one_migration_gives_one_schema_whose_data_loads_anywhere() {
    let cluster = Cluster::start(&[]);
    let [tracked, frozen] = migrated(&cluster, "original");
    tracked.follow(&annotate(0..300));
    frozen.rebuild();
    let schema = dumped(&tracked.db, "--schema-only original");
    for (number, options) in ["", "--inserts ", "--disable-triggers "].into_iter().enumerate() {
        let [copy, frozen_copy] = migrated(&cluster, &format!("copy{number}"));
        assert_eq!(dumped(&copy.db, &format!("--schema-only copy{number}")), schema);
        // The worker has filled this space's tables, with keys that the dump has too.
        copy.follow(&annotate(1000..1050));
        cluster.tool(&format!("pg_dump --data-only {options}-f rows original"));
        cluster.tool(&format!("psql -X -v ON_ERROR_STOP=1 -f rows copy{number}"));
        copy.wait_until_drained();
        copy.assert_exact();
        assert_eq!(frozen_copy.fingerprint(), frozen.fingerprint(), "{options}");
    }
}

#[test]
fn after_the_schema_and_then_the_data_the_worker_catches_up_by_itself() {
    let db = site();
    let space = Spec::WORKER.create(&db);
    db.run("CREATE DATABASE copy");
    for part in ["schema", "data"] {
        db.cluster.tool(&format!("pg_dump --{part}-only -f dump"));
        db.cluster.tool("psql -X -v ON_ERROR_STOP=1 -f dump copy");
    }
    let copy = space.on(&db.cluster.connect("copy"));
    copy.db.run(&annotate(100..110));
    copy.wait_until_drained();
    copy.assert_exact();
}

#[test]
fn a_schema_that_was_dumped_with_broken_triggers_is_taken_up_too() {
    let db = site();
    let space = Spec::WORKER.create(&db);
    let schema = dumped(&db, "--schema-only");
    let is_ours = |line: &&str| line.contains("TRIGGER tagsim_") && line.contains("public.annotations");
    assert!(schema.lines().any(|line| is_ours(&line)));
    let disabled = schema.replace("public.annotations ENABLE ALWAYS TRIGGER", "public.annotations DISABLE TRIGGER");
    let missing = schema.lines().filter(|line| !is_ours(line)).collect::<Vec<_>>().join("\n");
    for (name, dump) in [("disabled", disabled), ("missing", missing)] {
        assert_ne!(dump, schema);
        let copy = space.on(&db.cluster.create_database(name));
        copy.db.another().run(&dump);
        copy.db.run(&annotate(0..50));
        copy.assert_catches_up();
        copy.follow(&annotate(50..60));
    }
}

#[test]
fn the_worker_leaves_a_space_alone_while_it_is_being_restored() {
    let db = site();
    let space = Spec::WORKER.create(&db);
    let copy = db.cluster.create_database("copy");
    copy.run("CREATE TABLE others (item integer, tag text)");
    let bystander = Spec { name: "bystander", source: "others", ..Spec::WORKER }.create(&copy);
    let let_the_worker_pass = || (0..3).for_each(|_| bystander.follow("INSERT INTO others VALUES (1, random())"));
    let has_state = || copy.count(&space.storage("state")) > 0;

    // No connection is restoring now, but the space lacks its indexes and triggers.
    db.cluster.tool("pg_dump --section=pre-data -f tables");
    db.cluster.tool("psql -X -v ON_ERROR_STOP=1 -f tables copy");
    let_the_worker_pass();
    assert!(!has_state());

    let loader = copy.another();
    loader.run(&dumped(&db, "--section=post-data").replace("\nREFRESH ", "\n-- "));
    loader.run(&format!("{}; COMMIT; BEGIN", annotate(0..100).replace("annotations", "public.annotations")));
    let_the_worker_pass();
    assert!(!has_state());

    // The connection stays, and goes on to other work.
    loader.run("RESET ALL; COMMIT");
    loader.run("BEGIN");
    wait_until("the worker has built the space", has_state);
    space.on(&copy).assert_catches_up();
}

#[test]
fn a_dump_of_some_schemas_loads_with_the_flags_of_the_rails_recipe() {
    let recipe = include_str!("../../docs/recipes.md");
    let flags = recipe.split_once("structure_dump_flags = %w[").and_then(|(_, rest)| rest.split_once(']')).unwrap().0;
    let db = empty_site(&[]);
    let space = Spec::WORKER.create(&db);
    let copy = db.cluster.create_database("copy");
    copy.run("DROP EXTENSION tagsim; DROP SCHEMA public");
    db.cluster.tool(&format!("pg_dump --schema-only --no-privileges --no-owner -f structure {flags} --schema=public"));
    db.cluster.tool("psql -X -v ON_ERROR_STOP=1 -f structure copy");
    space.on(&copy).follow(&annotate(0..50));
}

#[test]
fn a_connection_that_has_inherited_a_dumps_settings_pauses_no_worker() {
    let db = site();
    let (space, writer) = (Spec::WORKER.create(&db), db.another());
    writer.run(&format!("SET check_function_bodies = off; SET row_security = off; {}", annotate(100..105)));
    writer.run("BEGIN");
    space.assert_catches_up();
}

#[test]
fn our_grants_fail_no_grant_and_keep_no_role() {
    let db = site();
    db.run(
        "CREATE ROLE alice; CREATE ROLE bob; CREATE ROLE staff ROLE alice; CREATE TABLE photos (id integer);
         CREATE VIEW shown AS SELECT item, tag FROM annotations LEFT JOIN photos ON id = item",
    );
    let space = Spec { source: "shown", ..Spec::MANUAL }.create(&db);
    db.run(
        "CREATE TABLE audit (command text); CREATE FUNCTION audit() RETURNS event_trigger LANGUAGE plpgsql
           AS 'BEGIN INSERT INTO audit VALUES (tg_tag); END';
         CREATE EVENT TRIGGER audit ON ddl_command_end EXECUTE FUNCTION audit();
         GRANT SELECT ON annotations, photos TO alice, bob, staff",
    );
    db.run("BEGIN; REVOKE SELECT ON annotations FROM bob");
    let revoking = db.another().start("REVOKE SELECT ON photos FROM bob");
    db.wait_until_blocked(&revoking);
    db.run("COMMIT");
    revoking.finish();
    db.run("REVOKE SELECT ON annotations, photos FROM alice");
    assert!(reads_storage(&space, "alice"));
    db.run("DROP ROLE alice, bob");
}

#[test]
fn row_security_reaches_the_storage_once_a_reader_lets_go() {
    let db = site();
    let (space, reader) = (Spec::MANUAL.create(&db), db.another());
    reader.run("BEGIN; TABLE cosines");
    db.run("CREATE ROLE guest IN ROLE pg_read_all_data; ALTER TABLE annotations ENABLE ROW LEVEL SECURITY");
    reader.run("COMMIT");
    wait_until("the storage hides its rows", || !reads_storage(&space, "guest"));
}

#[test]
fn the_readers_of_a_new_source_do_not_get_the_old_ones_tags() {
    let db = site();
    let space = Spec::MANUAL.create(&db);
    db.run("CREATE ROLE guest; CREATE TABLE open AS TABLE annotations LIMIT 9; GRANT SELECT ON open TO guest");
    db.run(r#"SELECT tagsim.alter_space('cosines', '{"source": "open", "build": false}')"#);
    assert!(!reads_storage(&space, "guest"));
    space.catch_up();
    assert!(reads_storage(&space, "guest"));
}
