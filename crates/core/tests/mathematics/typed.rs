//! What a typed text matches.

use proptest::prelude::{prop_assert, proptest};
use tagsim_core::{Prefix, Typed};

use crate::seeded;

#[test]
fn each_kind_of_match_is_named() {
    for (typed, tag, expected) in [
        ("sunset", "sunset", "exact"),
        ("SUNSET", "sunset", "spelling"),
        ("new york", "newyork", "spelling"),
        ("cafe", "Café", "spelling"),
        ("weddings", "Wedding", "plural"),
        ("city", "cities", "plural"),
        ("lighthose", "lighthouse", "typo"),
        ("arcitecure", "architecture", "typo"),
        ("baech", "beach", "typo"),
        ("cat", "car", ""),
        ("2007", "2008", ""),
        ("objc", "objc#", ""),
        ("artist:monet", "monet", ""),
        ("进击的巨人第一季", "进击的巨人第二季", ""),
    ] {
        assert_eq!(Typed::new(typed).matches(tag).map_or("", |(found, _)| found.name()), expected, "{typed}");
    }
}

#[test]
fn a_prefix_is_compared_by_its_spelling() {
    for typed in ["", "N", "new-", "new y", "NÉWYORK"] {
        assert!(Prefix::new(typed).matches("New York"), "{typed}");
    }
    assert!(Prefix::new("art").matches("artist:monet"));
    assert!(!Prefix::new("york").matches("New York") && !Prefix::new(".").matches("net"));
}

proptest! {
    #![proptest_config(seeded(20_000))]

    #[test]
    fn no_match_is_ruled_out_by_its_bytes([typed, tag] in ["[ :Ｂ]?[aAáb][-:]?(bcdefghi)?[cxy]{0,2}(|s|y|ies)"; 2]) {
        let (whole, prefix) = (Typed::new(&typed), Prefix::new(&typed));
        prop_assert!(whole.may_match(tag.as_bytes()) || whole.matches(&tag).is_none());
        prop_assert!(prefix.may_match(tag.as_bytes()) || !prefix.matches(&tag));
    }
}
