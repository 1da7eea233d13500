//! Which databases have work and which have a worker, in shared memory. It uses only atomics, so no writer waits.

use std::ffi::CStr;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicI64, AtomicU32, AtomicU64, Ordering::SeqCst};

use bytemuck::Zeroable;

use crate::pg::{Oid, attach_shared, background, process, transaction};

/// A request for a worker is repeated after this many microseconds, at the earliest.
const RETRY: i64 = 1_000_000;
const MOST_DATABASES: usize = 256;

#[derive(Zeroable)]
pub struct Registry {
    /// Handed to each worker that we ask for. One that comes with another was started by the postmaster itself.
    epoch: AtomicU64,
    swept: AtomicBool,
    entries: [DatabaseEntry; MOST_DATABASES],
}

#[derive(Zeroable)]
pub struct DatabaseEntry {
    database: AtomicU32,
    pid: AtomicI32,
    /// Work has been committed since the worker last looked.
    wanted: AtomicBool,
    /// The last request for a worker found no free slot.
    starved: AtomicBool,
    asked_at: AtomicI64,
    served_at: AtomicI64,
}

impl Registry {
    /// The one that writers use.
    pub fn attach() -> Option<&'static Self> {
        static REGISTRY: OnceLock<Option<&Registry>> = OnceLock::new();
        *REGISTRY.get_or_init(|| Self::named(c"tagsim workers 1", transaction::now() as u64))
    }

    /// The one of the second workers, which take a database's big spaces.
    pub fn for_big_spaces() -> Option<&'static Self> {
        static REGISTRY: OnceLock<Option<&Registry>> = OnceLock::new();
        *REGISTRY.get_or_init(|| Self::named(c"tagsim second workers 1", Self::attach()?.epoch.load(SeqCst)))
    }

    fn named(name: &CStr, epoch: u64) -> Option<&'static Self> {
        let registry: &Self = attach_shared(name)?;
        let _ = registry.epoch.compare_exchange(0, epoch, SeqCst, SeqCst);
        Some(registry)
    }

    /// True for one worker after each start or crash of the server, when nothing is known of the databases' backlogs.
    pub fn needs_sweep(&self, epoch: u64) -> bool {
        epoch != self.epoch.load(SeqCst) && !self.swept.swap(true, SeqCst)
    }

    pub fn find(&self, database: Oid) -> Option<&DatabaseEntry> {
        self.entries.iter().find(|entry| entry.database() == database)
    }

    /// Takes a new entry, or else that of an idle database. A race can give a database two, and so at worst two
    /// workers, which the spaces' locks keep apart.
    fn enter(&self, database: Oid) -> Option<&DatabaseEntry> {
        let take = |entry: &DatabaseEntry, from| match entry.database.compare_exchange(
            from,
            database.to_u32(),
            SeqCst,
            SeqCst,
        ) {
            Ok(_) => true,
            Err(found) => found == database.to_u32(),
        };
        let is_idle = |entry: &DatabaseEntry| entry.pid().is_none() && !entry.wanted.load(SeqCst);
        let unused = self.entries.iter().find(|entry| take(entry, 0));
        unused.or_else(|| self.entries.iter().find(|entry| is_idle(entry) && take(entry, entry.database().to_u32())))
    }

    /// Notes that a database has work, and asks for a worker if it has none.
    pub fn wake(&self, database: Oid) {
        if let Some(entry) = self.find(database).or_else(|| self.enter(database)) {
            if !entry.wanted.load(SeqCst) {
                entry.wanted.store(true, SeqCst);
            }
            self.ask(entry);
        }
    }

    fn ask(&self, entry: &DatabaseEntry) {
        if !entry.is_waiting() {
            return;
        }
        let (last, now) = (entry.asked_at.load(SeqCst), transaction::now());
        if !(0..RETRY).contains(&(now - last)) && entry.asked_at.compare_exchange(last, now, SeqCst, SeqCst).is_ok() {
            entry.starved.store(!background::start_worker(self.epoch.load(SeqCst)), SeqCst);
        }
    }

    /// Asks again for the databases that wait, and returns whether one of them has found no free slot.
    pub fn ask_for_all(&self) -> bool {
        self.entries.iter().for_each(|entry| self.ask(entry));
        self.entries.iter().any(DatabaseEntry::is_starved)
    }

    /// Gives this process the waiting database that was served longest ago.
    pub fn claim(&self) -> Option<&DatabaseEntry> {
        loop {
            let waiting = self.entries.iter().filter(|entry| entry.is_waiting());
            let entry = waiting.min_by_key(|entry| entry.served_at.load(SeqCst))?;
            if entry.pid.compare_exchange(0, process::pid(), SeqCst, SeqCst).is_ok() {
                entry.starved.store(false, SeqCst);
                entry.take_wanted();
                return Some(entry);
            }
        }
    }
}

impl DatabaseEntry {
    pub fn database(&self) -> Oid {
        Oid::from_u32(self.database.load(SeqCst))
    }

    pub fn pid(&self) -> Option<i32> {
        Some(self.pid.load(SeqCst)).filter(|&pid| pid != 0)
    }

    pub fn is_waiting(&self) -> bool {
        self.pid().is_none() && self.wanted.load(SeqCst)
    }

    pub fn is_starved(&self) -> bool {
        self.is_waiting() && self.starved.load(SeqCst)
    }

    pub fn take_wanted(&self) -> bool {
        self.wanted.swap(false, SeqCst)
    }

    /// Gives the database up, and returns whether it needs another worker.
    ///
    /// A writer sets `wanted` and then reads `pid`; we clear `pid` and then read `wanted`. One of us sees the other.
    pub fn release(&self, has_work: bool) -> bool {
        self.wanted.fetch_or(has_work, SeqCst);
        self.served_at.store(transaction::now(), SeqCst);
        self.asked_at.store(if has_work { transaction::now() } else { 0 }, SeqCst);
        self.pid.store(0, SeqCst);
        self.wanted.load(SeqCst)
    }
}
