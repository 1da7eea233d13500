//! Knows which errors the faults explain.

use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::SeqCst};

use postgres::error::SqlState;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Signal {
    Cancel,
    Terminate,
}

/// Where a signal went. A pooler's client cannot know which backend serves it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Backend {
    Own(i32),
    Pooled,
}

#[derive(Default)]
pub struct Excuses {
    /// The signals that were sent, and have not yet explained an error.
    signals: Mutex<HashMap<(Backend, Signal), u32>>,
    /// Rises before and after each outage, so it is odd during one.
    epoch: AtomicU64,
}

impl Excuses {
    pub fn epoch(&self) -> u64 {
        self.epoch.load(SeqCst)
    }

    pub fn had_outage_since(&self, epoch: u64) -> bool {
        epoch % 2 == 1 || epoch != self.epoch()
    }

    /// Runs something that takes the server down and brings it back.
    pub fn outage<T>(&self, cause: impl FnOnce() -> T) -> T {
        self.epoch.fetch_add(1, SeqCst);
        let result = cause();
        // Their connections are gone, and they must not explain an error of a later one.
        self.signals.lock().unwrap().retain(|(backend, _), _| *backend != Backend::Pooled);
        self.epoch.fetch_add(1, SeqCst);
        result
    }

    /// Call it before the signal is sent.
    pub fn announce(&self, backend: Backend, signal: Signal) {
        *self.signals.lock().unwrap().entry((backend, signal)).or_default() += 1;
    }

    /// Whether a fault explains the error of a connection that was opened in this epoch.
    pub fn explain(&self, error: &postgres::Error, backend: Backend, opened: u64) -> bool {
        let take = |signal| {
            let mut signals = self.signals.lock().unwrap();
            signals.get_mut(&(backend, signal)).filter(|left| **left > 0).map(|left| *left -= 1).is_some()
        };
        let is_pooled = backend == Backend::Pooled;
        // The pooler reports a lost server as a violation of the protocol.
        let is_lost =
            |code: &SqlState| code.code().starts_with("57P") || is_pooled && *code == SqlState::PROTOCOL_VIOLATION;
        match error.code() {
            Some(&SqlState::QUERY_CANCELED) => take(Signal::Cancel) || is_pooled && self.had_outage_since(opened),
            Some(code) if !is_lost(code) => false,
            _ => self.had_outage_since(opened) || take(Signal::Terminate),
        }
    }
}
