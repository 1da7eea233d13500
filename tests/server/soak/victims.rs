//! Finds processes in the middle of their work, which is when a fault can do harm.

use std::fs;

use super::site::{LARGE, POOLED};
use crate::harness::Session;

#[derive(Clone, Copy, PartialEq)]
pub enum Victim {
    /// A connection of its own, by its application name.
    Client(&'static str),
    Pooled,
    Worker,
    /// The large space's worker, while its threads compute a batch.
    LargeBatch,
    /// The same worker, while its threads compute although `pg_stat_activity` shows it as idle.
    LargeIdle,
}

impl Victim {
    pub fn name(self) -> String {
        match self {
            Self::Client(name) => format!("a {name}"),
            Self::Pooled => "a pooled connection".into(),
            Self::Worker => "the worker".into(),
            Self::LargeBatch => "the large space's worker, with its threads in a batch".into(),
            Self::LargeIdle => "the large space's worker, with its threads at idle-time work".into(),
        }
    }
}

/// One look at the server's processes.
pub struct Survey(Vec<String>);

impl Survey {
    pub fn take(db: &Session) -> Self {
        Self(db.rows(&format!(
            "SELECT CASE WHEN backend_type = 'tagsim worker' THEN 'worker of ' || datname
                         WHEN usename = '{POOLED}' THEN usename ELSE application_name END,
                    (state = 'active') IS TRUE, pid
             FROM pg_stat_activity WHERE backend_type IN ('client backend', 'tagsim worker') ORDER BY random()"
        )))
    }

    pub fn find(&self, victim: Victim) -> Option<i32> {
        let start = match victim {
            Victim::Client(name) => format!("{name}|t|"),
            Victim::Pooled => format!("{POOLED}|t|"),
            Victim::Worker => "worker of postgres|t|".into(),
            Victim::LargeBatch => format!("worker of {LARGE}|t|"),
            Victim::LargeIdle => format!("worker of {LARGE}|f|"),
        };
        let pid = self.0.iter().find_map(|row| row.strip_prefix(&start))?.parse().unwrap();
        (!matches!(victim, Victim::LargeBatch | Victim::LargeIdle) || computes(pid)).then_some(pid)
    }
}

/// Whether a thread besides the first is running. One that only wakes now and then has used next to no time.
fn computes(pid: i32) -> bool {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    threads.filter(|thread| thread.file_name() != *pid.to_string()).any(|thread| {
        let stat = fs::read_to_string(thread.path().join("stat")).unwrap_or_default();
        let fields: Vec<_> = stat.rsplit(") ").next().unwrap_or_default().split(' ').collect();
        let (state, user_ticks) = (fields.first(), fields.get(11));
        state == Some(&"R") && user_ticks != Some(&"0")
    })
}
