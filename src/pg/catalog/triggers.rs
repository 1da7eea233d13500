//! Triggers, as pg_trigger has them.

use std::ptr::null_mut;

use pgrx::pg_sys::{self, Oid};

use super::{Class, Index, equals, scan};
use crate::pg::{Cell, text};

const BY_TABLE: Index = Index(2620, 2701);
const BY_ID: Index = Index(2620, 2702);

pub struct TriggerInfo {
    pub table: Oid,
    pub name: String,
    pub function: Oid,
    pub arguments: Vec<String>,
    /// The `TRIGGER_TYPE_` bits of its timing and events.
    pub events: u32,
    /// It fires for every change, on replicas too.
    pub unconditional: bool,
}

impl TriggerInfo {
    /// # Safety
    /// The row must be one of pg_trigger, which has these columns.
    unsafe fn new(row: pg_sys::HeapTuple, columns: pg_sys::TupleDesc) -> Self {
        // SAFETY: as the caller promises; each column is read as the type that it has.
        unsafe {
            let trigger = pg_sys::heap_tuple_get_struct::<pg_sys::FormData_pg_trigger>(row);
            let mut is_null = false;
            let arguments = pg_sys::heap_getattr(row, pg_sys::Anum_pg_trigger_tgargs as i32, columns, &mut is_null);
            let arguments = Cell::new(pg_sys::BYTEAOID, arguments, is_null, None).bytes().unwrap_or_default();
            Self {
                table: (*trigger).tgrelid,
                name: text::from_server((*trigger).tgname.data.as_ptr()),
                function: (*trigger).tgfoid,
                arguments: arguments
                    .split(|&byte| byte == 0)
                    .take((*trigger).tgnargs as usize)
                    .map(text::decode)
                    .collect(),
                events: (*trigger).tgtype as u32,
                unconditional: (*trigger).tgenabled as u8 == pg_sys::TRIGGER_FIRES_ALWAYS
                    && pg_sys::heap_attisnull(row, pg_sys::Anum_pg_trigger_tgqual as i32, columns)
                    && (*trigger).tgattr.dim1 == 0
                    && !(*trigger).tgdeferrable,
            }
        }
    }

    /// A trigger that exists, or that this transaction has dropped: no vacuum can remove its row before the commit.
    pub fn last_known(oid: Oid) -> Option<Self> {
        let mut found = None;
        // SAFETY: the id is the index's column. A trigger's arguments are too short to be stored out of line.
        unsafe {
            scan(BY_ID, &raw mut pg_sys::SnapshotAnyData, &mut [equals(1, oid)], |row, columns| {
                let is_inline = (*(*row).t_data).t_infomask & pg_sys::HEAP_HASEXTERNAL as u16 == 0;
                found = is_inline.then(|| Self::new(row, columns));
                true
            });
        }
        found
    }
}

impl Class {
    /// The triggers that call this function.
    pub fn triggers(&self, function: Oid) -> Vec<TriggerInfo> {
        let mut triggers = Vec::new();
        if self.0.relhastriggers {
            // SAFETY: the table is the index's first column, and the rows are those of pg_trigger.
            unsafe {
                scan(
                    BY_TABLE,
                    null_mut(),
                    &mut [equals(pg_sys::Anum_pg_trigger_tgrelid, self.oid())],
                    |row, columns| {
                        if (*pg_sys::heap_tuple_get_struct::<pg_sys::FormData_pg_trigger>(row)).tgfoid == function {
                            triggers.push(TriggerInfo::new(row, columns));
                        }
                        true
                    },
                );
            }
        }
        triggers
    }
}
