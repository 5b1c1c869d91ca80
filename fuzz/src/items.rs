//! The functions, constants and types that a case's entry function uses.

use crate::Scalar;
use crate::types::{Type, convert};
use crate::writer::{Exit, Function, Writer};

impl Writer {
    /// A constant table or a helper function.
    pub fn helper(&mut self) -> String {
        let (name, result) = (self.fresh_name("helper"), self.number_type());
        let subject = Type::from(result);
        let (text, call, borrowed, parameters) = match self.random.u8(..8) {
            0 => {
                let name = self.fresh_name("TABLE");
                self.declare(&name, Type::Array(Box::new(subject.clone()), 5), false);
                return self.fill(&format!("pub const {name}: [$T; 5] = [$c, $c, $c, $c, $c];"), &subject, 0);
            }
            1 => {
                let text = format!(
                    "pub fn generic_{name}<T: Copy, const N: usize>(all: [T; N], at: u32, f: impl Fn(T) -> T) -> T \
                     {{ f(f(all[at as usize % N])) }}"
                );
                let closure = self.fill("|e| $e$!$s", &subject, 1);
                let array = Type::Array(Box::new(subject), self.random.usize(1..4));
                (text, format!("generic_{name}(#, #, {closure})"), None, vec![array, Scalar::U32.into()])
            }
            2..=4 => {
                let (target, other) = (self.any_type(1), self.any_type(0));
                let body = self.body(&[("(*target)", &target, true), ("p", &other, false)], &subject);
                let text = format!("pub fn {name}(target: &mut {target}, p: {other}) -> {result} {body}");
                (text, format!("{name}(&mut #, #)"), Some(target), vec![other])
            }
            _ => {
                let (p, q) = (self.any_type(1), self.any_type(0));
                let body = self.body(&[("p", &p, true), ("q", &q, false)], &subject);
                (
                    format!("pub fn {name}(mut p: {p}, q: {q}) -> {result} {body}"),
                    format!("{name}(#, #)"),
                    None,
                    vec![p, q],
                )
            }
        };
        self.scope.functions.push(Function { call, borrowed, parameters, result });
        text
    }

    /// A struct and an enum with methods, an operator, and a trait with a generic user.
    pub fn types(&mut self) -> Vec<String> {
        let [first, second, left, right, result] = [(); 5].map(|()| self.number_type());
        let (pair, choice, number) = (Type::Pair(first, second), Type::Choice(left, right), Type::from(result));
        self.declared_types = vec![pair.clone(), choice.clone()];
        let derive = "#[derive(Clone, Copy, PartialEq)]";
        let mut lines = vec![
            format!("{derive} pub struct Pair {{ pub first: {first}, pub second: {second} }}"),
            format!("{derive} pub enum Choice {{ Empty, One({left}), Two {{ left: {left}, right: {right} }} }}"),
            format!(
                "impl Pair {{ pub fn new(first: {first}, second: {second}) -> Self {{ Self {{ first, second }} }} }}"
            ),
            "impl core::ops::Add for Pair { type Output = Self; fn add(self, other: Self) -> Self \
             { Pair::new(self.first + other.first, self.second - other.second) } }"
                .into(),
        ];
        let function = if self.chance(50) {
            let body = self.body(&[("(*self)", &pair, true), ("p", &number, false)], &number);
            lines.push(format!("impl Pair {{ pub fn advance(&mut self, p: {result}) -> {result} {body} }}"));
            Function { call: "#.advance(#)".into(), borrowed: Some(pair), parameters: vec![number], result }
        } else {
            let implementer = self.pick(&[pair, choice, first.into()]);
            let (bias, body) = (self.constant(result, true), self.body(&[("(*self)", &implementer, false)], &number));
            let offset = convert("p", Scalar::U32, result);
            lines.extend([
                format!(
                    "pub trait Score {{ const BIAS: {result}; fn score(&self) -> {result}; \
                     fn biased(&self) -> {result} {{ self.score() - Self::BIAS }} }}"
                ),
                format!(
                    "impl Score for {implementer} {{ const BIAS: {result} = {bias}; \
                     fn score(&self) -> {result} {body} }}"
                ),
                format!(
                    "pub fn generic_score<T: Score>(t: T, p: u32) -> {result} \
                     {{ t.biased() * T::BIAS + {offset} }}"
                ),
            ]);
            let (call, parameters) = match self.chance(50) {
                true => ("generic_score(#, #)", vec![implementer, Scalar::U32.into()]),
                // A kernel sees a trait of a number only if it is named.
                false if implementer == first.into() => ("Score::biased(&#)", vec![implementer]),
                false => ("#.biased()", vec![implementer]),
            };
            Function { call: call.into(), borrowed: None, parameters, result }
        };
        self.scope.functions.push(function);
        lines
    }

    /// A helper's block, given the name, type and mutability of each parameter.
    fn body(&mut self, parameters: &[(&str, &Type, bool)], result: &Type) -> String {
        self.scoped(|writer| {
            for &(name, value_type, mutable) in parameters {
                writer.declare(name, value_type.clone(), mutable);
            }
            writer.scope.exits.push(Exit("return".into(), Some(result.clone())));
            writer.fill("{ $B $s }", result, 1)
        })
    }
}
