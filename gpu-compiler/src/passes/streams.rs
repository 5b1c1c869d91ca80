//! Finds the memory that a `grid` loop walks through in step with its index.
//!
//! A thread that takes several adjacent iterations loads such memory before them and stores it after them, 16 bytes at
//! a time. That is right if the memory is read-only, or if each iteration touches only its own elements of it.

use super::bounds::executions;
use crate::analysis::invariance::Invariance;
use crate::analysis::origins::{Origins, Root, Space};
use crate::analysis::sharing::work_loops;
use crate::build::Field;
use crate::ir::*;

/// The bytes in the widest access.
pub(crate) const VECTOR_BYTES: u64 = 16;
/// The widest element that is worth holding in registers.
const STRIDE_LIMIT: i64 = 64;
/// The most statements in all the copies of a body.
const COPIES_LIMIT: usize = 1024;

pub(crate) struct Stream {
    /// An address in the loop. Each field lies at an offset from it.
    pub base: Value,
    pub stride: u64,
    /// What one iteration reads, and what it is sure to write.
    pub read: Vec<Field>,
    pub written: Vec<Field>,
    /// The guards of its accesses, which must be known to hold.
    pub guards: Vec<Value>,
    /// The slice whose length makes it safe to load what an iteration might not have.
    pub speculated_from: Option<u16>,
    root: Option<Root>,
    /// What every path has written so far, and so need not be loaded.
    settled: Vec<Field>,
}

/// The streams of a loop, or `None` if taking adjacent iterations would leave some access strided across threads.
pub(crate) fn find_streams(
    kernel: &Kernel,
    origins: &Origins,
    the_loop: &Loop,
    invariance: &Invariance,
) -> Option<Vec<Stream>> {
    let mut streams: Vec<Stream> = Vec::new();
    let mut scattered = Vec::new();
    for (statement, always) in executions(&the_loop.body) {
        let (access, moved, writes) = match &statement.action {
            Action::Load(results, access) => (*access, results, false),
            Action::Store(access, values) => (*access, values, true),
            Action::Effect(_, Effect::Atomic(_, Ordering::Relaxed), arguments) => {
                scattered.push(origins.of(arguments[0]));
                continue;
            }
            Action::Effect(_, Effect::Atomic(..) | Effect::Fence(_), _) | Action::Loop(_) => return None,
            _ => continue,
        };
        let origin = origins.of(access.address);
        let stride = match invariance.slope(access.address) {
            Some(stride @ 1..=STRIDE_LIMIT) if origin.space == Space::Global => stride as u64,
            Some(stride) if stride != 0 && origin.space == Space::Global => return None,
            _ => {
                scattered.push(origin);
                continue;
            }
        };
        let (base, offset) = kernel.displacement(access.address);
        let position = streams.iter().position(|stream| same_address(kernel, stream.base, base)).unwrap_or_else(|| {
            let (read, written, guards, settled) = Default::default();
            streams.push(Stream {
                base,
                stride,
                read,
                written,
                guards,
                speculated_from: None,
                root: origin.root,
                settled,
            });
            streams.len() - 1
        });
        let (stream, ty) = (&mut streams[position], kernel.ty(moved[0]));
        let fields: Vec<Field> =
            (0..moved.len() as i64).map(|lane| (offset + lane * i64::from(ty.size()), ty)).collect();
        if writes {
            let sure = |field: &Field| always || always_stores(kernel, &the_loop.body, base, field.0).0;
            stream.settled.extend(fields.iter().filter(|_| always));
            fields.iter().all(sure).then(|| stream.written.extend(fields))?;
        } else {
            let is_new = |field: &&Field| !stream.read.contains(field) && !stream.settled.contains(field);
            if !always && fields.iter().any(|field| !stream.read.contains(field)) {
                stream.speculated_from = Some(own_element_of(kernel, the_loop, base, &fields)?);
            }
            let fresh: Vec<Field> = if always { fields.iter().filter(is_new).copied().collect() } else { fields };
            stream.read.extend(fresh);
        }
        stream.guards.push(access.guard);
    }
    for (position, stream) in streams.iter().enumerate() {
        let may_overlap = |root: Option<Root>| root.is_none() || stream.root.is_none() || root == stream.root;
        let is_disturbed = scattered.iter().any(|other| {
            !other.read_only && matches!(other.space, Space::Global | Space::Generic) && may_overlap(other.root)
        }) || streams
            .iter()
            .enumerate()
            .any(|(at, other)| at != position && !origins.of(other.base).read_only && may_overlap(other.root));
        let is_exclusive = !is_disturbed && stream.is_private();
        if !stream.has_even_fields() || !(origins.of(stream.base).read_only || is_exclusive) {
            return None;
        }
    }
    (!streams.is_empty()).then_some(streams)
}

/// The writable slices of which each iteration of an independent kernel touches only its own part, and whether the
/// kernel writes all of one and reads none.
pub(crate) fn owned_slices(kernel: &Kernel) -> Vec<(u16, bool)> {
    let [ref only] = work_loops(kernel)[..] else { return Vec::new() };
    let origins = Origins::new(kernel);
    let streams = find_streams(kernel, &origins, only.statement, &Invariance::new(kernel, only.statement));
    let owned = |stream: Stream| {
        let Some(root @ Root::Parameter(slice)) = stream.root else { return None };
        let accesses = |statements: &[Statement]| {
            let mut count = 0;
            walk(statements, &mut |statement| {
                let origin = statement.action.access().map(|(access, _)| origins.of(access.address));
                count += origin.is_some_and(|it| !it.read_only && it.root.is_none_or(|other| other == root)) as usize;
            });
            count
        };
        let written: u64 = in_order(stream.written.clone()).iter().map(|field| u64::from(field.1.size())).sum();
        let overwritten = only.unconditional
            && stream.read.is_empty()
            && written == stream.stride
            && own_element_of(kernel, only.statement, stream.base, &stream.written) == Some(slice)
            && kernel.values[only.counter.end.0].operator == Operator::Parameter(slice, 8);
        let is_owned = !origins.of(stream.base).read_only && accesses(&kernel.body) == accesses(&only.statement.body);
        is_owned.then_some((slice, overwritten))
    };
    streams.into_iter().flatten().filter_map(owned).collect()
}

/// The adjacent iterations that give the widest stream whole accesses.
pub(crate) fn natural_width(streams: &[Stream], the_loop: &Loop) -> u64 {
    let widest = streams.iter().map(|stream| stream.stride).max().unwrap_or(VECTOR_BYTES);
    let width = VECTOR_BYTES >> widest.trailing_zeros().min(VECTOR_BYTES.ilog2());
    width.min(1 << (COPIES_LIMIT / size(&the_loop.body).max(1)).max(1).ilog2())
}

impl Stream {
    /// Whether the fields of one iteration lie before those of the next.
    fn is_private(&self) -> bool {
        let fields = self.read.iter().chain(&self.written);
        fields
            .clone()
            .all(|first| fields.clone().all(|last| last.0 + i64::from(last.1.size()) - first.0 <= self.stride as i64))
    }

    /// Whether any two fields, of whatever iterations, are the same bytes or have none in common.
    fn has_even_fields(&self) -> bool {
        let span = |(offset, ty): &Field| (offset.rem_euclid(self.stride as i64), Type::unsigned(ty.size()));
        let mut spans: Vec<Field> = self.read.iter().chain(&self.written).map(span).collect();
        spans.sort_unstable();
        spans.dedup();
        spans.push((spans[0].0 + self.stride as i64, Type::U8));
        spans.windows(2).all(|pair| pair[0].0 + i64::from(pair[0].1.size()) <= pair[1].0)
    }
}

/// One field for each offset, from the lowest.
pub(crate) fn in_order(mut fields: Vec<Field>) -> Vec<Field> {
    fields.sort_unstable();
    fields.dedup_by_key(|field| field.0);
    fields
}

/// Branches compute their own copies of an address.
pub(crate) fn same_address(kernel: &Kernel, first: Value, second: Value) -> bool {
    fn same(kernel: &Kernel, first: Value, second: Value, depth: u32) -> bool {
        let (a, b) = (kernel.values[first.0], kernel.values[second.0]);
        first == second
            || (depth > 0
                && (a.operator, a.ty) == (b.operator, b.ty)
                && a.operator.arity() > 0
                && a.operands.iter().zip(b.operands).all(|(a, b)| same(kernel, *a, b, depth - 1)))
    }
    same(kernel, first, second, 6)
}

/// The slice parameter of which `fields` at `base` are part of the element at the loop's index.
pub(crate) fn own_element_of(kernel: &Kernel, the_loop: &Loop, base: Value, fields: &[Field]) -> Option<u16> {
    let Definition { operator: Operator::Offset, operands: [pointer, bytes, _], .. } = kernel.values[base.0] else {
        return None;
    };
    let Operator::Parameter(slice, _) = kernel.values[pointer.0].operator else { return None };
    let Parameter::Slice { stride, .. } = kernel.interface.parameters[slice as usize] else { return None };
    let (index, scaled) = (the_loop.counter?.index, kernel.values[bytes.0]);
    let is_own = (stride == 1 && bytes == index)
        || (scaled.operator == Operator::Multiply
            && scaled.operands[0] == index
            && kernel.constant(scaled.operands[1]) == Some(stride));
    (is_own && fields.iter().all(|field| (0..stride as i64).contains(&field.0))).then_some(slice)
}

/// Whether every path through `statements` stores at `base + offset`, and whether some path may break before that.
fn always_stores(kernel: &Kernel, statements: &[Statement], base: Value, offset: i64) -> (bool, bool) {
    for statement in statements {
        let (stores, escapes) = match &statement.action {
            Action::Store(access, values) => {
                let (stored_base, first) = kernel.displacement(access.address);
                let bytes = values.len() as i64 * i64::from(kernel.ty(values[0]).size());
                (same_address(kernel, stored_base, base) && (first..first + bytes).contains(&offset), false)
            }
            Action::If(_, then, otherwise) => {
                let [then, otherwise] = [then, otherwise].map(|list| always_stores(kernel, list, base, offset));
                (then.0 && otherwise.0, then.1 || otherwise.1)
            }
            Action::Scope(_, body) => always_stores(kernel, body, base, offset),
            Action::Break(_) => (false, true),
            _ => (false, false),
        };
        if stores || escapes {
            return (stores, escapes);
        }
    }
    (false, false)
}
