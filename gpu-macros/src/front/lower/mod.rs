//! Typed trees to IR, with every call inlined.
//!
//! A value is a list of [`Leaf`]s, one for each scalar in it. A local is a list of cells, which are IR values or
//! variables, so a reference to a local exists only while compiling. Arrays, and the few locals that a reference is
//! chosen among at run time, live in memory.
//!
//! After a failed check a thread goes on, with zeros for what it lacks. So zeros must be safe in every type: a reference
//! carries a flag that guards its accesses, and a slice its length.

mod assembly;
mod call;
mod constant;
mod control;
mod derived;
mod expression;
mod operator;
mod pattern;
mod place;
mod primitives;
mod print;
mod shape;

use std::collections::BTreeSet;

use gpu_compiler::build::Builder;
use gpu_compiler::ir::{self, Interface, Kernel, Layout, Location, Operator, Parameter, Type, Value};
use proc_macro2::Span;

pub(crate) use shape::Shape;

use super::tree::Label;
use super::types::{Head, Ty};
use super::{Error, Program, Result};
use place::{Cell, Place};

/// The most bytes of parameters that every GPU takes.
const PARAMETER_BYTES_LIMIT: u64 = 4096 - size_of::<gpu_compiler::abi::Hidden>() as u64;

/// A kernel in IR, with what its numbers refer to.
pub(crate) struct Lowered {
    pub kernel: Kernel,
    /// For each [`Location`].
    pub spans: Vec<Span>,
    pub sites: Vec<Site>,
}

/// A place that fails or prints.
pub(crate) struct Site {
    pub location: Location,
    pub is_failure: bool,
    pub message: String,
    /// The number of words that it logs, and a Rust closure that formats them.
    pub formatter: Option<(usize, String)>,
}

/// One scalar of a value, or one array in it.
#[derive(Clone, Copy, Debug)]
enum Leaf {
    Value(Value),
    /// The pointer of a reference to the cells from this one on.
    Cells(usize),
    /// The address of a copy that nothing else has, or if not `owned`, of a constant table.
    Array {
        address: Value,
        owned: bool,
    },
    /// An index into [`Lowerer::texts`].
    Text(usize),
    /// What an inactive variant holds, or what follows a failure. It becomes zero.
    Undefined,
}

type Leaves = Vec<Leaf>;

/// Tells a local or a temporary from all others, in each attempt alike: the address of its node in the tree.
type Origin = usize;

struct Lowerer<'a> {
    program: &'a mut Program,
    out: Builder,
    spans: Vec<Span>,
    sites: Vec<Site>,
    texts: Vec<String>,
    cells: Vec<(Cell, Origin)>,
    /// What must live in memory. An attempt that adds to this is of no use, and is repeated.
    in_memory: BTreeSet<Origin>,
    frame: Frame,
    /// The functions being inlined.
    calls: Vec<Ty>,
    /// For each `for` loop that is asking for an item: what to leave if there are no more, and what to try again.
    pulls: Vec<(ir::Label, ir::Label)>,
    tables: Vec<(Ty, Value)>,
    /// What the library's PTX takes for addresses of device memory.
    device_pointers: Vec<(Value, Span)>,
}

/// One inlined call.
#[derive(Default)]
struct Frame {
    locals: Vec<Option<Place>>,
    /// The open labels, and where each one's value goes.
    exits: Vec<(Label, ir::Label, Place, Ty)>,
    is_library: bool,
}

impl Program {
    /// Lowers an instance of a kernel function. `parameters` has each one's span, and whether it is writable.
    ///
    /// It also gives the layout that each parameter, or each element of a slice, was taken to have.
    pub fn lower(
        &mut self,
        function: &Ty,
        interface: &Interface,
        parameters: &[(Span, bool)],
        span: Span,
    ) -> Result<(Lowered, Vec<Layout>)> {
        self.lower_with(interface, span, &mut |lowerer| lowerer.kernel(function, parameters))
    }

    fn lower_with<T>(
        &mut self,
        interface: &Interface,
        span: Span,
        attempt: &mut dyn FnMut(&mut Lowerer) -> Result<T>,
    ) -> Result<(Lowered, T)> {
        let mut in_memory = BTreeSet::new();
        loop {
            let before = in_memory.len();
            let mut lowerer = Lowerer::new(self, interface.clone(), in_memory, span);
            let outcome = attempt(&mut lowerer)?;
            if lowerer.in_memory.len() == before {
                return Ok((lowerer.finish()?, outcome));
            }
            in_memory = lowerer.in_memory;
        }
    }
}

impl<'a> Lowerer<'a> {
    fn new(program: &'a mut Program, interface: Interface, in_memory: BTreeSet<Origin>, span: Span) -> Self {
        let (sites, texts, cells, frame, calls, pulls, tables) = Default::default();
        Self {
            program,
            out: Builder::new(interface),
            spans: vec![span],
            sites,
            texts,
            cells,
            in_memory,
            frame,
            calls,
            pulls,
            tables,
            device_pointers: Vec::new(),
        }
    }

    fn finish(self) -> Result<Lowered> {
        let kernel = self.out.finish();
        if let Some(span) = gpu_compiler::first_outside_device_memory(&kernel, &self.device_pointers) {
            let message =
                "this needs device memory, and may be given a local array or shared memory\nPass a slice parameter.";
            return Err(Error::refused(*span, message));
        }
        Ok(Lowered { kernel, spans: self.spans, sites: self.sites })
    }

    fn kernel(&mut self, function: &Ty, parameters: &[(Span, bool)]) -> Result<Vec<Layout>> {
        let body = self.program.instance(function, self.span())?;
        let (mut arguments, mut layouts, mut bytes) = (Vec::new(), Vec::new(), 0u64);
        for (index, (pattern, &(span, writable))) in body.parameters.iter().zip(parameters).enumerate() {
            let table = &self.program.table;
            let element =
                table.referent(&pattern.ty).and_then(|it| Some(table.arguments(&it, Head::Slice)?[0].clone()));
            let shape = self.program.shape(element.as_ref().unwrap_or(&pattern.ty), span)?;
            if !shape.is_plain || (shape.layout.size == 0 && element.is_some()) || (shape.is_pinned && !writable) {
                let message = format!(
                    "`{}` cannot be passed to a kernel\n\
                     Pass numbers, arrays and `#[repr(C)]` structs of them, or slices of those: `&[T]`, `&mut [T]` or `&[Atomic<T>]`.",
                    self.program.describe(&pattern.ty)
                );
                return Err(Error::refused(span, message));
            }
            let parameter = element.map_or(Parameter::Plain(shape.layout), |_| Parameter::Slice {
                stride: shape.layout.size,
                align: shape.layout.align,
                writable,
            });
            bytes = bytes.next_multiple_of(parameter.layout().align) + parameter.layout().size;
            if bytes > PARAMETER_BYTES_LIMIT {
                let message = format!(
                    "a kernel's parameters can take {PARAMETER_BYTES_LIMIT} bytes, and this makes {bytes}\nPass it in a slice."
                );
                return Err(Error::refused(span, message));
            }
            self.out.kernel.interface.parameters.push(parameter);
            let sizes = self.sizes_in(&pattern.ty)?;
            self.out.kernel.interface.sizes.extend(sizes.into_iter().map(|offset| (index as u16, offset as u32)));
            arguments.push(match parameter {
                Parameter::Slice { .. } => [(0, Type::Pointer), (8, Type::U64)]
                    .map(|(offset, ty)| Leaf::Value(self.out.leaf(Operator::Parameter(index as u16, offset), ty)))
                    .into(),
                Parameter::Plain(_) => self.assemble(&pattern.ty, &mut |lowerer, (offset, ty)| {
                    lowerer.out.leaf(Operator::Parameter(index as u16, offset as u32), ty)
                })?,
            });
            layouts.push(shape.layout);
        }
        self.call_function(function, arguments)?;
        Ok(layouts)
    }

    /// Attributes what follows to `span`, unless that is in the library, whose failures are its caller's.
    fn at(&mut self, span: Span) {
        if !self.frame.is_library {
            self.spans.push(span);
            self.out.location = Location(self.spans.len() - 1);
        }
    }

    fn span(&self) -> Span {
        self.spans[self.out.location.0]
    }

    fn site(&mut self, is_failure: bool, message: &str, formatter: Option<(usize, String)>) -> u32 {
        self.sites.push(Site { location: self.out.location, is_failure, message: message.into(), formatter });
        self.sites.len() as u32 - 1
    }

    fn check(&mut self, condition: Value, message: &str) {
        if self.out.known(condition) != Some(1) {
            let site = self.site(true, message, None);
            self.out.check(condition, site);
        }
    }

    fn usize(&mut self, number: u64) -> Value {
        self.out.constant(Type::U64, number)
    }
}
