//! The syntax of graphs' and groups' headers.

use syn::parse::{Parse, ParseStream};
use syn::punctuated::Punctuated;
use syn::{Attribute, Error, Expr, Ident, Result, Token, Type, TypePath, braced, parenthesized, token};

use super::statement;
use super::tree::{Array, Form, Graph, Group, Header, Item, Kind, Parameter, Role};

syn::custom_keyword!(group);

pub(super) struct Items(pub Vec<Item>);

impl Parse for Items {
    fn parse(input: ParseStream<'_>) -> Result<Self> {
        std::iter::from_fn(|| (!input.is_empty()).then(|| input.parse())).collect::<Result<_>>().map(Self)
    }
}

impl Parse for Item {
    fn parse(input: ParseStream<'_>) -> Result<Self> {
        let (attributes, visibility) = (input.call(Attribute::parse_outer)?, input.parse()?);
        let is_group = input.peek2(Ident) && input.parse::<Option<group>>()?.is_some();
        let mut header = Header { attributes, visibility, name: input.parse()?, generics: input.parse()? };
        if let Some(lifetime) = header.generics.lifetimes().next() {
            return Err(Error::new_spanned(lifetime, "a graph borrows nothing, so it has no lifetimes"));
        }
        if is_group {
            header.generics.where_clause = input.parse()?;
            let fields;
            braced!(fields in input);
            let field =
                |input: ParseStream<'_>| Ok((input.call(Attribute::parse_outer)?, named(input)?, input.parse()?));
            return Ok(Self::Group(Group {
                header,
                fields: fields.parse_terminated(field, Token![,])?.into_iter().collect(),
            }));
        }
        let options = take_options(&mut header.attributes)?;
        let mut parameters = list(input, parse_input)?;
        if input.parse::<Option<Token![->]>>()?.is_some() {
            parameters.extend(list(input, |input| {
                Ok(Parameter { name: named(input)?, role: Role::Pin(Kind::Output, input.parse()?) })
            })?);
        }
        header.generics.where_clause = input.parse()?;
        Ok(Self::Graph(Graph { header, options, parameters, body: statement::block(input, 0)? }))
    }
}

impl Parse for Form {
    fn parse(input: ParseStream<'_>) -> Result<Self> {
        if is_group(input) {
            Ok(Self::Group(input.parse()?, list(input, Expr::parse)?))
        } else {
            input.parse().map(Self::Array)
        }
    }
}

impl Parse for Array {
    fn parse(input: ParseStream<'_>) -> Result<Self> {
        let mut ty = input.parse()?;
        while let Type::Group(group) = ty {
            ty = *group.elem;
        }
        match ty {
            Type::Array(array) => Ok(Self { element: array.elem, len: Box::new(array.len) }),
            other => Err(Error::new_spanned(other, "expected an element type and a length, such as `[f32; n]`")),
        }
    }
}

/// Takes the values of each `#[with(..)]` out of `attributes`.
pub(super) fn take_options(attributes: &mut Vec<Attribute>) -> Result<Vec<Expr>> {
    let mut options = Vec::new();
    for attribute in attributes.extract_if(.., |attribute| attribute.path().is_ident("with")) {
        options.extend(attribute.parse_args_with(Punctuated::<Expr, Token![,]>::parse_terminated)?);
    }
    Ok(options)
}

/// `name:`
pub(super) fn named(input: ParseStream<'_>) -> Result<Ident> {
    let (name, _): (_, Token![:]) = (input.parse()?, input.parse()?);
    Ok(name)
}

/// `(item, item)`
pub(super) fn list<T>(input: ParseStream<'_>, item: fn(ParseStream<'_>) -> Result<T>) -> Result<Vec<T>> {
    let items;
    parenthesized!(items in input);
    Ok(items.parse_terminated(item, Token![,])?.into_iter().collect())
}

fn is_group(input: ParseStream<'_>) -> bool {
    let ahead = input.fork();
    ahead.parse::<TypePath>().is_ok() && ahead.peek(token::Paren)
}

fn parse_input(input: ParseStream<'_>) -> Result<Parameter> {
    let is_constant = input.parse::<Option<Token![const]>>()?.is_some();
    let is_mutable = !is_constant && input.parse::<Option<Token![mut]>>()?.is_some();
    let name = named(input)?;
    let role = if is_constant {
        Role::Constant(input.parse()?)
    } else if is_mutable {
        Role::Pin(Kind::InPlace, input.parse()?)
    } else if input.peek(token::Bracket) || input.peek(Token![&]) || is_group(input) {
        Role::Pin(Kind::Input, input.parse()?)
    } else {
        Role::Scalar(input.parse()?)
    };
    Ok(Parameter { name, role })
}
