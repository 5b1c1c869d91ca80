//! Fills the holes of a template, which is Rust text about a subject type.
//!
//! | Hole | Becomes |
//! |---|---|
//! | `$S`, `$s` | a value of the subject type: one that shows its type, one that may leave it to inference |
//! | `$O` | an `Option` of it |
//! | `$L` | a slice or an array of it |
//! | `$T`, `$c`, `$d`, `$r` | its name, a constant, a divisor that is seldom zero, a pattern |
//! | `$b`, `$w`, `$I` | a `bool`, a `u32`, an integer of any type |
//! | `$n`, `$x` | a small literal, a small `usize` |
//! | `$B`, `$X` | a statement, an exit |
//! | `$e`, `$j` | nothing, but `e` (of the subject type) or `j` (a `usize`) is in scope from here |
//! | `$!` | nothing, but assignments and exits are forbidden from here |
//! | `$(`, `$)` | nothing, but they limit the scope of the others |
//! | `$l`, `$v`, `$k` | the label of a loop, of a loop with a value, of a block with a value |
//! | `$u`, `$'` | nothing, but the last label's exits are in scope from here; that label again |

use crate::Scalar;
use crate::types::Type;
use crate::writer::{Exit, Writer};

impl Writer {
    /// One of `templates` that can be used here, filled.
    pub fn fill_any(&mut self, templates: &[&str], subject: &Type, depth: u32) -> String {
        let usable = |template: &&str| {
            (!template.contains("$X") || !self.scope.exits.is_empty())
                && (!template.contains('?') || self.scope.returns_option)
        };
        let usable: Vec<_> = templates.iter().copied().filter(usable).collect();
        let template = self.pick(&usable);
        self.fill(template, subject, depth)
    }

    pub fn fill(&mut self, template: &str, subject: &Type, depth: u32) -> String {
        let mut scopes = vec![self.scope.clone()];
        let (mut label, mut exits) = (String::new(), Vec::new());
        let mut pieces = template.split('$');
        let mut text = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let (hole, rest) = piece.split_at(1);
            match hole {
                "(" => scopes.push(self.scope.clone()),
                ")" => self.scope = scopes.pop().expect("a template closes only the scopes that it opened"),
                "!" => self.freeze(),
                "e" => self.declare("e", subject.clone(), false),
                "j" => self.declare("j", Scalar::Usize, false),
                "l" | "v" | "k" => {
                    label = self.fresh_name("'l");
                    exits = exits_of(hole, &label, subject);
                    text += &label;
                    // An exit without a label can't leave a labelled block or a loop's header.
                    self.scope.exits.retain(|exit| exit.0.contains('\'') || exit.0 == "return");
                }
                "u" => self.scope.exits.append(&mut exits),
                "'" => text += &label,
                _ => text += &self.hole(hole, subject, depth),
            }
            text += rest;
        }
        self.scope = scopes.swap_remove(0);
        text
    }

    fn hole(&mut self, hole: &str, subject: &Type, depth: u32) -> String {
        match (hole, subject) {
            ("S" | "s", _) => self.expression(subject, hole == "s", depth),
            ("O", _) => self.expression(&Type::Option(Box::new(subject.clone())), false, depth),
            ("T", _) => subject.to_string(),
            ("b", _) if depth == 0 => self.comparison(),
            ("b", _) => self.expression(&Scalar::Bool.into(), true, depth),
            ("w", _) => self.expression(&Scalar::U32.into(), true, depth),
            ("I", _) => {
                let integer = self.integer_type();
                self.expression(&integer.into(), false, depth)
            }
            ("n", _) => self.random.u8(1..5).to_string(),
            ("x", _) => {
                self.fill_any(&["$n", "($I as usize % 5)", "($I as usize & 3)", "($I as usize).min(6)"], subject, 0)
            }
            ("B", _) => self.scoped(|writer| writer.statement(depth)),
            ("X", _) => {
                let Exit(keyword, value_type) = self.pick(&self.scope.exits.clone());
                value_type.map_or(keyword.clone(), |value| format!("{keyword} {}", self.expression(&value, true, 0)))
            }
            ("c", &Type::Scalar(scalar)) => self.constant(scalar, true),
            ("d", &Type::Scalar(scalar)) => self.divisor(scalar, depth),
            ("r", &Type::Scalar(scalar)) => self.integer_pattern(scalar),
            ("L", &Type::Scalar(scalar)) => self.slice(scalar),
            _ => panic!("a template about `{subject}` has the hole `${hole}`"),
        }
    }

    fn divisor(&mut self, scalar: Scalar, depth: u32) -> String {
        match self.random.u8(..10) {
            0 => self.expression(&scalar.into(), true, depth),
            1..=4 => self.fill("($S | 1)", &scalar.into(), depth),
            _ => scalar.literal(scalar.random_bits(&mut self.random).max(1), true),
        }
    }

    fn integer_pattern(&mut self, scalar: Scalar) -> String {
        let mut ends = [0, 1].map(|_| scalar.integer(scalar.random_bits(&mut self.random)));
        ends.sort_unstable();
        let [low, high] = ends;
        match self.random.u8(..6) {
            0 => format!("{low} | {high}"),
            1 => format!("..={low}"),
            2 => format!("{high}.."),
            3 if low < high => format!("{low}..{high}"),
            _ => format!("{low}..={high}"),
        }
    }

    fn slice(&mut self, element: Scalar) -> String {
        let subject = Type::from(element);
        let array = self.find_place(|place| matches!(&place.value_type, Type::Array(inner, _) if **inner == subject));
        let inputs = self.scope.slices.iter().filter(|slice| slice.1 == element).map(|slice| slice.0.clone());
        let names: Vec<_> = inputs.chain(array.map(|place| place.text)).collect();
        let Some(name) = self.random.choice(names) else { return self.fill("[$S, $s, $s]", &subject, 0) };
        let forms = ["@", "@", "@", "@[..@.len().min($x)]", "@[@.len() / 2..]", "@[1..]"];
        let form = if self.chance(4) { "@[$n..$x + 2]" } else { self.pick(&forms) };
        self.fill(&format!("$!{}", form.replace('@', &name)), &subject, 0)
    }
}

fn exits_of(hole: &str, label: &str, subject: &Type) -> Vec<Exit> {
    let leave = Exit(format!("break {label}"), (hole != "l").then(|| subject.clone()));
    let plain = |text: &str| Exit(text.into(), None);
    match hole {
        "l" => vec![leave, plain(&format!("continue {label}")), plain("break"), plain("continue")],
        "v" => vec![leave, plain(&format!("continue {label}"))],
        _ => vec![leave],
    }
}
