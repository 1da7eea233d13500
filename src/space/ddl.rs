//! Runs the commands that we write ourselves.

use crate::pg::{Oid, backend_local, role, sql};

backend_local! {
    static IS_RUNNING: bool = false;
}

/// Whether the running command is one of ours, which our event triggers should leave alone.
pub fn is_running() -> bool {
    IS_RUNNING.get()
}

/// As the superuser, because no other role may create in schema tagsim. So the commands must evaluate nothing that a
/// user has written.
pub fn run(commands: &str) {
    run_as(role::SUPERUSER, commands);
}

pub fn run_as(role: Oid, commands: &str) {
    struct Restore(bool);
    impl Drop for Restore {
        fn drop(&mut self) {
            IS_RUNNING.set(self.0);
        }
    }
    let _restore = Restore(IS_RUNNING.replace(true));
    role::run_as(role, || role::with_settings(&[(c"client_min_messages", c"error")], || sql::run(commands)));
}
