//! The table `tagsim.former_names`: what sources were called before a rename, for as long as a copy may take the name.

use crate::pg::lock::Mode;
use crate::pg::{Cell, Class, OrRaise, Relation, Row, RowId, Table, catalog, transaction, types};
use crate::space::{SpaceId, schema};

pub struct FormerName {
    row: Option<RowId>,
    pub space: SpaceId,
    schema: String,
    name: String,
    pub renamed_at: i64,
    /// Why the space could not follow the relation that has taken the name.
    pub failure: Option<String>,
}

/// `None` before ALTER EXTENSION UPDATE. For reading, also instead of any wait.
fn open(mode: Mode) -> Option<Table> {
    let oid = catalog::find_relation(schema(), "former_names")?.oid();
    let relation = if mode == Mode::Read { Relation::glance(oid) } else { Relation::try_open(oid, mode) };
    let columns = [types::TEXT, types::TEXT, types::TEXT, types::TIMESTAMPTZ, types::TEXT];
    relation
        .filter(|table| mode != Mode::Read || !table.has_no_pages())
        .map(|it| Table::new(it, &columns, mode).or_raise())
}

impl FormerName {
    /// The present name of a space's source.
    pub fn new(space: SpaceId, source: &Class) -> Self {
        let (schema, name) = (catalog::schema_name(source.schema()), source.name());
        Self { row: None, space, schema, name, renamed_at: 0, failure: None }
    }

    /// Those of all spaces, as last committed.
    pub fn all() -> Vec<Self> {
        let read = |row: Row| {
            Some(Self {
                row: Some(row.id()),
                space: SpaceId::parse(&row.cell(0).string()?)?,
                schema: row.cell(1).string()?,
                name: row.cell(2).string()?,
                renamed_at: row.cell(3).get()?,
                failure: row.cell(4).string(),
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

    /// The relation that has this name now.
    pub fn holder(&self) -> Option<Class> {
        catalog::find_relation(catalog::find_schema(&self.schema)?, &self.name)
    }

    /// To change or delete a stored name, hold its space's lock.
    pub fn store(&self) {
        let [space, schema, name] = [&self.space.to_string(), &self.schema, &self.name].map(|text| Cell::text(text));
        let failure = self.failure.as_deref().map_or(Cell::NULL, Cell::text);
        if let Some(table) = open(Mode::Write) {
            table.put(self.row, &[space, schema, name, Cell::timestamp(self.renamed_at), failure]);
        }
    }

    pub fn delete(self) {
        if let Some((table, row)) = open(Mode::Write).zip(self.row) {
            table.delete(row);
        }
    }
}
