//! `make soak`: writers, a reader and a maintainer work while random faults strike. Nothing may be lost or refused.
//!
//! The last quarter has no faults, so that a process lives long enough to show whether its memory grows.

mod clients;
mod faults;

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::thread;
use std::time::{Duration, Instant};

use fastrand::Rng;

use crate::harness::{Session, Spec, empty_site, tag_numbers};
use clients::{ITEMS, Job, TAGS, Tally};
use faults::Faults;

const SAMPLES: u32 = 12;

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap_or_else(|_| panic!("{name} must be a number")))
}

/// Sets the flag when dropped, so that the clients stop after a failure too.
struct StopOnDrop<'a>(&'a AtomicBool);

impl Drop for StopOnDrop<'_> {
    fn drop(&mut self) {
        self.0.store(true, SeqCst);
    }
}

#[test]
#[ignore = "takes minutes; run it with `make soak`"]
fn faults_lose_nothing_and_fail_no_other_statement() {
    let (wanted, length) = (setting("SOAK_FAULTS", 200) as u32, Duration::from_secs(setting("SOAK_SECONDS", 240)));
    let seed = setting("TAGSIM_SEED", fastrand::u64(..1_000_000));
    let mut rng = Rng::with_seed(seed);
    let db = empty_site(&["autovacuum_naptime = 1s", "checkpoint_timeout = 30s", "tagsim.refresh_interval = 200ms"]);
    db.cluster.allow(2 * length + Duration::from_secs(120));
    db.run("ALTER TABLE annotations ADD writer integer");
    db.run(&format!(
        "INSERT INTO annotations SELECT item, 't' || n, n % 3 FROM ({}) s; ANALYZE annotations",
        tag_numbers(0..ITEMS, 6, TAGS)
    ));
    let spec = Spec { top_k: Some(10), min_count: 20, max_tags_per_item: 9, ..Spec::WORKER };
    let spaces = [spec, Spec { name: "by_hand", maintenance: "manual", ..spec }].map(|spec| spec.create(&db));

    println!("{}, TAGSIM_SEED={seed}", db.text("SELECT 'PostgreSQL ' || current_setting('server_version')"));
    println!("| Seconds | Faults | Commits | Rows written | Worker, kB | Maintainer, kB | Storage, kB | Queued |");
    let (faults, tally, stop) = (Faults::default(), Tally::default(), AtomicBool::new(false));
    thread::scope(|scope| {
        let _stop = StopOnDrop(&stop);
        let clients = [Job::Write(0), Job::Write(1), Job::Write(2), Job::Read, Job::Maintain].map(|job| {
            let (cluster, rng, faults, tally, stop) = (&db.cluster, rng.fork(), &faults, &tally, &stop);
            scope.spawn(move || job.run(cluster, rng, faults, tally, stop))
        });
        let (started, mut samples) = (Instant::now(), 0);
        while (samples < SAMPLES || faults.total() < wanted) && !clients.iter().any(|client| client.is_finished()) {
            let time = started.elapsed();
            assert!(time < 2 * length, "only {} faults fit in the time; raise SOAK_SECONDS", faults.total());
            if time >= length * (samples + 1) / SAMPLES {
                samples += 1;
                println!("| {} | {} | {} | {} |", time.as_secs(), faults.total(), tally.writes(), sizes(&db));
            } else if faults.total() < wanted && time * wanted >= length * 3 / 4 * faults.total() {
                faults.strike(&db, &mut rng);
            } else {
                thread::sleep(Duration::from_millis(rng.u64(..100)));
            }
        }
    });

    for space in &spaces {
        space.catch_up();
        space.assert_equals_fresh_build();
    }
    println!("{faults}{tally}Both spaces equal a fresh build, of {} rows.", db.count("cosines"));
}

/// The private memory of the worker and of the maintainer's backend, and the size and the backlog of both spaces.
fn sizes(db: &Session) -> String {
    let maintainer = db.rows("SELECT pid FROM pg_stat_activity WHERE application_name = 'maintainer'").pop();
    let [worker, maintainer] = [db.worker(), maintainer.map(|pid| pid.parse().unwrap())]
        .map(|pid| pid.and_then(|pid| db.cluster.memory_of(pid)).map_or("-".into(), |memory| memory.to_string()));
    let storage = db.text("SELECT div(sum(total_bytes), 1024) || ' | ' || sum(pending) FROM tagsim.spaces");
    format!("{worker} | {maintainer} | {storage}")
}
