//! A picture in Graphviz's language.

use std::fmt::Write;

use super::{Item, Picture, printable};

pub(super) fn write(picture: &Picture) -> String {
    let mut text = format!("digraph {{\n  label={}; labelloc=t; fontname=Helvetica;\n", label(&picture.items[0]));
    text.push_str("  node [shape=box, fontname=Helvetica];\n");
    write_children(picture, 0, 1, &mut text);
    for (from, to) in &picture.arrows {
        _ = writeln!(text, "  n{from} -> n{to};");
    }
    text + "}\n"
}

fn write_children(picture: &Picture, parent: usize, depth: usize, text: &mut String) {
    let indent = "  ".repeat(depth);
    for &index in &picture.items[parent].children {
        let item = &picture.items[index];
        let (style, (fill, outline)) = (item.style, item.style.colours());
        let shape = [(true, "filled"), (style.is_round(), ",rounded"), (style.is_dashed(), ",dashed")];
        let shape: String = shape.iter().filter(|part| part.0).map(|part| part.1).collect();
        let attributes = format!(r#"label={}, style="{shape}", fillcolor="{fill}", color="{outline}""#, label(item));
        if style.is_box() {
            _ = writeln!(text, "{indent}subgraph cluster_{index} {{\n{indent}  graph [{attributes}];");
            write_children(picture, index, depth + 1, text);
            _ = writeln!(text, "{indent}}}");
        } else {
            _ = writeln!(text, "{indent}n{index} [{attributes}];");
        }
    }
}

/// Graphviz reads backslashes and HTML entities in a label.
fn label(item: &Item) -> String {
    let escaped = |line: &String| {
        printable(line).collect::<String>().replace('\\', r"\\").replace('"', "\\\"").replace('&', "&amp;")
    };
    format!("\"{}\"", item.lines.iter().map(escaped).collect::<Vec<_>>().join(r"\n"))
}
