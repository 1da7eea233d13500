//! The table `tagsim.former_names`: what a source and its columns were called before a rename.

use crate::pg::lock::Mode;
use crate::pg::{Cell, Class, OrRaise, Relation, Scratch, Table, Tuple, TupleId, catalog, transaction, types};
use crate::space::{Columns, Space, SpaceId, schema};

#[derive(Clone, PartialEq)]
pub struct Names {
    schema: String,
    relation: String,
    pub columns: Columns<String>,
}

impl Names {
    pub fn of_source(space: &Space) -> Option<Self> {
        let (source, columns) = space.source()?;
        Some(Self { schema: catalog::schema_name(source.schema()), relation: source.name(), columns })
    }

    /// The relation that has this name now.
    pub fn holder(&self) -> Option<Class> {
        catalog::find_relation(catalog::find_schema(&self.schema)?, &self.relation)
    }
}

pub struct FormerName {
    row: Option<TupleId>,
    pub space: SpaceId,
    pub names: Names,
    /// `None` once something else has taken the name, which is then kept until the space has followed it.
    pub renamed_at: Option<i64>,
    /// Why the space could not follow.
    pub failure: Option<String>,
}

/// `None` before ALTER EXTENSION UPDATE. For reading, also if it is empty, and instead of any wait.
fn open(mode: Mode) -> Option<Table> {
    let oid = catalog::find_relation(schema(), "former_names")?.oid();
    let relation = match mode {
        Mode::Read => Relation::glance(oid).filter(|table| !table.has_no_pages()),
        _ => Relation::try_open(oid, mode),
    };
    let columns = [&[types::TEXT; 7][..], &[types::TIMESTAMPTZ, types::TEXT]].concat();
    Some(Table::new(relation?, &columns, mode).or_raise())
}

impl FormerName {
    pub fn new(space: SpaceId, names: Names, renamed_at: Option<i64>) -> Self {
        Self { row: None, space, names, renamed_at, failure: None }
    }

    /// Those of all spaces, as last committed.
    pub fn all() -> Vec<Self> {
        let read = |row: Tuple| {
            let [space, schema, relation, item, tag, scope, user] =
                std::array::from_fn(|column| row.cell(column).string());
            Some(Self {
                row: Some(row.id()),
                space: SpaceId::parse(&space?)?,
                names: Names {
                    schema: schema?,
                    relation: relation?,
                    columns: Columns { item: item?, tag: tag?, scope, user },
                },
                renamed_at: row.cell(7).get(),
                failure: row.cell(8).string(),
            })
        };
        let mut names = Vec::new();
        if let Some(table) = open(Mode::Read) {
            transaction::with_latest_snapshot(|| table.scan(|row| names.extend(read(row))));
        }
        names
    }

    pub fn of(space: SpaceId) -> impl Iterator<Item = Self> {
        Self::all().into_iter().filter(move |name| name.space == space)
    }

    /// To change or delete a stored name, hold its space's lock. A new one needs none.
    pub fn store(&self) {
        let Names { schema, relation, columns: Columns { item, tag, scope, user } } = &self.names;
        let memory = Scratch::new();
        let names = [&self.space.to_string(), schema, relation, item, tag].map(|text| memory.text(text));
        let text = |text: &Option<String>| text.as_deref().map_or(Cell::NULL, |text| memory.text(text));
        let rest = [text(scope), text(user), self.renamed_at.map_or(Cell::NULL, Cell::timestamp), text(&self.failure)];
        if let Some(table) = open(Mode::Write) {
            table.put(self.row, &[&names[..], &rest].concat());
        }
    }

    pub fn delete(self) {
        if let Some((table, row)) = open(Mode::Write).zip(self.row) {
            table.delete(row);
        }
    }
}
