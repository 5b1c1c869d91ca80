//! The syntax of `graph!`.

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::parse::{Parse, ParseStream};
use syn::{Attribute, Expr, ExprPath, Ident, Result, Token, Type, Visibility, braced, parenthesized, token};

pub(super) struct Graphs(pub Vec<Graph>);

pub(super) struct Graph {
    pub attributes: Vec<Attribute>,
    pub visibility: Visibility,
    pub name: Ident,
    /// The inputs, then the outputs.
    pub parameters: Vec<Parameter>,
    pub nodes: Vec<Node>,
}

pub(super) struct Parameter {
    pub name: Ident,
    pub role: Role,
}

pub(super) enum Role {
    Scalar(Box<Type>),
    Input(Array),
    InPlace(Array),
    Output(Array),
}

/// `[element; len]`
pub(super) struct Array {
    pub element: Box<Type>,
    pub len: Box<Expr>,
}

/// `callee(arguments) -> results;`
pub(super) struct Node {
    pub callee: ExprPath,
    pub arguments: Vec<Expr>,
    pub results: Vec<Written>,
}

/// A pin after an arrow: a new intermediate if it has a type, and else an output of the graph.
pub(super) struct Written {
    pub name: Ident,
    pub array: Option<Array>,
}

impl Graph {
    pub fn parameter(&self, name: &Ident) -> Option<&Role> {
        self.parameters.iter().find(|parameter| parameter.name == *name).map(|parameter| &parameter.role)
    }

    pub fn intermediates(&self) -> impl Iterator<Item = (&Ident, &Array)> {
        let results = self.nodes.iter().flat_map(|node| &node.results);
        results.filter_map(|written| Some((&written.name, written.array.as_ref()?)))
    }

    /// The lowercase names in the pins' lengths, in order of appearance. Others are the user's constants.
    pub fn sizes(&self) -> Vec<Ident> {
        let declared = self.parameters.iter().filter_map(|parameter| match &parameter.role {
            Role::Scalar(_) => None,
            Role::Input(array) | Role::InPlace(array) | Role::Output(array) => Some(array),
        });
        let mut sizes = Vec::new();
        for array in declared.chain(self.intermediates().map(|(_, array)| array)) {
            for name in variables(&array.len) {
                if name.to_string().starts_with(char::is_lowercase) && !sizes.contains(&name) {
                    sizes.push(name);
                }
            }
        }
        sizes
    }
}

/// The names in `expression` that can be local variables: no keywords, types, fields, callees or parts of paths. A name
/// that is only asked its `len()` is left out.
pub(super) fn variables(expression: &Expr) -> Vec<Ident> {
    let mut found = Vec::new();
    find_variables(expression.to_token_stream(), &mut found);
    found
}

fn find_variables(tokens: TokenStream, found: &mut Vec<Ident>) {
    let tokens: Vec<_> = tokens.into_iter().collect();
    for (index, token) in tokens.iter().enumerate() {
        let near = |distance| index.checked_add_signed(distance).and_then(|index| tokens.get(index)).map(spelling);
        let near = [-2, -1, 1, 2].map(|distance| near(distance).unwrap_or_default());
        let is_variable = match near.each_ref().map(String::as_str) {
            [_, _, "(" | ":" | "!", _] | [_, _, ".", "len"] | [":", ":" | "<", ..] | [_, "as", ..] => false,
            [earlier, before, ..] => before != "." || earlier == ".",
        };
        match token {
            TokenTree::Group(group) => find_variables(group.stream(), found),
            TokenTree::Ident(_) if is_variable => found.extend(syn::parse2::<Ident>(token.clone().into())),
            _ => {}
        }
    }
}

fn spelling(token: &TokenTree) -> String {
    match token {
        TokenTree::Group(_) => "(".into(),
        other => other.to_string(),
    }
}

impl Parse for Graphs {
    fn parse(input: ParseStream<'_>) -> Result<Self> {
        let mut graphs = Vec::new();
        while !input.is_empty() {
            graphs.push(input.parse()?);
        }
        Ok(Self(graphs))
    }
}

impl Parse for Graph {
    fn parse(input: ParseStream<'_>) -> Result<Self> {
        let (attributes, visibility, name) = (input.call(Attribute::parse_outer)?, input.parse()?, input.parse()?);
        let mut parameters = list(input, parse_input)?;
        if input.parse::<Option<Token![->]>>()?.is_some() {
            parameters.extend(list(input, parse_output)?);
        }
        let body;
        braced!(body in input);
        let nodes = body.parse_terminated(Node::parse, Token![;])?.into_iter().collect();
        Ok(Self { attributes, visibility, name, parameters, nodes })
    }
}

impl Parse for Node {
    fn parse(input: ParseStream<'_>) -> Result<Self> {
        let (callee, arguments) = (input.parse()?, list(input, Expr::parse)?);
        let results = match input.parse::<Option<Token![->]>>()? {
            None => Vec::new(),
            Some(_) if input.peek(token::Paren) => list(input, Written::parse)?,
            Some(_) => vec![input.parse()?],
        };
        Ok(Self { callee, arguments, results })
    }
}

impl Parse for Written {
    fn parse(input: ParseStream<'_>) -> Result<Self> {
        let name = input.parse()?;
        Ok(Self { name, array: input.parse::<Option<Token![:]>>()?.map(|_| input.parse()).transpose()? })
    }
}

impl Parse for Array {
    fn parse(input: ParseStream<'_>) -> Result<Self> {
        match input.parse()? {
            Type::Array(array) => Ok(Self { element: array.elem, len: Box::new(array.len) }),
            other => Err(syn::Error::new_spanned(other, "expected an element type and a length, such as `[f32; n]`")),
        }
    }
}

fn parse_input(input: ParseStream<'_>) -> Result<Parameter> {
    let is_mutable = input.parse::<Option<Token![mut]>>()?.is_some();
    let (name, _) = (input.parse()?, input.parse::<Token![:]>()?);
    let role = if is_mutable {
        Role::InPlace(input.parse()?)
    } else if input.peek(token::Bracket) || input.peek(Token![&]) {
        Role::Input(input.parse()?)
    } else {
        Role::Scalar(input.parse()?)
    };
    Ok(Parameter { name, role })
}

fn parse_output(input: ParseStream<'_>) -> Result<Parameter> {
    let (name, _) = (input.parse()?, input.parse::<Token![:]>()?);
    Ok(Parameter { name, role: Role::Output(input.parse()?) })
}

/// `(item, item)`
fn list<T>(input: ParseStream<'_>, item: fn(ParseStream<'_>) -> Result<T>) -> Result<Vec<T>> {
    let items;
    parenthesized!(items in input);
    Ok(items.parse_terminated(item, Token![,])?.into_iter().collect())
}
