//! The items that a graph becomes: a struct that builds and runs it, a function that nests it, and its worker.

use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote};
use syn::ext::IdentExt;
use syn::{Attribute, Error, Ident};

use super::body::Body;
use super::lengths::{evaluate, is_fixed, solve};
use super::resolve::Resolved;
use super::tree::{Array, Form, Graph, Header, Kind, Parameter, Role};

struct Generator<'a> {
    graph: &'a Graph,
    sizes: &'a [Ident],
    body: Body<'a>,
    has_errors: bool,
}

/// A graph with errors still gets its items, so that its uses add no errors of their own.
pub(super) fn generate(graph: &Graph, resolved: &Resolved) -> TokenStream {
    let mut generator =
        Generator { graph, sizes: &resolved.sizes, body: Body::new(graph), has_errors: !resolved.errors.is_empty() };
    let statements = generator.body.statements(&graph.body);
    let statements = generator.unless_faulty(statements);
    let errors = resolved.errors.iter().map(Error::to_compile_error);
    // A name that is declared twice can't be a parameter twice.
    if graph
        .parameters
        .iter()
        .enumerate()
        .any(|(index, it)| graph.parameters[..index].iter().any(|other| other.name == it.name))
    {
        return errors.collect();
    }
    let items = [generator.own_struct(&statements), generator.nesting_function(), generator.worker()];
    quote!(#(#errors)* #(#items)*)
}

impl Header {
    pub(super) fn conditions(&self) -> Vec<&Attribute> {
        self.attributes.iter().filter(|attribute| attribute.path().is_ident("cfg")).collect()
    }

    /// A type that uses each generic parameter.
    pub(super) fn marker(&self) -> TokenStream {
        let types = self.generics.type_params().map(|parameter| &parameter.ident);
        quote!(::core::marker::PhantomData<fn() -> (#(#types,)*)>)
    }
}

impl Generator<'_> {
    fn own_struct(&self, statements: &TokenStream) -> TokenStream {
        let Self { graph, sizes, body, .. } = self;
        let (Header { attributes, visibility, name, generics }, Body { runtime, builder, .. }) = (&graph.header, body);
        let ((declared, applied, clause), marker, conditions) =
            (generics.split_for_impl(), graph.header.marker(), graph.header.conditions());
        let [stream, options] = ["stream", "options"].map(local);
        let (constants, constant_types): (Vec<_>, Vec<_>) = graph
            .parameters
            .iter()
            .filter_map(|it| if let Role::Constant(ty) = &it.role { Some((&it.name, ty)) } else { None })
            .unzip();
        let declarations =
            graph.parameters.iter().map(|Parameter { name, role }| match (role, name.unraw().to_string()) {
                (Role::Scalar(ty), label) => quote!(let #name = #builder.scalar::<#ty>(#label);),
                (Role::Constant(_), _) => TokenStream::new(),
                (Role::Pin(kind, form), label) => body.declare(*kind, name, &label, form),
            });
        let (recorded, passed): (Vec<_>, Vec<_>) =
            graph.parameters.iter().map(|it| self.recorded_parameter(it)).unzip();
        let (taken, parts): (Vec<_>, Vec<_>) = graph.parameters.iter().filter_map(|it| self.run_parameter(it)).unzip();
        let recording = self.unless_faulty(quote! {
            let #builder = &#builder;
            #(#declarations)*
            Self::record(#builder, #(#sizes,)* #(#passed),*)?;
        });
        let (label, defaults, worker) = (name.unraw().to_string(), body.options(&graph.options), self.worker_name());
        quote! {
            #(#attributes)*
            #visibility struct #name #generics #clause { graph: #runtime::Graph, types: #marker }

            #(#conditions)*
            #[allow(dead_code, unused_mut, unused_variables, unused_parens, unused_braces, clippy::all)]
            impl #declared #name #applied #clause {
                /// Plans the graph for these sizes, to run on a device or a stream.
                pub fn build(#stream: &#runtime::Stream, #(#sizes: usize,)* #(#constants: #constant_types),*) -> #runtime::Result<Self> {
                    Self::build_with(#stream, #runtime::Options::new(), #(#sizes,)* #(#constants),*)
                }

                /// As [`build`](Self::build), with options for the graph and all its nodes.
                pub fn build_with(
                    #stream: &#runtime::Stream,
                    #options: impl ::core::convert::Into<#runtime::Options>,
                    #(#sizes: usize,)*
                    #(#constants: #constant_types),*
                ) -> #runtime::Result<Self> {
                    let #builder = #runtime::GraphBuilder::with_options(#stream, #label, #options.into().or(&#defaults));
                    { #recording }
                    ::core::result::Result::Ok(Self { graph: #builder.build()?, types: ::core::marker::PhantomData })
                }

                /// Queues one run.
                pub fn run(&mut self, #(#taken),*) -> #runtime::Result<()> {
                    // SAFETY: each list is an array of its own.
                    match &[#(&#parts[..]),*] { parts => unsafe { self.graph.run_parts(parts) } }
                }

                /// As [`run`](Self::run), one launch at a time. It waits, and gives the plan with the time of each.
                pub fn profile(&mut self, #(#taken),*) -> #runtime::Result<#runtime::graph::Explanation> {
                    // SAFETY: as in `run`.
                    match &[#(&#parts[..]),*] { parts => unsafe { self.graph.profile_parts(parts) } }
                }

                /// Hands the graph to a worker, which serves host data from many threads.
                pub fn into_worker(self) -> #runtime::Result<#worker #applied> {
                    ::core::result::Result::Ok(#worker { worker: #runtime::graph::Worker::new(self.graph)?, types: self.types })
                }

                fn record(#builder: &#runtime::GraphBuilder, #(#sizes: usize,)* #(#recorded),*) -> #runtime::Result<()> {
                    #statements
                    ::core::result::Result::Ok(())
                }
            }

            #(#conditions)*
            impl #declared ::core::ops::Deref for #name #applied #clause {
                type Target = #runtime::Graph;

                fn deref(&self) -> &#runtime::Graph {
                    &self.graph
                }
            }

            #(#conditions)*
            impl #declared ::core::ops::DerefMut for #name #applied #clause {
                fn deref_mut(&mut self) -> &mut #runtime::Graph {
                    &mut self.graph
                }
            }

            #(#conditions)*
            impl #declared ::core::fmt::Debug for #name #applied #clause {
                fn fmt(&self, f: &mut ::core::fmt::Formatter<'_>) -> ::core::fmt::Result {
                    ::core::fmt::Debug::fmt(&self.graph, f)
                }
            }
        }
    }

    /// A function of the graph's name, which records it inside another.
    fn nesting_function(&self) -> TokenStream {
        let Self { graph, sizes, body, .. } = self;
        let (Header { visibility, name: graph_name, generics, .. }, Body { runtime, builder, .. }) =
            (&graph.header, body);
        let ((declared, applied, clause), label) = (generics.split_for_impl(), graph_name.unraw().to_string());
        let (mut taken, mut equations, mut checks) = (Vec::new(), Vec::new(), Vec::new());
        for Parameter { name, role } in &graph.parameters {
            let (kind, form) = match role {
                Role::Scalar(ty) => {
                    taken.push(quote!(#name: impl #runtime::Scalar<#ty>));
                    continue;
                }
                Role::Constant(ty) => {
                    taken.push(quote!(#name: #ty));
                    continue;
                }
                Role::Pin(kind, form) => (*kind, form),
            };
            let (pin, declared_lengths) = (
                name.unraw().to_string(),
                form.lengths().iter().map(|len| evaluate(graph_name, &name.unraw().to_string(), len)),
            );
            let parameter = self.typed_parameter(name, kind, form, ["AsView", "AsViewMut"]);
            match form {
                Form::Array(Array { len, .. }) => {
                    let (bound, given) = (
                        is_fixed(len, generics).then(|| quote!(+ #runtime::graph::HasLength<{ #len }>)),
                        quote!(#runtime::AsView::as_view(&#name).len()),
                    );
                    taken.push(quote!(#parameter #bound));
                    checks
                        .push(quote!(#runtime::graph::typed::check_len(#label, #pin, #given, #(#declared_lengths)*)?;));
                    checks.extend(
                        (kind == Kind::Output).then(|| quote!(#runtime::graph::typed::restart(#builder, &mut #name)?;)),
                    );
                    equations.push((&**len, given));
                }
                Form::Group(_, sizes) => {
                    taken.push(parameter);
                    checks.push(quote!(#name.check(#label, #pin, #(#declared_lengths),*)?;));
                    checks.extend((kind == Kind::Output).then(|| quote!(#name.restart(#builder)?;)));
                    equations
                        .extend(sizes.iter().enumerate().map(|(index, size)| (size, quote!(#name.sizes()[#index]))));
                }
            }
        }
        let mut unknown = sizes.to_vec();
        let solved = solve(&equations, &mut unknown);
        let passed = graph.parameters.iter().map(|parameter| self.recorded_parameter(parameter).1);
        let (conditions, defaults) = (graph.header.conditions(), body.options(&graph.options));
        let recording = self.unless_faulty(quote! {
            #solved
            #runtime::graph::typed::nested(#builder, #label, #defaults, || {
                #(#checks)*
                <#graph_name #applied>::record(#builder, #(#sizes,)* #(#passed),*)
            })?;
        });
        let documentation = format!("Records [`struct@{label}`] as a node of another graph.");
        quote! {
            #(#conditions)*
            #[doc = #documentation]
            #[allow(dead_code, non_snake_case, unused_mut, unused_variables, unused_parens, unused_braces, clippy::all)]
            #visibility fn #graph_name #declared(#builder: &#runtime::GraphBuilder, #(#unknown: usize,)* #(#taken),*) -> #runtime::Result<()> #clause {
                #recording
                ::core::result::Result::Ok(())
            }
        }
    }

    fn worker(&self) -> TokenStream {
        let (header, runtime, worker) = (&self.graph.header, &self.body.runtime, self.worker_name());
        let (Header { visibility, name: graph_name, generics, .. }, all) = (header, local("arguments"));
        let ((declared, applied, clause), marker, conditions) =
            (generics.split_for_impl(), header.marker(), header.conditions());
        let parameter = |parameter: &Parameter| match (&parameter.role, &parameter.name) {
            (&Role::Pin(kind, ref form @ Form::Array(_)), name) => Some((
                self.typed_parameter(name, kind, form, ["graph::AsData", "graph::AsDataMut"]),
                match kind {
                    Kind::Input => quote!([#runtime::graph::AsData::as_data(&#name)]),
                    _ => quote!([#runtime::graph::AsDataMut::as_data_mut(&mut #name)]),
                },
            )),
            _ => self
                .run_parameter(parameter)
                .map(|(taken, part)| (taken, quote!(#part.map(#runtime::graph::Data::from)))),
        };
        let (taken, parts): (Vec<_>, Vec<_>) = self.graph.parameters.iter().filter_map(parameter).unzip();
        let documentation = format!("Runs [`struct@{}`] on host data, for many threads.", graph_name.unraw());
        quote! {
            #(#conditions)*
            #[doc = #documentation]
            #[derive(Debug)]
            #[allow(dead_code)]
            #visibility struct #worker #generics #clause { worker: #runtime::graph::Worker, types: #marker }

            #(#conditions)*
            #[allow(dead_code, unused_mut, clippy::all)]
            impl #declared #worker #applied #clause {
                /// Runs the graph once, and returns when the results are there.
                pub fn call(&self, #(#taken),*) -> #runtime::Result<()> {
                    let mut #all = ::std::vec::Vec::new();
                    #(#all.extend(#parts);)*
                    self.worker.call(&mut #all)
                }

                /// Gives the graph back.
                pub fn into_graph(self) -> #graph_name #applied {
                    #graph_name { graph: self.worker.into_graph(), types: self.types }
                }
            }
        }
    }

    /// How `record` takes a parameter, and how it is given one.
    fn recorded_parameter(&self, Parameter { name, role }: &Parameter) -> (TokenStream, TokenStream) {
        let runtime = &self.body.runtime;
        match role {
            Role::Scalar(ty) => (quote!(#name: #runtime::ScalarPin<#ty>), quote!(#runtime::ScalarPin::new(#name))),
            Role::Constant(ty) => (quote!(#name: #ty), quote!(#name)),
            Role::Pin(Kind::Input, Form::Array(Array { element, .. })) => {
                (quote!(#name: #runtime::View<'_, #element>), quote!(#runtime::AsView::as_view(&#name)))
            }
            Role::Pin(_, Form::Array(Array { element, .. })) => (
                quote!(mut #name: #runtime::ViewMut<'_, #element>),
                quote!(#runtime::AsViewMut::as_view_mut(&mut #name)),
            ),
            Role::Pin(Kind::Input, Form::Group(group, _)) => (quote!(#name: &#group), quote!(&#name)),
            Role::Pin(_, Form::Group(group, _)) => (quote!(mut #name: &mut #group), quote!(&mut #name)),
        }
    }

    /// How `run` takes a parameter, and an array of the arguments that it makes of it.
    fn run_parameter(&self, Parameter { name, role }: &Parameter) -> Option<(TokenStream, TokenStream)> {
        let runtime = &self.body.runtime;
        let (kind, form) = match role {
            Role::Constant(_) => return None,
            Role::Scalar(ty) => return Some((quote!(#name: #ty), quote!([#runtime::Argument::scalar(&#name)]))),
            Role::Pin(kind, form) => (*kind, form),
        };
        let arguments = match (kind, form) {
            (Kind::Input, Form::Array(_)) => quote!([#runtime::Argument::view(#runtime::AsView::as_view(&#name))]),
            (_, Form::Array(_)) => quote!([#runtime::Argument::view_mut(#runtime::AsViewMut::as_view_mut(&mut #name))]),
            (Kind::Input, Form::Group(..)) => quote!(#name.arguments()),
            (_, Form::Group(..)) => quote!(#name.arguments_mut()),
        };
        Some((self.typed_parameter(name, kind, form, ["AsView", "AsViewMut"]), arguments))
    }

    /// `bounds` are the runtime's traits for an array that is read, and for one that is written.
    fn typed_parameter(&self, name: &Ident, kind: Kind, form: &Form, bounds: [&str; 2]) -> TokenStream {
        let (runtime, mutability) = (&self.body.runtime, (kind != Kind::Input).then(|| quote!(mut)));
        let bound: TokenStream = bounds[usize::from(kind != Kind::Input)].parse().expect("it is a path");
        match form {
            Form::Array(Array { element, .. }) => quote!(#mutability #name: impl #runtime::#bound<#element>),
            Form::Group(group, _) => quote!(#mutability #name: &#mutability #group),
        }
    }

    fn unless_faulty(&self, statements: TokenStream) -> TokenStream {
        if self.has_errors { TokenStream::new() } else { statements }
    }

    fn worker_name(&self) -> Ident {
        format_ident!("{}Worker", self.graph.header.name)
    }
}

pub(super) fn local(name: &str) -> Ident {
    Ident::new(name, Span::mixed_site())
}
