//! The grammar of function bodies.

use super::lexer::Kind;
use super::parser::{Parser, Result};
use super::{Error, Instruction, Operand, OperandKind, Position, Statement};

impl<'a> Parser<'a> {
    pub(super) fn fragment(mut self) -> Result<Vec<Statement<'a>>> {
        let statements = self.statements()?;
        if self.peek().kind == Kind::End { Ok(statements) } else { Err(self.expected("an instruction")) }
    }

    pub(super) fn scope(&mut self) -> Result<Vec<Statement<'a>>> {
        self.expect("{")?;
        let statements = self.nested(Self::statements)?;
        self.expect("}").map(|()| statements)
    }

    /// What follows `.loc`.
    pub(super) fn location(&mut self) -> Result<Statement<'a>> {
        let position = self.position()?;
        let mut inlined_at = None;
        while self.eat(",") {
            if self.eat("inlined_at") {
                inlined_at = Some(self.position()?);
            } else {
                self.expect("function_name")?;
                if self.eat_directive().is_none() {
                    self.name()?;
                }
                self.offset()?;
            }
        }
        Ok(Statement::Location(position, inlined_at))
    }

    pub(super) fn operand(&mut self) -> Result<Operand<'a>> {
        let first = self.single_operand()?;
        if !self.eat("|") {
            return Ok(first);
        }
        let start = first.span;
        let kind = OperandKind::Pair(Box::new([first, self.single_operand()?]));
        Ok(Operand { kind, span: self.span_from(start) })
    }

    /// The constant added to a name, or 0.
    pub(super) fn offset(&mut self) -> Result<i64> {
        if self.peek().text == "-" {
            return Err(Error::new(self.peek().span, "PTX only adds to a name: write `+ -`"));
        }
        if self.eat("+") { self.integer() } else { Ok(0) }
    }

    fn statements(&mut self) -> Result<Vec<Statement<'a>>> {
        let mut statements = Vec::new();
        loop {
            let token = self.peek();
            match (token.kind, token.text) {
                (Kind::End, _) | (_, "}") => return Ok(statements),
                (_, ".target") => {
                    self.advance();
                    self.separated(Self::name)?;
                }
                (_, "{") => statements.push(Statement::Scope(self.scope()?)),
                (_, ".loc") => {
                    self.advance();
                    statements.push(self.location()?);
                }
                (Kind::Directive, _) => {
                    if !self.annotation()? {
                        let linkage = self.linkage();
                        statements.extend(self.variables(linkage)?.into_iter().map(Statement::Variable));
                    }
                }
                (Kind::Identifier, _) if self.peek_second().text == ":" => statements.push(self.label()?),
                _ => statements.push(Statement::Instruction(self.instruction()?)),
            }
        }
    }

    fn position(&mut self) -> Result<Position> {
        Ok(Position { file: self.count()?, line: self.count()?, column: self.count()? })
    }

    fn label(&mut self) -> Result<Statement<'a>> {
        let name = self.name()?;
        self.advance();
        if self.eat(".branchtargets") || self.eat(".calltargets") {
            Ok(Statement::Targets(name, self.until(";", Self::name_and_count)?))
        } else if self.eat(".callprototype") {
            self.signature(false)?;
            self.expect(";").map(|()| Statement::Targets(name, Vec::new()))
        } else {
            Ok(Statement::Label(name))
        }
    }

    fn instruction(&mut self) -> Result<Instruction<'a>> {
        let start = self.peek().span;
        let guard = if self.eat("@") { Some(self.guard()?) } else { None };
        let opcode = self.name().map_err(|_| self.expected("an instruction"))?;
        let mut modifiers = Vec::new();
        // `.5` is an operand, and `.2d` is a modifier.
        while self.peek().text.parse::<f64>().is_err()
            && let Some(modifier) = self.eat_directive()
        {
            modifiers.push(modifier);
        }
        let operands = match (self.peek().text, opcode.text) {
            (";", _) => Vec::new(),
            (_, "call") => self.separated(Self::call_operand)?,
            _ => self.separated(Self::operand)?,
        };
        let span = self.span_from(start);
        if !self.eat(";") {
            return Err(self.expected("`,` or `;`"));
        }
        Ok(Instruction { guard, opcode, modifiers, operands, span })
    }

    fn guard(&mut self) -> Result<Operand<'a>> {
        let start = self.peek().span;
        let is_negated = self.eat("!");
        let name = self.name()?;
        let plain = Operand { kind: OperandKind::Symbol { name, component: None, offset: 0 }, span: name.span };
        let span = self.span_from(start);
        Ok(if is_negated { Operand { kind: OperandKind::Negated(Box::new(plain)), span } } else { plain })
    }

    fn call_operand(&mut self) -> Result<Operand<'a>> {
        let start = self.peek().span;
        if !self.eat("(") {
            return self.operand();
        }
        Ok(Operand { kind: OperandKind::List(self.until(")", Self::operand)?), span: self.span_from(start) })
    }

    fn single_operand(&mut self) -> Result<Operand<'a>> {
        let is_symbol = |token: super::lexer::Token| token.kind == Kind::Identifier && token.text != "WARP_SZ";
        let inner: fn(&mut Self) -> Result<Operand<'a>> = |parser| parser.nested(Self::operand);
        let first = self.peek();
        let kind = if is_symbol(first) {
            let name = self.name()?;
            if self.eat("[") {
                let index = inner(self)?;
                self.expect("]")?;
                OperandKind::Element(name, Box::new(index))
            } else {
                // A long directive after a gap starts the next statement: the semicolon is missing.
                let is_joined = self.peek().span.start == name.span.end || self.peek().text.len() <= ".b0".len();
                let component = if is_joined { self.eat_directive().map(|word| word.text) } else { None };
                OperandKind::Symbol { name, component, offset: self.offset()? }
            }
        } else if self.eat("[") {
            let parts = self.until("]", inner)?;
            self.eat(".unified");
            OperandKind::Address(parts)
        } else if self.eat("{") {
            OperandKind::Vector(self.until("}", inner)?)
        } else if matches!(first.text, "!" | "-") && is_symbol(self.peek_second()) {
            self.advance();
            OperandKind::Negated(Box::new(self.single_operand()?))
        } else if matches!(first.text, "," | ";" | "]" | "}" | ")" | "") {
            return Err(self.expected("an operand"));
        } else {
            self.constant()?
        };
        Ok(Operand { kind, span: self.span_from(first.span) })
    }
}
