//! `#[device]`: leaves an item as it is, and exports its definition for kernels.

use proc_macro2::{Delimiter, Group, Ident, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::parse::{ParseStream, Parser};
use syn::spanned::Spanned;
use syn::{Item, Visibility};

use crate::front::items::{Kind, Position, entries, is_reserved, item_attributes};
use crate::gather::{Job, Purpose};
use crate::runtime_path::runtime_path;

pub(crate) fn expand(options: TokenStream, input: TokenStream) -> TokenStream {
    let source = input.to_string();
    let expanded = match syn::parse2(input.clone()) {
        _ if !options.is_empty() => Err(syn::Error::new_spanned(options, "`#[device]` takes no options")),
        Ok(Item::Mod(module)) => expand_module(module, &source),
        Ok(
            item @ (Item::Fn(_)
            | Item::Const(_)
            | Item::Static(_)
            | Item::Struct(_)
            | Item::Enum(_)
            | Item::Type(_)
            | Item::Trait(_)),
        ) => export(&[item], &source).map(|export| [for_rustc(input.clone(), &source), export].into_iter().collect()),
        Ok(item) => {
            let message = "`#[device]` goes on a function, a constant, a type or a module\nPut an `impl` block in one `#[device] mod` with its type.";
            Err(syn::Error::new(item.span(), message))
        }
        // rustc reports it.
        Err(_) => return input,
    };
    expanded.unwrap_or_else(|error| [for_rustc(input, &source), error.to_compile_error()].into_iter().collect())
}

/// The macros, once the job has all that its items need.
pub(crate) fn finish(job: &Job) -> TokenStream {
    let names = |input: ParseStream| {
        std::iter::from_fn(|| (!input.is_empty()).then(|| Ok((input.parse()?, input.parse()?)))).collect()
    };
    let names: Vec<(Visibility, Ident)> = names.parse2(job.details.clone()).expect("`export` wrote the names");
    job.export(&names)
}

/// An item without `#[unroll]` and `#[host]`, which rustc does not know. `source` is its text.
pub(crate) fn for_rustc(item: TokenStream, source: &str) -> TokenStream {
    fn strip(tokens: TokenStream) -> TokenStream {
        let mut kept = Vec::new();
        for token in tokens {
            let TokenTree::Group(group) = token else {
                kept.push(token);
                continue;
            };
            let is_ours = |first| matches!(first, TokenTree::Ident(name) if name == "unroll" || name == "host");
            let follows_hash = matches!(kept.last(), Some(TokenTree::Punct(hash)) if hash.as_char() == '#');
            if follows_hash
                && group.delimiter() == Delimiter::Bracket
                && group.stream().into_iter().next().is_some_and(is_ours)
            {
                kept.pop();
                continue;
            }
            let mut stripped = Group::new(group.delimiter(), strip(group.stream()));
            stripped.set_span(group.span());
            kept.push(stripped.into());
        }
        kept.into_iter().collect()
    }
    if source.contains("[unroll") || source.contains("[host") { strip(item) } else { item }
}

/// The exports go inside the module, where its paths mean what they say. A module in it is a unit of its own.
fn expand_module(mut module: syn::ItemMod, source: &str) -> syn::Result<TokenStream> {
    let Some((_, items)) = &mut module.content else {
        return Err(syn::Error::new(
            module.ident.span(),
            "`#[device]` must see the module's items\nWrite them here, in braces.",
        ));
    };
    let (export, runtime) = (export(items, source)?, runtime_path());
    for item in items.iter_mut() {
        let has = |name: &str| {
            item_attributes(item).iter().any(|it| it.path().segments.last().is_some_and(|it| it.ident == name))
        };
        if has("device") {
            return Err(syn::Error::new(
                item_attributes(item)[0].span(),
                "the module is `#[device]` already, and so is all in it",
            ));
        }
        let is_left_out = has("host") || has("cfg");
        let is_kernel = has("kernel");
        *item = Item::Verbatim(match item {
            Item::Mod(inner) if !is_left_out && inner.content.is_some() => quote!(#[#runtime::device] #inner),
            Item::Fn(_) if is_kernel => item.to_token_stream(),
            _ => for_rustc(item.to_token_stream(), source),
        });
    }
    items.push(Item::Verbatim(export));
    Ok(module.into_token_stream())
}

fn export(items: &[Item], source: &str) -> syn::Result<TokenStream> {
    let entries = entries(items.iter());
    let mut names = TokenStream::new();
    for item in items {
        let (visibility, name) = match item {
            Item::Fn(it) => (&it.vis, &it.sig.ident),
            Item::Const(it) => (&it.vis, &it.ident),
            Item::Static(it) => (&it.vis, &it.ident),
            Item::Struct(it) => (&it.vis, &it.ident),
            Item::Enum(it) => (&it.vis, &it.ident),
            Item::Type(it) => (&it.vis, &it.ident),
            Item::Trait(it) => (&it.vis, &it.ident),
            _ => continue,
        };
        let text = name.to_string();
        let Some(entry) = entries.iter().find(|entry| entry.name == text && entry.kind != Kind::Impl && text != "_")
        else {
            continue;
        };
        if is_reserved(&text, if entry.kind == Kind::Trait { Position::Trait } else { Position::Other }) {
            let message = format!("in a kernel, `{name}` always means the library's\nGive this another name.");
            return Err(syn::Error::new(name.span(), message));
        }
        names.extend(quote!(#visibility #name));
    }
    let job = Job::new(Purpose::Device, names, entries, source);
    let program = job.program();
    Ok(job.advance(program))
}
