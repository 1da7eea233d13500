//! A datum that knows its type, and cannot outlive the memory that it points into.

use pgrx::pg_sys::{self, Datum, Oid};
use pgrx::{FromDatum, IntoDatum};

use super::{Code, Memory, Problem, text};

#[derive(Clone, Copy)]
pub struct Cell<'a> {
    pub(super) type_oid: Oid,
    pub(super) datum: Option<Datum>,
    /// Where a detoasted copy goes. `None` stands for the current context.
    memory: Option<&'a Memory>,
}

/// A type whose datum is the value itself, so that its cells need no memory.
pub trait ByValue: IntoDatum {}
impl ByValue for bool {}
impl ByValue for i16 {}
impl ByValue for i32 {}
impl ByValue for i64 {}
impl ByValue for f32 {}
impl ByValue for f64 {}
impl ByValue for Oid {}
impl<T: ByValue> ByValue for Option<T> {}

/// A type that a cell can be read as. Each owns its contents, so it may outlive the cell.
pub trait FromCell: FromDatum + IntoDatum {}
impl<T: ByValue + FromDatum> FromCell for T {}
impl<T: ByValue> FromCell for Vec<T> where Vec<T>: FromDatum {}

impl Memory {
    /// A cell whose datum `make` allocates here.
    ///
    /// # Safety
    /// The datum must be a value of the type.
    pub(super) unsafe fn cell(&self, type_oid: Oid, make: impl FnOnce() -> Option<Datum>) -> Cell<'_> {
        Cell { type_oid, datum: self.keep(make), memory: Some(self) }
    }

    pub fn bytes(&self, bytes: &[u8]) -> Cell<'_> {
        // SAFETY: any bytes are a bytea.
        unsafe { self.cell(pg_sys::BYTEAOID, || bytes.into_datum()) }
    }

    pub fn text(&self, text: &str) -> Cell<'_> {
        // SAFETY: a text is stored as a bytea is, in the server's encoding.
        unsafe { self.cell(pg_sys::TEXTOID, || text::to_server(text).to_bytes().into_datum()) }
    }

    /// An array of numbers or of object ids.
    pub fn array<T: ByValue>(&self, values: Vec<T>) -> Cell<'_> {
        // SAFETY: pgrx gives both the type and the datum.
        unsafe { self.cell(Vec::<T>::type_oid(), || values.into_datum()) }
    }

    /// The same for reals, without the builder that pgrx uses, which is too slow for each list of a large space.
    pub fn reals(&self, values: impl Iterator<Item = f32>) -> Cell<'_> {
        let mut datums: Vec<Datum> = values.map(|value| Datum::from(value.to_bits())).collect();
        let (count, align) = (datums.len() as i32, pg_sys::TYPALIGN_INT as _);
        // SAFETY: a real is four bytes, passed by value, and the elements are copied.
        unsafe {
            self.cell(pg_sys::FLOAT4ARRAYOID, || {
                Some(pg_sys::construct_array(datums.as_mut_ptr(), count, pg_sys::FLOAT4OID, 4, true, align).into())
            })
        }
    }

    /// A varbit of the first `length` bits. The bits after those must be zero.
    pub fn bits(&self, bytes: &[u8], length: usize) -> Cell<'_> {
        let contents = [&(length as i32).to_ne_bytes(), &bytes[..length.div_ceil(8)]].concat();
        Cell { type_oid: pg_sys::VARBITOID, ..self.bytes(&contents) }
    }
}

impl<'a> Cell<'a> {
    /// # Safety
    /// The datum must be a value of the type, and last for `'a`. If it may be toasted and `memory` is `None`, so must
    /// the current context.
    #[inline]
    pub(super) unsafe fn new(type_oid: Oid, datum: Datum, is_null: bool, memory: Option<&'a Memory>) -> Self {
        Self { type_oid, datum: (!is_null).then_some(datum), memory }
    }

    pub const NULL: Self = Self { type_oid: Oid::INVALID, datum: None, memory: None };

    /// The result of a function that returns nothing.
    pub const VOID: Self = Self { type_oid: pg_sys::VOIDOID, datum: Some(Datum::null()), memory: None };

    /// A number, a boolean, or an option of those. A `Memory` makes all other cells.
    pub fn of<T: ByValue>(value: T) -> Self {
        Self { type_oid: T::type_oid(), datum: value.into_datum(), memory: None }
    }

    /// Microseconds since PostgreSQL's epoch.
    pub fn timestamp(microseconds: i64) -> Self {
        Self { type_oid: pg_sys::TIMESTAMPTZOID, ..Self::of(microseconds) }
    }

    pub fn is_null(self) -> bool {
        self.datum.is_none()
    }

    pub fn type_oid(self) -> Oid {
        self.type_oid
    }

    #[inline(always)]
    fn require(self, fits: bool) -> Option<Datum> {
        if self.datum.is_some() && !fits {
            self.mistyped();
        }
        self.datum
    }

    #[cold]
    fn mistyped(self) -> ! {
        Problem::new(Code::ERRCODE_DATATYPE_MISMATCH, format!("tagsim did not expect type {:?}", self.type_oid))
            .hint("Run ALTER EXTENSION tagsim UPDATE.")
            .raise()
    }

    /// The datum, for a column of this type.
    #[inline(always)]
    pub(super) fn datum_for(self, type_oid: Oid) -> (Datum, bool) {
        let datum = self.require(self.type_oid == type_oid);
        (datum.unwrap_or(Datum::null()), datum.is_none())
    }

    /// A number, a boolean, or a vector of those.
    pub fn get<T: FromCell>(self) -> Option<T> {
        let base = match self.type_oid {
            pg_sys::REGCLASSOID => pg_sys::OIDOID,
            pg_sys::TIMESTAMPTZOID => pg_sys::INT8OID,
            other => other,
        };
        // SAFETY: the datum has the type that `T` reads.
        self.require(base == T::type_oid()).and_then(|datum| unsafe { T::from_datum(datum, false) })
    }

    /// The contents of a bytea or a text.
    pub fn bytes(self) -> Option<&'a [u8]> {
        let datum = self.require([pg_sys::BYTEAOID, pg_sys::TEXTOID].contains(&self.type_oid))?;
        // SAFETY: both types have variable length.
        Some(unsafe { contents(datum, self.memory) })
    }

    /// The same cell, with a memory in which to take it apart.
    pub fn within(self, memory: &'a Memory) -> Self {
        Self { memory: Some(memory), ..self }
    }

    pub(super) fn memory(self) -> Option<&'a Memory> {
        self.memory
    }

    /// The value as its type prints it.
    pub fn string(self) -> Option<String> {
        // SAFETY: the output function belongs to the datum's type.
        self.datum.map(|datum| unsafe { text::from_server(print(self.type_oid, datum)) })
    }
}

/// # Safety
/// The datum must be a value of the type.
pub(super) unsafe fn print(type_oid: Oid, datum: Datum) -> *mut std::ffi::c_char {
    let (mut function, mut is_varlena) = (Oid::INVALID, false);
    // SAFETY: as the caller promises.
    unsafe {
        pg_sys::getTypeOutputInfo(type_oid, &mut function, &mut is_varlena);
        pg_sys::OidOutputFunctionCall(function, datum)
    }
}

/// The bytes after the header, detoasted into `memory` if need be.
///
/// # Safety
/// The datum must be of a type with variable length, and both must be as `Cell::new` asks.
#[inline]
pub(super) unsafe fn contents(datum: Datum, memory: Option<&Memory>) -> &[u8] {
    // SAFETY: once neither external nor compressed, the header gives the length of what follows it.
    unsafe {
        let mut value = datum.cast_mut_ptr::<pg_sys::varlena>();
        if pgrx::varatt_is_1b_e(value) || !(pgrx::varatt_is_1b(value) || pgrx::varatt_is_4b_u(value)) {
            let detoast = || pg_sys::pg_detoast_datum_packed(value);
            value = memory.map_or_else(detoast, |memory| memory.keep(detoast));
        }
        pgrx::varlena_to_byte_slice(value)
    }
}
