//! Writes short counted loops out, so that their turns can fuse and overlap.

use std::collections::HashMap;

use crate::graph::step::{Loop, Operand, Pin, Role, Step, Work};

/// The most steps that one loop is written out to.
const MAX_UNROLLED: usize = 1024;
/// Past this many steps in the graph, loops stay loops.
const MAX_ALL_UNROLLED: usize = 1 << 16;

pub(super) fn unroll(steps: Vec<Step>, pins: &mut Vec<Pin>) -> Vec<Step> {
    let (mut unrolled, mut begins) = (Vec::with_capacity(steps.len()), Vec::new());
    for step in steps {
        match &step.work {
            Work::Begin(_) => begins.push(unrolled.len()),
            Work::End(the_loop) => {
                let begin = begins.pop().expect("a loop begins before it ends");
                let body_len = unrolled.len() - begin - 1;
                if let Operand::Constant { bytes, .. } = &step.operands[0]
                    && let count = bytemuck::pod_read_unaligned::<usize>(bytes)
                    && (count <= 1
                        || (count.saturating_mul(body_len) <= MAX_UNROLLED && unrolled.len() < MAX_ALL_UNROLLED))
                {
                    let body = unrolled.split_off(begin + 1);
                    unrolled.pop();
                    if count > 0 && body_len > 0 {
                        (1..count).for_each(|_| unrolled.extend(with_new_locals(&body, the_loop, pins)));
                        unrolled.extend(body);
                    }
                    continue;
                }
            }
            _ => {}
        }
        unrolled.push(step);
    }
    unrolled
}

/// Each turn has its own locals, or they would all live from the first turn to the last.
fn with_new_locals(body: &[Step], the_loop: &Loop, pins: &mut Vec<Pin>) -> Vec<Step> {
    let (mut turn, mut replacements) = (body.to_vec(), HashMap::new());
    for slice in turn.iter_mut().flat_map(Step::slices_mut) {
        let pin = &pins[slice.pin];
        if pin.role == Role::Intermediate && the_loop.locals.contains(&pin.original) {
            slice.pin = *replacements.entry(slice.pin).or_insert_with(|| {
                pins.push(Pin { is_kept: false, ..pins[slice.pin].clone() });
                pins.len() - 1
            });
        }
    }
    turn
}
