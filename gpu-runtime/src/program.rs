//! Sources that have been compiled and linked for one device.

use std::sync::Arc;

use crate::context::Context;
use crate::function::Body;
use crate::shape::{Capacity, Rules};
use crate::source::{self, JitOptions, Source};
use crate::{Result, cuda, immediate};

#[derive(Clone)]
pub(crate) enum Program {
    Cuda(Arc<cuda::Module>),
    Simulated(Arc<immediate::Module>),
}

impl Program {
    pub fn compile(context: &'static Context, sources: &[Source<'_>], options: JitOptions) -> Result<Self> {
        options.check()?;
        let images = source::images(sources, context.sm())?;
        Ok(match &context.gpu {
            Some(gpu) => Self::Cuda(Arc::new(cuda::Module::compile(gpu, &images, options)?)),
            None => Self::Simulated(Arc::new(immediate::Module::link(&images)?)),
        })
    }

    pub fn entry(&self, name: &str, rules: &Rules) -> Result<(Body, Capacity)> {
        match self {
            Self::Cuda(module) => module.function(name, rules).map(|(loaded, capacity)| (Body::Cuda(loaded), capacity)),
            Self::Simulated(module) => {
                let entry = module.entry(name)?;
                debug_assert!(entry.parameters().len() <= rules.most_parameters);
                Ok((Body::Simulated(entry), immediate::CAPACITY))
            }
        }
    }

    pub fn log(&self) -> &str {
        match self {
            Self::Cuda(module) => &module.log,
            Self::Simulated(_) => "",
        }
    }
}
