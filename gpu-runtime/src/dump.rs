//! Writes the PTX of each kernel that is loaded to the folder that `GPU_DUMP_PTX` names.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;

use crate::kernel::{Code, Kernel};
use crate::{Error, Result, Source};

const VARIABLE: &str = "GPU_DUMP_PTX";

/// Writes every variant, whichever the device takes.
pub(crate) fn write_if_asked(kernel: &Kernel) -> Result<()> {
    match kernel.code {
        Code::Variants(variants) => variants.iter().try_for_each(|variant| write(kernel.name, variant.ptx)),
        Code::Linked(sources) => write_sources_if_asked(kernel.name, sources),
    }
}

pub(crate) fn write_sources_if_asked(name: &str, sources: &[Source<'_>]) -> Result<()> {
    sources.iter().try_for_each(|source| if let Source::Ptx(ptx) = source { write(name, ptx) } else { Ok(()) })
}

/// A hash in the file's name tells apart kernels that share one.
fn write(name: &str, ptx: &str) -> Result<()> {
    let Some(folder) = std::env::var_os(VARIABLE).filter(|folder| !folder.is_empty()).map(PathBuf::from) else {
        return Ok(());
    };
    let mut hasher = DefaultHasher::new();
    ptx.hash(&mut hasher);
    let name = name.replace(|letter: char| !letter.is_alphanumeric(), "_");
    let file = folder.join(format!("{name:.48}-{:08x}.ptx", hasher.finish() as u32));
    let written = std::fs::create_dir_all(&folder).and_then(|()| std::fs::write(file, ptx));
    let value = || folder.display().to_string();
    written.map_err(|_| Error::BadSetting { name: VARIABLE, value: value(), expected: "a folder that can be written" })
}
