//! What the SQL functions that read a space share: their common arguments, and the form of their rows.

use serde::de::DeserializeOwned;
use tagsim_core::TagId;

use crate::pg::{Call, Cell, Key, Problem, Rows, Scratch, Type, Value, types};
use crate::readers::Reader;
use crate::space::{Maintenance, Space, choice};
use crate::wakeup::{self, Work};

/// Opens the space that the argument `space` names, in the scope that `scope` names.
pub fn open_reader(call: &Call) -> Reader {
    let space = Space::for_reading(call.required("space"));
    if space.options.maintenance == Maintenance::Worker {
        wakeup::ensure_worker(Work::Unknown);
    }
    // Before ALTER EXTENSION UPDATE there is no such argument.
    let scope = if call.has("scope") { call.argument("scope") } else { Cell::NULL };
    match (space.is_scoped, scope.is_null()) {
        (true, true) => Problem::invalid(format!("space {} has scopes, so scope must be given", space.name()))
            .hint("Add scope => '...', with a value of its scope column as text.")
            .raise(),
        (false, false) => Problem::invalid(format!("scope is given, but space {} has no scopes", space.name()))
            .hint("Leave scope out, or give the space a scope_column.")
            .raise(),
        _ => Reader::open(space, |scope_type| stored_value(scope_type, scope)),
    }
}

/// An argument that names one of an enum's variants. Before ALTER EXTENSION UPDATE it may be missing.
pub fn later_choice<T: DeserializeOwned>(call: &Call, name: &str, before: T) -> T {
    if call.has(name) { choice(name, &call.required_string(name)) } else { before }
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

/// Converts an argument to one of the space's types. Returns `None` for a null, or if the type has no such value.
pub fn stored_value(stored: Type, argument: Cell) -> Option<Value> {
    let form = Type::plain(argument.type_oid());
    stored.convert(&form, form.key(argument)?)
}

/// The tag that each value of a function's form stands for. Text stands for a name, if the space has names.
pub fn tags(reader: &Reader, form: Type, values: &[Value]) -> Vec<Option<Value>> {
    match (form.oid == types::TEXT).then(|| reader.names()).flatten() {
        Some(names) => names.tags(reader, values),
        None => values.iter().map(|value| reader.tag_type().convert(&form, form.borrow(value))).collect(),
    }
}

/// The other way round. `None` for a tag without a name.
pub fn in_form(reader: &Reader, form: Type, tags: &[Value]) -> Vec<Option<Value>> {
    if form.oid == types::TEXT {
        return reader.texts(tags.iter());
    }
    tags.iter().map(|tag| form.convert(&reader.tag_type(), reader.tag_type().borrow(tag))).collect()
}

pub fn tag(reader: &Reader, argument: Cell) -> Option<Value> {
    let form = Type::plain(argument.type_oid());
    tags(reader, form, &[form.own(form.key(argument)?)]).pop()?
}

pub fn tag_id(reader: &Reader, argument: Cell) -> Option<TagId> {
    reader.id_of(&tag(reader, argument)?)
}

/// The argument `name`, which is an array or a text such as `{a,b}`: the type of its elements, and each of them once.
fn elements(call: &Call, name: &str) -> (Type, Vec<Value>) {
    let argument = call.argument(name);
    let (mut form, mut parsed) = (Type::plain(argument.type_oid()), None);
    if form.oid == types::TEXT {
        (form, parsed) = (Type::plain(types::TEXT_ARRAY), parse_array(name, argument));
    }
    let (element, memory) = (form.element().expect("a form takes an array"), Scratch::new());
    let array = parsed.as_ref().map_or(argument, |array| form.cell(array).within(&memory));
    let mut values: Vec<_> = element.elements(array).map(|key| element.own(key)).collect();
    values.sort_unstable_by(|a, b| element.compare(a, b));
    values.dedup_by(|a, b| element.compare(a, b).is_eq());
    (element, values)
}

/// The same for a reader that takes tags outside the vocabulary, each of which may cost a pass over all tags.
pub fn typed_words(call: &Call, name: &str) -> (Type, Vec<Value>) {
    const MOST_WORDS: usize = 1000;
    let (form, values) = elements(call, name);
    if values.len() > MOST_WORDS {
        Problem::invalid(format!("{name} has {} words, which is too many", values.len()))
            .hint(format!("Give at most {MOST_WORDS} at a time."))
            .raise();
    }
    (form, values)
}

/// The vocabulary's tags in the argument `tags`. Each comes once, in the order of the tags' values.
pub fn tag_ids(call: &Call, reader: &Reader) -> Vec<TagId> {
    let (form, values) = elements(call, "tags");
    reader.ids_of(tags(reader, form, &values).into_iter().flatten().collect())
}

fn parse_array(name: &str, literal: Cell) -> Option<Value> {
    if !matches!(literal.bytes()?.trim_ascii_start(), [b'{' | b'[', ..]) {
        Problem::invalid(format!("{name} is \"{}\", which is not an array", literal.string()?))
            .hint("Give the tags as ARRAY['a', 'b'] or as '{a,b}'.")
            .raise();
    }
    let text = Type::plain(types::TEXT);
    Type::plain(types::TEXT_ARRAY).convert(&text, text.key(literal)?)
}

/// A result of the `n` best tags, in the function's form. `best` gives so many tags, and `cells` the rest of a row.
pub fn tag_rows<T, const N: usize>(
    call: &Call,
    reader: &Reader,
    n: usize,
    best: impl Fn(usize) -> Vec<(Value, T)>,
    cells: impl Fn(T) -> [Cell<'static>; N],
) -> Cell<'static> {
    let mut rows = KeyedRows::new(call, reader.tag_type());
    if rows.form.oid == types::TEXT && reader.names().is_some() {
        rows.stored = rows.form;
        let named = reader.best_named(n, best).into_iter();
        return rows.with(named.map(|(name, _, rest)| (name, cells(rest))));
    }
    rows.with(best(n).into_iter().map(|(tag, rest)| (tag, cells(rest))))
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

    fn with<const N: usize>(mut self, rows: impl Iterator<Item = (Value, [Cell<'static>; N])>) -> Cell<'static> {
        let stored = self.stored;
        rows.for_each(|(value, rest)| self.push(stored.borrow(&value), rest));
        self.finish()
    }

    pub fn scored(self, rows: impl IntoIterator<Item = (Value, f32)>) -> Cell<'static> {
        self.with(rows.into_iter().map(|(value, score)| (value, [Cell::of(score)])))
    }

    pub fn finish(self) -> Cell<'static> {
        self.rows.finish()
    }
}
