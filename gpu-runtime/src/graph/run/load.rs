//! Loading the kernels of a plan, in the form that each launch needs.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, OnceLock};

use gpu_compiler::dependent::{self, Trigger};

use crate::context::{Context, lock};
use crate::function::Function;
use crate::graph::fuse::FusedKernel;
use crate::graph::step::Callee;
use crate::kernel::{Code, Kernel, Variant};
use crate::program::Program;
use crate::{JitOptions, Result, Source, dump, host};

/// A fused kernel's PTX, its tag, and the trigger if a dependent form is wanted.
type Key<'a> = (&'a str, u32, Option<Trigger>);

/// Whether it can be started before its predecessor has ended. Hand-written code can't.
pub(super) fn has_dependent_form(callee: &Callee) -> bool {
    match callee {
        Callee::Described(kernel) => dependent_form(kernel, Trigger::AtExit).is_some(),
        Callee::Fused(kernel) => kernel.dependent_form(Trigger::AtExit).is_some(),
        Callee::Loaded(_) => false,
    }
}

/// The function for each of `wanted`. One that is overlapped takes its dependent form, if it has one.
pub(super) fn load(context: &'static Context, wanted: &[(&Callee, bool)]) -> Result<Vec<Arc<Function>>> {
    let has_prefetches = wanted.iter().any(|&(callee, is_overlapped)| is_overlapped && prefetches(callee));
    let trigger =
        |is_overlapped: bool| is_overlapped.then_some(if has_prefetches { Trigger::AtStart } else { Trigger::AtExit });
    let mut distinct = HashMap::new();
    for &(callee, is_overlapped) in wanted {
        if let Callee::Fused(kernel) = callee {
            distinct.insert(key(context, kernel, trigger(is_overlapped)), (&**kernel, OnceLock::new()));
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
        Callee::Described(kernel) => context
            .function(trigger(is_overlapped).and_then(|trigger| dependent_form(kernel, trigger)).unwrap_or(kernel)),
        Callee::Fused(kernel) => distinct[&key(context, kernel, trigger(is_overlapped))].1.wait().clone(),
        Callee::Loaded(function) => Ok(function.clone()),
    };
    wanted.iter().map(function).collect()
}

/// A wrong guess costs only time.
fn prefetches(callee: &Callee) -> bool {
    let has_prefetch = |ptx: &str| ptx.contains("prefetch.");
    match callee {
        Callee::Described(Kernel { code: Code::Variants(variants), .. }) => {
            variants.iter().any(|it| has_prefetch(it.ptx))
        }
        Callee::Fused(kernel) => has_prefetch(&kernel.code.ptx),
        _ => false,
    }
}

fn key<'a>(context: &Context, kernel: &'a FusedKernel, trigger: Option<Trigger>) -> Key<'a> {
    (&kernel.code.ptx, context.tag(&kernel.members), trigger)
}

fn load_fused(context: &'static Context, kernel: &FusedKernel, (ptx, tag, trigger): Key<'_>) -> Result<Arc<Function>> {
    let (entry, rules) = (&kernel.code.entry, kernel.rules);
    let sources = [Source::Ptx(trigger.and_then(|trigger| kernel.dependent_form(trigger)).unwrap_or(ptx))];
    dump::write_sources_if_asked(entry, &sources)?;
    let (body, capacity) = Program::compile(context, &sources, JitOptions::default())?.entry(entry, &rules)?;
    Ok(Arc::new(Function { name: kernel.name.clone(), parameters: &[], overwrites: &[], tag, rules, capacity, body }))
}

/// Each kernel's is made once, and kept as the kernel is.
fn dependent_form(kernel: &'static Kernel, trigger: Trigger) -> Option<&'static Kernel> {
    type Forms = HashMap<(usize, Trigger), Option<&'static Kernel>>;
    static FORMS: LazyLock<Mutex<Forms>> = LazyLock::new(Mutex::default);
    let Code::Variants(variants) = kernel.code else { return None };
    *lock(&FORMS).entry((std::ptr::from_ref(kernel).addr(), trigger)).or_insert_with(|| {
        let texts = variants
            .iter()
            .map(|variant| dependent::dependent_form(variant.ptx, trigger))
            .collect::<Option<Vec<_>>>()?;
        let variant = |(old, ptx): (&Variant, String)| Variant {
            sm: old.sm.max(dependent::SM),
            exact: old.exact,
            ptx: ptx.leak(),
        };
        let code = Code::Variants(variants.iter().zip(texts).map(variant).collect::<Vec<_>>().leak());
        Some(Box::leak(Box::new(Kernel { code, host: None, ..*kernel })))
    })
}
