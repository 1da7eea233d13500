//! `make soak`: writers, readers, maintainers, migrations and dumps run while random faults strike. Nothing may be
//! lost or refused.
//!
//! The last quarter has no faults, so that a process lives long enough to show whether its memory grows.

mod clients;
mod dumps;
mod excuses;
mod faults;
mod migrations;
mod site;
mod tally;
mod victims;
mod writes;

use std::thread;
use std::time::{Duration, Instant};

use fastrand::Rng;

use crate::harness::Cluster;
use clients::{Job, Route};
use faults::Faults;
use site::{Site, assert_settles};

const SAMPLES: u32 = 12;

const CLIENTS: [(Job, Route); 9] = [
    (Job::Write(0), Route::Direct),
    (Job::Write(1), Route::Direct),
    (Job::Write(2), Route::Pooled),
    (Job::WriteLarge, Route::Direct),
    (Job::Read, Route::Direct),
    (Job::Read, Route::Pooled),
    (Job::Maintain, Route::Direct),
    (Job::Maintain, Route::Pooled),
    (Job::Migrate, Route::Direct),
];

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap_or_else(|_| panic!("{name} must be a number")))
}

/// Stops the site when dropped, so that the clients stop after a failure too.
struct StopOnDrop<'a>(&'a Site);

impl Drop for StopOnDrop<'_> {
    fn drop(&mut self) {
        self.0.stop();
    }
}

#[test]
#[ignore = "takes minutes; run it with `make soak`"]
fn faults_lose_nothing_and_fail_no_other_statement() {
    let (wanted, length) = (setting("SOAK_FAULTS", 200) as u32, Duration::from_secs(setting("SOAK_SECONDS", 240)));
    let seed = setting("TAGSIM_SEED", fastrand::u64(..1_000_000));
    let (mut rng, site, target) = (Rng::with_seed(seed), &Site::new(), Cluster::start(&[]).connect("postgres"));
    for db in [&site.db, &target] {
        db.cluster.allow(2 * length + Duration::from_secs(300));
    }

    println!("{}, TAGSIM_SEED={seed}", site.db.text("SELECT 'PostgreSQL ' || current_setting('server_version')"));
    println!(
        "| Seconds | Faults | Commits | Rows written | Worker, kB | Large worker, kB | Maintainer, kB \
         | Storage, kB | Queued |"
    );
    let mut faults = Faults::default();
    thread::scope(|scope| {
        let _stop = StopOnDrop(site);
        let mut jobs = Vec::from(CLIENTS.map(|(job, route)| {
            let rng = rng.fork();
            scope.spawn(move || job.run(route, site, rng))
        }));
        let dump_rng = rng.fork();
        jobs.push(scope.spawn(|| dumps::run(site, &target, dump_rng)));

        let (started, mut samples) = (Instant::now(), 0);
        while !jobs.iter().any(|job| job.is_finished()) {
            let (time, struck) = (started.elapsed(), faults.struck.total() as u32);
            if samples >= SAMPLES && struck >= wanted {
                break;
            }
            assert!(time < 2 * length, "only {struck} faults fit in the time; raise SOAK_SECONDS");
            if time >= length * (samples + 1) / SAMPLES {
                samples += 1;
                // A crash during a shutdown fails no client.
                site.db.cluster.assert_no_alarm();
                println!("| {} | {struck} | {} |", time.as_secs(), sample(site));
            } else if struck < wanted && time * wanted >= length * 3 / 4 * struck {
                faults.strike(site, &mut rng);
            } else {
                thread::sleep(Duration::from_millis(rng.u64(..100)));
            }
        }
    });

    print!("{}{}", faults.struck, site.tally);
    site.spaces.iter().chain([&site.large]).for_each(|space| assert_settles(space.on(&space.db)));
    println!("All spaces equal a fresh build. The large one has {} rows.", site.large.db.count("cosines"));
}

/// The writes so far, the private memory of the long-lived processes, and the small spaces' size and backlog.
fn sample(site: &Site) -> String {
    let Site { db, large, tally, .. } = site;
    let maintainer = db.rows("SELECT pid FROM pg_stat_activity WHERE application_name = 'maintainer'").pop();
    let memory = [db.worker(), large.db.worker(), maintainer.map(|pid| pid.parse().unwrap())]
        .map(|pid| pid.and_then(|pid| db.cluster.memory_of(pid)).map_or("-".into(), |memory| memory.to_string()));
    let storage = db.text("SELECT div(sum(total_bytes), 1024) || ' | ' || sum(pending) FROM tagsim.spaces");
    format!("{} | {} | {} | {storage}", tally.of("commits"), tally.of("rows written"), memory.join(" | "))
}
