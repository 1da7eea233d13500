//! Writes a neighbourhood in the DOT language of Graphviz.

use super::neighbourhood::Neighbourhood;
use crate::pg::{Type, text, types};

const HEAD: &str = r##"graph neighbourhood {
  graph [layout=neato, overlap=false, sep="+6", outputorder=edgesfirst];
  node [shape=box, style="rounded,filled", fontname="Helvetica", color="#7f96ad", fillcolor="#ffffff", height=0.3];
  edge [color="#7f96ad99"];
"##;
/// The styles of the first tag and of its direct neighbours. Nodes that are further away keep the default.
const NODE_STYLES: [&str; 2] = [r##", fillcolor="#ffd166", fontsize=20"##, r##", fillcolor="#d6e8fa""##];
/// Labels are cut at this many characters, because Graphviz refuses very long strings.
const LONGEST_LABEL: usize = 60;

impl Neighbourhood {
    pub fn to_dot(&self) -> String {
        let nodes = self.distances.iter().enumerate().map(|(node, &distance)| {
            let label = label(&text::printable(&Type::plain(types::TEXT).show(&self.labels[node])));
            format!("  {node} [label=\"{label}\"{}];\n", NODE_STYLES.get(distance).unwrap_or(&""))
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
