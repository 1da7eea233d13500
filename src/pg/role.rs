//! Privileges, and running as another role.

use std::ffi::CStr;

use pgrx::pg_sys::{self, Oid};

use super::text;

/// The role that initdb made.
pub const SUPERUSER: Oid = Oid::from_u32(10);
const PG_MONITOR: Oid = Oid::from_u32(3373);

/// Whoever runs a query of ours, its names resolve and its values print the same way.
const PINNED: [(&CStr, &CStr); 10] = [
    (c"search_path", c"pg_catalog, pg_temp"),
    (c"standard_conforming_strings", c"on"),
    (c"DateStyle", c"ISO, MDY"),
    (c"IntervalStyle", c"postgres"),
    (c"TimeZone", c"UTC"),
    (c"extra_float_digits", c"1"),
    (c"bytea_output", c"hex"),
    (c"client_min_messages", c"warning"),
    // Compiling takes longer than a batch, and a scan that starts midway breaks up the order of items.
    (c"jit", c"off"),
    (c"synchronize_seqscans", c"off"),
];

pub fn current() -> Oid {
    // SAFETY: reads the backend's state.
    unsafe { pg_sys::GetUserId() }
}

pub fn name(role: Oid) -> String {
    // SAFETY: a catalog lookup.
    unsafe { text::from_server(pg_sys::GetUserNameFromId(role, false)) }
}

pub fn has_privileges_of(member: Oid, role: Oid) -> bool {
    // SAFETY: a catalog lookup.
    unsafe { pg_sys::has_privs_of_role(member, role) }
}

/// Whether the current user may see what this role is doing.
pub fn may_monitor(role: Oid) -> bool {
    has_privileges_of(current(), role) || has_privileges_of(current(), PG_MONITOR)
}

pub fn may_select(relation: Oid) -> bool {
    // SAFETY: a catalog lookup.
    unsafe { pg_sys::pg_class_aclcheck(relation, current(), pg_sys::ACL_SELECT as _) == pg_sys::AclResult::ACLCHECK_OK }
}

/// Runs `work` under the pinned settings and `more`.
pub fn with_settings<T>(more: &[(&CStr, &CStr)], work: impl FnOnce() -> T) -> T {
    // SAFETY: the level is closed here, or by the abort that follows an error.
    unsafe {
        let level = pg_sys::NewGUCNestLevel();
        for (name, value) in PINNED.iter().chain(more) {
            let (context, source) = (pg_sys::GucContext::PGC_USERSET, pg_sys::GucSource::PGC_S_SESSION);
            let action = pg_sys::GucAction::GUC_ACTION_SAVE;
            pg_sys::set_config_option(name.as_ptr(), value.as_ptr(), context, source, action, true, 0, false);
        }
        let result = work();
        pg_sys::AtEOXact_GUC(false, level);
        result
    }
}

/// Runs `work` as a role, in a security-restricted operation. A policy that would hide rows from it is an error.
pub fn run_as<T>(role: Oid, work: impl FnOnce() -> T) -> T {
    let (mut outer, mut flags) = (Oid::INVALID, 0);
    let restricted = (pg_sys::SECURITY_LOCAL_USERID_CHANGE | pg_sys::SECURITY_RESTRICTED_OPERATION) as i32;
    // SAFETY: the user is restored here, or by the abort that follows an error.
    unsafe {
        pg_sys::GetUserIdAndSecContext(&mut outer, &mut flags);
        pg_sys::SetUserIdAndSecContext(role, flags | restricted);
        let result = with_settings(&[(c"row_security", c"off")], work);
        pg_sys::SetUserIdAndSecContext(outer, flags);
        result
    }
}
