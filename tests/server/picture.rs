//! `neighbourhood_dot`.

use crate::harness::{Session, Spec, empty_site, site};

/// Makes the tables `nodes (id, tag)` and `edges (a, b, score)` from a picture.
fn draw(db: &Session, arguments: &str) {
    db.run(&format!(
        r#"DROP TABLE IF EXISTS nodes, edges;
           CREATE TABLE nodes AS SELECT m[1] AS id, m[2] AS tag
           FROM regexp_matches(tagsim.neighbourhood_dot('cosines', {arguments}), '(\d+) \[label="(\w+)"', 'g') m;
           CREATE TABLE edges AS SELECT least(a.tag, b.tag) AS a, greatest(a.tag, b.tag) AS b, m[3]::numeric AS score
           FROM regexp_matches(tagsim.neighbourhood_dot('cosines', {arguments}), '(\d+) -- (\d+) .tooltip="(.{{5}})', 'g') m
           JOIN nodes a ON a.id = m[1] JOIN nodes b ON b.id = m[2]"#
    ));
}

#[test]
fn the_picture_holds_the_tags_within_reach_and_each_edge_between_them_once() {
    let space = Spec::MANUAL.create(&site());
    for (n, depth) in [(3, 1), (3, 2), (8, 2), (2, 30), (0, 1)] {
        draw(&space.db, &format!("'t7', {n}, {depth}"));
        let near = format!("near AS (SELECT * FROM ranked WHERE rank <= {n})");
        let reached = format!(
            "WITH RECURSIVE walk (tag, steps) AS (
               SELECT 't7', 0 UNION SELECT similar_tag, steps + 1 FROM walk JOIN near USING (tag) WHERE steps < {depth})
             SELECT DISTINCT tag FROM walk"
        );
        space
            .db
            .assert_same("SELECT tag FROM nodes", &space.expected(&format!(", {near} SELECT * FROM ({reached}) r")));
        let edges = format!(
            ", {near} SELECT DISTINCT least(tag, similar_tag), greatest(tag, similar_tag), similarity::float8::numeric(4, 3)
             FROM near JOIN nodes USING (tag) WHERE similar_tag IN (SELECT tag FROM nodes)"
        );
        space.db.assert_same("TABLE edges", &space.expected(&edges));
    }
}

#[test]
fn labels_show_tags_as_they_are() {
    let db = empty_site(&[]);
    db.run(
        r#"INSERT INTO annotations SELECT item, unnest(ARRAY[tag, 'shared'])
           FROM unnest(ARRAY['plain', 'say "hi"', 'C:\New\', 'R&amp;B', E'two\nlines', '夕日', repeat('é', 8000)])
                WITH ORDINALITY t (tag, item)"#,
    );
    Spec::MANUAL.create(&db);
    let dot = db.text("SELECT tagsim.neighbourhood_dot('cosines', 'plain')");
    for label in [r#"say \"hi\""#, r"C:\\New\\", "R&amp;amp;B", "two lines", "夕日", &format!("{}...", "é".repeat(60))]
    {
        assert!(dot.contains(&format!("[label=\"{label}\",")), "{label} is not in {dot}");
    }
}
