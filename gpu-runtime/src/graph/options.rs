//! Settings of a graph or of a node, which the nodes inside it inherit.

use std::any::Any;
use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use crate::{Error, Result};

const VARIABLE: &str = "GPU_OPTIMIZE";

/// At most one value of each type. The planner reads those of this module, and a [`Shape`](crate::Shape) sets the
/// shape of launches. Any other type is for the nodes themselves, through [`Launcher::option`](crate::Launcher::option).
#[derive(Clone, Default)]
pub struct Options(Vec<Arc<dyn Any + Send + Sync>>);

/// What the plan of a whole graph aims for. Without this option, the variable `GPU_OPTIMIZE` names it.
///
/// A graph's results have the same bits under each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Optimize {
    /// Fuses, and runs branches side by side. Pins share memory where that holds nothing back.
    #[default]
    Speed,
    /// Fuses, and runs one launch at a time, so that pins share all the memory that they can.
    Memory,
    /// `Speed`, or `Memory` if that does not fit.
    Adaptive,
    /// Runs every launch as it was recorded, one at a time. Every pin stays readable.
    None,
}

/// Whether a node's kernels may be fused with others. They may by default.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fuse(pub bool);

/// Whether a node's kernels may be started before their predecessor ends, to wait for it on the GPU. They may by default.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Overlap(pub bool);

/// Whether the pins that a node writes stay readable after a run, by [`Graph::pin`](crate::Graph::pin).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Keep(pub bool);

/// The most bytes that a whole graph's intermediates may take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ArenaLimit(pub usize);

impl Options {
    /// No options.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the option of `value`'s type.
    #[must_use]
    pub fn with<T: Any + Send + Sync>(mut self, value: T) -> Self {
        self.0.push(Arc::new(value));
        self
    }

    /// The option of that type.
    pub fn get<T: Any>(&self) -> Option<&T> {
        self.0.iter().rev().find_map(|value| value.downcast_ref())
    }

    /// These options, and for other types those of `defaults`.
    #[must_use]
    pub fn or(&self, defaults: &Self) -> Self {
        Self([&defaults.0[..], &self.0].concat())
    }

    pub(super) fn optimize(&self) -> Result<Optimize> {
        match (self.get(), std::env::var_os(VARIABLE).filter(|name| !name.is_empty())) {
            (Some(&optimize), _) => Ok(optimize),
            (None, Some(name)) => name.to_string_lossy().parse(),
            (None, None) => Ok(Optimize::default()),
        }
    }
}

impl Optimize {
    /// Every setting.
    pub const ALL: [Self; 4] = [Self::Speed, Self::Memory, Self::Adaptive, Self::None];
}

impl From<Optimize> for Options {
    fn from(optimize: Optimize) -> Self {
        Self::new().with(optimize)
    }
}

impl fmt::Debug for Options {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Options").finish_non_exhaustive()
    }
}

impl fmt::Display for Optimize {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{self:?}").to_lowercase())
    }
}

impl FromStr for Optimize {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let expected = "`speed`, `memory`, `adaptive` or `none`";
        let found = Self::ALL.into_iter().find(|optimize| optimize.to_string() == name.trim());
        found.ok_or_else(|| Error::BadSetting { name: VARIABLE, value: name.into(), expected })
    }
}
