//! What the SQL functions that read a space share: their common arguments, and the form of their rows.

use tagsim_core::TagId;

use crate::pg::{Call, Cell, Key, Problem, Rows, Scratch, Type, Value, types};
use crate::readers::Reader;
use crate::space::{Maintenance, Space};
use crate::wakeup::{self, Work};

/// Opens the space that the argument `space` names.
pub fn open_reader(call: &Call) -> Reader {
    let space = Space::for_reading(call.required("space"));
    if space.options.maintenance == Maintenance::Worker {
        wakeup::ensure_worker(Work::Unknown);
    }
    Reader::open(space)
}

/// The argument `n`, where null asks for all.
pub fn limit(call: &Call) -> usize {
    call.get::<i32>("n").map_or(usize::MAX, |n| {
        n.try_into().unwrap_or_else(|_| {
            Problem::invalid(format!("n is {n}, which is out of range"))
                .hint("Set n to 0 or more, or to NULL for all.")
                .raise()
        })
    })
}

/// Converts an argument to the space's tag or item type. Returns `None` for a null, or if the type has no such value.
pub fn stored_value(stored: Type, argument: Cell) -> Option<Value> {
    let form = Type::plain(argument.type_oid());
    stored.convert(&form, form.key(argument)?)
}

pub fn tag_id(reader: &Reader, argument: Cell) -> Option<TagId> {
    reader.id_of(&stored_value(reader.tag_type(), argument)?)
}

/// The known tags in an array, or in a text such as `{a,b}`. Each comes once, in the order of the tags' values.
pub fn tag_ids(reader: &Reader, argument: Cell) -> Vec<TagId> {
    let (mut form, mut parsed) = (Type::plain(argument.type_oid()), None);
    if form.oid == types::TEXT {
        (form, parsed) = (Type::plain(types::TEXT_ARRAY), parse_array(argument));
    }
    let (element, tag_type) = (form.element().expect("a form takes an array"), reader.tag_type());
    let memory = Scratch::new();
    let array = parsed.as_ref().map_or(argument, |array| form.cell(array).within(&memory));
    reader.ids_of(element.elements(array).filter_map(|key| tag_type.convert(&element, key)).collect())
}

fn parse_array(literal: Cell) -> Option<Value> {
    if !matches!(literal.bytes()?.trim_ascii_start(), [b'{' | b'[', ..]) {
        Problem::invalid(format!("tags is \"{}\", which is not an array", literal.string()?))
            .hint("Give the tags as ARRAY['a', 'b'] or as '{a,b}'.")
            .raise();
    }
    let text = Type::plain(types::TEXT);
    Type::plain(types::TEXT_ARRAY).convert(&text, text.key(literal)?)
}

/// A result whose first column is a tag or an item. That column is converted from the type that the space stores to the
/// type that this form of the function returns.
pub struct KeyedRows {
    rows: Rows,
    form: Type,
    stored: Type,
    scratch: Scratch,
}

impl KeyedRows {
    pub fn new(call: &Call, stored: Type) -> Self {
        let rows = call.rows();
        Self { form: Type::plain(rows.column_type(0)), rows, stored, scratch: Scratch::new() }
    }

    pub fn push<const N: usize>(&mut self, key: Key, rest: [Cell; N]) {
        self.scratch.run(|_| {
            let value = self.form.convert(&self.stored, key).expect("a form's type holds every value that converts");
            self.rows.push(&[&[self.form.cell(&value)][..], &rest].concat());
        });
    }

    pub fn scored(mut self, rows: impl IntoIterator<Item = (Value, f32)>) -> Cell<'static> {
        let stored = self.stored;
        rows.into_iter().for_each(|(value, score)| self.push(stored.borrow(&value), [Cell::of(score)]));
        self.finish()
    }

    pub fn finish(self) -> Cell<'static> {
        self.rows.finish()
    }
}
