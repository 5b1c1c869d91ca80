//! Prints a kernel as PTX. Passes have made every decision, so each statement is a few fixed instructions.
//!
//! Integers under 32 bits live in 32-bit registers, extended as their type says. Pointers are 64-bit addresses in the
//! state space of their origin.

mod effects;
mod homes;
mod memory;
mod module;
mod scalar;

use crate::Line;
use crate::analysis::origins::Origins;
use crate::ir::*;
use crate::shared_memory::SharedMemory;
use crate::verify::Verified;
use homes::Home;

pub(crate) fn print(kernel: Verified, target: Target, shared: &SharedMemory, lines: &[Line]) -> String {
    let kernel = kernel.kernel();
    let mut printer = Printer {
        kernel,
        target,
        origins: Origins::new(kernel),
        shared,
        lines,
        text: String::new(),
        declarations: String::new(),
        values: vec![String::new(); kernel.values.len()],
        variables: vec![String::new(); kernel.variables.len()],
        registers: [0; 3],
        branches: 0,
        sites: Vec::new(),
        files: Vec::new(),
        line: None,
    };
    printer.prologue();
    printer.list(&kernel.body);
    printer.module()
}

struct Printer<'a> {
    kernel: &'a Kernel,
    target: Target,
    origins: Origins,
    shared: &'a SharedMemory,
    lines: &'a [Line],
    /// The instructions so far.
    text: String,
    /// The variables of the module.
    declarations: String,
    /// The register or the literal of each value, and the register of each variable.
    values: Vec<String>,
    variables: Vec<String>,
    /// The registers so far of each class.
    registers: [usize; 3],
    branches: usize,
    /// The site of each check, in order. `%failure` holds the least position among those that have failed.
    sites: Vec<u32>,
    files: Vec<&'a str>,
    line: Option<&'a Line>,
}

/// The prefix and the type of each class of registers.
const CLASSES: [(&str, &str); 3] = [("%p", "pred"), ("%r", "b32"), ("%rd", "b64")];

fn class(ty: Type) -> usize {
    match ty {
        Type::Bool => 0,
        _ if ty.size() < 8 => 1,
        _ => 2,
    }
}

/// The type of the register that holds `ty`.
fn bits(ty: Type) -> &'static str {
    CLASSES[class(ty)].1
}

/// The type that instructions compute `ty` in.
fn computed(ty: Type) -> &'static str {
    match ty {
        Type::Bool => "pred",
        Type::U8 | Type::U16 => "u32",
        Type::I8 | Type::I16 => "s32",
        _ => stored(ty),
    }
}

/// The type that memory holds `ty` as.
fn stored(ty: Type) -> &'static str {
    ["u8", "u8", "u16", "u32", "u64", "s8", "s16", "s32", "s64", "f32", "f64", "u64"][ty as usize]
}

impl Printer<'_> {
    fn list(&mut self, statements: &[Statement]) {
        let homes = homes::homes(self.kernel, statements);
        for statement in statements {
            self.locate(statement.location);
            for result in statement.action.results() {
                self.values[result.0] = match homes.get(result) {
                    Some(Home::Variable(variable)) => self.variables[variable.0].clone(),
                    Some(Home::Value(value)) => self.values[value.0].clone(),
                    None => self.register(self.kernel.ty(*result)),
                };
            }
            for (result, state) in homes::updates(&statement.action).filter(|update| !homes.contains_key(&update.0)) {
                emit!(
                    self,
                    "\tmov.{} {}, {};",
                    computed(self.kernel.ty(result)),
                    self.values[result.0],
                    self.values[state.0]
                );
            }
            self.statement(&statement.action);
        }
    }

    fn statement(&mut self, action: &Action) {
        match action {
            Action::Let(value) => self.compute(*value),
            Action::Get(value, variable) | Action::Set(variable, value)
                if self.values[value.0] == self.variables[variable.0] => {}
            Action::Get(value, variable) => {
                let ty = computed(self.kernel.ty(*value));
                emit!(self, "\tmov.{ty} {}, {};", self.values[value.0], self.variables[variable.0]);
            }
            Action::Set(variable, value) => {
                let source = self.in_space(*value, self.origins.of_variable(*variable).space);
                emit!(self, "\tmov.{} {}, {source};", computed(self.kernel.ty(*value)), self.variables[variable.0]);
            }
            Action::Load(results, access) => self.load(results, *access),
            Action::Store(access, values) => self.store(*access, values),
            Action::Check(holds, site) => {
                emit!(self, "\t@!{} min.u32 %failure, %failure, {};", self.values[holds.0], self.sites.len());
                self.sites.push(*site);
            }
            Action::Effect(results, effect, arguments) => self.effect(results, effect, arguments),
            Action::If(condition, then, otherwise) => self.branch(*condition, then, otherwise),
            Action::Scope(label, body) => {
                self.list(body);
                emit!(self, "$end{}:", label.0);
            }
            Action::Loop(the_loop) => self.repeat(the_loop),
            Action::Break(label) => emit!(self, "\tbra $end{};", label.0),
        }
    }

    fn branch(&mut self, condition: Value, then: &[Statement], otherwise: &[Statement]) {
        let condition = self.values[condition.0].clone();
        if let ([Statement { action: Action::Break(label), .. }], []) = (then, otherwise) {
            return emit!(self, "\t@{condition} bra $end{};", label.0);
        }
        let branch = self.branch_number();
        emit!(self, "\t@!{condition} bra $else{branch};");
        self.list(then);
        if otherwise.is_empty() {
            return emit!(self, "$else{branch}:");
        }
        emit!(self, "\tbra $join{branch};\n$else{branch}:");
        self.list(otherwise);
        emit!(self, "$join{branch}:");
    }

    fn repeat(&mut self, Loop { label: Label(label), counter, body, .. }: &Loop) {
        let Some(counter) = counter else {
            emit!(self, "$loop{label}:");
            self.list(body);
            return emit!(self, "\tbra $loop{label};\n$end{label}:");
        };
        let [index, start, end, step] =
            [counter.index, counter.start, counter.end, counter.step].map(|value| self.values[value.0].clone());
        let (ty, more) = (computed(self.kernel.ty(counter.index)), self.register(Type::Bool));
        let test = format!("\tsetp.lt.{ty} {more}, {index}, {end};");
        emit!(self, "\tmov.{ty} {index}, {start};\n{test}\n\t@!{more} bra $end{label};");
        // The passes have unrolled it as far as pays.
        emit!(self, "$loop{label}:\n\t.pragma \"nounroll\";");
        self.list(body);
        emit!(self, "\tadd.{ty} {index}, {index}, {step};\n{test}\n\t@{more} bra $loop{label};\n$end{label}:");
    }

    fn locate(&mut self, location: Location) {
        let line = &self.lines[location.0];
        if self.line.is_some_and(|last| std::ptr::eq(last, line) || last == line) {
            return;
        }
        let file = self.files.iter().position(|file| **file == *line.file).unwrap_or_else(|| {
            self.files.push(&line.file);
            self.files.len() - 1
        });
        emit!(self, "\t.loc {} {} 0", file + 1, line.number);
        self.line = Some(line);
    }

    fn register(&mut self, ty: Type) -> String {
        self.registers[class(ty)] += 1;
        format!("{}{}", CLASSES[class(ty)].0, self.registers[class(ty)])
    }

    fn branch_number(&mut self) -> usize {
        self.branches += 1;
        self.branches
    }
}
