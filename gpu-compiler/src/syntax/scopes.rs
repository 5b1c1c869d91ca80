//! Finds what a name means under PTX's nested scopes and `name<n>` declarations.

use std::collections::HashMap;

/// The names in sight at one place in a module, each with a value of the caller's.
pub struct Scopes<'a, T> {
    levels: Vec<Level<'a, T>>,
}

/// By name and by whether it is the stem of a `name<n>`: the value, and that `n`.
type Level<'a, T> = HashMap<(&'a str, bool), (T, u64)>;

impl<'a, T: Copy> Scopes<'a, T> {
    /// Opens a scope.
    pub fn enter(&mut self) {
        self.levels.push(HashMap::new());
    }

    /// Closes the innermost scope.
    pub fn leave(&mut self) {
        self.levels.pop();
    }

    /// Declares `name`, or `name<count>`, in the innermost scope, and returns what it meant there before.
    pub fn declare(&mut self, name: &'a str, count: Option<u64>, value: T) -> Option<T> {
        let level = self.levels.last_mut()?;
        level.insert((name, count.is_some()), (value, count.unwrap_or(0))).map(|(earlier, _)| earlier)
    }

    /// The value of the innermost declaration of `name`, and the name's number in a `name<n>`, otherwise 0.
    pub fn find(&self, name: &'a str) -> Option<(T, u64)> {
        let stem = name.trim_end_matches(|character: char| character.is_ascii_digit());
        for level in self.levels.iter().rev() {
            for split in (stem.len()..name.len()).rev().take(u64::MAX.ilog10() as usize) {
                if let Some(&(value, count)) = level.get(&(&name[..split], true))
                    && let Ok(number) = name[split..].parse::<u64>()
                    && number < count
                {
                    return Some((value, number));
                }
            }
            if let Some(&(value, _)) = level.get(&(name, false)) {
                return Some((value, 0));
            }
        }
        None
    }
}

impl<T> Default for Scopes<'_, T> {
    /// The module's scope, empty.
    fn default() -> Self {
        Self { levels: vec![HashMap::new()] }
    }
}
