//! Device code that is loaded while the program runs, and launched by name.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use crate::context::Context;
use crate::function::Function;
use crate::kernel::NoGrid;
use crate::program::Program;
use crate::shape::Rules;
use crate::{Argument, Device, Error, JitOptions, Launcher, Result, Shape, Source, cubin};

/// Compiled and linked sources, from [`Device::load`]. The CPU device runs them in the simulator.
#[derive(Clone)]
pub struct Module {
    context: &'static Context,
    program: Program,
}

/// A kernel of a [`Module`], which it keeps loaded.
#[derive(Clone)]
pub struct Entry {
    context: &'static Context,
    function: Arc<Function>,
    /// The offset and size of each parameter.
    parameters: Vec<(usize, usize)>,
}

impl Device {
    /// Compiles `sources` and links them into one module. The error has the compiler's log.
    ///
    /// # Safety
    /// A [`Source::Cubin`] must be well formed, since the driver trusts its contents. Text is always safe.
    pub unsafe fn load(&self, sources: &[Source<'_>], options: JitOptions) -> Result<Module> {
        Ok(Module { context: self.context(), program: Program::compile(self.context(), sources, options)? })
    }

    /// [Loads](Self::load) files: cubins, CUDA C if the name ends in `.cu`, and else PTX.
    ///
    /// # Safety
    /// As for [`load`](Self::load).
    pub unsafe fn load_files(&self, paths: &[impl AsRef<Path>], options: JitOptions) -> Result<Module> {
        let read = |path: &Path| {
            std::fs::read(path).map_err(|error| Error::File { path: path.to_owned(), reason: error.to_string() })
        };
        let files = paths.iter().map(|path| read(path.as_ref())).collect::<Result<Vec<_>>>()?;
        let texts: Vec<_> = files.iter().map(|bytes| String::from_utf8_lossy(bytes)).collect();
        let sources =
            paths.iter().zip(&files).zip(&texts).map(|((path, bytes), text)| match path.as_ref().extension() {
                _ if bytes.starts_with(cubin::MAGIC) => Source::Cubin(bytes),
                Some(extension) if extension == "cu" => Source::CudaC(text),
                _ => Source::Ptx(text),
            });
        // SAFETY: the caller's promise.
        unsafe { self.load(&sources.collect::<Vec<_>>(), options) }
    }
}

impl Module {
    /// The kernel of that name.
    pub fn entry(&self, name: &str) -> Result<Entry> {
        let rules = Rules::DEFAULT;
        let (body, capacity) = self.program.entry(name, &rules)?;
        let parameters = body.parameters()?;
        let function = Function { name: name.into(), parameters: &[], overwrites: &[], tag: 0, rules, capacity, body };
        Ok(Entry { context: self.context, function: Arc::new(function), parameters })
    }

    /// What the driver's compiler had to say: warnings, and with [`JitOptions::verbose`] registers and spills.
    pub fn log(&self) -> &str {
        self.program.log()
    }
}

impl Entry {
    /// Runs or records the kernel. [`Argument::pointer`] fills one parameter, and [`Argument::view`] two: an address
    /// and a 64-bit length. Their number, sizes and offsets are checked against the entry's.
    ///
    /// # Safety
    /// In this shape and with these arguments, the kernel must stay inside them, and write only the mutable ones.
    pub unsafe fn launch(&self, launcher: impl Launcher, shape: Shape, arguments: &[Argument<'_>]) -> Result<()> {
        let launcher = launcher.with_shape(shape);
        let target = launcher.target();
        self.check(target.sink.stream().context(), arguments)
            .map_err(|reason| Error::bad_launch(&self.function.name, reason))?;
        target.launch(self.function.clone(), Err(NoGrid::NeedsShape), arguments)
    }

    fn check(&self, context: &Context, arguments: &[Argument<'_>]) -> Result<(), String> {
        if context.kind != self.context.kind {
            return Err(format!("it was loaded on {}, not {}", self.context.kind, context.kind));
        }
        let (expected, given) = (self.parameters.len(), arguments.iter().map(|given| given.value.parts()).sum());
        if expected != given {
            return Err(format!("it has {expected} parameters, and the arguments fill {given}"));
        }
        let (mut parameters, mut end) = (self.parameters.iter(), 0usize);
        for (index, argument) in arguments.iter().enumerate() {
            let ((size, align), parts) = (argument.value.size_and_align(), argument.value.parts());
            for &(wanted_offset, wanted_size) in parameters.by_ref().take(parts) {
                let (offset, size) = (end.next_multiple_of(align), size / parts);
                if (offset, size) != (wanted_offset, wanted_size) {
                    return Err(format!(
                        "argument {index} has {size} bytes at offset {offset}, \
                         and its parameter has {wanted_size} at {wanted_offset}"
                    ));
                }
                end = offset + size;
            }
        }
        Ok(())
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Module on {}", self.context.kind)
    }
}

impl fmt::Debug for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Entry `{}` on {}", self.function.name, self.context.kind)
    }
}
