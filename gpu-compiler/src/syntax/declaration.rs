//! The grammar of modules, function headers and variables.

use super::lexer::Kind;
use super::parser::{Parser, Result};
use super::{Error, Function, Linkage, Module, Name, Operand, OperandKind, Space, Type, Variable};

/// No GPU has this much memory, and sums of such sizes stay far from overflow.
const MAX_VARIABLE_BYTES: u64 = 1 << 40;

impl<'a> Parser<'a> {
    pub(super) fn module(mut self) -> Result<Module<'a>> {
        let mut module = Module::default();
        while self.peek().kind != Kind::End {
            if self.eat(".version") {
                let numbers = self.peek().text.split_once('.');
                let version = numbers.and_then(|(major, minor)| major.parse().ok().zip(minor.parse().ok()));
                let version = version.ok_or_else(|| self.expected("a version such as `8.0`"))?;
                module.version = Some((version, self.advance().span));
            } else if self.eat(".target") {
                module.target = self.separated(Self::name)?;
            } else if self.eat(".address_size") {
                module.address_size = Some(self.count()?);
            } else if self.eat(".alias") {
                let alias = self.name()?;
                self.expect(",")?;
                module.aliases.push((alias, self.name()?));
                self.expect(";")?;
            } else if self.eat(".loc") {
                self.location()?;
            } else if !self.annotation()? {
                let linkage = self.linkage();
                match self.peek().text {
                    ".entry" | ".func" => module.functions.push(Function { linkage, ..self.function()? }),
                    _ => module.variables.extend(self.variables(linkage)?),
                }
            }
        }
        module.files = self.files;
        Ok(module)
    }

    /// Reads a directive that changes no meaning, if one is next.
    pub(super) fn annotation(&mut self) -> Result<bool> {
        if self.eat(".file") {
            let file = (self.count()?, self.string()?);
            self.files.push(file);
            while self.eat(",") {
                self.count()?;
            }
        } else if self.eat(".pragma") {
            self.until(";", Self::string)?;
        } else if self.eat(".section") {
            while self.eat_directive().is_some() {}
            self.skip_group("{", "}")?;
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    pub(super) fn linkage(&mut self) -> Linkage {
        let linkage = match self.peek().text {
            ".visible" => Linkage::Visible,
            ".weak" | ".common" => Linkage::Weak,
            ".extern" => Linkage::Extern,
            _ => return Linkage::Private,
        };
        self.advance();
        linkage
    }

    /// A declaration of one or more names, with its semicolon.
    pub(super) fn variables(&mut self, linkage: Linkage) -> Result<Vec<Variable<'a>>> {
        let model = Variable { linkage, ..self.variable_type()? };
        let mut variables = vec![self.declarator(model.clone())?];
        while self.eat(",") {
            variables.push(self.declarator(model.clone())?);
        }
        self.expect(";").map(|()| variables)
    }

    pub(super) fn name_and_count(&mut self) -> Result<(Name<'a>, Option<u64>)> {
        let name = self.name()?;
        if !self.eat("<") {
            return Ok((name, None));
        }
        let count = self.count()?;
        self.expect(">").map(|()| (name, Some(count)))
    }

    /// What follows `.entry`, `.func` or `.callprototype`, up to the body.
    pub(super) fn signature(&mut self, is_entry: bool) -> Result<Function<'a>> {
        if self.eat(".attribute") {
            self.skip_group("(", ")")?;
        }
        let results = if is_entry { Vec::new() } else { self.parameters()? };
        let (name, parameters) = (self.name()?, self.parameters()?);
        let mut directives = Vec::new();
        loop {
            match self.peek().text {
                ".pragma" => _ = self.annotation()?,
                ".noreturn" | ".explicitcluster" | ".blocksareclusters" => {
                    directives.extend(self.eat_directive().map(|name| (name, Vec::new())));
                }
                ".maxntid"
                | ".reqntid"
                | ".maxnreg"
                | ".minnctapersm"
                | ".maxnctapersm"
                | ".reqnctapercluster"
                | ".maxclusterrank"
                | ".abi_preserve"
                | ".abi_preserve_control" => {
                    directives.extend(self.eat_directive().zip(Some(self.separated(Self::count)?)));
                }
                _ => break,
            }
        }
        Ok(Function { name, is_entry, linkage: Linkage::Private, results, parameters, directives, body: None })
    }

    fn function(&mut self) -> Result<Function<'a>> {
        let is_entry = self.advance().text == ".entry";
        let mut function = self.signature(is_entry)?;
        if self.peek().text == "{" {
            function.body = Some(self.scope()?);
        } else if !self.eat(";") && self.peek().kind != Kind::Directive {
            return Err(self.expected("`{` or `;`"));
        }
        Ok(function)
    }

    fn parameters(&mut self) -> Result<Vec<Variable<'a>>> {
        if !self.eat("(") {
            return Ok(Vec::new());
        }
        self.until(")", |parser| parser.variable_type().and_then(|model| parser.declarator(model)))
    }

    /// The directives before a variable's name, as a variable that is named after its state space.
    fn variable_type(&mut self) -> Result<Variable<'a>> {
        let first = self.peek();
        let (mut space, mut ty, mut vector, mut alignment, mut is_pointer) = (None, None, 1, None, false);
        while let Some(word) = self.eat_directive() {
            match (word.text, Space::from_name(word.text), Type::from_name(word.text)) {
                ("attribute", ..) => self.skip_group("(", ")")?,
                ("align", ..) => {
                    let span = self.peek().span;
                    let value = self.count()?;
                    if !value.is_power_of_two() || value > MAX_VARIABLE_BYTES {
                        return Err(Error::new(span, format!("an alignment is a power of two, and {value} is not")));
                    }
                    // After `.ptr`, the alignment is that of the memory pointed to.
                    alignment = if is_pointer { alignment } else { Some(value) };
                }
                ("ptr", ..) => is_pointer = true,
                ("v2", ..) => vector = 2,
                ("v4", ..) => vector = 4,
                ("v8", ..) => vector = 8,
                (_, Some(found), _) if space.is_none() || is_pointer => space = space.or(Some(found)),
                ("bf16" | "bf16x2" | "s16x2" | "u16x2", ..) => {
                    return Err(Error::new(word.span, "only instructions have this type: declare `.b16` or `.b32`"));
                }
                (_, _, Some(found)) if ty.is_none() => ty = Some(found),
                _ => return Err(Error::new(word.span, format!("`.{}` does not belong in a declaration", word.text))),
            }
        }
        let unexpected = || Error::new(first.span, format!("expected a declaration, found `{}`", first.text));
        let space = space.ok_or_else(unexpected)?;
        let ty = ty.ok_or_else(|| self.expected("a type such as `.b32`"))?;
        let size = ty.size() * vector;
        Ok(Variable {
            name: Name { text: first.text, span: first.span },
            space,
            linkage: Linkage::Private,
            ty,
            vector,
            alignment: alignment.unwrap_or(size),
            count: None,
            dimensions: Vec::new(),
            size,
            initializer: None,
        })
    }

    fn declarator(&mut self, mut variable: Variable<'a>) -> Result<Variable<'a>> {
        (variable.name, variable.count) = self.name_and_count()?;
        while self.eat("[") {
            variable.dimensions.push(if self.peek().text == "]" { 0 } else { self.count()? });
            self.expect("]")?;
        }
        if self.eat("=") {
            if variable.ty.class == super::Class::Opaque {
                self.skip_group("{", "}")?;
            } else {
                variable.initializer = Some(self.initializer()?);
            }
        }
        if let ([open @ 0, ..], Some(Operand { kind: OperandKind::Vector(items), .. })) =
            (variable.dimensions.as_mut_slice(), &variable.initializer)
        {
            *open = items.len() as u64;
        }
        variable.size = variable.dimensions.iter().fold(variable.size, |size, &length| size.saturating_mul(length));
        if variable.size > MAX_VARIABLE_BYTES {
            return Err(Error::new(variable.name.span, format!("`{}` is larger than 1 TiB", variable.name.text)));
        }
        Ok(variable)
    }

    fn initializer(&mut self) -> Result<Operand<'a>> {
        let first = self.peek();
        let is_applied = self.peek_second().text == "(";
        let kind = if self.eat("{") {
            OperandKind::Vector(self.until("}", |parser| parser.nested(Self::initializer))?)
        } else if is_applied && first.kind == Kind::Number {
            let mask = self.count()?;
            self.advance();
            let inner = self.nested(Self::initializer)?;
            self.expect(")")?;
            OperandKind::Masked(mask, Box::new(inner))
        } else if is_applied && self.eat("generic") {
            self.advance();
            let name = self.name()?;
            self.expect(")")?;
            let kind = OperandKind::Symbol { name, component: None, offset: self.offset()? };
            OperandKind::Generic(Box::new(Operand { kind, span: name.span }))
        } else {
            return self.operand();
        };
        Ok(Operand { kind, span: self.span_from(first.span) })
    }
}
