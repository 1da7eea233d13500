//! Dumps the small spaces' database under load, and demands that its spaces carry on wherever it is restored.

use std::thread::sleep;
use std::time::Duration;

use fastrand::Rng;

use super::site::{Site, assert_settles};
use super::writes::write;
use crate::harness::Session;

/// A way to copy a database. `$` stands for a directory.
struct Method {
    name: &'static str,
    dump: &'static [&'static str],
    restore: &'static [&'static str],
}

const METHODS: [Method; 3] = [
    Method { name: "plain", dump: &["pg_dump -f $/all"], restore: &["psql -X -v ON_ERROR_STOP=1 -f $/all copy"] },
    Method { name: "parallel", dump: &["pg_dump -Fd -Z0 -j3 -f $/all"], restore: &["pg_restore -e -j3 -d copy $/all"] },
    Method {
        name: "schema, then data",
        // A space may move to a swapped table between the two dumps. In this order, one of them says so.
        dump: &["pg_dump --data-only -f $/data", "pg_dump --schema-only -f $/schema"],
        restore: &["psql -X -v ON_ERROR_STOP=1 -f $/schema copy", "psql -X -v ON_ERROR_STOP=1 -f $/data copy"],
    },
];

/// Takes the methods in turn until the site stops. `target` is on a server without faults, so no restore may fail.
pub fn run(site: &Site, target: &Session, mut rng: Rng) {
    target.run("CREATE ROLE guest");
    let mut methods = METHODS.iter().cycle().peekable();
    while !site.is_stopped() {
        sleep(Duration::from_millis(rng.u64(..4000)));
        let (method, directory) = (methods.peek().unwrap(), target.cluster.shared_directory());
        let line = |step: &str| step.replace('$', directory.path().to_str().unwrap());
        if !dump(site, method.dump.iter().map(|step| line(step))) {
            site.tally.add("dumps that a fault ended", 1);
            continue;
        }
        target.run("CREATE DATABASE copy");
        method.restore.iter().for_each(|step| target.cluster.tool(&line(step)));
        assert_carries_on(site, &target.cluster.connect("copy"), &mut rng);
        target.run("DROP DATABASE copy WITH (FORCE)");
        site.tally.add(&format!("restores: {}", method.name), 1);
        methods.next();
    }
}

/// False if an outage ended it.
fn dump(site: &Site, mut steps: impl Iterator<Item = String>) -> bool {
    // With or without tagsim, pg_dump fails if a table goes away under it.
    let _schema = site.schema.read().unwrap_or_else(|poisoned| poisoned.into_inner());
    let started = site.excuses.epoch();
    let Err(error) = steps.try_for_each(|step| site.db.cluster.tool_outcome(&step)) else { return true };
    assert!(site.excuses.had_outage_since(started), "no fault explains this error of a dump: {error}");
    false
}

fn assert_carries_on(site: &Site, copy: &Session, rng: &mut Rng) {
    for writer in (0..3).cycle().take(12) {
        write(&mut copy.client(), writer, rng, &Default::default()).expect("a restored source should take writes");
    }
    site.spaces.iter().for_each(|space| assert_settles(space.on(copy)));
}
