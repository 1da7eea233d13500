//! Loads the vocabulary's counts, and groups its tags by topic.

use foldhash::HashMap;
use tagsim_core::{ClusterRules, TagId, VariantRules, clusters};

use super::Reader;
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

/// Visits each tag of each cluster, with the cluster's number and label. The numbers start at 1.
pub fn semantic_clusters(
    reader: &Reader,
    rules: &ClusterRules,
    members: Members,
    mut visit: impl FnMut(i32, [&Value; 2]),
) {
    let (tag_type, compute) = (reader.spelling_type(), Compute::new());
    let tags = most_used_first(reader, &compute);
    let mut members: Vec<_> = if members == Members::LabelsOnly && tag_type.is_text() {
        families(reader, &tags, &VariantRules::DEFAULT, &compute)
            .iter()
            .map(|family| &tags[family[0] as usize])
            .collect()
    } else {
        tags.iter().collect()
    };
    members.sort_by(|a, b| tag_type.compare(&a.value, &b.value));
    let ids: Vec<TagId> = members.iter().map(|tag| tag.id).collect();
    let (counts, weighting) = (reader.vocabulary_counts(&compute), reader.options().weighting);
    let clusters = compute.run(|monitor| clusters(&counts, weighting, &ids, rules, monitor));

    let values: HashMap<_, _> = members.iter().map(|tag| (tag.id, &tag.value)).collect();
    for (number, cluster) in (1..).zip(clusters) {
        cluster.tags.iter().for_each(|tag| visit(number, [values[tag], values[&cluster.label]]));
    }
}
