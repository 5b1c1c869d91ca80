//! Loads and stores, as wide as alignment allows.

use super::Builder;
use crate::ir::*;
use crate::shared_memory::ALIGN;

/// The most bytes that one access moves.
const WIDEST: u64 = 16;

/// A scalar at a byte offset from an address.
pub type Field = (i64, Type);

/// Adjacent fields that one access moves, as lanes of one type.
struct Run {
    fields: std::ops::Range<usize>,
    lane: Type,
    lanes: usize,
}

impl Builder {
    /// Declares a block of memory, and gives its address.
    pub fn allocate(&mut self, memory: Memory) -> Value {
        self.kernel.memories.push(memory);
        self.leaf(Operator::Address(MemoryId(self.kernel.memories.len() - 1)), Type::Pointer)
    }

    /// The address of element `index`, of `stride` bytes each.
    pub fn element(&mut self, pointer: Value, index: Value, stride: u64) -> Value {
        let bytes = self.with_constant(Operator::Multiply, index, stride);
        self.binary(Operator::Offset, pointer, bytes)
    }

    /// Reads `fields`, which are in order, from an address that is a multiple of `align`.
    pub fn load_fields(&mut self, from: Access, align: u64, fields: &[Field]) -> Vec<Value> {
        let mut values = Vec::with_capacity(fields.len());
        for run in self.runs(from, align, fields) {
            let first = fields[run.fields.start].0;
            let address = self.with_constant(Operator::Offset, from.address, first as u64);
            let lanes = self.load(Access { address, ..from }, run.lane, run.lanes);
            for &(offset, ty) in &fields[run.fields] {
                let (position, lane_size) = ((offset - first) as u64, u64::from(run.lane.size()));
                let mut value = lanes[(position / lane_size) as usize];
                if ty.size() < run.lane.size() {
                    value = self.with_constant(Operator::ShiftRight, value, position % lane_size * 8);
                    value = self.cast(value, Type::unsigned(ty.size()));
                }
                values.push(match ty {
                    Type::Bool => {
                        let zero = self.constant(Type::U8, 0);
                        self.binary(Operator::Less, zero, value)
                    }
                    _ => self.convert(Operator::Bitcast, value, ty),
                });
            }
        }
        values
    }

    /// Writes `values` to `fields`, which are in order, at an address that is a multiple of `align`.
    pub fn store_fields(&mut self, to: Access, align: u64, fields: &[Field], values: &[Value]) {
        for run in self.runs(to, align, fields) {
            let first = fields[run.fields.start].0;
            let mut lanes: Vec<Value> = Vec::with_capacity(run.lanes);
            for field in run.fields {
                let (offset, ty) = fields[field];
                let mut value = values[field];
                if matches!(ty, Type::Bool) {
                    value = self.cast(value, Type::U8);
                }
                if ty.size() == run.lane.size() {
                    lanes.push(self.convert(Operator::Bitcast, value, run.lane));
                    continue;
                }
                let shift = (offset - first) as u64 % u64::from(run.lane.size()) * 8;
                value = self.convert(Operator::Bitcast, value, Type::unsigned(ty.size()));
                value = self.cast(value, run.lane);
                value = self.with_constant(Operator::ShiftLeft, value, shift);
                if let Some(lower) = lanes.pop_if(|_| shift > 0) {
                    value = self.binary(Operator::Or, lower, value);
                }
                lanes.push(value);
            }
            let address = self.with_constant(Operator::Offset, to.address, first as u64);
            self.store(Access { address, ..to }, lanes);
        }
    }

    /// Reads a variable that stands for memory, as any type of its size.
    pub(crate) fn get_bits(&mut self, cell: Variable, ty: Type) -> Value {
        let content = self.get(cell);
        self.convert(Operator::Bitcast, content, ty)
    }

    pub(crate) fn set_bits(&mut self, cell: Variable, value: Value) {
        let content = self.convert(Operator::Bitcast, value, self.kernel.variables[cell.0]);
        self.set(cell, content);
    }

    pub(crate) fn load(&mut self, from: Access, ty: Type, lanes: usize) -> Vec<Value> {
        let from = Access { address: self.resolve(from.address), guard: self.resolve(from.guard) };
        if from.guard == self.boolean(false) {
            return vec![self.constant(ty, 0); lanes];
        }
        // Reading through a choice would keep a local out of registers, as in `*x.get(i).unwrap_or(&0)`.
        let (base, offset) = self.kernel.displacement(from.address);
        if let Definition { operator: Operator::Select, operands: [condition, then, otherwise], .. } =
            self.kernel.values[base.0]
            && [then, otherwise].iter().any(|side| self.memory_at(*side).0.is_some())
        {
            let [first, second] = [(then, 0), (otherwise, 1)].map(|(side, flip)| {
                let (address, taken) = (
                    self.with_constant(Operator::Offset, side, offset as u64),
                    self.with_constant(Operator::Xor, condition, flip),
                );
                let guard = self.binary(Operator::And, from.guard, taken);
                self.load(Access { address, guard }, ty, lanes)
            });
            return first
                .into_iter()
                .zip(second)
                .map(|(first, second)| self.select(condition, first, second))
                .collect();
        }
        if let (Some(Memory::Table(bytes, _)), offset) = self.memory_at(from.address)
            && let Some(bytes) = bytes.get(offset as usize..).and_then(|rest| rest.get(..lanes * ty.size() as usize))
        {
            let constants: Vec<u64> = bytes.chunks(ty.size() as usize).map(little_endian).collect();
            return constants.into_iter().map(|bits| self.constant(ty, bits)).collect();
        }
        let results: Vec<Value> = (0..lanes).map(|_| self.opaque(ty)).collect();
        self.push(Action::Load(results.clone(), from));
        results
    }

    pub(crate) fn store(&mut self, to: Access, values: Vec<Value>) {
        let to = Access { address: self.resolve(to.address), guard: self.resolve(to.guard) };
        if to.guard != self.boolean(false) {
            self.push(Action::Store(to, values));
        }
    }

    /// A number that equals `value` modulo [`ALIGN`], if that is a fixed place in shared memory or its negation.
    pub(super) fn shared_residue(&self, value: Value) -> Option<u64> {
        let Definition { operator, operands: [a, b, _], .. } = self.kernel.values[value.0];
        match operator {
            Operator::Bitcast => match self.memory_at(a) {
                (Some(Memory::Shared(..) | Memory::DynamicShared), offset) => Some(offset as u64 % ALIGN),
                _ => None,
            },
            Operator::Subtract => Some(self.kernel.constant(a)?.wrapping_sub(self.shared_residue(b)?)),
            _ => None,
        }
    }

    fn memory_at(&self, address: Value) -> (Option<&Memory>, i64) {
        let (base, offset) = self.kernel.displacement(address);
        match self.kernel.values[base.0].operator {
            Operator::Address(memory) => (Some(&self.kernel.memories[memory.0]), offset),
            _ => (None, offset),
        }
    }

    fn runs(&self, access: Access, align: u64, fields: &[Field]) -> Vec<Run> {
        // Local memory should end up in registers, which wants its fields apart.
        let is_local = matches!(self.memory_at(access.address).0, Some(Memory::Local(_)));
        let mut runs = Vec::new();
        let mut next = 0;
        while next < fields.len() {
            let (offset, ty) = fields[next];
            let lane = if matches!(ty, Type::Bool) { Type::U8 } else { ty };
            let mut run = Run { fields: next..next + 1, lane, lanes: 1 };
            let most = if is_local { 0 } else { align.min(WIDEST).min(1 << offset.trailing_zeros().min(4)) };
            let mut bytes = 0;
            for (count, &(at, other)) in fields[next..].iter().enumerate() {
                let adjacent = at == offset + bytes as i64;
                bytes += u64::from(other.size());
                // Fields of 8 bytes would straddle the 4-byte lanes that smaller ones share.
                if !adjacent || bytes > most || (other.size() == 8) != (ty.size() == 8) || other == Type::Pointer {
                    break;
                }
                if count > 0 && bytes.is_power_of_two() {
                    let alike = ty.size() >= 4 && fields[next..=next + count].iter().all(|field| field.1 == ty);
                    let lane = if alike { ty } else { Type::unsigned(ty.size().max(4).min(bytes as u32)) };
                    run = Run { fields: next..next + count + 1, lane, lanes: bytes as usize / lane.size() as usize };
                }
            }
            next = run.fields.end;
            runs.push(run);
        }
        runs
    }
}
