//! A build as a long job: threads, reports, interruptions and the memory budget.

use std::time::{Duration, Instant};

use crate::harness::{Session, Spec, empty_site, heavy_site, photo, site, wait_until};

const PHASES: [&str; 4] = ["reading", "counting", "scoring", "writing"];
const REBUILD: &str = "SELECT tagsim.rebuild('cosines')";

#[test]
fn the_result_is_the_same_on_any_number_of_threads() {
    let db = heavy_site();
    db.run("SET tagsim.max_threads = 1");
    let space = Spec { top_k: Some(20), ..Spec::UNTRACKED }.create(&db);
    assert_eq!(db.count("cosines"), 1500 * 20);
    let single = space.fingerprint();
    for threads in [2, 3, 8] {
        db.run(&format!("SET tagsim.max_threads = {threads}"));
        space.rebuild();
        assert_eq!(space.fingerprint(), single, "{threads} threads");
    }
    space.assert_verified();
}

#[test]
fn a_build_ends_with_one_notice_of_its_figures() {
    let db = site();
    let rare: Vec<_> = (0..17).map(|n| format!("rare{n}")).collect();
    db.run(&photo(3, &rare.join(" ")));
    let space = Spec { min_count: 2, ..Spec::MANUAL }.create(&db);
    let created = db.take_notices();
    space.rebuild();
    for notices in [created, db.take_notices()] {
        let [notice] = &notices[..] else { panic!("{notices:?}") };
        let numbers: Vec<_> = notice.split(|c: char| !c.is_ascii_digit()).collect();
        assert!(notice.starts_with("NOTICE") && ["100", "30", "17"].iter().all(|n| numbers.contains(n)), "{notice}");
    }
}

#[test]
fn another_connection_sees_the_progress() {
    let db = site();
    let space = Spec::MANUAL.create(&db);
    space.stall();
    let builder = db.another();
    let build = builder.start(REBUILD);
    db.wait_until_blocked(&build);
    let progress =
        format!("SELECT space, percent BETWEEN 0 AND 100, phase FROM tagsim.progress WHERE pid = {}", build.pid);
    let progress = db.text(&progress);
    assert!(PHASES.iter().any(|phase| progress.ends_with(&format!("cosines|t|{phase}"))), "{progress}");
    space.resume();
    build.finish();
    assert_eq!(db.count("tagsim.progress"), 0);
}

/// A connection whose builds use threads, and are never committed.
fn builder(db: &Session) -> Session {
    let builder = db.another();
    builder.run("SET tagsim.max_threads = 3; BEGIN");
    builder
}

/// Starts a rebuild and signals it once it is in this phase. False if the build slipped past.
fn interrupt(db: &Session, phase: &str, function: &str, state: &str) -> bool {
    let builder = builder(db);
    let build = builder.start(REBUILD);
    let pid = build.pid;
    let signal = format!("SELECT {function}(pid) FROM tagsim.progress WHERE pid = {pid} AND phase = '{phase}'");
    // No pause between polls, since a phase may last milliseconds. The statement's timeout bounds the loop.
    while !build.is_finished() && db.rows(&signal).is_empty() {}
    let Err(error) = build.outcome() else { return false };
    assert!(error.code().is_none_or(|code| code.code() == state), "{error:?}");
    db.wait_for(&format!("NOT EXISTS (SELECT FROM tagsim.progress WHERE pid = {pid})"));
    if function == "pg_cancel_backend" {
        assert_eq!(builder.text("ROLLBACK; SELECT count(*) FROM tagsim.similar_tags('cosines', 't1', 7)"), "7");
    }
    true
}

/// Runs `interruptions` against a space that a finished rebuild would change, and demands that none did.
fn assert_intact_after(interruptions: impl FnOnce(&Session)) {
    let db = heavy_site();
    let space = Spec::MANUAL.create(&db);
    let before = space.fingerprint();
    db.run("DELETE FROM annotations WHERE item < 100");
    interruptions(&db);
    assert_eq!(space.fingerprint(), before);
    space.catch_up();
    space.assert_equals_fresh_build();
}

#[test]
fn a_build_can_be_cancelled_or_terminated_in_every_phase() {
    assert_intact_after(|db| {
        for phase in PHASES {
            for (function, state) in [("pg_cancel_backend", "57014"), ("pg_terminate_backend", "57P01")] {
                for _ in 0..9 {
                    wait_until(&format!("{function} hits a build in {phase}"), || {
                        interrupt(db, phase, function, state)
                    });
                }
            }
        }
    });
}

#[test]
fn a_build_can_time_out_at_any_moment() {
    assert_intact_after(|db| {
        let builder = builder(db);
        let start = Instant::now();
        builder.run(&format!("{REBUILD}; ROLLBACK"));
        let mut whole = start.elapsed();
        let mut timeouts = 0;
        while timeouts < 28 {
            let timeout = (whole * timeouts / 28).max(Duration::from_millis(2)).as_millis();
            match builder.attempt(&format!("BEGIN; SET LOCAL statement_timeout = {timeout}; {REBUILD}")) {
                Ok(_) => whole = whole * 3 / 4,
                Err(error) => {
                    assert_eq!(error.code().map(|code| code.code()), Some("57014"), "{error:?}");
                    timeouts += 1;
                }
            }
            // A timeout that fires as the build ends may hit the next statement.
            wait_until("the transaction ends", || builder.attempt("ROLLBACK").is_ok());
        }
        assert_eq!(db.count("tagsim.progress"), 0);
    });
}

#[track_caller]
fn assert_over_budget(db: &Session, sql: &str) {
    let error = db.error(sql);
    assert_eq!(error.code().code(), "53200", "{error}");
    assert!(error.to_string().contains(|c: char| c.is_ascii_digit()), "no figures in {error}");
    assert!(error.hint().is_some_and(|hint| hint.contains("tagsim.max_memory")), "{error}");
}

#[test]
fn a_build_over_the_memory_budget_fails_with_figures_and_a_hint() {
    let db = heavy_site();
    let space = Spec::MANUAL.create(&db);
    let (before, catalog) = (space.fingerprint(), db.catalog());
    db.run("SET tagsim.max_memory = '1MB'");
    for build in [REBUILD, &Spec { name: "other", ..Spec::MANUAL }.sql()] {
        assert_over_budget(&db, build);
    }
    db.run("RESET tagsim.max_memory");
    assert_eq!((space.fingerprint(), db.catalog()), (before.clone(), catalog));
    space.rebuild();
    assert_eq!(space.fingerprint(), before);
}

#[test]
fn keeping_every_pair_fails_where_they_do_not_fit() {
    let db = empty_site(&["tagsim.max_memory = '48MB'"]);
    // All these tags are alike, which makes 25 million pairs.
    db.run("INSERT INTO annotations SELECT i, unnest(ARRAY['hub', 't' || i]) FROM generate_series(1000, 5999) i");
    let catalog = db.catalog();
    assert_over_budget(&db, &Spec { top_k: None, ..Spec::MANUAL }.sql());
    assert_eq!(db.catalog(), catalog);

    Spec { top_k: Some(2), ..Spec::MANUAL }.create(&db);
    assert_eq!(db.rows("SELECT similar_tag FROM cosines WHERE tag = 't5000' ORDER BY rank"), ["t1000", "t1001"]);
}

#[test]
fn a_user_may_choose_threads_but_not_memory() {
    let db = site();
    Spec::MANUAL.create(&db);
    db.run("CREATE ROLE app; SET ROLE app; SET tagsim.max_threads = 1");
    assert_eq!(db.error("SET tagsim.max_memory = '1GB'").code().code(), "42501");
    db.run("RESET ROLE");
    assert_eq!(db.error("SET tagsim.max_memory = '-1'").code().code(), "22023");
    assert_eq!(db.error("SET tagsim.refresh_interval = '1s'").code().code(), "55P02");
}
