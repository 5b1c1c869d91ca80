//! Statements. Each is one line, so that a failure's line names it.

use crate::Scalar;
use crate::types::{Type, convert};
use crate::writer::{Function, Place, Writer};

const CONTROL: &[&str] = &[
    "if $b { $B }",
    "if $b { $B } else { $B }",
    "if $b { $B $X; }",
    "if $b { $X; }",
    "if let Some(e) = $O { $e$B }",
    "$l: for j in 0..$x { let j: usize = j; $j$u$B $B }",
    "$l: for j in ($n..=7_usize).rev().step_by($n) { $j$u$B }",
    "$l: for j in 0..$n_usize { $j$uif $b { $X; } $B }",
    "{ let mut t = 0; $l: while t < $n && $($!$b$) { t += 1; $u$B } }",
    "{ let mut t = $x; $l: while let Some(j) = usize::checked_sub(t, 1) { t = j; $j$u$B } }",
    "$l: for e in [$S, $s, $s] { $e$u$B }",
];

/// `@` is a variable of the subject type, which is a number.
const UPDATES: &[&str] = &["@ = $s;", "@ += $s;", "@ -= $s;", "@ *= $s;"];
const INTEGER_UPDATES: &[&str] = &[
    "@ /= $d;",
    "@ %= $d;",
    "@ ^= $s;",
    "@ |= $s;",
    "@ &= $s;",
    "@ <<= $I;",
    "@ >>= $I;",
    "match $S { $r => @ += $s, $r if $($!$b$) => { $B } _ => @ ^= $s }",
    // A narrow counter near the end of its range.
    "for e in $T::MAX - $n..=$T::MAX { $e@ ^= $s; }",
];

/// `@` is an array of the subject type, which is a number.
const ARRAY_UPDATES: &[&str] = &[
    "for r in @.iter_mut() { let e = *r; *r = $e$s; }",
    "for (j, r) in @[1..].iter_mut().enumerate() { *r += $j$s; }",
    "{ let (l, r) = @.split_at_mut(1); l[0] -= $s; if let Some(r) = r.last_mut() { *r = l[0]; } }",
    "{ let r = &mut @[..]; r.swap(0, $x % r.len()); }",
    "{ let r = &mut @[..]; let half = r.len() / 2; r[half..].fill($s); }",
    "@.reverse();",
    "@ = @.map(|e| $e$!$S);",
];

/// The loop, and the indices that it reads. `#` is the slice's length.
const COUNTED_LOOPS: &[(&str, &[&str])] = &[
    ("0..$n", &["j", "2 * j + 1", "j + $x", "$n * j + $n"]),
    ("0..$x", &["j", "j + $n", "3 * j", "# - 1 - j"]),
    ("0..#", &["j", "j", "# - 1 - j", "j / 2", "(j + $n) % #", "j + ($I as usize & 7) / 7"]),
    ("1..#", &["j - 1", "j", "# - j"]),
    ("$x..#.min($x + 9)", &["j", "j - 1", "(j as u32 + 1) as usize"]),
    ("(0..# / 2).rev()", &["2 * j", "2 * j + 1", "2 * j + 2"]),
    ("(0..#).step_by($n)", &["j", "j | 1", "j & !3"]),
    ("0..=$x", &["j", "(j as i32 - 1).max(0) as usize", "j * j", "j + (k as usize >> 31 << 32)"]),
];

impl Writer {
    /// A statement that has an effect on what is in scope, where anything is mutable.
    pub fn statement(&mut self, depth: u32) -> String {
        let chosen = match self.random.u8(..20) {
            0..=5 if depth > 0 => {
                let subject = self.number_type().into();
                Some(self.fill_any(CONTROL, &subject, depth - 1))
            }
            6 | 7 if depth > 0 => self.counted_loop(depth - 1),
            8 | 9 => self.call(depth).map(|(call, _)| format!("let _ = {call};")),
            10..=12 => self.update_array(depth),
            13 | 14 => self.through_reference(depth),
            15 if depth > 0 => Some(format!("{} {}", self.declaration(depth - 1), self.statement(depth - 1))),
            16 if depth > 0 && self.chance(15) => Some(self.fill("assert!($b || $b);", &Scalar::Bool.into(), 0)),
            _ => None,
        };
        chosen.or_else(|| self.assignment(depth)).unwrap_or_default()
    }

    /// A `let`, whose variables stay in scope.
    pub fn declaration(&mut self, depth: u32) -> String {
        let (name, number) = (self.fresh_name("v"), self.number_type());
        let subject = Type::from(number);
        let (text, declared) = match self.random.u8(..14) {
            // The type is known only from a later statement.
            0 => (self.fill("let mut @ = $c; if $b { @ = $S; }", &subject, depth), subject),
            1 => (self.fill("let mut @; if $b { @ = $S; } else { @ = $s; }", &subject, depth), subject),
            2 if !self.scope.exits.is_empty() => {
                (self.fill("let Some(mut @) = $O else { $X };", &subject, depth), subject)
            }
            3 => (self.fill("let (_, [mut @, ..]) = ($b, [$S, $s]);", &subject, depth), subject),
            4 => return self.closure(&name, number, depth),
            _ => {
                let declared = self.any_type(2);
                (self.fill_any(&["let mut @ = $S;", "let mut @: $T = $s;"], &declared, depth), declared)
            }
        };
        self.declare(&name, declared, true);
        text.replace("mut @", &format!("mut {name}")).replace("{ @ =", &format!("{{ {name} ="))
    }

    /// A closure that copies what it captures, and so keeps the values of this moment.
    fn closure(&mut self, name: &str, number: Scalar, depth: u32) -> String {
        let text = self.scoped(|writer| {
            // Moving a `&mut` would end its use outside.
            writer.scope.places.retain(|place| !place.text.starts_with('('));
            writer.fill(&format!("let {name} = move |e: $T| -> $T {{ $e$!$s }};"), &number.into(), depth)
        });
        let call = format!("{name}(#)");
        self.scope.functions.push(Function { call, borrowed: None, parameters: vec![number.into()], result: number });
        text
    }

    fn assignment(&mut self, depth: u32) -> Option<String> {
        let place = self.find_place(|place| place.mutable)?;
        Some(self.update(&place.text, &place.value_type, depth))
    }

    /// An assignment or a compound assignment to `target`.
    pub fn update(&mut self, target: &str, value_type: &Type, depth: u32) -> String {
        let template = match *value_type {
            Type::Scalar(scalar) if scalar.is_integer() && self.chance(50) => self.pick(INTEGER_UPDATES),
            Type::Scalar(Scalar::Bool) => self.pick(&["@ = $s;", "@ ^= $s;", "@ &= $s;"]),
            // An overloaded operator borrows its target first.
            Type::Scalar(scalar) if scalar.is_half() => self.pick(&["@ = $s;", "@ += $!$c;", "@ = @ * $s;"]),
            Type::Scalar(_) => self.pick(UPDATES),
            Type::Pair(..) => self.pick(&["@ = $s;", "@ = @ + $s;"]),
            _ => "@ = $s;",
        };
        self.fill(&template.replace('@', target), value_type, depth)
    }

    fn update_array(&mut self, depth: u32) -> Option<String> {
        let array = self.find_place(|place| place.mutable && matches!(place.value_type, Type::Array(..)))?;
        let Type::Array(element, len) = &array.value_type else { return None };
        if matches!(**element, Type::Scalar(scalar) if scalar != Scalar::Bool) && self.chance(50) {
            let template = self.pick(ARRAY_UPDATES).replace('@', &array.text);
            return Some(self.borrowing(&[&array], |writer| writer.fill(&template, element, depth)));
        }
        let index = self.index(&len.to_string());
        let update = self.update(&format!("{}[at]", array.text), element, depth);
        Some(format!("{{ let at = {index}; {update} }}"))
    }

    /// An update through a `&mut` whose target is chosen at run time, or by a closure that captures one.
    fn through_reference(&mut self, depth: u32) -> Option<String> {
        let first = self.find_place(|place| place.mutable)?;
        let second = self.find_place(|place| place.mutable && place.value_type == first.value_type)?;
        let (condition, target) = (self.fill("$b", &first.value_type, 0), &first.text);
        let by_closure = first.text == second.text;
        Some(self.borrowing(&[&first, &second], |writer| {
            if by_closure {
                writer.freeze();
                let update = writer.update(target, &first.value_type, depth);
                return format!(
                    "{{ let twice = {condition}; let mut f = || {{ {update} }}; f(); if twice {{ f(); }} }}"
                );
            }
            let update = writer.update("(*chosen)", &first.value_type, depth);
            format!("{{ let chosen = if {condition} {{ &mut {target} }} else {{ &mut {} }}; {update} }}", second.text)
        }))
    }

    fn borrowing(&mut self, borrowed: &[&Place], write: impl FnOnce(&mut Self) -> String) -> String {
        self.scoped(|writer| {
            borrowed.iter().for_each(|place| writer.hide(place));
            writer.scope.exits.retain(|exit| exit.0 == "return");
            write(writer)
        })
    }

    /// A loop that reads a slice at affine indices, which some lengths and some counts put out of bounds.
    fn counted_loop(&mut self, depth: u32) -> Option<String> {
        let (slice, element) = self.random.choice(&self.scope.slices)?.clone();
        let total = self.find_place(|place| place.mutable && matches!(place.value_type, Type::Scalar(_)))?;
        let Type::Scalar(total_type) = total.value_type else { return None };
        let (range, indices) = self.pick(COUNTED_LOOPS);
        let read = convert("e", element, total_type);
        let operator = if total_type == Scalar::Bool { "^" } else { self.pick(&["+", "-"]) };
        let add = format!("let e = {slice}[{}]; {1} = {read} {operator} {1};", self.pick(indices), total.text);
        let body =
            self.pick(&["@", "@ $e$B", "if $b { @ }", "if $b { $X; } @", "@ if $e$b { $X; }"]).replace('@', &add);
        let template = format!("$l: for j in {range} {{ let j: usize = j; $j$u{body} }}");
        Some(self.fill(&template.replace('#', &format!("{slice}.len()")), &element.into(), depth))
    }
}
