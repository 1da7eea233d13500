//! Compares and hashes users' values.

use std::cmp::Ordering;
use std::hash::BuildHasher;

use pgrx::pg_sys::{self, Oid};

use super::{Key, Kind, Type, Value};
use crate::pg::Problem;

enum Purpose {
    Compare,
    Hash,
}

impl Type {
    #[inline(always)]
    pub fn compare(&self, a: &Value, b: &Value) -> Ordering {
        match self.kind {
            Kind::Other => self.compare_by_function(a, b),
            _ => a.word.cmp(&b.word).then_with(|| self.compare_keys(self.borrow(a), self.borrow(b))),
        }
    }

    #[inline(always)]
    pub fn compare_keys(&self, a: Key, b: Key) -> Ordering {
        match self.kind {
            Kind::Integer => a.word.cmp(&b.word),
            Kind::Bytes => a.word.cmp(&b.word).then_with(|| a.bytes.cmp(b.bytes)),
            Kind::Other => self.compare_by_function(&self.own(a), &self.own(b)),
        }
    }

    fn compare_by_function(&self, a: &Value, b: &Value) -> Ordering {
        // Sorts by these functions can take long.
        pgrx::check_for_interrupts!();
        // SAFETY: the function takes two values of this type.
        let order = unsafe {
            pg_sys::FunctionCall2Coll(self.function(Purpose::Compare), self.collation, self.datum(a), self.datum(b))
        };
        (order.value() as i32).cmp(&0)
    }

    /// The comparison or the hash function. An invalidation may have cleared the entry's, so it is looked up again.
    fn function(&self, purpose: Purpose) -> *mut pg_sys::FmgrInfo {
        let function = match purpose {
            Purpose::Compare => &mut self.cached(pg_sys::TYPECACHE_CMP_PROC_FINFO).cmp_proc_finfo,
            Purpose::Hash => &mut self.cached(pg_sys::TYPECACHE_HASH_PROC_FINFO).hash_proc_finfo,
        };
        if function.fn_oid == Oid::INVALID {
            Problem::unsupported(format!("type {} has no default btree or hash operator class", self.name())).raise();
        }
        function
    }

    #[inline(always)]
    pub fn equal(&self, value: &Value, key: Key) -> bool {
        self.equal_keys(self.borrow(value), key)
    }

    #[inline(always)]
    pub fn equal_keys(&self, a: Key, b: Key) -> bool {
        a == b || (self.kind == Kind::Other && self.compare_keys(a, b).is_eq())
    }

    /// Whether `word` and the length say all about this key.
    #[inline]
    pub fn is_short(&self, key: Key) -> bool {
        self.kind != Kind::Other && key.bytes.len() <= 8
    }

    /// Whether no other key has its word. Text has no zero bytes, so a short one differs from all that are longer.
    #[inline]
    pub fn is_told_by_word(&self, key: Key) -> bool {
        self.kind != Kind::Other && key.bytes.len() < 8
    }

    /// For a key that is not short.
    #[inline(always)]
    pub fn hash(&self, key: Key, hasher: &impl BuildHasher) -> u64 {
        match self.kind {
            Kind::Other => self.hash_by_function(key, hasher),
            _ => hasher.hash_one(key.bytes),
        }
    }

    pub fn hash_any(&self, key: Key, hasher: &impl BuildHasher) -> u64 {
        if self.is_short(key) { hasher.hash_one(key.word) } else { self.hash(key, hasher) }
    }

    fn hash_by_function(&self, key: Key, hasher: &impl BuildHasher) -> u64 {
        let value = self.own(key);
        // SAFETY: the function takes one value of this type.
        let hash =
            unsafe { pg_sys::FunctionCall1Coll(self.function(Purpose::Hash), self.collation, self.datum(&value)) };
        hasher.hash_one(hash.value() as u32)
    }
}
