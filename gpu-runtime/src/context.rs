//! What all the streams of one device share. There is one context for each device, and it lives as long as the process.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::function::{Body, Function};
use crate::kernel::{Code, Kernel, Site, Variant};
use crate::program::Program;
use crate::source::{JitOptions, Source};
use crate::{DeviceKind, Error, Result, cuda, dump, immediate, trace};

pub(crate) static CPU: Context = Context::new(DeviceKind::Cpu, None);
pub(crate) static SIMULATOR: Context = Context::new(DeviceKind::Simulator, None);

pub(crate) struct Context {
    pub kind: DeviceKind,
    pub gpu: Option<cuda::Gpu>,
    /// By the address of their description.
    functions: Mutex<BTreeMap<usize, Arc<Function>>>,
    tags: Mutex<Tags>,
    programs: Mutex<Vec<(Vec<Source<'static>>, Program)>>,
}

/// A tag stands for a kernel, or for the members of a fused one, whose sites are numbered one after another.
struct Tags {
    /// By tag, less one.
    kernels: Vec<Vec<&'static Kernel>>,
    /// By the addresses of those.
    known: BTreeMap<Vec<usize>, u32>,
}

/// Locks a mutex that a panic can't leave inconsistent.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Context {
    pub fn cuda(ordinal: usize) -> Result<&'static Self> {
        static OPEN: Mutex<Vec<&'static Context>> = Mutex::new(Vec::new());
        let kind = DeviceKind::Cuda(ordinal);
        let mut open = lock(&OPEN);
        if let Some(context) = open.iter().find(|context| context.kind == kind) {
            return Ok(context);
        }
        let context = Box::leak(Box::new(Self::new(kind, Some(cuda::Gpu::open(ordinal)?))));
        open.push(context);
        Ok(context)
    }

    const fn new(kind: DeviceKind, gpu: Option<cuda::Gpu>) -> Self {
        Self {
            kind,
            gpu,
            functions: Mutex::new(BTreeMap::new()),
            tags: Mutex::new(Tags { kernels: Vec::new(), known: BTreeMap::new() }),
            programs: Mutex::new(Vec::new()),
        }
    }

    /// The compute capability whose code the device runs, such as 90.
    pub fn sm(&self) -> u32 {
        self.gpu.as_ref().map_or(immediate::SM, |gpu| gpu.sm)
    }

    /// Loads `kernel` if this is its first use.
    pub fn function(&'static self, kernel: &'static Kernel) -> Result<Arc<Function>> {
        let key = std::ptr::from_ref(kernel).addr();
        if let Some(function) = lock(&self.functions).get(&key) {
            return Ok(function.clone());
        }
        // Unlocked, so that launches of other kernels go on while this one compiles.
        let function = Arc::new(self.load(kernel)?);
        Ok(lock(&self.functions).entry(key).or_insert(function).clone())
    }

    pub fn tag(&self, members: &[&'static Kernel]) -> u32 {
        let Tags { kernels, known } = &mut *lock(&self.tags);
        *known.entry(members.iter().map(|&kernel| std::ptr::from_ref(kernel).addr()).collect()).or_insert_with(|| {
            kernels.push(members.to_vec());
            kernels.len() as u32
        })
    }

    /// The site that a failure or a log record names, as `tag << 32 | site`, and its kernel.
    pub fn site(&self, word: u64) -> Option<(&'static Kernel, &'static Site)> {
        let tags = lock(&self.tags);
        let members = tags.kernels.get(((word >> 32) as usize).checked_sub(1)?)?;
        members.iter().flat_map(|&kernel| kernel.sites.iter().map(move |site| (kernel, site))).nth(word as u32 as usize)
    }

    fn load(&'static self, kernel: &'static Kernel) -> Result<Function> {
        let _span = trace::load(kernel.name);
        dump::write_if_asked(kernel)?;
        let (body, capacity) = match &kernel.host {
            Some(code) if self.kind == DeviceKind::Cpu => (Body::Host(code), immediate::CAPACITY),
            _ => self.program(kernel)?.entry(kernel.entry, &kernel.rules)?,
        };
        let tag = if kernel.takes_hidden { self.tag(&[kernel]) } else { 0 };
        let &Kernel { name, parameters, overwrites, rules, .. } = kernel;
        Ok(Function { name: name.into(), parameters, overwrites, tag, rules, capacity, body })
    }

    fn program(&'static self, kernel: &'static Kernel) -> Result<Program> {
        let sources = match kernel.code {
            Code::Linked(sources) => sources.to_vec(),
            Code::Variants(variants) => {
                let sm = self.sm();
                let none = || Error::bad_launch(kernel.name, format!("it has no code that runs on sm_{sm}"));
                // The simulator lacks the instructions of one chip alone, so it prefers a form without them.
                let portable = variants.iter().rfind(|it| self.gpu.is_none() && !it.exact && it.sm <= sm);
                vec![Source::Ptx(portable.or(Variant::best(variants, sm)).ok_or_else(none)?.ptx)]
            }
        };
        let mut programs = lock(&self.programs);
        if let Some((_, program)) = programs.iter().find(|(compiled, _)| *compiled == sources) {
            return Ok(program.clone());
        }
        let program = Program::compile(self, &sources, JitOptions::default())?;
        programs.push((sources, program.clone()));
        Ok(program)
    }
}
