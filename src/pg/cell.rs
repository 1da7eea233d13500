//! A datum that knows its type.

use std::marker::PhantomData;

use pgrx::pg_sys::{self, Datum, Oid};
use pgrx::{FromDatum, IntoDatum};

use super::{Code, Problem, text};

#[derive(Clone, Copy)]
pub struct Cell<'a> {
    pub(super) type_oid: Oid,
    pub(super) datum: Option<Datum>,
    source: PhantomData<&'a ()>,
}

impl<'a> Cell<'a> {
    /// # Safety
    /// The datum must be a value of the type.
    #[inline]
    pub(super) unsafe fn new(type_oid: Oid, datum: Datum, is_null: bool) -> Self {
        Self { type_oid, datum: (!is_null).then_some(datum), source: PhantomData }
    }

    pub const NULL: Self = Self { type_oid: Oid::INVALID, datum: None, source: PhantomData };

    /// The result of a function that returns nothing.
    pub const VOID: Self = Self { type_oid: pg_sys::VOIDOID, datum: Some(Datum::null()), source: PhantomData };

    /// A number, a boolean, bytes, or a vector or option of those. Use `text` for strings.
    pub fn of<T: IntoDatum>(value: T) -> Self {
        Self { type_oid: T::type_oid(), datum: value.into_datum(), source: PhantomData }
    }

    pub fn text(text: &str) -> Self {
        Self { type_oid: pg_sys::TEXTOID, ..Self::of(text::to_server(text).to_bytes()) }
    }

    pub fn reals(values: impl Iterator<Item = f32>) -> Self {
        let mut datums: Vec<Datum> = values.map(|value| Datum::from(value.to_bits())).collect();
        let (count, align) = (datums.len() as i32, pg_sys::TYPALIGN_INT as _);
        // SAFETY: a real is four bytes, passed by value, and the elements are copied.
        let array = unsafe { pg_sys::construct_array(datums.as_mut_ptr(), count, pg_sys::FLOAT4OID, 4, true, align) };
        Self { type_oid: pg_sys::FLOAT4ARRAYOID, datum: Some(array.into()), source: PhantomData }
    }

    /// A varbit of the first `length` bits. The bits after those must be zero.
    pub fn bits(bytes: &[u8], length: usize) -> Self {
        let contents = [&(length as i32).to_ne_bytes(), &bytes[..length.div_ceil(8)]].concat();
        Self { type_oid: pg_sys::VARBITOID, ..Self::of(contents.as_slice()) }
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
    pub fn get<T: FromDatum + IntoDatum>(self) -> Option<T> {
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
        Some(unsafe { contents(datum) })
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

/// The bytes after the header, detoasted into the current memory context if need be.
///
/// # Safety
/// The datum must be of a type with variable length.
#[inline]
pub(super) unsafe fn contents<'a>(datum: Datum) -> &'a [u8] {
    // SAFETY: once neither external nor compressed, the header gives the length of what follows it.
    unsafe {
        let mut value = datum.cast_mut_ptr::<pg_sys::varlena>();
        if pgrx::varatt_is_1b_e(value) || !(pgrx::varatt_is_1b(value) || pgrx::varatt_is_4b_u(value)) {
            value = pg_sys::pg_detoast_datum_packed(value);
        }
        pgrx::varlena_to_byte_slice(value)
    }
}
