//! What a path means.

use proc_macro2::{Ident, Span};
use syn::UseTree;

use super::{ItemId, Items, Kind, ModuleId, Place, Source, Syntax, names};
use crate::front::Error;
use crate::front::types::Scalar;

/// The most `use` lines that one path is followed through.
const IMPORT_LIMIT: usize = 32;

/// A segment of a path. The empty name stands for a leading `::`.
#[derive(Clone, Debug)]
pub(crate) struct Name {
    pub text: String,
    pub ident: Option<Ident>,
}

/// Where a path stands.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Position {
    Trait,
    Other,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Resolved {
    Item(ItemId),
    Scalar(Scalar),
    /// A constant such as `PI`, and its type if the path gives that away.
    FloatConstant(f64, Option<Scalar>),
    /// A trait that needs no `impl` to be found.
    Marker,
}

pub(crate) enum Unresolved {
    /// It leads out of the macro's input, to this item.
    Outside(Vec<Name>),
    /// A glob import of this outside enum may be what it names.
    OutsideGlob(Vec<Name>),
    Error(Error),
}

/// An item, and the segments that follow it: a variant or an associated item.
type Resolution = Result<(Resolved, Vec<Name>), Unresolved>;

impl Name {
    pub fn new(ident: &Ident) -> Self {
        Self { text: ident.to_string(), ident: Some(ident.clone()) }
    }

    pub fn of_path(path: &syn::Path) -> Vec<Self> {
        let root = path.leading_colon.map(|_| Self::implied(""));
        root.into_iter().chain(path.segments.iter().map(|segment| Self::new(&segment.ident))).collect()
    }

    pub fn span(&self) -> Span {
        self.ident.as_ref().map_or_else(Span::call_site, Ident::span)
    }

    pub fn join(path: &[Self]) -> String {
        path.iter().map(|name| &*name.text).collect::<Vec<_>>().join("::")
    }

    pub fn is_capitalized(&self) -> bool {
        self.text.trim_start_matches('_').starts_with(char::is_uppercase)
    }

    fn implied(text: &str) -> Self {
        Self { text: text.into(), ident: None }
    }
}

impl From<Unresolved> for Error {
    fn from(unresolved: Unresolved) -> Self {
        match unresolved {
            Unresolved::Error(error) => error,
            Unresolved::Outside(path) | Unresolved::OutsideGlob(path) => Self::doubtful(
                path[path.len() - 1].span(),
                format!("the kernel compiler cannot see `{}`\nMark its definition `#[device]`.", Name::join(&path)),
            ),
        }
    }
}

impl Items {
    pub fn resolve(&mut self, module: ModuleId, path: &[Name], position: Position) -> Resolution {
        self.resolve_lexically(module, path, position, IMPORT_LIMIT)
    }

    fn resolve_lexically(&mut self, module: ModuleId, path: &[Name], position: Position, fuel: usize) -> Resolution {
        let (first, rest) = (&*path[0].text, &path[1..]);
        if !matches!(first, "self" | "super" | "crate")
            && let Some(found) = self.resolve_within(module, path, position, fuel)
        {
            return found;
        }
        match (self.modules[module.0].place, first) {
            (Place::Block(around), _) => return self.resolve_lexically(around, path, position, fuel),
            (Place::Unit, "self")
                if !rest.is_empty()
                    && let Some(found) = self.resolve_within(module, rest, position, fuel) =>
            {
                return found;
            }
            (Place::Library(here), "self" | "super" | "crate") => {
                let parent = here.rsplit_once("::").map_or("", |split| split.0);
                let start =
                    [("self", here), ("super", parent)].into_iter().find(|it| it.0 == first).map_or("", |it| it.1);
                return self.resolve_in_library(start, rest, position, fuel);
            }
            _ => {}
        }
        let is_ours = |name: &Name| matches!(&*name.text, "" | "gpu_runtime" | "gpu_language" | "prelude");
        let skipped = path[..path.len() - 1].iter().take_while(|name| is_ours(name)).count();
        if let Some(found) = self.resolve_well_known(&path[skipped..], position, fuel) {
            return found;
        }
        let length = path.iter().position(Name::is_capitalized).map_or(path.len(), |item| item + 1);
        let (outside, key) = (&path[..length], Name::join(&path[..length]));
        match self.modules[module.0].place {
            Place::Unit => match self.linked(module, &key) {
                Some(item) => Ok((Resolved::Item(item), path[length..].to_vec())),
                None => Err(Unresolved::Outside(outside.to_vec())),
            },
            _ => Err(not_in_library(path)),
        }
    }

    fn resolve_well_known(&mut self, path: &[Name], position: Position, fuel: usize) -> Option<Resolution> {
        let (first, rest) = (&*path[0].text, &path[1..]);
        match (Scalar::named(first), rest) {
            (scalar, [consts, name]) if consts.text == "consts" => return Some(float_constant(name, scalar)),
            (Some(scalar), _) => return Some(Ok((Resolved::Scalar(scalar), rest.to_vec()))),
            (_, [name]) if first == "consts" => return Some(float_constant(name, None)),
            (_, []) if names::float_constant(first).is_some() => return Some(float_constant(&path[0], None)),
            _ => {}
        }
        if position == Position::Trait && names::is_marker(&path[path.len() - 1].text) {
            return Some(Ok((Resolved::Marker, Vec::new())));
        }
        if let Some(message) = names::refusal(first) {
            return Some(Err(Unresolved::Error(Error::refused(path[0].span(), message))));
        }
        let (module, inner) = names::well_known(first, position, rest.is_empty())?.split_first()?;
        let located = |text: &&str| Name { text: (*text).into(), ..path[0].clone() };
        let path: Vec<Name> = inner.iter().map(located).chain(rest.iter().cloned()).collect();
        if *module == "core" && inner.is_empty() {
            // The first type in a path into `std` says enough: `std::sync::atomic::Ordering`, `std::f32::consts::PI`.
            let is_type = |name: &Name| name.is_capitalized() || Scalar::named(&name.text).is_some();
            if let Some(start) = path.iter().position(is_type)
                && let Some(found) = self.resolve_well_known(&path[start..], position, fuel)
            {
                return Some(found);
            }
        }
        Some(self.resolve_in_library(module, &path, position, fuel))
    }

    fn resolve_in_library(&mut self, module: &str, path: &[Name], position: Position, fuel: usize) -> Resolution {
        let separator = if module.is_empty() { "" } else { "::" };
        let child = format!("{module}{separator}{}", path.first().ok_or_else(|| not_in_library(path))?.text);
        if path.len() > 1 && self.library_module(&child).is_some() {
            return self.resolve_in_library(&child, &path[1..], position, fuel);
        }
        let module = self.library_module(module).ok_or_else(|| not_in_library(path))?;
        self.resolve_within(module, path, position, fuel).unwrap_or_else(|| Err(not_in_library(path)))
    }

    /// Looks among a module's own items and imports.
    fn resolve_within(
        &mut self,
        module: ModuleId,
        path: &[Name],
        position: Position,
        fuel: usize,
    ) -> Option<Resolution> {
        let (first, rest) = (&path[0], &path[1..]);
        if let Some(item) =
            self.find(module, &first.text).filter(|it| rest.is_empty() || self[*it].kind != Kind::Function)
        {
            return Some(Ok((Resolved::Item(item), rest.to_vec())));
        }
        let (mut named, mut globs) = (None, Vec::new());
        for index in 0..self.modules[module.0].items.len() {
            let import = self.modules[module.0].items[index];
            let is_irrelevant = |text: &str| !text.contains(&*first.text) && !text.contains('*');
            if self[import].kind != Kind::Use
                || matches!(self[import].source, Source::Text(text) if is_irrelevant(text))
            {
                continue;
            }
            if let Ok(Syntax::Use { tree, is_absolute }) = self.syntax(import).as_deref() {
                let mut prefix = Vec::from_iter(is_absolute.then(|| Name::implied("")));
                find_import(tree, &mut prefix, &first.text, &mut named, &mut globs);
            }
        }
        let fuel = fuel.checked_sub(1)?;
        // `use erf::erf` names the module first.
        if let Some(target) =
            named.filter(|target| target[0].text != first.text || (rest.is_empty() && target.len() > 1))
        {
            let full: Vec<Name> = target.into_iter().chain(rest.iter().cloned()).collect();
            return Some(self.resolve_lexically(module, &full, position, fuel));
        }
        globs.into_iter().find_map(|prefix| self.resolve_through_glob(module, prefix, path, fuel))
    }

    /// Follows a glob import of an enum or of `std`. What the glob of another module brings, rustc finds.
    fn resolve_through_glob(
        &mut self,
        module: ModuleId,
        prefix: Vec<Name>,
        path: &[Name],
        fuel: usize,
    ) -> Option<Resolution> {
        let is_std = prefix.iter().take(2).any(|name| matches!(&*name.text, "std" | "core"));
        if prefix.iter().any(|name| name.text == path[0].text)
            || matches!(&*path[0].text, "std" | "core" | "crate" | "super")
        {
            return None;
        }
        if !prefix.last()?.is_capitalized() {
            let full: Vec<Name> = prefix.into_iter().chain(path.iter().cloned()).collect();
            return is_std.then(|| self.resolve_lexically(module, &full, Position::Other, fuel).ok().map(Ok))?;
        }
        // Other globs are not followed from here, so that two do not chase each other.
        match self.resolve_lexically(module, &prefix, Position::Other, fuel.min(2)) {
            Ok((Resolved::Item(adt), _)) if self[adt].kind == Kind::Adt => {
                let has_variant = self.syntax(adt).ok()?.adt().variants.iter().any(|it| it.0 == path[0].text);
                has_variant.then(|| Ok((Resolved::Item(adt), path.to_vec())))
            }
            Err(Unresolved::Outside(outside)) if path[0].is_capitalized() => {
                Some(Err(Unresolved::OutsideGlob(outside)))
            }
            _ => None,
        }
    }
}

fn find_import(
    tree: &UseTree,
    prefix: &mut Vec<Name>,
    wanted: &str,
    named: &mut Option<Vec<Name>>,
    globs: &mut Vec<Vec<Name>>,
) {
    let mut offer = |original: &Ident, visible: &Ident| {
        let own = (original != "self").then(|| Name::new(original));
        let target: Vec<Name> = prefix.iter().cloned().chain(own).collect();
        if visible == wanted || (visible == "self" && target.last().is_some_and(|name| name.text == wanted)) {
            *named = Some(target);
        }
    };
    match tree {
        UseTree::Name(it) => offer(&it.ident, &it.ident),
        UseTree::Rename(it) => offer(&it.ident, &it.rename),
        UseTree::Glob(_) => globs.push(prefix.clone()),
        UseTree::Group(group) => group.items.iter().for_each(|tree| find_import(tree, prefix, wanted, named, globs)),
        UseTree::Path(it) => {
            prefix.push(Name::new(&it.ident));
            find_import(&it.tree, prefix, wanted, named, globs);
            prefix.pop();
        }
    }
}

fn float_constant(name: &Name, ty: Option<Scalar>) -> Resolution {
    let value = names::float_constant(&name.text).ok_or_else(|| not_in_library(std::slice::from_ref(name)))?;
    Ok((Resolved::FloatConstant(value, ty), Vec::new()))
}

fn not_in_library(path: &[Name]) -> Unresolved {
    let span = path.last().map_or_else(Span::call_site, Name::span);
    let message = format!("kernels have no `{}`\nWrite what you need as a `#[device]` function.", Name::join(path));
    Unresolved::Error(Error::doubtful(span, message))
}
