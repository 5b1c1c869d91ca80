//! Gives each of a graph's own pins an offset in one allocation.
//!
//! A pin takes over memory only if every use of the last owner is over before any of its own can start. So sharing never
//! adds to the schedule.

use std::ops::Range;

use super::order::{Clock, Slot};
use crate::graph::step::{Pin, Role, Step, Work};
use crate::memory::ALIGNMENT;
use crate::{Error, Result};

pub(in crate::graph) struct Arena {
    /// By pin. An argument has none, nor has a pin that no step needs memory for.
    pub offsets: Vec<Option<usize>>,
    /// The room of the intermediates.
    pub bytes: usize,
    /// The state, which lies after them.
    pub state: Range<usize>,
    /// The counters, which come last.
    pub counters: Range<usize>,
}

#[derive(Clone, Copy)]
struct Life {
    first: usize,
    last: usize,
    /// What is over before any use.
    birth: Clock,
    /// All the uses.
    death: Clock,
}

#[derive(Default)]
struct Heap {
    /// In order, each with the uses that a new owner must come after.
    free: Vec<(Range<usize>, Clock)>,
    top: usize,
}

pub(super) fn lay_out(steps: &[Step], slots: &[Slot], pins: &[Pin]) -> Result<Arena> {
    let room = |pin: usize| pins[pin].bytes.next_multiple_of(ALIGNMENT);
    let own = |role| (0..pins.len()).filter(move |&pin| pins[pin].role == role);
    // With this, no sum below overflows, and no allocator is asked for more than a buffer can have.
    let total =
        (0..pins.len()).filter(|&pin| !pins[pin].is_argument()).try_fold(0usize, |sum, pin| sum.checked_add(room(pin)));
    total.filter(|&bytes| isize::try_from(bytes).is_ok()).ok_or(Error::OutOfMemory { bytes: usize::MAX })?;

    let lives = lives(steps, slots, pins);
    let (mut births, mut deaths) = (Vec::new(), Vec::new());
    for pin in own(Role::Intermediate) {
        births.extend(lives[pin].map(|life| (life.first, pin)));
        deaths.extend(lives[pin].filter(|_| !pins[pin].is_kept).map(|life| (life.last, pin)));
    }
    births.sort_unstable();
    deaths.sort_unstable();
    let life = |pin: usize| lives[pin].expect("it was born");
    let (mut offsets, mut heap, mut deaths) = (vec![None; pins.len()], Heap::default(), deaths.into_iter().peekable());
    for (first, pin) in births {
        while let Some((_, dead)) = deaths.next_if(|&(last, _)| last < first) {
            let start = offsets[dead].expect("a pin is born before it dies");
            heap.release(start..start + room(dead), life(dead).death);
        }
        offsets[pin] = Some(heap.claim(room(pin), &life(pin).birth));
    }
    let mut append = |added: &mut dyn Iterator<Item = usize>| {
        let start = heap.top;
        added.for_each(|pin| (offsets[pin], heap.top) = (Some(heap.top), heap.top + room(pin)));
        start..heap.top
    };
    append(&mut own(Role::Intermediate).filter(|&pin| pins[pin].is_kept && lives[pin].is_none()));
    let state = append(&mut own(Role::State));
    let counters = append(&mut own(Role::Counters).filter(|&pin| lives[pin].is_some()));
    Ok(Arena { offsets, bytes: state.start, state, counters })
}

fn lives(steps: &[Step], slots: &[Slot], pins: &[Pin]) -> Vec<Option<Life>> {
    let mut lives = vec![None::<Life>; pins.len()];
    let mut note_use = |pin: usize, index: usize| {
        let Slot { start, end, .. } = slots[index];
        let life = lives[pin].get_or_insert(Life { first: index, last: index, birth: start, death: end });
        *life = Life {
            first: life.first.min(index),
            last: life.last.max(index),
            birth: life.birth.intersection(start),
            death: life.death.union(end),
        };
    };
    for (index, step) in steps.iter().enumerate() {
        step.slices().for_each(|slice| note_use(slice.pin, index));
        if let Work::End(the_loop) = &step.work {
            // A pin from outside a loop may carry values from turn to turn.
            let begin = super::begin_of(&steps[..index]);
            let used = steps[begin..index].iter().flat_map(Step::slices).map(|slice| slice.pin);
            for pin in used.filter(|&pin| !the_loop.locals.contains(&pins[pin].original)) {
                note_use(pin, begin);
                note_use(pin, index);
            }
        }
    }
    lives
}

impl Heap {
    /// The first stretch of free blocks that is long enough, or that ends at the top and can grow.
    fn claim(&mut self, bytes: usize, birth: &Clock) -> usize {
        let mut stretch = 0..0;
        for (block, _) in self.free.iter().filter(|(_, death)| death.is_within(birth)) {
            stretch = if block.start == stretch.end { stretch.start..block.end } else { block.clone() };
            if stretch.len() >= bytes {
                break;
            }
        }
        let start = if stretch.len() >= bytes || stretch.end == self.top { stretch.start } else { self.top };
        let end = start + bytes;
        let taken = self.position(start)..self.free.partition_point(|(block, _)| block.end <= end);
        self.free.drain(taken.clone());
        if let Some((rest, _)) = self.free.get_mut(taken.start) {
            rest.start = rest.start.max(end);
        }
        self.top = self.top.max(end);
        start
    }

    /// Joins the block to neighbours whose uses all came before its own, which keeps the list short.
    fn release(&mut self, mut block: Range<usize>, death: Clock) {
        if block.is_empty() {
            return;
        }
        let mut index = self.position(block.start);
        if self.free.get(index).is_some_and(|(next, other)| next.start == block.end && other.is_within(&death)) {
            block.end = self.free.remove(index).0.end;
        }
        if self.free[..index].last().is_some_and(|(last, other)| last.end == block.start && other.is_within(&death)) {
            index -= 1;
            block.start = self.free.remove(index).0.start;
        }
        self.free.insert(index, (block, death));
    }

    /// The index of the first free block from `offset` on.
    fn position(&self, offset: usize) -> usize {
        self.free.partition_point(|(block, _)| block.start < offset)
    }
}
