//! A graph as a picture: its nodes as recorded, with boxes around nested graphs, loops and fused kernels.

mod dot;
#[cfg(feature = "svg")]
mod place;
#[cfg(feature = "svg")]
mod svg;

use std::collections::HashMap;

use super::step::{Operand, Role, Slice, Step, Work};
use super::tree::ROOT;
use super::{Graph, plan};

/// Shapes and boxes, of which the first holds all the others.
struct Picture {
    items: Vec<Item>,
    /// Between shapes.
    arrows: Vec<(usize, usize)>,
}

struct Item {
    lines: Vec<String>,
    style: Style,
    /// What a box holds.
    children: Vec<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Style {
    Argument,
    State,
    Device,
    Host,
    Dropped,
    GraphBox,
    LoopBox,
    FusedBox,
}

/// Puts a picture together.
struct Painter<'a> {
    graph: &'a Graph,
    picture: Picture,
    /// By node.
    boxes: HashMap<usize, usize>,
    /// By the node of each loop, its count or its flag.
    conditions: HashMap<usize, String>,
    /// By the box around them and their launch.
    fused_boxes: HashMap<(usize, usize), usize>,
    /// The shapes of arguments and state, by pin and whether they stand for its final value.
    terminals: HashMap<(usize, bool), usize>,
}

impl Graph {
    /// The graph in Graphviz's DOT language.
    pub fn to_dot(&self) -> String {
        dot::write(&Painter::paint(self))
    }

    /// The graph as an SVG image, which needs the cargo feature `svg` and no Graphviz. It refuses more than 1,000 shapes.
    #[cfg(feature = "svg")]
    pub fn to_svg(&self) -> crate::Result<String> {
        let picture = Painter::paint(self);
        Ok(svg::write(&picture, &place::place(&picture)?))
    }
}

impl Style {
    /// Its fill and its outline.
    fn colours(self) -> (&'static str, &'static str) {
        match self {
            Self::Argument => ("#e8f5e9", "#2e7d32"),
            Self::State => ("#f3e5f5", "#7b1fa2"),
            Self::Device => ("#e3f2fd", "#1565c0"),
            Self::Host => ("#fce4ec", "#ad1457"),
            Self::Dropped => ("#fafafa", "#9e9e9e"),
            Self::GraphBox => ("#f5f5f5", "#757575"),
            Self::LoopBox => ("#eceff1", "#455a64"),
            Self::FusedBox => ("#fff3e0", "#ef6c00"),
        }
    }

    fn is_box(self) -> bool {
        matches!(self, Self::GraphBox | Self::LoopBox | Self::FusedBox)
    }

    fn is_dashed(self) -> bool {
        matches!(self, Self::Dropped | Self::LoopBox)
    }

    fn is_round(self) -> bool {
        matches!(self, Self::Argument | Self::State)
    }
}

impl<'a> Painter<'a> {
    fn paint(graph: &'a Graph) -> Picture {
        let whole = Item { lines: vec![graph.name.clone()], style: Style::GraphBox, children: Vec::new() };
        let picture = Picture { items: vec![whole], arrows: Vec::new() };
        let boxes = HashMap::from([(ROOT, 0)]);
        let condition = |step: &Step| match &step.operands[0] {
            Operand::Constant { bytes, .. } => bytemuck::pod_read_unaligned::<usize>(bytes).to_string(),
            Operand::Scalar { pin, .. } | Operand::Slice(Slice { pin, .. }) => graph.recording.pins[*pin].path.clone(),
        };
        let loops = graph.recording.steps.iter().filter(|step| matches!(step.work, Work::Begin(_)));
        let conditions = loops.map(|step| (step.node, condition(step))).collect();
        let mut painter =
            Self { graph, picture, boxes, conditions, fused_boxes: HashMap::new(), terminals: HashMap::new() };
        let shapes = painter.add_shapes();
        painter.add_arrows(&shapes);
        painter.picture.arrows.sort_unstable();
        painter.picture.arrows.dedup();
        painter.picture
    }

    /// Gives the shape of each recorded step. The steps of one node that go into one launch, or into none, share one.
    fn add_shapes(&mut self) -> Vec<Option<usize>> {
        let Graph { recording, plan, .. } = self.graph;
        let mut launches = vec![None; recording.steps.len()];
        for (index, step) in plan.steps.iter().enumerate().rev() {
            step.origins.iter().for_each(|&origin| launches[origin] = Some(index));
        }
        let is_fused = |&launch: &usize| plan.steps[launch].origins.len() > 1;
        let is_drawn = |step: &Step| !step.is_implicit() && !matches!(step.work, Work::Begin(_) | Work::End(_));
        let mut shapes = HashMap::new();
        let mut shape_of = |(step, launch): (&Step, &Option<usize>)| {
            let fused = launch.filter(is_fused);
            let shape = *shapes.entry((step.node, fused)).or_insert_with(|| {
                let mut parent = self.box_of(recording.tree.nodes[step.node].parent);
                if let Some(launch) = fused {
                    let known = self.fused_boxes.get(&(parent, launch)).copied();
                    let fused_box =
                        known.unwrap_or_else(|| self.add(parent, Style::FusedBox, format!("fused ({launch})")));
                    self.fused_boxes.insert((parent, launch), fused_box);
                    parent = fused_box;
                }
                self.add(parent, Style::Dropped, recording.tree.name(step.node).into())
            });
            let Item { lines, style, .. } = &mut self.picture.items[shape];
            if launch.is_some() {
                *style = if let Work::Host(_) = step.work { Style::Host } else { Style::Device };
            }
            for pin in
                step.written().map(|slice| &recording.pins[slice.pin]).filter(|pin| pin.role == Role::Intermediate)
            {
                let line = format!("{}: {}", pin.path.rsplit('/').next().unwrap_or_default(), pin.type_name());
                // A node's own scratch is no part of the flow.
                if !pin.path.starts_with(&format!("{}/", recording.tree.nodes[step.node].path))
                    && !lines.contains(&line)
                {
                    lines.push(line);
                }
            }
            shape
        };
        recording.steps.iter().zip(&launches).map(|step| is_drawn(step.0).then(|| shape_of(step))).collect()
    }

    fn add_arrows(&mut self, shapes: &[Option<usize>]) {
        let Graph { recording, .. } = self.graph;
        let (steps, pins) = (&recording.steps, &recording.pins);
        for (pin, _) in pins.iter().enumerate().filter(|(_, pin)| pin.role == Role::Input) {
            self.terminal(pin, false);
        }
        let (sources, last_writers) = plan::sources(steps, pins.len());
        for ((step, sources), to) in steps.iter().zip(sources).zip(shapes) {
            let Some(to) = *to else { continue };
            for (pin, writer) in sources.into_iter().chain(step.scalar_pins().map(|pin| (pin, None))) {
                let from = match writer {
                    Some(writer) => shapes[writer],
                    None => (!pins[pin].is_internal()).then(|| self.terminal(pin, false)),
                };
                self.picture.arrows.extend(from.filter(|&from| from != to).map(|from| (from, to)));
            }
        }
        for (pin, writer) in last_writers.into_iter().filter(|&(pin, _)| !pins[pin].is_internal()) {
            let to = self.terminal(pin, true);
            self.picture.arrows.extend(writer.and_then(|writer| shapes[writer]).map(|from| (from, to)));
        }
    }

    fn box_of(&mut self, node: usize) -> usize {
        if let Some(&known) = self.boxes.get(&node) {
            return known;
        }
        let tree = &self.graph.recording.tree;
        let parent = self.box_of(tree.nodes[node].parent);
        let new = match self.conditions.get(&node) {
            Some(condition) => self.add(parent, Style::LoopBox, format!("{} {condition}", tree.name(node))),
            None => self.add(parent, Style::GraphBox, tree.name(node).into()),
        };
        self.boxes.insert(node, new);
        new
    }

    fn terminal(&mut self, index: usize, is_final: bool) -> usize {
        if let Some(&known) = self.terminals.get(&(index, is_final)) {
            return known;
        }
        let pin = &self.graph.recording.pins[index];
        let style = if pin.role == Role::State { Style::State } else { Style::Argument };
        let new = self.add(0, style, format!("{}: {}", pin.path, pin.type_name()));
        self.terminals.insert((index, is_final), new);
        new
    }

    fn add(&mut self, parent: usize, style: Style, title: String) -> usize {
        let items = &mut self.picture.items;
        let index = items.len();
        items[parent].children.push(index);
        items.push(Item { lines: vec![title], style, children: Vec::new() });
        index
    }
}

/// Control characters, and the two that XML forbids, can't be shown.
fn printable(text: &str) -> impl Iterator<Item = char> {
    text.chars().map(
        |letter| if letter.is_control() || matches!(letter, '\u{fffe}' | '\u{ffff}') { '\u{fffd}' } else { letter },
    )
}
