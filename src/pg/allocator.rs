//! Counts the memory that Rust holds, hands back what it has freed, and keeps a refused allocation from restarting the server.
//!
//! Rust aborts when the system refuses memory, as it does under strict overcommit, and PostgreSQL takes an abort for a
//! crash. An allocator may not unwind, so the mildest way out is to end this one session.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicIsize, Ordering::Relaxed};

#[global_allocator]
static ALLOCATOR: Counted = Counted;

static IN_USE: AtomicIsize = AtomicIsize::new(0);
/// The most that has been in use since freed memory was last handed back.
static HIGHEST: AtomicIsize = AtomicIsize::new(0);
/// Less is not worth handing back.
const LEAST_FREED: usize = 8 << 20;
/// A thread reports in steps of this many bytes. One shared write for each allocation would cost more than most do.
const STEP: usize = 16 << 10;
thread_local!(static UNREPORTED: Cell<isize> = const { Cell::new(0) });

/// One of our threads was refused memory, and will never go on.
static THREAD_IS_STUCK: AtomicBool = AtomicBool::new(false);

pub fn memory_in_use() -> usize {
    IN_USE.load(Relaxed).max(0) as usize
}

/// A thread calls this last.
pub fn report() {
    let bytes = UNREPORTED.take();
    HIGHEST.fetch_max(IN_USE.fetch_add(bytes, Relaxed) + bytes, Relaxed);
}

/// Hands freed memory back to the system if there is much, which glibc does not do by itself for many small blocks.
#[inline]
pub fn hand_back() {
    if HIGHEST.load(Relaxed) - IN_USE.load(Relaxed) >= LEAST_FREED as isize {
        HIGHEST.store(IN_USE.load(Relaxed), Relaxed);
        trim();
    }
}

/// The same if the system sees more than `bytes` in this process, of which much is freed memory.
pub fn hand_back_above(bytes: usize) {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let kilobytes =
        status.lines().find_map(|line| line.strip_prefix("RssAnon:")?.trim_end_matches("kB").trim().parse().ok());
    if kilobytes.is_some_and(|kilobytes: usize| 1024 * kilobytes > bytes.max(memory_in_use() + LEAST_FREED)) {
        trim();
    }
}

#[cold]
fn trim() {
    #[cfg(target_env = "gnu")]
    // SAFETY: it touches only free blocks.
    unsafe {
        libc::malloc_trim(0);
    }
}

#[inline]
fn count(bytes: isize) {
    UNREPORTED.set(UNREPORTED.get() + bytes);
    if UNREPORTED.get().unsigned_abs() >= STEP {
        report();
    }
}

/// The backend's thread calls this whenever it waits for the others.
pub fn check_threads() {
    if THREAD_IS_STUCK.load(Relaxed) {
        refused();
    }
}

#[cold]
fn refused() -> ! {
    // SAFETY: both calls only read ids.
    if unsafe { libc::gettid() == libc::getpid() } {
        super::error::end_session_out_of_memory();
    }
    THREAD_IS_STUCK.store(true, Relaxed);
    loop {
        std::thread::sleep(std::time::Duration::from_secs(3600));
    }
}

#[inline]
fn granted(memory: *mut u8) -> *mut u8 {
    if memory.is_null() { refused() } else { memory }
}

struct Counted;

// SAFETY: each method is the system's, under the same promises from the caller, and none unwinds.
unsafe impl GlobalAlloc for Counted {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as isize);
        // SAFETY: see above.
        granted(unsafe { System.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        count(layout.size() as isize);
        // SAFETY: see above.
        granted(unsafe { System.alloc_zeroed(layout) })
    }

    unsafe fn realloc(&self, memory: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        count(size as isize - layout.size() as isize);
        // SAFETY: see above.
        granted(unsafe { System.realloc(memory, layout, size) })
    }

    unsafe fn dealloc(&self, memory: *mut u8, layout: Layout) {
        count(-(layout.size() as isize));
        // SAFETY: see above.
        unsafe { System.dealloc(memory, layout) }
    }
}
