//! Injects faults.

use std::thread::sleep;
use std::time::Duration;

use fastrand::Rng;

use super::excuses::{Backend, Signal};
use super::site::Site;
use super::tally::Tally;
use super::victims::{Survey, Victim};
use crate::harness::Shutdown;

#[derive(Clone, Copy, PartialEq)]
enum Blow {
    Signal(Signal),
    Kill,
    FastShutdown,
    ImmediateShutdown,
}

#[derive(Default)]
pub struct Faults {
    /// Those that were drawn, oldest first. One whose victim is seldom at work waits here while others strike.
    due: Vec<(Blow, Victim)>,
    pub struck: Tally,
}

impl Faults {
    /// Draws a fault, and strikes with the oldest whose victim turns up soon.
    pub fn strike(&mut self, site: &Site, rng: &mut Rng) {
        let drawn = draw(rng);
        if !self.due.contains(&drawn) {
            self.due.push(drawn);
        }
        let found = (0..25).find_map(|_| {
            sleep(Duration::from_millis(4));
            let survey = Survey::take(&site.db);
            self.due.iter().enumerate().find_map(|(place, &(_, victim))| Some((place, survey.find(victim)?)))
        });
        let Some((place, pid)) = found else { return };
        let (blow, victim) = self.due.remove(place);
        if blow.deal(site, victim, pid) {
            self.struck.add(&format!("{} {}", blow.name(), victim.name()), 1);
        }
    }
}

/// Outages are the fewest, since each takes long and ends everything else that is under way.
fn draw(rng: &mut Rng) -> (Blow, Victim) {
    let signal = Blow::Signal(rng.choice([Signal::Cancel, Signal::Terminate]).unwrap());
    let worker = rng.choice([Victim::Worker, Victim::LargeBatch, Victim::LargeIdle]).unwrap();
    let client = rng.choice(["maintainer", "maintainer", "migrator", "writer", "reader"]).unwrap();
    match rng.u32(..25) {
        0 => (Blow::Kill, worker),
        1 => (Blow::ImmediateShutdown, worker),
        2 | 3 => (Blow::FastShutdown, worker),
        4..7 => (Blow::Signal(Signal::Terminate), Victim::LargeIdle),
        7..12 => (signal, worker),
        12..15 => (signal, Victim::Pooled),
        _ => (signal, Victim::Client(client)),
    }
}

impl Blow {
    fn name(self) -> &'static str {
        match self {
            Self::Signal(Signal::Cancel) => "cancel of",
            Self::Signal(Signal::Terminate) => "termination of",
            Self::Kill => "kill -9 of",
            Self::FastShutdown => "fast shutdown under",
            Self::ImmediateShutdown => "immediate shutdown under",
        }
    }

    /// False if the victim had already left.
    fn deal(self, site: &Site, victim: Victim, pid: i32) -> bool {
        let cluster = &site.db.cluster;
        let restart = |how| {
            cluster.stop(how);
            cluster.launch();
            true
        };
        match self {
            Self::Signal(signal) => {
                site.excuses
                    .announce(if victim == Victim::Pooled { Backend::Pooled } else { Backend::Own(pid) }, signal);
                let function = if signal == Signal::Cancel { "pg_cancel_backend" } else { "pg_terminate_backend" };
                site.db.holds(&format!("{function}({pid})"))
            }
            Self::Kill => outage(site, || cluster.crash(pid)),
            Self::FastShutdown => outage(site, || restart(Shutdown::Fast)),
            Self::ImmediateShutdown => outage(site, || restart(Shutdown::Immediate)),
        }
    }
}

fn outage(site: &Site, cause: impl FnOnce() -> bool) -> bool {
    site.excuses.outage(|| {
        let struck = cause();
        site.db.reconnect();
        site.large.db.reconnect();
        // It would go on refusing clients for a while, with no fault to explain that.
        site.pooler.restart();
        struck
    })
}
