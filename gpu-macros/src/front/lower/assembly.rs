//! Inline PTX.

use gpu_compiler::ir::{self, Effect, Target, Type, Value};
use gpu_compiler::syntax::check_fragment;

use super::primitives::Arguments;
use super::{Leaves, Lowerer};
use crate::front::types::Ty;
use crate::front::{Error, Result};

/// From the discriminant of a `gpu_language::target::Target`.
pub(super) fn target(code: usize) -> Target {
    Target { sm: code as u16 / 10, specific: code % 10 == 1 }
}

impl Lowerer<'_> {
    /// `arguments` are the operands and the target. A reference is passed as its generic address.
    ///
    /// With a `state`, the results start as that, `{..}` names them all, and the numbers name only the operands.
    pub(super) fn assembly(
        &mut self,
        mut template: String,
        state: Option<&Leaves>,
        arguments: Arguments,
        result: &Ty,
    ) -> Result<Leaves> {
        let scalars = self.disassemble(&arguments[0].0, arguments[0].1)?;
        let follows_pointer = |position: usize| position > 0 && self.out.ty(scalars[position - 1]) == Type::Pointer;
        let mut operands: Vec<Value> =
            (0..scalars.len()).filter(|it| !follows_pointer(*it)).map(|it| scalars[it]).collect();
        let results: Vec<Type> = self.scalars(result)?.into_iter().map(|field| field.1).collect();
        if let Some(state) = state {
            template =
                in_place(&template, results.len(), operands.len()).ok_or_else(|| self.stray_brace(operands.len()))?;
            operands.extend(self.disassemble(state, result)?);
        }
        let target = target(self.choice(arguments, 1)?);
        self.check_assembly(&template, results.len() + operands.len(), target)?;

        let mut values =
            self.out.effect(Effect::Assembly { template, in_place: state.is_some() }, operands, &results).into_iter();
        self.assemble(result, &mut |_, _| values.next().expect("the type has these scalars"))
    }

    fn check_assembly(&mut self, template: &str, operands: usize, target: Target) -> Result<()> {
        let names: Vec<String> = (0..operands).map(|position| format!("%operand{position}")).collect();
        let text = ir::fill(template, &names).ok_or_else(|| self.stray_brace(operands))?;
        let checked = check_fragment(&text, &Vec::from_iter(names.iter().map(String::as_str)));
        let needs = checked.map_err(|errors| Error::refused(self.span(), &errors[0].message))?.needs;
        if needs.sm > target.sm.into() {
            let message = format!(
                "this PTX needs sm_{0}\nGive `Target::Sm{0}`, so that older GPUs run the portable code.",
                needs.sm
            );
            return Err(Error::refused(self.span(), message));
        }
        let version = &mut self.out.kernel.interface.assembly_version;
        *version = needs.version.max(*version);
        Ok(())
    }

    fn stray_brace(&self, count: usize) -> Error {
        let message = format!(
            "a brace in this PTX names none of its {count} results and operands\nNumber them from `{{0}}`, and write PTX's own braces twice."
        );
        Error::refused(self.span(), message)
    }
}

/// The same template with its names numbered as in any other: the results, and then the operands.
fn in_place(template: &str, results: usize, operands: usize) -> Option<String> {
    // These stand for braces that must outlast `fill`, which halves the template's own.
    let name = |position: usize| format!("\u{1}{position}\u{2}");
    let mut names: Vec<String> = (results..results + operands).map(name).collect();
    names.push(Vec::from_iter((0..results).map(name)).join(", "));
    let text = ir::fill(&template.replace("{..}", &format!("{{{operands}}}")), &names)?;
    Some(text.replace('{', "{{").replace('}', "}}").replace('\u{1}', "{").replace('\u{2}', "}"))
}
