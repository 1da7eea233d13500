//! A call of every function in schema tagsim, for the tests that must hold for all of them. `$` stands for the space.

pub const MANAGING: &[&str] = &[
    "refresh($)",
    "rebuild($)",
    "verify($)",
    "drop_space($)",
    r#"alter_space($, '{"top_k": 3}')"#,
    "watch($, 'annotations', 'item')",
];

pub const READING: &[&str] = &[
    "similar_tags($, 't1')",
    "similarity($, 't1', 't2')",
    "cooccurrence($)",
    "tags($)",
    "tag_hierarchy($, 0.3)",
    "similar_items($, 41)",
    "similar_items_to($, '{t1,t2}', weighting => 'idf')",
    "related_tags($, 't1')",
    "facet_tags($, '{t1}', exclude => '{t2}')",
    "suggest_tags($, '{t1}', prefix => 't2', method => 'neighbours')",
    "resolve_tag($, 'T1')",
    "senses($, 't1')",
    "duplicate_tags($)",
    "suggest_tags($, '{t1,t2}')",
    "neighbourhood_dot($, 't1')",
    "spelling_variants($)",
    "semantic_clusters($)",
    "search($, '{t1,t2}')",
    "cluster_hashes($)",
    "hash_tradeoff($, '{4}', '{0.5}')",
];

/// The functions that take no space.
pub const UNBOUND: &[&str] = &[
    "open_feed",
    "feed_changes",
    "feed_tags",
    "feed_counts",
    "ensure_worker",
    "create_space",
    "space_list",
    "space_status",
    "space_size",
    "before_load",
    "progress_rows",
    "capture",
    "follow_ddl",
    "clean_tag",
    "cluster_hash",
];

pub fn call(function: &str, space: &str) -> String {
    format!("SELECT * FROM tagsim.{}", function.replace('$', &format!("'{space}'")))
}
