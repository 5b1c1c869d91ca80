//! The constant description of a kernel that a macro generates.

use crate::host;
use crate::shape::Rules;
use crate::source::Source;

/// A compiled kernel. Write one as `Kernel { name, .., ..Kernel::EMPTY }`, in a `static` or a `const`.
pub struct Kernel {
    /// Its name in Rust.
    pub name: &'static str,
    /// The name of its `.entry`.
    pub entry: &'static str,
    /// What a GPU and the simulator run.
    pub code: Code,
    /// For each variant, in order, the IR that fusion starts from. It is empty if the kernel can never be fused.
    pub embedded: &'static [&'static [u8]],
    /// What the CPU device runs. Without it, that device simulates `code`.
    pub host: Option<host::Code>,
    /// A name for each argument.
    pub parameters: &'static [&'static str],
    /// The arguments, by index, of which a launch writes every element and reads none first. A graph skips zeroing them.
    pub overwrites: &'static [usize],
    /// Whether its parameters end with `abi::Hidden`, and its code with `abi::SIGNAL_COMPLETION`.
    pub takes_hidden: bool,
    /// Where it can fail or print. The site number in a failure or a log record is an index into this.
    pub sites: &'static [Site],
    /// The shapes that it can be launched in.
    pub rules: Rules,
}

impl Kernel {
    /// The value of the fields that a description leaves out.
    pub const EMPTY: Self = Self {
        name: "",
        entry: "",
        code: Code::Variants(&[]),
        embedded: &[],
        host: None,
        parameters: &[],
        overwrites: &[],
        takes_hidden: true,
        sites: &[],
        rules: Rules::DEFAULT,
    };
}

/// The device code of a kernel. Kernels whose code is the same text share one module, and so its global variables.
pub enum Code {
    /// Alternatives, of which a device takes the newest that it can run.
    Variants(&'static [Variant]),
    /// Sources that are compiled and linked on first use.
    Linked(&'static [Source<'static>]),
}

/// A kernel's PTX for one range of chips.
pub struct Variant {
    /// The least compute capability, such as 90 for `sm_90`.
    pub sm: u32,
    /// Whether it runs on that chip only, as `sm_90a` does.
    pub exact: bool,
    /// The module's text.
    pub ptx: &'static str,
}

/// A place in a kernel's source that fails or prints.
pub struct Site {
    /// Which of the two it does.
    pub kind: SiteKind,
    /// The source file.
    pub file: &'static str,
    /// The line in that file.
    pub line: u32,
    /// The text, where there is no `format` or no log record.
    pub message: &'static str,
    /// The words that follow the header in this site's log records.
    pub words: u32,
    /// Makes the text from those words. A print's text is written as it is, so it brings its own newline.
    pub format: Option<fn(&[u64]) -> String>,
}

/// What a [`Site`] does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SiteKind {
    /// Its text is the message of an error.
    Failure,
    /// Its text goes to standard output.
    Print,
}

/// Why a launcher could not work out how many blocks to launch. A shape set by hand makes up for any of these.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NoGrid {
    /// The work loop's bound overflows.
    Overflow,
    /// The work loop's bound divides by zero.
    DividedByZero,
    /// The bound depends on the named parameter, which is a graph's run-time scalar.
    RunTimeScalar(&'static str),
    /// The kernel has no work loop whose bound the host can evaluate.
    NeedsShape,
}

impl NoGrid {
    pub(crate) fn reason(self) -> String {
        match self {
            Self::Overflow => "the bound of its work loop overflows".into(),
            Self::DividedByZero => "the bound of its work loop divides by zero".into(),
            Self::RunTimeScalar(name) => {
                format!("`{name}` sizes the launch, so a graph needs its value when it is built, not when it is run")
            }
            Self::NeedsShape => {
                "no work loop tells its size, so give it one: `device.with_shape(Shape::grid(blocks))`".into()
            }
        }
    }
}

impl Variant {
    /// The best of `variants` for a chip of compute capability `sm`.
    pub(crate) fn best(variants: &[Self], sm: u32) -> Option<&Self> {
        let runs = |variant: &&Self| if variant.exact { variant.sm == sm } else { variant.sm <= sm };
        variants.iter().filter(runs).max_by_key(|variant| (variant.sm, variant.exact))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chip_takes_the_newest_variant_that_runs_on_it() {
        let variants = [(70, false, "70"), (90, true, "90a"), (90, false, "90"), (80, false, "80")]
            .map(|(sm, exact, ptx)| Variant { sm, exact, ptx });
        let chosen = [61, 75, 89, 90, 120].map(|sm| Variant::best(&variants, sm).map(|variant| variant.ptx));
        assert_eq!(chosen, [None, Some("70"), Some("80"), Some("90a"), Some("90")]);
    }
}
