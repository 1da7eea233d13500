//! A temporary file of records, under PostgreSQL's `temp_file_limit` and clean-up.

use std::cell::Cell;
use std::ops::Range;

use pgrx::pg_sys;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// The file, and its length.
pub struct Spill(*mut pg_sys::BufFile, Cell<u64>);

/// PostgreSQL cuts a temporary file into segments of this size.
const SEGMENT_BYTES: u64 = 1 << 30;

impl Spill {
    /// A file that lasts for the transaction, whichever memory context and portal are current now.
    pub fn new() -> Self {
        // SAFETY: the file records the context and the owner that are current while it is made.
        unsafe {
            let outer = (pg_sys::MemoryContextSwitchTo(pg_sys::CurTransactionContext), pg_sys::CurrentResourceOwner);
            pg_sys::CurrentResourceOwner = pg_sys::CurTransactionResourceOwner;
            let file = pg_sys::BufFileCreateTemp(false);
            pg_sys::MemoryContextSwitchTo(outer.0);
            pg_sys::CurrentResourceOwner = outer.1;
            Self(file, Cell::new(0))
        }
    }

    /// Packs a record for `write`. Any thread may call this.
    pub fn pack(record: &(impl Serialize + ?Sized), packed: &mut Vec<u8>) {
        let start = packed.len() + 8;
        packed.resize(start, 0);
        *packed = postcard::to_extend(record, std::mem::take(packed)).expect("a vector takes any length");
        let length = (packed.len() - start) as u64;
        packed[start - 8..start].copy_from_slice(&length.to_le_bytes());
    }

    /// Returns where the records are.
    pub fn append(&self, mut packed: Vec<u8>) -> Range<u64> {
        let start = self.1.replace(self.1.get() + packed.len() as u64);
        // SAFETY: the file is open, and the buffer has that length. No read has moved it from its end.
        unsafe { pg_sys::BufFileWrite(self.0, packed.as_mut_ptr().cast(), packed.len()) };
        start..self.1.get()
    }

    /// Takes the first record off a range that `append` gave. Nothing may be appended afterwards.
    pub fn read<T: DeserializeOwned>(&self, records: &mut Range<u64>) -> Option<T> {
        if records.is_empty() {
            return None;
        }
        let (segment, offset) = (records.start / SEGMENT_BYTES, records.start % SEGMENT_BYTES);
        // SAFETY: the file is open.
        let status = unsafe { pg_sys::BufFileSeek(self.0, segment as _, offset as _, libc::SEEK_SET) };
        let fill = |bytes: &mut [u8]| {
            // SAFETY: the file is open, and the buffer has that length.
            let read = unsafe { pg_sys::BufFileRead(self.0, bytes.as_mut_ptr().cast(), bytes.len()) };
            assert!(status == 0 && read == bytes.len(), "a temporary file holds whole records");
        };
        let mut length = [0; 8];
        fill(&mut length);
        let mut bytes = vec![0; u64::from_le_bytes(length) as usize];
        fill(&mut bytes);
        records.start += (length.len() + bytes.len()) as u64;
        Some(postcard::from_bytes(&bytes).expect("a temporary file holds what we wrote"))
    }
}

impl Drop for Spill {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            // SAFETY: we opened it, once.
            unsafe { pg_sys::BufFileClose(self.0) }
        }
    }
}
