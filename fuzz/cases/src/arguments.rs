//! The arguments of a case, held without their types so that the harness is compiled once.

use std::fmt;
use std::ops::Range;

use fastrand::Rng;
use gpu_fuzz::Scalar;
use gpu_runtime::{Device, Result, bytemuck};

use crate::{Case, Element, Uploaded};

const NAMES: [&str; 4] = ["a", "b", "x", "y"];
/// Enough elements after a view to catch a wide store past its end.
const MARGIN: usize = 16;

/// What every case takes.
#[derive(Clone)]
pub struct Arguments {
    /// The number of iterations.
    pub n: usize,
    /// A value that all iterations share.
    pub k: u32,
    /// The inputs `a` and `b`, and the outputs `x` and `y`.
    pub slices: [Slice; 4],
}

/// A view into an allocation.
#[derive(Clone)]
pub struct Slice {
    element: Scalar,
    /// The whole allocation, aligned for any element.
    words: Vec<u64>,
    range: Range<usize>,
}

/// What `n` iterations need of a slice: `stride * n + extra` elements.
#[derive(Clone, Copy)]
#[allow(missing_docs)]
pub struct Need {
    pub element: Scalar,
    pub stride: usize,
    pub extra: usize,
}

impl Arguments {
    /// Rounds 0 and 1 have aligned views and round 2 has offset ones. Round 3 has few iterations and a short slice.
    pub(crate) fn random(case: &Case, round: usize, random: &mut Rng) -> Self {
        let n = if round == 0 {
            random.usize(case.largest / 2..=case.largest)
        } else {
            random.usize(1..=case.largest.min(70))
        };
        let n = if round == 3 { n % 19 } else { n };
        let short = (round == 3).then(|| random.usize(..4));
        let slices = std::array::from_fn(|index| {
            let Need { element, stride, extra } = case.needs[index];
            let len = match stride * n + extra {
                _ if index == 2 && case.sized_by_output => n,
                needed if short == Some(index) => needed.saturating_sub(random.usize(1..3)),
                needed => needed + if round == 1 { random.usize(..6) } else { 0 },
            };
            let start = if round == 2 || (round == 3 && random.bool()) { random.usize(..5) } else { 0 };
            Slice::random(element, start..start + len, random)
        });
        Self { n, k: Scalar::U32.random_bits(random) as u32, slices }
    }

    /// The same arguments for the first `n` iterations.
    pub(crate) fn shortened(&self, case: &Case, n: usize) -> Self {
        let mut shortened = Self { n, ..self.clone() };
        if case.sized_by_output {
            let range = &mut shortened.slices[2].range;
            range.end = range.start + n;
        }
        shortened
    }

    /// Draws new values for the element at `index` of each slice.
    pub(crate) fn redraw(&mut self, index: usize, random: &mut Rng) {
        for slice in self.slices.iter_mut().filter(|slice| index < slice.range.len()) {
            slice.draw(slice.range.start + index, random);
        }
    }

    /// Runs the kernel on `device`, and brings its outputs back.
    pub(crate) fn launch(&mut self, case: &Case, device: &Device) -> Result<()> {
        let [a, b, x, y] =
            self.slices.each_ref().map(|slice| Uploaded::new(device, slice.element, &slice.words, slice.range.clone()));
        let mut uploaded = [a?, b?, x?, y?];
        (case.launch)(device, self.n, self.k, &mut uploaded)?;
        uploaded.iter().zip(&mut self.slices).skip(2).try_for_each(|(output, slice)| output.download(&mut slice.words))
    }

    /// The first element of an output's allocation that is not as `expected`.
    pub(crate) fn difference(&self, expected: &Self) -> Option<String> {
        let mut outputs = self.slices.iter().zip(&expected.slices).zip(NAMES).skip(2);
        outputs.find_map(|((actual, wanted), name)| {
            let differs = |&at: &usize| {
                let both = [actual.bits(at), wanted.bits(at)];
                both[0] != both[1] && !both.into_iter().all(|bits| actual.element.is_nan(bits))
            };
            let at = (0..actual.capacity()).find(differs)?;
            let index = at.wrapping_sub(actual.range.start);
            let inputs = self.slices.iter().zip(NAMES).take(2).filter(|(input, _)| index < input.range.len());
            let inputs = inputs
                .map(|(input, name)| format!("; {name}[{index}] is {:#x}", input.bits(input.range.start + index)));
            let (actual, wanted, inputs) = (actual.bits(at), wanted.bits(at), inputs.collect::<String>());
            Some(format!("{name}[{}] is {actual:#x}, and rustc's is {wanted:#x}{inputs}", index as isize))
        })
    }
}

impl fmt::Display for Arguments {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "n = {}, k = {}", self.n, self.k)?;
        self.slices.iter().zip(NAMES).try_for_each(|(slice, name)| write!(f, ", {name} at {:?}", slice.range))
    }
}

impl Slice {
    /// The view's elements.
    pub fn view<T: Element>(&mut self) -> &mut [T] {
        &mut bytemuck::cast_slice_mut(&mut self.words)[self.range.clone()]
    }

    fn random(element: Scalar, range: Range<usize>, random: &mut Rng) -> Self {
        let words = vec![0; ((range.end + MARGIN) * element.bytes()).div_ceil(8)];
        let mut slice = Self { element, words, range };
        (0..slice.capacity()).for_each(|at| slice.draw(at, random));
        slice
    }

    fn capacity(&self) -> usize {
        self.words.len() * 8 / self.element.bytes()
    }

    fn bits(&self, at: usize) -> u64 {
        let width = 8 * self.element.bytes();
        self.words[at * width / 64] >> (at * width % 64) & u64::MAX >> (64 - width)
    }

    fn draw(&mut self, at: usize, random: &mut Rng) {
        let start = at * 8 * self.element.bytes();
        self.words[start / 64] ^= (self.bits(at) ^ self.element.random_bits(random)) << (start % 64);
    }
}
