//! Data that is the same on every run.

use std::ops::Range;

use fastrand::Rng;

use super::{Cluster, Session};

pub fn seeded(number: u64) -> Rng {
    let base: u64 = std::env::var("TAGSIM_SEED").map_or(0, |seed| seed.parse().expect("TAGSIM_SEED is a number"));
    println!("TAGSIM_SEED={base}, history {number}");
    Rng::with_seed(base.wrapping_mul(1000).wrapping_add(number))
}

/// A query for `item, n`: each item draws `per_item` tag numbers below `tags`, with repeats, low ones most often.
pub fn tag_numbers(items: Range<i32>, per_item: i32, tags: i32) -> String {
    format!(
        "SELECT item, floor({tags} * ((hashint8(item * 1000::bigint + draw) & 65535) / 65536::float8) ^ 2)::int AS n
         FROM generate_series({}, {}) item, generate_series(1, {per_item}) draw",
        items.start,
        items.end - 1
    )
}

/// A statement that gives each of these items some of the tags `t0` to `t29`.
pub fn annotate(items: Range<i32>) -> String {
    format!("INSERT INTO annotations SELECT item, 't' || n FROM ({}) s", tag_numbers(items, 4, 30))
}

/// A statement that adds these tags, separated by spaces, to one item.
pub fn photo(item: i32, tags: &str) -> String {
    format!("INSERT INTO annotations SELECT {item}, unnest(string_to_array('{tags}', ' '))")
}

/// A new cluster with the extension and an empty table `annotations (item integer, tag text)`.
pub fn empty_site(settings: &[&str]) -> Session {
    let db = Cluster::start(settings).connect("postgres");
    db.run("CREATE EXTENSION tagsim");
    db.create_annotations();
    db
}

/// A new cluster in which `annotations` has the items 0 to 99.
pub fn site() -> Session {
    let db = empty_site(&[]);
    db.run(&annotate(0..100));
    db
}

/// A new cluster in which the tenants 1 to 3 have 30, 60 and 90 items under the same keys. Their column is `tenant`, and
/// each row has one of 12 users in the column `who`.
pub fn tenant_site() -> Session {
    let db = empty_site(&[]);
    db.run("ALTER TABLE annotations ADD tenant integer, ADD who integer");
    for tenant in 1..=3 {
        db.run(&format!(
            "INSERT INTO annotations SELECT item % 100, 't' || n, {tenant}, (item + n % 2) % 12 FROM ({}) s",
            tag_numbers(100 * tenant..130 * tenant, 4, 30)
        ));
    }
    db
}

/// A new cluster with enough annotations to watch a build, which is too many for the reference.
pub fn heavy_site() -> Session {
    let db = empty_site(&[]);
    db.annotate_heavily();
    db
}

impl Session {
    pub fn create_annotations(&self) {
        self.run("CREATE TABLE annotations (item integer, tag text); CREATE INDEX ON annotations (item)");
    }

    pub fn annotate_heavily(&self) {
        self.run(&format!("INSERT INTO annotations SELECT item, 't' || n FROM ({}) s", tag_numbers(0..4000, 30, 1500)));
    }
}
