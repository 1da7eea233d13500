//! The example matrices of the two papers that tagsim implements.

use crate::harness::{STRATEGIES, Session, Space, Spec, empty_site};

type Matrix = Vec<Vec<u32>>;

/// Table 1(a) of Vandic, Frasincar and Hogenboom, "Scaling Pair-Wise Similarity-Based Algorithms in Tagging Spaces".
fn hash_paper() -> Matrix {
    let rows = [
        [0, 2, 1, 5, 2, 0],
        [2, 0, 7, 1, 1, 0],
        [1, 7, 0, 3, 0, 2],
        [5, 1, 3, 0, 1, 0],
        [2, 1, 0, 1, 0, 6],
        [0, 0, 2, 0, 6, 0],
    ];
    rows.map(Vec::from).into()
}

/// Table 1 of Vermaas, Vandic and Frasincar, "Incremental Cosine Computations for Search and Exploration of Tag
/// Spaces". It differs from the other paper's in one count. We number its tags from 0.
fn incremental_paper() -> Matrix {
    let mut matrix = hash_paper();
    (matrix[2][3], matrix[3][2]) = (2, 2);
    matrix
}

/// Adds `count` new items that have just the tags `a` and `b`.
fn add_pairs(db: &Session, a: usize, b: usize, count: u32) {
    db.run(&format!(
        "INSERT INTO annotations
         SELECT (SELECT count(*) FROM annotations) + i, tag FROM generate_series(1, {count}) i, unnest('{{{a},{b}}}'::text[]) tag"
    ));
}

fn space_of(matrix: &Matrix) -> Space {
    let db = empty_site(&[]);
    for (a, row) in matrix.iter().enumerate() {
        for (b, &count) in row.iter().enumerate().take(a) {
            add_pairs(&db, a, b, count);
        }
    }
    Spec { top_k: None, ..Spec::MANUAL }.create(&db)
}

fn assert_holds(space: &Space, matrix: &Matrix) {
    let dot = |a: usize, b: usize| f64::from(matrix[a].iter().zip(&matrix[b]).map(|(x, y)| x * y).sum::<u32>());
    for (a, row) in matrix.iter().enumerate() {
        for (b, &count) in row.iter().enumerate().filter(|&(b, _)| b != a) {
            let stored = format!("tagsim.cooccurrence('cosines') WHERE tag = '{a}' AND other_tag = '{b}'");
            assert_eq!(space.db.value::<u32>(&format!("SELECT coalesce(sum(count), 0) FROM {stored}")), count);
            let listed = format!("cosines WHERE tag = '{a}' AND similar_tag = '{b}'");
            let cosine: f32 = space.db.value(&format!("SELECT coalesce(max(similarity), 0) FROM {listed}"));
            assert_eq!(cosine, (dot(a, b) / (dot(a, a) * dot(b, b)).sqrt()) as f32, "tags {a} and {b}");
        }
    }
    space.assert_exact();
}

#[test]
fn the_hash_papers_matrix_gives_its_cosines() {
    assert_holds(&space_of(&hash_paper()), &hash_paper());
}

#[test]
fn the_incremental_papers_matrix_follows_its_two_updates() {
    for strategy in STRATEGIES {
        let mut matrix = incremental_paper();
        let space = space_of(&matrix);
        assert_holds(&space, &matrix);

        // Its Table 2: one count rises.
        add_pairs(&space.db, 2, 3, 1);
        assert_eq!(space.refresh(strategy, "items, new_tags, dirty_tags"), "1|0|2");
        (matrix[2][3], matrix[3][2]) = (3, 3);
        assert_holds(&space, &matrix);

        // Its Table 3: a seventh tag arrives.
        let newcomer = [1, 0, 6, 1, 0, 0, 0];
        for (a, row) in matrix.iter_mut().enumerate() {
            row.push(newcomer[a]);
            add_pairs(&space.db, a, 6, newcomer[a]);
        }
        matrix.push(newcomer.into());
        assert_eq!(space.refresh(strategy, "items, new_tags, dirty_tags"), "8|1|4");
        assert_holds(&space, &matrix);
    }
}
