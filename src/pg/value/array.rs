//! Arrays of users' values.

use std::ptr::null_mut;

use pgrx::pg_sys::{self, Datum};

use super::{Key, Type, Value};
use crate::pg::{Cell, Memory};

impl Type {
    /// An array of these values, where `None` is a null.
    pub fn array<'m, 'v>(&self, memory: &'m Memory, values: impl IntoIterator<Item = Option<&'v Value>>) -> Cell<'m> {
        let elements =
            values.into_iter().map(|value| (value.map_or(Datum::null(), |v| self.datum(v)), value.is_none()));
        let (mut datums, mut nulls): (Vec<_>, Vec<_>) = elements.unzip();
        // SAFETY: both vectors have the stated length, and the elements are copied.
        unsafe {
            memory.cell(self.array_oid(), || {
                let array = pg_sys::construct_md_array(
                    datums.as_mut_ptr(),
                    nulls.as_mut_ptr(),
                    1,
                    &mut (datums.len() as i32),
                    &mut 1,
                    self.oid,
                    self.length.into(),
                    self.by_value,
                    self.alignment,
                );
                Some(array.into())
            })
        }
    }

    /// The same for keys, or for options of keys.
    pub fn key_array<'m, 'k>(&self, memory: &'m Memory, keys: impl Iterator<Item: Into<Option<Key<'k>>>>) -> Cell<'m> {
        let values: Vec<_> = keys.map(|key| key.into().map(|key| self.own(key))).collect();
        self.array(memory, values.iter().map(Option::as_ref))
    }

    /// The elements of an array of this type, in any number of dimensions, without its nulls.
    pub fn elements<'a>(&self, array: Cell<'a>) -> impl Iterator<Item = Key<'a>> + use<'a> {
        self.places(array).flatten()
    }

    /// The same with its nulls.
    pub fn places<'a>(&self, array: Cell<'a>) -> impl Iterator<Item = Option<Key<'a>>> + use<'a> {
        let (mut datums, mut nulls, mut count) = (null_mut(), null_mut(), 0);
        let memory = array.memory();
        if let Some(datum) = array.datum {
            // SAFETY: the first check makes sure of an array of this type, whose layout we pass on.
            memory.expect("an array's cell has a memory").keep(|| unsafe {
                assert!(pg_sys::get_base_element_type(array.type_oid) == self.oid, "an array has another type");
                let array = pg_sys::pg_detoast_datum(datum.cast_mut_ptr()).cast();
                let (length, align) = (self.length.into(), self.alignment);
                pg_sys::deconstruct_array(
                    array,
                    self.oid,
                    length,
                    self.by_value,
                    align,
                    &mut datums,
                    &mut nulls,
                    &mut count,
                );
            });
        }
        let this = *self;
        // SAFETY: both arrays have `count` entries, in the cell's memory.
        (0..count as usize).map(move |i| unsafe { (!*nulls.add(i)).then(|| this.datum_key(*datums.add(i), memory)) })
    }
}
