//! Whole cases: a kernel that calls a random function, or one whose own body reads and writes slices.

use crate::Scalar;
use crate::types::{Type, mix};
use crate::writer::{Exit, Writer};

/// What `n` iterations need of a slice: `stride * n + extra` elements.
#[derive(Clone, Copy)]
struct Slice {
    element: Scalar,
    stride: usize,
    extra: usize,
}

struct Kernel {
    items: Vec<String>,
    bound: &'static str,
    body: Vec<String>,
    /// `a`, `b`, `x` and `y`.
    slices: [Slice; 4],
    /// The most iterations that are worth their time.
    largest: usize,
}

/// The text of the case of `seed`.
pub fn source(seed: u64) -> String {
    let mut writer = Writer::new(seed);
    let Kernel { items, bound, body, slices, largest } =
        if writer.chance(75) { writer.function_kernel() } else { writer.slice_kernel() };
    let [a, b, x, y] = slices.map(|slice| slice.element);
    let parameters = format!("n: usize, k: u32, a: &[{a}], b: &[{b}], x: &mut [{x}], y: &mut [{y}]");
    // One small block is too few for the common form of a kernel, so that the general one is tried too.
    let block = writer.pick(&[2, 32, 256]);
    let mut lines = vec![
        "#![allow(warnings, clippy::all, arithmetic_overflow, overflowing_literals, unconditional_panic)]".into(),
        "use gpu_runtime::prelude::*;".into(),
    ];
    lines.extend(items);
    let headers = [
        format!("#[kernel(block = {block})] fn compiled({parameters}) {{ for i in grid({bound}) {{"),
        format!("fn oracle(iterations: core::ops::Range<usize>, {parameters}) {{ for i in iterations {{"),
    ];
    let [kernel_line, oracle_line] = headers.map(|header| {
        lines.push(header);
        let line = lines.len();
        lines.extend(indented(&body).chain(["} }".into()]));
        line
    });
    let slices = slices.map(|Slice { element, stride, extra }| format!("{element}: {stride} * n + {extra}")).join(", ");
    let sized = bound == "x.len()";
    lines.push(format!(
        "gpu_fuzz_cases::case! {{ seed: {seed}, lines: {kernel_line}..{oracle_line}, largest: {largest}, \
         sized_by_output: {sized}, slices: [{slices}] }}\n"
    ));
    lines.join("\n")
}

fn indented(lines: &[String]) -> impl Iterator<Item = String> {
    lines.iter().map(|line| format!("    {line}"))
}

impl Writer {
    fn function_kernel(&mut self) -> Kernel {
        let [a, b, y] = [0, 1, 2].map(|index| self.palette[index]);
        let types = if self.chance(25) { self.types() } else { Vec::new() };
        let helpers: Vec<_> = (0..self.random.u8(..3)).map(|_| self.helper()).collect();
        let mut items = Vec::new();
        if types.is_empty() {
            items.extend(helpers.iter().map(|helper| format!("#[device] {helper}")));
        } else {
            items.extend(["#[device] mod items {".into(), "    use gpu_runtime::prelude::*;".into()]);
            items.extend(indented(&types).chain(indented(&helpers)));
            items.extend(["}".into(), "use self::items::*;".into()]);
        }
        let optional = self.chance(25);
        items.extend(self.entry(a, b, y, optional));
        let call = "entry(a[i], b[i], k, a, b)";
        let body = match optional {
            true => format!("if let Some((digest, value)) = {call} {{ x[i] = digest; y[i] = value; }}"),
            false => format!("let (digest, value) = {call}; x[i] = digest; y[i] = value;"),
        };
        let slices = [a, b, Scalar::U64, y].map(|element| Slice { element, stride: 1, extra: 0 });
        Kernel { items, bound: "n", body: vec![body], slices, largest: 24 }
    }

    /// The function under test. It returns a digest of all its variables, and one more value.
    fn entry(&mut self, a: Scalar, b: Scalar, y: Scalar, optional: bool) -> Vec<String> {
        let pair = Type::Tuple(vec![Scalar::U64.into(), y.into()]);
        let result = if optional { Type::Option(Box::new(pair)) } else { pair };
        self.declare("p", a, true);
        self.declare("q", b, true);
        self.declare("k", Scalar::U32, false);
        self.scope.slices = vec![("a".into(), a), ("b".into(), b)];
        self.scope.exits.push(Exit("return".into(), Some(result.clone())));
        self.scope.returns_option = optional;
        let mut body: Vec<_> = (0..self.random.u8(2..4)).map(|_| self.declaration(2)).collect();
        // A value that a later statement overwrites would go unchecked.
        body.push(format!("let before = {};", self.digest()));
        body.extend((0..self.random.u8(2..4)).map(|_| self.statement(2)).collect::<Vec<_>>());
        let value = format!("(before * 33 + {}, {})", self.digest(), self.expression(&y.into(), true, 2));
        body.push(if optional { format!("Some({value})") } else { format!("return {value};") });
        let header = format!("#[device] fn entry(mut p: {a}, mut q: {b}, k: u32, a: &[{a}], b: &[{b}]) -> {result} {{");
        [header].into_iter().chain(indented(&body)).chain(["}".into()]).collect()
    }

    fn digest(&self) -> String {
        mix(self.scope.places.iter().filter(|place| place.mutable).map(|place| place.value_type.digest(&place.text)))
    }

    fn slice_kernel(&mut self) -> Kernel {
        let bound = self.pick(&["n", "n", "x.len()"]);
        // Half of the kernels are the plain kind that is vectorized whole.
        let plain = self.chance(50);
        self.declare("k", Scalar::U32, false);
        self.declare("i", Scalar::Usize, false);
        let (mut a, b) = (self.input("a", self.palette[0], plain), self.input("b", self.palette[1], plain));
        let mut body = Vec::new();
        if !plain {
            self.scope.exits.push(Exit("continue".into(), None));
            body.push(self.declaration(1));
            if self.chance(40) {
                body.push(self.window(&mut a));
            }
            if self.chance(30) {
                body.push(self.fill("if $b { continue; }", &Scalar::Bool.into(), 0));
            }
        }
        let x = self.output("x", bound != "n" || plain, &mut body);
        let y = self.output("y", plain, &mut body);
        Kernel {
            items: Vec::new(),
            bound,
            body,
            slices: [a, b, x, y],
            largest: if self.chance(15) { 2500 } else { 150 },
        }
    }

    /// Puts some reads of a slice in scope.
    fn input(&mut self, name: &str, element: Scalar, plain: bool) -> Slice {
        let mut slice = Slice { element, stride: 1, extra: 0 };
        let offset = self.random.usize(1..9);
        let reads = [
            (format!("{name}[i]"), 1, 0),
            (format!("{name}[i]"), 1, 0),
            (format!("{name}[i + {offset}]"), 1, offset),
            (format!("{name}[2 * i]"), 2, 0),
            (format!("{name}[2 * i + 1]"), 2, 0),
            (format!("{name}[i * 4 + {offset}]"), 4, offset),
            (format!("{name}[i / 2]"), 1, 0),
            (format!("{name}[n - 1 - i]"), 1, 0),
            (format!("{name}[0]"), 1, 0),
            (format!("{name}[(i as u32 + k % 3) as usize]"), 1, 2),
            (format!("(if i > 0 {{ {name}[i - 1] }} else {{ {name}[i] }})"), 1, 0),
            (format!("(if i + {offset} < {name}.len() {{ {name}[i + {offset}] }} else {{ {name}[0] }})"), 1, 0),
        ];
        for _ in 0..self.random.u8(1..4) {
            let (read, stride, extra) = self.pick(&reads[..if plain { 3 } else { reads.len() }]);
            self.declare(&read, element, false);
            slice = Slice { element, stride: slice.stride.max(stride), extra: slice.extra.max(extra) };
        }
        slice
    }

    /// A loop over the elements of `a` from an affine function of `i` on.
    fn window(&mut self, a: &mut Slice) -> String {
        let (stride, count) = (self.random.usize(1..4), self.random.usize(2..9));
        *a = Slice { stride: a.stride.max(stride), extra: a.extra.max(count.saturating_sub(stride)), ..*a };
        let bound = self.pick(&["@", "k as usize % (@ + 1)", "i % (@ + 1)"]).replace('@', &count.to_string());
        let values = match self.chance(70) {
            true => format!("for j in 0..{bound} {{ let e = a[{stride} * i + j];"),
            false => format!("for &e in &a[{stride} * i..{stride} * i + {bound}] {{"),
        };
        let text =
            self.fill(&format!("let mut total: $T = $c; {values} total = total * $c + e; }}"), &a.element.into(), 0);
        self.declare("total", a.element, false);
        text
    }

    /// Writes to elements that belong to one iteration alone, and may read them.
    fn output(&mut self, name: &str, dense: bool, body: &mut Vec<String>) -> Slice {
        let element = self.number_type();
        let (stride, extra) = if dense { (1, 0) } else { (self.pick(&[1, 1, 2, 2, 3]), self.pick(&[0, 0, 1, 4])) };
        for _ in 0..self.random.usize(1..=stride + 1) {
            let scaled = if stride == 1 { "i".into() } else { format!("{stride} * i") };
            let target = match extra + self.random.usize(..stride) {
                0 => format!("{name}[{scaled}]"),
                offset => format!("{name}[{scaled} + {offset}]"),
            };
            let depth = self.random.u32(1..3);
            let template = self.pick(&[
                "@ = $s;",
                "@ = $s;",
                "@ = $s;",
                "if $b { @ = $s; }",
                "if $b { @ = $s; } else { @ = $s; }",
            ]);
            body.push(match self.chance(25) {
                true => self.update(&target, &element.into(), depth),
                false => self.fill(&template.replace('@', &target), &element.into(), depth),
            });
            self.declare(&target, element, false);
        }
        Slice { element, stride, extra }
    }
}
