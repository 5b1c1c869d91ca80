//! Finds the mistakes in PTX that need no knowledge of types: unknown names, opcodes and modifiers, and operands of
//! the wrong number or form. What it cannot be sure of, it leaves to the driver.

use std::collections::HashMap;

use super::vocabulary::{self, NEWEST_VERSION, has_word, is_special_register};
use super::{Error, Instruction, Module, Name, Needs, Operand, OperandKind, Scopes, Span, Statement, Type};

/// What a check has learned of sound PTX.
#[derive(Clone, Debug)]
pub struct Checked {
    /// The least target and version that it needs.
    pub needs: Needs,
    /// Each place that declares or uses a name that the text itself declares.
    pub own_names: Vec<Span>,
}

/// Checks statements as they stand between the braces of a function, where `registers` are declared outside them.
///
/// ```
/// use gpu_compiler::syntax::check_fragment;
///
/// assert_eq!(check_fragment("tanh.approx.f32 %y, %x;", &["%x", "%y"]).unwrap().needs.sm, 75);
/// assert_eq!(check_fragment("mov.b32 %y, %z;", &["%x", "%y"]).unwrap_err()[0].message, "`%z` is not declared");
/// ```
pub fn check_fragment(text: &str, registers: &[&str]) -> Result<Checked, Vec<Error>> {
    check_template_fragment(text, registers, &[])
}

/// As [`check_fragment`], where each of the ordered `holes` only stands in for text that is not known yet.
pub fn check_template_fragment(text: &str, registers: &[&str], holes: &[Span]) -> Result<Checked, Vec<Error>> {
    let statements = super::parse_fragment(text).map_err(|error| vec![error])?;
    let mut checker = Checker::new(text, holes);
    registers.iter().for_each(|register| _ = checker.scopes.declare(register, None, Meaning::Outer));
    checker.scope(&statements);
    checker.finish()
}

/// Checks the module parsed from `text`, where each of the ordered `holes` only stands in for text that is not known yet.
pub fn check_module<'a>(text: &'a str, module: &Module<'a>, holes: &'a [Span]) -> Result<Checked, Vec<Error>> {
    let mut checker = Checker::new(text, holes);
    checker.knows_vocabulary = module.version.is_none_or(|(version, _)| version <= NEWEST_VERSION);
    module.variables.iter().for_each(|variable| _ = checker.declare(variable.name, variable.count, Meaning::Value));
    module.functions.iter().for_each(|function| _ = checker.declare(function.name, None, Meaning::Value));
    module.variables.iter().flat_map(|variable| &variable.initializer).for_each(|value| checker.operand(value));
    for function in &module.functions {
        function.directives.iter().for_each(|(name, _)| checker.need(name.text, &[name.text]));
        checker.scopes.enter();
        for parameter in function.results.iter().chain(&function.parameters) {
            if checker.declare(parameter.name, parameter.count, Meaning::Value) && function.body.is_some() {
                checker.report(parameter.name.span, format!("two parameters are called `{}`", parameter.name.text));
            }
        }
        checker.scope(function.body.as_deref().unwrap_or_default());
        checker.scopes.leave();
    }
    checker.finish()
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Meaning {
    Outer,
    Value,
    Label,
}

struct Checker<'a> {
    text: &'a str,
    holes: &'a [Span],
    knows_vocabulary: bool,
    scopes: Scopes<'a, Meaning>,
    /// For each declared name with a hole in it, the text before the hole.
    open_names: Vec<&'a str>,
    /// The operands of each spelling of an opcode and modifiers that is known to be sound.
    spellings: HashMap<&'a str, &'static str>,
    checked: Checked,
    errors: Vec<Error>,
}

impl<'a> Checker<'a> {
    fn new(text: &'a str, holes: &'a [Span]) -> Self {
        Self {
            text,
            holes,
            knows_vocabulary: true,
            scopes: Scopes::default(),
            open_names: Vec::new(),
            spellings: HashMap::new(),
            checked: Checked { needs: Needs::LEAST, own_names: Vec::new() },
            errors: Vec::new(),
        }
    }

    fn finish(self) -> Result<Checked, Vec<Error>> {
        if self.errors.is_empty() { Ok(self.checked) } else { Err(self.errors) }
    }

    fn first_hole_in(&self, span: Span) -> Option<Span> {
        let index = self.holes.partition_point(|hole| hole.end <= span.start);
        self.holes.get(index).copied().filter(|hole| hole.start < span.end)
    }

    /// Notes a mistake, unless the text is not known yet or the same mistake has been noted.
    fn report(&mut self, span: Span, message: String) {
        const MAX_ERRORS: usize = 20;
        let is_new = self.errors.len() < MAX_ERRORS && self.errors.iter().all(|error| error.message != message);
        if is_new && self.first_hole_in(span).is_none() {
            self.errors.push(Error::new(span, message));
        }
    }

    fn need(&mut self, spelling: &'a str, words: &[&str]) {
        if !self.spellings.contains_key(spelling) {
            self.checked.needs = self.checked.needs.and(Needs::of(words));
            self.spellings.insert(spelling, "?*");
        }
    }

    /// Returns whether the scope had the name already, as it may from another branch of a template.
    fn declare(&mut self, name: Name<'a>, count: Option<u64>, meaning: Meaning) -> bool {
        let hole = self.first_hole_in(name.span);
        self.open_names.extend(hole.map(|hole| &self.text[name.span.start..hole.start.max(name.span.start)]));
        if hole.is_none_or(|hole| hole.start > name.span.start) {
            self.checked.own_names.push(name.span);
        }
        self.scopes.declare(name.text, count, meaning).is_some()
    }

    fn scope(&mut self, statements: &[Statement<'a>]) {
        self.scopes.enter();
        for statement in statements {
            if let Statement::Label(name) | Statement::Targets(name, _) = statement {
                self.declare(*name, None, Meaning::Label);
            }
        }
        for statement in statements {
            match statement {
                Statement::Instruction(instruction) => self.instruction(instruction),
                Statement::Variable(variable) => {
                    self.declare(variable.name, variable.count, Meaning::Value);
                    variable.initializer.iter().for_each(|value| self.operand(value));
                }
                Statement::Targets(_, targets) => {
                    targets.iter().filter(|(_, count)| count.is_none()).for_each(|&(name, _)| self.name(name));
                }
                Statement::Scope(inner) => self.scope(inner),
                Statement::Label(_) | Statement::Location(..) => {}
            }
        }
        self.scopes.leave();
    }

    fn instruction(&mut self, instruction: &Instruction<'a>) {
        let Instruction { guard, opcode, modifiers, operands, .. } = instruction;
        let head = Span { start: opcode.span.start, end: modifiers.last().unwrap_or(opcode).span.end };
        let spelling = &self.text[head.start..head.end];
        let letters = self.spellings.get(spelling).copied().unwrap_or_else(|| {
            let words: Vec<&str> = std::iter::once(opcode).chain(modifiers).map(|word| word.text).collect();
            self.need(spelling, &words);
            let letters = self.spelling(instruction, head).filter(|_| self.knows_vocabulary).unwrap_or("?*");
            self.spellings.insert(spelling, letters);
            letters
        });
        self.operand_forms(instruction, letters);
        guard.iter().chain(operands).for_each(|operand| self.operand(operand));
        if let ("bra", Some(target)) = (opcode.text, operands.first().and_then(Operand::as_name))
            && operands.len() == 1
            && self.scopes.find(target.text).is_some_and(|(meaning, _)| meaning != Meaning::Label)
        {
            self.report(target.span, format!("`{}` is not a label", target.text));
        }
    }

    /// Checks the opcode and its modifiers, and returns the letters of its operands.
    fn spelling(&mut self, instruction: &Instruction<'a>, head: Span) -> Option<&'static str> {
        let (name, modifiers) = (instruction.opcode.text, &instruction.modifiers);
        let opcode = vocabulary::opcode(name);
        let mut mistakes = Vec::new();
        if let Some(opcode) = &opcode {
            let is_known = |modifier: &str| opcode.modifiers.is_none_or(|known| has_word(known, modifier));
            for modifier in modifiers.iter().filter(|word| Type::from_name(word.text).is_none() && !is_known(word.text))
            {
                mistakes.push((modifier.span, format!("`{name}` has no modifier `.{}`", modifier.text)));
            }
            let needs_type =
                opcode.needs_type || matches!(name, "st" | "red") && !modifiers.iter().any(|word| word.text == "bulk");
            let is_type = |word: &Name| Type::from_name(word.text).is_some() || word.text.ends_with("x2");
            if needs_type && mistakes.is_empty() && !modifiers.iter().any(is_type) {
                mistakes.push((head, format!("`{name}` needs a type, such as `.u32` or `.f32`")));
            }
        } else {
            mistakes.push((instruction.opcode.span, format!("PTX has no instruction `{name}`")));
        }
        if self.knows_vocabulary {
            mistakes.into_iter().for_each(|(span, message)| self.report(span, message));
        }
        opcode.map(|opcode| opcode.operands)
    }

    fn operand_forms(&mut self, instruction: &Instruction<'a>, letters: &str) {
        let (opcode, count) = (instruction.opcode, instruction.operands.len());
        let least = letters.find('?').unwrap_or(letters.len());
        let most = if letters.ends_with('*') { usize::MAX } else { letters.len() - usize::from(least < letters.len()) };
        if count < least || count > most {
            let (limit, bound) = if count < least { (least, "at least ") } else { (most, "at most ") };
            let (bound, plural) = (if least == most { "" } else { bound }, if limit == 1 { "" } else { "s" });
            return self
                .report(opcode.span, format!("`{}` takes {bound}{limit} operand{plural}, not {count}", opcode.text));
        }
        for (letter, operand) in letters[..least].chars().zip(&instruction.operands) {
            let expected = match (letter, &operand.kind) {
                ('a', OperandKind::Address(_) | OperandKind::Element(..)) => continue,
                ('a', _) => "an address in brackets",
                ('d', OperandKind::Symbol { .. } | OperandKind::Vector(_) | OperandKind::Pair(_)) => continue,
                ('d', _) => "a register to write",
                (_, OperandKind::Address(_)) if !matches!(opcode.text, "mov" | "cvta") => "a value, not an address",
                _ => continue,
            };
            self.report(operand.span, format!("here `{}` takes {expected}", opcode.text));
        }
    }

    fn operand(&mut self, operand: &Operand<'a>) {
        match &operand.kind {
            OperandKind::Symbol { name, .. } => self.name(*name),
            OperandKind::Element(name, index) => {
                self.name(*name);
                self.operand(index);
            }
            OperandKind::Negated(inner) | OperandKind::Generic(inner) | OperandKind::Masked(_, inner) => {
                self.operand(inner)
            }
            OperandKind::Address(items) | OperandKind::Vector(items) | OperandKind::List(items) => {
                items.iter().for_each(|item| self.operand(item));
            }
            OperandKind::Pair(pair) => pair.iter().for_each(|item| self.operand(item)),
            OperandKind::Integer(_) | OperandKind::Single(_) | OperandKind::Double(_) => {}
        }
    }

    fn name(&mut self, name: Name<'a>) {
        let hole = self.first_hole_in(name.span);
        match self.scopes.find(name.text) {
            _ if name.text == "_" || hole.is_some_and(|hole| hole.start <= name.span.start) => {}
            Some((Meaning::Outer, _)) => {}
            None if self.spellings.contains_key(name.text) && name.text.starts_with('%') => {}
            None if is_special_register(name.text) => self.need(name.text, &[name.text]),
            None if hole.is_none() && !self.open_names.iter().any(|start| name.text.starts_with(start)) => {
                if self.knows_vocabulary || !name.text.starts_with('%') {
                    self.report(name.span, format!("`{}` is not declared", name.text));
                }
            }
            _ => self.checked.own_names.push(name.span),
        }
    }
}
