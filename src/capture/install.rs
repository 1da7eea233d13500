//! Puts watches and triggers in place, and takes them away.

use foldhash::HashSet;
use itertools::{Itertools, iproduct};

use super::inspection::{FaultyTrigger, TRIGGERS, trigger_name};
use super::{Inspection, Watch};
use crate::pg::lock::{self, Mode};
use crate::pg::text::quote_name;
use crate::pg::{Cell, Class, Oid, OrRaise, Relation, Scratch, Tuple, role, sql};
use crate::source::KeyType;
use crate::space::{Space, SpaceId, ddl};
use crate::storage::{access, refit};

/// A trigger's table and name.
type Trigger = (Oid, String);

impl Inspection {
    /// Makes capture what it should be, and returns whether a change of the source may have gone unnoticed.
    ///
    /// Where it changes something, it keeps that table's writers out until the transaction ends. So call it last.
    pub fn mend(&mut self, space: &Space) -> bool {
        let mut missed = self.install(space);
        *self = Self::new(space);
        // A partition may have been attached while we waited for the locks, which now keep further ones out.
        if !self.is_sound() {
            missed |= self.install(space);
            *self = Self::new(space);
        }
        missed
    }

    pub fn require_trackable(&self) {
        if let Some(refusal) = &self.refusal {
            refusal.clone().raise();
        }
    }

    fn install(&self, space: &Space) -> bool {
        self.require_trackable();
        let (id, strays) = (self.id, self.stray_triggers());
        let outdated = self.needed.iter().filter(|needed| !needed.is_stored).collect_vec();
        // A writer must finish under the old watch and queue, so its whole family is locked.
        let changed = self.needed.iter().filter(|needed| !needed.is_stored || self.queue_is_outdated);
        let changed = changed.flat_map(|needed| needed.family.iter().copied());
        let changed = changed.chain(self.faulty.iter().map(|faulty| faulty.table)).map(|table| (table, Mode::Triggers));
        let replaced = strays.iter().map(|stray| stray.0).chain(self.queue_is_outdated.then(|| id.get("queue").oid()));
        lock::politely(&changed.chain(replaced.map(|table| (table, Mode::Exclusive))).unique().collect_vec());

        let mut missed = !(strays.is_empty() && outdated.is_empty() && self.spare.is_empty()) || self.queue_is_outdated;
        drop_triggers(&strays);
        for number in self.spare.iter().copied().chain(outdated.iter().map(|needed| needed.number)) {
            Watch::remove(id, number);
        }
        outdated.iter().for_each(|needed| needed.watch.store(id, needed.number));
        if self.queue_is_outdated {
            ddl::run(&format!("DROP MATERIALIZED VIEW tagsim.{id}_definition"));
            refit::fit_queue(space, KeyType::of(&id.get("source")).or_raise());
            space.define();
        }
        if !outdated.is_empty() || self.queue_is_outdated {
            access::align(space);
        }
        for &FaultyTrigger { table, number, kind, exists } in &self.faulty {
            // A partition may have been dropped while we waited.
            let Some(table) = Relation::try_open(table, Mode::Triggers) else { continue };
            let (name, events, level) = (trigger_name(id, number, kind), TRIGGERS[kind].1, ["ROW", "STATEMENT"][kind]);
            missed |= exists || !table.has_no_pages();
            ddl::run(&format!(
                "CREATE OR REPLACE TRIGGER {name} AFTER {events} ON {} FOR EACH {level} EXECUTE FUNCTION tagsim.capture('{id}', '{number}')",
                table.quoted()
            ));
            // So that logical replication fires it too.
            table.enable_trigger_always(&name);
        }
        missed
    }

    /// The space's triggers on tables that it no longer reads, or under other names.
    fn stray_triggers(&self) -> Vec<Trigger> {
        let kept = self.needed.iter().flat_map(|needed| {
            let names = (0..TRIGGERS.len()).map(|kind| trigger_name(self.id, needed.number, kind));
            iproduct!(needed.members.iter().copied(), names)
        });
        let kept: HashSet<Trigger> = kept.collect();
        triggers_of(self.id).into_iter().filter(|trigger| !kept.contains(trigger)).collect()
    }
}

pub fn triggers_of(id: SpaceId) -> Vec<Trigger> {
    let read = |row: Tuple| Some((row.cell(0).get::<Oid>()?, row.cell(1).string()?));
    let query = include_str!("../../sql/queries/triggers.sql");
    let memory = Scratch::new();
    let parameters = [memory.text(&id.to_string()), Cell::of(super::trigger_function())];
    role::with_settings(&[], || sql::catalog(query, &parameters, read)).into_iter().flatten().collect()
}

/// Lock their tables first, with `lock::politely`.
pub fn drop_triggers(triggers: &[Trigger]) {
    for (table, name) in triggers {
        if let Some(table) = Class::find(*table) {
            ddl::run(&format!("DROP TRIGGER IF EXISTS {} ON {}", quote_name(name), table.quoted()));
        }
    }
}
