//! The graph of a tag's most similar tags, of theirs, and so on.

use std::collections::BTreeMap;

use tagsim_core::{Measure, TagId};

use super::Reader;
use super::similar::similar_tags;
use crate::compute::Compute;
use crate::pg::Value;
use crate::source::Dictionary;

/// Handling one edge is worth this many steps of `Compute::step`.
const STEPS_PER_EDGE: u32 = 16;

/// Nodes are numbered in the order in which they are met, so the graph does not depend on the stored ids.
pub struct Neighbourhood {
    /// For each node, its text.
    pub(super) labels: Vec<Value>,
    /// For each node, the number of edges between it and the first node.
    pub(super) distances: Vec<usize>,
    /// The similarity of each pair of joined nodes. The lower node comes first.
    pub(super) edges: BTreeMap<(TagId, TagId), f32>,
}

impl Neighbourhood {
    /// Walks breadth first from `tag`, along each tag's `n` most similar tags. A tag at distance `depth` adds no more
    /// nodes, but is still joined to those of its similar tags that are in the graph. Tags without a text are left out.
    pub fn around(reader: &Reader, tag: TagId, n: usize, depth: usize) -> Option<Self> {
        let (first, similar) =
            (reader.tags.values()(tag), |tag: &Value, n| similar_tags(reader, tag, Measure::Cosine, n));
        let named =
            |tag: &Value| reader.best_named(n, |n| similar(tag, n)).into_iter().map(|it| (it.1, it.2)).collect();
        // Mostly all tags have names, and then one query finds them.
        Self::walk(reader, &first, depth, |tag| similar(tag, n)).or_else(|| Self::walk(reader, &first, depth, named))
    }

    /// `None` if any node has no text.
    fn walk(reader: &Reader, first: &Value, depth: usize, best: impl Fn(&Value) -> Vec<(Value, f32)>) -> Option<Self> {
        let (tag_type, compute) = (reader.tag_type(), Compute::new());
        let (mut nodes, mut distances, mut edges) = (Dictionary::new(tag_type), vec![0], BTreeMap::new());
        let mut node = nodes.intern(tag_type.borrow(first));
        while let Some(&distance) = distances.get(node as usize) {
            for (other, score) in best(nodes.value(node)) {
                compute.step(STEPS_PER_EDGE);
                let other = match nodes.find(tag_type.borrow(&other)) {
                    Some(known) => known,
                    None if distance < depth => {
                        distances.push(distance + 1);
                        nodes.intern(tag_type.borrow(&other))
                    }
                    None => continue,
                };
                edges.insert((node.min(other), node.max(other)), score);
            }
            node += 1;
        }
        let labels = reader.texts((0..node).map(|node| nodes.value(node))).into_iter().collect::<Option<_>>()?;
        Some(Self { labels, distances, edges })
    }
}
