//! Asynchronous copies, which here are done as soon as they are issued, and the `mbarrier`s that wait for them.

use gpu_compiler::syntax::{Class, Operand, OperandKind, Type};

use super::access::take_hints;
use super::form::{Decoded, Form, Refusal};
use super::function::{Decoder, ZERO};
use super::operand::{ADDRESS, PREDICATE, WORD};
use crate::order::Scope;
use crate::program::{Access, Atomic, Mode, Operation, Slot, Space, Step};

/// The word of an `mbarrier` holds, from its low end: the pending arrivals, the expected arrivals, the pending bytes,
/// and the parity of its phase.
const COUNT_BITS: u32 = 20;
const BYTES_BITS: u32 = 23;
const PHASE_SHIFT: u32 = 2 * COUNT_BITS + BYTES_BITS;

impl<'a> Decoder<'a, '_> {
    pub fn asynchronous_copy(&mut self, form: &mut Form<'a>) -> Decoded<()> {
        if !form.take("async") {
            return Err(Refusal::Lacking);
        }
        let is_bulk = form.take("bulk");
        match form.take_any(&["ca", "cg", "mbarrier", "commit_group", "wait_group", "wait_all"]) {
            "ca" | "cg" => self.small_copy(form),
            "mbarrier" if form.take("arrive") => {
                let arrivals = self.constant(form.take("noinc").into());
                let word = self.barrier_word(form.take_space(), form.operand(0)?)?;
                self.arrive(Access { releases: true, ..word }, [arrivals, ZERO], false);
                Ok(())
            }
            "" if is_bulk && form.take("prefetch") => {
                form.modifiers.clear();
                Ok(())
            }
            "" if is_bulk && !form.take("tensor") => self.bulk_copy(form),
            "" | "mbarrier" => Err(Refusal::Lacking),
            _ => {
                form.take("read");
                Ok(())
            }
        }
    }

    pub fn memory_barrier(&mut self, form: &mut Form<'a>) -> Decoded<()> {
        let action = form.take_any(&["init", "inval", "arrive", "arrive_drop", "test_wait", "try_wait"]);
        let bytes_action = form.take_any(&["expect_tx", "complete_tx"]);
        let position = usize::from(!matches!(action, "init" | "inval" | ""));
        if action.is_empty() && bytes_action.is_empty() {
            return Err(Refusal::Lacking);
        }
        let orders = form.take_any(&["release", "acquire", "relaxed"]) != "relaxed" && position == 1;
        form.take_scope();
        form.take("noComplete");
        let word = self.barrier_word(form.take_space(), form.operand(position)?)?;
        let given = form.operands.get(position + 1).map(|operand| self.value(operand, WORD)).transpose()?;
        let value = given.unwrap_or_else(|| self.constant(1));
        match action {
            "inval" => {}
            "init" => {
                let state = self.compute(Mode::new(WORD), &[value], |mode, count, _, _| {
                    mode.bits(count) << COUNT_BITS | mode.bits(count)
                });
                self.emit(Step::Store(Box::new((Access { scope: None, ..word }, vec![state]))));
            }
            "test_wait" | "try_wait" => {
                let (state, result) = (self.temporary(), self.destination(&form.operands[0])?);
                self.emit(Step::Load(Box::new((Access { acquires: orders, ..word }, vec![state]))));
                let has_passed: Operation = match form.take("parity") {
                    true => |_, state, parity, _| (state >> PHASE_SHIFT ^ parity) & 1,
                    false => |_, state, earlier, _| (state ^ earlier) >> PHASE_SHIFT,
                };
                self.compute_into(result, Mode::new(ADDRESS), &[state, value], has_passed);
            }
            _ => {
                let changes = match bytes_action {
                    "" => [value, ZERO],
                    "expect_tx" => [self.constant(position as u64), value],
                    _ => [ZERO, self.negated(value)],
                };
                let state = self.arrive(Access { releases: orders, ..word }, changes, action == "arrive_drop");
                if position == 1 {
                    let result = self.destination(&form.operands[0])?;
                    self.copy(result, state);
                }
            }
        }
        Ok(())
    }

    fn small_copy(&mut self, form: &mut Form<'a>) -> Decoded<()> {
        let operand_count = form.operands.len() - usize::from(form.modifiers.contains(&"L2::cache_hint"));
        take_hints(form);
        let OperandKind::Integer(size @ (4 | 8 | 16)) = form.operand(2)?.kind else { return Err(Refusal::Lacking) };
        let (size, byte) = (size as usize, Type::new(Class::Bits, 8));
        let target = Access { size, ..self.address(form.take_space(), byte, &form.operands[0])? };
        let source = Access { size, ..self.address(form.take_space(), byte, &form.operands[1])? };
        let mut length = self.constant(size as u64);
        if operand_count > 3 {
            let limit = self.value(&form.operands[3], WORD)?;
            length = match form.operands[3].as_name().map(|name| self.symbol(name)) {
                Some(Ok((super::Symbol::Register { ty: PREDICATE, .. }, _))) => {
                    self.compute(Mode::new(WORD), &[limit, length], |_, ignores, size, _| size * (!ignores & 1))
                }
                _ => limit,
            };
        }
        let bytes: Vec<Slot> = (0..size).map(|_| self.temporary()).collect();
        for (index, &slot) in bytes.iter().enumerate() {
            let mode = Mode { detail: index as u8, ..Mode::new(WORD) };
            self.copy(slot, ZERO);
            let is_read =
                self.compute(mode, &[length], |mode, length, _, _| (length as u32 > mode.detail.into()).into());
            let access = Access { offset: source.offset.wrapping_add(index as u64), size: 1, ..source };
            self.load_if(is_read, access, &[slot])?;
        }
        self.emit(Step::Store(Box::new((target, bytes))));
        Ok(())
    }

    fn bulk_copy(&mut self, form: &mut Form<'a>) -> Decoded<()> {
        take_hints(form);
        let target = Access { size: 16, ..self.address(form.take_space(), ADDRESS, form.operand(0)?)? };
        let source = Access { size: 16, ..self.address(form.take_space(), ADDRESS, form.operand(1)?)? };
        let (size, done) = (self.value(form.operand(2)?, WORD)?, self.temporary());
        let (mode, halves) = (Mode::new(WORD), vec![self.temporary(), self.temporary()]);
        self.copy(done, ZERO);
        self.repeat(&mut |decoder| {
            let [source, target] = [source, target].map(|access| Access {
                base: decoder.compute(mode, &[access.base, done], |_, base, done, _| base.wrapping_add(done)),
                ..access
            });
            decoder.emit(Step::Load(Box::new((source, halves.clone()))));
            decoder.emit(Step::Store(Box::new((target, halves.clone()))));
            decoder.compute_into(done, mode, &[done], |_, done, _, _| done + 16);
            decoder.compute(mode, &[done, size], |mode, done, size, _| (done < mode.bits(size)).into())
        });
        if form.take_any(&["bulk_group", "mbarrier::complete_tx::bytes"]) != "bulk_group" {
            let (word, bytes) = (self.barrier_word(target.space, form.operand(3)?)?, self.negated(size));
            self.arrive(Access { releases: true, ..word }, [ZERO, bytes], false);
        }
        Ok(())
    }

    /// Whatever scope an instruction names, the hardware keeps the word right for the whole cluster.
    fn barrier_word(&mut self, space: Space, operand: &Operand<'a>) -> Decoded<Access> {
        Ok(Access { scope: Some(Scope::Cluster), ..self.address(space, ADDRESS, operand)? })
    }

    /// `changes` are the arrivals and the bytes to expect. Returns the word from before.
    fn arrive(&mut self, access: Access, changes: [Slot; 2], drops_out: bool) -> Slot {
        let (mode, result) = (Mode { detail: drops_out.into(), ..Mode::new(WORD) }, self.temporary());
        self.emit(Step::Atomic(Box::new(Atomic { access, operation: advance, mode, operands: changes, result })));
        result
    }

    fn negated(&mut self, value: Slot) -> Slot {
        self.compute(Mode::new(WORD), &[value], |_, value, _, _| value.wrapping_neg())
    }
}

/// A phase ends when neither arrivals nor bytes are pending.
fn advance(mode: &Mode, word: u64, arrivals: u64, more_bytes: u64) -> u64 {
    let pending = word.wrapping_sub(arrivals) % (1 << COUNT_BITS);
    let expected = (word >> COUNT_BITS).wrapping_sub(mode.bits(arrivals) * u64::from(mode.detail)) % (1 << COUNT_BITS);
    let bytes = (word >> (2 * COUNT_BITS)).wrapping_add(more_bytes) % (1 << BYTES_BITS);
    let ends = pending == 0 && bytes == 0;
    let phase = word >> PHASE_SHIFT ^ u64::from(ends);
    phase << PHASE_SHIFT | bytes << (2 * COUNT_BITS) | expected << COUNT_BITS | if ends { expected } else { pending }
}
