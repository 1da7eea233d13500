//! Follows a view's item, scope or user column down to the tables that it comes straight from.

use pgrx::pg_sys::{self, NodeTag, Oid, Query, RTEKind};

use super::super::list_items;
use super::{check_depth, expand, nth};

/// Whether the rows with a null in the column count. An outer join makes those, with no null in any table.
#[derive(Clone, Copy, PartialEq)]
pub enum Nulls {
    Ignored,
    Counted,
}

struct Search {
    nulls: Nulls,
    found: Vec<(Oid, i16)>,
}

/// One table column for each way down on which the view's rows for an item depend on that item's rows alone.
pub fn origins(view: Oid, column: i16, nulls: Nulls) -> Vec<(Oid, i16)> {
    let mut search = Search { nulls, found: Vec::new() };
    from_relation(view, column, &mut search);
    search.found
}

fn from_relation(relation: Oid, column: i16, search: &mut Search) {
    match expand(relation) {
        // SAFETY: the query is a whole stored one.
        Some((_, query)) => unsafe { from_query(query, column, search) },
        None if column > 0 => search.found.push((relation, column)),
        None => {}
    }
}

/// # Safety
/// The query must be a valid tree.
unsafe fn from_query(query: &Query, column: i16, search: &mut Search) {
    check_depth();
    // SAFETY: each list holds the nodes that its field is declared with.
    unsafe {
        let Some(target) = nth::<pg_sys::TargetEntry>(query.targetList, column) else { return };
        let holds_item = |clauses| {
            list_items::<pg_sys::SortGroupClause>(clauses).any(|c| c.tleSortGroupRef == target.ressortgroupref)
        };
        let groups = query.hasAggs || !query.groupClause.is_null() || !query.havingQual.is_null();
        let mixes_items = !query.limitCount.is_null()
            || !query.limitOffset.is_null()
            || !query.groupingSets.is_null()
            || (groups && !holds_item(query.groupClause))
            || (!query.distinctClause.is_null() && !holds_item(query.distinctClause))
            || list_items::<pg_sys::WindowClause>(query.windowClause).any(|window| !holds_item(window.partitionClause));
        let is_outer_join = |entry: &mut pg_sys::RangeTblEntry| {
            entry.rtekind == RTEKind::RTE_JOIN && entry.jointype != pg_sys::JoinType::JOIN_INNER
        };
        if mixes_items || (search.nulls == Nulls::Counted && list_items(query.rtable).any(is_outer_join)) {
            return;
        }
        if query.setOperations.is_null() {
            return from_expression(query, target.expr.cast(), search);
        }
        // Set operations compare whole rows, so they keep items apart too.
        let branches = list_items::<pg_sys::RangeTblEntry>(query.rtable).filter(|e| e.rtekind == RTEKind::RTE_SUBQUERY);
        branches.for_each(|branch| from_query(&*branch.subquery, column, search));
    }
}

/// # Safety
/// The expression must belong to the query.
unsafe fn from_expression(query: &Query, node: *mut pg_sys::Node, search: &mut Search) {
    // SAFETY: each node is read as what its tag says, and each entry as what its kind says.
    unsafe {
        if pgrx::is_a(node, NodeTag::T_RelabelType) {
            return from_expression(query, (*node.cast::<pg_sys::RelabelType>()).arg.cast(), search);
        }
        let Some(var) = pgrx::is_a(node, NodeTag::T_Var).then(|| &*node.cast::<pg_sys::Var>()) else { return };
        let entry = nth::<pg_sys::RangeTblEntry>(query.rtable, var.varno).filter(|_| var.varlevelsup == 0);
        let Some(entry) = entry else { return };
        let aliases = match entry.rtekind {
            RTEKind::RTE_RELATION => {
                return from_relation(entry.relid, var.varattno, search);
            }
            RTEKind::RTE_SUBQUERY => return from_query(&*entry.subquery, var.varattno, search),
            RTEKind::RTE_JOIN => entry.joinaliasvars,
            #[cfg(feature = "pg18")]
            RTEKind::RTE_GROUP => entry.groupexprs,
            _ => return,
        };
        if let Some(alias) = nth::<pg_sys::Node>(aliases, var.varattno) {
            from_expression(query, alias, search);
        }
    }
}
