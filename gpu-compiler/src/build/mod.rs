//! The only way to make IR. It simplifies as it goes, so the front end and every pass get the same clean-up for free:
//! constants fold, equal values are shared, variables are forwarded, and tests that ranges decide disappear.

mod control;
mod knowledge;
mod memory;
mod range;
mod simplify;

pub use memory::Field;
pub use range::Range;

use crate::ir::*;
use control::Frame;
use knowledge::Knowledge;

/// Appends statements to a kernel.
pub struct Builder {
    /// The tables of the kernel so far. Its body is filled in by [`Self::finish`].
    pub kernel: Kernel,
    /// The source of the statements to come.
    pub location: Location,
    /// Whether branches with accesses become guards too, so that the loads of several can be in flight together.
    pub(crate) guards_accesses: bool,
    statements: Vec<Statement>,
    frames: Vec<Frame>,
    reachable: bool,
    /// The number of breaks to each label.
    breaks: Vec<u32>,
    knowledge: Knowledge,
}

impl Builder {
    /// Starts an empty kernel.
    pub fn new(interface: Interface) -> Self {
        Self::with_tables(interface, Vec::new(), Vec::new())
    }

    pub(crate) fn with_tables(interface: Interface, memories: Vec<Memory>, variables: Vec<Type>) -> Self {
        let mut builder = Self {
            knowledge: Knowledge::new(variables.len()),
            kernel: Kernel { interface, memories, variables, ..Kernel::default() },
            location: Location::default(),
            guards_accesses: false,
            statements: Vec::new(),
            frames: Vec::new(),
            reachable: true,
            breaks: Vec::new(),
        };
        // These take the first two places, where `boolean` finds them.
        builder.constant(Type::Bool, 0);
        builder.constant(Type::Bool, 1);
        builder
    }

    /// The finished kernel.
    pub fn finish(mut self) -> Kernel {
        self.kernel.body = self.statements;
        self.kernel.labels = self.breaks.len();
        self.kernel
    }

    /// The type of a value.
    pub fn ty(&self, value: Value) -> Type {
        self.kernel.values[value.0].ty
    }

    /// A constant, from the low bits of `bits`.
    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        self.leaf(Operator::Constant(bits & ty.mask()), ty)
    }

    /// `true` or `false`.
    pub fn boolean(&self, truth: bool) -> Value {
        Value(truth as usize)
    }

    /// The bits of a value that can be only one thing here.
    pub fn known(&self, value: Value) -> Option<u64> {
        let Definition { ty, operator, .. } = self.kernel.values[value.0];
        if let Operator::Constant(bits) = operator {
            return Some(bits);
        }
        let range = self.range(value);
        if range.low == range.high { Some(range.low as u64 & ty.mask()) } else { None }
    }

    /// A parameter, a fact about the launch, an address or a constant.
    pub fn leaf(&mut self, operator: Operator, ty: Type) -> Value {
        self.intern(Definition { ty, operator, operands: [Value(0); 3] })
    }

    /// A `u32` fact about the launch.
    pub fn special(&mut self, special: Special) -> Value {
        let value = self.leaf(Operator::Special(special), Type::U32);
        self.resolve(value)
    }

    /// An operator whose result has the type of its operand.
    pub fn unary(&mut self, operator: Operator, operand: Value) -> Value {
        self.convert(operator, operand, self.ty(operand))
    }

    /// An operator with one operand and a result of type `ty`.
    pub fn convert(&mut self, operator: Operator, operand: Value, ty: Type) -> Value {
        self.compute(Definition { ty, operator, operands: [operand, Value(0), Value(0)] })
    }

    /// Rust's `as`.
    pub fn cast(&mut self, operand: Value, ty: Type) -> Value {
        self.convert(Operator::Cast, operand, ty)
    }

    /// The low half of a `u32` for a `side` of 0, and the high one for 1.
    pub(crate) fn half(&mut self, word: Value, side: usize) -> Value {
        let shifted = self.with_constant(Operator::ShiftRight, word, 16 * side as u64);
        self.cast(shifted, Type::U16)
    }

    /// An operator with two operands.
    pub fn binary(&mut self, operator: Operator, left: Value, right: Value) -> Value {
        let ty = match operator {
            Operator::Less | Operator::LessOrEqual | Operator::Equal => Type::Bool,
            Operator::MultiplyWide => Type::U64,
            _ => self.ty(left),
        };
        self.compute(Definition { ty, operator, operands: [left, right, Value(0)] })
    }

    /// An operator whose second operand is a constant.
    pub fn with_constant(&mut self, operator: Operator, left: Value, right: u64) -> Value {
        let ty = match operator {
            Operator::ShiftLeft | Operator::ShiftRight => Type::U32,
            Operator::Offset => Type::U64,
            _ => self.ty(left),
        };
        let right = self.constant(ty, right);
        self.binary(operator, left, right)
    }

    /// `left <= right`.
    pub fn at_most(&mut self, left: Value, right: Value) -> Value {
        if self.ty(left).is_float() {
            return self.binary(Operator::LessOrEqual, left, right);
        }
        let greater = self.binary(Operator::Less, right, left);
        self.unary(Operator::Not, greater)
    }

    /// `if condition { then } else { otherwise }`, with both computed.
    pub fn select(&mut self, condition: Value, then: Value, otherwise: Value) -> Value {
        let operands = [condition, then, otherwise];
        self.compute(Definition { ty: self.ty(then), operator: Operator::Select, operands })
    }

    /// A new variable, which must be set before it is read.
    pub fn variable(&mut self, ty: Type) -> Variable {
        self.kernel.variables.push(ty);
        self.knowledge.add_variable();
        Variable(self.kernel.variables.len() - 1)
    }

    /// What a variable holds, if that is known without reading it.
    pub(crate) fn content(&self, variable: Variable) -> Option<Value> {
        self.knowledge.content(variable)
    }

    /// What a variable holds.
    pub fn get(&mut self, variable: Variable) -> Value {
        if let Some(value) = self.knowledge.content(variable) {
            return value;
        }
        let value = self.opaque(self.kernel.variables[variable.0]);
        self.push(Action::Get(value, variable));
        if self.reachable {
            self.knowledge.set_content(variable, Some(value));
        }
        value
    }

    /// Writes a variable.
    pub fn set(&mut self, variable: Variable, value: Value) {
        if self.reachable {
            self.push(Action::Set(variable, value));
            self.knowledge.assign(variable, value);
        }
    }

    /// Records a failure at `site` unless `condition` holds.
    pub fn check(&mut self, condition: Value, site: u32) {
        if self.reachable && self.known(condition) != Some(1) && self.knowledge.first_check(condition) {
            self.push(Action::Check(condition, site));
        }
    }

    /// An effect, with results of these types.
    pub fn effect(&mut self, effect: Effect, arguments: Vec<Value>, results: &[Type]) -> Vec<Value> {
        let results: Vec<Value> = results.iter().map(|ty| self.opaque(*ty)).collect();
        self.push(Action::Effect(results.clone(), effect, arguments));
        results
    }

    /// The `u32` index of the thread in its block, counting along x first.
    pub fn thread_index(&mut self) -> Value {
        let mut index = self.special(Special::ThreadPosition(2));
        for axis in [1, 0] {
            let (extent, position) = (self.special(Special::BlockShape(axis)), Special::ThreadPosition(axis));
            let (scaled, position) = (self.binary(Operator::Multiply, index, extent), self.special(position));
            index = self.binary(Operator::Add, scaled, position);
        }
        index
    }

    fn push(&mut self, action: Action) {
        if self.reachable {
            self.statements.push(Statement { action, location: self.location });
        }
    }

    fn opaque(&mut self, ty: Type) -> Value {
        self.define(Definition { ty, operator: Operator::Opaque, operands: [Value(0); 3] }, Range::full(ty))
    }

    fn define(&mut self, definition: Definition, range: Range) -> Value {
        self.kernel.values.push(definition);
        self.knowledge.add_value(range);
        Value(self.kernel.values.len() - 1)
    }

    /// The value with this definition, which is made unless one is in scope.
    fn intern(&mut self, definition: Definition) -> Value {
        if let Some(value) = self.knowledge.find(&definition, &self.kernel.values) {
            return value;
        }
        let range = self.infer_range(&definition);
        let value = self.define(definition, range);
        if definition.operator.is_leaf() {
            self.knowledge.offer(value, &self.kernel.values);
        } else if self.reachable {
            self.knowledge.offer(value, &self.kernel.values);
            self.push(Action::Let(value));
        }
        value
    }
}
