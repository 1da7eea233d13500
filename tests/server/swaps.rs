//! Another relation takes the source's name, as in an online migration, or `alter_space` names a new source.

use crate::harness::{Session, Space, Spec, annotate, photo, site, wait_until};

const COPY: &str = "CREATE TABLE copy AS SELECT * FROM annotations WHERE item <> 7";
/// To move to this one, a space must wait for the readers of its cosine table.
const PARTITIONED_COPY: &str = "CREATE TABLE copy (LIKE annotations) PARTITION BY RANGE (item);
    CREATE TABLE rest PARTITION OF copy DEFAULT; INSERT INTO copy TABLE annotations";
const RENAME_AWAY: &str = "ALTER TABLE annotations RENAME TO old";
const RENAME_IN: &str = "ALTER TABLE copy RENAME TO annotations";

fn swap(db: &Session) {
    db.run(&format!("BEGIN; {RENAME_AWAY}; {RENAME_IN}; COMMIT"));
}

/// Demands that the space is on the relation that is now called `annotations`, and has let go of `old`.
#[track_caller]
fn assert_followed(space: &Space) {
    if space.spec.maintenance == "worker" {
        // The worker makes a move that found it at work.
        space.wait_for_state("current");
    }
    assert_eq!(space.status("source"), "annotations");
    space.follow(&annotate(100..110));
    space.db.run("DROP TABLE old");
    space.follow("DELETE FROM annotations WHERE item < 5");
}

#[test]
fn a_space_follows_the_name_in_every_mode() {
    for spec in [Spec::WORKER, Spec::MANUAL, Spec::UNTRACKED] {
        let db = site();
        let space = spec.create(&db);
        db.run(&format!("CREATE VIEW mine AS TABLE cosines; {COPY}"));
        swap(&db);
        assert_followed(&space);
        db.assert_same("TABLE mine", "TABLE cosines");
    }
}

#[test]
fn a_space_follows_every_way_of_taking_the_name() {
    let ways: [&[&str]; 5] = [
        &[COPY, RENAME_AWAY, RENAME_IN],
        &[RENAME_AWAY, "CREATE TABLE annotations AS TABLE old"],
        &[
            "ALTER TABLE annotations RENAME TO step",
            "ALTER TABLE step RENAME TO old",
            "CREATE TABLE annotations (LIKE old)",
        ],
        &["CREATE SCHEMA past; CREATE SCHEMA next; CREATE TABLE next.annotations AS TABLE annotations;
           ALTER TABLE annotations SET SCHEMA past; ALTER TABLE next.annotations SET SCHEMA public;
           ALTER TABLE past.annotations RENAME TO old; ALTER TABLE past.old SET SCHEMA public"],
        &["ALTER TABLE annotations RENAME TO old; CREATE TABLE annotations (LIKE old) PARTITION BY RANGE (item);
           CREATE TABLE rest PARTITION OF annotations DEFAULT; INSERT INTO annotations TABLE old; DELETE FROM old"],
    ];
    for steps in ways {
        println!("{steps:?}");
        let db = site();
        let space = Spec::WORKER.create(&db);
        steps.iter().for_each(|step| db.another().run(step));
        assert_followed(&space);
    }
}

#[test]
fn a_space_follows_a_swap_of_schemas_or_of_views() {
    let db = site();
    db.run(
        "CREATE SCHEMA live; CREATE SCHEMA next; CREATE TABLE live.photos AS TABLE annotations;
         CREATE TABLE next.photos AS SELECT * FROM annotations WHERE item < 50;
         CREATE VIEW shown AS TABLE annotations; CREATE VIEW fewer AS SELECT * FROM annotations WHERE item > 20",
    );
    let space = Spec { source: "live.photos", ..Spec::WORKER }.create(&db);
    space.follow("ALTER SCHEMA live RENAME TO past; ALTER SCHEMA next RENAME TO live");
    space.follow("DELETE FROM live.photos WHERE item < 9");
    let space = Spec { name: "second", source: "shown", ..Spec::MANUAL }.create(&db);
    space.follow("ALTER VIEW shown RENAME TO unshown; ALTER VIEW fewer RENAME TO shown; DROP VIEW unshown");
}

#[test]
fn the_copy_may_have_wider_items() {
    let db = site();
    let space = Spec::WORKER.create(&db);
    db.run(&format!("{COPY}; ALTER TABLE copy ALTER item TYPE bigint"));
    swap(&db);
    db.run("INSERT INTO annotations VALUES (5000000000, 't1'), (5000000000, 't29')");
    assert_followed(&space);
}

#[test]
fn a_tool_may_copy_our_triggers_to_the_new_table() {
    let db = site();
    let space = Spec::WORKER.create(&db);
    let triggers = db.rows("SELECT pg_get_triggerdef(oid) FROM pg_trigger WHERE tgrelid = 'annotations'::regclass");
    db.run(&format!("{COPY}; {RENAME_AWAY}; {RENAME_IN}; {}", triggers.join(";")));
    assert_followed(&space);
    assert_eq!(db.count("pg_trigger WHERE tgrelid = 'annotations'::regclass"), 2);
}

#[test]
fn a_copy_that_does_not_fit_fails_the_space_until_it_does() {
    for (flaw, cause, remedy) in [
        ("OWNER TO postgres", "does not own", "OWNER TO app"),
        ("RENAME tag TO label", "\"tag\"", "RENAME label TO tag"),
        ("SET UNLOGGED", "unlogged", "SET LOGGED"),
    ] {
        let db = site();
        db.run(
            "CREATE ROLE app; GRANT CREATE ON SCHEMA public TO app; ALTER TABLE annotations OWNER TO app; SET ROLE app",
        );
        let space = Spec::MANUAL.create(&db);
        db.run(&format!("{COPY}; RESET ROLE; ALTER TABLE copy {flaw}"));
        swap(&db);
        db.run(&format!("{}; DELETE FROM old WHERE item = 1; CREATE TABLE unrelated ()", photo(120, "t1 t2")));
        assert_eq!(space.status("state"), "failing");
        assert!(space.status("last_error").contains(cause), "{}", space.status("last_error"));
        assert!(db.error("SELECT tagsim.refresh('cosines')").message().contains(cause));
        db.run(&format!("ALTER TABLE annotations {remedy}"));
        assert_followed(&space);
    }
}

#[test]
fn a_rename_for_good_frees_the_old_name() {
    for spec in [Spec::WORKER, Spec::MANUAL] {
        let db = site();
        let mut space = spec.create(&db);
        db.run(&format!("{COPY}; {RENAME_AWAY}"));
        db.run("DELETE FROM old WHERE item = 1");
        if spec.maintenance == "worker" {
            space.catch_up();
        }
        db.run(RENAME_IN);
        space.spec.source = "old";
        space.follow("DELETE FROM old WHERE item = 2");
        assert_eq!(space.status("source"), "old");
    }
}

#[test]
fn a_view_that_keeps_the_old_name_working_can_be_dropped_again() {
    let db = site();
    let space = Spec::WORKER.create(&db);
    space.follow(&format!("{RENAME_AWAY}; CREATE VIEW annotations AS TABLE old; {}", annotate(100..105)));
    db.run("DROP VIEW annotations");
    assert_eq!(space.status("source, state"), "old|current");
}

#[test]
fn alter_space_takes_a_new_source() {
    let db = site();
    let mut space = Spec::WORKER.create(&db);
    db.run(
        "CREATE TABLE posts AS SELECT item AS id, array_agg(tag) AS labels FROM annotations WHERE item < 60 GROUP BY 1;
         CREATE TABLE named AS SELECT 'p' || item AS id, ARRAY[tag] AS labels FROM annotations;
         CREATE TABLE numbered AS SELECT item AS id, length(tag) AS labels FROM annotations",
    );
    let alter = |changes: &str| format!("SELECT tagsim.alter_space('cosines', '{{{changes}}}')");
    db.run(&alter(r#""source": "posts", "item_column": "id", "tag_column": "labels", "top_k": 3"#));
    space.spec = Spec { source: "posts", item: "id", tag: "labels", top_k: Some(3), ..space.spec };
    space.assert_exact();
    space.follow("DROP TABLE annotations; DELETE FROM posts WHERE id < 10");

    space.spec.source = "numbered";
    space.follow(&alter(r#""source": "numbered""#));
    assert_eq!(db.error(&alter(r#""source": "nowhere""#)).code().code(), "42P01");
    space.spec.source = "named";
    space.follow(&alter(r#""source": "named""#));
    space.follow("DELETE FROM named WHERE id < 'p3'");
}

#[test]
fn a_space_follows_a_swap_of_columns() {
    let db = site();
    let space = Spec::WORKER.create(&db);
    db.run("ALTER TABLE annotations ADD wide bigint; UPDATE annotations SET wide = item");
    space.follow("ALTER TABLE annotations RENAME item TO narrow; ALTER TABLE annotations RENAME wide TO item");
    space.follow("ALTER TABLE annotations DROP narrow; INSERT INTO annotations VALUES ('t1', 5e9), ('t29', 5e9)");
    assert_eq!(space.status("item_column, items"), "item|101");
}

#[test]
fn a_strangers_view_under_the_old_name_is_not_read_with_a_superusers_rights() {
    let db = site();
    let space = Spec::MANUAL.create(&db);
    db.run(&format!("{RENAME_AWAY}; CREATE ROLE guest; GRANT CREATE ON SCHEMA public TO guest"));
    db.run(
        "SET ROLE guest; CREATE TABLE own (item integer, tag text); CREATE VIEW annotations AS TABLE own; RESET ROLE",
    );
    assert_eq!(space.status("source, state"), "old|failing");
}

#[test]
fn a_swap_that_must_wait_for_a_reader_is_not_forgotten() {
    let db = site();
    let (space, reader) = (Spec::MANUAL.create(&db), db.another());
    db.run(PARTITIONED_COPY);
    reader.run("BEGIN; TABLE cosines");
    swap(&db);
    db.run("DELETE FROM old WHERE item = 1");
    assert_eq!(space.status("source, state"), "old|needs_rebuild");
    reader.run("COMMIT");
    space.catch_up();
    assert_followed(&space);
}

#[test]
fn a_swap_that_is_still_to_be_followed_comes_along_in_a_dump() {
    let db = site();
    let (space, reader) = (Spec::MANUAL.create(&db), db.another());
    // A restore adds this constraint after the rows, when the taken name is known.
    db.run(&format!("{PARTITIONED_COPY}; ALTER TABLE copy ADD CHECK (item >= 0) NOT VALID"));
    reader.run("BEGIN; TABLE cosines");
    swap(&db);
    reader.run("COMMIT");
    assert_eq!(space.status("source, state"), "old|needs_rebuild");

    db.cluster.tool("pg_dump -Fc -f dump");
    for jobs in [1, 3] {
        db.run(&format!("CREATE DATABASE restored{jobs}"));
        db.cluster.tool(&format!("pg_restore -e -j{jobs} -d restored{jobs} dump"));
        let restored = space.on(&db.cluster.connect(&format!("restored{jobs}")));
        assert_eq!(restored.status("state"), "needs_rebuild");
        restored.catch_up();
        assert_followed(&restored);
    }
}

#[test]
fn verify_asks_to_be_run_again_if_the_space_moves_under_it() {
    let db = site();
    let (space, mover) = (Spec::MANUAL.create(&db), db.another());
    db.run(COPY);
    mover.run(r#"BEGIN; SELECT tagsim.alter_space('cosines', '{"source": "copy"}')"#);
    std::thread::scope(|scope| {
        let verifier = db.another();
        let problems = scope.spawn(move || verifier.rows("SELECT problem FROM tagsim.verify('cosines')"));
        wait_until("verify waits", || db.holds("EXISTS (SELECT FROM pg_locks WHERE NOT granted)"));
        mover.run("COMMIT");
        assert_eq!(problems.join().unwrap(), ["rebuild"]);
    });
    assert_eq!(space.status("source, state"), "copy|current");
    assert_eq!(db.count("tagsim.verify('cosines')"), 0);
}

#[test]
fn a_rebuild_under_the_new_name_frees_the_old_one() {
    let db = site();
    let space = Spec::UNTRACKED.create(&db);
    db.run(RENAME_AWAY);
    space.rebuild();
    db.run("CREATE TABLE annotations (note text)");
    assert_eq!(space.status("source, state"), "old|untracked");
}
