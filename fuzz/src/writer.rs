//! What the generator knows at a point of the program.

use fastrand::Rng;

use crate::Scalar;
use crate::types::Type;

pub struct Writer {
    pub random: Rng,
    /// The few types that most of a case's values have, so that they meet.
    pub palette: Vec<Scalar>,
    /// The case's struct and enum, if it has them.
    pub declared_types: Vec<Type>,
    pub scope: Scope,
    names: usize,
}

#[derive(Clone, Default)]
pub struct Scope {
    pub places: Vec<Place>,
    /// Slices, with the type of their elements.
    pub slices: Vec<(String, Scalar)>,
    pub functions: Vec<Function>,
    pub exits: Vec<Exit>,
    /// Whether `?` can be used.
    pub returns_option: bool,
}

/// An expression that can be read any number of times, and perhaps assigned.
#[derive(Clone)]
pub struct Place {
    pub text: String,
    pub value_type: Type,
    pub mutable: bool,
}

/// Anything that can be called.
#[derive(Clone)]
pub struct Function {
    /// The call, with `#` for each argument.
    pub call: String,
    /// The type of the place that the first `#` borrows mutably, if it does.
    pub borrowed: Option<Type>,
    pub parameters: Vec<Type>,
    pub result: Scalar,
}

/// A `break`, `continue` or `return`, with the type of its value.
#[derive(Clone)]
pub struct Exit(pub String, pub Option<Type>);

impl Writer {
    pub fn new(seed: u64) -> Self {
        let mut random = Rng::with_seed(seed);
        let mut palette: Vec<_> = (0..3).map(|_| Scalar::ELEMENTS[random.usize(..Scalar::ELEMENTS.len())]).collect();
        palette.push(Scalar::INTEGERS[random.usize(..Scalar::INTEGERS.len())]);
        Self { random, palette, declared_types: Vec::new(), scope: Scope::default(), names: 0 }
    }

    pub fn chance(&mut self, percent: u8) -> bool {
        self.random.u8(..100) < percent
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())].clone()
    }

    pub fn fresh_name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    pub fn number_type(&mut self) -> Scalar {
        if self.chance(85) {
            self.palette[self.random.usize(..self.palette.len())]
        } else {
            self.pick(&Scalar::ELEMENTS)
        }
    }

    pub fn integer_type(&mut self) -> Scalar {
        let scalar = self.number_type();
        if scalar.is_integer() { scalar } else { self.pick(&Scalar::INTEGERS) }
    }

    pub fn any_type(&mut self, depth: u32) -> Type {
        match if depth == 0 { 0 } else { self.random.u8(..12) } {
            1 => Scalar::Bool.into(),
            2 => Type::Tuple(vec![self.any_type(depth - 1), self.any_type(0)]),
            3 | 4 => Type::Array(Box::new(self.any_type(0)), self.random.usize(1..6)),
            5 => Type::Array(Box::new(self.any_type(depth - 1)), 2),
            6 => Type::Option(Box::new(self.any_type(depth - 1))),
            7..=9 if !self.declared_types.is_empty() => self.pick(&self.declared_types.clone()),
            _ => self.number_type().into(),
        }
    }

    /// Runs `write`, and then forgets what it declared.
    pub fn scoped<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.scope.clone();
        let result = write(self);
        self.scope = outer;
        result
    }

    /// Adds a variable, which hides any other of its name.
    pub fn declare(&mut self, name: &str, value_type: impl Into<Type>, mutable: bool) {
        self.scope.places.retain(|place| place.text != name);
        self.scope.places.push(Place { text: name.into(), value_type: value_type.into(), mutable });
    }

    /// Forbids assignments and exits, as a closure, a guard or a live borrow needs.
    pub fn freeze(&mut self) {
        self.scope.places.iter_mut().for_each(|place| place.mutable = false);
        self.scope.exits.clear();
        self.scope.returns_option = false;
    }

    /// A random variable, or part of one, that is `wanted`.
    pub fn find_place(&mut self, wanted: impl Fn(&Place) -> bool) -> Option<Place> {
        let (mut pending, mut found) = (self.scope.places.clone(), Vec::new());
        while let Some(place) = pending.pop() {
            let parts = place.value_type.parts().into_iter();
            pending.extend(parts.map(|(path, value_type)| Place {
                text: place.text.clone() + &path,
                value_type,
                ..place
            }));
            found.extend(wanted(&place).then_some(place));
        }
        self.random.choice(found)
    }

    /// Forgets the variable that `place` is part of, while that is borrowed mutably.
    pub fn hide(&mut self, place: &Place) {
        let root = place.text.split(['.', '[']).next();
        self.scope.places.retain(|other| Some(other.text.as_str()) != root);
    }
}
