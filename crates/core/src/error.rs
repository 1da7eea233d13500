//! What can stop a computation.

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Error {
    Cancelled,
    /// The named quantity does not fit its integer type.
    Overflow(&'static str),
    /// The work would take `needed` bytes in all.
    Memory {
        needed: usize,
        limit: usize,
    },
    /// The lists would hold about this many pairs, which would take `needed` bytes in all.
    TooManyPairs {
        pairs: usize,
        needed: usize,
        limit: usize,
    },
    /// Stored data contradicts itself.
    Damaged(&'static str),
    /// Stored bytes carry this version, which the library does not read.
    UnknownFormat(u8),
}

pub type Result<T> = std::result::Result<T, Error>;
