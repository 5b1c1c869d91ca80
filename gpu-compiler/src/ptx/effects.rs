//! Collectives, inline PTX, and the kernel's side of the [`abi`](crate::abi).

use std::mem::offset_of;

use super::Printer;
use crate::abi::{Control, Hidden, LOG_WORDS, Mailbox};
use crate::analysis::origins::Space;
use crate::ir::*;

impl Printer<'_> {
    pub(super) fn effect(&mut self, results: &[Value], effect: &Effect, arguments: &[Value]) {
        if let Effect::Atomic(operation, ordering) = effect {
            return self.atomic(results, *operation, *ordering, arguments);
        }
        let names: Vec<String> = results.iter().chain(arguments).map(|it| self.in_space(*it, Space::Generic)).collect();
        match effect {
            Effect::Atomic(..) | Effect::Fence(Ordering::Relaxed) => {}
            Effect::Fence(Ordering::SeqCst) => emit!(self, "\tfence.sc.gpu;"),
            Effect::Fence(_) => emit!(self, "\tfence.acq_rel.gpu;"),
            Effect::Barrier(Level::Warp) => emit!(self, "\tbar.warp.sync -1;"),
            Effect::Barrier(Level::Cluster) if self.kernel.interface.cluster.is_some() => {
                emit!(self, "\tbarrier.cluster.arrive;\n\tbarrier.cluster.wait;");
            }
            Effect::Barrier(_) => emit!(self, "\tbar.sync 0;"),
            Effect::Shuffle(kind) => {
                let (mode, last_lane) = match kind {
                    Shuffle::Index => ("idx", 31),
                    Shuffle::Up => ("up", 0),
                    Shuffle::Down => ("down", 31),
                    Shuffle::Xor => ("bfly", 31),
                };
                emit!(self, "\tshfl.sync.{mode}.b32 {}, {last_lane}, -1;", names.join(", "));
            }
            Effect::Ballot => emit!(self, "\tvote.sync.ballot.b32 {}, -1;", names.join(", ")),
            Effect::MapShared => emit!(self, "\tmapa.u64 {};", names.join(", ")),
            Effect::Print(site) => self.log(*site, &names),
            Effect::Assembly { template, in_place } => {
                let types: Vec<Type> = results.iter().chain(arguments).map(|value| self.kernel.ty(*value)).collect();
                self.assembly(template, &names, &types, results.len(), *in_place);
            }
            Effect::Healthy => emit!(self, "\tsetp.eq.u32 {}, %failure, 0xFFFFFFFF;", names[0]),
            Effect::Report => self.report(),
            Effect::Exit => emit!(self, "\tbra $exit;"),
            Effect::AnyFailure => {
                let (control, word) = (self.hidden(offset_of!(Hidden, control)), self.register(Type::U64));
                emit!(self, "\tld.relaxed.gpu.global.u64 {word}, [{control}+{}];", offset_of!(Control, failure));
                emit!(self, "\tsetp.ne.u64 {}, {word}, 0;", names[0]);
            }
        }
    }

    /// Publishes the thread's failure, if it has one and is the first.
    pub(super) fn report(&mut self) {
        let [skip, site, table, word] = [Type::Bool, Type::U32, Type::U64, Type::U64].map(|ty| self.register(ty));
        let done = format!("$join{}", self.branch_number());
        emit!(self, "\tsetp.eq.u32 {skip}, %failure, 0xFFFFFFFF;\n\t@{skip} bra {done};");
        emit!(self, "\tmov.u64 {table}, $sites;\n\tmad.wide.u32 {table}, %failure, 4, {table};");
        emit!(self, "\tld.const.u32 {site}, [{table}];");
        let (header, control) = (self.header(&site), self.hidden(offset_of!(Hidden, control)));
        let failure = format!("[{control}+{}]", offset_of!(Control, failure));
        emit!(self, "\tatom.relaxed.gpu.global.cas.b64 {word}, {failure}, 0, {header};");
        emit!(self, "\tsetp.ne.u64 {skip}, {word}, 0;\n\t@{skip} bra {done};");
        let mailbox = self.hidden(offset_of!(Hidden, mailbox));
        emit!(self, "\tst.relaxed.sys.global.u64 [{mailbox}+{}], {header};", offset_of!(Mailbox, failure));
        emit!(self, "\tfence.acq_rel.sys;\n{done}:");
    }

    fn log(&mut self, site: u32, words: &[String]) {
        let [fits, place] = [Type::Bool, Type::U64].map(|ty| self.register(ty));
        let (control, mailbox) = (self.hidden(offset_of!(Hidden, control)), self.hidden(offset_of!(Hidden, mailbox)));
        let (header, length) = (self.header(&site.to_string()), 1 + words.len());
        emit!(
            self,
            "\tatom.relaxed.gpu.global.add.u64 {place}, [{control}+{}], {length};",
            offset_of!(Control, log_claimed)
        );
        emit!(
            self,
            "\tsetp.lt.u64 {fits}, {place}, {};\n\tmad.lo.u64 {place}, {place}, 8, {mailbox};",
            LOG_WORDS - length
        );
        for (position, word) in [header].iter().chain(words).enumerate() {
            emit!(self, "\t@{fits} st.global.u64 [{place}+{}], {word};", offset_of!(Mailbox, log) + 8 * position);
        }
        emit!(self, "\t@!{fits} st.relaxed.sys.global.u32 [{mailbox}+{}], 1;", offset_of!(Mailbox, log_overflowed));
        emit!(self, "\tfence.acq_rel.sys;");
    }

    /// `tag << 32 | site`
    fn header(&mut self, site: &str) -> String {
        let [tag, header] = [Type::U32, Type::U64].map(|ty| self.register(ty));
        emit!(
            self,
            "\tld.param.u32 {tag}, [hidden+{}];\n\tmov.b64 {header}, {{{site}, {tag}}};",
            offset_of!(Hidden, tag)
        );
        header
    }

    fn hidden(&mut self, offset: usize) -> String {
        let register = self.register(Type::U64);
        emit!(self, "\tld.param.u64 {register}, [hidden+{offset}];");
        register
    }

    /// Operands of 16 bits get registers of that width, as instructions on halves demand.
    fn assembly(&mut self, template: &str, names: &[String], types: &[Type], results: usize, in_place: bool) {
        let mut operands = names.to_vec();
        let halves: Vec<usize> = (0..names.len()).filter(|position| types[*position].size() == 2).collect();
        emit!(self, "\t{{");
        for &position in &halves {
            operands[position] = format!("%half{position}");
            emit!(self, "\t.reg .b16 %half{position};");
            if position >= results || in_place {
                emit!(self, "\tcvt.u16.u32 %half{position}, {};", names[position]);
            }
        }
        emit!(self, "\t{}", fill(template, &operands).expect("the front end has checked the template"));
        for &position in halves.iter().filter(|position| **position < results) {
            let widening = if types[position].is_signed() { "s32.s16" } else { "u32.u16" };
            emit!(self, "\tcvt.{widening} {}, %half{position};", names[position]);
        }
        emit!(self, "\t}}");
    }
}
