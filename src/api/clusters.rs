//! The topics of a space, as groups of tags that may overlap.

use foldhash::HashMap;
use tagsim_core::{ClusterRules, Counts, TagId, VariantRules, clusters};

use super::reader::Reader;
use super::variants::{by_use, families};
use crate::compute::Compute;
use crate::pg::{Call, Cell, Scratch, Type, sql_functions, types};

sql_functions!(semantic_clusters);

fn semantic_clusters(call: &Call) -> Cell<'static> {
    let rules = ClusterRules {
        join_similarity: call.share(1, "join_similarity"),
        merge_similarity: call.share(2, "merge_similarity"),
        merge_slack: call.within(3, "merge_slack", 0.0..=100.0),
        candidates: call.positive(4, "candidates") as usize,
    };
    let labels_only: bool = call.required(5, "labels_only");
    let (reader, compute) = (Reader::open(call), Compute::new());
    let (tag_type, text) = (reader.tags.tag_type, Type::plain(types::TEXT));

    let tags = by_use(&reader, &compute, |_| true);
    let mut labels: Vec<_> = if labels_only && tag_type.is_text() {
        families(&reader, &tags, &VariantRules::DEFAULT, &compute).iter().map(|family| family[0]).collect()
    } else {
        tags.iter().collect()
    };
    labels.sort_unstable_by(|a, b| tag_type.compare(&a.value, &b.value));
    let ids: Vec<TagId> = labels.iter().map(|tag| tag.id).collect();
    let counts = counts(&reader, &compute);
    let clusters = compute.run(|monitor| clusters(&counts, &ids, &rules, monitor));

    let values: HashMap<_, _> = labels.iter().map(|tag| (tag.id, tag_type.borrow(&tag.value))).collect();
    let (mut rows, mut scratch) = (call.rows(), Scratch::new());
    for (number, cluster) in (1_i32..).zip(clusters) {
        for tag in cluster {
            scratch.run(|| {
                let name = text.convert(&tag_type, values[&tag]).expect("any value has a text");
                rows.push(&[Cell::of(number), text.cell(&name)]);
            });
        }
    }
    rows.finish()
}

/// The vocabulary's counts. Clusters need no lists, so they are the same under any `top_k` and method.
fn counts(reader: &Reader, compute: &Compute) -> Counts {
    let mut vocabulary = reader.vocabulary();
    let items: Vec<u32> =
        (0..reader.state().tag_ids).map(|tag| vocabulary.get(tag).map_or(0, |stats| stats.items)).collect();
    Counts { rows: reader.counts().rows(items.len(), |tag| items[tag as usize] > 0, compute), items }
}
