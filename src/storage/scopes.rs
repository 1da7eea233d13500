//! A space's scopes, and the choice of the one that its other tables show.
//!
//! Each scope has its own tag ids, counts, lists and items, as a space of its own would. So no work on one scope looks at
//! another. A space without scopes counts as a single one, whose contents are in its state.

use super::{Contents, State};
use crate::pg::lock::Mode;
use crate::pg::{
    Cell, Oid, OrRaise, Part, Problem, Relation, Scratch, Table, Tuple, TupleId, Type, Value, text, types,
};
use crate::source::KeyType;
use crate::space::{Space, SpaceId, column_type};

#[derive(Clone)]
pub struct Scope {
    /// `None` in a space without scopes.
    pub value: Option<Value>,
    pub number: i32,
    pub contents: Contents,
}

impl Scope {
    /// One that is not stored. It has no rows in any table.
    pub fn empty(value: Option<Value>) -> Self {
        Self { value, number: -1, contents: Contents::default() }
    }

    pub fn is_stored(&self) -> bool {
        self.number >= 0
    }
}

struct ScopeTable {
    table: Table,
    stored_type: Type,
    entered: Part,
}

pub struct Scopes {
    pub(super) id: SpaceId,
    pub(super) mode: Mode,
    stored: Option<ScopeTable>,
}

impl Scopes {
    pub fn open(space: &Space, mode: Mode) -> Self {
        let open = || {
            let relation = space.id.open("scopes", mode);
            let stored_type = column_type(&relation, 1).or_raise();
            // Scopes pass between this table, the queue and the source as bare values.
            let wanted = KeyType::of(&space.id.get("source")).or_raise().scope;
            if !wanted.is_some_and(|wanted| wanted.is_same(&stored_type.for_keys())) {
                Problem::altered(&relation).raise();
            }
            let table = Table::new(relation, &[types::INTEGER, stored_type.oid, types::TEXT], mode).or_raise();
            ScopeTable { table, stored_type, entered: Part::new(Scope::empty(None).number.into()) }
        };
        Self { id: space.id, mode, stored: space.is_scoped.then(open) }
    }

    pub fn scope_type(&self) -> Option<Type> {
        self.stored.as_ref().map(|stored| stored.stored_type.for_keys())
    }

    pub(super) fn relation(&self, part: &str) -> Relation {
        self.id.open(part, self.mode)
    }

    /// One of the tables that keep to the scope that was last entered.
    pub(super) fn table(&self, relation: Relation, types: &[Oid]) -> Table {
        Table::with_parts(relation, types, self.stored.as_ref().map(|it| it.entered.clone()), self.mode).or_raise()
    }

    pub fn enter(&self, scope: &Scope) {
        self.stored.iter().for_each(|stored| stored.entered.set(scope.number));
    }

    pub fn all(&self, state: &State) -> Vec<Scope> {
        let Some(stored) = &self.stored else { return vec![self.find(None, state)] };
        let mut all = Vec::new();
        stored.table.scan(|row| all.push(stored.read(&row)));
        all
    }

    pub fn find(&self, value: Option<&Value>, state: &State) -> Scope {
        value.map_or(Scope { value: None, number: 0, contents: state.contents }, |value| self.by_value(value))
    }

    pub fn by_value(&self, value: &Value) -> Scope {
        let find = |stored: &ScopeTable| {
            let is_it =
                |row: &Tuple| stored.stored_type.key(row.cell(1)).is_some_and(|it| stored.stored_type.equal(value, it));
            stored.table.hashed_by(1).find(stored.stored_type.cell(value), |row| is_it(&row).then(|| stored.read(&row)))
        };
        self.stored.as_ref().and_then(find).unwrap_or_else(|| Scope::empty(Some(value.clone())))
    }

    pub fn insert(&self, scope: &Scope) {
        self.stored.iter().for_each(|stored| stored.put(None, scope));
    }

    pub fn update(&self, scope: &Scope) {
        self.stored.iter().for_each(|stored| stored.put(Some(stored.row(scope)), scope));
    }

    pub fn delete(&self, scope: &Scope) {
        self.stored.iter().for_each(|stored| stored.table.delete(stored.row(scope)));
    }

    pub fn clear(&self) {
        self.stored.iter().for_each(|stored| stored.table.clear(|| ()));
    }
}

impl ScopeTable {
    fn read(&self, row: &Tuple) -> Scope {
        let contents = serde_json::from_str::<Contents>(&text::decode(row.cell(2).bytes().unwrap_or_default())).ok();
        let number = row.cell(0).get::<i32>().filter(|&number| number >= 0);
        let value = self.stored_type.key(row.cell(1)).map(|key| self.stored_type.own(key));
        match (number, value, contents.filter(Contents::is_in_range)) {
            (Some(number), value @ Some(_), Some(contents)) => Scope { value, number, contents },
            _ => Problem::damaged("the row of a scope cannot be read").raise(),
        }
    }

    fn row(&self, scope: &Scope) -> TupleId {
        let row = self.table.keyed_by(0).find(Cell::of(scope.number), |row| Some(row.id()));
        row.unwrap_or_else(|| Problem::damaged("a scope has no row").raise())
    }

    fn put(&self, old: Option<TupleId>, scope: &Scope) {
        let contents = serde_json::to_string(&scope.contents).expect("contents are plain data");
        let value = scope.value.as_ref().map_or(Cell::NULL, |value| self.stored_type.cell(value));
        Scratch::new().run(|memory| self.table.put(old, &[Cell::of(scope.number), value, memory.text(&contents)]));
    }
}
