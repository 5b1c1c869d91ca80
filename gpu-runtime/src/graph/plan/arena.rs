//! Gives each of a graph's own pins an offset in one allocation.
//!
//! A pin takes over memory only if every use of the last owner is over before any of its own can start. So sharing never
//! adds to the schedule.

use std::collections::BTreeMap;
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
    /// By their start: their end, and the uses that a new owner must come after.
    free: BTreeMap<usize, (usize, Clock)>,
    top: usize,
}

pub(super) fn lay_out(steps: &[Step], slots: &[Slot], pins: &[Pin]) -> Result<Arena> {
    let room = |pin: usize| pins[pin].bytes.next_multiple_of(ALIGNMENT);
    let own = |role| (0..pins.len()).filter(move |&pin| pins[pin].role == role);
    // With this, no sum below overflows.
    let total =
        (0..pins.len()).filter(|&pin| !pins[pin].is_argument()).try_fold(0usize, |sum, pin| sum.checked_add(room(pin)));
    total.ok_or(Error::OutOfMemory { bytes: usize::MAX })?;

    let lives = lives(steps, slots, pins);
    let mut births: Vec<(usize, Life)> = own(Role::Intermediate).filter_map(|pin| Some((pin, lives[pin]?))).collect();
    let mut deaths = births.clone();
    births.sort_by_key(|&(pin, life)| (life.first, std::cmp::Reverse(room(pin))));
    deaths.retain(|&(pin, _)| !pins[pin].is_kept);
    deaths.sort_by_key(|(_, life)| life.last);
    let (mut offsets, mut heap, mut deaths) = (vec![None; pins.len()], Heap::default(), deaths.into_iter().peekable());
    for (pin, life) in births {
        while let Some((dead, Life { death, .. })) = deaths.next_if(|(_, other)| other.last < life.first) {
            let start = offsets[dead].expect("a pin is born before it dies");
            heap.release(start..start + room(dead), death);
        }
        offsets[pin] = Some(heap.claim(room(pin), &life.birth));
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
        for (&start, &(end, _)) in self.free.iter().filter(|(_, (_, death))| death.is_within(birth)) {
            stretch = if start == stretch.end { stretch.start..end } else { start..end };
            if stretch.len() >= bytes {
                break;
            }
        }
        let start = if stretch.len() >= bytes || stretch.end == self.top { stretch.start } else { self.top };
        let taken = self.free.extract_if(start..start + bytes, |_, _| true).last();
        if let Some((_, (end, death))) = taken.filter(|&(_, (end, _))| end > start + bytes) {
            self.free.insert(start + bytes, (end, death));
        }
        self.top = self.top.max(start + bytes);
        start
    }

    /// Joins the block to neighbours whose uses all came before its own, which keeps the list short.
    fn release(&mut self, mut block: Range<usize>, death: Clock) {
        if block.is_empty() {
            return;
        }
        if let Some(&(end, other)) = self.free.get(&block.end)
            && other.is_within(&death)
        {
            self.free.remove(&block.end);
            block.end = end;
        }
        if let Some((&start, &(end, other))) = self.free.range(..block.start).next_back()
            && end == block.start
            && other.is_within(&death)
        {
            block.start = start;
        }
        self.free.insert(block.start, (block.end, death));
    }
}
