//! What the decoders promise for any bytes. The fuzzer shares this file.

use tagsim_core::pack::{self, PackedStats};
use tagsim_core::{ChangeSum, Error, named};

/// Runs every decoder, and checks what they promise of a result.
pub fn decode_all(bytes: &[u8]) {
    let mut entries = Vec::new();
    if pack::decode_counts(bytes, &mut entries).is_ok() {
        assert!(entries.is_sorted_by(|a, b| a.0 < b.0) && entries.iter().all(|entry| entry.1 > 0));
        let changed = pack::change_counts(Some(bytes), &[((0, 1), 1)]);
        assert!(matches!(changed, Ok(_) | Err(Error::Overflow(_))));
    }
    let (packed, patch) = bytes.split_at(bytes.len() / 2);
    let some_items = pack::encode_items([&[1, 2][..], &[], &[999]].into_iter());
    for (packed, patch) in [(bytes, None), (packed, Some(patch)), (&some_items, Some(bytes))] {
        let _ = pack::weigh_items(
            packed,
            patch,
            |tag| (tag < 1000).then_some(1),
            |_, tags, sum| {
                assert!(tags.is_sorted_by(|a, b| a < b) && named(tags).iter().all(|&tag| tag < 1000));
                assert_eq!(sum, named(tags).len() as u64);
            },
        );
    }
    let mut changes = Vec::new();
    if let Ok(size) = pack::decode_log(bytes, 7, &mut changes) {
        assert_eq!(pack::log_size(bytes), Ok(size));
        assert!(changes.iter().all(|&((tag, other), by)| tag == 7 && other != 7 && by.unsigned_abs() < 1 << 32));
    }
    let mut sum = ChangeSum::default();
    if sum.add(bytes, &[7, 3, 5], 1).is_ok() {
        assert!(
            sum.finish().pairs.iter().all(|&((a, b), _)| a != b && [a, b].iter().all(|tag| [7, 3, 5].contains(tag)))
        );
    }
    assert!(pack::decode_list(bytes).map_or(0, |list| list.entries.len()) <= bytes.len());
    assert!(
        PackedStats::new(bytes).map_or(0, |stats| stats.get(0).squared_length.min(stats.get(bytes.len()).items.into()))
            == 0
    );
}
