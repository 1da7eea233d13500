//! Users' tags and items: values of any type that has an order and a hash.

mod array;
mod order;

use pgrx::pg_sys::{self, Datum, Oid};
use smallvec::{SmallVec, smallvec};

use super::cell::{contents, print};
use super::{Cell, Column, Memory, text};

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Integer,
    /// Text under a deterministic collation, and uuid. Equal means the same bytes, and the order is theirs.
    Bytes,
    /// Compared and hashed by the type's default operator classes.
    Other,
}

#[derive(Clone, Copy)]
pub struct Type {
    pub oid: Oid,
    /// The type under any domains.
    base: Oid,
    modifier: i32,
    collation: Oid,
    kind: Kind,
    alignment: std::ffi::c_char,
    length: i16,
    by_value: bool,
}

/// A borrowed value. For the fast kinds, unequal `word`s settle the order.
#[derive(Clone, Copy)]
pub struct Key<'a> {
    pub word: i64,
    pub bytes: &'a [u8],
}

/// The same bits. `Type::equal_keys` also knows other spellings of one value.
impl PartialEq for Key<'_> {
    #[inline(always)]
    fn eq(&self, other: &Self) -> bool {
        self.word == other.word && ((self.bytes.is_empty() && other.bytes.is_empty()) || self.bytes == other.bytes)
    }
}

/// An owned value, which outlives memory contexts. `image` is the whole datum of a type passed by reference.
#[derive(Clone)]
pub struct Value {
    word: i64,
    /// Most tags are short enough to need no allocation.
    image: SmallVec<[u64; 2]>,
}

const HEADER: usize = pg_sys::VARHDRSZ;

impl Type {
    pub fn new(oid: Oid, modifier: i32, collation: Oid) -> Self {
        // SAFETY: catalog lookups, which raise an error for an unknown id.
        unsafe {
            let base = pg_sys::getBaseType(oid);
            let kind = match base {
                pg_sys::INT2OID | pg_sys::INT4OID | pg_sys::INT8OID => Kind::Integer,
                pg_sys::UUIDOID => Kind::Bytes,
                pg_sys::TEXTOID | pg_sys::VARCHAROID if is_deterministic(collation) => Kind::Bytes,
                _ => Kind::Other,
            };
            let (mut length, mut by_value, mut alignment) = (0, false, 0);
            pg_sys::get_typlenbyvalalign(base, &mut length, &mut by_value, &mut alignment);
            Self { oid, base, modifier, collation, kind, alignment, length, by_value }
        }
    }

    pub fn of(column: &Column) -> Self {
        Self::new(column.type_oid, column.modifier, column.collation)
    }

    /// A built-in type, as an argument or a result has it.
    pub fn plain(oid: Oid) -> Self {
        Self::new(oid, -1, Oid::INVALID)
    }

    /// The type without its domains, ordered by bytes where that leaves equality alone. No locale update moves it.
    pub fn for_keys(&self) -> Self {
        let bytewise = self.collation != Oid::INVALID && is_deterministic(self.collation);
        Self::new(self.base, -1, if bytewise { pg_sys::C_COLLATION_OID } else { self.collation })
    }

    /// The type without its domains and its modifier, so that it has no constraints.
    pub fn unconstrained(&self) -> Self {
        Self::new(self.base, -1, self.collation)
    }

    pub fn without_modifier(&self) -> Self {
        Self { modifier: -1, ..*self }
    }

    /// Whether it comes with PostgreSQL, so that no user has written any of its code.
    pub fn is_built_in(&self) -> bool {
        self.oid.to_u32() < pg_sys::FirstNormalObjectId
    }

    pub fn is_domain(&self) -> bool {
        self.oid != self.base
    }

    /// Whether columns of the two types hold the same values, and tell them apart in the same way.
    pub fn is_same(&self, other: &Self) -> bool {
        (self.oid, self.modifier, self.collation) == (other.oid, other.modifier, other.collation)
    }

    /// The type of an array's elements.
    pub fn element(&self) -> Option<Self> {
        // SAFETY: a catalog lookup.
        let element = unsafe { pg_sys::get_element_type(self.base) };
        (element != Oid::INVALID).then(|| Self::new(element, self.modifier, self.collation))
    }

    /// Whether it is no composite, range or array.
    pub fn is_scalar(&self) -> bool {
        // SAFETY: a catalog lookup.
        let kind = unsafe { pg_sys::get_typtype(self.base) } as u8;
        [pg_sys::TYPTYPE_BASE, pg_sys::TYPTYPE_ENUM].contains(&kind) && self.element().is_none()
    }

    pub fn array_oid(&self) -> Oid {
        // SAFETY: a catalog lookup.
        unsafe { pg_sys::get_array_type(self.oid) }
    }

    fn cached<'a>(&self, wanted: u32) -> &'a mut pg_sys::TypeCacheEntry {
        // SAFETY: entries of the type cache live as long as the backend.
        unsafe { &mut *pg_sys::lookup_type_cache(self.base, wanted as i32) }
    }

    /// Whether any thread may compare, hash and own keys, since that calls nothing of PostgreSQL's.
    pub fn needs_no_backend(&self) -> bool {
        self.kind != Kind::Other
    }

    /// Whether values can be ordered, hashed and kept in arrays.
    pub fn is_usable(&self) -> bool {
        let cache = self.cached(pg_sys::TYPECACHE_CMP_PROC | pg_sys::TYPECACHE_HASH_PROC);
        ![cache.cmp_proc, cache.hash_proc, self.array_oid()].contains(&Oid::INVALID) && self.length >= -1
    }

    /// Whether a key's bytes are text, as for varchar and citext.
    pub fn is_text(&self) -> bool {
        let (mut category, mut is_preferred) = (0, false);
        // SAFETY: a catalog lookup.
        unsafe { pg_sys::get_type_category_preferred(self.base, &mut category, &mut is_preferred) };
        category as u8 == pg_sys::TYPCATEGORY_STRING && self.length == -1
    }

    /// Whether the other type's values have the same keys, so that no conversion is needed.
    pub fn shares_keys_with(&self, other: &Self) -> bool {
        let is_text = |base| [pg_sys::TEXTOID, pg_sys::VARCHAROID].contains(&base);
        let integers = self.kind == Kind::Integer && other.kind == Kind::Integer;
        self.base == other.base || integers || (is_text(self.base) && is_text(other.base))
    }

    pub fn name(&self) -> String {
        // SAFETY: a catalog lookup.
        unsafe { text::from_server(pg_sys::format_type_with_typemod(self.oid, self.modifier)) }
    }

    /// A name that all types share which tell values apart in the same way, in whatever schema they are.
    pub fn family(&self) -> String {
        let name = Self::plain(self.base).name();
        let name = name.rsplit('.').next().unwrap_or_default();
        match self.kind {
            Kind::Integer => "integer".into(),
            Kind::Bytes if self.length < 0 => "text".into(),
            _ if is_deterministic(self.collation) => name.into(),
            // SAFETY: a catalog lookup.
            _ => format!("{name} under {}", unsafe { text::from_server(pg_sys::get_collation_name(self.collation)) }),
        }
    }

    /// A COLLATE clause, or nothing for a type without one.
    pub fn collate_clause(&self) -> String {
        if self.collation == Oid::INVALID {
            return String::new();
        }
        // SAFETY: a catalog lookup.
        format!("COLLATE {}", unsafe { text::from_server(pg_sys::generate_collation_name(self.collation)) })
    }

    /// SQL that casts a column to this type, and goes on with the type's own `=`, whatever the search path.
    pub fn equals(&self, column: &str) -> String {
        format!("{column}::{} {}", self.name(), self.equals_operator())
    }

    fn equals_operator(&self) -> String {
        // SAFETY: the operator exists as long as the type's class does.
        unsafe {
            let (operator, operators) = (self.cached(pg_sys::TYPECACHE_EQ_OPR).eq_opr, pg_sys::OperatorRelationId);
            let schema = pg_sys::get_object_namespace(&pg_sys::ObjectAddress {
                classId: operators,
                objectId: operator,
                objectSubId: 0,
            });
            let schema = text::quote_name(&text::from_server(pg_sys::get_namespace_name(schema)));
            format!("OPERATOR({schema}.{})", text::from_server(pg_sys::get_opname(operator)))
        }
    }

    /// # Safety
    /// The datum must be a value of this type, and both arguments as `Cell::new` asks.
    #[inline(always)]
    unsafe fn datum_key<'a>(&self, datum: Datum, memory: Option<&'a Memory>) -> Key<'a> {
        if self.by_value {
            let unused = 64 - 8 * self.length as u32;
            return Key { word: (datum.value() as i64) << unused >> unused, bytes: &[] };
        }
        // SAFETY: a datum of fixed length points to that many bytes.
        let bytes = unsafe {
            if self.length < 0 {
                contents(datum, memory)
            } else {
                std::slice::from_raw_parts(datum.cast_mut_ptr(), self.length as usize)
            }
        };
        // Short strings are read from both ends, since a loop over their bytes would be mispredicted.
        let at = |place: usize, word: u64, width: usize| word << (64 - 8 * (place + width));
        let prefix = match (bytes.first_chunk(), bytes.first_chunk().zip(bytes.last_chunk())) {
            (Some(&eight), _) => u64::from_be_bytes(eight),
            (_, Some((&first, &last))) => {
                at(0, u32::from_be_bytes(first).into(), 4) | at(bytes.len() - 4, u32::from_be_bytes(last).into(), 4)
            }
            _ => (0..).zip(bytes).fold(0, |word, (place, &byte)| word | at(place, byte.into(), 1)),
        };
        Key { word: prefix as i64 ^ i64::MIN, bytes }
    }

    /// The key of a cell of this type.
    #[inline(always)]
    pub fn key<'a>(&self, cell: Cell<'a>) -> Option<Key<'a>> {
        let (datum, is_null) = cell.datum_for(self.oid);
        // SAFETY: `datum_for` checked the type.
        (!is_null).then(|| unsafe { self.datum_key(datum, cell.memory()) })
    }

    /// Whether a key of a type that `shares_keys_with` this one is in this one's range.
    pub fn holds(&self, key: Key) -> bool {
        self.kind != Kind::Integer || matches!(key.word >> (8 * self.length - 1), 0 | -1)
    }

    #[inline]
    pub fn own(&self, key: Key) -> Value {
        if self.by_value {
            return Value { word: key.word, image: SmallVec::new() };
        }
        let start = if self.length < 0 { HEADER } else { 0 };
        let end = start + key.bytes.len();
        let mut image: SmallVec<[u64; 2]> = smallvec![0; end.div_ceil(8)];
        bytemuck::cast_slice_mut(&mut image)[start..end].copy_from_slice(key.bytes);
        if self.length < 0 {
            // SAFETY: the image has room for a header.
            unsafe { pgrx::set_varsize_4b(image.as_mut_ptr().cast(), end as i32) };
        }
        Value { word: key.word, image }
    }

    /// `value` must come from this type's `own`, here and below.
    #[inline]
    pub fn borrow<'a>(&self, value: &'a Value) -> Key<'a> {
        let image: &[u8] = bytemuck::cast_slice(&value.image);
        let bytes = match self.length {
            _ if image.is_empty() => image,
            // SAFETY: the image has at least a header, and slicing checks what that says.
            -1 => &image[HEADER..unsafe { pgrx::varsize_4b(image.as_ptr().cast()) }],
            length => &image[..length as usize],
        };
        Key { word: value.word, bytes }
    }

    #[inline]
    fn datum(&self, value: &Value) -> Datum {
        if self.by_value { value.word.into() } else { value.image.as_ptr().into() }
    }

    pub fn cell<'a>(&self, value: &'a Value) -> Cell<'a> {
        // SAFETY: the value is of this type, and is never toasted.
        unsafe { Cell::new(self.oid, self.datum(value), false, None) }
    }

    pub fn show(&self, value: &Value) -> String {
        self.cell(value).string().unwrap_or_default()
    }

    /// Converts a value of another type, through text if need be. `None` if this type has no such number or label.
    pub fn convert(&self, from: &Self, key: Key) -> Option<Value> {
        if self.shares_keys_with(from) {
            return self.holds(key).then(|| self.own(key));
        }
        let value = from.own(key);
        // SAFETY: the printed value ends with a zero, and the input function gives a value of this type.
        unsafe {
            let printed = print(from.oid, from.datum(&value));
            let labels = pg_sys::SysCacheIdentifier::ENUMTYPOIDNAME as i32;
            let is_label =
                || pg_sys::SearchSysCacheExists(labels, self.base.into(), printed.into(), 0.into(), 0.into());
            if pg_sys::type_is_enum(self.base) && !is_label() {
                return None;
            }
            Some(self.own(self.datum_key(parse(self.base, -1, printed), None)))
        }
    }

    /// Raises the error that COPY would, unless a column of this type takes the value.
    pub fn require_valid(&self, value: &Value) {
        if self.is_domain() || self.modifier >= 0 {
            // SAFETY: the value is of this type, and is printed with a zero at its end.
            unsafe { parse(self.oid, self.modifier, print(self.base, self.datum(value))) };
        }
    }
}

/// # Safety
/// `text` must end with a zero.
unsafe fn parse(type_oid: Oid, modifier: i32, text: *mut std::ffi::c_char) -> Datum {
    let (mut function, mut parameter) = (Oid::INVALID, Oid::INVALID);
    // SAFETY: as the caller promises.
    unsafe {
        pg_sys::getTypeInputInfo(type_oid, &mut function, &mut parameter);
        pg_sys::OidInputFunctionCall(function, text, parameter, modifier)
    }
}

fn is_deterministic(collation: Oid) -> bool {
    // SAFETY: a catalog lookup.
    collation == Oid::INVALID || unsafe { pg_sys::get_collation_isdeterministic(collation) }
}
