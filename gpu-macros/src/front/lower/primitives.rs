//! The closed set of functions that the compiler implements itself. All the rest of the library is written over them.

use gpu_compiler::ir::{
    self, Access, Approximation, Atomic, Effect, Level, Memory, Operator, Ordering, Shuffle, Special, Type, Value,
};

use super::assembly::target;
use super::place::Place;
use super::{Leaf, Leaves, Lowerer};
use crate::front::items::ItemId;
use crate::front::types::{Operation, Ty};
use crate::front::{Error, Result};

/// These lists give meaning to the constants in `gpu_language::primitives`.
const LEVELS: [Level; 4] = [Level::Grid, Level::Cluster, Level::Block, Level::Warp];
const SHUFFLES: [Shuffle; 4] = [Shuffle::Index, Shuffle::Up, Shuffle::Down, Shuffle::Xor];
const ATOMICS: [Atomic; 10] = {
    use Atomic::*;
    [Load, Store, Swap, CompareExchange, Add, Minimum, Maximum, And, Or, Xor]
};
/// The first three variants of the library's one `Ordering` are those of comparisons.
const ORDERINGS: [Ordering; 5] =
    [Ordering::Relaxed, Ordering::Release, Ordering::Acquire, Ordering::AcqRel, Ordering::SeqCst];

pub(super) type Arguments<'a> = &'a [(Leaves, &'a Ty)];

impl Lowerer<'_> {
    pub(super) fn is_primitive(&self, function: ItemId) -> bool {
        matches!(self.program.items.library_path(function), Some("primitives" | "core::primitives" | "hardware"))
    }

    pub(super) fn primitive(&mut self, name: &str, function: &Ty, arguments: Arguments, result: &Ty) -> Result<Leaves> {
        let value = if let Some(operator) = operator(name) {
            let mut operands = [Value(0); 3];
            for (position, operand) in operands[..operator.arity()].iter_mut().enumerate() {
                *operand = self.number(arguments, position)?;
            }
            self.out.compute(ir::Definition { ty: self.scalar_type(result)?, operator, operands })
        } else if let Some(value) = self.scalar_primitive(name, function, arguments)? {
            value
        } else {
            return self.other_primitive(name, arguments, result);
        };
        Ok(vec![Leaf::Value(value)])
    }

    fn scalar_primitive(&mut self, name: &str, function: &Ty, arguments: Arguments) -> Result<Option<Value>> {
        let mut along_axis = |special: fn(u8) -> Special| Ok(Some(special(self.choice(arguments, 0)? as u8)));
        let special: Result<Option<Special>> = match name {
            "thread_position" => along_axis(Special::ThreadPosition),
            "block_position" => along_axis(Special::BlockPosition),
            "block_shape" => along_axis(Special::BlockShape),
            "grid_shape" => along_axis(Special::GridShape),
            _ => Ok(None),
        };
        Ok(Some(match name {
            _ if let Some(special) = special? => self.out.special(special),
            "thread_index" => self.out.thread_index(),
            "cluster_size" => self.out.constant(Type::U32, self.out.kernel.interface.cluster.unwrap_or(1).into()),
            "fast_math" => self.out.boolean(self.out.kernel.interface.fast_math),
            "has" => {
                let wanted = target(self.choice(arguments, 0)?);
                self.out.leaf(Operator::Special(Special::Has(wanted)), Type::Bool)
            }
            "ballot" => {
                let vote = self.number(arguments, 0)?;
                match self.out.kernel.constant(vote) {
                    Some(0) => self.out.constant(Type::U32, 0),
                    _ => self.out.effect(Effect::Ballot, vec![vote], &[Type::U32])[0],
                }
            }
            "same_bits" => {
                let [left, right] = [self.number(arguments, 0)?, self.number(arguments, 1)?]
                    .map(|value| self.out.convert(Operator::Bitcast, value, Type::unsigned(self.out.ty(value).size())));
                self.out.binary(Operator::Equal, left, right)
            }
            "healthy" => self.out.effect(Effect::Healthy, Vec::new(), &[Type::Bool])[0],
            "length" => self.materialize(arguments[0].0[1], Type::U64),
            "address" => {
                let pointer = self.materialize(arguments[0].0[0], Type::Pointer);
                self.out.convert(Operator::Bitcast, pointer, Type::U64)
            }
            "size_of" | "align_of" => {
                let Ty::Of(_, measured) = function else { unreachable!("a function has arguments") };
                let shape = self.shape(&measured[0])?;
                if !shape.is_plain {
                    return Err(Error::refused(
                        self.span(),
                        "in a kernel, only numbers, arrays and `#[repr(C)]` structs have a known size",
                    ));
                }
                self.usize(if name == "size_of" { shape.layout.size } else { shape.layout.align })
            }
            "derived_difference" | "derived_order" => {
                let ty =
                    self.program.table.referent(arguments[0].1).ok_or_else(|| Error::needs_annotation(self.span()))?;
                let sides = [self.dereference(&arguments[0].0, &ty)?, self.dereference(&arguments[1].0, &ty)?];
                let (trait_name, method) =
                    if name == "derived_order" { ("PartialOrd", "order") } else { ("PartialEq", "difference") };
                self.first_difference(Operation { trait_name, method }, sides, &ty)?
            }
            _ => return Ok(None),
        }))
    }

    fn other_primitive(&mut self, name: &str, arguments: Arguments, result: &Ty) -> Result<Leaves> {
        match name {
            "zeroed" => {}
            "exhausted" | "skipped" => {
                let (whole, one) =
                    *self.pulls.last().ok_or_else(|| Error::doubtful(self.span(), "no loop is asking for an item"))?;
                self.out.leave(if name == "exhausted" { whole } else { one });
            }
            "fail" => {
                let message = self.text(arguments)?;
                self.check(self.out.boolean(false), &message);
            }
            "barrier" => {
                let level = LEVELS[self.choice(arguments, 0)?];
                self.out.effect(Effect::Barrier(level), Vec::new(), &[]);
            }
            "fence" => {
                let ordering = self.ordering(arguments, 0);
                self.out.effect(Effect::Fence(ordering), Vec::new(), &[]);
            }
            "require_device_memory" => {
                if let Leaf::Value(pointer) = arguments[0].0[0] {
                    self.device_pointers.push((pointer, self.span()));
                }
            }
            "derived_default" => return self.derived_default(result),
            "uniform" => {
                let level = LEVELS[self.choice(arguments, 0)?];
                return self.map_scalars(&arguments[1], &mut |lowerer, value| {
                    lowerer.out.unary(Operator::Uniform(level), value)
                });
            }
            "shuffle" => {
                let (kind, selector) = (SHUFFLES[self.choice(arguments, 0)?], self.number(arguments, 2)?);
                return self.map_scalars(&arguments[1], &mut |lowerer, value| lowerer.shuffle(kind, value, selector));
            }
            "transmute" => return self.transmute(&arguments[0], result),
            "atomic" => return self.atomic(arguments, result),
            "assembly" => return self.assembly(self.text(arguments)?, None, &arguments[1..], result),
            "assembly_in_place" => {
                return self.assembly(self.text(arguments)?, Some(&arguments[1].0), &arguments[2..], result);
            }
            _ => return self.memory_primitive(name, arguments, result),
        }
        self.undefined(result)
    }

    /// The primitives that make references. The library vouches for their bounds.
    fn memory_primitive(&mut self, name: &str, arguments: Arguments, result: &Ty) -> Result<Leaves> {
        let referent = self.program.table.referent(result).unwrap_or_else(|| result.clone());
        let element = self.program.table.element(&referent).filter(|_| name == "dynamic_shared").unwrap_or(referent);
        let reference = |first, second| Ok(vec![Leaf::Value(first), Leaf::Value(second)]);
        let always = self.out.boolean(true);
        match name {
            "shared" | "dynamic_shared" => {
                let shape = self.shape(&element)?;
                if shape.has_reference || shape.layout.align > if name == "shared" { 1024 } else { 16 } {
                    let message = "shared memory cannot hold references, iterators, or types aligned past 1024 bytes (16 if dynamic)\nStore indices instead.";
                    return Err(Error::refused(self.span(), message));
                }
                if name == "shared" {
                    return reference(self.out.allocate(Memory::Shared(shape.layout, self.out.location)), always);
                }
                let bytes = self.out.special(Special::DynamicSharedBytes);
                let length = self.out.with_constant(Operator::Divide, bytes, shape.layout.size.max(1));
                reference(self.out.allocate(Memory::DynamicShared), self.out.cast(length, Type::U64))
            }
            "grid_barrier" => reference(self.out.leaf(Operator::Special(Special::GridBarrier), Type::Pointer), always),
            "map_shared" => {
                let operands = vec![self.materialize(arguments[0].0[0], Type::Pointer), self.number(arguments, 1)?];
                Ok(vec![
                    Leaf::Value(self.out.effect(Effect::MapShared, operands, &[Type::Pointer])[0]),
                    arguments[0].0[1],
                ])
            }
            "element" | "part" => {
                let (start, index) = (self.materialize(arguments[0].0[0], Type::Pointer), self.number(arguments, 1)?);
                let element = self.program.table.element(&self.program.table.peel(arguments[0].1)).unwrap_or(element);
                let stride = self.shape(&element)?.layout.size;
                reference(self.out.element(start, index, stride), self.number(arguments, 2)?)
            }
            "is_valid" => Ok(vec![arguments[0].0[1]]),
            "reinterpret" => reference(self.materialize(arguments[0].0[0], Type::Pointer), self.number(arguments, 1)?),
            "read_aligned" | "write_aligned" => {
                let ty = arguments.get(2).map_or(result, |value| value.1);
                let (address, guard) = (self.materialize(arguments[0].0[0], Type::Pointer), self.number(arguments, 1)?);
                let place =
                    Place::Memory(Access { address, guard }, 1 << self.shape(ty)?.layout.size.trailing_zeros().min(4));
                match arguments.get(2) {
                    Some((leaves, _)) => self.write(place, ty, leaves).map(|()| Vec::new()),
                    None => self.read(place, ty),
                }
            }
            _ => Err(Error::doubtful(self.span(), format!("`{name}` is private to the library"))),
        }
    }

    fn number(&mut self, arguments: Arguments, position: usize) -> Result<Value> {
        let ty = self.scalar_type(arguments[position].1)?;
        Ok(self.materialize(arguments[position].0[0], ty))
    }

    /// An argument that must be a constant.
    pub(super) fn choice(&mut self, arguments: Arguments, position: usize) -> Result<usize> {
        let value = self.number(arguments, position)?;
        Ok(self.out.known(value).ok_or_else(|| Error::refused(self.span(), "this argument must be a constant"))?
            as usize)
    }

    /// An ordering that is chosen at run time is taken as the strongest.
    fn ordering(&mut self, arguments: Arguments, position: usize) -> Ordering {
        let tag = self.materialize(arguments[position].0[0], super::shape::TAG);
        *self.out.known(tag).and_then(|tag| ORDERINGS.get((tag as usize).checked_sub(3)?)).unwrap_or(&Ordering::SeqCst)
    }

    fn text(&self, arguments: Arguments) -> Result<String> {
        if let Leaf::Text(text) = arguments[0].0[0] {
            Ok(self.texts[text].clone())
        } else {
            Err(self.text_is_not_data())
        }
    }

    fn map_scalars(
        &mut self,
        (leaves, ty): &(Leaves, &Ty),
        map: &mut dyn FnMut(&mut Self, Value) -> Value,
    ) -> Result<Leaves> {
        if self.shape(ty)?.has_reference {
            return Err(Error::refused(self.span(), "threads cannot exchange references\nExchange values or indices."));
        }
        let mut values = self.disassemble(leaves, ty)?.into_iter();
        self.assemble(ty, &mut |lowerer, _| map(lowerer, values.next().expect("the type has these scalars")))
    }

    /// Each scalar of the result is put together from those that share bytes with it. Padding is zero.
    fn transmute(&mut self, (leaves, from): &(Leaves, &Ty), to: &Ty) -> Result<Leaves> {
        let (source, target) = (self.shape(from)?, self.shape(to)?);
        if !source.is_plain || !target.is_plain || target.layout.size > source.layout.size {
            let message =
                "a kernel transmutes only numbers, arrays and `#[repr(C)]` structs, to a type that is no larger";
            return Err(Error::refused(self.span(), message));
        }
        let (fields, values) = (self.scalars(from)?, self.disassemble(leaves, from)?);
        self.assemble(to, &mut |Self { out, .. }, (start, ty)| {
            let word = Type::unsigned(ty.size());
            let mut bits = out.constant(word, 0);
            let first = fields.partition_point(|(offset, part)| offset + i64::from(part.size()) <= start);
            for (&(offset, part), &value) in
                fields.iter().zip(&values).skip(first).take_while(|it| it.0.0 < start + i64::from(ty.size()))
            {
                let piece = out.convert(
                    if part == Type::Bool { Operator::Cast } else { Operator::Bitcast },
                    value,
                    Type::unsigned(part.size()),
                );
                let piece = out.with_constant(Operator::ShiftRight, piece, 8 * (start - offset).max(0) as u64);
                let piece = out.cast(piece, word);
                let piece = out.with_constant(Operator::ShiftLeft, piece, 8 * (offset - start).max(0) as u64);
                bits = out.binary(Operator::Or, bits, piece);
            }
            if ty == Type::Bool {
                out.with_constant(Operator::Equal, bits, 1)
            } else {
                out.convert(Operator::Bitcast, bits, ty)
            }
        })
    }

    /// A shuffle moves 32 bits.
    fn shuffle(&mut self, kind: Shuffle, value: Value, selector: Value) -> Value {
        let (ty, out) = (self.out.ty(value), &mut self.out);
        let unsigned = Type::unsigned(ty.size());
        let bits = out.convert(if ty == Type::Bool { Operator::Cast } else { Operator::Bitcast }, value, unsigned);
        let mut moved = out.constant(unsigned, 0);
        for shift in (0..ty.bits().into()).step_by(32) {
            let word = out.with_constant(Operator::ShiftRight, bits, shift);
            let word = out.cast(word, Type::U32);
            let word = out.effect(Effect::Shuffle(kind), vec![word, selector], &[Type::U32])[0];
            let word = out.cast(word, unsigned);
            let word = out.with_constant(Operator::ShiftLeft, word, shift);
            moved = out.binary(Operator::Or, moved, word);
        }
        if ty == Type::Bool {
            out.with_constant(Operator::Equal, moved, 1)
        } else {
            out.convert(Operator::Bitcast, moved, ty)
        }
    }

    /// `(operation, place, ordering, first, second)`
    fn atomic(&mut self, arguments: Arguments, result: &Ty) -> Result<Leaves> {
        let (operation, ordering, ty) =
            (ATOMICS[self.choice(arguments, 0)?], self.ordering(arguments, 2), self.scalar_type(result)?);
        // Floats are exchanged and compared as bits.
        let moved = if ty.is_float() && operation != Atomic::Add { Type::unsigned(ty.size()) } else { ty };
        let mut operands =
            vec![self.materialize(arguments[1].0[0], Type::Pointer), self.materialize(arguments[1].0[1], Type::Bool)];
        let count = match operation {
            Atomic::Load => 0,
            Atomic::CompareExchange => 2,
            _ => 1,
        };
        for position in 3..3 + count {
            let operand = self.number(arguments, position)?;
            operands.push(self.out.convert(Operator::Bitcast, operand, moved));
        }
        let old = self.out.effect(
            Effect::Atomic(operation, ordering),
            operands,
            &[moved][..usize::from(operation != Atomic::Store)],
        );
        Ok(vec![old.first().map_or(Leaf::Undefined, |old| Leaf::Value(self.out.convert(Operator::Bitcast, *old, ty)))])
    }
}

fn operator(name: &str) -> Option<Operator> {
    Some(match name {
        "abs" => Operator::Abs,
        "sqrt" => Operator::Sqrt,
        "floor" => Operator::Floor,
        "ceil" => Operator::Ceil,
        "trunc" => Operator::Trunc,
        "round_even" => Operator::RoundEven,
        "count_ones" => Operator::CountOnes,
        "leading_zeros" => Operator::LeadingZeros,
        "reverse_bits" => Operator::ReverseBits,
        "rotate_left" => Operator::RotateLeft,
        "bitcast" => Operator::Bitcast,
        "half_to_single" => Operator::HalfToSingle,
        "single_to_half" => Operator::SingleToHalf,
        "single_to_brain" => Operator::SingleToBrain,
        "multiply_high" | "upper_product" => Operator::MultiplyHigh,
        "minimum" => Operator::Minimum,
        "maximum" => Operator::Maximum,
        "copysign" => Operator::CopySign,
        "mul_add" => Operator::MultiplyAdd,
        "exp2" => Operator::Approximate(Approximation::Exp2),
        "log2" => Operator::Approximate(Approximation::Log2),
        "sin" => Operator::Approximate(Approximation::Sin),
        "cos" => Operator::Approximate(Approximation::Cos),
        "reciprocal" => Operator::Approximate(Approximation::Reciprocal),
        "reciprocal_sqrt" => Operator::Approximate(Approximation::ReciprocalSqrt),
        _ => return None,
    })
}
