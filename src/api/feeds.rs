//! A shard's side of a sharded space: the functions that its coordinator calls.

use serde::Serialize;

use crate::compute::Compute;
use crate::lifecycle::{self, Build};
use crate::maintain::Applier;
use crate::pg::lock::{self, Mode};
use crate::pg::{Call, Cell, Code, Oid, OrRaise, Problem, Scratch, role, sql_functions, transaction};
use crate::shards::comparable_types;
use crate::shards::message::{self, Changes, CountPage, Tags};
use crate::space::{Binding, Columns, Options, Space, SpaceId};
use crate::storage::{
    ChangeTable, CountTable, Mark, NameTable, Queue, Scopes, State, StateTable, StatsTable, TagTable,
};
use crate::wakeup::{self, Work};

sql_functions!(open_feed, feed_changes, feed_tags, feed_counts, ensure_worker);

fn open_feed(call: &Call) -> Cell<'_> {
    let given = call.required_string("id");
    let id = SpaceId::parse(&given).unwrap_or_else(|| Problem::out_of_range("id", given, "to a space's id").raise());
    let source: Oid = call.required("source");
    let [item, tag] = ["item_column", "tag_column"].map(|name| call.required_string(name));
    let options = Options::of_feed(call.required("max_tags_per_item")).checked();
    let binding = Binding::new(source, Columns { item, tag, scope: None, user: None });
    let (found, wanted) =
        (comparable_types(binding.types.item.for_keys(), binding.types.tag), call.required_string("types"));
    if found != wanted {
        Problem::new(Code::ERRCODE_DATATYPE_MISMATCH, format!("its items and tags are {found}, but {wanted} here"))
            .hint("Give the columns the same types on the coordinator and the shards.")
            .raise();
    }

    // Another table may have taken the name since the feed was made.
    let old = id.find("feed").map(|feed| Space::for_managing(feed.oid()));
    let serves = |feed: &&Space| {
        let is_whole = feed.is_tracked() && feed.is_feed;
        is_whole
            && feed.options.max_tags_per_item == options.max_tags_per_item
            && feed.source().is_some_and(|(bound, columns)| bound.oid() == source && columns == binding.columns)
    };
    if let Some(feed) = old.as_ref().filter(serves) {
        return Cell::of(feed.table);
    }
    if !call.required::<bool>("may_create") {
        Problem::new(Code::ERRCODE_UNDEFINED_OBJECT, format!("feed tagsim.{id}_feed is missing or on another table"))
            .hint("The worker makes it again, and so does tagsim.refresh() on the coordinator.")
            .raise();
    }
    transaction::require_writable(c"tagsim.open_feed()");
    lock::briefly(|| {
        old.iter().for_each(lifecycle::drop_space);
        let feed = lifecycle::create_feed(id, &binding, &options);
        Applier::with(&feed, |applier| lifecycle::build_or_schedule(applier, Build::Later));
        Cell::of(feed.table)
    })
}

/// The feed that the argument `feed` names, and its state under the caller's snapshot.
fn feed(call: &Call) -> (Space, State) {
    let feed = Space::for_managing(call.required("feed"));
    if !feed.is_feed || !feed.ready {
        let message = format!("{} is not a feed, or is still being restored", feed.name());
        Problem::new(Code::ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, message)
            .hint("If a restore has brought no data, run tagsim.rebuild() on the coordinator.")
            .raise();
    }
    let state = StateTable::open(feed.id, Mode::Read).read().or_raise();
    (feed, state)
}

/// Tags are printed under the pinned settings.
fn answer<T: Serialize>(call: &Call, message: impl FnOnce() -> T) -> Cell<'_> {
    call.memory().text(&message::encode(&role::with_settings(&[], message)))
}

fn feed_changes(call: &Call) -> Cell<'_> {
    let ((feed, state), bytes) = (feed(call), call.required("bytes"));
    let after = call.get("from_position").zip(call.get("from_token")).map(|(position, token)| Mark { position, token });
    let backlog = Queue::open(feed.id, Mode::Read).backlog();
    let pending = backlog.rows();
    wakeup::ensure_worker(if pending > 0 { Work::Waiting } else { Work::Unknown });
    let trouble = wakeup::trouble().filter(|_| pending > 0).map(String::from);
    let changes = ChangeTable::open(&feed, TagTable::open(&Scopes::open(&feed, Mode::Read)).tag_type, Mode::Read);
    answer(call, || Changes {
        head: state.head,
        steps: after.zip(changes).map(|(mark, changes)| changes.after(mark, bytes)).unwrap_or_default(),
        pending,
        oldest: backlog.oldest,
        trouble: state.failure.map(|failure| failure.message).or(trouble),
    })
}

fn feed_tags(call: &Call) -> Cell<'_> {
    let (feed, state) = feed(call);
    let head = state.head.unwrap_or_else(|| {
        Problem::new(Code::ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE, "its feed has not been built yet")
            .hint("Wait for the shard's worker, or run tagsim.refresh() on the coordinator.")
            .raise()
    });
    let (scopes, contents) = (Scopes::open(&feed, Mode::Read), state.contents);
    let (tag_type, compute) = (TagTable::open(&scopes).tag_type, Compute::new());
    let dictionary = NameTable::open(&scopes, tag_type).dictionary(contents.tag_ids as usize, &compute);
    let (stats, mut scratch) = (StatsTable::open(&scopes), Scratch::new());
    let mut stats = stats.reader();
    let tag = |id| {
        compute.step(1);
        let name = scratch.run(|_| dictionary.get(id).map(|value| tag_type.show(value)));
        name.map(|name| (name, stats.get(id).items))
    };
    let (items, skipped_items) = (contents.items, contents.skipped_items);
    answer(call, || Tags { head, items, skipped_items, tags: (0..contents.tag_ids).map(tag).collect() })
}

fn feed_counts(call: &Call) -> Cell<'_> {
    let counts = CountTable::open(&Scopes::open(&feed(call).0, Mode::Read));
    let (chunks, next) = counts.page(call.required("from_key"), call.required("bytes"));
    answer(call, || CountPage { chunks, next })
}

fn ensure_worker(_: &Call) -> Cell<'_> {
    wakeup::ensure_worker(Work::Unknown);
    Cell::of(true)
}
