//! Spelling variants, against a comparison of all pairs.

use proptest::prelude::*;
use tagsim_core::{Doubt, Spelling, Unwatched, VariantRules, Variants};

use crate::seeded;

fn cosine(a: u32, b: u32) -> f32 {
    (((a * b + a + b).wrapping_mul(0x9e37_79b1) >> 16) % 101) as f32 / 101.0
}

fn agree(a: u32, b: u32, doubt: Doubt) -> bool {
    f64::from(cosine(a, b)) >= doubt.least_cosine
}

fn is_plural(word: &str, plural: &str) -> bool {
    let takes_es = ["s", "x", "z", "o", "ch", "sh"].iter().any(|end| word.ends_with(end));
    let with_ies = word.strip_suffix('y').map(|stem| format!("{stem}ies"));
    let with_s = !word.ends_with('s') && plural == format!("{word}s");
    word.len() >= 3 && (with_s || (takes_es && plural == format!("{word}es")) || with_ies.as_deref() == Some(plural))
}

/// The rule, for different words of small ASCII letters and digits.
fn are_linked(a: &str, b: &str, cosine: f64, rules: &VariantRules) -> bool {
    let (short, long) = if a.len() <= b.len() { (a, b) } else { (b, a) };
    if [a, b].concat().contains(|c: char| c.is_ascii_digit()) {
        return false;
    }
    if is_plural(short, long) {
        return rules.plurals && (short.len() >= 5 || cosine >= rules.short_plural_similarity);
    }
    let (alike, (body, last)) = (1.0 - 1.0 / long.len() as f64, long.split_at(long.len() - 1));
    let is_doubled = short == body && short.ends_with(last) && last != "s";
    let is_replaced = a.len() == b.len() && strsim::levenshtein(a, b) == 1;
    let z = if is_replaced || (short == body && !is_doubled) {
        0.0
    } else {
        (long.len() as f64 / f64::from(rules.full_length)).min(1.0)
    };
    strsim::osa_distance(a, b) == 1
        && a[..1] == b[..1]
        && alike >= rules.min_string_similarity
        && z * alike + (1.0 - z) * cosine >= rules.min_weight
}

fn labels_by_brute_force(tags: &[String], rules: &VariantRules) -> Vec<usize> {
    let words: Vec<String> = tags.iter().map(|tag| tag.to_lowercase()).collect();
    let first = |word: &String| words.iter().position(|other| other == word).unwrap();
    let mut labels: Vec<usize> = words.iter().map(first).collect();
    let heads: Vec<usize> = (0..words.len()).filter(|&tag| labels[tag] == tag).collect();
    for &a in &heads {
        for &b in heads.iter().filter(|&&b| b < a) {
            if are_linked(&words[a], &words[b], cosine(a as u32, b as u32).into(), rules) {
                let (low, high) = (labels[a].min(labels[b]), labels[a].max(labels[b]));
                labels.iter_mut().filter(|label| **label == high).for_each(|label| *label = low);
            }
        }
    }
    labels
}

fn rules() -> impl Strategy<Value = VariantRules> {
    (0.2..0.9, 1..16_u32, 0.0..0.9, any::<bool>(), 0.0..1.0).prop_map(
        |(min_weight, full_length, min_string_similarity, plurals, short_plural_similarity)| VariantRules {
            min_weight,
            full_length,
            min_string_similarity,
            plurals,
            short_plural_similarity,
        },
    )
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn families_are_the_components_of_all_linked_pairs(
        tags in prop::collection::vec("[aAb](|nn|nnon)[no]{0,3}1?(|s|ss|es|y|ies)", 0..80),
        rules in rules(),
    ) {
        let (variants, labels) = (Variants::new(&tags, &rules, &Unwatched).unwrap(), labels_by_brute_force(&tags, &rules));
        let family = |label| (0..).zip(&labels).filter(|(_, own)| **own == label).map(|(tag, _)| tag).collect();
        let mut families: Vec<Vec<u32>> = (0..tags.len()).map(family).collect();
        families.retain(|family| !family.is_empty());
        prop_assert_eq!(variants.families(tags.len(), agree), families);
    }

    #[test]
    fn each_namespace_has_the_families_that_its_words_would_have_alone(
        words in prop::collection::vec("[aAb](|nn|nnon)[no]{0,3}(|s|es|y|ies)", 0..40),
        namespaces in prop::sample::subsequence(vec!["", ":", "2:", "anna:", "Anna:", "annas:", "an-na:", "anna:b:"], 2..5),
        rules in rules(),
    ) {
        let count = words.len() as u32;
        let alone = Variants::new(&words, &rules, &Unwatched).unwrap().families(words.len(), agree);
        let tags: Vec<String> = namespaces.iter().flat_map(|space| words.iter().map(move |word| format!("{space}{word}"))).collect();
        let moved = |place: u32| alone.iter().map(move |family| family.iter().map(|tag| place * count + tag).collect::<Vec<_>>());
        let found = Variants::new(&tags, &rules, &Unwatched).unwrap().families(tags.len(), |a, b, least| agree(a % count, b % count, least));
        prop_assert_eq!(found, (0..namespaces.len() as u32).flat_map(moved).collect::<Vec<_>>());
    }

    #[test]
    fn a_family_has_one_initial(tags in prop::collection::vec("[ .:aAáＡßsSσΣςйиかがｶ가각ﬁfİ\u{301}]{0,3}", 0..60), rules in rules()) {
        for family in Variants::new(&tags, &rules, &Unwatched).unwrap().families(tags.len(), agree) {
            let initial = |tag: &u32| Spelling::initial(&tags[*tag as usize]);
            prop_assert!(family.iter().all(|tag| initial(tag) == initial(&family[0])), "{family:?}");
        }
    }
}

fn are_variants(pair: &str, cosine: f32) -> bool {
    let tags: Vec<String> = pair.split('/').map(String::from).collect();
    Variants::new(&tags, &VariantRules::DEFAULT, &Unwatched)
        .unwrap()
        .families(2, |_, _, doubt| f64::from(cosine) >= doubt.least_cosine)
        .len()
        == 1
}

#[test]
fn some_spellings_need_no_shared_context() {
    let pairs = "New York/new-york,café/CAFE,Straße/strasse,ΟΔΌΣ/οδος,ＳＦ/sf,ｶﾞﾝﾀﾞﾑ/ガンダム,Москва/москва,\
                 beach/beaches,butterfly/butterflies,architecture/architeture,Ubuntu 12.04/ubuntu-12.04";
    pairs.split(',').for_each(|pair| assert!(are_variants(pair, 0.0), "{pair}"));
}

#[test]
fn some_spellings_need_a_shared_context() {
    for pair in
        "waterfall/waterfal,dog/dogs,probability/provability,colours/colors,theatre/theater,водопад/водопады,фотограф/фатограф".split(',')
    {
        assert_eq!([0.05, 0.7].map(|cosine| are_variants(pair, cosine)), [false, true], "{pair}");
    }
}

#[test]
fn some_spellings_stay_apart_in_any_context() {
    let pairs = "cat/car,fountain/mountain,summer2007/summer2008,d70/d70s,1.4/14,.net/net,c/c++,c++/c#,мой/мои,かき/かぎ,\
                 进击的巨人第一季/进击的巨人第二季,River Wye/River Rye,world war i/world war ii,austria/australia,🙂/🙁,-/_";
    pairs.split(',').for_each(|pair| assert!(!are_variants(pair, 1.0), "{pair}"));
}
