//! What PostgreSQL would make of a query for the current user, without running it.

use std::ffi::{c_int, c_void};
use std::ptr::null_mut;

use pgrx::pg_sys::{self, Node, NodeTag, Oid};

use super::{Cell, boundary, list_items, sql, text};

/// Parses and rewrites one SELECT, and lends it to `inspect`.
fn prepared<T>(select: &str, parameters: &[Cell], inspect: impl FnOnce(&mut pg_sys::CachedPlanSource) -> T) -> T {
    let mut types: Vec<Oid> = parameters.iter().map(|cell| cell.type_oid).collect();
    // SAFETY: there is a type for each parameter, and the plan lives until the connection closes.
    unsafe {
        pg_sys::SPI_connect();
        let plan = pg_sys::SPI_prepare(text::to_server(select).as_ptr(), types.len() as c_int, types.as_mut_ptr());
        assert!(!plan.is_null(), "SPI prepares a query");
        let result = inspect(list_items(pg_sys::SPI_plan_get_plan_sources(plan)).next().expect("one statement"));
        pg_sys::SPI_finish();
        result
    }
}

/// The planner's estimate, in its own units.
pub fn cost(select: &str, parameters: &[Cell]) -> f64 {
    // SAFETY: the parameters have the prepared types, and the plan is released once it has been read.
    prepared(select, parameters, |source| unsafe {
        let plan = pg_sys::GetCachedPlan(source, sql::parameter_list(parameters), null_mut(), null_mut());
        let cost = list_items::<pg_sys::PlannedStmt>((*plan).stmt_list).map(|it| (*it.planTree).total_cost).sum();
        pg_sys::ReleaseCachedPlan(plan, null_mut());
        cost
    })
}

/// Whether row security filters any table that the query reads, through views and subqueries too.
pub fn meets_policy(select: &str) -> bool {
    // SAFETY: the list holds the rewritten queries.
    prepared(select, &[], |source| unsafe { has_policy(source.query_list.cast(), null_mut()) })
}

unsafe extern "C-unwind" fn has_policy(node: *mut Node, context: *mut c_void) -> bool {
    // SAFETY: each node is read as what its tag says, and this frame holds nothing.
    unsafe {
        boundary(|| match node.as_ref().map(|node| node.type_) {
            None => false,
            Some(NodeTag::T_RangeTblEntry) => !(*node.cast::<pg_sys::RangeTblEntry>()).securityQuals.is_null(),
            Some(NodeTag::T_Query) => {
                let flags = pg_sys::QTW_EXAMINE_RTES_BEFORE as c_int;
                pg_sys::query_tree_walker(node.cast(), Some(has_policy), context, flags)
            }
            Some(_) => pg_sys::expression_tree_walker(node, Some(has_policy), context),
        })
    }
}
