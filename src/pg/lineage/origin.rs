//! Follows a view's item column down to the tables that it comes straight from.

use pgrx::pg_sys::{self, NodeTag, Oid, Query, RTEKind};

use super::super::list_items;
use super::{check_depth, expand, nth};

/// One table column for each way down on which the view's rows for an item depend on that item's rows alone.
pub fn origins(view: Oid, column: i16) -> Vec<(Oid, i16)> {
    let mut found = Vec::new();
    from_relation(view, column, &mut found);
    found
}

fn from_relation(relation: Oid, column: i16, found: &mut Vec<(Oid, i16)>) {
    match expand(relation) {
        // SAFETY: the query is a whole stored one.
        Some((_, query)) => unsafe { from_query(query, column, found) },
        None if column > 0 => found.push((relation, column)),
        None => {}
    }
}

/// # Safety
/// The query must be a valid tree.
unsafe fn from_query(query: &Query, column: i16, found: &mut Vec<(Oid, i16)>) {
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
        if mixes_items {
            return;
        }
        if query.setOperations.is_null() {
            return from_expression(query, target.expr.cast(), found);
        }
        // Set operations compare whole rows, so they keep items apart too.
        let branches = list_items::<pg_sys::RangeTblEntry>(query.rtable).filter(|e| e.rtekind == RTEKind::RTE_SUBQUERY);
        branches.for_each(|branch| from_query(&*branch.subquery, column, found));
    }
}

/// # Safety
/// The expression must belong to the query.
unsafe fn from_expression(query: &Query, node: *mut pg_sys::Node, found: &mut Vec<(Oid, i16)>) {
    // SAFETY: each node is read as what its tag says, and each entry as what its kind says.
    unsafe {
        if pgrx::is_a(node, NodeTag::T_RelabelType) {
            return from_expression(query, (*node.cast::<pg_sys::RelabelType>()).arg.cast(), found);
        }
        let Some(var) = pgrx::is_a(node, NodeTag::T_Var).then(|| &*node.cast::<pg_sys::Var>()) else { return };
        let entry = nth::<pg_sys::RangeTblEntry>(query.rtable, var.varno).filter(|_| var.varlevelsup == 0);
        let Some(entry) = entry else { return };
        let aliases = match entry.rtekind {
            RTEKind::RTE_RELATION => {
                return from_relation(entry.relid, var.varattno, found);
            }
            RTEKind::RTE_SUBQUERY => return from_query(&*entry.subquery, var.varattno, found),
            RTEKind::RTE_JOIN => entry.joinaliasvars,
            #[cfg(feature = "pg18")]
            RTEKind::RTE_GROUP => entry.groupexprs,
            _ => return,
        };
        if let Some(alias) = nth::<pg_sys::Node>(aliases, var.varattno) {
            from_expression(query, alias, found);
        }
    }
}
