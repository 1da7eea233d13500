//! Loads the vocabulary's counts, and groups its tags by topic.

use foldhash::HashMap;
use tagsim_core::readers::Vocabulary;
use tagsim_core::{ClusterRules, Counts, TagId, VariantRules, clusters};

use super::Reader;
use super::matrix::StoredVocabulary;
use super::variants::families;
use super::vocabulary::most_used_first;
use crate::compute::Compute;
use crate::pg::Value;

/// The tags that take part in clusters.
#[derive(Clone, Copy, PartialEq)]
pub enum Members {
    AllTags,
    /// Only the label of each family of spelling variants, if the tags are text.
    LabelsOnly,
}

/// Visits each tag of each cluster, with the cluster's number. The numbers start at 1.
pub fn semantic_clusters(reader: &Reader, rules: &ClusterRules, members: Members, mut visit: impl FnMut(i32, &Value)) {
    let (tag_type, compute) = (reader.spelling_type(), Compute::new());
    let tags = most_used_first(reader, &compute, |_| true);
    let mut members: Vec<_> = if members == Members::LabelsOnly && tag_type.is_text() {
        families(reader, &tags, &VariantRules::DEFAULT, &compute).iter().map(|family| family[0]).collect()
    } else {
        tags.iter().collect()
    };
    members.sort_by(|a, b| tag_type.compare(&a.value, &b.value));
    let ids: Vec<TagId> = members.iter().map(|tag| tag.id).collect();
    let (counts, weighting) = (counts(reader, &compute), reader.options().weighting);
    let clusters = compute.run(|monitor| clusters(&counts, weighting, &ids, rules, monitor));

    let values: HashMap<_, _> = members.iter().map(|tag| (tag.id, &tag.value)).collect();
    for (number, cluster) in (1..).zip(clusters) {
        cluster.iter().for_each(|tag| visit(number, values[tag]));
    }
}

/// The vocabulary's counts. Clusters need no lists, so they are the same under any `top_k` and method.
fn counts(reader: &Reader, compute: &Compute) -> Counts {
    let mut vocabulary = StoredVocabulary::new(reader);
    let items: Vec<u32> =
        (0..reader.tag_ids()).map(|tag| vocabulary.stats(tag).map_or(0, |stats| stats.items)).collect();
    Counts { rows: reader.counts().rows(items.len(), |tag| items[tag as usize] > 0, compute), items }
}
