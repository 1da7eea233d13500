//! Gives each tag value a small id.

use std::cmp::Reverse;
use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use tagsim_core::TagId;

use super::LONGEST_TAG;
use crate::pg::{Key, Type, Value};

/// Says enough of a key to place it in the table, and all of a short one. That spares most visits to the values.
#[derive(Clone, Copy, PartialEq)]
#[repr(C, packed(4))]
struct Digest {
    word: i64,
    /// The length of a short key, or else `LONG` and some bits of its hash.
    rest: u32,
}

const LONG: u32 = 1 << 31;

impl Digest {
    #[inline(always)]
    fn hash(self, hasher: &RandomState) -> u64 {
        hasher.hash_one((self.word, self.rest))
    }
}

struct Slot {
    digest: Digest,
    id: TagId,
}

pub struct Dictionary {
    pub tag_type: Type,
    table: HashTable<Slot>,
    hasher: RandomState,
    /// By id. An id without a value is free.
    values: Vec<Option<Value>>,
    free: Vec<TagId>,
}

impl Dictionary {
    /// At most, beside the value's own bytes.
    pub const BYTES_PER_TAG: usize = 80;

    pub fn new(tag_type: Type) -> Self {
        Self { tag_type, table: HashTable::new(), hasher: RandomState::default(), values: Vec::new(), free: Vec::new() }
    }

    /// Takes values by id.
    pub fn with_values(tag_type: Type, values: Vec<Option<Value>>) -> Self {
        let mut dictionary = Self { table: HashTable::with_capacity(values.len()), values, ..Self::new(tag_type) };
        for id in (0..dictionary.ids() as TagId).rev() {
            if dictionary.values[id as usize].is_some() { dictionary.index(id) } else { dictionary.free.push(id) }
        }
        dictionary
    }

    /// These tags, each with its place among them as its id.
    pub fn part(&self, tags: &[TagId]) -> Self {
        Self::with_values(self.tag_type, tags.iter().map(|&tag| self.get(tag).cloned()).collect())
    }

    /// One more than the highest id.
    pub fn ids(&self) -> usize {
        self.values.len()
    }

    pub fn get(&self, id: TagId) -> Option<&Value> {
        self.values.get(id as usize)?.as_ref()
    }

    pub fn value(&self, id: TagId) -> &Value {
        self.get(id).unwrap_or_else(|| crate::pg::Problem::damaged(format!("tag {id} has no value")).raise())
    }

    pub fn show(&self, id: TagId) -> String {
        self.get(id).map_or_else(|| format!("#{id}"), |value| format!("\"{}\"", self.tag_type.show(value)))
    }

    pub fn compare(&self, a: TagId, b: TagId) -> std::cmp::Ordering {
        self.tag_type.compare(self.value(a), self.value(b))
    }

    #[inline(always)]
    fn digest(&self, key: Key) -> Digest {
        if self.tag_type.is_short(key) {
            return Digest { word: key.word, rest: key.bytes.len() as u32 };
        }
        Digest { word: 0, rest: LONG | self.tag_type.hash(key, &self.hasher) as u32 }
    }

    #[inline(always)]
    pub fn find(&self, key: Key) -> Option<TagId> {
        let digest = self.digest(key);
        let mut candidates = self.table.iter_hash(digest.hash(&self.hasher)).filter(|slot| slot.digest == digest);
        candidates.find(|slot| digest.rest < LONG || self.tag_type.equal(self.value(slot.id), key)).map(|slot| slot.id)
    }

    #[inline(always)]
    pub fn intern(&mut self, key: Key) -> TagId {
        self.find(key).unwrap_or_else(|| self.add(key))
    }

    pub fn intern_all(&mut self, values: &[Value]) -> Vec<TagId> {
        values.iter().map(|value| self.intern(self.tag_type.borrow(value))).collect()
    }

    /// Gives an id to a value that has none.
    #[cold]
    pub(super) fn add(&mut self, key: Key) -> TagId {
        let id = self.free.pop().unwrap_or_else(|| {
            self.values.push(None);
            self.values.len() as TagId - 1
        });
        self.values[id as usize] = Some(self.tag_type.own(key));
        self.index(id);
        id
    }

    fn index(&mut self, id: TagId) {
        let (digest, hasher) = (self.digest(self.tag_type.borrow(self.value(id))), &self.hasher);
        self.table.insert_unique(digest.hash(hasher), Slot { digest, id }, |slot| slot.digest.hash(hasher));
    }

    /// Frees an id for another value.
    pub fn remove(&mut self, id: TagId) {
        let Some(value) = self.values[id as usize].take() else { return };
        let hash = self.digest(self.tag_type.borrow(&value)).hash(&self.hasher);
        if let Ok(entry) = self.table.find_entry(hash, |slot| slot.id == id) {
            entry.remove();
        }
        self.free.push(id);
    }

    /// Puts the most frequent values first, so that the gaps in a row are small. Returns each old id's new one.
    pub fn renumber(&mut self, frequencies: &[u32]) -> Vec<TagId> {
        let mut order: Vec<TagId> = (0..frequencies.len() as TagId).collect();
        order.sort_by_cached_key(|&tag| Reverse(frequencies[tag as usize]));
        let mut new_ids = vec![0; order.len()];
        (0..).zip(order).for_each(|(id, tag)| new_ids[tag as usize] = id);

        let mut values = vec![None; self.ids()];
        self.values.drain(..).zip(&new_ids).for_each(|(value, &id)| values[id as usize] = value);
        self.values = values;
        self.table.iter_mut().for_each(|slot| slot.id = new_ids[slot.id as usize]);
        new_ids
    }

    pub fn has_too_long_tag(&self) -> bool {
        self.values.iter().flatten().any(|value| self.tag_type.borrow(value).bytes.len() > LONGEST_TAG)
    }

    /// Sorts ids in the order of their values.
    pub fn sort(&self, ids: &mut [TagId]) {
        ids.sort_unstable_by(|&a, &b| self.compare(a, b));
    }
}
