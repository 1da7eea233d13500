//! Spaces and their readers inside parallel queries.

use crate::harness::{READING, Session, Spec, annotate, call, empty_site};

/// Makes every query that may run in parallel do so.
fn force_parallelism(db: &Session) {
    let force = if db.value::<i32>("SHOW server_version_num") < 160_000 {
        "force_parallel_mode"
    } else {
        "debug_parallel_query"
    };
    for setting in [
        format!("{force} = on").as_str(),
        "parallel_setup_cost = 0",
        "parallel_tuple_cost = 0",
        "min_parallel_table_scan_size = 0",
    ] {
        db.run(&format!("ALTER DATABASE postgres SET {setting}"));
    }
    db.reconnect();
}

#[test]
fn everything_gives_the_same_in_parallel_and_in_a_new_connection() {
    let db = empty_site(&[]);
    db.run(
        "DROP TABLE annotations; CREATE TABLE annotations (item integer, tag text) PARTITION BY RANGE (item);
         CREATE TABLE low PARTITION OF annotations FOR VALUES FROM (0) TO (50);
         CREATE TABLE high PARTITION OF annotations DEFAULT",
    );
    db.run(&annotate(0..100));
    let space = Spec::WORKER.create(&db);
    let counts = "(SELECT tag AS counted, count(*) AS times FROM annotations GROUP BY 1) counts";
    let queries = READING.iter().map(|function| call(function, "cosines"));
    let queries = queries.chain(["TABLE cosines".into(), "SELECT state FROM tagsim.spaces".into()]);
    let queries = queries
        .map(|query| format!("SELECT r::text, times FROM ({query}) r, {counts} WHERE counted = 't1' ORDER BY 1"));
    let queries: Vec<_> =
        queries.chain([format!("SELECT * FROM cosines JOIN {counts} ON counted = tag ORDER BY 1, rank")]).collect();
    let serial: Vec<_> = queries.iter().map(|query| db.rows(query)).collect();

    force_parallelism(&db);
    for (query, serial) in queries.iter().zip(serial) {
        assert_eq!(db.another().rows(query), serial, "{query}");
    }
    db.run("CREATE VIEW cleaned AS SELECT item, tagsim.clean_tag(tag) AS tag FROM annotations");
    let cleaned = Spec { name: "second", source: "cleaned", ..Spec::MANUAL }.create(&db);
    cleaned.follow(&format!("ALTER TABLE annotations ADD note text; {}", annotate(100..120)));
    space.follow("TRUNCATE low");
}
