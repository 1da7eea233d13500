//! Injects faults, and knows which errors they explain.

use std::collections::{BTreeMap, HashMap};
use std::fmt;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};
use std::thread::sleep;
use std::time::Duration;

use fastrand::Rng;
use postgres::error::SqlState;

use crate::harness::{Session, Shutdown};

const CANCEL: &str = "pg_cancel_backend";
const TERMINATE: &str = "pg_terminate_backend";

#[derive(Default)]
pub struct Faults {
    /// The signals that were sent to each process, and have not yet explained an error.
    signals: Mutex<HashMap<(i32, &'static str), u32>>,
    /// Rises before and after each crash, so it is odd during one.
    epoch: AtomicU64,
    struck: Mutex<BTreeMap<String, u32>>,
}

impl Faults {
    pub fn epoch(&self) -> u64 {
        self.epoch.load(SeqCst)
    }

    pub fn total(&self) -> u32 {
        self.struck.lock().unwrap().values().sum()
    }

    /// Whether a fault explains the error of a connection that was opened in this epoch.
    pub fn explain(&self, error: &postgres::Error, pid: i32, opened: u64) -> bool {
        let take = |signal| {
            let mut signals = self.signals.lock().unwrap();
            signals.get_mut(&(pid, signal)).filter(|left| **left > 0).map(|left| *left -= 1).is_some()
        };
        match error.code() {
            Some(&SqlState::QUERY_CANCELED) => take(CANCEL),
            Some(code) if !code.code().starts_with("57P") => false,
            _ => opened % 2 == 1 || opened != self.epoch() || take(TERMINATE),
        }
    }

    /// Tries one fault. It counts only if its victim was found at work.
    pub fn strike(&self, db: &Session, rng: &mut Rng) {
        let fault = match rng.u32(..10) {
            0 => busy(db, "worker")
                .filter(|&pid| self.crashing(db, || db.cluster.crash(pid)))
                .map(|_| "kill -9 of the worker".into()),
            1 => self.crashing(db, || {
                db.cluster.stop(Shutdown::Immediate);
                db.cluster.launch();
                Some("immediate shutdown".into())
            }),
            _ => {
                let victim = rng.choice(["worker", "worker", "maintainer", "maintainer", "writer", "reader"]).unwrap();
                let signal = rng.choice([CANCEL, TERMINATE]).unwrap();
                let hit = busy(db, victim).filter(|&pid| {
                    *self.signals.lock().unwrap().entry((pid, signal)).or_default() += 1;
                    db.holds(&format!("{signal}({pid})"))
                });
                hit.map(|_| format!("{signal} of a {victim}"))
            }
        };
        fault.into_iter().for_each(|fault| *self.struck.lock().unwrap().entry(fault).or_default() += 1);
    }

    fn crashing<T>(&self, db: &Session, crash: impl FnOnce() -> T) -> T {
        self.epoch.fetch_add(1, SeqCst);
        let result = crash();
        db.reconnect();
        self.epoch.fetch_add(1, SeqCst);
        result
    }
}

/// A process of this kind that is in the middle of its work, if one turns up soon.
fn busy(db: &Session, kind: &str) -> Option<i32> {
    let query = format!(
        "SELECT pid FROM pg_stat_activity
         WHERE state = 'active' AND (application_name = '{kind}' OR backend_type = 'tagsim {kind}')"
    );
    (0..100).find_map(|_| {
        sleep(Duration::from_millis(4));
        db.rows(&query).pop().map(|pid| pid.parse().unwrap())
    })
}

impl fmt::Display for Faults {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.struck.lock().unwrap().iter().try_for_each(|(fault, times)| writeln!(formatter, "{times:>8} {fault}"))
    }
}
