//! An item that is named but not yet parsed.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Attribute, ImplItem, Item, TraitItem};

#[derive(Clone)]
pub(crate) struct Entry {
    pub kind: Kind,
    pub name: String,
    pub subject: Option<&'static str>,
    /// For an `impl` block or a trait, its header with empty braces.
    pub source: Source,
    pub members: Vec<Entry>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Function,
    /// A `const` or a `static`.
    Constant,
    /// A struct or an enum.
    Adt,
    Alias,
    Trait,
    Impl,
    Use,
}

#[derive(Clone)]
pub(crate) enum Source {
    Text(&'static str),
    /// The header of a container, which lacks its closing brace.
    Header(&'static str),
    Tokens(TokenStream),
}

impl Kind {
    pub const ALL: [Self; 7] =
        [Self::Function, Self::Constant, Self::Adt, Self::Alias, Self::Trait, Self::Impl, Self::Use];
}

impl Entry {
    pub fn new(kind: Kind, name: impl ToString, source: Source) -> Self {
        Self { kind, name: name.to_string(), subject: None, source, members: Vec::new() }
    }
}

/// Traits whose implementations are of use only on the host.
const HOST_TRAITS: [&str; 10] =
    ["Debug", "Display", "Error", "Hash", "Pod", "Zeroable", "NoUninit", "Send", "Sync", "Copy"];

/// The entries of the items that kernels can see.
pub(crate) fn entries<'a>(items: impl Iterator<Item = &'a Item>) -> Vec<Entry> {
    items.filter(|item| is_for_device(item_attributes(item))).filter_map(entry).collect()
}

pub(crate) fn item_attributes(item: &Item) -> &[Attribute] {
    match item {
        Item::Fn(it) => &it.attrs,
        Item::Const(it) => &it.attrs,
        Item::Static(it) => &it.attrs,
        Item::Struct(it) => &it.attrs,
        Item::Enum(it) => &it.attrs,
        Item::Type(it) => &it.attrs,
        Item::Trait(it) => &it.attrs,
        Item::Impl(it) => &it.attrs,
        Item::Use(it) => &it.attrs,
        Item::Mod(it) => &it.attrs,
        _ => &[],
    }
}

/// A macro cannot tell whether a `cfg` holds, and a kernel is expanded on its own.
fn is_for_device(attributes: &[Attribute]) -> bool {
    let last = |attribute: &Attribute| attribute.path().segments.last().map(|segment| segment.ident.to_string());
    !attributes.iter().filter_map(last).any(|name| matches!(&*name, "host" | "cfg" | "kernel" | "test"))
}

fn entry(item: &Item) -> Option<Entry> {
    let whole = |kind, name: &dyn ToString| Some(tokens(kind, name, item));
    match item {
        Item::Fn(it) => whole(Kind::Function, &it.sig.ident),
        Item::Const(it) => whole(Kind::Constant, &it.ident),
        Item::Static(it) if matches!(it.mutability, syn::StaticMutability::None) => whole(Kind::Constant, &it.ident),
        Item::Struct(it) => whole(Kind::Adt, &it.ident),
        Item::Enum(it) => whole(Kind::Adt, &it.ident),
        Item::Type(it) => whole(Kind::Alias, &it.ident),
        Item::Use(_) => whole(Kind::Use, &""),
        Item::Trait(syn::ItemTrait { ident, generics, supertraits, items, .. }) => {
            let member = |member: &TraitItem| match member {
                TraitItem::Fn(it) if is_for_device(&it.attrs) => Some(tokens(Kind::Function, &it.sig.ident, it)),
                TraitItem::Const(it) if is_for_device(&it.attrs) => Some(tokens(Kind::Constant, &it.ident, it)),
                TraitItem::Type(it) if is_for_device(&it.attrs) => Some(tokens(Kind::Alias, &it.ident, it)),
                _ => None,
            };
            let clause = &generics.where_clause;
            let header = tokens(Kind::Trait, ident, &quote!(trait #ident #generics: #supertraits #clause {}));
            Some(Entry { members: items.iter().filter_map(member).collect(), ..header })
        }
        Item::Impl(syn::ItemImpl { generics, trait_, self_ty, items, .. }) => {
            // A member that is left out must not give way to the trait's default.
            let member = |member: &ImplItem| {
                let (kind, name, attributes) = match member {
                    ImplItem::Fn(it) => (Kind::Function, &it.sig.ident, &it.attrs),
                    ImplItem::Const(it) => (Kind::Constant, &it.ident, &it.attrs),
                    ImplItem::Type(it) => (Kind::Alias, &it.ident, &it.attrs),
                    _ => return None,
                };
                Some(if is_for_device(attributes) {
                    tokens(kind, name, member)
                } else {
                    tokens(Kind::Function, name, &quote!(fn #name();))
                })
            };
            let name = trait_.as_ref().and_then(|(path, _)| path.segments.last()).map(|it| it.ident.to_string());
            let name = Some(name.unwrap_or_default()).filter(|name| !HOST_TRAITS.contains(&name.as_str()))?;
            let (implemented, clause) = (trait_.as_ref().map(|(path, _)| quote!(#path for)), &generics.where_clause);
            let header = tokens(Kind::Impl, &name, &quote!(impl #generics #implemented #self_ty #clause {}));
            Some(Entry { members: items.iter().filter_map(member).collect(), ..header })
        }
        _ => None,
    }
}

fn tokens(kind: Kind, name: &dyn ToString, item: &dyn ToTokens) -> Entry {
    Entry::new(kind, name.to_string(), Source::Tokens(item.to_token_stream()))
}
