//! `semantic_clusters`: the topics of a space, as groups of tags that may overlap.

use tagsim_core::ClusterRules;

use super::reader::open_reader;
use crate::pg::{Call, Cell, Scratch, Type, sql_functions, types};
use crate::readers::clusters::{self, Members};

sql_functions!(semantic_clusters);

fn semantic_clusters(call: &Call) -> Cell<'_> {
    let rules = ClusterRules {
        join_similarity: call.share("join_similarity"),
        merge_similarity: call.share("merge_similarity"),
        merge_slack: call.within("merge_slack", 0.0..=100.0),
        candidates: call.positive("candidates") as usize,
    };
    let members = if call.required("labels_only") { Members::LabelsOnly } else { Members::AllTags };
    let reader = open_reader(call);
    let (tag_type, text) = (reader.spelling_type(), Type::plain(types::TEXT));
    let (mut rows, mut scratch) = (call.rows(), Scratch::new());
    clusters::semantic_clusters(&reader, &rules, members, |number, tags| {
        scratch.run(|_| {
            let [tag, label] =
                tags.map(|tag| text.convert(&tag_type, tag_type.borrow(tag)).expect("any value has a text"));
            // Before ALTER EXTENSION UPDATE there is no label.
            rows.push(&[Cell::of(number), text.cell(&tag), text.cell(&label)][..rows.columns()]);
        });
    });
    rows.finish()
}
