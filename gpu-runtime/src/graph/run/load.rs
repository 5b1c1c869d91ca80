//! Loading the kernels of a plan, in the form that each launch needs.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};

use gpu_compiler::dependent;

use crate::context::{Context, lock};
use crate::function::Function;
use crate::graph::fuse::FusedKernel;
use crate::graph::step::Callee;
use crate::kernel::{Code, Kernel, Variant};
use crate::program::Program;
use crate::{JitOptions, Result, Source, dump};

pub(super) struct Loader<'a> {
    context: &'static Context,
    /// By a fused kernel's PTX.
    dependent_forms: HashMap<&'a str, Option<String>>,
    /// By its PTX, its tag, and whether it is the dependent form.
    fused: HashMap<(&'a str, u32, bool), Arc<Function>>,
}

impl<'a> Loader<'a> {
    pub fn new(context: &'static Context) -> Self {
        Self { context, dependent_forms: HashMap::new(), fused: HashMap::new() }
    }

    /// Whether it can be started before its predecessor has ended. Hand-written code can't.
    pub fn has_dependent_form(&mut self, callee: &'a Callee) -> bool {
        match callee {
            Callee::Described(kernel) => dependent_form(kernel).is_some(),
            Callee::Fused(kernel) => self.fused_dependent_form(kernel).is_some(),
            Callee::Loaded(_) => false,
        }
    }

    /// With `is_overlapped`, it takes the dependent form if there is one.
    pub fn load(&mut self, callee: &'a Callee, is_overlapped: bool) -> Result<Arc<Function>> {
        match callee {
            Callee::Described(kernel) => {
                self.context.function(is_overlapped.then(|| dependent_form(kernel)).flatten().unwrap_or(kernel))
            }
            Callee::Fused(kernel) => self.load_fused(kernel, is_overlapped),
            Callee::Loaded(function) => Ok(function.clone()),
        }
    }

    fn load_fused(&mut self, kernel: &'a FusedKernel, is_overlapped: bool) -> Result<Arc<Function>> {
        let (context, FusedKernel { name, code, members, rules }) = (self.context, kernel);
        let tag = context.tag(members);
        if let Some(function) = self.fused.get(&(&*code.ptx, tag, is_overlapped)) {
            return Ok(function.clone());
        }
        let form = if is_overlapped { self.fused_dependent_form(kernel) } else { None };
        let sources = [Source::Ptx(form.unwrap_or(&code.ptx))];
        dump::write_sources_if_asked(&code.entry, &sources)?;
        let (body, capacity) = Program::compile(context, &sources, JitOptions::default())?.entry(&code.entry, rules)?;
        let function =
            Function { name: name.clone(), parameters: &[], overwrites: &[], tag, rules: *rules, capacity, body };
        Ok(self.fused.entry((&code.ptx, tag, is_overlapped)).or_insert(Arc::new(function)).clone())
    }

    fn fused_dependent_form(&mut self, kernel: &'a FusedKernel) -> Option<&str> {
        let ptx = &*kernel.code.ptx;
        self.dependent_forms.entry(ptx).or_insert_with(|| dependent::dependent_form(ptx)).as_deref()
    }
}

/// Each kernel's is made once, and kept as the kernel is.
fn dependent_form(kernel: &'static Kernel) -> Option<&'static Kernel> {
    static FORMS: Mutex<BTreeMap<usize, Option<&'static Kernel>>> = Mutex::new(BTreeMap::new());
    let Code::Variants(variants) = kernel.code else { return None };
    *lock(&FORMS).entry(std::ptr::from_ref(kernel).addr()).or_insert_with(|| {
        let texts =
            variants.iter().map(|variant| dependent::dependent_form(variant.ptx)).collect::<Option<Vec<_>>>()?;
        let variant = |(old, ptx): (&Variant, String)| Variant {
            sm: old.sm.max(dependent::SM),
            exact: old.exact,
            ptx: ptx.leak(),
        };
        let code = Code::Variants(variants.iter().zip(texts).map(variant).collect::<Vec<_>>().leak());
        Some(Box::leak(Box::new(Kernel { code, host: None, ..*kernel })))
    })
}
