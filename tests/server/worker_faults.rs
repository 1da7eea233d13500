//! The worker under signals, crashes, restarts and failing batches.

use crate::harness::{Session, Shutdown, Space, Spec, annotate, empty_site, is_running, photo, site, wait_until};

/// A space whose worker is held in the middle of a batch, and that worker's pid.
fn mid_batch(db: &Session) -> (Space, i32) {
    let space = Spec::WORKER.create(db);
    space.follow(&annotate(100..110));
    space.stall();
    db.run(&format!("{}; DELETE FROM annotations WHERE item < 10", annotate(110..130)));
    let worker = space.stalled_worker();
    (space, worker)
}

fn restart(space: &Space, how: Shutdown) {
    space.db.cluster.stop(how);
    space.db.cluster.launch();
    space.db.reconnect();
}

#[test]
fn a_worker_that_is_cancelled_or_terminated_mid_batch_comes_back_unasked() {
    for function in ["pg_cancel_backend", "pg_terminate_backend"] {
        let (space, worker) = mid_batch(&site());
        assert!(space.db.holds(&format!("{function}({worker})")));
        space.resume();
        space.wait_until_drained();
        space.assert_exact();
    }
}

#[test]
fn a_worker_that_is_killed_mid_batch_comes_back_unasked() {
    let (space, worker) = mid_batch(&site());
    assert!(space.db.cluster.crash(worker));
    space.db.reconnect();
    space.resume();
    space.wait_until_drained();
    space.assert_exact();
}

#[test]
fn after_a_restart_a_write_or_a_reader_resumes_the_backlog() {
    for (how, wake) in [
        (Shutdown::Fast, photo(200, "t1 t2").as_str()),
        (Shutdown::Fast, "SELECT tagsim.similar_tags('cosines', 't1')"),
        (Shutdown::Immediate, "TABLE tagsim.spaces"),
    ] {
        println!("{how:?}, {wake}");
        let (space, _) = mid_batch(&site());
        restart(&space, how);
        space.resume();
        space.db.run(wake);
        space.wait_until_drained();
        space.assert_exact();
    }
}

#[test]
fn when_preloaded_a_restart_resumes_the_backlog_unasked() {
    let (space, _) = mid_batch(&empty_site(&["shared_preload_libraries = tagsim"]));
    restart(&space, Shutdown::Fast);
    space.resume();
    space.wait_until_drained();
    space.assert_exact();
}

#[test]
fn a_fast_shutdown_does_not_wait_for_the_batch() {
    let (space, worker) = mid_batch(&site());
    space.db.cluster.stop(Shutdown::Fast);
    assert!(!is_running(worker));
    assert!(space.db.cluster.log().contains("database system is shut down"));
}

#[test]
fn the_worker_leaves_when_the_postmaster_dies() {
    let (space, worker) = mid_batch(&site());
    let processes = space.db.rows("SELECT pid FROM pg_stat_activity");
    space.db.cluster.stop(Shutdown::Killed);
    wait_until("the worker has left", || !is_running(worker));
    wait_until("the other processes have left", || !processes.iter().any(|pid| is_running(pid.parse().unwrap())));
    space.db.cluster.launch();
    space.db.reconnect();
    space.resume();
    space.assert_catches_up();
}

#[test]
fn a_failing_space_keeps_its_queue_backs_off_and_holds_up_no_other() {
    let db = site();
    db.run(
        "CREATE FUNCTION checked(tag text) RETURNS text IMMUTABLE LANGUAGE plpgsql AS $$
         BEGIN
           IF tag = 'poison' THEN RAISE LOG 'one more %', 'attempt'; RAISE 'cannot digest %', tag; END IF;
           RETURN tag;
         END $$;
         CREATE VIEW picky AS SELECT item, checked(tag) AS tag FROM annotations",
    );
    let failing = Spec { source: "picky", ..Spec::WORKER }.create(&db);
    let healthy = Spec { name: "healthy", ..Spec::WORKER }.create(&db);
    let before = failing.fingerprint();
    db.run(&photo(100, "t1 t2 poison"));
    failing.wait_for_state("failing");
    assert!(failing.status("last_error").contains("cannot digest poison"));

    // Each round takes the worker at least one pass over its spaces.
    const ROUNDS: i32 = 30;
    for item in 101..101 + ROUNDS {
        db.run(&photo(item, "t3 t4"));
        healthy.catch_up();
    }
    healthy.assert_exact();
    let attempts = db.cluster.log().matches("one more attempt").count();
    assert!((1..ROUNDS as usize / 2).contains(&attempts), "{attempts} attempts in {ROUNDS} rounds");
    assert_eq!(failing.status(&format!("state, pending > {ROUNDS}")), "failing|t");
    assert_eq!(failing.fingerprint(), before);

    failing.follow("DELETE FROM annotations WHERE tag = 'poison'");
    assert_eq!(failing.status("last_error"), "NULL");
}

#[test]
fn a_build_over_the_workers_memory_budget_shows_and_succeeds_once_it_is_raised() {
    let db = empty_site(&["tagsim.max_memory = '1MB'"]);
    db.annotate_heavily();
    let space = Spec { build: false, ..Spec::WORKER }.create(&db);
    space.wait_for_state("failing");
    assert!(space.status("last_error").contains("memory"));
    db.run("ALTER SYSTEM SET tagsim.max_memory = '1GB'");
    db.run("SELECT pg_reload_conf()");
    space.catch_up();
    space.assert_equals_fresh_build();
}
