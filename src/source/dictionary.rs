//! Gives each tag value a small id.

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use tagsim_core::TagId;

use crate::pg::{Key, Type, Value};

/// Holds enough of the key to settle most lookups without a visit to the value.
struct Slot {
    word: i64,
    length: u32,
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
    pub fn find(&self, key: Key) -> Option<TagId> {
        let matches = |slot: &Slot| match self.tag_type.is_short(key) {
            true => slot.word == key.word && slot.length as usize == key.bytes.len(),
            false => self.tag_type.equal(self.value(slot.id), key),
        };
        self.table.find(self.tag_type.hash(key, &self.hasher), matches).map(|slot| slot.id)
    }

    #[inline(always)]
    pub fn intern(&mut self, key: Key) -> TagId {
        self.find(key).unwrap_or_else(|| self.add(key))
    }

    #[cold]
    fn add(&mut self, key: Key) -> TagId {
        let id = self.free.pop().unwrap_or_else(|| {
            self.values.push(None);
            self.values.len() as TagId - 1
        });
        self.values[id as usize] = Some(self.tag_type.own(key));
        self.index(id);
        id
    }

    fn index(&mut self, id: TagId) {
        let Self { tag_type, table, hasher, values, .. } = self;
        let key = |id: TagId| tag_type.borrow(values[id as usize].as_ref().expect("an indexed id has a value"));
        let slot = Slot { word: key(id).word, length: key(id).bytes.len() as u32, id };
        table.insert_unique(tag_type.hash(key(id), hasher), slot, |slot| tag_type.hash(key(slot.id), hasher));
    }

    /// Frees an id for another value.
    pub fn remove(&mut self, id: TagId) {
        let Some(value) = self.values[id as usize].take() else { return };
        let hash = self.tag_type.hash(self.tag_type.borrow(&value), &self.hasher);
        if let Ok(entry) = self.table.find_entry(hash, |slot| slot.id == id) {
            entry.remove();
        }
        self.free.push(id);
    }

    /// Gives each value the id at its old id's place.
    pub fn renumber(&mut self, new_ids: &[TagId]) {
        let mut values = vec![None; self.ids()];
        self.values.drain(..).zip(new_ids).for_each(|(value, &id)| values[id as usize] = value);
        self.values = values;
        self.table.iter_mut().for_each(|slot| slot.id = new_ids[slot.id as usize]);
    }

    /// Sorts ids in the order of their values.
    pub fn sort(&self, ids: &mut [TagId]) {
        ids.sort_unstable_by(|&a, &b| self.compare(a, b));
    }
}
