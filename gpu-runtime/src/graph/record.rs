//! Turning the calls on a builder into steps.

use std::collections::HashMap;

use gpu_compiler::syntax::{self, Linkage, Space};

use super::host::HostFunction;
use super::plan::Block;
use super::step::{Callee, Effect, Operand, Passing, Pin, Role, Slice, Step, Work};
use super::tree::{Kind, ROOT, Tree, TreeNode};
use super::{GraphBuilder, Keep, Options};
use crate::argument::{Argument, Value};
use crate::context::Context;
use crate::kernel::{Code, Kernel, NoGrid, SiteKind};
use crate::memory::{PinId, Place, Region};
use crate::operation::Operation;
use crate::shape::{Capacity, Shape};
use crate::source::{self, Image};
use crate::{Error, Result, View, ViewMut};

/// The most launches, fills and copies in one graph. Each pin that starts at zero counts as one.
const MAX_STEPS: usize = 1 << 20;

pub(super) struct Recording {
    pub tree: Tree,
    pub pins: Vec<Pin>,
    pub steps: Vec<Step>,
    pub host_functions: Vec<HostFunction>,
    /// The blocks of templates' pins, by the index of the pin that holds each.
    pub blocks: HashMap<usize, Block>,
    /// The node that is being recorded.
    pub node: usize,
    /// By pin, whether the loop that declared it has ended.
    pub is_expired: Vec<bool>,
    /// Whether a kernel has effects, by the address of its description.
    effects: HashMap<usize, bool>,
}

impl Recording {
    pub fn new(options: Options) -> Self {
        Self {
            tree: Tree::new(options),
            pins: Vec::new(),
            steps: Vec::new(),
            host_functions: Vec::new(),
            blocks: HashMap::new(),
            node: ROOT,
            is_expired: Vec::new(),
            effects: HashMap::new(),
        }
    }

    pub fn current(&self) -> &TreeNode {
        &self.tree.nodes[self.node]
    }

    pub fn is_in_loop(&self) -> bool {
        self.tree.ancestry(self.node).any(|node| self.tree.nodes[node].kind == Kind::Loop)
    }

    /// The paths of the nodes that `steps` do the work of. The iterator costs nothing until it is used.
    pub fn names<'a>(&'a self, steps: &'a [Step]) -> impl Iterator<Item = &'a str> + Clone {
        let origins = steps.iter().flat_map(|step| &step.origins).map(|&origin| &self.steps[origin]);
        origins.filter(|step| !step.is_implicit()).map(|step| &*self.tree.nodes[step.node].path)
    }

    pub fn push(&mut self, work: Work, operands: Vec<Operand>, has_effects: bool) {
        let origins = vec![self.steps.len()];
        let mut step =
            Step { origins, node: self.node, work, operands, has_effects, is_hand_shaped: false, unfused: Vec::new() };
        let is_own_node = matches!(step.work, Work::Launch(..) | Work::Fill { .. } | Work::Copy | Work::Host(_));
        if is_own_node && !matches!(self.current().kind, Kind::Call(_)) {
            step.node = self.tree.add(self.node, step.name(), Kind::Call(step.name().into()), &Options::new());
        }
        if self.current().options.get() == Some(&Keep(true)) {
            step.written()
                .for_each(|slice| self.pins[slice.pin].is_kept = self.pins[slice.pin].role == Role::Intermediate);
        }
        self.steps.push(step);
    }
}

impl GraphBuilder {
    /// Records a launch without loading its kernel, unless its shape depends on what the device allows it.
    pub(crate) fn record_kernel(
        &self,
        kernel: &'static Kernel,
        shape: Option<Shape>,
        blocks: Result<u64, NoGrid>,
        arguments: &[Argument<'_>],
    ) -> Result<()> {
        let context = self.stream().context();
        let plan = |capacity| kernel.rules.geometry(shape, blocks, capacity);
        let geometry = match plan(Capacity::LEAST) {
            Ok(geometry) if !kernel.rules.cooperative => geometry,
            _ => plan(context.function(kernel)?.capacity).map_err(|reason| Error::bad_launch(kernel.name, reason))?,
        };
        let Some(geometry) = geometry else { return Ok(()) };
        let refuse = |index, reason| Error::bad_argument_at(kernel.name, kernel.parameters, index, reason);
        let operands = self.operands(arguments, |index| kernel.overwrites.contains(&index), refuse)?;
        let key = std::ptr::from_ref(kernel).addr();
        let has_effects =
            *self.recording.borrow_mut().effects.entry(key).or_insert_with(|| has_effects(context, kernel));
        self.push(Work::Launch(Callee::Described(kernel), geometry), operands, has_effects)?;
        self.recording.borrow_mut().steps.last_mut().expect("it has just been pushed").is_hand_shaped = shape.is_some();
        Ok(())
    }

    pub(crate) fn record(&self, operation: Operation, arguments: &[Argument<'_>]) -> Result<()> {
        let refuse = |index, reason| operation.bad_argument(index, reason);
        let operands = self.operands(arguments, |index| operation.overwrites(index), refuse)?;
        match operation {
            // Nothing is known of an entry that was loaded by name.
            Operation::Launch(function, geometry) => {
                self.push(Work::Launch(Callee::Loaded(function), geometry), operands, true)
            }
            Operation::Fill { pattern, width } => self.push(Work::Fill { pattern, width }, operands, false),
            Operation::Copy => self.push(Work::Copy, operands, false),
        }
    }

    /// Such calls keep their order and are never dropped: a collective must be made by every rank.
    #[cfg(feature = "interop")]
    pub(crate) fn record_external(&self, external: crate::interop::External, arguments: &[Argument<'_>]) -> Result<()> {
        let refuse = |index, reason| Error::bad_argument_at(&external.name, &[], index, reason);
        let operands = self.operands(arguments, |_| false, refuse)?;
        self.push(Work::Host(super::step::HostWork::External(external.into())), operands, true)
    }

    /// Makes `run` refuse an argument that would leave `region` less aligned than `align`.
    pub(crate) fn require_alignment(&self, region: Region<'_>, align: usize) {
        if let Ok(pin) = self.own_pin(region.place) {
            let pin = &mut self.recording.borrow_mut().pins[pin];
            pin.align = pin.align.max(align);
        }
    }

    pub(crate) fn record_discard(&self, region: Region<'_>) -> Result<()> {
        self.record_start(Work::Discard, region)
    }

    /// Says how `region` starts from here on.
    pub(super) fn record_start(&self, work: Work, region: Region<'_>) -> Result<()> {
        let started = [Argument::view_mut(ViewMut(View::<u8>::new(region, region.bytes)))];
        let operands =
            self.operands(&started, |_| true, |_, reason| Error::bad_argument(&self.name, "output", reason))?;
        if region.bytes == 0 { Ok(()) } else { self.push(work, operands, false) }
    }

    pub(super) fn push(&self, work: Work, operands: Vec<Operand>, has_effects: bool) -> Result<()> {
        let mut recording = self.recording.borrow_mut();
        if recording.steps.len() >= MAX_STEPS {
            return Err(Error::unsupported(format!("`{}` has more than {MAX_STEPS} launches", self.name)));
        }
        recording.push(work, operands, has_effects);
        Ok(())
    }

    /// `refuse` makes the error for the argument at an index.
    pub(super) fn operands(
        &self,
        arguments: &[Argument<'_>],
        overwrites: impl Fn(usize) -> bool,
        refuse: impl Fn(usize, String) -> Error,
    ) -> Result<Vec<Operand>> {
        let operand = |index, argument: &Argument<'_>| match argument.value {
            Value::Scalar { bytes, align } => Ok(Operand::Constant { bytes: bytes.into(), align }),
            Value::ScalarPin { pin, size, align } => {
                Ok(Operand::Scalar { pin: self.own_pin(Place::<()>::Pin(pin))?, size, align })
            }
            Value::Slice { region: Region { place, offset, bytes }, len, writes, passes_len } => {
                let pin = self.own_pin(place)?;
                let effect = match writes {
                    true if self.recording.borrow().pins[pin].role == Role::Input => {
                        return Err("is an input, which no node can write".into());
                    }
                    false => Effect::Read,
                    true if overwrites(index) => Effect::Overwrite,
                    true => Effect::Change,
                };
                let passing = if passes_len { Passing::AddressAndLen } else { Passing::Address };
                Ok(Operand::Slice(Slice { passing, ..Slice::new(pin, offset..offset + bytes, len, effect) }))
            }
        };
        let operands = arguments.iter().enumerate();
        operands.map(|(index, argument)| operand(index, argument).map_err(|reason| refuse(index, reason))).collect()
    }

    pub(super) fn own_pin<A>(&self, place: Place<A>) -> Result<usize, String> {
        let recording = self.recording.borrow();
        match place {
            Place::Allocated(_) => Err("is a buffer, and a graph works on pins: declare an input".into()),
            Place::Pin(PinId { graph, .. }) if graph != self.id => Err("is a pin of another graph".into()),
            Place::Pin(PinId { index, .. }) => match recording.is_expired.get(index) {
                Some(true) if recording.pins[index].role == Role::Intermediate => {
                    Err("was declared inside a loop, and ends with it".into())
                }
                _ => Ok(index),
            },
        }
    }
}

/// Whether `kernel` prints, or might pass data through its module's variables.
fn has_effects(context: &Context, kernel: &Kernel) -> bool {
    let Code::Linked(sources) = kernel.code else {
        return kernel.sites.iter().any(|site| site.kind == SiteKind::Print);
    };
    let is_closed = |image: &Image<'_>| {
        let Image::Ptx(text) = image else { return false };
        syntax::parse(text).is_ok_and(|module| {
            let prints = |function: &syntax::Function<'_>| {
                function.linkage == Linkage::Extern && function.name.text == "vprintf"
            };
            module.variables.iter().all(|variable| variable.space != Space::Global)
                && !module.functions.iter().any(prints)
        })
    };
    !source::images(sources, context.sm()).is_ok_and(|images| images.iter().all(is_closed))
}
