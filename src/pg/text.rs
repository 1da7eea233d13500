//! Moves text between Rust's UTF-8 and the database's encoding, and is the one place that quotes for SQL.

use std::ffi::{CStr, c_char};

use pgrx::pg_sys::{self, pg_enc::PG_UTF8};

/// A copy in the current memory context.
pub(super) fn to_server<'a>(text: &str) -> &'a CStr {
    // SAFETY: `pnstrdup` reads at most `len` bytes, or up to a zero, and ends its copy with one, as the conversion does.
    unsafe {
        let copy = pg_sys::pnstrdup(text.as_ptr().cast(), text.len());
        let converts = !text.is_ascii() && pg_sys::GetDatabaseEncoding() != PG_UTF8 as i32;
        let length = CStr::from_ptr(copy).count_bytes() as i32;
        CStr::from_ptr(if converts { pg_sys::pg_any_to_server(copy, length, PG_UTF8 as i32) } else { copy })
    }
}

/// Text that is in the database's encoding.
pub fn decode(bytes: &[u8]) -> String {
    // SAFETY: the conversion reads `len` bytes, and returns either its input or a new string that ends with a zero.
    unsafe {
        let converted = pg_sys::pg_server_to_any(bytes.as_ptr().cast(), bytes.len() as i32, PG_UTF8 as i32);
        let same = converted.cast_const() == bytes.as_ptr().cast();
        String::from_utf8_lossy(if same { bytes } else { CStr::from_ptr(converted).to_bytes() }).into_owned()
    }
}

/// # Safety
/// `text` must be null or end with a zero.
pub(super) unsafe fn from_server(text: *const c_char) -> String {
    // SAFETY: as the caller promises.
    if text.is_null() { String::new() } else { decode(unsafe { CStr::from_ptr(text) }.to_bytes()) }
}

pub fn quote_name(name: &str) -> String {
    // SAFETY: both strings end with a zero.
    unsafe { from_server(pg_sys::quote_identifier(to_server(name).as_ptr())) }
}

pub fn quote_literal(text: &str) -> String {
    // SAFETY: both strings end with a zero.
    unsafe { from_server(pg_sys::quote_literal_cstr(to_server(text).as_ptr())) }
}

pub fn quote_qualified(namespace: pg_sys::Oid, name: &str) -> String {
    // SAFETY: the lookup gives a string or null.
    let schema = unsafe { from_server(pg_sys::get_namespace_name(namespace)) };
    format!("{}.{}", quote_name(&schema), quote_name(name))
}
