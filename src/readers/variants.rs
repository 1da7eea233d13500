//! Sorts the vocabulary into families of tags that spell one word.

use foldhash::{HashMap, HashSet};
use tagsim_core::readers::{self, Matrix};
use tagsim_core::{Measure, Spelling, TagId, VariantRules, Variants};

use super::Reader;
use super::matrix::StoredMatrix;
use super::vocabulary::{Tag, most_used_first};
use crate::compute::Compute;
use crate::pg::{OrRaise, Type, text, types};

/// Visits each family of the vocabulary, with its label first. The tags must be text.
pub fn spelling_variants(reader: &Reader, rules: &VariantRules, mut visit: impl FnMut(&[&Tag])) {
    let compute = Compute::new();
    let tags = most_used_first(reader, &compute, |_| true);
    families(reader, &tags, rules, &compute).iter().for_each(|family| visit(family));
}

/// Sorts text tags from `most_used_first` into families, each with its label first.
pub(super) fn families<'a>(
    reader: &Reader,
    tags: &'a [Tag],
    rules: &VariantRules,
    compute: &Compute,
) -> Vec<Vec<&'a Tag>> {
    let families = links(reader, tags, rules, compute).families(tags.len(), cosines(reader, tags, compute));
    families.into_iter().map(|family| family.into_iter().map(|place| &tags[place as usize]).collect()).collect()
}

/// The family of each of these text tags of the vocabulary, under the default rules and with its label first.
pub(super) fn families_of(reader: &Reader, given: &[TagId], compute: &Compute) -> Vec<Vec<TagId>> {
    let (values, text_type) =
        (Vec::from_iter(given.iter().copied().map(reader.tags.values())), Type::plain(types::TEXT));
    let names = reader.texts(values.iter()).into_iter().flatten();
    let names: Vec<String> = names.map(|name| text::decode(text_type.borrow(&name).bytes)).collect();
    // All variants of a tag have its initial, so tags with other initials need not be compared.
    let initials: HashSet<_> = names.iter().map(|name| Spelling::initial(name)).collect();
    let tags = most_used_first(reader, compute, |key| initials.contains(&Spelling::initial(&text::decode(key.bytes))));
    let links = links(reader, &tags, &VariantRules::DEFAULT, compute);
    let mut cosine = cosines(reader, &tags, compute);
    let places: HashMap<TagId, u32> = tags.iter().map(|tag| tag.id).zip(0..).collect();
    let ids = |family: Vec<u32>| family.into_iter().map(|place| tags[place as usize].id).collect();
    given.iter().map(|tag| places.get(tag).map_or(vec![*tag], |&place| ids(links.family(place, &mut cosine)))).collect()
}

/// The links that the tags' spellings propose.
fn links(reader: &Reader, tags: &[Tag], rules: &VariantRules, compute: &Compute) -> Variants {
    let spelling_type = reader.spelling_type();
    let name = |tag: &Tag| text::decode(spelling_type.borrow(&tag.value).bytes);
    let names: Vec<String> = tags.iter().inspect(|_| compute.step(1)).map(name).collect();
    compute.run(|monitor| Variants::new(&names, rules, monitor))
}

/// Returns a function that gives the cosine of two tags, by their places in `tags`.
fn cosines<'a>(reader: &'a Reader, tags: &'a [Tag], compute: &'a Compute) -> impl FnMut(u32, u32) -> f32 {
    let mut matrix = StoredMatrix::new(reader, compute);
    move |a, b| {
        matrix.allow_interrupt();
        let (tag, other) = (tags[a as usize].id, tags[b as usize].id);
        readers::similarity(&mut matrix, tag, other, Measure::Cosine).or_raise().unwrap_or(0.0)
    }
}
