//! Works out what capture a space needs, and how far that is in place. It reads only the catalogs, and locks nothing.

use std::cell::LazyCell;
use std::collections::BTreeSet;

use itertools::Itertools;
use pgrx::pg_sys::{
    TRIGGER_TYPE_DELETE, TRIGGER_TYPE_INSERT, TRIGGER_TYPE_ROW, TRIGGER_TYPE_TRUNCATE, TRIGGER_TYPE_UPDATE,
};

use super::trackable::{refusals, untrackable};
use super::watch::{MOST_WATCHES, Watch};
use crate::pg::lineage::{self, Nulls, TableRead, Tie, Ties};
use crate::pg::{Class, Code, Oid, Problem, Relation, catalog, role};
use crate::shards::Shard;
use crate::source::KeyType;
use crate::space::{Space, SpaceId};

/// The two triggers of each watched table: the end of the name, the events, and the bits that those make.
pub const TRIGGERS: [(&str, &str, u32); 2] = [
    (
        "rows",
        "INSERT OR UPDATE OR DELETE",
        TRIGGER_TYPE_ROW | TRIGGER_TYPE_INSERT | TRIGGER_TYPE_UPDATE | TRIGGER_TYPE_DELETE,
    ),
    ("truncate", "TRUNCATE", TRIGGER_TYPE_TRUNCATE),
];

pub struct Needed {
    pub number: usize,
    pub watch: Watch,
    pub is_stored: bool,
    /// The table and its descendants.
    pub family: Vec<Oid>,
    /// Those that hold rows. Each gets triggers of its own, so that partitions and children are alike.
    pub members: Vec<Oid>,
}

pub struct FaultyTrigger {
    pub table: Oid,
    pub number: usize,
    pub kind: usize,
    /// It is there, but disabled or changed.
    pub exists: bool,
}

/// Where a source's writes are captured. It is decided here and nowhere else.
pub enum Origin {
    /// By our triggers, if the space is tracked.
    Local,
    /// By a feed for each of the source's foreign partitions.
    Shards(Vec<Shard>),
}

pub struct Inspection {
    pub(super) id: SpaceId,
    /// All tables and views behind the source.
    pub relations: Vec<Oid>,
    pub origin: Origin,
    pub(super) needed: Vec<Needed>,
    /// The numbers of stored watches that are not needed.
    pub(super) spare: Vec<usize>,
    pub(super) faulty: Vec<FaultyTrigger>,
    /// Its columns are not those of the source's keys.
    pub(super) queue_is_outdated: bool,
    /// The watches that our triggers on the base tables name. A migration tool may copy those of an earlier table.
    in_use: BTreeSet<usize>,
    /// Why the source cannot be tracked, for a space that should be.
    pub refusal: Option<Problem>,
    /// While `catalog::generation` gives this, nothing here has changed.
    pub generation: u64,
}

pub fn trigger_name(id: SpaceId, number: usize, kind: usize) -> String {
    format!("tagsim_{id}_{number}_{}", TRIGGERS[kind].0)
}

impl Inspection {
    pub fn new(space: &Space) -> Self {
        let (id, generation, view) = (space.id, catalog::generation(), space.id.get("source"));
        let (source, reads) = (view.oid(), lineage::reads(view.oid()));
        let key_types = KeyType::of(&view).ok().zip(id.find("queue").and_then(|queue| KeyType::of(&queue).ok()));
        let stored = Watch::all(id);
        let mut this = Self {
            id,
            relations: reads.views,
            origin: Origin::Local,
            needed: vec![],
            spare: vec![],
            faulty: vec![],
            queue_is_outdated: key_types.is_some_and(|(wanted, found)| !wanted.is_same(&found)),
            in_use: BTreeSet::new(),
            refusal: reads.changes_by_itself.filter(|_| space.is_tracked()).map(untrackable),
            generation,
        };

        let origins = [("item", Nulls::Ignored), ("scope", Nulls::Ignored), ("user_key", Nulls::Counted)]
            .map(|(name, nulls)| view.column(name).map_or(Vec::new(), |it| lineage::origins(source, it.number, nulls)));
        let (ties, refusal) = (LazyCell::new(|| Ties::of(source)), refusals());
        let mut free = (1..=MOST_WATCHES).filter(|number| stored.iter().all(|(used, _)| used != number));
        // By name, so that watches get the same numbers in every database.
        let tables = reads.tables.into_iter().filter_map(|(table, read)| Some((Class::find(table.into())?, read)));
        for (table, read) in tables.sorted_by_cached_key(|(table, _)| table.quoted()) {
            let family = if read.with_descendants { table.with_descendants() } else { vec![table] };
            this.relations.extend(family.iter().map(Class::oid));
            let is_untrackable = || {
                family.iter().any(|it| refusal(it).is_some()) || !role::has_privileges_of(space.owner, table.owner())
            };
            if !space.is_tracked() || (read.is_guess && is_untrackable()) {
                continue;
            }
            if is_sharded(space, &table, &family) {
                match Shard::all(space) {
                    Ok(shards) => this.origin = Origin::Shards(shards),
                    Err(problem) => this.refusal = Some(problem),
                }
            } else if let Some(problem) = family.iter().find_map(&refusal) {
                this.refusal = Some(problem);
            } else {
                let old = stored.iter().find(|(_, watch)| watch.table == table.oid());
                // The view may have been replaced since the promise was made.
                let declared = old.filter(|old| old.1.declared).and_then(|old| old.1.item);
                let declared = declared.filter(|&column| ties.tie(table.oid(), column) != Tie::ToOther);
                let watch = needed_watch(&table, read, &origins, declared);
                match old.map(|old| old.0).or_else(|| free.next()) {
                    Some(number) => this.need(number, old.map(|old| &old.1), watch, &family),
                    None => this.refusal = Some(untrackable(format!("more than {MOST_WATCHES} tables"))),
                }
            }
            this.check_owner(space, &table);
        }
        this.spare =
            stored.iter().map(|old| old.0).filter(|&number| this.needed.iter().all(|n| n.number != number)).collect();
        this
    }

    fn check_owner(&mut self, space: &Space, table: &Class) {
        if !role::has_privileges_of(space.owner, table.owner()) {
            let message = format!("must be owner of table {}", table.quoted());
            let hint = "Tracking puts triggers on it. Let its owner own the space, or use maintenance => 'none'.";
            self.refusal.get_or_insert(Problem::new(Code::ERRCODE_INSUFFICIENT_PRIVILEGE, message).hint(hint));
        }
    }

    /// Notes a watch, and what is wrong with the triggers that it needs.
    fn need(&mut self, number: usize, stored: Option<&Watch>, watch: Watch, family: &[Class]) {
        let (function, arguments) = (super::trigger_function(), [self.id.to_string(), number.to_string()]);
        let names = [0, 1].map(|kind| trigger_name(self.id, number, kind));
        let members = family.iter().filter(|member| member.kind() == b'r');
        for member in members.clone() {
            let triggers = member.triggers(function);
            let ours = triggers.iter().filter(|trigger| trigger.arguments.first() == arguments.first());
            self.in_use.extend(ours.filter_map(|trigger| trigger.arguments.get(1)?.parse::<usize>().ok()));
            for (kind, (_, _, events)) in TRIGGERS.iter().enumerate() {
                let found = triggers.iter().find(|trigger| trigger.name == names[kind]);
                if !found.is_some_and(|it| it.unconditional && it.events == *events && it.arguments == arguments) {
                    self.faulty.push(FaultyTrigger { table: member.oid(), number, kind, exists: found.is_some() });
                }
            }
        }
        let (family, members) = (family.iter().map(Class::oid).collect(), members.map(Class::oid).collect());
        self.needed.push(Needed { number, is_stored: stored == Some(&watch), watch, family, members });
    }

    /// Whether every write to the source is noticed, and for what it is.
    pub fn is_sound(&self) -> bool {
        self.refusal.is_none()
            && !self.queue_is_outdated
            && self.faulty.is_empty()
            && self.needed.iter().all(|needed| needed.is_stored)
            && self.in_use.iter().all(|&number| self.needed.iter().any(|needed| needed.number == number))
    }

    pub fn has_spare_watch(&self) -> bool {
        !self.spare.is_empty()
    }

    pub fn has_half_detached_partition(&self) -> bool {
        self.relations.iter().filter_map(|&oid| Class::find(oid)).any(|table| table.has_half_detached_partition())
    }

    /// Whether a watch is gone, and no other stands in its place.
    pub fn has_lost_watch(&self) -> bool {
        let is_gone = |needed: &Needed| self.id.find(&format!("watch{}", needed.number)).is_none();
        self.spare.is_empty() && self.needed.iter().any(is_gone)
    }

    pub fn has_missing_trigger(&self) -> bool {
        self.faulty.iter().any(|faulty| !faulty.exists)
    }

    pub fn has_disabled_trigger(&self) -> bool {
        self.faulty.iter().any(|faulty| faulty.exists)
    }

    /// Whether any ALTER TABLE on this table can change the source's rows. It reads the whole row, or a virtual column.
    pub fn reads_all_of(&self, table: Oid) -> bool {
        self.needed.iter().any(|needed| needed.watch.table == table && needed.watch.columns.contains(&0))
    }

    pub fn faults(&self) -> impl Iterator<Item = String> {
        let name = |table| Class::get(table).quoted();
        let triggers = self.faulty.iter().map(move |faulty| {
            let state = if faulty.exists { "disabled or altered" } else { "missing" };
            format!(
                "trigger {} on {} is {state}",
                trigger_name(self.id, faulty.number, faulty.kind),
                name(faulty.table)
            )
        });
        let watches = self.needed.iter().filter(|needed| !needed.is_stored);
        let watches = watches.map(move |needed| format!("the watch on {} is out of date", name(needed.watch.table)));
        let queue = self.queue_is_outdated.then(|| "the queue is for other keys than the source has".into());
        self.refusal.iter().map(|refusal| refusal.message.clone()).chain(triggers).chain(watches).chain(queue)
    }

    /// The base tables on which any write schedules a rebuild.
    pub fn unwatched(&self) -> Vec<Oid> {
        self.needed.iter().filter(|needed| needed.watch.item.is_none()).map(|needed| needed.watch.table).collect()
    }

    /// A guess at the source's rows, for showing progress.
    pub fn estimated_rows(&self) -> u64 {
        let tables = self.relations.iter().filter_map(|&table| Relation::glance(table));
        tables.filter(|table| b"rm".contains(&table.kind())).map(|table| table.estimated_rows() as u64).sum()
    }
}

fn is_sharded(space: &Space, table: &Class, family: &[Class]) -> bool {
    table.kind() == b'p'
        && family.iter().any(|member| member.kind() == b'f')
        && space.source().is_some_and(|(source, _)| source.oid() == table.oid())
        // A feed logs only what it counts itself.
        && !space.is_feed
}

/// `origins` are those of the item, the scope and the user.
fn needed_watch(table: &Class, read: TableRead, origins: &[Vec<(Oid, i16)>; 3], declared: Option<i16>) -> Watch {
    let is_virtual = |&column: &i16| table.column_at(column).is_some_and(|column| column.is_virtual);
    // Each use of the table must be one that the source's column comes straight from.
    let [item, scope, user] = origins.each_ref().map(|origins| {
        let traced = origins.iter().filter(|origin| origin.0 == table.oid()).map(|origin| origin.1);
        traced.clone().all_equal_value().ok().filter(|column| traced.count() == read.uses && !is_virtual(column))
    });
    Watch {
        table: table.oid(),
        with_descendants: read.with_descendants,
        item: declared.or(item).filter(|item| !is_virtual(item)),
        scope,
        user,
        declared: declared.is_some(),
        columns: if read.columns.iter().any(is_virtual) { [0].into() } else { read.columns },
    }
}
