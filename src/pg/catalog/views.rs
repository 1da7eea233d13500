//! The queries of views. PostgreSQL's own cache of them needs a lock on the view, so this keeps one that needs none.

use foldhash::HashMap;
use pgrx::pg_sys::{self, Oid, Query, SysCacheIdentifier};

use super::{cached, start_of};
use crate::pg::cell::contents;
use crate::pg::{backend_local, list_items};

/// The column of pg_rewrite that holds the query.
const ACTION: i16 = 8;
/// Old versions are never looked up again, so the cache starts over at this size.
const MOST_QUERIES: usize = 8192;

/// One version of a rule: its id, the transaction that wrote it, and the row's place.
type Version = (Oid, u32, (u32, u16));

backend_local! {
    static PARSED: (pg_sys::MemoryContext, HashMap<Version, *mut Query>) = (std::ptr::null_mut(), HashMap::default());
}

/// The id of a view's rule, and a copy of its query in the current memory context. A materialized view has them too.
pub fn view_query<'a>(view: Oid) -> Option<(Oid, &'a mut Query)> {
    // SAFETY: that cache holds pg_rewrite by relation and name. The stored tree lives until the next call of `parse`.
    unsafe {
        cached(SysCacheIdentifier::RULERELNAME, [view.into(), c"_RETURN".as_ptr().into()], |row| {
            let written_by = pg_sys::submodules::htup::HeapTupleHeaderGetRawXmin((*row).t_data).into_inner();
            let version = (start_of(row), written_by, pgrx::itemptr::item_pointer_get_both((*row).t_self));
            let query = PARSED.with(|(_, parsed)| parsed.get(&version).copied()).unwrap_or_else(|| parse(row, version));
            (version.0, &mut *pg_sys::copyObjectImpl(query.cast()).cast::<Query>())
        })
    }
}

/// # Safety
/// The row must be that of a view's rule.
unsafe fn parse(row: pg_sys::HeapTuple, version: Version) -> *mut Query {
    // SAFETY: the column holds a list of one query, as text. The copy goes into a context that only this file resets.
    unsafe {
        let action =
            contents(pg_sys::SysCacheGetAttr(SysCacheIdentifier::RULERELNAME as _, row, ACTION, &mut false), None);
        let actions = pg_sys::stringToNode(pg_sys::pnstrdup(action.as_ptr().cast(), action.len()));
        let query: *mut Query = list_items(actions.cast()).next().expect("a view has a query");
        PARSED.with(|(context, parsed)| {
            if context.is_null() {
                *context = crate::pg::memory::new_context(pg_sys::TopMemoryContext);
            } else if parsed.len() >= MOST_QUERIES {
                parsed.clear();
                pg_sys::MemoryContextReset(*context);
            }
            let outer = pg_sys::MemoryContextSwitchTo(*context);
            let kept = pg_sys::copyObjectImpl(query.cast()).cast();
            pg_sys::MemoryContextSwitchTo(outer);
            parsed.insert(version, kept);
            kept
        })
    }
}
