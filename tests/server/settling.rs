//! The worker stores only the lists that a reader could tell from the exact ones, and the rest when it can afford to.

use crate::harness::{Fleet, Session, Space, Spec, annotate, empty_site, photo};

const LOOSE: Spec = Spec { tolerance: 0.05, ..Spec::WORKER };

fn site() -> Session {
    let db = empty_site(&[]);
    db.run(&annotate(0..1000));
    db
}

/// Writes, and demands that the worker leaves some lists waiting.
#[track_caller]
fn unsettle(space: &Space, item: i32) {
    space.db.run(&annotate(item..item + 3));
    space.wait_for_state("settling");
    assert!(space.assert_within_tolerance() > 0);
}

fn unsettled() -> Space {
    let space = LOOSE.create(&site());
    space.spend_all_budget();
    unsettle(&space, 1000);
    space
}

fn alter(space: &Space, options: &str) {
    space.db.run(&format!("SELECT tagsim.alter_space('cosines', '{options}')"));
}

#[test]
fn the_tolerance_is_an_option() {
    let db = site();
    db.run("SELECT tagsim.create_space('cosines', 'annotations', 'item', 'tag')");
    let space = Spec::WORKER.created(&db);
    let built = space.status("last_rebuild");
    assert_eq!(space.status("tolerance"), "0.001");
    alter(&space, r#"{"tolerance": 0.25}"#);
    assert_eq!(space.status("tolerance, state, last_rebuild"), format!("0.25|current|{built}"));
    for bad in ["-0.1", "1.5", "NaN"] {
        let create = format!("SELECT tagsim.create_space('other', 'annotations', 'item', 'tag', tolerance => '{bad}')");
        db.assert_refused(&create, &["22023"], bad);
    }
    db.assert_refused(r#"SELECT tagsim.alter_space('cosines', '{"tolerance": 2}')"#, &["22023"], "tolerance");
}

#[test]
fn a_quiet_space_is_exact_with_the_batch_itself() {
    let space = LOOSE.create(&site());
    for item in 1000..1005 {
        space.db.run(&photo(item, "t1 t2 t20"));
        space.wait_until_drained();
        assert_eq!(space.status("state"), "current");
    }
    space.assert_exact();
}

#[test]
fn waiting_lists_are_no_lag_and_counts_do_not_wait() {
    let space = unsettled();
    assert_eq!(space.status("state, pending, lag, last_error"), "settling|0|00:00:00|NULL");
    Spec { name: "fresh", ..Spec::UNTRACKED }.create(&space.db);
    for reader in ["related_tags($, 't1', 100)", "suggest_tags($, '{t1,t2}'::text[])", "similar_tags($, 't1', 20)"] {
        let [ours, fresh] = ["cosines", "fresh"].map(|name| crate::harness::call(reader, name));
        space.db.assert_same(&ours, &fresh);
    }
}

#[test]
fn a_tolerance_of_zero_needs_no_budget() {
    let space = Spec { tolerance: 0.0, ..LOOSE }.create(&site());
    space.spend_all_budget();
    space.follow(&annotate(1000..1003));
}

#[test]
fn each_command_that_promises_the_exact_table_settles() {
    let commands = [
        "refresh('cosines')",
        "rebuild('cosines')",
        r#"alter_space('cosines', '{"tolerance": 0}')"#,
        r#"alter_space('cosines', '{"maintenance": "none"}')"#,
    ];
    let space = unsettled();
    for (item, command) in (1100..).step_by(10).zip(commands) {
        space.db.another().run(&format!("SELECT tagsim.{command}"));
        space.assert_exact();
        alter(&space, r#"{"tolerance": 0.05, "maintenance": "worker"}"#);
        unsettle(&space, item);
    }
}

#[test]
fn the_worker_meets_a_lower_tolerance_without_a_budget() {
    let space = unsettled();
    alter(&space, r#"{"tolerance": 0.0001, "build": false}"#);
    space.assert_catches_up();
}

#[test]
fn a_paused_space_stays_settling_until_a_refresh() {
    let space = unsettled();
    alter(&space, r#"{"maintenance": "manual"}"#);
    assert_eq!(space.status("state"), "settling");
    assert_eq!(space.refresh("auto", "items, lists_written > 0"), "0|t");
    assert_eq!(space.status("state"), "current");
    space.assert_exact();
}

#[test]
fn the_budget_refills_by_itself() {
    let space = unsettled();
    space.spend_budget(64_000_000);
    space.assert_catches_up();
}

#[test]
fn half_of_the_budget_is_kept_for_a_pause() {
    let space = LOOSE.create(&site());
    space.spend_budget(40_000_000);
    // A batch within seconds of the last one finds only the half that is kept.
    space.db.run(&format!("SELECT tagsim.rebuild('cosines'); {}", annotate(1000..1003)));
    space.assert_catches_up();
    assert_eq!(space.status("last_refresh - last_rebuild >= '5 s'"), "t");
}

#[test]
fn a_new_worker_goes_on_from_waiting_lists() {
    let space = unsettled();
    let (db, built) = (&space.db, space.status("last_rebuild"));
    db.run(&format!("SELECT pg_terminate_backend({})", db.worker().unwrap()));
    db.run("DELETE FROM annotations WHERE item BETWEEN 5 AND 8");
    unsettle(&space, 1100);

    space.stall();
    db.run(&annotate(1200..1203));
    db.cluster.crash(space.stalled_worker());
    db.reconnect();
    space.resume();
    unsettle(&space, 1300);

    db.cluster.restart();
    db.reconnect();
    space.spend_budget(0);
    space.assert_catches_up();
    assert_eq!(space.status("last_rebuild"), built);
}

#[test]
fn waiting_lists_come_through_a_dump_and_a_promotion() {
    let space = unsettled();
    let (cluster, built) = (&space.db.cluster, space.status("last_rebuild"));
    for step in ["pg_dump -f all", "createdb copy", "psql -X -v ON_ERROR_STOP=1 -f all copy"] {
        cluster.tool(step);
    }
    let standby = cluster.standby(&[]).connect("postgres");
    assert_eq!(space.on(&standby).status("state"), "settling");
    assert!(space.on(&standby).assert_within_tolerance() > 0);
    assert!(standby.holds("pg_promote()"));
    for copy in [space.on(&cluster.connect("copy")), space.on(&standby)] {
        unsettle(&copy, 1100);
        copy.spend_budget(0);
        copy.assert_catches_up();
        assert_eq!(copy.status("last_rebuild"), built);
    }
}

#[test]
fn verify_demands_the_tolerance_of_a_settling_space() {
    let space = unsettled();
    alter(&space, r#"{"maintenance": "manual"}"#);
    let shift =
        |by| format!("UPDATE {} SET similarities[1] = similarities[1] + {by} WHERE tag = 't3'", space.storage("tags"));
    space.db.run(&shift(-0.11));
    assert_eq!(space.problems(), [r#"list|the list of "t3" is not the one that its counts give"#]);
    space.db.run(&shift(0.11));
    space.assert_verified();
    // A new worker would take this score for the true one.
    space.db.run(&format!("{}; {}", photo(2000, "a b c"), photo(2001, "a b d")));
    space.refresh("auto", "strategy");
    alter(&space, r#"{"maintenance": "worker"}"#);
    unsettle(&space, 1100);
    space.db.run(&shift(-0.001).replace("t3", "a"));
    assert_eq!(space.problems().len(), 1);
}

#[test]
fn a_coordinator_lets_lists_wait_and_settles_them() {
    let fleet = Fleet::start();
    let space = fleet.create(Spec { tolerance: 0.2, ..LOOSE });
    space.spend_all_budget();
    fleet.annotate(1, 200..210);
    space.wait_for_state("settling");
    assert!(space.assert_within_tolerance() > 0);
    space.spend_budget(0);
    space.assert_catches_up();
}
