//! Branches, calls, barriers and fences.

use gpu_compiler::syntax::{Name, Operand, OperandKind};

use super::Symbol;
use super::form::{Decoded, Form, Refusal};
use super::function::{Decoder, ZERO};
use super::operand::{ADDRESS, PREDICATE, WORD};
use crate::program::{Barrier, Call, Callee, Mode, Place, Reduction, Slot, Step};

impl<'a> Decoder<'a, '_> {
    pub fn branch(&mut self, form: &mut Form<'a>, condition: Option<Slot>) -> Decoded<()> {
        form.take("uni");
        let target = self.label(form.operand(0)?.as_name().ok_or(Refusal::Lacking)?)?;
        self.emit(Step::Branch { condition: condition.unwrap_or(ZERO), when: condition.is_some(), target });
        Ok(())
    }

    pub fn indexed_branch(&mut self, form: &mut Form<'a>) -> Decoded<()> {
        form.take("uni");
        form.take("idx");
        let index = self.value(form.operand(0)?, WORD)?;
        let (Symbol::Targets(list), _) = self.symbol(form.operand(1)?.as_name().ok_or(Refusal::Lacking)?)? else {
            return Err(Refusal::Invalid("expected a `.branchtargets` list".to_owned()));
        };
        let condition = self.temporary();
        for (position, &(name, count)) in self.targets[list].iter().enumerate() {
            let operands = [index, self.constant(position as u64)];
            self.compute_into(condition, Mode::new(WORD), &operands, |mode, a, b, _| (mode.bits(a) == b).into());
            let target = if count.is_none() { self.label(name)? } else { return Err(Refusal::Lacking) };
            self.emit(Step::Branch { condition, when: true, target });
        }
        self.emit(Step::Trap);
        Ok(())
    }

    pub fn call(&mut self, form: &mut Form<'a>) -> Decoded<()> {
        form.take("uni");
        let list = |index: usize| match form.operands.get(index).map(|operand| &operand.kind) {
            Some(OperandKind::List(items)) => Some(items.as_slice()),
            _ => None,
        };
        let position = usize::from(list(0).is_some());
        let target = form.operand(position)?;
        let name = target.as_name().ok_or(Refusal::Lacking)?;
        let callee = match self.symbol(name)?.0 {
            Symbol::System(callee) => callee,
            symbol => {
                match symbol {
                    Symbol::Function(index) => self.function.callees.push(index),
                    _ => self.function.callees.extend(&self.linker.callable),
                }
                Callee::Address(self.value(target, ADDRESS)?)
            }
        };
        let results = self.places(list(0).unwrap_or_default(), true)?;
        let arguments = self.places(list(position + 1).unwrap_or_default(), false)?;
        self.emit(Step::Call(Box::new(Call { callee, arguments, results })));
        Ok(())
    }

    /// `bar` and `barrier`.
    pub fn barrier(&mut self, form: &mut Form<'a>) -> Decoded<()> {
        if form.take("warp") {
            return self.collective(form);
        }
        let is_aligned = form.take("aligned") || form.opcode == "bar";
        let action = form.take_any(&["sync", "arrive", "red", "wait"]);
        if form.take("cluster") {
            let releases = form.take_any(&["release", "relaxed", "acquire"]) != "relaxed";
            self.emit(if action == "arrive" { Step::ClusterArrive { releases } } else { Step::ClusterWait });
            return Ok(());
        }
        form.take("cta");
        let (mut operands, mut reduction) = (form.operands, None);
        if let ("red", [result, rest @ .., predicate]) = (action, operands) {
            let operation: fn(u32, u32) -> u32 = match form.take_any(&["popc", "and", "or"]) {
                "popc" => |count, _| count,
                "and" => |count, all| (count == all).into(),
                _ => |count, _| (count != 0).into(),
            };
            let (predicate, result) = (self.value(predicate, PREDICATE)?, self.destination(result)?);
            (operands, reduction) = (rest, Some(Reduction { operation, predicate, result }));
        }
        let number = self.value(operands.first().ok_or(Refusal::Lacking)?, WORD)?;
        let threads = operands.get(1).map(|count| self.value(count, WORD)).transpose()?;
        self.emit(Step::Barrier(Box::new(Barrier {
            number,
            threads,
            is_aligned,
            waits: action != "arrive",
            reduction,
        })));
        Ok(())
    }

    /// The instructions that compute nothing from their operands.
    pub fn effect(&mut self, form: &mut Form<'a>) -> Decoded<()> {
        form.take("uni");
        let step = match form.opcode {
            "ret" => Step::Return,
            "exit" => Step::Exit,
            "trap" | "brkpt" => Step::Trap,
            "nanosleep" => Step::Sleep,
            "fence" | "membar" if !form.modifiers.contains(&"proxy") => {
                let semantics = form.take_any(&["sc", "acq_rel", "acquire", "release"]);
                form.take("mbarrier_init");
                let scope = form.take_scope().ok_or(Refusal::Lacking)?;
                Step::Fence { scope, acquires: semantics != "release", releases: semantics != "acquire" }
            }
            "activemask" => {
                // Lanes run apart, as the specification allows, so each is alone.
                let (result, own) = (self.destination(form.operand(0)?)?, self.special("%lanemask_eq", 0)?);
                self.copy(result, own);
                return Ok(());
            }
            // Launches never overlap, and there are no caches or proxies.
            "griddepcontrol" | "prefetch" | "prefetchu" | "createpolicy" | "pmevent" | "fence" | "membar" => {
                form.modifiers.clear();
                return Ok(());
            }
            _ => return Err(Refusal::Lacking),
        };
        self.emit(step);
        Ok(())
    }

    fn label(&self, name: Name<'a>) -> Decoded<u32> {
        match self.symbol(name)?.0 {
            Symbol::Label(label) => Ok(label as u32),
            _ => Err(Refusal::Invalid(format!("`{}` is not a label", name.text))),
        }
    }

    fn places(&mut self, operands: &[Operand<'a>], are_results: bool) -> Decoded<Vec<Place>> {
        let mut places = Vec::new();
        for operand in operands {
            places.push(match operand.as_name().and_then(|name| self.linker.scopes.find(name.text)) {
                Some((Symbol::InFrame { offset, size, .. }, _)) => Place::Frame { offset, size },
                _ if are_results => Place::Register(self.destination(operand)?),
                _ => Place::Register(self.value(operand, ADDRESS)?),
            });
        }
        Ok(places)
    }
}
