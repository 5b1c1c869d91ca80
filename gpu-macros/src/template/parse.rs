//! The Rust-like part of `ptx!`: signatures, and the list of a node's parts.

use std::hash::{DefaultHasher, Hash, Hasher};

use proc_macro2::{Delimiter, Span, TokenStream, TokenTree};
use syn::parse::{Parse, ParseStream};
use syn::{
    Attribute, Error, Expr, Generics, Ident, LitStr, Result, Token, Type, Visibility, braced, parenthesized, token,
};

use crate::ascii::in_ascii;
use crate::layout::alignment;

/// Buffers start at multiples of this, so nothing in them can be aligned to more.
const MAX_ALIGNMENT: usize = 256;

mod keyword {
    syn::custom_keyword!(cuda);
    syn::custom_keyword!(file);
    syn::custom_keyword!(fragment);
    syn::custom_keyword!(kernel);
    syn::custom_keyword!(launch);
    syn::custom_keyword!(link);
    syn::custom_keyword!(node);
    syn::custom_keyword!(ptx);
}

pub struct Items(pub Vec<Item>);

pub struct Item {
    pub attributes: Vec<Attribute>,
    pub visibility: Visibility,
    pub name: Ident,
    pub generics: Generics,
    /// Its name in PTX, which no other item has.
    pub unique_name: String,
    pub kind: ItemKind,
}

pub enum ItemKind {
    Node(Node),
    /// The parameters, of which those with no type are operands, and the text.
    Fragment(Vec<(Ident, Option<Type>)>, Source),
}

pub struct Node {
    pub unsafe_span: Span,
    /// The arguments, and then the node's own `let` pins.
    pub pins: Vec<Parameter>,
    pub sources: Vec<Source>,
    pub kernels: Vec<Kernel>,
    pub links: Vec<Expr>,
    pub launches: TokenStream,
}

pub struct Kernel {
    pub name: Ident,
    pub is_cooperative: bool,
    pub parameters: Vec<Parameter>,
    /// Whether its parameters are the node's own, so that its launches need no arguments.
    pub inherits_parameters: bool,
    /// Its directives and its body in braces, unless a source has them.
    pub definition: Option<TokenStream>,
}

/// A pin of a node, or a parameter of a kernel.
#[derive(Clone)]
pub struct Parameter {
    pub name: Ident,
    pub form: Form,
    /// The type of a scalar, or of the elements.
    pub element: Type,
    pub is_mutable: bool,
    pub align: Option<usize>,
    /// The state space in `#[ptr(..)]`, which is empty for a generic address.
    pub space: Option<String>,
}

#[derive(Clone)]
pub enum Form {
    Scalar,
    Slice,
    /// A pin in the block, with its whole type.
    Fixed {
        ty: Box<Type>,
        is_argument: bool,
    },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    Ptx,
    CudaC,
}

pub struct Source {
    pub language: Language,
    pub content: Content,
}

pub enum Content {
    Tokens(TokenStream),
    Literal(LitStr),
    File(LitStr),
}

impl Node {
    pub fn fixed_pins(&self) -> impl Iterator<Item = &Parameter> {
        self.pins.iter().filter(|pin| matches!(pin.form, Form::Fixed { .. }))
    }
}

impl Parse for Items {
    fn parse(input: ParseStream) -> Result<Self> {
        std::iter::from_fn(|| (!input.is_empty()).then(|| input.parse())).collect::<Result<_>>().map(Self)
    }
}

impl Parse for Item {
    fn parse(input: ParseStream) -> Result<Self> {
        let start = input.cursor();
        let (attributes, visibility) = (input.call(Attribute::parse_outer)?, input.parse()?);
        let unsafe_span = input.parse::<Option<Token![unsafe]>>()?.map(|token| token.span);
        match (unsafe_span, input.peek(keyword::node)) {
            (None, true) => {
                return Err(input.error("write `unsafe node`: its author vouches that its code stays inside its pins"));
            }
            (None, false) if !input.peek(keyword::fragment) => {
                return Err(input.error("expected `unsafe node` or `fragment`"));
            }
            (Some(_), false) => return Err(input.error("expected `node`")),
            _ => input.parse::<Ident>()?,
        };
        let (name, mut generics): (Ident, Generics) = (input.parse()?, input.parse()?);
        let parameters;
        parenthesized!(parameters in input);
        generics.where_clause = input.parse()?;
        let kind = match unsafe_span {
            Some(span) => ItemKind::Node(node(span, &name, parameter_list(&parameters)?, input)?),
            None => {
                let parameter = |input: ParseStream| {
                    let name = input.parse()?;
                    Ok((name, input.parse::<Option<Token![:]>>()?.map(|_| input.parse()).transpose()?))
                };
                ItemKind::Fragment(
                    parameters.parse_terminated(parameter, Token![,])?.into_iter().collect(),
                    input.parse()?,
                )
            }
        };
        let (mut hasher, mut cursor) = (DefaultHasher::new(), start);
        while cursor != input.cursor()
            && let Some((tree, rest)) = cursor.token_tree()
        {
            tree.to_string().hash(&mut hasher);
            cursor = rest;
        }
        let unique_name = format!("{}_{:08x}", in_ascii(&name), hasher.finish() as u32);
        Ok(Self { attributes, visibility, name, generics, unique_name, kind })
    }
}

impl Parse for Source {
    fn parse(input: ParseStream) -> Result<Self> {
        let language = if input.parse::<Option<keyword::cuda>>()?.is_some() { Language::CudaC } else { Language::Ptx };
        if language == Language::Ptx {
            input.parse::<Option<keyword::ptx>>()?;
        }
        let content = if input.parse::<Option<keyword::file>>()?.is_some() {
            Content::File(input.parse()?)
        } else if !input.peek(token::Brace) {
            Content::Literal(input.parse()?)
        } else if language == Language::Ptx {
            return Ok(Self { language, content: Content::Tokens(in_braces(input)?) });
        } else {
            return Err(input.error("C is not made of Rust's tokens: write `cuda r#\"..\"#;` or `cuda file \"..\";`"));
        };
        input.parse::<Token![;]>().map(|_| Self { language, content })
    }
}

fn in_braces(input: ParseStream) -> Result<TokenStream> {
    let inner;
    braced!(inner in input);
    inner.parse()
}

fn node(unsafe_span: Span, name: &Ident, pins: Vec<Parameter>, input: ParseStream) -> Result<Node> {
    let (sources, kernels, links, launches) = Default::default();
    let (mut node, mut has_launches) = (Node { unsafe_span, pins, sources, kernels, links, launches }, false);
    let parts;
    braced!(parts in input);
    while !parts.is_empty() {
        let attributes = parts.call(Attribute::parse_outer)?;
        let next = parts.lookahead1();
        if next.peek(keyword::kernel) {
            node.kernels.push(kernel(&attributes, &node.pins, &parts)?);
        } else if next.peek(Token![let]) {
            let (_, name, _): (Token![let], _, Token![:]) = (parts.parse()?, parts.parse()?, parts.parse()?);
            let ty: Type = parts.parse()?;
            let form = Form::Fixed { ty: Box::new(ty.clone()), is_argument: false };
            node.pins.push(with_attributes(&attributes, name, form, ty, true)?);
            parts.parse::<Token![;]>()?;
        } else if let Some(attribute) = attributes.iter().find(|attribute| !attribute.path().is_ident("doc")) {
            return Err(Error::new_spanned(attribute, "only a pin, a parameter or a kernel takes an attribute"));
        } else if next.peek(keyword::ptx) || next.peek(keyword::cuda) {
            node.sources.push(parts.parse()?);
        } else if next.peek(keyword::link) {
            parts.parse::<Ident>()?;
            node.links.push(parts.parse()?);
            parts.parse::<Token![;]>()?;
        } else if !has_launches && next.peek(keyword::launch) {
            parts.parse::<Ident>()?;
            (node.launches, has_launches) = (in_braces(&parts)?, true);
        } else {
            return Err(next.error());
        }
    }
    if !has_launches {
        return Err(Error::new(name.span(), "a node needs its launches: `launch { name<<<blocks, threads>>>; }`"));
    }
    if let Some(pin) = node.pins.iter().find(|pin| pin.name == "launcher" || pin.name == "require") {
        return Err(Error::new(pin.name.span(), format!("the launches use the name `{}`: rename this pin", pin.name)));
    }
    refuse_repeats(node.pins.iter().map(|pin| &pin.name))?;
    refuse_repeats(node.kernels.iter().map(|kernel| &kernel.name)).map(|()| node)
}

fn kernel(attributes: &[Attribute], pins: &[Parameter], input: ParseStream) -> Result<Kernel> {
    let is = |attribute: &Attribute, name| attribute.path().is_ident(name);
    if let Some(other) = attributes.iter().find(|attribute| !is(attribute, "cooperative") && !is(attribute, "doc")) {
        return Err(Error::new_spanned(other, "a kernel's only attribute is `#[cooperative]`"));
    }
    let (_, name): (keyword::kernel, _) = (input.parse()?, input.parse()?);
    let is_fixed = |parameter: &&Parameter| matches!(parameter.form, Form::Fixed { .. });
    let inherits_parameters = !input.peek(token::Paren);
    let parameters = if inherits_parameters {
        pins.iter().filter(|pin| !is_fixed(pin)).cloned().collect()
    } else {
        let inner;
        parenthesized!(inner in input);
        parameter_list(&inner)?
    };
    if let Some(fixed) = parameters.iter().find(is_fixed) {
        return Err(Error::new(
            fixed.name.span(),
            "a kernel finds pins of fixed size in `pins`; it takes slices and scalars",
        ));
    } else if let Some(clash) = parameters.iter().find(|parameter| parameter.name == "pins") {
        return Err(Error::new(clash.name.span(), "`pins` is the name of every kernel's first parameter"));
    }
    refuse_repeats(parameters.iter().map(|parameter| &parameter.name))?;
    let is_cooperative = attributes.iter().any(|attribute| is(attribute, "cooperative"));
    let mut kernel = Kernel { name, is_cooperative, parameters, inherits_parameters, definition: None };
    if input.parse::<Option<Token![;]>>()?.is_none() {
        let mut trees = Vec::new();
        while !matches!(trees.last(), Some(TokenTree::Group(group)) if group.delimiter() == Delimiter::Brace) {
            trees.push(input.parse().map_err(|_| Error::new(kernel.name.span(), "this kernel needs a body or a `;`"))?);
        }
        kernel.definition = Some(trees.into_iter().collect());
    }
    Ok(kernel)
}

fn parameter_list(input: ParseStream) -> Result<Vec<Parameter>> {
    let parameter = |input: ParseStream| {
        let (attributes, name, _): (_, _, Token![:]) =
            (input.call(Attribute::parse_outer)?, input.parse()?, input.parse()?);
        let mut ty = input.parse()?;
        while let Type::Group(group) = ty {
            ty = *group.elem;
        }
        let Type::Reference(reference) = ty else { return with_attributes(&attributes, name, Form::Scalar, ty, false) };
        let fixed = Form::Fixed { ty: reference.elem.clone(), is_argument: true };
        let (form, element) = match *reference.elem {
            Type::Slice(slice) => (Form::Slice, *slice.elem),
            Type::Array(array) => (fixed, *array.elem),
            single => (fixed, single),
        };
        with_attributes(&attributes, name, form, element, reference.mutability.is_some())
    };
    Ok(input.parse_terminated(parameter, Token![,])?.into_iter().collect())
}

fn with_attributes(
    attributes: &[Attribute],
    name: Ident,
    form: Form,
    element: Type,
    is_mutable: bool,
) -> Result<Parameter> {
    let (expected, spaces): (_, &[&str]) = match form {
        Form::Fixed { .. } => ("pin", &[]),
        Form::Slice => ("ptr", &["global", "generic"]),
        Form::Scalar => ("ptr", &["global", "generic", "shared", "local", "const"]),
    };
    let space = matches!(form, Form::Slice).then(|| "global".to_owned());
    let mut parameter = Parameter { name, form, element, is_mutable, align: None, space };
    for attribute in attributes.iter().filter(|attribute| !attribute.path().is_ident("doc")) {
        if !attribute.path().is_ident(expected) {
            return Err(Error::new_spanned(
                attribute,
                format!("the attribute that fits here is `#[{expected}(align = N)]`"),
            ));
        }
        parameter.space.get_or_insert_default();
        attribute.parse_nested_meta(|meta| {
            if meta.path.is_ident("align") {
                let align = Some(alignment(&meta)?).filter(|&align| align <= MAX_ALIGNMENT);
                parameter.align =
                    Some(align.ok_or_else(|| meta.error(format!("the greatest alignment is {MAX_ALIGNMENT}")))?);
            } else {
                let known = spaces.iter().map(|space| format!(", `{space}`")).collect::<String>();
                let space = spaces.iter().find(|space| meta.path.is_ident(space));
                let space = space.ok_or_else(|| meta.error(format!("expected one of `align = N`{known}")))?;
                parameter.space = Some(space.replace("generic", ""));
            }
            Ok(())
        })?;
    }
    Ok(parameter)
}

fn refuse_repeats<'a>(names: impl Iterator<Item = &'a Ident>) -> Result<()> {
    let mut seen = std::collections::HashSet::new();
    let repeat = names.into_iter().find(|name| !seen.insert(in_ascii(name)));
    repeat.map_or(Ok(()), |name| Err(Error::new(name.span(), format!("`{name}` is declared twice"))))
}
