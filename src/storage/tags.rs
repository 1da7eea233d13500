//! The id, value and list of each tag in the vocabulary. The cosine table is a view on this.
//!
//! The shown part of a list is in typed arrays. Its spare entries are packed, by id.

use tagsim_core::{Entry, List, ListRules, TagId, pack};

use super::Scopes;
use crate::compute::{Compute, STEPS_IN_A_ROW};
use crate::pg::{Cell, Cursor, Key, OrRaise, Problem, Scratch, Table, Tuple, TupleId, Type, Value, types};
use crate::source::Dictionary;
use crate::space::column_type;

pub struct TagTable {
    table: Table,
    pub tag_type: Type,
}

pub struct StoredList {
    pub shown: Vec<(Value, f32)>,
    pub spare: List,
}

fn tag_id(row: &Tuple) -> TagId {
    let id = row.cell(0).get::<i32>().and_then(|id| id.try_into().ok());
    id.unwrap_or_else(|| Problem::damaged("a tag has no valid id").raise())
}

impl TagTable {
    pub fn open(scopes: &Scopes) -> Self {
        let relation = scopes.relation("tags");
        let tag_type = column_type(&relation, 1).or_raise();
        // Parsing a value of a type that the owner has put in its place could run the owner's code as the caller.
        let tags = column_type(&scopes.id.get("source"), 1).or_raise();
        if tag_type.oid != tags.element().unwrap_or(tags).oid {
            Problem::altered(&relation).raise();
        }
        let columns = [types::INTEGER, tag_type.oid, tag_type.array_oid(), types::REAL_ARRAY, types::BYTEA];
        Self { table: scopes.table(relation, &columns), tag_type }
    }

    pub(super) fn clear(&self, each: impl FnMut()) {
        self.table.clear(each);
    }

    fn value(&self, row: &Tuple) -> Option<Value> {
        self.tag_type.key(row.cell(1)).map(|key| self.tag_type.own(key))
    }

    fn scores_and_spare(row: &Tuple) -> (Vec<f32>, List) {
        let scores = row.cell(3).get::<Vec<Option<f32>>>().unwrap_or_default().into_iter().flatten().collect();
        (scores, row.cell(4).bytes().map(|bytes| pack::decode_list(bytes).or_raise()).unwrap_or_default())
    }

    /// Finds a tag by value, and reads its list.
    pub fn find_list(&self, value: &Value) -> Option<(TagId, StoredList)> {
        let list = |row: &Tuple| {
            let (scores, spare) = Self::scores_and_spare(row);
            let shown = self.tag_type.elements(row.cell(2)).map(|key| self.tag_type.own(key));
            StoredList { shown: shown.zip(scores).collect(), spare }
        };
        self.table
            .hashed_by(1)
            .find(self.tag_type.cell(value), |row| self.holds(&row, value).then(|| (tag_id(&row), list(&row))))
    }

    /// Looks ids up by value.
    pub fn ids(&self) -> impl FnMut(&Value) -> Option<TagId> {
        let mut cursor = self.table.hashed_by(1);
        move |value| cursor.find(self.tag_type.cell(value), |row| self.holds(&row, value).then(|| tag_id(&row)))
    }

    fn holds(&self, row: &Tuple, value: &Value) -> bool {
        self.tag_type.key(row.cell(1)).is_some_and(|key| self.tag_type.equal(value, key))
    }

    /// Looks values up by id.
    pub fn values(&self) -> impl FnMut(TagId) -> Value {
        let mut cursor = self.table.keyed_by(0);
        move |id| {
            let value = cursor.find(Cell::of(id as i32), |row| self.value(&row));
            value.unwrap_or_else(|| Problem::damaged(format!("tag {id} has no value")).raise())
        }
    }

    /// Visits the vocabulary's tags, in no order.
    pub fn scan(&self, compute: &Compute, mut visit: impl FnMut(TagId, Key)) {
        self.table.scan(|row| {
            compute.step(1);
            self.tag_type.key(row.cell(1)).into_iter().for_each(|key| visit(tag_id(&row), key));
        });
    }

    /// Visits each tag's whole list, by id.
    pub fn lists(&self, dictionary: &Dictionary, compute: &Compute, mut visit: impl FnMut(TagId, List)) {
        self.table.scan(|row| {
            compute.step(STEPS_IN_A_ROW);
            let (scores, spare) = Self::scores_and_spare(&row);
            let id =
                |key| dictionary.find(key).unwrap_or_else(|| Problem::damaged("a list holds an unknown tag").raise());
            let shown =
                self.tag_type.elements(row.cell(2)).zip(scores).map(|(key, score)| Entry { tag: id(key), score });
            visit(tag_id(&row), List { entries: shown.chain(spare.entries).collect(), bound: spare.bound });
        });
    }

    /// Raises an error unless each row has its id's value, and a score for each similar tag.
    pub fn check_rows(&self, dictionary: &Dictionary, compute: &Compute) {
        self.table.scan(|row| {
            compute.step(4);
            let id = tag_id(&row);
            if !dictionary.get(id).is_some_and(|value| self.holds(&row, value)) {
                Problem::damaged(format!("the row of tag {} has another value", dictionary.show(id))).raise();
            }
            let scores = row.cell(3).get::<Vec<Option<f32>>>().unwrap_or_default();
            let is_there = self.tag_type.places(row.cell(2)).map(|tag| tag.is_some());
            if scores.contains(&None) || !is_there.eq(scores.iter().map(|_| true)) {
                Problem::damaged(format!("the list of {} and its scores do not line up", dictionary.show(id))).raise();
            }
        });
    }

    pub fn writer<'a>(&'a self, dictionary: &'a Dictionary, rules: ListRules) -> TagWriter<'a> {
        TagWriter { table: &self.table, cursor: None, dictionary, rules, scratch: Scratch::new() }
    }
}

pub struct TagWriter<'a> {
    table: &'a Table,
    cursor: Option<Cursor<'a>>,
    dictionary: &'a Dictionary,
    rules: ListRules,
    scratch: Scratch,
}

impl TagWriter<'_> {
    fn row(&mut self, id: TagId) -> TupleId {
        let row =
            self.cursor.get_or_insert_with(|| self.table.keyed_by(0)).find(Cell::of(id as i32), |row| Some(row.id()));
        row.unwrap_or_else(|| Problem::damaged(format!("tag {id} has no row")).raise())
    }

    pub fn insert(&mut self, id: TagId, list: List) {
        self.put(None, id, list);
    }

    pub fn update(&mut self, id: TagId, list: List) {
        let row = self.row(id);
        self.put(Some(row), id, list);
    }

    pub fn delete(&mut self, id: TagId) {
        let row = self.row(id);
        self.table.delete(row);
    }

    fn put(&mut self, old: Option<TupleId>, id: TagId, List { mut entries, bound }: List) {
        let tag_type = self.dictionary.tag_type;
        let spare = List { entries: entries.split_off(self.rules.shown().min(entries.len())), bound };
        self.scratch.run(|memory| {
            let mut cells =
                [Cell::of(id as i32), tag_type.cell(self.dictionary.value(id)), Cell::NULL, Cell::NULL, Cell::NULL];
            if !entries.is_empty() {
                cells[2] = tag_type.array(memory, entries.iter().map(|entry| Some(self.dictionary.value(entry.tag))));
                cells[3] = memory.reals(entries.iter().map(|entry| entry.score));
                cells[4] = memory.bytes(&pack::encode_list(&spare));
            }
            self.table.put(old, &cells);
        });
    }
}
