//! Semantic clusters, against the rules written out on a dense matrix.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use proptest::prelude::*;
use tagsim_core::{ClusterRules, TagId, Unwatched, Weighting, clusters};

use crate::brute_force::{Dense, compare};
use crate::histories::weightings;
use crate::seeded;

type Cluster = BTreeSet<TagId>;
type Labelled = (TagId, Cluster);

fn mean_cosine(vectors: &[Vec<u32>], some: &Cluster, others: &Cluster) -> f64 {
    let row = |tag: TagId| vectors[tag as usize].iter().map(|&count| f64::from(count));
    let dot = |a, b| row(a).zip(row(b)).map(|(a, b)| a * b).sum::<f64>();
    let cosines =
        some.iter().flat_map(|&a| others.iter().map(move |&b| dot(a, b) / (dot(a, a) * dot(b, b)).sqrt().max(1.0)));
    cosines.sum::<f64>() / (some.len() * others.len()) as f64
}

fn merged(mut left: Vec<Labelled>, absorbs: impl Fn(&Cluster, &Cluster, &Cluster) -> bool) -> Vec<Labelled> {
    left.sort_by_key(|(_, cluster)| Reverse(cluster.len()));
    let mut done = Vec::new();
    while !left.is_empty() {
        let (label, host) = left.remove(0);
        let is_taken = |(_, guest): &mut Labelled| {
            let others = &*guest - &host;
            others.is_empty() || (2 * others.len() <= guest.len() && absorbs(&host, guest, &others))
        };
        done.push((label, left.extract_if(.., is_taken).flat_map(|(_, guest)| guest).chain(host.clone()).collect()));
    }
    done
}

fn by_brute_force(
    dense: &Dense,
    weighting: Weighting,
    labels: &[TagId],
    rules: &ClusterRules,
) -> Vec<tagsim_core::Cluster> {
    let items = |tag: TagId| dense.items[tag as usize];
    let vectors = &dense.vectors(weighting, 1);
    let mut by_use = labels.to_vec();
    by_use.sort_by_key(|&tag| Reverse(items(tag)));
    let mut grown: Vec<Labelled> = Vec::new();
    for &seed in &by_use {
        let shared = |tag: TagId| f64::from(dense.pairs[seed as usize][tag as usize]);
        let score = |tag| (shared(tag) / f64::from(items(seed) * items(tag)).sqrt()) as f32;
        let mut related: Vec<TagId> = labels.iter().copied().filter(|&tag| shared(tag) > 0.0).collect();
        related.sort_by(|&a, &b| score(b).total_cmp(&score(a)));
        let mut cluster = Cluster::from([seed]);
        for tag in related.into_iter().take(rules.candidates) {
            if mean_cosine(vectors, &[tag].into(), &cluster) > rules.join_similarity {
                cluster.insert(tag);
            }
        }
        if cluster.len() > 1 && !grown.iter().any(|(_, earlier)| earlier.contains(&seed)) {
            grown.push((seed, cluster));
        }
    }
    let absorbs = |host: &Cluster, guest: &Cluster, others: &Cluster| {
        (others.len() as f64) < rules.merge_slack * (guest.len() as f64).sqrt()
            || mean_cosine(vectors, others, host) > rules.merge_similarity
    };
    let listed = |(label, cluster): Labelled| tagsim_core::Cluster {
        label,
        tags: by_use.iter().copied().filter(|tag| cluster.contains(tag)).collect(),
    };
    merged(merged(grown, absorbs), |_, _, _| false).into_iter().map(listed).collect()
}

const TAGS: u32 = 120;

/// Each item draws from a short run of tags, so topics overlap.
fn items() -> impl Strategy<Value = Vec<Vec<TagId>>> {
    let item = (0..TAGS / 6, prop::collection::btree_set(0..10_u32, 1..6));
    prop::collection::vec(
        item.prop_map(|(topic, tags)| tags.iter().map(|tag| (6 * topic + tag) % TAGS).collect()),
        0..200,
    )
}

proptest! {
    #![proptest_config(seeded(100))]

    #[test]
    fn clusters_follow_the_rules_on_any_number_of_threads(
        items in items(),
        (join_similarity, merge_similarity, merge_slack, candidates) in (0.1..0.8, 0.1..0.8, 0.0..1.2, 1..12_usize),
        threads in 1..4_usize,
        weighting in weightings(),
    ) {
        let rules = ClusterRules { join_similarity, merge_similarity, merge_slack, candidates };
        let dense = Dense::of_items(TAGS as usize, &items);
        let mut labels: Vec<TagId> = (0..TAGS).filter(|&tag| tag % 11 > 0 && dense.items[tag as usize] > 0).collect();
        labels.sort_by(|&a, &b| compare(a, b));
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let found = pool.install(|| clusters(&dense.counts(), weighting, &labels, &rules, &Unwatched)).unwrap();
        prop_assert_eq!(found, by_brute_force(&dense, weighting, &labels, &rules));
    }
}
