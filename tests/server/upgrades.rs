//! Every release's spaces carry on after an update and after a restore. `tests/schema/samples` says what they hold.

use crate::harness::{Arrival, Fleet, READING, Release, Session, Space, Spec, annotate, call, photo};

const UPDATE: &str = "ALTER EXTENSION tagsim UPDATE";

const MANUAL: Spec = Spec { top_k: Some(3), min_count: 2, ..Spec::MANUAL };
const WORKER: Spec = Spec { maintenance: "worker", ..MANUAL };
const SHOWN: Spec = Spec { name: "shown_cosines", source: "shown", ..WORKER };
const WORDS: Spec =
    Spec { name: "word_cosines", source: "posts", item: "slug", tag: "words", max_tags_per_item: 4, ..WORKER };
const PRODUCTS: Spec = Spec {
    name: "product_cosines",
    source: "baskets",
    item: "basket",
    tag: "product",
    top_k: None,
    min_similarity: 0.5,
    ..MANUAL
};
const HASHED: Spec = Spec { name: "hashed", ..MANUAL };
const FROZEN: Spec = Spec { name: "frozen", source: "sealed", maintenance: "none", ..MANUAL };
const LIVE: Spec = Spec { name: "live_cosines", max_tags_per_item: 9, ..WORKER };

/// The topics in table `noted`. Writes change only the first, and a rebuild the second.
const ALL_TOPICS: &[&str] = &["rows", "build", "options"];
const LASTING_TOPICS: &[&str] = &["build", "options"];

/// Demands the answers that the release gave.
#[track_caller]
fn assert_as_noted(db: &Session, topics: &[&str]) {
    for topic in topics {
        let notes = db.client().query("SELECT query, answer FROM noted WHERE topic = $1", &[topic]).unwrap();
        assert!(!notes.is_empty(), "nothing is noted about {topic}");
        for note in notes {
            let (query, answer): (&str, &str) = (note.get(0), note.get(1));
            assert_eq!(db.text(&format!("SELECT q::text FROM ({query}) q")), answer, "{query}");
        }
    }
}

/// A recorded database, in the current version.
#[track_caller]
fn upgraded(release: &Release, database: &str, arrival: Arrival) -> Session {
    let db = release.load(database, arrival);
    if arrival == Arrival::InPlace {
        db.run(UPDATE);
    }
    db
}

/// Writes to every tracked source of `site`, and to the watched table, as their owner.
fn write_to_site(db: &Session, round: i32) {
    let (new, old) = (100 * round, 30 + round);
    db.run(&format!(
        "SET ROLE app;
         {}; DELETE FROM low WHERE item = {old}; UPDATE annotations SET item = {new} + 50 WHERE item = {old} - 5;
         INSERT INTO hidden VALUES ({old} + 10);
         INSERT INTO posts VALUES ('new{round}', '{{t1,t2,new}}'), ('long{round}', '{{a,b,c,d,e}}');
         UPDATE posts SET words = words || '{{new}}' WHERE slug = 'post{old}';
         INSERT INTO baskets VALUES ({new}, 1), ({new}, 77); DELETE FROM baskets WHERE basket = {old} + 10;
         RESET ROLE",
        annotate(new..new + 5)
    ));
}

fn assert_site_catches_up(db: &Session) {
    for spec in [MANUAL, SHOWN, WORDS, PRODUCTS] {
        spec.created(db).assert_catches_up();
    }
    // The hash filter leaves pairs out, so only its counts have a reference.
    let hashed = HASHED.created(db);
    hashed.catch_up();
    db.assert_same("SELECT * FROM tagsim.cooccurrence('hashed')", &hashed.expected("TABLE counts"));
    hashed.assert_verified();
}

fn assert_readers_equal_fresh_build(space: &Space) {
    Spec { name: "fresh", maintenance: "manual", ..space.spec }.create(&space.db);
    // The last digit of its figures depends on the order in which the tags came.
    for reader in READING.iter().filter(|reader| !reader.starts_with("hash_tradeoff")) {
        let answer = |name| space.db.rows(&format!("SELECT r::text FROM ({}) r ORDER BY 1", call(reader, name)));
        assert_eq!(answer(space.spec.name), answer("fresh"), "{reader}");
    }
    space.db.run("SELECT tagsim.drop_space('fresh')");
}

fn check_site(arrival: Arrival) {
    for release in Release::all() {
        let db = upgraded(&release, "site", arrival);
        assert_as_noted(&db, ALL_TOPICS);
        for name in [MANUAL, SHOWN, WORDS, HASHED, FROZEN].map(|spec| spec.name) {
            db.assert_same(
                &format!("SELECT * FROM tagsim.similar_tags('{name}', 't1', 3)"),
                &format!("SELECT similar_tag, similarity FROM {name} WHERE tag = 't1'"),
            );
        }
        assert_readers_equal_fresh_build(&SHOWN.created(&db));

        db.run("SET ROLE guest");
        db.assert_same("TABLE best", "SELECT tag, similar_tag FROM cosines WHERE rank = 1");
        assert_eq!(db.count("tagsim.similar_tags('cosines', 't1', 3)"), 3);
        assert_eq!(db.error("TABLE shown_cosines").code().code(), "42501");

        db.run("SET ROLE app");
        assert_eq!(MANUAL.created(&db).refresh("auto", "items"), "3");
        write_to_site(&db, 1);
        assert_site_catches_up(&db);
        assert_as_noted(&db, LASTING_TOPICS);

        db.run("SET ROLE app; SET sample.unsealed = on");
        FROZEN.created(&db).assert_catches_up();
        db.run("DROP VIEW best; SELECT tagsim.drop_space(space) FROM tagsim.spaces; RESET ROLE; DROP EXTENSION tagsim");
        assert_eq!(db.count("pg_trigger"), 0);
    }
}

#[test]
fn updated_spaces_carry_on() {
    check_site(Arrival::InPlace);
}

#[test]
fn restored_spaces_carry_on() {
    check_site(Arrival::Restored);
}

#[test]
fn writes_before_the_update_are_kept() {
    for release in Release::all() {
        let db = release.load("site", Arrival::InPlace);
        assert_as_noted(&db, ALL_TOPICS);
        write_to_site(&db, 1);
        db.run(
            "SET ROLE app;
             CREATE TABLE other (id integer); CREATE VIEW others AS TABLE other; DROP TABLE other CASCADE;
             ALTER TABLE posts ADD title text; CREATE INDEX ON baskets (basket);
             REVOKE SELECT ON best FROM guest; GRANT SELECT ON baskets TO guest",
        );
        write_to_site(&db, 2);
        assert_eq!(db.count("tagsim.spaces WHERE state <> 'failing'"), 6);

        db.another().run(UPDATE);
        // The writer's connection outlasts the update, with whatever it has cached.
        write_to_site(&db, 3);
        assert_site_catches_up(&db);
        assert_as_noted(&db, LASTING_TOPICS);
    }
}

#[test]
fn changes_before_the_update_that_need_a_rebuild_get_one() {
    for release in Release::all() {
        let db = release.load("site", Arrival::InPlace);
        db.run(&format!(
            "SET ROLE app;
             CREATE TABLE higher PARTITION OF annotations DEFAULT; {};
             ALTER TABLE annotations DETACH PARTITION high;
             TRUNCATE baskets; INSERT INTO baskets SELECT item, substr(tag, 2)::integer FROM low;
             CREATE OR REPLACE VIEW shown AS
               SELECT item, tag FROM annotations LEFT JOIN hidden ON photo = item WHERE photo IS NULL AND tag <> 't2';
             RESET ROLE",
            annotate(1000..1010)
        ));
        db.run(UPDATE);
        assert_site_catches_up(&db);
        db.run("DELETE FROM higher WHERE item = 1003");
        assert_site_catches_up(&db);
        assert_as_noted(&db, &["options"]);
    }
}

#[test]
fn a_space_of_format_1_is_converted_by_its_first_batch() {
    for release in Release::all() {
        let db = upgraded(&release, "site", Arrival::InPlace);
        let space = PRODUCTS.created(&db);
        let id = db.text(r"SELECT substring(pg_get_viewdef('product_cosines') FROM 'tagsim\.\w+_')");
        let format = format!("SELECT format FROM {id}state");
        assert_eq!(db.text(&format), "1");
        space.assert_verified();
        // Format 1 holds these tags' pairs already, which must not count twice.
        let rare = "SELECT product FROM baskets GROUP BY 1 HAVING count(DISTINCT basket) = 1";
        assert!(db.count(&format!("({rare}) rare")) > 0);
        space.follow(&format!("INSERT INTO baskets SELECT 100, * FROM ({rare}) rare"));
        assert_eq!((db.text(&format), space.status("tolerance")), ("2".into(), "0.001".into()));
        assert_as_noted(&db, LASTING_TOPICS);
    }
}

#[test]
fn the_update_keeps_who_may_create_a_space() {
    for release in Release::all() {
        let db = release.load("labels", Arrival::InPlace);
        db.run(
            "REVOKE ALL ON FUNCTION tagsim.create_space FROM PUBLIC; GRANT ALL ON FUNCTION tagsim.create_space TO app",
        );
        db.run(UPDATE);
        for step in ["pg_dump -f all labels", "createdb copy", "psql -X -v ON_ERROR_STOP=1 -f all copy"] {
            db.cluster.tool(step);
        }
        let may = |role| format!("has_function_privilege('{role}', 'tagsim.create_space'::regproc, 'EXECUTE')");
        for db in [&db, &db.cluster.connect("copy")] {
            assert_eq!(db.text(&format!("SELECT {}, {}", may("app"), may("guest"))), "t|f");
        }
    }
}

#[test]
fn a_view_that_calls_a_reader_outlasts_the_update_that_adds_arguments() {
    for release in Release::all() {
        let db = release.load("site", Arrival::InPlace);
        db.run("CREATE VIEW near AS SELECT * FROM tagsim.related_tags('cosines', 't1', measure => 'count')");
        let before = db.rows("TABLE near");
        db.run(UPDATE);
        assert!(!before.is_empty() && db.rows("TABLE near") == before);
    }
}

fn check_labels(arrival: Arrival) {
    for release in Release::all() {
        let db = upgraded(&release, "labels", arrival);
        assert_eq!(db.error("SELECT NULL::label").code().code(), "23502");
        assert_as_noted(&db, ALL_TOPICS);
        MANUAL.created(&db).follow(&photo(60, "new newer t2"));
        assert_as_noted(&db, LASTING_TOPICS);
    }
}

#[test]
fn tags_of_a_not_null_domain_are_updated() {
    check_labels(Arrival::InPlace);
}

#[test]
fn tags_of_a_not_null_domain_are_restored() {
    check_labels(Arrival::Restored);
}

/// Writes straight to each shard and through the coordinator, and demands that both of its spaces follow.
fn assert_fleet_follows(fleet: &Fleet, round: i32) {
    for (item, shard) in (100 * round..).zip(&fleet.shards) {
        shard.run(&photo(item, &format!("t1 t2 round{round}")));
    }
    fleet.coordinator.run(&format!("DELETE FROM annotations WHERE item = {}", 30 + round));
    MANUAL.created(&fleet.coordinator).assert_catches_up();
    LIVE.created(&fleet.coordinator).assert_reaches(fleet);
}

fn check_fleet(arrival: Arrival) {
    for release in Release::all() {
        let databases = ["shard0", "shard1", "coordinator"].map(|database| release.load(database, arrival));
        let fleet = Fleet { shards: databases[..2].to_vec(), coordinator: databases[2].clone() };
        databases.iter().for_each(|db| assert_as_noted(db, ALL_TOPICS));
        // These wait in the feeds' logs.
        assert_eq!(MANUAL.created(&fleet.coordinator).refresh("auto", "items"), "2");
        if arrival == Arrival::InPlace {
            for (round, db) in (1..).zip(&databases) {
                assert_fleet_follows(&fleet, round);
                db.run(UPDATE);
            }
        }
        assert_fleet_follows(&fleet, 4);
        assert_readers_equal_fresh_build(&LIVE.created(&fleet.coordinator));
        // No shard has counted again, and the coordinator has not read the counts again.
        databases.iter().for_each(|db| assert_as_noted(db, LASTING_TOPICS));
    }
}

#[test]
fn shards_and_then_their_coordinator_are_updated() {
    check_fleet(Arrival::InPlace);
}

#[test]
fn shards_and_their_coordinator_are_restored() {
    check_fleet(Arrival::Restored);
}

fn check_backups(arrival: Arrival) {
    for release in Release::all() {
        for database in ["site", "labels", "shard0", "shard1", "coordinator"] {
            let db = upgraded(&release, database, arrival);
            db.cluster.tool(&format!("pg_dump -U backup -f backup.sql {database}"));
            // The role may not see the options of the coordinator's user mappings, so that dump is not whole.
            if database != "coordinator" {
                db.cluster.tool(&format!("createdb {database}_copy"));
                db.cluster.tool(&format!("psql -X -v ON_ERROR_STOP=1 -f backup.sql {database}_copy"));
                assert_as_noted(&db.cluster.connect(&format!("{database}_copy")), ALL_TOPICS);
            }
        }
    }
}

#[test]
fn a_role_that_reads_the_sources_can_dump_after_an_update() {
    check_backups(Arrival::InPlace);
}

#[test]
fn a_role_that_reads_the_sources_can_dump_after_a_restore() {
    check_backups(Arrival::Restored);
}
