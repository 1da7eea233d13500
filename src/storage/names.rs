//! The value of every tag, in the vocabulary or not, many tags a row. A free id holds a null.

use tagsim_core::TagId;

use super::{CHUNK_TAGS, Scopes, put_chunks};
use crate::compute::Compute;
use crate::pg::{Key, OrRaise, Problem, Table, Type, types};
use crate::source::Dictionary;
use crate::space::column_type;

pub struct NameTable {
    pub(super) table: Table,
    tag_type: Type,
    /// The type of the stored values, which differs from `tag_type` at most in its domains.
    stored_type: Type,
}

impl NameTable {
    pub fn open(scopes: &Scopes, tag_type: Type) -> Self {
        let relation = scopes.relation("names");
        let stored_type = column_type(&relation, 1).or_raise().element();
        let stored_type = stored_type.filter(|stored| stored.unconstrained().oid == tag_type.unconstrained().oid);
        let stored_type = stored_type.unwrap_or_else(|| Problem::altered(&relation).raise());
        let table = scopes.table(relation, &[types::INTEGER, stored_type.array_oid()]);
        Self { table, tag_type, stored_type }
    }

    /// Stores what the dictionary has for these ids.
    pub fn write(&self, dictionary: &Dictionary, tags: impl Iterator<Item = TagId>, compute: &Compute) {
        put_chunks(&self.table, dictionary.ids(), tags, compute, |memory, ids| {
            self.stored_type.array(memory, ids.map(|id| dictionary.get(id)))
        });
    }

    /// Visits each tag, in no order.
    #[inline]
    pub fn scan(&self, tag_ids: usize, compute: &Compute, mut visit: impl FnMut(TagId, Key)) {
        self.table.scan(|row| {
            let first = row.cell(0).get::<i32>().unwrap_or(-1) as u32 as usize * CHUNK_TAGS as usize;
            for (id, key) in
                (first..).zip(self.stored_type.places(row.cell(1))).filter_map(|(id, key)| Some((id, key?)))
            {
                compute.step(1 + key.bytes.len() as u32 / 256);
                if id >= tag_ids {
                    Problem::damaged("a tag's id is out of range").raise();
                }
                visit(id as TagId, key);
            }
        });
    }

    pub fn dictionary(&self, tag_ids: usize, compute: &Compute) -> Dictionary {
        compute.reserve(tag_ids * Dictionary::BYTES_PER_TAG);
        let mut values = vec![None; tag_ids];
        self.scan(tag_ids, compute, |id, key| values[id as usize] = Some(self.tag_type.own(key)));
        Dictionary::with_values(self.tag_type, values)
    }
}
