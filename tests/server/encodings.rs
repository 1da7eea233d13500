//! Names and tags that have no spelling in Unicode, and Unicode that has none in the database's encoding.

use crate::harness::{Cluster, READING, Session, Spec, annotate, call, photo};

fn site_in(encoding: &str) -> Session {
    let db = Cluster::start(&[]).create_database_with("odd", &format!("ENCODING {encoding} TEMPLATE template0"));
    db.create_annotations();
    db.run(&annotate(0..50));
    db
}

/// SQL for a text of these bytes, which the driver itself could not send.
fn raw(bytes: &str) -> String {
    format!("convert_from('{bytes}', current_setting('server_encoding'))")
}

#[test]
fn names_that_are_no_unicode_fail_no_write_and_no_space() {
    for (encoding, bytes) in [("SQL_ASCII", r"caf\351"), ("WIN1252", r"x\201")] {
        let db = site_in(encoding);
        let space = Spec::WORKER.create(&db);
        let with_name =
            |commands: &str| db.run(&format!("DO $$ BEGIN EXECUTE format($f${commands}$f$, {}); END $$", raw(bytes)));
        with_name(
            "ALTER TABLE annotations RENAME tag TO %1$I; ALTER TABLE annotations RENAME TO %1$I;
             CREATE VIEW writable (item, tag) AS TABLE %1$I; CREATE TRIGGER %1$I BEFORE UPDATE ON %1$I
               FOR EACH ROW EXECUTE FUNCTION suppress_redundant_updates_trigger()",
        );
        db.reconnect();
        let mut space = space;
        space.spec.source = "writable";
        space.follow(
            "INSERT INTO writable VALUES (60, 't1'), (60, 't2'); UPDATE writable SET tag = 'new' WHERE item = 3",
        );
        assert_eq!(space.status(&format!("tag_column = {}", raw(bytes))), "t");
        READING.iter().for_each(|function| db.run(&call(function, "cosines")));

        // Mending writes those names into commands.
        with_name("ALTER TABLE %I DISABLE TRIGGER ALL; DELETE FROM writable WHERE item = 4");
        space.assert_catches_up();
        space.rebuild();
    }
}

#[test]
fn one_odd_tag_fails_no_answer() {
    for (encoding, bytes) in [("SQL_ASCII", r"t\351"), ("WIN1252", r"t\201"), ("EUC_JP", r"t\251\241")] {
        let db = site_in(encoding);
        db.run(&format!("INSERT INTO annotations SELECT item, {} FROM generate_series(0, 30) item", raw(bytes)));
        db.run(&photo(40, "T1"));
        let space = Spec::MANUAL.create(&db);
        for function in READING {
            assert!(db.count(&format!("({}) answer", call(function, "cosines"))) > 0, "{encoding}: {function}");
        }
        assert!(db.text("SELECT tagsim.neighbourhood_dot('cosines', 't1', 30)").contains("label=\"t<"));
        assert_eq!(db.count(&format!("tagsim.spelling_variants('cosines') WHERE tag = {}", raw(bytes))), 1);
        assert!(db.holds(&format!("tagsim.clean_tag(' X' || {0}) = 'x' || {0}", raw(bytes))));

        db.run(&format!("INSERT INTO annotations VALUES (99, {}); DELETE FROM {}", raw(bytes), space.storage("queue")));
        assert!(space.problems()[0].contains("t<"));
    }
}

#[test]
fn clean_tag_keeps_to_the_databases_encoding() {
    for (encoding, tag, clean) in
        [("WIN1254", "İzmir", "izmir"), ("LATIN5", "İZMİR", "izmir"), ("WIN1258", "Vie\u{323}T", "vie\u{323}t")]
    {
        let db = site_in(encoding);
        assert_eq!(db.text(&format!("SELECT tagsim.clean_tag('{tag}')")), clean);
        db.run("CREATE VIEW cleaned AS SELECT item, tagsim.clean_tag(tag) AS tag FROM annotations");
        Spec { source: "cleaned", ..Spec::WORKER }.create(&db).follow(&photo(60, &format!("t1 {tag}")));
    }
}
