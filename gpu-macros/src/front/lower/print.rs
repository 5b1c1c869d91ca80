//! Assertions and printing. A kernel logs raw words, and the host formats them with Rust's own `format!`.

use gpu_compiler::ir::{Effect, Operator, Type, Value};
use proc_macro2::Span;

use super::expression::Purpose;
use super::place::Place;
use super::shape::TAG;
use super::{Leaf, Lowerer};
use crate::front::items::ItemId;
use crate::front::tree::{Expr, Message};
use crate::front::types::{Head, Scalar, Ty};
use crate::front::{Error, Result};

/// The most numbers in one message.
const WORDS_LIMIT: usize = 256;

impl Lowerer<'_> {
    pub(super) fn assert(&mut self, condition: Option<&Expr>, message: &Message, span: Span) -> Result<()> {
        let holds = condition.map_or(Ok(self.out.boolean(false)), |condition| self.scalar(condition))?;
        self.at(span);
        let site = self.site(true, &message.fallback, None);
        self.fork(holds, &mut |lowerer, holds| {
            if !holds
                && !message.arguments.is_empty()
                && let Ok((words, formatter)) = lowerer.format(message)?
            {
                lowerer.sites[site as usize].formatter = Some((words.len(), formatter));
                lowerer.out.effect(Effect::Print(site), words, &[]);
            }
            Ok(())
        })?;
        self.out.check(holds, site);
        Ok(())
    }

    pub(super) fn print(&mut self, message: &Message, span: Span) -> Result<()> {
        let (words, formatter) = self.format(message)?.map_err(|argument| {
            let message = format!(
                "a kernel cannot print `{}`\nPrint up to {WORDS_LIMIT} numbers, in tuples, arrays and types that derive `Debug`.",
                self.program.describe(&argument.ty)
            );
            Error::refused(argument.span, message)
        })?;
        self.at(span);
        let site = self.site(false, &message.fallback, Some((words.len(), formatter)));
        self.out.effect(Effect::Print(site), words, &[]);
        Ok(())
    }

    /// The words to log and a closure that formats them, or the argument that cannot be printed.
    fn format<'m>(&mut self, message: &'m Message) -> Result<std::result::Result<(Vec<Value>, String), &'m Expr>> {
        let (mut words, mut closure) = (Vec::new(), format!("|words| ::std::format!({:?}", message.format));
        for (name, argument) in &message.arguments {
            let place = self.place(argument, Purpose::Read)?;
            let Some(rebuilt) = self.log(place, &argument.ty, &mut words)? else { return Ok(Err(argument)) };
            closure += &name.as_ref().map_or(format!(", {rebuilt}"), |name| format!(", {name} = {rebuilt}"));
        }
        Ok(Ok((words, closure + ")")))
    }

    /// Adds a value to `words`, and gives a Rust expression that rebuilds it from them.
    fn log(&mut self, place: Place, ty: &Ty, words: &mut Vec<Value>) -> Result<Option<String>> {
        let (place, ty) = self.peel(place, ty)?;
        let word = format!("words[{}]", words.len());
        Ok(match self.program.table.shallow(&ty) {
            _ if words.len() >= WORDS_LIMIT => None,
            Ty::Scalar(scalar) => {
                let value = self.read_scalar(place, &ty)?;
                let bits = if scalar.ty.is_float() {
                    self.out.convert(Operator::Bitcast, value, Type::unsigned(scalar.ty.size()))
                } else {
                    value
                };
                words.push(self.out.cast(bits, Type::U64));
                Some(match scalar.ty {
                    Type::Bool => format!("({word} != 0)"),
                    Type::F32 | Type::F64 => format!("{}::from_bits({word} as _)", scalar.name()),
                    _ => format!("({word} as {})", scalar.name()),
                })
            }
            Ty::Text => {
                if let Leaf::Text(text) = self.read(place, &ty)?[0] {
                    Some(format!("{:?}", self.texts[text]))
                } else {
                    None
                }
            }
            Ty::Of(Head::Tuple, _) => {
                self.log_variant(place, &ty, 0, words)?.map(|fields| format!("({})", fields.concat()))
            }
            Ty::Of(Head::Array | Head::Slice, parts) => {
                let ((start, length), mut elements) = (self.elements(place, &ty)?, String::new());
                let Some(length @ ..=256) = self.out.known(length) else { return Ok(None) };
                for index in 0..length {
                    let index = self.usize(index);
                    let element = self.element(start, index, start.guard, &parts[0])?;
                    let Some(rebuilt) = self.log(element, &parts[0], words)? else { return Ok(None) };
                    elements += &(rebuilt + ",");
                }
                Some(if length == 0 { "[0; 0]".into() } else { format!("[{elements}]") })
            }
            Ty::Of(Head::Adt(adt), _) if self.program.items.library_path(adt) == Some("core::half") => {
                let name = self.program.items[adt].name.clone();
                self.log_variant(place, &ty, 0, words)?.map(|bits| format!("host::{name}::from_bits({})", bits[0]))
            }
            Ty::Of(Head::Adt(adt), _) => self.log_derived(place, &ty, adt, words)?,
            _ => None,
        })
    }

    /// Each field, followed by a comma.
    fn log_variant(
        &mut self,
        place: Place,
        ty: &Ty,
        variant: usize,
        words: &mut Vec<Value>,
    ) -> Result<Option<Vec<String>>> {
        let mut fields = Vec::new();
        for member in &self.shape(ty)?.variants[variant] {
            let field = self.member(place, member);
            fields.push(self.log(field, &member.ty, words)?.map(|rebuilt| rebuilt + ","));
        }
        Ok(fields.into_iter().collect())
    }

    /// The type may be out of the kernel's sight, so a look-alike stands in: an enum prints as its variant.
    fn log_derived(&mut self, place: Place, ty: &Ty, adt: ItemId, words: &mut Vec<Value>) -> Result<Option<String>> {
        let syntax = self.program.items.syntax(adt)?;
        if !syntax.adt().derives.iter().any(|name| name == "Debug") {
            return Ok(None);
        }
        let mut tag = "0".to_owned();
        if syntax.adt().is_enum {
            tag = self.log(place, &Ty::Scalar(Scalar::new(TAG)), words)?.unwrap_or(tag);
        }
        let (mut parameters, mut declarations, mut arms) = (Vec::new(), String::new(), String::new());
        for (variant, (name, fields, _)) in syntax.adt().variants.iter().enumerate() {
            let Some(values) = self.log_variant(place, ty, variant, words)? else { return Ok(None) };
            let (mut declared, mut given) = (String::new(), String::new());
            for (field, value) in fields.iter().zip(values) {
                let label = field.ident.as_ref().map_or(String::new(), |name| format!("{name}:"));
                parameters.push(format!("T{},", parameters.len()));
                declared += &format!("{label}{}", parameters[parameters.len() - 1]);
                given += &format!("{label}{value}");
            }
            let (open, close) = if matches!(fields, syn::Fields::Named(_)) { ('{', '}') } else { ('(', ')') };
            declarations += &format!("{name}{open}{declared}{close},");
            let pattern = if variant + 1 == syntax.adt().variants.len() { "_".into() } else { variant.to_string() };
            arms += &format!("{pattern} => Alike::{name}{open}{given}{close},");
        }
        Ok(Some(format!(
            "{{ #[derive(Debug)] enum Alike<{}> {{ {declarations} }} match {tag} {{ {arms} }} }}",
            parameters.concat()
        )))
    }
}
