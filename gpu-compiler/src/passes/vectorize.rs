//! Emits the fast version of a `grid` loop: adjacent iterations together, unchecked, with their streams in registers.

use std::collections::HashMap;

use super::bounds::Bounds;
use super::rewrite::{Pass, Rewriter};
use super::streams::{Stream, VECTOR_BYTES, find_streams, in_order, same_address};
use crate::analysis::invariance::Invariance;
use crate::analysis::origins::Origins;
use crate::build::{Builder, Field};
use crate::ir::Operator::*;
use crate::ir::*;

/// A loop that has a fast version.
pub(crate) struct Vectorized<'a> {
    the_loop: &'a Loop,
    width: u64,
    windows: Vec<Window>,
    proven: Vec<Value>,
    /// Whether the fast version may run.
    pub test: Value,
    /// Which of the adjacent iterations is being emitted.
    lane: u64,
}

/// What a stream covers in `width` iterations.
struct Window {
    stream: Stream,
    /// The stream's base at index 0.
    origin: Value,
    align: u64,
    cells: HashMap<i64, Variable>,
}

impl<'a> Vectorized<'a> {
    /// Emits the test for the fast version, if there can be one.
    pub fn new(rewriter: &mut Rewriter, origins: &Origins, the_loop: &'a Loop, width: u64) -> Option<Self> {
        let (source, counter) = (rewriter.source, the_loop.counter?);
        let invariance = Invariance::new(source, the_loop);
        let streams = find_streams(source, origins, the_loop, &invariance)?;
        let [zero, end, _] = rewriter.bounds(counter);
        let mut bounds = Bounds::new(rewriter, the_loop, &invariance, [zero, end]);
        if !streams.iter().flat_map(|stream| &stream.guards).all(|guard| bounds.implies(source, *guard)) {
            return None;
        }
        // A two-dimensional loop divides its index, which is several times cheaper in 32 bits.
        walk(&the_loop.body, &mut |statement| {
            if let Action::Let(value) = statement.action
                && let Definition { operator: Divide | Remainder, operands: [a, b, _], .. } = source.values[value.0]
                && a == counter.index
                && invariance.is_invariant(b)
                && source.constant(b).is_none()
            {
                let divisor = bounds.hoist(rewriter, b);
                bounds.require_at_most(rewriter, divisor, u32::MAX.into());
                bounds.require_at_most(rewriter, end, u32::MAX.into());
            }
        });

        let (mut misaligned, mut windows) = (zero, Vec::new());
        let mut at_zero = HashMap::from([(counter.index, zero)]);
        for stream in streams {
            let origin = rewriter.hoist(&invariance, stream.base, &mut at_zero);
            let out = &mut rewriter.out;
            let align = VECTOR_BYTES.min(1 << (stream.stride * width).trailing_zeros());
            let start = out.kernel.values[origin.0].operator;
            if !matches!(start, Operator::Parameter(slice, 0) if out.kernel.interface.aligned.contains(&slice)) {
                let address = out.convert(Bitcast, origin, Type::U64);
                let excess = out.with_constant(And, address, align - 1);
                misaligned = out.binary(Or, misaligned, excess);
            }
            if let Some(slice) = stream.speculated_from {
                let length = out.leaf(Operator::Parameter(slice, 8), Type::U64);
                bounds.require(out.at_most(end, length));
            }
            windows.push(Window { stream, origin, align, cells: HashMap::new() });
        }
        bounds.require(rewriter.out.binary(Equal, misaligned, zero));
        let test = bounds.test(rewriter);
        let possible = rewriter.out.known(test) != Some(0);
        possible.then_some(Self { the_loop, width, windows, proven: bounds.proven, test, lane: 0 })
    }

    /// Emits the iterations from `chunk * width`.
    pub fn emit(&mut self, rewriter: &mut Rewriter, chunk: Value) {
        let (width, out) = (self.width, &mut rewriter.out);
        let place = |out: &mut Builder, window: &Window| Access {
            address: out.element(window.origin, chunk, window.stream.stride * width),
            guard: out.boolean(true),
        };
        for window in &mut self.windows {
            let [read, written] = [&window.stream.read, &window.stream.written].map(|it| window.spread(it, width));
            for (offset, ty) in read.iter().chain(&written) {
                window.cells.entry(*offset).or_insert_with(|| out.variable(*ty));
            }
            let from = place(out, window);
            for ((offset, _), value) in read.iter().zip(out.load_fields(from, window.align, &read)) {
                out.set_bits(window.cells[offset], value);
            }
        }
        rewriter.set_proven(&self.proven, true);
        let (the_loop, first) = (self.the_loop, rewriter.out.with_constant(Multiply, chunk, width));
        for lane in 0..width {
            self.lane = lane;
            let index = rewriter.out.with_constant(Add, first, lane);
            rewriter.iteration(self, the_loop, index);
        }
        rewriter.set_proven(&self.proven, false);
        for window in &self.windows {
            let (out, written) = (&mut rewriter.out, window.spread(&window.stream.written, width));
            let values: Vec<Value> =
                written.iter().map(|(offset, ty)| out.get_bits(window.cells[offset], *ty)).collect();
            let to = place(out, window);
            out.store_fields(to, window.align, &written, &values);
        }
    }

    /// The cells that an access moves in the current iteration, if it is part of a stream.
    fn cells(&self, kernel: &Kernel, access: Access, moved: &[Value]) -> Option<Vec<Variable>> {
        let (base, offset) = kernel.displacement(access.address);
        let window = self.windows.iter().find(|window| same_address(kernel, window.stream.base, base))?;
        let (first, size) = (offset + (self.lane * window.stream.stride) as i64, i64::from(kernel.ty(moved[0]).size()));
        Some((0..moved.len() as i64).map(|part| window.cells[&(first + part * size)]).collect())
    }
}

impl Window {
    /// The fields of one iteration, for all iterations.
    fn spread(&self, fields: &[Field], width: u64) -> Vec<Field> {
        let of_lane = |lane| fields.iter().map(move |(offset, ty)| (offset + (lane * self.stream.stride) as i64, *ty));
        in_order((0..width).flat_map(of_lane).collect())
    }
}

impl Pass for Vectorized<'_> {
    fn statement(&mut self, rewriter: &mut Rewriter, statement: &Statement) {
        let source = rewriter.source;
        match &statement.action {
            Action::Load(results, access) if let Some(cells) = self.cells(source, *access, results) => {
                for (result, cell) in results.iter().zip(cells) {
                    let content = rewriter.out.get_bits(cell, source.ty(*result));
                    rewriter.define(*result, content);
                }
            }
            Action::Store(access, values) if let Some(cells) = self.cells(source, *access, values) => {
                for (value, cell) in values.iter().zip(cells) {
                    let value = rewriter.value(*value);
                    rewriter.out.set_bits(cell, value);
                }
            }
            _ => rewriter.copy(self, statement),
        }
    }
}
