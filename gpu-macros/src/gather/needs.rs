//! Finds the paths that lead out of a unit. It goes by syntax alone, since a generic function has no types yet.

use std::collections::BTreeMap;

use syn::visit::{self, Visit};
use syn::{Expr, Path};

use super::{Job, Needs, Purpose};
use crate::front::Program;
use crate::front::bindings::Bindings;
use crate::front::check::{captured_names, is_binding, macro_arguments};
use crate::front::items::{ItemId, ModuleId, Name, Position, Resolved, Syntax, Unresolved};
use crate::kernel::{Instance, Options};

pub(super) fn find(program: &mut Program, root: ModuleId, job: &Job) -> Needs {
    let mut finder = Finder {
        program,
        module: root,
        names: Bindings::new(),
        paths: BTreeMap::new(),
        globs: BTreeMap::new(),
        float_constants: BTreeMap::new(),
    };
    finder.items_of(root);
    if matches!(job.purpose, Purpose::Instantiate)
        && let Ok(instance) = syn::parse2::<Instance>(job.details.clone())
    {
        finder.path(None, &instance.generic, Position::Other);
    }
    let are_partial = !finder.globs.is_empty();
    Needs {
        paths: if are_partial { finder.globs } else { finder.paths },
        are_partial,
        float_constants: finder.float_constants,
    }
}

struct Finder<'a> {
    program: &'a mut Program,
    module: ModuleId,
    /// The locals and the generic parameters in scope.
    names: Bindings<()>,
    paths: BTreeMap<String, Vec<Name>>,
    globs: BTreeMap<String, Vec<Name>>,
    float_constants: BTreeMap<String, syn::Ident>,
}

impl Finder<'_> {
    fn items_of(&mut self, module: ModuleId) {
        let locals = std::mem::replace(&mut self.names, Bindings::new());
        ["Self", "self"].into_iter().for_each(|name| self.names.push(name.into(), ()));
        self.program.items.items_of(module).to_vec().into_iter().for_each(|item| self.item(item));
        self.names = locals;
    }

    /// What does not parse is reported when a kernel uses it.
    fn item(&mut self, item: ItemId) {
        let (Ok(syntax), Ok(parameters)) = (self.program.items.syntax(item), self.program.parameter_names(item)) else {
            return;
        };
        let outer = self.names.len();
        parameters.into_iter().for_each(|name| self.names.push(name, ()));
        syntax.generics().into_iter().for_each(|generics| self.visit_generics(generics));
        match &*syntax {
            Syntax::Function { attributes, signature, body } => {
                if let Ok(options) = Options::of(attributes) {
                    options
                        .block
                        .iter()
                        .flatten()
                        .chain(&options.cluster)
                        .chain(&options.resident)
                        .for_each(|it| self.visit_expr(it));
                    options.instances.iter().flat_map(|it| &it.1).for_each(|it| self.visit_generic_argument(it));
                }
                signature.inputs.iter().for_each(|input| self.visit_fn_arg(input));
                self.visit_return_type(&signature.output);
                body.iter().for_each(|body| self.visit_block(body));
            }
            Syntax::Constant { ty, value } => {
                self.visit_type(ty);
                value.iter().for_each(|value| self.visit_expr(value));
            }
            Syntax::Adt(adt) => {
                for (_, fields, discriminant) in &adt.variants {
                    fields.iter().for_each(|field| self.visit_type(&field.ty));
                    discriminant.iter().for_each(|value| self.visit_expr(value));
                }
            }
            Syntax::Alias { ty, .. } => ty.iter().for_each(|ty| self.visit_type(ty)),
            Syntax::Trait { supertraits, .. } => {
                supertraits.iter().for_each(|bound| self.visit_type_param_bound(bound))
            }
            Syntax::Impl { implemented, subject, .. } => {
                implemented.iter().for_each(|path| self.path(None, path, Position::Trait));
                self.visit_type(subject);
            }
            Syntax::Use { .. } => {}
        }
        self.program.items[item].members.clone().into_iter().for_each(|member| self.item(member));
        self.names.truncate(outer);
    }

    fn path(&mut self, qualified: Option<&syn::QSelf>, path: &Path, position: Position) {
        path.segments.iter().for_each(|segment| self.visit_path_arguments(&segment.arguments));
        let mut names = Name::of_path(path);
        let Some(qualified) = qualified else { return self.need(&names, position) };
        self.visit_type(&qualified.ty);
        if qualified.position > 0 {
            names.truncate(names.len() - (path.segments.len() - qualified.position));
            self.need(&names, Position::Trait);
        }
    }

    fn need(&mut self, path: &[Name], position: Position) {
        let first = &path[0];
        if (path.len() == 1 || first.is_capitalized()) && self.names.of(&first.text).next().is_some() {
            return;
        }
        match self.program.items.resolve(self.module, path, position) {
            Err(Unresolved::Outside(path)) => _ = self.paths.entry(Name::join(&path)).or_insert(path),
            Err(Unresolved::OutsideGlob(path)) => _ = self.globs.entry(Name::join(&path)).or_insert(path),
            Ok((Resolved::FloatConstant(_, None), _)) if path.len() == 1 => {
                self.float_constants.extend(first.ident.clone().map(|ident| (first.text.clone(), ident)));
            }
            Ok(_) | Err(Unresolved::Error(_)) => {}
        }
    }

    /// A lowercase name can be a function only where one is called or passed. Elsewhere it is a local, or a typo.
    fn maybe_function(&mut self, expression: &Expr) {
        match expression {
            Expr::Path(it) => self.path(it.qself.as_ref(), &it.path, Position::Other),
            Expr::Group(syn::ExprGroup { expr, .. }) | Expr::Reference(syn::ExprReference { expr, .. }) => {
                self.maybe_function(expr)
            }
            _ => self.visit_expr(expression),
        }
    }

    fn scoped(&mut self, inside: impl FnOnce(&mut Self)) {
        let outer = self.names.len();
        inside(self);
        self.names.truncate(outer);
    }
}

impl Visit<'_> for Finder<'_> {
    fn visit_block(&mut self, block: &syn::Block) {
        let around = self.module;
        self.module = self.program.items.enter_block(block, around);
        if self.module != around {
            self.items_of(self.module);
        }
        self.scoped(|finder| visit::visit_block(finder, block));
        self.module = around;
    }

    fn visit_item(&mut self, _: &syn::Item) {}

    fn visit_local(&mut self, local: &syn::Local) {
        if let Some(init) = &local.init {
            self.maybe_function(&init.expr);
            init.diverge.iter().for_each(|(_, block)| self.visit_expr(block));
        }
        self.visit_pat(&local.pat);
    }

    fn visit_arm(&mut self, arm: &syn::Arm) {
        self.scoped(|finder| visit::visit_arm(finder, arm));
    }

    fn visit_expr(&mut self, expression: &Expr) {
        match expression {
            Expr::Path(it)
                if it.qself.is_none() && it.path.get_ident().is_some_and(|it| !Name::new(it).is_capitalized()) => {}
            Expr::Call(it) => [&*it.func].into_iter().chain(&it.args).for_each(|part| self.maybe_function(part)),
            Expr::MethodCall(it) => {
                self.visit_expr(&it.receiver);
                it.turbofish.iter().for_each(|arguments| self.visit_angle_bracketed_generic_arguments(arguments));
                it.args.iter().for_each(|argument| self.maybe_function(argument));
            }
            Expr::Struct(it) => {
                self.path(it.qself.as_ref(), &it.path, Position::Other);
                it.fields
                    .iter()
                    .map(|field| &field.expr)
                    .chain(it.rest.as_deref())
                    .for_each(|part| self.maybe_function(part));
            }
            Expr::Let(it) => {
                self.visit_expr(&it.expr);
                self.visit_pat(&it.pat);
            }
            Expr::ForLoop(it) => self.scoped(|finder| {
                it.attrs.iter().for_each(|attribute| finder.visit_attribute(attribute));
                finder.visit_expr(&it.expr);
                finder.visit_pat(&it.pat);
                finder.visit_block(&it.body);
            }),
            Expr::If(it) => {
                self.scoped(|finder| {
                    finder.visit_expr(&it.cond);
                    finder.visit_block(&it.then_branch);
                });
                it.else_branch.iter().for_each(|(_, otherwise)| self.visit_expr(otherwise));
            }
            Expr::While(_) | Expr::Closure(_) => self.scoped(|finder| visit::visit_expr(finder, expression)),
            _ => visit::visit_expr(self, expression),
        }
    }

    fn visit_expr_path(&mut self, it: &syn::ExprPath) {
        self.path(it.qself.as_ref(), &it.path, Position::Other);
    }

    fn visit_type_path(&mut self, it: &syn::TypePath) {
        if !it.path.is_ident("str") {
            self.path(it.qself.as_ref(), &it.path, Position::Other);
        }
    }

    fn visit_trait_bound(&mut self, bound: &syn::TraitBound) {
        self.path(None, &bound.path, Position::Trait);
    }

    fn visit_pat(&mut self, pattern: &syn::Pat) {
        match pattern {
            syn::Pat::Ident(it) if is_binding(it) => self.names.push(it.ident.to_string(), ()),
            syn::Pat::Ident(it) => self.need(&[Name::new(&it.ident)], Position::Other),
            syn::Pat::Struct(syn::PatStruct { qself, path, .. })
            | syn::Pat::TupleStruct(syn::PatTupleStruct { qself, path, .. }) => {
                self.path(qself.as_ref(), path, Position::Other);
            }
            _ => {}
        }
        visit::visit_pat(self, pattern);
    }

    fn visit_attribute(&mut self, attribute: &syn::Attribute) {
        if attribute.path().is_ident("unroll")
            && let Ok(factor) = attribute.parse_args()
        {
            self.visit_expr(&factor);
        }
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        for argument in macro_arguments(call).map(|parsed| parsed.1).unwrap_or_default() {
            self.visit_expr(&argument);
            if let Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(format), .. }) = argument {
                let constants =
                    captured_names(&format.value()).into_iter().filter(|name| name.starts_with(char::is_uppercase));
                for mut constant in constants.filter_map(|name| syn::parse_str::<syn::Ident>(&name).ok()) {
                    constant.set_span(format.span());
                    self.need(&[Name::new(&constant)], Position::Other);
                }
            }
        }
    }
}
