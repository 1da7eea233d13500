//! The maintenance modes, deferred builds, `alter_space`, and what `tagsim.spaces` says about them.

use crate::harness::{Space, Spec, annotate, photo, site};

const TRIGGERS: &str = "pg_trigger WHERE tgrelid = 'annotations'::regclass";

fn alter(space: &Space, options: &str) {
    space.db.run(&format!("SELECT tagsim.alter_space('cosines', '{options}')"));
}

#[test]
fn the_worker_leaves_manual_and_untracked_spaces_alone() {
    let db = site();
    let manual = Spec::MANUAL.create(&db);
    let untracked = Spec { name: "untracked", ..Spec::UNTRACKED }.create(&db);
    let automatic = Spec { name: "automatic", ..Spec::WORKER }.create(&db);
    let before = manual.fingerprint();
    automatic.follow(&annotate(100..110));
    automatic.follow(&annotate(110..120));
    assert_eq!([manual.status("state"), untracked.status("state")], ["pending", "untracked"]);
    assert_eq!([manual.fingerprint(), untracked.fingerprint()], [before.as_str(); 2]);
    manual.assert_catches_up();
    untracked.assert_catches_up();
}

#[test]
fn an_untracked_space_has_no_triggers_and_cannot_be_refreshed() {
    let db = site();
    Spec::UNTRACKED.create(&db);
    assert_eq!(db.count(TRIGGERS), 0);
    let hint = db.assert_refused("SELECT tagsim.refresh('cosines')", &["55000", "0A000", "22023", "42809"], "cosines");
    assert!(hint.contains("rebuild"), "{hint}");
}

#[test]
fn pending_and_lag_describe_the_oldest_waiting_change() {
    let db = site();
    let space = Spec::MANUAL.create(&db);
    let idle = "state, pending, coalesce(lag, '0') = '0'";
    assert_eq!(space.status(idle), "current|0|t");

    let writer = db.another();
    let before = db.text("SELECT clock_timestamp()");
    writer.run(&format!("BEGIN; {}", photo(100, "t1")));
    assert_eq!(space.status(idle), "current|0|t");
    writer.run("COMMIT");
    db.wait_for("(SELECT lag > '200ms' FROM tagsim.spaces)");
    db.run(&photo(101, "t2"));
    let waiting = space.status(&format!("state, pending, lag BETWEEN '200ms' AND clock_timestamp() - '{before}'"));
    assert_eq!(waiting, "pending|2|t");

    space.assert_catches_up();
    assert_eq!(space.status(idle), "current|0|t");
    assert_eq!(space.status(&format!("last_refresh > '{before}', last_rebuild < '{before}', items")), "t|t|102");
}

#[test]
fn a_deferred_build_is_done_by_refresh() {
    let db = site();
    let space = Spec { build: false, ..Spec::MANUAL }.create(&db);
    db.run(&annotate(100..110));
    assert_eq!(space.status("state, last_rebuild"), "needs_rebuild|NULL");
    assert_eq!(db.count("cosines"), 0);
    assert_eq!(space.refresh("auto", "strategy"), "rebuild");
    assert_eq!(space.status("state, pending"), "current|0");
    space.assert_exact();
}

#[test]
fn a_deferred_build_is_done_by_the_worker_unasked() {
    let db = site();
    let space = Spec { build: false, ..Spec::WORKER }.create(&db);
    db.wait_for(&format!("EXISTS (TABLE {})", space.storage("counts")));
    space.assert_exact();
}

#[test]
fn writers_carry_on_during_a_deferred_build() {
    let db = site();
    let space = Spec { build: false, ..Spec::MANUAL }.create(&db);
    space.stall();
    let builder = db.another();
    let build = builder.start("SELECT tagsim.refresh('cosines')");
    db.wait_until_blocked(&build);
    db.run(&format!("{}; DELETE FROM annotations WHERE item < 10", annotate(100..110)));
    space.resume();
    build.finish();
    space.assert_catches_up();
}

#[test]
fn alter_space_changes_only_the_named_options_and_keeps_grants_and_views() {
    let db = site();
    let mut space = Spec::MANUAL.create(&db);
    db.run("CREATE ROLE guest; GRANT SELECT ON cosines TO guest; CREATE VIEW mine AS TABLE cosines");
    type Change = fn(&mut Spec);
    let changes: [(&str, Change); 7] = [
        ("{}", |_| ()),
        (r#"{"top_k": 2}"#, |spec| spec.top_k = Some(2)),
        (r#"{"top_k": 25}"#, |spec| spec.top_k = Some(25)),
        (r#"{"min_count": 10}"#, |spec| spec.min_count = 10),
        (r#"{"top_k": null, "min_similarity": 0.75}"#, |spec| (spec.top_k, spec.min_similarity) = (None, 0.75)),
        (r#"{"max_tags_per_item": 3, "min_count": 1}"#, |spec| (spec.max_tags_per_item, spec.min_count) = (3, 1)),
        (r#"{"max_tags_per_item": 100}"#, |spec| spec.max_tags_per_item = 100),
    ];
    for (item, (options, change)) in (100..).zip(changes) {
        println!("{options}");
        db.run(&annotate(item..item + 1));
        alter(&space, options);
        change(&mut space.spec);
        space.assert_catches_up();
    }
    assert_eq!(space.status("top_k, min_similarity, min_count, max_tags_per_item"), "NULL|0.75|1|100");
    assert!(db.holds("has_table_privilege('guest', 'cosines', 'SELECT')"));
    db.assert_same("TABLE mine", "TABLE cosines");
}

#[test]
fn alter_space_moves_between_all_maintenance_modes_without_losing_a_write() {
    let db = site();
    let mut space = Spec::MANUAL.create(&db);
    for (item, mode) in (100..).step_by(2).zip(["worker", "none", "manual", "none", "worker", "manual"]) {
        db.run(&photo(item, "t1 t2 before"));
        alter(&space, &format!(r#"{{"maintenance": "{mode}"}}"#));
        space.spec.maintenance = mode;
        assert_eq!(space.status("maintenance"), mode);
        assert_eq!(db.count(TRIGGERS) == 0, mode == "none");
        space.assert_catches_up();
        space.follow(&photo(item + 1, "t3 t4 after"));
    }
}

#[test]
fn alter_space_refuses_to_maintain_a_source_that_cannot_be_followed() {
    let db = site();
    db.run("CREATE VIEW recent AS SELECT * FROM annotations WHERE now() > '2000-01-01'");
    let space = Spec { source: "recent", ..Spec::UNTRACKED }.create(&db);
    db.assert_refused(r#"SELECT tagsim.alter_space('cosines', '{"maintenance": "worker"}')"#, &["0A000"], "now");
    assert_eq!((space.status("state"), db.count(TRIGGERS)), ("untracked".to_owned(), 0));
}
