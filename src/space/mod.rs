//! A space's identity, options and owner.
//!
//! All its parts but the cosine table are in schema tagsim, named after the space's id. Nothing stores an object id or
//! a column number: views and `regclass` constants bind the parts, so they follow renames and survive a restore.

mod binding;
pub mod ddl;
mod hash_options;
mod id;
mod naming;
mod options;
mod recent;
pub mod restoring;

use std::rc::Rc;

use tagsim_core::Settings;

pub use binding::{Binding, Columns, column};
pub use hash_options::HashOptions;
pub use id::{SpaceId, schema};
pub use naming::Naming;
pub use options::{Maintenance, Options, choice};

use crate::pg::lineage::{self, Output};
use crate::pg::lock::Mode;
use crate::pg::text::quote_literal;
use crate::pg::{Class, Code, Oid, OrRaise, Problem, Relation, Type, catalog, role};

#[derive(Clone)]
pub struct Space {
    pub id: SpaceId,
    /// The cosine table.
    pub table: Oid,
    pub owner: Oid,
    pub options: Options,
    /// Why some stored options could not be read. Their defaults stand in `options`.
    pub unreadable: Option<Problem>,
    /// False while a restore is still loading data, and after one that brought none.
    pub ready: bool,
    /// It counts a shard's items for a coordinator, and has a log of changes in place of a vocabulary.
    pub is_feed: bool,
    pub is_scoped: bool,
}

impl Space {
    /// It takes no lock, so it never waits.
    pub fn by_id(id: SpaceId) -> Option<Self> {
        // A change of options replaces the definition, perhaps between our two looks at it.
        Self::from_definition(id).or_else(|| {
            catalog::catch_up();
            Self::from_definition(id)
        })
    }

    /// The cosine table and the options are constants in the definition's query.
    fn from_definition(id: SpaceId) -> Option<Self> {
        let definition = id.find("definition")?;
        let outputs = lineage::outline(definition.oid())?.outputs;
        let [(_, Output::Relation(table)), (_, Output::Text(options)), ..] = &outputs[..] else { return None };
        let (table, (options, unreadable)) = (Class::find(*table)?, Options::read(options));
        Some(Self {
            id,
            table: table.oid(),
            owner: table.owner(),
            options,
            unreadable,
            ready: definition.is_populated(),
            is_feed: table.schema() == definition.schema() && table.name() == format!("{id}_feed"),
            is_scoped: id.find("scopes").is_some(),
        })
    }

    /// Stores the options anew, and marks the space as ready.
    pub fn define(&self) {
        define(self.id, &Class::get(self.table), &self.options);
    }

    pub fn mark_ready(&mut self) {
        ddl::run(&format!("REFRESH MATERIALIZED VIEW tagsim.{}_definition", self.id));
        self.ready = true;
    }

    pub fn mark_unready(&self) {
        ddl::run(&format!("REFRESH MATERIALIZED VIEW tagsim.{}_definition WITH NO DATA", self.id));
    }

    pub fn try_by_table(table: Oid) -> Option<Self> {
        let sources = lineage::outline(table)?.sources;
        let id = sources.into_iter().find_map(|(source, _)| SpaceId::of_part(&Class::find(source)?))?;
        // Anyone can make a view that names our tables, so the definition has the last word.
        Self::by_id(id).filter(|space| space.table == table)
    }

    fn by_table(table: Oid) -> Self {
        let table = Relation::open(table, Mode::Read);
        Self::try_by_table(table.oid()).unwrap_or_else(|| {
            Problem::new(Code::ERRCODE_WRONG_OBJECT_TYPE, format!("\"{}\" is not a tagsim space", table.name()))
                .hint("Name the cosine table that tagsim.create_space() made. The view tagsim.spaces lists them.")
                .raise()
        })
    }

    /// The space, if the current user may read its cosine table.
    pub fn for_reading(table: Oid) -> Rc<Self> {
        let (space, table) = (recent::by_table(table), Class::get(table));
        if !role::may_select(&table) {
            role::require_schema_of(&table);
            Problem::new(Code::ERRCODE_INSUFFICIENT_PRIVILEGE, format!("permission denied for space {}", space.name()))
                .hint(format!("Its owner can GRANT SELECT ON {}.", space.name()))
                .raise();
        }
        space.require_readable();
        space
    }

    /// The space, if the current user owns it. Its options may be unreadable.
    pub fn owned(table: Oid) -> Self {
        let space = Self::by_table(table);
        role::require_schema_of(&Class::get(table));
        if !role::has_privileges_of(role::current(), space.owner) {
            Problem::new(Code::ERRCODE_INSUFFICIENT_PRIVILEGE, format!("must be owner of space {}", space.name()))
                .hint(format!("Run this as role {}.", role::name(space.owner)))
                .raise();
        }
        space
    }

    pub fn for_managing(table: Oid) -> Self {
        let space = Self::owned(table);
        space.require_readable();
        space
    }

    pub fn require_readable(&self) {
        if let Some(problem) = &self.unreadable {
            problem.clone().raise();
        }
    }

    /// Whatever touches a space's source, its storage or its shards' answers may run its owner's code, so it runs in here.
    pub fn as_owner<T>(&self, work: impl FnOnce() -> T) -> T {
        role::run_as(self.owner, work)
    }

    /// The cosine table's name for SQL.
    pub fn name(&self) -> String {
        Class::get(self.table).quoted()
    }

    /// The source, and the names of the columns that the space reads.
    pub fn source(&self) -> Option<(Class, Columns<String>)> {
        let view = lineage::outline(self.id.find("source")?.oid())?;
        let source = Class::find(view.sources.first()?.0)?;
        let columns = Columns::by_role(|role| match view.outputs.iter().find(|(name, _)| name == role)? {
            (_, Output::Column(column)) => Some(source.column_name(*column)),
            _ => None,
        });
        Some((source, columns?))
    }

    /// The type of one tag, as the source has it.
    pub fn tag_type(&self) -> Type {
        let tags = column_type(&self.id.get("source"), 1).or_raise();
        tags.element().unwrap_or(tags)
    }

    /// The core's settings for this space under these options, which may be older than its own.
    pub fn settings(&self, options: &Options) -> Settings {
        let settings = if self.is_feed {
            Settings::counting_only(options.lists())
        } else {
            Settings { weighting: options.weighting, ..Settings::new(options.lists(), options.min_count.max(1) as u32) }
        };
        if crate::settings::avx512() { settings } else { settings.without_avx512() }
    }

    pub fn is_tracked(&self) -> bool {
        self.options.maintenance != Maintenance::None
    }
}

/// Makes or replaces a space's definition, which then still has to be given to its owner.
pub fn define(id: SpaceId, table: &Class, options: &Options) {
    let options = serde_json::to_string(options).expect("options are plain data");
    let (table, options) = (quote_literal(&table.quoted()), quote_literal(&options));
    ddl::run(&format!(include_str!("../../sql/space/definition.sql"), id = id, table = table, options = options));
}

/// The type of a column of one of our relations.
pub fn column_type(relation: &Class, index: usize) -> Result<Type, Problem> {
    let column = relation.columns().nth(index);
    column.map(|column| Type::of(&column)).ok_or_else(|| Problem::altered(relation))
}
