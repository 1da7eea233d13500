//! Reads a view's query tree: which tables and columns it uses, and where one of its columns comes from.

mod origin;
mod reads;

use pgrx::pg_sys::{self, NodeTag, Oid};

pub use origin::origins;
pub use reads::reads;

use super::{Cell, Relation, list_items, text};

/// One column of a view.
pub enum Output<'a> {
    Constant(Cell<'a>),
    /// A column of a relation in the view's own FROM list, by number.
    Column(i16),
    Computed,
}

/// The relations in a view's own FROM list, each with whether its descendants are read too.
pub fn sources(view: &Relation) -> Vec<(Oid, bool)> {
    let Some(query) = view.query() else { return Vec::new() };
    // SAFETY: a range table is a list of its entries.
    let entries = unsafe { list_items::<pg_sys::RangeTblEntry>(query.rtable) };
    entries.filter(|entry| is_source(entry, view.oid())).map(|entry| (entry.relid, entry.inh)).collect()
}

/// A view's columns, with their names. It runs none of the view's SQL.
pub fn outputs<'a>(view: &Relation) -> Vec<(String, Output<'a>)> {
    let Some(query) = view.query() else { return Vec::new() };
    // SAFETY: a target list holds target entries, and each node is read as what its tag says.
    unsafe {
        let output = |target: &mut pg_sys::TargetEntry| match (*target.expr).type_ {
            NodeTag::T_Const => {
                let constant = &*target.expr.cast::<pg_sys::Const>();
                Output::Constant(Cell::new(constant.consttype, constant.constvalue, constant.constisnull))
            }
            NodeTag::T_Var => Output::Column((*target.expr.cast::<pg_sys::Var>()).varattno),
            _ => Output::Computed,
        };
        list_items::<pg_sys::TargetEntry>(query.targetList).map(|t| (text::from_server(t.resname), output(t))).collect()
    }
}

/// Before version 16 a stored view also lists itself, as OLD and NEW.
fn is_source(entry: &pg_sys::RangeTblEntry, view: Oid) -> bool {
    entry.rtekind == pg_sys::RTEKind::RTE_RELATION && entry.relid != view
}

/// # Safety
/// The list must hold pointers to `T`.
unsafe fn nth<'a, T>(list: *mut pg_sys::List, number: impl TryInto<usize>) -> Option<&'a mut T> {
    // SAFETY: as the caller promises; an entry may be null.
    unsafe { super::list_cells(list).get(number.try_into().ok()?.checked_sub(1)?)?.ptr_value.cast::<T>().as_mut() }
}

fn check_depth() {
    // SAFETY: raises an error when the stack is deep, as with views that read each other.
    unsafe { pg_sys::check_stack_depth() }
}
