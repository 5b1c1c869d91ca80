//! Prints a kernel as Rust, for the CPU device.
//!
//! The code holds no references, only raw pointers, and uses relaxed atomics for memory that another core may write, so
//! a racy kernel is never undefined behaviour. Threads that wait for each other are `async` tasks.

mod effects;
mod scalar;

pub(crate) use scalar::{expression, operand};

use crate::analysis::origins::{Origins, Root, Space};
use crate::analysis::sharing::{communicates, spins};
use crate::ir::*;
use crate::passes::Mapping;
use crate::shared_memory::SharedMemory;
use crate::verify::Verified;

/// The most statements in a kernel that is also compiled for wider vectors than rustc targets by default.
const VECTOR_LIMIT: usize = 200;

/// An expression for a `host::Code`. Only one core at a time touches any element of the `owned` slices.
pub(crate) fn print(kernel: Verified, mapping: Mapping, owned: &[(u16, bool)], shared: &SharedMemory) -> String {
    let kernel = kernel.kernel();
    let (mut offsets, mut end) = (Vec::new(), 0u64);
    for layout in kernel.interface.parameters.iter().map(|parameter| parameter.layout()) {
        offsets.push(end.next_multiple_of(layout.align));
        end = end.next_multiple_of(layout.align) + layout.size;
    }
    let waits = communicates(kernel);
    let mut printer = Printer { kernel, origins: Origins::new(kernel), owned, waits, text: String::new() };
    emit!(printer, "let hidden = thread.parameters.add({});", end.next_multiple_of(8));
    printer.declare(&offsets, shared);
    printer.list(&kernel.body);

    let body = printer.text;
    let (function, entry) = if waits {
        let task = format!("let mut failure = None; {body} host::report(hidden, failure);");
        (format!("-> host::Task<'_> {{ ::std::boxed::Box::pin(async move {{ unsafe {{ {task} }} }}) }}"), "Tasks")
    } else {
        let is_worth_two_copies = wants_fma(kernel) || (mapping.independent && size(&kernel.body) <= VECTOR_LIMIT);
        let body =
            if is_worth_two_copies { format!("host::with_fma(#[inline(always)] || {{ {body} }})") } else { body };
        (format!("{{ unsafe {{ {body} }} }}"), if mapping.independent { "Shares" } else { "Threads" })
    };
    let nested = contains(&kernel.body, &|action| matches!(action, Action::Loop(outer) if outer.has_inner_loop()));
    let fixed = shared.fixed_bytes - shared.requested_bytes();
    let overwritten = owned.iter().find(|slice| slice.1 && !nested).map(|slice| usize::from(slice.0));
    let overwritten = match overwritten.map(|index| (offsets[index], kernel.interface.parameters[index])) {
        Some((offset, Parameter::Slice { stride, .. })) => {
            let bytes = end.next_multiple_of(8) + size_of::<crate::abi::Hidden>() as u64;
            format!("Some(host::Overwritten {{ offset: {offset}, stride: {stride}, parameter_bytes: {bytes} }})")
        }
        _ => "None".into(),
    };
    format!(
        "{{ unsafe fn run(thread: &host::Thread) {function} \
         host::Code {{ entry: host::Entry::{entry}(run), static_shared_bytes: {fixed}, has_nested_loops: {nested}, \
         overwritten: {overwritten} }} }}"
    )
}

/// Whether it has an operator that is a call on x86 as rustc targets it by default, and an instruction since 2013.
fn wants_fma(kernel: &Kernel) -> bool {
    use Operator::*;
    contains(&kernel.body, &|action| {
        let Action::Let(value) = action else { return false };
        matches!(kernel.values[value.0].operator, MultiplyAdd | Floor | Ceil | Trunc | RoundEven)
    })
}

struct Printer<'a> {
    kernel: &'a Kernel,
    origins: Origins,
    owned: &'a [(u16, bool)],
    /// Whether threads wait for each other, so that a failed one must go on.
    waits: bool,
    text: String,
}

impl Printer<'_> {
    fn declare(&mut self, parameter_offsets: &[u64], shared: &SharedMemory) {
        let (values, variables) = self.kernel.uses();
        for (index, ty) in self.kernel.variables.iter().enumerate().filter(|(index, _)| variables[*index]) {
            emit!(self, "let mut x{index} = {};", scalar::literal(*ty, 0));
        }
        for (index, definition) in self.kernel.values.iter().enumerate().filter(|(index, _)| values[*index]) {
            let value = match definition.operator {
                Operator::Parameter(parameter, offset) => {
                    let offset = parameter_offsets[usize::from(parameter)] + u64::from(offset);
                    format!("host::parameter(thread.parameters, {offset})")
                }
                Operator::Special(Special::ThreadPosition(axis)) => format!("thread.position[{axis}]"),
                Operator::Special(Special::BlockPosition(axis)) => format!("thread.block[{axis}]"),
                Operator::Special(Special::BlockShape(axis)) => format!("thread.block_shape[{axis}]"),
                Operator::Special(Special::GridShape(axis)) => format!("thread.grid_shape[{axis}]"),
                Operator::Special(Special::DynamicSharedBytes) => {
                    format!("thread.shared_bytes - {}", shared.fixed_bytes)
                }
                Operator::Special(Special::GridBarrier) => "host::grid_barrier(hidden)".into(),
                Operator::Address(memory) => self.address(memory, shared),
                _ => continue,
            };
            emit!(self, "let v{index}: {} = {value};", definition.ty.name());
        }
    }

    fn address(&mut self, MemoryId(index): MemoryId, shared: &SharedMemory) -> String {
        match &self.kernel.memories[index] {
            Memory::Local(layout) => {
                emit!(self, "let mut m{index} = [0u64; {}];", layout.size.div_ceil(8));
                format!("(&raw mut m{index}).cast()")
            }
            Memory::Shared(..) | Memory::DynamicShared => format!("thread.shared.add({})", shared.offsets[index]),
            Memory::Table(bytes, _) => {
                let words: Vec<u64> = bytes.chunks(8).map(little_endian).collect();
                emit!(self, "static M{index}: [u64; {}] = {words:?};", words.len());
                format!("M{index}.as_ptr() as *mut u8")
            }
        }
    }

    fn list(&mut self, statements: &[Statement]) {
        for statement in statements {
            self.statement(&statement.action);
        }
    }

    fn statement(&mut self, action: &Action) {
        let kernel = self.kernel;
        let name = |value: &Value| operand(kernel, *value);
        match action {
            Action::Let(value) => {
                emit!(self, "let v{}: {} = {};", value.0, kernel.ty(*value).name(), expression(kernel, *value))
            }
            Action::Get(value, variable) => emit!(self, "let v{} = x{};", value.0, variable.0),
            Action::Set(variable, value) => emit!(self, "x{} = {};", variable.0, name(value)),
            Action::Load(results, access) => {
                for (lane, result) in results.iter().enumerate() {
                    let place = self.place(*access, lane, *result);
                    let load =
                        if self.is_contended(*access) { format!("host::load({place})") } else { format!("*{place}") };
                    self.guarded(Some(*result), access.guard, &load);
                }
            }
            Action::Store(access, values) => {
                for (lane, value) in values.iter().enumerate() {
                    let (place, value) = (self.place(*access, lane, *value), name(value));
                    let contended = self.is_contended(*access);
                    let store = if contended {
                        format!("host::store({place}, {value})")
                    } else {
                        format!("*{place} = {value}")
                    };
                    self.guarded(None, access.guard, &store);
                }
            }
            Action::Check(holds, site) if self.waits => {
                emit!(self, "if !{} {{ failure = failure.or(Some({site})); }}", name(holds))
            }
            Action::Check(holds, site) => {
                emit!(self, "if !{} {{ return host::report(hidden, Some({site})); }}", name(holds))
            }
            Action::Effect(results, effect, arguments) => self.effect(results.first().copied(), effect, arguments),
            Action::If(condition, then, otherwise) => {
                emit!(self, "if {} {{", name(condition));
                self.list(then);
                emit!(self, "}} else {{");
                self.list(otherwise);
                emit!(self, "}}");
            }
            Action::Scope(label, body) => {
                emit!(self, "'l{}: {{", label.0);
                self.list(body);
                emit!(self, "}}");
            }
            Action::Loop(Loop { label: Label(label), counter, body, .. }) => {
                if let Some(Counter { index, start, end, step, .. }) = counter {
                    emit!(
                        self,
                        "let mut next{label} = {};\n'l{label}: while next{label} < {} {{",
                        name(start),
                        name(end)
                    );
                    emit!(
                        self,
                        "let v{} = next{label}; next{label} = next{label}.wrapping_add({});",
                        index.0,
                        name(step)
                    );
                } else {
                    emit!(self, "'l{label}: loop {{");
                }
                self.list(body);
                emit!(self, "{}}}", if spins(action) { "host::pause().await; " } else { "" });
            }
            Action::Break(label) => emit!(self, "break 'l{};", label.0),
        }
    }

    fn guarded(&mut self, result: Option<Value>, guard: Value, code: &str) {
        let (always, guard) = (self.kernel.constant(guard) == Some(1), operand(self.kernel, guard));
        match result {
            None if always => emit!(self, "{code};"),
            None => emit!(self, "if {guard} {{ {code}; }}"),
            Some(Value(result)) if always => emit!(self, "let v{result} = {code};"),
            Some(result) => {
                let zero = scalar::literal(self.kernel.ty(result), 0);
                emit!(self, "let v{} = if {guard} {{ {code} }} else {{ {zero} }};", result.0);
            }
        }
    }

    fn place(&self, access: Access, lane: usize, moved: Value) -> String {
        let pointer = format!("{}.cast::<{}>()", operand(self.kernel, access.address), self.kernel.ty(moved).name());
        if lane == 0 { pointer } else { format!("{pointer}.add({lane})") }
    }

    /// Whether another core may write there. One core runs all threads of a cluster.
    fn is_contended(&self, access: Access) -> bool {
        let origin = self.origins.of(access.address);
        let is_owned = self.owned.iter().any(|slice| origin.root == Some(Root::Parameter(slice.0)));
        matches!(origin.space, Space::Global | Space::Generic) && !origin.read_only && !is_owned
    }
}
