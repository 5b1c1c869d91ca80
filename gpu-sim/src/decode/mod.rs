//! From parsed modules to a [`Program`]: links names, places variables, and decodes each function.

mod access;
mod asynchronous;
mod control;
mod conversion;
mod float;
mod form;
mod function;
mod integer;
mod operand;
mod special;
mod warp;

use std::collections::HashMap;

use gpu_compiler::syntax::{self, Linkage, Operand, OperandKind, Scopes, Space, Span, Type, Variable};

use crate::memory::{Memory, Region};
use crate::program::{Callee, Entry, Origin, Program, SharedVariable, Source, address};
use crate::{Error, ErrorKind, Site};
use form::{Decoded, Refusal};

/// The most that the simulator allocates for all the `.global` and `.const` variables of a module.
const MAX_VARIABLE_BYTES: u64 = 4 << 30;

/// Returns the program and its `.global` and `.const` variables.
pub fn decode(texts: &[&str]) -> Result<(Program, Memory), Error> {
    let mut linker = Linker::default();
    let mut modules = Vec::new();
    for &text in texts {
        let module = syntax::parse(text).map_err(|error| syntax_error(text, &error))?;
        if module.address_size == Some(32) {
            return Err(Error::new(ErrorKind::Unsupported, "the simulator lacks `.address_size 32`".to_owned()));
        }
        linker.program.sources.push(Source { text: text.to_owned(), files: module.files.clone() });
        modules.push(module);
    }
    let mut definitions = Vec::new();
    for (source, module) in modules.iter().enumerate() {
        definitions.push(linker.define(source, module)?);
    }
    for (source, (module, (scopes, bodies))) in modules.iter().zip(definitions).enumerate() {
        linker.scopes = scopes;
        linker.resolve(source, module)?;
        for (index, function) in bodies {
            function::decode(&mut linker, source, index, function)?;
        }
    }
    Ok((linker.program, linker.variables))
}

/// What a name means.
#[derive(Clone, Copy)]
enum Symbol {
    Register {
        id: usize,
        ty: Type,
        vector: u64,
    },
    /// A variable at a fixed address in its space. `shared` is an index into [`Program::shared`].
    Fixed {
        space: Space,
        address: u64,
        element_size: u64,
        shared: Option<usize>,
    },
    /// A local variable, or a parameter of a call.
    InFrame {
        offset: usize,
        size: usize,
        element_size: u64,
    },
    Label(usize),
    Targets(usize),
    Function(usize),
    System(Callee),
    /// A function of the GPU's own that the simulator lacks.
    Lacking,
    /// Declared, and defined in no source.
    Undefined,
}

#[derive(Default)]
struct Linker<'a> {
    program: Program,
    variables: Memory,
    scopes: Scopes<'a, Symbol>,
    exports: HashMap<&'a str, (Symbol, Linkage)>,
    /// The end of the shared variables that any entry can reach.
    shared_end: u64,
    /// The room of the `.global` and `.const` variables so far.
    variable_bytes: u64,
    /// The room of the frames of all functions so far.
    frame_bytes: u64,
    /// The functions that are not entries.
    callable: Vec<usize>,
    /// A number for each spelling of a collective.
    forms: HashMap<Vec<&'a str>, usize>,
}

type Bodies<'a> = Vec<(usize, &'a syntax::Function<'a>)>;

impl<'a> Linker<'a> {
    /// Gives a place to all that a module defines.
    fn define(
        &mut self,
        source: usize,
        module: &'a syntax::Module<'a>,
    ) -> Result<(Scopes<'a, Symbol>, Bodies<'a>), Error> {
        let (mut names, mut bodies) = (Vec::new(), Vec::new());
        for function in module.functions.iter().filter(|function| function.body.is_some()) {
            let index = self.program.functions.len();
            self.program.functions.push(Default::default());
            if function.is_entry {
                self.program.entries.push(entry(function, index))
            } else {
                self.callable.push(index)
            }
            names.push((function.name, function.linkage, Symbol::Function(index)));
            bodies.push((index, function));
        }
        for variable in module.variables.iter().filter(|variable| variable.linkage != Linkage::Extern) {
            let symbol =
                self.place(variable, None).map_err(|refusal| self.error(source, variable.name.span, refusal))?;
            names.push((variable.name, variable.linkage, symbol));
        }
        let mut scopes = Scopes::default();
        for (name, linkage, symbol) in names {
            let exported = self.exports.get(name.text).map(|&(_, linkage)| linkage);
            let clashes = linkage == Linkage::Visible && exported == Some(Linkage::Visible);
            if scopes.declare(name.text, None, symbol).is_some() || clashes {
                return Err(self.error(source, name.span, Refusal::defined_twice(name.text)));
            }
            if linkage == Linkage::Visible || linkage == Linkage::Weak && exported.is_none() {
                self.exports.insert(name.text, (symbol, linkage));
            }
        }
        Ok((scopes, bodies))
    }

    /// Binds the names that a module takes from others, and then fills its variables.
    fn resolve(&mut self, source: usize, module: &'a syntax::Module<'a>) -> Result<(), Error> {
        for function in &module.functions {
            self.import(function.name.text, function.linkage, None);
        }
        for variable in &module.variables {
            self.import(variable.name.text, variable.linkage, Some(variable));
        }
        for (alias, target) in &module.aliases {
            self.scopes.declare(
                alias.text,
                None,
                self.scopes.find(target.text).map_or(Symbol::Undefined, |found| found.0),
            );
        }
        for variable in &module.variables {
            self.initialize(variable).map_err(|refusal| self.error(source, variable.name.span, refusal))?;
        }
        Ok(())
    }

    fn import(&mut self, name: &'a str, linkage: Linkage, variable: Option<&Variable>) {
        if linkage != Linkage::Weak && self.scopes.find(name).is_some() {
            return;
        }
        let symbol = match (self.exports.get(name), variable, name) {
            (Some(&(symbol, _)), ..) => symbol,
            (_, Some(variable), _) if variable.space == Space::Shared => dynamic_shared(variable),
            (_, None, "vprintf") => Symbol::System(Callee::Print),
            (_, None, "__assertfail") => Symbol::System(Callee::FailAssertion),
            (_, None, "malloc" | "free") => Symbol::Lacking,
            _ => Symbol::Undefined,
        };
        self.scopes.declare(name, None, symbol);
    }

    /// Allocates a variable that outlives a call. An entry's shared variables follow `entry_shared_end`.
    fn place(&mut self, variable: &Variable, entry_shared_end: Option<&mut u64>) -> Decoded<Symbol> {
        let (space, size, name) = (variable.space, variable.size, format!("`{}`", variable.name.text));
        let (address, shared) = match space {
            Space::Shared if variable.linkage == Linkage::Extern => return Ok(dynamic_shared(variable)),
            Space::Shared => {
                let limit = if entry_shared_end.is_some() { address::DYNAMIC_SHARED } else { address::ENTRY_SHARED };
                let end = entry_shared_end.unwrap_or(&mut self.shared_end);
                let address = (*end + address::SHARED_GAP).next_multiple_of(variable.alignment.max(1024));
                *end = address + size;
                if *end > limit {
                    return Err(Refusal::Unsupported(format!("room for the shared variable {name}")));
                }
                self.program.shared.push(SharedVariable { name: format!("shared {name}"), address, size });
                (address, Some(self.program.shared.len() - 1))
            }
            Space::Global | Space::Constant
                if self.variable_bytes + size + variable.alignment <= MAX_VARIABLE_BYTES =>
            {
                self.variable_bytes += size + variable.alignment;
                let mut region = Region::allocate(name, size as usize, variable.alignment);
                region.is_writable = space == Space::Global;
                let address = region.address;
                self.variables.insert(region);
                (address, None)
            }
            Space::Global | Space::Constant => return Err(Refusal::Unsupported(format!("room for {name}"))),
            _ => return Ok(Symbol::Undefined),
        };
        Ok(Symbol::Fixed { space, address, element_size: element_size(variable), shared })
    }

    fn initialize(&mut self, variable: &Variable<'a>) -> Decoded<()> {
        let Some(initializer) = &variable.initializer else { return Ok(()) };
        let Some((Symbol::Fixed { address, shared: None, .. }, _)) = self.scopes.find(variable.name.text) else {
            return Err(Refusal::Invalid("only `.global` and `.const` variables have initializers".to_owned()));
        };
        let lengths = [&variable.dimensions[..], &[variable.vector]].concat();
        self.fill(address, variable.size, &lengths, variable.ty, initializer)
    }

    /// Writes `value` to `size` bytes, which hold an array with `lengths`.
    fn fill(&mut self, address: u64, size: u64, lengths: &[u64], ty: Type, value: &Operand<'a>) -> Decoded<()> {
        let too_long = || Refusal::Invalid("the initializer does not fit its variable".to_owned());
        if let OperandKind::Vector(items) = &value.kind {
            let (&length, inner) =
                lengths.split_first().filter(|(length, _)| items.len() as u64 <= **length).ok_or_else(too_long)?;
            for (index, item) in items.iter().enumerate() {
                self.fill(address + index as u64 * (size / length), size / length, inner, ty, item)?;
            }
            return Ok(());
        }
        let (bytes, size) = (self.initial_value(value, ty)?.to_le_bytes(), ty.size().min(8) as usize);
        let (region, offset) = self.variables.find(address, size).ok_or_else(too_long)?;
        region.bytes()[offset..offset + size].copy_from_slice(&bytes[..size]);
        Ok(())
    }

    fn initial_value(&self, value: &Operand<'a>, ty: Type) -> Decoded<u64> {
        match &value.kind {
            OperandKind::Generic(inner) => self.initial_value(inner, ty),
            OperandKind::Masked(mask, inner) => {
                Ok((self.initial_value(inner, ty)? & mask).unbounded_shr(mask.trailing_zeros()))
            }
            OperandKind::Symbol { name, offset, .. } => match self.scopes.find(name.text) {
                Some((Symbol::Fixed { address, .. }, _)) => Ok(address.wrapping_add_signed(*offset)),
                Some((Symbol::Function(index), _)) => Ok(address::FUNCTIONS + index as u64),
                _ => Err(Refusal::undefined(name.text)),
            },
            _ => operand::immediate(value, ty).ok_or_else(|| Refusal::Invalid("expected a constant".to_owned())),
        }
    }

    fn error(&self, source: usize, span: Span, refusal: Refusal) -> Error {
        refusal.into_error(self.program.site(Origin { source, span, location: None }))
    }
}

fn element_size(variable: &Variable) -> u64 {
    variable.ty.size() * variable.vector
}

fn dynamic_shared(variable: &Variable) -> Symbol {
    Symbol::Fixed {
        space: Space::Shared,
        address: address::DYNAMIC_SHARED,
        element_size: element_size(variable),
        shared: None,
    }
}

fn entry(function: &syntax::Function, index: usize) -> Entry {
    let shape = |name| {
        function.directive(name).map(|values| [0, 1, 2].map(|axis| values.get(axis).map_or(1, |&value| value as u32)))
    };
    Entry {
        name: function.name.text.to_owned(),
        function: index,
        parameter_bytes: function.parameter_ranges().last().map_or(0, |range| range.end),
        max_block: shape("maxntid"),
        required_block: shape("reqntid"),
        required_cluster: shape("reqnctapercluster"),
    }
}

fn syntax_error(text: &str, error: &syntax::Error) -> Error {
    let ptx_line = error.span.line(text);
    let instruction = text.lines().nth(ptx_line - 1).unwrap_or_default().trim().to_owned();
    Refusal::Invalid(error.message.clone()).into_error(Site { thread: None, instruction, ptx_line, source: Vec::new() })
}
