//! The library: `gpu-language`, and the kernels' own version of `core` in this crate's `core` folder.
//!
//! Lexing a whole file would take longer than compiling most kernels. The files are in rustfmt's style, so indentation
//! alone splits them into items, and only those in use are parsed.

use super::{Entry, ItemId, Items, Kind, ModuleId, Place, Source};

macro_rules! core_sources {
    ($($name:literal),*) => { &[$((concat!("core::", $name), include_str!(concat!("../../../core/", $name, ".rs")))),*] };
}

const CORE: &[(&str, &str)] = core_sources![
    "adapters",
    "array",
    "clone",
    "cmp",
    "convert",
    "default",
    "float",
    "half",
    "hint",
    "indexed",
    "integer",
    "iter",
    "marker",
    "mem",
    "ops",
    "option",
    "overflow",
    "parts",
    "primitives",
    "range",
    "result",
    "slice",
    "sort",
    "width"
];

/// The modules whose traits give methods to types that are defined elsewhere.
const TRAIT_MODULES: [&str; 6] =
    ["core::clone", "core::cmp", "core::convert", "core::default", "core::iter", "core::ops"];

impl Items {
    /// The library module with this path. One that only holds other modules has no text.
    pub fn library_module(&mut self, path: &str) -> Option<ModuleId> {
        if let Some(module) = self.library.get(path) {
            return Some(*module);
        }
        let parents = &[("", ""), ("core", ""), ("math", "")];
        let sources =
            [CORE, gpu_language::SOURCES, gpu_language::math::SOURCES, gpu_language::tensor::SOURCES, parents];
        let &(path, text) = sources.into_iter().flatten().find(|source| source.0 == path)?;
        let module = self.add_module(Place::Library(path), split(text, 0));
        self.library.insert(path, module);
        Some(module)
    }

    /// An item that the compiler itself needs.
    pub fn library_item(&mut self, module: &str, name: &str) -> ItemId {
        let found = self.library_module(module).and_then(|module| self.find(module, name));
        found.unwrap_or_else(|| panic!("the library lacks `{module}::{name}`"))
    }

    pub fn load_traits(&mut self) {
        for path in TRAIT_MODULES {
            self.library_module(path);
        }
    }
}

/// The items of `text` that start at this indentation.
fn split(text: &'static str, indent: usize) -> Vec<Entry> {
    let (bytes, mut entries) = (text.as_bytes(), Vec::new());
    // The start of the current item with its attributes, and of its first line after them.
    let mut current: Option<(usize, Option<usize>)> = None;
    let mut line = 0;
    while line <= bytes.len() {
        let mut first = line;
        while first < bytes.len() && bytes[first] == b' ' {
            first += 1;
        }
        let (letter, rest) = (*bytes.get(first).unwrap_or(&b'/'), &text[first..]);
        let starts =
            first - line == indent && matches!(letter, b'a'..=b'z' | b'#' | b'/') && !rest.starts_with("where");
        if starts || first == bytes.len() {
            if let Some((start, Some(head))) = current {
                entries.extend(entry(&text[start..line], head - start));
                current = None;
            }
            if letter != b'/' && !rest.starts_with("#!") {
                let start = current.map_or(line, |(start, _)| start);
                current = Some((start, (letter != b'#').then_some(first)));
            }
        }
        line = first + rest.find('\n').unwrap_or(rest.len()) + 1;
    }
    entries
}

fn entry(text: &'static str, head: usize) -> Option<Entry> {
    let mut rest = &text[head..];
    let kind = loop {
        let (word, following) = rest.split_at(word_length(rest));
        rest = following.trim_start();
        match word {
            "pub" if rest.starts_with('(') => rest = rest.split_once(") ")?.1,
            "pub" | "unsafe" => {}
            "const" if rest.starts_with("fn ") || rest.starts_with("unsafe ") => {}
            "fn" => break Kind::Function,
            "const" | "static" => break Kind::Constant,
            "struct" | "enum" => break Kind::Adt,
            "type" => break Kind::Alias,
            "use" => return Some(Entry::new(Kind::Use, "", Source::Text(text))),
            "trait" => break Kind::Trait,
            "impl" => break Kind::Impl,
            _ => return None,
        }
    };
    let mut entry = Entry::new(kind, &rest[..word_length(rest)], Source::Text(text));
    if matches!(kind, Kind::Trait | Kind::Impl) {
        let (header, members) = text.split_at(head + text[head..].find('{')? + 1);
        entry.source = Source::Header(header);
        entry.members = split(&members[..members.rfind('}')?], 4);
    }
    if kind == Kind::Impl {
        let header = after_generics(rest.split_once('{')?.0).trim_start();
        let (implemented, subject) =
            header.split_once(" for ").or(header.split_once("\n    for ")).unwrap_or(("", header));
        entry.name = implemented[..word_length(implemented)].into();
        // A type parameter is one letter.
        entry.subject = Some(&subject[..word_length(subject)]).filter(|name| name.len() > 1);
    }
    Some(entry)
}

fn word_length(text: &str) -> usize {
    let (bytes, mut length) = (text.as_bytes(), 0);
    while length < bytes.len() && matches!(bytes[length], b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_') {
        length += 1;
    }
    length
}

fn after_generics(header: &str) -> &str {
    let (bytes, mut depth) = (header.as_bytes(), 0);
    for (position, letter) in bytes.iter().enumerate() {
        match letter {
            b'<' => depth += 1,
            _ if depth == 0 => return &header[position..],
            b'>' if bytes[position - 1] != b'-' => depth -= 1,
            _ => {}
        }
    }
    header
}

#[cfg(test)]
mod tests {
    use super::*;

    /// syn is the reference for what the items of a file are.
    #[test]
    fn indentation_splits_each_file_as_a_parser_does() {
        fn outline(entries: &[Entry]) -> Vec<String> {
            entries.iter().map(|it| format!("{:?} {} {:?}", it.kind, it.name, outline(&it.members))).collect()
        }
        for (path, text) in
            [CORE, gpu_language::SOURCES, gpu_language::math::SOURCES, gpu_language::tensor::SOURCES].concat()
        {
            let reference = super::super::entries(syn::parse_file(text).unwrap().items.iter());
            for text in [text, text.replace('\n', "\r\n").leak()] {
                let entries = split(text, 0);
                assert_eq!(outline(&entries), outline(&reference), "{path}");
                for entry in entries.iter().flat_map(|entry| entry.members.iter().chain([entry])) {
                    let parsed = super::super::Syntax::parse(entry.kind, &entry.source);
                    assert!(parsed.is_ok(), "{path}::{}", entry.name);
                }
            }
        }
    }
}
