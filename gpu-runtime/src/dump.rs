//! Writes the PTX of each kernel that is loaded to the folder that `GPU_DUMP_PTX` names.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;

use crate::kernel::{Code, Kernel};
use crate::{Error, Result, Source};

const VARIABLE: &str = "GPU_DUMP_PTX";

/// Writes every variant, whichever the device takes. A hash in the name tells apart kernels that share one.
pub(crate) fn write_if_asked(kernel: &Kernel) -> Result<()> {
    let Some(folder) = std::env::var_os(VARIABLE).filter(|folder| !folder.is_empty()).map(PathBuf::from) else {
        return Ok(());
    };
    let write = |ptx: &str| {
        let mut hasher = DefaultHasher::new();
        ptx.hash(&mut hasher);
        let name = kernel.name.replace(|letter: char| !letter.is_alphanumeric(), "_");
        std::fs::create_dir_all(&folder)?;
        std::fs::write(folder.join(format!("{name:.48}-{:08x}.ptx", hasher.finish() as u32)), ptx)
    };
    let written = match kernel.code {
        Code::Variants(variants) => variants.iter().try_for_each(|variant| write(variant.ptx)),
        Code::Linked(sources) => {
            sources.iter().try_for_each(|source| if let Source::Ptx(ptx) = source { write(ptx) } else { Ok(()) })
        }
    };
    let value = || folder.display().to_string();
    written.map_err(|_| Error::BadSetting { name: VARIABLE, value: value(), expected: "a folder that can be written" })
}
