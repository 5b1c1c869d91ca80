//! Checks a template's PTX with a stand-in for each splice, and adds the header that it lacks.
//!
//! A loop's body is checked once. Alternatives that are whole statements are checked one after the other, and those
//! inside a statement in passes of their own.

use gpu_compiler::syntax::{self, Checked, Needs, Span};
use quote::quote;
use syn::Error;

use super::body::{Kind, Origin, Part};
use super::render::text_variable;

/// Stands for a splice, as PTX reads it both as a name and as a number.
const STAND_IN: &str = "WARP_SZ";

/// Checks a module, completes its header, and returns what its instructions need.
pub fn module(parts: &mut Vec<Part>, origin: &Origin) -> Result<Needs, Vec<Error>> {
    let mut header = Header::default();
    let needs = in_passes(parts, &mut |sample| {
        let module = syntax::parse(&sample.text).map_err(|error| vec![error])?;
        header = Header {
            version: module.version.map(|((major, minor), span)| (major * 10 + minor, sample.end_of_top_part(span))),
            target: module.target.last().map(|last| {
                let numbers = module.target.iter().filter_map(|word| word.text.strip_prefix("sm_"));
                let sm = numbers.filter_map(|number| number.trim_end_matches(char::is_alphabetic).parse().ok()).max();
                (sm.unwrap_or(0), sample.end_of_top_part(last.span))
            }),
            has_address_size: module.address_size.is_some(),
        };
        syntax::check_module(&sample.text, &module, &sample.holes)
    })?;
    Ok(needs.and(header.complete(parts, origin)))
}

/// Checks a fragment, marks the names that it declares, and returns what its instructions need.
pub fn fragment(parts: &[Part]) -> Result<Needs, Vec<Error>> {
    in_passes(parts, &mut |sample| {
        let checked = syntax::check_template_fragment(&sample.text, &[], &sample.holes)?;
        for name in &checked.own_names {
            let start = name.start + usize::from(sample.text[name.start..].starts_with('%'));
            let (offset, part, _) = sample.part_at(name.start);
            if let Kind::Text(_, renamed) = &part.kind {
                renamed.borrow_mut().push(start - offset);
            }
        }
        Ok(checked)
    })
}

type Check<'a> = &'a mut dyn FnMut(&Sample) -> Result<Checked, Vec<syntax::Error>>;

fn in_passes(parts: &[Part], check: Check) -> Result<Needs, Vec<Error>> {
    let mut needs = Needs::LEAST;
    while has_unchecked(parts) {
        let mut sample = Sample::default();
        for (index, part) in parts.iter().enumerate() {
            sample.top_index = index;
            sample.add(part);
        }
        let checked =
            check(&sample).map_err(|errors| errors.iter().map(|error| sample.locate(error)).collect::<Vec<_>>())?;
        needs = needs.and(checked.needs);
    }
    Ok(needs)
}

fn has_unchecked(parts: &[Part]) -> bool {
    parts.iter().any(|part| match &part.kind {
        Kind::If(_, chosen, otherwise) => has_unchecked(chosen) || has_unchecked(otherwise),
        Kind::For(_, body) => has_unchecked(body),
        _ => !part.is_checked.get(),
    })
}

/// One text that the template could stand for.
#[derive(Default)]
struct Sample<'a> {
    text: String,
    holes: Vec<Span>,
    /// Where each part starts, and the index of the outermost part that holds it.
    parts: Vec<(usize, &'a Part, usize)>,
    top_index: usize,
}

impl<'a> Sample<'a> {
    fn add(&mut self, part: &'a Part) {
        part.is_checked.set(true);
        self.parts.push((self.text.len(), part, self.top_index));
        match &part.kind {
            Kind::Text(text, _) => self.text.push_str(text),
            Kind::Value(_) | Kind::TypeName(_) => self.add_hole(),
            Kind::Statement(_) => {}
            Kind::For(_, body) => body.iter().for_each(|part| self.add(part)),
            Kind::If(_, chosen, otherwise) if self.ends_statement() && is_whole(chosen) => {
                chosen.iter().chain(otherwise).for_each(|part| self.add(part));
            }
            Kind::If(_, chosen, otherwise) => {
                let branch = if has_unchecked(otherwise) && !has_unchecked(chosen) { otherwise } else { chosen };
                branch.iter().for_each(|part| self.add(part));
            }
            Kind::Include(_, arguments) => {
                // Its text is in braces, and `fence` takes any operands.
                self.text.push_str("{ fence ");
                for (index, argument) in arguments.iter().enumerate() {
                    self.text.push_str(if index == 0 { "" } else { ", " });
                    argument.iter().for_each(|part| self.add(part));
                }
                self.text.push_str("; }");
            }
        }
    }

    fn ends_statement(&self) -> bool {
        let text = self.text.trim_end();
        text.is_empty() || text.ends_with([';', '{', '}', ':']) || text.ends_with(|last: char| last.is_ascii_digit())
    }

    fn add_hole(&mut self) {
        let word = self.text.rsplit(char::is_whitespace).next().unwrap_or_default();
        let stand_in = match word.rsplit_once('.').map(|(_, stem)| stem) {
            Some("") => "b32",
            Some("v") => "2",
            Some("b" | "u" | "s" | "f") => "32",
            _ if word.ends_with('<') => "4294967295",
            _ if self.text.trim_end().ends_with(".version") => "9.0",
            _ => STAND_IN,
        };
        self.holes.push(Span { start: self.text.len(), end: self.text.len() + stand_in.len() });
        self.text.push_str(stand_in);
    }

    fn part_at(&self, offset: usize) -> (usize, &'a Part, usize) {
        self.parts[self.parts.partition_point(|&(start, ..)| start <= offset).saturating_sub(1)]
    }

    /// The index after the outermost part in which `span` ends.
    fn end_of_top_part(&self, span: Span) -> usize {
        self.part_at(span.end - 1).2 + 1
    }

    fn locate(&self, error: &syntax::Error) -> Error {
        let message = error.message.replace(STAND_IN, "@(..)");
        let (first, last) =
            (&self.part_at(error.span.start).1.origin, &self.part_at(error.span.end.max(1) - 1).1.origin);
        if first.place.is_some() {
            return first.error(message);
        }
        let ends = [first.span, last.span].map(|span| proc_macro2::Ident::new("_", span));
        Error::new_spanned(quote!(#(#ends)*), message)
    }
}

/// Whether parts end where a statement does.
fn is_whole(parts: &[Part]) -> bool {
    match parts
        .iter()
        .map(|part| &part.kind)
        .rfind(|kind| !matches!(kind, Kind::Text(text, _) if text.trim().is_empty()))
    {
        Some(Kind::Text(text, _)) => text.ends_with([';', '}', ':']),
        Some(Kind::If(_, inner, _) | Kind::For(_, inner)) => is_whole(inner),
        Some(Kind::Value(_) | Kind::TypeName(_)) => false,
        Some(Kind::Statement(_) | Kind::Include(..)) | None => true,
    }
}

/// The directives that a template has itself, each with the index of the part after it.
#[derive(Default)]
struct Header {
    version: Option<(u32, usize)>,
    target: Option<(u32, usize)>,
    has_address_size: bool,
}

impl Header {
    /// Inserts the other directives in the order that PTX requires, and returns what the template's own target needs.
    fn complete(self, parts: &mut Vec<Part>, origin: &Origin) -> Needs {
        let text = text_variable();
        let after_version = self.version.map_or(0, |(_, index)| index);
        if !self.has_address_size {
            parts.insert(
                self.target.map_or(after_version, |(_, index)| index),
                Part::text("\n.address_size 64\n", origin),
            );
        }
        match (self.target, self.version) {
            (Some(_), _) => {}
            (None, Some((version, _))) if version < Needs::version_for(Needs::LEAST.sm) => {
                parts.insert(
                    after_version,
                    Part::text(format!("\n.target sm_{}", Needs::newest_target(version)), origin),
                );
            }
            (None, _) => parts.insert(after_version, Part::new(Kind::Statement(quote!(#text.target();)), origin)),
        }
        if self.version.is_none() {
            parts.insert(0, Part::new(Kind::Statement(quote!(#text.version();)), origin));
        }
        Needs { version: Needs::version_for(self.target.map_or(0, |(sm, _)| sm)), ..Needs::LEAST }
    }
}
