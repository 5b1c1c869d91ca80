//! Operators, casts and assignments.

use gpu_compiler::ir::Type;
use syn::{BinOp, Expr as Syntax, UnOp};

use super::Checker;
use super::expression::start_of;
use crate::front::tree::{Expr, Kind};
use crate::front::types::{Class, Goal, Head, Operation, Ty};
use crate::front::{Error, Result};

impl Checker<'_> {
    pub(super) fn unary(&mut self, unary: &syn::ExprUnary) -> Result<Expr> {
        let operand = self.infer(&unary.expr, None)?;
        let (operation, span) = match unary.op {
            UnOp::Neg(token) => (Operation { trait_name: "Neg", method: "neg" }, token.span),
            UnOp::Not(token) => (Operation { trait_name: "Not", method: "not" }, token.span),
            _ => {
                let Ty::Of(Head::Reference, referent) = self.known(&operand.ty, operand.span)? else {
                    return Err(Error::doubtful(operand.span, "in a kernel, only references can be dereferenced"));
                };
                return Ok(operand.wrap(Kind::Deref, referent[0].clone()));
            }
        };
        let result = self.fresh();
        let goal =
            Goal::Operator { operation, left: operand.ty.clone(), right: operand.ty.clone(), result: result.clone() };
        self.program.pursue(goal, span)?;
        Ok(Expr::new(Kind::Operate(operation, vec![operand]), result, span))
    }

    pub(super) fn binary(&mut self, binary: &syn::ExprBinary) -> Result<Expr> {
        let Some(operation) = operation(binary.op) else {
            let (left, right) = (self.check(&binary.left, &Ty::BOOL)?, self.check(&binary.right, &Ty::BOOL)?);
            let (span, is_or) = (left.span, matches!(binary.op, BinOp::Or(_)));
            return Ok(Expr::new(Kind::ShortCircuit(is_or, Box::new(left), Box::new(right)), Ty::BOOL, span));
        };
        let (left, mut right) = (self.infer(&binary.left, None)?, self.infer(&binary.right, None)?);
        if self.is_never(&right.ty) {
            right = self.coerce(right, &left.ty)?;
        }
        // Scalars fail only by division; a chain of other operators would make finding its start quadratic.
        let divides = matches!(binary.op, BinOp::Div(_) | BinOp::Rem(_) | BinOp::DivAssign(_) | BinOp::RemAssign(_));
        let span = if divides { start_of(&binary.left) } else { left.span };
        let result = if operation.compares() { Ty::BOOL } else { self.fresh() };
        if self.program.table.is_open(&left.ty) || self.program.table.is_open(&right.ty) {
            self.program.solve()?;
        }
        let goal = Goal::Operator { operation, left: left.ty.clone(), right: right.ty.clone(), result: result.clone() };
        self.program.pursue(goal, span)?;
        Ok(match operation.trait_name.ends_with("Assign") {
            true => Expr::new(Kind::Update(operation, Box::new(left), Box::new(right)), Ty::unit(), span),
            false => Expr::new(Kind::Operate(operation, vec![left, right]), result, span),
        })
    }

    pub(super) fn cast(&mut self, cast: &syn::ExprCast) -> Result<Expr> {
        let (value, ty) = (self.infer(&cast.expr, None)?, self.convert(&cast.ty)?);
        if self.program.table.referent(&ty).is_some() || self.is_never(&value.ty) {
            return self.coerce(value, &ty);
        }
        let table = &mut self.program.table;
        let target = table.scalar(&ty);
        let is_alike = match table.class(&value.ty) {
            Some(Class::Integer) => target.is_some_and(Type::is_integer),
            Some(Class::Float) => target.is_some_and(Type::is_float),
            _ => false,
        };
        if is_alike && ends_in_literal(&cast.expr) {
            table.unify(&value.ty, &ty);
        }
        Ok(value.wrap(Kind::Cast, ty))
    }

    pub(super) fn assign(&mut self, assign: &syn::ExprAssign) -> Result<Expr> {
        let place = self.infer(&assign.left, None)?;
        let (value, span) = (self.check(&assign.right, &place.ty)?, place.span);
        Ok(Expr::new(Kind::Assign(Box::new(place), Box::new(value)), Ty::unit(), span))
    }
}

/// Whether rustc gives a literal here the type that the expression is cast to.
fn ends_in_literal(expression: &Syntax) -> bool {
    match expression {
        Syntax::Lit(_) => true,
        Syntax::Paren(syn::ExprParen { expr, .. })
        | Syntax::Group(syn::ExprGroup { expr, .. })
        | Syntax::Unary(syn::ExprUnary { expr, op: UnOp::Neg(_) | UnOp::Not(_), .. }) => ends_in_literal(expr),
        Syntax::Block(syn::ExprBlock { block, .. }) | Syntax::Unsafe(syn::ExprUnsafe { block, .. }) => {
            matches!(block.stmts.last(), Some(syn::Stmt::Expr(tail, None)) if ends_in_literal(tail))
        }
        _ => false,
    }
}

/// `None` for `&&` and `||`.
fn operation(operator: BinOp) -> Option<Operation> {
    macro_rules! table {
        ($($variant:ident $method:ident),*; $($comparison:ident $trait:ident $compare:ident),*) => {
            match operator {
                $(BinOp::$variant(_) => Some(Operation { trait_name: stringify!($variant), method: stringify!($method) }),)*
                $(BinOp::$comparison(_) => Some(Operation { trait_name: stringify!($trait), method: stringify!($compare) }),)*
                _ => None,
            }
        };
    }
    table!(
        Add add, Sub sub, Mul mul, Div div, Rem rem, BitAnd bitand, BitOr bitor, BitXor bitxor, Shl shl, Shr shr,
        AddAssign add_assign, SubAssign sub_assign, MulAssign mul_assign, DivAssign div_assign, RemAssign rem_assign,
        BitAndAssign bitand_assign, BitOrAssign bitor_assign, BitXorAssign bitxor_assign, ShlAssign shl_assign,
        ShrAssign shr_assign;
        Eq PartialEq eq, Ne PartialEq ne, Lt PartialOrd lt, Le PartialOrd le, Gt PartialOrd gt, Ge PartialOrd ge
    )
}
