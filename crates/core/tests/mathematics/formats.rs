//! The stored formats give back what went in, and survive any bytes.

use std::collections::BTreeMap;

use proptest::prelude::*;
use tagsim_core::pack::{self, Edit, LogSize, PackedStats, Place, TagStats, key_pair};
use tagsim_core::{Entry, Error, List};

use crate::decoders::decode_all;
use crate::seeded;

fn pair() -> impl Strategy<Value = (u32, u32)> {
    let id = || prop_oneof![9 => 0..40_u32, 1 => 0..i32::MAX as u32];
    (id(), id()).prop_filter("a tag has no count with itself", |(a, b)| a != b)
}

fn stats() -> impl Strategy<Value = TagStats> {
    (any::<(u32, u64, u8, bool)>(), 0..=64_u32, prop::option::of(0..64_u8)).prop_map(
        |((items, length, level, is_unsettled), shift, part)| TagStats {
            items: items.unbounded_shr(shift),
            squared_length: length.unbounded_shr(shift),
            level: level.unbounded_shr(shift / 4),
            part,
            is_unsettled,
        },
    )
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
    fn a_log_row_comes_back(changes in prop::collection::btree_map(1..i32::MAX as u32, -4_000_000_000..4_000_000_000_i64, 0..20), rows: u32) {
        let changes = Vec::from_iter(changes.into_iter().map(|(other, difference)| ((0, other), difference)));
        let (size, mut decoded) = (LogSize { rows, changes: 77 }, Vec::new());
        prop_assert_eq!(pack::decode_log(&pack::encode_log(size, &changes), 0, &mut decoded), Ok(size));
        prop_assert_eq!(decoded, changes);
    }

    #[test]
    fn items_come_back_with_their_patch(
        items in (14..=32_u32).prop_flat_map(items_below_bits),
        added in items_below_bits(20),
        places in prop::collection::vec((any::<bool>(), 0..2_usize), 21),
    ) {
        let (mut added, mut inserted, mut edits, mut expected) = (added.into_iter(), Vec::new(), Vec::new(), Vec::new());
        for (place, &(is_removed, insertions)) in places.iter().enumerate().take(items.len() + 1) {
            for tags in added.by_ref().take(insertions) {
                edits.push(Edit::InsertBefore(place as u32));
                expected.push((Place::Patch(inserted.len()), tags.clone()));
                inserted.push(tags);
            }
            match items.get(place) {
                Some(_) if is_removed => edits.push(Edit::Remove(place as u32)),
                kept => expected.extend(kept.map(|tags| (Place::Packed(place), tags.clone()))),
            }
        }
        let packed = pack::encode_items(items.iter().map(Vec::as_slice));
        let decode = |patch: Option<&[u8]>| {
            let mut decoded = Vec::new();
            pack::weigh_items(&packed, patch, |_| Some(0), |place, tags, _| decoded.push((place, tags.to_vec()))).unwrap();
            decoded
        };
        prop_assert_eq!(decode(Some(&pack::encode_patch(&edits, inserted.iter().map(Vec::as_slice)))), expected);
        prop_assert_eq!(Vec::from_iter(decode(None).into_iter().map(|(_, tags)| tags)), items);
    }

    #[test]
    fn a_list_comes_back(tag: u32, score in 0.0..1.0_f32, bound in prop::option::of(0.0..1.0_f32)) {
        let list = List { entries: vec![Entry { tag, score }], bound };
        prop_assert_eq!(pack::decode_list(&pack::encode_list(&list)).unwrap(), list);
    }

    #[test]
    fn stats_come_back(stats in prop::collection::vec(stats(), 0..4)) {
        let packed = PackedStats::new(&pack::encode_stats(stats.iter().copied())).unwrap();
        prop_assert_eq!(packed.get(stats.len()), TagStats::default());
        prop_assert_eq!(Vec::from_iter((0..stats.len()).map(|place| packed.get(place))), stats);
    }
}

proptest! {
    #![proptest_config(seeded(20_000))]

    #[test]
    fn any_bytes_give_a_sound_value_or_an_error(bytes in prop::collection::vec(prop_oneof![0..4_u8, any::<u8>(), Just(255)], 0..40)) {
        (1..=pack::FORMAT).for_each(|version| decode_all(&[&[version][..], &bytes].concat()));
    }
}

#[test]
fn stats_of_format_1_are_read() {
    let bytes = [&[1][..], &[7, 0, 0, 128], &[0, 1, 0, 0, 0, 0, 0, 0], &[3], &[0; 12], &[255]].concat();
    let stats = PackedStats::new(&bytes).unwrap();
    assert_eq!(
        stats.get(0),
        TagStats { items: (1 << 31) + 7, squared_length: 256, level: 0, part: Some(3), is_unsettled: false }
    );
    assert_eq!(stats.get(1), TagStats::default());
}

#[test]
fn an_unknown_version_and_a_count_below_zero_are_errors() {
    assert_eq!(pack::decode_list(&[9, 0, 0]), Err(Error::UnknownFormat(9)));
    assert!(matches!(pack::change_counts(None, &[((1, 2), -1)]), Err(Error::Damaged(_))));
}
