//! Bounds the time for which dblink tries to connect. It has no argument for that, short of a connection string.

use std::time::Duration;

use super::Problem;

/// libpq takes no less.
pub const CONNECT_LIMIT: Duration = Duration::from_secs(2);

/// These versions block inside libpq, deaf to a cancel, until its own timeout.
#[cfg(any(feature = "pg14", feature = "pg15"))]
pub fn within_limit<T>(connect: impl FnOnce() -> T) -> T {
    const NAME: &str = "PGCONNECT_TIMEOUT";
    let old = std::env::var_os(NAME);
    // SAFETY: our other threads read the environment only through Rust, which locks it.
    unsafe { std::env::set_var(NAME, CONNECT_LIMIT.as_secs().to_string()) };
    let result = Problem::catch(connect);
    // SAFETY: as above.
    unsafe { old.map_or_else(|| std::env::remove_var(NAME), |old| std::env::set_var(NAME, old)) };
    result.unwrap_or_else(|problem| problem.raise())
}

/// Later versions ignore libpq's timeout, but hear a cancel.
#[cfg(not(any(feature = "pg14", feature = "pg15")))]
pub fn within_limit<T>(connect: impl FnOnce() -> T) -> T {
    use super::{Code, OrRaise, process, threads};

    let (running, ended) = crossbeam_channel::bounded::<()>(0);
    let cancel_if_late = move || {
        let is_late = ended.recv_timeout(CONNECT_LIMIT).is_err_and(|cause| cause.is_timeout());
        is_late.then(process::cancel).is_some()
    };
    let timer = threads::spawn(cancel_if_late).map_err(Problem::no_thread).or_raise();
    let result = Problem::catch(connect);
    drop(running);
    let was_late = timer.join().expect("the timer does not panic");
    if was_late {
        process::forget_cancel();
    }
    result.unwrap_or_else(|problem| {
        if was_late && problem.code == Code::ERRCODE_QUERY_CANCELED {
            Problem::new(Code::ERRCODE_SQLCLIENT_UNABLE_TO_ESTABLISH_SQLCONNECTION, "could not establish connection")
                .detail("timeout expired")
                .raise()
        }
        problem.raise()
    })
}
