//! Recording loops.

use super::step::{Loop, Operand, Slice, Work};
use super::tree::Kind;
use super::{GraphBuilder, Options};
use crate::memory::{PinId, Place, Region};
use crate::{Argument, AsView, Error, Result, Scalar, View};

/// One `u32` of a graph that keeps a loop going, from [`GraphBuilder::flag`].
#[derive(Clone, Copy, Debug)]
pub struct Flag(View<'static, u32>);

impl GraphBuilder {
    /// Records `body` once, to run `count` times. The count can be a scalar of the graph.
    pub fn repeat(&self, count: impl Scalar<usize>, body: impl FnOnce() -> Result<()>) -> Result<()> {
        self.record_loop("repeat", count.argument(), body)
    }

    /// Names a pin of one element as the condition of a loop, and leaves the loop's body free to write it.
    pub fn flag(&self, flag: impl AsView<u32>) -> Result<Flag> {
        let (flag, refuse) = (flag.as_view(), |reason| Error::bad_argument("while", "flag", reason));
        if flag.len() != 1 {
            return Err(refuse(format!("has {} elements, and must have 1", flag.len())));
        }
        let pin = PinId { graph: self.id, index: self.own_pin(flag.region.place).map_err(refuse)? };
        let region = Region { place: Place::Pin(pin), offset: flag.region.offset, bytes: 4 };
        Ok(Flag(View::new(region, 1)))
    }

    /// Records `body` once, to run for as long as `flag` is not 0 at its start. A kernel's failure ends the loop.
    pub fn repeat_while(&self, flag: Flag, body: impl FnOnce() -> Result<()>) -> Result<()> {
        self.record_loop("while", Argument::view(flag.0), body)
    }

    fn record_loop(&self, name: &str, condition: Argument<'_>, body: impl FnOnce() -> Result<()>) -> Result<()> {
        let operands =
            self.operands(&[condition], |_| false, |_, reason| Error::bad_argument(name, "condition", reason))?;
        self.nest(name, Kind::Loop, &Options::new(), || {
            let (begin, first_pin) = {
                let recording = self.recording.borrow();
                (recording.steps.len(), recording.pins.len())
            };
            let mut described = Loop { is_counted: !matches!(operands[0], Operand::Slice(_)), locals: 0..0 };
            self.push(Work::Begin(described.clone()), operands.clone(), false)?;
            // The loop is closed whatever its body returns, so that a caller who goes on leaves a whole recording.
            let outcome = body();
            let recording = &mut *self.recording.borrow_mut();
            described.locals = first_pin..recording.pins.len();
            recording.is_expired.resize(recording.pins.len(), false);
            recording.is_expired[first_pin..].fill(true);
            recording.steps[begin].work = Work::Begin(described.clone());
            recording.push(Work::End(described), operands, false);
            outcome?;
            let is_flag_written = |flag: &Slice| {
                recording.steps[begin..].iter().flat_map(|step| step.written()).any(|slice| slice.pin == flag.pin)
            };
            match recording.steps[begin].slices().all(is_flag_written) {
                true => Ok(()),
                false => Err(Error::bad_argument(name, "flag", "is not written in the loop, which could never end")),
            }
        })
    }
}
