//! Finds which columns a source's query sets equal, to tell whether a table's column holds the item.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::c_void;

use pgrx::pg_sys::{self, Node, NodeTag, Oid, Query, RTEKind};

use super::super::{boundary, list_items, text};
use super::{check_depth, expand, is_source, nth};

#[derive(Clone, Copy, PartialEq)]
pub enum Tie {
    ToItem,
    /// To the tag, or to a column that the query does not set equal to the item.
    ToOther,
    Unknown,
}

/// A column of one use of a table or a function: the use's number, and the column's.
type Term = (usize, i16);
/// What a query gives. A computed value counts as a use of its own.
type Outputs = Vec<Option<Term>>;

#[derive(Clone)]
enum FromItem {
    Use(usize),
    Subquery(Outputs),
}

#[derive(Default)]
pub struct Ties {
    /// The table of each use. A function or a computed value has none.
    uses: Vec<Oid>,
    equal: BTreeMap<Term, Vec<Term>>,
    /// The columns that each computed value is made of.
    made_of: BTreeMap<Term, Vec<Term>>,
    item: Option<Term>,
    tag: Option<Term>,
    /// While walking: the queries that enclose the present one, each with its range table so far.
    levels: Vec<(*const Query, Vec<FromItem>)>,
    /// While walking: what `IN (SELECT ...)` compares with.
    compared: Outputs,
    /// While walking: all columns met so far.
    met: Vec<Term>,
}

impl Ties {
    /// For a view whose first columns are the item and the tag.
    pub fn of(source: Oid) -> Self {
        let mut ties = Self::default();
        if let FromItem::Subquery(outputs) = ties.relation(source)
            && let [item, tag, ..] = outputs[..]
        {
            (ties.item, ties.tag) = (item, tag);
        }
        ties
    }

    pub fn tie(&self, table: Oid, column: i16) -> Tie {
        let Some(item) = self.item else { return Tie::Unknown };
        let (mut tie, behind_item) = (Tie::Unknown, reachable(item, &[&self.equal, &self.made_of]));
        for (number, _) in self.uses.iter().enumerate().filter(|(_, used)| **used == table) {
            let (term, equals) = ((number, column), reachable((number, column), &[&self.equal]));
            let is_used_otherwise = equals.len() > 1 || number == item.0 || self.tag == Some(term);
            if equals.contains(&item) {
                tie = Tie::ToItem;
            } else if is_used_otherwise && reachable(term, &[&self.equal, &self.made_of]).is_disjoint(&behind_item) {
                return Tie::ToOther;
            }
        }
        tie
    }

    fn equate(&mut self, a: Option<Term>, b: Option<Term>) -> Option<Term> {
        let (a, b) = a.zip(b)?;
        self.equal.entry(a).or_default().push(b);
        self.equal.entry(b).or_default().push(a);
        Some(a)
    }

    fn new_use(&mut self, table: Oid) -> FromItem {
        self.uses.push(table);
        FromItem::Use(self.uses.len() - 1)
    }

    fn relation(&mut self, relation: Oid) -> FromItem {
        match expand(relation) {
            // SAFETY: the query is a whole stored one.
            Some((_, query)) => FromItem::Subquery(unsafe { self.query(query, relation) }),
            None => self.new_use(relation),
        }
    }

    /// # Safety
    /// The query must be a valid tree inside the present levels. `view` is the one that it defines, if any.
    unsafe fn query(&mut self, query: *mut Query, view: Oid) -> Outputs {
        check_depth();
        self.levels.push((query, Vec::new()));
        // SAFETY: each list holds the nodes that its field is declared with, and `visit` gets this walk.
        unsafe {
            for entry in list_items::<pg_sys::RangeTblEntry>((*query).rtable) {
                let entry = self.entry(entry, view);
                self.levels.last_mut().expect("pushed above").1.push(entry);
            }
            self.node((*query).jointree.cast());
            let targets = list_items::<pg_sys::TargetEntry>((*query).targetList).filter(|target| !target.resjunk);
            let mut outputs: Outputs = targets.map(|target| Some(self.output(target.expr.cast()))).collect();
            let (_, entries) = self.levels.pop().expect("pushed above");
            // A column of a set operation stands for that column of each branch.
            for entry in entries.into_iter().filter(|_| !(*query).setOperations.is_null()) {
                if let FromItem::Subquery(branch) = entry {
                    outputs = outputs.into_iter().zip(branch).map(|(ours, its)| self.equate(ours, its)).collect();
                }
            }
            outputs
        }
    }

    /// # Safety
    /// The expression must belong to the innermost query.
    unsafe fn output(&mut self, expression: *mut Node) -> Term {
        let first = self.met.len();
        // SAFETY: as the caller promises.
        let column = unsafe {
            self.node(expression);
            self.term(expression)
        };
        column.unwrap_or_else(|| {
            self.uses.push(Oid::INVALID);
            self.made_of.insert((self.uses.len() - 1, 1), self.met[first..].to_vec());
            (self.uses.len() - 1, 1)
        })
    }

    /// # Safety
    /// The entry must belong to the innermost query.
    unsafe fn entry(&mut self, entry: &pg_sys::RangeTblEntry, view: Oid) -> FromItem {
        // SAFETY: each entry is read as what its kind says. An alias is null for a dropped column.
        unsafe {
            let aliases = match entry.rtekind {
                RTEKind::RTE_RELATION if is_source(entry, view) => return self.relation(entry.relid),
                RTEKind::RTE_SUBQUERY => return FromItem::Subquery(self.query(entry.subquery, Oid::INVALID)),
                RTEKind::RTE_CTE => return FromItem::Subquery(self.common_table(entry)),
                RTEKind::RTE_JOIN => entry.joinaliasvars,
                #[cfg(feature = "pg18")]
                RTEKind::RTE_GROUP => entry.groupexprs,
                _ => return self.new_use(Oid::INVALID),
            };
            let aliases = super::super::list_cells(aliases).iter();
            FromItem::Subquery(aliases.map(|alias| self.term(alias.ptr_value.cast())).collect())
        }
    }

    /// # Safety
    /// The entry must name a query of a WITH clause.
    unsafe fn common_table(&mut self, entry: &pg_sys::RangeTblEntry) -> Outputs {
        let inner = self.levels.split_off(self.levels.len() - entry.ctelevelsup as usize);
        let (declaring, _) = *self.levels.last().expect("a query declares it");
        // SAFETY: the list holds the clause's queries, and both names end with a zero.
        let outputs = unsafe {
            list_items::<pg_sys::CommonTableExpr>((*declaring).cteList)
                .find(|table| libc::strcmp(table.ctename, entry.ctename) == 0 && !table.cterecursive)
                .map(|table| self.query(table.ctequery.cast(), Oid::INVALID))
        };
        self.levels.extend(inner);
        outputs.unwrap_or_default()
    }

    /// The column that an expression is, casts aside.
    ///
    /// # Safety
    /// The node must be null or belong to the innermost query.
    unsafe fn term(&self, node: *mut Node) -> Option<Term> {
        let nth_output = |outputs: &Outputs, number: i32| *outputs.get(usize::try_from(number - 1).ok()?)?;
        // SAFETY: each node is read as what its tag says.
        unsafe {
            match node.as_ref()?.type_ {
                NodeTag::T_Var => {
                    let var = &*node.cast::<pg_sys::Var>();
                    let (_, entries) = self.levels.iter().nth_back(var.varlevelsup as usize)?;
                    match entries.get(var.varno as usize - 1)? {
                        FromItem::Use(number) => Some((*number, var.varattno)),
                        FromItem::Subquery(outputs) => nth_output(outputs, var.varattno.into()),
                    }
                }
                NodeTag::T_Param => nth_output(&self.compared, (*node.cast::<pg_sys::Param>()).paramid),
                NodeTag::T_RelabelType => self.term((*node.cast::<pg_sys::RelabelType>()).arg.cast()),
                NodeTag::T_CoerceViaIO => self.term((*node.cast::<pg_sys::CoerceViaIO>()).arg.cast()),
                NodeTag::T_CoerceToDomain => self.term((*node.cast::<pg_sys::CoerceToDomain>()).arg.cast()),
                NodeTag::T_FuncExpr => {
                    let call = &*node.cast::<pg_sys::FuncExpr>();
                    let is_cast = call.funcformat != pg_sys::CoercionForm::COERCE_EXPLICIT_CALL
                        && call.funcformat != pg_sys::CoercionForm::COERCE_SQL_SYNTAX;
                    self.term(nth::<Node>(call.args, 1).filter(|_| is_cast)?)
                }
                _ => None,
            }
        }
    }

    /// Notes each equality in an expression, and in its subqueries.
    ///
    /// # Safety
    /// The node must be null or belong to the innermost query.
    unsafe fn node(&mut self, node: *mut Node) {
        // SAFETY: each node is read as what its tag says, and `visit` gets this walk.
        unsafe {
            let comparison = match node.as_ref().map(|node| node.type_) {
                None => return,
                Some(NodeTag::T_Var) => return self.met.extend(self.term(node)),
                Some(NodeTag::T_SubLink) => {
                    let link = &*node.cast::<pg_sys::SubLink>();
                    self.compared = self.query(link.subselect.cast(), Oid::INVALID);
                    return self.node(link.testexpr);
                }
                Some(NodeTag::T_OpExpr | NodeTag::T_DistinctExpr) => {
                    node.cast::<pg_sys::OpExpr>().as_ref().map(|it| (it.opno, it.args))
                }
                Some(NodeTag::T_ScalarArrayOpExpr) => {
                    node.cast::<pg_sys::ScalarArrayOpExpr>().as_ref().map(|it| (it.opno, it.args))
                }
                Some(_) => None,
            };
            if let Some((operator, sides)) = comparison
                && text::from_server(pg_sys::get_opname(operator)) == "="
            {
                let [left, right] = [1, 2].map(|side| self.term(nth::<Node>(sides, side)?));
                self.equate(left, right);
            }
            pg_sys::expression_tree_walker(node, Some(visit), (&raw mut *self).cast());
        }
    }
}

fn reachable(from: Term, links: &[&BTreeMap<Term, Vec<Term>>]) -> BTreeSet<Term> {
    let (mut all, mut open) = (BTreeSet::from([from]), vec![from]);
    while let Some(term) = open.pop() {
        open.extend(links.iter().filter_map(|links| links.get(&term)).flatten().filter(|&&other| all.insert(other)));
    }
    all
}

unsafe extern "C-unwind" fn visit(node: *mut Node, ties: *mut c_void) -> bool {
    // SAFETY: the context is the walk that was passed along, and this frame holds nothing.
    unsafe { boundary(|| (*ties.cast::<Ties>()).node(node)) };
    false
}
