//! Loading the kernels of a plan, in the form that each launch needs.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, OnceLock};

use gpu_compiler::dependent::{self, Outline, Slices, Trigger};

use crate::context::{Context, lock};
use crate::function::Function;
use crate::graph::fuse::FusedKernel;
use crate::graph::step::Callee;
use crate::kernel::{Code, Kernel, Variant};
use crate::program::Program;
use crate::{JitOptions, Result, Source, dump, host};

/// A dependent form: its trigger, and the slices that it reads before its wait.
type Form = (Trigger, Slices);

/// A fused kernel's PTX, its tag, and the dependent form if one is wanted.
type Key<'a> = (&'a str, u32, Option<Form>);

/// Of the code that the device runs, if that can be started before its predecessor has ended. Hand-written code can't.
pub(super) fn outline<'a>(context: &Context, callee: &'a Callee) -> Option<&'a Outline> {
    static OUTLINES: LazyLock<Mutex<HashMap<usize, Option<&'static Outline>>>> = LazyLock::new(Mutex::default);
    match callee {
        Callee::Described(kernel) => {
            let variant = variant(context, kernel)?;
            let make = || Some(&*Box::leak(Box::new(Outline::new(variant.ptx)?)));
            *lock(&OUTLINES).entry(std::ptr::from_ref(variant).addr()).or_insert_with(make)
        }
        Callee::Fused(kernel) => kernel.outline(),
        Callee::Loaded(_) => None,
    }
}

/// The function for each of `wanted`. One that is overlapped comes with its settled slices, and takes a dependent form
/// if it has one.
pub(super) fn load(context: &'static Context, wanted: &[(&Callee, Option<Slices>)]) -> Result<Vec<Arc<Function>>> {
    let mut trigger = Trigger::AtExit;
    let early_reads = Vec::from_iter(wanted.iter().map(|&(callee, settled)| {
        let (settled, outline) = (settled?, outline(context, callee)?);
        let early = outline.early_reads(settled);
        if outline.prefetches() || !early.is_empty() {
            trigger = Trigger::AtStart;
        }
        Some(early)
    }));
    let forms = || wanted.iter().zip(&early_reads).map(|(&(callee, _), early)| (callee, Some(trigger).zip(*early)));
    let mut distinct = HashMap::new();
    for (callee, form) in forms() {
        if let Callee::Fused(kernel) = callee {
            distinct.insert(key(context, kernel, form), (&**kernel, OnceLock::new()));
        }
    }
    // Compiling these is most of a large graph's build.
    let pending = Vec::from_iter(&distinct);
    host::in_order(pending.len() as u64, &|next| {
        for (key, (kernel, loaded)) in std::iter::from_fn(next).map(|index| pending[index as usize]) {
            loaded.get_or_init(|| load_fused(context, kernel, *key));
        }
    });
    let function = |(callee, form): (&Callee, Option<Form>)| match callee {
        Callee::Described(kernel) => {
            let dependent = form.and_then(|form| {
                Some(dependent_form(kernel, variant(context, kernel)?, outline(context, callee)?, form))
            });
            context.function(dependent.unwrap_or(kernel))
        }
        Callee::Fused(kernel) => distinct[&key(context, kernel, form)].1.wait().clone(),
        Callee::Loaded(function) => Ok(function.clone()),
    };
    forms().map(function).collect()
}

fn variant(context: &Context, kernel: &'static Kernel) -> Option<&'static Variant> {
    let Code::Variants(variants) = kernel.code else { return None };
    Variant::best(variants, context.sm())
}

fn key<'a>(context: &Context, kernel: &'a FusedKernel, form: Option<Form>) -> Key<'a> {
    (&kernel.code.ptx, context.tag(&kernel.members), form)
}

fn load_fused(context: &'static Context, kernel: &FusedKernel, (ptx, tag, form): Key<'_>) -> Result<Arc<Function>> {
    let (entry, rules) = (&kernel.code.entry, kernel.rules);
    let dependent = form.and_then(|(trigger, early)| Some(kernel.outline()?.form(ptx, trigger, early)));
    let sources = [Source::Ptx(dependent.as_deref().unwrap_or(ptx))];
    dump::write_sources_if_asked(entry, &sources)?;
    let (body, capacity) = Program::compile(context, &sources, JitOptions::default())?.entry(entry, &rules)?;
    Ok(Arc::new(Function { name: kernel.name.clone(), parameters: &[], overwrites: &[], tag, rules, capacity, body }))
}

/// Each is made once, and kept as the kernel is.
fn dependent_form(kernel: &'static Kernel, variant: &Variant, outline: &Outline, form: Form) -> &'static Kernel {
    type Forms = HashMap<(usize, usize, Form), &'static Kernel>;
    static FORMS: LazyLock<Mutex<Forms>> = LazyLock::new(Mutex::default);
    lock(&FORMS).entry((std::ptr::from_ref(kernel).addr(), std::ptr::from_ref(variant).addr(), form)).or_insert_with(
        || {
            let ptx = outline.form(variant.ptx, form.0, form.1).leak();
            let only = Variant { sm: variant.sm.max(dependent::SM), exact: variant.exact, ptx };
            Box::leak(Box::new(Kernel { code: Code::Variants(vec![only].leak()), host: None, ..*kernel }))
        },
    )
}
