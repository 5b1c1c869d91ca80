//! Moves the zeroing of each pin down to its first use, so that the pin takes no room before.

use crate::graph::step::{Step, Work};

pub(super) fn sink(steps: Vec<Step>, pin_count: usize) -> Vec<Step> {
    // By step, the step that it goes in front of, and its own index.
    let mut places: Vec<(usize, usize)> = (0..steps.len()).map(|index| (index, index)).collect();
    // By pin, its zeros that have no place yet, each with the number of loops around it.
    let mut waiting = vec![Vec::<(usize, usize)>::new(); pin_count];
    // For each open loop, where it begins, and the pins that it has zeroed.
    let mut loops = Vec::<(usize, Vec<usize>)>::new();
    for (index, step) in steps.iter().enumerate() {
        let is_zero = matches!(step.work, Work::Zero);
        for slice in step.slices() {
            // Zeros stay out of a loop that they were not in.
            waiting[slice.pin].retain(|&(zero, depth)| {
                let stays = is_zero && depth == loops.len();
                if !stays {
                    places[zero].0 = loops.get(depth).map_or(index, |&(begin, _)| begin);
                }
                stays
            });
            if is_zero {
                waiting[slice.pin].push((index, loops.len()));
                places[index].0 = steps.len();
                loops.last_mut().into_iter().for_each(|(_, zeroed)| zeroed.push(slice.pin));
            }
        }
        match step.work {
            Work::Begin(_) => loops.push((index, Vec::new())),
            Work::End(_) => {
                for pin in loops.pop().expect("a loop begins before it ends").1 {
                    waiting[pin].drain(..).for_each(|(zero, _)| places[zero].0 = index);
                }
            }
            _ => {}
        }
    }
    places.sort_unstable();
    let mut steps: Vec<_> = steps.into_iter().map(Some).collect();
    places.iter().filter_map(|&(_, index)| steps[index].take()).collect()
}
