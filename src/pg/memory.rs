//! Memory contexts, with lifetimes that keep a `Cell` from outliving its context.

use std::ops::Deref;

use pgrx::pg_sys;

/// A memory context that stays as it is for as long as it is borrowed. Its methods in `cell.rs` make cells in it.
pub struct Memory(pg_sys::MemoryContext);

impl Memory {
    /// # Safety
    /// The result must not be kept past the next reset of the current context.
    #[inline]
    pub(super) unsafe fn current() -> Self {
        // SAFETY: reads the backend's state.
        Self(unsafe { pg_sys::CurrentMemoryContext })
    }

    /// Makes this context keep what PostgreSQL allocates during `work`.
    #[inline]
    pub(super) fn keep<T>(&self, work: impl FnOnce() -> T) -> T {
        // SAFETY: both contexts outlive the call. After an error, whoever catches it sets the current context.
        unsafe {
            let outer = pg_sys::MemoryContextSwitchTo(self.0);
            let result = work();
            pg_sys::MemoryContextSwitchTo(outer);
            result
        }
    }
}

/// A memory context of our own, which keeps long loops from piling up PostgreSQL's allocations.
pub struct Scratch(Memory);

pub(super) fn new_context(parent: pg_sys::MemoryContext) -> pg_sys::MemoryContext {
    // SAFETY: the name is static, and the sizes are PostgreSQL's defaults.
    unsafe {
        pg_sys::AllocSetContextCreateInternal(
            parent,
            c"tagsim".as_ptr(),
            pg_sys::ALLOCSET_DEFAULT_MINSIZE as usize,
            pg_sys::ALLOCSET_DEFAULT_INITSIZE as usize,
            pg_sys::ALLOCSET_DEFAULT_MAXSIZE as usize,
        )
    }
}

impl Scratch {
    /// Its parent is the transaction's context, so an abort frees it, but a reset of another scratch does not.
    pub fn new() -> Self {
        // SAFETY: reads the backend's state.
        Self(Memory(new_context(unsafe { pg_sys::CurTransactionContext })))
    }

    /// Frees all that PostgreSQL allocates during `work`. The compiler keeps a cell made there from leaving it.
    #[inline]
    pub fn run<T>(&mut self, work: impl FnOnce(&Memory) -> T) -> T {
        let result = self.keep(|| work(self));
        // SAFETY: the context is no longer current, and `&mut self` proves that no cell borrows from it.
        unsafe {
            if !(*self.0.0).isReset {
                pg_sys::MemoryContextReset(self.0.0);
            }
        }
        result
    }
}

impl Deref for Scratch {
    type Target = Memory;

    fn deref(&self) -> &Memory {
        &self.0
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            // SAFETY: we made the context, and it is not current.
            unsafe { pg_sys::MemoryContextDelete(self.0.0) }
        }
    }
}
