//! `tags` and `tag_hierarchy`.

use crate::harness::{Spec, empty_site, photo, site};

#[test]
fn tags_lists_the_vocabulary_from_the_most_used_down() {
    let space = Spec { min_count: 8, max_tags_per_item: 4, ..Spec::MANUAL }.create(&site());
    space.follow(&[photo(100, "t0 t1 t2 t3 t4"), "DELETE FROM annotations WHERE tag = 't2'".into()].join(";"));
    space.db.assert_same(
        "SELECT * FROM tagsim.tags('cosines') WITH ORDINALITY",
        &space.expected(
            r#"SELECT tag, count(*), rank() OVER (ORDER BY count(*) DESC, tag COLLATE "C") FROM kept GROUP BY 1"#,
        ),
    );
}

#[test]
fn the_hierarchy_leaves_out_the_links_that_follow_from_others() {
    let db = empty_site(&[]);
    let photos =
        ["kitten cat animal", "kitten cat animal cute", "cat animal", "cat animal", "cat", "dog animal cute", "animal"];
    (0..).zip(photos).for_each(|(item, tags)| db.run(&photo(item, tags)));
    db.run(&photo(9, "animal"));
    Spec::MANUAL.create(&db);
    let links = |least| db.rows(&format!("SELECT * FROM tagsim.tag_hierarchy('cosines'{least})")).join(" ");
    assert_eq!(links(""), "cat|animal|0.8 cute|animal|1 kitten|cat|1 dog|cute|1");
    assert_eq!(links(", 0.9"), "cute|animal|1 kitten|animal|1 kitten|cat|1 dog|cute|1");
    db.assert_refused("SELECT tagsim.tag_hierarchy('cosines', 1.5)", &["22023"], "min_probability");
}
