//! The stored byte formats. They hold only our own ids and numbers.
//!
//! Each starts with a version byte, which is the stored format that brought its layout. The decoders trust nothing:
//! any bytes give a value or an error.

mod counts;
mod items;
mod stats;
mod steps;

use serde::{Deserialize, Serialize};

pub use counts::{
    CountChunk, LogSize, change_counts, decode_counts, decode_log, encode_counts, encode_log, key_pair, log_size,
    pair_key,
};
pub use items::{Edit, Place, encode_items, encode_patch, is_patch, removals, weigh_items};
pub use stats::{PackedStats, TagStats, encode_stats};
pub(crate) use steps::decode_change;
pub use steps::encode_change;

use crate::{Error, List, Result};

/// The newest stored format.
pub const FORMAT: u8 = 2;
const UNDECODABLE: Error = Error::Damaged("packed bytes do not decode");

fn encode(version: u8, value: &(impl Serialize + ?Sized), capacity: usize) -> Vec<u8> {
    postcard::to_extend(&(version, value), Vec::with_capacity(capacity)).expect("a vector takes any length")
}

#[inline]
fn payload(version: u8, bytes: &[u8]) -> Result<&[u8]> {
    match *bytes {
        [first, ref payload @ ..] if first == version => Ok(payload),
        [first, ..] if first > FORMAT => Err(Error::UnknownFormat(first)),
        [] => Err(Error::Damaged("packed bytes are empty")),
        _ => Err(UNDECODABLE),
    }
}

#[inline]
fn take<'a, T: Deserialize<'a>>(bytes: &mut &'a [u8]) -> Result<T> {
    let (value, rest) = postcard::take_from_bytes(bytes).map_err(|_| UNDECODABLE)?;
    *bytes = rest;
    Ok(value)
}

pub fn encode_list(list: &List) -> Vec<u8> {
    encode(1, list, 8 * list.entries.len() + 8)
}

pub fn decode_list(bytes: &[u8]) -> Result<List> {
    take(&mut payload(1, bytes)?)
}
