//! The arguments of `#[kernel(..)]` and of `instantiate!`.

use proc_macro2::Ident;
use syn::parse::{Parse, ParseStream};
use syn::{Attribute, Expr, GenericArgument, Path, Token, Visibility};

#[derive(Default)]
pub(crate) struct Options {
    pub block: Option<Vec<Expr>>,
    pub cluster: Option<Expr>,
    pub resident: Option<Expr>,
    pub fast_math: bool,
    pub simulated_on_cpu: bool,
    /// The arguments listed for each generic parameter.
    pub instances: Vec<(Ident, Vec<GenericArgument>)>,
}

/// `pub name = kernel::<A, B>`, or `kernel::<A, B>` alone
pub(crate) struct Instance {
    pub attributes: Vec<Attribute>,
    pub visibility: Visibility,
    pub name: Option<Ident>,
    pub generic: Path,
}

impl Options {
    pub fn of(attributes: &[Attribute]) -> syn::Result<Self> {
        attributes
            .iter()
            .find(|it| it.path().is_ident("kernel"))
            .map_or_else(|| Ok(Self::default()), Attribute::parse_args)
    }

    fn parse_one(&mut self, input: ParseStream) -> syn::Result<()> {
        if input.parse::<Option<Token![for]>>()?.is_some() {
            let (parameter, _) = (input.parse()?, input.parse::<Token![in]>()?);
            let content;
            syn::bracketed!(content in input);
            self.instances
                .push((parameter, content.parse_terminated(GenericArgument::parse, Token![,])?.into_iter().collect()));
            return Ok(());
        }
        let name: Ident = input.parse()?;
        let value = || input.parse::<Token![=]>().and_then(|_| input.parse::<Expr>());
        match &*name.to_string() {
            "fast_math" => self.fast_math = true,
            "simulated_on_cpu" => self.simulated_on_cpu = true,
            "resident" => self.resident = Some(value()?),
            "cluster" => self.cluster = Some(value()?),
            "block" => {
                self.block = Some(match value()? {
                    Expr::Tuple(sides) => sides.elems.into_iter().collect(),
                    threads => vec![threads],
                });
            }
            _ => {
                let message = "a kernel's options are `block = N`, `cluster = N`, `resident = N`, `fast_math`, \
                    `simulated_on_cpu` and `for T in [..]`";
                return Err(syn::Error::new(name.span(), message));
            }
        }
        Ok(())
    }
}

impl Parse for Options {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let mut options = Self::default();
        while !input.is_empty() {
            options.parse_one(input)?;
            if !input.is_empty() {
                input.parse::<Token![,]>()?;
            }
        }
        Ok(options)
    }
}

impl Parse for Instance {
    fn parse(input: ParseStream) -> syn::Result<Self> {
        let (attributes, visibility) = (input.call(Attribute::parse_outer)?, input.parse()?);
        let name = if input.peek2(Token![=]) { Some((input.parse()?, input.parse::<Token![=]>()?).0) } else { None };
        let (generic, _) = (input.parse()?, input.parse::<Option<Token![;]>>()?);
        Ok(Self { attributes, visibility, name, generic })
    }
}
