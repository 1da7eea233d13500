//! `ALTER COLUMN ... TYPE` runs as plain DDL on the columns that a space reads.

use crate::harness::{Cluster, Fleet, Space, Spec, annotate, photo, site, tenant_site};

fn column_types(space: &Space) -> String {
    let types = "string_agg(format_type(atttypid, atttypmod), ', ' ORDER BY attnum)";
    space.db.text(&format!("SELECT {types} FROM pg_attribute WHERE attrelid = 'cosines'::regclass AND attnum > 0"))
}

#[test]
fn wider_text_needs_no_rebuild_and_keeps_the_table_its_grants_and_its_backlog() {
    let db = site();
    db.run("ALTER TABLE annotations ALTER tag TYPE varchar(40); CREATE ROLE guest");
    let space = Spec { min_count: 2, ..Spec::MANUAL }.create(&db);
    db.run(
        "GRANT SELECT ON cosines TO guest; ALTER VIEW cosines SET (security_barrier); COMMENT ON VIEW cosines IS 'ours';
         CREATE VIEW best AS SELECT max(similarity) FROM cosines, tagsim.related_tags('cosines', 't1')",
    );
    let kept = "SELECT oid, relacl, reloptions, obj_description(oid) FROM pg_class WHERE relname = 'cosines'";
    let before = (db.text(kept), space.status("top_k, min_count, last_rebuild"));
    for (length, new) in [(100, "character varying(100)"), (200, "text")] {
        db.run(&photo(length, "t1 t2"));
        let lists = space.fingerprint();
        db.run(&format!("ALTER TABLE annotations ALTER tag TYPE {new}"));
        assert_eq!((space.fingerprint(), space.status("state")), (lists, "pending".into()));
        assert!(column_types(&space).starts_with(new));
        let long = "x".repeat(length as usize);
        space.follow(&format!("{}; {}", photo(1, &long), photo(2, &long)));
        assert_eq!((db.text(kept), space.status("top_k, min_count, last_rebuild")), before);
    }
    assert!(db.holds("(TABLE best) > 0"));
    db.run("CREATE DATABASE copy");
    db.cluster.tool("pg_dump -Fc -f dump");
    db.cluster.tool("pg_restore --exit-on-error -d copy dump");
    space.on(&db.cluster.connect("copy")).follow(&photo(300, "t1 t5"));
}

#[test]
fn every_column_goes_from_integer_to_bigint_in_every_mode() {
    for maintenance in ["worker", "manual", "none"] {
        let db = tenant_site();
        db.run("ALTER TABLE annotations ALTER tag TYPE integer USING substr(tag, 2)::integer");
        let space = Spec { maintenance, scope: Some("tenant"), user: Some("who"), ..Spec::MANUAL }.create(&db);
        for column in ["item", "tag", "tenant", "who"] {
            let rows = db.count("cosines");
            db.run(&format!("BEGIN; ALTER TABLE annotations ALTER {column} TYPE bigint USING {column}::bigint"));
            assert_eq!(db.count("cosines"), rows);
            assert_eq!(db.count("tagsim.similar_items('cosines', 41, 3, scope => '3')"), 3);
            db.run(&format!("UPDATE annotations SET {column} = {column} + 1e10 WHERE item < 9; COMMIT"));
            space.assert_catches_up();
            space.follow(&format!("UPDATE annotations SET {column} = {column} + 1e10 WHERE item = 20"));
        }
        assert_eq!(column_types(&space), "bigint, bigint, bigint, real, integer");
    }
}

#[test]
fn a_change_of_meaning_rebuilds() {
    let db = site();
    db.run("CREATE EXTENSION citext; UPDATE annotations SET tag = upper(tag) WHERE item % 2 = 0");
    let space = Spec::WORKER.create(&db);
    for change in [
        "citext",
        "varchar(2) USING left(lower(tag), 2)",
        "text[] USING ARRAY[tag, 'all']",
        "uuid USING md5(tag[1])::uuid",
        "text",
    ] {
        space.follow(&format!("ALTER TABLE annotations ALTER tag TYPE {change}"));
    }
    db.run("DROP EXTENSION citext");
    space.follow("ALTER TABLE annotations ALTER item TYPE text, ALTER tag TYPE varchar(36)");
    space.follow("DELETE FROM annotations WHERE item < '3'");
}

#[test]
fn a_command_that_fails_or_rolls_back_leaves_the_space_as_it_was() {
    let db = site();
    let space = Spec::MANUAL.create(&db);
    let (catalog, built) = (db.catalog(), space.status("last_rebuild"));
    assert_eq!(db.error("ALTER TABLE annotations ALTER tag TYPE varchar(1)").code().code(), "22001");
    db.run("ALTER TABLE annotations ADD note text");
    db.run("BEGIN; ALTER TABLE annotations ALTER item TYPE bigint, ALTER tag TYPE varchar; ROLLBACK");
    db.assert_refused("ALTER TABLE annotations ALTER tag TYPE jsonb USING to_jsonb(tag)", &["42804"], "public.cosines");
    db.run("CREATE ROLE stranger; SET ROLE stranger");
    assert_eq!(db.error("ALTER TABLE annotations ALTER item TYPE bigint").code().code(), "42501");
    db.run("RESET ROLE");
    space.follow(&annotate(100..110));
    assert_eq!((db.catalog(), space.status("last_rebuild")), (catalog, built));
}

#[test]
fn a_view_of_the_user_in_the_way_is_named_with_the_space_and_the_steps() {
    let db = site();
    let space = Spec::MANUAL.create(&db);
    let widen = "ALTER TABLE annotations ALTER tag TYPE varchar";
    for (obstacle, name) in
        [("VIEW best AS SELECT tag FROM cosines", "view best"), ("TABLE kept (row cosines)", "table kept")]
    {
        db.run(&format!("CREATE {obstacle}"));
        assert!(db.assert_refused(widen, &["2BP01"], "space public.cosines").contains(&name.replace(' ', " public.")));
        db.run(&format!("DROP {name}"));
    }

    let shown = "CREATE VIEW shown AS SELECT * FROM annotations WHERE item > 9";
    let point_at =
        |source| format!(r#"SELECT tagsim.alter_space('cosines', '{{"source": "{source}", "build": false}}')"#);
    db.run(&format!("{shown}; {}", point_at("shown")));
    assert!(
        db.assert_refused(widen, &["0A000"], "space public.cosines reads through view public.shown")
            .contains("alter_space")
    );
    db.run(&format!("{}; DROP VIEW shown; {widen}; {shown}; {}", point_at("annotations"), point_at("shown")));
    Spec { source: "shown", ..space.spec }.created(&db).assert_catches_up();
}

#[test]
fn spaces_on_a_parent_and_on_its_partition_both_follow_for_an_owner_who_is_no_superuser() {
    let db = Cluster::start(&[]).connect("postgres");
    db.run(
        "CREATE EXTENSION tagsim; CREATE ROLE app; GRANT CREATE ON SCHEMA public TO app; SET ROLE app;
         CREATE TABLE annotations (item integer, tag varchar(9), part integer DEFAULT 1) PARTITION BY LIST (part);
         CREATE TABLE first PARTITION OF annotations DEFAULT",
    );
    db.run(&annotate(0..50));
    let spaces = [Spec::WORKER, Spec { name: "other", source: "first", ..Spec::MANUAL }].map(|spec| spec.create(&db));
    db.run("ALTER TABLE annotations ALTER item TYPE bigint, ALTER tag TYPE text");
    spaces.iter().for_each(|space| space.follow("UPDATE annotations SET item = item + 1e10 WHERE item < 9"));
}

#[test]
fn a_writer_that_waited_for_the_command_is_not_lost() {
    let db = site();
    let (space, writer) = (Spec::WORKER.create(&db), db.another());
    writer.run(&photo(100, "t1 t2"));
    db.run("BEGIN; ALTER TABLE annotations ALTER item TYPE bigint");
    let write = writer.start("INSERT INTO annotations VALUES (1e10, 't1'), (1e10, 't29')");
    db.wait_until_blocked(&write);
    db.run("COMMIT");
    write.finish();
    space.assert_catches_up();
}

#[test]
fn a_reader_that_waited_gets_its_rows_and_an_older_transaction_is_told_to_retry() {
    let db = site();
    db.run("ALTER TABLE annotations ALTER tag TYPE varchar(40)");
    Spec::MANUAL.create(&db);
    let (reader, older) = (db.another(), db.another());
    let read = "SELECT 1 / count(*) FROM tagsim.related_tags('cosines', 't1')";
    older.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT");
    db.run("ALTER TABLE annotations ALTER tag TYPE varchar(100)");
    assert!(older.count("cosines") > 0);
    older.run("COMMIT; BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT");
    db.run("BEGIN; ALTER TABLE annotations ALTER tag TYPE text");
    let waiting = reader.start(read);
    db.wait_until_blocked(&waiting);
    db.run("COMMIT");
    waiting.finish();
    older.assert_refused(read, &["40001"], "cosines");
}

#[test]
fn writers_pass_while_the_command_waits_for_a_reader_of_the_space() {
    let db = site();
    let (space, application) = (Spec::MANUAL.create(&db), db.another());
    application.run("BEGIN; SET LOCAL lock_timeout = '5s'; SELECT count(*) FROM cosines");
    let change = db.another().start("ALTER TABLE annotations ALTER tag TYPE varchar");
    db.wait_until_blocked(&change);
    application.run(&format!("{}; COMMIT", photo(100, "t1 t29")));
    change.finish();
    space.assert_catches_up();
}

#[test]
fn a_tables_owner_gets_no_check_run_as_the_spaces_owner() {
    let db = site();
    let space = Spec::MANUAL.create(&db);
    db.run(
        "CREATE ROLE app; GRANT CREATE ON SCHEMA public TO app; ALTER TABLE annotations OWNER TO app; SET ROLE app;
         CREATE DOMAIN spied AS text CHECK (current_user = 'app')",
    );
    db.assert_refused("ALTER TABLE annotations ALTER tag TYPE spied", &["42501"], "space public.cosines");
    space.follow("ALTER TABLE annotations ALTER item TYPE bigint; RESET ROLE");
}

#[test]
fn shards_and_their_coordinator_change_one_after_another() {
    let fleet = Fleet::start();
    let space = fleet.create(Spec::MANUAL);
    for (server, first) in fleet.shards.iter().chain([&space.db]).zip((200..).step_by(20)) {
        server.run("ALTER TABLE annotations ALTER tag TYPE varchar(100)");
        fleet.annotate(0, first..first + 20);
        space.assert_catches_up();
    }
}
