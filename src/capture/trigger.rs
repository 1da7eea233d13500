//! The trigger on base tables. It appends the changed item's key to the queue, and does nothing else.
//!
//! It must never fail or hold up the write. If the space is gone, broken or a mirror, it does nothing.

use foldhash::HashMap;

use super::watch::Watch;
use crate::pg::lock::Mode;
use crate::pg::{
    Call, Cell, Class, Column, Event, Key, Oid, Relation, TriggerCall, Type, Value, backend_local, catalog,
    sql_functions, transaction,
};
use crate::source::KeyType;
use crate::space::{Maintenance, Space, SpaceId, restoring};
use crate::storage::{Queue, QueuedKey};

sql_functions!(capture);

/// What this backend has looked up, which it keeps until some relation's definition changes.
#[derive(Default)]
struct Known {
    generation: u64,
    /// By trigger.
    routes: HashMap<Oid, Option<Route>>,
    channels: Vec<Channel>,
}

/// One watch of one space. All partitions of a table share it.
struct Channel {
    id: SpaceId,
    number: usize,
    queue: Oid,
    key_type: KeyType,
    watch: Option<Watch>,
    wakes_worker: bool,
    /// The key last queued, and the command that queued it.
    last: Option<((u32, u32), Option<QueuedKey>)>,
}

/// What one trigger needs to know, in the numbering of its own table's columns.
struct Route {
    channel: usize,
    item: Option<(Column, Type)>,
    scope: Option<(Column, Type)>,
    user: Option<(Column, Type)>,
    /// The columns whose change matters. They are looked up at the first update.
    columns: Option<Vec<Column>>,
}

/// A `QueuedKey` that is still in the row.
#[derive(Clone, Copy)]
struct RowKey<'a> {
    item: Key<'a>,
    scope: Option<Key<'a>>,
    user: Option<Option<Key<'a>>>,
}

backend_local! {
    static KNOWN: Known = Known::default();
}

fn capture(call: &Call) -> Cell<'_> {
    let trigger = TriggerCall::new(call);
    let event = trigger.event();
    KNOWN.with(|known| {
        if known.generation != catalog::generation() {
            *known = Known { generation: catalog::generation(), ..Known::default() };
        }
        let route = known.routes.entry(trigger.id()).or_insert_with(|| Route::new(&trigger, &mut known.channels));
        if let Some(route) = route {
            route.fire(&trigger, event, &mut known.channels[route.channel]);
        }
    });
    Cell::NULL
}

impl Route {
    fn new(trigger: &TriggerCall, channels: &mut Vec<Channel>) -> Option<Self> {
        let (id, number) = trigger.arguments(|arguments| match arguments {
            [id, number] => SpaceId::parse(id).zip(number.parse().ok()),
            _ => None,
        });
        let known = channels.iter().position(|channel| (channel.id, channel.number) == (id, number));
        if known.is_none() {
            channels.push(Channel::new(id, number)?);
        }
        let place = known.unwrap_or(channels.len() - 1);
        let (channel, table) = (&channels[place], trigger.table());
        // A dump of one table can bring a trigger along that names some other table's space.
        if channel.watch.as_ref().is_some_and(|watch| !table.descends_from(watch.table)) {
            return None;
        }
        let find = |column: fn(&Watch) -> Option<i16>, queued: Option<Type>| {
            let column = channel.watch.as_ref().and_then(|watch| own_column(watch, column(watch)?, &table))?;
            Type::of(&column).shares_keys_with(&queued?).then(|| (column, Type::of(&column)))
        };
        let KeyType { scope, user, item, .. } = channel.key_type;
        let (item, scope, user) =
            (find(|it| it.item, Some(item)), find(|it| it.scope, scope), find(|it| it.user, user));
        Some(Self { channel: place, item, scope, user, columns: None })
    }

    /// `None` for a row that the source ignores.
    #[inline(always)]
    fn key<'a>(&self, cell: impl Fn(&Column) -> Cell<'a>, queued: &KeyType) -> Option<RowKey<'a>> {
        let read = |(column, of): &(Column, Type)| of.key(cell(column));
        let item = read(self.item.as_ref()?).filter(|&item| queued.item.holds(item))?;
        let scope = match &self.scope {
            Some(scope) => Some(read(scope)?),
            None => None,
        };
        Some(RowKey { item, scope, user: self.user.as_ref().map(read) })
    }

    #[inline]
    fn fire(&mut self, trigger: &TriggerCall, event: Event, channel: &mut Channel) {
        if event == Event::Update {
            let columns = self.columns.get_or_insert_with(|| channel.columns_that_matter(&trigger.table()));
            if !columns.iter().any(|column| trigger.changed(column)) {
                return;
            }
        }
        if self.item.is_none() || event == Event::Truncate {
            return channel.queue(None);
        }
        if let Some(key) = self.key(|column| trigger.row(column), &channel.key_type) {
            channel.queue(Some(key));
        }
        if event == Event::Update
            && let Some(key) = self.key(|column| trigger.new_row(column), &channel.key_type)
        {
            channel.queue(Some(key));
        }
    }
}

impl RowKey<'_> {
    #[inline(always)]
    fn is(&self, other: &QueuedKey, types: &KeyType) -> bool {
        let is_same = |of: Option<Type>, key: Option<Key>, value: Option<&Value>| {
            of.is_none_or(|of| value.map(|value| of.borrow(value)) == key)
        };
        types.item.borrow(&other.item) == self.item
            && is_same(types.scope, self.scope, other.scope.as_ref())
            && is_same(types.user, self.user.flatten(), other.user.as_ref().and_then(Option::as_ref))
    }

    fn own(&self, types: &KeyType) -> QueuedKey {
        let own = |of: Option<Type>, key: Option<Key>| of.zip(key).map(|(of, key)| of.own(key));
        let user = self.user.map(|user| own(types.user, user));
        QueuedKey { item: types.item.own(self.item), scope: own(types.scope, self.scope), user }
    }
}

/// A partition's columns may stand in another order than its parent's.
fn own_column(watch: &Watch, column: i16, table: &Class) -> Option<Column> {
    table.column(&Class::find(watch.table)?.column_name(column))
}

impl Channel {
    fn new(id: SpaceId, number: usize) -> Option<Self> {
        let queue = Relation::try_open(id.find("queue")?.oid(), Mode::Write).filter(|_| !id.is_mirror())?;
        Some(Self {
            id,
            number,
            queue: queue.oid(),
            key_type: KeyType::of(&queue).ok()?,
            watch: id.find(&format!("watch{number}")).and_then(|view| Watch::read(&view)),
            wakes_worker: Space::by_id(id).is_none_or(|space| space.options.maintenance == Maintenance::Worker),
            last: None,
        })
    }

    fn columns_that_matter(&self, table: &Class) -> Vec<Column> {
        let watch = self.watch.as_ref().filter(|watch| !watch.columns.contains(&0));
        let listed =
            |watch: &Watch| watch.columns.iter().chain(&watch.item).map(|&it| own_column(watch, it, table)).collect();
        watch.and_then(listed).unwrap_or_else(|| table.columns().collect())
    }

    /// Skips a key that this very command has just queued. A refresh in between would have started a new command.
    #[inline]
    fn queue(&mut self, key: Option<RowKey>) {
        let command = transaction::current_command();
        let last = self.last.as_ref().filter(|last| last.0 == command);
        let is_repeated = last.is_some_and(|(_, last)| match (last, &key) {
            (Some(last), Some(key)) => key.is(last, &self.key_type),
            (last, key) => last.is_none() && key.is_none(),
        });
        if is_repeated {
            return;
        }
        let relation = Relation::try_open(self.queue, Mode::Write);
        let Some(Ok(queue)) = relation.map(|relation| Queue::new(relation, self.key_type, Mode::Write)) else {
            return;
        };
        let key = key.map(|key| key.own(&self.key_type));
        queue.push(key.as_ref());
        // Read again, because the transaction may have got its id only now.
        self.last = Some((transaction::current_command(), key));
        if let Some(restorer) = restoring::restorer() {
            restoring::announce_write(self.id, restorer);
        }
        if self.wakes_worker {
            crate::wakeup::wake_at_commit();
        }
    }
}
