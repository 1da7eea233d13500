//! A tag's neighbourhood in the DOT language of Graphviz.

use std::collections::BTreeMap;

use tagsim_core::{Measure, TagId};

use super::reader::{Reader, limit};
use super::similar::similar;
use crate::compute::Compute;
use crate::pg::{Call, Cell, Problem, Value, sql_functions, text};
use crate::source::Dictionary;

sql_functions!(neighbourhood_dot);

const HEAD: &str = r##"graph neighbourhood {
  graph [layout=neato, overlap=false, sep="+6", outputorder=edgesfirst];
  node [shape=box, style="rounded,filled", fontname="Helvetica", color="#7f96ad", fillcolor="#ffffff", height=0.3];
  edge [color="#7f96ad99"];
"##;
/// For the tag itself, and for its own neighbours.
const NODE_STYLES: [&str; 2] = [r##", fillcolor="#ffd166", fontsize=20"##, r##", fillcolor="#d6e8fa""##];
/// In characters. Graphviz refuses very long strings.
const LONGEST_LABEL: usize = 60;

fn neighbourhood_dot(call: &Call) -> Cell<'static> {
    let (n, depth) = (limit(call, 2), call.required::<i32>(3, "depth"));
    if depth < 1 {
        Problem::invalid(format!("depth is {depth}, which is out of range")).hint("Set depth to 1 or more.").raise();
    }
    let reader = Reader::open(call);
    let in_vocabulary = reader.tag_id(call.argument(1)).filter(|&tag| reader.vocabulary().get(tag).is_some());
    in_vocabulary.map_or(Cell::NULL, |tag| Cell::text(&Graph::around(&reader, tag, n, depth as usize).dot()))
}

/// Nodes are numbered as they are met, so the text does not depend on the stored ids.
struct Graph {
    nodes: Dictionary,
    /// Each node's distance from the first.
    steps: Vec<usize>,
    edges: BTreeMap<(TagId, TagId), f32>,
}

impl Graph {
    /// The tags at the rim add no nodes, but are joined to those of their neighbours that are there.
    fn around(reader: &Reader, tag: TagId, n: usize, depth: usize) -> Self {
        let (tag_type, compute) = (reader.tags.tag_type, Compute::new());
        let mut graph = Self { nodes: Dictionary::new(tag_type), steps: Vec::new(), edges: BTreeMap::new() };
        graph.add(&reader.tags.values()(tag), 0);
        let mut node = 0;
        while let Some(&steps) = graph.steps.get(node as usize) {
            let found = reader.tags.find(graph.nodes.value(node), true);
            for (other, score) in
                found.into_iter().flat_map(|(tag, list)| similar(reader, tag, list, n, Measure::Cosine))
            {
                compute.step(16);
                let known = graph.nodes.find(tag_type.borrow(&other));
                if let Some(other) = known.or_else(|| (steps < depth).then(|| graph.add(&other, steps + 1))) {
                    graph.edges.insert((node.min(other), node.max(other)), score);
                }
            }
            node += 1;
        }
        graph
    }

    fn add(&mut self, tag: &Value, steps: usize) -> TagId {
        self.steps.push(steps);
        self.nodes.intern(self.nodes.tag_type.borrow(tag))
    }

    fn dot(&self) -> String {
        let nodes = (0..).zip(&self.steps).map(|(node, &steps)| {
            let label = label(&text::printable(&self.nodes.tag_type.show(self.nodes.value(node))));
            format!("  {node} [label=\"{label}\"{}];\n", NODE_STYLES.get(steps).unwrap_or(&""))
        });
        let edges = self.edges.iter().map(|((a, b), score)| {
            let (width, length) = (0.3 + 2.2 * score * score, 2.6 - 1.6 * score);
            format!("  {a} -- {b} [tooltip=\"{score:.3}\", penwidth={width:.2}, len={length:.2}];\n")
        });
        format!("{HEAD}{}}}\n", nodes.chain(edges).collect::<String>())
    }
}

/// Graphviz reads backslash escapes and HTML entities in a label, and passes control characters on into its output.
fn label(tag: &str) -> String {
    let shown = tag.chars().take(LONGEST_LABEL).map(|character| match character {
        '"' | '\\' => format!("\\{character}"),
        '&' => "&amp;".into(),
        _ if character.is_control() => " ".into(),
        _ => character.into(),
    });
    shown.chain(tag.chars().nth(LONGEST_LABEL).map(|_| "...".into())).collect()
}
