//! A placed picture as SVG.

use std::fmt::Write;

use super::place::{LINE_HEIGHT, MARGIN, Placement};
use super::{Picture, printable};

const ARROWHEAD: &str = r##"<defs><marker id="head" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="6" markerHeight="6" orient="90"><path d="M0 0L8 4L0 8z" fill="#555"/></marker></defs>"##;

pub(super) fn write(picture: &Picture, Placement { frames, routes }: &Placement) -> String {
    let (width, height) = (frames[0].1.x + 2.0, frames[0].1.y + 2.0);
    let mut text = format!(
        r#"<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0}" height="{height:.0}" viewBox="-1 -1 {width:.0} {height:.0}" font-family="monospace" font-size="12">"#
    );
    _ = writeln!(text, "\n{ARROWHEAD}");
    for (index, (item, (corner, size))) in picture.items.iter().zip(frames).enumerate() {
        let (fill, outline) = if index == 0 { ("#ffffff", "#bdbdbd") } else { item.style.colours() };
        let radius = if item.style.is_round() { size.y / 2.0 } else { 4.0 };
        let dashes = if item.style.is_dashed() { r#" stroke-dasharray="4 3""# } else { "" };
        _ = writeln!(
            text,
            r#"<rect x="{:.1}" y="{:.1}" width="{:.1}" height="{:.1}" rx="{radius}" fill="{fill}" stroke="{outline}"{dashes}/>"#,
            corner.x, corner.y, size.x, size.y
        );
    }
    for route in routes {
        _ = write!(text, r#"<path d="M{:.1} {:.1}"#, route[0].x, route[0].y);
        for (from, to) in route.iter().zip(&route[1..]) {
            let middle = (from.y + to.y) / 2.0;
            _ = write!(text, "C{:.1} {middle:.1} {x:.1} {middle:.1} {x:.1} {:.1}", from.x, to.y, x = to.x);
        }
        _ = writeln!(text, r##"" fill="none" stroke="#555" marker-end="url(#head)"/>"##);
    }
    for (item, (corner, size)) in picture.items.iter().zip(frames) {
        let (x, anchor) =
            if item.style.is_box() { (corner.x + MARGIN / 2.0, "start") } else { (corner.x + size.x / 2.0, "middle") };
        for (row, line) in item.lines.iter().enumerate() {
            let y = corner.y + MARGIN / 2.0 + (row as f64 + 0.75) * LINE_HEIGHT;
            let look = if row == 0 { r#"font-weight="bold""# } else { r##"fill="#444""## };
            let line =
                printable(line).collect::<String>().replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
            _ = writeln!(text, r#"<text x="{x:.1}" y="{y:.1}" text-anchor="{anchor}" {look}>{line}</text>"#);
        }
    }
    text + "</svg>\n"
}
