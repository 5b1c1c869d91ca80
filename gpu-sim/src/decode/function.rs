//! Decodes the body of one function: its scopes, declarations, labels and guards.

use std::collections::HashMap;

use gpu_compiler::syntax::{self, Instruction, Name, Position, Space, Statement, Variable};

use super::form::{Decoded, Form, Refusal};
use super::operand::PREDICATE;
use super::{Linker, Symbol, element_size};
use crate::program::{Function, LocalByte, Mode, Operation, Origin, Place, Slot, Step, address};
use crate::{Error, ErrorKind};

/// Lies between local variables, so that an overrun of one does not land in the next.
const LOCAL_GAP: usize = 64;
const MAX_FRAME_BYTES: u64 = 512 << 10;
/// Of all the functions of a module. Each keeps the state of every byte of its frame.
const MAX_ALL_FRAME_BYTES: u64 = 256 << 20;

/// The slot that holds 0 in every function.
pub const ZERO: Slot = 0;

pub struct Decoder<'a, 'l> {
    pub linker: &'l mut Linker<'a>,
    pub function: Function,
    /// By declaration, number in a `name<n>`, and component.
    pub slots: HashMap<(usize, u64, u64), Slot>,
    pub constants: HashMap<u64, Slot>,
    /// Slots for the values between the steps of one instruction, and how many are in use.
    pub temporaries: (Vec<Slot>, usize),
    /// The labels of each `.branchtargets`.
    pub targets: Vec<&'a [(Name<'a>, Option<u64>)]>,
    /// The step of each label. Until the function ends, a branch holds an index into this.
    labels: Vec<u32>,
    declarations: usize,
    entry_shared_end: Option<u64>,
    origin: Origin,
    /// The last `.loc` at each position.
    locations: HashMap<Position, u32>,
}

pub fn decode<'a>(
    linker: &mut Linker<'a>,
    source: usize,
    index: usize,
    syntax: &'a syntax::Function<'a>,
) -> Result<(), Error> {
    let first_step = linker.program.steps.len();
    let mut decoder = Decoder {
        linker,
        function: Function { first_step: first_step as u32, registers: vec![0], ..Function::default() },
        slots: HashMap::new(),
        constants: HashMap::from([(0, ZERO)]),
        temporaries: (Vec::new(), 0),
        targets: Vec::new(),
        labels: Vec::new(),
        declarations: 0,
        entry_shared_end: syntax.is_entry.then_some(address::ENTRY_SHARED),
        origin: Origin { source, span: syntax.name.span, location: None },
        locations: HashMap::new(),
    };
    decoder.linker.scopes.enter();
    let declared = decoder.declare_parameters(syntax);
    decoder.report(declared)?;
    decoder.scope(syntax.body.as_deref().unwrap_or_default())?;
    decoder.linker.scopes.leave();
    decoder.emit(Step::Return);
    let Decoder { linker, function, labels, .. } = decoder;
    for step in &mut linker.program.steps[first_step..] {
        if let Step::Branch { target, .. } = step {
            *target = labels[*target as usize];
        }
    }
    linker.program.functions[index] = function;
    Ok(())
}

impl<'a> Decoder<'a, '_> {
    pub fn emit(&mut self, step: Step) {
        self.linker.program.steps.push(step);
        self.linker.program.origins.push(self.origin);
    }

    pub fn compute_into(&mut self, result: Slot, mode: Mode, operands: &[Slot], operation: Operation) {
        let operands = [0, 1, 2].map(|index| operands.get(index).copied().unwrap_or(ZERO));
        self.emit(Step::Compute { operation, mode, result, operands });
    }

    /// Emits a step whose result only this instruction uses.
    pub fn compute(&mut self, mode: Mode, operands: &[Slot], operation: Operation) -> Slot {
        let result = self.temporary();
        self.compute_into(result, mode, operands, operation);
        result
    }

    pub fn copy(&mut self, result: Slot, value: Slot) {
        self.compute_into(result, Mode::new(PREDICATE), &[value], |_, a, _, _| a);
    }

    /// Emits the steps of `body`, to run only if the predicate in `condition` holds.
    pub fn only_if(&mut self, condition: Slot, body: &mut dyn FnMut(&mut Self) -> Decoded<()>) -> Decoded<()> {
        let label = self.labels.len();
        self.labels.push(0);
        self.emit(Step::Branch { condition, when: false, target: label as u32 });
        let result = body(self);
        self.labels[label] = self.linker.program.steps.len() as u32;
        result
    }

    /// Emits the steps of `body`, to run until the predicate that it returns is false.
    pub fn repeat(&mut self, body: &mut dyn FnMut(&mut Self) -> Slot) {
        let target = self.labels.len() as u32;
        self.labels.push(self.linker.program.steps.len() as u32);
        let condition = body(self);
        self.emit(Step::Branch { condition, when: true, target });
    }

    fn scope(&mut self, statements: &'a [Statement<'a>]) -> Result<(), Error> {
        self.linker.scopes.enter();
        let mut next_label = self.labels.len();
        for statement in statements {
            if let Statement::Label(name) = statement {
                self.origin.span = name.span;
                let named = self.name(*name, None, Symbol::Label(self.labels.len()));
                self.report(named)?;
                self.labels.push(0);
            } else if let Statement::Targets(name, targets) = statement {
                self.linker.scopes.declare(name.text, None, Symbol::Targets(self.targets.len()));
                self.targets.push(targets);
            }
        }
        for statement in statements {
            match statement {
                Statement::Instruction(instruction) => {
                    (self.origin.span, self.temporaries.1) = (instruction.span, 0);
                    let decoded = self.guarded(instruction);
                    self.report(decoded)?;
                }
                Statement::Variable(variable) => {
                    self.origin.span = variable.name.span;
                    let declared = self.declare(variable).map(drop);
                    self.report(declared)?;
                }
                Statement::Label(_) => {
                    self.labels[next_label] = self.linker.program.steps.len() as u32;
                    next_label += 1;
                }
                Statement::Location(position, inlined_at) => self.locate(*position, *inlined_at),
                Statement::Scope(inner) => self.scope(inner)?,
                Statement::Targets(..) => {}
            }
        }
        self.linker.scopes.leave();
        Ok(())
    }

    /// Invalid PTX fails the module. What the simulator lacks fails only the launches that reach this function.
    fn report(&mut self, result: Decoded<()>) -> Result<(), Error> {
        let Err(refusal) = result else { return Ok(()) };
        if self.function.unsupported.is_none() {
            let error = refusal.into_error(self.linker.program.site(self.origin));
            if error.kind == ErrorKind::InvalidPtx {
                return Err(error);
            }
            self.function.unsupported = Some(error);
        }
        Ok(())
    }

    /// An `inlined_at` names the last `.loc` at that position, which may have been inlined in turn.
    fn locate(&mut self, position: Position, inlined_at: Option<Position>) {
        let locations = &mut self.linker.program.locations;
        let mut add = |position, parent| {
            locations.push((position, parent));
            locations.len() as u32 - 1
        };
        let parent = inlined_at.map(|outer| self.locations.get(&outer).copied().unwrap_or_else(|| add(outer, None)));
        let index = add(position, parent);
        self.locations.insert(position, index);
        self.origin.location = Some(index);
    }

    fn declare_parameters(&mut self, syntax: &'a syntax::Function<'a>) -> Decoded<()> {
        if syntax.is_entry {
            for (parameter, range) in syntax.parameters.iter().zip(syntax.parameter_ranges()) {
                let (space, element_size) = (Space::Parameter, element_size(parameter));
                let symbol = Symbol::Fixed { space, address: range.start, element_size, shared: None };
                self.name(parameter.name, None, symbol)?;
            }
            return Ok(());
        }
        for (index, variable) in syntax.results.iter().chain(&syntax.parameters).enumerate() {
            let place = match self.declare(variable)? {
                Symbol::Register { id, vector: 1, .. } => Place::Register(self.register((id, 0, 0))),
                Symbol::InFrame { offset, size, .. } => Place::Frame { offset, size },
                _ => return Err(Refusal::Unsupported("parameters of this kind".to_owned())),
            };
            if index < syntax.results.len() { &mut self.function.results } else { &mut self.function.parameters }
                .push(place);
        }
        Ok(())
    }

    fn declare(&mut self, variable: &'a Variable<'a>) -> Decoded<Symbol> {
        self.declarations += 1;
        let symbol = match variable.space {
            Space::Register => Symbol::Register { id: self.declarations, ty: variable.ty, vector: variable.vector },
            _ if variable.count.is_some() => return Err(Refusal::Unsupported("`name<n>` outside `.reg`".to_owned())),
            Space::Local | Space::Parameter => self.place_in_frame(variable)?,
            _ => self.linker.place(variable, self.entry_shared_end.as_mut())?,
        };
        self.name(variable.name, variable.count, symbol)?;
        self.linker.initialize(variable).map(|()| symbol)
    }

    fn name(&mut self, name: Name<'a>, count: Option<u64>, symbol: Symbol) -> Decoded<()> {
        let earlier = self.linker.scopes.declare(name.text, count, symbol);
        earlier.map_or(Ok(()), |_| Err(Refusal::defined_twice(name.text)))
    }

    fn place_in_frame(&mut self, variable: &Variable) -> Decoded<Symbol> {
        let Function { frame, frame_alignment, .. } = &mut self.function;
        if frame.len() as u64 + variable.alignment + variable.size > MAX_FRAME_BYTES {
            return Err(Refusal::Unsupported(format!("frames of over {MAX_FRAME_BYTES} bytes")));
        }
        self.linker.frame_bytes += variable.alignment + variable.size;
        if self.linker.frame_bytes > MAX_ALL_FRAME_BYTES {
            return Err(Refusal::Unsupported(format!("frames of over {MAX_ALL_FRAME_BYTES} bytes in all")));
        }
        // A call copies the padding of its arguments too, so parameters count as written.
        let (gap, state) =
            if variable.space == Space::Local { (LOCAL_GAP, LocalByte::Unwritten) } else { (0, LocalByte::Written) };
        let (offset, size) =
            ((frame.len() + gap).next_multiple_of(variable.alignment as usize), variable.size as usize);
        frame.resize(offset, LocalByte::Outside);
        frame.resize(offset + size, state);
        *frame_alignment = (*frame_alignment).max(variable.alignment as usize);
        Ok(Symbol::InFrame { offset, size, element_size: element_size(variable) })
    }

    fn guarded(&mut self, instruction: &'a Instruction<'a>) -> Decoded<()> {
        let mut form = Form::new(instruction);
        match &instruction.guard {
            None => self.instruction(&mut form)?,
            Some(guard) => {
                let condition = self.value(guard, PREDICATE)?;
                if form.opcode == "bra" {
                    self.branch(&mut form, Some(condition))?;
                } else {
                    self.only_if(condition, &mut |decoder| decoder.instruction(&mut form))?;
                }
            }
        }
        if form.modifiers.is_empty() { Ok(()) } else { Err(Refusal::Lacking) }
    }

    fn instruction(&mut self, form: &mut Form<'a>) -> Decoded<()> {
        let is_wide = form.types.iter().any(|ty| ty.bits > 64);
        match form.opcode {
            "ld" | "ldu" | "st" => self.load_or_store(form),
            "mov" => self.move_value(form),
            _ if is_wide => Err(Refusal::Lacking),
            "atom" | "red" => self.atomic(form),
            "cvta" | "isspacep" | "mapa" | "getctarank" => self.address_operation(form),
            "cp" => self.asynchronous_copy(form),
            "mbarrier" => self.memory_barrier(form),
            "cvt" => self.conversion(form),
            "setp" | "set" => self.comparison(form),
            "selp" | "slct" => self.selection(form),
            "bra" => self.branch(form, None),
            "brx" => self.indexed_branch(form),
            "call" => self.call(form),
            "bar" | "barrier" => self.barrier(form),
            "shfl" | "vote" | "match" | "redux" | "elect" => self.collective(form),
            "ldmatrix" => self.load_matrix(form),
            "mma" => self.multiply_matrices(form),
            _ if form.types.is_empty() || matches!(form.opcode, "nanosleep" | "activemask" | "createpolicy") => {
                self.effect(form)
            }
            _ if form.ty()?.is_float() => self.float(form),
            _ => self.integer(form),
        }
    }
}
