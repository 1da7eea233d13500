//! Fresh builds.

use proptest::prelude::*;
use pulp::Arch;
use tagsim_core::{Counts, Error, Incidence, ListRules, MatrixSize, Model, Monitor, PairSample, Settings, Unwatched};

use crate::brute_force::{Dense, assert_lists};
use crate::seeded;

pub fn rules() -> impl Strategy<Value = ListRules> {
    let least = prop_oneof![3 => Just(0.0), 1 => Just(0.5), 1 => Just(1.0), 1 => 0.0..1.0];
    (prop::option::weighted(0.8, 1..6_usize), least)
        .prop_map(|(top_k, min_similarity)| ListRules { top_k, min_similarity })
}

/// Symmetric matrices with empty rows, equal rows, and rows of such lengths that all lane widths meet.
pub fn matrices(most_tags: usize) -> impl Strategy<Value = Dense> {
    let scales = prop::sample::select(vec![0_u32, 1, 1, 1, 1, 2, 5, 16, 300, 9000]);
    let tags = prop::collection::vec((scales, 0..24_u32), 0..most_tags);
    (tags, any::<u32>(), 1..8_u32).prop_map(|(tags, seed, sparseness)| {
        let count = |a: usize, b: usize| {
            let ((scale, kind), (other_scale, other_kind)) = (tags[a], tags[b]);
            let draw = (seed ^ (kind * other_kind + kind + other_kind)).wrapping_mul(0x9e37_79b1) >> 16;
            if a == b || draw % sparseness > 0 { 0 } else { scale * other_scale * (1 + draw / 8 % 2) }
        };
        Dense::of_pairs((0..tags.len()).map(|a| (0..tags.len()).map(|b| count(a, b)).collect()).collect())
    })
}

fn instruction_sets() -> Vec<Arch> {
    vec![Arch::new(), Arch::Scalar, Settings::new(TOP_3, 1).without_avx512().arch]
}

fn assert_exact_everywhere(dense: &Dense, lists: ListRules) {
    let rankings = dense.rankings(&Settings::new(lists, 1), |_, _| true);
    for (arch, threads) in instruction_sets().into_iter().zip([3, 1, 2]) {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        assert_lists(&pool.install(|| dense.model(Settings { arch, ..Settings::new(lists, 1) })).unwrap(), &rankings);
    }
}

proptest! {
    #![proptest_config(seeded(60))]

    #[test]
    fn small_matrices_are_exact_on_every_instruction_set_and_thread_count(dense in matrices(40), lists in rules()) {
        assert_exact_everywhere(&dense, lists);
    }

    #[test]
    fn matrices_of_several_blocks_are_exact(dense in matrices(420), lists in rules()) {
        assert_exact_everywhere(&dense, lists);
    }

    #[test]
    fn counts_in_the_billions_are_exact(counts in prop::collection::vec(1_000_000_000..2_100_000_000_u32, 25), lists in rules()) {
        let count = |a: usize, b: usize| if a == b { 0 } else { counts[5 * a.min(b) + a.max(b)] };
        assert_exact_everywhere(&Dense::of_pairs((0..5).map(|a| (0..5).map(|b| count(a, b)).collect()).collect()), lists);
    }

    #[test]
    fn counting_in_batches_equals_counting_by_hand(
        items in prop::collection::vec(prop::collection::btree_set(prop_oneof![0..8_u32, 0..1500_u32], 0..7), 0..200),
        batch in 1..200_usize,
    ) {
        let items: Vec<Vec<u32>> = items.into_iter().map(Vec::from_iter).collect();
        let mut counts = Counts::new(1500);
        for items in items.chunks(batch) {
            let mut incidence = Incidence::default();
            items.iter().for_each(|item| incidence.push(item.iter().copied()));
            counts.add(&incidence, &Unwatched).unwrap();
        }
        prop_assert_eq!(counts, Dense::of_items(1500, &items).counts());
    }
}

const TOP_3: ListRules = ListRules { top_k: Some(3), min_similarity: 0.0 };

fn uniform(tags: usize, count: u32) -> Dense {
    Dense::of_pairs((0..tags).map(|a| (0..tags).map(|b| if a == b { 0 } else { count }).collect()).collect())
}

#[test]
fn hundreds_of_exact_ties_go_to_the_lower_tag() {
    assert_exact_everywhere(&uniform(300, 1), TOP_3);
}

#[test]
fn a_vector_too_long_for_the_integers_is_an_error() {
    assert!(matches!(uniform(3, 4_000_000_000).model(Settings::new(TOP_3, 1)), Err(Error::Overflow(_))));
}

#[test]
fn lists_that_would_not_fit_are_refused_with_their_size() {
    struct Small;
    impl Monitor for Small {
        fn check(&self, needed: usize) -> tagsim_core::Result<()> {
            if needed > 500_000 { Err(Error::Memory { needed, limit: 500_000 }) } else { Ok(()) }
        }
    }
    let (dense, settings) = (uniform(300, 1), Settings::new(ListRules { top_k: None, ..TOP_3 }, 1));
    let mut model = Model::new(dense.counts(), &dense.vocabulary(&settings), settings, &Small).unwrap();
    assert!(matches!(model.score(&Small), Err(Error::TooManyPairs { pairs: 89_000..=90_000, .. })));
}

#[test]
fn tenants_with_separate_vocabularies_are_exact() {
    // One large tenant and many small ones, interleaved, each a chain so that no row reaches most of its tenant.
    let tenant = |tag: usize| if tag.is_multiple_of(2) { 0 } else { 1 + tag % 46 };
    let count = |a: usize, b: usize| {
        let is_near = a != b && tenant(a) == tenant(b) && a.abs_diff(b) <= if tenant(a) == 0 { 8 } else { 140 };
        if is_near { 1 + (a * b % 3) as u32 } else { 0 }
    };
    assert_exact_everywhere(
        &Dense::of_pairs((0..700).map(|a| (0..700).map(|b| count(a, b)).collect()).collect()),
        TOP_3,
    );
}

#[test]
fn a_matrix_of_several_bands_is_exact() {
    // The scales bring all three widths of lanes, and sums of ones that overflow a byte.
    let scale = |tag: usize| [1, 1, 1, 1, 1, 2, 9, 1][tag % 8] * if tag.is_multiple_of(1000) { 3000 } else { 1 };
    let count = |a: usize, b: usize| {
        let draw = ((a * b + a + b) as u32).wrapping_mul(0x9e37_79b1) >> 20;
        if a != b && draw.is_multiple_of(5) { scale(a).max(scale(b)) } else { 0 }
    };
    let dense = Dense::of_pairs((0..4500).map(|a| (0..4500).map(|b| count(a, b)).collect()).collect());
    let (settings, is_sampled) = (Settings::new(TOP_3, 1), |tag: u32| tag.is_multiple_of(125));
    let (model, rankings) = (dense.model(settings).unwrap(), dense.rankings(&settings, |tag, _| is_sampled(tag)));
    for tag in (0..4500).filter(|&tag| is_sampled(tag)) {
        assert_eq!(model.list(tag).entries, rankings[tag as usize][..7], "the list of tag {tag}");
    }
}

#[test]
fn a_sample_tells_the_size_of_the_matrix() {
    let (mut sample, mut incidence, mut counts) = (PairSample::default(), Incidence::default(), Counts::new(40_000));
    // Each of 1,000 groups has 40 tags on one item, and 10 of them on a second.
    for tags in (0..40_000).step_by(40).flat_map(|first| [first..first + 40, first..first + 10]) {
        sample.add(&Vec::from_iter(tags.clone()));
        incidence.push(tags);
    }
    counts.add(&incidence, &Unwatched).unwrap();
    assert_eq!(MatrixSize::of(&counts, 1), MatrixSize { entries: 1000 * 40 * 39, above_one: 1000 * 10 * 9 });
    assert_eq!(MatrixSize::of(&counts, 2), MatrixSize { entries: 1000 * 10 * 9, above_one: 1000 * 10 * 9 });
    let MatrixSize { entries, above_one } = sample.size();
    assert!(entries.abs_diff(1_560_000) < 30_000 && above_one.abs_diff(90_000) < 9000, "{entries}, {above_one}");
}
