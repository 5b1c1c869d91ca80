//! The instructions for which the lanes of a warp meet.

use gpu_compiler::syntax::{Class, Type};

use super::form::{Decoded, Form, Refusal};
use super::function::Decoder;
use super::integer;
use super::operand::{PREDICATE, SINGLE, WORD};
use crate::float::{narrow, widen};
use crate::memory::GARBAGE;
use crate::program::{Access, Collective, LaneOperation, Lanes, Mode, Slot, Step, lanes_of};

const REDUCTIONS: [&str; 6] = ["add", "min", "max", "and", "or", "xor"];

impl<'a> Decoder<'a, '_> {
    /// The instructions whose last operand is a member mask.
    pub fn collective(&mut self, form: &mut Form<'a>) -> Decoded<()> {
        let spelling = self.spelling(form);
        let (mask, operands) = form.operands.split_last().filter(|_| form.take("sync")).ok_or(Refusal::Lacking)?;
        let mut mode = Mode::new(form.types.first().copied().unwrap_or(WORD));
        let operation =
            if form.opcode == "bar" { None } else { Some(operation(form, &mut mode).ok_or(Refusal::Lacking)?) };
        let (mut results, mut values) = (Vec::new(), Vec::new());
        if let [result, sources @ ..] = operands {
            results = self.destinations(result)?;
            for source in sources {
                values.push(self.value(source, if form.opcode == "vote" { PREDICATE } else { mode.operand })?);
            }
        }
        let mask = self.value(mask, WORD)?;
        self.emit(Step::Collective(Box::new(Collective {
            form: spelling,
            mask,
            operands: values,
            results,
            mode,
            operation,
        })));
        Ok(())
    }

    /// `ldmatrix`: the first 8 lanes for each matrix load its rows, and the warp deals them out.
    pub fn load_matrix(&mut self, form: &mut Form<'a>) -> Decoded<()> {
        let spelling = self.spelling(form);
        let results = self.elements(form.operand(0)?, None)?;
        let is_known = form.take("sync") && form.take("aligned") && form.take("m8n8");
        if !is_known || form.take_any(&["x1", "x2", "x4"]) != format!("x{}", results.len()) {
            return Err(Refusal::Lacking);
        }
        let access = Access { size: 16, ..self.address(form.take_space(), WORD, form.operand(1)?)? };
        let row: Vec<Slot> = (0..4).map(|_| self.temporary()).collect();
        let operands = [self.special("%laneid", 0)?, self.constant(8 * results.len() as u64)];
        let has_row = self.compute(Mode::new(WORD), &operands, |_, lane, rows, _| (lane < rows).into());
        self.load_if(has_row, access, &row)?;
        let operation: LaneOperation = if form.take("trans") {
            |_, lanes, lane| {
                let element = |row: usize| lanes.operands[row + lane % 4 * 2][lane / 8] >> (lane / 4 % 2 * 16) & 0xffff;
                [0, 8, 16, 24].map(|first_row| element(first_row) | element(first_row + 1) << 16)
            }
        } else {
            |_, lanes, lane| [0, 8, 16, 24].map(|first_row| lanes.operands[first_row + lane / 4][lane % 4])
        };
        self.whole_warp(spelling, Mode::new(WORD), row, results, operation);
        Ok(())
    }

    /// `mma.m16n8` on halves or `.tf32`, into `.f32`.
    pub fn multiply_matrices(&mut self, form: &mut Form<'a>) -> Decoded<()> {
        let spelling = self.spelling(form);
        let is_tf32 = form.take("tf32") && form.take("tf32");
        let operand = match form.types[..] {
            [SINGLE, half @ Type { class: Class::Float | Class::BrainFloat, bits: 16, .. }, _, SINGLE] => half,
            [SINGLE, SINGLE] if is_tf32 => SINGLE,
            _ => return Err(Refusal::Lacking),
        };
        let shape = form.take_any(&["m16n8k4", "m16n8k8", "m16n8k16"]);
        let depth: usize = shape.trim_start_matches("m16n8k").parse().map_err(|_| Refusal::Lacking)?;
        let (results, mut operands) = (self.elements(form.operand(0)?, None)?, Vec::new());
        for (index, ty) in [(3, SINGLE), (1, WORD), (2, WORD)] {
            operands.extend(self.elements(form.operand(index)?, Some(ty))?);
        }
        let is_whole = operands.len() == 4 + depth * usize::from(operand.bits) * 3 / 128 && operands.len() <= 10;
        if !(is_whole && ["sync", "aligned", "row", "col"].iter().all(|name| form.take(name))) {
            return Err(Refusal::Lacking);
        }
        let mode = Mode { operand, detail: depth as u8, ..Mode::new(SINGLE) };
        self.whole_warp(spelling, mode, operands, results, multiply_matrices);
        Ok(())
    }

    fn whole_warp(
        &mut self,
        form: usize,
        mode: Mode,
        operands: Vec<Slot>,
        results: Vec<Slot>,
        operation: LaneOperation,
    ) {
        let (mask, operation) = (self.constant(u64::MAX), Some(operation));
        self.emit(Step::Collective(Box::new(Collective { form, mask, operands, results, mode, operation })));
    }

    fn spelling(&mut self, form: &Form<'a>) -> usize {
        let next = self.linker.forms.len();
        *self.linker.forms.entry([&[form.opcode], &form.modifiers[..]].concat()).or_insert(next)
    }
}

fn operation(form: &mut Form, mode: &mut Mode) -> Option<LaneOperation> {
    Some(match (form.opcode, form.take_any(&["up", "down", "bfly", "idx", "all", "any", "uni", "ballot"])) {
        ("shfl", "up") => |_, lanes, lane| shuffle(lanes, lane, |own, step, _| own - step, i32::ge),
        ("shfl", "down") => |_, lanes, lane| shuffle(lanes, lane, |own, step, _| own + step, i32::le),
        ("shfl", "bfly") => |_, lanes, lane| shuffle(lanes, lane, |own, step, _| own ^ step, i32::le),
        ("shfl", "idx") => {
            |_, lanes, lane| shuffle(lanes, lane, |own, index, segment| own & segment | index & !segment, i32::le)
        }
        ("vote", "ballot") => |_, lanes, _| [ballot(lanes).into(); 4],
        ("vote", "all") => |_, lanes, _| [(ballot(lanes) == lanes.members).into(); 4],
        ("vote", "any") => |_, lanes, _| [(ballot(lanes) != 0).into(); 4],
        ("vote", "uni") => |_, lanes, _| [[0, lanes.members].contains(&ballot(lanes)).into(); 4],
        ("match", "any") => |mode, lanes, lane| [matching(mode, lanes, lane).into(); 4],
        ("match", "all") => |mode, lanes, lane| {
            if matching(mode, lanes, lane) == lanes.members { [lanes.members.into(), 1, 0, 0] } else { [0; 4] }
        },
        ("elect", "") => |_, lanes, lane| {
            let leader = lanes.members.trailing_zeros();
            [leader.into(), (lane as u32 == leader).into(), 0, 0]
        },
        ("redux", "") if !mode.operand.is_float() => {
            mode.detail = REDUCTIONS.iter().position(|name| form.take(name))? as u8;
            |mode, lanes, _| {
                let values = lanes_of(lanes.members).map(|lane| lanes.operands[lane][0]);
                let combination = integer::combination(REDUCTIONS[usize::from(mode.detail)]);
                [combination.and_then(|combine| values.reduce(|a, b| combine(mode, a, b, 0))).unwrap_or_default(); 4]
            }
        }
        _ => return None,
    })
}

/// The value from a lane that does not take part is unspecified, so it is garbage here.
fn shuffle(
    lanes: &Lanes,
    lane: usize,
    source: fn(i32, i32, i32) -> i32,
    is_within: fn(&i32, &i32) -> bool,
) -> [u64; 4] {
    let [_, selector, control, ..] = lanes.operands[lane];
    let (own, segment) = (lane as i32, control as i32 >> 8 & 31);
    let source = source(own, selector as i32 & 31, segment);
    let is_valid = is_within(&source, &(own & segment | control as i32 & 31 & !segment));
    let source = if is_valid { source as usize } else { lane };
    let value =
        if lanes.members >> source & 1 == 1 { lanes.operands[source][0] } else { u64::from_le_bytes([GARBAGE; 8]) };
    [value, is_valid.into(), 0, 0]
}

fn ballot(lanes: &Lanes) -> u32 {
    lanes_of(lanes.members).fold(0, |mask, lane| mask | (lanes.operands[lane][0] as u32 & 1) << lane)
}

fn matching(mode: &Mode, lanes: &Lanes, own: usize) -> u32 {
    let is_equal = |lane: usize| mode.bits(lanes.operands[lane][0] ^ lanes.operands[own][0]) == 0;
    lanes_of(lanes.members).fold(0, |mask, lane| mask | u32::from(is_equal(lane)) << lane)
}

/// A lane's operands are its 4 sums, its part of A and its part of B. The order and precision of the sum are unspecified.
fn multiply_matrices(mode: &Mode, lanes: &Lanes, lane: usize) -> [u64; 4] {
    let depth = usize::from(mode.detail);
    // Four lanes hold a run of each row or column in one register. `.tf32` ignores the low bits of an `f32`.
    let (per_register, kept_bits) = if mode.operand == SINGLE { (1, !0x1fff) } else { (2, !0) };
    let run = 4 * per_register;
    let element = |group: usize, k: usize, operand: usize| {
        let register = lanes.operands[group * 4 + k % run / per_register][operand];
        widen(mode, register >> (k % per_register * 16) & kept_bits)
    };
    [0, 1, 2, 3].map(|index: usize| {
        let column = lane % 4 * 2 + index % 2;
        let product =
            |k| element(lane / 4, k, 4 + index / 2 + k / run * 2) * element(column, k, 4 + (2 * depth + k) / run);
        narrow(
            mode,
            (0..depth).map(product).sum::<f64>() + f64::from(f32::from_bits(lanes.operands[lane][index] as u32)),
        )
    })
}
