//! Each reader against its definition, worked out for every tag or item.

use proptest::prelude::{Just, Strategy, prop, prop_oneof, proptest};
use tagsim_core::readers::{related_tags, search, similar_items, similar_tags, similarity, suggest_tags};
use tagsim_core::{Association, ClusterRules, Error, Measure, TagId, Weighting};

use crate::brute_force::Dense;
use crate::histories::weightings;
use crate::in_memory::{MemoryItems, MemoryMatrix, Request, top};
use crate::seeded;

const TAGS: u32 = 28;
const ITEMS: u32 = 70;

/// The first few tags are popular.
fn tag() -> impl Strategy<Value = TagId> {
    prop_oneof![0..4_u32, 0..TAGS]
}

fn tag_set() -> impl Strategy<Value = Vec<TagId>> {
    let set = |sizes| prop::collection::btree_set(tag(), sizes).prop_map(Vec::from_iter);
    prop_oneof![12 => set(0..6), 1 => set(11..15)]
}

fn limit() -> impl Strategy<Value = usize> {
    prop_oneof![4 => 0..8_usize, 1 => Just(usize::MAX)]
}

/// The store's sizes give budgets for no query, for one or two, and for all.
fn spaces() -> impl Strategy<Value = (MemoryMatrix, MemoryItems)> {
    let stored = prop::collection::vec(tag_set(), 0..ITEMS as usize);
    let changed = prop::collection::btree_map(0..ITEMS, tag_set(), 0..8);
    let size = prop::sample::select(vec![None, Some(0), Some(30_000), Some(45_000), Some(60_000), Some(1 << 30)]);
    (stored, changed, size, 0.0..800.0, 1..6_u32, weightings()).prop_map(|(stored, changed, claimed_size, query_cost, min_count, weighting)| {
        let matrix = MemoryMatrix::new(Dense::of_items(TAGS as usize, &stored), min_count, weighting);
        (matrix, MemoryItems { stored, changed, claimed_size, query_cost, ..Default::default() })
    })
}

fn vector_score(matrix: &MemoryMatrix, a: TagId, b: TagId, measure: Measure) -> f64 {
    let [ab, aa, bb] = [(a, b), (a, a), (b, b)].map(|(a, b)| matrix.dot(a, b) as f64);
    match measure {
        _ if ab == 0.0 => 0.0,
        Measure::Cosine => ab / (aa * bb).sqrt(),
        Measure::Dice => 2.0 * ab / (aa + bb),
        Measure::Tanimoto => ab / (aa + bb - ab),
    }
}

fn related(matrix: &MemoryMatrix, tag: TagId, measure: Association, n: usize) -> Vec<(TagId, f32)> {
    let score = |other| {
        let [shared, a, b] = [matrix.shared(tag, other), matrix.items(tag), matrix.items(other)].map(f64::from);
        match measure {
            Association::Cosine => shared / (a * b).sqrt(),
            Association::Probability => shared / a,
            Association::Count => shared,
            Association::Jaccard => shared / (a + b - shared),
            Association::Overlap => shared / a.min(b),
        }
    };
    let others = matrix.vocabulary().filter(|&other| matrix.has(tag) && matrix.shared(tag, other) > 0);
    top(others.map(|other| (other, score(other) as f32)), n)
}

fn mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len();
    values.sum::<f64>() / count as f64
}

fn mean_cosine(matrix: &MemoryMatrix, tag: TagId, cluster: &[TagId]) -> f64 {
    mean(cluster.iter().map(|&member| vector_score(matrix, tag, member, Measure::Cosine)))
}

fn cluster(matrix: &MemoryMatrix, seed: TagId) -> Vec<TagId> {
    let (rules, mut members) = (ClusterRules::DEFAULT, vec![seed]);
    for (tag, _) in related(matrix, seed, Association::Cosine, rules.candidates) {
        if mean_cosine(matrix, tag, &members) as f32 > rules.join_similarity as f32 {
            members.push(tag);
        }
    }
    members
}

/// Each item's present tags in the vocabulary.
fn kept_tags(matrix: &MemoryMatrix, items: &MemoryItems) -> Vec<Vec<TagId>> {
    items.present().map(|(_, tags)| tags.iter().copied().filter(|&tag| matrix.has(tag)).collect()).collect()
}

/// The score of each item that has any of the words.
fn search_scores(
    matrix: &MemoryMatrix,
    items: &MemoryItems,
    words: &[Vec<TagId>],
    sense: Option<TagId>,
) -> Vec<(u32, f64)> {
    let cluster_of = |word: &Vec<TagId>| {
        let mut members = cluster(matrix, sense.unwrap_or(word[0]));
        if !members.contains(&word[0]) {
            members.push(word[0]);
        }
        members
    };
    let clusters: Vec<_> = words.iter().map(cluster_of).collect();
    let mut scores = Vec::new();
    for (item, tags) in (0..).zip(kept_tags(matrix, items)) {
        let met = words.iter().zip(&clusters).filter(|(word, _)| word.iter().any(|tag| tags.contains(tag)));
        let focus = if tags.len() > 10 { (10.0 / tags.len() as f64).sqrt() } else { 1.0 };
        let fits: Vec<f64> =
            met.map(|(_, cluster)| focus * mean(tags.iter().map(|&tag| mean_cosine(matrix, tag, cluster)))).collect();
        if !fits.is_empty() {
            scores.push((item, (fits.len() as f64 - 1.0 + mean(fits.into_iter())) / words.len() as f64));
        }
    }
    scores
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn similar_tags_and_similarity_follow_the_formulas((mut matrix, _) in spaces(), tag in tag(), least in prop_oneof![Just(0.0), 0.0..1.0_f32]) {
        for measure in [Measure::Cosine, Measure::Dice, Measure::Tanimoto] {
            let mut expected = Vec::new();
            for other in 0..TAGS {
                let score = (matrix.has(tag) && matrix.has(other)).then(|| vector_score(&matrix, tag, other, measure) as f32);
                assert_eq!(similarity(&mut matrix, tag, other, measure), Ok(score));
                expected.extend(score.filter(|&score| other != tag && score > 0.0 && score >= least).map(|score| (other, score)));
            }
            assert_eq!(top(similar_tags(&mut matrix, tag, measure, least).unwrap(), usize::MAX), top(expected, usize::MAX));
        }
    }

    #[test]
    fn the_bounded_search_loses_no_related_tag((mut matrix, _) in spaces(), tag in tag(), n in limit()) {
        use Association::{Cosine, Count, Jaccard, Overlap, Probability};
        for measure in [Cosine, Probability, Count, Jaccard, Overlap] {
            let found = related_tags(&mut matrix, tag, measure, n);
            assert!(found.iter().all(|&(other, _, shared)| shared == matrix.shared(tag, other)));
            assert_eq!(top(found.iter().map(|&(other, score, _)| (other, score)), n), related(&matrix, tag, measure, n));
        }
    }

    #[test]
    fn suggestions_are_mean_probabilities((mut matrix, _) in spaces(), given in tag_set(), n in limit()) {
        let known: Vec<TagId> = given.iter().copied().filter(|&tag| matrix.has(tag)).collect();
        let score = |other| mean(known.iter().map(|&tag| f64::from(matrix.shared(tag, other)) / f64::from(matrix.items(tag))));
        let others = matrix.vocabulary().filter(|other| !given.contains(other));
        let expected = top(others.map(|other| (other, score(other) as f32)).filter(|&(_, score)| score > 0.0), n);
        assert_eq!(top(suggest_tags(&mut matrix, &given, n), n), expected);
    }

    #[test]
    fn similar_items_are_the_same_by_any_route((mut matrix, items) in spaces(), item in 0..ITEMS / 2, n in limit()) {
        let kept = kept_tags(&matrix, &items);
        let own = kept.get(item as usize).cloned().unwrap_or_default();
        let cosine = |tags: &[TagId]| tags.iter().filter(|tag| own.contains(tag)).count() as f64 / ((own.len() * tags.len()) as f64).sqrt();
        let scored = (0..).zip(&kept).map(|(other, tags)| (other, cosine(tags) as f32));
        let expected = top(scored.filter(|&(other, score)| other != item && score > 0.0), n);
        assert_eq!(similar_items(&items, &mut matrix, &item, n), expected);
    }

    #[test]
    fn search_ranks_by_words_and_fit((mut matrix, items) in spaces(), mut tags in tag_set(), spellings in 1..3_usize, sense in prop::option::of(tag()), n in limit()) {
        tags.retain(|&tag| matrix.has(tag));
        let words: Vec<Vec<TagId>> = tags.chunks(spellings).map(Vec::from).collect();
        let sense = sense.filter(|&tag| matrix.has(tag));
        let expected = search_scores(&matrix, &items, &words, sense);

        // The sums are made in another order, so the scores agree only up to rounding. The cut at `n` is exact.
        let all = search(&items, &mut matrix.clone(), &mut matrix, words.clone(), sense, usize::MAX).unwrap();
        assert_eq!(all.len(), expected.len());
        for (item, score) in expected {
            assert!(all.iter().any(|found| found.0 == item && (f64::from(found.1) - score).abs() < 1e-6), "item {item}");
        }
        let repeated = words.iter().rev().chain(&words).cloned().collect();
        assert_eq!(search(&items, &mut matrix.clone(), &mut matrix, repeated, sense, n), Ok(top(all, n)));
    }
}

/// What `similar_items` asks for, when the item has a rare tag 0 and a popular tag 1, and one other item has both.
fn requests(n: usize, claimed_size: Option<u64>, query_cost: f64) -> Vec<Request> {
    let stored = [vec![vec![0, 1]; 2], vec![vec![1]; 100]].concat();
    let mut matrix = MemoryMatrix::new(Dense::of_items(2, &stored), 1, Weighting::Count);
    let items = MemoryItems { stored, claimed_size, query_cost, ..Default::default() };
    assert_eq!(similar_items(&items, &mut matrix, &0, n).len(), n);
    items.requests.into_inner()
}

#[test]
fn a_popular_tag_is_queried_only_if_it_can_change_the_answer() {
    assert_eq!(requests(1, None, 0.0), [Request::Query(vec![0])]);
    assert_eq!(requests(2, None, 0.0), [Request::Query(vec![0]), Request::Query(vec![1])]);
}

#[test]
fn the_store_is_scanned_once_queries_would_cost_more() {
    assert_eq!(requests(2, Some(100), 0.0), [Request::Scan]);
    assert_eq!(requests(2, Some(1_000_000), 0.0), [Request::Query(vec![0]), Request::Query(vec![1])]);
    assert_eq!(requests(2, Some(1_000_000), 15_000.0), [Request::Query(vec![0]), Request::Scan]);
    assert_eq!(requests(2, Some(1_000_000), 25_000.0), [Request::Scan]);
}

#[test]
fn a_count_of_an_unknown_tag_is_damage() {
    let mut matrix = MemoryMatrix::new(Dense::of_items(2, &[vec![0, 1]]), 1, Weighting::Count);
    matrix.dense.pairs[1].push(1);
    let damage = Error::Damaged("a count belongs to an unknown tag");
    assert_eq!(similar_tags(&mut matrix, 0, Measure::Cosine, 0.0), Err(damage.clone()));
    assert_eq!(search(&MemoryItems::default(), &mut matrix.clone(), &mut matrix, vec![vec![1]], None, 1), Err(damage));
}
