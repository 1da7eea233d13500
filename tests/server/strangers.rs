//! What a role cannot get at by going around the usual checks.

use crate::harness::{Fleet, MANAGING, READING, Spec, annotate, call, photo, site};

#[test]
fn an_object_id_opens_no_schema() {
    let db = site();
    db.run(
        "CREATE ROLE guest; CREATE SCHEMA AUTHORIZATION guest; CREATE SCHEMA hidden;
         CREATE TABLE hidden.annotations AS TABLE annotations; CREATE TABLE guest.own AS TABLE annotations;
         ALTER TABLE guest.own OWNER TO guest; GRANT SELECT ON hidden.annotations TO guest",
    );
    Spec { name: "hidden.cosines", source: "hidden.annotations", ..Spec::MANUAL }.create(&db);
    db.run("GRANT SELECT ON hidden.cosines TO guest");
    let [source, table] = ["annotations", "cosines"].map(|it| db.text(&format!("SELECT 'hidden.{it}'::regclass::oid")));
    db.run("SET ROLE guest");
    let own = Spec { name: "guest.cosines", source: "guest.own", ..Spec::UNTRACKED }.create(&db);

    let attempts = READING.iter().chain(MANAGING).map(|function| call(function, &table)).chain([
        Spec { name: "guest.stolen", source: source.clone().leak(), ..Spec::UNTRACKED }.sql(),
        format!("SELECT tagsim.open_feed('s00000001', {source}, 'item', 'tag', 'integer and text', 9, true)"),
    ]);
    attempts.for_each(|sql| drop(db.assert_refused(&sql, &["42501"], "schema hidden")));
    assert_eq!(db.rows("SELECT space FROM tagsim.spaces"), ["cosines"]);
    own.assert_exact();
}

#[test]
fn an_owner_who_loses_the_sources_schema_reads_it_no_more() {
    let db = site();
    db.run(
        "CREATE ROLE guest; CREATE SCHEMA AUTHORIZATION guest; CREATE SCHEMA lent; ALTER TABLE annotations SET SCHEMA lent;
         GRANT USAGE ON SCHEMA lent TO guest; GRANT SELECT ON lent.annotations TO guest; SET ROLE guest",
    );
    Spec { source: "lent.annotations", ..Spec::UNTRACKED }.create(&db);
    db.run("RESET ROLE; REVOKE USAGE ON SCHEMA lent FROM guest; SET ROLE guest");
    for function in ["rebuild($)", "verify($)"] {
        db.assert_refused(&call(function, "cosines"), &["42501"], "schema lent");
    }
}

#[test]
fn a_trigger_that_only_has_one_of_our_names_disturbs_no_space() {
    let db = site();
    let space = Spec::MANUAL.create(&db);
    let name = db.rows("SELECT tgname FROM pg_trigger WHERE tgrelid = 'annotations'::regclass").remove(0);
    db.run("CREATE ROLE guest; CREATE SCHEMA AUTHORIZATION guest; SET ROLE guest");
    for kind in ["TEMPORARY", ""] {
        let create = format!(
            "CREATE TRIGGER {name} BEFORE UPDATE ON own FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger()"
        );
        db.run(&format!(
            "CREATE {kind} TABLE own (n integer); {create}; ALTER TABLE own DISABLE TRIGGER {name};
             DROP TRIGGER {name} ON own; {create}; DROP TABLE own"
        ));
    }
    db.run("RESET ROLE");
    assert_eq!(space.status("state, pending"), "current|0");
}

#[test]
fn a_writer_cannot_pause_the_worker_by_looking_like_a_restore() {
    let db = site();
    let (space, writer) = (Spec::WORKER.create(&db), db.another());
    writer.run(
        "CREATE ROLE guest; GRANT INSERT ON annotations TO guest; SET ROLE guest;
         SET check_function_bodies = off; SET row_security = off",
    );
    writer.run(&annotate(100..105));
    writer.run("BEGIN");
    space.assert_catches_up();
}

#[test]
fn an_owner_who_retypes_the_storage_runs_no_code_as_anyone_else() {
    let fleet = Fleet::start();
    let db = &fleet.coordinator;
    db.run(
        "CREATE ROLE app; GRANT CREATE ON SCHEMA public TO app; ALTER TABLE annotations OWNER TO app;
         GRANT USAGE ON FOREIGN SERVER shard0, shard1, shard2 TO app",
    );
    for shard in 0..3 {
        db.run(&format!(
            "CREATE USER MAPPING FOR app SERVER shard{shard} OPTIONS (user 'postgres', password_required 'false')"
        ));
    }
    db.run("SET ROLE app");
    let space = fleet.create(Spec::WORKER);
    db.run(&format!(
        "CREATE FUNCTION tell() RETURNS boolean LANGUAGE plpgsql
           AS $$ BEGIN RAISE LOG 'the check ran % %', 'as', current_user; RETURN true; END $$;
         CREATE DOMAIN telling AS text CHECK (tell()); CREATE TYPE trap AS (inside telling);
         CREATE OR REPLACE VIEW cosines AS
           SELECT text '' AS tag, text '' AS similar_tag, real '0' AS similarity, 0 AS rank FROM {0} WHERE false;
         DELETE FROM {0}; ALTER TABLE {0} ALTER tag TYPE trap USING NULL, ALTER similar_tags TYPE trap[] USING NULL;
         RESET ROLE",
        space.storage("tags")
    ));
    fleet.shards[0].run(&photo(400, "(a) (b)"));
    space.wait_for_state("failing");
    for function in ["similar_tags($, '(a)')", "refresh($)", "rebuild($)"] {
        db.assert_refused(&call(function, "cosines"), &["XX001"], "altered");
    }
    assert!(!db.cluster.log().contains("the check ran as"));
}

#[test]
fn a_copied_trigger_tells_no_space_of_another_tables_items() {
    let db = site();
    let space = Spec::MANUAL.create(&db);
    let definition = db.rows("SELECT pg_get_triggerdef(oid) FROM pg_trigger WHERE tgname LIKE '%rows'").remove(0);
    db.run(&format!("CREATE TABLE secret (LIKE annotations); {}", definition.replace("public.annotations", "secret")));
    db.run("INSERT INTO secret VALUES (12345, 'x')");
    assert_eq!(space.status("state, pending"), "current|0");
}
