//! Small safe wrappers around PostgreSQL. All of tagsim's `unsafe` code is in this folder.
//!
//! Three rules hold throughout:
//! - Only the backend's own thread calls in here. pgrx checks that on every call into PostgreSQL.
//! - An error, ours or PostgreSQL's, unwinds as a panic up to `boundary`. Guards then release nothing, because the
//!   abort that follows releases locks, pins, snapshots and memory contexts in the right order.
//! - A `Cell` borrows the row or the `Memory` that it points into, so the compiler keeps it from outliving either.

#![allow(unsafe_code)]

pub mod allocator;
pub mod background;
mod call;
pub mod catalog;
mod cell;
pub mod connect_limit;
pub mod ddl;
mod error;
pub mod lineage;
mod local;
pub mod lock;
mod memory;
pub mod plan;
pub mod process;
mod relation;
pub mod role;
mod shared;
mod spill;
pub mod sql;
mod table;
pub mod text;
pub mod threads;
pub mod transaction;
mod trigger;
mod value;
pub mod watchdog;

pub(crate) use background::entry_points;
pub(crate) use call::sql_functions;
pub use call::{Call, Rows};
pub use catalog::{Class, Column, Object};
pub use cell::{Cell, FromCell};
pub use error::{Code, Kind, OrRaise, Problem, boundary};
pub use local::Local;
pub(crate) use local::backend_local;
pub use memory::{Memory, Scratch};
pub use pgrx::pg_sys::Oid;
pub use relation::Relation;
pub use shared::attach_shared;
pub use spill::Spill;
pub use table::{Cursor, Part, Table, Test, Tuple, TupleId};
pub use trigger::{Event, TriggerCall};
pub use value::{Key, Type, Value};

/// The object ids of the built-in types that tagsim names.
pub mod types {
    pub use pgrx::pg_sys::{
        BOOLOID as BOOLEAN, BYTEAOID as BYTEA, FLOAT4ARRAYOID as REAL_ARRAY, INT4OID as INTEGER, INT8OID as BIGINT,
        TEXTARRAYOID as TEXT_ARRAY, TEXTOID as TEXT, TIMESTAMPTZOID as TIMESTAMPTZ,
    };
}

/// The pointers of a list, which may be null for an empty one.
///
/// # Safety
/// The list must hold pointers to `T`, and outlive the iterator.
unsafe fn list_items<'a, T: 'a>(list: *mut pgrx::pg_sys::List) -> impl DoubleEndedIterator<Item = &'a mut T> {
    // SAFETY: as the caller promises.
    unsafe { list_cells(list).iter().map(|cell| &mut *cell.ptr_value.cast()) }
}

/// # Safety
/// The list must be null or valid, and outlive the slice.
unsafe fn list_cells<'a>(list: *mut pgrx::pg_sys::List) -> &'a [pgrx::pg_sys::ListCell] {
    // SAFETY: a list's `elements` has `length` cells.
    unsafe { list.as_ref().map_or(&[], |list| std::slice::from_raw_parts(list.elements, list.length as usize)) }
}
