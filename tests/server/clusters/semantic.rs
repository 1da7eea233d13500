use super::{demo, retyped, write_rules};
use crate::harness::{Spec, empty_site, tag_numbers};

#[test]
fn a_tag_with_two_senses_is_in_a_cluster_for_each() {
    let db = demo().db;
    let senses = db.rows(
        "SELECT bool_or(tag = 'laptop'), bool_or(tag = 'pear'), count(*) BETWEEN 8 AND 12
         FROM tagsim.semantic_clusters('cosines') GROUP BY cluster HAVING bool_or(tag = 'apple') ORDER BY 1",
    );
    assert_eq!(senses, ["f|t|t", "t|f|t"]);
}

#[test]
fn clusters_hold_labels_unless_asked_otherwise() {
    let space = demo();
    write_rules(&space);
    let labels = "ARRAY(SELECT label FROM tagsim.spelling_variants('cosines'))";
    for (arguments, tags) in [("", labels), (", labels_only => false", "ARRAY(SELECT tag FROM used)")] {
        space.db.assert_same(
            &format!("SELECT * FROM tagsim.semantic_clusters('cosines' {arguments})"),
            &format!("SELECT * FROM clusters({tags}, 0.5, 0.5, 0.8, 20)"),
        );
    }
}

#[test]
fn overlapping_topics_grow_and_merge_by_the_rules() {
    let db = empty_site(&[]);
    db.run(&format!(
        "INSERT INTO annotations SELECT item, 100 + item % 12 * 5 + n FROM ({}) s",
        tag_numbers(0..400, 5, 14)
    ));
    write_rules(&Spec { min_count: 4, ..Spec::MANUAL }.create(&db));
    Spec { name: "numbers", min_count: 4, ..retyped(&db, "unused", "tag::integer").spec }.create(&db);
    for rules in ["0.5, 0.5, 0.8, 20", "0.31, 0.29, 0, 6", "0.41, 1, 1.2, 9", "0.61, 0.7, 0.8, 3"] {
        let expected = format!("SELECT * FROM clusters(ARRAY(SELECT tag FROM used), {rules})");
        assert!(db.count(&format!("({expected}) e WHERE cluster = 3")) > 1, "{rules}");
        for space in ["cosines", "numbers"] {
            db.assert_same(&format!("SELECT * FROM tagsim.semantic_clusters('{space}', {rules})"), &expected);
        }
    }
}

#[test]
fn fifty_thousand_tags_fall_into_their_topics() {
    let db = empty_site(&[]);
    db.run("INSERT INTO annotations SELECT i / 10, 't' || i FROM generate_series(0, 49999) i");
    Spec::MANUAL.create(&db);
    let sizes = "SELECT count(*) AS size, count(DISTINCT substr(tag, 2)::integer / 10) AS topics
                 FROM tagsim.semantic_clusters('cosines') GROUP BY cluster";
    assert_eq!(db.text(&format!("SELECT size, topics, count(*) FROM ({sizes}) s GROUP BY 1, 2")), "10|1|5000");
}

#[test]
fn senses_lists_each_context_once_and_each_works_in_a_search() {
    let db = demo().db;
    let senses = db.rows(
        "SELECT tags && '{laptop,computer}', tags && '{pear,fruit}', sense = tags[1],
                items = (SELECT count(DISTINCT item) FROM annotations a JOIN annotations b USING (item)
                         WHERE (a.tag, b.tag) = ('apple', sense)),
                (SELECT bool_and(EXISTS (SELECT FROM annotations a WHERE a.item = s.item::integer AND tag = ANY (tags)))
                 FROM tagsim.search('cosines', '{apple}', 20, sense) s)
         FROM tagsim.senses('cosines', 'apple', 2) ORDER BY 1",
    );
    assert_eq!(senses, ["f|t|t|t|t", "t|f|t|t|t"]);
    assert_eq!(db.count("tagsim.senses('cosines', 'unknown')") + db.count("tagsim.senses('cosines', 'apple', 0)"), 0);
}
