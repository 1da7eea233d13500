//! A temporary file of records, under PostgreSQL's `temp_file_limit` and clean-up.

use pgrx::pg_sys;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub struct Spill(*mut pg_sys::BufFile);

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
            Self(file)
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

    pub fn write(&mut self, mut packed: Vec<u8>) {
        // SAFETY: the file is open, and the buffer has that length.
        unsafe { pg_sys::BufFileWrite(self.0, packed.as_mut_ptr().cast(), packed.len()) }
    }

    pub fn rewind(&mut self) {
        // SAFETY: the file is open.
        let status = unsafe { pg_sys::BufFileSeek(self.0, 0, 0, libc::SEEK_SET) };
        assert!(status == 0, "a temporary file has a start");
    }

    pub fn read<T: DeserializeOwned>(&mut self) -> Option<T> {
        // SAFETY: the file is open, and the buffer has that length.
        let fill = |bytes: &mut [u8]| unsafe { pg_sys::BufFileRead(self.0, bytes.as_mut_ptr().cast(), bytes.len()) };
        let mut length = [0; 8];
        if fill(&mut length) == 0 {
            return None;
        }
        let mut bytes = vec![0; u64::from_le_bytes(length) as usize];
        assert!(fill(&mut bytes) == bytes.len(), "a temporary file holds whole records");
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
