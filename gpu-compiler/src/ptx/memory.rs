//! Loads, stores and atomics.

use super::{Printer, bits, computed, stored};
use crate::analysis::origins::{Root, Space};
use crate::dependent::READ_NOTE;
use crate::ir::*;

impl Printer<'_> {
    pub(super) fn load(&mut self, results: &[Value], access: Access) {
        let origin = self.origins.of(access.address);
        let cache = if origin.read_only && origin.space == Space::Global { ".nc" } else { "" };
        let (guard, place) = (self.guard(access.guard, results), self.place(access));
        let (shape, lanes) = self.lanes(results);
        let end = if let Some(Root::Parameter(index)) = origin.root { &format!("{READ_NOTE}{index}") } else { ";" };
        emit!(self, "\t{guard}ld{}{cache}{shape} {lanes}, {place}{end}", space(origin.space));
    }

    pub(super) fn store(&mut self, access: Access, values: &[Value]) {
        let ((shape, lanes), guard, place) = (self.lanes(values), self.guard(access.guard, &[]), self.place(access));
        emit!(self, "\t{guard}st{}{shape} {place}, {lanes};", space(self.origins.of(access.address).space));
    }

    pub(super) fn atomic(&mut self, results: &[Value], operation: Atomic, ordering: Ordering, arguments: &[Value]) {
        let access = Access { address: arguments[0], guard: arguments[1] };
        let ty = self.kernel.ty(*results.first().unwrap_or(&arguments[arguments.len() - 1]));
        let origin = self.origins.of(access.address).space;
        let scope = if origin == Space::Shared && self.kernel.interface.cluster.is_none() { "cta" } else { "gpu" };
        if ordering == Ordering::SeqCst {
            emit!(self, "\tfence.sc.{scope};");
        }
        let acquires = matches!(ordering, Ordering::Acquire | Ordering::AcqRel | Ordering::SeqCst);
        let releases = matches!(ordering, Ordering::Release | Ordering::AcqRel | Ordering::SeqCst);
        let semantics = match (acquires && operation != Atomic::Store, releases && operation != Atomic::Load) {
            (false, false) => "relaxed",
            (true, false) => "acquire",
            (false, true) => "release",
            (true, true) => "acq_rel",
        };
        let (opcode, kind, ty) = match operation {
            Atomic::Load => ("ld", "", computed(ty)),
            Atomic::Store => ("st", "", computed(ty)),
            Atomic::Swap => ("atom", ".exch", bits(ty)),
            Atomic::CompareExchange => ("atom", ".cas", bits(ty)),
            Atomic::Add => ("atom", ".add", computed(if ty == Type::I64 { Type::U64 } else { ty })),
            Atomic::Minimum => ("atom", ".min", computed(ty)),
            Atomic::Maximum => ("atom", ".max", computed(ty)),
            Atomic::And => ("atom", ".and", bits(ty)),
            Atomic::Or => ("atom", ".or", bits(ty)),
            Atomic::Xor => ("atom", ".xor", bits(ty)),
        };
        let (guard, place) = (self.guard(access.guard, results), self.place(access));
        let name = |value: &Value| self.values[value.0].as_str();
        let operands: Vec<&str> =
            results.iter().map(name).chain([&*place]).chain(arguments[2..].iter().map(name)).collect();
        emit!(self, "\t{guard}{opcode}.{semantics}.{scope}{}{kind}.{ty} {};", space(origin), operands.join(", "));
    }

    /// A value's name; for a pointer, as an address in the `wanted` space.
    pub(super) fn in_space(&mut self, value: Value, wanted: Space) -> String {
        let (name, origin) = (self.values[value.0].clone(), self.origins.of(value).space);
        if self.kernel.ty(value) != Type::Pointer || wanted != Space::Generic || origin == Space::Generic {
            return name;
        }
        let generic = self.register(Type::Pointer);
        emit!(self, "\tcvta{}.u64 {generic}, {name};", space(origin));
        generic
    }

    /// The predicate of an access. What it may not load is zeroed first.
    fn guard(&mut self, guard: Value, results: &[Value]) -> String {
        if self.kernel.constant(guard) == Some(1) {
            return String::new();
        }
        for result in results {
            emit!(self, "\tmov.{} {}, 0;", bits(self.kernel.ty(*result)), self.values[result.0]);
        }
        format!("@{} ", self.values[guard.0])
    }

    fn place(&mut self, access: Access) -> String {
        if self.kernel.constant(access.address).is_some() {
            let register = self.register(Type::Pointer);
            emit!(self, "\tmov.u64 {register}, {};", self.values[access.address.0]);
            return format!("[{register}]");
        }
        format!("[{}]", self.values[access.address.0])
    }

    /// The suffix of an access that moves `values`, and its operand. Pointers are kept in memory as generic addresses.
    fn lanes(&mut self, values: &[Value]) -> (String, String) {
        let ty = stored(self.kernel.ty(values[0]));
        let names: Vec<String> = values.iter().map(|value| self.in_space(*value, Space::Generic)).collect();
        match &names[..] {
            [only] => (format!(".{ty}"), only.clone()),
            _ => (format!(".v{}.{ty}", names.len()), format!("{{{}}}", names.join(", "))),
        }
    }
}

fn space(space: Space) -> &'static str {
    match space {
        Space::Global => ".global",
        Space::Shared => ".shared",
        Space::Local => ".local",
        Space::Generic => "",
    }
}
