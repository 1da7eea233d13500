//! The stored formats give back what went in, and survive any bytes.

use std::collections::BTreeMap;

use proptest::prelude::*;
use tagsim_core::pack::{self, PackedStats, TagStats, key_pair};
use tagsim_core::{Entry, Error, List};

use crate::decoders::decode_all;
use crate::seeded;

fn pair() -> impl Strategy<Value = (u32, u32)> {
    let id = || prop_oneof![9 => 0..40_u32, 1 => 0..i32::MAX as u32];
    (id(), id()).prop_filter("a tag has no count with itself", |(a, b)| a != b)
}

fn items_below_bits(bits: u32) -> impl Strategy<Value = Vec<Vec<u32>>> {
    prop::collection::vec(prop::collection::btree_set(0..u32::MAX >> (32 - bits), 0..6).prop_map(Vec::from_iter), 0..20)
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn changed_counts_decode_to_their_sums(
        old in prop::collection::btree_map(pair(), prop_oneof![1..3_i64, 1..2_000_000_000_i64], 1..380),
        added in prop::collection::btree_map(pair(), 1..5_i64, 0..900),
        removed in 1..4_usize,
    ) {
        let stored = pack::change_counts(None, &Vec::from_iter(old.clone())).unwrap();
        let mut changes = added;
        changes.extend(old.iter().step_by(removed).map(|(&pair, count)| (pair, -count)));
        let mut expected = old;
        changes.iter().for_each(|(&pair, change)| *expected.entry(pair).or_default() += change);
        expected.retain(|_, count| *count > 0);

        let mut entries = Vec::new();
        for chunk in pack::change_counts(Some(&stored[0].bytes), &Vec::from_iter(changes)).unwrap() {
            pack::decode_counts(&chunk.bytes, &mut entries).unwrap();
            prop_assert_eq!(chunk.last, entries.last().unwrap().0);
        }
        prop_assert_eq!(entries.into_iter().map(|(key, count)| (key_pair(key), count.into())).collect::<BTreeMap<_, i64>>(), expected);
    }

    #[test]
    fn items_come_back(items in (14..=32_u32).prop_flat_map(items_below_bits)) {
        let mut decoded = Vec::new();
        let bytes = pack::encode_items(items.iter().map(Vec::as_slice));
        pack::decode_items(&bytes, u32::MAX as usize, |tags| decoded.push(tags.to_vec())).unwrap();
        prop_assert_eq!(decoded, items);
    }

    #[test]
    fn lists_and_stats_come_back(tag: u32, score in 0.0..1.0_f32, bound in prop::option::of(0.0..1.0_f32), squared_length: u64, part in prop::option::of(0..64_u8)) {
        let (list, stats) = (List { entries: vec![Entry { tag, score }], bound }, TagStats { items: tag, squared_length, part });
        prop_assert_eq!(pack::decode_list(&pack::encode_list(&list)).unwrap(), list);
        let bytes = pack::encode_stats([TagStats::default(), stats].into_iter());
        prop_assert_eq!(PackedStats::new(&bytes).unwrap().get(1), Some(stats));
    }
}

proptest! {
    #![proptest_config(seeded(20_000))]

    #[test]
    fn any_bytes_give_a_sound_value_or_an_error(bytes in prop::collection::vec(prop_oneof![0..4_u8, any::<u8>(), Just(255)], 0..40)) {
        decode_all(&[&[pack::FORMAT][..], &bytes].concat());
    }
}

#[test]
fn an_unknown_version_and_a_count_below_zero_are_errors() {
    assert_eq!(pack::decode_list(&[9, 0, 0]), Err(Error::UnknownFormat(9)));
    assert!(matches!(pack::change_counts(None, &[((1, 2), -1)]), Err(Error::Damaged(_))));
}
