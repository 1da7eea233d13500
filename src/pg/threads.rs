//! Starts threads. All of ours start here.
//!
//! glibc sets up a thread's local storage on first use, and aborts the process if it gets no memory for that.
//! PostgreSQL would then restart the server. So a thread starts only if there is room, and uses all its local storage
//! at once, before the next one starts or any work can take that room.

use std::io;
use std::ptr::null_mut;
use std::thread::JoinHandle;
use std::time::Duration;

use super::allocator;

const STACK_BYTES: usize = 2 << 20;
/// Far more than local storage takes, so that a process which is short of memory gets a plain error here.
const SPARE_BYTES: usize = 8 << 20;

/// The thread has all signals blocked, so PostgreSQL's handlers never run on it.
pub fn spawn<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> io::Result<JoinHandle<T>> {
    require_room(STACK_BYTES + SPARE_BYTES)?;
    use_local_storage();
    let (starting, started) = crossbeam_channel::bounded::<()>(0);
    let thread = without_signals(|| {
        std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || {
            use_local_storage();
            drop(starting);
            work()
        })
    })?;
    wait_until_dropped(&started);
    Ok(thread)
}

/// Waits until a thread has dropped its end of the channel. If one is stuck for lack of memory, the session ends.
pub fn wait_until_dropped<T>(receiver: &crossbeam_channel::Receiver<T>) {
    while !receiver.recv_timeout(Duration::from_millis(20)).is_err_and(|cause| cause.is_disconnected()) {
        allocator::check_threads();
    }
}

/// The two thread-locals with destructors that our libraries have: that of rayon's queues, and that of channels.
fn use_local_storage() {
    drop(crossbeam_epoch::pin());
    let (_sender, receiver) = crossbeam_channel::bounded::<()>(0);
    let _ = receiver.recv_timeout(Duration::ZERO);
}

fn require_room(bytes: usize) -> io::Result<()> {
    let (access, kind) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    // SAFETY: the mapping is a new one, which nothing touches before it is removed.
    unsafe {
        let room = libc::mmap(null_mut(), bytes, access, kind, -1, 0);
        if room == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        libc::munmap(room, bytes);
    }
    Ok(())
}

/// A new thread inherits the mask of the one that starts it.
fn without_signals<T>(start: impl FnOnce() -> T) -> T {
    // SAFETY: both sets are filled before they are read.
    unsafe {
        let (mut all, mut outer) = (std::mem::zeroed(), std::mem::zeroed());
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut outer);
        let result = start();
        libc::pthread_sigmask(libc::SIG_SETMASK, &outer, null_mut());
        result
    }
}
