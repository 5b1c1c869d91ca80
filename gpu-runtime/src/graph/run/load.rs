//! Loading the kernels of a plan, in the form that each launch needs.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, OnceLock};

use gpu_compiler::dependent;

use crate::context::{Context, lock};
use crate::function::Function;
use crate::graph::fuse::FusedKernel;
use crate::graph::step::Callee;
use crate::kernel::{Code, Kernel, Variant};
use crate::program::Program;
use crate::{JitOptions, Result, Source, dump, host};

/// A fused kernel's PTX, its tag, and whether its dependent form is wanted.
type Key<'a> = (&'a str, u32, bool);

/// Whether it can be started before its predecessor has ended. Hand-written code can't.
pub(super) fn has_dependent_form(callee: &Callee) -> bool {
    match callee {
        Callee::Described(kernel) => dependent_form(kernel).is_some(),
        Callee::Fused(kernel) => kernel.dependent_form().is_some(),
        Callee::Loaded(_) => false,
    }
}

/// The function for each of `wanted`. One that is overlapped takes its dependent form, if it has one.
pub(super) fn load(context: &'static Context, wanted: &[(&Callee, bool)]) -> Result<Vec<Arc<Function>>> {
    let mut distinct = HashMap::new();
    for &(callee, is_overlapped) in wanted {
        if let Callee::Fused(kernel) = callee {
            distinct.insert(key(context, kernel, is_overlapped), (&**kernel, OnceLock::new()));
        }
    }
    // Compiling these is most of a large graph's build.
    let pending = Vec::from_iter(&distinct);
    host::in_order(pending.len() as u64, &|next| {
        for (key, (kernel, loaded)) in std::iter::from_fn(next).map(|index| pending[index as usize]) {
            loaded.get_or_init(|| load_fused(context, kernel, *key));
        }
    });
    let function = |&(callee, is_overlapped): &(&Callee, bool)| match callee {
        Callee::Described(kernel) => {
            context.function(is_overlapped.then(|| dependent_form(kernel)).flatten().unwrap_or(kernel))
        }
        Callee::Fused(kernel) => distinct[&key(context, kernel, is_overlapped)].1.wait().clone(),
        Callee::Loaded(function) => Ok(function.clone()),
    };
    wanted.iter().map(function).collect()
}

fn key<'a>(context: &Context, kernel: &'a FusedKernel, is_overlapped: bool) -> Key<'a> {
    (&kernel.code.ptx, context.tag(&kernel.members), is_overlapped)
}

fn load_fused(
    context: &'static Context,
    kernel: &FusedKernel,
    (ptx, tag, is_overlapped): Key<'_>,
) -> Result<Arc<Function>> {
    let (entry, rules) = (&kernel.code.entry, kernel.rules);
    let sources = [Source::Ptx(is_overlapped.then(|| kernel.dependent_form()).flatten().unwrap_or(ptx))];
    dump::write_sources_if_asked(entry, &sources)?;
    let (body, capacity) = Program::compile(context, &sources, JitOptions::default())?.entry(entry, &rules)?;
    Ok(Arc::new(Function { name: kernel.name.clone(), parameters: &[], overwrites: &[], tag, rules, capacity, body }))
}

/// Each kernel's is made once, and kept as the kernel is.
fn dependent_form(kernel: &'static Kernel) -> Option<&'static Kernel> {
    static FORMS: LazyLock<Mutex<HashMap<usize, Option<&'static Kernel>>>> = LazyLock::new(Mutex::default);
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
