//! What a trigger function is told.

use pgrx::pg_sys::{self, Oid};

use super::{Call, Cell, Class, Code, Column, Memory, Problem, text};

pub struct TriggerCall<'a> {
    data: &'a pg_sys::TriggerData,
    memory: &'a Memory,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Event {
    /// An insert or a delete, whose row is `row`.
    Row,
    Update,
    Truncate,
}

pub(super) fn misused() -> ! {
    Problem::new(
        Code::ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED,
        "this function is only for the triggers that tagsim makes",
    )
    .hint("Drop the trigger, and use tagsim.create_space() or tagsim.watch().")
    .raise()
}

impl<'a> TriggerCall<'a> {
    #[inline]
    pub fn new(call: &'a Call) -> Self {
        // SAFETY: the node's tag is checked.
        unsafe {
            if !pgrx::called_as_trigger(call.info) {
                misused();
            }
            Self { data: &*(*call.info).context.cast(), memory: call.memory() }
        }
    }

    #[inline]
    pub fn event(&self) -> Event {
        let event = self.data.tg_event;
        let is_after = event & pg_sys::TRIGGER_EVENT_TIMINGMASK == pg_sys::TRIGGER_EVENT_AFTER;
        match event & pg_sys::TRIGGER_EVENT_OPMASK {
            pg_sys::TRIGGER_EVENT_TRUNCATE => Event::Truncate,
            _ if !is_after || event & pg_sys::TRIGGER_EVENT_ROW == 0 => misused(),
            pg_sys::TRIGGER_EVENT_UPDATE => Event::Update,
            _ => Event::Row,
        }
    }

    #[inline]
    pub fn id(&self) -> Oid {
        // SAFETY: the executor keeps its own copy of the trigger.
        unsafe { (*self.data.tg_trigger).tgoid }
    }

    pub fn table(&self) -> Class {
        // SAFETY: the executor holds the table open.
        Class(unsafe { *(*self.data.tg_relation).rd_rel })
    }

    /// The arguments as `parse` reads them.
    pub fn arguments<T>(&self, parse: impl FnOnce(&[String]) -> Option<T>) -> T {
        // SAFETY: the executor keeps its own copy of the trigger, in which `tgargs` has `tgnargs` strings.
        let arguments: Vec<_> = unsafe {
            let trigger = &*self.data.tg_trigger;
            (0..trigger.tgnargs as usize).map(|index| text::from_server(*trigger.tgargs.add(index))).collect()
        };
        parse(&arguments).unwrap_or_else(|| misused())
    }

    /// A column of this trigger's table, in the inserted, the deleted or the old row.
    #[inline]
    pub fn row(&self, column: &Column) -> Cell<'a> {
        cell(self.data.tg_trigslot, column, self.memory)
    }

    /// The same in the new row of an update.
    pub fn new_row(&self, column: &Column) -> Cell<'a> {
        cell(self.data.tg_newslot, column, self.memory)
    }

    /// Whether an update changed the bytes of a column.
    pub fn changed(&self, column: &Column) -> bool {
        unsafe extern "C-unwind" {
            fn datum_image_eq(a: pg_sys::Datum, b: pg_sys::Datum, by_value: bool, length: i32) -> bool;
        }
        let (old, new) = (self.row(column).datum, self.new_row(column).datum);
        let (Some(old), Some(new)) = (old, new) else { return old.is_some() != new.is_some() };
        let (mut length, mut by_value) = (0, false);
        // SAFETY: both datums have the column's type, and the guard catches PostgreSQL's errors.
        unsafe {
            pg_sys::get_typlenbyval(column.type_oid, &mut length, &mut by_value);
            !pg_sys::ffi::pg_guard_ffi_boundary(|| datum_image_eq(old, new, by_value, length.into()))
        }
    }
}

#[inline]
fn cell<'a>(slot: *mut pg_sys::TupleTableSlot, column: &Column, memory: &'a Memory) -> Cell<'a> {
    assert!(!slot.is_null() && column.number > 0, "the event has this row and column");
    // SAFETY: the slot holds a row of the trigger's table; asking for a column past its end raises an error.
    unsafe {
        if (*slot).tts_nvalid < column.number {
            pg_sys::slot_getsomeattrs_int(slot, column.number.into());
        }
        let index = column.number as usize - 1;
        Cell::new(column.type_oid, *(*slot).tts_values.add(index), *(*slot).tts_isnull.add(index), Some(memory))
    }
}
