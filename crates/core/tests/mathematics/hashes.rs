//! The hash filter: hashes, orders, filtered lists and the trade-off.

use std::collections::BTreeSet;

use proptest::prelude::*;
use tagsim_core::{
    DimensionOrder, Error, Grid, HashRules, HubRule, ListRules, Model, Monitor, Settings, TagId, Unwatched,
    cluster_hash,
};

use crate::brute_force::{Dense, assert_lists};
use crate::histories::{Afterwards, histories, replay, tolerances};
use crate::lists::{matrices, rules};
use crate::seeded;

const ALL_PAIRS: ListRules = ListRules { top_k: None, min_similarity: 0.0 };

fn hub_rules() -> impl Strategy<Value = HubRule> {
    let limit = || prop::option::weighted(0.3, (0..40_u8).prop_map(f64::from));
    let quota = prop::option::weighted(0.6, prop_oneof![4 => 0.0..0.4, 1 => Just(1.0)]);
    (limit(), limit(), quota, prop::option::weighted(0.3, 0..5_usize)).prop_map(|(sum, norm, quota, most)| HubRule {
        sum,
        norm,
        quota,
        most,
    })
}

fn alphas() -> impl Strategy<Value = f64> {
    prop_oneof![Just(0.0), Just(0.5), 0.0..1.0]
}

fn hash_rules() -> impl Strategy<Value = HashRules> {
    let order = prop::sample::select(vec![DimensionOrder::Topic, DimensionOrder::Value]);
    (prop_oneof![4 => 1..6_usize, 1 => 6..=64_usize], alphas(), hub_rules(), order)
        .prop_map(|(parts, alpha, hubs, order)| HashRules { parts, alpha, hubs, order })
}

/// Each tag's heaviest parts and whether it is a hub, by the definitions.
struct ByHand(Vec<(BTreeSet<usize>, bool)>);

impl ByHand {
    fn new(dense: &Dense, settings: &Settings, rules: HashRules, part: impl Fn(TagId) -> usize) -> Self {
        let vocabulary = dense.vocabulary(settings);
        let vector = |tag: usize| vocabulary.iter().map(move |&d| (d, u64::from(dense.pairs[tag][d as usize])));
        let sum = |tag: usize| vector(tag).map(|(_, count)| count).sum::<u64>();
        let sums: Vec<u64> = vocabulary.iter().map(|&tag| sum(tag as usize)).collect();
        let HubRule { sum: most_sum, norm, quota, most } = rules.hubs;
        let places = ((quota.unwrap_or(0.0) * sums.len() as f64) as usize).min(most.unwrap_or(usize::MAX));
        let label = |tag| {
            let (total, mut weights) = (sum(tag), vec![0; rules.parts]);
            vector(tag).for_each(|(dimension, count)| weights[part(dimension)] += count);
            let (mut chosen, mut taken) = (BTreeSet::new(), 0);
            while total > 0 && taken as f64 / total as f64 <= rules.alpha {
                let heaviest = (0..rules.parts).rev().max_by_key(|&part| weights[part]).unwrap();
                taken += std::mem::take(&mut weights[heaviest]);
                chosen.insert(heaviest);
            }
            let length = (vector(tag).map(|(_, count)| count * count).sum::<u64>() as f64).sqrt();
            let in_quota = total > 0 && sums.iter().filter(|&&other| other >= total).count() <= places;
            (chosen, in_quota || most_sum.is_some_and(|s| total as f64 > s) || norm.is_some_and(|n| length > n))
        };
        Self((0..dense.items.len()).map(label).collect())
    }

    fn is_hub(&self, tag: TagId) -> bool {
        self.0[tag as usize].1
    }

    fn cluster(&self, tag: TagId) -> &BTreeSet<usize> {
        &self.0[tag as usize].0
    }

    fn lets_through(&self, a: TagId, b: TagId) -> bool {
        self.is_hub(a) || self.is_hub(b) || self.cluster(a) == self.cluster(b)
    }
}

fn assert_filtered(model: &Model, dense: &Dense, rules: HashRules) {
    let part = |tag: TagId| model.stats(tag).part.map_or(tag as usize % rules.parts, usize::from);
    let by_hand = ByHand::new(dense, &model.settings, rules, part);
    assert_lists(model, &dense.rankings(&model.settings, |a, b| by_hand.lets_through(a, b)));
    for (tag, hashed) in model.hashes(rules, &Unwatched).unwrap() {
        let bits = (0..64).filter(|part| (hashed.hash << part) >> 63 == 1).collect();
        assert_eq!((&bits, hashed.is_hub, hashed.part.into()), (by_hand.cluster(tag), by_hand.is_hub(tag), part(tag)));
    }
}

fn assert_tradeoff(dense: &Dense, grid: &Grid, monitor: &dyn Monitor) {
    let settings = Settings::new(ALL_PAIRS, 1);
    let (model, tags) = (dense.model(settings).unwrap(), dense.vocabulary(&settings));
    let rankings = dense.rankings(&settings, |a, b| a < b);
    let outcomes = model.tradeoff(grid, monitor).unwrap();
    assert_eq!(outcomes.len(), grid.parts.len() * grid.alphas.len() * grid.hubs.len() * grid.thresholds.len());
    for outcome in outcomes {
        let rules = HashRules { parts: outcome.parts, alpha: outcome.alpha, hubs: outcome.hub_rule, order: grid.order };
        let mut parts = vec![0; tags.len()];
        model.hashes(rules, &Unwatched).unwrap().iter().for_each(|(tag, hashed)| parts[*tag as usize] = hashed.part);
        let by_hand = ByHand::new(dense, &settings, rules, |tag| parts[tag as usize].into());

        let pairs = || tags.iter().flat_map(|&a| (a + 1..tags.len() as TagId).map(move |b| (a, b)));
        let scores = || (0..).zip(&rankings).flat_map(|(a, list)| list.iter().map(move |e| (a, e.tag, e.score as f64)));
        let high = || scores().filter(|&(_, _, score)| score > outcome.threshold);
        let clustered = || tags.iter().copied().filter(|&tag| !by_hand.is_hub(tag));
        let expected = [
            clustered().map(|tag| by_hand.cluster(tag)).collect::<BTreeSet<_>>().len(),
            tags.len() - clustered().count(),
            pairs().filter(|&(a, b)| by_hand.lets_through(a, b)).count(),
            high().count(),
            high().filter(|&(a, b, _)| !by_hand.lets_through(a, b)).count(),
        ];
        let found =
            [outcome.clusters, outcome.hubs, outcome.computed_pairs, outcome.high_pairs, outcome.skipped_high_pairs];
        assert_eq!(found, expected.map(|count| count as u64), "{outcome:?}");

        let together = |a, b| !by_hand.is_hub(a) && !by_hand.is_hub(b) && by_hand.lets_through(a, b);
        let sum: f64 = scores().filter(|&(a, b, _)| together(a, b)).map(|(_, _, score)| score).sum();
        match pairs().filter(|&(a, b)| together(a, b)).count() {
            0 => assert_eq!(outcome.mean_similarity, None),
            pairs => assert!((outcome.mean_similarity.unwrap() - sum / pairs as f64).abs() < 1e-6, "{outcome:?}"),
        }
    }
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn a_filtered_build_lists_just_the_pairs_that_get_through(dense in matrices(200), lists in rules(), rules in hash_rules()) {
        assert_filtered(&dense.filtered_model(Settings::new(lists, 1), Some(rules)).unwrap(), &dense, rules);
    }

    #[test]
    fn parts_differ_in_length_by_at_most_one(dense in matrices(100), rules in hash_rules()) {
        let mut lengths = vec![0; rules.parts];
        let hashes = dense.model(Settings::new(ALL_PAIRS, 1)).unwrap().hashes(rules, &Unwatched).unwrap();
        hashes.iter().for_each(|(_, hashed)| lengths[usize::from(hashed.part)] += 1);
        prop_assert!(lengths.is_sorted_by(|a, b| a >= b) && lengths[0] <= lengths[rules.parts - 1] + 1);
    }

    #[test]
    fn the_order_depends_on_neither_ids_nor_threads(dense in matrices(200), rules in hash_rules()) {
        let (settings, last) = (Settings::new(ALL_PAIRS, 1), dense.items.len().saturating_sub(1) as TagId);
        let reversed = Dense::of_pairs(dense.pairs.iter().rev().map(|row| row.iter().rev().copied().collect()).collect());
        let sorted = dense.vocabulary(&settings);
        let hashes = |dense: &Dense, sorted: Vec<TagId>, threads| {
            let model = Model::new(dense.counts(), &sorted, settings, &Unwatched).unwrap();
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
            pool.install(|| model.hashes(rules, &Unwatched)).unwrap().into_iter().map(|(_, hashed)| hashed).collect::<Vec<_>>()
        };
        prop_assert_eq!(hashes(&reversed, sorted.iter().map(|tag| last - tag).collect(), 3), hashes(&dense, sorted, 1));
    }

    #[test]
    fn the_tradeoff_equals_counting_pair_by_pair(
        dense in matrices(40),
        rules in hash_rules(),
        alphas in prop::collection::vec(alphas(), 1..3),
        hubs in prop::collection::vec(hub_rules(), 1..5),
        thresholds in prop::collection::vec(prop_oneof![alphas(), Just(1.0)], 1..4),
    ) {
        assert_tradeoff(&dense, &Grid { order: rules.order, parts: vec![rules.parts, 2], alphas, hubs, thresholds }, &Unwatched);
    }
}

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn small_filtered_histories_end_as_a_fresh_build(history in histories(24, 40, 30), lists in rules(), rules in hash_rules(), min_count in 1..4_u32, dots_budget in 0..6000_usize, tolerance in tolerances()) {
        let settings = Settings { dots_budget, tolerance, ..Settings::new(lists, min_count) };
        replay(24, history, settings, Some(rules), |model, dense, _| assert_filtered(model, dense, rules));
    }
}

proptest! {
    #![proptest_config(seeded(40))]

    #[test]
    fn filtered_histories_that_reach_the_kernel_end_as_a_fresh_build(history in histories(300, 900, 400), lists in rules(), rules in hash_rules(), min_count in 1..4_u32) {
        let settings = Settings { dots_budget: 100_000, ..Settings::new(lists, min_count) };
        replay(300, history, settings, Some(rules), |model, dense, _| assert_filtered(model, dense, rules));
    }
}

#[test]
fn the_papers_vector_hashes_to_1100() {
    assert_eq!(cluster_hash(&[0.0, 6.0, 4.0, 0.0, 0.0, 0.0, 1.0, 0.0], 4, 0.75) >> 60, 0b1100);
}

/// Tags that share items only with those whose id leaves the same remainder.
fn separate_topics(tags: usize, topics: usize) -> Dense {
    let count = |a: usize, b: usize| if a != b && a % topics == b % topics { 1 + (a * b % 3) as u32 } else { 0 };
    Dense::of_pairs((0..tags).map(|a| (0..tags).map(|b| count(a, b)).collect()).collect())
}

#[test]
fn the_topic_order_finds_separate_topics_and_the_value_order_does_not() {
    let model = separate_topics(400, 8).model(Settings::new(ALL_PAIRS, 1)).unwrap();
    let outcome = |order| {
        let grid =
            Grid { order, parts: vec![8], alphas: vec![0.0], hubs: vec![HubRule::default()], thresholds: vec![0.0] };
        model.tradeoff(&grid, &Unwatched).unwrap()[0]
    };
    let (topic, value) = (outcome(DimensionOrder::Topic), outcome(DimensionOrder::Value));
    assert_eq!((topic.clusters, topic.skipped_high_pairs, topic.computed_pairs), (8, 0, 8 * 50 * 49 / 2));
    assert!(value.skipped_high_pairs > 0 && value.computed_pairs > topic.computed_pairs);
}

#[test]
fn the_tradeoff_takes_the_pairs_in_rounds_when_memory_is_short() {
    struct Small;
    impl Monitor for Small {
        fn check(&self, needed: usize) -> tagsim_core::Result<()> {
            if needed > 200_000 { Err(Error::Memory { needed, limit: 200_000 }) } else { Ok(()) }
        }
    }
    let hubs = vec![HashRules::DEFAULT.hubs];
    let grid =
        Grid { order: DimensionOrder::Value, parts: vec![5], alphas: vec![0.3], hubs, thresholds: vec![0.0, 0.9] };
    assert_tradeoff(&separate_topics(200, 3), &grid, &Small);
}

/// Random histories are too small for the kernel to pay for only some tags. These batches are sized so that it does,
/// with few clusters, and so that the clusters would repeat the hubs too often, with many.
#[test]
fn batches_of_a_dense_space_end_as_a_fresh_build() {
    const TAGS: u32 = 2400;
    let draw = |seed: u32| (seed.wrapping_mul(0x9e37_79b1).rotate_left(15).wrapping_mul(0x85eb_ca6b) >> 8) % TAGS;
    let batch = |items: std::ops::Range<u16>, size: u32| {
        let tags = |item: u16| BTreeSet::from_iter((0..size).map(|index| draw(u32::from(item) * 64 + index)));
        (
            items.map(|item| (item, Vec::from_iter(tags(item)))).collect(),
            tagsim_core::Strategy::Recalculate,
            Afterwards::Keep,
        )
    };
    let history = vec![batch(0..600, 60), batch(0..3, 5), batch(600..620, 5), batch(4..9, 3), batch(620..660, 5)];
    let settings = Settings::new(ListRules { top_k: Some(3), min_similarity: 0.0 }, 1);
    for (parts, alpha, quota) in [(2, 0.0, 0.02), (3, 0.4, 0.05), (32, 0.5, 0.3)] {
        let hubs = HubRule { quota: Some(quota), ..HubRule::default() };
        let rules = HashRules { parts, alpha, hubs, order: DimensionOrder::Topic };
        replay(TAGS as usize, history.clone(), settings, Some(rules), |model, dense, _| {
            let mut fresh = Model::new(dense.counts(), &dense.vocabulary(&settings), settings, &Unwatched).unwrap();
            fresh.filter(rules, Some((0..TAGS).map(|tag| model.stats(tag).part).collect()), &Unwatched).unwrap();
            fresh.score(&Unwatched).unwrap();
            assert_lists(model, &Vec::from_iter((0..TAGS).map(|tag| fresh.list(tag).entries)));
        });
    }
}
