//! Spans for `tracing`, and ranges for NVIDIA's profilers. Without those features, nothing is left of this.

use std::fmt::{self, Display};

/// Ends when it is dropped.
#[must_use]
pub(crate) struct Span {
    #[cfg(feature = "tracing")]
    _span: tracing::span::EnteredSpan,
    #[cfg(feature = "nvtx")]
    _range: Option<nvtx::LocalRange>,
}

/// `tracing` wants a span's name and its field's as constants. A range's text is `$prefix` and the value.
macro_rules! span {
    ($name:literal, $field:ident = $value:expr, $prefix:literal) => {{
        let _value = $value;
        Span {
            #[cfg(feature = "tracing")]
            _span: tracing::debug_span!(target: "gpu_runtime", $name, $field = %_value).entered(),
            #[cfg(feature = "nvtx")]
            _range: profiler::range($prefix, &_value),
        }
    }};
}

#[inline]
pub(crate) fn launch(kernel: &str) -> Span {
    span!("launch", kernel = kernel, "")
}

#[inline]
pub(crate) fn load(kernel: &str) -> Span {
    span!("load", kernel = kernel, "load ")
}

#[inline]
pub(crate) fn graph(name: &str) -> Span {
    span!("graph", name = name, "graph ")
}

#[inline]
pub(crate) fn nodes<'a>(paths: impl Iterator<Item = &'a str> + Clone) -> Span {
    span!("nodes", paths = list(paths), "nodes ")
}

/// Leaves out repeats, since a node can have many launches.
fn list<'a>(paths: impl Iterator<Item = &'a str> + Clone) -> impl Display {
    fmt::from_fn(move |f| {
        let mut last = None;
        paths.clone().try_for_each(|path| match last.replace(path) {
            None => f.write_str(path),
            Some(last) if last == path => Ok(()),
            Some(_) => write!(f, ", {path}"),
        })
    })
}

#[cfg(feature = "nvtx")]
mod profiler {
    use std::ffi::CString;
    use std::fmt::Display;
    use std::sync::LazyLock;

    /// A profiler names its library in this variable. Without one, a range would only cost its text.
    static IS_ATTACHED: LazyLock<bool> = LazyLock::new(|| std::env::var_os("NVTX_INJECTION64_PATH").is_some());

    pub fn range(prefix: &str, name: &dyn Display) -> Option<nvtx::LocalRange> {
        IS_ATTACHED.then(|| {
            let text = CString::new(format!("{prefix}{name}").replace('\0', " "));
            nvtx::LocalRange::new(text.expect("no NUL is left"))
        })
    }
}
