//! Counts and changes from several shards, each under its own ids, add up to those of all items.

use proptest::prelude::*;
use tagsim_core::{Change, ChangeSum, Counts, Incidence, TagId, Unwatched, entries, pack};

use crate::brute_force::Dense;
use crate::seeded;

const TAGS: u32 = 40;

type TagSets = Vec<Vec<TagId>>;

fn items() -> impl Strategy<Value = TagSets> {
    prop::collection::vec(prop::collection::btree_set(0..TAGS, 0..9).prop_map(Vec::from_iter), 0..40)
}

/// Our id for each of the shard's, and its items before and after, under its own ids.
fn shards() -> impl Strategy<Value = Vec<(Vec<TagId>, TagSets, TagSets)>> {
    prop::collection::vec((Just(Vec::from_iter(0..TAGS)).prop_shuffle(), items(), items()), 0..4)
}

fn incidence(items: &TagSets) -> Incidence {
    let mut incidence = Incidence::default();
    items.iter().for_each(|item| incidence.push(item.iter().copied()));
    incidence
}

fn by_hand<'a>(shards: impl Iterator<Item = (&'a Vec<TagId>, &'a TagSets)>) -> Counts {
    let rename = |(ids, items): (&'a Vec<TagId>, &'a TagSets)| {
        items.iter().map(move |item| item.iter().map(|&tag| ids[tag as usize]).collect())
    };
    Dense::of_items(TAGS as usize, &shards.flat_map(rename).collect::<TagSets>()).counts()
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn stored_counts_add_up_page_by_page(shards in shards(), page in 1..4_usize) {
        let mut sum = Counts::new(TAGS as usize);
        for (ids, items, _) in &shards {
            let rows = Dense::of_items(TAGS as usize, items).counts().rows;
            let pairs = (0..).zip(&rows).flat_map(|(tag, row)| entries(row).map(move |(other, count)| ((tag, other), count)));
            let chunks: Vec<_> = pack::encode_counts(pairs).into_iter().map(|chunk| chunk.bytes).collect();
            let ids: Vec<_> = ids.iter().copied().map(Some).collect();
            chunks.chunks(page).for_each(|page| sum.add_chunks(page, &ids, &Unwatched).unwrap());
        }
        prop_assert_eq!(sum.rows, by_hand(shards.iter().map(|shard| (&shard.0, &shard.1))).rows);
    }

    #[test]
    fn packed_changes_lead_there_and_back(shards in shards()) {
        let before = by_hand(shards.iter().map(|shard| (&shard.0, &shard.1)));
        let after = by_hand(shards.iter().map(|shard| (&shard.0, &shard.2)));
        for (times, mut counts, expected) in [(1, before.clone(), &after), (-1, after.clone(), &before)] {
            let mut sum = ChangeSum::default();
            for (ids, old, new) in &shards {
                let (tags, packed) = pack::encode_change(&Change::between(&incidence(old), &incidence(new), |_| true, &Unwatched).unwrap());
                sum.add(&packed, &Vec::from_iter(tags.iter().map(|&tag| ids[tag as usize])), times).unwrap();
            }
            let change = sum.finish();
            prop_assert!(change.pairs.is_sorted_by(|a, b| a.0 < b.0) && change.pairs.iter().all(|pair| pair.1 != 0));
            counts.apply(&change, &Unwatched).unwrap();
            prop_assert_eq!(&counts, expected);
        }
    }
}
