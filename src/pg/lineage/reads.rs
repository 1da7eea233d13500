//! Finds all that a view's rows depend on.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::c_void;

use pgrx::pg_sys::{self, Node, NodeTag, Oid, Query, RTEKind};

use super::super::{Class, Object, boundary, list_items, text};
use super::{Ingredients, check_depth, expand, is_source, nth};

/// Built-in functions that are only "stable" because they print values, which the pinned settings make repeatable.
const HARMLESS: &str = "concat concat_ws format array_to_string anytextcat textanycat quote_literal quote_nullable \
    to_json to_jsonb json_build_object jsonb_build_object json_build_array jsonb_build_array json_agg jsonb_agg \
    convert_from convert_to length";

/// Column numbers. 0 stands for the whole row.
type Columns = BTreeSet<i16>;

#[derive(Default)]
pub struct TableRead {
    pub columns: Columns,
    /// How often the table stands in a FROM list.
    pub uses: usize,
    pub with_descendants: bool,
    /// Only the text of a function suggests that it is read.
    pub is_guess: bool,
}

#[derive(Default)]
pub struct Reads {
    /// Every relation that is not a view, by object id.
    pub tables: BTreeMap<u32, TableRead>,
    pub views: Vec<Oid>,
    /// Something whose result can change without a write to those tables.
    pub changes_by_itself: Option<String>,
    /// Those of the views. `Ingredients::of` adds the rest.
    pub(super) ingredients: Ingredients,
}

/// A query that is being walked, and the columns that it needs of each entry of its range table.
struct Level {
    query: *mut Query,
    needs: BTreeMap<usize, Columns>,
}

#[derive(Default)]
struct Walk {
    reads: Reads,
    levels: Vec<Level>,
    view: Oid,
    /// The rules of the views whose ingredients have not been added yet.
    rules: Vec<Object>,
}

/// What a view reads that only passes on columns of one relation, as a space's own view of its source does.
pub fn reads(view: Oid) -> Reads {
    let (mut walk, mut met) = (Walk::default(), BTreeSet::new());
    walk.whole_relation(view);
    walk.rules.drain(..walk.rules.len().min(1));
    while !walk.rules.is_empty() {
        walk.reads.ingredients.add(std::mem::take(&mut walk.rules));
        let relations = std::mem::take(&mut walk.reads.ingredients.read_by_functions);
        for relation in relations.into_iter().filter_map(Class::find) {
            if b"rpvmf".contains(&relation.kind()) && met.insert(relation.oid().to_u32()) {
                walk.whole_relation(relation.oid());
            }
        }
    }
    for table in std::mem::take(&mut walk.reads.ingredients.guessed_tables) {
        let guess = TableRead { columns: [0].into(), uses: 1, with_descendants: true, is_guess: true };
        walk.reads.tables.entry(table.to_u32()).or_insert(guess);
    }
    walk.reads
}

impl Walk {
    /// Column 0 stands for all columns.
    fn whole_relation(&mut self, relation: Oid) {
        let with_descendants = true;
        self.relation(relation, with_descendants, &[0].into());
    }

    fn relation(&mut self, relation: Oid, with_descendants: bool, needed: &Columns) {
        let Some((rule, query)) = expand(relation) else {
            let read = self.reads.tables.entry(relation.to_u32()).or_default();
            read.columns.extend(needed);
            read.uses += 1;
            read.with_descendants |= with_descendants;
            if needed.first().is_some_and(|&number| number < 0) {
                self.reads.changes_by_itself = Some(format!("a system column of {}", Class::get(relation).quoted()));
            }
            return;
        };
        self.reads.views.push(relation);
        self.rules.push(Object { catalog: Object::RULES, oid: rule });
        let outer = std::mem::replace(&mut self.view, relation);
        // SAFETY: the query is our own copy of a stored one.
        unsafe { self.query(query, needed) };
        self.view = outer;
    }

    /// # Safety
    /// The query must be a valid tree that we may change.
    unsafe fn query(&mut self, query: *mut Query, needed: &Columns) {
        check_depth();
        self.levels.push(Level { query, needs: BTreeMap::new() });
        // SAFETY: each list holds the nodes that its field is declared with, and `visit` gets this walk.
        unsafe {
            let is_set_operation = !(*query).setOperations.is_null();
            for target in list_items::<pg_sys::TargetEntry>((*query).targetList) {
                let shapes_rows = target.ressortgroupref != 0 || pg_sys::expression_returns_set(target.expr.cast());
                if !(needed.contains(&0) || needed.contains(&target.resno) || shapes_rows) {
                    target.expr = std::ptr::null_mut();
                }
            }
            let flags = pg_sys::QTW_IGNORE_JOINALIASES | pg_sys::QTW_IGNORE_RT_SUBQUERIES;
            pg_sys::query_tree_walker(query, Some(visit), (&raw mut *self).cast(), flags as i32);

            // Backwards, because a lateral subquery adds to what is needed of the entries before it.
            let entries: Vec<_> = list_items::<pg_sys::RangeTblEntry>((*query).rtable).collect();
            for (index, entry) in entries.into_iter().enumerate().rev() {
                let level = self.levels.last_mut().expect("pushed above");
                let needed =
                    if is_set_operation { [0].into() } else { level.needs.remove(&(index + 1)).unwrap_or_default() };
                if entry.rtekind == RTEKind::RTE_SUBQUERY {
                    self.query(entry.subquery, &needed);
                } else if is_source(entry, self.view) {
                    self.relation(entry.relid, entry.inh, &needed);
                }
            }
        }
        self.levels.pop();
    }

    /// # Safety
    /// The variable must belong to the innermost query.
    unsafe fn variable(&mut self, var: &pg_sys::Var) {
        let inner = self.levels.split_off(self.levels.len() - var.varlevelsup as usize);
        let level = self.levels.last_mut().expect("a variable has a query");
        level.needs.entry(var.varno as usize).or_default().insert(var.varattno);
        // SAFETY: a join's aliases are expressions of the same query.
        unsafe {
            let entry = nth::<pg_sys::RangeTblEntry>((*level.query).rtable, var.varno);
            if let Some(join) = entry.filter(|entry| entry.rtekind == RTEKind::RTE_JOIN) {
                let alias =
                    nth::<Node>(join.joinaliasvars, var.varattno).map_or(join.joinaliasvars.cast(), |a| &raw mut *a);
                self.node(alias);
            }
        }
        self.levels.extend(inner);
    }

    /// # Safety
    /// The node must be null or belong to the innermost query.
    unsafe fn node(&mut self, node: *mut Node) {
        // SAFETY: each node is read as what its tag says, and the callbacks get this walk.
        unsafe {
            let Some(tag) = node.as_ref().map(|node| node.type_) else { return };
            let mut refuse = |what: &str| self.reads.changes_by_itself = Some(what.into());
            match tag {
                NodeTag::T_Var => return self.variable(&*node.cast()),
                NodeTag::T_Query => return self.query(node.cast(), &[0].into()),
                NodeTag::T_SQLValueFunction => refuse(
                    &text::from_server(pg_sys::deparse_expression(node, std::ptr::null_mut(), false, false))
                        .to_lowercase(),
                ),
                NodeTag::T_TableSampleClause => refuse("a table sample"),
                // A cast through text is as harmless as `concat`.
                NodeTag::T_CoerceViaIO => {}
                _ => drop(pg_sys::check_functions_in_node(node, Some(function), (&raw mut *self).cast())),
            }
            pg_sys::expression_tree_walker(node, Some(visit), (&raw mut *self).cast());
        }
    }
}

unsafe extern "C-unwind" fn visit(node: *mut Node, walk: *mut c_void) -> bool {
    // SAFETY: the context is the walk that was passed along, and this frame holds nothing.
    unsafe { boundary(|| (*walk.cast::<Walk>()).node(node)) };
    false
}

unsafe extern "C-unwind" fn function(function: Oid, walk: *mut c_void) -> bool {
    // SAFETY: as in `visit`; the rest are catalog lookups.
    unsafe {
        boundary(|| {
            if pg_sys::func_volatile(function) as u8 != pg_sys::PROVOLATILE_IMMUTABLE {
                let name = text::from_server(pg_sys::get_func_name(function));
                if function.to_u32() >= pg_sys::FirstNormalObjectId
                    || !HARMLESS.split_whitespace().any(|known| known == name)
                {
                    (*walk.cast::<Walk>()).reads.changes_by_itself = Some(format!("{name}(), which is not immutable"));
                }
            }
        });
    }
    false
}
