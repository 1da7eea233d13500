//! Sorts the vocabulary into families of tags that spell one word, and finds other tags that may be one.

use tagsim_core::{Duplicate, VariantRules, Variants, Weighting, duplicates, readers};

use super::Reader;
use super::matrix::StoredMatrix;
use super::vocabulary::{Tag, most_used_first};
use crate::compute::Compute;
use crate::maintain::new_model;
use crate::pg::{OrRaise, Value, text};
use crate::space::Options;

/// Visits each family of the vocabulary, with its label first. The tags must be text.
pub fn spelling_variants(reader: &Reader, rules: &VariantRules, mut visit: impl FnMut(&[&Tag])) {
    let compute = Compute::new();
    let tags = most_used_first(reader, &compute);
    for family in families(reader, &tags, rules, &compute) {
        visit(&Vec::from_iter(family.into_iter().map(|place| &tags[place as usize])));
    }
}

/// Visits the `n` likeliest merges, each with the tag and the one to merge it into. The tags must be text.
pub fn duplicate_tags(reader: &Reader, n: usize, mut visit: impl FnMut([&Value; 2], &Duplicate)) {
    let compute = Compute::new();
    let tags = most_used_first(reader, &compute);
    let families = families(reader, &tags, &VariantRules::DEFAULT, &compute);
    let named: Vec<_> = tags.iter().map(|tag| tag.id).zip(texts(reader, &tags, &compute)).collect();
    // The stored lists may be short or filtered, and under counts they make popular tags look alike.
    let options = Options { weighting: Weighting::Ppmi, min_count: reader.options().min_count, ..Options::default() };
    let (counts, dictionary) =
        (reader.vocabulary_counts(&compute), reader.all_tags().dictionary(reader.tag_ids() as usize, &compute));
    let mut model = new_model(&reader.space, counts, &dictionary, &options, None, &compute);
    let found =
        compute.run(|monitor| model.score(monitor).and_then(|()| duplicates(&model, &named, &families, monitor)));
    found.iter().take(n).for_each(|it| visit([it.tag, it.into].map(|place| &tags[place as usize].value), it));
}

/// Sorts text tags from `most_used_first` into families. Each holds their places, with its label's first.
pub(super) fn families(reader: &Reader, tags: &[Tag], rules: &VariantRules, compute: &Compute) -> Vec<Vec<u32>> {
    let (mut matrix, texts) = (StoredMatrix::new(reader, compute), texts(reader, tags, compute));
    let agree =
        |a, b, doubt| readers::are_one_word(&mut matrix, [a, b].map(|place| tags[place as usize].id), doubt).or_raise();
    compute.run(|monitor| Variants::new(&texts, rules, monitor)).families(tags.len(), agree)
}

fn texts(reader: &Reader, tags: &[Tag], compute: &Compute) -> Vec<String> {
    let spelling_type = reader.spelling_type();
    tags.iter().inspect(|_| compute.step(1)).map(|tag| text::decode(spelling_type.borrow(&tag.value).bytes)).collect()
}
