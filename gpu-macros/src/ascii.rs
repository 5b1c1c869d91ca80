//! Names in PTX, which is ASCII.

use proc_macro2::Ident;
use syn::ext::IdentExt;

pub(crate) fn in_ascii(name: &Ident) -> String {
    spelled(&name.unraw().to_string())
}

/// The name of a kernel's entry, which can't be one of PTX's own words.
pub(crate) fn entry_name(kernel: &Ident) -> String {
    let name = in_ascii(kernel);
    if matches!(&*name, "function_name" | "inlined_at" | "WARP_SZ") { name + "$" } else { name }
}

/// Writes each other letter as its number, so that names which differ only in those stay apart.
pub(crate) fn spelled(word: &str) -> String {
    if word.is_ascii() {
        return word.into();
    }
    word.chars().map(|letter| if letter.is_ascii() { letter.into() } else { format!("u{:x}", letter as u32) }).collect()
}
