//! Finds a source's shards in the catalogs, and checks that their counts can be added.

use itertools::Itertools;

use crate::pg::text::quote_literal;
use crate::pg::{Cell, Class, Code, Oid, OrRaise, Problem, Scratch, Tuple, Type, role, sql};
use crate::space::{Columns, Space, column_type};
use crate::storage::{Address, Standing};

pub struct Shard {
    pub partition: Oid,
    pub address: Address,
    /// Changes with the server's options and the owner's mapping, after which a connection must not be used on.
    pub(super) route: String,
    /// For `open_feed`, all but the last.
    arguments: String,
}

/// Two servers tell items and tags apart in the same way if this is the same on both.
pub fn comparable_types(item: Type, tags: Type) -> String {
    let tags = tags.element().map_or_else(|| tags.family(), |tag| format!("{}[]", tag.family()));
    format!("{} and {tags}", item.family())
}

impl Shard {
    /// The foreign partitions of a space's source, which must be a partitioned table.
    pub fn all(space: &Space) -> Result<Vec<Self>, Problem> {
        let Some((source, Columns { item, tag, scope, user })) = space.source() else { return Ok(Vec::new()) };
        if let Some(option) = scope.map(|_| "scope_column").or(user.map(|_| "user_column")) {
            return Err(Problem::unsupported(format!("a tracked space over shards cannot have a {option}"))
                .detail("The shards count their items without regard to scopes and users.")
                .hint("Use maintenance => 'none', which reads all rows, or make a space on each shard."));
        }
        let (source, view) = (source.oid(), space.id.get("source"));
        let [items, tags] = [0, 1].map(|column| column_type(&view, column).or_raise());
        // Parsing such a value can run the checks of domains inside it, while other owners' links are open.
        if let Some(tag) = Some(tags.element().unwrap_or(tags)).filter(|tag| !tag.is_scalar()) {
            return Err(Problem::unsupported(format!("the tags of a sharded table cannot have type {}", tag.name()))
                .hint("Use a type that is not made of others, such as text, or maintenance => 'none'."));
        }
        let types = comparable_types(items, tags);
        let max_tags = space.options.max_tags_per_item;

        let read = |row: Tuple| {
            let (partition, text) =
                (row.cell(0).get().unwrap_or(source), |at| row.cell(at).string().unwrap_or_default());
            match text(1).as_str() {
                "p" if row.cell(2).get() == Some(true) => return Ok(None),
                "p" => return Err(not_by_item(partition, &item)),
                "f" if row.cell(3).get() == Some(true) => {}
                _ => return Err(not_a_shard(partition)),
            }
            let arguments = [text(8), text(5), text(6), text(7), types.clone()].map(|text| quote_literal(&text));
            Ok(Some(Self {
                partition,
                address: Address { partition: Class::get(partition).quoted(), server: text(4), feed: text(8) },
                route: text(9),
                arguments: format!("{}, {max_tags}", arguments.join(", ")),
            }))
        };
        let memory = Scratch::new();
        let [item, tag, salt] = [&item, &tag, &format!("{} {max_tags}", space.id)].map(|text| memory.text(text));
        let parameters = [Cell::of(source), item, tag, Cell::of(space.owner), salt];
        let query = include_str!("../../sql/queries/shards.sql");
        let shards = role::run_as(role::SUPERUSER, || sql::catalog(query, &parameters, read));
        let shards: Vec<Self> = shards.into_iter().flatten_ok().try_collect()?;
        match shards.iter().duplicates_by(|shard| (&shard.address.server, &shard.address.feed)).next() {
            Some(twin) => Err(twin.twin_problem()),
            None => Ok(shards),
        }
    }

    pub(super) fn twin_problem(&self) -> Problem {
        Problem::unsupported(format!("{} reads the same table as another", self.address))
            .hint("Give each partition a table of its own.")
    }

    pub fn standing<'a>(&self, standings: &'a [Standing]) -> Option<&'a Standing> {
        standings.iter().find(|standing| standing.address == self.address)
    }

    /// SQL for the feed, which fails unless it is there and on the right table.
    pub(super) fn existing_feed(&self) -> String {
        format!("tagsim.open_feed({}, may_create => false)", self.arguments)
    }

    /// The same, but it makes the feed if need be.
    pub(super) fn feed_or_new(&self) -> String {
        format!("tagsim.open_feed({}, may_create => true)", self.arguments)
    }
}

fn not_by_item(table: Oid, item: &str) -> Problem {
    let message = format!("{} is not partitioned by its item column \"{item}\" alone", Class::get(table).quoted());
    Problem::new(Code::ERRCODE_INVALID_OBJECT_DEFINITION, message)
        .detail("The shards' counts add up only if all tags of an item are on one shard.")
        .hint("Partition it by the item, or use maintenance => 'none', which reads all rows.")
}

fn not_a_shard(table: Oid) -> Problem {
    Problem::unsupported(format!("partition {} is not a postgres_fdw foreign table", Class::get(table).quoted()))
        .detail("If a tracked source has foreign partitions, it can have no others.")
        .hint("Reach this partition through postgres_fdw too, or use maintenance => 'none'.")
}
