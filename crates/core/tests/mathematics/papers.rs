//! The worked examples of the two papers.

use tagsim_core::{ListRules, Measure, Settings, clean_tag};

use crate::brute_force::{Dense, assert_lists};

/// Table 1 of the incremental paper. The hash paper's differs only in the count of the third and the fourth tag.
fn table_1(third_and_fourth: u32) -> Dense {
    let x = third_and_fourth;
    let rows = [
        [0, 2, 1, 5, 2, 0],
        [2, 0, 7, 1, 1, 0],
        [1, 7, 0, x, 0, 2],
        [5, 1, x, 0, 1, 0],
        [2, 1, 0, 1, 0, 6],
        [0, 0, 2, 0, 6, 0],
    ];
    Dense::of_pairs(rows.map(Vec::from).into())
}

#[test]
fn both_tables_give_the_cosines_of_their_rows() {
    let settings = Settings::new(ListRules { top_k: None, min_similarity: 0.0 }, 1);
    for (count, cosine) in [(2, 24.0 / (34.0_f64 * 58.0).sqrt()), (3, 29.0 / (34.0_f64 * 63.0).sqrt())] {
        let (table, model) = (table_1(count), table_1(count).model(settings).unwrap());
        assert_lists(&model, &table.rankings(&settings, |_, _| true));
        let with_first = model.list(2).entries.into_iter().find(|entry| entry.tag == 0).unwrap();
        assert_eq!(with_first.score, cosine as f32);
    }
}

#[test]
fn dice_and_tanimoto_follow_their_formulas() {
    assert_eq!(Measure::Dice.score(24, 34, 58), (48.0 / 92.0_f64) as f32);
    assert_eq!(Measure::Tanimoto.score(24, 34, 58), (24.0 / 68.0_f64) as f32);
    assert_eq!(Measure::Tanimoto.score(u64::MAX, u64::MAX, u64::MAX), 1.0);
    assert_eq!(Measure::Cosine.score(0, 0, 0), 0.0);
}

#[test]
fn cleaning_follows_the_incremental_paper() {
    assert_eq!(clean_tag("  Cafe\u{301} ", 4, true, |_| true).as_deref(), Some("café"));
    assert_eq!(clean_tag("İzmir", 9, true, |tag| !tag.contains('\u{307}')).as_deref(), Some("izmir"));
    assert_eq!(clean_tag("waterfall", 8, false, |_| true), None);
    assert_eq!(clean_tag("東京", 32, true, |_| true), None);
    assert_eq!(clean_tag("東京", 32, false, |_| true).as_deref(), Some("東京"));
    assert_eq!(clean_tag(" \t", 32, false, |_| true), None);
}
