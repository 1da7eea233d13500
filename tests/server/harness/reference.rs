//! The definitions of a space in plain SQL. Nothing here calls the extension.

use super::{Cluster, Session, Spec};

pub struct Reference {
    steps: String,
    pub tag_type: String,
}

impl Reference {
    pub fn new(db: &Session, spec: &Spec) -> Self {
        let Spec { source, item, tag, min_count, max_tags_per_item, min_similarity, .. } = spec;
        let column = db.text(&format!(
            "SELECT t.typcategory = 'A',
                    e.typcategory = 'S' AND e.typname <> 'citext' AND c.collisdeterministic,
                    e.oid::regtype
             FROM pg_attribute a
             JOIN pg_type t ON t.oid = a.atttypid
             JOIN pg_type e ON e.oid = CASE t.typcategory WHEN 'A' THEN t.typelem ELSE t.oid END
             LEFT JOIN pg_collation c ON c.oid = a.attcollation
             WHERE a.attrelid = '{source}'::regclass AND a.attname = '{tag}'"
        ));
        let [is_array, is_text, tag_type] = column.split('|').collect::<Vec<_>>()[..] else { panic!("{column}") };
        let unnest = if is_array == "t" { "unnest" } else { "" };
        let bytewise = if is_text == "t" { r#"COLLATE "C""# } else { "" };
        let top_k = spec.top_k.unwrap_or(i32::MAX);
        // With scopes, every step has one more column in front. With users, a post takes the place of an item.
        let scope = spec.scope.map_or("0".into(), |scope| format!(r#""{scope}""#));
        let [s, a_s, same_scope] = spec.scope.map_or([""; 3], |_| ["scope,", "a.scope,", "a.scope = b.scope AND"]);
        let counted =
            spec.user.map_or(format!(r#""{item}""#), |user| format!(r#"dense_rank() OVER (ORDER BY "{user}")"#));
        let level = |x: &str| {
            format!("(SELECT max(m) FROM generate_series(0, 99) m WHERE 2::numeric ^ m <= ({x})::numeric ^ 4)")
        };
        let vectors = match spec.weighting {
            Some("ppmi") => {
                let [pair, own, all] = ["count", "own", "total"].map(level);
                let by_scope = spec.scope.map_or("", |_| "PARTITION BY scope");
                format!(
                    "WITH sums AS (SELECT {s} tag, sum(count) AS own, sum(sum(count)) OVER ({by_scope}) AS total
                                   FROM counts GROUP BY {s} tag),
                       levels AS MATERIALIZED (SELECT {s} tag, {own} AS own, {all} AS total FROM sums)
                     SELECT * FROM (
                       SELECT {s} tag, other_tag, {pair} + total - own - other AS count
                       FROM counts JOIN levels USING ({s} tag)
                         JOIN (SELECT {s} tag AS other_tag, own AS other FROM levels) b USING ({s} other_tag)) w
                     WHERE count > 0"
                )
            }
            _ => "TABLE counts".into(),
        };
        let steps = format!(
            r#"WITH pairs AS (
                 SELECT DISTINCT {s} counted, item, tag
                 FROM (SELECT {scope} AS scope, {counted} AS counted, "{item}" AS item, {unnest}("{tag}") AS tag FROM {source}) s
                 WHERE num_nulls(scope, item, tag) = 0),
               sized AS (SELECT *, count(*) OVER (PARTITION BY {s} counted, item) AS size FROM pairs),
               ordered AS (
                 SELECT *, dense_rank() OVER (PARTITION BY {s} tag ORDER BY counted) AS place
                 FROM sized WHERE size <= {max_tags_per_item}),
               used AS (SELECT *, max(place) OVER (PARTITION BY {s} tag) AS n FROM ordered),
               posts AS (SELECT * FROM used WHERE n >= {min_count}),
               kept AS (SELECT DISTINCT {s} item, tag FROM posts),
               counts AS (
                 SELECT {a_s} a.tag, b.tag AS other_tag, count(DISTINCT a.counted) AS count
                 FROM posts a JOIN posts b ON {same_scope} a.counted = b.counted AND a.item = b.item AND a.tag <> b.tag
                 GROUP BY {a_s} a.tag, b.tag),
               vectors AS ({vectors}),
               norms AS (SELECT {s} tag, sum(count * count)::float8 AS squared FROM vectors GROUP BY {s} tag),
               dots AS (
                 SELECT {a_s} a.tag, b.tag AS similar_tag, sum(a.count * b.count)::float8 AS dot
                 FROM vectors a JOIN vectors b ON {same_scope} a.other_tag = b.other_tag AND a.tag <> b.tag
                 GROUP BY {a_s} a.tag, b.tag),
               scores AS (
                 SELECT {s} tag, similar_tag, (dot / sqrt(a.squared * b.squared))::real AS similarity
                 FROM dots JOIN norms a USING ({s} tag)
                   JOIN (SELECT {s} tag AS similar_tag, squared FROM norms) b USING ({s} similar_tag)),
               ranked AS (
                 SELECT *, row_number() OVER (PARTITION BY {s} tag ORDER BY similarity DESC, similar_tag {bytewise})::int
                           AS rank
                 FROM scores WHERE similarity > 0 AND similarity >= {min_similarity}::float8),
               lists AS (SELECT * FROM ranked WHERE rank <= {top_k})"#
        );
        Self { steps, tag_type: tag_type.to_owned() }
    }

    /// A query that may read the steps: `kept` (item, tag), `counts` (tag, other_tag, count), `scores` (tag,
    /// similar_tag, similarity), `ranked` (those that pass the threshold, with a rank) and `lists` (the cosine table).
    pub fn query(&self, select: &str) -> String {
        format!("{} {select}", self.steps)
    }
}

#[test]
fn the_reference_counts_people_within_each_scope() {
    let db = Cluster::start(&[]).connect("postgres");
    // Ann has a and b together twice, and a and c only in separate posts. The null user has a and b twice.
    db.run(
        "CREATE TABLE annotations (site integer, who text, item integer, tag text[]);
         INSERT INTO annotations VALUES (1, 'ann', 1, '{a,b}'), (1, 'ann', 2, '{a,b}'), (1, 'ann', 3, '{c}'),
           (1, NULL, 3, '{a,b}'), (1, NULL, 4, '{a,b}'), (2, 'ann', 1, '{a,c}'), (NULL, 'bo', 1, '{a,b}')",
    );
    let reference = Reference::new(&db, &Spec { scope: Some("site"), user: Some("who"), ..Spec::MANUAL });
    assert_eq!(db.rows(&reference.query("TABLE counts ORDER BY 1, 2")), ["1|a|b|2", "1|b|a|2", "2|a|c|1", "2|c|a|1"]);
}

#[test]
fn the_reference_agrees_with_a_worked_example() {
    let db = Cluster::start(&[]).connect("postgres");
    // C(a, x) = 2, C(a, y) = C(B, x) = C(c, x) = 1. Item 6 is too large, and so "rare" is on one item only.
    db.run(
        "CREATE TABLE annotations (item integer, tag text[]);
         INSERT INTO annotations VALUES (1, '{a,x,x}'), (2, '{a,x,NULL}'), (3, '{a,y,rare}'), (4, '{c,x}'),
           (5, '{B,x}'), (6, '{a,B,c,rare}'), (7, '{B}'), (8, '{c}'), (9, '{y}'), (NULL, '{a,c}')",
    );
    let reference = Reference::new(&db, &Spec { min_count: 2, max_tags_per_item: 3, top_k: Some(1), ..Spec::MANUAL });
    assert_eq!(
        db.rows(&reference.query("TABLE lists ORDER BY tag")),
        ["B|c|1|1", "a|B|0.8944272|1", "c|B|1|1", "x|y|0.8164966|1", "y|x|0.8164966|1"]
    );
}
