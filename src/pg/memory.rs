//! Keeps long loops from piling up PostgreSQL's allocations.

use pgrx::pg_sys;

/// A memory context that is emptied after each use.
pub struct Scratch(pg_sys::MemoryContext);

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
    pub fn new() -> Self {
        // SAFETY: reads the backend's state.
        Self(new_context(unsafe { pg_sys::CurrentMemoryContext }))
    }

    /// Nothing that PostgreSQL allocates during `work` outlives it.
    #[inline]
    pub fn run<T>(&mut self, work: impl FnOnce() -> T) -> T {
        // SAFETY: the context lives until `drop`, and is no longer current when it is reset.
        unsafe {
            let outer = pg_sys::MemoryContextSwitchTo(self.0);
            let result = work();
            pg_sys::MemoryContextSwitchTo(outer);
            if !(*self.0).isReset {
                pg_sys::MemoryContextReset(self.0);
            }
            result
        }
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            // SAFETY: we made the context, and it is not current.
            unsafe { pg_sys::MemoryContextDelete(self.0) }
        }
    }
}
