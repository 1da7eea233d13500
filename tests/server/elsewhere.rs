//! Tables whose rows another extension keeps elsewhere, where our triggers would not see the writes.

use crate::harness::{Cluster, Session, Spec, annotate, site};

/// A Citus coordinator that holds its own shards. `None` if the server lacks Citus.
fn citus_site() -> Option<Session> {
    if site().count("pg_available_extensions WHERE name = 'citus'") == 0 {
        eprintln!("SKIPPED: this server has no Citus");
        return None;
    }
    let settings = ["shared_preload_libraries = citus", "citus.enable_unsafe_triggers = on", "citus.shard_count = 4"];
    let db = Cluster::start(&settings).connect("postgres");
    let socket = db.text("SHOW unix_socket_directories");
    db.run(&format!("ALTER SYSTEM SET citus.local_hostname = '{socket}'"));
    db.cluster.restart();
    db.reconnect();
    db.run("CREATE EXTENSION citus");
    db.run("CREATE EXTENSION tagsim");
    db.create_annotations();
    db.run(&annotate(0..100));
    db.run("CREATE TABLE local_copy AS TABLE annotations");
    Some(db)
}

#[test]
fn a_distributed_table_can_be_built_but_not_tracked() {
    let Some(db) = citus_site() else { return };
    db.run("SELECT create_distributed_table('annotations', 'item')");
    let untracked = Spec::UNTRACKED.create(&db);
    Spec { name: "local", source: "local_copy", ..Spec::MANUAL }.create(&db).assert_exact();
    db.assert_same("TABLE cosines", "TABLE local");
    untracked.assert_verified();
    for function in ["similar_items('$', 41)", "search('$', '{t1}')"] {
        let [ours, local] =
            ["cosines", "local"].map(|it| db.rows(&format!("SELECT tagsim.{}", function.replace('$', it))));
        assert_eq!(ours, local);
    }
    let hint = db.assert_refused(&Spec { name: "tracked", ..Spec::WORKER }.sql(), &["0A000"], "Citus");
    assert!(hint.contains("none"), "{hint}");
}

#[test]
fn a_table_that_is_distributed_later_fails_its_space() {
    let Some(db) = citus_site() else { return };
    let space = Spec::MANUAL.create(&db);
    db.run("SELECT create_reference_table('annotations')");
    assert_eq!(space.status("state, last_error LIKE '%Citus%'"), "failing|t");
}

/// Only TimescaleDB's catalog is imitated, since the test servers lack the extension.
#[test]
fn a_hypertable_cannot_be_tracked() {
    let db = site();
    db.run(
        "CREATE SCHEMA _timescaledb_catalog; CREATE TABLE plain AS TABLE annotations;
         CREATE TABLE _timescaledb_catalog.hypertable AS SELECT name 'public' AS schema_name, name 'annotations' AS table_name",
    );
    db.assert_refused(&Spec::WORKER.sql(), &["0A000"], "hypertable");
    Spec { source: "plain", ..Spec::MANUAL }.create(&db).assert_exact();
}

#[test]
fn another_spaces_cosine_table_can_be_built_on_but_not_tracked() {
    let db = site();
    Spec::WORKER.create(&db);
    db.run("CREATE VIEW neighbours AS SELECT tag AS item, similar_tag AS tag FROM cosines");
    let second = Spec { name: "second", source: "neighbours", ..Spec::WORKER };
    db.assert_refused(&second.sql(), &["0A000"], "another space");
    Spec { maintenance: "none", ..second }.create(&db).assert_exact();
}
