//! Shared memory without preloading.

use std::ffi::CStr;

use bytemuck::Zeroable;
use pgrx::pg_sys;

use super::transaction;

/// The place of `AddinShmemInitLock` among the built-in locks.
const INIT_LOCK: usize = 21;

/// The server's one `T` of this name, made of zeros on first use. It comes out of the 100 kB that PostgreSQL keeps
/// for small requests, and is `None` if that is used up.
pub fn attach_shared<T: Zeroable + Sync>(name: &CStr) -> Option<&'static T> {
    // SAFETY: the lock keeps others out until the memory is zeroed; an abort releases it. The segment lasts as long
    // as this process, and is aligned to a cache line.
    let attach = || unsafe {
        let lock = &raw mut (*pg_sys::MainLWLockArray.add(INIT_LOCK)).lock;
        let mut found = false;
        pg_sys::LWLockAcquire(lock, pg_sys::LWLockMode::LW_EXCLUSIVE);
        let shared = pg_sys::ShmemInitStruct(name.as_ptr(), size_of::<T>(), &mut found).cast::<T>();
        if !found {
            shared.write_bytes(0, 1);
        }
        pg_sys::LWLockRelease(lock);
        &*shared
    };
    // SAFETY: reads the backend's state.
    if unsafe { pg_sys::IsTransactionState() } { transaction::attempt(attach).ok() } else { Some(attach()) }
}
