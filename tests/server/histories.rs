//! Seeded random histories: whatever happened, the table equals a fresh computation.
//!
//! A seed fixes the statements; the scheduler picks their interleaving. Set `TAGSIM_SEED` to try other histories.

use std::thread;

use fastrand::Rng;

use crate::harness::{STRATEGIES, Session, Space, Spec, annotate, empty_site, seeded, wait_until};

const ITEMS: i32 = 60;
const WRITERS: u64 = 4;

/// Limits that the histories cross all the time.
fn random_space(rng: &mut Rng, base: Spec) -> Space {
    let db = empty_site(&[]);
    db.run("ALTER TABLE annotations ADD writer integer");
    let spec = Spec {
        top_k: [Some(1), Some(3), Some(8), None][rng.usize(..4)],
        min_similarity: [0.0, 0.0, 0.5][rng.usize(..3)],
        min_count: rng.i32(1..=4),
        max_tags_per_item: rng.i32(6..=10),
        ..base
    };
    println!("{spec:?}");
    spec.create(&db)
}

fn random_tag(rng: &mut Rng) -> String {
    format!("'t{}'", (rng.f64().powi(2) * 45.0) as u32)
}

/// Writers share items and tags, but change only their own rows, so they cannot deadlock among themselves.
fn random_write(rng: &mut Rng, writer: u64) -> String {
    let (item, other_item) = (rng.i32(0..ITEMS), rng.i32(0..ITEMS));
    let (tag, other_tag) = (random_tag(rng), random_tag(rng));
    let mine = format!("WHERE writer = {writer}");
    match rng.u32(..12) {
        0..=5 => {
            let rows: Vec<_> =
                (0..rng.u32(1..=5)).map(|_| format!("({item}, {}, {writer})", random_tag(rng))).collect();
            format!("INSERT INTO annotations VALUES {}", rows.join(", "))
        }
        6 | 7 => format!("DELETE FROM annotations {mine} AND item IN ({item}, {other_item})"),
        8 => format!("DELETE FROM annotations {mine} AND tag = {tag}"),
        9 => format!("UPDATE annotations SET tag = {other_tag} {mine} AND tag = {tag}"),
        10 => format!("UPDATE annotations SET item = {other_item} {mine} AND item = {item}"),
        _ => format!("UPDATE annotations SET tag = nullif({tag}, 't0') {mine} AND item = {item} AND tag < {other_tag}"),
    }
}

/// The statements of a transaction, which may roll back in part or whole, and may refresh with one of `strategies`.
pub fn random_transaction(rng: &mut Rng, writer: u64, strategies: &[&str]) -> Vec<String> {
    let mut statements = vec!["BEGIN".to_owned()];
    for _ in 0..rng.u32(1..=4) {
        let mut step = random_write(rng, writer);
        if let Some(strategy) = rng.choice(strategies).filter(|_| rng.u32(..8) == 0) {
            step = format!("{step}; SELECT tagsim.refresh('cosines', '{strategy}')");
        }
        statements.push(if rng.u32(..6) == 0 { format!("SAVEPOINT s; {step}; ROLLBACK TO s") } else { step });
    }
    statements.push(if rng.u32(..5) == 0 { "ROLLBACK" } else { "COMMIT" }.to_owned());
    statements
}

/// Runs the writers side by side while `meanwhile` acts. If it says that it crashed the server, they may fail.
fn write_concurrently(db: &Session, rng: &mut Rng, strategies: &[&str], meanwhile: impl FnOnce() -> bool) {
    thread::scope(|scope| {
        let sessions: Vec<_> = (0..WRITERS).map(|_| (db.another(), rng.fork())).collect();
        let writers = (0..).zip(sessions).map(|(writer, (session, mut rng))| {
            scope.spawn(move || {
                let mut statements = (0..15).flat_map(|_| random_transaction(&mut rng, writer, strategies));
                statements.try_for_each(|statement| session.attempt(&statement).map(drop))
            })
        });
        let writers: Vec<_> = writers.collect();
        let crashed = meanwhile();
        for writer in writers {
            if let Err(error) = writer.join().unwrap() {
                let disconnected = error.code().is_none_or(|code| code.code().starts_with("57P"));
                assert!(crashed && disconnected, "a writer failed: {error:?}");
            }
        }
    });
}

/// One writer, checked after every transaction. Two connections take turns, so each finds its cache out of date.
fn check_every_step(number: u64, base: Spec, strategies: &[&str]) {
    let mut rng = seeded(number);
    let space = random_space(&mut rng, base);
    let sessions = [space.db.clone(), space.db.another()];
    space.db.run(&format!("{}; UPDATE annotations SET writer = 0", annotate(0..ITEMS)));
    for _ in 0..60 {
        let session = &sessions[usize::from(rng.u32(..5) == 0)];
        let transaction = random_transaction(&mut rng, 0, strategies).join(";\n");
        let strategy = rng.choice(strategies).unwrap();
        println!("{transaction}\n-- {strategy}");
        session.run(&transaction);
        session.run(&format!("SELECT tagsim.refresh('cosines', '{strategy}')"));
        space.assert_exact();
    }
}

#[test]
fn every_step_is_exact_with_recalculation() {
    check_every_step(1, Spec::MANUAL, &["recalculate"]);
}

#[test]
fn every_step_is_exact_with_deltas() {
    check_every_step(2, Spec::MANUAL, &["delta"]);
}

#[test]
fn every_step_is_exact_with_mixed_strategies() {
    check_every_step(3, Spec::MANUAL, &STRATEGIES);
}

#[test]
fn every_step_is_exact_under_ppmi() {
    check_every_step(16, Spec { weighting: Some("ppmi"), ..Spec::MANUAL }, &STRATEGIES);
}

#[test]
fn every_batch_of_the_worker_is_within_the_tolerance() {
    let mut differing = 0;
    for (number, tolerance) in (30..).zip([0.001, 0.02, 0.2]) {
        let mut rng = seeded(number);
        let mut space = random_space(&mut rng, Spec::WORKER);
        space.spec.tolerance = tolerance;
        let db = &space.db;
        db.run(&format!("SELECT tagsim.alter_space('cosines', '{{\"tolerance\": {tolerance}}}')"));
        space.follow(&format!("{}; UPDATE annotations SET writer = 0", annotate(0..5 * ITEMS)));
        space.spend_all_budget();
        for _ in 0..30 {
            let transaction = random_transaction(&mut rng, 0, &[]).join(";\n");
            println!("{transaction}");
            db.run(&transaction);
            space.wait_until_applied();
            differing += space.assert_within_tolerance();
            match rng.u32(..10) {
                0 => db.worker().into_iter().for_each(|pid| db.run(&format!("SELECT pg_terminate_backend({pid})"))),
                1 => {
                    space.on(&db.another()).refresh("auto", "strategy");
                    space.assert_exact();
                }
                _ => (),
            }
        }
        space.spend_budget(0);
        space.assert_catches_up();
    }
    assert!(differing > 0, "no list ever waited");
}

#[test]
fn concurrent_writers_that_refresh_and_roll_back_end_exact() {
    for (number, strategy) in (10..).zip(STRATEGIES) {
        let mut rng = seeded(number);
        let space = random_space(&mut rng, Spec::MANUAL);
        for round in 0..5 {
            write_concurrently(&space.db, &mut rng, &[strategy], || {
                space.assert_verified();
                if round == 3 {
                    space.rebuild();
                }
                false
            });
            space.refresh(strategy, "strategy");
            space.assert_exact();
        }
    }
}

#[test]
fn concurrent_writers_end_exact_though_the_worker_is_terminated_and_killed() {
    for number in [20, 21] {
        let mut rng = seeded(number);
        let space = random_space(&mut rng, Spec::WORKER);
        let db = &space.db;
        let mut faults = [None, Some("pg_cancel_backend"), Some("pg_terminate_backend"), Some("kill"), Some("kill")];
        rng.shuffle(&mut faults);
        for fault in faults {
            let (held, strategies) = if rng.bool() { (true, &[][..]) } else { (false, &STRATEGIES[..]) };
            println!("{fault:?}, held in mid-batch: {held}");
            if held {
                space.stall();
            }
            let item = 1000 + rng.u32(..1_000_000);
            let wake = format!("INSERT INTO annotations VALUES ({item}, 't1'), ({item}, 't2')");
            write_concurrently(db, &mut rng, strategies, || {
                let mut worker = None;
                wait_until("the worker runs", || {
                    db.run(&wake);
                    worker = if held { Some(space.stalled_worker()) } else { db.worker() };
                    worker.is_some()
                });
                match (fault, worker.unwrap()) {
                    (Some("kill"), pid) => return db.cluster.crash(pid),
                    (Some(function), pid) => db.run(&format!("SELECT {function}({pid})")),
                    (None, _) => (),
                }
                false
            });
            db.reconnect();
            if held {
                space.resume();
            }
            space.assert_catches_up();
        }
    }
}
