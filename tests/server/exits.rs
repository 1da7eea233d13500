//! However a process ends, and however little memory it gets, the server goes on and nothing hangs.

use crate::harness::{Limit, Shutdown, Spec, empty_site, is_running, photo, site, tag_numbers, wait_until};

#[test]
fn a_worker_can_be_ended_while_it_uses_its_idle_time() {
    // A worker starts on dot products right after a batch, if the next one is far off.
    let db = empty_site(&["tagsim.refresh_interval = '1min'"]);
    db.run(&format!("INSERT INTO annotations SELECT item, 't' || n FROM ({}) s", tag_numbers(0..40_000, 12, 20_000)));
    let space = Spec::WORKER.create(&db);
    for round in 0..8 {
        db.run(&photo(50_000 + round, "t1 t2 t3"));
        space.wait_until_drained();
        let Some(worker) = db.worker() else { continue };
        if round % 2 == 0 {
            db.run(&format!("SELECT pg_terminate_backend({worker})"));
            wait_until("the worker has left", || !is_running(worker));
        }
        db.cluster.stop(Shutdown::Fast);
        db.cluster.assert_no_alarm();
        db.cluster.launch();
        db.reconnect();
    }
    space.assert_verified();
}

#[test]
fn a_process_with_barely_room_for_its_threads_gets_an_error() {
    let db = site();
    let space = Spec::MANUAL.create(&db);
    // A stack takes 2,052 kB, and a thread needs a few pages more as it starts.
    for kilobytes in (1..=3).flat_map(|stacks| (0..20).map(move |pages| stacks * 2052 + pages * 8)) {
        let builder = db.another();
        builder.run("SET tagsim.max_threads = 3; SELECT tagsim.similar_tags('cosines', 't1'); TABLE tagsim.spaces");
        db.cluster.limit_memory_of(builder.pid(), Limit::AddressSpace, kilobytes);
        let error = builder.error("SELECT tagsim.rebuild('cosines')");
        assert!(error.code().code().starts_with("53") && error.severity() == "ERROR", "{kilobytes} kB: {error}");
    }
    space.assert_exact();
}

#[test]
fn a_timeout_ends_a_statement_whose_thread_was_refused_memory() {
    let db = site();
    // One of our threads copies the long key while the backend already waits for the next row.
    db.run(
        "CREATE VIEW slow AS SELECT repeat('x', 30000000) AS item, 'early' AS tag
         UNION ALL SELECT 'y', 'late' FROM pg_sleep(600)",
    );
    for megabytes in (70..170).step_by(20) {
        let builder = db.another();
        builder.run("LOAD 'tagsim'; SET tagsim.max_threads = 2; SET statement_timeout = '1s'");
        db.cluster.limit_memory_of(builder.pid(), Limit::Data, megabytes * 1024);
        let building = builder.start(&Spec { source: "slow", ..Spec::UNTRACKED }.sql());
        wait_until("the statement has ended", || building.is_finished());
        assert!(building.outcome().is_err());
    }
    Spec::MANUAL.create(&db).assert_exact();
}

#[test]
fn memory_that_the_system_refuses_ends_one_session_and_not_the_server() {
    // Text tags are taken in by one of our threads, and numeric ones by the backend's own.
    for tag in ["n::text", "n::numeric"] {
        let db = site();
        db.run(&format!(
            "CREATE VIEW endless AS SELECT n AS item, {tag} AS tag FROM (SELECT generate_series(1, 50000000)) s (n)"
        ));
        let builder = db.another();
        builder.run("LOAD 'tagsim'; SET tagsim.max_memory = '100GB'; SET tagsim.max_threads = 2");
        let pid = builder.pid();
        db.cluster.limit_memory_of(pid, Limit::Data, 60_000);
        assert!(builder.attempt(&Spec { source: "endless", ..Spec::UNTRACKED }.sql()).is_err());
        // The driver may see the connection close before it reads why.
        assert!(db.cluster.log().contains(&format!("[{pid}] 53200 ")));
        Spec::MANUAL.create(&db).assert_exact();
    }
}
