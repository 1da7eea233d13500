//! Shared memory without preloading.

use std::ffi::CStr;

use bytemuck::Zeroable;
use pgrx::pg_sys;

use super::Problem;

/// The server's one `T` of this name, which starts as zeros. It comes out of the 100 kB that PostgreSQL keeps for
/// small requests, and is `None` if that is used up.
///
/// It needs no subtransaction, which a parallel query would not allow: PostgreSQL holds nothing when it refuses.
pub fn attach_shared<T: Zeroable + Sync>(name: &CStr) -> Option<&'static T> {
    // SAFETY: the system zeroed the segment, and PostgreSQL hands out each part of it only once. It lasts as long as
    // this process, and the part is aligned to a cache line.
    Problem::catch(|| unsafe { &*pg_sys::ShmemInitStruct(name.as_ptr(), size_of::<T>(), &mut false).cast::<T>() }).ok()
}
