//! The one account of all that gives a source its meaning, apart from its tables' rows.
//!
//! It starts from the views and the columns that the source reads, and follows these links to their ends:
//!
//! - What PostgreSQL records: functions, operators, aggregates, types, collations, text search configurations, their
//!   extensions, and all that those use in turn.
//! - A composite type's attributes, and a type's casts.
//! - A function whose body is text has no records. Each word in it may name an object, in any schema that such a body
//!   or its settings mention. That finds too much, which at worst costs a needless rebuild.

use foldhash::HashSet;
use itertools::Itertools;
use pgrx::pg_sys::{self, Oid};

use super::Reads;
use crate::pg::{Object, catalog};

#[derive(Default)]
pub struct Ingredients {
    objects: HashSet<Object>,
    /// Those that a body finds by name, so that a rename can put another in their place.
    named: HashSet<Object>,
    words: HashSet<String>,
    /// The tables and views that functions read, although they claim to be immutable.
    pub(super) read_by_functions: Vec<Oid>,
    /// The tables that a body in text seems to read.
    pub(super) guessed_tables: Vec<Oid>,
}

impl Ingredients {
    /// All of them, for a source that reads this.
    pub fn of(reads: Reads) -> Self {
        let mut all = reads.ingredients;
        all.objects.extend(reads.views.into_iter().map(Object::relation));
        for (table, read) in reads.tables {
            let is_read = |column: i32| column > 0 && [0, column as i16].iter().any(|it| read.columns.contains(it));
            let steps = Object::relation(table.into()).dependencies().into_iter();
            all.add(steps.filter(|step| is_read(step.dependent_column)).map(|step| step.referenced).collect());
        }
        all
    }

    pub fn contains(&self, object: Object) -> bool {
        self.objects.contains(&object)
    }

    pub fn finds_by_name(&self, object: Object) -> bool {
        self.named.contains(&object)
    }

    /// Whether a body could have meant an object that had this schema and name.
    pub fn mentions(&self, names: &[String; 2]) -> bool {
        names.iter().all(|name| self.words.contains(name))
    }

    pub(super) fn add(&mut self, mut open: Vec<Object>) {
        loop {
            let known_words = self.words.len();
            while let Some(object) = open.pop() {
                if object.catalog != Object::SCHEMAS && self.objects.insert(object) {
                    open.extend(self.used_by(object));
                }
            }
            if self.words.len() == known_words {
                return;
            }
            open = self.look_up_words();
        }
    }

    fn used_by(&mut self, object: Object) -> Vec<Object> {
        let (relations, mut used): (Vec<_>, Vec<_>) = (object.dependencies().into_iter())
            .map(|step| step.referenced)
            .partition(|referenced| referenced.catalog == Object::RELATIONS);
        if object.catalog == Object::FUNCTIONS {
            // A function that takes a table's row depends on its columns without reading the table.
            let is_row = |table: Oid| used.iter().any(|used| used.attributes() == Some(table));
            self.read_by_functions.extend(relations.iter().map(|table| table.oid).filter(|&table| !is_row(table)));
        } else if object.catalog == Object::TYPES {
            used.extend(object.dependents().filter(|dependent| dependent.catalog == Object::CASTS));
            used.extend(object.attributes().map(Object::relation));
        }
        if let Some((body, settings)) = object.body_in_text() {
            self.guessed_tables.extend(tables_in_from_lists(&body, &settings));
            self.words.extend(possible_names(&body).chain(possible_names(&settings)));
        }
        used
    }

    fn look_up_words(&mut self) -> Vec<Object> {
        let mut schemas: Vec<Oid> = self.words.iter().filter_map(|word| catalog::find_schema(word)).collect();
        self.named.extend(schemas.iter().map(|&oid| Object { catalog: Object::SCHEMAS, oid }));
        schemas.push(pg_sys::PG_CATALOG_NAMESPACE.into());
        let mut found = self.words.iter().flat_map(|word| Object::named(&schemas, word)).collect_vec();
        // What PostgreSQL is built on cannot be replaced.
        found.retain(|object| object.oid.to_u32() >= pg_sys::FirstGenbkiObjectId);
        self.named.extend(&found);
        found
    }
}

fn identifiers(text: &str) -> impl Iterator<Item = &str> + Clone {
    text.split(|letter: char| letter.is_ascii() && !(letter.is_ascii_alphanumeric() || letter == '_'))
        .filter(|word| !word.is_empty())
}

/// It does not parse, so that any language will do, and so will SQL inside a string.
fn possible_names(text: &str) -> impl Iterator<Item = String> {
    let operators = text.split(|letter| !"+-*/<>=~!@#%^&|`?".contains(letter));
    let as_written = identifiers(text).chain(operators).chain(text.split('"'));
    let names = as_written.map(String::from).chain(identifiers(text).map(str::to_ascii_lowercase));
    names.filter(|name| (1..pg_sys::NAMEDATALEN as usize).contains(&name.len()))
}

/// The tables that follow FROM or JOIN, with their schema or on the function's own search path, and those with their
/// schema that follow a comma.
fn tables_in_from_lists(body: &str, settings: &str) -> Vec<Oid> {
    const COMMA: &str = "_comma_";
    let code = without_comments(body).replace(',', &format!(" {COMMA} "));
    let mut tables = Vec::new();
    for (before, first, second) in identifiers(&code).chain([""]).tuple_windows() {
        let starts_list = before.eq_ignore_ascii_case("from") || before.eq_ignore_ascii_case("join");
        if starts_list {
            tables.extend(identifiers(settings).filter_map(|schema| find_table(schema, first)));
        }
        if starts_list || before == COMMA {
            tables.extend(find_table(first, second));
        }
    }
    tables
}

fn without_comments(body: &str) -> String {
    let mut pieces = body.split("/*");
    let outside = pieces.next().into_iter().chain(pieces.map(|piece| piece.split_once("*/").map_or(piece, |it| it.1)));
    outside.flat_map(str::lines).map(|line| line.split_once("--").map_or(line, |it| it.0)).join(" ")
}

/// Either name may have been in quotes.
fn find_table(schema: &str, name: &str) -> Option<Oid> {
    let spellings = |word: &str| [word.to_ascii_lowercase(), word.to_owned()];
    let schema = spellings(schema).iter().find_map(|schema| catalog::find_schema(schema))?;
    let table = spellings(name).iter().find_map(|name| catalog::find_relation(schema, name))?;
    (b"rp".contains(&table.kind()) && !table.is_system()).then(|| table.oid())
}
