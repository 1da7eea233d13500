//! Every way of writing to a source reaches the space.

use std::io::Write;

use crate::harness::{Space, Spec, annotate, photo, site};

fn space() -> Space {
    Spec::MANUAL.create(&site())
}

#[test]
fn inserts_updates_and_deletes_are_captured() {
    let space = space();
    space.follow(&photo(100, "t1 t2 new"));
    space.follow("UPDATE annotations SET tag = 't29' WHERE item < 10 AND tag = 't0'");
    space.follow("UPDATE annotations SET item = item + 1 WHERE item BETWEEN 20 AND 30 AND tag < 't2'");
    space.follow("DELETE FROM annotations WHERE item % 7 = 0");
}

#[test]
fn copy_is_captured() {
    let space = space();
    {
        let mut client = space.db.client();
        let mut copy = client.copy_in("COPY annotations FROM STDIN").unwrap();
        for row in 0..3000 {
            writeln!(copy, "{}\tt{}", 90 + row / 3, row * row % 37).unwrap();
        }
        copy.finish().unwrap();
    }
    space.assert_catches_up();
}

#[test]
fn merge_is_captured() {
    let space = space();
    if space.db.value::<i32>("SHOW server_version_num") < 150_000 {
        return;
    }
    space.follow(
        "MERGE INTO annotations a USING generate_series(90, 110) i ON a.item = i AND a.tag < 't2'
         WHEN MATCHED AND i % 2 = 0 THEN DELETE
         WHEN MATCHED THEN UPDATE SET tag = 'merged'
         WHEN NOT MATCHED THEN INSERT VALUES (i, 't5')",
    );
}

#[test]
fn on_conflict_is_captured() {
    let space = space();
    space.follow(&format!("CREATE UNIQUE INDEX ON annotations (item, tag) WHERE item >= 100; {}", photo(100, "t1 t2")));
    let conflict = "ON CONFLICT (item, tag) WHERE item >= 100";
    space.follow(&format!("{} {conflict} DO NOTHING", photo(100, "t2 t3")));
    space.follow(&format!("{} {conflict} DO UPDATE SET item = 5, tag = 'moved'", photo(100, "t3 t4")));
}

#[test]
fn a_writable_cte_is_captured() {
    space().follow(
        "WITH gone AS (DELETE FROM annotations WHERE item < 10 RETURNING *),
              changed AS (UPDATE annotations SET tag = 'changed' WHERE item BETWEEN 10 AND 15 AND tag = 't0')
         INSERT INTO annotations SELECT item + 50, tag FROM gone",
    );
}

#[test]
fn cascades_are_captured() {
    let space = space();
    space.db.run(
        "CREATE TABLE photos (id integer PRIMARY KEY);
         INSERT INTO photos SELECT generate_series(0, 99);
         ALTER TABLE annotations ADD FOREIGN KEY (item) REFERENCES photos ON DELETE CASCADE ON UPDATE CASCADE",
    );
    space.follow("DELETE FROM photos WHERE id < 10");
    space.follow("UPDATE photos SET id = id + 1000 WHERE id < 20");
    space.follow("TRUNCATE photos CASCADE");
}

#[test]
fn what_a_users_trigger_rewrites_is_captured() {
    let space = space();
    space.db.run(
        "ALTER TABLE annotations ADD shout boolean;
         CREATE FUNCTION rewrite() RETURNS trigger LANGUAGE plpgsql AS $$
           BEGIN NEW.tag := upper(NEW.tag); NEW.item := NEW.item + 1; RETURN NEW; END $$;
         CREATE TRIGGER zz_rewrite BEFORE INSERT OR UPDATE ON annotations FOR EACH ROW EXECUTE FUNCTION rewrite()",
    );
    space.follow(&photo(10, "loud t1"));
    space.follow("UPDATE annotations SET shout = true WHERE item = 20");
    assert_eq!(space.db.count("cosines WHERE tag = 'LOUD'"), 5);
}

#[test]
fn a_write_after_a_rolled_back_write_to_the_same_item_is_captured() {
    let space = space();
    let (lost, kept) = (photo(7, "lost"), photo(7, "kept"));
    space.follow(&format!("BEGIN; SAVEPOINT s; {lost}; ROLLBACK TO s; {kept}; COMMIT"));
    let (lost, kept) = (photo(8, "lost"), photo(8, "kept"));
    space.follow(&format!("DO $$ BEGIN {lost}; RAISE 'undo'; EXCEPTION WHEN raise_exception THEN {kept}; END $$"));
    space.follow(&format!("BEGIN; {}; ROLLBACK; {}", photo(9, "lost"), photo(9, "kept")));
    space.follow(&format!("BEGIN; SAVEPOINT s; {}; RELEASE s; COMMIT", photo(10, "kept")));
}

#[test]
fn truncate_discards_the_backlog_but_not_later_inserts() {
    for spec in [Spec::MANUAL, Spec::WORKER] {
        let space = spec.create(&site());
        space.db.run(&annotate(100..120));
        space.follow(&format!("TRUNCATE annotations; {}", annotate(110..140)));
        space.follow("TRUNCATE annotations");
        assert_eq!(space.db.count("cosines"), 0);
    }
}

#[test]
fn truncate_asks_for_a_rebuild_unless_it_is_rolled_back() {
    let space = space();
    space.db.run(&annotate(100..120));
    space.db.run("BEGIN; TRUNCATE annotations; ROLLBACK");
    assert_eq!(space.status("state"), "pending");
    space.assert_catches_up();

    space.db.run("TRUNCATE annotations");
    assert_eq!(space.status("state"), "needs_rebuild");
    assert_eq!(space.refresh("auto", "strategy"), "rebuild");
    space.assert_exact();
}

#[test]
fn deleting_one_of_two_duplicates_changes_nothing() {
    let space = space();
    space.follow(&photo(100, "t1 t1 t2"));
    let before = space.fingerprint();
    let delete =
        "DELETE FROM annotations WHERE ctid = (SELECT max(ctid) FROM annotations WHERE item = 100 AND tag = 't1')";
    space.db.run(delete);
    assert_eq!(space.refresh("auto", "changed_counts, dirty_tags, lists_written"), "0|0|0");
    assert_eq!(space.fingerprint(), before);
    space.follow(delete);
    assert_ne!(space.fingerprint(), before);
}

#[test]
fn an_update_that_changes_nothing_the_space_reads_queues_nothing() {
    let db = site();
    db.run(
        "ALTER TABLE annotations ADD note text, ADD hidden boolean DEFAULT false;
         CREATE VIEW shown AS SELECT item, tag FROM annotations WHERE NOT hidden",
    );
    let table = Spec::MANUAL.create(&db);
    let view = Spec { name: "of_view", source: "shown", ..Spec::MANUAL }.create(&db);
    db.run("UPDATE annotations SET note = 'seen'; UPDATE annotations SET item = item, tag = tag || ''");
    assert_eq!([table.status("state, pending"), view.status("state, pending")], ["current|0"; 2]);

    db.run("UPDATE annotations SET hidden = true WHERE item = 3");
    assert_eq!([table.status("state"), view.status("state")], ["current", "pending"]);
    view.assert_catches_up();
}

#[test]
fn a_replica_session_and_a_role_with_only_insert_are_captured() {
    let space = space();
    space.db.run("CREATE ROLE clerk; GRANT INSERT ON annotations TO clerk");
    space.follow(&format!("SET ROLE clerk; {}; RESET ROLE", photo(100, "t1 t2")));
    space.follow(&format!(
        "SET session_replication_role = replica; {}; RESET session_replication_role",
        photo(7, "t28")
    ));
}

#[test]
fn writes_made_with_triggers_disabled_are_noticed_and_rebuild_mends_them() {
    let space = space();
    space.db.run("ALTER TABLE annotations DISABLE TRIGGER ALL");
    assert_eq!(space.status("state"), "needs_rebuild");
    space.db.run(&format!("{}; ALTER TABLE annotations ENABLE TRIGGER ALL", annotate(100..120)));
    assert_eq!(space.status("state"), "needs_rebuild");
    assert!(!space.problems().is_empty());

    space.rebuild();
    assert_eq!(space.status("state"), "current");
    space.assert_exact();
    // ENABLE TRIGGER ALL had left the triggers deaf to replica sessions.
    space.follow(&format!("SET session_replication_role = replica; {}", annotate(120..125)));
}

#[test]
fn the_worker_mends_writes_made_with_triggers_disabled() {
    let space = Spec::WORKER.create(&site());
    let alter = |verb| format!("ALTER TABLE annotations {verb} TRIGGER ALL");
    space.follow(&[alter("DISABLE"), annotate(100..120), alter("ENABLE")].join(";"));
    space.follow(&annotate(120..125));
}

#[test]
fn rebuild_puts_back_a_dropped_trigger() {
    let space = space();
    let triggers = "SELECT tgname FROM pg_trigger WHERE tgrelid = 'annotations'::regclass ORDER BY 1";
    let installed = space.db.rows(triggers);
    assert!(!installed.is_empty());
    for trigger in &installed {
        space.db.run(&format!("DROP TRIGGER {trigger} ON annotations"));
        assert_eq!(space.status("state"), "needs_rebuild");
        space.rebuild();
        assert_eq!(space.db.rows(triggers), installed);
    }
    space.follow(&annotate(100..105));
}
