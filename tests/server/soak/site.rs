//! The server under test, with its tables and spaces, and what the soak's threads share.

use std::sync::RwLock;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use super::excuses::Excuses;
use super::tally::Tally;
use crate::harness::{Pooler, Session, Space, Spec, empty_site, tag_numbers};

pub const ITEMS: i32 = 4000;
pub const TAGS: i32 = 600;
/// Enough that the worker's threads, and its work in idle time, last long enough to be hit.
pub const LARGE_ITEMS: i32 = 40_000;
pub const LARGE_TAGS: i32 = 20_000;
pub const LARGE_TAGS_PER_ITEM: i32 = 12;

/// The large space has a database and so a worker to itself, because a worker under steady writes is never idle.
pub const LARGE: &str = "large";
/// The role of the pooler's connections.
pub const POOLED: &str = "pooled";

pub struct Site {
    /// Only the thread that strikes may use the connections in here, since it alone knows when the server is up.
    pub db: Session,
    pub spaces: [Space; 4],
    pub large: Space,
    pub pooler: Pooler,
    /// A migration holds this for writing. Whatever needs the schema to stand still holds it for reading.
    pub schema: RwLock<()>,
    pub excuses: Excuses,
    pub tally: Tally,
    stopped: AtomicBool,
}

impl Site {
    pub fn new() -> Self {
        let db =
            empty_site(&["autovacuum_naptime = 1s", "checkpoint_timeout = 30s", "tagsim.refresh_interval = 200ms"]);
        db.run(&format!("CREATE ROLE {POOLED} SUPERUSER LOGIN; CREATE ROLE guest"));
        let (spaces, large) = (small_spaces(&db), large_space(&db.cluster.create_database(LARGE)));
        // Faults then strike while lists wait. The other spaces settle as usual.
        [&spaces[0], &large].iter().for_each(|space| space.spend_all_budget());
        // Otherwise the first crashes would replay all of the loading.
        db.run("CHECKPOINT");
        // Fewer connections than clients, so that a client keeps changing its backend.
        let pooler = Pooler::start(&db.cluster, POOLED, 2);
        let (schema, excuses, tally, stopped) = Default::default();
        Self { db, spaces, large, pooler, schema, excuses, tally, stopped }
    }

    pub fn stop(&self) {
        self.stopped.store(true, SeqCst);
    }

    pub fn is_stopped(&self) -> bool {
        self.stopped.load(SeqCst)
    }
}

/// Three spaces on a plain table, one of them with scopes and users, and one on a view that calls functions and reads a partitioned table.
fn small_spaces(db: &Session) -> [Space; 4] {
    db.run(&format!(
        "ALTER TABLE annotations ADD writer integer, ADD who integer DEFAULT 300 * random() ^ 3;
         INSERT INTO annotations SELECT item, 't' || n, n % 3 FROM ({rows}) s;
         CREATE TABLE notes (LIKE annotations INCLUDING INDEXES) PARTITION BY RANGE (item);
         CREATE TABLE low PARTITION OF notes FOR VALUES FROM (0) TO ({ITEMS} / 2);
         CREATE TABLE high PARTITION OF notes FOR VALUES FROM ({ITEMS} / 2) TO ({ITEMS});
         CREATE TABLE archive PARTITION OF notes FOR VALUES FROM ({ITEMS}) TO (MAXVALUE);
         INSERT INTO notes TABLE annotations;
         INSERT INTO notes SELECT item + {ITEMS}, tag, writer FROM annotations WHERE item < 300;
         CREATE FUNCTION fold(tag text) RETURNS text IMMUTABLE LANGUAGE sql AS 'SELECT tag';
         CREATE FUNCTION norm(tag text) RETURNS text IMMUTABLE LANGUAGE sql AS 'SELECT public.fold(tag)';
         CREATE VIEW shown AS SELECT item, norm(tag) AS tag FROM notes;
         ANALYZE",
        rows = tag_numbers(0..ITEMS, 6, TAGS)
    ));
    let spec = Spec { top_k: Some(10), min_count: 20, max_tags_per_item: 9, ..Spec::WORKER };
    let scoped = Spec { name: "scoped", scope: Some("writer"), user: Some("who"), min_count: 4, ..spec };
    [
        spec,
        Spec { name: "by_hand", maintenance: "manual", ..spec },
        Spec { name: "of_view", source: "shown", ..spec },
        scoped,
    ]
    .map(|spec| spec.create(db))
}

fn large_space(db: &Session) -> Space {
    db.create_annotations();
    let rows = tag_numbers(0..LARGE_ITEMS, LARGE_TAGS_PER_ITEM, LARGE_TAGS);
    db.run(&format!("INSERT INTO annotations SELECT item, 't' || n FROM ({rows}) s"));
    let space = Spec { top_k: Some(10), ..Spec::WORKER }.create(db);
    db.run("VACUUM ANALYZE");
    space
}

/// Demands that a space catches up and equals a fresh build, under the `top_k` that migrations have left it with.
pub fn assert_settles(mut space: Space) {
    space.spec.top_k = Some(space.status("top_k").parse().unwrap());
    if space.spec.maintenance == "manual" {
        // A refresh that has to mend a trigger leaves a rebuild to the next one.
        space.refresh("auto", "strategy");
    } else {
        space.wait_until_applied();
        space.assert_verified();
        space.spend_budget(0);
    }
    space.catch_up();
    space.assert_equals_fresh_build();
}
