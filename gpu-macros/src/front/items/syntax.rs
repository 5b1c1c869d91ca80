//! An item, parsed. Members of traits and of `impl` blocks have the same form as free items.

use proc_macro2::Ident;
use syn::parse::{ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::{Attribute, Block, Expr, Fields, Generics, Path, Signature, Token, Type, TypeParamBound, Visibility};

use super::{Kind, Source};

pub(crate) enum Syntax {
    Function { attributes: Vec<Attribute>, signature: Signature, body: Option<Block> },
    Constant { ty: Type, value: Option<Expr> },
    Adt(Adt),
    Alias { generics: Generics, ty: Option<Type> },
    Trait { generics: Generics, supertraits: Punctuated<TypeParamBound, Token![+]> },
    Impl { generics: Generics, implemented: Option<Path>, subject: Type },
    Use { tree: syn::UseTree, is_absolute: bool },
}

/// A struct is an enum of one variant, without a tag.
pub(crate) struct Adt {
    pub generics: Generics,
    pub is_enum: bool,
    pub variants: Vec<(Ident, Fields, Option<Expr>)>,
    /// The one marked `#[default]`.
    pub default_variant: usize,
    pub derives: Vec<String>,
    pub has_c_layout: bool,
    pub align: u64,
}

impl Syntax {
    pub fn generics(&self) -> Option<&Generics> {
        match self {
            Self::Function { signature, .. } => Some(&signature.generics),
            Self::Adt(Adt { generics, .. })
            | Self::Alias { generics, .. }
            | Self::Trait { generics, .. }
            | Self::Impl { generics, .. } => Some(generics),
            Self::Constant { .. } | Self::Use { .. } => None,
        }
    }

    pub fn adt(&self) -> &Adt {
        let Self::Adt(adt) = self else { unreachable!("the item is no struct or enum") };
        adt
    }

    pub(super) fn parse(kind: Kind, source: &Source) -> syn::Result<std::rc::Rc<Self>> {
        let parser = |input: ParseStream| Self::parse_as(kind, input).map(std::rc::Rc::new);
        match source {
            Source::Text(text) => parser.parse_str(text),
            Source::Header(text) => parser.parse_str(&format!("{text}}}")),
            Source::Tokens(tokens) => parser.parse2(tokens.clone()),
        }
    }

    fn parse_as(kind: Kind, input: ParseStream) -> syn::Result<Self> {
        let attributes = input.call(Attribute::parse_outer)?;
        input.parse::<Visibility>()?;
        Ok(match kind {
            Kind::Function => {
                let signature = input.parse()?;
                let body = if input.parse::<Option<Token![;]>>()?.is_some() { None } else { Some(body(input)?) };
                Self::Function { attributes, signature, body }
            }
            Kind::Constant if input.peek(Token![static]) => {
                let item: syn::ItemStatic = input.parse()?;
                Self::Constant { ty: *item.ty, value: Some(*item.expr) }
            }
            Kind::Constant => {
                let item: syn::TraitItemConst = input.parse()?;
                Self::Constant { ty: item.ty, value: item.default.map(|(_, value)| value) }
            }
            Kind::Adt => Self::Adt(Adt::new(&attributes, input.parse()?)?),
            Kind::Alias => {
                let item: syn::TraitItemType = input.parse()?;
                Self::Alias { generics: item.generics, ty: item.default.map(|(_, ty)| ty) }
            }
            Kind::Trait => {
                let item: syn::ItemTrait = input.parse()?;
                Self::Trait { generics: item.generics, supertraits: item.supertraits }
            }
            Kind::Impl => {
                let item: syn::ItemImpl = input.parse()?;
                Self::Impl { generics: item.generics, implemented: item.trait_.map(|it| it.0), subject: *item.self_ty }
            }
            Kind::Use => {
                let item: syn::ItemUse = input.parse()?;
                Self::Use { tree: item.tree, is_absolute: item.leading_colon.is_some() }
            }
        })
    }
}

fn body(input: ParseStream) -> syn::Result<Block> {
    let content;
    let brace_token = syn::braced!(content in input);
    content.call(Attribute::parse_inner)?;
    Ok(Block { brace_token, stmts: content.call(Block::parse_within)? })
}

impl Adt {
    fn new(attributes: &[Attribute], item: syn::DeriveInput) -> syn::Result<Self> {
        let mut default_variant = 0;
        let (is_enum, variants) = match item.data {
            syn::Data::Enum(data) => {
                let is_default = |variant: &syn::Variant| variant.attrs.iter().any(|it| it.path().is_ident("default"));
                default_variant = data.variants.iter().position(is_default).unwrap_or(0);
                (
                    true,
                    data.variants.into_iter().map(|it| (it.ident, it.fields, it.discriminant.map(|it| it.1))).collect(),
                )
            }
            syn::Data::Struct(data) => (false, vec![(item.ident, data.fields, None)]),
            syn::Data::Union(_) => unreachable!("unions get no entry"),
        };
        let mut adt = Self {
            generics: item.generics,
            is_enum,
            variants,
            default_variant,
            derives: Vec::new(),
            has_c_layout: false,
            align: 1,
        };
        let mut is_packed = false;
        for attribute in attributes.iter().filter(|it| it.path().is_ident("derive") || it.path().is_ident("repr")) {
            for meta in attribute.parse_args_with(Punctuated::<syn::Meta, Token![,]>::parse_terminated)? {
                let Some(name) = meta.path().segments.last().map(|segment| segment.ident.to_string()) else { continue };
                match &*name {
                    "C" | "transparent" => adt.has_c_layout = true,
                    "packed" => is_packed = true,
                    "align" => adt.align = meta.require_list()?.parse_args::<syn::LitInt>()?.base10_parse()?,
                    _ => adt.derives.push(name),
                }
            }
        }
        adt.has_c_layout &= !is_packed && !is_enum;
        Ok(adt)
    }
}
