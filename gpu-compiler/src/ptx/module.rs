//! What surrounds a kernel's statements: the header, the parameters, the leaves and the ending.

use std::fmt::Write;
use std::mem::{offset_of, take};

use super::{CLASSES, Printer, stored};
use crate::abi::{Control, Hidden, SIGNAL_COMPLETION};
use crate::ir::*;
use crate::shared_memory::ALIGN;

impl Printer<'_> {
    /// Gives a register to each variable, and puts each leaf in a register or a literal.
    pub(super) fn prologue(&mut self) {
        let kernel = self.kernel;
        let (values, variables) = kernel.uses();
        for (index, ty) in kernel.variables.iter().enumerate().filter(|(index, _)| variables[*index]) {
            self.variables[index] = self.register(*ty);
        }
        self.locate(Location(0));
        emit!(self, "\tmov.u32 %failure, 0xFFFFFFFF;");
        for (index, definition) in kernel.values.iter().enumerate() {
            if values[index] && definition.operator.is_leaf() {
                self.values[index] = self.leaf(definition);
            }
        }
    }

    pub(super) fn module(mut self) -> String {
        let target = self.target;
        let Interface { entry, parameters, block, cluster, resident, .. } = &self.kernel.interface;
        self.epilogue();
        let body = take(&mut self.text);
        emit!(
            self,
            ".version {}\n.target sm_{}{}",
            self.version(target),
            target.sm,
            if target.specific { "a" } else { "" }
        );
        emit!(self, ".address_size 64\n\n{}.visible .entry {entry}(", self.declarations);
        for (index, parameter) in parameters.iter().enumerate().filter(|(_, it)| it.layout().size > 0) {
            let Layout { size, align } = parameter.layout();
            emit!(self, "\t.param .align {align} .b8 parameter{index}[{size}],");
        }
        emit!(self, "\t.param .align {} .b8 hidden[{}]\n)", align_of::<Hidden>(), size_of::<Hidden>());
        if let Some([x, y, z]) = block {
            emit!(self, ".maxntid {x}, {y}, {z}");
        }
        if let (Some(blocks), Some(_)) = (resident, block) {
            emit!(self, ".minnctapersm {blocks}");
        }
        if let Some(blocks) = cluster {
            emit!(self, ".reqnctapercluster {blocks}, 1, 1");
        }
        emit!(self, "{{\n\t.reg .b32 %failure;");
        for ((prefix, ty), count) in CLASSES.into_iter().zip(self.registers) {
            emit!(self, "\t.reg .{ty} {prefix}<{}>;", count + 1);
        }
        emit!(self, "{body}}}");
        for (index, file) in take(&mut self.files).into_iter().enumerate() {
            // PTX is ASCII, and a quote or a backslash would not stay text.
            let plain = |letter: char| match letter {
                '\\' => '/',
                ' '..='~' if letter != '"' => letter,
                _ => '_',
            };
            emit!(self, ".file {} \"{}\"", index + 1, file.chars().map(plain).collect::<String>());
        }
        self.text
    }

    fn epilogue(&mut self) {
        let can_exit =
            !self.sites.is_empty() || self.kernel.has_effect(&|it| matches!(it, Effect::Exit | Effect::Report));
        if can_exit {
            let failed = self.register(Type::Bool);
            emit!(self, "\tsetp.ne.u32 {failed}, %failure, 0xFFFFFFFF;\n\t@{failed} bra $exit;");
        }
        emit!(self, "{SIGNAL_COMPLETION}\tret;");
        if can_exit {
            emit!(self, "$exit:");
            self.report();
            emit!(self, "\tret;");
            let sites: Vec<String> = self.sites.iter().chain(&[0]).map(u32::to_string).collect();
            _ = writeln!(self.declarations, ".const .u32 $sites[{}] = {{{}}};", sites.len(), sites.join(", "));
        }
    }

    /// The oldest version of PTX that knows the target. Inline PTX gets at least what the oldest usable driver has.
    fn version(&self, target: Target) -> String {
        let mut version = match target.sm {
            101.. => 87,
            100 => 86,
            _ if target.specific => 80,
            87.. => 78,
            81.. => 71,
            80 => 70,
            71.. => 63,
            _ => 60,
        };
        if self.kernel.has_effect(&|effect| matches!(effect, Effect::Assembly { .. })) {
            version = version.max(80).max(self.kernel.interface.assembly_version);
        }
        format!("{}.{}", version / 10, version % 10)
    }

    fn leaf(&mut self, &Definition { ty, operator, .. }: &Definition) -> String {
        match (operator, ty) {
            (Operator::Constant(bits), Type::F32) => return format!("0f{bits:08X}"),
            (Operator::Constant(bits), Type::F64) => return format!("0d{bits:016X}"),
            (Operator::Constant(bits), _) if ty.size() == 8 && bits >> 63 == 1 => return format!("0x{bits:X}"),
            (Operator::Constant(bits), _) if ty != Type::Bool => return ty.integer(bits).to_string(),
            _ => {}
        }
        let register = self.register(ty);
        match operator {
            Operator::Constant(bits) => emit!(self, "\tsetp.ne.u32 {register}, {bits}, 0;"),
            Operator::Parameter(index, offset) if ty == Type::Bool => {
                let byte = self.register(Type::U8);
                emit!(self, "\tld.param.u8 {byte}, [parameter{index}+{offset}];\n\tsetp.ne.u32 {register}, {byte}, 0;");
            }
            Operator::Parameter(index, offset) => {
                emit!(self, "\tld.param.{} {register}, [parameter{index}+{offset}];", stored(ty));
                if ty == Type::Pointer {
                    emit!(self, "\tcvta.to.global.u64 {register}, {register};");
                }
            }
            Operator::Special(special) => self.special(&register, special),
            Operator::Address(memory) => self.address(&register, memory),
            _ => unreachable!("{operator:?} is no leaf"),
        }
        register
    }

    fn special(&mut self, register: &str, special: Special) {
        let (name, axis) = match special {
            Special::ThreadPosition(axis) => ("tid", axis),
            Special::BlockPosition(axis) => ("ctaid", axis),
            Special::BlockShape(axis) => ("ntid", axis),
            Special::GridShape(axis) => ("nctaid", axis),
            Special::DynamicSharedBytes => {
                emit!(self, "\tmov.u32 {register}, %dynamic_smem_size;");
                return emit!(self, "\tsub.u32 {register}, {register}, {};", self.shared.requested_bytes());
            }
            Special::GridBarrier => {
                emit!(self, "\tld.param.u64 {register}, [hidden+{}];", offset_of!(Hidden, control));
                return emit!(self, "\tadd.u64 {register}, {register}, {};", offset_of!(Control, grid_barrier));
            }
            Special::Has(_) => unreachable!("the kernel has been specialized"),
        };
        emit!(self, "\tmov.u32 {register}, %{name}.{};", ["x", "y", "z"][usize::from(axis)]);
    }

    fn address(&mut self, register: &str, MemoryId(index): MemoryId) {
        let name = format!("$memory{index}");
        let all_requested = self.shared.requested_bytes() > 0;
        match &self.kernel.memories[index] {
            Memory::Local(Layout { size, align }) => {
                emit!(self, "\t.local .align {align} .b8 {name}[{}];", size.max(&1))
            }
            Memory::Table(bytes, align) => {
                let listed: Vec<String> = bytes.iter().chain(&[0]).map(u8::to_string).collect();
                let (size, listed) = (listed.len(), listed.join(","));
                _ = writeln!(self.declarations, ".global .align {align} .b8 {name}[{size}] = {{{listed}}};");
            }
            Memory::Shared(Layout { size, align }, _) if !all_requested => {
                emit!(self, "\t.shared .align {} .b8 {name}[{}];", align.max(&ALIGN), size.max(&1));
            }
            Memory::Shared(..) | Memory::DynamicShared => {
                if !self.declarations.contains("$requested") {
                    _ = writeln!(self.declarations, ".extern .shared .align {} .b8 $requested[];", self.shared.align);
                }
                let offset = if all_requested { self.shared.offsets[index] } else { 0 };
                return emit!(self, "\tmov.u64 {register}, $requested;\n\tadd.u64 {register}, {register}, {offset};");
            }
        }
        emit!(self, "\tmov.u64 {register}, {name};");
    }
}
