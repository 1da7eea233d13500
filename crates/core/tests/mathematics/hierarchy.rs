//! The hierarchy against its definition.

use proptest::prelude::{Strategy, prop, prop_assert_eq, proptest};
use tagsim_core::{Hierarchy, TagId, Unwatched};

use crate::brute_force::Dense;
use crate::seeded;

const TAGS: usize = 16;

/// A tag mostly comes with the tags above it in a binary tree.
fn items() -> impl Strategy<Value = Vec<Vec<TagId>>> {
    let item = (1..TAGS as TagId, 0..10_u32, 0..TAGS as TagId).prop_map(|(leaf, left_out, stray)| {
        let path = (0..4).filter(|&step| step != left_out).map(|step| leaf >> step);
        Vec::from_iter(std::collections::BTreeSet::from_iter(path.chain([stray])))
    });
    prop::collection::vec(item, 0..80)
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn no_link_follows_from_others(items in items(), least in prop::sample::select(vec![0.0, 0.3, 0.5, 0.8, 1.0])) {
        let Dense { items, pairs } = Dense::of_items(TAGS, &items);
        let probability = |a: usize, b: usize| f64::from(pairs[a][b]) / f64::from(items[a]);
        let is_link = |a: usize, b: usize| pairs[a][b] > 0 && items[b] > items[a] && probability(a, b) >= least;
        let all = || (0..TAGS).flat_map(|a| (0..TAGS).map(move |b| (a, b)));
        let mut leads: [[bool; TAGS]; TAGS] = std::array::from_fn(|a| std::array::from_fn(|b| is_link(a, b)));
        for via in 0..TAGS {
            all().for_each(|(a, b)| leads[a][b] |= leads[a][via] && leads[via][b]);
        }
        let direct = all().filter(|&(a, b)| is_link(a, b) && !(0..TAGS).any(|via| leads[a][via] && leads[via][b]));
        let expected: Vec<_> = direct.map(|(a, b)| (a as TagId, b as TagId, probability(a, b) as f32)).collect();

        let mut hierarchy = Hierarchy::new(items.clone(), least);
        all().filter(|&(a, b)| pairs[a][b] > 0).for_each(|(a, b)| hierarchy.offer(a as TagId, b as TagId, pairs[a][b]));
        let links = hierarchy.links(&Unwatched).unwrap();
        let mut found: Vec<_> = links.iter().map(|link| (link.tag, link.broader, link.probability)).collect();
        found.sort_by_key(|&(tag, broader, _)| (tag, broader));
        prop_assert_eq!(found, expected);
    }
}
