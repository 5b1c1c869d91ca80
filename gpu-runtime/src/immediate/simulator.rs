//! Running PTX in the simulator.

use std::collections::HashMap;
use std::sync::Arc;

use gpu_compiler::abi::{Control, Hidden, Mailbox};
use gpu_compiler::syntax;

use crate::memory::Access;
use crate::shape::{Geometry, Rules};
use crate::source::Image;
use crate::{Error, Result};

pub(crate) struct Module {
    decoded: gpu_sim::Module,
    /// The offset and size of each parameter of each entry.
    signatures: HashMap<String, Vec<(usize, usize)>>,
}

/// A kernel of a [`Module`].
pub(crate) struct Entry {
    module: Arc<Module>,
    name: String,
}

impl Module {
    pub fn link(images: &[Image<'_>]) -> Result<Self> {
        let texts = images.iter().map(|image| match image {
            Image::Ptx(text) => Ok(&**text),
            Image::Cubin(_) => Err(Error::unsupported("only a GPU can run a cubin: load its PTX instead")),
        });
        let texts = texts.collect::<Result<Vec<_>>>()?;
        let decoded = gpu_sim::Module::link(&texts).map_err(|error| Error::Compile { log: error.to_string() })?;
        let mut signatures = HashMap::new();
        for module in texts.iter().filter_map(|text| syntax::parse(text).ok()) {
            for entry in module.entries() {
                let ranges = entry.parameter_ranges().into_iter();
                let parameters = ranges.map(|range| (range.start as usize, (range.end - range.start) as usize));
                signatures.insert(entry.name.text.to_owned(), parameters.collect());
            }
        }
        Ok(Self { decoded, signatures })
    }

    pub fn entry(self: &Arc<Self>, name: &str) -> Result<Entry> {
        let entry = self.signatures.contains_key(name).then(|| Entry { module: self.clone(), name: name.into() });
        entry.ok_or_else(|| Error::no_entry(name))
    }
}

impl Entry {
    pub fn parameters(&self) -> Vec<(usize, usize)> {
        self.module.signatures[&self.name].clone()
    }

    /// The kernel may touch `accesses` and the stream's state, so one step past a view is a fault. If `strict`, so is a race.
    ///
    /// # Safety
    /// All that memory must be valid, and borrowed as each access says.
    pub(super) unsafe fn run<'a>(
        &self,
        rules: &Rules,
        Geometry { grid, block, dynamic_shared_bytes }: Geometry,
        parameters: &[u8],
        accesses: impl Iterator<Item = Access<'a>>,
        hidden: Hidden,
        strict: bool,
    ) -> Result<(), gpu_sim::Error> {
        let state = [(hidden.control, size_of::<Control>(), true), (hidden.mailbox, size_of::<Mailbox>(), true)];
        let ranges = accesses.map(|access| (access.address, access.bytes, access.writes)).chain(state);
        let ranges = ranges.map(|(start, bytes, writes)| (start, start + bytes as u64, writes));
        let mut memory = gpu_sim::Memory::default();
        for (start, end, writes) in merged(ranges.collect()) {
            // SAFETY: the caller's promise.
            unsafe { memory.register(start, (end - start) as usize, writes) };
        }
        let (cluster, cooperative) = ([rules.cluster, 1, 1], rules.cooperative);
        let launch = gpu_sim::Launch { grid, block, cluster, shared_bytes: dynamic_shared_bytes, cooperative, strict };
        self.module.decoded.launch(&mut memory, &self.name, &launch, parameters)
    }
}

/// Joins the ranges that overlap, as two views of one buffer can, and drops the empty ones.
fn merged(mut ranges: Vec<(u64, u64, bool)>) -> Vec<(u64, u64, bool)> {
    ranges.retain(|(start, end, _)| start < end);
    ranges.sort_unstable();
    ranges.dedup_by(|later, earlier| {
        let overlaps = later.0 < earlier.1;
        if overlaps {
            (earlier.1, earlier.2) = (earlier.1.max(later.1), earlier.2 || later.2);
        }
        overlaps
    });
    ranges
}
