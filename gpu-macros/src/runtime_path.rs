//! The name under which the crate being compiled knows `gpu-runtime`.

use std::path::PathBuf;

use proc_macro2::{Ident, Span, TokenStream};
use quote::quote;

/// `::gpu_runtime`, or the name that the manifest gives the dependency instead.
pub(crate) fn runtime_path() -> TokenStream {
    let name = renamed().unwrap_or_else(|| "gpu_runtime".into());
    let name = Ident::new(&name.replace('-', "_"), Span::call_site());
    quote!(::#name)
}

/// The crate's own manifest holds the name, though the renaming may be in its workspace's.
fn renamed() -> Option<String> {
    let folder = PathBuf::from(std::env::var_os("CARGO_MANIFEST_DIR")?);
    let mut manifests = folder.ancestors().filter_map(|folder| std::fs::read_to_string(folder.join("Cargo.toml")).ok());
    let own = manifests.next()?;
    let inherited = || manifests.find_map(|manifest| renamed_in(&manifest)).filter(|name| declares(&own, name));
    renamed_in(&own).or_else(inherited)
}

/// The key of the table that says `package = "gpu-runtime"`. A TOML parser would add seconds to each user's build.
fn renamed_in(manifest: &str) -> Option<String> {
    let mut table = String::new();
    for line in bare_lines(manifest) {
        let opened = line.strip_prefix('[').and_then(|header| header.strip_suffix(']'));
        if let Some(key) = opened.or_else(|| Some(line.split_once("={").or(line.split_once(".package="))?.0)) {
            key.rsplit('.').next()?.clone_into(&mut table);
        }
        let is_name = table.starts_with(char::is_alphabetic) && table.chars().all(is_name_letter);
        if is_name && line.split(['{', ',', '}', '.']).any(|entry| entry == "package=gpu-runtime") {
            return Some(table);
        }
    }
    None
}

fn declares(manifest: &str, name: &str) -> bool {
    bare_lines(manifest).any(|line| line.split(|letter| !is_name_letter(letter)).any(|word| word == name))
}

/// The lines without comments, spaces and quotes.
fn bare_lines(manifest: &str) -> impl Iterator<Item = String> {
    let is_kept = |letter: &char| !letter.is_whitespace() && !"\"'\u{feff}".contains(*letter);
    manifest.lines().map(move |line| line.chars().take_while(|&letter| letter != '#').filter(is_kept).collect())
}

fn is_name_letter(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '-' || letter == '_'
}

#[cfg(test)]
mod tests {
    use super::renamed_in;

    #[test]
    fn finds_each_way_to_rename_a_dependency() {
        for manifest in [
            "[dependencies]\ngpu = { version = \"0.1\", package = \"gpu-runtime\" }",
            "[dependencies]\r\n\tgpu = {\r\n  package = 'gpu-runtime',\r\n}",
            "[target.'cfg(unix)'.dependencies.gpu]\npath = \"..\"\npackage = \"gpu-runtime\" # ours",
            "[dependencies]\nother = { version = \"1\" }\ngpu.package = \"gpu-runtime\"",
        ] {
            assert_eq!(renamed_in(manifest).as_deref(), Some("gpu"), "{manifest}");
        }
        let plain = "[dependencies]\ngpu-runtime = \"0.1\"\n# old = { package = \"gpu-runtime\" }";
        assert_eq!(renamed_in(plain), None);
        assert_eq!(renamed_in("more = { package = \"gpu-runtime-extras\" }"), None);
    }
}
