//! The items that a node or a fragment becomes.

use gpu_compiler::syntax::Needs;
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::{Error, Type};

use super::body::{Builder, Origin, Part};
use super::parse::{Content, Form, Item, ItemKind, Language, Node, Source};
use super::render::{Renderer, pins_variable, text_variable};
use super::{Context, check, entry, launcher};

/// An array's length cannot depend on generic parameters, so a generic text takes the first of these that holds it.
const CAPACITIES: [usize; 4] = [4 << 10, 32 << 10, 256 << 10, 2 << 20];

pub fn item(item: &Item, context: &mut Context) -> TokenStream {
    match &item.kind {
        ItemKind::Node(node) => {
            let (constants, launcher) = (constants(item, node, context), launcher::generate(item, node, context));
            quote!(#constants #launcher)
        }
        ItemKind::Fragment(parameters, source) => fragment(item, parameters, source, context),
    }
}

fn fragment(item: &Item, parameters: &[(Ident, Option<Type>)], source: &Source, context: &mut Context) -> TokenStream {
    let Item { attributes, visibility, name, generics, unique_name, .. } = item;
    let origin = Origin::at(name.span());
    let mut parts = Builder::new(item, context).source(source).unwrap_or_default();
    let mut needs = Ok(Needs::LEAST);
    if source.language == Language::Ptx {
        needs = check::fragment(&parts);
        parts.insert(0, Part::text("{", &origin));
        parts.push(Part::text("\n}", &origin));
    }
    let statements = statements(&parts, needs, &format!("{unique_name}_"), context);
    let (runtime, text, conditions) = (&context.runtime, text_variable(), &generics.where_clause);
    let language = language_path(source.language, runtime);
    let parameters = parameters.iter().map(|(name, ty)| match ty {
        Some(ty) => quote!(#name: #ty),
        None => quote!(#name: impl #runtime::template::Splice),
    });
    quote! {
        #(#attributes)*
        #[allow(long_running_const_eval, clippy::too_many_arguments)]
        #visibility const fn #name #generics(#text: &mut #runtime::template::Text, #(#parameters),*) #conditions {
            #text.expect_language(#language);
            #statements
        }
    }
}

/// The struct that shares the node's name, and holds its text and its pins.
fn constants(item: &Item, node: &Node, context: &mut Context) -> TokenStream {
    let Item { visibility, name, generics, .. } = item;
    let (mut texts, mut sources, mut rewritten) = (Vec::new(), Vec::new(), Vec::new());
    for (language, parts, needs) in node_texts(item, node, context) {
        let statements = statements(&parts, needs, "", context);
        let (runtime, constant) = (&context.runtime, if language == Language::Ptx { "PTX" } else { "CUDA" });
        let (constant, variant) = (format_ident!("{constant}"), language_name(language));
        texts.push(text_constant(item, &constant, language, &statements, runtime));
        sources.push(quote!(#runtime::Source::#variant(Self::#constant)));
        let (write, measured) = (helper_name("write", &constant), format_ident!("MEASURED_{constant}"));
        rewritten.push(quote!(Self::#measured.rewrite(|text| Self::#write(text, pins))));
    }
    let (runtime, links) = (&context.runtime, &node.links);
    let pins = node.pins.iter().filter_map(|pin| {
        let Form::Fixed { ty, .. } = &pin.form else { return None };
        let (name, align) = (pin.name.unraw().to_string(), pin.align.unwrap_or(1));
        Some(quote!((#name, ::core::mem::size_of::<#ty>(), ::core::mem::align_of::<#ty>(), #align)))
    });
    let entries: Vec<String> = node.kernels.iter().map(|kernel| entry::name(item, kernel)).collect();
    let kernels = node.kernels.iter().zip(&entries).map(|(kernel, entry)| {
        let (name, cooperative) = (format!("{}::{}", name.unraw(), kernel.name.unraw()), kernel.is_cooperative);
        let parameters = kernel.parameters.iter().map(|parameter| parameter.name.unraw().to_string());
        quote!(#runtime::__private::Kernel {
            name: #name,
            entry: #entry,
            code: #runtime::__private::Code::Linked(Self::SOURCES),
            parameters: &["pins", #(#parameters),*],
            takes_hidden: false,
            rules: #runtime::__private::Rules { cooperative: #cooperative, ..#runtime::__private::Rules::DEFAULT },
            ..#runtime::__private::Kernel::EMPTY
        })
    });
    let types = generics.type_params().map(|parameter| &parameter.ident);
    let (parameters, arguments, conditions) = generics.split_for_impl();
    let conditional: Vec<_> = item.attributes.iter().filter(|attribute| attribute.path().is_ident("cfg")).collect();
    let summary = format!("The code and the pins of [`{}()`].", name.unraw());
    quote! {
        #(#conditional)*
        #[doc = #summary]
        #[allow(non_camel_case_types, dead_code)]
        #visibility struct #name #generics #conditions { types: ::core::marker::PhantomData<(#(#types,)*)> }

        #(#conditional)*
        #[allow(dead_code, long_running_const_eval)]
        impl #parameters #name #arguments #conditions {
            /// The pins of fixed size, in the order in which they lie in `pins`.
            pub const PINS: &'static [#runtime::template::Pin] = &#runtime::template::Pin::place([#(#pins),*]);
            /// The generated name of each kernel's entry.
            pub const ENTRIES: &'static [&'static str] = &[#(#entries),*];
            const SOURCES: &'static [#runtime::Source<'static>] = &[#(#sources,)* #(#links),*];
            const KERNELS: &'static [#runtime::__private::Kernel] = &[#(#kernels),*];
            const REWRITE: #runtime::template::Rewrite = |pins| ::std::vec![#(#rewritten),*];
            #(#texts)*
        }
    }
}

type Outcome = Result<Needs, Vec<Error>>;

/// The node's PTX and its CUDA C, where it has them.
fn node_texts(item: &Item, node: &Node, context: &mut Context) -> Vec<(Language, Vec<Part>, Outcome)> {
    let mut builder = Builder::new(item, context);
    let mut pieces: Vec<_> = node.sources.iter().map(|source| (source.language, builder.source(source))).collect();
    for kernel in &node.kernels {
        if let Some(tokens) = &kernel.definition {
            pieces.push((Language::Ptx, builder.kernel_header(&kernel.name, Language::Ptx).ok()));
            let source = Source { language: Language::Ptx, content: Content::Tokens(tokens.clone()) };
            pieces.push((Language::Ptx, builder.source(&source)));
        }
    }
    let is_whole = pieces.iter().all(|(_, parts)| parts.is_some());
    for (kernel, _) in node.kernels.iter().zip(&builder.defined).filter(|&(_, &is_defined)| is_whole && !is_defined) {
        let message = format!("this kernel has no body: give it one, or write `@(kernel {})` in a source", kernel.name);
        builder.context.errors.push(Error::new(kernel.name.span(), message));
    }
    let (origin, mut texts) = (Origin::at(item.name.span()), Vec::new());
    for language in [Language::Ptx, Language::CudaC] {
        let own: Vec<_> = pieces.extract_if(.., |(other, _)| *other == language).collect();
        if !own.is_empty() {
            let mut parts: Vec<Part> = own.into_iter().filter_map(|(_, parts)| parts).flatten().collect();
            parts.push(Part::text("\n", &origin));
            let needs = if is_whole && language == Language::Ptx {
                check::module(&mut parts, &origin)
            } else {
                Ok(Needs::LEAST)
            };
            texts.push((language, parts, needs));
        }
    }
    texts
}

fn statements(parts: &[Part], needs: Outcome, prefix: &str, context: &mut Context) -> TokenStream {
    let Needs { sm, is_exact, version } = needs.unwrap_or_else(|errors| {
        context.errors.extend(errors);
        Needs::LEAST
    });
    let (runtime, text) = (&context.runtime, text_variable());
    let statements = Renderer { runtime, prefix }.statements(parts);
    quote! {
        #text.need(#runtime::template::Needs { sm: #sm, is_exact: #is_exact, version: #version });
        #statements
    }
}

fn text_constant(
    item: &Item,
    constant: &Ident,
    language: Language,
    statements: &TokenStream,
    runtime: &TokenStream,
) -> TokenStream {
    let (text, pins, language) = (text_variable(), pins_variable(), language_path(language, runtime));
    let (write, fill, measured) =
        (helper_name("write", constant), helper_name("fill", constant), format_ident!("MEASURED_{constant}"));
    let (name, capacities) = (&item.name, CAPACITIES);
    let choice = if item.generics.params.is_empty() {
        quote!(const { &Self::#fill::<{ #name::#measured.room_needed() }>() }.as_str())
    } else {
        quote! {
            #(if Self::#measured.room_needed() <= #capacities { const { &Self::#fill::<#capacities>() }.as_str() } else)*
            { ::core::panic!("a generic template has at most 2 MiB of text") }
        }
    };
    quote! {
        /// The text that the device compiles.
        pub const #constant: &'static str = #choice;

        const #measured: #runtime::template::Text<[u8; 0]> = {
            let mut #text = #runtime::template::Text::new(#language);
            Self::#write(&mut #text, Self::PINS);
            #text
        };

        const fn #fill<const ROOM_FOR_TEXT: usize>() -> #runtime::template::Text<[u8; ROOM_FOR_TEXT]> {
            let mut #text = Self::#measured.again();
            if Self::#measured.room_needed() <= ROOM_FOR_TEXT {
                Self::#write(&mut #text, Self::PINS);
            }
            #text
        }

        const fn #write(#text: &mut #runtime::template::Text, #pins: &[#runtime::template::Pin]) {
            #statements
        }
    }
}

fn helper_name(verb: &str, constant: &Ident) -> Ident {
    format_ident!("{verb}_{}", constant.to_string().to_lowercase())
}

fn language_name(language: Language) -> Ident {
    format_ident!("{}", if language == Language::Ptx { "Ptx" } else { "CudaC" })
}

fn language_path(language: Language, runtime: &TokenStream) -> TokenStream {
    let variant = language_name(language);
    quote!(#runtime::template::Language::#variant)
}
