//! Privileges, and running as another role.

use std::ffi::CStr;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use pgrx::pg_sys::{self, Oid};

use super::{Class, Code, Problem, catalog, text};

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
    (c"quote_all_identifiers", c"off"),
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

/// Whether the current user could name this relation in a query. An object id gets past that check.
fn may_name(relation: &Class) -> bool {
    let (schema, usage) = (relation.schema(), pg_sys::ACL_USAGE as _);
    // SAFETY: a catalog lookup.
    unsafe {
        #[cfg(any(feature = "pg14", feature = "pg15"))]
        let result = pg_sys::pg_namespace_aclcheck(schema, current(), usage);
        #[cfg(not(any(feature = "pg14", feature = "pg15")))]
        let result = pg_sys::object_aclcheck(pg_sys::NamespaceRelationId, schema, current(), usage);
        result == pg_sys::AclResult::ACLCHECK_OK
    }
}

pub fn require_schema_of(relation: &Class) {
    if !may_name(relation) {
        let (schema, user) = (text::quote_name(&catalog::schema_name(relation.schema())), name(current()));
        Problem::new(Code::ERRCODE_INSUFFICIENT_PRIVILEGE, format!("permission denied for schema {schema}"))
            .hint(format!("Its owner can GRANT USAGE ON SCHEMA {schema} TO {}.", text::quote_name(&user)))
            .raise();
    }
}

pub fn may_select(relation: &Class) -> bool {
    // SAFETY: a catalog lookup, which accepts a relation that has just been dropped.
    let result =
        unsafe { pg_sys::pg_class_aclcheck_ext(relation.oid(), current(), pg_sys::ACL_SELECT as _, &mut false) };
    result == pg_sys::AclResult::ACLCHECK_OK && may_name(relation)
}

/// A number that changes whenever this backend hears that a role or its members did. No event trigger tells of that.
pub fn generation() -> u64 {
    static GENERATION: AtomicU64 = AtomicU64::new(0);
    unsafe extern "C-unwind" fn advance(_: pg_sys::Datum, _: std::ffi::c_int, _: u32) {
        GENERATION.fetch_add(1, Relaxed);
    }
    if GENERATION.load(Relaxed) == 0 {
        for cache in [pg_sys::SysCacheIdentifier::AUTHOID, pg_sys::SysCacheIdentifier::AUTHMEMROLEMEM] {
            // SAFETY: the library is never unloaded.
            unsafe { pg_sys::CacheRegisterSyscacheCallback(cache as _, Some(advance), pg_sys::Datum::null()) };
        }
        GENERATION.store(1, Relaxed);
    }
    GENERATION.load(Relaxed)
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
