//! Moves the zeroing of each pin down to its first use, so that the pin takes no room before.

use std::collections::BTreeMap;

use crate::graph::step::{Step, Work};

pub(super) fn sink(steps: Vec<Step>) -> Vec<Step> {
    let mut sunk = Vec::with_capacity(steps.len());
    // For the top level and each open loop: where it began in `sunk`, and its zeros that wait, by pin.
    let mut levels = vec![Level::default()];
    for step in steps {
        if let (Work::Zero, Some(slice)) = (&step.work, step.slices().next()) {
            release(&mut levels, slice.pin, &mut sunk, true);
            levels.last_mut().expect("the top level stays").waiting.entry(slice.pin).or_default().push(step.clone());
            continue;
        }
        step.slices().for_each(|slice| release(&mut levels, slice.pin, &mut sunk, false));
        match step.work {
            Work::Begin(_) => levels.push(Level { earlier: std::mem::take(&mut sunk), ..Level::default() }),
            Work::End(_) => sunk = levels.pop().expect("a loop begins before it ends").close(sunk),
            _ => {}
        }
        sunk.push(step);
    }
    levels.pop().expect("the top level stays").close(sunk)
}

#[derive(Default)]
struct Level {
    /// The steps of the level around it, up to its beginning.
    earlier: Vec<Step>,
    waiting: BTreeMap<usize, Vec<Step>>,
}

impl Level {
    fn close(mut self, body: Vec<Step>) -> Vec<Step> {
        self.earlier.extend(body.into_iter().chain(self.waiting.into_values().flatten()));
        self.earlier
    }
}

/// Places the zeros that wait for `pin`, each at the end of its own level.
fn release(levels: &mut [Level], pin: usize, innermost: &mut Vec<Step>, only_outer: bool) {
    for index in 0..levels.len() - usize::from(only_outer) {
        if let Some(zeros) = levels[index].waiting.remove(&pin) {
            levels.get_mut(index + 1).map_or(&mut *innermost, |inner| &mut inner.earlier).extend(zeros);
        }
    }
}
