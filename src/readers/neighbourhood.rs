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
    nodes: Dictionary,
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
        let (tag_type, compute) = (reader.tag_type(), Compute::new());
        let (labels, distances, edges) = Default::default();
        let (mut graph, first) =
            (Self { nodes: Dictionary::new(tag_type), labels, distances, edges }, reader.tags.values()(tag));
        graph.add(&first, reader.texts([&first].into_iter()).pop()??, 0);
        let mut node = 0;
        while let Some(&distance) = graph.distances.get(node as usize) {
            let best = |n| similar_tags(reader, graph.nodes.value(node), Measure::Cosine, n);
            let others: Vec<_> = if distance < depth {
                reader.best_named(n, best).into_iter().map(|(label, tag, score)| (Some(label), tag, score)).collect()
            } else {
                best(n).into_iter().map(|(tag, score)| (None, tag, score)).collect()
            };
            for (label, other, score) in others {
                compute.step(STEPS_PER_EDGE);
                let other = match (graph.nodes.find(tag_type.borrow(&other)), label) {
                    (Some(known), _) => known,
                    (None, Some(label)) => graph.add(&other, label, distance + 1),
                    (None, None) => continue,
                };
                graph.edges.insert((node.min(other), node.max(other)), score);
            }
            node += 1;
        }
        Some(graph)
    }

    fn add(&mut self, tag: &Value, label: Value, distance: usize) -> TagId {
        self.labels.push(label);
        self.distances.push(distance);
        self.nodes.intern(self.nodes.tag_type.borrow(tag))
    }
}
