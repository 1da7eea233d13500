//! The hash filter: its functions, and spaces that use it.

use fastrand::Rng;

use crate::harness::{STRATEGIES, Session, Space, Spec, annotate, empty_site, heavy_site, photo, site};
use crate::histories::random_transaction;

const INVALID: &[&str] = &["22023"];
const OPTIONS: &str = r#"{"parts": 4, "alpha": 0.4, "hub_quota": 0.1}"#;

fn create_sql(spec: Spec, options: &str) -> String {
    spec.sql().replace("build =>", &format!("method => 'hash', hash_options => '{options}', build =>"))
}

fn create(db: &Session, spec: Spec, options: &str) -> Space {
    db.run(&create_sql(spec, options));
    spec.created(db)
}

/// Adds two steps to the reference: `hashes` (tag, hash, is_hub), and `passed`, the scores that get through.
/// Only the part of each dimension comes from the extension.
fn expected(space: &Space, options: &str, select: &str) -> String {
    space.expected(&format!(
        r#", o AS (SELECT * FROM jsonb_to_record('{options}') o (parts int, alpha float8, hub_sum float8,
                    hub_norm float8, hub_quota float8)),
           dimensions AS (SELECT tag AS other_tag, part FROM o, tagsim.cluster_hashes('cosines', o.parts)),
           weights AS (SELECT tag, part, sum(count)::float8 AS weight FROM counts JOIN dimensions USING (other_tag) GROUP BY 1, 2),
           shares AS (
             SELECT *, sum(weight) OVER (PARTITION BY tag) AS total,
                    sum(weight) OVER (PARTITION BY tag ORDER BY weight DESC, part) - weight AS before FROM weights),
           sizes AS (
             SELECT tag, bit_or(set_bit(repeat('0', parts)::varbit, part - 1, 1))::varbit AS hash, total,
                    count(*) OVER (ORDER BY total DESC) AS place
             FROM shares, o WHERE before / total <= alpha GROUP BY tag, total),
           hashes AS (
             SELECT tag, coalesce(hash, repeat('0', parts)::varbit) AS hash,
                    (total > hub_sum OR sqrt(squared) > hub_norm OR place <= hub_quota * count(*) OVER ()) IS TRUE AS is_hub
             FROM o, (SELECT DISTINCT tag FROM kept) t LEFT JOIN sizes USING (tag) LEFT JOIN norms USING (tag)),
           passed AS (
             SELECT r.tag, similar_tag, similarity, row_number() OVER (PARTITION BY r.tag ORDER BY rank)::int AS rank
             FROM ranked r JOIN hashes a USING (tag) JOIN hashes b ON b.tag = similar_tag
             WHERE a.hash = b.hash OR a.is_hub OR b.is_hub)
           {select}"#
    ))
}

#[track_caller]
fn assert_filtered(space: &Space, options: &str) {
    let hashes = "SELECT tag, hash, is_hub FROM tagsim.cluster_hashes('cosines')";
    space.db.assert_same(hashes, &expected(space, options, "TABLE hashes"));
    let lists = format!("SELECT * FROM passed WHERE rank <= {}", space.spec.top_k.unwrap_or(i32::MAX));
    space.db.assert_same("TABLE cosines", &expected(space, options, &lists));
    space.assert_verified();
}

#[test]
fn cluster_hash_follows_the_paper() {
    let db = empty_site(&[]);
    for (arguments, hash) in [
        ("'{0,6,4,0,0,0,1,0}', 4, 0.75", "1100"),
        ("'{0,6,4,0,0,0,1,0}', 4, 0.5", "1000"),
        ("'{0,6,4,0,0,0,1,0}', 4, 0.999", "1101"),
        ("'{1,1,1,1}', 4, 0", "1000"),
        ("'{1,1,1,1}', 4, 0.5", "1110"),
        ("'{0,0,1,0,0}', 2, 0", "10"),
        ("'{0,2.5}', 9, 0", "010000000"),
        ("'{0,0}', 3, 0.5", "000"),
        ("'{}', 1, 0", "0"),
        ("array_fill(1, '{64}'), 64, 0.99", &"1".repeat(64)),
        ("NULL, 4, 0", "NULL"),
    ] {
        assert_eq!(db.text(&format!("SELECT tagsim.cluster_hash({arguments})")), hash, "{arguments}");
    }
}

#[test]
fn settings_out_of_range_are_refused_with_their_value() {
    let db = site();
    for (options, value) in [
        (r#"{"parts": 65}"#, "parts is 65"),
        (r#"{"parts": 2.5}"#, "2.5"),
        (r#"{"alpha": 1}"#, "alpha is 1"),
        (r#"{"hub_norm": -1}"#, "hub_norm is -1"),
        (r#"{"hub_quota": 4}"#, "hub_quota is 4"),
        (r#"{"hub_sum": 9, "max_hubs": 3}"#, "max_hubs is 3"),
        (r#"{"dimension_order": "best"}"#, "best"),
        (r#"{"prats": 4}"#, "prats"),
    ] {
        db.assert_refused(&create_sql(Spec::MANUAL, options), INVALID, value);
    }
    Spec::MANUAL.create(&db);
    for (call, value) in [
        ("cluster_hash('{1}', 0, 0)", "parts is 0"),
        ("cluster_hash('{1}', 1, 'NaN')", "alpha is NaN"),
        ("cluster_hash('{1,-2}', 1, 0)", "-2"),
        ("cluster_hash('{1,NULL}', 1, 0)", "null"),
        ("cluster_hash('{1e308,1e308}', 1, 0)", "sum"),
        ("cluster_hashes('cosines', alpha => -0.1)", "alpha is -0.1"),
        ("cluster_hashes('cosines', dimension_order => 'best')", "best"),
        ("hash_tradeoff('cosines', '{4,100}')", "parts is 100"),
        ("hash_tradeoff('cosines', alpha => '{NULL}')", "alpha"),
        ("hash_tradeoff('cosines', hub_sum => '{5,-5}')", "hub_sum is -5"),
        ("hash_tradeoff('cosines', thresholds => '{1.5}')", "1.5"),
        (r#"alter_space('cosines', '{"hash_options": {"parts": 0}}')"#, "parts is 0"),
    ] {
        db.assert_refused(&format!("SELECT tagsim.{call}"), INVALID, value);
    }
}

#[test]
fn a_hashed_space_skips_pairs_and_stores_its_options_in_full() {
    let space = create(&site(), Spec::MANUAL, r#"{"parts": 5}"#);
    assert_eq!(
        space.status("method, hash_options"),
        r#"hash|{"alpha": 0.0, "parts": 5, "max_hubs": 384, "hub_quota": 0.04, "dimension_order": "topic"}"#
    );
    assert_filtered(&space, &space.status("hash_options"));
    assert!(space.db.count(&format!("(({}) EXCEPT TABLE cosines) lost", space.expected("TABLE lists"))) > 0);
}

#[test]
fn alter_space_turns_the_filter_on_and_off() {
    let space = Spec::MANUAL.create(&site());
    for options in [OPTIONS, r#"{"parts": 3, "alpha": 0, "hub_norm": 20, "dimension_order": "value"}"#] {
        space.db.run(&format!(
            r#"SELECT tagsim.alter_space('cosines', '{{"method": "hash", "hash_options": {options}}}')"#
        ));
        assert_filtered(&space, options);
    }
    let by_value = r#"SELECT tag, ntile(3) OVER (ORDER BY tag COLLATE "C") FROM annotations GROUP BY tag"#;
    space.db.assert_same("SELECT tag, part FROM tagsim.cluster_hashes('cosines')", by_value);
    space.db.run(r#"SELECT tagsim.alter_space('cosines', '{"method": "exact"}')"#);
    space.assert_exact();
}

#[test]
fn every_step_of_a_history_equals_a_fresh_filtered_computation() {
    let by_sum = r#"{"parts": 3, "alpha": 0, "hub_sum": 40, "hub_norm": 11}"#;
    for (seed, options, min_count) in [(1, OPTIONS, 3), (2, by_sum, 1)] {
        let (mut rng, db) = (Rng::with_seed(seed), empty_site(&[]));
        db.run(&format!("{}; ALTER TABLE annotations ADD writer integer DEFAULT 0", annotate(0..60)));
        let space = create(&db, Spec { top_k: Some(3), min_count, ..Spec::MANUAL }, options);
        // Each connection finds its cache out of date, and loads the stored order.
        let sessions = [db.clone(), db.another()];
        for step in 0..30 {
            let session = &sessions[step / 4 % 2];
            session.run(&random_transaction(&mut rng, 0, &STRATEGIES).join(";"));
            session.run(&format!("SELECT tagsim.refresh('cosines', '{}')", STRATEGIES[step % 3]));
            assert_filtered(&space, options);
        }
    }
}

#[test]
fn the_worker_follows_a_tag_that_becomes_a_hub_and_no_dimension_moves() {
    let space = create(&site(), Spec::WORKER, OPTIONS);
    let (db, hashes) = (&space.db, "tagsim.cluster_hashes('cosines')");
    db.run(&format!("CREATE TABLE before AS SELECT * FROM {hashes}"));
    db.run("INSERT INTO annotations SELECT DISTINCT item, 'new' FROM annotations");
    space.catch_up();
    assert_filtered(&space, OPTIONS);
    assert!(db.holds(&format!("SELECT is_hub FROM {hashes} WHERE tag = 'new'")));
    db.assert_same(&format!("SELECT tag, part FROM {hashes} WHERE tag <> 'new'"), "SELECT tag, part FROM before");

    db.run("DELETE FROM annotations WHERE tag = 'new'");
    space.catch_up();
    db.assert_same(&format!("SELECT * FROM {hashes}"), "TABLE before");
    assert_filtered(&space, OPTIONS);
}

#[test]
fn an_empty_hashed_space_fills() {
    let space = create(&empty_site(&[]), Spec::MANUAL, OPTIONS);
    assert_eq!(space.db.count("tagsim.cluster_hashes('cosines')"), 0);
    assert_eq!(space.db.count("tagsim.hash_tradeoff('cosines') WHERE clusters = 0 AND computed_share = 0"), 16);
    space.db.run(&format!("{}; {}", annotate(0..50), photo(99, "alone")));
    space.catch_up();
    assert_filtered(&space, OPTIONS);
}

#[test]
fn a_build_depends_on_neither_row_order_nor_threads() {
    let space = create(&heavy_site(), Spec::UNTRACKED, "{}");
    let first = space.fingerprint();
    space.db.run(
        "WITH old AS (DELETE FROM annotations RETURNING *) INSERT INTO annotations SELECT * FROM old ORDER BY md5(tag);
         SET tagsim.max_threads = 1",
    );
    space.rebuild();
    assert_eq!(space.fingerprint(), first);
}

#[test]
fn similar_tags_shows_the_filtered_list_and_is_unfiltered_past_top_k() {
    let space = create(&site(), Spec::MANUAL, r#"{"parts": 8, "alpha": 0.5, "hub_quota": 0}"#);
    assert!(space.db.count("(SELECT FROM cosines GROUP BY tag HAVING count(*) < 5) short") > 0);
    let similar = |n| {
        format!(
            "SELECT t.tag, s.tag AS similar_tag, s.similarity, s.ordinality::int
             FROM (SELECT DISTINCT tag FROM annotations) t, tagsim.similar_tags('cosines', t.tag, {n}) WITH ORDINALITY s"
        )
    };
    space.db.assert_same(&similar(5), "TABLE cosines");
    space.db.assert_same(&similar(6), &space.expected("SELECT * FROM ranked WHERE rank <= 6"));
}

#[test]
fn dice_and_tanimoto_equal_their_formulas() {
    let space = Spec { min_count: 8, ..Spec::MANUAL }.create(&site());
    for (measure, formula) in
        [("dice", "2 * dot / (a.squared + b.squared)"), ("tanimoto", "dot / (a.squared + b.squared - dot)")]
    {
        let scores = format!(
            "SELECT d.tag, similar_tag, ({formula})::real AS score
             FROM dots d JOIN norms a USING (tag) JOIN norms b ON b.tag = similar_tag"
        );
        let pairs =
            format!("SELECT tag, similar_tag, tagsim.similarity('cosines', tag, similar_tag, '{measure}') FROM dots");
        space.db.assert_same(&space.expected(&pairs), &space.expected(&scores));
        space.db.assert_same(
            &format!("SELECT 't1', * FROM tagsim.similar_tags('cosines', 't1', 3, '{measure}')"),
            &space
                .expected(&format!(r#"{scores} WHERE d.tag = 't1' ORDER BY 3 DESC, similar_tag COLLATE "C" LIMIT 3"#)),
        );
    }
}

#[test]
fn the_tradeoff_equals_plain_sql_for_each_combination() {
    let space = create(&site(), Spec::MANUAL, OPTIONS);
    // From here the stored order is not the one that a build would give.
    space.db.run(&annotate(100..130));
    space.catch_up();
    space.db.run(
        "CREATE TABLE grid AS SELECT * FROM tagsim.hash_tradeoff('cosines', '{4,7}', '{0.3}', '{NULL,70}', '{NULL,15}', '{0.8}')",
    );
    let settings = space.db.rows("SELECT to_jsonb(grid) FROM grid");
    assert_eq!(settings.len(), 8);
    for row in settings {
        let figures =
            |mean| format!("clusters, hub_share, computed_share, skipped_share, round({mean}::numeric, 4), high_pairs");
        let by_hand = format!(
            ", all_pairs AS (
               SELECT coalesce(similarity, 0) AS similarity, a.is_hub OR b.is_hub AS has_hub, a.hash = b.hash AS same
               FROM hashes a JOIN hashes b ON a.tag < b.tag LEFT JOIN scores s ON s.tag = a.tag AND similar_tag = b.tag)
             SELECT {} FROM
               (SELECT count(DISTINCT hash) FILTER (WHERE NOT is_hub) AS clusters, avg(is_hub::int::float8) AS hub_share
                FROM hashes) t,
               (SELECT avg((has_hub OR same)::int::float8) AS computed_share,
                       avg((NOT has_hub AND NOT same)::int::float8) FILTER (WHERE similarity > 0.8) AS skipped_share,
                       avg(similarity) FILTER (WHERE same AND NOT has_hub) AS mean,
                       count(*) FILTER (WHERE similarity > 0.8) AS high_pairs
                FROM all_pairs) p",
            figures("mean")
        );
        let reported = format!("SELECT {} FROM grid WHERE to_jsonb(grid) = '{row}'", figures("mean_similarity"));
        space.db.assert_same(&reported, &expected(&space, &row, &by_hand));
    }
}

#[test]
fn the_readers_need_select_write_nothing_and_keep_to_max_memory() {
    let space = create(&heavy_site(), Spec::UNTRACKED, "{}");
    let db = &space.db;
    db.run("CREATE ROLE visitor; SET ROLE visitor");
    for function in ["cluster_hashes", "hash_tradeoff"] {
        db.assert_refused(&format!("SELECT tagsim.{function}('cosines')"), &["42501"], "cosines");
    }
    db.run("RESET ROLE; GRANT SELECT ON cosines TO visitor");
    let all_pairs = "SELECT * FROM tagsim.hash_tradeoff('cosines', '{8}', '{0}', thresholds => '{0}')";
    let with_room = db.text(all_pairs);
    db.run("SET tagsim.max_memory = '32MB'; SET ROLE visitor; SET default_transaction_read_only = on");
    assert_eq!(db.count("tagsim.cluster_hashes('cosines')"), 1500);
    assert_eq!(db.text(all_pairs), with_room);
    let many = "(SELECT array_agg(i) FROM generate_series(1, 100000) i)";
    for grid in [format!("hub_sum => {many}"), format!("hub_sum => {many}, hub_norm => {many}")] {
        db.assert_refused(&format!("SELECT tagsim.hash_tradeoff('cosines', {grid})"), &["53200"], "max_memory");
    }
}

#[test]
fn a_long_tradeoff_can_be_cancelled() {
    let db = create(&heavy_site(), Spec::UNTRACKED, "{}").db;
    let parts = "ARRAY(SELECT generate_series(1, 64))";
    let alphas = "ARRAY(SELECT i / 100::float8 FROM generate_series(0, 99) i)";
    db.run("SET statement_timeout = '200ms'");
    let error = db.error(&format!("SELECT tagsim.hash_tradeoff('cosines', {parts}, {alphas})"));
    assert_eq!(error.code().code(), "57014");
    db.run("RESET statement_timeout");
    assert_eq!(db.count("tagsim.hash_tradeoff('cosines')"), 16);
}
