//! Runs IR that has no parameters while compiling, to evaluate constants and tables.

use crate::ir::*;

/// The most statements that one constant may take.
const STEP_LIMIT: u64 = 5_000_000;

/// Why there is no result.
#[derive(Debug, PartialEq, Eq)]
pub enum Stopped {
    /// The check at this site failed.
    Failed(u32),
    /// It took too many steps.
    TooLong,
    /// It did something that only a device can.
    NotConstant,
}

/// Runs `kernel`, and gives what it leaves in the memory `result`.
pub fn interpret(kernel: &Kernel, result: MemoryId) -> Result<Vec<u8>, Stopped> {
    let contents = |memory: &Memory| match memory {
        Memory::Local(layout) => Ok(vec![0; layout.size as usize]),
        Memory::Table(bytes, _) => Ok(bytes.to_vec()),
        Memory::Shared(..) | Memory::DynamicShared => Err(Stopped::NotConstant),
    };
    let initial = |definition: &Definition| match definition.operator {
        Operator::Constant(bits) => Ok(bits),
        // The upper half of a pointer is its memory.
        Operator::Address(memory) => Ok((memory.0 as u64) << 32),
        Operator::Parameter(..) | Operator::Special(_) => Err(Stopped::NotConstant),
        _ => Ok(0),
    };
    let mut machine = Machine {
        kernel,
        memories: kernel.memories.iter().map(contents).collect::<Result<_, _>>()?,
        values: kernel.values.iter().map(initial).collect::<Result<_, _>>()?,
        variables: vec![0; kernel.variables.len()],
        steps: 0,
    };
    machine.run(&kernel.body)?;
    Ok(machine.memories.swap_remove(result.0))
}

struct Machine<'a> {
    kernel: &'a Kernel,
    memories: Vec<Vec<u8>>,
    values: Vec<u64>,
    variables: Vec<u64>,
    steps: u64,
}

impl Machine<'_> {
    /// Gives the label of the break that ended the list, if one did.
    fn run(&mut self, statements: &[Statement]) -> Result<Option<Label>, Stopped> {
        self.steps += 1 + statements.len() as u64;
        if self.steps > STEP_LIMIT {
            return Err(Stopped::TooLong);
        }
        for statement in statements {
            if let Some(label) = self.step(&statement.action)? {
                return Ok(Some(label));
            }
        }
        Ok(None)
    }

    fn step(&mut self, action: &Action) -> Result<Option<Label>, Stopped> {
        match action {
            Action::Let(value) => {
                let Definition { ty, operator, operands: [a, b, c] } = self.kernel.values[value.0];
                let operands = [self.values[a.0], self.values[b.0], self.values[c.0]];
                self.values[value.0] = fold(operator, self.kernel.ty(a), ty, operands).ok_or(Stopped::NotConstant)?;
            }
            Action::Get(value, variable) => self.values[value.0] = self.variables[variable.0],
            Action::Set(variable, value) => self.variables[variable.0] = self.values[value.0],
            Action::Load(results, access) => {
                for (lane, result) in results.iter().enumerate() {
                    self.values[result.0] = little_endian(self.bytes(*access, lane, *result)?);
                }
            }
            Action::Store(access, values) => {
                for (lane, value) in values.iter().enumerate() {
                    let bits = self.values[value.0].to_le_bytes();
                    let bytes = self.bytes(*access, lane, *value)?;
                    bytes.copy_from_slice(&bits[..bytes.len()]);
                }
            }
            Action::Check(condition, site) if self.values[condition.0] == 0 => return Err(Stopped::Failed(*site)),
            Action::Check(..) => {}
            Action::Effect(results, Effect::Healthy, _) => self.values[results[0].0] = 1,
            Action::If(condition, then, otherwise) => {
                return self.run([otherwise, then][self.values[condition.0] as usize]);
            }
            Action::Scope(label, body) => return Ok(self.run(body)?.filter(|left| left != label)),
            Action::Loop(Loop { label, counter: None, body, .. }) => loop {
                if let Some(left) = self.run(body)? {
                    return Ok(Some(left).filter(|left| left != label));
                }
            },
            Action::Effect(..) | Action::Loop(_) => return Err(Stopped::NotConstant),
            Action::Break(label) => return Ok(Some(*label)),
        }
        Ok(None)
    }

    fn bytes(&mut self, access: Access, lane: usize, moved: Value) -> Result<&mut [u8], Stopped> {
        let (address, size) = (self.values[access.address.0], self.kernel.ty(moved).size() as usize);
        let offset = address as u32 as usize + lane * size;
        let memory = self.memories.get_mut((address >> 32) as usize);
        memory.and_then(|bytes| bytes.get_mut(offset..offset + size)).ok_or(Stopped::NotConstant)
    }
}
