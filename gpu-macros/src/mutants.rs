//! The repository's own kernels, templates and graphs, damaged: each macro must answer with tokens, and never panic.

use std::path::Path;

use gpu_fuzz::read_mutants;
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::visit::{self, Visit};
use syn::{Item, parse_quote};

use crate::front::items::item_attributes;

#[test]
fn damaged_kernels_never_panic() {
    read_mutants(corpus("kernel"), 150, |text| {
        // A kernel's options come first, in parentheses. rustc parses the item before it calls the macro.
        let mut tokens = text.parse::<TokenStream>().unwrap_or_default().into_iter();
        if let (Some(proc_macro2::TokenTree::Group(options)), item) = (tokens.next(), tokens.collect::<TokenStream>()) {
            let output = crate::kernel::expand(options.stream(), item).to_string();
            let fault = output.split_once("please report it: ").and_then(|(_, rest)| rest.split('"').next());
            // The macro leaves such mistakes as `1.0 >> 2` to rustc, whose error is the only one shown.
            assert!(fault.is_none_or(|fault| fault.contains("is ill-typed")), "{fault:?}");
        }
    });
}

#[test]
fn damaged_device_items_never_panic() {
    read_mutants(corpus("device"), 300, |text| expand(text, |item| crate::device::expand(TokenStream::new(), item)));
}

#[test]
fn damaged_templates_never_panic() {
    read_mutants(corpus("ptx"), 500, |text| expand(text, crate::template::expand));
}

#[test]
fn damaged_graphs_never_panic() {
    read_mutants(corpus("graph"), 500, |text| expand(text, crate::graph::expand));
}

#[test]
fn damaged_layouts_never_panic() {
    read_mutants(corpus("Layout"), 300, |text| expand(text, crate::layout::expand));
}

/// rustc refuses what does not lex.
fn expand(text: &str, expand: fn(TokenStream) -> TokenStream) {
    _ = text.parse().map(expand);
}

/// The inputs of the macro of that name in the tests and the examples.
fn corpus(name: &'static str) -> Vec<String> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..");
    let folders = ["examples", "examples/gallery/kernels", "tests/graphs", "tests/language", "tests/templates"];
    let files = folders.iter().flat_map(|folder| root.join(folder).read_dir().unwrap());
    let mut files: Vec<_> = files.map(|file| file.unwrap().path()).collect();
    files.retain(|file| file.extension().is_some_and(|extension| extension == "rs"));
    files.sort();
    let mut inputs = Inputs { name, helpers: Vec::new(), found: Vec::new() };
    for file in files {
        inputs.helpers.clear();
        inputs.visit_file(&syn::parse_file(&std::fs::read_to_string(file).unwrap()).unwrap());
    }
    assert!(inputs.found.len() >= 5, "few uses of `{name}` were found");
    inputs.found.iter().map(ToString::to_string).collect()
}

struct Inputs {
    name: &'static str,
    /// The `#[device]` items of the file so far, those of a module together.
    helpers: Vec<Vec<Item>>,
    found: Vec<TokenStream>,
}

impl Inputs {
    /// Nothing gathers a kernel's helpers outside rustc, so those that it may need go into its body.
    fn add_kernel(&mut self, options: TokenStream, mut kernel: syn::ItemFn) {
        kernel.attrs.clear();
        for items in self.helpers.iter().rev() {
            let text = kernel.to_token_stream().to_string();
            let is_named = |entry: &crate::front::items::Entry| text.split([' ', '(']).any(|word| word == entry.name);
            if crate::front::items::entries(items.iter()).iter().any(|entry| !entry.name.is_empty() && is_named(entry))
            {
                kernel.block.stmts.splice(..0, items.iter().cloned().map(syn::Stmt::Item));
            }
        }
        self.found.push(quote!((#options) #kernel));
    }

    /// The tests' `agree!(name, inputs, |x: Input| -> Output { .. })`.
    fn add_agreement(&mut self, arguments: &TokenStream) {
        let syn::ExprTuple { elems, .. } = parse_quote!((#arguments));
        if let Some(syn::Expr::Closure(syn::ExprClosure { inputs, output, body, .. })) = elems.last()
            && let (Some(syn::Pat::Type(input)), syn::ReturnType::Type(_, output)) = (inputs.first(), output)
        {
            let ty = &input.ty;
            let kernel = parse_quote!(fn apply(inputs: &[#ty], outputs: &mut [#output]) {
                for i in grid(outputs.len()) { let #input = inputs[i]; outputs[i] = #body; }
            });
            self.add_kernel(TokenStream::new(), kernel);
        }
    }
}

impl Visit<'_> for Inputs {
    fn visit_item(&mut self, item: &Item) {
        let attribute = |name| item_attributes(item).iter().find(|it| it.path().is_ident(name));
        let list = |attribute: &syn::Attribute| attribute.meta.require_list().map(|it| it.tokens.clone()).ok();
        if attribute("device").is_some() {
            let inside = if let Item::Mod(module) = item { module.content.clone().map(|it| it.1) } else { None };
            self.helpers.push(inside.unwrap_or_else(|| vec![item.clone()]));
        }
        let derives = attribute("derive").and_then(list).unwrap_or_default().to_string();
        match (item, attribute(self.name)) {
            (Item::Fn(kernel), Some(options)) if self.name == "kernel" => {
                self.add_kernel(list(options).unwrap_or_default(), kernel.clone());
            }
            (_, marked) if marked.is_some() || derives.contains(self.name) => self.found.push(item.to_token_stream()),
            _ => visit::visit_item(self, item),
        }
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        if call.path.is_ident(self.name) {
            self.found.push(call.tokens.clone());
        } else if call.path.is_ident("agree") && self.name == "kernel" {
            self.add_agreement(&call.tokens);
        }
    }
}
