//! Reads a view's query tree: which tables and columns it uses, and where one of its columns comes from.
//!
//! Like `catalog`, it locks nothing and runs none of the view's SQL.

mod ingredients;
mod origin;
mod reads;
mod ties;

use pgrx::pg_sys::{self, NodeTag, Oid};

pub use ingredients::Ingredients;
pub use origin::{Nulls, origins};
pub use reads::{Reads, TableRead, reads};
pub use ties::{Tie, Ties};

use super::catalog::view_query;
use super::{Cell, Class, list_items, text};

/// One column of a view.
pub enum Output {
    /// A `regclass` constant.
    Relation(Oid),
    /// A text constant, in the server's encoding.
    Text(Vec<u8>),
    /// A column of a relation in the view's own FROM list, by number.
    Column(i16),
    Computed,
}

/// A view as it is written, without a look into the relations that it names.
pub struct Outline {
    /// The relations in its FROM list, each with whether its descendants are read too.
    pub sources: Vec<(Oid, bool)>,
    pub outputs: Vec<(String, Output)>,
}

pub fn outline(view: Oid) -> Option<Outline> {
    let (_, query) = view_query(view)?;
    // SAFETY: each list holds the nodes that its field is declared with, and each node is read as what its tag says.
    unsafe {
        let output = |target: &mut pg_sys::TargetEntry| match (*target.expr).type_ {
            NodeTag::T_Const => {
                let constant = &*target.expr.cast::<pg_sys::Const>();
                let cell = Cell::new(constant.consttype, constant.constvalue, constant.constisnull, None);
                let known = match constant.consttype {
                    pg_sys::REGCLASSOID => cell.get().map(Output::Relation),
                    pg_sys::TEXTOID => cell.bytes().map(|text| Output::Text(text.to_vec())),
                    _ => None,
                };
                known.unwrap_or(Output::Computed)
            }
            NodeTag::T_Var => Output::Column((*target.expr.cast::<pg_sys::Var>()).varattno),
            _ => Output::Computed,
        };
        let (entries, targets) = (list_items(query.rtable), list_items::<pg_sys::TargetEntry>(query.targetList));
        Some(Outline {
            sources: entries.filter(|entry| is_source(entry, view)).map(|entry| (entry.relid, entry.inh)).collect(),
            outputs: targets.map(|target| (text::from_server(target.resname), output(target))).collect(),
        })
    }
}

/// The rule and the query of a plain view. A materialized one counts as a table.
fn expand<'a>(relation: Oid) -> Option<(Oid, &'a mut pg_sys::Query)> {
    Class::find(relation).filter(|class| class.kind() == pg_sys::RELKIND_VIEW).and_then(|_| view_query(relation))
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
