//! Where each part of a picture goes.
//!
//! The layout crate knows no boxes. So each box is laid out by itself, innermost first, and is one shape in the next. An
//! arrow gets a leg in each box that it crosses.

use std::collections::BTreeMap;

use layout::core::base::Orientation::TopToBottom;
use layout::core::format::{ClipHandle, RenderBackend};
use layout::core::geometry::{Point, Position};
use layout::core::style::StyleAttr;
use layout::std_shapes::shapes::{Arrow, Element, ShapeKind};
use layout::topo::layout::VisualGraph;

use super::Picture;
use crate::{Error, Result};

/// The layout crate's time grows with the square of this.
const MAX_ITEMS: usize = 1000;

pub(super) const LINE_HEIGHT: f64 = 16.0;
/// Of the monospace font that the text is set in.
const LETTER_WIDTH: f64 = 7.3;
pub(super) const MARGIN: f64 = 12.0;
const GAP: Point = Point { x: 20.0, y: 32.0 };

pub(super) struct Placement {
    /// By item, its top left corner and its size.
    pub frames: Vec<(Point, Point)>,
    /// By arrow, the points that it passes through.
    pub routes: Vec<Vec<Point>>,
}

/// The ends of a leg, which are children of one box. `None` is the box's own border.
type Leg = (Option<usize>, Option<usize>);

/// Keeps the bends of the arrows that the layout crate draws, and nothing else.
struct Bends(Vec<Vec<Point>>);

pub(super) fn place(picture: &Picture) -> Result<Placement> {
    let items = &picture.items;
    if items.len() > MAX_ITEMS {
        return Err(Error::unsupported(format!("an SVG has at most {MAX_ITEMS} shapes, not {}: use DOT", items.len())));
    }
    let mut parents = vec![0; items.len()];
    for (index, item) in items.iter().enumerate() {
        item.children.iter().for_each(|&child| parents[child] = index);
    }
    let paths: Vec<_> = picture.arrows.iter().map(|&(from, to)| legs(&parents, from, to)).collect();
    let mut bends = vec![BTreeMap::<Leg, Vec<Point>>::new(); items.len()];
    paths.iter().flatten().for_each(|&(within, leg)| _ = bends[within].insert(leg, Vec::new()));

    let mut frames = vec![(Point::zero(), Point::zero()); items.len()];
    for (index, item) in items.iter().enumerate().rev() {
        let letters = item.lines.iter().map(|line| line.chars().count()).max().unwrap_or(0);
        let text =
            Point::new(letters as f64 * LETTER_WIDTH + 2.0 * MARGIN, item.lines.len() as f64 * LINE_HEIGHT + MARGIN);
        let inside = if item.children.is_empty() {
            Point::zero()
        } else {
            arrange(&item.children, &mut frames, &mut bends[index], text)
        };
        frames[index].1 = Point::new(text.x.max(inside.x), text.y + inside.y);
    }
    for (index, &parent) in parents.iter().enumerate().skip(1) {
        frames[index].0 = frames[index].0.add(frames[parent].0);
    }

    let route = |(&(from, to), path): (&(usize, usize), &Vec<(usize, Leg)>)| {
        let middle =
            |item: usize, down: f64| frames[item].0.add(Point::new(frames[item].1.x / 2.0, frames[item].1.y * down));
        let mut points = vec![middle(from, 1.0)];
        for (position, &(within, leg)) in path.iter().enumerate() {
            let (corner, size) = frames[within];
            let mut own = bends[within][&leg].iter().map(|bend| bend.add(corner)).peekable();
            if let (None, Some(child)) = leg {
                // It comes in straight above where it first goes.
                let x = own
                    .peek()
                    .map_or(middle(if position + 1 == path.len() { child } else { to }, 0.0).x, |bend| bend.x);
                points.push(Point::new(x, corner.y));
            }
            points.extend(own);
            if let ((_, None), Some(last)) = (leg, points.last()) {
                points.push(Point::new(last.x, corner.y + size.y));
            }
        }
        points.push(middle(to, 0.0));
        points
    };
    let routes = picture.arrows.iter().zip(&paths).map(route).collect();
    Ok(Placement { frames, routes })
}

/// The legs of an arrow, each with its box: out of those around `from`, and into those around `to`.
fn legs(parents: &[usize], from: usize, to: usize) -> Vec<(usize, Leg)> {
    let parent = |item: usize| parents[item];
    let outwards =
        |item| std::iter::successors(Some(item), |&item| Some(parent(item))).take_while(|&item| item != 0).collect();
    let [mut out_of, mut into]: [Vec<usize>; 2] = [from, to].map(outwards);
    let (from, to) =
        std::iter::from_fn(|| out_of.pop().zip(into.pop())).find(|(from, to)| from != to).expect("the ends differ");
    let leaving = out_of.into_iter().map(|item| (parent(item), (Some(item), None)));
    let entering = into.into_iter().rev().map(|item| (parent(item), (None, Some(item))));
    leaving.chain([(parent(from), (Some(from), Some(to)))]).chain(entering).collect()
}

/// Lays out the children of a box below its `title`, from its corner. Returns the room that they take.
fn arrange(
    children: &[usize],
    frames: &mut [(Point, Point)],
    bends: &mut BTreeMap<Leg, Vec<Point>>,
    title: Point,
) -> Point {
    let mut graph = VisualGraph::new(TopToBottom);
    let mut add = |size| {
        let mut element = Element::create(ShapeKind::new_box(""), StyleAttr::simple(), TopToBottom, size);
        element.pos = Position::new(Point::zero(), size, Point::zero(), GAP);
        graph.add_node(element)
    };
    let handles: BTreeMap<_, _> = children.iter().map(|&child| (child, add(frames[child].1))).collect();
    let top = bends.keys().any(|leg| leg.0.is_none()).then(|| add(Point::splat(1.0)));
    let bottom = bends.keys().any(|leg| leg.1.is_none()).then(|| add(Point::splat(1.0)));
    for &(from, to) in bends.keys() {
        let end = |child: Option<usize>, border: Option<_>| {
            child.map(|child| handles[&child]).or(border).expect("it was added")
        };
        graph.add_edge(Arrow::simple(""), end(from, top), end(to, bottom));
    }
    let mut drawn = Bends(Vec::new());
    graph.do_it(false, false, false, &mut drawn);

    let corners = handles.values().map(|&handle| graph.pos(handle).bbox(false)).flat_map(|(first, last)| [first, last]);
    let points: Vec<Point> = corners.chain(drawn.0.iter().flatten().copied()).collect();
    let extreme =
        |pick: fn(f64, f64) -> f64| points.iter().fold(points[0], |a, b| Point::new(pick(a.x, b.x), pick(a.y, b.y)));
    let (least, size) = (extreme(f64::min), extreme(f64::max).sub(extreme(f64::min)));
    let shift = Point::new(MARGIN.max((title.x - size.x) / 2.0), title.y).sub(least);
    handles.iter().for_each(|(&child, &handle)| frames[child].0 = graph.pos(handle).bbox(false).0.add(shift));
    for (bends, drawn) in bends.values_mut().zip(drawn.0) {
        *bends = drawn.into_iter().map(|bend| bend.add(shift)).collect();
    }
    size.add(Point::new(2.0 * MARGIN, MARGIN))
}

impl RenderBackend for Bends {
    fn draw_arrow(
        &mut self,
        path: &[(Point, Point)],
        _: bool,
        heads: (bool, bool),
        _: &StyleAttr,
        _: Option<String>,
        _: &str,
    ) {
        let mut bends: Vec<_> = path[1..path.len() - 1].iter().map(|(_, point)| *point).collect();
        // An arrow that closes a circle has been turned around.
        if heads.0 {
            bends.reverse();
        }
        self.0.push(bends);
    }

    fn draw_rect(&mut self, _: Point, _: Point, _: &StyleAttr, _: Option<String>, _: Option<ClipHandle>) {}

    fn draw_line(&mut self, _: Point, _: Point, _: &StyleAttr, _: Option<String>) {}

    fn draw_circle(&mut self, _: Point, _: Point, _: &StyleAttr, _: Option<String>) {}

    fn draw_text(&mut self, _: Point, _: &str, _: &StyleAttr) {}

    fn create_clip(&mut self, _: Point, _: Point, _: usize) -> ClipHandle {
        0
    }
}
