//! Checking the arguments of a run, and patching them into the launches that use them.

use super::task::Tasks;
use crate::argument::{Argument, Value};
use crate::context::Context;
use crate::graph::plan::Plan;
use crate::graph::step::{Pin, Role};
use crate::memory::Region;
use crate::{Error, Result};

/// The arguments of a run, in lists that count as one.
#[derive(Clone, Copy)]
pub(in crate::graph) struct Arguments<'a>(pub &'a [&'a [Argument<'a>]]);

/// A pin that `run` is given.
pub(super) struct Binding {
    pin: usize,
    pub uses: Vec<Use>,
    /// The address or the scalar that the tasks hold; empty before the first run.
    pub bound: Vec<u8>,
}

/// A place in a task's parameters that holds a pin's value, or its address plus `pin_offset`.
pub(super) struct Use {
    pub step: usize,
    pub parameter_offset: usize,
    pub pin_offset: usize,
}

impl<'a> Arguments<'a> {
    fn iter(self) -> impl Iterator<Item = &'a Argument<'a>> {
        self.0.iter().copied().flatten()
    }

    /// The memory of an argument that has been bound to a pin of elements.
    pub(super) fn region(self, position: usize) -> Region<'a> {
        let Some(Value::Slice { region, .. }) = self.iter().nth(position).map(|argument| argument.value) else {
            unreachable!("binding has checked the argument")
        };
        region
    }
}

pub(super) fn bindings(plan: &Plan) -> Vec<Binding> {
    let pins = plan.pins.iter().enumerate().filter(|(_, pin)| pin.is_argument());
    let binding = |(index, pin): (usize, &Pin)| {
        let room = if pin.role == Role::Scalar { pin.bytes } else { size_of::<u64>() };
        Binding { pin: index, uses: Vec::new(), bound: Vec::with_capacity(room) }
    };
    pins.map(binding).collect()
}

/// Which argument `pin` is.
pub(super) fn position(bindings: &[Binding], pin: usize) -> usize {
    bindings.partition_point(|binding| binding.pin < pin)
}

pub(super) fn bind(
    graph: &str,
    context: &Context,
    plan: &Plan,
    bindings: &mut [Binding],
    arguments: Arguments<'_>,
    tasks: &mut Tasks,
) -> Result<()> {
    check_count(graph, bindings.len(), arguments.iter().count())?;
    bindings.iter_mut().zip(arguments.iter()).try_for_each(|(binding, argument)| {
        let pin = &plan.pins[binding.pin];
        binding.bind(pin, argument, context, tasks).map_err(|reason| Error::bad_argument(graph, &pin.path, reason))
    })
}

pub(in crate::graph) fn check_count(graph: &str, expected: usize, given: usize) -> Result<()> {
    let refuse = || Err(Error::bad_launch(graph, format!("it takes {expected} arguments, not {given}")));
    if expected == given { Ok(()) } else { refuse() }
}

impl Binding {
    /// Makes the tasks refer to `argument`, or says why it does not fit.
    fn bind(&mut self, pin: &Pin, argument: &Argument<'_>, context: &Context, tasks: &mut Tasks) -> Result<(), String> {
        pin.check_element((argument.element)())?;
        match (pin.role, argument.value) {
            (Role::Scalar, Value::Scalar { bytes, .. }) => {
                if self.rebind(bytes) {
                    self.uses.iter().for_each(|used| tasks.patch(used.step, used.parameter_offset, bytes));
                }
            }
            (Role::Scalar, _) => return Err("must be a scalar's value".into()),
            (_, Value::Slice { region, len, writes, .. }) => {
                pin.check_slice(len, writes)?;
                let address = region.access(context, writes)?.address;
                if !region.offset.is_multiple_of(pin.align) {
                    return Err(format!(
                        "starts at byte {} of its buffer, and must be aligned to {}",
                        region.offset, pin.align
                    ));
                }
                if self.rebind(&address.to_ne_bytes()) {
                    for &Use { step, parameter_offset, pin_offset } in &self.uses {
                        tasks.patch(step, parameter_offset, &(address + pin_offset as u64).to_ne_bytes());
                    }
                }
            }
            _ => return Err("must be a buffer or a view".into()),
        }
        Ok(())
    }

    /// Remembers `value`, and returns whether it is new.
    fn rebind(&mut self, value: &[u8]) -> bool {
        let is_new = self.bound != value;
        if is_new {
            value.clone_into(&mut self.bound);
        }
        is_new
    }
}
