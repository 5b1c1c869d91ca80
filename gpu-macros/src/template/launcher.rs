//! A node's launcher: it fills the block of pins, runs the `launch` block, and copies the written pins back.

use std::collections::HashSet;

use proc_macro2::{Delimiter, Group, Ident, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::ext::IdentExt;
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Error, Expr, Result, Token, Type};

use super::Context;
use super::body::is_mark;
use super::parse::{Form, Item, Node, Parameter};
use crate::graph::is_fixed;

pub fn generate(item: &Item, node: &Node, context: &mut Context) -> TokenStream {
    let Item { attributes, visibility, name, generics, .. } = item;
    let turbofish = generics.split_for_impl().1;
    let turbofish = turbofish.as_turbofish();
    let (runtime, constants) = (&context.runtime, quote!(#name #turbofish));
    let mut rewriter = Rewriter { node, runtime, constants: &constants, mentioned: HashSet::new() };
    let launches =
        rewriter.sequence(node.launches.clone()).map_err(|error| context.errors.push(error)).unwrap_or_default();

    let (run, block) = (local("node"), local("block"));
    let (mut parameters, mut before, mut after) = (Vec::new(), Vec::new(), Vec::new());
    let mut fixed_pins = 0usize..;
    for Parameter { name, form, element, is_mutable, .. } in &node.pins {
        let (bound, view) = match is_mutable {
            true => (quote!(AsViewMut), quote!(#runtime::AsViewMut::<#element>::as_view_mut(&mut #name))),
            false => (quote!(AsView), quote!(#runtime::AsView::<#element>::as_view(&#name))),
        };
        let (mutability, label) = (is_mutable.then(|| quote!(mut)), name.unraw().to_string());
        match form {
            Form::Scalar => {
                parameters.push(quote!(#name: impl #runtime::Scalar<#element>));
                if rewriter.mentioned.contains(name) {
                    before.push(quote!(let #name: #element = #run.value(&#name, #label)?;));
                }
                continue;
            }
            Form::Slice => before.push(quote!(#[allow(unused)] let #mutability #name = #view;)),
            Form::Fixed { is_argument, .. } => {
                let (index, own) = (fixed_pins.next(), Ident::new(&format!("pin_{label}"), Span::mixed_site()));
                if !is_argument {
                    continue;
                }
                // The argument is stale until the pin is copied back, so in the launches its name means its `Pin`.
                before.push(quote! {
                    let #own = #view;
                    #block.put(#index, #runtime::AsView::as_view(&#own))?;
                    #[allow(unused)] let #name = #constants::PINS[#index];
                });
                after.extend(is_mutable.then(|| quote!(#block.take(#index, #own)?;)));
            }
        }
        let length = match form {
            Form::Fixed { ty, .. } => match &**ty {
                Type::Array(array) => is_fixed(&array.len, generics).then(|| array.len.to_token_stream()),
                _ => Some(quote!(1)),
            },
            _ => None,
        };
        let length = length.map(|length| quote!(+ #runtime::graph::HasLength<{ #length }>));
        parameters.push(quote!(#mutability #name: impl #runtime::#bound<#element> #length));
    }
    // Offsets that the launches compute with can't be moved.
    let uses_offset =
        |pin: &Parameter| matches!(pin.form, Form::Fixed { .. }) && mentions(node.launches.clone(), &pin.name);
    let rewrite = match node.pins.iter().any(uses_offset) || mentions(node.launches.clone(), "PINS") {
        true => quote!(::core::option::Option::None),
        false => quote!(::core::option::Option::Some(#constants::REWRITE)),
    };
    let (label, conditions) = (name.unraw().to_string(), &generics.where_clause);
    quote! {
        #(#attributes)*
        #[allow(clippy::too_many_arguments, clippy::redundant_closure_call)]
        #visibility fn #name #generics(launcher: impl #runtime::Launcher, #(#parameters),*) -> #runtime::Result<()> #conditions {
            let #run = #runtime::template::Node::new(#label, #runtime::Launcher::target(&launcher))?;
            #[allow(unused)] let mut #block = #runtime::template::Block::new(#run, #constants::PINS, #rewrite)?;
            #[allow(unused)] let require = |holds: bool, reason: &str| #run.require(holds, reason);
            #(#before)*
            (|| -> #runtime::Result<()> {
                { #launches }
                ::core::result::Result::Ok(())
            })()?;
            #(#after)*
            ::core::result::Result::Ok(())
        }
    }
}

fn mentions<Name: ?Sized>(tokens: TokenStream, name: &Name) -> bool
where
    Ident: PartialEq<Name>,
{
    tokens.into_iter().any(|tree| match tree {
        TokenTree::Group(group) => mentions(group.stream(), name),
        TokenTree::Ident(word) => word == *name,
        _ => false,
    })
}

fn local(name: &str) -> Ident {
    Ident::new(name, Span::mixed_site())
}

/// Turns each `kernel<<<..>>>(..)` in Rust statements into a call.
struct Rewriter<'a> {
    node: &'a Node,
    runtime: &'a TokenStream,
    constants: &'a TokenStream,
    /// The names that are more than handed to a kernel. The host needs the values of such scalars.
    mentioned: HashSet<Ident>,
}

impl Rewriter<'_> {
    fn sequence(&mut self, tokens: TokenStream) -> Result<TokenStream> {
        let trees: Vec<TokenTree> = tokens.into_iter().collect();
        let (mut output, mut rest) = (TokenStream::new(), trees.as_slice());
        let is_triple =
            |trees: &[TokenTree], mark| trees.iter().take(3).filter(|tree| is_mark(tree, mark)).count() == 3;
        while let [first, after @ ..] = rest {
            rest = after;
            match first {
                TokenTree::Ident(name) if is_triple(after, '<') => {
                    let is_end =
                        |index: &usize| is_triple(&after[*index..], '>') && !is_triple(&after[index + 1..], '>');
                    let end = (3..after.len())
                        .find(is_end)
                        .ok_or_else(|| Error::new(name.span(), "the `<<<` after this has no `>>>`"))?;
                    let arguments = match &after[end + 3..] {
                        [TokenTree::Group(group), ..] if group.delimiter() == Delimiter::Parenthesis => {
                            Some(group.stream())
                        }
                        _ => None,
                    };
                    rest = &after[end + 3 + usize::from(arguments.is_some())..];
                    output.extend(self.launch(name, after[3..end].iter().cloned().collect(), arguments)?);
                }
                TokenTree::Group(group) => {
                    let mut rewritten = Group::new(group.delimiter(), self.sequence(group.stream())?);
                    rewritten.set_span(group.span());
                    output.extend([TokenTree::Group(rewritten)]);
                }
                other => {
                    if let TokenTree::Ident(name) = other {
                        self.mentioned.insert(name.clone());
                    }
                    output.extend([other.clone()]);
                }
            }
        }
        Ok(output)
    }

    fn launch(&mut self, name: &Ident, shape: TokenStream, arguments: Option<TokenStream>) -> Result<TokenStream> {
        let (runtime, constants, run, block) = (self.runtime, self.constants, local("node"), local("block"));
        let refuse = |message: String| Error::new(name.span(), message);
        let index = self.node.kernels.iter().position(|kernel| kernel.name == *name);
        let index = index.ok_or_else(|| refuse(format!("the node has no kernel `{name}`")))?;
        let kernel = &self.node.kernels[index];
        let shape = match expressions(self.sequence(shape)?)?.as_slice() {
            [grid, threads] => quote!(#runtime::Shape::grid(#grid).block(#threads)),
            [grid, threads, bytes] => quote!(#runtime::Shape::grid(#grid).block(#threads).shared_bytes(#bytes)),
            _ => {
                return Err(refuse(
                    "expected `<<<blocks, threads>>>` or `<<<blocks, threads, shared_bytes>>>`".to_owned(),
                ));
            }
        };
        let inherited =
            kernel.parameters.iter().filter(|_| kernel.inherits_parameters).map(|parameter| &parameter.name);
        let arguments = expressions(arguments.unwrap_or_else(|| quote!(#(#inherited),*)))?;
        if arguments.len() != kernel.parameters.len() {
            let names: Vec<String> = kernel.parameters.iter().map(|parameter| parameter.name.to_string()).collect();
            return Err(refuse(format!(
                "`{name}` takes the arguments ({}), and this gives {}",
                names.join(", "),
                arguments.len()
            )));
        }
        let mut converted = Vec::new();
        for (parameter, argument) in kernel.parameters.iter().zip(arguments) {
            if !matches!(&argument, Expr::Path(path) if path.path.get_ident().is_some()) {
                self.sequence(argument.to_token_stream())?;
            }
            converted.push(self.argument(parameter, &argument));
        }
        let [shape_variable, list] = [local("shape"), local("arguments")];
        // With the author's own `unsafe`, a crate that forbids unsafe code refuses the node.
        let call = quote_spanned!(self.node.unsafe_span=> unsafe { #run.launch(&#constants::KERNELS[#index], #shape_variable, #list) });
        Ok(quote! {
            match (#shape, &[#block.argument(), #(#converted),*]) {
                #[allow(clippy::undocumented_unsafe_blocks)]
                (#shape_variable, #list) => #call?,
            }
        })
    }

    fn argument(&self, parameter: &Parameter, argument: &Expr) -> TokenStream {
        let Parameter { name, form, element, is_mutable, align, .. } = parameter;
        let (runtime, run, view, span) = (self.runtime, local("node"), local("view"), argument.span());
        let (borrowed, constructor) = match (form, is_mutable) {
            (Form::Scalar, _) => return quote_spanned!(span=> #runtime::Scalar::<#element>::argument(&(#argument))),
            (_, true) => (
                quote_spanned!(span=> #runtime::AsViewMut::<#element>::as_view_mut(&mut (#argument))),
                quote!(view_mut),
            ),
            (_, false) => (quote_spanned!(span=> #runtime::AsView::<#element>::as_view(&(#argument))), quote!(view)),
        };
        let Some(align) = align else { return quote!(#runtime::Argument::#constructor(#borrowed)) };
        let label = name.unraw().to_string();
        quote!(match #borrowed {
            #view => {
                #run.check_alignment(#runtime::AsView::as_view(&#view), #label, #align)?;
                #runtime::Argument::#constructor(#view)
            }
        })
    }
}

fn expressions(tokens: TokenStream) -> Result<Vec<Expr>> {
    Ok(Punctuated::<Expr, Token![,]>::parse_terminated.parse2(tokens)?.into_iter().collect())
}
