//! Each reader against its definition, worked out for every tag or item.

use proptest::prelude::{Just, Strategy, prop, prop_oneof, proptest};
use tagsim_core::readers::{
    Counted, ItemWeighting, Query, Word, facet_tags, related_tags, search, similar_items, similar_tags, similarity,
    suggest_tags, suggest_tags_by_neighbours,
};
use tagsim_core::{Association, Error, Measure, TagId, Weighting};

use crate::brute_force::Dense;
use crate::histories::weightings;
use crate::in_memory::{ALL_ITEMS, MemoryItems, MemoryMatrix, Request, TAGS, top};
use crate::seeded;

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
    (stored, changed, size, 0.0..800.0, 1..6_u32, weightings()).prop_map(
        |(stored, changed, claimed_size, query_cost, min_count, weighting)| {
            let matrix = MemoryMatrix::new(Dense::of_items(TAGS as usize, &stored), min_count, weighting);
            (matrix, MemoryItems { stored, changed, claimed_size, query_cost, ..Default::default() })
        },
    )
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
        let [shared, a, b] = [matrix.shared(tag, other), matrix.uses(tag), matrix.uses(other)].map(f64::from);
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

/// Each item's present tags in the vocabulary.
fn kept_tags(matrix: &MemoryMatrix, items: &MemoryItems) -> Vec<Vec<TagId>> {
    items.present().map(|(_, tags)| tags.iter().copied().filter(|&tag| matrix.has(tag)).collect()).collect()
}

/// The items that share a tag with `own`, each with its cosine.
fn item_scores(matrix: &MemoryMatrix, kept: &[Vec<TagId>], own: &[TagId], weighting: ItemWeighting) -> Vec<(u32, f32)> {
    let weight = |&tag: &TagId| match weighting {
        ItemWeighting::None => 1.0,
        ItemWeighting::Idf => (16.0 * (ALL_ITEMS as f64 / f64::from(matrix.uses(tag))).ln().powi(2)).floor() + 1.0,
    };
    let sum = |tags: &[TagId], among: &[TagId]| tags.iter().filter(|tag| among.contains(tag)).map(weight).sum::<f64>();
    let scored =
        (0..).zip(kept).map(|(item, tags)| (item, (sum(tags, own) / (sum(own, own) * sum(tags, tags)).sqrt()) as f32));
    scored.filter(|&(_, score)| score > 0.0).collect()
}

fn mean_probability(matrix: &MemoryMatrix, given: &[TagId], other: TagId) -> f64 {
    mean(given.iter().map(|&tag| f64::from(matrix.shared(tag, other)) / f64::from(matrix.uses(tag))))
}

/// The score of each item that is found.
fn search_scores(matrix: &MemoryMatrix, items: &MemoryItems, query: &Query) -> Vec<(u32, f64)> {
    let mut scores = Vec::new();
    for ((item, tags), kept) in items.present().zip(kept_tags(matrix, items)) {
        let fit = |word: &&Word| {
            let strength = |&tag: &TagId| {
                let centre = query.sense.or(word.label)?;
                let shared = f64::from(if tag == centre { matrix.uses(tag) } else { matrix.shared(centre, tag) });
                let [own, centre] = [tag, centre].map(|tag| f64::from(matrix.uses(tag)));
                Some((shared / if query.counted == Counted::Users { own + 5.0 } else { (own * centre).sqrt() }).sqrt())
            };
            let others = kept.iter().filter(|&&tag| !word.typed.contains(&tag) && word.label != Some(tag));
            let (sum, size) = (others.filter_map(strength).sum::<f64>(), kept.len().max(2) as f64);
            let base = f64::from(u8::from(query.sense.is_none()));
            if query.counted == Counted::Users {
                (base + sum) / (size + 1.0)
            } else {
                (base / 2.0 + sum) / size.powf(1.5)
            }
        };
        let met: Vec<_> = query.words.iter().filter(|word| word.tags().any(|tag| tags.contains(&tag))).collect();
        let is_enough = !met.is_empty() && (met.len() == query.words.len() || !query.needs_all_words);
        if is_enough && !query.excluded.iter().any(|tag| tags.contains(tag)) {
            let has_typed = met.iter().flat_map(|word| &word.typed).any(|tag| tags.contains(tag));
            let share = (met.len() as f64 - 1.0 + mean(met.iter().map(fit))) / query.words.len() as f64;
            scores.push((item, share / 2.0 + if has_typed { 0.5 } else { 0.0 }));
        }
    }
    scores
}

fn few_tags(sizes: std::ops::Range<usize>) -> impl Strategy<Value = Vec<TagId>> {
    prop::collection::btree_set(tag(), sizes).prop_map(Vec::from_iter)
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
        let score = |other| mean_probability(&matrix, &known, other);
        let others = matrix.vocabulary().filter(|other| !given.contains(other) && *other != 2);
        let expected = top(others.map(|other| (other, score(other) as f32)).filter(|&(_, score)| score > 0.0), n);
        assert_eq!(top(suggest_tags(&mut matrix, &given, |tag| tag != 2, n), n), expected);
    }

    #[test]
    fn the_nearest_items_vote((mut matrix, items) in spaces(), mut given in few_tags(0..4)) {
        given.retain(|&tag| matrix.has(tag));
        let kept = kept_tags(&matrix, &items);
        let mut voters = item_scores(&matrix, &kept, &given, ItemWeighting::Idf);
        voters.retain(|&(item, _)| kept[item as usize].iter().any(|tag| !given.contains(tag)));
        let voters = top(voters, 100);
        let votes = |is_for: &dyn Fn(&[TagId]) -> bool| {
            voters.iter().filter(|it| is_for(&kept[it.0 as usize])).map(|it| f64::from(it.1).powi(3)).sum::<f64>()
        };
        let found = suggest_tags_by_neighbours(&items, &mut matrix, &given, |_| true, usize::MAX);
        for tag in 0..TAGS {
            let is_open = matrix.has(tag) && !given.contains(&tag) && !given.is_empty();
            let score = 0.15 * mean_probability(&matrix, &given, tag) + 0.85 * votes(&|tags| tags.contains(&tag)) / votes(&|_| true).max(1e-99);
            let found = found.iter().find(|it| it.0 == tag).map_or(0.0, |it| f64::from(it.1));
            assert!((found - if is_open { score } else { 0.0 }).abs() < 1e-6, "tag {tag}");
        }
    }

    #[test]
    fn facets_are_true_counts_by_any_route((mut matrix, items) in spaces(), given in few_tags(1..4), excluded in few_tags(0..2), n in limit()) {
        let is_listed = |tags: &&Vec<TagId>| given.iter().all(|tag| tags.contains(tag)) && !excluded.iter().any(|tag| tags.contains(tag));
        let listed: Vec<_> = items.present().map(|(_, tags)| tags).filter(is_listed).collect();
        let shared = |other| listed.iter().filter(|tags| tags.contains(&other)).count() as u32;
        let others = matrix.vocabulary().filter(|&other| !given.contains(&other) && shared(other) > 0);
        let jaccard = |other| f64::from(shared(other)) / f64::from(listed.len() as u32 + matrix.uses(other).saturating_sub(shared(other)));
        let expected = top(others.map(|other| (other, jaccard(other) as f32)), n);
        let found = facet_tags(&items, &mut matrix, (&given, &excluded), Association::Jaccard, n);
        assert!(found.iter().all(|&(other, _, count)| count == shared(other)));
        assert_eq!(top(found.iter().map(|&(other, score, _)| (other, score)), n), expected);
    }

    #[test]
    fn similar_items_are_the_same_by_any_route((mut matrix, items) in spaces(), item in 0..ITEMS / 2, n in limit()) {
        let kept = kept_tags(&matrix, &items);
        let own = kept.get(item as usize).cloned().unwrap_or_default();
        for weighting in [ItemWeighting::None, ItemWeighting::Idf] {
            let expected = top(item_scores(&matrix, &kept, &own, weighting).into_iter().filter(|it| it.0 != item), n);
            assert_eq!(similar_items(&items, &mut matrix, &item, weighting, n), expected);
        }
    }

    #[test]
    fn search_ranks_by_spelling_words_and_fit(
        (mut matrix, items) in spaces(),
        words in prop::collection::vec((few_tags(1..4), 0..3_usize), 0..4),
        counted in prop::sample::select(vec![Counted::Items, Counted::Users]),
        (needs_all_words, excluded, sense, n) in (prop::bool::ANY, few_tags(0..2), prop::option::of(tag()), limit()),
    ) {
        let word = |(tags, typed): &(Vec<TagId>, usize)| {
            let (typed, variants) = tags.split_at(tags.len().min(*typed));
            Word { typed: typed.into(), variants: variants.into(), label: Some(tags[0]).filter(|&tag| matrix.has(tag)) }
        };
        let query = Query { counted, words: words.iter().map(word).collect(), needs_all_words, excluded, sense: sense.filter(|&tag| matrix.has(tag)) };
        let expected = search_scores(&matrix, &items, &query);

        // The sums are made in another order, so the scores agree only up to rounding. The cut at `n` is exact.
        let all = search(&items, &mut matrix, &query, usize::MAX);
        assert_eq!(all.len(), expected.len());
        for (item, score) in expected {
            assert!(all.iter().any(|found| found.0 == item && (f64::from(found.1) - score).abs() < 1e-6), "item {item}");
        }
        assert_eq!(search(&items, &mut matrix, &query, n), top(all, n));
    }
}

/// What `similar_items` asks for, when the item has a rare tag 0 and a popular tag 1, and one other item has both.
fn requests(n: usize, claimed_size: Option<u64>, query_cost: f64) -> Vec<Request> {
    let stored = [vec![vec![0, 1]; 2], vec![vec![1]; 100]].concat();
    let mut matrix = MemoryMatrix::new(Dense::of_items(2, &stored), 1, Weighting::Count);
    let items = MemoryItems { stored, claimed_size, query_cost, ..Default::default() };
    assert_eq!(similar_items(&items, &mut matrix, &0, ItemWeighting::None, n).len(), n);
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
    assert_eq!(similar_tags(&mut matrix, 0, Measure::Cosine, 0.0), Err(damage));
}
