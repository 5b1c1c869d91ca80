//! The driver takes a cubin without its length, so one that was cut short must not reach it.

use crate::{Error, Result};

/// How a cubin starts: it is a 64-bit, little-endian ELF file.
pub(crate) const MAGIC: &[u8] = b"\x7fELF\x02\x01";

/// Where the ELF header keeps a table's offset and its count of entries, and the size of an entry.
const SEGMENTS: (u64, u64, u64) = (0x20, 0x38, 56);
const SECTIONS: (u64, u64, u64) = (0x28, 0x3c, 64);

/// Refuses bytes that do not hold the tables that their header names. NVIDIA's tools write those last.
pub(crate) fn check_whole(bytes: &[u8]) -> Result<()> {
    let number = |at: u64, size: usize| {
        let digits = bytes.get(at as usize..)?.get(..size)?;
        Some(digits.iter().rev().fold(0, |number, &byte| number << 8 | u64::from(byte)))
    };
    let holds = |(offset, count, entry_bytes)| {
        let end = || number(offset, 8)?.checked_add(number(count, 2)? * entry_bytes);
        end().is_some_and(|end| end <= bytes.len() as u64)
    };
    let log = if !bytes.starts_with(MAGIC) {
        "this is no cubin: it lacks the header of a 64-bit ELF file".into()
    } else if !(holds(SEGMENTS) && holds(SECTIONS)) {
        format!("the cubin is cut short: its header points past its {} bytes", bytes.len())
    } else {
        return Ok(());
    };
    Err(Error::Compile { log })
}
