//! Refusals that many functions share.

use gpu_runtime::{Error, Result};

pub(crate) fn refuse<T>(callee: &str, parameter: &str, reason: String) -> Result<T> {
    Err(Error::BadArgument { callee: callee.into(), parameter: parameter.into(), reason })
}

pub(crate) fn length(callee: &str, parameter: &str, found: usize, needed: usize) -> Result<()> {
    if found == needed { Ok(()) } else { refuse(callee, parameter, format!("has {found} elements, not {needed}")) }
}

/// The number of rows in `len` elements.
pub(crate) fn rows(callee: &str, len: usize, cols: usize) -> Result<usize> {
    if !len.is_multiple_of(cols) {
        return refuse(callee, "cols", format!("is {cols}, so {len} elements are not whole rows"));
    }
    Ok(len / cols.max(1))
}

/// The length of each row, where there is one for each element of `out`.
pub(crate) fn cols(callee: &str, len: usize, rows: usize) -> Result<usize> {
    if !len.is_multiple_of(rows) {
        return refuse(callee, "out", format!("has {rows} elements, and {len} do not make that many equal rows"));
    }
    Ok(len / rows.max(1))
}

/// Positions are `u32`.
pub(crate) fn positions(callee: &str, parameter: &str, len: usize) -> Result<()> {
    if len as u64 > 1 << 32 {
        return refuse(callee, parameter, format!("has {len} positions, and a `u32` tells only 2^32 apart"));
    }
    Ok(())
}
