//! The statistics of consecutive tags.
//!
//! Within one chunk they have a fixed width, so that a reader finds one without decoding the others, and a change to
//! one leaves the other bytes in place. The header has the widths of the count, the squared length, the part
//! and the level.

use super::{UNDECODABLE, payload};
use crate::{Error, Level, Result};

/// What readers need to know of a tag without loading its row.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct TagStats {
    pub items: u32,
    /// Of the tag's vector. It is 0 outside the vocabulary.
    pub squared_length: u64,
    /// Of the sum of its counts in the vocabulary, under PPMI. Otherwise 0.
    pub level: Level,
    /// The part of the hash filter that a build gave its dimension.
    pub part: Option<u8>,
    /// Its scores have changed since all stored lists were last exact.
    pub is_unsettled: bool,
}

const NO_PART: u8 = u8::MAX;

pub fn encode_stats(stats: impl Iterator<Item = TagStats>) -> Vec<u8> {
    let fields = |stats: TagStats| {
        let items = u64::from(stats.items) << 1 | u64::from(stats.is_unsettled);
        [items, stats.squared_length, (NO_PART - stats.part.unwrap_or(NO_PART)).into(), stats.level.into()]
    };
    let stats: Vec<[u64; 4]> = stats.map(fields).collect();
    let width = |field: usize| stats.iter().map(|fields| (u64::BITS - fields[field].leading_zeros()).div_ceil(8)).max();
    let widths = [0, 1, 2, 3].map(|field| width(field).unwrap_or(0) as u8);
    let mut bytes = [&[2], &widths[..]].concat();
    for (field, width) in stats.iter().flat_map(|fields| fields.iter().zip(widths)) {
        bytes.extend(&field.to_le_bytes()[..width.into()]);
    }
    bytes
}

pub struct PackedStats {
    /// With eight more bytes, so that any field can be read as a whole word.
    bytes: Box<[u8]>,
    widths: [usize; 4],
    /// Format 1 has no flag beside the count, and holds the part itself.
    is_format_1: bool,
}

impl PackedStats {
    pub fn new(bytes: &[u8]) -> Result<Self> {
        let (widths, stats, is_format_1) = match payload(1, bytes) {
            Ok(stats) => ([4, 8, 1, 0], stats, true),
            Err(_) => match *payload(2, bytes)? {
                [items @ ..=5, length @ ..=8, part @ ..=1, level @ ..=1, ref stats @ ..] => {
                    ([items, length, part, level], stats, false)
                }
                _ => return Err(UNDECODABLE),
            },
        };
        let widths = widths.map(usize::from);
        if !stats.len().is_multiple_of(widths.iter().sum()) {
            return Err(Error::Damaged("tag statistics are cut short"));
        }
        Ok(Self { bytes: [stats, &[0; 8]].concat().into(), widths, is_format_1 })
    }

    /// Past the end, a tag has no items.
    #[inline]
    pub fn get(&self, index: usize) -> TagStats {
        let [items, length, part, level] = self.widths;
        let width = items + length + part + level;
        let (start, end) = (index * width, (index + 1) * width);
        let Some(bytes) = self.bytes.get(start..end + 8) else { return TagStats::default() };
        let field = |start: usize, width: usize| {
            let word = u64::from_le_bytes(*bytes[start..].first_chunk().expect("padded"));
            word & !u64::MAX.unbounded_shl(8 * width as u32)
        };
        let level = field(width - level, level) as Level;
        let (count, squared_length, part) = (field(0, items), field(items, length), field(items + length, part) as u8);
        let (count, part) = if self.is_format_1 { (count << 1, part) } else { (count, NO_PART - part) };
        let part = (part != NO_PART).then_some(part);
        TagStats { items: (count >> 1) as u32, squared_length, level, part, is_unsettled: count & 1 == 1 }
    }
}
