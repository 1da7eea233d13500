//! The tags that spell one word.

use foldhash::{HashMap, HashSet};
use tagsim_core::{Measure, Spelling, TagId, VariantRules, Variants};

use super::reader::{Answer, Reader};
use super::similar::scorer;
use crate::compute::Compute;
use crate::pg::{Call, Cell, Code, Key, Problem, Type, Value, sql_functions, text, types};

sql_functions!(spelling_variants);

fn spelling_variants(call: &Call) -> Cell<'static> {
    let rules = VariantRules {
        min_weight: call.share(1, "min_weight"),
        full_length: call.positive(2, "full_length"),
        min_string_similarity: call.share(3, "min_string_similarity"),
        plurals: call.required(4, "plurals"),
        short_plural_similarity: call.share(5, "short_plural_similarity"),
    };
    let (reader, compute) = (Reader::open(call), Compute::new());
    let (tag_type, text) = (reader.tags.tag_type, Type::plain(types::TEXT));
    if !tag_type.is_text() {
        let message = format!("the tags of this space have type {}, which has no spelling", tag_type.name());
        Problem::new(Code::ERRCODE_DATATYPE_MISMATCH, message)
            .hint("Create the space on a view that joins the tags' names.")
            .raise();
    }
    let tags = by_use(&reader, &compute, |_| true);
    let mut answer = Answer::new(call, tag_type);
    for family in families(&reader, &tags, &rules, &compute) {
        let label = text.own(tag_type.borrow(&family[0].value));
        family.iter().for_each(|tag| answer.push(tag_type.borrow(&tag.value), [text.cell(&label)]));
    }
    answer.finish()
}

pub struct Tag {
    pub id: TagId,
    pub value: Value,
    items: u32,
}

/// The `wanted` tags of the vocabulary, the most used first. Ties go to the lower tag.
pub fn by_use(reader: &Reader, compute: &Compute, wanted: impl Fn(Key) -> bool) -> Vec<Tag> {
    let (tag_type, mut vocabulary, mut tags) = (reader.tags.tag_type, reader.vocabulary(), Vec::new());
    reader.tags.scan(compute, |id, key| {
        if id >= reader.state().tag_ids {
            Problem::damaged("a tag's id is out of range").raise();
        }
        if let Some(stats) = vocabulary.get(id).filter(|_| wanted(key)) {
            tags.push(Tag { id, value: tag_type.own(key), items: stats.items });
        }
    });
    tags.sort_unstable_by(|a, b| b.items.cmp(&a.items).then_with(|| tag_type.compare(&a.value, &b.value)));
    tags
}

fn variants(reader: &Reader, tags: &[Tag], rules: &VariantRules, compute: &Compute) -> Variants {
    let name = |tag: &Tag| text::decode(reader.tags.tag_type.borrow(&tag.value).bytes);
    let names: Vec<String> = tags.iter().inspect(|_| compute.step(1)).map(name).collect();
    compute.run(|monitor| Variants::new(&names, rules, monitor))
}

/// The cosine of the tags at two places.
fn cosines<'a>(reader: &'a Reader, tags: &'a [Tag], compute: &'a Compute) -> impl FnMut(u32, u32) -> f32 {
    let mut score = scorer(reader, Measure::Cosine);
    move |a, b| {
        compute.step(64);
        score(tags[a as usize].id, tags[b as usize].id).unwrap_or(0.0)
    }
}

/// Sorts text tags from `by_use` into families, each with its label first.
pub fn families<'a>(reader: &Reader, tags: &'a [Tag], rules: &VariantRules, compute: &Compute) -> Vec<Vec<&'a Tag>> {
    let families = variants(reader, tags, rules, compute).families(tags.len(), cosines(reader, tags, compute));
    families.into_iter().map(|family| family.into_iter().map(|place| &tags[place as usize]).collect()).collect()
}

/// The family of each of these text tags of the vocabulary, under the default rules and with its label first.
pub fn families_of(reader: &Reader, given: &[TagId], compute: &Compute) -> Vec<Vec<TagId>> {
    let (tag_type, mut value) = (reader.tags.tag_type, reader.tags.values());
    let names: Vec<String> = given.iter().map(|&tag| text::decode(tag_type.borrow(&value(tag)).bytes)).collect();
    let initials: HashSet<_> = names.iter().map(|name| Spelling::initial(name)).collect();
    let tags = by_use(reader, compute, |key| initials.contains(&Spelling::initial(&text::decode(key.bytes))));
    let (variants, mut cosine) =
        (variants(reader, &tags, &VariantRules::DEFAULT, compute), cosines(reader, &tags, compute));
    let places: HashMap<TagId, u32> = tags.iter().map(|tag| tag.id).zip(0..).collect();
    let ids = |family: Vec<u32>| family.into_iter().map(|place| tags[place as usize].id).collect();
    given.iter().map(|tag| variants.family(places[tag], &mut cosine)).map(ids).collect()
}
