//! Moves text between Rust's UTF-8 and the database's encoding, and is the one place that quotes for SQL.
//!
//! Neither direction can fail. A database that is not in UTF-8 may hold bytes that stand for no Unicode character.
//! Each of those becomes a **stand-in**, one of the last 256 characters for private use, and turns back into that byte.

use std::borrow::Cow;
use std::ffi::{CStr, c_char, c_int};

use pgrx::pg_sys::{self, Oid, pg_enc};

const FIRST_STAND_IN: u32 = 0x10_FF00;
const UTF8: c_int = pg_enc::PG_UTF8 as c_int;
/// SQL_ASCII, which holds any bytes.
const UNKNOWN: c_int = pg_enc::PG_SQL_ASCII as c_int;

fn encoding() -> c_int {
    // SAFETY: reads the backend's state.
    unsafe { pg_sys::GetDatabaseEncoding() }
}

fn stand_in(byte: u8) -> char {
    if byte.is_ascii() { byte.into() } else { char::from_u32(FIRST_STAND_IN + u32::from(byte)).expect("a character") }
}

/// The byte that a stand-in stands for.
fn stood_for(letter: char) -> Option<u8> {
    u32::from(letter).checked_sub(FIRST_STAND_IN + 128).map(|offset| 128 + offset as u8)
}

/// Converts as much of the start of `bytes` as the other encoding has characters for. Returns how many bytes that was.
fn convert(bytes: &[u8], from: c_int, to: c_int, converted: &mut Vec<u8>) -> usize {
    // SAFETY: the buffer has the room that PostgreSQL asks for, and it ends the result with a zero.
    unsafe {
        let function = pg_sys::FindDefaultConversionProc(from, to);
        if function == Oid::INVALID {
            return 0;
        }
        let mut buffer = vec![0_u8; bytes.len() * pg_sys::MAX_CONVERSION_GROWTH as usize + 1];
        let (source, length, room) = (bytes.as_ptr().cast_mut(), bytes.len() as c_int, buffer.len() as c_int);
        let used =
            pg_sys::pg_do_encoding_conversion_buf(function, from, to, source, length, buffer.as_mut_ptr(), room, true);
        converted.extend(CStr::from_ptr(buffer.as_ptr().cast()).to_bytes());
        used as usize
    }
}

/// The text in the database's encoding, and whether that is all of it. A character that the encoding lacks becomes `?`.
fn encode(mut text: &str) -> (Cow<'_, [u8]>, bool) {
    if text.is_ascii() || encoding() == UTF8 {
        return (text.as_bytes().into(), true);
    }
    let (mut bytes, mut is_whole) = (Vec::with_capacity(text.len()), true);
    loop {
        text = &text[convert(text.as_bytes(), UTF8, encoding(), &mut bytes)..];
        let Some(letter) = text.chars().next() else { return (bytes.into(), is_whole) };
        let (spelt, rest) = text.split_at(letter.len_utf8());
        match stood_for(letter) {
            Some(byte) => bytes.push(byte),
            None if letter.is_ascii() || encoding() == UNKNOWN => bytes.extend(spelt.as_bytes()),
            None => (_, is_whole) = (bytes.push(b'?'), false),
        }
        text = rest;
    }
}

/// Whether the database's encoding has all of these characters.
pub fn can_store(text: &str) -> bool {
    encode(text).1
}

/// A copy in the current memory context.
pub(super) fn to_server<'a>(text: &str) -> &'a CStr {
    let (bytes, _) = encode(text);
    // SAFETY: `pnstrdup` reads at most `len` bytes, or up to a zero, and ends its copy with one.
    unsafe { CStr::from_ptr(pg_sys::pnstrdup(bytes.as_ptr().cast(), bytes.len())) }
}

/// Text that is in the database's encoding.
pub fn decode(mut bytes: &[u8]) -> String {
    if bytes.is_ascii() || encoding() == UTF8 {
        // The first test is much the faster for valid text.
        return str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes).into_owned(), String::from);
    }
    let mut text = String::with_capacity(bytes.len());
    if encoding() == UNKNOWN {
        for chunk in bytes.utf8_chunks() {
            for letter in chunk.valid().chars() {
                match stood_for(letter) {
                    Some(_) => text.extend(letter.to_string().bytes().map(stand_in)),
                    None => text.push(letter),
                }
            }
            text.extend(chunk.invalid().iter().copied().map(stand_in));
        }
        return text;
    }
    while !bytes.is_empty() {
        let mut converted = Vec::new();
        bytes = &bytes[convert(bytes, encoding(), UTF8, &mut converted)..];
        text += &String::from_utf8_lossy(&converted);
        if !bytes.is_empty() {
            // SAFETY: in a server's encoding, the first byte tells a character's length.
            let length = unsafe { pg_sys::pg_encoding_mblen(encoding(), bytes.as_ptr().cast()) } as usize;
            let (odd, rest) = bytes.split_at(length.clamp(1, bytes.len()));
            text.extend(odd.iter().copied().map(stand_in));
            bytes = rest;
        }
    }
    text
}

/// The text with its stand-ins spelt out, for a message or a picture that any client must be able to receive.
pub fn printable(text: &str) -> String {
    let show = |letter: char| stood_for(letter).map_or(letter.to_string(), |byte| format!("<{byte:02X}>"));
    if text.is_ascii() { text.into() } else { text.chars().map(show).collect() }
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

pub fn quote_qualified(namespace: Oid, name: &str) -> String {
    format!("{}.{}", quote_name(&super::catalog::schema_name(namespace)), quote_name(name))
}
