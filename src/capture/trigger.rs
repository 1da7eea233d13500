//! The trigger on base tables. It appends the changed item's key to the queue, and does nothing else.
//!
//! It must never fail or hold up the write. If the space is gone, broken or a mirror, it does nothing.

use std::cell::RefCell;

use super::watch::Watch;
use crate::pg::lock::Mode;
use crate::pg::{Call, Cell, Column, Event, Key, Oid, Relation, TriggerCall, Type, Value, sql_functions, transaction};
use crate::space::{Maintenance, Space, SpaceId, column_type};
use crate::storage::Queue;

sql_functions!(capture);

/// What one trigger needs to know, looked up once and kept until some relation's definition changes.
struct Route {
    trigger: Oid,
    queue: Oid,
    item_type: Type,
    /// The item column, in the numbering of this trigger's table.
    item: Option<(Column, Type)>,
    /// The columns whose change matters.
    columns: Vec<Column>,
    wakes_worker: bool,
    /// The key last queued, and the command that queued it.
    last: Option<((u32, u32), Option<Value>)>,
}

thread_local!(static ROUTES: RefCell<(u64, Vec<Route>)> = const { RefCell::new((0, Vec::new())) });

fn capture(call: &Call) -> Cell<'static> {
    let trigger = TriggerCall::new(call);
    let event = trigger.event();
    ROUTES.with_borrow_mut(|(generation, routes)| {
        if std::mem::replace(generation, Relation::generation()) != *generation {
            routes.clear();
        }
        // The most recent come first, as a statement mostly stays with one table.
        match routes.iter().rposition(|route| route.trigger == trigger.id()) {
            Some(index) => routes[index].fire(&trigger, event),
            None => {
                let Some(mut route) = Route::new(&trigger) else { return };
                route.fire(&trigger, event);
                routes.push(route);
            }
        }
    });
    Cell::NULL
}

impl Route {
    fn new(trigger: &TriggerCall) -> Option<Self> {
        let (id, number) = trigger.arguments(|arguments| match arguments {
            [id, number] => SpaceId::parse(id).zip(number.parse().ok()),
            _ => None,
        });
        let queue = Relation::try_open(id.find("queue"), Mode::Write).filter(|_| !id.is_mirror())?;
        let item_type = column_type(&queue, 0).ok()?;
        let table = Relation::open(trigger.table(), Mode::Read);
        let watch = Watch::read(id, number);

        // A partition's columns may stand in another order than its parent's.
        let own = |watch: &Watch, column| table.column(&Relation::column_name(watch.table, column));
        let item =
            watch.as_ref().and_then(|watch| own(watch, watch.item?)).map(|column| (column.clone(), Type::of(&column)));
        let columns = watch
            .as_ref()
            .filter(|watch| !watch.columns.contains(&0))
            .and_then(|watch| watch.columns.iter().chain(&watch.item).map(|&column| own(watch, column)).collect());
        // While the definition is being replaced, waking the worker in vain is better than waiting.
        let definition = Relation::glance_now(id.find("definition")).and_then(|view| Space::definition(&view));
        Some(Self {
            trigger: trigger.id(),
            queue: queue.oid(),
            item_type,
            item: item.filter(|(_, found)| found.shares_keys_with(&item_type)),
            columns: columns.unwrap_or_else(|| table.columns()),
            wakes_worker: definition.is_none_or(|(_, options, _)| options.maintenance == Maintenance::Worker),
            last: None,
        })
    }

    #[inline]
    fn fire(&mut self, trigger: &TriggerCall, event: Event) {
        if event == Event::Update && !self.columns.iter().any(|column| trigger.changed(column)) {
            return;
        }
        let Some((column, column_type)) = self.item.clone().filter(|_| event != Event::Truncate) else {
            return self.queue(None);
        };
        let new = (event == Event::Update).then(|| trigger.new_row(&column));
        for cell in std::iter::once(trigger.row(&column)).chain(new) {
            if let Some(key) = column_type.key(cell).filter(|&key| self.item_type.holds(key)) {
                self.queue(Some(key));
            }
        }
    }

    /// Skips a key that this very command has just queued. A refresh in between would have started a new command.
    #[inline]
    fn queue(&mut self, key: Option<Key>) {
        let command = transaction::current_command();
        let last = self.last.as_ref().filter(|last| last.0 == command);
        if last.is_some_and(|(_, last)| last.as_ref().map(|last| self.item_type.borrow(last)) == key) {
            return;
        }
        let relation = Relation::try_open(self.queue, Mode::Write);
        let Some(Ok(queue)) = relation.map(|relation| Queue::new(relation, self.item_type, Mode::Write)) else {
            return;
        };
        let key = key.map(|key| self.item_type.own(key));
        queue.push(key.as_ref());
        // Read again, because the transaction may have got its id only now.
        self.last = Some((transaction::current_command(), key));
        if self.wakes_worker {
            crate::worker::wake_at_commit();
        }
    }
}
