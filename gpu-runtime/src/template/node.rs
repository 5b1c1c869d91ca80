//! One run of a template node: its block of pins, and its launches.

use super::{Pin, Rewrite};
use crate::kernel::{Kernel, NoGrid};
use crate::launcher::{Sink, Target};
use crate::memory::Region;
use crate::{Argument, AsViewMut, Buffer, Error, Launcher, Result, Scalar, Shape, View, ViewMut};

/// Where a node's work goes, and what errors call it.
#[derive(Clone, Copy)]
#[doc(hidden)]
pub struct Node<'a> {
    name: &'static str,
    target: Target<'a>,
}

/// The memory that holds a node's pins of fixed size during one run.
#[doc(hidden)]
pub struct Block<'a> {
    node: Node<'a>,
    pins: &'static [Pin],
    bytes: Buffer<u8>,
}

impl<'a> Node<'a> {
    pub fn new(name: &'static str, target: Target<'a>) -> Result<Self> {
        let node = Self { name, target };
        node.require(target.shape.is_none(), "a template sets its own shapes, on which its safety rests")?;
        Ok(node)
    }

    pub fn require(self, holds: bool, reason: &str) -> Result<()> {
        if holds { Ok(()) } else { Err(Error::bad_launch(self.name, reason)) }
    }

    /// The value of a scalar that the launches depend on.
    pub fn value<T>(self, scalar: &impl Scalar<T>, name: &'static str) -> Result<T> {
        scalar.value(name).map_err(|missing| Error::bad_launch(self.name, missing.reason()))
    }

    /// Refuses a view that does not start at a multiple of `align` bytes.
    pub fn check_alignment<T>(self, view: View<'_, T>, parameter: &str, align: usize) -> Result<()> {
        if let Sink::Record(builder) = self.target.sink {
            builder.require_alignment(view.region, align);
        }
        match view.region.offset {
            offset if offset.is_multiple_of(align) || view.is_empty() => Ok(()),
            offset => {
                let reason = format!("starts at byte {offset} of its buffer, and must be aligned to {align}");
                Err(Error::bad_argument(self.name, parameter, reason))
            }
        }
    }

    /// # Safety
    /// As for `launch`: the node's author vouches for its code in this shape.
    pub unsafe fn launch(self, kernel: &'static Kernel, shape: Shape, arguments: &[Argument<'_>]) -> Result<()> {
        let target = Target { shape: Some(shape), ..self.target };
        // SAFETY: the caller's promise.
        unsafe { crate::launcher::launch(target, kernel, Err(NoGrid::NeedsShape), arguments) }
    }
}

impl Launcher for Node<'_> {
    fn target(&self) -> Target<'_> {
        self.target
    }
}

impl<'a> Block<'a> {
    /// With `rewrite`, a graph may put the pins elsewhere.
    pub fn new(node: Node<'a>, pins: &'static [Pin], rewrite: Option<Rewrite>) -> Result<Self> {
        let bytes = node.scratch(pins.last().map_or(0, |pin| pin.offset + pin.size))?;
        if let (Sink::Record(builder), Some(rewrite)) = (node.target.sink, rewrite) {
            builder.note_block(bytes.slice(..).region, pins, rewrite);
        }
        Ok(Self { node, pins, bytes })
    }

    /// The `pins` parameter.
    pub fn argument(&mut self) -> Argument<'_> {
        Argument::pointer_mut(self.bytes.as_view_mut())
    }

    /// Copies an argument into the pin at `index`.
    pub fn put<T>(&self, index: usize, view: View<'_, T>) -> Result<()> {
        let Pin { name, size, .. } = self.pins[index];
        if view.region.bytes != size {
            let reason = format!("has {} elements, and the pin has {}", view.len(), size / size_of::<T>());
            return Err(Error::bad_argument(self.node.name, name, reason));
        }
        self.copy(index, view.region, self.region(index))
    }

    /// Copies the pin at `index` back into the argument that was put there.
    pub fn take<T>(&self, index: usize, view: ViewMut<'_, T>) -> Result<()> {
        self.copy(index, self.region(index), view.0.region)
    }

    fn region(&self, index: usize) -> Region<'_> {
        let Pin { offset, size, .. } = self.pins[index];
        self.bytes.slice(offset..offset + size).region
    }

    fn copy(&self, index: usize, source: Region<'_>, destination: Region<'_>) -> Result<()> {
        self.node.target.sink.copy(source, destination).map_err(|error| match error {
            Error::BadArgument { reason, .. } => Error::bad_argument(self.node.name, self.pins[index].name, reason),
            other => other,
        })
    }
}
