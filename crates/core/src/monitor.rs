//! How a caller cancels, limits and follows long work.

use crate::Result;

pub trait Monitor: Sync {
    /// Fails if the work should stop, or if `bytes` more would not fit.
    fn check(&self, bytes: usize) -> Result<()>;

    /// Starts a stretch of this many steps.
    fn expect(&self, _steps: u64) {}

    fn advance(&self, _steps: u64) {}
}

/// Lets any work run to its end.
pub struct Unwatched;

impl Monitor for Unwatched {
    fn check(&self, _bytes: usize) -> Result<()> {
        Ok(())
    }
}
